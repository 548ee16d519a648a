"""What the evidence of a comparison is, what it could have shown, and what would decide."""

import math

import numpy as np
import pandas as pd

from reportgen.analysis.compare.difference import MIN_BUILDS_FOR_RUNNERS, ComparisonRow, Difference
from reportgen.analysis.compare.entries import FIGURE
from reportgen.analysis.compare.estimates import Design
from reportgen.analysis.compare.gate import IMPROVED, MACHINE, NOISE, OTHER_RUNNER, ROUNDING
from reportgen.analysis.compare.history import LASTING_BUILDS, RUNNER_SPREAD
from reportgen.analysis.compare.suites.entries import BENCHMARK
from reportgen.analysis.compare.wording import format_percent_number, outcome_of
from reportgen.units import format_count

_USE_AB = "`reportgen ab` measures both commits on one machine, and would decide."
_MAX_SUGGESTED_RUNS = 30


def _leading_rows(difference: Difference) -> pd.DataFrame:
    """The run's time or, without one, the benchmarks and the user's figures."""
    if difference.time_row is not None:
        return pd.DataFrame([difference.time_row])
    table = difference.table
    return table[table["scope"].isin([BENCHMARK, FIGURE]) & table["change"].notna()]


def _describe_design(design: Design, old: int, new: int) -> str:
    if design.kind == "paired":
        return f"{format_count(new, 'pair')} of runs, alternating on one machine"
    if design.history:
        builds = format_count(len(design.history.builds), "earlier build")
        return f"{format_count(new, 'run')} against the level and the noise of {builds}"
    return f"{format_count(old, 'baseline run')} against {format_count(new, 'candidate run')}"


def describe_basis(difference: Difference, old: int, new: int) -> str:
    """`old` and `new` are the numbers of runs."""
    threshold = f"threshold of {format_percent_number(difference.threshold)} %"
    rows = _leading_rows(difference)
    if not len(rows):
        return f"{_describe_design(difference.design, old, new)}, with a {threshold}."
    least = float(np.median(rows["detectable"]))
    if rows["change_low"].isna().all() and least <= difference.threshold:
        if difference.work.counts and difference.work.is_judged.any():
            return (
                f"With one run a side, the time's noise is unknown. Work is counted, and each "
                f"function is held against the others, with a {threshold}."
            )
        return f"With one run a side, noise is unknown: the {threshold} decides alone."
    text = f"{_describe_design(difference.design, old, new)}, with a {threshold}."
    if not math.isfinite(least):
        return f"{text} That is too little to show any slowdown."
    if old == new == 1 and not difference.design.history:
        text += " Samples within one run do not show the noise between runs."
    which = " in a typical benchmark" if len(rows) > 1 else ""
    return (
        f"{text} The smallest slowdown that this could show{which} is "
        f"{format_percent_number(least)} %."
    )


def _describe_remedy(row: ComparisonRow, design: Design, runs: int) -> str:
    if row["reason"] == OTHER_RUNNER:
        return f"the sides ran on different machines, which may differ by as much. {_USE_AB}"
    if row["reason"] == ROUNDING:
        return f"the recordings have only whole seconds. {_USE_AB}"
    if row["reason"] == MACHINE and design.history:
        return f"it takes {MIN_BUILDS_FOR_RUNNERS} builds to know how the runners vary. {_USE_AB}"
    if row["reason"] == MACHINE:
        return f"one run a side cannot tell it from a busy machine. {_USE_AB}"
    if design.history:
        return f"earlier builds varied by as much. {_USE_AB}"
    cause = "the runs are too few or too unsteady to tell it from noise."
    if design.kind == "paired":
        return f"{cause} A longer --max-time would decide."
    if wanted := count_deciding_runs(row, design, runs):
        return f"{cause} About {wanted} runs a side would decide."
    return f"{cause} {_USE_AB}"


def count_deciding_runs(row: ComparisonRow, design: Design, runs: int) -> int | None:
    """The runs a side that would decide a slowdown. None if only `ab` would."""
    if row["reason"] != NOISE or design.kind != "repetitions":
        return None
    # The noise of a mean falls with the root of the runs.
    wanted = max(runs + 2, 3, np.nan_to_num(runs * (row["detectable"] / row["change"]) ** 2))
    return math.ceil(wanted) if wanted <= _MAX_SUGGESTED_RUNS else None


def describe_undecided(difference: Difference, at: str, runs: int) -> str | None:
    """`runs` is the number on the smaller side."""
    rows = _leading_rows(difference)
    undecided = rows[rows["reason"].notna() & (rows["change"].abs() > difference.threshold)]
    for row in undecided.to_dict("records"):
        if outcome_of(row) == "inconclusive":
            remedy = _describe_remedy(row, difference.design, runs)
            return f"A slowdown{at} exceeds the threshold, but {remedy}"
    return None


def evidence_cautions(difference: Difference, at: str, runs: int) -> list[str]:
    rows, design = _leading_rows(difference), difference.design
    cautions = list(filter(None, [describe_undecided(difference, at, runs)]))
    gains = rows["change"][(rows["verdict"] == IMPROVED) & (rows["better"] == "lower")]
    if design.history and (gains < math.expm1(-RUNNER_SPREAD)).any():
        cautions.append(
            f"A gain this large{at} enters the baseline once it has lasted {LASTING_BUILDS} builds."
        )
    return cautions
