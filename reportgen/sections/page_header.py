"""Page headers, which a full report and a brief share."""

from reportgen.analysis.report import Report
from reportgen.model.schema import Level
from reportgen.sections.blocks import Page
from reportgen.sections.context import Context
from reportgen.units import format_count


def run_page_header(context: Context, anchor: str) -> Page:
    """A run's page, still without sections."""
    run, levels = context.report, context.table("diagnostics")["level"]
    facts = [run.format, run.summary["synthetic"] and "synthetic data"]
    return Page(
        anchor,
        run.title,
        " · ".join(filter(None, facts)),
        [],
        diagnostics=len(levels),
        has_warnings=bool((levels != Level.INFO).any()),
    )


def overview_page_header(report: Report) -> Page:
    """The page of all runs, still without sections."""
    levels = [level for run in report.runs for level in run.tables["diagnostics"]["level"]]
    return Page(
        "overview",
        "Comparison" if report.comparison else "All runs",
        format_count(len(report.runs), "run"),
        [],
        diagnostics=len(levels),
        has_warnings=any(level != Level.INFO for level in levels),
    )
