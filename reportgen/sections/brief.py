"""The brief for stakeholders. Every part has a limit, so that it fits two pages for any input."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from reportgen.analysis.check_labels import label_check
from reportgen.analysis.core.prose import Name, Prose, to_plain_text
from reportgen.analysis.findings.finding import Finding
from reportgen.analysis.report import Report
from reportgen.sections.apply_style import apply_house_style
from reportgen.sections.blocks import (
    Block,
    Charts,
    CleanHtml,
    Figures,
    Findings,
    Page,
    Points,
    RunCards,
    Section,
    Text,
)
from reportgen.sections.catalogue import make_section
from reportgen.sections.colours import Colours
from reportgen.sections.context import Context
from reportgen.sections.core.overview import run_card
from reportgen.sections.digest import Digest
from reportgen.sections.page_header import overview_page_header, run_page_header
from reportgen.units import format_count, shorten

_MAX_FIGURES, _MAX_CHARTS, _MAX_CARDS = 5, 2, 4
# How many findings, failed checks and warnings are shown, by how many further things need room.
_MAX_ITEMS = (3, 3, 2, 2, 1)
_MAX_POINT_LENGTH = 220
_MAX_NAME_LENGTH, _MAX_PROSE_LENGTH = 80, 420
_MAX_NOTE_LINES, _CHARACTERS_PER_LINE = 10, 110


def _summary_title(report: Report) -> str:
    if report.comparison or len(report.runs) == 1:
        return "Summary"
    if not (report.study and report.study.curves):
        return "Overview"
    from reportgen.sections.scaling.section import summary_title

    return summary_title(report.study)


def _opening_blocks(report: Report, digest: Digest) -> Iterator[Block]:
    # There is room for one failed run. The others are among the warnings.
    for name, cause in digest.failed_runs[:1]:
        yield Text((Name(name), f": {shorten(cause, _MAX_POINT_LENGTH)}"), "verdict")
    if digest.verdict:
        yield Text(_shorten_prose(digest.headline, _MAX_POINT_LENGTH), "verdict")
    yield from digest.opening_blocks
    yield from filter(None, (digest.bar, digest.facts))
    if (runs := digest.runs) and digest.findings is not None:
        yield RunCards([run_card(run) for run in runs[:_MAX_CARDS]])
        if runs[_MAX_CARDS:]:
            yield Text((f"The full report has all {len(runs):,} runs.",))
    yield from digest.answer_blocks
    if digest.basis:
        yield Text(digest.basis)
    if report.comparison and len(parts := report.comparison.parts) > 1:
        noun = "programs" if any(part.program for part in parts) else "sizes"
        yield Text((f"The full report has all {len(parts)} {noun} that were compared.",))


def _figure_blocks(digest: Digest) -> list[Block]:
    blocks: list[Block] = [Text(_shorten_prose(digest.details), "plain")] if digest.details else []
    figures, charts, note, _ = digest.visuals
    if note:
        blocks.append(Text(note))
    if figures:
        blocks.append(Figures(figures[:_MAX_FIGURES]))
    if digest.causes and digest.causes.items:
        # A cause says in a few lines what the chart of the change would say.
        blocks.append(digest.causes.trimmed(items=2, lines=0, commits=0))
        charts = []
    if digest.runs and digest.findings is not None:
        # The cards have taken their room.
        charts = []
    if charts := charts[:_MAX_CHARTS]:
        blocks.append(Charts([replace(panel, wide=len(charts) == 1) for panel in charts]))
    return blocks


def _shorten_prose(prose: Prose, limit: int = _MAX_PROSE_LENGTH) -> Prose:
    """Names are left to the renderers, which shorten them."""
    return tuple(part if isinstance(part, Name) else shorten(part, limit) for part in prose)


def _shorten_finding(finding: Finding) -> Finding:
    return replace(
        finding,
        title=_shorten_prose(finding.title),
        measured=_shorten_prose(finding.measured),
        next_step=_shorten_prose(finding.next_step),
        assumption=shorten(finding.assumption, _MAX_POINT_LENGTH),
        sample="",
    )


def _findings_sections(digest: Digest, limit: int) -> Iterator[Section]:
    if (findings := digest.findings) is None:
        return
    shown, note = [_shorten_finding(one) for one in findings[:limit]], digest.findings_note
    if len(findings) > limit:
        best = f"The {limit}" if limit > 1 else "The"
        note = f"{note} {best} most valuable of {len(findings):,} findings.".lstrip()
    blocks: list[Block] = [
        Findings(shown, digest.visuals.pictures) if shown else Text((digest.no_findings_text,))
    ]
    yield make_section("findings", "", [*blocks, Text((note,))] if note else blocks)


def _points(texts: Sequence[str], noun: str, limit: int) -> list[Block]:
    blocks: list[Block] = [Points([shorten(text, _MAX_POINT_LENGTH) for text in texts[:limit]])]
    if len(texts) > limit:
        rest = format_count(len(texts) - limit, f"more {noun}")
        blocks.append(Text((f"The full report has {rest}.",)))
    return blocks


def _checks_sections(digest: Digest, limit: int) -> Iterator[Section]:
    if not digest.checks:
        return
    not_passed = [
        f"{label_check(check)}: {to_plain_text(check.message)}"
        for check in digest.checks
        if check.outcome != "passed"
    ]
    blocks: list[Block] = [Text((digest.checks_summary,), "plain")]
    if not_passed:
        blocks += _points(not_passed, "check", limit)
    if settings := to_plain_text(digest.gate_settings):
        blocks.append(Text((shorten(settings, _MAX_PROSE_LENGTH),)))
    yield make_section("budgets", "", blocks, title="Checks")


def _estimate_line_count(html: str) -> float:
    """About how many lines of paper some notes take."""
    if "<img" in html:
        return float("inf")
    blocks = len(re.findall(r"<(?:h\d|hr|pre|table|blockquote)\b", html))
    pieces = re.split(r"\n|<(?:br|p|li|dd|dt|tr)\b[^>]*>", html)
    lengths = [len(re.sub("<[^>]*>", "", piece)) for piece in pieces]
    return 2 * blocks + sum(
        count // _CHARACTERS_PER_LINE + (1 if count else 0.5) for count in lengths
    )


def _notes_that_fit(report: Report) -> tuple[dict[str, str], bool]:
    """The notes by section, with the report's own under "", and whether some were left out."""
    ids = ("summary", "budgets", "findings", "notes", "diagnostics")
    given = {"": report.notes.html} | {id: report.style.notes.get(id, "") for id in ids}
    kept, room = {}, float(_MAX_NOTE_LINES)
    for id, html in given.items():
        if html and _estimate_line_count(html) <= room:
            kept[id], room = html, room - _estimate_line_count(html)
    return kept, len(kept) < sum(map(bool, given.values()))


