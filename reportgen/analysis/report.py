"""All results for the runs of one report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from reportgen.analysis import activity, hotspots, parallel, records, topics, user_figures
from reportgen.analysis.alignment import Alignment
from reportgen.analysis.analysed import Analysed
from reportgen.analysis.checks import (
    Check,
    GateContext,
    Outcome,
    invalid_headline,
    worst_first,
    worst_outcome,
)
from reportgen.analysis.findings import Finding, find, findings_table
from reportgen.analysis.hotspots import Aggregate
from reportgen.analysis.prose import Name, Prose, plain
from reportgen.analysis.style import PLAIN, Style
from reportgen.analysis.summary import summarise, verdict
from reportgen.model.run import Run

if TYPE_CHECKING:
    from reportgen.analysis.compare.comparison import Comparison
    from reportgen.analysis.plugins.content import Section
    from reportgen.analysis.scaling.study import Study

# A table without rows is left out: what was not recorded is absent.
_TABLES: dict[str, Callable[[Analysed], pd.DataFrame]] = {
    "functions": hotspots.functions_table,
    "modules": hotspots.modules_table,
    "operations": hotspots.operations_table,
    "lines": hotspots.lines_table,
    "threads": activity.threads_table,
    "counters": records.counters_table,
    "figures": user_figures.figures_table,
    "facts": records.facts_table,
    "files": records.files_table,
}


@dataclass(frozen=True)
class Details:
    """What sections need beyond the public tables."""

    analysed: Analysed
    findings: list[Finding]
    verdict: Prose
    # What plug-ins made of the run, by section id.
    added: "Mapping[str, Section]" = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class RunReport:
    """The results for one run. `summary` and `tables` are those of the JSON output."""

    name: str
    format: str
    summary: Mapping[str, Any]
    tables: Mapping[str, pd.DataFrame] = field(repr=False)
    _details: Details = field(repr=False)


@dataclass(frozen=True)
class Notes:
    """The user's notes as clean HTML, and the files that they came from."""

    html: str = ""
    paths: tuple[Path, ...] = ()


@dataclass(frozen=True, eq=False)
class Report:
    """The results for all runs. `tables` holds those that compare runs."""

    title: str
    runs: list[RunReport]
    tables: Mapping[str, pd.DataFrame] = field(repr=False)
    aggregate: Aggregate
    _notes: Notes = field(repr=False)
    _alignment: Alignment = field(repr=False)
    _study: "Study | None" = field(default=None, repr=False)
    _comparison: "Comparison | None" = field(default=None, repr=False)
    _checks: Sequence[Check] = field(default=(), repr=False)
    _style: Style = field(default=PLAIN, repr=False)
    # Those arguments of `analyse` or `compare` that were given and that a bundle can keep.
    _options: Mapping[str, Any] = field(default_factory=dict, repr=False)
    _gate: GateContext = field(default_factory=GateContext, repr=False)

    @property
    def outcome(self) -> Outcome | None:
        """That of the worst check: passed, inconclusive, failed or invalid. None without checks."""
        return worst_outcome(self._checks)

    @property
    def passed(self) -> bool:
        """False if there is a regression or a broken budget, or the evidence is invalid."""
        return all(check.passed for check in self._checks)


def headline_of(report: Report) -> Prose:
    """The first sentence of a comparison or of an invalid report. Other reports have none."""
    checks = worst_first(report._checks)
    if report.outcome == "invalid":
        return invalid_headline(checks[0])
    if not report._comparison:
        return ()
    broken = [check.name for check in checks if check.kind == "budget" and not check.passed]
    budget = (" The budget ", Name(broken[0]), " is broken.") if broken else ()
    return (*report._comparison.lead.headline, *budget)


def _all_tables(analysed: Analysed) -> dict[str, pd.DataFrame]:
    tables = {name: make(analysed) for name, make in _TABLES.items()}
    if analysed.has_mpi:
        from reportgen.analysis.mpi import call_tables, wait_tables

        tables |= call_tables.tables(analysed) | wait_tables.tables(analysed)
    if analysed.has_openmp:
        from reportgen.analysis.openmp import tables as openmp_tables

        tables |= openmp_tables.tables(analysed)
    return tables | parallel.tables(analysed) | topics.tables(analysed)


def analyse_run(run: Run) -> RunReport:
    analysed = Analysed(run)
    tables = {
        name: table.reset_index(drop=True)
        for name, table in _all_tables(analysed).items()
        if len(table)
    }
    tables |= {"findings": pd.DataFrame(), "diagnostics": records.diagnostics_table(analysed)}
    report = RunReport(run.name, run.format, summarise(analysed), tables, Details(analysed, [], ()))
    return with_findings(report, find(analysed))


def with_findings(report: RunReport, findings: list[Finding]) -> RunReport:
    """The run with these findings, and the verdict that follows from them."""
    details, summary = report._details, dict(report.summary)
    sentences = verdict(details.analysed, summary, findings)
    return replace(
        report,
        summary=summary | {"verdict": plain(sentences)},
        tables={**report.tables, "findings": findings_table(findings)},
        _details=replace(details, findings=findings, verdict=sentences),
    )
