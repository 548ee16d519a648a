"""Kernels by name: their times and how they were launched."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis.core.row_statistics import shares_of
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.gpu.kernels.arguments import as_amount, as_sizes, distinct_arguments
from reportgen.analysis.topics.gpu.kernels.device_work import (
    WorkClass,
    device_shards,
    device_work,
    entries_by_device,
)
from reportgen.analysis.topics.gpu.kernels.durations import (
    function_names,
    histograms,
    statistics_by_name,
)
from reportgen.analysis.topics.gpu.kernels.scopes import ALL_DEVICES, DeviceScope, device_columns
from reportgen.analysis.topics.gpu.kernels.tensor_cores import tensor_core_use
from reportgen.analysis.topics.gpu.kernels.transfers import transfers_table
from reportgen.model.builder import Interner
from reportgen.model.columns import Array, add_up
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


def _kernels(analysis: RunAnalysis, scope: DeviceScope, *names: str) -> Iterator[tuple[Array, ...]]:
    """These columns of the device work that is no transfer, a shard at a time."""
    for work in map(device_work, scope.shards(analysis)):
        entries = np.flatnonzero((work.kind != WorkClass.MEMORY) & scope.holds(work.device))
        yield tuple(getattr(work, name)[entries] for name in names)


def _format_dimensions(value: object) -> str | None:
    sizes = as_sizes(value)
    return "\N{MULTIPLICATION SIGN}".join(map(str, sizes[:3])) if sizes else None


def _configuration(values: dict[str, Any]) -> tuple[object, ...]:
    counts = (as_amount(values.get(key)) for key in ("registers per thread", "shared memory"))
    extents = (_format_dimensions(values.get(key)) for key in ("grid", "block"))
    return (*extents, *(None if count is None else int(count) for count in counts))


def _main_configurations(analysis: RunAnalysis, scope: DeviceScope) -> pd.DataFrame:
    """By the number of a name: the configuration with the most time, and how many there are."""
    function, args, time = add_up(_kernels(analysis, scope, "function", "args", "duration"), 2)
    position, values = distinct_arguments(analysis.run, args)
    distinct = Interner[tuple[object, ...]]()
    numbers = np.array([distinct[_configuration(one)] for one in values], np.int32)
    table = pd.DataFrame(list(distinct), columns=list(_CONFIGURATION), dtype=object)
    table = table.astype(_CONFIGURATION)
    name, number, time = add_up(
        [(function_names(analysis)[0][function], numbers[position], time)], 2
    )
    order = np.argsort(-time, kind="stable")
    name, number = name[order], number[order]
    names, first, count = np.unique(name, return_index=True, return_counts=True)
    main = table.iloc[number[first]].set_axis(names)
    is_known = main.notna().any(axis=1)
    return main.assign(configurations=pd.Series(count, names, "Int64").where(is_known))


@cached_per_run
def kernel_times(analysis: RunAnalysis) -> pd.DataFrame:
    """The `name` and `time_s` of `kernels_table`, which take a fraction of its time."""
    codes, names = function_names(analysis)
    kernels = _kernels(analysis, ALL_DEVICES, "function", "duration")
    name, time = add_up(((codes[function], time) for function, time in kernels), 1)
    order = np.lexsort((name, -time))
    return pd.DataFrame({"name": names[name[order]], "time_s": time[order] / NS_PER_S})


def kernels_in(analysis: RunAnalysis, scope: DeviceScope) -> pd.DataFrame:
    table = statistics_by_name(
        analysis,
        lambda: ((one, time) for one, time in _kernels(analysis, scope, "function", "duration")),
    )
    if not len(table):
        return pd.DataFrame()
    table = table.join(_main_configurations(analysis, scope))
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
    if len(kernels := kernel_times(analysis)):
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
    (codes, names), total = function_names(analysis), 0
    is_named = codes == np.flatnonzero(names == name)[0]
    for shard in device_shards(analysis):
        work = device_work(shard)
        for entries in entries_by_device(shard).values():
            own = entries[is_named[work.function[entries]]]
            total += IntervalSet(*union(work.start[own], work.end[own])).total
    return total / NS_PER_S


def duration_histograms(
    analysis: RunAnalysis, scope: DeviceScope, names: list[str]
) -> list[pd.DataFrame]:
    """Return the histogram of all kernels, and one for each of these names."""
    codes, distinct = function_names(analysis)
    wanted = [np.flatnonzero(distinct == name)[0] for name in names]

    def durations() -> Iterator[list[Array]]:
        for function, duration in _kernels(analysis, scope, "function", "duration"):
            name = codes[function]
            yield [duration, *(duration[name == one] for one in wanted)]

    return histograms(durations)


def device_kernels_table(analysis: RunAnalysis) -> pd.DataFrame:
    codes, names = function_names(analysis)
    sums = [
        add_up([(device, codes[function], np.ones(len(time)), time)], 2)
        for device, function, time in _kernels(
            analysis, ALL_DEVICES, "device", "function", "duration"
        )
    ]
    device, name, calls, time = map(np.concatenate, zip(*sums, strict=True))
    calls, time = calls.astype(np.int64), time / NS_PER_S
    order = np.lexsort((-time, device))
    values = {"name": names[name[order]], "calls": calls[order], "time_s": time[order]}
    return pd.DataFrame(device_columns(analysis, device[order]) | values)
