"""The t distribution against printed tables, and the tests against worked examples."""

import math

import numpy as np
import pytest

from reportgen.analysis.compare.significance import (
    SampleStatistics,
    holm_adjust,
    p_values,
    upper_tail,
)


def tail(t, freedom):
    return upper_tail(np.array([t], float), np.array([freedom], float))[0]


def p_value(baseline, candidate):
    return p_values(
        *(SampleStatistics.of(np.array([side], float)) for side in (baseline, candidate))
    )[0]


@pytest.mark.parametrize(
    ("freedom", "critical"),
    [
        (1, (6.314, 12.706, 31.821, 318.309)),
        (2, (2.920, 4.303, 6.965, 22.327)),
        (4, (2.132, 2.776, 3.747, 7.173)),
        (8, (1.860, 2.306, 2.896, 4.501)),
        (30, (1.697, 2.042, 2.457, 3.385)),
        (1e6, (1.645, 1.960, 2.326, 3.090)),
    ],
)
def test_critical_values(freedom, critical):
    assert [tail(t, freedom) for t in critical] == pytest.approx([0.05, 0.025, 0.01, 0.001], 2e-3)


@pytest.mark.parametrize("t", [-30, -1, 0, 0.01, 0.9, 5, 1e4])
def test_closed_forms(t):
    assert tail(t, 1) == pytest.approx(0.5 - math.atan(t) / math.pi, 1e-8)
    assert tail(t, 2) == pytest.approx(0.5 - t / (2 * math.sqrt(2 + t * t)), 1e-6)


def test_welch_with_equal_spreads_has_the_pooled_freedom():
    # Each variance is 2.5, so the standard error is 1, with 8 degrees of freedom.
    assert p_value([1, 2, 3, 4, 5], np.arange(1, 6) + 2.306) == pytest.approx(0.025, 1e-3)


def test_welch_with_one_steady_side_has_the_freedom_of_the_other():
    assert p_value([3 - 2.776 * 0.5**0.5] * 9, [1, 2, 3, 4, 5]) == pytest.approx(0.025, 1e-3)


def test_one_run_is_held_to_the_prediction_interval_of_a_history():
    edge = 3 + 2.776 * math.sqrt(2.5 * (1 + 1 / 5))
    assert p_value([1, 2, 3, 4, 5], [edge]) == pytest.approx(0.025, 1e-3)
    assert p_value([edge], [1, 2, 3, 4, 5, np.nan]) == pytest.approx(0.025, 1e-3)


def test_without_noise_or_without_repetitions():
    assert p_value([2, 2], [3, 3]) == 0
    assert p_value([0.1] * 3, [0.1] * 7) == 0.5
    assert math.isnan(p_value([2], [3]))


def test_p_values_are_honest_under_pure_noise():
    values = np.random.default_rng(1).normal(10, 1, (20_000, 10))
    for split in (5, 9):
        p = p_values(SampleStatistics.of(values[:, :split]), SampleStatistics.of(values[:, split:]))
        # Either direction counts, so twice 2.5 %.
        assert 0.038 < (p < 0.025).mean() < 0.056


def test_holm():
    adjusted = holm_adjust(np.array([0.01, 0.04, np.nan, 0.03, 0.005]))
    assert adjusted == pytest.approx([0.03, 0.06, np.nan, 0.06, 0.02], nan_ok=True)
