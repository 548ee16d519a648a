"""The results for one run, and the functions that analyse a run into them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from reportgen.analysis.core import input_tables
from reportgen.analysis.core.prose import Prose, join_sentences, to_plain_text
from reportgen.analysis.core.rules import run_rules
from reportgen.analysis.core.run_identity import other_labels, revision_of, stated_size
from reportgen.analysis.core.run_titles import run_titles
from reportgen.analysis.core.summary import Verdict, build_verdict, summarise
from reportgen.analysis.findings.finding import Finding
from reportgen.analysis.findings.ranking import findings_table
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.run_tables import RunTables
from reportgen.model.labels import is_bare_time
from reportgen.model.run import Run
from reportgen.model.schema import StatedKey
from reportgen.units import seconds

if TYPE_CHECKING:
    from reportgen.analysis.plugins.content import Section


@dataclass(frozen=True, eq=False)
class RunReport:
    """The results for one run. `summary` and `tables` are those of the JSON output."""

    name: str
    format: str
    summary: Mapping[str, Any]
    tables: Mapping[str, pd.DataFrame] = field(repr=False)
    # The rest is for the later layers, and no part of the public API.
    analysis: RunAnalysis = field(repr=False)
    findings: list[Finding] = field(default_factory=list, repr=False)
    sentences: Verdict = field(default=Verdict(), repr=False)
    # What plug-ins made of the run, by section id.
    added: "Mapping[str, Section]" = field(default_factory=dict, repr=False)

    @property
    def verdict(self) -> Prose:
        return join_sentences(*self.sentences)

    @property
    def title(self) -> str:
        """What the report calls the run: its program, where `name` says nothing."""
        return self.analysis.run.title


def analyse_run(run: Run) -> RunReport:
    analysis = RunAnalysis(run)
    last = {"findings": pd.DataFrame(), "diagnostics": input_tables.diagnostics_table(analysis)}
    tables = RunTables(analysis).with_tables(last)
    report = RunReport(run.name, run.format, summarise(analysis), tables, analysis)
    return with_findings(report, run_rules(analysis))


def _texts_of(verdict: Verdict) -> dict[str, str]:
    whole = to_plain_text(join_sentences(*verdict))
    return {"headline": to_plain_text(verdict.headline), "verdict": whole}


def with_findings(report: RunReport, findings: list[Finding]) -> RunReport:
    """The run with these findings, and the verdict that follows from them."""
    summary = dict(report.summary)
    sentences = build_verdict(report.analysis, summary, findings)
    tables, new = report.tables, {"findings": findings_table(findings)}
    return replace(
        report,
        summary=summary | _texts_of(sentences),
        tables=tables.with_tables(new) if isinstance(tables, RunTables) else {**tables, **new},
        findings=findings,
        sentences=sentences,
    )


def with_titles(reports: Sequence[RunReport]) -> list[RunReport]:
    titles = run_titles([report.analysis for report in reports])
    return [
        one
        if title == one.title
        else replace(one, analysis=one.analysis.with_run(replace(one.analysis.run, alias=title)))
        for one, title in zip(reports, titles, strict=True)
    ]


def analyse_each(runs: Sequence[Run]) -> Iterator[RunReport]:
    """Analyse each run. Rows of one timings table share their tables, built only once."""
    patterns: dict[object, RunReport] = {}
    for run in runs:
        has_own_tables = len(run["diagnostics"]) or len(run["figures"])
        if has_own_tables or not is_bare_time(run):
            yield analyse_run(run)
            continue
        if run.paths not in patterns:
            patterns[run.paths] = analyse_run(run.with_tables(facts=run["facts"][:0]))
        yield _report_from_template(patterns[run.paths], run)


def _report_from_template(pattern: RunReport, run: Run) -> RunReport:
    verdict = Verdict((f"The run took {seconds(run.elapsed_s)}.",))
    summary = {
        **pattern.summary,
        "elapsed_s": run.elapsed_s,
        "cpu_time_s": run.stated_totals.get(StatedKey.CPU_TIME),
        "revision": revision_of(run),
        "size": stated_size(run),
        "labels": other_labels(run),
        **_texts_of(verdict),
    }
    return RunReport(run.name, run.format, summary, pattern.tables, RunAnalysis(run), [], verdict)
