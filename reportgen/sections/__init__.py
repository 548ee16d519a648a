"""From tables to the blocks of a report."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module
from operator import attrgetter

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.parallel import is_parallel, uses_resources
from reportgen.analysis.report import Report, RunReport
from reportgen.model.schema import Level
from reportgen.sections.blocks import Absent, CleanHtml, Page, Section, TimelineSource
from reportgen.sections.charts import charts_section
from reportgen.sections.colours import Colours
from reportgen.sections.context import Context
from reportgen.sections.devices import devices_section
from reportgen.sections.functions import functions_section
from reportgen.sections.hotspots import hotspots_section
from reportgen.sections.information import diagnostics_section, information_section, start_date
from reportgen.sections.overview import overview_section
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


def _overview_page(report: Report, contexts: Sequence[Context], pages: Sequence[Page]) -> Page:
    sections = [overview_section(report.runs, [page.anchor for page in pages])]
    if report._study:
        from reportgen.sections.scaling.section import with_scaling

        sections = with_scaling(sections, report._study, report.aggregate, contexts[0].colours)
    timed = [
        (page.anchor, context.events, offset or 0)
        for page, context, offset in zip(pages, contexts, report._alignment.offsets_ns, strict=True)
        if context.events
    ]
    if len(timed) > 1:
        runs = [(events, offset) for _, events, offset in timed]
        sections.append(timeline_section(runs, contexts[0].colours, report._alignment.description))
    return Page(
        "overview",
        "All runs",
        counted(len(pages), "run"),
        sections,
        diagnostics=sum(page.diagnostics for page in pages),
        has_warnings=any(page.has_warnings for page in pages),
        data={"timeline": [{"anchor": anchor, "offset": offset} for anchor, _, offset in timed]},
    )


def build_pages(report: Report) -> list[Page]:
    """A page for each run, after an overview if there are several."""
    colours = Colours()
    contexts = [Context(run, report.aggregate, colours) for run in report.runs]
    pages = [_run_page(context, f"run{number}") for number, context in enumerate(contexts, 1)]
    if len(pages) > 1:
        pages.insert(0, _overview_page(report, contexts, pages))
    if report._notes.html:
        sections = list(pages[0].sections)
        sections.insert(
            1 if len(pages) > 1 else 2,
            Section("notes", "Notes", "", [CleanHtml(report._notes.html)]),
        )
        pages[0] = replace(pages[0], sections=sections)
    return pages
