"""Verdicts from per-run numbers, by relative change, effect on the run and significance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis.compare.estimates import (
    Design,
    Estimate,
    estimate_from_history,
    estimate_from_repetitions,
    with_obvious_slowdowns,
    with_other_runner,
    with_suite_scatter,
)
from reportgen.analysis.compare.paired import estimate_from_pairs
from reportgen.analysis.compare.significance import holm_adjust, ratio_or_nan, row_medians
from reportgen.model.columns import Array
from reportgen.units import Unit

REGRESSED, IMPROVED, UNCHANGED, NEW, REMOVED = "regressed improved unchanged new removed".split()  # noqa: SIM905
# Where the evidence allows no verdict.
NOT_JUDGED = "not judged"
# Why an entry is unchanged.
SMALL, MINOR, NOISE = "below the threshold", "too minor", "within the noise"
OTHER_RUNNER, MACHINE = "on another runner", "may be the machine"
# Paired runs must rule a slowdown out, so this holds whichever way the measured change goes.
OPEN = "not yet decided"
# The recording rounds the elapsed time by about as much as it changed.
ROUNDING = "may be rounding"
# The reasons that leave a slowdown beyond the threshold undecided.
UNDECIDED = (NOISE, OTHER_RUNNER, MACHINE, OPEN, ROUNDING)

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
    # For each value of the two sides, the relative standard error from its run's samples.
    errors: tuple[Array, Array] | None = None

    @property
    def depends_on_runner(self) -> bool:
        """True for times and rates, and false for amounts of memory or work."""
        return self.unit == "s" or self.higher_is_better


@dataclass(frozen=True)
class _TestResult:
    entries: EntryGroup
    estimate: Estimate
    # Large enough that a change could matter. Only these count as tests.
    eligible: Array


def _estimate(entries: EntryGroup, design: Design, threshold: float, tests: int) -> Estimate:
    before, after, higher = entries.baseline, entries.candidate, entries.higher_is_better
    if entries.whole is not None:
        before, after = np.nan_to_num(before), np.nan_to_num(after)
    if design.kind == "paired" and before.shape == after.shape:
        return estimate_from_pairs(before, after, threshold, higher_is_better=higher, tests=tests)
    # A figure may have several values for one run, which then belong to no build.
    if not (design.history and before.shape[1] == len(design.builds)):
        estimate = estimate_from_repetitions(
            before, after, higher_is_better=higher, errors=entries.errors, tests=tests
        )
        is_single = (
            max(np.isfinite(side).sum(axis=1).max(initial=0) for side in (before, after)) < 2
        )
        if entries.leads and not is_single:
            return with_obvious_slowdowns(estimate, before, after)
        return with_suite_scatter(estimate, threshold) if entries.leads else estimate
    if not entries.leads:
        before = design.by_build(before)[:, sorted(set(design.builds))]
        after = row_medians(after)[:, None]
        return estimate_from_repetitions(before, after, higher_is_better=higher)
    suites = np.broadcast_to(entries.columns.get("suite", ""), len(before))
    keys = [
        (entries.scope, suite or "", name, entries.metric)
        for suite, name in zip(suites, entries.names, strict=True)
    ]
    past = design.past_values(keys, before)
    return estimate_from_history(past, after, design.history, threshold, higher_is_better=higher)


def estimate_entries(
    entries: EntryGroup, design: Design, threshold: float, tests: int = 1
) -> Estimate:
    """`tests` is the number of entries that share the risk of a false alarm."""
    estimate = _estimate(entries, design, threshold, tests)
    if design.runners_differ and entries.leads and entries.depends_on_runner:
        return with_other_runner(estimate)
    return estimate


def _test_entries(entries: EntryGroup, design: Design, threshold: float, tests: int) -> _TestResult:
    estimate = estimate_entries(entries, design, threshold, tests if entries.leads else 1)
    size = np.fmax(abs(estimate.baseline), abs(estimate.candidate))
    eligible = size >= _min_relevant_amount(entries, threshold)
    if entries.effect is not None:
        eligible |= abs(entries.effect) >= MIN_EFFECT_FRACTION * threshold
    return _TestResult(entries, estimate, eligible)


def _min_relevant_amount(entries: EntryGroup, threshold: float) -> float:
    return MIN_EFFECT_FRACTION * threshold * (entries.whole or 0)


def _beyond_noise(tests: Sequence[_TestResult], comparisons: int) -> list[Array]:
    """Apply Holm's correction by family, so that other tables do not weaken the gate's tests."""
    families: dict[str | int, list[int]] = {}
    result: dict[int, Array] = {}
    for position, test in enumerate(tests):
        entries = test.entries
        if test.estimate.is_beyond_noise is not None:
            result[position] = test.estimate.is_beyond_noise
        else:
            family = "leading" if entries.leads else "gating" if entries.gates else position
            families.setdefault(family, []).append(position)
    for family, members in families.items():
        p = [np.where(tests[n].eligible, tests[n].estimate.p, np.nan) for n in members]
        risk = GATE_METRIC_ALPHA if family == "leading" else _DETAIL_ALPHA
        passed = ~(holm_adjust(np.concatenate(p)) > risk / comparisons)
        result |= dict(zip(members, np.split(passed, np.cumsum([len(x) for x in p])), strict=False))
    return [result[position] for position in range(len(tests))]


def _noise_columns(estimate: Estimate, design: Design, threshold: float) -> dict[str, Array]:
    ends = estimate.as_change(estimate.low), estimate.as_change(estimate.high)
    titles = np.array(
        [*(one.title for one in design.history.builds), None] if design.history else [None]
    )
    return {
        "p_value": estimate.p,
        "change_low": np.minimum(*ends),
        "change_high": np.maximum(*ends),
        "detectable": np.fmax(abs(estimate.as_change(estimate.reach)), threshold),
        "since": titles.astype(object)[-1 if estimate.since is None else estimate.since],
    }


def _verdict_columns(
    test: _TestResult, beyond_noise: Array, design: Design, threshold: float
) -> dict[str, Array]:
    entries, estimate = test.entries, test.estimate
    before, after = estimate.baseline, estimate.candidate
    added = after - before
    cost = -added if entries.higher_is_better else added
    is_new, is_gone = (np.isnan(side).all(axis=1) for side in (entries.baseline, entries.candidate))
    large = abs(added) > (threshold + _MARGIN) * abs(before)
    weighty = abs(added) >= _min_relevant_amount(entries, threshold)
    if entries.effect is not None:
        weighty |= entries.effect * np.sign(added) >= MIN_EFFECT_FRACTION * threshold
    may_be_runner = False if estimate.may_be_runner is None else estimate.may_be_runner
    if estimate.is_obvious is not None:
        beyond_noise = beyond_noise | estimate.is_obvious
    is_open = False if estimate.is_open is None else estimate.is_open & entries.leads
    reason = np.select(
        [is_open & test.eligible, ~large, ~weighty, ~beyond_noise, may_be_runner],
        [OPEN, SMALL, MINOR, NOISE, OTHER_RUNNER],
        "",
    )
    verdict = np.select(
        [is_new, is_gone, reason != "", cost > 0], [NEW, REMOVED, UNCHANGED, REGRESSED], IMPROVED
    )
    noise = _noise_columns(estimate, design, threshold)
    for name in ("change_low", "change_high"):
        noise[name] = np.where(is_new | is_gone, np.nan, noise[name])
    columns = {
        "scope": entries.scope,
        "name": np.array(entries.names, object),
        "metric": entries.metric,
        "baseline": np.where(is_new, np.nan, before),
        "candidate": np.where(is_gone, np.nan, after),
        "change": np.where(is_new | is_gone, np.nan, ratio_or_nan(added, abs(before))),
        "verdict": verdict,
        "reason": np.where(verdict == UNCHANGED, reason, np.array(None)),
        "fails": (reason == "") & (cost > 0) & (entries.gates | (entries.leads & ~is_new)),
        "weighty": weighty,
        "difference": added,
        "effect": np.nan if entries.effect is None else entries.effect,
        "baseline_sd": np.where(is_new, np.nan, estimate.baseline_sd),
        "candidate_sd": np.where(is_gone, np.nan, estimate.candidate_sd),
        **noise,
        "unit": entries.unit,
        "better": "higher" if entries.higher_is_better else "lower",
        "module": None,
        **entries.columns,
    }
    order = np.argsort(-np.nan_to_num(cost), kind="stable")
    return {name: np.broadcast_to(values, len(cost))[order] for name, values in columns.items()}


def judge_columns(
    groups: Sequence[EntryGroup], threshold: float, design: Design
) -> dict[str, Array]:
    """The columns of `judge_entries`, for a caller that cannot afford a DataFrame."""
    leading = sum(len(entries.names) for entries in groups if entries.leads)
    tests = [
        _test_entries(entries, design, threshold, leading * design.comparisons)
        for entries in groups
    ]
    parts = [
        _verdict_columns(test, beyond, design, threshold)
        for test, beyond in zip(tests, _beyond_noise(tests, design.comparisons), strict=True)
    ]
    return {
        name: np.concatenate([part.get(name, np.full(len(part["name"]), None)) for part in parts])
        for name in dict.fromkeys(name for part in parts for name in part)
    }


def judge_entries(
    groups: Sequence[EntryGroup], threshold: float, design: Design | None = None
) -> pd.DataFrame:
    """The rows of the `comparison` table, in each group the largest added cost first."""
    return pd.DataFrame(judge_columns(groups, threshold, design or Design())).infer_objects()


def overrule(table: pd.DataFrame, rows: Any, verdict: str, reason: str | None) -> None:
    """Give these rows a verdict that does not fail the gate."""
    for column, value in (("verdict", verdict), ("reason", reason), ("fails", False)):
        table.loc[rows, column] = value


def sort_by_effect(rows: pd.DataFrame) -> pd.DataFrame:
    """Sort rows of one metric: failing ones first, then by size of change, gain or loss."""
    own = rows["difference"].abs() / (rows["baseline"].sum() or 1)
    return rows.iloc[np.lexsort((-np.fmax(own, rows["effect"].abs()), ~rows["fails"]))]
