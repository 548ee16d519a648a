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

from reportgen.model.columns import Array, row_blocks
from reportgen.render.tables import plain_value

# Higher levels take twice as long for a few percent.
_COMPRESSION = 4
_ZLIB_HEADER = b"\x78\x5e"
# The first bytes of a segment tell whether packing the others is worth the time.
_SEGMENT_BYTES, _TRIAL_BYTES, _WORTH_PACKING = 1 << 19, 3 << 14, 0.99
_DIVISORS = (1, 100, 10_000)
_DELTA_COLUMNS = ("start", "source", "target", "span", "bin", "ident")


def _deflate(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """A zlib stream. Noise, such as the lowest bytes of times, is stored: deflate is slow on it."""
    packer, storer = (zlib.compressobj(level, wbits=-15) for level in (_COMPRESSION, 0))
    checksum = zlib.adler32(b"")
    yield _ZLIB_HEADER
    for piece in pieces:
        checksum = zlib.adler32(piece, checksum)
        for first in range(0, len(piece), _SEGMENT_BYTES):
            rest = memoryview(piece)[first : first + _SEGMENT_BYTES]
            if len(rest) > 2 * _TRIAL_BYTES:
                yield (trial := packer.compress(rest[:_TRIAL_BYTES]) + packer.flush(zlib.Z_BLOCK))
                rest = rest[_TRIAL_BYTES:]
                if len(trial) > _WORTH_PACKING * _TRIAL_BYTES:
                    # After a full flush, nothing refers back to what came before.
                    yield packer.flush(zlib.Z_FULL_FLUSH)
                    yield storer.compress(rest) + storer.flush(zlib.Z_FULL_FLUSH)
                    continue
            # A block for each piece lets it have a Huffman code of its own.
            yield packer.compress(rest) + packer.flush(zlib.Z_BLOCK)
    yield packer.flush() + checksum.to_bytes(4)


def pack(pieces: Iterable[bytes]) -> str:
    return base64.b64encode(b"".join(_deflate(pieces))).decode()


def pack_json(value: object) -> str:
    return pack([msgspec.json.encode(value, enc_hook=plain_value)])


def _exact_divisor(values: Array) -> int | None:
    """What to divide whole numbers by to get exactly these values, as with percentages."""
    for divisor in _DIVISORS:
        # NaN fails this test too.
        if not np.all(np.abs(values) < 2**52 / divisor):
            break
        if np.all(np.rint(values * divisor) / divisor == values):
            return divisor
    return None


def _encode_column(name: str, table: Mapping[str, Array]) -> tuple[Array, dict[str, Any]]:
    """Small unsigned integers, and how to get the column back from them."""
    values = table[name]
    divisor = _exact_divisor(values) if values.dtype.kind == "f" else 1
    if not divisor:
        return values.astype("<f8"), {"coding": "float", "planes": 8}
    if divisor > 1:
        values = np.rint(values * divisor)
    given, values, coding = values, values.astype("<i8"), "plain"
    if name == "start" or name in _DELTA_COLUMNS:
        np.subtract(values[1:], given[:-1], values[1:], dtype="<i8", casting="unsafe")
    if name == "start":
        # Each track counts from 0 again.
        coding, restarts = "steps", np.flatnonzero(table["track"][1:] != table["track"][:-1]) + 1
        values[restarts] = given[restarts]
    elif name in _DELTA_COLUMNS:
        coding, values = "zigzag", (values << 1) ^ (values >> 63)
    base = int(values.min(initial=0))
    values -= base
    scale = 1
    # Many clocks tick in whole microseconds.
    if name in ("start", "duration") and not any(
        (values[block] % 1000).any() for block in row_blocks(len(values))
    ):
        values //= (scale := 1000)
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
                values, coding = _encode_column(name, table)
                layout.append({"table": table_name, "name": name, "length": len(values), **coding})
                planes = values.view(np.uint8).reshape(-1, 8)
                yield from (planes[:, plane].tobytes() for plane in range(coding["planes"]))
                del values, planes
        text = msgspec.json.encode({**header, "columns": layout}, enc_hook=plain_value)
        yield text + len(text).to_bytes(4, "little")

    return pack(pieces())
