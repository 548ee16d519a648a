"""The time of each device and stream."""

import numpy as np
import pandas as pd

from reportgen.analysis.core.activity import bin_edges
from reportgen.analysis.core.row_statistics import shares_of
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.run_shards import RunShard, shard_of
from reportgen.analysis.topics.gpu.gaps import (
    CAUSE_COLUMNS,
    device_gaps,
    gaps_between,
    seconds_by_cause,
)
from reportgen.analysis.topics.gpu.kernels.device_work import (
    busy_intervals,
    device_shards,
    device_work,
)
from reportgen.analysis.topics.gpu.kernels.scopes import device_columns
from reportgen.analysis.topics.gpu.occupancy import (
    PARTS,
    Occupancy,
    occupancies,
    unrecorded_columns,
)
from reportgen.analysis.topics.gpu.physical_devices import (
    gpu_identities,
    physical_devices,
    work_by_gpu,
)
from reportgen.model.columns import Array, group_slices
from reportgen.model.devices import device_facts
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


def _device_rows(shard: RunShard) -> dict[int, dict[str, float]]:
    """By device track: its times in seconds, and how many processes share its GPU."""
    rows, gpus = {}, work_by_gpu(shard)
    sharing = {track: tracks for tracks in gpus for track in tracks}
    for track, device in occupancies(shard).items():
        times = {"busy_s": device.busy.total} | _device_times(device)
        times["others_s"] = _other_processes_time(device, gpus[sharing[track]].occupancy)
        rows[track] = {name: time / NS_PER_S for name, time in times.items()}
        rows[track] |= seconds_by_cause(shard, device_gaps(shard)[track])
        rows[track]["sharing_processes"] = len(sharing[track])
    return rows


@cached_per_run
def devices_table(analysis: RunAnalysis) -> pd.DataFrame:
    """A row for each device that did work. Its index is the track."""
    if not analysis.devices:
        return pd.DataFrame()
    found = [row for shard in device_shards(analysis) for row in _device_rows(shard).values()]
    rows = {name: np.array([row[name] for row in found], float) for name in found[0]}
    track, models = np.array(analysis.devices), device_facts(analysis.run, "Model")
    is_unknown = ~np.isin(track, list(gpu_identities(analysis)))
    sharing, others = (
        np.where(is_unknown, np.nan, rows.pop(name)) for name in ("sharing_processes", "others_s")
    )
    causes, busy = {name: rows.pop(name) for name in CAUSE_COLUMNS}, rows.pop("busy_s")
    rows |= {name: np.full(len(track), np.nan) for name in unrecorded_columns(analysis)}
    communication = np.where(rows["communication_s"] > 0, rows["communication_s"], np.nan)
    columns = {
        **device_columns(analysis, track),
        "name": analysis.tracks["place"].array[track],
        "model": [models.get(one) for one in analysis.devices],
        "busy_s": busy,
        "busy_share": busy / (analysis.run.elapsed_s or np.nan),
        **rows,
        "overlap_share": 1 - rows["exposed_communication_s"] / communication,
        "sharing_processes": pd.array(sharing, "Int64"),
        "others_s": others,
        **causes,
    }
    table = pd.DataFrame(columns, track, copy=False)
    return table.sort_values("rank", kind="stable") if len(track) > 1 else table


def mean_device_times(analysis: RunAnalysis) -> tuple[float, pd.DataFrame]:
    """Return the mean device's active time, and by its PARTS their `time_s` and `share`."""
    devices = devices_table(analysis)
    active_s, parts = devices["active_s"].mean(), devices[list(PARTS)].mean()
    return active_s, pd.DataFrame({"time_s": parts, "share": shares_of(parts, active_s)})


def _stream_rows(shard: RunShard) -> dict[int, dict[str, float]]:
    work, rows = device_work(shard), {}
    for stream, part in group_slices(work.stream):
        gaps = gaps_between(shard, np.arange(part.start, part.stop))
        idle, active = int(gaps.length.sum()), int(work.end[part].max() - work.start[part.start])
        rows[stream] = {
            "device": work.device[part.start],
            "calls": part.stop - part.start,
            "busy_s": (active - idle) / NS_PER_S,
            "idle_s": idle / NS_PER_S,
            **seconds_by_cause(shard, gaps),
        }
    return rows


def streams_table(analysis: RunAnalysis) -> pd.DataFrame:
    """A row for each stream. Its idle time lies between its own first and last work."""
    if not analysis.devices:
        return pd.DataFrame()
    rows = dict(row for shard in device_shards(analysis) for row in _stream_rows(shard).items())
    times = pd.DataFrame(list(rows.values()))
    devices = devices_table(analysis).loc[times.pop("device"), ["rank", "device", "name"]]
    streams = analysis.tracks["label"].to_numpy()[list(rows)]
    table = devices.reset_index(drop=True).assign(stream=streams).join(times)
    return table.sort_values("rank", kind="stable")


def parts_over_time(analysis: RunAnalysis, devices: list[int]) -> tuple[Array, pd.DataFrame] | None:
    """Bin edges in seconds, from any device's first work to the last, and these devices' shares."""
    gpus = physical_devices(analysis)
    first, last = min(gpu.first for gpu in gpus), max(gpu.last for gpu in gpus)
    if first == last:
        return None
    edges = np.unique(np.linspace(first, last, _BINS + 1).round().astype(np.int64))
    found = (occupancies(shard_of(analysis, device))[device] for device in sorted(devices))
    parts = np.mean([one.parts(edges[:-1], edges[1:]) for one in found], axis=0)
    return edges / NS_PER_S, pd.DataFrame((parts / np.diff(edges)).T, columns=PARTS)


def device_activity(analysis: RunAnalysis) -> tuple[Array, dict[int, Array]] | None:
    """Bin edges in seconds, and by device track the busy share of each bin."""
    if (edges := bin_edges(analysis.run)) is None or not analysis.devices:
        return None
    shares = {
        track: time_per_bin(*times, edges) / np.diff(edges)
        for shard in device_shards(analysis)
        for track, times in busy_intervals(shard).items()
    }
    return edges / NS_PER_S, shares


def activity_spread(shares: dict[int, Array]) -> pd.DataFrame:
    """Return the `mean`, `min` and `max` over the devices, for each bin of `device_activity`."""
    return pd.DataFrame(shares).agg(["mean", "min", "max"], axis=1)
