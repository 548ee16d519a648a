"""Whether differences stand out from the repetitions. Works on plain numbers, from any source."""

from dataclasses import dataclass

import numpy as np

from reportgen.analysis.compare.student import upper_tail
from reportgen.model.columns import Array

# Sums of floats differ by this much without any cause.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Sample:
    """One side, with a value for each entry. The variance is NaN below two runs."""

    count: Array
    mean: Array
    variance: Array

    @classmethod
    def of(cls, values: Array) -> "Sample":
        """From a row for each entry and a column for each run, with NaN where not recorded."""
        count = np.isfinite(values).sum(axis=1)
        mean = ratio(np.nansum(values, axis=1), count)
        squares = np.nansum((values - mean[:, None]) ** 2, axis=1)
        return cls(count, mean, ratio(squares, np.maximum(count - 1, 0)))


def ratio(top: Array, bottom: Array | float) -> Array:
    """The quotient, with NaN for a divisor of 0."""
    result: Array = top / np.where(bottom == 0, np.nan, bottom)
    return result


def p_values(baseline: Sample, candidate: Sample) -> Array:
    """The chance that noise alone moves each mean this far in this direction.

    It is Welch's t-test. Against a single run it is the other side's prediction interval, and
    with a single run on both sides it is NaN.
    """
    sides = (baseline, candidate)
    errors = [
        ratio(np.where(side.count > 1, side.variance, other.variance), side.count)
        for side, other in (sides, sides[::-1])
    ]
    error = errors[0] + errors[1]
    weights = [ratio(part**2, side.count - 1) for part, side in zip(errors, sides, strict=True)]
    welch = ratio(error**2, weights[0] + weights[1])
    freedom = np.where(np.isnan(welch), np.maximum(baseline.count, candidate.count) - 1, welch)
    distance = np.abs(candidate.mean - baseline.mean)
    differs = distance > _ROUNDING * np.abs(baseline.mean)
    p = np.where(np.isnan(error), np.nan, np.where(differs, 0.0, 0.5))
    noisy = differs & (error > 0)
    p[noisy] = upper_tail(distance[noisy] / np.sqrt(error[noisy]), freedom[noisy])
    return p


def holm(p: Array) -> Array:
    """P-values that allow for all these tests being made at once. NaN is no test."""
    tested = np.flatnonzero(~np.isnan(p))
    order = tested[np.argsort(p[tested], kind="stable")]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)
