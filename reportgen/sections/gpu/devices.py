"""Where the time of each device went, and why it was idle."""

from dataclasses import replace

import pandas as pd

from reportgen.analysis.gpu.devices import devices_table, parts_over_time
from reportgen.analysis.gpu.verdict import device_time
from reportgen.sections.blocks import (
    Absent,
    Block,
    ChartPanel,
    Charts,
    Column,
    Figure,
    Figures,
    Section,
    Table,
    Text,
    TimeChart,
)
from reportgen.sections.context import Context
from reportgen.sections.gpu.idle import cause_panel, idle_blocks
from reportgen.sections.gpu.parts import DEVICE_PARTS, MOST_BARS, member_labels, series_of, stacked
from reportgen.sections.ranks.leading import leading_first
from reportgen.units import percent, seconds

NO_GPU = Absent("GPU", "nsys profile ./app, or torch.profiler.profile(activities=[CPU, CUDA])")
_GUIDE = (
    "Streams run side by side, so each instant counts once: as compute if any kernel computes, "
    "else as communication, else as memory (copies and fills), else as idle. Idle time lies "
    "between a device's first and last work. A gap waits for the host if the work after it was "
    "launched after the gap began, or its call was still running. Before queued work, a gap under "
    "30 µs is the usual pause between kernels, and a longer one waits for an event or another "
    "device."
)
_DEVICES = (
    Column("name", "Device", "A device that did work", "word"),
    Column("model", "Model", "As the input names it"),
    Column("busy_share", "Busy % of run", "Of the whole elapsed time", "share", bar=True),
    Column("busy_s", "Busy", "Time in which at least one kernel or transfer ran", "s"),
    Column("compute_s", "Compute", "Time in which a kernel computed", "s"),
    Column("exposed_communication_s", "Comm.", "Collectives with no compute beside them", "s"),
    Column("exposed_memory_s", "Memory", "Copies and fills with no kernel beside them", "s"),
    Column("idle_s", "Idle", "The gaps between its first and last work", "s"),
    Column("others_s", "Others", "The idle time in which it worked for other processes", "s"),
    Column("overlap_share", "Overlap", "The share of communication that compute hides", "share"),
)
_SHARED = "Processes share a GPU. Each has a row with its own work, and counts the rest as idle."
_OF_COMMUNICATION = ("exposed_communication_s", "overlap_share")
_DETAILS = {
    "compute_s": "",
    "exposed_communication_s": ", not overlapped",
    "exposed_memory_s": ", not overlapped",
    "idle_s": " in gaps",
}


def _figures(context: Context, devices: pd.DataFrame) -> Figures:
    active_s = devices["active_s"].mean()
    detail = f"mean of {len(devices):,} devices" if len(devices) > 1 else "first to last work"
    figures = [Figure("Active", seconds(active_s), detail)]
    figures += [
        Figure(label, percent(mean / active_s), seconds(mean) + _DETAILS[key])
        for key, (label, _) in DEVICE_PARTS.items()
        if (mean := devices[key].mean()) > 0
    ]
    if (overlap := context.report.summary["gpu_overlap_efficiency"]) is not None:
        figures.append(Figure("Overlap", percent(overlap), "of communication is hidden"))
    return Figures(figures)


def _over_time(context: Context, devices: pd.DataFrame) -> ChartPanel | None:
    choices = {f"Mean of {len(devices):,} devices": list(devices.index)}
    labels = dict(zip(devices.index, member_labels(devices.assign(rank=None))[0], strict=True))
    if len(devices) == 1:
        choices = {"": list(devices.index)}
    elif len(devices) <= MOST_BARS:
        choices |= {label: [track] for track, label in labels.items()}
    elif devices["compute_s"].notna().any():
        least, most = devices["compute_s"].idxmin(), devices["compute_s"].idxmax()
        choices |= {f"Least compute: {labels[least]}": [least]}
        choices |= {f"Most compute: {labels[most]}": [most]}
    charts = []
    for choice, tracks in choices.items():
        if (found := parts_over_time(context.analysed, tracks)) is None:
            return None
        edges, shares = found
        caption = "From the first work to the last. The space above the colours is idle time."
        series = series_of(shares.assign(idle_s=0), DEVICE_PARTS)
        charts.append(TimeChart("share", "Busy", edges.tolist(), series, True, caption, choice))
    title, label = "Utilisation over time", "Device" if len(charts) > 1 else ""
    return ChartPanel("device-parts", title, {(): charts}, wide=True, choice_label=label)


def _per_device(devices: pd.DataFrame) -> ChartPanel | None:
    if len(devices) < 2:
        return None
    unusual = (devices["compute_s"] - devices["compute_s"].median()).abs()
    caption = "From each device's first work to its last."
    chart = stacked(devices.assign(weight=unusual), *member_labels(devices), DEVICE_PARTS, caption)
    return ChartPanel("device-times", "Time by device", {(): [chart]})


def section(context: Context) -> Section | Absent:
    devices = devices_table(context.analysed)
    if not len(devices):
        return NO_GPU
    panels = [panel for panel in (_per_device(devices), cause_panel(devices)) if panel]
    if len(panels) == 1 or len(devices) > MOST_BARS:
        panels = [replace(panel, wide=True) for panel in panels]
    if over_time := _over_time(context, devices):
        panels.insert(0, over_time)
    communicates = devices["communication_s"].any()
    columns = [column for column in _DEVICES if communicates or column.key not in _OF_COMMUNICATION]
    note = _SHARED if (devices["sharing_processes"] > 1).any() else ""
    columns = [column for column in columns if note or column.key != "others_s"]
    if not devices["memory_s"].any():
        columns = [column for column in columns if column.key != "exposed_memory_s"]
    opening = device_time(context.analysed)
    blocks: list[Block] = [Text(opening, "verdict")] if opening else []
    blocks.append(_figures(context, devices))
    blocks += [Charts(panels)] if panels else []
    table = Table("devices", "Devices", columns, devices, MOST_BARS, note=note)
    blocks.append(leading_first(context.analysed, table))
    blocks += idle_blocks(context)
    return Section("devices", "GPU", _GUIDE, blocks)
