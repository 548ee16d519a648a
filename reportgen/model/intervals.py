"""Sets of half-open time intervals, as arrays of starts and ends."""

import numpy as np

from reportgen.model.columns import Array


def union(start: Array, end: Array) -> tuple[Array, Array]:
    """Sorted, disjoint intervals that cover the same time."""
    if not len(start):
        return start, end
    order = np.argsort(start, kind="stable")
    start, reach = start[order], np.maximum.accumulate(end[order])
    gap = start[1:] > reach[:-1]
    return start[np.append(True, gap)], reach[np.append(gap, True)]


class Cover:
    """Sorted, disjoint intervals that tell quickly how much of any stretch they cover."""

    def __init__(self, start: Array, end: Array) -> None:
        self.start, self.end = start, end
        self._passed = np.append(0, np.cumsum(end - start))

    @property
    def total(self) -> int:
        return int(self._passed[-1])

    def _before(self, time: Array) -> Array:
        if not len(self.start):
            return np.zeros_like(time)
        begun = np.searchsorted(self.start, time, "right")
        to_come = np.maximum(self.end[begun - 1] - time, 0) * (begun > 0)
        covered: Array = self._passed[begun] - to_come
        return covered

    def within(self, start: Array, end: Array) -> Array:
        """The covered time in each of these intervals."""
        covered: Array = self._before(end) - self._before(start)
        return covered


def time_per_bin(start: Array, end: Array, edges: Array, weight: Array | None = None) -> Array:
    """The summed, weighted time of the intervals between each pair of neighbouring edges."""
    weights = np.ones(len(start)) if weight is None else weight
    bins = len(edges) - 1
    total = np.zeros(bins)
    for times, sign in ((start, 1), (end, -1)):
        # An edge of an interval changes the rest of its own bin and all of every later one.
        clipped = np.clip(times, edges[0], edges[-1])
        index = np.minimum(np.searchsorted(edges, clipped, "right") - 1, bins - 1)
        changes = np.bincount(index, weights, bins)
        total += sign * np.bincount(index, weights * (edges[index + 1] - clipped), bins)
        total += sign * (np.cumsum(changes) - changes) * np.diff(edges)
    return np.maximum(total, 0)
