"""The tables of both forms: Gecko's rows with a schema, and the processed form's columns."""

import re
from typing import Any

import numpy as np

from reportgen.model.columns import Array
from reportgen.readers.common.json_document import as_dict, as_list

Json = dict[str, Any]
NS_PER_MS = 1e6
# Two of these, as nanoseconds, still add up within 64 bits.
MAX_MS = 2e12
_MAX_NUMBER = 2.0**62
_URL = re.compile(r"(://)(?:[^\s/?#]*@)?([^\s?#]*+)\S*|\b(data|blob):\S+")


def column_of(table: object, name: str, length: int | None = None) -> list[Any]:
    """A column's values, with None where a row has none. It is cut or filled to a given length."""
    table = as_dict(table)
    if "schema" not in table:
        values = as_list(table.get(name))
    elif type(at := as_dict(table["schema"]).get(name)) is int and at >= 0:
        rows = as_list(table.get("data"))
        values = [row[at] if type(row) is list and at < len(row) else None for row in rows]
    else:
        values = []
    return values if length is None else values[:length] + [None] * (length - len(values))


def item_at(values: list[Any], index: object) -> Any:
    """None for an index that leads nowhere."""
    return values[index] if type(index) is int and 0 <= index < len(values) else None


def as_number(value: Any, limit: float = _MAX_NUMBER) -> float:
    """NaN for what is no number, or is past the limit."""
    return float(value) if type(value) in (int, float) and abs(value) < limit else np.nan


def as_numbers(values: list[Any], limit: float = _MAX_NUMBER) -> Array:
    return np.array([as_number(value, limit) for value in values], float)


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def times_of(table: object, length: int) -> Array:
    """The rows' times in milliseconds, with NaN where one has none."""
    if not as_dict(table).get("timeDeltas"):
        return as_numbers(column_of(table, "time", length), MAX_MS)
    times = np.cumsum(as_numbers(column_of(table, "timeDeltas", length), MAX_MS))
    return np.where(np.abs(times) < MAX_MS, times, np.nan)


def without_url_secrets(text: str) -> str:
    """A URL's user, query and fragment hold keys under any name, and differ from run to run."""
    if ":" not in text:
        return text
    return _URL.sub(lambda url: f"{url[3]}:" if url[3] else url[1] + url[2], text)
