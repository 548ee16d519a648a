"""Physical GPUs. Each process has a track for its device, so several tracks can be one GPU."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.run_shards import RunShard, cached_per_shard, shard_of
from reportgen.analysis.topics.gpu.gaps import Gaps, device_gaps, gaps_between
from reportgen.analysis.topics.gpu.kernels.device_work import device_shards, device_work
from reportgen.analysis.topics.gpu.occupancy import Occupancy, occupancies, occupancy_of
from reportgen.model.columns import Array
from reportgen.model.devices import device_identities


@dataclass(frozen=True)
class PhysicalDevice:
    # Device tracks, the busiest first.
    tracks: tuple[int, ...]
    name: str
    # Of the work of all its processes: its first and last time, and the nanoseconds of PARTS.
    first: int
    last: int
    parts: Array

    @property
    def busy_ns(self) -> int:
        return int(self.parts[:-1].sum())


class GpuWork(NamedTuple):
    """The work of all processes on one GPU."""

    occupancy: Occupancy
    gaps: Gaps


@cached_per_run
def gpu_identities(analysis: RunAnalysis) -> dict[int, object]:
    return device_identities(analysis.run)


@cached_per_shard
def work_by_gpu(shard: RunShard) -> dict[tuple[int, ...], GpuWork]:
    """By the device tracks of each GPU, the busiest first."""
    own, alike = occupancies(shard), dict[object, list[int]]()
    found: dict[tuple[int, ...], GpuWork] = {}
    for track in sorted(own, key=lambda track: -own[track].busy.total):
        alike.setdefault(gpu_identities(shard.analysis).get(track, track), []).append(track)
    for tracks in map(tuple, alike.values()):
        if len(tracks) == 1:
            found[tracks] = GpuWork(own[tracks[0]], device_gaps(shard)[tracks[0]])
            continue
        rows = np.concatenate([own[track].rows for track in tracks])
        rows = rows[np.argsort(device_work(shard).start[rows], kind="stable")]
        found[tracks] = GpuWork(occupancy_of(shard, rows), gaps_between(shard, rows))
    return found


@cached_per_run
def physical_devices(analysis: RunAnalysis) -> list[PhysicalDevice]:
    """Return the physical GPUs, the busiest first: it has any loss that all of them have."""
    found = []
    for shard in device_shards(analysis) if analysis.devices else ():
        for tracks, (work, _) in work_by_gpu(shard).items():
            name = str(analysis.tracks["place"].iat[tracks[0]])
            name += f" (shared by {len(tracks)} processes)" if len(tracks) > 1 else ""
            parts = work.parts(np.array([work.first]), np.array([work.last])).ravel()
            found.append(PhysicalDevice(tracks, name, work.first, work.last, parts))
    return sorted(found, key=lambda gpu: (-gpu.busy_ns, gpu.tracks))


@cached_per_run
def busiest_gpu_work(analysis: RunAnalysis) -> GpuWork:
    tracks = physical_devices(analysis)[0].tracks
    return work_by_gpu(shard_of(analysis, tracks[0]))[tracks]


def utilisation(analysis: RunAnalysis) -> float | None:
    """The mean share of the elapsed time in which a GPU ran something."""
    extent, found = analysis.run.extent, physical_devices(analysis)
    if not found or not extent or extent[0] == extent[1]:
        return None
    return float(np.mean([gpu.busy_ns for gpu in found])) / (extent[1] - extent[0])
