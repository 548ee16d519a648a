"""Pages as the house style asks for them: its sections, its notes and its thresholds."""

from collections.abc import Iterator
from dataclasses import replace

from reportgen.analysis.core.style import Style
from reportgen.analysis.report import Report
from reportgen.sections.blocks import CleanHtml, Findings, Page, Section, Text

_REQUIRED_SECTION_NOTE = "This section was not chosen. It stands here because it holds {}."


def is_section_chosen(style: Style, id: str) -> bool:
    if style.sections is None or id in style.sections:
        return True
    return id == "key-figures" and "summary" in style.sections


def _required_sections(report: Report, page: Page) -> dict[str, str]:
    """By id, the sections that no choice can hide, and what they hold."""
    kept = {"diagnostics": "warnings"} if page.has_warnings else {}
    if not report.passed:
        kept["budgets"] = "a failed check"
    if page.anchor == "overview":
        comparison, study = report.comparison, report.study
        if (comparison and comparison.cautions) or (study and study.notes):
            kept["summary"] = "cautions"
        if comparison and not report.passed:
            kept["summary"] = "a failed check"
    return kept


def _chosen_sections(report: Report, page: Page) -> Iterator[Section]:
    order, by_id = report.style.sections, {section.id: section for section in page.sections}
    if order is None:
        yield from page.sections
        return
    # Where the key figures have no place of their own, they end the summary.
    if "summary" in order and "key-figures" not in order and (figures := by_id.get("key-figures")):
        by_id["summary"] = replace(
            by_id["summary"], blocks=[*by_id["summary"].blocks, *figures.blocks]
        )
    yield from (by_id[id] for id in order if id in by_id)
    for id, cause in _required_sections(report, page).items():
        if id in by_id and id not in order:
            yield replace(
                by_id[id], blocks=[Text((_REQUIRED_SECTION_NOTE.format(cause),)), *by_id[id].blocks]
            )


def _with_thresholds(section: Section, style: Style, *, is_of_study: bool) -> Section:
    if not style.thresholds.given:
        return section
    from reportgen.analysis.scaling.rules import STUDY_RULES

    study_ids = {rule.id for rule in STUDY_RULES}
    ids = [id for id in style.thresholds.given if (id in study_ids) == is_of_study]
    if not (words := style.thresholds.in_words(ids)):
        return section
    if any(isinstance(block, Findings) for block in section.blocks):
        return replace(section, blocks=[*section.blocks, Text((words,))])
    # The usual sentence would claim that every check was passed.
    return replace(section, blocks=[Text((f"No findings under the thresholds in force. {words}",))])


def _annotate_section(report: Report, page: Page, section: Section) -> Section:
    style = report.style
    if section.id in ("findings", "study-findings"):
        in_study = bool(report.study and report.study.curves) and page.anchor == "overview"
        if report.comparison:
            in_study = section.id == "study-findings"
        section = _with_thresholds(section, style, is_of_study=in_study)
    if not (html := style.notes.get(section.id)):
        return section
    return section.with_opening(CleanHtml(html, is_aside=True))


def apply_house_style(report: Report, page: Page) -> Page:
    sections = [
        _annotate_section(report, page, section) for section in _chosen_sections(report, page)
    ]
    return replace(page, sections=sections, style=report.style)
