"""What each device was doing at each instant."""

import re
from dataclasses import dataclass

import numpy as np

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.run_shards import RunShard, cached_per_shard
from reportgen.analysis.topics.gpu.kernels.device_work import (
    WorkClass,
    busy_intervals,
    device_shards,
    device_work,
)
from reportgen.model.columns import Array, group_slices
from reportgen.model.intervals import IntervalSet, union
from reportgen.model.operations import Op
from reportgen.model.schema import NONE

# Each instant counts as the first of these that applies.
PARTS = ("compute_s", "exposed_communication_s", "exposed_memory_s", "idle_s")
# By kind of device work: its classes, the runtime's calls that start it, and its columns.
_KINDS_OF_WORK = (
    (
        (Op.KERNEL, Op.COMMUNICATION_KERNEL),
        re.compile(r"launch|kernel", re.IGNORECASE),
        ("compute_s", "communication_s", "exposed_communication_s"),
    ),
    (
        (Op.TRANSFER,),
        re.compile(r"memcpy|memset|copy|enqueue(?:read|write|fill)", re.IGNORECASE),
        ("memory_s", "exposed_memory_s"),
    ),
)


@dataclass(frozen=True)
class Occupancy:
    # Its entries of the device work, by start.
    rows: Array
    compute: IntervalSet
    communication: IntervalSet
    memory: IntervalSet
    # Compute or communication.
    kernels: IntervalSet
    busy: IntervalSet

    @property
    def first(self) -> int:
        return int(self.busy.start[0])

    @property
    def last(self) -> int:
        return int(self.busy.end[-1])

    @property
    def gaps(self) -> tuple[Array, Array]:
        return self.busy.end[:-1], self.busy.start[1:]

    def parts(self, start: Array, end: Array) -> Array:
        """Nanoseconds: a line for each of PARTS and a column for each interval."""
        covered = [cover.within(start, end) for cover in (self.compute, self.kernels, self.busy)]
        return np.diff([*covered, end - start], axis=0, prepend=0)


def occupancy_of(shard: RunShard, rows: Array, busy: IntervalSet | None = None) -> Occupancy:
    """`rows` are entries of the device work, by start. `busy` is their union, if it is known."""
    work = device_work(shard)

    def cover(rows: Array) -> IntervalSet:
        return IntervalSet(*union(work.start[rows], work.end[rows]))

    kind = work.kind[rows]
    compute, communication, memory = (cover(rows[kind == one]) for one in WorkClass)
    kernels = cover(rows[kind != WorkClass.MEMORY]) if len(communication.start) else compute
    return Occupancy(rows, compute, communication, memory, kernels, busy or cover(rows))


@cached_per_shard
def occupancies(shard: RunShard) -> dict[int, Occupancy]:
    """Return each device's occupancy, by its track."""
    work = device_work(shard)
    order = np.lexsort((work.start, work.device)).astype(np.int32)
    return {
        device: occupancy_of(shard, order[part], IntervalSet(*busy_intervals(shard)[device]))
        for device, part in group_slices(work.device[order])
    }


@cached_per_run
def unrecorded_columns(analysis: RunAnalysis) -> list[str]:
    """The times of kernels or of transfers, where the input says nothing of that kind of work.

    None at all is a true 0 only if the runtime's calls were traced, and none of them asks for it.
    """
    run = analysis.run
    has_launches = any(
        (device_work(shard).launch != NONE).any() for shard in device_shards(analysis)
    )
    calls = (
        run["functions"]["name"].filter(run.functions_of(Op.DEVICE_API, Op.DEVICE_WAIT)).to_pylist()
    )
    return [
        column
        for classes, starts, columns in _KINDS_OF_WORK
        if not run.functions_of(*classes).any()
        and (not has_launches or any(map(starts.search, calls)))
        for column in columns
    ]
