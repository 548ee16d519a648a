"""The chunks of a .jfr file."""

import struct
from array import array
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.limits import check_document
from reportgen.model.builder import Memo, RunBuilder
from reportgen.model.columns import Array
from reportgen.model.schema import NS_PER_S
from reportgen.readers.formats.jfr.decoding import (
    DAMAGE,
    STRING,
    Cursor,
    Field,
    PooledString,
    Type,
    read_columns,
    read_types,
    read_varints,
)
from reportgen.readers.formats.jfr.events import (
    FIELDS,
    MAX_VALUE,
    MISSING,
    Chunk,
    Coded,
    Events,
    Frame,
    Kind,
    Stack,
    Thread,
    take_events,
)
from reportgen.readers.source import Source

MAGIC = b"FLR\0"
_HEADER = struct.Struct(">4xHH7qBxH")
_VERSIONS = (1, 2)
_METADATA, _CHECKPOINT = 0, 1
_HAS_VARINTS = 1
_MAX_CHUNK_NS = 400 * 86_400 * 10**9
# Events are written a little after they happen, and so may fall into the next chunk.
_SLACK_NS = 60 * 10**9
_READ_BYTES = 1 << 22
_FRAME = "jdk.types.StackFrame"


class _Header(NamedTuple):
    major: int
    minor: int
    size: int
    checkpoint: int
    metadata: int
    start_ns: int
    duration_ns: int
    start_ticks: int
    ticks_per_s: int
    # Not 0 while the JVM writes the chunk.
    state: int
    flags: int

    @property
    def is_sound(self) -> bool:
        has_times = 0 < self.start_ns < 2 * MAX_VALUE and 0 <= self.duration_ns < _MAX_CHUNK_NS
        return has_times and self.ticks_per_s > 0 and self.size >= _HEADER.size


def _split_chunks(source: Source, builder: RunBuilder) -> Iterator[tuple[_Header, bytes]]:
    """Each chunk with a usable header. Only one is in memory at a time."""
    pieces, held = source.chunks(_READ_BYTES), bytearray()

    def fill(size: int) -> bool:
        while len(held) < size and (piece := next(pieces, b"")):
            held.extend(piece)
            check_document(len(held), source.label)
        return len(held) >= size

    is_first, has_skipped = True, False
    while fill(_HEADER.size):
        header = _Header(*_HEADER.unpack_from(held))
        is_known = header.major in _VERSIONS and header.flags & _HAS_VARINTS
        if is_first and held.startswith(MAGIC) and not is_known:
            raise source.error(
                f"is a flight recording of version {header.major}.{header.minor}, in a layout that "
                "is not read. Record with OpenJDK 8u262 or later, or with async-profiler"
            )
        is_first = False
        if not (held.startswith(MAGIC) and is_known and header.is_sound):
            found = held.find(MAGIC, 1)
            del held[: found if found > 0 else 1 - len(MAGIC)]
            has_skipped = True
            continue
        fill(header.size + len(MAGIC))
        size = header.size
        if held[size : size + len(MAGIC)] not in (MAGIC, b"") or len(held) < size:
            # A chunk that was cut off may be followed by the next file's.
            found = held.find(MAGIC + held[4:8], _HEADER.size, size)
            size = found if found > 0 else size
        yield header, bytes(memoryview(held)[:size])
        del held[:size]
    if has_skipped or held.strip(b"\0"):
        builder.incomplete("Parts of the file that belong to no readable chunk were skipped.")


def _event_bounds(data: bytes) -> Array:
    """Where each event starts, and where the last whole one ends."""
    bounds, at, end = array("q"), _HEADER.size, len(data)
    cursor, add = Cursor(data, {}), bounds.append
    try:
        while at <= end:
            add(at)
            if (size := data[at]) > 0x7F:
                cursor.at = at
                size = cursor.number()
            if size < 2:
                break
            at += size
    except IndexError:
        pass
    return np.frombuffer(bounds, np.int64)