def _page_header(report: Report) -> Page:
    if len(report.runs) > 1:
        return overview_page_header(report)
    return run_page_header(Context(report.runs[0], report.aggregate, Colours()), "run1")


def brief_page(report: Report, digest: Digest) -> Page:
    header, warnings = _page_header(report), [*digest.cautions, *digest.warnings]
    notes, lacks_notes = _notes_that_fit(report)
    has_two_headlines = bool(digest.verdict or digest.failed_runs)
    limit = _MAX_ITEMS[sum(map(bool, (warnings, notes, not report.passed, has_two_headlines)))]
    # A run's findings come before its figures.
    opening, figures = list(_opening_blocks(report, digest)), _figure_blocks(digest)
    is_single = len(report.runs) == 1
    summary = opening if is_single else opening + figures
    sections = [
        make_section("summary", "", summary, title=_summary_title(report)),
        *_checks_sections(digest, limit),
        *_findings_sections(digest, limit),
    ]
    if is_single and figures:
        sections.append(make_section("key-figures", "", figures))
    if "" in notes:
        sections.append(make_section("notes", "", [CleanHtml(notes[""])]))
    if warnings:
        blocks = _points(warnings, "warning", limit)
        sections.append(make_section("diagnostics", "", blocks, title="Warnings"))
    page = replace(
        header,
        name=shorten(header.name, _MAX_NAME_LENGTH),
        sections=sections,
        diagnostics=len(warnings),
        has_warnings=bool(warnings),
        closing="This is a brief. The full report has the evidence, all tables and the timelines"
        + (", and the notes that are too long for a brief." if lacks_notes else "."),
    )
    return apply_house_style(replace(report, style=replace(report.style, notes=notes)), page)
