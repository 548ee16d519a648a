"""From the table's rows to spans and counters."""

import numpy as np
import pandas as pd

from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array, column
from reportgen.model.operations import Op, classify
from reportgen.model.schema import NONE, MessageKind
from reportgen.readers.source import Source
from reportgen.readers.table import operations
from reportgen.readers.table.columns import CALL_KINDS, checked_rows
from reportgen.readers.table.layout import communicators, place_rows
from reportgen.readers.table_header import header_of
from reportgen.readers.tabular.rows import read_table

# Times from the year 2001 on are taken to count from 1970.
_WALL_CLOCK_NS = 10**18
# For calls whose names do not tell their class.
_CLASS_OF_KIND = {
    "send": Op.MPI_POINT_TO_POINT,
    "receive": Op.MPI_POINT_TO_POINT,
    "put": Op.MPI_ONE_SIDED,
    "get": Op.MPI_ONE_SIDED,
    "collective": Op.MPI_COLLECTIVE,
    "read": Op.IO,
    "write": Op.IO,
}
_TRUE = ("1", "true", "yes", "y")


def read(source: Source, builder: RunBuilder) -> None:
    header = header_of(source)
    if header is None:
        raise source.error('has no header with "start" and one of "name", "rank" and "kind"')
    table = read_table(source, header, builder)
    rows = checked_rows(table)
    if rows["start"].isna().all():
        return
    rows["track"] = place_rows(table, rows)
    first, last = int(rows["start"].min()), int(rows[["start", "end"]].max().max())
    builder.extent = (first, last)
    if first >= _WALL_CLOCK_NS:
        builder.epoch_offset_ns = 0
    _set_counters(builder, rows[rows["kind"] == "counter"])

    calls = rows[rows["kind"].isin(CALL_KINDS)]
    if calls.empty:
        return
    calls["unfinished"] = calls["end"].isna()
    builder.repaired("Calls without an end last until the last event.", calls["unfinished"].sum())
    calls["end"] = calls["end"].fillna(last)
    calls["span"] = _set_spans(builder, calls)
    _set_span_values(builder, calls)
    numbers = communicators(table, rows)
    operations.set_messages(table, calls, numbers)
    operations.set_collectives(table, calls, numbers)
    operations.set_file_operations(table, calls)
    operations.set_regions(table, calls)


def _set_spans(builder: RunBuilder, calls: pd.DataFrame) -> Array:
    """Each row's span. The rows of one call, such as both halves of MPI_Sendrecv, share one."""
    operating = calls[calls["kind"].isin(_CLASS_OF_KIND)].drop_duplicates("name")
    kinds = dict(zip(operating["name"], operating["kind"], strict=True))

    def frame(name: str) -> int:
        op, kind = classify(name), kinds.get(name)
        is_plain = op == Op.COMPUTE or (kind in tuple(MessageKind) and op == Op.IO)
        if kind and is_plain:
            is_barrier = kind == "collective" and "barrier" in name.lower()
            op = Op.MPI_SYNC if is_barrier else _CLASS_OF_KIND[kind]
        return builder.frame(builder.function(name, op=op))

    codes, names = pd.factorize(calls["name"])
    columns = {
        "track": calls["track"].to_numpy(),
        "start": calls["start"].to_numpy(np.int64),
        "duration": (calls["end"] - calls["start"]).to_numpy(np.int64),
        "frame": np.array([frame(name) for name in names], np.int32)[codes],
    }
    # Equal plain spans stay apart: they are a function that calls itself.
    plain = np.where(calls["name"].isin(kinds), NONE, np.arange(len(calls)))
    same = (
        pd.DataFrame(columns | {"plain": plain}).groupby([*columns, "plain"], sort=False).ngroup()
    )
    firsts = np.flatnonzero(~same.duplicated())
    span = builder.set_linked_spans(
        **{name: values[firsts] for name, values in columns.items()},
        bytes=calls["bytes"].iloc[firsts],
        unfinished=calls["unfinished"].iloc[firsts],
    )
    return span[same.to_numpy()]


def _set_span_values(builder: RunBuilder, calls: pd.DataFrame) -> None:
    """Rows state a counter's gain with all that they contain; the model keeps their own part."""
    parent, parts = column(builder.spans, "parent"), []
    for name in ("cycles", "instructions"):
        stated = calls.dropna(subset=name).drop_duplicates("span")
        if stated.empty:
            continue
        span, total = stated["span"].to_numpy(), stated[name].to_numpy()
        position = np.full(len(parent) + 1, NONE)
        position[span] = np.arange(len(span))
        above = parent[span]
        while len(climbing := np.flatnonzero((above != NONE) & (position[above] == NONE))):
            above[climbing] = parent[above[climbing]]
        inside = above != NONE
        own = total - np.bincount(position[above[inside]], total[inside], len(span))
        builder.repaired(f"Spans count fewer {name} than those inside them.", (own < 0).sum())
        metric = builder.metric(name, "count", sampled=False)
        parts.append(pd.DataFrame({"span": span, "metric": metric, "self": np.maximum(own, 0)}))
    if parts:
        builder.set_table("span_values", **dict(pd.concat(parts)))


def _set_counters(builder: RunBuilder, readings: pd.DataFrame) -> None:
    builder.set_table(
        "counters",
        time=readings["start"],
        series=["value"] * len(readings),
        cumulative=readings["cumulative"].str.lower().isin(_TRUE),
        **{name: readings[name] for name in ("track", "name", "value", "unit")},
    )
