"""The first screen's figures and charts for devices and steps."""

from reportgen.analysis.topics.gpu.devices import activity_spread, device_activity
from reportgen.analysis.topics.gpu.kernels.totals import costliest_work
from reportgen.analysis.topics.gpu.physical_devices import physical_devices
from reportgen.analysis.topics.gpu.steps import job_steps
from reportgen.model.operations import Op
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
    builders = (_costliest_work_panel, _utilisation_panel) if context.analysis.devices else ()
    panels = [build(context) for build in builders]
    return SummaryPart({Slot.DEVICE: _figures(context)}, panels=panels)
