"""Data for the page as deflated base64. static/js/timeline/decode.js reads the columns.

A column is stored as planes, all lowest bytes first: the high planes are almost empty, and
deflate finds the repeats in each.
"""

import base64
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec
import numpy as np

from reportgen.model.columns import Array
from reportgen.render.tables import plain_value

# Higher levels take twice as long for a few percent.
_COMPRESSION = 4
_DIVISORS = (1, 100, 10_000)
_DIFFERENCED = ("start", "source", "target", "span", "bin")


def pack(pieces: Iterable[bytes]) -> str:
    packer = zlib.compressobj(_COMPRESSION)
    # A block for each piece lets it have a Huffman code of its own.
    parts = [packer.compress(piece) + packer.flush(zlib.Z_BLOCK) for piece in pieces]
    return base64.b64encode(b"".join([*parts, packer.flush()])).decode()


def pack_json(value: object) -> str:
    return pack([msgspec.json.encode(value, enc_hook=plain_value)])


def _divisor(values: Array) -> int | None:
    """What to divide whole numbers by to get exactly these values, as with percentages."""
    for divisor in _DIVISORS:
        # NaN fails this test too.
        if not np.all(np.abs(values) < 2**52 / divisor):
            break
        if np.all(np.rint(values * divisor) / divisor == values):
            return divisor
    return None


def _encoded(name: str, table: Mapping[str, Array]) -> tuple[Array, dict[str, Any]]:
    """Small unsigned integers, and how to get the column back from them."""
    values = table[name]
    divisor = _divisor(values) if values.dtype.kind == "f" else 1
    if not divisor:
        return values.astype("<f8"), {"coding": "float", "planes": 8}
    if divisor > 1:
        values = np.rint(values * divisor)
    values, coding = values.astype("<i8"), "plain"
    if name == "start":
        # Each track counts from 0 again.
        coding, restarts = "steps", np.flatnonzero(np.diff(table["track"])) + 1
        first_values = values[restarts]
        values = np.diff(values, prepend=0)
        values[restarts] = first_values
    elif name in _DIFFERENCED:
        coding, steps = "zigzag", np.diff(values, prepend=0)
        values = np.where(steps < 0, -2 * steps - 1, 2 * steps)
    base = int(values.min(initial=0))
    values -= base
    # Many clocks tick in whole microseconds.
    scale = 1000 if name in ("start", "duration") and not (values % 1000).any() else 1
    values //= scale
    planes = (int(values.max(initial=0)).bit_length() + 7) // 8
    return values, {"coding": coding, "planes": planes, "base": base, "scale": scale} | (
        {"divisor": divisor} if divisor > 1 else {}
    )


def pack_columns(header: Mapping[str, Any], tables: Mapping[str, Mapping[str, Array]]) -> str:
    """The planes of all columns, then the header as JSON, then the header's length."""
    layout: list[dict[str, Any]] = []

    def pieces() -> Iterator[bytes]:
        for table_name, table in tables.items():
            for name in table:
                values, coding = _encoded(name, table)
                layout.append({"table": table_name, "name": name, "length": len(values), **coding})
                planes = values.view(np.uint8).reshape(-1, 8)
                yield from (planes[:, plane].tobytes() for plane in range(coding["planes"]))
        text = msgspec.json.encode({**header, "columns": layout}, enc_hook=plain_value)
        yield text + len(text).to_bytes(4, "little")

    return pack(pieces())
