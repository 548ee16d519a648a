"""What a message says: the report's first screen, its checks, its regressions and its findings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from reportgen.analysis.compare.comparison import Comparison
from reportgen.analysis.compare.difference import PATH
from reportgen.analysis.compare.gate import UNCHANGED
from reportgen.analysis.core.checks import describe_settings, sort_worst_first, summarise_checks
from reportgen.analysis.core.prose import Name
from reportgen.analysis.core.rules import Finding
from reportgen.analysis.report import Report, RunReport, headline_of
from reportgen.analysis.scaling.study import ScalingStudy
from reportgen.delivery.parts import (
    Bar,
    Bars,
    Cautions,
    Entries,
    Heading,
    ListItem,
    MailPart,
    change_table_parts,
    omission_note,
    parts_from_blocks,
    table_parts,
)
from reportgen.model.schema import Level
from reportgen.sections.blocks import Block, Findings, Table, Text
from reportgen.sections.catalogue import build_summary
from reportgen.sections.colours import BLUE, Colours
from reportgen.sections.compare import summary
from reportgen.sections.compare.tables import function_tables, other_tables
from reportgen.sections.context import Context
from reportgen.sections.core.overview import overview_section
from reportgen.sections.core.summary import findings_section
from reportgen.sections.scaling.section import with_scaling
from reportgen.sections.scaling.tables import points_table
from reportgen.units import format_count, seconds

_MIN_TABLES = 2
_SCALING_COLUMNS = (
    *("revision", "size", "time_s"),
    *("strong_speedup", "strong_efficiency", "weak_speedup", "weak_efficiency"),
)


def digest(report: Report, most: int) -> list[MailPart]:
    """`most` is about the length of a list; those with larger items are shorter."""
    checks = list(_check_parts(report, most))
    if report.comparison:
        parts = _comparison_parts(report.comparison, checks, most)
    elif report.study and report.study.curves:
        parts = _study_parts(report, report.study, checks, most)
    elif len(report.runs) == 1:
        parts = _single_run_parts(
            Context(report.runs[0], report.aggregate, Colours()), checks, most
        )
    else:
        parts = _many_run_parts(report.runs, checks, most)
    headline = [Text(words, "verdict")] if (words := headline_of(report)) else []
    study = report.study
    notes = [Text((note,)) for note in study.notes] if study and not study.curves else []
    return [*headline, *parts, *notes, *_warning_parts(report.runs, most // 3 + 1)]


def _check_parts(report: Report, most: int) -> Iterator[MailPart]:
    if checks := report.checks:
        yield Heading(summarise_checks(checks).removesuffix("."))
        shown = sort_worst_first(checks)[:most]
        yield Entries([ListItem(check.name, check.message, check.outcome) for check in shown])
        yield from omission_note(len(checks), most, "check")
        if settings := describe_settings(report.gate.settings):
            yield Text(settings)


def _finding_parts(title: str, findings: Sequence[Finding], most: int) -> Iterator[MailPart]:
    if findings:
        shown = findings[: most // 3 + 1]
        yield Heading(title)
        yield Findings(shown)
        if any(finding.gain_s for finding in shown):
            yield Text(("The time at stake is an estimate, and savings do not add up.",))
        yield from omission_note(len(findings), len(shown), "finding")


def _warning_parts(runs: Sequence[RunReport], most: int) -> Iterator[MailPart]:
    texts = dict.fromkeys(
        f"{row['source']}: {row['message']}"
        for run in runs
        for row in run.tables["diagnostics"].to_dict("records")
        if row["level"] != Level.INFO
    )
    if texts:
        yield Heading("Warnings")
        yield Cautions(list(texts)[:most])
        yield from omission_note(len(texts), most, "warning")


def _insert_before_charts(blocks: Sequence[Block], inserted: Sequence[MailPart]) -> list[MailPart]:
    parts = list(parts_from_blocks(blocks))
    at = next((n for n, part in enumerate(parts) if isinstance(part, Heading)), len(parts))
    return [*parts[:at], *inserted, *parts[at:]]


def _single_run_parts(
    context: Context, checks: Sequence[MailPart], most: int
) -> Iterator[MailPart]:
    findings = list(_finding_parts("Findings", context.report.findings, most))
    findings = findings or [
        Heading("Findings"),
        *parts_from_blocks(findings_section(context).blocks),
    ]
    yield from _insert_before_charts(build_summary(context).blocks, [*checks, *findings])


def _many_run_parts(
    runs: Sequence[RunReport], checks: Sequence[MailPart], most: int
) -> Iterator[MailPart]:
    found = [
        replace(finding, title=(Name(run.name), ": ", *finding.title))
        for run in runs
        for finding in run.findings
    ]
    outcome = format_count(len(found), "finding") if found else "no findings"
    yield Text(
        (f"This report covers {format_count(len(runs), 'run')}, with {outcome}.",), "verdict"
    )
    yield from checks
    shown = runs[:most]
    times = [(run.name, time) for run in shown if (time := run.summary["elapsed_s"])]
    if len(times) > 1:
        longest = max(time for _, time in times)
        yield Heading("Elapsed time")
        yield Bars([Bar(name, seconds(time), time / longest, BLUE) for name, time in times])
        if len(times) < len(shown):
            yield Text((f"Not recorded for {format_count(len(shown) - len(times), 'run')}.",))
    yield Heading("Runs")
    yield Entries([ListItem(run.name, run.verdict) for run in shown])
    yield from omission_note(len(runs), most, "run")
    yield from _finding_parts("Findings", sorted(found, key=lambda one: -(one.gain_s or 0)), most)


def _study_parts(
    report: Report, study: ScalingStudy, checks: Sequence[MailPart], most: int
) -> Iterator[MailPart]:
    overview = overview_section(report.runs, [None] * len(report.runs))
    opening = with_scaling([overview], study, report.aggregate, Colours())[0]
    yield from _insert_before_charts(opening.blocks, checks)
    table = points_table(study)
    yield Heading(table.title)
    yield from table_parts(table, _SCALING_COLUMNS, 2 * most)
    yield from _finding_parts("Findings", study.findings, most)


def _change_parts(comparison: Comparison, most: int) -> Iterator[MailPart]:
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
    shown = tables[: max(_MIN_TABLES, failing)]
    for table in shown:
        yield Heading(f"{table.title}{lead.at}")
        yield from change_table_parts(table, most // 2 + 1)
    yield from omission_note(len(tables), len(shown), "table of changes", "tables of changes")


def _comparison_parts(
    comparison: Comparison, checks: Sequence[MailPart], most: int
) -> Iterator[MailPart]:
    lead = comparison.lead
    yield Text(lead.basis)
    if comparison.cautions:
        yield Cautions(comparison.cautions[:most])
        yield from omission_note(len(comparison.cautions), most, "caution")
    yield from parts_from_blocks(summary.figures(lead))
    yield from checks
    for table in summary.sizes_table(comparison):
        if isinstance(table, Table):
            yield Heading(table.title)
            yield from change_table_parts(table, most)
    if not lead.is_judged:
        return
    yield from parts_from_blocks(summary.waterfall(lead))
    yield from _change_parts(comparison, most)
    yield from _finding_parts("Findings in the candidate", lead.typical[1].findings, most // 2)
