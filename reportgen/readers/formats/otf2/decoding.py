"""From the files of some locations to their events.

A shard needs nothing from any other. It holds several locations so that thousands of small files
do not each pay for the calls into numpy.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from reportgen.model.builder import Memo
from reportgen.model.columns import Array, group_slices
from reportgen.readers.formats.otf2.archive import Otf2Archive
from reportgen.readers.formats.otf2.definitions import ClockProperties
from reportgen.readers.formats.otf2.encoding import (
    ESCAPE,
    PADDING,
    TIMESTAMP_BYTES,
    DamagedFileError,
    EventBuffer,
    event_starts,
    event_stretches,
)
from reportgen.readers.formats.otf2.events import DecodedEvents, EventRows, concat_in_file_order
from reportgen.readers.formats.otf2.local_definitions import IdTranslator, LocalDefinitions
from reportgen.readers.formats.otf2.records import LAYOUTS, MAPPED_FIELDS, SHORT_EVENTS, EventType

_SHARD_BYTES = 1 << 20
_NS_PER_S = 10**9
# About 36 years. Only damage gives more, and sums of times must not overflow.
_MAX_NS = 2**60


class EventFile(NamedTuple):
    name: str
    local: LocalDefinitions
    # Whether the definitions say that it holds events.
    is_expected: bool


def shard_files(archive: Otf2Archive, files: list[EventFile]) -> Iterator[list[EventFile]]:
    shard: list[EventFile] = []
    size = 0
    for file in files:
        shard.append(file)
        size += archive.size(file.name)
        if size >= _SHARD_BYTES:
            yield shard
            shard, size = [], 0
    if shard:
        yield shard


def decode_events(
    archive: Otf2Archive, clock: ClockProperties, files: list[EventFile]
) -> DecodedEvents:
    repairs: list[str] = []
    buffer, start, counts, is_cut = _find_events(archive, files, repairs)
    location = np.repeat(np.arange(len(files), dtype=np.int32), counts)
    is_stamped = buffer.bytes.take(start) == EventType.TIMESTAMP
    ticks = buffer.words(start.compress(is_stamped) + 1)
    stamp = is_stamped.cumsum(dtype=np.int32) - 1

    ends = counts.cumsum()
    filled = np.flatnonzero(counts)
    firsts, lasts = stamp[(ends - counts)[filled]], stamp[ends[filled] - 1]
    for number, low, high in zip(filled.tolist(), firsts.tolist(), lasts.tolist(), strict=True):
        files[number].local.correct(ticks[low : high + 1])
    times = _ticks_to_ns(ticks - clock.origin, clock.ticks_per_s)
    for series in _unordered_series(times, firsts):
        _make_monotonic(times[firsts[series] : lasts[series] + 1])
        name = files[filled[series]].name
        repairs.append(f"{name} has timestamps that run backwards; they were moved into order.")
    first, last = np.zeros((2, len(files)), np.int64)
    first[filled], last[filled] = times[firsts], times[lasts]

    record = start + is_stamped * TIMESTAMP_BYTES
    kinds = buffer.bytes.take(record)
    is_leave = kinds == EventType.LEAVE
    kinds[is_leave] = EventType.ENTER
    by_kind = np.argsort(kinds, kind="stable")
    translators = Memo[int, IdTranslator](lambda kind: IdTranslator([f.local for f in files], kind))
    found = {}
    for kind, part in group_slices(kinds.take(by_kind)):
        if kind in LAYOUTS:
            position = by_kind[part]
            columns = {"position": position.astype(np.int32), "location": location.take(position)}
            columns["time"] = times.take(stamp.take(position))
            if kind == EventType.ENTER:
                columns["opens"] = ~is_leave.take(position)
            rows = found[EventType(kind)] = _decode_fields(
                buffer, EventType(kind), record.take(position), columns
            )
            for name in MAPPED_FIELDS.keys() & rows.columns.keys():
                rows.columns[name] = translators[MAPPED_FIELDS[name]](rows["location"], rows[name])
    if EventType.ENTER in found:
        calls = found[EventType.ENTER].columns
        calls["region"] = calls["region"].astype(np.int32)
    locations = EventRows({"count": counts, "first": first, "last": last, "is_cut": is_cut})
    return DecodedEvents(found, locations, repairs)


def _find_events(
    archive: Otf2Archive, files: list[EventFile], repairs: list[str]
) -> tuple[EventBuffer, Array, Array, Array]:
    """The files' bytes, where events start in them, how many each file has, and which are cut."""
    contents, offsets = [], [0]
    begins: list[int] = []
    ends: list[int] = []
    is_cut = np.zeros(len(files), bool)
    for number, file in enumerate(files):
        data, before = b"", len(ends)
        try:
            data = archive.content(file.name)
            for edges in event_stretches(data, archive.event_chunk_size, archive.order):
                if len(ends) == before and data[edges[0]] != EventType.TIMESTAMP:
                    raise DamagedFileError(f"is damaged at byte {edges[0]}")
                shifted = [edge + offsets[-1] for edge in edges]
                begins += shifted[:-1]
                ends += shifted[1:]
        except DamagedFileError as error:
            if data or file.is_expected:
                is_cut[number] = True
                lost = "the events after that" if len(ends) > before else "its events"
                repairs.append(f"{file.name} {error}, so the report lacks {lost}.")
        contents.append(data)
        offsets.append(offsets[-1] + len(data))
    buffer = EventBuffer(b"".join([*contents, PADDING]), archive.order)
    starts = event_starts(buffer.bytes, np.array(begins, np.int64), np.array(ends, np.int64))
    return buffer, starts, np.diff(np.searchsorted(starts, offsets)), is_cut


