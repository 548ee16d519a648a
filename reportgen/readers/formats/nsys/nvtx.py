"""NVTX ranges, marks and names, with their payloads."""

import json
import re
import struct
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.model.builder import Interner
from reportgen.model.columns import Array
from reportgen.model.operations import Op
from reportgen.model.schema import Level, TrackKind
from reportgen.readers.formats.nsys.capture import Capture
from reportgen.readers.formats.nsys.tables import (
    ColumnArrays,
    ExportTables,
    as_texts,
    map_distinct,
    take_rows,
)
from reportgen.readers.formats.nsys.tracks import process_key
from reportgen.readers.sqlite import NULL

# The struct codes of NVTX's entry types from 1 on, as 64-bit Linux has them.
_CODES = dict(enumerate("bBhHiIqQqQbBhHiIqQfd", 1)) | {22: "Q", 23: "Q"}
# A blob starts with the count of its payloads, then each one's schema, size and offset.
_FIRST_PAYLOAD = struct.Struct("<8xQQQ")

_TABLE = "NVTX_EVENTS"
_CATEGORY_NAME, _MARK, _THREAD_NAME, _DOMAIN_NAME = 33, 34, 39, 75
_PUSHED, _FREE = (59, 70), (60, 71)
_COLUMNS = ("start", "end", "eventType", "textId", "globalTid", "domainId", "category")
_VALUES = (
    *("jsonText", "binaryData", "uint64Value", "int64Value", "doubleValue"),
    *("uint32Value", "int32Value", "floatValue"),
)
# PyTorch numbers every call of an operator, which would make each a function of its own.
_RUNNING_NUMBERS = r",? (?:stashed )?seq = -?\d+|, op_id = \d+|, input_op_ids = .*"
_SHAPES = re.compile(r"(.*?), sizes = (\[(?:[\d, ]|\[[\d, ]*\]){0,2000}\])")
# More distinct payloads than this under one name are running numbers too.
_MAX_PAYLOADS = 1000
COMMUNICATION_DOMAINS = ("NCCL", "PCCL")


class PayloadDecoder:
    def __init__(self, tables: ExportTables) -> None:
        self._fields: dict[tuple[int, int], dict[str, tuple[str, int]]] = {}
        columns = ("domainId", "schemaId", "type", "name", "offset")
        for domain, schema, kind, name, offset in tables.rows(
            "NVTX_PAYLOAD_SCHEMA_ENTRIES", *columns
        ):
            fields = self._fields.setdefault((NULL if domain is None else domain, schema), {})
            # No offset means "after the one before", which is certain only for the first.
            if kind in _CODES and name and (isinstance(offset, int) or not fields):
                place = offset if isinstance(offset, int) else 0
                fields[str(name)] = "<" + _CODES[kind], max(place, 0)

    def decode(self, domain: int, data: bytes) -> dict[str, Any]:
        """From JSON, a number as text, or the bytes of a structure."""
        if b"\0" in data:
            return self._unpacked(domain, data)
        try:
            value = msgspec.json.decode(data)
        except (ValueError, msgspec.DecodeError, RecursionError):
            return {}
        parts = value if isinstance(value, list) else [value]
        named = [part if isinstance(part, dict) else {"Value": part} for part in parts]
        items = (item for part in named for item in part.items())
        return {key: item for key, item in items if isinstance(item, str | int | float)}

    def _unpacked(self, domain: int, data: bytes) -> dict[str, Any]:
        if len(data) < _FIRST_PAYLOAD.size:
            return {}
        schema, size, start = _FIRST_PAYLOAD.unpack_from(data)
        body = data[start : start + size]
        values = {
            name: struct.unpack_from(code, body, offset)[0]
            for name, (code, offset) in self._fields.get((domain, schema), {}).items()
            if offset + struct.calcsize(code) <= len(body)
        }
        return {name: value for name, value in values.items() if abs(value) < float("inf")}


