"""The first screen's figures and charts for devices and steps."""

import pandas as pd

from reportgen.analysis.topics.gpu.devices import device_activity
from reportgen.analysis.topics.gpu.physical_devices import physical_devices
from reportgen.model.operations import Op, classify_kernel
from reportgen.sections.blocks import CategoryChart, ChartPanel, Figure, Series, TimeChart
from reportgen.sections.colours import OPERATION_COLOURS, PALETTE
from reportgen.sections.context import Context
from reportgen.sections.core.parts import Slot, SummaryPart
from reportgen.sections.topics.gpu.kernels.transfers import direction_label
from reportgen.units import percent, seconds

_MAX_BARS = 5
_MAX_DEVICE_LINES = 8


def _costliest_work_panel(context: Context) -> ChartPanel | None:
    """Kernels, and transfers by direction: either can be what fills a device's time."""
    work, whole = list[tuple[float, str, str]](), 0.0
    if len(kernels := context.table("kernels")):
        top, whole = kernels.head(_MAX_BARS), kernels["time_s"].sum()
        work += zip(top["time_s"], top["name"], map(classify_kernel, top["name"]), strict=True)
    if len(transfers := context.table("transfers")):
        whole += transfers["time_s"].sum()
        for time, kind in zip(transfers["time_s"], transfers["kind"], strict=True):
            work.append((time, direction_label(kind), Op.TRANSFER))
    rows = pd.DataFrame(work, columns=["time_s", "name", "op"])
    if not len(rows := rows[rows["time_s"] > 0]):
        return None
    rows = rows.nlargest(_MAX_BARS, "time_s")
    caption = f"Shares of the time in kernels{' and transfers' if len(transfers) else ''}."
    shares, colours = (rows["time_s"] / whole).tolist(), rows["op"].map(OPERATION_COLOURS).tolist()
    chart = CategoryChart("bars", "share", rows["name"].tolist(), shares, colours, caption)
    return ChartPanel("costliest-kernels", "Where the GPU's time went", {(): [chart]})


def _utilisation_panel(context: Context) -> ChartPanel | None:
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


def _figures(context: Context) -> list[Figure]:
    summary, figures = context.report.summary, []
    if (in_use := summary["gpu_utilisation"]) is not None:
        count, busy_s = len(physical_devices(context.analysis)), in_use * summary["elapsed_s"]
        detail = seconds(busy_s) if count == 1 else f"mean of {count:,} devices"
        figures.append(Figure("GPU busy", percent(in_use), detail))
    if (step_s := summary["time_per_step_s"]) is not None:
        steps = context.table("steps")["step"].nunique()
        figures.append(Figure("Step", seconds(step_s), f"median of {steps:,}" if steps > 1 else ""))
    return figures


def summary_part(context: Context) -> SummaryPart:
    builders = (
        (_costliest_work_panel, _utilisation_panel) if context.analysis.busy_intervals else ()
    )
    panels = [build(context) for build in builders]
    return SummaryPart({Slot.DEVICE: _figures(context)}, panels=panels)
