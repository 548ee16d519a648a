"""The first screen: what ran, the verdict, large figures, where the time went, and findings."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from reportgen.analysis.core.activity import busy_cores, host_activity
from reportgen.analysis.core.hotspots import function_operations
from reportgen.analysis.core.prose import Name
from reportgen.analysis.core.rules import checked_rule_labels
from reportgen.analysis.topics import counters, frame_timing, memory
from reportgen.analysis.topics.parallel import is_parallel
from reportgen.model.labels import failure_messages, mixed_threads_note
from reportgen.model.operations import Op
from reportgen.model.profile import TIME
from reportgen.model.schema import FactGroup
from reportgen.sections.blocks import (
    Block,
    CategoryChart,
    ChartPanel,
    Charts,
    Control,
    Figure,
    Figures,
    Findings,
    Section,
    Series,
    Switch,
    Text,
    TimeChart,
)
from reportgen.sections.colours import AMBER, BLUE, OPERATION_COLOURS, PALETTE
from reportgen.sections.context import Context
from reportgen.sections.topics.parallel.summary import (
    cpi_figures,
    team_usage_panel,
    usage_figures,
    usage_panels,
)
from reportgen.units import format_count, format_value, percent, seconds, shorten

_MAX_DEVICE_LINES = 8
_MAX_BARS = 5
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


def _figures(context: Context) -> list[Figure]:
    summary = context.report.summary
    elapsed, cpu, traced = summary["elapsed_s"], summary["cpu_time_s"], summary["traced_time_s"]
    measured = "first to last event" if context.analysis.run.extent else "as stated"
    figures = [Figure("Elapsed", None if elapsed is None else seconds(elapsed), measured)]
    if is_parallel(context.analysis):
        figures += _worker_figures(summary, summary["team_sizes"]) + _device_figures(context)
        return figures + usage_figures(summary)
    if traced is not None:
        figures.append(
            Figure(context.analysis.noun(TIME).capitalize(), seconds(traced), "summed over threads")
        )
    busy = cpu and elapsed and busy_cores(context.analysis, cpu, elapsed)
    cores = f"{format_value(busy, 'ratio')} cores on average" if busy else ""
    figures.append(
        Figure(
            "CPU time",
            None if cpu is None else seconds(cpu),
            "where spans state it" if summary["spans"] and not summary["samples"] else cores,
        )
    )
    figures += _device_figures(context)
    ranks = format_count(summary["ranks"], "rank") if (summary["ranks"] or 0) > 1 else ""
    if (summary["processes"] or 0) > 1:
        figures.append(Figure("Processes", _format_count(summary["processes"]), ranks))
    in_one = "in 1 process" * (summary["processes"] == 1)
    figures.append(Figure("Threads", _format_count(summary["threads"]), in_one))
    figures += [
        Figure(name.capitalize(), _format_count(summary[name]))
        for name in ("spans", "samples")
        if summary[name]
    ]
    return figures


def _device_figures(context: Context) -> list[Figure]:
    summary, figures = context.report.summary, []
    if (in_use := summary["gpu_utilisation"]) is not None:
        from reportgen.analysis.topics.gpu.physical_devices import physical_devices

        count, busy_s = len(physical_devices(context.analysis)), in_use * summary["elapsed_s"]
        detail = seconds(busy_s) if count == 1 else f"mean of {count:,} devices"
        figures.append(Figure("GPU busy", percent(in_use), detail))
    if (step_s := summary["time_per_step_s"]) is not None:
        steps = context.table("steps")["step"].nunique()
        figures.append(Figure("Step", seconds(step_s), f"median of {steps:,}" * (steps > 1)))
    return figures


def _worker_figures(values: Mapping[Any, Any], team_sizes: list[int] | None) -> list[Figure]:
    teams = f"teams of {', '.join(map(str, team_sizes))}" if team_sizes else ""
    return [
        Figure(key.capitalize(), _format_count(values[key]), detail)
        for key, detail in (("ranks", ""), ("threads", teams))
        if pd.notna(values[key]) and (key == "ranks" or teams or values[key] != values["ranks"])
    ]


def _command_note(context: Context) -> list[Block]:
    facts = context.analysis.run["facts"].to_pylist()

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
    top = costs[costs > 0].head(_MAX_BARS)
    if not len(top):
        return None
    labels = names[top.index].tolist()
    colours = [colour(label) for label in labels]
    chart = CategoryChart("bars", "share", labels, (top / costs.sum()).tolist(), colours, caption)
    return ChartPanel(id, title, {(): [chart]})


def _functions_panel(context: Context) -> ChartPanel | None:
    analysis = context.analysis
    if analysis.primary is None:
        return None
    costs = analysis.by_function[analysis.primary]["self"]
    # This is a run's first chart of functions, so its colours begin here.
    context.colours.begin_run(map(analysis.name_of, costs.index[: len(PALETTE)]))
    if mixed_threads_note(analysis.run):
        return None
    return _costliest_panel(context, "costliest", costs)


def _costliest_panel(context: Context, id: str, costs: "pd.Series[float]") -> ChartPanel | None:
    analysis = context.analysis
    assert analysis.primary is not None
    time = "host's time" if analysis.busy_intervals else "time"
    title = f"Where the {time} went" if analysis.measures_time else "Where the events occurred"
    caption = f"Each function's own share of the {analysis.noun(analysis.primary)}."
    names = analysis.functions["name"][costs.index[:_MAX_BARS]]
    waits = names[function_operations(analysis)[names.index].isin([Op.WAIT, Op.IDLE])]
    colours = dict.fromkeys(waits, OPERATION_COLOURS[Op.WAIT])
    if (costs[waits.index] > 0).any():
        caption += " Waits are grey."
    return _shares_panel(
        id,
        title,
        caption,
        names,
        costs,
        lambda name: colours.get(name) or context.colours.function(name),
    )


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


def _kernels_panel(context: Context) -> ChartPanel | None:
    if not context.analysis.busy_intervals:
        return None
    from reportgen.sections.topics.gpu.summary import costliest_work_panel

    return costliest_work_panel(context)


def _device_panel(context: Context) -> ChartPanel | None:
    if not context.analysis.busy_intervals:
        return None
    from reportgen.analysis.topics.gpu.devices import device_activity

    activity = device_activity(context.analysis)
    if activity is None:
        return None
    edges, shares = activity
    places = context.analysis.tracks["place"]
    colours = [OPERATION_COLOURS[Op.KERNEL], *PALETTE[1:]]
    if len(shares) > _MAX_DEVICE_LINES:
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


def _summary_blocks(figures: list[Figure], panels: Iterable[ChartPanel | None]) -> list[Block]:
    shown = [panel for panel in panels if panel]
    if len(shown) % 2:
        shown[-1] = replace(shown[-1], wide=True)
    return [Figures(figures), Charts(shown)] if shown else [Figures(figures)]


def _node_views(context: Context, nodes: pd.DataFrame) -> dict[str, list[Block]]:
    analysis, costs = context.analysis, {}
    if analysis.primary:
        rows = analysis.by_thread[analysis.primary]
        node = analysis.tracks["label"].reindex(analysis.tracks["host"].to_numpy()[rows["track"]])
        costs = dict(list(rows.groupby(node.to_numpy())))
    views = {}
    for number, row in enumerate(nodes.to_dict("records")):
        figures = [Figure("Time", seconds(row["time_s"]), "mean of its ranks")]
        figures += _worker_figures(row, None) + usage_figures(row) + cpi_figures(row)
        panels: list[ChartPanel | None] = list(usage_panels(row, f"-{number}"))
        if row["node"] in costs:
            own = costs[row["node"]].groupby("function")["self"].sum()
            own = own.sort_values(ascending=False, kind="stable")
            panels.insert(0, _costliest_panel(context, f"costliest-{number}", own))
        note = Text(("These figures and the hotspots are limited to ", Name(row["node"]), "."))
        views[row["node"]] = [note, *_summary_blocks(figures, panels)]
    return views


def summary_section(context: Context) -> Section:
    summary, nodes = context.report.summary, context.table("nodes")
    blocks: list[Block] = [Text(context.report.verdict, "verdict"), *_command_note(context)]
    if failure_messages(context.analysis.run):
        from reportgen.sections.core.logs import stderr_tail

        blocks += stderr_tail(context)
    if frame_timing.has_only_frames(context.analysis):
        from reportgen.sections.topics.frame_timing import GUIDE, summary_parts

        return Section(
            "summary", "Summary", GUIDE, blocks + _summary_blocks(*summary_parts(context))
        )
    panels = [_functions_panel(context), *usage_panels(summary), team_usage_panel(context)]
    panels += [build(context) for build in (_host_panel, _kernels_panel, _device_panel)]
    figures = _figures(context)
    if frame_timing.applies(context.analysis):
        from reportgen.sections.topics.frame_timing import frame_figures

        figures[1:1] = frame_figures(context)
    if counters.applies(context.analysis):
        from reportgen.sections.topics.counters.section import summary_figures, summary_panels

        figures += summary_figures(context)
        panels += summary_panels(context)
    else:
        figures += cpi_figures(summary)
    if memory.applies(context.analysis):
        from reportgen.analysis.topics.memory.results import headline

        figures += [Figure(*one) for one in headline(context.analysis)]
        if not any(panels):
            from reportgen.sections.topics.memory.charts import summary_panels as memory_panels

            panels += memory_panels(context)
    whole = _summary_blocks(figures, panels)
    if len(nodes) > 1:
        views = _node_views(context, nodes)
        options = [("", "All nodes"), *((name, name) for name in views)]
        blocks.append(Switch(Control("node", "Node", options, ""), {"": whole, **views}))
    else:
        blocks += whole
    guide = (
        "Elapsed time is the clock on the wall. CPU time and traced time add up all threads, so "
        "they can be larger. Low stretches in a utilisation chart are where the program ran on "
        "few threads or waited."
    )
    return Section("summary", "Summary", guide, blocks)


def findings_section(context: Context) -> Section:
    findings = context.report.findings
    checks = checked_rule_labels(context.analysis)
    *others, last = checks or ["nothing"]
    comma = "," * (" and " in " ".join([*others[-1:], last]))
    checked = f"{', '.join(others)}{comma} and {last}" if others else last
    nothing = Text(
        (f"No findings. As far as this recording allows, it was checked for {checked}.",)
        if checks
        else ("No findings, since this recording allows none of the checks.",)
    )
    guide = (
        "Findings are ranked by the wall-clock time that a fix could save. Each saving is an "
        "estimate under the stated assumption, and savings do not add up. The rules look for "
        f"{checked}."
    )
    return Section("findings", "Findings", guide, [Findings(findings) if findings else nothing])
