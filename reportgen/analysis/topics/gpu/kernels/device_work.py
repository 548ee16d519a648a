"""Everything that devices ran, as columns."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.run_shards import RunShard, cached_per_shard, run_shards, stored_per_shard
from reportgen.model.columns import Array, column, group_slices
from reportgen.model.intervals import union
from reportgen.model.launches import launching_calls
from reportgen.model.operations import Op
from reportgen.model.schema import NONE, TrackKind


class WorkClass(IntEnum):
    COMPUTE = 0
    COMMUNICATION = 1
    MEMORY = 2


@dataclass(frozen=True)
class DeviceWork:
    """One entry for each span on a stream, sorted by stream and start. Times are nanoseconds."""

    span: Array
    # Tracks.
    device: Array
    stream: Array
    start: Array
    end: Array
    # A WorkClass.
    kind: Array
    function: Array
    # The span of the call that launched it, or NONE. A graph's launch is the call of many.
    launch: Array
    # That call's start and end, which mean nothing without one, and its stack or NONE.
    called: Array
    returned: Array
    call_stack: Array
    # A row of `arguments`, or NONE.
    args: Array
    # Only for the entries of the class MEMORY: their size, or NONE where it was not recorded.
    transfer_bytes: Array

    def __len__(self) -> int:
        return len(self.span)

    @cached_property
    def duration(self) -> Array:
        result: Array = self.end - self.start
        return result


@cached_per_run
def work_classes(analysis: RunAnalysis) -> Array:
    """Each function's WorkClass."""
    op = column(analysis.run["functions"], "op")
    kinds = np.full(len(op), WorkClass.COMPUTE, np.int8)
    kinds[op == Op.COMMUNICATION_KERNEL] = WorkClass.COMMUNICATION
    kinds[op == Op.TRANSFER] = WorkClass.MEMORY
    return kinds


@cached_per_run
def _device_of_track(analysis: RunAnalysis) -> Array:
    return analysis.run.ancestor(TrackKind.DEVICE).astype(np.int32)


@stored_per_shard
def device_work(shard: RunShard) -> DeviceWork:
    run = shard.run
    spans = run["spans"]
    span = np.flatnonzero(run.spans_on(TrackKind.STREAM)).astype(np.int32)
    stream, start = column(spans, "track")[span], column(spans, "start")[span]
    function, launch = run.span_functions[span], launching_calls(run, span)
    called, is_transfer = (
        column(spans, "start")[launch],
        work_classes(shard.analysis)[function] == WorkClass.MEMORY,
    )
    return DeviceWork(
        span=span,
        device=_device_of_track(shard.analysis)[stream],
        stream=stream,
        start=start,
        end=start + column(spans, "duration")[span],
        kind=work_classes(shard.analysis)[function],
        function=function,
        launch=launch,
        called=called,
        returned=called + column(spans, "duration")[launch],
        call_stack=np.where(launch == NONE, NONE, column(spans, "stack")[launch]),
        args=column(spans, "args")[span],
        transfer_bytes=spans["bytes"].take(span[is_transfer]).fill_null(NONE).to_numpy(),
    )


@cached_per_shard
def entries_by_device(shard: RunShard) -> dict[int, Array]:
    device = device_work(shard).device
    order = np.argsort(device, kind="stable").astype(np.int32)
    return {track: order[part] for track, part in group_slices(device[order])}


@cached_per_shard
def busy_intervals(shard: RunShard) -> dict[int, tuple[Array, Array]]:
    """By device track: the union of the work on all its streams."""
    work, entries = device_work(shard), entries_by_device(shard)
    return {track: union(work.start[own], work.end[own]) for track, own in entries.items()}


def device_shards(analysis: RunAnalysis) -> list[RunShard]:
    """The shards that have device work. There is one even if none has."""
    return run_shards(analysis, analysis.devices or [0])
