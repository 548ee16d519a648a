"""What each rank spent its time on, as a matrix of ranks by functions and classes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.calltree import OPS
from reportgen.model.columns import Array
from reportgen.model.lives import traced_lives
from reportgen.model.operations import MPI_OPS, WAITING_OPS, Op
from reportgen.model.profile import SAMPLES, TIME, Metric
from reportgen.model.schema import NONE, NS_PER_S

# Of a typical rank's time. Smaller differences part no groups and make no outlier.
LEAST_DIFFERENCE = 0.02
# A difference of fewer samples is chance.
_FEWEST_SAMPLES = 6
# For each of host and device. The others count in their classes.
_MOST_FUNCTIONS = 32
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
class Behaviour:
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
    chosen = own.groupby(level=0).max().nlargest(_MOST_FUNCTIONS).index
    key = chosen.get_indexer(pd.Index(function))
    kept = key != NONE
    sums = _sums(row[kept], key[kept], seconds[kept], rows, len(chosen))
    return list(zip(chosen.tolist(), sums, strict=True))


def _period(analysed: Analysed, metric: Metric, seconds: Array) -> float:
    """What one sample stands for."""
    if not metric.sampled or not seconds.any():
        return 0.0
    if SAMPLES in analysed.tree.values:
        return float(seconds.sum() / max(1, analysed.tree.values[SAMPLES]["self"].sum()))
    return float(seconds[seconds > 0].min())


def _untraced(analysed: Analysed, row_of: Array, rows: int) -> Array:
    """The time between the recorded calls of each rank's main thread."""
    lives = traced_lives(analysed.run)
    lives = lives[lives.index.isin(analysed.main_threads)]
    values = analysed.tree.values[TIME]
    traced = np.bincount(values["track"], values["self"], len(row_of))[lives.index]
    rest = (lives["last"] - lives["first"]).to_numpy() / NS_PER_S - traced
    return np.bincount(row_of[lives.index], rest.round(9).clip(min=0), rows)


def _host(analysed: Analysed, row_of: Array, rows: int) -> _Columns:
    metric, tree = analysed.primary, analysed.tree
    if metric is None or not analysed.seconds_per_unit:
        return []
    values = tree.values[metric]
    row, node = row_of[values["track"]], values["node"].to_numpy()
    seconds = np.nan_to_num(values["self"].to_numpy()) * analysed.seconds_per_unit
    period = _period(analysed, metric, seconds)
    # Ranks start one after the other, which says nothing of the program.
    kept = (row != NONE) & ~analysed.starts_or_ends_mpi[node]
    row, node, seconds = row[kept], node[kept], seconds[kept]
    by_op = _sums(row, tree.op[node], seconds, rows, len(OPS))
    classes = {str(op): own for op, own in zip(OPS, by_op, strict=True)}
    if metric == TIME and len(analysed.run["spans"]):
        classes[UNTRACED] = _untraced(analysed, row_of, rows)
    totals = np.sum(list(classes.values()), axis=0)
    if not (whole := float(np.median(totals) or totals.mean())):
        return []
    # A host that only launches kernels may have next to no recorded time.
    scale = max(whole, analysed.run.elapsed_s or 0) if analysed.busy_intervals else whole
    sizes = scale, max(LEAST_DIFFERENCE * scale, _FEWEST_SAMPLES * period)
    columns = [(Feature(name, name, False, False, *sizes), own) for name, own in classes.items()]
    function = tree.function[node]
    for one, own in _largest_functions(row, function, seconds, rows):
        its = function == one
        op = OPS[int(np.bincount(tree.op[node[its]], seconds[its]).argmax())]
        columns.append((Feature(analysed.name_of(one), str(op), True, False, *sizes), own))
    return columns


def _devices(analysed: Analysed, row_of: Array, rows: int) -> _Columns:
    if not analysed.busy_intervals:
        return []
    from reportgen.analysis.gpu.devices import devices_table
    from reportgen.analysis.kernels.work import device_work

    devices, work = devices_table(analysed), device_work(analysed)
    devices = devices[row_of[devices.index] != NONE]
    if not len(devices):
        return []
    owner = row_of[devices.index]
    each = float(np.median(np.unique(owner, return_counts=True)[1]))
    if not (whole := each * float(devices["active_s"].median())):
        return []
    sizes = whole, LEAST_DIFFERENCE * whole
    columns = [
        (Feature(name, name, False, True, *sizes), np.bincount(owner, devices[key], rows))
        for key, name in DEVICE_CLASSES.items()
        if devices[key].notna().all()
    ]
    kept = row_of[work.device] != NONE
    kind = np.zeros(len(analysed.functions), np.int8)
    kind[work.function] = work.kind
    names, seconds = list(DEVICE_CLASSES.values()), work.duration[kept] / NS_PER_S
    functions = _largest_functions(row_of[work.device[kept]], work.function[kept], seconds, rows)
    return columns + [
        (Feature(analysed.name_of(one), names[kind[one]], True, True, *sizes), own)
        for one, own in functions
    ]


def behaviour(analysed: Analysed) -> Behaviour:
    """A rank's threads and devices are summed."""
    ranks = np.array(analysed.run.ranks, np.int64)
    rank = analysed.tracks["rank"].to_numpy(np.int64, na_value=NONE)
    row_of = np.where(rank == NONE, NONE, np.searchsorted(ranks, rank))
    columns = _host(analysed, row_of, len(ranks)) + _devices(analysed, row_of, len(ranks))
    columns = [(feature, own) for feature, own in columns if own.any()]
    seconds = np.array([own for _, own in columns]).reshape(-1, len(ranks)).T
    return Behaviour(ranks, [feature for feature, _ in columns], seconds)
