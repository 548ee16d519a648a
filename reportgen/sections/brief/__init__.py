"""The brief for stakeholders. Every part has a limit, so that it fits two pages for any input."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from reportgen.analysis.core.checks import describe_settings, sort_worst_first, summarise_checks
from reportgen.analysis.core.prose import to_plain_text
from reportgen.analysis.core.rules import Finding
from reportgen.analysis.report import Report, headline_of
from reportgen.model.schema import Level
from reportgen.sections.apply_style import apply_house_style
from reportgen.sections.blocks import Block, CleanHtml, Findings, Page, Points, Section, Text
from reportgen.sections.brief.openings import opening_of
from reportgen.units import format_count, shorten

# The findings, failures and warnings that are shown of each, and where several kinds compete.
_MAX_ITEMS, _MAX_ITEMS_IF_CROWDED = 3, 2
_MAX_POINT_LENGTH = 220
_MAX_NAME_LENGTH, _MAX_PROSE_LENGTH = 80, 420
_MAX_NOTE_LINES, _CHARACTERS_PER_LINE = 10, 110


def _shorten_finding(finding: Finding) -> Finding:
    def clip(prose: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(
            p if len(p) <= _MAX_PROSE_LENGTH else shorten(p, _MAX_PROSE_LENGTH) for p in prose
        )

    title, measured, step = map(clip, (finding.title, finding.measured, finding.next_step))
    assumption = shorten(finding.assumption, _MAX_POINT_LENGTH)
    return replace(
        finding, title=title, measured=measured, next_step=step, assumption=assumption, sample=""
    )


def _findings_section(findings: Sequence[Finding], about: str, most: int) -> Section:
    shown = [_shorten_finding(finding) for finding in findings[:most]]
    if len(findings) > len(shown):
        about += f" The {len(shown)} most valuable of {len(findings):,} findings."
    blocks: list[Block] = [Findings(shown)] if shown else [Text(("No findings.",))]
    return Section("findings", "Findings", "", [*blocks, *([Text((about.strip(),))] * bool(about))])


def _points(texts: Sequence[str], noun: str, most: int) -> list[Block]:
    blocks: list[Block] = [Points([shorten(text, _MAX_POINT_LENGTH) for text in texts[:most]])]
    if len(texts) > most:
        rest = format_count(len(texts) - most, f"more {noun}")
        blocks.append(Text((f"The full report has {rest}.",)))
    return blocks


def _check_sections(report: Report, most: int) -> Iterator[Section]:
    if checks := sort_worst_first(report.checks):
        failed = [
            f"{check.name}: {to_plain_text(check.message)}"
            for check in checks
            if check.outcome != "passed"
        ]
        blocks: list[Block] = [Text((summarise_checks(checks),), "plain")]
        blocks += _points(failed, "check", most) if failed else []
        if settings := to_plain_text(describe_settings(report.gate.settings)):
            blocks.append(Text((shorten(settings, _MAX_PROSE_LENGTH),)))
        yield Section("budgets", "Checks", "", blocks)


def _warnings(report: Report) -> list[str]:
    found = list(report.comparison.cautions) if report.comparison else []
    found += report.study.notes if report.study else []
    for run in report.runs:
        if len(rows := run.tables["diagnostics"]):
            rows = rows[rows["level"] != Level.INFO]
            found += [
                f"{shorten(source, _MAX_NAME_LENGTH)}: {message}"
                for source, message in zip(rows["source"], rows["message"], strict=True)
            ]
    return list(dict.fromkeys(found))


def _estimate_line_count(html: str) -> float:
    """About how many lines of paper some notes take."""
    if "<img" in html:
        return float("inf")
    blocks = len(re.findall(r"<(?:h\d|hr|pre|table|blockquote)\b", html))
    pieces = re.split(r"\n|<(?:br|p|li|dd|dt|tr)\b[^>]*>", html)
    letters = [len(re.sub("<[^>]*>", "", piece)) for piece in pieces]
    return 2 * blocks + sum(
        count // _CHARACTERS_PER_LINE + (1 if count else 0.5) for count in letters
    )


def _notes_that_fit(report: Report) -> tuple[dict[str, str], bool]:
    """By section, with the report's own under "", and whether some do not fit."""
    ids = ("summary", "budgets", "findings", "notes", "diagnostics")
    given = {"": report.notes.html} | {id: report.style.notes.get(id, "") for id in ids}
    kept, room = {}, float(_MAX_NOTE_LINES)
    for id, html in given.items():
        if html and _estimate_line_count(html) <= room:
            kept[id], room = html, room - _estimate_line_count(html)
    return kept, len(kept) < sum(map(bool, given.values()))


def brief_page(report: Report) -> Page:
    opening, warnings = opening_of(report), _warnings(report)
    notes, lacks_notes = _notes_that_fit(report)
    most = (
        _MAX_ITEMS
        if bool(warnings) + bool(notes) + (not report.passed) < 2
        else _MAX_ITEMS_IF_CROWDED
    )
    summary = opening.summary
    if not report.comparison and any(check.kind == "evidence" for check in report.checks):
        headline = Text(
            (shorten(to_plain_text(headline_of(report)), _MAX_POINT_LENGTH),), "verdict"
        )
        summary = replace(summary, blocks=[headline, *summary.blocks])
    sections = [summary, *_check_sections(report, most)]
    if opening.findings is not None:
        sections.append(_findings_section(opening.findings, opening.about_findings, most))
    if "" in notes:
        sections.append(Section("notes", "Notes", "", [CleanHtml(notes[""])]))
    if warnings:
        sections.append(Section("diagnostics", "Warnings", "", _points(warnings, "warning", most)))
    page = replace(
        opening.frame,
        name=shorten(opening.frame.name, _MAX_NAME_LENGTH),
        sections=sections,
        diagnostics=len(warnings),
        has_warnings=bool(warnings),
        closing="This is a brief. The full report has the evidence, all tables and the timelines"
        + (", and the notes that are too long for a brief." if lacks_notes else "."),
    )
    return apply_house_style(replace(report, style=replace(report.style, notes=notes)), page)
