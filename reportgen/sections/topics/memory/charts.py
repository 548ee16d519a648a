"""What was held over time, and what was allocated and released."""

from dataclasses import replace

import numpy as np

from reportgen.analysis.topics.memory.binned_history import (
    HISTORY_BINS,
    BinnedHistory,
    max_held_bytes,
)
from reportgen.analysis.topics.memory.sites import allocation_sites
from reportgen.analysis.topics.memory.wording import format_bytes
from reportgen.sections.blocks import CategoryChart, ChartPanel, Series, TimeChart
from reportgen.sections.colours import BLUE, GREY, ORANGE, OTHER
from reportgen.sections.context import Context
from reportgen.sections.topics.memory.views import PoolView
from reportgen.units import format_value

ALLOCATED_COLOUR, RELEASED_COLOUR = ORANGE, BLUE
_MAX_HOLDERS, _MIN_HOLDER_SHARE = 6, 0.01
_BINS_PER_FLOW_STEP = 3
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
        sums = rows[key].astype(float).groupby(rows["name"], sort=False).sum()
        if len(top := sums[sums > 0].nlargest(_MAX_BARS)):
            colours = [_colour(context, name) for name in top.index]
            chart = CategoryChart("bars", "bytes", [*top.index], top.tolist(), colours, caption)
            panels.append(ChartPanel(f"summary-{key}", title, {(): [chart]}))
    return panels


def _holder_series(context: Context, history: BinnedHistory) -> list[Series]:
    """The functions that hold most at some time, and the rest."""
    changes, known = history.changes, allocation_sites(context.analysis)
    if changes is None or not history.is_complete:
        return [Series("In use", history.level.tolist(), BLUE)]
    name = known.places["name"].to_numpy(object)[known.of_stack[changes["stack"]]]
    most = max_held_bytes(changes, name).nlargest(_MAX_HOLDERS)
    series, rest = [], history.level.astype(float)
    for holder in most.index[most >= _MIN_HOLDER_SHARE * history.level.max()]:
        own = changes[name == holder]
        held = np.bincount(own["moment"], own["bytes"], len(history.moments)).cumsum()
        values = np.r_[held, 0][history.moment_of_part]
        series.append(Series(holder, values.tolist(), _colour(context, holder)))
        rest -= values
    return [*series, Series("Other", rest.tolist(), OTHER)] if rest.any() or not series else series


def _chart(view: PoolView, history: BinnedHistory, series: list[Series], caption: str) -> TimeChart:
    unit, divisor, counts = view.axis
    if counts:
        caption += f" The recording has no clock: the axis counts {counts}."
    edges = (history.edges / divisor).tolist()
    return TimeChart("bytes", "In use", edges, series, caption=caption, edge_unit=unit)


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
    return replace(_chart(view, history, _holder_series(context, history), caption), tall=True)


def flow_chart(view: PoolView) -> TimeChart | None:
    whole, history = view.pool.history, view.history
    if not (whole and history) or whole.allocated is None or whole.released is None:
        return None
    history = replace(history, edges=history.edges[::_BINS_PER_FLOW_STEP])
    part = np.searchsorted(history.edges[1:-1], whole.x, "right")
    series = [
        Series(name, (sign * np.bincount(part, amounts, len(history.edges) - 1)).tolist(), colour)
        for name, sign, amounts, colour in (
            ("+ Allocated", 1, whole.allocated, ALLOCATED_COLOUR),
            ("\N{MINUS SIGN} Released", -1, whole.released, RELEASED_COLOUR),
        )
    ]
    caption = f"{view.title} in {len(history.edges) - 1} steps: allocations up, releases down."
    return replace(_chart(view, history, series, caption), axis="Per step", stacked=False)
