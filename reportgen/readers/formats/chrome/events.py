"""Batches of JSON events as columns. No object per event outlives its batch."""

from __future__ import annotations

import math
from array import array
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
import numpy as np

from reportgen.model.interning import Interner
from reportgen.readers.formats.chrome.arguments import ArgumentInterner, parse_arguments

if TYPE_CHECKING:
    from reportgen.model.columns import Array

MISSING = -(2**63)
# The category of a packet in a submission or hardware queue.
PACKET = "queue_packet"
# Below this many microseconds, a double still tells nanoseconds apart.
_EXACT_BELOW_US = 2.0**43
# Any time and duration within these add up to an extent that fits 64 bits of nanoseconds.
_MIN_US, _MAX_US = -1e15, 4e15
_COLUMNS = {"place": "i4", "args": "i4", "time": "i8", "duration": "i8", "ident": "i8"}
_NO_ARGS = msgspec.Raw(b"{}")

Id = int | float | str | None


class _ScopedId(msgspec.Struct, frozen=True, gc=False, rename={"everywhere": "global"}):
    local: Id = None
    everywhere: Id = None


class _Event(msgspec.Struct, gc=False):
    ph: str | None = None
    cat: str | int | None = None
    name: Id = None
    pid: Id = None
    tid: Id = None
    ts: Id = None
    # NaN for no duration: numpy converts a list that holds None far more slowly.
    dur: Id = math.nan
    tdur: Id = None
    id: Id = None
    id2: _ScopedId | None = None
    bp: str | None = None
    s: str | int | None = None
    args: msgspec.Raw = _NO_ARGS
    bind_id: Any = None
    flow_in: Any = None
    flow_out: Any = None
    sf: Any = None
    stack: Any = None
    weight: Any = None


class _RawTimestamp(msgspec.Struct, gc=False):
    ts: msgspec.Raw = msgspec.Raw(b"null")


class EventKind(NamedTuple):
    """The fields that many events share."""

    phase: str
    category: str
    name: str
    binding: str | None
    scope: str | int | None


class PidTid(NamedTuple):
    pid: str
    tid: str


class EventBatch(NamedTuple):
    text: bytes
    events: list[_Event]


_BATCH, _ONE = msgspec.json.Decoder(list[_Event]), msgspec.json.Decoder(_Event)
_STAMPS = msgspec.json.Decoder(list[_RawTimestamp])


def decode_batch(text: bytes) -> EventBatch:
    return EventBatch(text, _BATCH.decode(text))


def is_valid_event(text: bytes) -> bool:
    try:
        _ONE.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True


@dataclass
class TraceEvents:
    """All events of a file, in file order. Times are nanoseconds, or MISSING."""

    kinds: list[EventKind]
    rows: list[PidTid]
    arguments: list[bytes]
    kind: Array
    row: Array
    args: Array
    time: Array
    duration: Array
    cpu_time: Array
    # An event's `id`, or else `args.correlation`; ids that are no small integers are negative.
    ident: Array
    # The negative idents that hold only within a process.
    local_idents: Array
    # What the negative idents stand for, from -1 downwards.
    original_idents: list[object]
    # Rows of an event's position, its `bind_id`, and whether a flow enters and leaves it.
    bindings: Array = field(default_factory=lambda: np.empty((0, 4), np.int64))
    # By position: the stack and weight of a sample event.
    sample_fields: dict[int, dict[str, Any]] = field(default_factory=dict)

    def having(self, *phases: str) -> Array:
        """The positions of the events of these phases that have a time."""
        chosen = np.array([kind.phase in phases for kind in self.kinds], bool)
        return np.flatnonzero(chosen[self.kind] & (self.time != MISSING))

    def discard(self, *phases: str) -> None:
        """Free the memory of the events of these phases. Positions change."""
        kept = np.array([kind.phase not in phases for kind in self.kinds], bool)[self.kind]
        for name in ("kind", "row", "args", "time", "duration", "cpu_time", "ident"):
            setattr(self, name, getattr(self, name)[kept])

    def ident_text(self, position: int) -> str:
        """An event's id as the file spells it; empty if it has none."""
        ident = int(self.ident[position])
        if ident == MISSING:
            return ""
        value = ident if ident >= 0 else self.original_idents[-1 - ident]
        return str(value.local if isinstance(value, _ScopedId) else value)

    def args_of(self, position: int) -> dict[str, Any]:
        return parse_arguments(self.arguments[self.args[position]])


