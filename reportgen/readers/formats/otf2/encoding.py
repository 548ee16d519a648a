"""OTF2's binary encoding: chunks, the records in them (none spans two), and their fields."""

import re
from collections.abc import Iterator
from typing import Literal

import numpy as np

from reportgen.model.columns import Array
from reportgen.readers.formats.otf2.records import SHORT_EVENTS, UNDEFINED, EventType

ByteOrder = Literal["little", "big"]
BYTE_ORDERS: dict[bytes, ByteOrder] = {b"\x03\x42": "little", b"\x03\x23": "big"}
# A length byte that announces eight more, or an integer that is undefined.
ESCAPE = 0xFF
TIMESTAMP_BYTES = 9
_HEADER_BYTES = 18
_END_OF_CHUNK, _END_OF_FILE = 0, 2
# A match costs more than the bytes in it, so one takes many events, and numpy parts them.
_EVENTS_PER_MATCH = 32

# Attribute types that are stored whole, with their size: 8 and 16 bits, float and double.
_PLAIN_SIZE = np.zeros(256, np.uint8)
_PLAIN_SIZE[[1, 5, 2, 6, 9, 10]] = 1, 1, 2, 2, 4, 8
_SIZE = np.array([n if n <= 8 else 0 for n in range(256)], np.int64)
_MASK = np.array([(1 << 8 * int(n)) - 1 for n in _SIZE], np.uint64)
# Reading may run this far past the last record before it notices.
PADDING = bytes(32)


class DamagedFileError(Exception):
    """The rest of a file cannot be read. The text completes a sentence about the file."""


def _length_prefixed_pattern(lengths: range) -> bytes:
    """Matches a length byte and that many more."""
    return b"|".join(b"\\x%02x%s" % (n, b"." * n if n < 16 else b".{%d}+" % n) for n in lengths)


_SHORT = b"".join(b"\\x%02x" % kind for kind in SHORT_EVENTS)
_SIZED = bytes(k for k in (EventType.ATTRIBUTES, *range(10, 128)) if k not in SHORT_EVENTS)
# Dots match in two thirds of the time of a count.
_EVENT = rb"(?:\x05........|)(?:[%s](?:%s|\xff)|[%s](?:%s))" % (
    _SHORT,
    _length_prefixed_pattern(range(9)),
    re.escape(_SIZED),
    _length_prefixed_pattern(range(ESCAPE)),
)
# Events, each with the timestamp before it. Without the atomic group, Python before 3.11.5 would
# end a match in the middle of an event that fails.
_EVENTS = re.compile(rb"(?>%s){1,%d}+" % (_EVENT, _EVENTS_PER_MATCH), re.DOTALL)
# A record's size by its first two bytes. One of 255 bytes or more is the last of its stretch.
_RECORD_SIZE = np.tile(np.arange(2, 258), (256, 1))
_RECORD_SIZE[:, ESCAPE] = 1 << 30
_RECORD_SIZE[SHORT_EVENTS, ESCAPE] = 2


def _chunks(data: bytes, size: int, order: ByteOrder) -> Iterator[tuple[int, int]]:
    """The bounds of each chunk's records. The reader stops at the end mark, or it is missing."""
    for start in range(0, len(data), size):
        if len(data) < start + _HEADER_BYTES:
            break
        if BYTE_ORDERS.get(data[start : start + 2]) != order:
            raise DamagedFileError(f"is damaged at byte {start}")
        yield start + _HEADER_BYTES, min(start + size, len(data))
    raise DamagedFileError(f"is cut off at byte {len(data)}")


def _payload_bounds(data: bytes, record: int, chunk_end: int, order: ByteOrder) -> tuple[int, int]:
    start = record + 2
    length = data[record + 1] if start <= chunk_end else 0
    if length == ESCAPE:
        length, start = int.from_bytes(data[start : start + 8], order), start + 8
    if start + length > chunk_end:
        raise _damage_error(data, record, chunk_end)
    return start, start + length


def _damage_error(data: bytes, position: int, chunk_end: int) -> DamagedFileError:
    is_whole = chunk_end < len(data) or data.endswith(b"\x02\x01")
    return DamagedFileError(f"is {'damaged' if is_whole else 'cut off'} at byte {position}")


def _ends_file(data: bytes, position: int, chunk_end: int) -> bool:
    """Whether the mark here ends the file, and not only the chunk."""
    is_last = data[position] == _END_OF_FILE
    # A damaged record can look like a mark, but then more than padding follows it.
    rest = position + 2 + is_last, len(data) if is_last else chunk_end
    if rest[1] - rest[0] > data.count(0, *rest):
        raise DamagedFileError(f"is damaged at byte {position}")
    return is_last


def definition_records(
    data: bytes, chunk_size: int, order: ByteOrder
) -> Iterator[tuple[int, int, bytes]]:
    """The position, kind and payload of each."""
    for position, chunk_end in _chunks(data, chunk_size, order):
        while position < chunk_end and data[position] not in (_END_OF_CHUNK, _END_OF_FILE):
            start, end = _payload_bounds(data, position, chunk_end, order)
            yield position, data[position], data[start:end]
            position = end
        if position < chunk_end and _ends_file(data, position, chunk_end):
            return


def event_stretches(data: bytes, chunk_size: int, order: ByteOrder) -> Iterator[list[int]]:
    """The edges of stretches of whole events that follow one another."""
    for position, chunk_end in _chunks(data, chunk_size, order):
        while position < chunk_end:
            edges = [position]
            while found := _EVENTS.match(data, edges[-1], chunk_end):
                edges.append(found.end())
            if len(edges) > 1:
                yield edges
            if (position := edges[-1]) == chunk_end:
                break
            if data[position] in (_END_OF_CHUNK, _END_OF_FILE):
                if _ends_file(data, position, chunk_end):
                    return
                break
            # A record of 255 bytes or more, which the pattern cannot count.
            record = position + TIMESTAMP_BYTES * (data[position] == EventType.TIMESTAMP)
            if record >= chunk_end or data[record] not in _SIZED:
                raise _damage_error(data, position, chunk_end)
            _, end = _payload_bounds(data, record, chunk_end, order)
            yield [position, end]
            position = end


def event_starts(data: Array, position: Array, end: Array) -> Array:
    """Where each event of these stretches starts, with its timestamp if it has one."""
    starts = np.empty((_EVENTS_PER_MATCH, len(position)), np.int64)
    for step in starts:
        step[:] = position
        record = position + (data.take(position) == EventType.TIMESTAMP) * TIMESTAMP_BYTES
        head = data.take(record).astype(np.intp) << 8 | data.take(record + 1)
        position = np.minimum(record + _RECORD_SIZE.take(head), end)
    result: Array = starts.T[(starts < end).T]
    return result


class RecordReader:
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


class EventBuffer:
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
