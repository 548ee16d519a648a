"""What this topic adds to a report."""

import pandas as pd

from reportgen.analysis.core.declarations import TopicResults
from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.benchmarks.distributions import NOISY_SPREAD, spreads
from reportgen.analysis.topics.benchmarks.scans import scaling_table
from reportgen.analysis.topics.benchmarks.table import (
    benchmarks_table,
    labels,
    leading_rows,
    timed_rows,
)
from reportgen.model.benchmarks import has_only_benchmarks
from reportgen.model.labels import diagnostics_with_state
from reportgen.model.schema import BenchmarkState, RunState
from reportgen.units import format_count, format_three_digits, percent, seconds


def tables(analysis: RunAnalysis) -> dict[str, pd.DataFrame]:
    return {"benchmarks": benchmarks_table(analysis), "benchmark_scaling": scaling_table(analysis)}


def summary_metrics(analysis: RunAnalysis) -> dict[str, int]:
    states = leading_rows(analysis)["state"]
    return {
        "benchmarks": len(states),
        "failed_benchmarks": int((states == BenchmarkState.FAILED).sum()),
        "skipped_benchmarks": int((states == BenchmarkState.SKIPPED).sum()),
    }


def _first_name(analysis: RunAnalysis, rows: pd.DataFrame) -> Name:
    return Name(labels(analysis)[rows["suite"].iloc[0], rows["name"].iloc[0]])


def sentence(analysis: RunAnalysis) -> Prose:
    if not has_only_benchmarks(analysis.run):
        # Beside a profile they matter only where something went wrong.
        return _failures(analysis)
    is_cut = diagnostics_with_state(analysis.run, RunState.INCOMPLETE)
    return (
        *([" The results are incomplete."] if is_cut else []),
        *_failures(analysis),
        *_times(analysis),
        *_scaling(analysis),
        *_noise(analysis),
    )


def _failures(analysis: RunAnalysis) -> Prose:
    rows = leading_rows(analysis)
    failed = rows[rows["state"] == BenchmarkState.FAILED]
    if failed.empty:
        return ()
    if len(failed) == 1:
        return (" The benchmark ", _first_name(analysis, failed), " failed.")
    count = f" {len(failed):,} of {len(rows):,} benchmarks failed, first "
    return (count, _first_name(analysis, failed), ".")


def _times(analysis: RunAnalysis) -> Prose:
    rows, timed = leading_rows(analysis), timed_rows(analysis)
    measured = int(rows["value"].notna().sum())
    skipped = int((rows["state"] == BenchmarkState.SKIPPED).sum())
    count = format_count(measured, "benchmark") if measured else "No benchmark"
    left_out = f" {skipped:,} {'were' if skipped > 1 else 'was'} skipped." if skipped else ""
    if timed.empty:
        return (f" {count} {'were' if measured > 1 else 'was'} measured.{left_out}",)
    name, slowest = _first_name(analysis, timed), timed.iloc[0]
    time = seconds(slowest["value"])
    if slowest["value"] < slowest["resolution"]:
        time = f"less than {seconds(slowest['resolution'])}"
    if measured == 1:
        runs = f", the median of {slowest['samples']:,} samples" if slowest["samples"] > 1 else ""
        return (" ", name, f" takes {time}{runs}.{left_out}")
    if len(timed) == 1:
        return (f" Of {count}, only ", name, f" measures time, and takes {time}.{left_out}")
    return (f" The slowest of {count}, ", name, f", takes {time}.{left_out}")


def _scaling(analysis: RunAnalysis) -> Prose:
    """Said only where the whole run is one scan of threads."""
    rows = scaling_table(analysis)
    if rows["name"].nunique() != 1 or len(rows) != len(timed_rows(analysis)):
        return ()
    first, last = rows.iloc[0], rows.iloc[-1]
    return (
        f" From {first['threads']:,} to {last['threads']:,} threads the speedup is "
        f"{format_three_digits(last['speedup'])}, an efficiency of {percent(last['efficiency'])}.",
    )


def _noise(analysis: RunAnalysis) -> Prose:
    rows = spreads(analysis)
    if (noisy := rows[rows["spread"] > NOISY_SPREAD]).empty:
        return ()
    name, widest = _first_name(analysis, noisy), noisy["spread"].iloc[0]
    # Beyond that, a harness's standard deviation tells only of its worst round.
    spread = percent(widest) if widest <= 1 else "over 100 %"
    if len(leading_rows(analysis)) == 1:
        return (f" Its samples vary by {spread}, so a smaller change is hard to see.",)
    if len(noisy) == 1:
        return (" The samples of ", name, f" vary by {spread}, so a smaller change is hard to see.")
    opening = f" The samples of {len(noisy):,} benchmarks vary by over {percent(NOISY_SPREAD)}"
    return (f"{opening}, most those of ", name, f" ({spread}).")


RESULTS = TopicResults(tables=tables, summary_metrics=summary_metrics, sentence=sentence)