class Nvtx:
    def __init__(self, tables: ExportTables) -> None:
        self._default_domain = "HGTX" if tables.is_asight else "NVTX"
        self._decoder = PayloadDecoder(tables)
        rows = tables.integers(_TABLE, *_COLUMNS)
        count = len(rows["start"])
        texts = as_texts(_pad_column(tables.blobs(_TABLE, "text"), count))
        encoded = pc.replace_substring_regex(texts, _RUNNING_NUMBERS, "").dictionary_encode()
        given = encoded.dictionary.to_pylist()
        names = Interner[str]()
        rows["name"] = map_distinct(
            lambda text, ident: names[
                given[text] or re.sub(_RUNNING_NUMBERS, "", tables.text(ident))
            ],
            encoded.indices.to_numpy(),
            rows.pop("textId"),
        )
        self.names = list(names)
        values = pa.array(_pad_column(tables.blobs(_TABLE, *_VALUES), count), pa.large_binary())
        self._payloads = values.dictionary_encode()
        rows["payload"] = self._payloads.indices.to_numpy()
        rows["process"] = process_key(rows["globalTid"])
        # Asight may leave the type out.
        untyped = np.where(rows["end"] == NULL, _MARK, _PUSHED[0])
        rows["eventType"] = np.where(rows["eventType"] == NULL, untyped, rows["eventType"])

        self.thread_names = {k[0]: v for k, v in self._named(rows, _THREAD_NAME, "globalTid")}
        self._domains = dict(self._named(rows, _DOMAIN_NAME, "process", "domainId"))
        self._categories = dict(
            self._named(rows, _CATEGORY_NAME, "process", "domainId", "category")
        )
        rows = take_rows(rows, np.isin(rows["eventType"], (_MARK, *_PUSHED, *_FREE)))
        is_open = (rows["end"] == NULL) | (rows["eventType"] == _MARK)
        usable = tables.has_possible_times(rows) | (is_open & tables.is_possible(rows["start"]))
        tables.left_out(_TABLE, usable)
        self.rows = take_rows(rows, usable)

    def _named(
        self, rows: ColumnArrays, kind: int, *keys: str
    ) -> list[tuple[tuple[int, ...], str]]:
        rows = take_rows(rows, rows["eventType"] == kind)
        columns = (rows[key].tolist() for key in ("name", *keys))
        return [(tuple(key), self.names[name]) for name, *key in zip(*columns, strict=True)]

    def domain(self, process: int, ident: int) -> str:
        return self._domains.get((process, ident)) or self._default_domain

    def payload(self, domain: int, number: int) -> dict[str, Any]:
        data = self._payloads.dictionary[number].as_py()
        return self._decoder.decode(domain, data) if data else {}

    def communication_ranges(self) -> ColumnArrays:
        """Those of NCCL. A capture that starts late may have missed the name of its domain."""
        rows = self.rows
        is_call = [bool(re.fullmatch(r"[np]ccl[A-Z]\w+", name)) for name in self.names]
        is_closed = np.isin(rows["eventType"], _PUSHED) & (rows["end"] != NULL)
        return take_rows(rows, np.array(is_call, bool)[rows["name"]] & is_closed)

    def _frame(self, capture: Capture, name: int, process: int, ident: int) -> int:
        domain, text = self.domain(process, ident), self.names[name]
        op = Op.COMMUNICATION if domain in COMMUNICATION_DOMAINS else None
        return capture.frame(text.partition(", sizes = ")[0], domain, op)

    def _arguments(self, capture: Capture, rows: ColumnArrays) -> Array:
        def compute(name: int, process: int, domain: int, category: int, payload: int) -> int:
            values = self.payload(domain, payload) if payload >= 0 else {}
            if shapes := _SHAPES.match(self.names[name]):
                try:
                    values["Input Dims"] = json.loads(shapes[2])
                except ValueError:
                    values["sizes"] = shapes[2]
            if category > 0:
                values["Category"] = self._categories.get((process, domain, category), category)
            return capture.arguments(values)

        pairs = np.unique(rows["name"] << 32 | rows["payload"])
        varies = np.bincount(pairs >> 32, minlength=len(self.names)) > _MAX_PAYLOADS
        payload = np.where(varies[rows["name"]], -1, rows["payload"])
        keys = (rows[key] for key in ("name", "process", "domainId", "category"))
        return map_distinct(compute, *keys, payload)

    def write(self, capture: Capture, stated_end: int | None) -> None:
        """`stated_end` is the end of the capture, where the profiler closes what is open."""
        marks = take_rows(self.rows, self.rows["eventType"] == _MARK)
        capture.cover(marks["start"])
        capture.builder.set_table(
            "marks",
            track=capture.layout.threads(marks["globalTid"]),
            time=marks["start"],
            name=pa.array(self.names, pa.string()).take(marks["name"]),
            args=self._arguments(capture, marks),
        )
        rows = take_rows(self.rows, self.rows["eventType"] != _MARK)
        unfinished = (rows["end"] == NULL) | (rows["end"] == stated_end)
        last = max(rows["end"].max(initial=NULL), rows["start"].max(initial=NULL))
        if stated_end is not None and capture.tables.is_possible(np.array([stated_end]))[0]:
            last = max(last, stated_end)
        rows = rows | {"end": np.where(rows["end"] == NULL, last, rows["end"])}
        message = "Ranges that were never closed end with the capture."
        capture.builder.note(Level.INFO, message, unfinished.sum())

        def track(tid: int, process: int, domain: int, kind: int) -> int:
            if kind in _PUSHED:
                return capture.layout.thread(tid)
            name = f"{self.domain(process, domain)} ranges"
            return capture.layout.process_level_track(TrackKind.ASYNC, name, process)

        place = rows["process"], rows["domainId"]
        capture.add_spans(
            rows,
            map_distinct(track, rows["globalTid"], *place, rows["eventType"]),
            map_distinct(lambda *key: self._frame(capture, *key), rows["name"], *place),
            args=self._arguments(capture, rows),
            unfinished=unfinished,
        )


def _pad_column(values: list[bytes], count: int) -> list[bytes]:
    """A column may be missing, or damage may end one pass over a table before another."""
    return values[:count] + [b""] * (count - len(values))
