"""The values that a program attached to its NVTX events."""

import struct
from typing import Any

import msgspec

from reportgen.readers.nsys.tables import Tables
from reportgen.readers.sqlite import NULL

# The struct codes of NVTX's entry types from 1 on, as 64-bit Linux has them.
_CODES = dict(enumerate("bBhHiIqQqQbBhHiIqQfd", 1)) | {22: "Q", 23: "Q"}
# A blob starts with the count of its payloads, then each one's schema, size and offset.
_FIRST_PAYLOAD = struct.Struct("<8xQQQ")


class Payloads:
    def __init__(self, tables: Tables) -> None:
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
