"""The brief for stakeholders. Every part has a limit, so that it fits two pages for any input."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from reportgen.analysis.checks import describe_settings, tally, worst_first
from reportgen.analysis.findings import Finding
from reportgen.analysis.prose import plain
from reportgen.analysis.report import Report, headline_of
from reportgen.model.schema import Level
from reportgen.sections.blocks import Block, CleanHtml, Findings, Page, Points, Section, Text
from reportgen.sections.brief.openings import opening_of
from reportgen.sections.tailoring import tailored
from reportgen.units import counted, shorten

# The findings, failures and warnings that are shown of each, and where several kinds compete.
_MOST, _MOST_IF_CROWDED = 3, 2
_LONGEST_POINT = 220
_LONGEST_NAME, _LONGEST_SENTENCES = 80, 420
_LINES_OF_NOTES, _LETTERS_A_LINE = 10, 110


def _clipped(finding: Finding) -> Finding:
    def clip(prose: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(
            p if len(p) <= _LONGEST_SENTENCES else shorten(p, _LONGEST_SENTENCES) for p in prose
        )

    title, measured, step = map(clip, (finding.title, finding.measured, finding.next_step))
    assumption = shorten(finding.assumption, _LONGEST_POINT)
    return replace(
        finding, title=title, measured=measured, next_step=step, assumption=assumption, sample=""
    )


def _findings_section(findings: Sequence[Finding], about: str, most: int) -> Section:
    shown = [_clipped(finding) for finding in findings[:most]]
    if len(findings) > len(shown):
        about += f" The {len(shown)} most valuable of {len(findings):,} findings."
    blocks: list[Block] = [Findings(shown)] if shown else [Text(("No findings.",))]
    return Section("findings", "Findings", "", [*blocks, *([Text((about.strip(),))] * bool(about))])


def _points(texts: Sequence[str], noun: str, most: int) -> list[Block]:
    blocks: list[Block] = [Points([shorten(text, _LONGEST_POINT) for text in texts[:most]])]
    if len(texts) > most:
        rest = counted(len(texts) - most, f"more {noun}")
        blocks.append(Text((f"The full report has {rest}.",)))
    return blocks


def _checks(report: Report, most: int) -> Iterator[Section]:
    if checks := worst_first(report._checks):
        failed = [
            f"{check.name}: {plain(check.message)}" for check in checks if check.outcome != "passed"
        ]
        blocks: list[Block] = [Text((tally(checks),), "plain")]
        blocks += _points(failed, "check", most) if failed else []
        if settings := plain(describe_settings(report._gate.settings)):
            blocks.append(Text((shorten(settings, _LONGEST_SENTENCES),)))
        yield Section("budgets", "Checks", "", blocks)


def _warnings(report: Report) -> list[str]:
    found = list(report._comparison.cautions) if report._comparison else []
    found += report._study.notes if report._study else []
    for run in report.runs:
        if len(rows := run.tables["diagnostics"]):
            rows = rows[rows["level"] != Level.INFO]
            found += [
                f"{shorten(source, _LONGEST_NAME)}: {message}"
                for source, message in zip(rows["source"], rows["message"], strict=True)
            ]
    return list(dict.fromkeys(found))


def _lines(html: str) -> float:
    """About how many lines of paper some notes take."""
    if "<img" in html:
        return float("inf")
    blocks = len(re.findall(r"<(?:h\d|hr|pre|table|blockquote)\b", html))
    pieces = re.split(r"\n|<(?:br|p|li|dd|dt|tr)\b[^>]*>", html)
    letters = [len(re.sub("<[^>]*>", "", piece)) for piece in pieces]
    return 2 * blocks + sum(count // _LETTERS_A_LINE + (1 if count else 0.5) for count in letters)


def _notes_that_fit(report: Report) -> tuple[dict[str, str], bool]:
    """By section, with the report's own under "", and whether some do not fit."""
    ids = ("summary", "budgets", "findings", "notes", "diagnostics")
    given = {"": report._notes.html} | {id: report._style.notes.get(id, "") for id in ids}
    kept, room = {}, float(_LINES_OF_NOTES)
    for id, html in given.items():
        if html and _lines(html) <= room:
            kept[id], room = html, room - _lines(html)
    return kept, len(kept) < sum(map(bool, given.values()))


def brief_page(report: Report) -> Page:
    opening, warnings = opening_of(report), _warnings(report)
    notes, lacks_notes = _notes_that_fit(report)
    most = _MOST if bool(warnings) + bool(notes) + (not report.passed) < 2 else _MOST_IF_CROWDED
    summary = opening.summary
    if not report._comparison and any(check.kind == "evidence" for check in report._checks):
        headline = Text((shorten(plain(headline_of(report)), _LONGEST_POINT),), "verdict")
        summary = replace(summary, blocks=[headline, *summary.blocks])
    sections = [summary, *_checks(report, most)]
    if opening.findings is not None:
        sections.append(_findings_section(opening.findings, opening.about_findings, most))
    if "" in notes:
        sections.append(Section("notes", "Notes", "", [CleanHtml(notes[""])]))
    if warnings:
        sections.append(Section("diagnostics", "Warnings", "", _points(warnings, "warning", most)))
    page = replace(
        opening.frame,
        name=shorten(opening.frame.name, _LONGEST_NAME),
        sections=sections,
        diagnostics=len(warnings),
        has_warnings=bool(warnings),
        closing="This is a brief. The full report has the evidence, all tables and the timelines"
        + (", and the notes that are too long for a brief." if lacks_notes else "."),
    )
    return tailored(replace(report, _style=replace(report._style, notes=notes)), page)
