"""rocprof's records as the model's tracks, spans, launch links, marks and allocations."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.model.builder import Interner, Memo, RunBuilder
from reportgen.model.columns import Array, column, follow, null_where
from reportgen.model.operations import Op, classify, classify_kernel, transfer_kind
from reportgen.model.schema import NONE, FactGroup, Level, TrackKind
from reportgen.model.symbols import demangle
from reportgen.readers.formats.rocprof.records import BLOCK, GRID, Agent, RocprofRecords

_DESCRIPTOR = re.compile(r"(?:\.kd| \[clone \.kd\])$")
_LIBRARIES = {"MARKER": "ROCTx", "ROCDECODE": "rocDecode", "ROCJPEG": "rocJPEG"}

_MAX_TIME_NS = 2**62
_LINK = ["process", "correlation"]
_SPAN = [*_LINK, "track", "start", "end", "frame", "args", "bytes"]


def map_distinct_rows(
    rows: pd.DataFrame, keys: Sequence[str], compute: Callable[..., int]
) -> Array:
    """A number for each row, computed once for each combination of these columns' values."""
    group = rows.groupby(list(keys), sort=False, dropna=False).ngroup().to_numpy()
    examples = rows.iloc[np.unique(group, return_index=True)[1]]
    values = map(compute, *(examples[key].tolist() for key in keys))
    result: Array = np.fromiter(values, np.int32, len(examples))[group]
    return result


class RocprofTracks:
    def __init__(self, recording: RocprofRecords, builder: RunBuilder) -> None:
        self._recording, self._builder = recording, builder
        self._processes = Memo[int, int](self._process)
        self._first_gpus: dict[int, int] = {}

    def _process(self, key: int) -> int:
        about, builder = self._recording.processes[key], self._builder
        host = builder.track(TrackKind.HOST, about.host, about.host) if about.host else NONE
        name = about.command.partition(" ")[0].rpartition("/")[2]
        track = builder.track(TrackKind.PROCESS, about.pid, name, host, about.rank)
        builder.world_size = builder.world_size or about.world_size
        if about.host:
            builder.fact(FactGroup.SESSION, "Host", about.host)
        if about.command:
            builder.fact(FactGroup.LAUNCH, "Command", about.command, track)
        return track

    def thread(self, process: int, thread: int) -> int:
        owner = self._processes[process]
        return owner if thread == NONE else self._builder.track(TrackKind.THREAD, thread, "", owner)

    def calling_thread(self, process: int, thread: int, is_async: bool) -> int:
        if is_async:
            return self._builder.track(TrackKind.ASYNC, "ROCTx", "ROCTx", self._processes[process])
        ident = None if thread == NONE else thread
        return self._builder.track(TrackKind.THREAD, ident, "", self._processes[process])

    def agent(self, process: int, agent: int) -> Agent:
        """One that is not described counts as the GPU of that number."""
        return self._recording.processes[process].agents.get(agent, Agent(max(agent, 0)))

    def _stream(self, process: int, agent: int, name: str) -> int:
        about, builder = self.agent(process, agent), self._builder
        self._first_gpus.setdefault(process, agent)
        number = about.gpu or 0
        device = builder.track(TrackKind.DEVICE, number, f"GPU {number}", self._processes[process])
        for key, value in about.facts.items():
            builder.fact(FactGroup.DEVICE, key, value, device)
        return builder.track(TrackKind.STREAM, name.removeprefix("stream "), name, device)

    def kernel_stream(self, process: int, agent: int, stream: int, queue: int) -> int:
        """Stream 0 also stands for all work whose stream is unknown, so its queues are parted."""
        name = f"stream {stream}" if stream > 0 else f"queue {max(queue, 0)}"
        return self._stream(process, agent, name)

    def copy_stream(self, process: int, name: str, source: int, target: int, stream: int) -> int:
        kind = transfer_kind(name)
        agent = target if kind == "HtoD" else source
        if kind == "HtoH" or agent == NONE or self.agent(process, agent).gpu is None:
            agent = self._first_gpus.get(process, NONE)
        return self._stream(process, agent, f"stream {stream}" if stream > 0 else f"{kind} copies")

    def _frame(self, name: str, module: str, op: Op) -> int:
        return self._builder.frame(self._builder.function(name or "[unnamed]", module, op=op))

    def kernel_frame(self, symbol: str) -> int:
        name = demangle(_DESCRIPTOR.sub("", symbol))
        return self._frame(name, "kernel", classify_kernel(name))

    def copy_frame(self, direction: str, source: int, target: int) -> int:
        kind = transfer_kind(direction)
        kind = "PtoP" if kind == "DtoD" and source != target else kind
        return self._frame("Memcpy" if kind == "copy" else f"Memcpy {kind}", "copy", Op.TRANSFER)

    def call_frame(self, name: str, domain: str) -> int:
        library = domain.partition("_")[0].upper()
        if library == "MARKER":
            op = Op.COMPUTE
        elif library == "RCCL":
            op = Op.COMMUNICATION
        elif classify(name) == Op.DEVICE_WAIT or (library == "HSA" and "_wait_" in name):
            op = Op.DEVICE_WAIT
        else:
            op = Op.DEVICE_API
        return self._frame(name, _LIBRARIES.get(library, library), op)


