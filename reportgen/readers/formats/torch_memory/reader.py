"""Replays a snapshot's history, which may begin late, back from the blocks at the dump."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.model.builder import Memo, RunBuilder
from reportgen.model.columns import Array
from reportgen.model.memory_changes import AMOUNTS, level_counter, make_strictly_increasing
from reportgen.model.schema import FactGroup, Level, TrackKind
from reportgen.readers.common.child_process import run_parser_script
from reportgen.readers.common.memory import set_memory_counters, source_frame
from reportgen.readers.source import Source
from reportgen.units import format_value

BEFORE_HISTORY, NO_FRAMES = "[allocated before the history]", "[no frames recorded]"
_RELEASES = ("free_completed", "free")
_RESERVES = {"segment_alloc": 1, "segment_map": 1, "segment_free": -1, "segment_unmap": -1}
_BEFORE = -1
# The event's position or _BEFORE, the stack, the four AMOUNTS, temporary and earlier.
TurnoverRow = tuple[int, int, int, int, int, int, bool, bool]


class _SnapshotStacks:
    def __init__(self, builder: RunBuilder, content: dict[str, Any]) -> None:
        self._builder, self._paths = builder, content["stacks"]
        self._frames = [
            source_frame(builder, name or "[unknown]", "" if file == "??" else file, line)
            for name, file, line in content["frames"]
        ]
        self.of = Memo[tuple[int | None, str], int](lambda key: self._stack(*key))

    def _stack(self, number: int | None, otherwise: str) -> int:
        path = [] if number is None else [self._frames[n] for n in self._paths[number]]
        return self._builder.stack(path or [source_frame(self._builder, otherwise, "", 0)])


def _turnover_rows(
    events: list[Any], blocks: list[Any], stacks: _SnapshotStacks
) -> Iterator[TurnoverRow]:
    # By address: the position of the allocation, its stack and its size.
    live: dict[int, tuple[int, int, int]] = {}
    unknown, last = stacks.of[None, BEFORE_HISTORY], None
    yield _BEFORE, unknown, 0, 0, 0, 0, False, True
    for position, (action, address, size, _, frames) in enumerate(events):
        if action != "alloc" and action not in _RELEASES:
            continue
        if block := live.pop(address, None):
            yield position, block[1], 0, 0, block[2], 1, block[0] == last, False
        elif action != "alloc":
            yield _BEFORE, unknown, size, 1, 0, 0, False, True
            yield position, unknown, 0, 0, size, 1, False, False
        if action == "alloc":
            live[address] = (position, stacks.of[frames, NO_FRAMES], size)
            yield position, live[address][1], size, 1, 0, 0, False, False
        last = position
    for address, size, frames in blocks:
        if block := live.pop(address, None):
            # The history has the size that was asked for; the block was rounded up.
            yield block[0], block[1], size - block[2], 0, 0, 0, False, True
        else:
            yield _BEFORE, stacks.of[frames, BEFORE_HISTORY], size, 1, 0, 0, False, True
    for _, stack, size in live.values():
        yield len(events), stack, 0, 0, size, 1, False, False


def _event_times(events: list[Any], bounds: tuple[int, int] | None) -> Array:
    """For the start, each event and the dump: nanoseconds since 1970, or else positions."""
    if bounds is None:
        return np.arange(len(events) + 2)
    microseconds = np.array([bounds[0], *(event[3] or 0 for event in events), bounds[1]])
    return make_strictly_increasing(np.maximum.accumulate(microseconds) * 1000)


def read(source: Source, builder: RunBuilder) -> None:
    content = run_parser_script(
        source, Path(__file__).with_name("worker.py"), "PyTorch memory snapshot"
    )
    builder.repaired("Entries without a sound size or shape were skipped.", content["skipped"])
    builder.fact(FactGroup.SESSION, "Producer", "PyTorch CUDA allocator")
    if content["settings"]:
        builder.fact(FactGroup.ENVIRONMENT, "PYTORCH_CUDA_ALLOC_CONF", content["settings"])
    process, stacks = (
        builder.track(TrackKind.PROCESS, "", "PyTorch"),
        _SnapshotStacks(builder, content),
    )
    traces = {device: trace for device, trace in enumerate(content["traces"]) if trace}
    blocks, reserved = defaultdict[int, list[Any]](list), defaultdict[int, int](int)
    for device, size, in_use in content["segments"]:
        blocks[device] += in_use
        reserved[device] += size
    times = [event[3] for trace in traces.values() for event in trace if event[3]]
    bounds = (min(times), max(times)) if times else None

    tables, curves, marks = [], [], []
    for device in sorted({*traces, *blocks}):
        events = traces.get(device, [])
        moments = _event_times(events, bounds)
        names = ["position", "stack", *AMOUNTS, "temporary_count", "earlier"]
        rows = pd.DataFrame(_turnover_rows(events, blocks[device], stacks), columns=names)
        rows["time" if bounds else "position"] = moments[rows.pop("position") + 1]
        tables.append(rows.astype({"temporary_count": np.int64}).assign(device=device))
        held = format_value(reserved[device], "bytes")
        builder.fact(FactGroup.SESSION, f"Reserved on GPU {device} at the dump", held)
        change = np.cumsum([0, *(_RESERVES.get(event[0], 0) * event[2] for event in events), 0])
        level = change - change[-1] + reserved[device]
        curves.append((process, level_counter("device", device), "Total Reserved", moments, level))
        for moment, (action, _, size, *_) in zip(moments[1:].tolist(), events, strict=False):
            if action == "oom":
                message = (
                    f"GPU {device} ran out of memory, asked for {format_value(size, 'bytes')}."
                )
                builder.note(Level.WARNING, message, time=moment if bounds else None)
                marks.append((process, moment, "Out of memory", -1))
    if not tables:
        return
    table = pd.concat(tables).assign(track=process, kind="device", matched=True)
    builder.set_table("turnover", **table)
    if bounds:
        last = max(int(curve[3][-1]) for curve in curves)
        builder.epoch_offset_ns, builder.extent = 0, (bounds[0] * 1000, last)
        builder.set_rows("marks", marks)
        set_memory_counters(builder, curves)
    if traces:
        message = (
            "Totals count the sizes that were asked for during the history, which may have begun "
            "late. Blocks in use at the dump count with their rounded sizes."
        )
        builder.note(Level.INFO, message)
