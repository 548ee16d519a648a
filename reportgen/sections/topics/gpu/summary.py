"""The first screen's figures, charts and pictures for devices and steps."""

import numpy as np
import pandas as pd

from reportgen.analysis.core.activity import bin_edges
from reportgen.analysis.core.time_parts import Part
from reportgen.analysis.findings.finding import Finding
from reportgen.analysis.topics import gpu
from reportgen.analysis.topics.gpu.collectives import members_table, with_time_parts
from reportgen.analysis.topics.gpu.devices import activity_spread, device_activity
from reportgen.analysis.topics.gpu.kernels import TOPIC as KERNELS
from reportgen.analysis.topics.gpu.kernels.totals import costliest_work
from reportgen.analysis.topics.gpu.physical_devices import busiest_gpu_work, physical_devices
from reportgen.analysis.topics.gpu.steps import job_steps
from reportgen.analysis.topics.gpu.time_parts import DEVICE_PARTS
from reportgen.model.operations import Op
from reportgen.model.schema import NS_PER_S
from reportgen.sections.blocks import CategoryChart, ChartPanel, Figure, Picture, Series, TimeChart
from reportgen.sections.colours import OPERATION_COLOURS, ORANGE, PALETTE, PART_COLOURS
from reportgen.sections.context import Context
from reportgen.sections.core.finding_pictures import largest_bars, side_by_side
from reportgen.sections.core.parts import Slot, SummaryPart
from reportgen.sections.core.time_bar import label_of
from reportgen.sections.topics.gpu.kernels.transfers import direction_label
from reportgen.units import percent, seconds

_MAX_BARS = 5
_MAX_DEVICE_LINES = 8
_BINS = 140
_TOPICS = (gpu.TOPIC, KERNELS)


def _costliest_work_panel(context: Context) -> ChartPanel | None:
    """Kernels, and transfers by direction: either can be what fills a device's time."""
    if not len(rows := costliest_work(context.analysis, _MAX_BARS)):
        return None
    work = "kernels and transfers" if len(context.table("transfers")) else "kernels"
    labels = rows["name"].where(rows["is_kernel"], rows["name"].map(direction_label)).tolist()
    shares, colours = rows["share"].tolist(), rows["op"].map(OPERATION_COLOURS).tolist()
    chart = CategoryChart(
        "bars", "share", labels, shares, colours, f"Shares of the time in {work}."
    )
    return ChartPanel("costliest-kernels", "Where the GPU's time went", {(): [chart]})


def _utilisation_panel(context: Context) -> ChartPanel | None:
    activity = device_activity(context.analysis)
    if activity is None:
        return None
    edges, shares = activity
    places = context.analysis.tracks["place"]
    colours = [OPERATION_COLOURS[Op.KERNEL], *PALETTE[1:]]
    if len(shares) > _MAX_DEVICE_LINES:
        spread = activity_spread(shares)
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


def _figures(context: Context) -> list[Figure]:
    summary, figures = context.report.summary, []
    if (in_use := summary["gpu_utilisation"]) is not None:
        count, busy_s = len(physical_devices(context.analysis)), in_use * summary["elapsed_s"]
        detail = seconds(busy_s) if count == 1 else f"mean of {count:,} devices"
        figures.append(Figure("GPU busy", percent(in_use), detail))
    if (step_s := summary["time_per_step_s"]) is not None:
        steps = len(job_steps(context.analysis))
        figures.append(Figure("Step", seconds(step_s), f"median of {steps:,}" if steps > 1 else ""))
    return figures


def summary_part(context: Context) -> SummaryPart:
    builders = (_utilisation_panel, _costliest_work_panel) if context.analysis.devices else ()
    panels = [build(context) for build in builders]
    return SummaryPart({Slot.DEVICE: _figures(context)}, device_panels=panels)


def _device_over_time(context: Context) -> TimeChart | None:
    devices, edges = physical_devices(context.analysis), bin_edges(context.analysis.run, _BINS)
    if not devices or edges is None:
        return None
    shares = busiest_gpu_work(context.analysis).occupancy.parts(edges[:-1], edges[1:]) / np.diff(
        edges
    )
    series = [
        Series(
            label_of(part).replace("GPU", "").strip().capitalize(),
            values.tolist(),
            PART_COLOURS[part],
        )
        for part, values in zip(DEVICE_PARTS, shares, strict=True)
        if values.any()
    ]
    caption = f"What the {'busiest ' if devices[1:] else ''}GPU does over the run."
    return TimeChart("share", "", (edges / NS_PER_S).tolist(), series, caption=caption)


def finding_picture(context: Context, finding: Finding) -> Picture | None:
    section = finding.evidence.section
    if section == "collectives" and len(members := members_table(context.analysis)) > 1:
        rows = with_time_parts(members).set_index("name")
        rows = pd.DataFrame(
            {"Waiting": rows["wait_s"], "Transfer": rows["time_s"] - rows["wait_s"]}
        )
        colours = {"Waiting": ORANGE, "Transfer": PART_COLOURS[Part.COMMUNICATION]}
        caption = "Each member's time in collectives. The late one waits least."
        return side_by_side(rows, colours, "Rank", caption)
    if section == "kernels" and len(kernels := context.table("kernels")):
        times = kernels.groupby("name")["time_s"].sum()
        return largest_bars(times, "s", "The costliest kernels.")
    is_own = any(t.applies(context.analysis) and t.has_rule(finding.id) for t in _TOPICS)
    return _device_over_time(context) if is_own else None
