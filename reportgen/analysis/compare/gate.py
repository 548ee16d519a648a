"""Verdicts from per-run numbers, by relative change, effect on the run and significance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis.compare.significance import (
    SampleStatistics,
    holm_adjust,
    p_values,
    ratio_or_nan,
)
from reportgen.model.columns import Array
from reportgen.units import Unit

REGRESSED, IMPROVED, UNCHANGED, NEW, REMOVED = "regressed improved unchanged new removed".split()  # noqa: SIM905
# Where the evidence allows no verdict.
NOT_JUDGED = "not judged"
# Why an entry is unchanged.
SMALL, MINOR, NOISE = "below the threshold", "too minor", "within the noise"

# The chance of a false alarm that all leading entries share, and that all details share.
GATE_METRIC_ALPHA, _DETAIL_ALPHA = 0.025, 0.01
# A part matters if it moves the whole by this much of the threshold.
MIN_EFFECT_FRACTION = 0.2
# A change of exactly the threshold does not exceed it, however floats round.
_MARGIN = 1e-9


@dataclass(frozen=True)
class EntryGroup:
    """Things of one kind: a row for each, and a column for each run."""

    scope: str
    metric: str
    unit: Unit
    names: Sequence[str]
    # NaN is not recorded; in a part of a whole it is absent, which counts as 0.
    baseline: Array
    candidate: Array
    # What the entries are parts of, or None if each is a figure of the whole run.
    whole: float | None = None
    higher_is_better: bool = False
    # Leading entries fail the gate by themselves; details that gate need a slower run too.
    leads: bool = False
    gates: bool = False
    # Each one's effect on the run's time, as a share of the baseline's, where that is known.
    effect: Array | None = None
    columns: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class _TestResult:
    entries: EntryGroup
    baseline: SampleStatistics
    candidate: SampleStatistics
    p: Array
    # Large enough that a change could matter. Only these count as tests.
    eligible: Array


def _test_entries(entries: EntryGroup, threshold: float) -> _TestResult:
    sides = [entries.baseline, entries.candidate]
    if entries.whole is not None:
        sides = [np.nan_to_num(side) for side in sides]
    before, after = map(SampleStatistics.of, sides)
    eligible = np.fmax(abs(before.mean), abs(after.mean)) >= _min_relevant_amount(
        entries, threshold
    )
    if entries.effect is not None:
        eligible |= abs(entries.effect) >= MIN_EFFECT_FRACTION * threshold
    return _TestResult(entries, before, after, p_values(before, after), eligible)


def _min_relevant_amount(entries: EntryGroup, threshold: float) -> float:
    return MIN_EFFECT_FRACTION * threshold * (entries.whole or 0)


def _beyond_noise(tests: Sequence[_TestResult]) -> list[Array]:
    """Apply Holm's correction by family, so that other tables do not weaken the gate's tests."""
    families: dict[str | int, list[int]] = {}
    for position, test in enumerate(tests):
        entries = test.entries
        family = "leading" if entries.leads else "gating" if entries.gates else position
        families.setdefault(family, []).append(position)
    result: dict[int, Array] = {}
    for family, members in families.items():
        p = [np.where(tests[n].eligible, tests[n].p, np.nan) for n in members]
        risk = GATE_METRIC_ALPHA if family == "leading" else _DETAIL_ALPHA
        passed = ~(holm_adjust(np.concatenate(p)) > risk)
        result |= dict(zip(members, np.split(passed, np.cumsum([len(x) for x in p])), strict=False))
    return [result[position] for position in range(len(tests))]


def _verdict_columns(test: _TestResult, beyond_noise: Array, threshold: float) -> dict[str, Array]:
    entries, before, after = test.entries, test.baseline.mean, test.candidate.mean
    added = after - before
    cost = -added if entries.higher_is_better else added
    is_new, is_gone = (np.isnan(side).all(axis=1) for side in (entries.baseline, entries.candidate))
    large = abs(added) > (threshold + _MARGIN) * abs(before)
    weighty = abs(added) >= _min_relevant_amount(entries, threshold)
    if entries.effect is not None:
        weighty |= entries.effect * np.sign(added) >= MIN_EFFECT_FRACTION * threshold
    reason = np.select([~large, ~weighty, ~beyond_noise], [SMALL, MINOR, NOISE], "")
    verdict = np.select(
        [is_new, is_gone, reason != "", cost > 0], [NEW, REMOVED, UNCHANGED, REGRESSED], IMPROVED
    )
    columns = {
        "scope": entries.scope,
        "name": np.array(entries.names, object),
        "metric": entries.metric,
        "baseline": np.where(is_new, np.nan, before),
        "candidate": np.where(is_gone, np.nan, after),
        "change": np.where(is_new | is_gone, np.nan, ratio_or_nan(added, abs(before))),
        "verdict": verdict,
        "reason": np.where(verdict == UNCHANGED, reason, np.array(None)),
        "fails": (reason == "") & (cost > 0) & (entries.leads or entries.gates),
        "weighty": weighty,
        "difference": added,
        "effect": np.nan if entries.effect is None else entries.effect,
        "baseline_sd": np.where(is_new, np.nan, np.sqrt(test.baseline.variance)),
        "candidate_sd": np.where(is_gone, np.nan, np.sqrt(test.candidate.variance)),
        "p_value": test.p,
        "unit": entries.unit,
        "better": "higher" if entries.higher_is_better else "lower",
        "module": None,
        **entries.columns,
    }
    order = np.argsort(-np.nan_to_num(cost), kind="stable")
    return {name: np.broadcast_to(values, len(cost))[order] for name, values in columns.items()}


def judge_entries(groups: Sequence[EntryGroup], threshold: float) -> pd.DataFrame:
    """The rows of the `comparison` table, in each group the largest added cost first."""
    tests = [_test_entries(entries, threshold) for entries in groups]
    parts = [
        _verdict_columns(test, beyond, threshold)
        for test, beyond in zip(tests, _beyond_noise(tests), strict=True)
    ]
    return pd.DataFrame({name: np.concatenate([p[name] for p in parts]) for name in parts[0]})


def sort_by_effect(rows: pd.DataFrame) -> pd.DataFrame:
    """Sort rows of one metric: failing ones first, then by size of change, gain or loss."""
    own = rows["difference"].abs() / (rows["baseline"].sum() or 1)
    return rows.iloc[np.lexsort((-np.fmax(own, rows["effect"].abs()), ~rows["fails"]))]
