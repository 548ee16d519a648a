"""Idle time by cause, the longest gaps, and what the host did meanwhile."""

import pandas as pd

from reportgen.analysis.gpu.boards import boards
from reportgen.analysis.gpu.host import doing_while_idle
from reportgen.analysis.gpu.idle import FEW_DEVICES
from reportgen.sections.blocks import Block, CategoryChart, ChartPanel, Column, Table
from reportgen.sections.colours import BLUE, CYAN, GREY, RED
from reportgen.sections.context import Context
from reportgen.sections.gpu.parts import Parts, member_labels, series_of, stacked, timeline_links
from reportgen.sections.kernels.parts import kernel_labels
from reportgen.sections.ranks.leading import leading_first
from reportgen.units import percent, seconds

_CAUSES: Parts = {
    "host_wait_s": ("Waiting for the host", BLUE),
    "kernel_gap_s": ("Between kernels", CYAN),
    "sync_wait_s": ("Synchronisation", RED),
    "unknown_wait_s": ("Launch not recorded", GREY),
}
_LONGEST_SHOWN, _LONGEST_NAME = 10, 44
_NOTABLY_UNTRACED = 0.05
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


def cause_panel(devices: pd.DataFrame) -> ChartPanel | None:
    if not devices["idle_s"].any():
        return None
    id, title = "idle-causes", "Idle time by cause"
    caption = "The gaps in which none of a device's streams ran anything."
    if len(devices) > 1:
        rows = devices.assign(weight=devices["idle_s"])
        return ChartPanel(id, title, {(): [stacked(rows, *member_labels(rows), _CAUSES, caption)]})
    causes = series_of(devices, _CAUSES)
    labels, colours = [one.name for one in causes], [one.colour for one in causes]
    chart = CategoryChart("bars", "s", labels, [one.values[0] for one in causes], colours, caption)
    return ChartPanel(id, title, {(): [chart]})


def _host_functions(context: Context) -> list[Block]:
    analysed, rows = context.analysed, context.table("idle_host_functions").head(_LONGEST_SHOWN)
    doing = doing_while_idle(analysed)
    if not len(rows) or doing is None:
        return []
    note = "An estimate from evenly spaced instants of the idle time"
    if len(context.table("devices")) > 1:
        note += f" of the busiest device, {boards(analysed)[0].name}"
    note += ". A function includes its callees, so shares do not add up."
    if doing.untraced >= _NOTABLY_UNTRACED:
        note += f" For {percent(doing.untraced)} of it, the host ran code that was not traced."
    if len(context.table("idle_host_functions")) > len(rows):
        note += f" These are the {len(rows)} largest."
    title = "What the host did while the device was idle"
    return [Table("idle-functions", title, _FUNCTIONS, rows, interactive=False, note=note)]


def _longest(context: Context, skipped: list[Column]) -> list[Block]:
    gaps = context.table("device_gaps").head(_LONGEST_SHOWN)
    if not len(gaps):
        return []
    starts = [seconds(start) for start in gaps["start_s"]]
    rows = gaps.assign(
        start=starts,
        next_work=kernel_labels(context, gaps["next_work"].tolist(), _LONGEST_NAME),
        link=timeline_links(context.analysed, starts, gaps, "duration_s"),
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
    blocks = _host_functions(context) + _longest(context, skipped)
    if len(streams) > len(devices):
        # Without launches, no gap can be put down to the host or to an event.
        skipped += [one for one in _STREAMS if one.key in _CAUSES and not streams[one.key].any()]
        streams = streams.sort_values("busy_s", ascending=False, kind="stable")
        columns = [column for column in _STREAMS if column not in skipped]
        note = "A stream can be idle while another keeps its device busy."
        table = Table("stream-idle", "Idle time by stream", columns, streams, 8, note=note)
        blocks.append(leading_first(context.analysed, table))
    return blocks