def _drop_untimed(rows: pd.DataFrame, builder: RunBuilder) -> pd.DataFrame:
    valid = (rows["start"] > 0) & (rows["end"] >= rows["start"]) & (rows["end"] < _MAX_TIME_NS)
    builder.skipped(
        "Records without a valid start and end were skipped.", (~valid).sum(), len(rows)
    )
    return rows if valid.all() else rows[valid].reset_index(drop=True)


def _launch_configuration(*numbers: int) -> str | None:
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


def _kernel_spans(rows: pd.DataFrame, layout: RocprofTracks, builder: RunBuilder) -> pd.DataFrame:
    texts = Interner[str]()

    def arguments(*numbers: int) -> int:
        return texts[text] if (text := _launch_configuration(*numbers)) else NONE

    spans = rows.assign(
        track=map_distinct_rows(
            rows, ["process", "agent", "stream", "queue"], layout.kernel_stream
        ),
        frame=map_distinct_rows(rows, ["name"], layout.kernel_frame),
        args=map_distinct_rows(rows, [*GRID, *BLOCK, "registers", "shared"], arguments),
        bytes=NONE,
    )
    builder.set_table("arguments", json=list(texts))
    return spans[_SPAN]


def _copy_spans(rows: pd.DataFrame, layout: RocprofTracks) -> pd.DataFrame:
    track = map_distinct_rows(
        rows, ["process", "name", "source", "target", "stream"], layout.copy_stream
    )
    frame = map_distinct_rows(rows, ["name", "source", "target"], layout.copy_frame)
    return rows.assign(track=track, frame=frame, args=NONE)[_SPAN]


def _call_spans(rows: pd.DataFrame, layout: RocprofTracks, builder: RunBuilder) -> pd.DataFrame:
    """Also writes the marks."""
    is_marker = rows["domain"].str.startswith("MARKER")
    is_mark = is_marker & ((rows["start"] == rows["end"]) | rows["operation"].str.contains("Mark"))
    rows = rows.assign(is_async=is_marker & rows["operation"].str.contains("ProcessRange|Start"))
    rows["track"] = map_distinct_rows(
        rows, ["process", "thread", "is_async"], layout.calling_thread
    )
    # A range launches nothing itself.
    rows["correlation"] = rows["correlation"].where(~is_marker, NONE)
    marks, rows = rows[is_mark], rows[~is_mark]
    builder.set_table("marks", track=marks["track"], time=marks["start"], name=marks["name"])
    frame = map_distinct_rows(rows, ["name", "domain"], layout.call_frame)
    return rows.assign(frame=frame, args=NONE, bytes=NONE)[_SPAN]


def _calls_of(rows: pd.DataFrame, calls: pd.DataFrame) -> Array:
    """For each row, the span of the call with its correlation id, or NONE."""
    linked = calls[calls["correlation"] > 0].drop_duplicates(_LINK)[[*_LINK, "span"]]
    return rows[_LINK].merge(linked, "left", _LINK)["span"].fillna(NONE).to_numpy(np.int32)


def _write_allocations(
    rows: pd.DataFrame, calls: pd.DataFrame, layout: RocprofTracks, builder: RunBuilder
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

    device, call = map_distinct_rows(origin, ["process", "agent"], gpu), _calls_of(rows, calls)
    own_track = map_distinct_rows(rows, ["process", "thread"], layout.thread)
    address = rows["address"].to_numpy()
    builder.set_table(
        "allocations",
        track=np.where(call == NONE, own_track, follow(call, column(builder.spans, "track"))),
        time=rows["start"],
        stack=follow(call, column(builder.spans, "stack")),
        kind=np.where(device == NONE, "pinned", "device"),
        device=null_where(device, device == NONE),
        bytes=sign * origin["bytes"].to_numpy(),
        address=null_where(address.astype(np.uint64), address < 0),
    )


def write_records(recording: RocprofRecords, builder: RunBuilder) -> None:
    layout, kinds = RocprofTracks(recording, builder), ("calls", "kernels", "copies", "allocations")
    records = [_drop_untimed(recording.take(kind), builder) for kind in kinds]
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
        correlation=null_where(correlation, correlation <= 0),
        bytes=null_where(size, size < 0),
        unfinished=np.zeros(len(spans), bool),
    )
    calls = calls.assign(span=row[: len(calls)])
    launch, target = _calls_of(work, calls), row[len(calls) :]
    linked = launch != NONE
    kind = pa.repeat("launch", int(linked.sum()))
    builder.set_table("flows", source=launch[linked], target=target[linked], kind=kind)
    if len(records[3]):
        _write_allocations(records[3], calls, layout, builder)
