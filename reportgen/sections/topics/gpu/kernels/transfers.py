"""Transfers: what is copied where, in which sizes and how fast."""

from typing import Any

import pandas as pd

from reportgen.analysis.topics.gpu.kernels.scopes import DeviceScope
from reportgen.analysis.topics.gpu.kernels.transfers import routes_in, sizes_in
from reportgen.sections.blocks import (
    Block,
    ChartPanel,
    Column,
    SectionContent,
    Series,
    StackedChart,
    Table,
    Text,
)
from reportgen.sections.colours import AMBER, BLUE, BROWN, CYAN, GREY, OLIVE, PURPLE, RED
from reportgen.sections.context import Context
from reportgen.sections.topics.gpu.kernels import common
from reportgen.units import Unit, format_count, format_value, percent, seconds

_GUIDE = (
    "Times are those on the device, and bandwidth is size divided by time. Copies from or to "
    "pageable memory pass through a buffer of the driver, so they are slower than pinned ones and "
    "hold up the host. Copies below about 1 MiB cannot reach the link's bandwidth: join them."
)
_KINDS = {
    "HtoD": ("Host to device", AMBER),
    "DtoH": ("Device to host", BLUE),
    "DtoD": ("Device to device", CYAN),
    "PtoP": ("Peer to peer", PURPLE),
    "HtoH": ("Host to host", OLIVE),
    "memset": ("Memset", GREY),
    "copy": ("Unknown direction", BROWN),
}
_COLUMNS = (
    Column("direction", "Direction", "From where to where", "word"),
    Column("memory", "Memory", "The kinds of memory at both ends", "word"),
    Column("time_s", "Time", "Their summed duration", "s"),
    Column("share", "Time %", "As a share of all transfer time", "share", bar=True),
    Column("calls", "Count", "How many transfers there were", "count"),
    Column("bytes", "Size", "Their summed size", "bytes"),
    Column("mean_bytes", "Mean size", "The mean size of one", "bytes"),
    Column("bytes_per_s", "Bandwidth", "Size divided by time", "bytes/s"),
)
_NOTE = "Transfers on different streams overlap, so their times can exceed the elapsed time."
_MIN_CLASSES = 5


def direction_label(kind: str) -> str:
    return _KINDS.get(kind, (kind,))[0]


def _colour(kind: str) -> str:
    return _KINDS.get(kind, (kind, RED))[1]


def _memory_label(kind: str, source: str, target: str) -> str | None:
    if not source and (kind == "memset" or not target):
        return target or None
    return f"{source or '?'} → {target or '?'}"


def _with_route_labels(routes: pd.DataFrame) -> pd.DataFrame:
    ends = routes[["kind", "source", "target"]].fillna("").to_numpy().tolist()
    return routes.assign(
        direction=[direction_label(kind) for kind in routes["kind"]],
        memory=pd.Series([_memory_label(*route) for route in ends], dtype="str"),
    )


def _opening(rows: pd.DataFrame) -> str:
    top, count = rows.iloc[0], rows["calls"].sum()
    verb, size = "takes" if count == 1 else "take", rows["bytes"].sum(skipna=False)
    amount = "" if pd.isna(size) else f" of {format_value(size, 'bytes')} in all"
    text = f"{format_count(count, 'transfer')}{amount} {verb} {seconds(rows['time_s'].sum())}."
    if len(rows) == 1 or pd.isna(top["share"]):
        return text
    memory = "" if pd.isna(top["memory"]) else f" ({top['memory']})"
    rate = format_value(top["bytes_per_s"], "bytes/s")
    speed = "" if pd.isna(top["bytes_per_s"]) else f", at {rate}"
    return f"{text} {top['direction']}{memory} takes {percent(top['share'])} of that{speed}."


def _size_chart(sizes: list[dict[Any, Any]], key: str, unit: Unit, choice: str) -> StackedChart:
    """`sizes` are rows, the smallest class first."""
    first, last = (sizes[end]["up_to_bytes"].bit_length() // 2 for end in (0, -1))
    margin = max(0, _MIN_CLASSES - (last - first)) // 2
    limits = [4**power for power in range(max(0, first - margin), last + margin + 1)]
    values = {(row["kind"], row["up_to_bytes"]): row[key] for row in sizes if pd.notna(row[key])}
    series = [
        Series(direction_label(kind), [values.get((kind, one), 0) for one in limits], _colour(kind))
        for kind in sorted({row["kind"] for row in sizes})
    ]
    labels = [common.strip_trailing_zeros(format_value(limit, "bytes")) for limit in limits]
    subject = f"{choice}: the bandwidth" if unit == "bytes/s" else choice
    caption = f"{subject} by the size of one transfer."
    return StackedChart("columns", unit, "Size, up to", labels, series, caption, choice)


def _charts(sizes: list[dict[Any, Any]], kinds: list[str]) -> list[Block]:
    amounts = [
        _size_chart(sizes, "calls", "count", "Transfers"),
        _size_chart(sizes, "time_s", "s", "Time"),
        _size_chart(sizes, "bytes", "bytes", "Bytes"),
    ]
    # Rates do not add up, so each direction has a chart of its own.
    rates = [
        _size_chart(own, "bytes_per_s", "bytes/s", direction_label(kind))
        for kind in dict.fromkeys(kinds)
        if (own := [row for row in sizes if row["kind"] == kind])
    ]
    choice = "Direction" if len(rates) > 1 else ""
    return common.side_by_side(
        ChartPanel("transfer-sizes", "Sizes", {(): amounts}, choice_label="Show"),
        ChartPanel("transfer-rates", "Bandwidth", {(): rates}, choice_label=choice),
    )


def _blocks(context: Context, scope: DeviceScope) -> list[Block]:
    if not len(routes := routes_in(context.analysis, scope)):
        return []
    rows = _with_route_labels(routes)
    sizes = common.rows_in_scope(context, scope, "transfer_sizes", sizes_in)
    return [
        Text((_opening(rows),), "verdict"),
        Table(
            "transfers", "By direction and memory", _COLUMNS, rows, interactive=False, note=_NOTE
        ),
        *(_charts(sizes.to_dict("records"), rows["kind"].tolist()) if len(sizes) else ()),
    ]


def section(context: Context) -> SectionContent | None:
    blocks = common.blocks_by_scope(context, _blocks)
    return SectionContent(_GUIDE, blocks) if blocks else None
