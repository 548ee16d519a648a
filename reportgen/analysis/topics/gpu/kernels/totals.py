"""Kernels by name: their times and how they were launched."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis.core.row_statistics import shares_of
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.gpu.kernels.arguments import as_amount, as_sizes, distinct_arguments
from reportgen.analysis.topics.gpu.kernels.device_work import WorkClass, device_work
from reportgen.analysis.topics.gpu.kernels.durations import (
    function_names,
    histogram,
    statistics_by_name,
)
from reportgen.analysis.topics.gpu.kernels.scopes import ALL_DEVICES, DeviceScope, device_columns
from reportgen.analysis.topics.gpu.kernels.tensor_cores import tensor_core_use
from reportgen.analysis.topics.gpu.kernels.transfers import transfers_table
from reportgen.model.builder import Interner
from reportgen.model.columns import Array, column, group_slices
from reportgen.model.intervals import IntervalSet, union
from reportgen.model.operations import Op, classify_kernel
from reportgen.model.schema import NS_PER_S

MAIN_SHARE = 0.9
_CONFIGURATION: dict[str, Any] = {
    "grid": "str",
    "block": "str",
    "registers": "Int64",
    "shared_memory_bytes": "Int64",
}


@dataclass(frozen=True)
class KernelTotals:
    time_s: float
    calls: int
    mean_s: float
    max_s: float
    # How many of the costliest kernels take MAIN_SHARE of the time.
    main_kernels: int
    # None where no name tells.
    tensor_core_share: float | None


def kernel_entries(analysis: RunAnalysis, scope: DeviceScope = ALL_DEVICES) -> Array:
    return np.flatnonzero((device_work(analysis).kind != WorkClass.MEMORY) & scope.holds(analysis))


def _format_dimensions(value: object) -> str | None:
    sizes = as_sizes(value)
    return "\N{MULTIPLICATION SIGN}".join(map(str, sizes[:3])) if sizes else None


def _configuration(values: dict[str, Any]) -> tuple[object, ...]:
    counts = (as_amount(values.get(key)) for key in ("registers per thread", "shared memory"))
    extents = (_format_dimensions(values.get(key)) for key in ("grid", "block"))
    return (*extents, *(None if count is None else int(count) for count in counts))


@cached_per_run
def _configurations(analysis: RunAnalysis) -> tuple[Array, pd.DataFrame]:
    """Each entry's row in a table of the distinct launch configurations, and that table."""
    run, distinct = analysis.run, Interner[tuple[object, ...]]()
    rows = column(run["spans"], "args")[device_work(analysis).span]
    position, values = distinct_arguments(run, rows)
    numbers = np.array([distinct[_configuration(one)] for one in values], np.int32)
    table = pd.DataFrame(list(distinct), columns=list(_CONFIGURATION), dtype=object)
    return numbers[position], table.astype(_CONFIGURATION)


def _main_configurations(analysis: RunAnalysis, entries: Array, duration: Array) -> pd.DataFrame:
    """By the number of a name: the configuration with the most time, and how many there are."""
    numbers, table = _configurations(analysis)
    name = function_names(analysis)[0][device_work(analysis).function[entries]]
    pair, pairs = pd.factorize(name.astype(np.int64) * len(table) + numbers[entries])
    name, number = np.divmod(
        pairs[np.argsort(-np.bincount(pair, duration), kind="stable")], len(table)
    )
    names, first, count = np.unique(name, return_index=True, return_counts=True)
    main = table.iloc[number[first]].set_axis(names)
    is_known = main.notna().any(axis=1)
    return main.assign(configurations=pd.Series(count, names, "Int64").where(is_known))


