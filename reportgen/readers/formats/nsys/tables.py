"""An export's tables under Nsight Systems' names. Any table or column may be missing."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array
from reportgen.model.schema import NONE
from reportgen.readers.signatures.nsys import has_asight_names
from reportgen.readers.sqlite import NULL, Database

ColumnArrays = dict[str, Array]

_ASIGHT_WORDS = {
    "HGPTI": "CUPTI",
    "HGTX": "NVTX",
    "HGGC": "CUDA",
    "PPU": "GPU",
    "ACBLAS": "CUBLAS",
    "ACDNN": "CUDNN",
}
# No capture lasts a hundred days.
_MAX_DISTANCE_NS = 1 << 53
# These explain other tables, or repeat them.
_WITHOUT_EVENTS = re.compile(
    r"ENUM_|sqlite_|UnwindMethodType|ANALYSIS_FILE|NVTX_(?:PAYLOAD|SCOPES)|TARGET_INFO_"
    r"|GENERIC_EVENT_|CUDA_GRAPH_|CUPTI_ACTIVITY_KIND_CUDA_EVENT|OPENMP_EVENT_KIND_"
)


def take_rows(rows: ColumnArrays, chosen: Array) -> ColumnArrays:
    if chosen.dtype == bool and chosen.all():
        return rows
    return {name: values[chosen] for name, values in rows.items()}


def factorize_rows(*columns: Array) -> tuple[Array, list[Any]]:
    """Each row's number among the distinct rows, and those."""
    key, radix = np.zeros(len(columns[0]), np.int64), 1
    for values in columns:
        if len(values) and (values != values[0]).any():
            codes, found = pd.factorize(values, size_hint=1024)
            if radix * len(found) >> 62:
                key, radix = pd.factorize(key)[0], len(key)
            key, radix = key * len(found) + codes, radix * len(found)
    codes, found = pd.factorize(key, size_hint=1024)
    example = np.empty(len(found), np.int64)
    example[codes] = np.arange(len(codes))
    return codes, list(zip(*(values[example].tolist() for values in columns), strict=True))


def map_distinct(compute: Callable[..., int], *columns: Array) -> Array:
    """A function's value for each row, computed once for each distinct row."""
    codes, rows = factorize_rows(*columns)
    result: Array = np.array([compute(*row) for row in rows], np.int64)[codes]
    return result


def find_rows(wanted: Array, keys: Array) -> Array:
    """The first row of `keys` with each wanted value, or NONE."""
    if not len(keys) or not len(wanted):
        return np.full(len(wanted), NONE)
    order = np.argsort(keys, kind="stable")
    found = order[np.searchsorted(keys[order], wanted).clip(max=len(keys) - 1)]
    return np.where(keys[found] == wanted, found, NONE)


def as_texts(values: list[bytes]) -> pa.Array:
    try:
        return pa.array(values, pa.large_binary()).cast(pa.large_string())
    except pa.ArrowInvalid:
        return pa.array([value.decode(errors="replace") for value in values], pa.large_string())


class ExportTables:
    def __init__(self, database: Database, builder: RunBuilder) -> None:
        self._database, self._builder = database, builder
        self.is_asight = has_asight_names(database.tables)
        self.product = "Asight Systems" if self.is_asight else "Nsight Systems"
        # Exports have no views, so none is ever run.
        self._names = {self._nsight_name(name): name for name in database.tables}
        self._read: set[str] = set()
        # A time of the capture, against which impossible ones are told.
        self.typical_time: int | None = None
        ids = self.integers("StringIds", "id")["id"].tolist()
        self.strings = dict(zip(ids, self.blobs("StringIds", "value"), strict=False))

    def _nsight_name(self, name: str) -> str:
        words = _ASIGHT_WORDS if self.is_asight else {}
        return "_".join(words.get(word, word) for word in name.split("_"))

    def _own_name(self, table: str) -> str:
        self._read.add(table)
        return self._names.get(table, "\0")

    def has(self, table: str) -> bool:
        return table in self._names

    def text(self, ident: object) -> str:
        data = self.strings.get(ident, b"") if isinstance(ident, int) else b""
        return data.decode(errors="replace").replace("\0", " ").strip()

    def rows(self, table: str, *columns: str) -> Iterator[tuple[Any, ...]]:
        """For small tables with text in them."""
        return self._database.rows(self._own_name(table), columns)

    def blobs(self, table: str, *columns: str) -> list[bytes]:
        return self._database.blobs(self._own_name(table), *columns)

    def integers(self, table: str, *columns: str) -> ColumnArrays:
        """With NULL for what is missing."""
        return self._database.integers(self._own_name(table), columns)

    def records(self, table: str, *columns: str) -> Iterator[Any]:
        found = self.integers(table, *columns)
        return zip(*(found[name].tolist() for name in columns), strict=True)

    def events(self, table: str, *columns: str, time: str = "start") -> ColumnArrays:
        """The rows that have a possible time, and a possible `end` if that is asked for."""
        rows = self.integers(table, time, *columns)
        usable = self.has_possible_times(rows, time)
        self.left_out(table, usable)
        return take_rows(rows, usable)

    def has_possible_times(self, rows: ColumnArrays, time: str = "start") -> Array:
        usable = self.is_possible(rows[time])
        if "end" in rows:
            usable &= self.is_possible(rows["end"]) & (rows["end"] >= rows[time])
        return usable

    def is_possible(self, times: Array) -> Array:
        if self.typical_time is None:
            if not len(stated := np.sort(times[times != NULL][:1000])):
                return np.zeros(len(times), bool)
            self.typical_time = int(stated[len(stated) // 2].clip(-_MAX_DISTANCE_NS, 1 << 62))
        low, high = self.typical_time - _MAX_DISTANCE_NS, self.typical_time + _MAX_DISTANCE_NS
        return (times > low) & (times < high)

    def left_out(self, table: str, usable: Array) -> None:
        name = self._names.get(table, table)
        message = f"Rows of {name} without a possible time were left out."
        self._builder.skipped(message, (~usable).sum(), len(usable))

    def unread(self) -> list[str]:
        """The tables with rows that nothing asked for."""
        quiet = re.compile("ENUM_|sqlite_") if self.is_asight else _WITHOUT_EVENTS
        names = [own for name, own in self._names.items() if name not in self._read]
        return sorted(n for n in names if not quiet.match(n) and self._database.has_rows(n))
