"""Table blocks as formatted cells for templates, and as plain values for the viewer."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any, cast, get_args
from urllib.parse import urlencode

import numpy as np
import pandas as pd

from reportgen.sections.blocks import Column, Link, Table
from reportgen.sections.labels import distinct_labels, short_label
from reportgen.units import NOT_RECORDED, Unit, compact, format_value

MAX_VIEWER_ROWS = 20_000
# A table this short needs no search, and reads better without the tools.
_MIN_VIEWER_ROWS = 6
_MAX_LENGTH_BY_KIND = {"name": 72, "word": 40}
_MAX_TIP_LENGTH = 1000
# With more columns than this a table is set tighter, and loses its bars.
_MAX_ROOMY_COLUMNS = 9
_FEW_COLUMNS, _MAX_WIDTH_IF_FEW, _NUMBER_COLUMN_WIDTH = 3, 320, 92


@dataclass(frozen=True)
class TableCell:
    column: Column
    text: str
    tip: str = ""
    # The length of its bar, from 0 to 100.
    bar: int | None = None


@dataclass(frozen=True)
class TableRow:
    cells: list[TableCell]
    link: str | None
    depth: int


def is_number(column: Column) -> bool:
    return column.kind in get_args(Unit)


def is_right_aligned(column: Column) -> bool:
    return is_number(column) or column.kind == "amount"


def _is_blank(column: Column, values: "pd.Series[Any]") -> bool:
    missing = pd.isna(values.array)
    return bool(missing.all() or (column.kind == "word" and values[~missing].eq("").all()))


# A template asks several times for each table.
@lru_cache(maxsize=1)
def recorded_columns(table: Table) -> list[Column]:
    """A column in which nothing was recorded is left out."""
    given = [column for column in table.columns if column.key in table.rows]
    recorded = [column for column in given if not _is_blank(column, table.rows[column.key])]
    return recorded or list(table.columns)


def is_wide(table: Table) -> bool:
    return (
        len(table.columns) > _MAX_ROOMY_COLUMNS
        and len(recorded_columns(table)) > _MAX_ROOMY_COLUMNS
    )


def note(table: Table) -> str:
    """The table's own note, and the measures that it lacks unless that explains them."""
    recorded = recorded_columns(table)
    # Where nothing is measured, as in a list of messages, an empty column is no loss.
    is_of_measures = sum(map(is_number, table.columns)) > 2
    missing = [
        column.label
        for column in table.columns
        if is_of_measures and is_number(column) and column not in recorded
        # Most programs have no ranks, so there was nothing to record.
        if column.key not in ("rank", *table.explained_gaps)
    ]
    return f"{table.note} Not recorded: {', '.join(missing)}.".strip() if missing else table.note


def plain_value(value: object) -> Any:
    """For JSON encoders: numpy's scalars and subclasses of str as the built-in types."""
    return value.item() if isinstance(value, np.generic) else "".join(cast(str, value))


def plain_values(rows: pd.DataFrame) -> list[list[Any]]:
    """The rows as Python values, with None for all that is missing."""
    cells = rows.to_numpy(object, copy=True)
    cells[pd.isna(cells)] = None
    values: list[list[Any]] = cells.tolist()
    return values


def _distinct_labels(column: Column, values: list[Any], limit: int) -> dict[str, str]:
    """Distinct labels for the names that would look alike once they are shortened."""
    names = [value for value in values if isinstance(value, str)] if column.kind == "name" else []
    labels = zip(names, distinct_labels(names, limit), strict=True)
    return {name: label for name, label in labels if label != short_label(name, limit)}


def _cell(column: Column, value: Any, depth: int, labels: dict[str, str]) -> TableCell:
    if value is None:
        return TableCell(column, NOT_RECORDED, "Not recorded")
    if is_number(column):
        bar = round(100 * max(0, min(1, value))) if column.bar else None
        return TableCell(column, format_value(value, cast(Unit, column.kind)), bar=bar)
    text = str(value)
    short = labels.get(text) or (
        compact(text, max(24, _MAX_LENGTH_BY_KIND[column.kind] - 2 * depth))
        if column.kind in _MAX_LENGTH_BY_KIND
        else text
    )
    return TableCell(column, short, compact(text, _MAX_TIP_LENGTH) if short != text else "")


def static_rows(table: Table) -> list[TableRow]:
    columns = recorded_columns(table)
    shown = table.rows.head(table.shown).reindex(
        columns=["link", "depth", *(c.key for c in columns)]
    )
    rows = plain_values(shown)
    labels = [
        _distinct_labels(column, [row[at] for row in rows], _MAX_LENGTH_BY_KIND["name"])
        for at, column in enumerate(columns, 2)
    ]
    return [
        TableRow(
            [
                _cell(column, value, depth or 0, own)
                for column, value, own in zip(columns, values, labels, strict=True)
            ],
            link,
            depth or 0,
        )
        for link, depth, *values in rows
    ]


def is_interactive(table: Table) -> bool:
    return table.interactive and len(table.rows) >= _MIN_VIEWER_ROWS


def _heading_width(column: Column) -> int:
    """With room for a wide bold font, such as DejaVu Sans."""
    return round(8.4 * max(map(len, column.label.replace("-", "- ").split()), default=0)) + 16


def _narrow_column_options(column: Column) -> dict[str, Any]:
    """A number column as narrow as its figures and the longest word of its heading allow."""
    if not is_number(column):
        return {}
    least = 88 if column.kind == "bytes/s" else 70
    return {"bar": False, "width": max(least, _heading_width(column))}


def _column_width_options(
    column: Column, values: Iterable[object], max_width: int
) -> dict[str, Any]:
    """A column of words as wide as its longest, up to `max_width`; any as wide as its heading."""
    if is_number(column) and _heading_width(column) > _NUMBER_COLUMN_WIDTH and not column.bar:
        return {"width": _heading_width(column)}
    if column.kind != "word":
        return {}
    words = [str(value) for value in values if value is not None]
    # Capitals, as in the names of variables, are wider.
    widest = max((len(word) * (9 if word.isupper() else 7.6) for word in words), default=0)
    return {"width": max(70, _heading_width(column) + 8, min(max_width, round(widest) + 20))}


def _viewer_links(table: Table) -> dict[str, Any] | None:
    """The section and the settings that rows lead to, by the row's position."""
    if not table.link_label:
        return None
    targets = {
        str(position): (link.section, urlencode(link.settings))
        for position, link in enumerate(table.rows["link"].head(MAX_VIEWER_ROWS))
        if isinstance(link, Link)
    }
    return {"label": table.link_label, "targets": targets}


def viewer_table(table: Table) -> dict[str, Any]:
    columns = recorded_columns(table)
    rows = plain_values(table.rows.head(MAX_VIEWER_ROWS)[[column.key for column in columns]])
    wide = is_wide(table)
    has_names = columns[0].kind == "name"
    labels = _distinct_labels(columns[0], [row[0] for row in rows], _MAX_LENGTH_BY_KIND["name"])
    max_width = _MAX_WIDTH_IF_FEW if len(columns) <= _FEW_COLUMNS else 130 if wide else 170
    return {
        "columns": [
            asdict(column)
            | (_narrow_column_options(column) if wide else {})
            | _column_width_options(column, (row[at] for row in rows), max_width)
            for at, column in enumerate(columns)
        ],
        "rows": rows,
        "labels": [labels.get(row[0]) or compact(row[0], 90) for row in rows]
        if has_names
        else None,
        "leftOut": table.row_count - len(rows),
        "links": _viewer_links(table),
    }