def kernels_in(analysis: RunAnalysis, scope: DeviceScope) -> pd.DataFrame:
    work, entries = device_work(analysis), kernel_entries(analysis, scope)
    if not len(entries):
        return pd.DataFrame()
    function, duration = work.function[entries], work.duration[entries]
    table = statistics_by_name(analysis, function, duration)
    table = table.join(_main_configurations(analysis, entries, duration))
    codes, names = function_names(analysis)
    use = np.full(len(names), np.nan)
    np.fmax.at(use, codes, tensor_core_use(analysis))
    table["tensor_cores"] = pd.array(use[table.index], "boolean")
    return table.reset_index(drop=True)


@cached_per_run
def kernels_table(analysis: RunAnalysis) -> pd.DataFrame:
    return kernels_in(analysis, ALL_DEVICES)


def sum_kernels(kernels: pd.DataFrame) -> KernelTotals:
    """Sum the rows of `kernels_in`."""
    time, calls = kernels["time_s"].sum(), kernels["calls"].sum()
    share, uses_cores = shares_of(kernels["time_s"]), kernels["tensor_cores"]
    return KernelTotals(
        time,
        calls,
        time / calls,
        kernels["max_s"].max(),
        int((share.cumsum() < MAIN_SHARE).sum()) + 1,
        share[uses_cores.fillna(False)].sum() if time and uses_cores.notna().any() else None,
    )


def costliest_work(analysis: RunAnalysis, count: int) -> pd.DataFrame:
    """Return the `name`, `op` and `share` of the costliest kernels and kinds of transfer."""
    work, whole = list[tuple[float, str, str, bool]](), 0.0
    if len(kernels := kernels_table(analysis)):
        top, whole = kernels[["time_s", "name"]].head(count), kernels["time_s"].sum()
        work += [(time, name, classify_kernel(name), True) for time, name in top.to_numpy()]
    if len(transfers := transfers_table(analysis)):
        whole += transfers["time_s"].sum()
        kinds = transfers[["time_s", "kind"]].to_numpy()
        work += [(time, kind, Op.TRANSFER, False) for time, kind in kinds]
    rows = pd.DataFrame(work, columns=["time_s", "name", "op", "is_kernel"])
    rows = rows[rows["time_s"] > 0].astype({"time_s": float}).nlargest(count, "time_s")
    return rows.assign(share=shares_of(rows["time_s"], whole))


def running_time_s(analysis: RunAnalysis, name: str) -> float:
    """Summed over devices. Launches that run side by side on one device count once."""
    work, (codes, names) = device_work(analysis), function_names(analysis)
    own = np.flatnonzero((codes == np.flatnonzero(names == name)[0])[work.function])
    own = own[np.argsort(work.device[own], kind="stable")]
    start, end = work.start[own], work.end[own]
    covers = (
        IntervalSet(*union(start[part], end[part])) for _, part in group_slices(work.device[own])
    )
    return sum(cover.total for cover in covers) / NS_PER_S


def duration_histograms(
    analysis: RunAnalysis, scope: DeviceScope, names: list[str]
) -> list[pd.DataFrame]:
    """Return the histogram of all kernels, and one for each of these names."""
    work, entries = device_work(analysis), kernel_entries(analysis, scope)
    codes, distinct = function_names(analysis)
    name, duration = codes[work.function[entries]], work.duration[entries]
    own = (duration[name == np.flatnonzero(distinct == one)[0]] for one in names)
    return [histogram(duration), *map(histogram, own)]


def device_kernels_table(analysis: RunAnalysis) -> pd.DataFrame:
    work, entries = device_work(analysis), kernel_entries(analysis)
    codes, names = function_names(analysis)
    key = work.device[entries].astype(np.int64) * len(names) + codes[work.function[entries]]
    pair, pairs = pd.factorize(key)
    calls, time = np.bincount(pair), np.bincount(pair, work.duration[entries]) / NS_PER_S
    device, name = np.divmod(pairs, max(1, len(names)))
    order = np.lexsort((-time, device))
    values = {"name": names[name[order]], "calls": calls[order], "time_s": time[order]}
    return pd.DataFrame(device_columns(analysis, device[order]) | values)
