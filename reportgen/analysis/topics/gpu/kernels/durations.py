"""How durations are distributed: statistics by group, and histograms."""

import math
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.model.columns import Array, add_up
from reportgen.model.schema import NS_PER_S

# Yields a group and a duration for each of many things, in one batch or more. No number is
# negative. It is called twice, so that all durations need never be in memory together.
Durations = Callable[[], Iterable[tuple[Array, Array]]]

_QUANTILES = {"min_s": 0.0, "median_s": 0.5, "p95_s": 0.95, "max_s": 1.0}
_CELL_BITS = 14
_MAX_BINS, _MIN_BINS = 24, 7
# The edges within a power of ten, from fine to coarse.
_DECADES = ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,))


@cached_per_run
def function_names(analysis: RunAnalysis) -> tuple[Array, Array]:
    """Each function's number among the distinct names, and those names."""
    codes, names = pd.factorize(analysis.functions["name"])
    return codes.astype(np.int32), np.asarray(names, object)


def _cells(group: Array, duration: Array) -> Array:
    """Numbers that rise with the group and then with the duration, in steps of about 1 %."""
    rough = duration.astype(np.float32).view(np.int32) >> (31 - _CELL_BITS)
    cells: Array = group.astype(np.int64) << _CELL_BITS | rough
    return cells


def _durations_at(durations: Durations, cells: Array, counts: Array, places: Array) -> Array:
    """The durations at these places in their order by group and length. `cells` are sorted."""
    passed = np.cumsum(counts)
    cell = np.searchsorted(passed, places, "right")
    wanted = pd.Index(cells[np.unique(cell)])

    def candidates(group: Array, duration: Array) -> tuple[Array, ...]:
        own = _cells(group, duration)
        rows = np.flatnonzero(wanted.get_indexer(pd.Index(own)) >= 0)
        return own[rows], duration[rows], np.ones(len(rows))

    found, value, count = add_up((candidates(*batch) for batch in durations()), 2)
    order = np.lexsort((value, found))
    # What lies before a place in the cells that are not wanted.
    skipped = np.cumsum(counts * ~np.isin(cells, wanted))[cell]
    result: Array = value[order][
        np.searchsorted(np.cumsum(count[order]), places - skipped, "right")
    ]
    return result


def duration_statistics(durations: Durations) -> pd.DataFrame:
    """Exact statistics, with a row for each group, which is its index."""
    sums = add_up(((_cells(*batch), np.ones(len(batch[1])), batch[1]) for batch in durations()), 1)
    order = np.argsort(sums[0])
    cells, counts, times = (values[order] for values in sums)
    groups, firsts = np.unique(cells >> _CELL_BITS, return_index=True)
    calls, time = (np.add.reduceat(values, firsts) for values in (counts.astype(np.int64), times))
    place = np.outer(list(_QUANTILES.values()), calls - 1)
    around = np.cumsum(calls) - calls + np.array([np.floor(place), np.ceil(place)])
    below, above = _durations_at(durations, cells, counts, around)
    quantiles = (below + (above - below) * (place % 1)) / NS_PER_S
    columns = {"calls": calls, "time_s": time / NS_PER_S, "mean_s": time / calls / NS_PER_S}
    return pd.DataFrame(columns | dict(zip(_QUANTILES, quantiles, strict=True)), groups)


def statistics_by_name(analysis: RunAnalysis, by_function: Durations) -> pd.DataFrame:
    """Statistics for each name, the costliest first. The index is the name's number."""
    codes, names = function_names(analysis)
    table = duration_statistics(lambda: ((codes[one], time) for one, time in by_function()))
    table.insert(0, "name", names[table.index])
    return table.sort_values("time_s", ascending=False, kind="stable")


def _even_edges(low: int, high: int) -> Array:
    # Neighbouring edges must differ in their first three digits.
    least = max((high - low) / (_MAX_BINS - 2), 10.0 ** (len(str(high)) - 3), 1)
    power = 10 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    first, last = -(-low // step), -(-high // step)
    margin = max(0, _MIN_BINS - (last - first)) // 2
    return np.arange(max(0, first - margin), last + margin + 1) * float(step)


def _growing_edges(low: int, high: int) -> Array:
    powers = 10.0 ** np.arange(len(str(high)) + 1)
    for decade in _DECADES:
        edges = np.outer(powers, decade).ravel()
        edges = edges[np.searchsorted(edges, low) : np.searchsorted(edges, high) + 1]
        if len(edges) <= _MAX_BINS:
            break
    return edges


def histograms(durations: Callable[[], Iterable[list[Array]]]) -> list[pd.DataFrame]:
    """Classes with round upper limits: even ones, or growing ones for a wide range.

    Each batch has an array for each histogram, and not all arrays of a histogram are empty.
    """
    most = np.iinfo(np.int64).max
    ranges = np.array(
        [
            [(d.min(initial=most), d.min(where=d > 0, initial=most), d.max(initial=0)) for d in own]
            for own in durations()
        ]
    )
    edges = []
    for (least, positive, _), (_, _, high) in zip(
        ranges.min(0).tolist(), ranges.max(0).tolist(), strict=True
    ):
        low = min(positive, high)
        own = _even_edges(low, high) if high <= 10 * low else _growing_edges(low, high)
        edges.append(np.append(0, own) if own[0] > 0 and least == 0 else own)
    sums = [np.zeros((2, len(own))) for own in edges]
    for batch in durations():
        for duration, own, total in zip(batch, edges, sums, strict=True):
            place = np.minimum(np.searchsorted(own, duration), len(own) - 1)
            total += [np.bincount(place, weights, len(own)) for weights in (None, duration)]
    return [
        pd.DataFrame(
            {"up_to_s": own / NS_PER_S, "calls": calls.astype(np.int64), "time_s": time / NS_PER_S}
        )
        for own, (calls, time) in zip(edges, sums, strict=True)
    ]
