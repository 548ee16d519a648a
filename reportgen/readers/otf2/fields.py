"""The fields inside records: one record at a time, or the same field of many."""

import numpy as np

from reportgen.model.columns import Array
from reportgen.readers.otf2.framing import ESCAPE, ByteOrder
from reportgen.readers.otf2.records import UNDEFINED

# Attribute types that are stored whole, with their size: 8 and 16 bits, float and double.
_PLAIN_SIZE = np.zeros(256, np.uint8)
_PLAIN_SIZE[[1, 5, 2, 6, 9, 10]] = 1, 1, 2, 2, 4, 8
_SIZE = np.array([n if n <= 8 else 0 for n in range(256)], np.int64)
_MASK = np.array([(1 << 8 * int(n)) - 1 for n in _SIZE], np.uint64)
# Reading may run this far past the last record before it notices.
PADDING = bytes(32)


class Record:
    """A definition. Older files lack the last fields, which then read as UNDEFINED."""

    def __init__(self, payload: bytes, order: ByteOrder) -> None:
        self._payload, self._order, self._position = payload, order, 0

    def byte(self) -> int:
        self._position += 1
        return self._payload[self._position - 1] if self._position <= len(self._payload) else -1

    def timestamp(self) -> int:
        start = self._position
        self._position += 8
        return int.from_bytes(self._payload[start : self._position], self._order, signed=True)

    def number(self) -> int:
        payload, start = self._payload, self._position + 1
        size = payload[start - 1] if start <= len(payload) else ESCAPE
        if size == ESCAPE:
            self._position = start
            return UNDEFINED
        end = self._position = start + size
        if size > 8 or end > len(payload):
            raise ValueError("an integer has an impossible length")
        return int.from_bytes(payload[start:end], self._order, signed=size == 8)

    def numbers(self, count: int) -> list[int]:
        if count > len(self._payload) - self._position:
            raise ValueError("a list runs past the end of its record")
        return [self.number() for _ in range(count)]

    def read(self, layout: str) -> list[int]:
        """A byte for each `b`, and a compressed integer for each `c`."""
        return [self.byte() if code == "b" else self.number() for code in layout]

    def text(self) -> str:
        return self._payload[self._position :].partition(b"\0")[0].decode(errors="replace")


class Buffer:
    """Bytes that end in PADDING, to be read at many positions at once."""

    def __init__(self, data: bytes, order: ByteOrder) -> None:
        self.bytes = np.frombuffer(data, np.uint8)
        self._is_big = order == "big"
        # Word i is the eight bytes from byte i on.
        kind = ">u8" if self._is_big else "<u8"
        self._words: Array = np.ndarray(len(data) - 7, kind, data, strides=(1,))

    def words(self, position: Array) -> Array:
        return self._words[position].astype(np.uint64, copy=False).view(np.int64)

    def _low_bytes(self, position: Array, size: Array) -> Array:
        words = self.words(position).view(np.uint64)
        if self._is_big:
            words >>= (64 - 8 * np.maximum(_SIZE.take(size), 1)).astype(np.uint64)
        words &= _MASK.take(size)
        return words.view(np.int64)

    def numbers(self, position: Array) -> tuple[Array, Array]:
        """Compressed integers, and the positions after them."""
        size = self.bytes.take(position)
        position = position + 1
        values = self._low_bytes(position, size)
        values[size > 8] = UNDEFINED
        return values, position + _SIZE.take(size)

    def field(self, code: str, position: Array, end: Array) -> tuple[Array, Array]:
        """The same for any field of records that stop at `end`."""
        if code == "b":
            values, after = self.bytes.take(position).astype(np.int64), position + 1
        else:
            values, after = self.numbers(position)
        if code == "typed":
            size = _PLAIN_SIZE[self.bytes[position - 1]]
            plain = np.flatnonzero(size)
            values[plain] = self._low_bytes(position[plain], size[plain])
            after[plain] = position[plain] + size[plain]
        values[after > end] = UNDEFINED
        return values, np.minimum(after, end)
