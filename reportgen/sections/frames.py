"""What the pages of a full report and of a brief have in common."""

from reportgen.analysis.report import Report
from reportgen.model.schema import Level
from reportgen.sections.blocks import Page, Section
from reportgen.sections.colours import Colours
from reportgen.sections.context import Context
from reportgen.sections.information import start_date
from reportgen.units import counted


def run_frame(context: Context, anchor: str) -> Page:
    """A run's page, still without sections."""
    run, levels = context.report, context.table("diagnostics")["level"]
    facts = [run.format, start_date(context), run.summary["synthetic"] and "synthetic data"]
    return Page(
        anchor,
        run.name,
        " · ".join(filter(None, facts)),
        [],
        diagnostics=len(levels),
        has_warnings=bool((levels != Level.INFO).any()),
    )


def overview_frame(report: Report) -> Page:
    """The page of all runs, still without sections."""
    levels = [level for run in report.runs for level in run.tables["diagnostics"]["level"]]
    return Page(
        "overview",
        "Comparison" if report._comparison else "All runs",
        counted(len(report.runs), "run"),
        [],
        diagnostics=len(levels),
        has_warnings=any(level != Level.INFO for level in levels),
    )


def with_study(report: Report, sections: list[Section], colours: Colours) -> list[Section]:
    if not report._study:
        return sections
    from reportgen.sections.scaling.section import with_scaling

    return with_scaling(sections, report._study, report.aggregate, colours)
