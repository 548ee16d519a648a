"""Significance tests on plain numbers: Welch's t-test, Holm's method and Student's t."""

import math
from dataclasses import dataclass

import numpy as np

from reportgen.model.columns import Array

_MAX_TERMS, _PRECISION, _TINY = 500, 1e-12, 1e-300
_log_gamma = np.vectorize(math.lgamma, otypes=[float])

# Sums of floats differ by this much without any cause.
_ROUNDING = 1e-12


def upper_tail(t: Array, freedom: Array) -> Array:
    """The probability of a value above `t`. The degrees of freedom need not be whole."""
    both_tails = _incomplete_beta(freedom / (freedom + t * t), freedom / 2, np.full(len(t), 0.5))
    return np.where(t >= 0, both_tails / 2, 1 - both_tails / 2)


def _incomplete_beta(x: Array, a: Array, b: Array) -> Array:
    """The regularised function, by its continued fraction (DLMF 8.17.22)."""
    # The fraction converges quickly only below the mean; above it, symmetry helps.
    mirrored = x > (a + 1) / (a + b + 2)
    x, a, b = np.where(mirrored, 1 - x, x), np.where(mirrored, b, a), np.where(mirrored, a, b)
    fraction, upper, lower = np.ones(len(x)), np.ones(len(x)), np.zeros(len(x))
    for term in range(1, _MAX_TERMS):
        m = term // 2
        factor = -(a + m) * (a + b + m) if term % 2 else m * (b - m)
        d = factor * x / ((a + term - 1) * (a + term))
        upper, lower = 1 + d / upper + _TINY, 1 / (1 + d * lower + _TINY)
        fraction *= upper * lower
        if np.all(np.abs(upper * lower - 1) < _PRECISION):
            break
    log_beta = _log_gamma(a) + _log_gamma(b) - _log_gamma(a + b)
    value = np.exp(a * np.log(x + _TINY) + b * np.log1p(-x) - log_beta) / (a * fraction)
    result: Array = np.where(mirrored, 1 - value, value)
    return result


@dataclass(frozen=True)
class SampleStatistics:
    """One side, with a value for each entry. The variance is NaN below two runs."""

    count: Array
    mean: Array
    variance: Array

    @classmethod
    def of(cls, values: Array) -> "SampleStatistics":
        """Summarise a row for each entry and a column for each run, with NaN where not recorded."""
        count = np.isfinite(values).sum(axis=1)
        mean = ratio_or_nan(np.nansum(values, axis=1), count)
        squares = np.nansum((values - mean[:, None]) ** 2, axis=1)
        return cls(count, mean, ratio_or_nan(squares, np.maximum(count - 1, 0)))


def ratio_or_nan(top: Array, bottom: Array | float) -> Array:
    """The quotient, with NaN for a divisor of 0."""
    result: Array = top / np.where(bottom == 0, np.nan, bottom)
    return result


def p_values(baseline: SampleStatistics, candidate: SampleStatistics) -> Array:
    """The chance that noise alone moves each mean this far in this direction.

    It is Welch's t-test. Against a single run it is the other side's prediction interval, and
    with a single run on both sides it is NaN.
    """
    sides = (baseline, candidate)
    errors = [
        ratio_or_nan(np.where(side.count > 1, side.variance, other.variance), side.count)
        for side, other in (sides, sides[::-1])
    ]
    error = errors[0] + errors[1]
    weights = [
        ratio_or_nan(part**2, side.count - 1) for part, side in zip(errors, sides, strict=True)
    ]
    welch = ratio_or_nan(error**2, weights[0] + weights[1])
    freedom = np.where(np.isnan(welch), np.maximum(baseline.count, candidate.count) - 1, welch)
    distance = np.abs(candidate.mean - baseline.mean)
    differs = distance > _ROUNDING * np.abs(baseline.mean)
    p = np.where(np.isnan(error), np.nan, np.where(differs, 0.0, 0.5))
    noisy = differs & (error > 0)
    p[noisy] = upper_tail(distance[noisy] / np.sqrt(error[noisy]), freedom[noisy])
    return p


def holm_adjust(p: Array) -> Array:
    """P-values that allow for all these tests being made at once. NaN is no test."""
    tested = np.flatnonzero(~np.isnan(p))
    order = tested[np.argsort(p[tested], kind="stable")]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)
