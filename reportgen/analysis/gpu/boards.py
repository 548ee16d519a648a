"""Physical GPUs. Each process has a track for its device, so several tracks can be one GPU."""

from dataclasses import dataclass

import numpy as np

from reportgen.analysis.analysed import Analysed, shared
from reportgen.analysis.gpu.gaps import Gaps, device_gaps, gaps_between
from reportgen.analysis.gpu.occupancy import Occupancy, occupancies, occupancy_of
from reportgen.analysis.kernels.work import device_work
from reportgen.model.schema import NONE, FactGroup


@dataclass(frozen=True)
class Board:
    # Device tracks, the busiest first.
    tracks: tuple[int, ...]
    name: str
    # Of the work of all its processes.
    occupancy: Occupancy
    gaps: Gaps


def device_facts(analysed: Analysed, key: str) -> dict[int, str]:
    """By device track."""
    facts = (f for f in analysed.run["facts"].to_pylist() if f["group"] == FactGroup.DEVICE)
    return {f["track"]: f["value"] for f in facts if f["key"] == key and f["track"] is not None}


@shared
def identities(analysed: Analysed) -> dict[int, object]:
    """By device track, where the input tells which GPU it is: what is equal for the same one.

    A process numbers only the devices that it sees, so its own number does not tell.
    """
    hosts, buses = analysed.tracks["host"].to_numpy(), device_facts(analysed, "Bus")
    known = {track: bus for track, bus in buses.items() if hosts[track] != NONE}
    known |= device_facts(analysed, "System number")
    return {track: (hosts[track], value) for track, value in known.items()}


def _board(analysed: Analysed, tracks: list[int]) -> Board:
    own, first = occupancies(analysed), tracks[0]
    name = str(analysed.tracks["place"].iat[first])
    if len(tracks) == 1:
        return Board((first,), name, own[first], device_gaps(analysed)[first])
    rows = np.concatenate([own[track].rows for track in tracks])
    rows = rows[np.argsort(device_work(analysed).start[rows], kind="stable")]
    name += f" (shared by {len(tracks)} processes)"
    return Board(tuple(tracks), name, occupancy_of(analysed, rows), gaps_between(analysed, rows))


@shared
def boards(analysed: Analysed) -> list[Board]:
    """The busiest first: what all lose, that one loses too."""
    own, alike = occupancies(analysed), dict[object, list[int]]()
    for track in sorted(own, key=lambda track: -own[track].busy.total):
        alike.setdefault(identities(analysed).get(track, track), []).append(track)
    found = [_board(analysed, tracks) for tracks in alike.values()]
    return sorted(found, key=lambda board: -board.occupancy.busy.total)


def utilisation(analysed: Analysed) -> float | None:
    """The mean share of the elapsed time in which a GPU ran something."""
    extent, found = analysed.run.extent, boards(analysed)
    if not found or not extent or extent[0] == extent[1]:
        return None
    return float(np.mean([board.occupancy.busy.total for board in found])) / (extent[1] - extent[0])
