"""What the files of a database share: little-endian records, and pointers that are offsets."""

import struct
from typing import Any

import numpy as np

from reportgen.model.columns import Array
from reportgen.readers.source import Source

_MAJOR_VERSION = 4


class Database:
    def __init__(self, source: Source, kind: bytes) -> None:
        self._content = content = source.whole(source.chunks())
        if not content.startswith(b"HPCTOOLKIT" + kind) or len(content) < 16:
            raise source.error("does not start as this file of an HPCToolkit database does")
        if content[14] != _MAJOR_VERSION:
            raise source.error(f"has format version {content[14]}; only version 4 is read")

    def __len__(self) -> int:
        return len(self._content)

    def at(self, offset: int, layout: str) -> tuple[Any, ...]:
        if offset + struct.calcsize(f"<{layout}") > len(self):
            raise ValueError("it is cut off, or a pointer leads outside it")
        return struct.unpack_from(f"<{layout}", self._content, offset)

    def section(self, number: int) -> int:
        return int(self.at(24 + 16 * number, "Q")[0])

    def text(self, offset: int) -> str:
        if not offset:
            return ""
        end = self._content.find(b"\0", offset)
        if end < 0:
            raise ValueError("it is cut off, or a name lies outside it")
        return self._content[offset:end].decode(errors="replace")

    def records(self, start: int, count: int, stride: int) -> range:
        """The offsets of an array's records, whose size the file states."""
        if count and (stride < 8 or start + count * stride > len(self)):
            raise ValueError("it is cut off, or an array lies outside it")
        return range(start, start + count * stride, stride or 1)

    def array(self, start: int, count: int, dtype: np.dtype[Any]) -> Array:
        self.records(start, count, dtype.itemsize)
        return np.frombuffer(self._content, dtype, count, start if count else 0)
