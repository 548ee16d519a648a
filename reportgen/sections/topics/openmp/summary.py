"""The first screen's chart of how many threads worked at once."""

from reportgen.analysis.topics.openmp.totals import team_usage
from reportgen.sections.blocks import CategoryChart, Chart, ChartPanel, Series, StackedChart
from reportgen.sections.colours import BLUE
from reportgen.sections.context import Context
from reportgen.sections.core.parts import SummaryPart
from reportgen.units import format_count

_MAX_BARS = 6


def _team_usage_panel(context: Context) -> ChartPanel | None:
    usage = team_usage(context.analysis)
    if usage is None or usage.empty:
        return None
    caption = "The time in which this many threads of a process did effective work at once."
    if len(usage) > _MAX_BARS:
        series = [Series("Time", usage.tolist(), BLUE)]
        chart: Chart = StackedChart(
            "columns", "s", "Threads", [*map(str, usage.index)], series, caption
        )
    else:
        labels = [format_count(threads, "thread") for threads in usage.index]
        chart = CategoryChart("bars", "s", labels, usage.tolist(), [BLUE] * len(labels), caption)
    return ChartPanel("summary-team-usage", "Team usage", {(): [chart]})


def summary_part(context: Context) -> SummaryPart:
    return SummaryPart(leading_panels=[_team_usage_panel(context)])