# All chunks of a JVM usually have the same.
_cached_types = lru_cache(1)(read_types)


def _read_metadata(event: bytes) -> dict[int, Type]:
    cursor = Cursor(event, {})
    for _ in ("start", "duration", "id"):
        cursor.number()
    return _cached_types(event[cursor.at :])


class _Constants:
    """A chunk's pools. A value of the wrong shape raises one of DAMAGE."""

    def __init__(self, types: dict[int, Type]) -> None:
        self._types = types
        self._ids = {type.name: id for id, type in types.items()}
        self._pools: dict[int, dict[int, Any]] = {id: {} for id in types}
        self._fields = {id: {one.name: one for one in own.fields} for id, own in types.items()}
        self._methods = Memo(self._method)
        self.frames = Memo(self._frame)

    def add_checkpoint(self, event: bytes) -> None:
        cursor = Cursor(event, self._types)
        for _ in ("start", "duration", "delta"):
            cursor.number()
        cursor.at += 1
        for _ in range(cursor.count()):
            id = cursor.number()
            pool, type = self._pools[id], self._types[id]
            for _ in range(cursor.count()):
                key = cursor.number()
                pool[key] = cursor.value(type)

    def _look_up(self, field: Field, value: Any) -> Any:
        if not field.is_pooled:
            return value
        return self._pools[field.type].get(value, MISSING if value else None)

    def _text(self, field: Field | None, value: Any) -> str:
        """Of a string, or of a type that only wraps one, as symbols and states do."""
        value = field and self._look_up(field, value)
        if field and isinstance(value, dict):
            inner = self._fields[field.type].get("name") or self._types[field.type].fields[0]
            return self._text(inner, value[inner.name])
        if isinstance(value, PooledString):
            value = self._pools[self._ids[STRING]].get(value)
        return value if isinstance(value, str) else ""

    def _text_in(self, type: int, value: dict[str, Any], name: str) -> str:
        return self._text(self._fields[type].get(name), value.get(name))

    def _method(self, key: int) -> tuple[str, ...]:
        field = self._fields[self._ids[_FRAME]]["method"]
        if not isinstance(method := self._look_up(field, key), dict):
            return "", "", ""
        return tuple(self._text_in(field.type, method, n) for n in ("type", "name", "descriptor"))

    def _frame(self, packed: bytes) -> Frame:
        try:
            id = self._ids[_FRAME]
            frame = Cursor(packed, self._types).value(self._types[id])
            class_name, method, descriptor = self._methods[frame["method"]]
            line, type = int(frame["lineNumber"]), self._text_in(id, frame, "type")
        except (*DAMAGE, TypeError):
            return Frame("", "", "", 0, "")
        return Frame(class_name, method, descriptor, line, type)

    def class_names(self) -> list[str]:
        id = self._ids.get("java.lang.Class", 0)
        return [self._text(Field("", id, True, False), key) for key in self._pools.get(id, ())]

    def resolve(self, kind: Kind, field: Field, key: Any) -> Any:
        if kind in (Kind.TEXT, Kind.CLASS):
            return self._text(field, key) or None
        if (value := self._look_up(field, key)) is None or value is MISSING:
            return value
        if kind == Kind.STACK:
            if not isinstance(next(iter(value["frames"]), b""), bytes):
                raise ValueError(field)
            return Stack(value["frames"], bool(value.get("truncated")))
        names = (self._text_in(field.type, value, name) for name in ("javaName", "osName"))
        os_id, java_id = (int(value.get(name, 0)) for name in ("osThreadId", "javaThreadId"))
        return Thread(next(filter(None, names), ""), os_id, java_id, bool(value.get("virtual")))