class EventColumns:
    def __init__(self) -> None:
        # An event's kind and row together: one look-up for both.
        self._places = Interner[tuple[Any, ...]]()
        self._arguments = ArgumentInterner()
        self._idents = Interner[object]()
        # Unlike a list of arrays, these become whole columns without a copy.
        self._columns = {name: bytearray() for name in _COLUMNS}
        self._cpu_times: list[tuple[int, Array]] = []
        self._count = 0
        self._bindings = array("q")
        self._bind_ids = Interner[str]()
        self._sample_fields: dict[int, dict[str, Any]] = {}

    def add(self, batch: EventBatch) -> None:
        events = batch.events
        if not events:
            return
        count = len(events)
        places = [(e.name, e.ph, e.cat, e.bp, e.s, e.pid, e.tid) for e in events]
        args, linked, correlations = self._arguments.add([event.args for event in events])
        ident = np.full(count, MISSING)
        ident[linked] = self._correlation_numbers(correlations)
        if own := {n: e.id2 or e.id for n, e in enumerate(events) if e.id is not None or e.id2}:
            ident[list(own)] = self._numbers(list(own.values()))
        self._add_rare_fields(events)
        cpu_times = [event.tdur for event in events]
        if cpu_times.count(None) < count:
            self._cpu_times.append((self._count, to_nanoseconds(cpu_times)))
        self._count += count
        columns = {
            "place": np.fromiter(map(self._places.__getitem__, places), np.int32, count),
            "args": args,
            "time": _timestamps(batch),
            "duration": to_nanoseconds([event.dur for event in events]),
            "ident": ident,
        }
        for name, values in columns.items():
            self._columns[name] += values.data

    def extend(self, later: EventColumns) -> bool:
        """Append later events, unless the result would differ from adding their batches here."""
        if (args := self._arguments.extend(later._arguments)) is None:
            return False
        columns = {
            name: np.frombuffer(later._columns[name], dtype) for name, dtype in _COLUMNS.items()
        }
        columns["args"] = args[columns["args"]]
        columns["place"] = _renumber(later._places, self._places)[columns["place"]]
        ident = columns["ident"]
        named = (ident < 0) & (ident != MISSING)
        ident[named] = -1 - _renumber(later._idents, self._idents)[-1 - ident[named]]
        for name, values in columns.items():
            self._columns[name] += values.data
        bindings = np.array(later._bindings, np.int64).reshape(-1, 4)
        bindings[:, 0] += self._count
        bindings[:, 1] = _renumber(later._bind_ids, self._bind_ids)[bindings[:, 1]]
        self._bindings.frombytes(bindings.tobytes())
        self._cpu_times += [(self._count + first, values) for first, values in later._cpu_times]
        self._sample_fields |= {self._count + n: one for n, one in later._sample_fields.items()}
        self._count += later._count
        return True

    def _add_rare_fields(self, events: list[_Event]) -> None:
        if not [e for e in events if e.bind_id is not None or e.ph == "P"]:
            return
        for position, e in enumerate(events, self._count):
            if e.bind_id is not None:
                flow = self._bind_ids[id_text(e.bind_id)]
                self._bindings.extend((position, flow, bool(e.flow_in), bool(e.flow_out)))
            if e.ph == "P" and (e.sf is not None or e.stack):
                fields = {"ts": e.ts, "sf": e.sf, "stack": e.stack, "weight": e.weight}
                self._sample_fields[position] = fields

    def _correlation_numbers(self, texts: list[bytes]) -> Array:
        with suppress(ValueError, OverflowError):
            numbers = np.fromiter(map(int, texts), np.int64, len(texts))
            if numbers.min(initial=0) >= 0:
                return numbers
        return self._numbers([parse_arguments(b'{"id":%s}' % text).get("id") for text in texts])

    def _numbers(self, ids: list[Any]) -> Array:
        if set(map(type, ids)) == {int} and 0 <= min(ids) <= max(ids) < 2**63:
            return np.array(ids, np.int64)
        return np.array(
            [MISSING if value is None else self._number(value) for value in ids], np.int64
        )

    def _number(self, value: Any) -> int:
        if isinstance(value, _ScopedId) and value.local is None:
            value = value.everywhere
        if not isinstance(value, _ScopedId):
            value = id_text(value)
            if value.isascii() and value.isdigit() and len(value) < 20 and int(value) < 2**63:
                return int(value)
        return -1 - self._idents[value]

    def finish(self) -> TraceEvents:
        columns = {
            name: np.frombuffer(self._columns.pop(name), dtype) for name, dtype in _COLUMNS.items()
        }
        columns["cpu_time"] = np.broadcast_to(np.int64(MISSING), self._count)
        if self._cpu_times:
            columns["cpu_time"] = columns["cpu_time"].copy()
        while self._cpu_times:
            first, values = self._cpu_times.pop()
            columns["cpu_time"][first : first + len(values)] = values
        # One thread may appear as both 7 and "7".
        kinds, rows = Interner[EventKind](), Interner[PidTid]()
        numbers = [
            (
                kinds[EventKind(ph or "", id_text(cat), id_text(name), bp, s)],
                rows[PidTid(id_text(pid), id_text(tid))],
            )
            for name, ph, cat, bp, s, pid, tid in self._places
        ]
        place = columns.pop("place")
        columns["kind"], columns["row"] = (
            side[place] for side in np.array(numbers, np.int32).reshape(-1, 2).T
        )
        local = [-1 - n for key, n in self._idents.items() if isinstance(key, _ScopedId)]
        return TraceEvents(
            list(kinds),
            list(rows),
            list(self._arguments.texts),
            local_idents=np.array(local, np.int64),
            original_idents=list(self._idents),
            bindings=np.array(self._bindings, np.int64).reshape(-1, 4),
            sample_fields=self._sample_fields,
            **columns,
        )


