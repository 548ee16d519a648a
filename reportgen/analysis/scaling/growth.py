"""Models of the form c0 + c1 · p^i · log2(p)^j, chosen by leave-one-out cross-validation.

This is Extra-P's method, with negative exponents added for times that fall.
"""

from fractions import Fraction

import numpy as np
import pandas as pd

from reportgen.model.columns import Array
from reportgen.units import seconds

FEWEST_SIZES, ADVISED_SIZES = 4, 5
# How far beyond the largest measured size a model is followed, and up to which error.
REACH, LARGEST_ERROR = 4, 0.2
_POWERS = "0 -1 1 2 1/2 -1/2 3 1/3 2/3 -1/3 -2/3 3/2 1/4 3/4 4/3 5/2"
# Exponents of p and of its logarithm. These are tried first, and alone if there are few sizes.
_USUAL = [(-1.0, 0), (1.0, 0), (0.0, 1), (2.0, 0), (0.5, 0), (-0.5, 0), (1.0, 1), (-1.0, 1)]
_FURTHER = [
    shape
    for logs in (0, 1, 2)
    for power in _POWERS.split()
    if (shape := (float(Fraction(power)), logs)) not in (*_USUAL, (0, 0))
]
# With few points some shape always fits by chance, so a later one must do clearly better.
_IMPROVEMENT, _NEGLIGIBLE_ERROR = 0.6, 0.005
# Errors are relative, except near 0: an MPI call takes no time on one rank.
_FLOOR = 0.1
_MINUS = "\N{MINUS SIGN}"


def _term(sizes: Array, power: float | Array, logs: int | Array) -> Array:
    result: Array = sizes.astype(float) ** power * np.log2(sizes) ** logs
    return result


def fit_growth(times: pd.DataFrame) -> pd.DataFrame:
    """A model for each row of a table whose columns are sizes. No row may be all 0."""
    sizes, y = times.columns.to_numpy(float), times.to_numpy(float)
    scale = np.maximum(y, _FLOOR * y.max(axis=1, keepdims=True))
    weight = scale**-2.0 / (scale**-2.0).sum(axis=1, keepdims=True)

    def mean(values: Array) -> Array:
        result: Array = (weight * values).sum(axis=1, keepdims=True)
        return result

    def error(fitted: Array, leverage: Array) -> Array:
        """A point's miss when it is left out follows from its leverage, without a new fit."""
        missed = np.abs(y - fitted) / np.maximum(1 - leverage, 1e-12)
        result: Array = (missed / scale).mean(axis=1)
        return result

    best = np.zeros((len(y), 5))
    best[:, 0], best[:, 4] = mean(y)[:, 0], error(mean(y), weight)
    further = np.array([sizes[0], sizes[-1] * REACH])
    for power, logs in _USUAL + (_FURTHER if len(sizes) >= ADVISED_SIZES else []):
        term = _term(sizes, power, logs)
        x = term - mean(term)
        spread = mean(x * x)
        c1 = mean(x * y) / spread
        c0 = mean(y) - c1 * mean(term)
        missed = error(c0 + c1 * term, weight * (1 + x * x / spread))
        ends = c0 + c1 * _term(further, power, logs)
        is_possible = (ends[:, 1] >= 0) & (ends[:, 0] >= -scale[:, 0] / 2)
        better = is_possible & (missed < best[:, 4] * _IMPROVEMENT - _NEGLIGIBLE_ERROR)
        found = np.column_stack([c0, c1, np.tile([power, logs], (len(y), 1)), missed])
        best[better] = found[better]
    columns = ["constant_s", "coefficient_s", "exponent", "log_exponent", "error"]
    models = pd.DataFrame(best, times.index, columns).astype({"log_exponent": int})
    reach = int(sizes[-1] * REACH)
    return models.assign(
        model=[_formula(*row[:4]) for row in best],
        sizes=len(sizes),
        extrapolated_size=reach,
        extrapolated_s=np.where(
            models["error"] <= LARGEST_ERROR, predict(models, np.array([reach]))[:, 0], np.nan
        ),
    )


def predict(models: pd.DataFrame, sizes: Array) -> Array:
    """Seconds, with a row for each model and a column for each size."""
    c0, c1, power, logs = (
        models[[name]].to_numpy(float)
        for name in ("constant_s", "coefficient_s", "exponent", "log_exponent")
    )
    result: Array = np.maximum(c0 + c1 * _term(sizes, power, logs), 0)
    return result


def _formula(c0: float, c1: float, exponent: float, logs: float) -> str:
    if not c1:
        return seconds(c0)
    power = abs(Fraction(exponent).limit_denominator(4))
    known = {Fraction(1): "p", Fraction(2): "p²", Fraction(3): "p³", Fraction(1, 2): "√p"}
    p = known.get(power, f"p^({power})")
    term = seconds(abs(c1)) + (f" · {p}" if exponent > 0 else "")
    term += ("", " · log₂ p", " · log₂² p")[int(logs)] + (f" / {p}" if exponent < 0 else "")
    if abs(c0) < 1e-9:
        return term
    if c0 < 0:
        return f"{term} {_MINUS} {seconds(-c0)}"
    return f"{seconds(c0)} {'+' if c1 > 0 else _MINUS} {term}"
