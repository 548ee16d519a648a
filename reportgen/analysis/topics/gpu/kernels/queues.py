"""Work that was launched and has not started: how long it waits, and how much of it there is."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.analysis.core.activity import bin_edges
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.run_shards import RunShard, cached_per_shard, shard_of
from reportgen.analysis.topics.gpu.kernels.device_work import device_work
from reportgen.analysis.topics.gpu.kernels.durations import duration_statistics, histograms
from reportgen.analysis.topics.gpu.kernels.scopes import (
    ALL_DEVICES,
    DeviceScope,
    device_columns,
    device_scopes,
)
from reportgen.model.columns import Array, group_slices
from reportgen.model.intervals import time_per_bin
from reportgen.model.schema import NONE, NS_PER_S

# With more launches than this, a device's row in the timeline holds means.
_MAX_EXACT, _TIMELINE_BINS = 5000, 1000


@dataclass(frozen=True)
class QueueWaits:
    """Intervals from a launch's return to the start of its work; empty if that came first."""

    stream: Array
    device: Array
    begin: Array
    end: Array
    # Whether earlier work on its stream had yet to end when the call returned.
    queued: Array

    @property
    def delay(self) -> Array:
        result: Array = self.end - self.begin
        return result

    def on(self, devices: tuple[int, ...]) -> "QueueWaits":
        if not devices:
            return self
        own = np.isin(self.device, devices)
        return QueueWaits(*(values[own] for values in vars(self).values()))


@cached_per_shard
def queue_waits(shard: RunShard) -> QueueWaits:
    """Return the waits of the work whose launch is known, by stream and start."""
    work = device_work(shard)
    known = work.launch != NONE
    start = work.start[known]
    begin = np.minimum(work.returned[known], start)
    follows = np.append(False, work.stream[1:] == work.stream[:-1])[: len(work)]
    queued = follows[known] & (np.roll(work.end, 1)[known] > begin)
    return QueueWaits(work.stream[known], work.device[known], begin, start, queued)


def _waits_in(analysis: RunAnalysis, scope: DeviceScope) -> Iterator[QueueWaits]:
    return (queue_waits(shard).on(scope.devices) for shard in scope.shards(analysis))


@dataclass(frozen=True)
class LaunchDelays:
    median_s: float
    p95_s: float
    unqueued_share: float
    # Their histogram.
    classes: pd.DataFrame


def delays_in(analysis: RunAnalysis, scope: DeviceScope) -> LaunchDelays | None:
    def waits() -> Iterator[QueueWaits]:
        return _waits_in(analysis, scope)

    delays = duration_statistics(lambda: ((0 * each.stream, each.delay) for each in waits()))
    if not len(delays):
        return None
    calls, median, p95 = delays[["calls", "median_s", "p95_s"]].iloc[0]
    queued = sum(int(each.queued.sum()) for each in waits())
    (classes,) = histograms(lambda: ([each.delay] for each in waits()))
    return LaunchDelays(median, p95, 1 - queued / calls, classes)


def _max_queue_depth(begin: Array, end: Array) -> int:
    """`end` is sorted."""
    started = np.searchsorted(end, np.sort(begin), "right")
    return int((np.arange(1, len(begin) + 1) - started).max(initial=0))


@cached_per_run
def queues_table(analysis: RunAnalysis) -> pd.DataFrame:
    """Return each stream's delays and queue depths, indexed by its device's track."""
    tables = [_queue_rows(analysis, e) for e in _waits_in(analysis, ALL_DEVICES) if len(e.stream)]
    return pd.concat(tables) if tables else pd.DataFrame()


def _queue_rows(analysis: RunAnalysis, each: QueueWaits) -> pd.DataFrame:
    delays = duration_statistics(lambda: [(each.stream, each.delay)])
    parts = [part for _, part in group_slices(each.stream)]
    device = each.device[[part.start for part in parts]]
    length = np.array([each.end[part.stop - 1] - each.begin[part].min() for part in parts])
    values = {
        "stream": analysis.tracks["label"].to_numpy()[delays.index],
        "launches": delays["calls"].to_numpy(),
        **{f"delay_{key}": delays[key].to_numpy() for key in ("median_s", "p95_s", "max_s")},
        "queue_mean": delays["time_s"].to_numpy() * NS_PER_S / np.maximum(length, 1),
        "queue_max": [_max_queue_depth(each.begin[part], each.end[part]) for part in parts],
    }
    return pd.DataFrame(device_columns(analysis, device) | values).set_axis(device)


def _mean_depth(each: QueueWaits, edges: Array) -> Array:
    result: Array = time_per_bin(each.begin, each.end, edges) / np.diff(edges)
    return result


def depth_over_time(analysis: RunAnalysis, scope: DeviceScope) -> tuple[Array, Array] | None:
    """Bin edges in seconds, and the mean number of waiting operations per device in each bin."""
    if (edges := bin_edges(analysis.run)) is None:
        return None
    depth, devices = np.zeros(len(edges) - 1), 0
    for each in _waits_in(analysis, scope):
        depth += _mean_depth(each, edges)
        devices += int(np.count_nonzero(np.bincount(each.device)))
    return (edges / NS_PER_S, depth / devices) if devices else None


def _depth_readings(analysis: RunAnalysis, each: QueueWaits) -> tuple[str, Array, Array]:
    edges = bin_edges(analysis.run, _TIMELINE_BINS)
    if edges is not None and len(each.end) > _MAX_EXACT:
        return "Queue depth (mean)", edges[:-1].astype(np.int64), _mean_depth(each, edges)
    times = np.union1d(each.begin, each.end)
    entered, left = (np.searchsorted(np.sort(t), times, "right") for t in (each.begin, each.end))
    return "Queue depth", times, (entered - left).astype(float)


def depth_rows(analysis: RunAnalysis) -> pd.DataFrame:
    """Return queue depths as counters, for the devices that can be shown alone."""
    alone = [scope.devices[0] for scope in device_scopes(analysis) if len(scope.devices) == 1]
    rows = []
    for device in alone or analysis.devices:
        if (each := queue_waits(shard_of(analysis, device)).on((device,))).delay.any():
            name, time, value = _depth_readings(analysis, each)
            readings = {"track": device, "time": time, "name": name, "series": "", "value": value}
            rows.append(pd.DataFrame(readings | {"unit": "count", "cumulative": False}))
    return pd.concat(rows, ignore_index=True) if rows else pd.DataFrame()
