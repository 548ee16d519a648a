"""The table's cells as checked values."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.model.operations import Op, classify
from reportgen.model.schema import Level, MessageKind
from reportgen.readers.table_header import START
from reportgen.readers.tabular import split_heading
from reportgen.readers.tabular.numbers import nanoseconds, numbers
from reportgen.readers.tabular.rows import Table, texts

CALL_KINDS = ("span", *MessageKind, "collective", "read", "write", "parallel")
_KINDS = (*CALL_KINDS, "counter", "rank", "communicator")
_OTHER_SPELLINGS = {"recv": "receive"}
_DEFAULT_NAMES = {
    "send": "MPI_Send",
    "receive": "MPI_Recv",
    "put": "MPI_Put",
    "get": "MPI_Get",
    "read": "read",
    "write": "write",
    "parallel": "parallel region",
}
_TIMES = {
    "start": START,
    "end": ("end", "end_time", "stop"),
    "duration": ("duration", "dur"),
    "completed": ("completed",),
}
_COUNTS = ("rank", "ranks", "peer", "root", "socket", "die", "bytes", "received_bytes", "tag")
_NUMBERS = ("value", "cycles", "instructions")
_TEXTS = (
    *("kind", "name", "thread", "host", "communicator", "members"),
    *("datatype", "received_datatype", "file", "unit", "cumulative"),
)
MOST_RANKS = 2**24
# What a row of each kind cannot do without.
_NEEDED = {
    "start": (*CALL_KINDS, "counter"),
    "name": (*CALL_KINDS, "counter", "communicator"),
    "peer": tuple(MessageKind),
    "rank": (*MessageKind, "collective", "rank"),
    "value": ("counter",),
    "members": ("communicator",),
}


def checked_rows(table: Table) -> pd.DataFrame:
    """Every column of the format, indexed by line. Times are nanoseconds."""
    rows = _values(table)
    rows["kind"] = _kinds(table, rows)
    rows["name"] = rows["name"].fillna(rows["kind"].map(_DEFAULT_NAMES))
    for name, kinds in _NEEDED.items():
        refuse(table, rows, rows["kind"].isin(kinds) & rows[name].isna(), f'has no "{name}"')
    for name in ("rank", "ranks", "peer", "root", "socket", "die"):
        refuse(table, rows, ~rows[name].between(0, MOST_RANKS), f'has an impossible "{name}"')
    for name in ("bytes", "received_bytes"):
        refuse(table, rows, rows[name] < 0, f'has negative "{name}"')
    rows["end"] = rows["end"].fillna(rows["start"] + rows["duration"])
    refuse(table, rows, rows["end"] < rows["start"], "ends before it starts")
    refuse(table, rows, rows["completed"] < rows["start"], "is completed before it starts")
    is_call = rows["kind"].isin(CALL_KINDS)
    if rows["end"].isna().all():
        refuse(table, rows, is_call, 'has no "end" or "duration"')
    if rows["rank"].notna().any():
        refuse(table, rows, is_call & rows["rank"].isna(), 'has no "rank", as other rows do')
    return rows


def refuse(table: Table, rows: pd.DataFrame, wrong: "pd.Series[Any]", cause: str) -> None:
    found = np.flatnonzero(wrong.fillna(False).to_numpy(bool))
    if len(found):
        line, kind = rows.index[found[0]], rows["kind"].iat[found[0]]
        raise table.source.error(f"{table.place(line)}: this {kind} row {cause}")


def _values(table: Table) -> pd.DataFrame:
    cells = {name: table.column(*spellings) for name, spellings in _TIMES.items()}
    cells |= {name: table.column(name) for name in (*_COUNTS, *_NUMBERS, *_TEXTS)}
    given = {name: column for name, column in cells.items() if column is not None}
    used = {column.name for column in given.values()}
    if unknown := [f'"{heading}"' for heading in table.rows if heading and heading not in used]:
        table.builder.note(Level.INFO, f"These columns are not read: {', '.join(unknown)}.")

    # One heading's unit stands for the times whose headings have none.
    units = (split_heading(str(given[name].name))[1] for name in _TIMES if name in given)
    unit = next(filter(None, units), "s")
    beside = [cells[name] for name in (*_TIMES, "value")]
    columns = {}
    for name, column in cells.items():
        if column is None:
            kind = (
                pa.string() if name in _TEXTS else pa.float64() if name in _NUMBERS else pa.int64()
            )
            columns[name] = pa.nulls(len(table.rows), kind)
        elif name in _TIMES:
            columns[name] = nanoseconds(table, column, unit, beside=beside)
        elif name in _TEXTS:
            columns[name] = texts(column)
        else:
            values = numbers(table, column, whole=name in _COUNTS, beside=beside)
            columns[name] = values if name in _COUNTS else values.cast(pa.float64(), safe=False)
    rows: pd.DataFrame = pa.table(columns).to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    return rows.set_axis(table.rows.index)


def _kinds(table: Table, rows: pd.DataFrame) -> "pd.Series[str]":
    """As stated, or else as the name and the filled cells imply."""
    stated = rows["kind"].str.lower().replace(_OTHER_SPELLINGS)
    if (wrong := stated.notna() & ~stated.isin(_KINDS)).any():
        cells = table.columns("kind")[0]
        raise table.error(cells, wrong, f"is no kind of row; use one of {', '.join(_KINDS)}")
    by_name = rows["name"].map({name: _kind_of(name) for name in rows["name"].dropna().unique()})
    lacks = (by_name.isin(tuple(MessageKind)) & rows["peer"].isna()) | rows["rank"].isna()
    implied = by_name.astype("str").mask(lacks).fillna("span")
    is_reading = rows["value"].notna() & rows["end"].isna() & rows["duration"].isna()
    return stated.fillna(implied.mask(is_reading, "counter"))


def _kind_of(name: str) -> str:
    op, lower = classify(name), name.lower()
    if op == Op.MPI_COLLECTIVE or (op == Op.MPI_SYNC and "barrier" in lower):
        return "collective"
    if op == Op.MPI_POINT_TO_POINT and (word := re.findall("send|recv", lower)) in (
        ["send"],
        ["recv"],
    ):
        return _OTHER_SPELLINGS.get(word[0], word[0])
    if op in (Op.MPI_ONE_SIDED, Op.GET, Op.PUT):
        return "get" if op == Op.GET or "get" in lower else "put"
    return "span"
