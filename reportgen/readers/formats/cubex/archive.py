"""The members of a Cube archive, and the values in them."""

import re
import struct
import zlib
from collections.abc import Iterator
from itertools import accumulate, pairwise

import numpy as np

from reportgen.limits import check_document, check_unpacking
from reportgen.model.columns import Array
from reportgen.readers.source import Source

_BLOCK = 512
_INDEX, _DATA, _PACKED_DATA = b"CUBEX.INDEX", b"CUBEX.DATA", b"ZCUBEX.DATA"
_DENSE = 0
_PAX_SIZE = re.compile(rb"\d+ size=(\d+)\n")
_STEP_BYTES = 1 << 22

# Unsigned counters are read as signed: Score-P stores differences that went below zero.
VALUE_TYPES = {
    **dict.fromkeys(("DOUBLE", "FLOAT"), "f8"),
    **dict.fromkeys(("UINT64", "INT64", "INTEGER"), "i8"),
    **{f"INT{8 * size}": f"i{size}" for size in (1, 2, 4)},
    **{f"UINT{8 * size}": f"u{size}" for size in (1, 2, 4)},
}


def read_tar_members(source: Source) -> dict[str, memoryview]:
    """`tarfile` is of no use here, because CubeW 4.8 writes wrong header checksums."""
    view, found, offset = memoryview(source.whole(source.chunks())), {}, 0
    extended_size = None
    while len(header := bytes(view[offset : offset + _BLOCK])) == _BLOCK and header[0]:
        name = header[:100].partition(b"\0")[0].decode(errors="replace").removeprefix("./")
        size = extended_size or _parse_tar_size(header[124:136])
        if size is None:
            raise source.error(f"the tar header at byte {offset} is damaged")
        body = view[offset + _BLOCK :][:size]
        stated = _PAX_SIZE.search(bytes(body)) if header[156:157] == b"x" else None
        extended_size = int(stated[1][:20]) if stated else None
        found[name] = body
        offset += _BLOCK + size + -size % _BLOCK
    return found


def _parse_tar_size(field: bytes) -> int | None:
    if field[0] == 0x80:
        return int.from_bytes(field[1:], "big")
    digits = field.partition(b"\0")[0].strip()
    return int(digits, 8) if re.fullmatch(rb"[0-7]+", digits) else None


def anchor_bytes(member: memoryview, source: Source) -> bytes:
    if bytes(member[:2]) != b"\x1f\x8b":
        return bytes(member)
    return source.whole(_inflate([member], source))


def _inflate(parts: list[memoryview], source: Source) -> Iterator[bytes]:
    unpacked = 0
    for part in parts:
        # 47 admits both zlib and gzip.
        unpacker, rest = zlib.decompressobj(47), bytes(part)
        try:
            while piece := unpacker.decompress(rest, _STEP_BYTES):
                unpacked += len(piece)
                check_unpacking(unpacked, source.size, source.label)
                yield piece
                rest = unpacker.unconsumed_tail
        except zlib.error as error:
            raise ValueError("its compressed data cannot be unpacked") from error


def stored_rows(
    index: memoryview, data: memoryview, value_type: str, shape: tuple[int, int], source: Source
) -> tuple[Array, Array]:
    """The positions that have values, and for each a row with one value per location."""
    paths, locations = shape
    if index[: len(_INDEX)] != _INDEX:
        raise ValueError("its index has no Cube header")
    order = "<" if bytes(index[11:15]) == b"\1\0\0\0" else ">"
    if index[17] == _DENSE:
        positions = np.arange(paths)
    else:
        (count,) = struct.unpack_from(f"{order}I", index, 18)
        positions = np.frombuffer(index, f"{order}u4", count, 22).astype(np.int64)
    if len(np.unique(positions[positions < paths])) < len(positions):
        raise ValueError("its index names call paths that do not exist")
    dtype = np.dtype(order + VALUE_TYPES[value_type])
    size = len(positions) * locations * dtype.itemsize
    if data[: len(_PACKED_DATA)] == _PACKED_DATA:
        data = _decompress_rows(data[len(_PACKED_DATA) :], order, size, source)
    elif data[: len(_DATA)] == _DATA:
        data = data[len(_DATA) :]
    else:
        raise ValueError("its data has no Cube header")
    if len(data) < size:
        raise ValueError("its data is cut off")
    values = np.frombuffer(data[:size], dtype).astype(np.float64)
    return positions, values.reshape(len(positions), locations)


def _decompress_rows(data: memoryview, order: str, size: int, source: Source) -> memoryview:
    (count,) = struct.unpack_from(f"{order}Q", data)
    sizes = np.frombuffer(data, f"{order}u8", 3 * count, 8)[2::3].tolist()
    edges = accumulate(filter(None, sizes), initial=8 + 24 * count)
    content = bytearray()
    for piece in _inflate([data[start:end] for start, end in pairwise(edges)], source):
        content += piece
        check_document(len(content), source.label)
        if len(content) >= size:
            break
    return memoryview(content)
