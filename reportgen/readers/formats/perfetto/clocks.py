"""From a packet's timestamp to the trace's clock, and the state that each writer keeps."""

from bisect import bisect_right, insort
from collections import defaultdict
from dataclasses import dataclass, field
from types import NoneType

from reportgen.readers.common.protobuf import Message
from reportgen.readers.formats.perfetto.schema import decode_text, fields_of

REALTIME, MONOTONIC_RAW, BOOT = 1, 5, 6
# A clock of the kernel's tracer that no snapshot holds.
FTRACE = -1
STATE_CLEARED = 1
_OF_ONE_SEQUENCE = range(64, 128)
_TABLES = ("categories", "names", "keys", "texts", "gpu_names")


@dataclass
class _Clock:
    unit_ns: int = 1
    # The running reading of a clock whose timestamps are differences.
    reading: int | None = None
    # From each snapshot: the reading in nanoseconds, and what to add for the trace's clock.
    offsets: list[tuple[int, int]] = field(default_factory=list)

    def offset_at(self, time: int) -> int:
        offsets = self.offsets
        if len(offsets) == 1 or time >= offsets[-1][0]:
            return offsets[-1][1]
        return offsets[max(bisect_right(offsets, (time + 1,)) - 1, 0)][1]


class SequenceState:
    """The incremental state of one packet sequence: clocks, interned names and defaults."""

    def __init__(self) -> None:
        self.clocks: dict[int, _Clock] = {}
        # From the descriptor packets of old producers.
        self.thread: tuple[int, int] | None = None
        self.reference_us = 0
        self.clear()

    def clear(self) -> None:
        # Looking up an unknown id enters it as None, so that a late definition counts as a change.
        self.interned = {table: defaultdict[int, str | None](NoneType) for table in _TABLES}
        self.clock = self.track = 0
        self.extra_tracks: list[int] = []
        self.extra_double_tracks: list[int] = []
        self.totals: dict[int, float] = {}
        # What the bytes of an event's parts came to, while the state above does not change them.
        self.described: dict[bytes, tuple[int, int]] = {}
        self.arguments: dict[bytes, int] = {}

    def set_thread(self, thread: Message) -> None:
        self.thread, self.reference_us = (thread.pid, thread.tid), thread.reference_us
        self.described.clear()

    def intern(self, interned: Message) -> None:
        for table, entries in fields_of(interned).items():
            if (names := self.interned.get(table)) is not None:
                for entry in entries[:]:
                    if entry.iid in names:
                        self.described.clear()
                        self.arguments.clear()
                    names[entry.iid] = decode_text(entry.name)

    def set_defaults(self, defaults: Message) -> None:
        self.clock, self.track = defaults.clock, defaults.event.track
        self.extra_tracks = list(defaults.event.extra_tracks)
        self.extra_double_tracks = list(defaults.event.extra_double_tracks)
        self.described.clear()


class Clocks:
    def __init__(self) -> None:
        self._shared: dict[int, _Clock] = {}
        self._primary: int | None = None
        # How many times were taken as they are, since no snapshot relates their clock.
        self.unrelated = 0

    def add(self, snapshot: Message, sequence: SequenceState) -> None:
        readings = {one.id: one.timestamp * (one.unit_ns or 1) for one in snapshot.clocks}
        if not readings:
            return
        if self._primary is None:
            shared = [id for id in readings if id not in _OF_ONE_SEQUENCE and id != REALTIME]
            usual = BOOT if BOOT in readings else min(shared, default=BOOT)
            self._primary = snapshot.primary if snapshot.primary in readings else usual
        known = [id for id in readings if id in self._shared]
        if self._primary in readings or not known:
            now = readings.get(self._primary, readings[min(readings)])
        else:
            now = readings[known[0]] + self._shared[known[0]].offset_at(readings[known[0]])
        for one in snapshot.clocks:
            owner = sequence.clocks if one.id in _OF_ONE_SEQUENCE else self._shared
            clock = owner.setdefault(one.id, _Clock())
            clock.unit_ns = one.unit_ns or 1
            clock.reading = one.timestamp if one.incremental else None
            insort(clock.offsets, (readings[one.id], now - readings[one.id]))

    def add_ftrace_reading(self, time: int, boot_time: int) -> None:
        offset = boot_time + self.offset(BOOT, boot_time) - time
        insort(self._shared.setdefault(FTRACE, _Clock()).offsets, (time, offset))

    def knows(self, id: int) -> bool:
        return id in self._shared

    def time(self, id: int, timestamp: int, sequence: SequenceState) -> int | None:
        """None where a writer's own clock is unknown, as after a ring buffer has wrapped."""
        clock = sequence.clocks.get(id) or self._shared.get(id)
        if clock is None:
            if id in _OF_ONE_SEQUENCE:
                return None
            self.unrelated += self._primary not in (None, id)
            return timestamp
        if clock.reading is not None:
            clock.reading = timestamp = clock.reading + timestamp
        time = timestamp * clock.unit_ns
        return time + clock.offset_at(time)

    def offset(self, id: int, time: int) -> int:
        return self._shared[id].offset_at(time) if id in self._shared else 0

    @property
    def epoch_offset_ns(self) -> int | None:
        offset = -self._shared[REALTIME].offsets[0][1] if REALTIME in self._shared else None
        return offset if offset is not None and abs(offset) < 2**62 else None
