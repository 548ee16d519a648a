"""The allocating lines, and the processes and devices."""

import pandas as pd

from reportgen.analysis.memory.pools import pools, title_of
from reportgen.model.symbols import module_label
from reportgen.sections.blocks import Column, Table
from reportgen.sections.context import Context

_PEAK = Column("peak_bytes", "At the peak", "Held when its process or device held most", "bytes")
_VALUES = (
    Column("unreleased_bytes", "Unreleased", "Still held at the end of the recording", "bytes"),
    Column("unreleased_count", "Unreleased blocks", "Blocks still held at the end", "count"),
    Column("total_bytes", "Allocated", "The sizes of all its allocations, added up", "bytes"),
    Column("released_bytes", "Released", "What was given back of its blocks, by any code", "bytes"),
    Column("total_count", "Blocks", "How many allocations it made", "count"),
    Column("temporary_count", "Freed at once", "Blocks released before any other event", "count"),
)


def _table(id: str, title: str, columns: list[Column], rows: pd.DataFrame, note: str = "") -> Table:
    numbers = [name for name in rows if str(name).endswith(("_bytes", "_count"))]
    rows = rows.astype(dict.fromkeys(numbers, float))
    rows = rows.assign(released_bytes=0 - rows["released_bytes"])
    recorded = [column for column in columns if rows[column.key].notna().any()]
    return Table(id, title, recorded, rows, shown=12, note=note)


def lines_block(context: Context) -> Table | None:
    rows = context.table("memory_lines")
    if rows.empty:
        return None
    rows = rows.sort_values(["peak_bytes", "unreleased_bytes"], ascending=False, kind="stable")
    places = [
        None if pd.isna(file) else module_label(file) + ("" if pd.isna(line) else f":{line}")
        for file, line in zip(rows["file"], rows["line"], strict=True)
    ]
    columns = [
        Column("name", "Function", "The innermost caller outside installed libraries", "name"),
        Column("place", "Line", "Where it allocates, or calls the library that does", "word"),
        *[Column("kind", "Kind", "Such as heap or device", "level")] * (rows["kind"].nunique() > 1),
        _PEAK,
        *_VALUES,
    ]
    return _table(
        "memory-lines",
        "Where memory is allocated",
        columns,
        rows.assign(place=pd.Series(places, rows.index)),
    )


def pools_block(context: Context) -> Table | None:
    analysed = context.analysed
    if len(pools(analysed)) < 2:
        return None
    rows = context.table("memory_usage").assign(
        name=[title_of(analysed, p) for p in pools(analysed)]
    )
    columns = [
        Column("name", "Memory", "A process's heap, stacks, pinned memory or part of a device"),
        Column("peak_bytes", "Peak", "The most that it held at one time", "bytes"),
        Column("peak_time_s", "Peak at", "From the start of the recording", "s"),
        *_VALUES[:-1],
    ]
    rows = rows.sort_values("peak_bytes", ascending=False, kind="stable")
    return _table("memory-pools", "Processes and devices", columns, rows)
