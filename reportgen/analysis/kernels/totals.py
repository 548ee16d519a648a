"""Kernels by name: their times and how they were launched."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis.analysed import Analysed, shared
from reportgen.analysis.kernels.arguments import amount, distinct_arguments, whole_numbers
from reportgen.analysis.kernels.durations import by_name, function_names, histogram
from reportgen.analysis.kernels.scopes import ALL, Scope, device_columns
from reportgen.analysis.kernels.tensor_cores import tensor_core_use
from reportgen.analysis.kernels.work import WorkClass, device_work
from reportgen.model.builder import Interner
from reportgen.model.columns import Array, column, group_slices
from reportgen.model.intervals import Cover, union
from reportgen.model.schema import NS_PER_S

_CONFIGURATION: dict[str, Any] = {
    "grid": "str",
    "block": "str",
    "registers": "Int64",
    "shared_memory_bytes": "Int64",
}


def kernel_entries(analysed: Analysed, scope: Scope = ALL) -> Array:
    return np.flatnonzero((device_work(analysed).kind != WorkClass.MEMORY) & scope.holds(analysed))


def _extent(value: object) -> str | None:
    sizes = whole_numbers(value)
    return "\N{MULTIPLICATION SIGN}".join(map(str, sizes[:3])) if sizes else None


def _configuration(values: dict[str, Any]) -> tuple[object, ...]:
    counts = (amount(values.get(key)) for key in ("registers per thread", "shared memory"))
    extents = (_extent(values.get(key)) for key in ("grid", "block"))
    return (*extents, *(None if count is None else int(count) for count in counts))


@shared
def _configurations(analysed: Analysed) -> tuple[Array, pd.DataFrame]:
    """Each entry's row in a table of the distinct launch configurations, and that table."""
    run, distinct = analysed.run, Interner[tuple[object, ...]]()
    rows = column(run["spans"], "args")[device_work(analysed).span]
    position, values = distinct_arguments(run, rows)
    numbers = np.array([distinct[_configuration(one)] for one in values], np.int32)
    table = pd.DataFrame(list(distinct), columns=list(_CONFIGURATION), dtype=object)
    return numbers[position], table.astype(_CONFIGURATION)


def _main_configurations(analysed: Analysed, entries: Array, duration: Array) -> pd.DataFrame:
    """By the number of a name: the configuration with the most time, and how many there are."""
    numbers, table = _configurations(analysed)
    name = function_names(analysed)[0][device_work(analysed).function[entries]]
    pair, pairs = pd.factorize(name.astype(np.int64) * len(table) + numbers[entries])
    name, number = np.divmod(
        pairs[np.argsort(-np.bincount(pair, duration), kind="stable")], len(table)
    )
    names, first, count = np.unique(name, return_index=True, return_counts=True)
    main = table.iloc[number[first]].set_axis(names)
    is_known = main.notna().any(axis=1)
    return main.assign(configurations=pd.Series(count, names, "Int64").where(is_known))


def kernels_in(analysed: Analysed, scope: Scope) -> pd.DataFrame:
    work, entries = device_work(analysed), kernel_entries(analysed, scope)
    if not len(entries):
        return pd.DataFrame()
    function, duration = work.function[entries], work.duration[entries]
    table = by_name(analysed, function, duration)
    table = table.join(_main_configurations(analysed, entries, duration))
    codes, names = function_names(analysed)
    use = np.full(len(names), np.nan)
    np.fmax.at(use, codes, tensor_core_use(analysed))
    table["tensor_cores"] = pd.array(use[table.index], "boolean")
    return table.reset_index(drop=True)


@shared
def kernels_table(analysed: Analysed) -> pd.DataFrame:
    return kernels_in(analysed, ALL)


def running_time_s(analysed: Analysed, name: str) -> float:
    """Summed over devices. Launches that run side by side on one device count once."""
    work, (codes, names) = device_work(analysed), function_names(analysed)
    own = np.flatnonzero((codes == np.flatnonzero(names == name)[0])[work.function])
    own = own[np.argsort(work.device[own], kind="stable")]
    start, end = work.start[own], work.end[own]
    covers = (Cover(*union(start[part], end[part])) for _, part in group_slices(work.device[own]))
    return sum(cover.total for cover in covers) / NS_PER_S


def duration_histograms(analysed: Analysed, scope: Scope, names: list[str]) -> list[pd.DataFrame]:
    """That of all kernels, and one for each of these."""
    work, entries = device_work(analysed), kernel_entries(analysed, scope)
    codes, distinct = function_names(analysed)
    name, duration = codes[work.function[entries]], work.duration[entries]
    own = (duration[name == np.flatnonzero(distinct == one)[0]] for one in names)
    return [histogram(duration), *map(histogram, own)]


def device_kernels_table(analysed: Analysed) -> pd.DataFrame:
    work, entries = device_work(analysed), kernel_entries(analysed)
    codes, names = function_names(analysed)
    key = work.device[entries].astype(np.int64) * len(names) + codes[work.function[entries]]
    pair, pairs = pd.factorize(key)
    calls, time = np.bincount(pair), np.bincount(pair, work.duration[entries]) / NS_PER_S
    device, name = np.divmod(pairs, max(1, len(names)))
    order = np.lexsort((-time, device))
    values = {"name": names[name[order]], "calls": calls[order], "time_s": time[order]}
    return pd.DataFrame(device_columns(analysed, device[order]) | values)