def _ticks_to_ns(ticks: Array, ticks_per_s: int) -> Array:
    if ticks_per_s == _NS_PER_S:
        return ticks.clip(-2 * _MAX_NS, 2 * _MAX_NS)
    # A float holds 53 bits, so whole seconds go apart where the clock has run for long.
    seconds = int(ticks[0]) // ticks_per_s if len(ticks) else 0
    if abs(seconds) * max(_NS_PER_S, ticks_per_s) > 2 * _MAX_NS:
        seconds = 0
    rest = np.rint((ticks - seconds * ticks_per_s) * (_NS_PER_S / ticks_per_s))
    result: Array = rest.clip(-_MAX_NS, _MAX_NS).astype(np.int64) + seconds * _NS_PER_S
    return result


def _unordered_series(times: Array, firsts: Array) -> list[int]:
    """Which of the series that start at `firsts` are not in order."""
    falls = np.append(False, times[1:] < times[:-1])
    falls[firsts] = False
    return sorted({*(np.searchsorted(firsts, np.flatnonzero(falls), "right") - 1).tolist()})


def _make_monotonic(times: Array) -> None:
    """One wild value must not take all later ones with it."""
    wild = np.flatnonzero((times[1:-1] > times[2:]) & (times[:-2] <= times[2:])) + 1
    times[wild] = times[wild - 1]
    if len(times) > 2 and times[0] > times[2]:
        times[0] = times[1]
    np.maximum.accumulate(times, out=times)


def _decode_fields(
    buffer: EventBuffer, kind: EventType, record: Array, columns: dict[str, Array]
) -> EventRows:
    if kind in SHORT_EVENTS:
        return EventRows(columns | {LAYOUTS[kind]: buffer.numbers(record + 1)[0]})
    length = buffer.bytes.take(record + 1).astype(np.int64)
    cursor = record + 2
    long = np.flatnonzero(length == ESCAPE)
    length[long] = buffer.words(cursor[long])
    cursor[long] += 8

    def read(layout: str, rows: EventRows, cursor: Array, end: Array) -> tuple[EventRows, Array]:
        values = dict(rows.columns)
        for field in layout.split():
            name, _, code = field.partition(":")
            values[name], cursor = buffer.field(code, cursor, end)
        return EventRows(values), cursor

    once, _, repeated = LAYOUTS[kind].partition("/")
    end = cursor + length
    rows, cursor = read(once, EventRows(columns), cursor, end)
    if not repeated:
        return rows
    # An empty list keeps one row, of undefined fields.
    parts: list[EventRows] = []
    while len(rows):
        part, cursor = read(repeated, rows, cursor, end)
        parts.append(EventRows(part.columns | {"slot": np.full(len(part), len(parts))}))
        more = (rows["count"] > len(parts)) & (cursor < end)
        rows, cursor, end = rows.take(more), cursor[more], end[more]
    return concat_in_file_order(parts)
