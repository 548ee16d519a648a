"""Student's t distribution, which is all that the gate would need scipy for."""

import math

import numpy as np

from reportgen.model.columns import Array

_MOST_TERMS, _PRECISION, _TINY = 500, 1e-12, 1e-300
_log_gamma = np.vectorize(math.lgamma, otypes=[float])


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
    for term in range(1, _MOST_TERMS):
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
