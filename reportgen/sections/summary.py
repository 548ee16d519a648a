"""The first screen: what ran, the verdict, large figures, where the time went, and findings."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from reportgen.analysis.activity import host_activity
from reportgen.analysis.devices import device_activity
from reportgen.analysis.findings import rules_for
from reportgen.model.operations import Op
from reportgen.model.profile import TIME
from reportgen.model.schema import FactGroup
from reportgen.sections.blocks import (
    Block,
    CategoryChart,
    ChartPanel,
    Charts,
    Figure,
    Figures,
    Findings,
    Section,
    Series,
    Text,
    TimeChart,
)
from reportgen.sections.colours import BLUE, OPERATION_COLOURS, PALETTE
from reportgen.sections.context import Context
from reportgen.units import counted, format_value, percent, seconds, shorten

_MOST_DEVICE_LINES = 8
_COSTLIEST = 5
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


def _count(value: float | None) -> str | None:
    return None if value is None else format_value(value, "count")


def _figures(context: Context) -> list[Figure]:
    summary = context.report.summary
    elapsed, cpu, traced = summary["elapsed_s"], summary["cpu_time_s"], summary["traced_time_s"]
    figures = [
        Figure("Elapsed", None if elapsed is None else seconds(elapsed), "first to last event")
    ]
    if traced is not None:
        figures.append(
            Figure(context.analysed.noun(TIME).capitalize(), seconds(traced), "summed over threads")
        )
    cores = f"{format_value(cpu / elapsed, 'ratio')} cores on average" if cpu and elapsed else ""
    figures.append(
        Figure(
            "CPU time",
            None if cpu is None else seconds(cpu),
            "where spans state it" if summary["spans"] else cores,
        )
    )
    devices = context.table("devices")
    if len(devices) and elapsed:
        detail = (
            seconds(devices["busy_s"].sum())
            if len(devices) == 1
            else f"mean of {len(devices)} devices"
        )
        figures.append(Figure("GPU busy", percent(devices["busy_share"].mean()), detail))
    ranks = counted(summary["ranks"], "rank") if (summary["ranks"] or 0) > 1 else ""
    figures.append(Figure("Processes", _count(summary["processes"]), ranks))
    figures.append(Figure("Threads", _count(summary["threads"])))
    figures += [
        Figure(name.capitalize(), _count(summary[name]))
        for name in ("spans", "samples")
        if summary[name]
    ]
    return figures


def _what_ran(context: Context) -> list[Block]:
    facts = context.analysed.run["facts"].to_pylist()

    def only(group: FactGroup, key: str) -> str | None:
        values = {fact["value"] for fact in facts if (fact["group"], fact["key"]) == (group, key)}
        return values.pop() if len(values) == 1 else None

    command, host = only(FactGroup.LAUNCH, "Command"), only(FactGroup.SESSION, "Host")
    if not command:
        return []
    return [Text((f"Command{f' on {host}' if host else ''}: {shorten(command, 240)}",))]


def _shares_panel(
    id: str,
    title: str,
    caption: str,
    names: "pd.Series[str]",
    costs: "pd.Series[float]",
    colour: Callable[[str], str],
) -> ChartPanel | None:
    """`costs` are sorted, the largest first."""
    top = costs[costs > 0].head(_COSTLIEST)
    if not len(top):
        return None
    labels = names[top.index].tolist()
    colours = [colour(label) for label in labels]
    chart = CategoryChart("bars", "share", labels, (top / costs.sum()).tolist(), colours, caption)
    return ChartPanel(id, title, {(): [chart]})


def _functions_panel(context: Context) -> ChartPanel | None:
    analysed = context.analysed
    if analysed.primary is None:
        return None
    title = "Where the time went" if analysed.measures_time else "Where the events occurred"
    caption = f"Each function's own share of the {analysed.noun(analysed.primary)}."
    costs = analysed.by_function[analysed.primary]["self"]
    # This is a run's first chart of functions, so its colours begin here.
    context.colours.begin_run(map(analysed.name_of, costs.index[: len(PALETTE)]))
    return _shares_panel(
        "costliest", title, caption, analysed.functions["name"], costs, context.colours.function
    )


def _host_panel(context: Context) -> ChartPanel | None:
    activity = host_activity(context.analysed)
    if activity is None or not activity.series:
        return None
    axis, caption = _ACTIVITY[activity.kind]
    if "waiting" in activity.series:
        caption += " Waiting is time in sleeps, locks, barriers and device waits."
    series = [
        Series(name, values.tolist(), OPERATION_COLOURS[Op.WAIT] if name == "waiting" else BLUE)
        for name, values in activity.series.items()
    ]
    chart = TimeChart("ratio", axis, activity.edges.tolist(), series, caption=caption)
    return ChartPanel("host-activity", "Host utilisation", {(): [chart]})


def _kernels_panel(context: Context) -> ChartPanel | None:
    kernels = context.table("kernels")
    if not len(kernels):
        return None
    title, caption = "Where the GPU's time went", "Each kernel's share of the kernel time."
    return _shares_panel(
        "costliest-kernels",
        title,
        caption,
        kernels["name"],
        kernels["time_s"],
        lambda _: OPERATION_COLOURS[Op.KERNEL],
    )


def _device_panel(context: Context) -> ChartPanel | None:
    activity = device_activity(context.analysed)
    if activity is None:
        return None
    edges, shares = activity
    places = context.analysed.tracks["place"]
    colours = [OPERATION_COLOURS[Op.KERNEL], *PALETTE[1:]]
    if len(shares) > _MOST_DEVICE_LINES:
        spread = pd.DataFrame(shares).agg(["mean", "min", "max"], axis=1)
        lines = [(f"{name} of {len(shares)} devices", spread[name].tolist()) for name in spread]
    else:
        lines = [(places[track], values.tolist()) for track, values in shares.items()]
    series = [
        Series(name, values, colour) for (name, values), colour in zip(lines, colours, strict=False)
    ]
    caption = "The share of time in which a kernel or a transfer was running."
    chart = TimeChart(
        "share", "Busy", edges.tolist(), series, stacked=len(series) == 1, caption=caption
    )
    return ChartPanel("device-activity", "GPU utilisation", {(): [chart]})


def summary_section(context: Context) -> Section:
    blocks: list[Block] = [
        Text(context.report._details.verdict, "verdict"),
        *_what_ran(context),
        Figures(_figures(context)),
    ]
    panels = [
        panel
        for build in (_functions_panel, _host_panel, _kernels_panel, _device_panel)
        if (panel := build(context))
    ]
    if len(panels) % 2:
        panels[-1] = replace(panels[-1], wide=True)
    if panels:
        blocks.append(Charts(panels))
    guide = (
        "Elapsed time is the clock on the wall. CPU time and traced time add up all threads, so "
        "they can be larger. Low stretches in a utilisation chart are where the program ran on "
        "few threads or waited."
    )
    return Section("summary", "Summary", guide, blocks)


def findings_section(context: Context) -> Section:
    findings = context.report._details.findings
    *others, last = rules_for(context.analysed)
    checked = f"{', '.join(others)} and {last}"
    nothing = Text(
        (f"No findings. As far as this recording allows, it was checked for {checked}.",)
    )
    guide = (
        "Findings are ranked by the wall-clock time that a fix could save. Each saving is an "
        "estimate under the stated assumption, and savings do not add up. The rules look for "
        f"{checked}."
    )
    return Section("findings", "Findings", guide, [Findings(findings) if findings else nothing])
