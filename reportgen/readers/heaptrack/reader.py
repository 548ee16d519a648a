"""Events, with the clock readings and the facts between them."""

import numpy as np
import pandas as pd

from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array
from reportgen.model.schema import NONE, FactGroup, Level
from reportgen.model.turnover import AMOUNTS, RESIDENT, strictly_rising
from reportgen.readers.heaptrack.definitions import Definitions
from reportgen.readers.heaptrack.lines import INVALID, Lines, read_lines
from reportgen.readers.heaptrack.steps import Steps
from reportgen.readers.memory_parts import process_track, set_levels
from reportgen.readers.source import Source
from reportgen.readers.text import SkippedLines, decode
from reportgen.units import format_value

_NS_PER_MS = 10**6
_NEWEST_FILE_VERSION = 3
# Events wait for the next reading of the clock, but not for ever.
_MOST_WAITING = 4_000_000
_UNUSED = (b"", b"#", b"S")


class _Reader:
    def __init__(self, source: Source, builder: RunBuilder) -> None:
        self._source, self._builder = source, builder
        self._definitions, self._steps = Definitions(builder), Steps()
        self._skipped = SkippedLines("sound heaptrack records")
        self._command, self._page_size, self._attached = "", 0, False
        # The clock's last reading, and the last event's time.
        self._now = self._latest = 0
        self._live = np.zeros(0, np.int64)
        # The events since that reading: twice the kind, plus one for a release.
        self._waiting = np.zeros(0, np.int64)
        self._resident: list[tuple[Array, Array]] = []

    def read(self) -> None:
        for lines in read_lines(self._source, self._builder):
            letter = lines.letter
            is_event = (letter == ord("+")) | (letter == ord("-"))
            is_tick, is_resident = letter == ord("c"), letter == ord("R")
            for number, text in lines.texts(np.flatnonzero(~(is_event | is_tick | is_resident))):
                try:
                    self._record(text[:1], text[2:])
                except (ValueError, IndexError):
                    self._skipped.add(number)
            ticks, clock = self._sound(lines, is_tick)
            clock = np.maximum.accumulate(np.r_[self._now, clock * _NS_PER_MS])
            rows, pages = self._sound(lines, is_resident)
            self._resident.append((clock[np.searchsorted(ticks, rows)], pages))
            rows, kind = self._sound(lines, is_event, len(self._definitions.size))
            before_tick = len(self._waiting) + np.searchsorted(rows, ticks)
            self._waiting = np.r_[self._waiting, 2 * kind + (letter[rows] == ord("-"))]
            self._place(np.r_[0, before_tick], clock)
            if len(self._waiting) > _MOST_WAITING:
                self._place_rest()
        self._place_rest()
        self._skipped.report(self._builder)
        if self._steps.events:
            self._write()

    def _record(self, letter: bytes, rest: bytes) -> None:
        definitions = self._definitions
        if reader := definitions.readers.get(letter):
            reader(rest)
        elif letter == b"v":
            self._version(*(int(part, 16) for part in [*rest.split(), b"0"][:2]))
        elif letter == b"X":
            self._command = decode(rest, self._builder).strip()
        elif letter == b"I":
            page_size, pages = (int(part, 16) % 2**40 for part in rest.split())
            self._page_size = page_size
            memory = format_value(page_size * pages, "bytes")
            self._builder.fact(FactGroup.SESSION, "Memory", memory)
        elif letter == b"A":
            self._attached = True
        elif letter == b"m" and not definitions.has_strings:
            raise self._source.error(
                "this is a raw heaptrack recording, which has no symbols. On the machine that "
                "recorded it, unpack it, pipe it through heaptrack_interpret and pass the result"
            )
        elif letter.strip() not in _UNUSED and not letter.isalpha():
            raise ValueError(letter)

    def _version(self, program: int, file: int = 0) -> None:
        if self._definitions.has_strings:
            raise ValueError(program)
        if not 1 <= file <= _NEWEST_FILE_VERSION:
            message = f"File version {file} is unknown, and was read like the newest known one."
            self._builder.note(Level.WARNING, message)
        self._definitions.file_version = file
        version = f"{program >> 16}.{program >> 8 & 255}.{program & 255}"
        self._builder.fact(FactGroup.SESSION, "Producer", f"heaptrack {version}")

    def _sound(self, lines: Lines, chosen: Array, limit: int = 2**40) -> tuple[Array, Array]:
        """The chosen lines that hold a number below the limit, and their numbers."""
        rows = np.flatnonzero(chosen)
        value = lines.numbers(rows)
        damaged = (value == INVALID) | (value >= limit)
        if not damaged.any():
            return rows, value
        self._skipped.add(lines.first + int(rows[damaged][0]))
        self._skipped.count += int(damaged.sum()) - 1
        return rows[~damaged], value[~damaged]

    def _place_rest(self) -> None:
        self._place(np.array([0, len(self._waiting)]), np.array([self._now] * 2))

    def _place(self, events_before: Array, clock: Array) -> None:
        """Spread the waiting events evenly between the readings of the clock around them."""
        count, self._now = np.diff(events_before), int(clock[-1])
        events, self._waiting = np.split(self._waiting, events_before[-1:])
        if not len(events):
            return
        position = np.arange(1, len(events) + 1) - np.repeat(events_before[:-1], count)
        offset = position * np.repeat(np.diff(clock) / (count + 1), count)
        time = np.repeat(clock[:-1], count) + offset.astype(np.int64)
        time = strictly_rising(np.maximum(time, self._latest + 1))
        self._latest = int(time[-1])
        keep = self._possible(events)
        size, stack = (np.array(v) for v in (self._definitions.size, self._definitions.stack))
        self._steps.add(time[keep], events[keep] >> 1, (events[keep] & 1) > 0, size, stack)

    def _possible(self, events: Array) -> Array | slice:
        """All events but the releases of blocks that nothing allocated."""
        kinds = len(self._definitions.size)
        before = np.pad(self._live, (0, kinds - len(self._live)))
        counts = np.bincount(events, minlength=2 * kinds)
        self._live = before + counts[::2] - counts[1::2]
        if self._live.min() >= 0:
            return slice(None)
        kind = events >> 1
        live = pd.Series(1 - 2 * (events & 1)).groupby(kind).cumsum() + before[kind]
        lowest = live.clip(upper=0).groupby(kind).cummin()
        excess: Array = (lowest < lowest.groupby(kind).shift(fill_value=0)).to_numpy()
        self._live += np.bincount(kind[excess], minlength=kinds)
        self._builder.repaired("Releases without an allocation were skipped.", excess.sum())
        return ~excess

    def _write(self) -> None:
        builder, rows = self._builder, self._steps.rows()
        track = process_track(self._source, builder, self._command, r"heaptrack\..+\.(\d+)\b")
        if self._command:
            builder.fact(FactGroup.LAUNCH, "Command", self._command)
        rows = rows.assign(earlier=False)
        if self._attached:
            builder.note(Level.INFO, "heaptrack was attached; earlier allocations are unknown.")
            nothing = dict.fromkeys([*AMOUNTS, "temporary_count", "time"], 0)
            rows = pd.concat([pd.DataFrame([nothing | {"stack": NONE, "earlier": True}]), rows])
        if self._now:
            builder.extent = (0, max(self._now, self._latest))
            message = (
                "heaptrack reads the clock about every 10 ms; the events between two readings "
                "are spread evenly. Times include its own slowdown."
            )
            builder.note(Level.INFO, message)
            time, pages = map(np.concatenate, zip(*self._resident, strict=True))
            if self._page_size:
                set_levels(builder, [(track, RESIDENT, "", time, pages * float(self._page_size))])
        else:
            rows = rows.rename(columns={"time": "position"})
        builder.set_table("turnover", **rows.assign(track=track, kind="heap", matched=True))


def read(source: Source, builder: RunBuilder) -> None:
    _Reader(source, builder).read()
