"""From tables to the blocks of a report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from operator import attrgetter

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.parallel import is_parallel, uses_resources
from reportgen.analysis.report import Report, RunReport
from reportgen.model.schema import Level
from reportgen.sections.blocks import Absent, CleanHtml, Page, Section, TimelineSource
from reportgen.sections.charts import charts_section
from reportgen.sections.checks import budgets_section
from reportgen.sections.colours import Colours
from reportgen.sections.context import Context
from reportgen.sections.devices import devices_section
from reportgen.sections.functions import functions_section
from reportgen.sections.hotspots import hotspots_section
from reportgen.sections.information import diagnostics_section, information_section, start_date
from reportgen.sections.overview import has_page, overview_section, unpaged_diagnostics
from reportgen.sections.profile_data import profile_data
from reportgen.sections.summary import findings_section, summary_section
from reportgen.sections.timeline.section import run_timeline_section, timeline_section
from reportgen.units import counted

__all__ = ["build_pages", "sections_of"]

Build = Callable[[Context], Section | Absent | None]


def _where(applies: Callable[[Analysed], bool], module: str, otherwise: Absent | None) -> Build:
    """A section whose module is imported only for the runs that it concerns."""

    def build(context: Context) -> Section | Absent | None:
        if not applies(context.analysed):
            return otherwise
        section: Build = import_module(f"{__name__}.{module}").section
        return section(context)

    return build


_HAS_MPI, _HAS_OPENMP = attrgetter("has_mpi"), attrgetter("has_openmp")
# In the order of the report. None is for a section whose absence another one already names.
SECTIONS: tuple[Build, ...] = (
    summary_section,
    findings_section,
    _where(is_parallel, "efficiency", None),
    _where(_HAS_MPI, "mpi.calls", Absent("MPI", "mpirun eztrace -t openmpi ./app, or Score-P")),
    _where(_HAS_MPI, "mpi.traffic", None),
    _where(_HAS_MPI, "mpi.waits", None),
    _where(_HAS_OPENMP, "openmp.regions", Absent("OpenMP", "eztrace -t openmp ./app, or Score-P")),
    hotspots_section,
    functions_section,
    run_timeline_section,
    charts_section,
    devices_section,
    _where(uses_resources, "resources", None),
    information_section,
    diagnostics_section,
)


def sections_of(run: RunReport) -> Sequence[Section]:
    return _run_page(Context(run, "sum", Colours()), "run").sections


def _run_page(context: Context, anchor: str) -> Page:
    run, metric = context.report, context.analysed.primary
    # The costliest modules get the first colours.
    for module in context.table("modules", metric).get("module", ()):
        context.colours.module(module if isinstance(module, str) else "")
    built = [build(context) for build in SECTIONS]
    diagnostics = context.table("diagnostics")
    facts = [
        run.format,
        start_date(context),
        "synthetic data" if run.summary["synthetic"] else None,
    ]
    return Page(
        anchor,
        run.name,
        " · ".join(filter(None, facts)),
        [section for section in built if isinstance(section, Section)],
        [section for section in built if isinstance(section, Absent)],
        len(diagnostics),
        bool((diagnostics["level"] != Level.INFO).any()),
        {
            "profile": profile_data(context) if metric else None,
            "timeline": [{"anchor": anchor, "offset": 0}],
        },
        TimelineSource(context.events, context.colours) if context.events else None,
    )


def _with_study(report: Report, sections: list[Section], colours: Colours) -> list[Section]:
    if not report._study:
        return sections
    from reportgen.sections.scaling.section import with_scaling

    return with_scaling(sections, report._study, report.aggregate, colours)


def _overview_page(report: Report, pages: Mapping[Context, Page], colours: Colours) -> Page:
    anchors = {context.report: page.anchor for context, page in pages.items()}
    alignment = report._alignment
    offsets = dict(zip(report.runs, alignment.offsets_ns, strict=True))
    timed = [(one, one.events, offsets[one.report] or 0) for one in pages if one.events]
    runs = [(events, offset) for _, events, offset in timed]
    timeline = [timeline_section(runs, colours, alignment.description)] if len(runs) > 1 else []
    if report._comparison:
        from reportgen.sections.compare.page import comparison_sections

        sections = comparison_sections(
            report, anchors, timeline, partial(_with_study, report, colours=colours)
        )
    else:
        overview = overview_section(report.runs, [anchors.get(run) for run in report.runs])
        sections = _with_study(report, [overview], colours) + timeline
        sections += unpaged_diagnostics(report.runs)
    levels = [level for run in report.runs for level in run.tables["diagnostics"]["level"]]
    return Page(
        "overview",
        "Comparison" if report._comparison else "All runs",
        counted(len(report.runs), "run"),
        sections,
        diagnostics=len(levels),
        has_warnings=any(level != Level.INFO for level in levels),
        data={"timeline": [{"anchor": pages[one].anchor, "offset": at} for one, _, at in timed]},
    )


def _with_section(page: Page, position: int, section: Section) -> Page:
    return replace(page, sections=[*page.sections[:position], section, *page.sections[position:]])


def build_pages(report: Report) -> list[Page]:
    """A page for each run, after an overview if there are several.

    Of a comparison's repetitions, only one a side has a page.
    """
    colours, comparison = Colours(), report._comparison
    wanted = comparison.lead.typical if comparison else report.runs
    by_run = {
        context: _run_page(context, f"run{number}")
        for number, run in enumerate(report.runs, 1)
        if run in wanted and has_page(run, report.runs)
        for context in [Context(run, report.aggregate, colours)]
    }
    pages = list(by_run.values())
    if several := len(report.runs) > 1:
        pages.insert(0, _overview_page(report, by_run, colours))
    if report._notes.html:
        notes = Section("notes", "Notes", "", [CleanHtml(report._notes.html)])
        pages[0] = _with_section(pages[0], 1 if several else 2, notes)
    if report._checks and not comparison:
        pages[0] = _with_section(pages[0], 1, budgets_section(report._checks))
    return pages
