"""How durations are distributed: statistics by group, and histograms."""

import math

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.model.columns import Array
from reportgen.model.schema import NS_PER_S

_MAX_BINS, _MIN_BINS = 24, 7
# The edges within a power of ten, from fine to coarse.
_DECADES = ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,))


@cached_per_run
def function_names(analysis: RunAnalysis) -> tuple[Array, Array]:
    """Each function's number among the distinct names, and those names."""
    codes, names = pd.factorize(analysis.functions["name"])
    return codes.astype(np.int32), np.asarray(names, object)


def _sorted_in_groups(group: Array, duration: Array) -> Array:
    bits = int(duration.max()).bit_length()
    if bits + int(group.max()).bit_length() > 62:
        result: Array = duration[np.lexsort((duration, group))]
        return result
    # Sorting one column of numbers is many times faster than ordering by two.
    packed: Array = group.astype(np.int64) << bits | duration
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def duration_statistics(group: Array, duration: Array) -> pd.DataFrame:
    """A row for each group, which is its index. Neither array is empty or holds a negative."""
    ordered, counts = _sorted_in_groups(group, duration), np.bincount(group)
    groups = np.flatnonzero(counts)
    calls = counts[groups]
    first = np.cumsum(calls) - calls

    def quantile(share: float) -> Array:
        place = (calls - 1) * share
        below, above = (ordered[first + step(place).astype(int)] for step in (np.floor, np.ceil))
        result: Array = (below + (above - below) * (place % 1)) / NS_PER_S
        return result

    time = np.add.reduceat(ordered, first)
    columns = {"calls": calls, "time_s": time / NS_PER_S, "mean_s": time / calls / NS_PER_S}
    shares = {"min_s": 0.0, "median_s": 0.5, "p95_s": 0.95, "max_s": 1.0}
    return pd.DataFrame(columns | {key: quantile(share) for key, share in shares.items()}, groups)


def statistics_by_name(analysis: RunAnalysis, function: Array, duration: Array) -> pd.DataFrame:
    """Statistics for each name, the costliest first. The index is the name's number."""
    codes, names = function_names(analysis)
    table = duration_statistics(codes[function], duration)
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


def histogram(duration: Array) -> pd.DataFrame:
    """Classes with round upper limits: even ones, or growing ones for a wide range."""
    high = int(duration.max())
    low = int(duration.min(where=duration > 0, initial=high))
    edges = _even_edges(low, high) if high <= 10 * low else _growing_edges(low, high)
    has_zeros = edges[0] > 0 and duration.min() == 0
    edges = np.append(0, edges) if has_zeros else edges
    place = np.minimum(np.searchsorted(edges, duration), len(edges) - 1)
    return pd.DataFrame(
        {
            "up_to_s": edges / NS_PER_S,
            "calls": np.bincount(place, minlength=len(edges)),
            "time_s": np.bincount(place, duration, len(edges)) / NS_PER_S,
        }
    )
