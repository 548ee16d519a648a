"""What a message says: the report's first screen, its checks, its regressions and its findings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from reportgen.analysis.checks import describe_settings, tally, worst_first
from reportgen.analysis.compare.comparison import Comparison
from reportgen.analysis.compare.difference import PATH
from reportgen.analysis.compare.gate import UNCHANGED
from reportgen.analysis.findings import Finding
from reportgen.analysis.prose import Name
from reportgen.analysis.report import Report, RunReport, headline_of
from reportgen.analysis.scaling.study import Study
from reportgen.delivery.parts import (
    Bar,
    Bars,
    Cautions,
    Entries,
    Entry,
    Heading,
    Part,
    changes,
    from_blocks,
    grid,
    rest,
)
from reportgen.model.schema import Level
from reportgen.sections.blocks import Block, Findings, Table, Text
from reportgen.sections.colours import BLUE, Colours
from reportgen.sections.compare import summary
from reportgen.sections.compare.tables import function_tables, other_tables
from reportgen.sections.context import Context
from reportgen.sections.overview import overview_section
from reportgen.sections.scaling.section import with_scaling
from reportgen.sections.scaling.tables import points_table
from reportgen.sections.summary import findings_section, summary_section
from reportgen.units import counted, seconds

_FEWEST_TABLES = 2
_SCALING_COLUMNS = (
    *("revision", "size", "time_s"),
    *("strong_speedup", "strong_efficiency", "weak_speedup", "weak_efficiency"),
)


def digest(report: Report, most: int) -> list[Part]:
    """`most` is about the length of a list; those with larger items are shorter."""
    checks = list(_checks(report, most))
    if report._comparison:
        parts = _comparison(report._comparison, checks, most)
    elif report._study and report._study.curves:
        parts = _study(report, report._study, checks, most)
    elif len(report.runs) == 1:
        parts = _run(Context(report.runs[0], report.aggregate, Colours()), checks, most)
    else:
        parts = _runs(report.runs, checks, most)
    headline = [Text(words, "verdict")] if (words := headline_of(report)) else []
    study = report._study
    notes = [Text((note,)) for note in study.notes] if study and not study.curves else []
    return [*headline, *parts, *notes, *_warnings(report.runs, most // 3 + 1)]


def _checks(report: Report, most: int) -> Iterator[Part]:
    if checks := report._checks:
        yield Heading(tally(checks).removesuffix("."))
        shown = worst_first(checks)[:most]
        yield Entries([Entry(check.name, check.message, check.outcome) for check in shown])
        yield from rest(len(checks), most, "check")
        if settings := describe_settings(report._gate.settings):
            yield Text(settings)


def _findings(title: str, findings: Sequence[Finding], most: int) -> Iterator[Part]:
    if findings:
        shown = findings[: most // 3 + 1]
        yield Heading(title)
        yield Findings(shown)
        if any(finding.gain_s for finding in shown):
            yield Text(("The time at stake is an estimate, and savings do not add up.",))
        yield from rest(len(findings), len(shown), "finding")


def _warnings(runs: Sequence[RunReport], most: int) -> Iterator[Part]:
    texts = dict.fromkeys(
        f"{row['source']}: {row['message']}"
        for run in runs
        for row in run.tables["diagnostics"].to_dict("records")
        if row["level"] != Level.INFO
    )
    if texts:
        yield Heading("Warnings")
        yield Cautions(list(texts)[:most])
        yield from rest(len(texts), most, "warning")


def _before_charts(blocks: Sequence[Block], inserted: Sequence[Part]) -> list[Part]:
    parts = list(from_blocks(blocks))
    at = next((n for n, part in enumerate(parts) if isinstance(part, Heading)), len(parts))
    return [*parts[:at], *inserted, *parts[at:]]


def _run(context: Context, checks: Sequence[Part], most: int) -> Iterator[Part]:
    findings = list(_findings("Findings", context.report._details.findings, most))
    findings = findings or [Heading("Findings"), *from_blocks(findings_section(context).blocks)]
    yield from _before_charts(summary_section(context).blocks, [*checks, *findings])


def _runs(runs: Sequence[RunReport], checks: Sequence[Part], most: int) -> Iterator[Part]:
    found = [
        replace(finding, title=(Name(run.name), ": ", *finding.title))
        for run in runs
        for finding in run._details.findings
    ]
    outcome = counted(len(found), "finding") if found else "no findings"
    yield Text((f"This report covers {counted(len(runs), 'run')}, with {outcome}.",), "verdict")
    yield from checks
    shown = runs[:most]
    times = [(run.name, time) for run in shown if (time := run.summary["elapsed_s"])]
    if len(times) > 1:
        longest = max(time for _, time in times)
        yield Heading("Elapsed time")
        yield Bars([Bar(name, seconds(time), time / longest, BLUE) for name, time in times])
        if len(times) < len(shown):
            yield Text((f"Not recorded for {counted(len(shown) - len(times), 'run')}.",))
    yield Heading("Runs")
    yield Entries([Entry(run.name, run._details.verdict) for run in shown])
    yield from rest(len(runs), most, "run")
    yield from _findings("Findings", sorted(found, key=lambda one: -(one.gain_s or 0)), most)


def _study(report: Report, study: Study, checks: Sequence[Part], most: int) -> Iterator[Part]:
    overview = overview_section(report.runs, [None] * len(report.runs))
    opening = with_scaling([overview], study, report.aggregate, Colours())[0]
    yield from _before_charts(opening.blocks, checks)
    table = points_table(study)
    yield Heading(table.title)
    yield from grid(table, _SCALING_COLUMNS, 2 * most)
    yield from _findings("Findings", study.findings, most)


def _changed(comparison: Comparison, most: int) -> Iterator[Part]:
    """The tables of the report, without the rows that do not matter."""
    lead = comparison.lead
    tables = []
    for table in (*function_tables(lead), *other_tables(lead)):
        if isinstance(table, Table) and table.rows["scope"].iat[0] != PATH:
            rows = table.rows
            rows = rows[rows["fails"] | (rows["weighty"] & (rows["verdict"] != UNCHANGED))]
            tables += [replace(table, rows=rows)] if len(rows) else []
    # A table that holds a failure must not be the one that is left out.
    tables.sort(key=lambda table: not table.rows["fails"].any())
    failing = sum(bool(table.rows["fails"].any()) for table in tables)
    shown = tables[: max(_FEWEST_TABLES, failing)]
    for table in shown:
        yield Heading(f"{table.title}{lead.at}")
        yield from changes(table, most // 2 + 1)
    yield from rest(len(tables), len(shown), "table of changes", "tables of changes")


def _comparison(comparison: Comparison, checks: Sequence[Part], most: int) -> Iterator[Part]:
    lead = comparison.lead
    yield Text(lead.basis)
    if comparison.cautions:
        yield Cautions(comparison.cautions[:most])
        yield from rest(len(comparison.cautions), most, "caution")
    yield from from_blocks(summary.figures(lead))
    yield from checks
    for table in summary.sizes_table(comparison):
        if isinstance(table, Table):
            yield Heading(table.title)
            yield from changes(table, most)
    if not lead.is_judged:
        return
    yield from from_blocks(summary.waterfall(lead))
    yield from _changed(comparison, most)
    yield from _findings("Findings in the candidate", lead.typical[1]._details.findings, most // 2)
