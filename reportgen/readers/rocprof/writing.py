"""rocprof's records as the model's spans, launch links, marks and allocations."""

import json
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.model.builder import Interner, RunBuilder
from reportgen.model.columns import Array, column, follow, unless
from reportgen.model.schema import NONE, Level
from reportgen.readers.rocprof.layout import Layout, for_each
from reportgen.readers.rocprof.records import BLOCK, GRID, Recording

_LATEST = 2**62
_LINK = ["process", "correlation"]
_SPAN = [*_LINK, "track", "start", "end", "frame", "args", "bytes"]


def _timed(rows: pd.DataFrame, builder: RunBuilder) -> pd.DataFrame:
    valid = (rows["start"] > 0) & (rows["end"] >= rows["start"]) & (rows["end"] < _LATEST)
    builder.skipped(
        "Records without a valid start and end were skipped.", (~valid).sum(), len(rows)
    )
    return rows if valid.all() else rows[valid].reset_index(drop=True)


def _configuration(*numbers: int) -> str | None:
    """rocprof counts a grid in work-items, and the model in blocks."""
    grid, block, (registers, shared) = numbers[:3], numbers[3:6], numbers[6:]
    values: dict[str, Any] = {}
    if grid[0] > 0 and block[0] > 0:
        block = tuple(max(size, 1) for size in block)
        values["grid"] = [
            -(-max(items, 1) // size) for items, size in zip(grid, block, strict=True)
        ]
        values["block"] = block
    counts = {"registers per thread": registers, "shared memory": shared}
    values |= {key: count for key, count in counts.items() if count >= 0}
    return json.dumps(values, separators=(",", ":")) if values else None


def _kernel_spans(rows: pd.DataFrame, layout: Layout, builder: RunBuilder) -> pd.DataFrame:
    texts = Interner[str]()

    def arguments(*numbers: int) -> int:
        return texts[text] if (text := _configuration(*numbers)) else NONE

    spans = rows.assign(
        track=for_each(rows, ["process", "agent", "stream", "queue"], layout.kernel_stream),
        frame=for_each(rows, ["name"], layout.kernel_frame),
        args=for_each(rows, [*GRID, *BLOCK, "registers", "shared"], arguments),
        bytes=NONE,
    )
    builder.set_table("arguments", json=list(texts))
    return spans[_SPAN]


def _copy_spans(rows: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    track = for_each(rows, ["process", "name", "source", "target", "stream"], layout.copy_stream)
    frame = for_each(rows, ["name", "source", "target"], layout.copy_frame)
    return rows.assign(track=track, frame=frame, args=NONE)[_SPAN]


def _call_spans(rows: pd.DataFrame, layout: Layout, builder: RunBuilder) -> pd.DataFrame:
    """Also writes the marks."""
    is_marker = rows["domain"].str.startswith("MARKER")
    is_mark = is_marker & ((rows["start"] == rows["end"]) | rows["operation"].str.contains("Mark"))
    rows = rows.assign(is_async=is_marker & rows["operation"].str.contains("ProcessRange|Start"))
    rows["track"] = for_each(rows, ["process", "thread", "is_async"], layout.calling_thread)
    # A range launches nothing itself.
    rows["correlation"] = rows["correlation"].where(~is_marker, NONE)
    marks, rows = rows[is_mark], rows[~is_mark]
    builder.set_table("marks", track=marks["track"], time=marks["start"], name=marks["name"])
    frame = for_each(rows, ["name", "domain"], layout.call_frame)
    return rows.assign(frame=frame, args=NONE, bytes=NONE)[_SPAN]


def _calls_of(rows: pd.DataFrame, calls: pd.DataFrame) -> Array:
    """For each row, the span of the call with its correlation id, or NONE."""
    linked = calls[calls["correlation"] > 0].drop_duplicates(_LINK)[[*_LINK, "span"]]
    return rows[_LINK].merge(linked, "left", _LINK)["span"].fillna(NONE).to_numpy(np.int32)


def _write_allocations(
    rows: pd.DataFrame, calls: pd.DataFrame, layout: Layout, builder: RunBuilder
) -> None:
    """A release names only its address. Memory of a CPU agent is pinned host memory."""
    rows = rows.sort_values("start", kind="stable", ignore_index=True)
    frees = rows["operation"].str.contains("FREE").to_numpy(bool)
    place = rows.assign(row=rows.index).groupby(["process", "address"])["row"]
    earlier = place.shift(fill_value=NONE).to_numpy()
    origin = np.where(frees, earlier, rows.index)
    known = (origin != NONE) & ~frees[origin] & (rows["bytes"].to_numpy()[origin] >= 0)
    message = "Releases of memory whose allocation was not recorded were left out."
    builder.note(Level.INFO, message, (~known).sum())
    origin, rows, sign = rows.iloc[origin[known]], rows[known], np.where(frees[known], -1, 1)

    def gpu(process: int, agent: int) -> int:
        number = layout.agent(process, agent).gpu
        return NONE if number is None else min(number, 2**31 - 1)

    device, call = for_each(origin, ["process", "agent"], gpu), _calls_of(rows, calls)
    own_track = for_each(rows, ["process", "thread"], layout.thread)
    address = rows["address"].to_numpy()
    builder.set_table(
        "allocations",
        track=np.where(call == NONE, own_track, follow(call, column(builder.spans, "track"))),
        time=rows["start"],
        stack=follow(call, column(builder.spans, "stack")),
        kind=np.where(device == NONE, "pinned", "device"),
        device=unless(device, device == NONE),
        bytes=sign * origin["bytes"].to_numpy(),
        address=unless(address.astype(np.uint64), address < 0),
    )


def write(recording: Recording, builder: RunBuilder) -> None:
    layout, kinds = Layout(recording, builder), ("calls", "kernels", "copies", "allocations")
    records = [_timed(recording.take(kind), builder) for kind in kinds]
    for kind, count in recording.unread.items():
        builder.note(Level.INFO, f"Records of the kind “{kind}” are not read.", count)
    if not (times := [(one["start"].min(), one["end"].max()) for one in records if len(one)]):
        return
    builder.extent = int(min(first for first, _ in times)), int(max(last for _, last in times))
    calls = _call_spans(records[0], layout, builder)
    work = pd.concat([_kernel_spans(records[1], layout, builder), _copy_spans(records[2], layout)])
    spans = pd.concat([calls, work])
    correlation, size = spans["correlation"].to_numpy(), spans["bytes"].to_numpy()
    row = builder.set_linked_spans(
        **{name: spans[name].to_numpy() for name in ("track", "start", "frame", "args")},
        duration=(spans["end"] - spans["start"]).to_numpy(),
        correlation=unless(correlation, correlation <= 0),
        bytes=unless(size, size < 0),
        unfinished=np.zeros(len(spans), bool),
    )
    calls = calls.assign(span=row[: len(calls)])
    launch, target = _calls_of(work, calls), row[len(calls) :]
    linked = launch != NONE
    kind = pa.repeat("launch", int(linked.sum()))
    builder.set_table("flows", source=launch[linked], target=target[linked], kind=kind)
    if len(records[3]):
        _write_allocations(records[3], calls, layout, builder)
