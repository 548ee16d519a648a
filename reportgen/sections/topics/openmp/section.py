"""Parallel regions, their segments, and where their threads lose time."""

import pandas as pd

from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.openmp.categories import LOSSES, TimeCategory
from reportgen.analysis.topics.openmp.time_breakdown import TimeBreakdown
from reportgen.analysis.topics.openmp.totals import (
    largest_loss,
    process_count,
    region_sums,
    sum_regions,
    team_usage,
    time_breakdown,
)
from reportgen.model.openmp_constructs import source_lines
from reportgen.model.operations import Op
from reportgen.sections.blocks import (
    Absent,
    Block,
    ChartPanel,
    Charts,
    Figure,
    Figures,
    SectionContent,
    Series,
    StackedChart,
    Text,
)
from reportgen.sections.colours import AMBER, BLUE, BROWN, OPERATION_COLOURS, OTHER
from reportgen.sections.context import Context
from reportgen.sections.labels import number_duplicates
from reportgen.sections.topics.openmp.tables import LOSS_LABELS, region_tables, segment_tables
from reportgen.units import compact, format_count, format_value, percent, seconds

_MAX_REGIONS = 10
_MAX_LABEL_LENGTH = 36
_PARTS = (
    ("effective_s", "Effective", BLUE),
    ("thread_imbalance_s", LOSS_LABELS[TimeCategory.IMBALANCE], OPERATION_COLOURS[Op.BARRIER]),
    ("thread_lock_s", LOSS_LABELS[TimeCategory.LOCK], OPERATION_COLOURS[Op.LOCK]),
    ("thread_unnamed_spin_s", LOSS_LABELS[TimeCategory.UNNAMED_SPIN], AMBER),
    ("thread_overhead_s", "Overhead", BROWN),
    ("thread_off_cpu_s", LOSS_LABELS[TimeCategory.OFF_CPU], OTHER),
)

_GUIDE = (
    "A loss is the time that a team's threads lose, divided by their number: what removing it "
    "could save on the wall clock. Potential gain is the sum of a region's losses, so start with "
    "the first row. A segment runs from the fork or a barrier to the end of the next barrier, and "
    "shows which loop of a region to look at."
)
# These are absent where there was none, and so need no mention.
_OPTIONAL_LOSSES = (TimeCategory.UNNAMED_SPIN, TimeCategory.OTHER_RUNTIME, TimeCategory.OFF_CPU)
_CAUSES = {
    TimeCategory.LOCK: "waiting for locks",
    TimeCategory.UNNAMED_SPIN: "spinning at barriers or locks",
    TimeCategory.CREATION: "starting and joining teams",
    TimeCategory.OTHER_RUNTIME: "the runtime's own work",
    TimeCategory.OFF_CPU: "time off the CPU",
}
_NEGLIGIBLE_SHARE = 0.05


def _short_name(name: str) -> str:
    """Without the words that all regions share."""
    if place := source_lines(name):
        name = f"{place[0].rpartition('/')[2]}:{place[1]}"
    return compact(name.removeprefix("OpenMP "), _MAX_LABEL_LENGTH)


def thread_time_panel(analysis: RunAnalysis, names: "pd.Series[str]", wide: bool) -> ChartPanel:
    sums = region_sums(analysis).fillna(0)
    shown = sums.nlargest(_MAX_REGIONS, "thread_time_s")
    caption = "Summed over all threads of all teams."
    if len(sums) > len(shown):
        caption += f" This leaves out {format_count(len(sums) - len(shown), 'smaller region')}."
    chart = StackedChart(
        "bars",
        "s",
        "Region",
        number_duplicates(map(_short_name, names[shown.index])),
        [
            Series(label, shown[key].tolist(), colour)
            for key, label, colour in _PARTS
            if shown[key].any()
        ],
        caption,
    )
    return ChartPanel("omp-thread-time", "Thread time by region", {(): [chart]}, wide=wide)


