"""From tables to the blocks of a report."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from reportgen.analysis.core.prose import Name
from reportgen.analysis.notable_runs import RunChoice, choose_runs
from reportgen.analysis.report import Report
from reportgen.analysis.run_report import RunReport
from reportgen.sections.apply_style import apply_house_style, is_section_chosen
from reportgen.sections.blocks import Absent, CleanHtml, Page, Section, Text, TimelineSource
from reportgen.sections.catalogue import (
    is_profile,
    make_section,
    profile_parts,
    sections_of,
    specs_of,
)
from reportgen.sections.colours import Colours
from reportgen.sections.context import Context
from reportgen.sections.core.checks import budgets_section
from reportgen.sections.core.my_code import leading_modules
from reportgen.sections.core.overview import diagnostics_of_pageless_runs, overview_section
from reportgen.sections.core.profile_data import profile_data
from reportgen.sections.digest import Digest, build_digest
from reportgen.sections.page_header import overview_page_header, run_page_header
from reportgen.sections.timeline.section import timeline_section

__all__ = ["build_pages", "sections_of"]

_MAX_FAILED_RUNS = 3
_NO_SECTIONS_NOTE = "These runs have data for none of the sections that were chosen: {}."


def _run_page(report: Report, context: Context, anchor: str) -> Page:
    metric, wants = context.analysis.primary, partial(is_section_chosen, report.style)
    # The costliest modules get the first colours.
    for module in [
        *leading_modules(context.analysis),
        *context.table("modules", metric).get("module", ()),
    ]:
        context.colours.module(module if isinstance(module, str) else "")
    specs = [
        spec for spec in specs_of(context.report) if wants(spec.id) or spec.id == "diagnostics"
    ]
    built = [spec.build_for(context) for spec in specs]
    shows_profile = metric and (wants("hotspots") or wants("functions"))
    events = context.events if wants("timeline") else None
    return replace(
        run_page_header(context, anchor),
        sections=[section for section in built if isinstance(section, Section)],
        absent=[section for section in built if isinstance(section, Absent)]
        if is_profile(context.analysis)
        else [],
        data={
            "profile": profile_data(context) | profile_parts(context) if shows_profile else None,
            "timeline": [{"anchor": anchor, "offset": 0}],
        },
        timeline=TimelineSource(events, context.colours) if events else None,
    )


def _with_study(report: Report, sections: list[Section], colours: Colours) -> list[Section]:
    if not report.study:
        return sections
    from reportgen.sections.scaling.section import with_scaling

    return with_scaling(sections, report.study, report.aggregate, colours)


def _candidate_source_data(pages: list[Page]) -> dict[str, object] | None:
    """The last page's source data, so that a comparison links to the candidate's listings."""
    listed = [(page, one) for page in pages[-1:] for one in page.sections if "source" in one.data]
    return next(
        ({**one.data["source"], "elsewhere": f"{page.anchor}-{one.id}"} for page, one in listed),
        None,
    )


def _overview_page(
    report: Report,
    digest: Digest,
    choice: RunChoice,
    pages: Mapping[Context, Page],
    colours: Colours,
) -> Page:
    anchors = {context.report: page.anchor for context, page in pages.items()}
    alignment = report.alignment
    offsets = dict(zip(report.runs, alignment.offsets_ns, strict=True))
    timed = [
        (page.anchor, page.timeline.events, offsets[context.report] or 0)
        for context, page in pages.items()
        if page.timeline
    ]
    runs = [(events, offset) for _, events, offset in timed]
    timeline = []
    if len(runs) > 1:
        content = timeline_section(runs, colours, alignment.description)
        timeline.append(make_section("timeline", content.help, content.blocks))
    if report.comparison:
        from reportgen.sections.compare.page import comparison_sections

        sections = comparison_sections(
            report, digest, anchors, timeline, partial(_with_study, report, colours=colours)
        )
    else:
        overview = overview_section(report, choice, anchors)
        sections = _with_study(report, [overview], colours) + timeline
        if digest.runs:
            sections[0] = replace(sections[0], blocks=[*digest.opening_blocks, *sections[0].blocks])
        sections += diagnostics_of_pageless_runs([run for run in report.runs if run not in anchors])
    failed = [
        Text((Name(name), f": {cause}"), "verdict")
        for name, cause in digest.failed_runs[:_MAX_FAILED_RUNS]
    ]
    if sections and failed:
        sections = [replace(sections[0], blocks=[*failed, *sections[0].blocks]), *sections[1:]]
    places = [{"anchor": anchor, "offset": offset} for anchor, _, offset in timed]
    source = _candidate_source_data(list(pages.values())) if report.comparison else None
    data = {"timeline": places, **({"source": source} if source else {})}
    return replace(overview_page_header(report), sections=sections, data=data)


def _with_section(page: Page, position: int, section: Section) -> Page:
    return replace(page, sections=[*page.sections[:position], section, *page.sections[position:]])


def _with_report_sections(report: Report, digest: Digest, page: Page) -> Page:
    """The first page with the sections that concern the whole report."""
    if report.notes.html:
        notes = make_section("notes", "", [CleanHtml(report.notes.html)])
        page = _with_section(page, 1 if len(report.runs) > 1 else 2, notes)
    if report.checks and not report.comparison:
        page = _with_section(page, 1, budgets_section(digest))
        if digest.outcome == "invalid":
            first, *others = page.sections
            first = replace(first, blocks=[Text(digest.headline, "verdict"), *first.blocks])
            page = replace(page, sections=[first, *others])
    return apply_house_style(report, page)


def _full_pages(report: Report, digest: Digest) -> list[Page]:
    colours, choice = Colours(), choose_runs(report)
    wanted = {run: priority for priority, run in enumerate(choice.paged)}

    def page_of(run: RunReport, number: int) -> tuple[Context, Page]:
        context = Context(run, report.aggregate, colours)
        return context, replace(_run_page(report, context, f"run{number}"), priority=wanted[run])

    built = [page_of(run, number) for number, run in enumerate(report.runs, 1) if run in wanted]
    if len(report.runs) == 1:
        return [_with_report_sections(report, digest, built[0][1])]
    pages = {
        context: page for context, one in built if (page := apply_house_style(report, one)).sections
    }
    overview = _overview_page(report, digest, choice, pages, colours)
    return [_with_report_sections(report, digest, overview), *pages.values()]


def build_pages(report: Report) -> list[Page]:
    """A page for each run, after an overview if there are several; or the one page of a brief.

    Of many runs, only the typical and the outlying ones have a page.
    """
    digest = build_digest(report)
    if report.style.audience == "brief":
        from reportgen.sections.brief import brief_page

        pages = [brief_page(report, digest)]
    else:
        pages = _full_pages(report, digest)
    nothing = Text((_NO_SECTIONS_NOTE.format(", ".join(report.style.sections or ())),), "plain")
    return [page for page in pages if page.sections] or [
        replace(pages[0], sections=[make_section("summary", "", [nothing])])
    ]
