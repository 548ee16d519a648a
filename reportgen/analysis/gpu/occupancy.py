"""What each device was doing at each instant."""

from dataclasses import dataclass

import numpy as np

from reportgen.analysis.analysed import Analysed, shared
from reportgen.analysis.kernels.work import WorkClass, device_work
from reportgen.model.columns import Array, group_slices
from reportgen.model.intervals import Cover, union

# Each instant counts as the first of these that applies.
PARTS = ("compute_s", "exposed_communication_s", "exposed_memory_s", "idle_s")


@dataclass(frozen=True)
class Occupancy:
    # Its entries of the device work, by start.
    rows: Array
    compute: Cover
    communication: Cover
    memory: Cover
    # Compute or communication.
    kernels: Cover
    busy: Cover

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


def occupancy_of(analysed: Analysed, rows: Array, busy: Cover | None = None) -> Occupancy:
    """`rows` are entries of the device work, by start. `busy` is their union, if it is known."""
    work = device_work(analysed)

    def cover(rows: Array) -> Cover:
        return Cover(*union(work.start[rows], work.end[rows]))

    kind = work.kind[rows]
    compute, communication, memory = (cover(rows[kind == one]) for one in WorkClass)
    kernels = cover(rows[kind != WorkClass.MEMORY]) if len(communication.start) else compute
    return Occupancy(rows, compute, communication, memory, kernels, busy or cover(rows))


@shared
def occupancies(analysed: Analysed) -> dict[int, Occupancy]:
    """By device track."""
    work = device_work(analysed)
    order = np.lexsort((work.start, work.device)).astype(np.int32)
    return {
        device: occupancy_of(analysed, order[part], Cover(*analysed.busy_intervals[device]))
        for device, part in group_slices(work.device[order])
    }