def _renumber(own: Interner[Any], joint: Interner[Any]) -> Array:
    return np.fromiter(map(joint.__getitem__, own), np.int32, len(own))


def id_text(value: object) -> str:
    """One spelling for 7, 7.0 and "7"."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def _microseconds(values: list[Id]) -> Array:
    """NaN where a value is absent, no number, or beyond what nanoseconds can hold."""
    try:
        numbers = np.fromiter(values, np.float64, len(values))
    except (ValueError, OverflowError):
        numbers = np.array([float(_parse_decimal(id_text(value))) for value in values])
    numbers[(numbers > _MAX_US) | (numbers < _MIN_US)] = np.nan
    return numbers


def _parse_decimal(text: str) -> Decimal:
    try:
        number = Decimal(text)
    except InvalidOperation:
        return Decimal("NaN")
    return number if number.is_finite() else Decimal("NaN")


def _from_microseconds(numbers: Array) -> Array:
    if (absent := np.isnan(numbers)).any():
        numbers = np.where(absent, 0, numbers)
    whole = numbers.astype(np.int64)
    exact: Array = whole * 1000 + np.rint((numbers - whole) * 1000).astype(np.int64)
    exact[absent] = MISSING
    return exact


def to_nanoseconds(values: list[Id]) -> Array:
    return _from_microseconds(_microseconds(values))


def _timestamps(batch: EventBatch) -> Array:
    values = [event.ts for event in batch.events]
    numbers = _microseconds(values)
    times = _from_microseconds(numbers)
    large = np.flatnonzero(np.abs(numbers) >= _EXACT_BELOW_US).tolist()
    if inexact := [position for position in large if type(values[position]) is not int]:
        stamps = _STAMPS.decode(batch.text)
        texts = (bytes(stamps[position].ts).strip(b'"').decode() for position in inexact)
        exact = (_parse_decimal(text) * 1000 for text in texts)
        times[inexact] = [round(value) if value.is_finite() else MISSING for value in exact]
    return times
