"""The time of each device and stream."""

import numpy as np
import pandas as pd

from reportgen.analysis.activity import bin_edges
from reportgen.analysis.analysed import Analysed, shared
from reportgen.analysis.gpu.boards import boards, device_facts, identities
from reportgen.analysis.gpu.gaps import device_gaps, gaps_between, seconds_by_cause
from reportgen.analysis.gpu.occupancy import PARTS, Occupancy, occupancies, unrecorded_columns
from reportgen.analysis.kernels.scopes import device_columns
from reportgen.analysis.kernels.work import device_work
from reportgen.model.columns import Array, group_slices
from reportgen.model.intervals import time_per_bin
from reportgen.model.schema import NS_PER_S

_BINS = 200


def _times(device: Occupancy) -> dict[str, int]:
    return {
        "active_s": device.last - device.first,
        "compute_s": device.compute.total,
        "communication_s": device.communication.total,
        "exposed_communication_s": device.kernels.total - device.compute.total,
        "memory_s": device.memory.total,
        "exposed_memory_s": device.busy.total - device.kernels.total,
        "idle_s": device.last - device.first - device.busy.total,
    }


def _others_work(device: Occupancy, board: Occupancy) -> int:
    """How much of one process's idle time the GPU worked for other processes."""
    return 0 if board is device else int(board.busy.within(*device.gaps).sum())


@shared
def devices_table(analysed: Analysed) -> pd.DataFrame:
    """A row for each device that did work. Its index is the track."""
    run, found = analysed.run, occupancies(analysed)
    if not found:
        return pd.DataFrame()
    devices = analysed.tracks.loc[list(found)]
    models = device_facts(analysed, "Model")
    board_of = {track: board for board in boards(analysed) for track in board.tracks}
    table = pd.DataFrame(device_columns(analysed, devices.index.to_numpy()), devices.index)
    table["name"] = devices["place"]
    table["model"] = [models.get(track) for track in found]
    table["busy_s"] = [device.busy.total / NS_PER_S for device in found.values()]
    table["busy_share"] = table["busy_s"] / (run.elapsed_s or np.nan)
    table = table.join(pd.DataFrame(map(_times, found.values()), table.index) / NS_PER_S)
    table[unrecorded_columns(analysed)] = np.nan
    communication = table["communication_s"].where(table["communication_s"] > 0)
    table["overlap_share"] = 1 - table["exposed_communication_s"] / communication
    table["sharing_processes"] = pd.array([len(board_of[t].tracks) for t in found], "Int64")
    is_known = table.index.isin(list(identities(analysed)))
    table["sharing_processes"] = table["sharing_processes"].where(is_known)
    others = [_others_work(one, board_of[track].occupancy) for track, one in found.items()]
    table["others_s"] = np.where(is_known, others, np.nan) / NS_PER_S
    causes = [seconds_by_cause(analysed, gaps) for gaps in device_gaps(analysed).values()]
    return table.join(pd.DataFrame(causes, table.index)).sort_values("rank", kind="stable")


def streams_table(analysed: Analysed) -> pd.DataFrame:
    """A row for each stream. Its idle time lies between its own first and last work."""
    work, rows = device_work(analysed), {}
    for stream, part in group_slices(work.stream):
        gaps = gaps_between(analysed, np.arange(part.start, part.stop))
        idle, active = int(gaps.length.sum()), int(work.end[part].max() - work.start[part.start])
        rows[stream] = {
            "device": work.device[part.start],
            "calls": part.stop - part.start,
            "busy_s": (active - idle) / NS_PER_S,
            "idle_s": idle / NS_PER_S,
            **seconds_by_cause(analysed, gaps),
        }
    if not rows:
        return pd.DataFrame()
    times = pd.DataFrame(list(rows.values()))
    devices = devices_table(analysed).loc[times.pop("device"), ["rank", "device", "name"]]
    streams = analysed.tracks["label"].to_numpy()[list(rows)]
    table = devices.reset_index(drop=True).assign(stream=streams).join(times)
    return table.sort_values("rank", kind="stable")


def parts_over_time(analysed: Analysed, devices: list[int]) -> tuple[Array, pd.DataFrame] | None:
    """Bin edges in seconds, from any device's first work to the last, and these devices' shares."""
    found = occupancies(analysed)
    first, last = min(one.first for one in found.values()), max(one.last for one in found.values())
    if first == last:
        return None
    edges = np.unique(np.linspace(first, last, _BINS + 1).round().astype(np.int64))
    parts = np.mean([found[device].parts(edges[:-1], edges[1:]) for device in devices], axis=0)
    return edges / NS_PER_S, pd.DataFrame((parts / np.diff(edges)).T, columns=PARTS)


def device_activity(analysed: Analysed) -> tuple[Array, dict[int, Array]] | None:
    """Bin edges in seconds, and by device track the busy share of each bin."""
    edges, busy = bin_edges(analysed.run), analysed.busy_intervals
    if edges is None or not busy:
        return None
    shares = {track: time_per_bin(*times, edges) / np.diff(edges) for track, times in busy.items()}
    return edges / NS_PER_S, shares
