"""A table's cells, with the line that each came from."""

import csv
import io
import json
import re
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.errors import InputError
from reportgen.limits import check_document, check_unpacking
from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array
from reportgen.readers.common.text import note_bad_bytes
from reportgen.readers.source import Source
from reportgen.readers.tabular.header import (
    BLANKS,
    REMARK,
    TableHeader,
    parquet_input,
    split_heading,
)
from reportgen.units import shorten

Cells = tuple[list[str], list[pa.ChunkedArray], Array]
_PLACES = {"parquet": "row", "json-array": "record"}
# Lines without data: comments, and the rule below a header.
_NO_DATA = re.compile(rb"(?m)^(?:#(?![\w/!?]*[,;\t|]).*|[-=+|: \t]*[-=]{3}[-=+|: \t]*)$")


@dataclass(frozen=True)
class InputTable:
    source: Source
    builder: RunBuilder
    header: TableHeader
    # Arrow-backed columns under the file's headings, indexed by line. Text is trimmed, an empty
    # cell is null, and empty rows are gone. JSON lines and Parquet keep their own types.
    rows: pd.DataFrame

    def column(self, *spellings: str) -> "pd.Series[Any] | None":
        """The column with one of these names, whatever its underscores and unit."""
        found = self.columns(*spellings)
        if len(found) > 1:
            headings = " and ".join(f'"{cells.name}"' for cells in found)
            raise self.source.error(
                f"the columns {headings} could each be the {spellings[0]}; "
                "rename or remove all but one"
            )
        return found[0] if found else None

    def columns(self, *spellings: str) -> "list[pd.Series[Any]]":
        wanted = {spelling.replace("_", "") for spelling in spellings}
        return [
            cells
            for heading, cells in self.rows.items()
            if split_heading(str(heading))[0].replace("_", "") in wanted
        ]

    def place(self, line: int) -> str:
        return f"{_PLACES.get(self.header.kind, 'line')} {line}"

    def error(self, cells: "pd.Series[Any]", wrong: Any, cause: str) -> InputError:
        """Names the first cell for which `wrong` is true. `cause` continues the sentence."""
        first = int(np.argmax(np.asarray(wrong)))
        value = cells.iloc[first]
        shown = "the empty cell" if value is pd.NA else f'"{shorten(str(value), 40)}"'
        place = f'{self.place(cells.index[first])}, column "{cells.name}"'
        return self.source.error(f"{place}: {shown} {cause}")


def as_arrow(cells: "pd.Series[Any]") -> pa.ChunkedArray:
    values = pa.array(cells.array)
    return values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])


def as_text_column(cells: "pd.Series[Any]") -> pa.ChunkedArray:
    """A column as text, even where the file holds numbers."""
    return as_arrow(cells).cast(pa.string())


def read_table(source: Source, header: TableHeader, builder: RunBuilder) -> InputTable:
    if header.kind == "parquet":
        headings, columns, lines = _read_parquet(source)
    else:
        # An array of JSON may well be one line.
        is_array = header.kind == "json-array"
        text = source.whole(source.text_chunks() if is_array else source.line_chunks())
        note_bad_bytes(text, builder)
        text = _strip_paste_artifacts(text)
        read = {"json-lines": _read_json_lines, "json-array": _read_json_array}.get(
            header.kind, _read_delimited
        )
        headings, columns, lines = read(source, header, text, builder)
    columns = [_clean_column(column) for column in columns]
    rows = pd.DataFrame(
        {position: pd.arrays.ArrowExtensionArray(cells) for position, cells in enumerate(columns)},
        index=lines,
    ).set_axis([heading.strip() for heading in headings], axis="columns")
    if len(rows):
        keep = reduce(pc.or_, map(pc.is_valid, columns))
        if header.kind == "delimited":
            # Files that were joined repeat their header.
            same = (pc.equal(c, h) for c, h in zip(columns, rows.columns, strict=True) if h)
            keep = pc.and_not(keep, reduce(pc.and_, same).fill_null(False))
        rows = rows if pc.all(keep).as_py() else rows[keep.to_numpy()]
    return InputTable(source, builder, header, rows)


def _strip_paste_artifacts(text: bytes) -> bytes:
    """What copying from a terminal or a document leaves behind. Lines keep their numbers."""
    if any(sign in text for sign in (b"\0", b"\x1b", b"```", b"// ")):
        return re.sub(rf"(?m)\0|\x1b\[[\d;]*m|^(?:{REMARK}).*".encode(), b"", text)
    return text


