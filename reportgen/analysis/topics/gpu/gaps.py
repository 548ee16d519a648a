"""The gaps between a device's or a stream's work, and why the next piece did not start sooner."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from reportgen.analysis.run_shards import RunShard, cached_per_shard
from reportgen.analysis.topics.gpu.kernels.device_work import device_work
from reportgen.analysis.topics.gpu.occupancy import occupancies
from reportgen.model.columns import Array
from reportgen.model.schema import NONE, NS_PER_S

# A device needs no longer than this to start work that is already queued.
KERNEL_GAP_NS = 30_000


class GapCause(IntEnum):
    HOST_WAIT = 0
    KERNEL_GAP = 1
    SYNC_WAIT = 2
    UNKNOWN_WAIT = 3


CAUSE_COLUMNS = tuple(f"{cause.name.lower()}_s" for cause in GapCause)


@dataclass(frozen=True)
class Gaps:
    # A device that has them.
    device: int
    start: Array
    end: Array
    # The entry of its shard's device work that ends each.
    next: Array
    cause: Array

    @property
    def length(self) -> Array:
        length: Array = self.end - self.start
        return length

    @property
    def total_s(self) -> float:
        return int(self.length.sum()) / NS_PER_S

    def only(self, rows: Array) -> "Gaps":
        return Gaps(
            self.device, self.start[rows], self.end[rows], self.next[rows], self.cause[rows]
        )


def seconds_by_cause(shard: RunShard, gaps: Gaps) -> dict[str, float]:
    """By column. Only launches tell a wait for the host or an event, or that there was none."""
    sums = np.bincount(gaps.cause, gaps.length, len(GapCause)) / NS_PER_S
    without_launch = gaps.only(device_work(shard).launch[gaps.next] == NONE)
    if without_launch.total_s > gaps.total_s / 2:
        for cause in (GapCause.HOST_WAIT, GapCause.SYNC_WAIT):
            sums[cause] = sums[cause] or np.nan
    return dict(zip(CAUSE_COLUMNS, sums.tolist(), strict=True))


def gaps_between(shard: RunShard, rows: Array) -> Gaps:
    """`rows` are entries of the device work, by start. There is at least one."""
    work = device_work(shard)
    reach, start = np.maximum.accumulate(work.end[rows])[:-1], work.start[rows[1:]]
    is_gap = start > reach
    begin, end, following = reach[is_gap], start[is_gap], rows[1:][is_gap]
    launch = work.launch[following]
    is_known = launch != NONE
    cause = np.where(is_known, GapCause.SYNC_WAIT, GapCause.UNKNOWN_WAIT).astype(np.int8)
    # A call can be slow to hand its work over, as when it stages a pageable copy or loads a kernel.
    is_calling = work.returned[following] > np.maximum(begin, end - KERNEL_GAP_NS)
    cause[is_known & is_calling] = GapCause.HOST_WAIT
    cause[end - begin < KERNEL_GAP_NS] = GapCause.KERNEL_GAP
    cause[is_known & (work.called[following] > begin)] = GapCause.HOST_WAIT
    return Gaps(int(work.device[rows[0]]), begin, end, following, cause)


@cached_per_shard
def device_gaps(shard: RunShard) -> dict[int, Gaps]:
    """By device track: where none of its streams ran anything."""
    devices = occupancies(shard)
    return {device: gaps_between(shard, one.rows) for device, one in devices.items()}
