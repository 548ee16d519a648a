"""Models of the form c0 + c1 · p^i · log2(p)^j, chosen by leave-one-out cross-validation.

This is Extra-P's method, with negative exponents and a term c2 / p added for times that fall.
"""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np
import pandas as pd

from reportgen.model.columns import Array
from reportgen.units import seconds

MIN_SIZES, ADVISED_SIZES = 4, 5
# How far beyond the largest measured size a model is followed, and up to which error.
EXTRAPOLATION_FACTOR, MAX_MODEL_ERROR = 4, 0.2
_POWERS = "0 -1 1 2 1/2 -1/2 3 1/3 2/3 -1/3 -2/3 3/2 1/4 3/4 4/3 5/2"
# Exponents of p and of its logarithm. These are tried first, and alone if there are few sizes.
_COMMON_TERMS = [(-1.0, 0), (1.0, 0), (0.0, 1), (2.0, 0), (0.5, 0), (-0.5, 0), (1.0, 1), (-1.0, 1)]
_EXTRA_TERMS = [
    shape
    for logs in (0, 1, 2)
    for power in _POWERS.split()
    if (shape := (float(Fraction(power)), logs)) not in (*_COMMON_TERMS, (0, 0))
    if shape[0] >= 0 or not logs
]
# With few points some shape always fits by chance, so a later one must do clearly better.
_IMPROVEMENT, _NEGLIGIBLE_ERROR = 0.6, 0.005
# Errors are relative, except near 0: an MPI call takes no time on one rank.
_FLOOR = 0.1
_COLUMNS = ["constant_s", "coefficient_s", "exponent", "log_exponent", "shared_s", "error"]
_MINUS = "\N{MINUS SIGN}"


def _term(sizes: Array, power: float | Array, logs: int | Array) -> Array:
    result: Array = sizes.astype(float) ** power * np.log2(sizes) ** logs
    return result


def _fit(y: Array, terms: list[Array]) -> tuple[Array, Array]:
    """For each row: the factor of each term, and the mean miss of a size that is left out."""
    scale = np.maximum(y, _FLOOR * y.max(axis=1, keepdims=True))
    basis = np.column_stack(terms)
    norms = np.abs(basis).max(axis=0)
    design, target = basis / norms / scale[:, :, None], y / scale
    inverse = np.linalg.pinv(design)
    factors = np.einsum("rks,rs->rk", inverse, target)
    # That miss follows from a point's leverage, without a new fit.
    leverage = np.einsum("rsk,rks->rs", design, inverse)
    missed = np.abs(target - np.einsum("rsk,rk->rs", design, factors))
    return factors / norms, (missed / np.maximum(1 - leverage, 1e-12)).mean(axis=1)


def _candidates(sizes: Array, y: Array) -> Iterator[Array]:
    """Models with the columns of _COLUMNS, from the simplest on."""
    ones, zeros = np.ones(len(sizes)), np.zeros(len(y))
    constant, error = _fit(y, [ones])
    yield np.column_stack([constant, zeros, zeros, zeros, zeros, error])
    for power, logs in _COMMON_TERMS + (_EXTRA_TERMS if len(sizes) >= ADVISED_SIZES else []):
        factors, error = _fit(y, [ones, _term(sizes, power, logs)])
        yield np.column_stack([factors, zeros + power, zeros + logs, zeros, error])
    # Shared work with growing overhead: a time that falls and then rises.
    for power, logs in _COMMON_TERMS if len(sizes) > ADVISED_SIZES else []:
        if power >= 0:
            factors, error = _fit(y, [ones, _term(sizes, power, logs), 1 / sizes])
            error[(factors[:, 1:] <= 0).any(axis=1)] = np.inf
            yield np.column_stack(
                [factors[:, :2], zeros + power, zeros + logs, factors[:, 2], error]
            )


def fit_growth(times: pd.DataFrame) -> pd.DataFrame:
    """A model for each row of a table whose columns are sizes. No row may be all 0."""
    sizes, y = times.columns.to_numpy(float), times.to_numpy(float)
    reach = int(sizes[-1] * EXTRAPOLATION_FACTOR)
    candidates = _candidates(sizes, y)
    best = next(candidates)
    for found in candidates:
        first, furthest = _evaluate_models(found, np.array([sizes[0], reach])).T
        is_possible = (furthest >= 0) & (first >= -_FLOOR * y.max(axis=1))
        error = best[:, -1]
        to_beat = error * _IMPROVEMENT - _NEGLIGIBLE_ERROR
        better = is_possible & (found[:, -1] < to_beat)
        best[better] = found[better]
    models = pd.DataFrame(best, times.index, _COLUMNS).astype({"log_exponent": int})
    extrapolated = predict(models, np.array([reach]))[:, 0]
    return models.assign(
        model=[_format_formula(*row[:-1]) for row in best],
        sizes=len(sizes),
        extrapolated_size=reach,
        extrapolated_s=np.where(models["error"] <= MAX_MODEL_ERROR, extrapolated, np.nan),
    )


def _evaluate_models(models: Array, sizes: Array) -> Array:
    constant, factor, power, logs, shared, _ = models.T[:, :, None]
    result: Array = constant + factor * _term(sizes, power, logs) + shared / sizes
    return result


def predict(models: pd.DataFrame, sizes: Array) -> Array:
    """Seconds, with a row for each model and a column for each size."""
    result: Array = np.maximum(_evaluate_models(models[_COLUMNS].to_numpy(float), sizes), 0)
    return result


def _format_formula(
    constant: float, factor: float, exponent: float, logs: float, shared: float
) -> str:
    power = abs(Fraction(exponent).limit_denominator(4))
    known = {Fraction(1): "p", Fraction(2): "p²", Fraction(3): "p³", Fraction(1, 2): "√p"}
    p = known.get(power, f"p^({power})")
    shape = (f" · {p}" if exponent > 0 else "") + ("", " · log₂ p", " · log₂² p")[int(logs)]
    shape += f" / {p}" if exponent < 0 else ""
    terms = [(constant if abs(constant) >= 1e-9 else 0, ""), (shared, " / p"), (factor, shape)]
    terms.sort(key=lambda term: term[0] < 0)
    signed = (f" {'+' if v > 0 else _MINUS} {seconds(abs(v))}{of}" for v, of in terms if v)
    return "".join(signed).removeprefix(" + ").strip() or seconds(0)
