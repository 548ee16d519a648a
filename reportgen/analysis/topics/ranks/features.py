"""What each rank spent its time on, as a matrix of ranks by functions and classes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.analysis.core.call_tree import OPS
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.model.columns import Array, add_up
from reportgen.model.operations import MPI_OPS, WAITING_OPS, Op
from reportgen.model.profile import SAMPLES, TIME, Metric
from reportgen.model.reduction import span_sums
from reportgen.model.schema import NONE, NS_PER_S, TrackKind
from reportgen.model.thread_lifetimes import thread_lifetimes

# Of a typical rank's time. Smaller differences part no groups and make no outlier.
MIN_DIFFERENCE = 0.02
# A difference of fewer samples is chance.
_MIN_SAMPLES = 6
# For each of host and device. The others count in their classes.
_MAX_FUNCTIONS = 32
UNTRACED = "untraced code"
# By the column of the devices' table.
DEVICE_CLASSES = {
    "compute_s": "device compute",
    "exposed_communication_s": "device communication",
    "exposed_memory_s": "device memory",
    "idle_s": "device idle time",
}
_PASSIVE = {*WAITING_OPS, *MPI_OPS, Op.COMMUNICATION, "device communication", "device idle time"}


@dataclass(frozen=True)
class Feature:
    name: str
    # Its class, which for a class is its own name.
    kind: str
    is_function: bool
    on_device: bool
    # A typical rank's whole time there, and the least difference that counts.
    whole_s: float
    least_s: float

    @property
    def is_passive(self) -> bool:
        """Whether its time mostly follows from what other ranks do."""
        return self.kind in _PASSIVE


@dataclass(frozen=True)
class FeatureMatrix:
    ranks: Array
    features: list[Feature]
    # By rank and feature.
    seconds: Array


_Columns = list[tuple[Feature, Array]]


def _sums(row: Array, key: Array, values: Array, rows: int, keys: int) -> Array:
    return np.bincount(row * keys + key, values, rows * keys).reshape(rows, keys).T


def _largest_functions(
    row: Array, function: Array, seconds: Array, rows: int
) -> list[tuple[int, Array]]:
    """By their time on any one rank, so that what a single rank does is not lost."""
    own = pd.Series(seconds).groupby([function, row]).sum()
    chosen = own.groupby(level=0).max().nlargest(_MAX_FUNCTIONS).index
    key = chosen.get_indexer(pd.Index(function))
    kept = key != NONE
    sums = _sums(row[kept], key[kept], seconds[kept], rows, len(chosen))
    return list(zip(chosen.tolist(), sums, strict=True))


def _period(analysis: RunAnalysis, metric: Metric, seconds: Array) -> float:
    """What one sample stands for."""
    if not metric.sampled or not seconds.any():
        return 0.0
    if SAMPLES in analysis.tree.values:
        return float(seconds.sum() / max(1, analysis.tree.values[SAMPLES]["self"].sum()))
    return float(seconds[seconds > 0].min())


def _untraced_times(analysis: RunAnalysis, row_of: Array, rows: int) -> Array:
    """The time between the recorded calls of each rank's main thread."""
    lifetimes = thread_lifetimes(analysis.run)
    lifetimes = lifetimes[lifetimes.index.isin(analysis.main_threads)]
    values = analysis.tree.values[TIME]
    traced = np.bincount(values["track"], values["self"], len(row_of))[lifetimes.index]
    rest = (lifetimes["last"] - lifetimes["first"]).to_numpy() / NS_PER_S - traced
    return np.bincount(row_of[lifetimes.index], rest.round(9).clip(min=0), rows)


def _host_features(analysis: RunAnalysis, row_of: Array, rows: int) -> _Columns:
    metric, tree = analysis.primary, analysis.tree
    if metric is None or not analysis.seconds_per_unit:
        return []
    values = tree.values[metric]
    row, node = row_of[values["track"]], values["node"].to_numpy()
    seconds = np.nan_to_num(values["self"].to_numpy()) * analysis.seconds_per_unit
    period = _period(analysis, metric, seconds)
    # Ranks start one after the other, which says nothing of the program.
    kept = (row != NONE) & ~analysis.starts_or_ends_mpi[node]
    row, node, seconds = row[kept], node[kept], seconds[kept]
    by_op = _sums(row, tree.op[node], seconds, rows, len(OPS))
    classes = {str(op): own for op, own in zip(OPS, by_op, strict=True)}
    if metric == TIME and len(analysis.run["spans"]):
        classes[UNTRACED] = _untraced_times(analysis, row_of, rows)
    totals = np.sum(list(classes.values()), axis=0)
    if not (whole := float(np.median(totals) or totals.mean())):
        return []
    # A host that only launches kernels may have next to no recorded time.
    scale = max(whole, analysis.run.elapsed_s or 0) if analysis.devices else whole
    sizes = scale, max(MIN_DIFFERENCE * scale, _MIN_SAMPLES * period)
    columns = [(Feature(name, name, False, False, *sizes), own) for name, own in classes.items()]
    function = tree.function[node]
    for one, own in _largest_functions(row, function, seconds, rows):
        its = function == one
        op = OPS[int(np.bincount(tree.op[node[its]], seconds[its]).argmax())]
        columns.append((Feature(analysis.name_of(one), str(op), True, False, *sizes), own))
    return columns


def _device_features(analysis: RunAnalysis, row_of: Array, rows: int) -> _Columns:
    if not analysis.devices:
        return []
    from reportgen.analysis.topics.gpu.devices import devices_table
    from reportgen.analysis.topics.gpu.kernels.device_work import work_classes

    devices = devices_table(analysis)
    devices = devices[row_of[devices.index] != NONE]
    if not len(devices):
        return []
    owner = row_of[devices.index]
    each = float(np.median(np.unique(owner, return_counts=True)[1]))
    if not (whole := each * float(devices["active_s"].median())):
        return []
    sizes = whole, MIN_DIFFERENCE * whole
    columns = [
        (Feature(name, name, False, True, *sizes), np.bincount(owner, devices[key], rows))
        for key, name in DEVICE_CLASSES.items()
        if devices[key].notna().all()
    ]
    work = span_sums(analysis.run, TrackKind.STREAM)
    row, function, time = add_up([(row_of[work["track"]], work["function"], work["total"])], 2)
    kept, kind, names = row != NONE, work_classes(analysis), list(DEVICE_CLASSES.values())
    functions = _largest_functions(row[kept], function[kept], time[kept] / NS_PER_S, rows)
    return columns + [
        (Feature(analysis.name_of(one), names[kind[one]], True, True, *sizes), own)
        for one, own in functions
    ]


def build_feature_matrix(analysis: RunAnalysis) -> FeatureMatrix:
    """A rank's threads and devices are summed."""
    ranks = np.array(analysis.run.ranks, np.int64)
    rank = analysis.tracks["rank"].to_numpy(np.int64, na_value=NONE)
    row_of = np.where(rank == NONE, NONE, np.searchsorted(ranks, rank))
    columns = _host_features(analysis, row_of, len(ranks)) + _device_features(
        analysis, row_of, len(ranks)
    )
    columns = [(feature, own) for feature, own in columns if own.any()]
    seconds = np.array([own for _, own in columns]).reshape(-1, len(ranks)).T
    return FeatureMatrix(ranks, [feature for feature, _ in columns], seconds)