def usage_panel(usage: "pd.Series[float]", processes: int) -> ChartPanel:
    caption = "Elapsed time by the number of threads doing effective work"
    chart = StackedChart(
        "columns",
        "s",
        "Threads at work",
        [str(threads) for threads in usage.index],
        [Series("Elapsed time", usage.tolist(), BLUE)],
        caption + (", as the mean over ranks." if processes > 1 else "."),
    )
    return ChartPanel("omp-usage", "Team usage", {(): [chart]})


def _opening(found: TimeBreakdown, regions: pd.DataFrame, sums: "pd.Series[float]") -> Prose:
    if not sums["thread_time_s"] > 0:
        return ("The parallel regions took no measurable time.",)
    used = sums["effective_share"]
    noun = "CPU time" if found.source == "samples" and pd.isna(sums["elapsed_s"]) else "time"
    start = (
        f"Inside parallel regions, threads do effective work for {percent(used)} of their {noun}."
    )
    if 1 - used < _NEGLIGIBLE_SHARE or (cause := largest_loss(sums)) is None:
        return (start,)
    words = _CAUSES.get(cause, LOSS_LABELS[cause].lower())
    if len(regions) == 1 or found.source == "sums":
        return (f"{start} The largest loss is {words}.",)
    place = Name(regions["name"].iat[int(regions[cause.column].argmax())])
    return (f"{start} The largest loss is {words}, most of all in ", place, ".")


def _figures(analysis: RunAnalysis, found: TimeBreakdown, sums: "pd.Series[float]") -> Figures:
    processes = process_count(analysis, found)
    scope = ", per rank" if processes > 1 else ""

    def figure(label: str, value: float, whole: float, of: str) -> Figure:
        if pd.isna(value) or not whole > 0:
            return Figure(label, None)
        return Figure(label, seconds(value / processes), f"{percent(value / whole)} of {of}{scope}")

    elapsed, sizes = sums["elapsed_s"], found.team_sizes
    team = f"{sizes[0]} to {sizes[-1]}" if len(sizes) > 1 else "".join(map(str, sizes))
    count = "" if pd.isna(sums["count"]) else format_count(sums["count"], "region instance")
    return Figures(
        [
            Figure("Threads in a team", team or None, count),
            figure("In parallel regions", elapsed, found.times.sum(), "the run"),
            figure("Potential gain", sums["gain_s"], elapsed, "regions"),
            figure("Spinning", sums["spin_s"], elapsed, "regions"),
            figure("Overhead", sums["overhead_s"], elapsed, "regions"),
        ]
    )


def _table_note(analysis: RunAnalysis, found: TimeBreakdown, regions: pd.DataFrame) -> str:
    missing = [
        LOSS_LABELS[k].lower()
        for k in LOSSES
        if k not in found.recorded and k not in _OPTIONAL_LOSSES
    ]
    if regions["count"].isna().all():
        missing += ["count", "mean"]
    ranks = process_count(analysis, found)
    notes = {
        f"Times and counts are summed over {format_value(ranks, 'count')} ranks.": ranks > 1,
        "A nested region counts as effective time of the one around it.": regions["level"].any(),
        f"Not recorded: {', '.join(missing)}.": missing,
    }
    return " ".join(note for note, applies in notes.items() if applies)


def section(context: Context) -> SectionContent | Absent | None:
    analysis, regions = context.analysis, context.table("omp_regions")
    found = time_breakdown(analysis)
    if not found or regions.empty:
        return Absent("OpenMP regions", "eztrace -t openmp ./app, or perf record -g ./app")
    outer = regions[regions["level"] == 0]
    sums = sum_regions(outer)
    usage = team_usage(analysis)
    panels = [thread_time_panel(analysis, found.regions["name"], wide=usage is None)]
    if usage is not None:
        panels.append(usage_panel(usage, len(found.times)))
    blocks: list[Block] = [
        Text(_opening(found, outer, sums), "verdict"),
        _figures(analysis, found, sums),
        Charts(panels),
        *region_tables(regions, _table_note(analysis, found, regions)),
        *segment_tables(context.table("omp_segments")),
    ]
    if found.notes:
        blocks.append(Text((" ".join(found.notes),)))
    return SectionContent(_GUIDE, blocks)
