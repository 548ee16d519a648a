"""Whether a candidate only looks no slower because it did less work than its baseline.

Call counts stand for the work. Less work at no higher cost for each call is a real gain.
"""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from reportgen.analysis.compare.difference import Difference
from reportgen.analysis.compare.sides import Sides
from reportgen.analysis.compare.wording import format_percent_number
from reportgen.analysis.core.program_identity import stem_of, without_numbers
from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.run_report import RunReport
from reportgen.analysis.run_shards import run_shards
from reportgen.model.labels import BASELINE_OF, diagnostics_with_state
from reportgen.model.nesting import span_bounds
from reportgen.model.operations import MPI_OPS, WAITING_OPS
from reportgen.model.schema import RunState
from reportgen.units import format_count

# With the baseline's call counts, the run must be slower by this much of the threshold.
_MIN_SLOWDOWN_FRACTION = 0.5
_MIN_SUSPECT_GAIN = 1 / 3
_MAX_FUNCTIONS = 2000
_MIN_ITERATIONS = 3
_STEP_NUMBER = re.compile(r"#\d+$")
_AMOUNTS = ["calls", "self", "total"]


def _function_key(name: str) -> str:
    return without_numbers(stem_of(name))


def _sum_by_key(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.dropna(subset=_AMOUNTS).nlargest(_MAX_FUNCTIONS, "total")
    ways = dict.fromkeys(_AMOUNTS, "sum") | {"name": "first", "waits": "any"}
    return rows[rows["calls"] > 0].groupby(rows["name"].map(_function_key)).agg(ways)


def _host_calls(run: RunReport) -> pd.DataFrame | None:
    analysis = run.analysis
    if analysis.primary is None or not analysis.measures_work:
        return None
    if diagnostics_with_state(analysis.run, RunState.MIXED_THREADS):
        return None
    rows = analysis.by_function[analysis.primary]
    about = analysis.functions.loc[rows.index]
    return _sum_by_key(
        rows.assign(name=about["name"], waits=about["op"].isin(WAITING_OPS | MPI_OPS))
    )


def _kernel_calls(run: RunReport) -> pd.DataFrame | None:
    if (rows := run.tables.get("kernels")) is None:
        return None
    return _sum_by_key(
        rows.assign(total=rows["time_s"], waits=False).rename(columns={"time_s": "self"})
    )


def _means(runs: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Return the means of the functions that every run has, and the range of their calls."""
    groups = pd.concat(runs).groupby(level=0)
    rows = groups[_AMOUNTS].mean().join(groups[["name", "waits"]].first())
    rows = rows.assign(min_calls=groups["calls"].min(), max_calls=groups["calls"].max())
    return rows[groups.size() == len(runs)]


def _describe_call_counts(old: "pd.Series[float]", new: "pd.Series[float]") -> Prose:
    counts = f"{format_count(round(new['calls']), 'time')} instead of {round(old['calls']):,}"
    return (Name(_STEP_NUMBER.sub("", str(old["name"]))), f" ran {counts}")


def _describe_slower_calls(
    old: pd.DataFrame, new: pd.DataFrame, whole: float, threshold: float
) -> Prose:
    """`old` and `new` hold the functions that were called less often."""
    at_old_counts = new[["self", "total"]].mul(old["calls"] / new["calls"], axis="index")
    # A wait is polled as often as there is time for.
    added = (at_old_counts - old[["self", "total"]])[~old["waits"]]
    dearer = added["total"][added["total"] > threshold * old["total"][added.index]]
    if (
        dearer.empty
        or max(dearer.max(), added["self"].sum()) <= _MIN_SLOWDOWN_FRACTION * threshold * whole
    ):
        return ()
    # A built-in such as `join` serves many purposes, so its calls are no measure of work.
    named = dearer[~old["name"][dearer.index].str.startswith("<") & (dearer >= dearer.max() / 4)]
    if named.empty:
        return ()
    key = str(named.idxmax())
    before, after = (rows.loc[[key]].iloc[0] for rows in (old, new))
    if not before["total"]:
        return _describe_call_counts(before, after)
    return (
        *_describe_call_counts(before, after),
        f", each {format_percent_number(dearer[key] / before['total'])} % slower",
    )


def _loop_length(analysis: RunAnalysis, keys: pd.Index) -> float:
    """The nanoseconds from the first call of these functions to the end of the last."""
    names = analysis.functions["name"]
    chosen, times = np.array([_function_key(name) in keys for name in names], bool), []
    for run in (shard.run for shard in run_shards(analysis)):
        if (inside := chosen[run.span_functions]).any():
            start, end = span_bounds(run["spans"])
            times += [start[inside].min(), end[inside].max()]
    return float(np.ptp(times)) if times else np.nan


def _describe_slower_iterations(
    sides: Sides, old: pd.DataFrame, new: pd.DataFrame, threshold: float
) -> Prose:
    """For a trace that holds little but a loop's waits, so that its work lies between them."""
    before, after = (
        np.mean([_loop_length(run.analysis, old.index) for run in side])
        for side in (sides.baseline, sides.candidate)
    )
    change = float(after / new["calls"].sum() * old["calls"].sum() / before - 1) if before else 0.0
    if not change > threshold:
        return ()
    calls = _describe_call_counts(
        *(rows.loc[[old["calls"].idxmax()]].iloc[0] for rows in (old, new))
    )
    return (*calls, f", and each iteration is {format_percent_number(change)} % slower")


def _describe_early_end(sides: Sides, difference: Difference) -> Prose:
    """Only an archive is in danger, whose baseline would take such a build's time for a gain."""
    is_archived = BASELINE_OF in sides.baseline[0].analysis.run.labels
    work = difference.work
    if not (is_archived and difference.change <= -_MIN_SUSPECT_GAIN and work.has_lost_most_calls):
        return ()
    count = work.counts[-1]
    return (
        f"{round(count.after):,} {count.name} instead of {round(count.before):,} are left, and "
        "nearly all functions ran less often, as if the program had ended early",
    )


def describe_reduced_work(sides: Sides, difference: Difference) -> Prose:
    """The evidence as a clause, or () if there is none."""
    threshold = difference.threshold
    if found := _describe_early_end(sides, difference):
        return found
    for calls_of in (_host_calls, _kernel_calls):
        tables = [rows for run in sides.runs if (rows := calls_of(run)) is not None and len(rows)]
        if len(tables) < len(sides.runs):
            continue
        old, new = _means(tables[: len(sides.baseline)]), _means(tables[len(sides.baseline) :])
        whole = old["self"].sum()
        if calls_of is _host_calls:
            # On a slower machine every call is dearer.
            new[["self", "total"]] /= max(1, difference.work.host_slowdown)
        old, new = old.align(new, "inner", axis="index")
        # Beyond the threshold, and beyond what the counts vary by themselves.
        fewer = (new["max_calls"] < old["min_calls"]) & (
            new["calls"] * (1 + threshold) < old["calls"]
        )
        if found := _describe_slower_calls(old[fewer], new[fewer], whole, threshold):
            return found
        threads = len(sides.baseline[0].analysis.threads)
        in_loop = old["calls"] >= _MIN_ITERATIONS * threads
        if in_loop.any() and (fewer & old["waits"])[in_loop].all():
            return _describe_slower_iterations(sides, old[in_loop], new[in_loop], threshold)
    return ()
