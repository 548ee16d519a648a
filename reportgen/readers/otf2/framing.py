"""Where the records of a file lie. A file is a row of chunks, and no record spans two."""

import re
from collections.abc import Iterator
from typing import Literal

import numpy as np

from reportgen.model.columns import Array
from reportgen.readers.otf2.records import SHORT_EVENTS, Event

ByteOrder = Literal["little", "big"]
BYTE_ORDERS: dict[bytes, ByteOrder] = {b"\x03\x42": "little", b"\x03\x23": "big"}
# A length byte that announces eight more, or an integer that is undefined.
ESCAPE = 0xFF
TIMESTAMP_BYTES = 9
_HEADER_BYTES = 18
_END_OF_CHUNK, _END_OF_FILE = 0, 2
# A match costs more than the bytes in it, so one takes many events, and numpy parts them.
_EVENTS_PER_MATCH = 32


class DamageError(Exception):
    """The rest of a file cannot be read. The text completes a sentence about the file."""


def _counted(lengths: range) -> bytes:
    """Matches a length byte and that many more."""
    return b"|".join(b"\\x%02x%s" % (n, b"." * n if n < 4 else b".{%d}+" % n) for n in lengths)


_SHORT = b"".join(b"\\x%02x" % kind for kind in SHORT_EVENTS)
_SIZED = bytes(k for k in (Event.ATTRIBUTES, *range(10, 128)) if k not in SHORT_EVENTS)
_EVENT = rb"(?:\x05.{8}+|)(?:[%s](?:%s|\xff)|[%s](?:%s))" % (
    _SHORT,
    _counted(range(9)),
    re.escape(_SIZED),
    _counted(range(ESCAPE)),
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
            raise DamageError(f"is damaged at byte {start}")
        yield start + _HEADER_BYTES, min(start + size, len(data))
    raise DamageError(f"is cut off at byte {len(data)}")


def _payload(data: bytes, record: int, chunk_end: int, order: ByteOrder) -> tuple[int, int]:
    start = record + 2
    length = data[record + 1] if start <= chunk_end else 0
    if length == ESCAPE:
        length, start = int.from_bytes(data[start : start + 8], order), start + 8
    if start + length > chunk_end:
        raise _broken(data, record, chunk_end)
    return start, start + length


def _broken(data: bytes, position: int, chunk_end: int) -> DamageError:
    is_whole = chunk_end < len(data) or data.endswith(b"\x02\x01")
    return DamageError(f"is {'damaged' if is_whole else 'cut off'} at byte {position}")


def _is_last(data: bytes, position: int, chunk_end: int) -> bool:
    """Whether the mark here ends the file, and not only the chunk."""
    is_last = data[position] == _END_OF_FILE
    # A damaged record can look like a mark, but then more than padding follows it.
    rest = position + 2 + is_last, len(data) if is_last else chunk_end
    if rest[1] - rest[0] > data.count(0, *rest):
        raise DamageError(f"is damaged at byte {position}")
    return is_last


def definition_records(
    data: bytes, chunk_size: int, order: ByteOrder
) -> Iterator[tuple[int, int, bytes]]:
    """The position, kind and payload of each."""
    for position, chunk_end in _chunks(data, chunk_size, order):
        while position < chunk_end and data[position] not in (_END_OF_CHUNK, _END_OF_FILE):
            start, end = _payload(data, position, chunk_end, order)
            yield position, data[position], data[start:end]
            position = end
        if position < chunk_end and _is_last(data, position, chunk_end):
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
                if _is_last(data, position, chunk_end):
                    return
                break
            # A record of 255 bytes or more, which the pattern cannot count.
            record = position + TIMESTAMP_BYTES * (data[position] == Event.TIMESTAMP)
            if record >= chunk_end or data[record] not in _SIZED:
                raise _broken(data, position, chunk_end)
            _, end = _payload(data, record, chunk_end, order)
            yield [position, end]
            position = end


def event_starts(data: Array, position: Array, end: Array) -> Array:
    """Where each event of these stretches starts, with its timestamp if it has one."""
    starts = np.empty((_EVENTS_PER_MATCH, len(position)), np.int64)
    for step in starts:
        step[:] = position
        record = position + (data.take(position) == Event.TIMESTAMP) * TIMESTAMP_BYTES
        head = data.take(record).astype(np.intp) << 8 | data.take(record + 1)
        position = np.minimum(record + _RECORD_SIZE.take(head), end)
    result: Array = starts.T[(starts < end).T]
    return result
