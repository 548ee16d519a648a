"""A message's body: the digest, trimmed, and the tables of a comparison or a scaling study."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from reportgen.analysis.check_labels import label_check
from reportgen.analysis.compare.comparison import Comparison, ComparisonPart
from reportgen.analysis.compare.difference import PATH
from reportgen.analysis.compare.gate import UNCHANGED
from reportgen.analysis.core.prose import Name, join_sentences
from reportgen.analysis.report import Report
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
    chart_parts,
    omission_note,
    table_parts,
)
from reportgen.sections.blocks import Figures, Findings, Table, Text
from reportgen.sections.compare import suite
from reportgen.sections.compare.summary import sizes_table
from reportgen.sections.compare.tables import function_tables, other_tables
from reportgen.sections.digest import Digest
from reportgen.sections.scaling.section import CHOOSE_SCALING_NOTE
from reportgen.sections.scaling.tables import points_table
from reportgen.units import percent

_MAX_FIGURES, _MAX_FAILED_RUNS, _MIN_TABLES, _MAX_BUILDS = 8, 3, 2, 14
_MAX_PASSED_CHECKS = 4
_SCALING_COLUMNS = (
    *("revision", "size", "layout", "time_s"),
    *("strong_speedup", "strong_efficiency", "weak_speedup", "weak_efficiency"),
)


def build_parts(report: Report, digest: Digest, limit: int) -> list[MailPart]:
    """`limit` is about the length of a list; those with larger items are shorter."""
    parts = list(_opening_parts(report, digest, limit))
    if digest.causes:
        parts.append(digest.causes.trimmed(limit // 6 + 1, 2 * limit, limit // 2))
    charts, few = chart_parts(digest.visuals.charts), limit // 3 + 1
    if comparison := report.comparison:
        # Without a sure cause, or on a machine of another speed, the bars would show noise.
        lead = comparison.lead
        is_clear = lead.outcome != "inconclusive" and not lead.difference.work.has_other_speed
        has_bars = charts and is_clear and digest.causes and digest.causes.items
        charts = [Heading("Where the time changed"), *charts[1:]] if has_bars else []
        parts += _suite_parts(comparison, limit)
        parts += [*_size_parts(comparison, limit), *charts, *_change_parts(comparison.lead, limit)]
        parts += _finding_parts(digest, limit // 6 + 1)
    elif report.study and report.study.curves:
        parts += [*_scaling_parts(report.study, limit), *_finding_parts(digest, few)]
    elif digest.runs:
        parts += [*_run_parts(digest, limit), *charts, *_finding_parts(digest, few)]
    else:
        parts += [*_finding_parts(digest, few), *charts]
    if digest.warnings:
        parts += [Heading("Warnings"), *_caution_parts(digest.warnings, few, "warning")]
    return [*parts, *_judgement_parts(digest, limit)]


def _opening_parts(report: Report, digest: Digest, limit: int) -> Iterator[MailPart]:
    for name, cause in digest.failed_runs[:_MAX_FAILED_RUNS]:
        yield Text((Name(name), f": {cause}"), "verdict")
    if gate := digest.gate_summary:
        yield from (Text(gate.lead, "verdict"), gate.answers)
    yield from (Text(words, "plain" if gate else "verdict") for words in digest.descriptions)
    if digest.caveats:
        yield Text(digest.caveats, "plain")
    if bar := digest.bar:
        shares = [Bar(one.label, percent(one.share), one.share, one.colour) for one in bar.listed]
        yield from (Text((f"{bar.title}:",)), Bars(shares))
    if digest.facts:
        yield Text((" · ".join(f"{label}: {value}" for label, value in digest.facts.pairs),))
    if digest.details:
        yield Text(digest.details, "plain")
    if cautions := digest.open_cautions:
        yield from _caution_parts(cautions, limit, "caution")
    if gate and gate.trend:
        yield gate.trend.trimmed(min(_MAX_BUILDS, 4 * limit))
    # A message cannot draw the curves of a scaling study, which its note is about.
    if digest.runs and digest.visuals.note:
        yield Text(digest.visuals.note)
    # A comparison's first sentence has its figures.
    if not report.comparison and (figures := digest.visuals.figures):
        yield Figures(figures[:_MAX_FIGURES])


def _caution_parts(texts: Sequence[str], limit: int, noun: str) -> list[MailPart]:
    return [Cautions(texts[:limit]), *omission_note(len(texts), limit, noun)]


def _judgement_parts(digest: Digest, limit: int) -> Iterator[MailPart]:
    if checks := digest.checks:
        yield Heading("How this was judged")
        yield from (Text(words, "plain") for words in (*digest.reasoning, (digest.checks_summary,)))
        # A long list of passed checks says no more than their count.
        shown = min(limit, max(_MAX_PASSED_CHECKS, sum(one.outcome != "passed" for one in checks)))
        yield Entries(
            [ListItem(label_check(one), one.message, one.outcome) for one in checks[:shown]]
        )
        yield from omission_note(len(checks), shown, "check")
        if digest.gate_settings:
            yield Text(digest.gate_settings)


def _finding_parts(digest: Digest, limit: int) -> Iterator[MailPart]:
    if (findings := digest.findings) is None:
        return
    yield Heading("Findings")
    if digest.findings_note:
        yield Text((digest.findings_note,))
    yield Findings(findings[:limit]) if findings else Text((digest.no_findings_text,))
    if any(finding.gain_s for finding in findings[:limit]):
        yield Text(("The time at stake is an estimate, and savings do not add up.",))
    yield from omission_note(len(findings), limit, "finding")


def _run_parts(digest: Digest, limit: int) -> Iterator[MailPart]:
    yield Heading("Runs")
    yield Entries(
        [ListItem(run.name, join_sentences(*run.sentences[:2])) for run in digest.runs[:limit]]
    )
    yield from omission_note(len(digest.runs), limit, "run")


def _scaling_parts(study: ScalingStudy, limit: int) -> Iterator[MailPart]:
    table = points_table(study)
    yield Heading(table.title)
    yield from table_parts(table, _SCALING_COLUMNS, 2 * limit)
    if study.reading is None:
        yield Text((CHOOSE_SCALING_NOTE,))


def _suite_parts(comparison: Comparison, limit: int) -> Iterator[MailPart]:
    """The benchmarks that changed, since a message cannot draw the forest plot."""
    if not comparison.suite:
        return
    notable = comparison.suite.results.notable_rows.index
    tables = [
        replace(table, rows=rows)
        for table in suite.tables(comparison.suite, set())
        if isinstance(table, Table) and len(rows := table.rows[table.rows.index.isin(notable)])
    ]
    for table in tables[:_MIN_TABLES]:
        yield Heading(f"Benchmarks: {table.title}")
        yield from change_table_parts(table, limit)
    yield from omission_note(len(tables), _MIN_TABLES, "table of changes", "tables of changes")


def _size_parts(comparison: Comparison, limit: int) -> Iterator[MailPart]:
    for table in sizes_table(comparison):
        yield Heading(table.title)
        yield from change_table_parts(table, limit)


def _change_parts(part: ComparisonPart, limit: int) -> Iterator[MailPart]:
    """The report's tables of changes, without the rows that do not matter."""
    if not part.is_judged:
        return
    tables = []
    for table in (*function_tables(part), *other_tables(part)):
        if isinstance(table, Table) and table.rows["scope"].iat[0] != PATH:
            rows = table.rows
            rows = rows[rows["fails"] | (rows["weighty"] & (rows["verdict"] != UNCHANGED))]
            if len(rows):
                tables.append(replace(table, rows=rows))
    # A table that holds a failure must not be the one that is left out.
    tables.sort(key=lambda table: not table.rows["fails"].any())
    failing = sum(bool(table.rows["fails"].any()) for table in tables)
    shown = tables[: max(_MIN_TABLES, failing)]
    for table in shown:
        yield Heading(f"{table.title}{part.at}")
        yield from change_table_parts(table, limit // 2 + 1)
    yield from omission_note(len(tables), len(shown), "table of changes", "tables of changes")
