"""What was held over time, and what was allocated and released."""

from dataclasses import replace

from reportgen.analysis.topics.memory.binned_history import (
    HISTORY_BINS,
    BinnedHistory,
    bin_flows,
    levels_by_function,
)
from reportgen.analysis.topics.memory.tables import bytes_by_function
from reportgen.analysis.topics.memory.wording import format_bytes
from reportgen.model.columns import Array
from reportgen.sections.blocks import CategoryChart, ChartPanel, Series, TimeChart
from reportgen.sections.colours import BLUE, GREY, ORANGE, OTHER
from reportgen.sections.context import Context
from reportgen.sections.topics.memory.views import PoolView
from reportgen.units import format_value

ALLOCATED_COLOUR, RELEASED_COLOUR = ORANGE, BLUE
_MAX_HOLDERS = 6
_MAX_BARS = 5
# By column of the table of lines.
_SUMMARIES = {
    "peak_bytes": ("Who held the memory", "What each function's allocations held at the peak."),
    "unreleased_bytes": ("Who holds the memory", "What each function has not released."),
    "total_bytes": ("Who allocated most", "The sizes of each function's allocations, added up."),
}


def _colour(context: Context, holder: str) -> str:
    is_function = not holder.startswith("[") or holder.startswith("[unknown]")
    return context.colours.function(holder) if is_function else GREY


def summary_panels(context: Context) -> list[ChartPanel]:
    """For the first screen of a run that measured nothing but memory."""
    rows = context.table("memory_lines")
    panels: list[ChartPanel] = []
    for key, (title, caption) in _SUMMARIES.items():
        if rows.empty or (key == "unreleased_bytes" and panels):
            continue
        sums = bytes_by_function(context.analysis, key)
        if len(top := sums[sums > 0].nlargest(_MAX_BARS)):
            colours = [_colour(context, name) for name in top.index]
            chart = CategoryChart("bars", "bytes", [*top.index], top.tolist(), colours, caption)
            panels.append(ChartPanel(f"summary-{key}", title, {(): [chart]}))
    return panels


def _holder_series(context: Context, history: BinnedHistory) -> list[Series]:
    """The functions that hold most at some time, and the rest."""
    if (split := levels_by_function(context.analysis, history, _MAX_HOLDERS)) is None:
        return [Series("In use", history.level.tolist(), BLUE)]
    levels, rest = split
    series = [Series(name, held.tolist(), _colour(context, name)) for name, held in levels.items()]
    return [*series, Series("Other", rest.tolist(), OTHER)] if rest.any() or not series else series


def _chart(view: PoolView, edges: Array, series: list[Series], caption: str) -> TimeChart:
    unit, divisor, counts = view.axis
    if counts:
        caption += f" The recording has no clock: the axis counts {counts}."
    return TimeChart(
        "bytes", "In use", (edges / divisor).tolist(), series, caption=caption, edge_unit=unit
    )


def usage_chart(context: Context, view: PoolView) -> TimeChart | None:
    if not (history := view.history):
        return None
    unit, divisor, counts = view.axis
    length = format_value((history.edges[1] - history.edges[0]) / divisor, unit)
    caption = f"{view.title}: the most that was seen in each of {HISTORY_BINS} steps"
    caption += "." if counts else f" of {length}."
    if history.is_complete:
        caption += " What a library allocates counts for the function that called it."
    if view.pool.members == 1 and history.level.max() < view.pool.peak:
        caption += f" The peak of {format_bytes(view.pool.peak)} fell between two readings."
    chart = _chart(view, history.edges, _holder_series(context, history), caption)
    return replace(chart, tall=True)


def flow_chart(view: PoolView) -> TimeChart | None:
    whole, history = view.pool.history, view.history
    if not (whole and history) or (flows := bin_flows(whole, history)) is None:
        return None
    edges, allocated, released = flows
    series = [
        Series("+ Allocated", allocated.tolist(), ALLOCATED_COLOUR),
        Series("\N{MINUS SIGN} Released", (-released).tolist(), RELEASED_COLOUR),
    ]
    caption = f"{view.title} in {len(edges) - 1} steps: allocations up, releases down."
    return replace(_chart(view, edges, series, caption), axis="Per step", stacked=False)