def _clean_column(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_nested(column.type) or pa.types.is_binary(column.type):
        column = pa.chunked_array([list(map(_as_text, column.to_pylist()))], pa.string())
    if column.type not in (pa.string(), pa.large_string(), pa.string_view(), pa.null()):
        return column
    trimmed = pc.utf8_trim_whitespace(column.cast(pa.string()))
    empty = pc.equal(trimmed, "")
    return pc.if_else(empty, None, trimmed) if pc.any(empty).as_py() else trimmed


def _as_text(value: object) -> str | None:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    return None if value is None else json.dumps(value, default=str)


def _read_parquet(source: Source) -> Cells:
    from reportgen.readers.common.parquet import read_parquet

    def allow(size: int) -> None:
        check_unpacking(size, source.size, source.label)
        check_document(size, source.label)

    try:
        table = read_parquet(parquet_input(source), allow)
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise source.error(f"the Parquet file is damaged ({error})") from error
    return table.column_names, table.columns, np.arange(len(table)) + 1


def _line_count(text: bytes) -> int:
    return text.count(b"\n") + (not text.endswith(b"\n"))


def _read_delimited(source: Source, header: TableHeader, text: bytes, builder: RunBuilder) -> Cells:
    from pyarrow import csv as arrow_csv

    text = b"".join(text.split(b"\n", header.line)[header.line :])
    if any(sign in text for sign in (b"#", b"---", b"===")):
        text = _NO_DATA.sub(b"", text)
    if header.widths:
        text = "\n".join(_quote_cells(line, header) for line in text.decode().split("\n")).encode()
    if header.delimiter == BLANKS:
        text = re.sub(rb"(?m)^ +| +$", b"", text.replace(b"\t", b" "))
    names = [str(position) for position in range(len(header.headings))]
    # Arrow is fast, but takes only rows of equal length and does not count lines.
    if header.delimiter != BLANKS and f'{header.delimiter} "'.encode() not in text:
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(text),
                arrow_csv.ReadOptions(column_names=names),
                arrow_csv.ParseOptions(delimiter=header.delimiter, ignore_empty_lines=False),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        except pa.ArrowInvalid:
            table = None
        if table is not None and len(table) == _line_count(text):
            return list(header.headings), table.columns, np.arange(len(table)) + header.line + 1
    return _read_delimited_in_python(source, header, text.decode())


def _quote_cells(line: str, header: TableHeader) -> str:
    """Keeps the empty cells of a line that fits the columns, and cells that hold blanks."""
    cells = [line[start:end] for start, end in header.widths]
    if '"' in line or [word for cell in cells for word in cell.split()] != line.split():
        return line
    return " ".join(f'"{cell}"' for cell in cells)


def _read_delimited_in_python(source: Source, header: TableHeader, text: str) -> Cells:
    width, rows, lines = len(header.headings), [], []
    reader = csv.reader(io.StringIO(text), delimiter=header.delimiter, skipinitialspace=True)
    line = header.line + 1
    try:
        for row in reader:
            if len(row) > width and any(map(str.strip, row[width:])):
                raise source.error(
                    f"line {line} has {len(row)} cells, but the header in line {header.line} has "
                    f'{width}; put a value that holds "{header.delimiter}" in quotes'
                )
            rows.append(row[:width] + [""] * (width - len(row)))
            lines.append(line)
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise source.error(f"line {line}: {error}; is a quote left open?") from error
    columns = [pa.chunked_array([[row[i] for row in rows]], pa.string()) for i in range(width)]
    return list(header.headings), columns, np.array(lines, np.int64)


def _read_json_lines(
    source: Source, header: TableHeader, text: bytes, builder: RunBuilder
) -> Cells:
    from pyarrow import json as arrow_json

    try:
        table = arrow_json.read_json(pa.BufferReader(text))
    except pa.ArrowException:
        table = None
    # Arrow skips empty lines, and takes text that looks like a date for one.
    is_whole = table is not None and len(table) == _line_count(text.rstrip())
    if is_whole and not any(map(pa.types.is_temporal, table.schema.types)):
        return table.column_names, table.columns, np.arange(len(table)) + 1
    records: dict[int, dict[str, Any]] = {}
    lines = text.split(b"\n")
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            records[number] = json.loads(line)
        except (ValueError, RecursionError) as error:
            if number < len(lines):
                cause = getattr(error, "msg", "it is nested too deeply or too long")
                raise source.error(f"line {number} is not JSON: {cause}") from error
            builder.incomplete(f"Line {number}, the last, is cut off and was skipped.")
        if not isinstance(records.get(number, {}), dict):
            raise source.error(f"line {number} is not a JSON object")
    return _from_records(records)


def _read_json_array(
    source: Source, header: TableHeader, text: bytes, builder: RunBuilder
) -> Cells:
    try:
        records = dict(enumerate(json.loads(text), 1))
    except (ValueError, RecursionError) as error:
        raise source.error(f"is not valid JSON: {error}") from error
    for number, record in records.items():
        if not isinstance(record, dict):
            raise source.error(f"record {number} is not a JSON object")
    return _from_records(records)


def _from_records(records: dict[int, dict[str, Any]]) -> Cells:
    keys = list(dict.fromkeys(key for record in records.values() for key in record))
    columns = [_json_column([record.get(key) for record in records.values()]) for key in keys]
    return [str(_as_text(key)) for key in keys], columns, np.array(list(records), np.int64)


def _json_column(values: list[Any]) -> pa.ChunkedArray:
    try:
        return pa.chunked_array([pa.array(values)])
    except (pa.ArrowException, OverflowError, UnicodeError):
        return pa.chunked_array([list(map(_as_text, values))], pa.string())
