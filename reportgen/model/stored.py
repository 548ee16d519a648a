"""Runs that come from a bundle, and what their report was made with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from reportgen.model.run import Run


@dataclass(frozen=True, eq=False)
class StoredReport:
    """One object for each bundle that was read."""

    run_count: int
    # Those arguments of `analyse` or `compare` that were stored.
    options: Mapping[str, Any]
    # HTML from a file that anyone may have written: it must be cleaned before it is shown.
    notes: str = ""


@dataclass(frozen=True, eq=False)
class StoredRun(Run):
    """A run that is already grouped, named and corrected."""

    report: StoredReport | None = field(default=None, repr=False)
    # "baseline" or "candidate", if the bundle holds a comparison.
    side: str | None = None


def stored_report(runs: Sequence[Run]) -> StoredReport | None:
    """The report that these runs were stored with, if they are all of its runs and no others."""
    reports = {run.report if isinstance(run, StoredRun) else None for run in runs}
    report = reports.pop() if len(reports) == 1 else None
    return report if report and report.run_count == len(runs) else None


def side_of(run: Run) -> str | None:
    return run.side if isinstance(run, StoredRun) else None


def own_runs(runs: Sequence[Run]) -> list[Run]:
    """Without the baselines that stored comparisons brought along."""
    return [run for run in runs if side_of(run) != "baseline"]
