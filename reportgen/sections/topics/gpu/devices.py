"""Where each device's time went: idle causes, the longest gaps, and the host meanwhile."""

from dataclasses import replace

import pandas as pd

from reportgen.analysis.core.row_statistics import distance_from_median
from reportgen.analysis.topics.gpu.devices import devices_table, mean_device_times, parts_over_time
from reportgen.analysis.topics.gpu.host_activity import host_activity_while_idle
from reportgen.analysis.topics.gpu.idle_tables import FEW_DEVICES
from reportgen.analysis.topics.gpu.physical_devices import physical_devices
from reportgen.analysis.topics.gpu.verdict import describe_device_time
from reportgen.sections.blocks import (
    Absent,
    Block,
    CategoryChart,
    ChartPanel,
    Charts,
    Column,
    Figure,
    Figures,
    SectionContent,
    Table,
    Text,
    TimeChart,
)
from reportgen.sections.colours import BLUE, CYAN, GREY, RED
from reportgen.sections.context import Context
from reportgen.sections.topics.gpu.common import (
    DEVICE_PARTS,
    MAX_BARS,
    SeriesStyles,
    member_labels,
    series_of,
    stacked_chart,
    timeline_links,
)
from reportgen.sections.topics.gpu.kernels.common import kernel_labels
from reportgen.sections.topics.ranks.representatives import representatives_first
from reportgen.units import percent, seconds

_CAUSES: SeriesStyles = {
    "host_wait_s": ("Waiting for the host", BLUE),
    "kernel_gap_s": ("Between kernels", CYAN),
    "sync_wait_s": ("Synchronisation", RED),
    "unknown_wait_s": ("Launch not recorded", GREY),
}
_MAX_IDLE_ROWS, _MAX_NAME_LENGTH = 10, 44
_MIN_UNTRACED_SHARE = 0.05
_DEVICE = Column("name", "Device", "The device that was idle", "word")
_GAPS = (
    Column("start", "Start", "Since the start of the recording. It opens the timeline", "word"),
    Column("duration_s", "Length", "How long nothing ran on the device", "s"),
    _DEVICE,
    Column("cause", "Cause", "Why the next work did not start sooner", "word"),
    Column("host_function", "Host was in", "The innermost function for most of the gap", "name"),
    Column("next_work", "Ended by", "The kernel or transfer that came next", "name"),
)
_FUNCTIONS = (
    Column("name", "Function", "Where the host was while the device was idle", "name"),
    Column("idle_s", "Idle", "The device's idle time during this function and its callees", "s"),
    Column("share", "Idle %", "As a share of the device's idle time", "share", bar=True),
)
_STREAMS = (
    Column("stream", "Stream", "A queue whose work runs in order", "word"),
    _DEVICE,
    Column("calls", "Count", "Its kernels and transfers", "count"),
    Column("busy_s", "Busy", "Time in which it ran something", "s"),
    Column("idle_s", "Idle", "The gaps between its own first and last work", "s"),
    Column("host_wait_s", "Host", "Gaps in which the host had yet to hand over the next work", "s"),
    Column("kernel_gap_s", "Between kernels", "Gaps under 30 µs before queued work", "s"),
    Column("sync_wait_s", "Synchronisation", "Longer gaps before queued work", "s"),
    Column("unknown_wait_s", "Unknown", "Longer gaps before work without a recorded launch", "s"),
)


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
_SHARED_GPU_NOTE = (
    "Processes share a GPU. Each has a row with its own work, and counts the rest as idle."
)
_COMMUNICATION_KEYS = ("exposed_communication_s", "overlap_share")
_DETAILS = {
    "compute_s": "",
    "exposed_communication_s": ", not overlapped",
    "exposed_memory_s": ", not overlapped",
    "idle_s": " in gaps",
}


def cause_panel(devices: pd.DataFrame) -> ChartPanel | None:
    if not devices["idle_s"].any():
        return None
    id, title = "idle-causes", "Idle time by cause"
    caption = "The gaps in which none of a device's streams ran anything."
    if len(devices) > 1:
        rows = devices.assign(weight=devices["idle_s"])
        return ChartPanel(
            id, title, {(): [stacked_chart(rows, *member_labels(rows), _CAUSES, caption)]}
        )
    causes = series_of(devices, _CAUSES)
    labels, colours = [one.name for one in causes], [one.colour for one in causes]
    chart = CategoryChart("bars", "s", labels, [one.values[0] for one in causes], colours, caption)
    return ChartPanel(id, title, {(): [chart]})


def _host_functions(context: Context) -> list[Block]:
    analysis, rows = context.analysis, context.table("idle_host_functions").head(_MAX_IDLE_ROWS)
    doing = host_activity_while_idle(analysis)
    if not len(rows) or doing is None:
        return []
    note = "An estimate from evenly spaced instants of the idle time"
    if len(context.table("devices")) > 1:
        note += f" of the busiest device, {physical_devices(analysis)[0].name}"
    note += ". A function includes its callees, so shares do not add up."
    if doing.untraced >= _MIN_UNTRACED_SHARE:
        note += f" For {percent(doing.untraced)} of it, the host ran code that was not traced."
    if len(context.table("idle_host_functions")) > len(rows):
        note += f" These are the {len(rows)} largest."
    title = "What the host did while the device was idle"
    return [Table("idle-functions", title, _FUNCTIONS, rows, interactive=False, note=note)]


