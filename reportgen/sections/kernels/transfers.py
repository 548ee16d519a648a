"""Transfers: what is copied where, in which sizes and how fast."""

import pandas as pd

from reportgen.analysis.kernels.scopes import Scope
from reportgen.analysis.kernels.transfers import routes_in, sizes_in
from reportgen.sections.blocks import (
    Block,
    ChartPanel,
    Column,
    Section,
    Series,
    StackedChart,
    Table,
    Text,
)
from reportgen.sections.colours import AMBER, BLUE, BROWN, CYAN, GREY, OLIVE, PURPLE, RED
from reportgen.sections.context import Context
from reportgen.sections.kernels import parts
from reportgen.units import Unit, counted, format_value, percent, seconds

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
    "memset": ("Fill (memset)", GREY),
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
_FEWEST_CLASSES = 5


def _label(kind: str) -> str:
    return _KINDS.get(kind, (kind,))[0]


def _memory(kind: str, source: str, target: str) -> str | None:
    if not source and (kind == "memset" or not target):
        return target or None
    return f"{source or '?'} → {target or '?'}"


def _described(routes: pd.DataFrame) -> pd.DataFrame:
    ends = routes[["kind", "source", "target"]].fillna("").to_numpy().tolist()
    return parts.with_share(routes).assign(
        direction=[_label(kind) for kind in routes["kind"]],
        memory=[_memory(*route) for route in ends],
        mean_bytes=routes["bytes"].astype(float) / routes["calls"],
    )


def _opening(rows: pd.DataFrame) -> str:
    top, count = rows.iloc[0], rows["calls"].sum()
    verb, size = "takes" if count == 1 else "take", rows["bytes"].sum(skipna=False)
    amount = "" if pd.isna(size) else f" of {format_value(size, 'bytes')} in all"
    text = f"{counted(count, 'transfer')}{amount} {verb} {seconds(rows['time_s'].sum())}."
    if len(rows) == 1 or pd.isna(top["share"]):
        return text
    memory = "" if pd.isna(top["memory"]) else f" ({top['memory']})"
    rate = format_value(top["bytes_per_s"], "bytes/s")
    speed = "" if pd.isna(top["bytes_per_s"]) else f", at {rate}"
    return f"{text} {top['direction']}{memory} takes {percent(top['share'])} of that{speed}."


def _size_chart(sizes: pd.DataFrame, key: str, unit: Unit, choice: str) -> StackedChart:
    first, last = (int(one).bit_length() // 2 for one in sizes["up_to_bytes"].agg(["min", "max"]))
    margin = max(0, _FEWEST_CLASSES - (last - first)) // 2
    limits = [4**power for power in range(max(0, first - margin), last + margin + 1)]
    series = []
    for kind in sizes["kind"].unique():
        own, (label, colour) = sizes[sizes["kind"] == kind], _KINDS.get(kind, (kind, RED))
        values = dict(zip(own["up_to_bytes"].tolist(), own[key].fillna(0).tolist(), strict=True))
        series.append(Series(label, [values.get(limit, 0) for limit in limits], colour))
    labels = [parts.round_label(format_value(limit, "bytes")) for limit in limits]
    caption = f"{choice}{': the bandwidth' * (unit == 'bytes/s')} by the size of one transfer."
    return StackedChart("columns", unit, "Size, up to", labels, series, caption, choice)


def _charts(sizes: pd.DataFrame) -> list[Block]:
    amounts = [
        _size_chart(sizes, "calls", "count", "Transfers"),
        _size_chart(sizes, "time_s", "s", "Time"),
        _size_chart(sizes, "bytes", "bytes", "Bytes"),
    ]
    # Rates do not add up, so each direction has a chart of its own.
    kinds = sizes.groupby("kind")["time_s"].sum().sort_values(ascending=False).index
    rates = [
        _size_chart(sizes[sizes["kind"] == kind], "bytes_per_s", "bytes/s", _label(kind))
        for kind in kinds
    ]
    choice = "Direction" * (len(rates) > 1)
    return parts.side_by_side(
        ChartPanel("transfer-sizes", "Sizes", {(): amounts}, choice_label="Show"),
        ChartPanel("transfer-rates", "Bandwidth", {(): rates}, choice_label=choice),
    )


def _blocks(context: Context, scope: Scope) -> list[Block]:
    if not len(routes := routes_in(context.analysed, scope)):
        return []
    rows, sizes = _described(routes), parts.rows_in(context, scope, "transfer_sizes", sizes_in)
    return [
        Text((_opening(rows),), "verdict"),
        Table(
            "transfers", "By direction and memory", _COLUMNS, rows, interactive=False, note=_NOTE
        ),
        *(_charts(sizes) if len(sizes) else ()),
    ]


def section(context: Context) -> Section | None:
    blocks = parts.by_scope(context, _blocks)
    return Section("transfers", "Transfers", _GUIDE, blocks) if blocks else None
