"""Change-point detection: where a series of measurements moves to another level."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from reportgen.analysis.compare.significance import upper_tail
from reportgen.model.columns import Array

MIN_STEP_SIZE = 0.05
# Fewer values cannot tell a step from noise.
MIN_VALUES = 4
# For each value, so that a long history has no more false steps than a short one.
_FALSE_POSITIVE_RATE = 0.002
# Of normal noise, in standard deviations: the median distance between neighbours.
_MEDIAN_GAP = 0.954
_MIN_NOISE = 0.002


@dataclass(frozen=True)
class ChangePoint:
    """The values from `at` up to `end` lie on another level than those from `start`."""

    start: int
    at: int
    end: int
    # The two levels' medians.
    before: float
    after: float

    @property
    def change(self) -> float | None:
        return (self.after - self.before) / abs(self.before) if self.before else None


def _partition(values: Array, penalty: float) -> list[int]:
    """The edges of the constant pieces with the least squared error plus a penalty for each."""
    sums, squares = (np.append(0, np.cumsum(part)) for part in (values, values**2))
    cost, previous = np.zeros(len(values) + 1), np.zeros(len(values) + 1, int)
    for end in range(1, len(values) + 1):
        lengths = np.arange(end, 0, -1)
        errors = squares[end] - squares[:end] - (sums[end] - sums[:end]) ** 2 / lengths
        previous[end] = start = np.argmin(cost[:end] + errors)
        cost[end] = cost[start] + errors[start] + penalty
    edges = [len(values)]
    while edges[-1]:
        edges.append(int(previous[edges[-1]]))
    return edges[::-1]


def _weakest_edge(values: Array, scaled: Array, edges: Sequence[int]) -> int | None:
    """The least certain inner edge among those that are small or within the noise."""
    starts, lengths = np.array(edges[:-1]), np.diff(edges)
    means, levels = (np.add.reduceat(part, starts) / lengths for part in (scaled, values))
    freedom = max(1, len(values) - len(means))
    noise = max(_MIN_NOISE, math.sqrt(((scaled - means.repeat(lengths)) ** 2).sum() / freedom))
    t = abs(np.diff(means)) / (noise * np.sqrt(1 / lengths[1:] + 1 / lengths[:-1]))
    fails = abs(np.diff(levels)) <= MIN_STEP_SIZE * abs(levels[:-1])
    fails |= upper_tail(t, np.full(len(t), float(freedom))) > _FALSE_POSITIVE_RATE / len(values)
    return 1 + int(np.argmin(np.where(fails, t, np.inf))) if fails.any() else None


def find_change_points(series: Sequence[float]) -> list[ChangePoint]:
    """Fit constant pieces generously, then join those that differ too little or by chance."""
    values = np.array(series, float)
    if len(values) < MIN_VALUES or not np.ptp(values):
        return []
    # Noise grows with the value, so ratios count where they can.
    scaled = np.log(values) if values.min() > 0 else values / abs(values).max()
    noise = max(_MIN_NOISE, float(np.median(abs(np.diff(scaled)))) / _MEDIAN_GAP)
    edges = _partition(scaled - scaled.mean(), 3 * math.log(len(values)) * noise**2)
    while len(edges) > 2 and (weakest := _weakest_edge(values, scaled, edges)):
        del edges[weakest]
    levels = [float(np.median(values[start:end])) for start, end in pairwise(edges)]
    return [
        ChangePoint(edges[n], edges[n + 1], edges[n + 2], levels[n], levels[n + 1])
        for n in range(len(levels) - 1)
    ]