def _convert(
    kind: Kind, field: Field | None, values: Array, header: _Header, constants: _Constants
) -> Any:
    if kind in (Kind.TEXT, Kind.CLASS, Kind.THREAD, Kind.STACK):
        codes, keys = pd.factorize(values, use_na_sentinel=False)
        return Coded(codes, [field and constants.resolve(kind, field, k) for k in keys.tolist()])
    if kind == Kind.FLOAT:
        with np.errstate(invalid="ignore"):
            return np.nan_to_num(values.astype(float)).clip(0, 1)
    numbers = values.astype(np.int64)
    if kind == Kind.INTEGER:
        return numbers.clip(0, MAX_VALUE)
    ticks = numbers - header.start_ticks if kind == Kind.TIME else numbers
    ns = np.rint(ticks * (NS_PER_S / header.ticks_per_s)).clip(-MAX_VALUE, MAX_VALUE)
    return ns.astype(np.int64) + header.start_ns if kind == Kind.TIME else ns.astype(np.int64)


def _is_timely(events: Events, header: _Header) -> Array:
    """True for the events that end while their chunk was written."""
    duration = events.get("duration", 0)
    end = events["startTime"] - header.start_ns + duration
    timely: Array = (duration >= 0) & (end > -_SLACK_NS) & (end < header.duration_ns + _SLACK_NS)
    return timely


def _read_chunk(header: _Header, data: bytes, builder: RunBuilder) -> Chunk:
    bounds, array = _event_bounds(data), np.frombuffer(data, np.uint8)
    ids, first = read_varints(array, read_varints(array, bounds[:-1])[1])
    end = bounds[1:]
    is_whole = bounds[-1] == header.size and not header.state
    if not is_whole:
        builder.incomplete(
            "A chunk is cut off or was never finished, as when the JVM is killed. "
            "It is read as far as it goes."
        )
    # A later one describes all the types of an earlier one.
    last = np.flatnonzero(ids == _METADATA)[-1]
    types = _read_metadata(data[first[last] : end[last]])
    constants = _Constants(types)
    for row in np.flatnonzero(ids == _CHECKPOINT).tolist():
        try:
            constants.add_checkpoint(data[first[row] : end[row]])
        except DAMAGE:
            builder.incomplete("Lists of names and stacks are damaged, and are read in part.")

    found, damaged = {}, 0
    for id, type in types.items():
        if not (wanted := FIELDS.get(type.name)) or not len(rows := np.flatnonzero(ids == id)):
            continue
        columns, is_sound = read_columns(data, types, type, wanted, first[rows], end[rows])
        fields, absent = {one.name: one for one in type.fields}, np.zeros(len(rows), np.int64)
        events = {
            name: _convert(kind, fields.get(name), columns.get(name, absent), header, constants)
            for name, kind in wanted.items()
        }
        # Settings are written with the time at which they were made.
        if type.name != "jdk.ActiveSetting":
            is_sound &= _is_timely(events, header)
        damaged += len(rows) - int(is_sound.sum())
        for name in ("sampledThread", "eventThread", "stackTrace"):
            if name in events:
                lacks = is_sound & events[name].map(lambda value: value is MISSING, bool)
                is_sound &= ~lacks
                # A thread allocates its own object before the recorder knows it.
                if not (name == "eventThread" and "allocationSize" in events):
                    damaged += int(lacks.sum())
        if is_sound.any():
            found[type.name] = take_events(events, is_sound)
    message = "Events that are damaged, or whose stack or thread the file lacks, were skipped."
    builder.skipped(message, damaged, damaged + sum(len(e["startTime"]) for e in found.values()))
    times = (header.start_ns, header.start_ns + header.duration_ns)
    names = {id: type.name for id, type in types.items()}
    return Chunk(found, constants.frames, constants.class_names(), times[: 1 + is_whole], names)


def read_chunks(source: Source, builder: RunBuilder) -> Iterator[Chunk]:
    seen: set[_Header] = set()
    for header, data in _split_chunks(source, builder):
        if header in seen:
            builder.repaired("Chunks that the file holds twice count once.")
            continue
        try:
            chunk = _read_chunk(header, data, builder)
        except (*DAMAGE, TypeError, AttributeError):
            builder.incomplete("Chunks without a usable description of their events were skipped.")
            continue
        seen.add(header)
        yield chunk