def _longest_gaps_table(context: Context, skipped: list[Column]) -> list[Block]:
    gaps = context.table("device_gaps").head(_MAX_IDLE_ROWS)
    if not len(gaps):
        return []
    starts = [seconds(start) for start in gaps["start_s"]]
    placed = gaps.assign(row=(" " + gaps["device"].astype("string")).fillna("").radd("device"))
    rows = gaps.assign(
        start=starts,
        next_work=kernel_labels(context, gaps["next_work"].tolist(), _MAX_NAME_LENGTH),
        link=timeline_links(context.analysis, starts, placed, "duration_s"),
        cause=[_CAUSES[f"{cause}_s"][0] for cause in gaps["cause"]],
    )
    columns = [column for column in _GAPS if column not in skipped]
    note = ""
    if len(context.table("devices")) > FEW_DEVICES:
        note += "Of the gaps that several devices have at the same time, the longest is shown. "
    if 0 < gaps["host_function"].count() < len(gaps):
        note += "The host's function is named only where a traced one covers half of the gap."
    return [Table("gaps", "Longest gaps", columns, rows, interactive=False, note=note.strip())]


def idle_blocks(context: Context) -> list[Block]:
    devices, streams = context.table("devices"), context.table("stream_idle")
    skipped = [_DEVICE] if len(devices) == 1 else []
    blocks = _host_functions(context) + _longest_gaps_table(context, skipped)
    if len(streams) > len(devices):
        # Without launches, no gap can be put down to the host or to an event.
        skipped += [one for one in _STREAMS if one.key in _CAUSES and not streams[one.key].any()]
        streams = streams.sort_values("busy_s", ascending=False, kind="stable")
        columns = [column for column in _STREAMS if column not in skipped]
        note = "A stream can be idle while another keeps its device busy."
        table = Table("stream-idle", "Idle time by stream", columns, streams, 8, note=note)
        blocks.append(representatives_first(context.analysis, table))
    return blocks


def _figures(context: Context, devices: pd.DataFrame) -> Figures:
    active_s, parts = mean_device_times(context.analysis)
    detail = f"mean of {len(devices):,} devices" if len(devices) > 1 else "first to last work"
    figures = [Figure("Active", seconds(active_s), detail)]
    figures += [
        Figure(label, percent(parts["share"][key]), seconds(mean) + _DETAILS[key])
        for key, (label, _) in DEVICE_PARTS.items()
        if (mean := parts["time_s"][key]) > 0
    ]
    if (overlap := context.report.summary["gpu_overlap_efficiency"]) is not None:
        figures.append(Figure("Overlap", percent(overlap), "of communication is hidden"))
    return Figures(figures)


def _utilisation_panel(context: Context, devices: pd.DataFrame) -> ChartPanel | None:
    choices = {f"Mean of {len(devices):,} devices": list(devices.index)}
    labels = dict(zip(devices.index, member_labels(devices.assign(rank=None))[0], strict=True))
    if len(devices) == 1:
        choices = {"": list(devices.index)}
    elif len(devices) <= MAX_BARS:
        choices |= {label: [track] for track, label in labels.items()}
    elif devices["compute_s"].notna().any():
        least, most = devices["compute_s"].idxmin(), devices["compute_s"].idxmax()
        choices |= {f"Least compute: {labels[least]}": [least]}
        choices |= {f"Most compute: {labels[most]}": [most]}
    charts = []
    for choice, tracks in choices.items():
        if (found := parts_over_time(context.analysis, tracks)) is None:
            return None
        edges, shares = found
        caption = "From the first work to the last. The space above the colours is idle time."
        series = series_of(shares.assign(idle_s=0), DEVICE_PARTS)
        charts.append(TimeChart("share", "Busy", edges.tolist(), series, True, caption, choice))
    title, label = "Utilisation over time", "Device" if len(charts) > 1 else ""
    return ChartPanel("device-parts", title, {(): charts}, wide=True, choice_label=label)


def _device_time_panel(devices: pd.DataFrame) -> ChartPanel | None:
    if len(devices) < 2:
        return None
    unusual = distance_from_median(devices["compute_s"])
    caption = "From each device's first work to its last."
    chart = stacked_chart(
        devices.assign(weight=unusual), *member_labels(devices), DEVICE_PARTS, caption
    )
    return ChartPanel("device-times", "Time by device", {(): [chart]})


def section(context: Context) -> SectionContent | Absent:
    devices = devices_table(context.analysis)
    if not len(devices):
        return Absent()
    panels = [panel for panel in (_device_time_panel(devices), cause_panel(devices)) if panel]
    if len(panels) == 1 or len(devices) > MAX_BARS:
        panels = [replace(panel, wide=True) for panel in panels]
    if over_time := _utilisation_panel(context, devices):
        panels.insert(0, over_time)
    communicates = devices["communication_s"].any()
    columns = [
        column for column in _DEVICES if communicates or column.key not in _COMMUNICATION_KEYS
    ]
    note = _SHARED_GPU_NOTE if (devices["sharing_processes"] > 1).any() else ""
    columns = [column for column in columns if note or column.key != "others_s"]
    if not devices["memory_s"].any():
        columns = [column for column in columns if column.key != "exposed_memory_s"]
    opening = describe_device_time(context.analysis)
    blocks: list[Block] = [Text(opening, "verdict")] if opening else []
    blocks.append(_figures(context, devices))
    blocks += [Charts(panels)] if panels else []
    table = Table("devices", "Devices", columns, devices, MAX_BARS, note=note)
    blocks.append(representatives_first(context.analysis, table))
    blocks += idle_blocks(context)
    return SectionContent(_GUIDE, blocks)
