"""Physical GPUs. Each process has a track for its device, so several tracks can be one GPU."""

from dataclasses import dataclass

import numpy as np

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.gpu.gaps import Gaps, device_gaps, gaps_between
from reportgen.analysis.topics.gpu.kernels.device_work import device_work
from reportgen.analysis.topics.gpu.occupancy import Occupancy, occupancies, occupancy_of
from reportgen.model.schema import NONE, FactGroup


@dataclass(frozen=True)
class PhysicalDevice:
    # Device tracks, the busiest first.
    tracks: tuple[int, ...]
    name: str
    # Of the work of all its processes.
    occupancy: Occupancy
    gaps: Gaps


def device_facts(analysis: RunAnalysis, key: str) -> dict[int, str]:
    """Return the value of one fact, by device track."""
    facts = (f for f in analysis.run["facts"].to_pylist() if f["group"] == FactGroup.DEVICE)
    return {f["track"]: f["value"] for f in facts if f["key"] == key and f["track"] is not None}


@cached_per_run
def device_identities(analysis: RunAnalysis) -> dict[int, object]:
    """Map device tracks to a key that is equal for one physical GPU, where the input tells.

    A process numbers only the devices that it sees, so its own number does not tell.
    """
    hosts, buses = analysis.tracks["host"].to_numpy(), device_facts(analysis, "Bus")
    known = {track: bus for track, bus in buses.items() if hosts[track] != NONE}
    known |= device_facts(analysis, "System number")
    return {track: (hosts[track], value) for track, value in known.items()}


def _build_physical_device(analysis: RunAnalysis, tracks: list[int]) -> PhysicalDevice:
    own, first = occupancies(analysis), tracks[0]
    name = str(analysis.tracks["place"].iat[first])
    if len(tracks) == 1:
        return PhysicalDevice((first,), name, own[first], device_gaps(analysis)[first])
    rows = np.concatenate([own[track].rows for track in tracks])
    rows = rows[np.argsort(device_work(analysis).start[rows], kind="stable")]
    name += f" (shared by {len(tracks)} processes)"
    return PhysicalDevice(
        tuple(tracks), name, occupancy_of(analysis, rows), gaps_between(analysis, rows)
    )


@cached_per_run
def physical_devices(analysis: RunAnalysis) -> list[PhysicalDevice]:
    """Return the physical GPUs, the busiest first: it has any loss that all of them have."""
    own, alike = occupancies(analysis), dict[object, list[int]]()
    for track in sorted(own, key=lambda track: -own[track].busy.total):
        alike.setdefault(device_identities(analysis).get(track, track), []).append(track)
    found = [_build_physical_device(analysis, tracks) for tracks in alike.values()]
    return sorted(found, key=lambda gpu: -gpu.occupancy.busy.total)


def utilisation(analysis: RunAnalysis) -> float | None:
    """The mean share of the elapsed time in which a GPU ran something."""
    extent, found = analysis.run.extent, physical_devices(analysis)
    if not found or not extent or extent[0] == extent[1]:
        return None
    return float(np.mean([gpu.occupancy.busy.total for gpu in found])) / (extent[1] - extent[0])
