"""From tables to the blocks of a report."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from reportgen.analysis.report import Report, RunReport
from reportgen.model.schema import Level
from reportgen.sections.blocks import Absent, CleanHtml, Page, Section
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
from reportgen.units import counted

__all__ = ["build_pages", "sections_of"]

# In the order of the report. None is for a section whose absence another one already names.
SECTIONS: tuple[Callable[[Context], Section | Absent | None], ...] = (
    summary_section,
    findings_section,
    hotspots_section,
    functions_section,
    charts_section,
    devices_section,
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
        {"profile": profile_data(context)} if metric else {},
    )


def build_pages(report: Report) -> list[Page]:
    """A page for each run, after an overview if there are several."""
    colours = Colours()
    anchors = [f"run{number}" for number in range(1, len(report.runs) + 1)]
    pages = [
        _run_page(Context(run, report.aggregate, colours), anchor)
        for run, anchor in zip(report.runs, anchors, strict=True)
    ]
    if len(pages) > 1:
        overview = Page(
            "overview",
            "All runs",
            counted(len(pages), "run"),
            [overview_section(report.runs, anchors)],
            diagnostics=sum(page.diagnostics for page in pages),
            has_warnings=any(page.has_warnings for page in pages),
        )
        pages.insert(0, overview)
    if report._notes.html:
        sections = list(pages[0].sections)
        sections.insert(2, Section("notes", "Notes", "", [CleanHtml(report._notes.html)]))
        pages[0] = replace(pages[0], sections=sections)
    return pages
