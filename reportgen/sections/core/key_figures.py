"""A run's large figures, and the charts of where its time went."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain

from reportgen.analysis.core.activity import busy_cores, host_activity, space_of_cpu_time
from reportgen.model.operations import Op
from reportgen.model.profile import TIME
from reportgen.sections.blocks import (
    Block,
    ChartPanel,
    Charts,
    Control,
    Figure,
    Figures,
    SectionContent,
    Series,
    Switch,
    Text,
    TimeChart,
)
from reportgen.sections.colours import AMBER, BLUE, OPERATION_COLOURS
from reportgen.sections.context import Context
from reportgen.sections.core.costliest import costliest_panel
from reportgen.sections.core.parts import Slot, SummaryPart, cpi_figures
from reportgen.units import format_count, format_value, seconds

_ACTIVITY_COLOURS = {"waiting": OPERATION_COLOURS[Op.WAIT], "in MPI": AMBER}
# Axis title and caption.
_ACTIVITY = {
    "threads": ("Threads", "Threads that were inside a span."),
    "cores": ("Cores", "Processor cores in use, from the sampled CPU time."),
    "estimated cores": (
        "Cores",
        "An estimate from the spacing of samples: CPU time was not recorded.",
    ),
    "sample rate": (
        "Samples per second",
        "CPU time was not recorded; this shows when samples were taken.",
    ),
}


def _format_count(value: float | None) -> str | None:
    return None if value is None else format_value(value, "count")


def _host_figures(context: Context) -> list[Figure]:
    summary, figures = context.report.summary, []
    elapsed, cpu, traced = summary["elapsed_s"], summary["cpu_time_s"], summary["traced_time_s"]
    if traced is not None:
        figures.append(
            Figure(context.analysis.noun(TIME).capitalize(), seconds(traced), "summed over threads")
        )
    busy = cpu and elapsed and busy_cores(context.analysis, cpu, elapsed)
    cores = f"{format_value(busy, 'ratio')} cores on average" if busy else ""
    detail = "where spans state it" if summary["spans"] and not summary["samples"] else cores
    space = space_of_cpu_time(context.analysis, cpu)
    label = f"{space.capitalize()} CPU time" if space else "CPU time"
    return [*figures, Figure(label, None if cpu is None else seconds(cpu), detail)]


def _count_figures(context: Context) -> list[Figure]:
    summary, figures = context.report.summary, []
    ranks = format_count(summary["ranks"], "rank") if (summary["ranks"] or 0) > 1 else ""
    if (summary["processes"] or 0) > 1:
        figures.append(Figure("Processes", _format_count(summary["processes"]), ranks))
    in_one = "in 1 process" if summary["processes"] == 1 else ""
    figures.append(Figure("Threads", _format_count(summary["threads"]), in_one))
    return figures + [
        Figure(name.capitalize(), _format_count(summary[name]))
        for name in ("spans", "samples")
        if summary[name]
    ]


def _figures(context: Context, parts: Sequence[SummaryPart]) -> list[Figure]:
    elapsed = context.report.summary["elapsed_s"]
    run = context.analysis.run
    measured = (
        "as stated"
        if not run.extent or run.extent == (0, run.stated_elapsed_ns)
        else "first to last event"
    )
    figures = [Figure("Elapsed", None if elapsed is None else seconds(elapsed), measured)]
    general: dict[Slot, Callable[[Context], list[Figure]]] = {
        Slot.HOST: _host_figures,
        Slot.USAGE: _count_figures,
        Slot.COUNTERS: lambda context: cpi_figures(context.report.summary),
    }
    for slot in Slot:
        if given := [part.figures[slot] for part in parts if slot in part.figures]:
            figures += chain.from_iterable(given)
        elif slot in general:
            figures += general[slot](context)
    return figures


def _host_panel(context: Context) -> ChartPanel | None:
    activity = host_activity(context.analysis)
    if activity is None or not activity.series:
        return None
    axis, caption = _ACTIVITY[activity.kind]
    if "waiting" in activity.series:
        caption += " Waiting is time in sleeps, locks, barriers and device waits."
    series = [
        Series(name, values.tolist(), _ACTIVITY_COLOURS.get(name, BLUE))
        for name, values in activity.series.items()
    ]
    chart = TimeChart("ratio", axis, activity.edges.tolist(), series, caption=caption)
    return ChartPanel("host-activity", "Host utilisation", {(): [chart]})


def summary_blocks(figures: list[Figure], panels: Iterable[ChartPanel | None]) -> list[Block]:
    shown = [panel for panel in panels if panel]
    if len(shown) % 2:
        shown[-1] = replace(shown[-1], wide=True)
    return [Figures(figures), Charts(shown)] if shown else [Figures(figures)]


def _panels(context: Context, parts: Sequence[SummaryPart]) -> list[ChartPanel | None]:
    # The chart of the costliest functions is built first, and so gets the clearest colours.
    costliest = costliest_panel(context)
    panels = [*(panel for part in parts for panel in part.device_panels), costliest]
    panels += [panel for part in parts for panel in part.leading_panels]
    panels.append(_host_panel(context))
    panels += [panel for part in parts for panel in part.panels]
    if any(panels):
        return panels
    return [panel for part in parts for panel in part.fallback_panels()]


def key_figures_section(context: Context, parts: Sequence[SummaryPart]) -> SectionContent:
    details = context.report.sentences.details
    blocks: list[Block] = [Text(details, "plain")] if details else []
    if sole := next((part for part in parts if part.sole_help), None):
        figures = list(chain.from_iterable(sole.figures.values()))
        return SectionContent(sole.sole_help, blocks + summary_blocks(figures, sole.panels))
    whole = summary_blocks(_figures(context, parts), _panels(context, parts))
    if views := {name: view for part in parts for name, view in part.node_views().items()}:
        options = [("", "All nodes"), *((name, name) for name in views)]
        blocks.append(Switch(Control("node", "Node", options, ""), {"": whole, **views}))
    else:
        blocks += whole
    guide = (
        "Elapsed time is the clock on the wall. CPU time and traced time add up all threads, so "
        "they can be larger. Low stretches in a utilisation chart are where the program ran on "
        "few threads or waited."
    )
    return SectionContent(guide, blocks)
