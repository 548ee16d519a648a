"""Launches: how long work waits to start, how far the host is ahead, and its runtime calls."""

import pandas as pd

from reportgen.analysis.core.prose import Name
from reportgen.analysis.core.row_statistics import shares_of
from reportgen.analysis.topics.gpu.kernels.api_calls import api_calls_in, api_time_s
from reportgen.analysis.topics.gpu.kernels.queues import delays_in, depth_over_time, queues_table
from reportgen.analysis.topics.gpu.kernels.scopes import DeviceScope, device_label
from reportgen.model.operations import Op
from reportgen.sections.blocks import (
    Block,
    ChartPanel,
    Column,
    Figure,
    Figures,
    SectionContent,
    Series,
    Table,
    Text,
    TimeChart,
)
from reportgen.sections.colours import BLUE, OPERATION_COLOURS
from reportgen.sections.context import Context
from reportgen.sections.topics.gpu.kernels import common
from reportgen.sections.topics.ranks.representatives import representatives_first
from reportgen.units import format_count, format_value, percent, seconds

_GUIDE = (
    "A launch returns at once, and its work waits in a stream's queue. The launch delay is the "
    "time from that return to the start of the work. Long delays and deep queues are healthy: the "
    "host is ahead and the device sets the pace. With delays of a few microseconds and an empty "
    "queue, the device waits for the host. At about 1,024 queued operations a launch blocks."
)
_STREAMS = (
    Column("name", "Stream", "A queue whose work runs in order", "name"),
    Column("launches", "Launches", "Kernels and transfers whose launch was recorded", "count"),
    Column("delay_median_s", "Median delay", "From a call's return to its work's start", "s"),
    Column("delay_p95_s", "p95 delay", "95 % of the delays are shorter", "s"),
    Column("delay_max_s", "Max delay", "The longest delay", "s"),
    Column("queue_mean", "Mean queue", "Waiting operations, from first launch to last", "count"),
    Column("queue_max", "Max queue", "The most operations that waited at once", "count"),
)
_CALLS = (
    Column("name", "Call", "A function of the device's runtime or driver", "name"),
    Column("time_s", "Time", "On the host, summed over threads", "s"),
    Column("share", "Time %", "As a share of the time in all such calls", "share", bar=True),
    Column("calls", "Calls", "How often it was called", "count"),
    *common.DURATION_COLUMNS,
)
_MOSTLY_UNQUEUED_SHARE = 0.8
_NO_LINKS = (
    "The input does not tie device work to these calls, so launch delays and queues are unknown."
)


def _charts(context: Context, scope: DeviceScope, classes: pd.DataFrame) -> list[Block]:
    series = ("Launches", OPERATION_COLOURS[Op.DEVICE_API])
    caption = "Launches by the time from the call's return to the start of the work."
    delays = common.histogram_chart(classes, "calls", series, "Delay", caption)
    panel = None
    if (depth := depth_over_time(context.analysis, scope)) and depth[1].any():
        several = len(scope.devices or context.analysis.devices) > 1
        caption = "Operations that were launched and have not started, as the mean of each interval"
        caption += " and of the devices." if several else "."
        queued = [Series("Queued", depth[1].tolist(), BLUE)]
        chart = TimeChart(
            "count", "Operations", depth[0].tolist(), queued, caption=caption, tall=True
        )
        panel = ChartPanel("queue-depth", "Queue depth", {(): [chart]})
    return common.side_by_side(ChartPanel("launch-delays", "Launch delay", {(): [delays]}), panel)


def _streams(context: Context, scope: DeviceScope) -> pd.DataFrame:
    rows = queues_table(context.analysis)
    rows = rows[rows.index.isin(scope.devices)] if scope.devices else rows
    devices = {device: device_label(context.analysis, device) for device in set(rows.index)}
    names = [f"{devices[d]} › {name}" for d, name in zip(rows.index, rows["stream"], strict=True)]
    return rows.assign(name=names).sort_values("launches", ascending=False, kind="stable")


def _blocks(context: Context, scope: DeviceScope) -> list[Block]:
    calls = common.rows_in_scope(context, scope, "api_calls", api_calls_in)
    words: list[str] = []
    figures: list[Figure] = []
    blocks: list[Block] = []
    if delays := delays_in(context.analysis, scope):
        streams = _streams(context, scope)
        start = (
            f"Work starts a median of {seconds(delays.median_s)} after its launch"
            if delays.median_s
            else "Most work starts before its launching call returns"
        )
        words.append(f"{start}, and {percent(delays.unqueued_share)} of it finds its stream idle")
        words.append(
            ": the host is hardly ever ahead. "
            if delays.unqueued_share >= _MOSTLY_UNQUEUED_SHARE
            else ". "
        )
        deepest = format_value(streams["queue_max"].max(), "count")
        figures += [
            Figure(
                "Launch delay", seconds(delays.median_s), f"median; p95 {seconds(delays.p95_s)}"
            ),
            Figure("Deepest queue", deepest, "operations on one stream"),
        ]
        blocks += _charts(context, scope, delays.classes)
        table = Table("stream-queues", "Delays and queues by stream", _STREAMS, streams, 8)
        blocks.append(representatives_first(context.analysis, table))
    elif len(calls) and context.analysis.devices:
        blocks.append(Text((_NO_LINKS,)))
    if len(calls):
        (time, waiting), top = api_time_s(context.analysis, scope), calls.iloc[0]
        words += ["The costliest runtime call is ", Name(top["name"])]
        words.append(f", with {seconds(top['time_s'])} in {format_count(top['calls'], 'call')}.")
        figures.append(
            Figure("In runtime calls", seconds(time), format_count(calls["calls"].sum(), "call"))
        )
        if waiting:
            figures.append(Figure("Synchronising", seconds(waiting), "of that time"))
        note = "A call names no device: these are all of its process." if scope.devices else ""
        rows = calls.assign(share=shares_of(calls["time_s"], time))
        blocks.append(Table("api-calls", "Runtime calls", _CALLS, rows, 10, note=note))
    return [Text(tuple(words), "verdict"), Figures(figures), *blocks] if words else []


def section(context: Context) -> SectionContent | None:
    blocks = common.blocks_by_scope(context, _blocks)
    return SectionContent(_GUIDE, blocks) if blocks else None
