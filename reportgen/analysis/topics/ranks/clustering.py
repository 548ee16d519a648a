"""Groups and outliers among the rows of a matrix, without a guess at how many there are.

Rows part only where a column's values have a valley that is too deep to be chance. Noise and
smooth slopes have none, however wide they are. Values come in units of the least difference that
matters.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from reportgen.model.columns import Array

MAX_GROUPS = 12
# Fewer rows than this, however much alike, are outliers.
MIN_MEMBERS = 5
# A likelihood-ratio statistic, about the square of a distance in standard deviations.
_MIN_LIKELIHOOD_RATIO = 26.0
# A valley is at most this dense, against the lower of the peaks beside it.
_MAX_VALLEY_DENSITY = 0.4
# How many times narrower than the valley a peak may be. A few rows tell only if they are close.
_PEAK_WIDTH_RATIOS = (1, 4, 16)
_WIDTHS = 2.0 ** np.arange(8)
# An outlier is so many times further from the median than this share of its group.
_OUTLIER_FACTOR, _SPREAD_QUANTILE = 4.5, 0.9
# A group is near a row up to so many times the distance of the nearest.
_NEAR_FACTOR = 2
# A smaller group tells too little of its own spread.
_MIN_FOR_SPREAD = 20


class _Cut(NamedTuple):
    strength: float
    column: int
    value: float


def _likelihood_ratio(peak: Array, valley: Array, ratio: int) -> Array:
    """How unlikely an even density makes these counts, if the valley is `ratio` times as wide."""
    expected = np.maximum(peak + valley, 1) / (1 + ratio)
    at_peak = peak * np.log(np.maximum(peak, 1) / expected)
    in_valley = valley * np.log(np.maximum(valley, 1) / (expected * ratio))
    is_deep = (valley <= _MAX_VALLEY_DENSITY * ratio * peak) & (peak >= MIN_MEMBERS)
    return np.where(is_deep, 2 * (at_peak + in_valley), 0)


def _column_cut(values: Array, column: int) -> _Cut | None:
    """`values` are sorted. A valley begins at each of them."""
    position, best = np.arange(len(values)), None
    for width in _WIDTHS[values[-1] - values[0] > _WIDTHS]:
        beyond = np.searchsorted(values, values + width)
        valley = beyond - position - 1
        for ratio in _PEAK_WIDTH_RATIOS:
            ending = position + 1 - np.searchsorted(values, values - width / ratio)
            starting = np.searchsorted(values, values + width / ratio, "right") - position
            after = np.append(np.maximum.accumulate(starting[::-1])[::-1], 0)[beyond]
            peak = np.minimum(np.maximum.accumulate(ending), after)
            # An empty valley beats one between larger groups that cuts through a third.
            surprise = _likelihood_ratio(peak, valley, ratio)
            strength = np.where(surprise >= _MIN_LIKELIHOOD_RATIO, surprise / (1 + valley), 0)
            first = int(strength.argmax())
            if strength[first] > (best.strength if best else 0):
                widest = first + int(np.diff(values[first : beyond[first] + 1]).argmax())
                best = _Cut(float(strength[first]), column, float(values[widest]))
    return best


def _best_cut(rows: Array) -> _Cut | None:
    if len(rows) < 2 * MIN_MEMBERS:
        return None
    ordered = np.sort(rows.T)
    spread = ordered[:, -MIN_MEMBERS] - ordered[:, MIN_MEMBERS - 1]
    cuts = (_column_cut(ordered[column], column) for column in np.flatnonzero(spread > 1).tolist())
    return max(filter(None, cuts), key=lambda cut: cut.strength, default=None)


def _split(matrix: Array) -> list[Array]:
    parts = [(np.arange(len(matrix)), _best_cut(matrix))]
    while len(parts) < MAX_GROUPS:
        offers = [(cut, at) for at, (_, cut) in enumerate(parts) if cut]
        if not offers:
            break
        cut, at = max(offers)
        rows, _ = parts.pop(at)
        low = matrix[rows, cut.column] <= cut.value
        parts += [(half, _best_cut(matrix[half])) for half in (rows[low], rows[~low])]
    return [rows for rows, _ in parts]


def _overlap(one: Array, other: Array) -> bool:
    """Whether two sets of rows touch in every column."""
    gaps = np.maximum(one.min(axis=0) - other.max(axis=0), other.min(axis=0) - one.max(axis=0))
    return bool((gaps < 1).all())


def _merge_overlapping(matrix: Array, parts: list[Array]) -> list[Array]:
    """Merge overlapping groups, since a cut between two may have split a third."""
    for one, other in combinations(range(len(parts)), 2):
        if _overlap(matrix[parts[one]], matrix[parts[other]]):
            both = np.union1d(parts[one], parts[other])
            if _best_cut(matrix[both]) is None:
                rest = [rows for at, rows in enumerate(parts) if at not in (one, other)]
                return _merge_overlapping(matrix, [both, *rest])
    return parts


def _usual_distance(distance: Array) -> Array:
    """Return a quantile of each column, which a few outliers do not change."""
    place = min(int(_SPREAD_QUANTILE * len(distance)), len(distance) - MIN_MEMBERS)
    usual: Array = np.partition(distance, max(place, 0), axis=0)[max(place, 0)]
    return usual


def _distances(rows: Array, centres: Array) -> Array:
    """Return the Manhattan distances, by centre and row."""
    return np.array([np.abs(rows - centre).sum(axis=1) for centre in centres])


def cluster(matrix: Array) -> tuple[Array, Array]:
    """Each row's group, the largest first, and for each cell whether it makes its row an outlier.

    An outlier has the group that it is compared with: the largest of those near it.
    """
    parts = _merge_overlapping(matrix, _split(matrix))
    centres = np.array([np.median(matrix[rows], axis=0) for rows in parts])
    group = np.empty(len(matrix), np.int64)
    for number, rows in enumerate(parts):
        group[rows] = number
    distance = np.abs(matrix - centres[group])
    overall = _usual_distance(distance)
    usual = np.array([_usual_distance(distance[rows]) for rows in parts])
    small = np.bincount(group) < _MIN_FOR_SPREAD
    usual[small] = np.maximum(usual[small], overall)
    limit = np.maximum(1, _OUTLIER_FACTOR * usual)

    strays = np.flatnonzero((distance > limit[group]).any(axis=1))
    group[strays] = _distances(matrix[strays], centres).argmin(axis=0)
    is_far = np.abs(matrix - centres[group]) > limit[group]
    # A group all of whose rows stand out in one column or another has no outliers.
    sizes = np.bincount(group[~is_far.any(axis=1)], minlength=len(parts))
    is_far[sizes[group] == 0] = False
    sizes = np.bincount(group[~is_far.any(axis=1)], minlength=len(parts))
    order = np.lexsort(([rows[0] for rows in parts], -sizes))
    order = order[sizes[order] > 0]
    centres, limit = centres[order], limit[order]
    group = np.bincount(order, np.arange(len(order)), len(parts)).astype(np.int64)[group]

    outliers = np.flatnonzero(is_far.any(axis=1))
    away = _distances(matrix[outliers], centres)
    larger = (away <= _NEAR_FACTOR * away.min(axis=0)).argmax(axis=0)
    beyond = np.abs(matrix[outliers] - centres[larger]) > limit[larger]
    group[outliers], is_far[outliers] = larger, beyond
    return group, is_far
