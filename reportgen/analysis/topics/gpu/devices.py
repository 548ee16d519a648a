"""The time of each device and stream."""

import numpy as np
import pandas as pd

from reportgen.analysis.core.activity import bin_edges
from reportgen.analysis.core.row_statistics import shares_of
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.gpu.gaps import device_gaps, gaps_between, seconds_by_cause
from reportgen.analysis.topics.gpu.kernels.device_work import device_work
from reportgen.analysis.topics.gpu.kernels.scopes import device_columns
from reportgen.analysis.topics.gpu.occupancy import (
    PARTS,
    Occupancy,
    occupancies,
    unrecorded_columns,
)
from reportgen.analysis.topics.gpu.physical_devices import (
    device_facts,
    device_identities,
    physical_devices,
)
from reportgen.model.columns import Array, group_slices
from reportgen.model.intervals import time_per_bin
from reportgen.model.schema import NS_PER_S

_BINS = 200


def _device_times(device: Occupancy) -> dict[str, int]:
    return {
        "active_s": device.last - device.first,
        "compute_s": device.compute.total,
        "communication_s": device.communication.total,
        "exposed_communication_s": device.kernels.total - device.compute.total,
        "memory_s": device.memory.total,
        "exposed_memory_s": device.busy.total - device.kernels.total,
        "idle_s": device.last - device.first - device.busy.total,
    }


def _other_processes_time(device: Occupancy, gpu: Occupancy) -> int:
    """How much of one process's idle time the GPU worked for other processes."""
    return 0 if gpu is device else int(gpu.busy.within(*device.gaps).sum())


@cached_per_run
def devices_table(analysis: RunAnalysis) -> pd.DataFrame:
    """A row for each device that did work. Its index is the track."""
    run, found = analysis.run, occupancies(analysis)
    if not found:
        return pd.DataFrame()
    devices = analysis.tracks.loc[list(found)]
    models = device_facts(analysis, "Model")
    gpu_of = {track: gpu for gpu in physical_devices(analysis) for track in gpu.tracks}
    table = pd.DataFrame(device_columns(analysis, devices.index.to_numpy()), devices.index)
    table["name"] = devices["place"]
    table["model"] = [models.get(track) for track in found]
    table["busy_s"] = [device.busy.total / NS_PER_S for device in found.values()]
    table["busy_share"] = table["busy_s"] / (run.elapsed_s or np.nan)
    table = table.join(pd.DataFrame(map(_device_times, found.values()), table.index) / NS_PER_S)
    table[unrecorded_columns(analysis)] = np.nan
    communication = table["communication_s"].where(table["communication_s"] > 0)
    table["overlap_share"] = 1 - table["exposed_communication_s"] / communication
    table["sharing_processes"] = pd.array([len(gpu_of[t].tracks) for t in found], "Int64")
    is_known = table.index.isin(list(device_identities(analysis)))
    table["sharing_processes"] = table["sharing_processes"].where(is_known)
    others = [_other_processes_time(one, gpu_of[track].occupancy) for track, one in found.items()]
    table["others_s"] = np.where(is_known, others, np.nan) / NS_PER_S
    causes = [seconds_by_cause(analysis, gaps) for gaps in device_gaps(analysis).values()]
    return table.join(pd.DataFrame(causes, table.index)).sort_values("rank", kind="stable")


def mean_device_times(analysis: RunAnalysis) -> tuple[float, pd.DataFrame]:
    """Return the mean device's active time, and by its PARTS their `time_s` and `share`."""
    devices = devices_table(analysis)
    active_s, parts = devices["active_s"].mean(), devices[list(PARTS)].mean()
    return active_s, pd.DataFrame({"time_s": parts, "share": shares_of(parts, active_s)})


def streams_table(analysis: RunAnalysis) -> pd.DataFrame:
    """A row for each stream. Its idle time lies between its own first and last work."""
    work, rows = device_work(analysis), {}
    for stream, part in group_slices(work.stream):
        gaps = gaps_between(analysis, np.arange(part.start, part.stop))
        idle, active = int(gaps.length.sum()), int(work.end[part].max() - work.start[part.start])
        rows[stream] = {
            "device": work.device[part.start],
            "calls": part.stop - part.start,
            "busy_s": (active - idle) / NS_PER_S,
            "idle_s": idle / NS_PER_S,
            **seconds_by_cause(analysis, gaps),
        }
    if not rows:
        return pd.DataFrame()
    times = pd.DataFrame(list(rows.values()))
    devices = devices_table(analysis).loc[times.pop("device"), ["rank", "device", "name"]]
    streams = analysis.tracks["label"].to_numpy()[list(rows)]
    table = devices.reset_index(drop=True).assign(stream=streams).join(times)
    return table.sort_values("rank", kind="stable")


def parts_over_time(analysis: RunAnalysis, devices: list[int]) -> tuple[Array, pd.DataFrame] | None:
    """Bin edges in seconds, from any device's first work to the last, and these devices' shares."""
    found = occupancies(analysis)
    first, last = min(one.first for one in found.values()), max(one.last for one in found.values())
    if first == last:
        return None
    edges = np.unique(np.linspace(first, last, _BINS + 1).round().astype(np.int64))
    parts = np.mean([found[device].parts(edges[:-1], edges[1:]) for device in devices], axis=0)
    return edges / NS_PER_S, pd.DataFrame((parts / np.diff(edges)).T, columns=PARTS)


def device_activity(analysis: RunAnalysis) -> tuple[Array, dict[int, Array]] | None:
    """Bin edges in seconds, and by device track the busy share of each bin."""
    edges, busy = bin_edges(analysis.run), analysis.busy_intervals
    if edges is None or not busy:
        return None
    shares = {track: time_per_bin(*times, edges) / np.diff(edges) for track, times in busy.items()}
    return edges / NS_PER_S, shares


def activity_spread(shares: dict[int, Array]) -> pd.DataFrame:
    """Return the `mean`, `min` and `max` over the devices, for each bin of `device_activity`."""
    return pd.DataFrame(shares).agg(["mean", "min", "max"], axis=1)
