"""Which runs and sections a PDF has. One of several runs gets only what bears on its answer."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from reportgen.analysis.report import Report
from reportgen.analysis.run_report import RunReport
from reportgen.sections.blocks import Findings, Page, Section, Text
from reportgen.sections.catalogue import SECTION_IDS, SECTIONS
from reportgen.sections.core.overview import diagnostics_of_pageless_runs

# Further runs have their row in the overview, or a long series would fill hundreds of pages.
_MAX_PRINTED_RUNS = 8
# One picture of more runs than this is a page of stripes.
_MAX_RUNS_IN_A_TIMELINE = 3
_OPENING_IDS = {spec.id for spec in SECTIONS if spec.is_opening}
_IN_BRIEF = "in brief; the HTML report has all sections"
_STUDY_NOTE = "On paper, only the largest run of the first and of the last revision has pages."
_LIMIT_NOTE = f"On paper, only the {_MAX_PRINTED_RUNS} runs that matter most have pages."


def runs_by_anchor(report: Report) -> dict[str, RunReport]:
    return {f"run{number}": run for number, run in enumerate(report.runs, 1)}


def _passed_over_in_study(report: Report) -> set[RunReport]:
    """All of a study's runs but those at the end of its leading curves."""
    curves = report.study.curves if report.study and not report.comparison else ()
    if not any(curve.series.is_curve for curve in curves):
        return set()
    from reportgen.analysis.scaling.verdict import leading_curves

    ends = {m.report for one in leading_curves(curves) for m in one.series.by_size[one.sizes[-1]]}
    return {member.report for curve in curves for member in curve.series.members} - ends


def _cited_sections(page: Page) -> Iterator[str]:
    for section in page.sections:
        for block in section.blocks:
            if isinstance(block, Findings):
                yield from (finding.evidence.section for finding in block.items)


def _keep_sections(page: Page, ids: set[str]) -> Page:
    return replace(
        page,
        sections=[one for one in page.sections if one.id in ids],
        unprinted=[one.id for one in page.sections if one.id not in ids],
    )


def _in_brief(page: Page, *, is_baseline: bool) -> Page:
    """The page with its summary, its findings and their evidence, and its leading sections."""
    kept = {"summary", "findings", *(["diagnostics"] if page.has_warnings else [])}
    if not is_baseline:
        further = [one.id for one in page.sections if one.id not in _OPENING_IDS]
        # Someone asked for a plug-in's section, and for a note in one.
        wanted = [id for id in further if id not in SECTION_IDS or id in page.style.notes]
        kept |= {*_OPENING_IDS, *further[:1], "hotspots", *_cited_sections(page), *wanted}
    subtitle = f"{page.subtitle} · {_IN_BRIEF}"
    return replace(_keep_sections(page, kept), subtitle=subtitle, absent=())


def _with_warnings_of(overview: Page, runs: Sequence[RunReport]) -> Page:
    others = [one for one in overview.sections if one.id != "diagnostics"]
    return replace(overview, sections=[*others, *diagnostics_of_pageless_runs(runs)])


def _with_note(overview: Page, note: str) -> Page:
    """The note stands with the list of runs."""
    place = "runs" if overview.has("runs") else "summary"

    def noted(section: Section) -> Section:
        return replace(section, blocks=[*section.blocks, Text((note,))])

    return replace(overview, sections=[noted(s) if s.id == place else s for s in overview.sections])


def printed_pages(report: Report, pages: Sequence[Page]) -> list[Page]:
    """The pages to print. Sections that the user chose are all printed."""
    if len(pages) < 2:
        return list(pages)
    runs, passed_over = runs_by_anchor(report), _passed_over_in_study(report)
    own = [page for page in pages if page.anchor in runs]
    wanted = [page for page in own if runs[page.anchor] not in passed_over]
    leading = sorted(wanted, key=lambda page: page.priority)[:_MAX_PRINTED_RUNS]
    anchors = {page.anchor for page in leading}
    printed = [page for page in wanted if page.anchor in anchors]
    is_chosen = report.style.sections is not None
    if not is_chosen:
        baseline = report.comparison.sides.baseline if report.comparison else ()
        printed = [_in_brief(one, is_baseline=runs[one.anchor] in baseline) for one in printed]
    if (overview := pages[0]).anchor in runs:
        return printed or own[:1]
    if len(own) > _MAX_RUNS_IN_A_TIMELINE and not is_chosen:
        overview = _keep_sections(overview, {one.id for one in overview.sections} - {"timeline"})
    if len(printed) < len(own):
        overview = _with_note(overview, _LIMIT_NOTE if len(wanted) > len(printed) else _STUDY_NOTE)
    if any(page.has_warnings for page in own if page.anchor not in anchors):
        overview = _with_warnings_of(overview, [runs[one] for one in runs if one not in anchors])
    return [overview, *printed]


def with_guides_once(pages: Sequence[Page]) -> Iterator[Page]:
    """How to read a section is printed where the section first occurs."""
    seen = set[str]()
    for page in pages:
        sections = [replace(one, help="") if one.help in seen else one for one in page.sections]
        seen.update(one.help for one in sections)
        yield replace(page, sections=sections)
