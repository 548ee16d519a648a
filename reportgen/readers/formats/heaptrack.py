"""heaptrack's interpreted files: definitions, and allocation events summed into steps."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array
from reportgen.model.memory_changes import (
    AMOUNTS,
    RESIDENT,
    make_strictly_increasing,
    turning_points,
)
from reportgen.model.schema import NONE, FactGroup, Level
from reportgen.model.symbols import demangle, module_label, unknown_symbol
from reportgen.readers.common.memory import MAX_BLOCK_BYTES, process_track, set_memory_counters
from reportgen.readers.common.text import SkippedLines, decode
from reportgen.readers.source import Source
from reportgen.units import format_value

BLOCK_BYTES = 1 << 20
INVALID = -1
_MAX_DIGITS = 10
_DIGITS = np.full(256, INVALID, np.int8)
_DIGITS[list(b"0123456789abcdef")] = range(16)


_SIZED_STRINGS_FROM = 3
_NO_LINE = 2**31


PARTS = 2000
MAX_ROWS = 1_000_000
_MIN_PARTS = 8
_SUMS = (*AMOUNTS, "temporary_count")
StepColumns = dict[str, Array]

_NS_PER_MS = 10**6
_NEWEST_FILE_VERSION = 3
# Events wait for the next reading of the clock, but not for ever.
_MAX_WAITING = 4_000_000
_UNUSED = (b"", b"#", b"S")


@dataclass(frozen=True)
class LineBlock:
    """Lines as columns. Nearly all are a letter and a hexadecimal number, read by numpy."""

    text: bytes
    # The number in the file of the first one.
    first: int
    start: Array
    end: Array
    letter: Array

    def numbers(self, rows: Array) -> Array:
        """What follows the letter of these lines, or INVALID."""
        data, end = np.frombuffer(self.text, np.uint8), self.end[rows]
        length = end - self.start[rows] - 2
        invalid = (length < 1) | (length > _MAX_DIGITS)
        value = np.zeros(len(rows), np.int64)
        for place in range(min(int(length.max(initial=0)), _MAX_DIGITS)):
            digit = _DIGITS[data.take(end - 1 - place, mode="clip")] * (place < length)
            invalid |= digit < 0
            value |= digit.astype(np.int64) << 4 * place
        value[invalid] = INVALID
        return value

    def texts(self, rows: Array) -> Iterator[tuple[int, bytes]]:
        """The number and the content of these lines."""
        bounds = zip(rows.tolist(), self.start[rows].tolist(), self.end[rows].tolist(), strict=True)
        return ((self.first + row, self.text[start:end]) for row, start, end in bounds)


def _read_blocks(source: Source) -> Iterator[bytes]:
    pieces, size = [], 0
    for chunk in source.line_chunks():
        pieces.append(chunk)
        if (size := size + len(chunk)) >= BLOCK_BYTES:
            yield b"".join(pieces)
            pieces, size = [], 0
    yield b"".join(pieces)


def read_lines(source: Source, builder: RunBuilder) -> Iterator[LineBlock]:
    first = 1
    for text in _read_blocks(source):
        data = np.frombuffer(text, np.uint8)
        end = np.flatnonzero(data == ord("\n"))
        if text[text.rfind(b"\n") + 1 :].strip()[:1] not in (b"", b"#"):
            builder.incomplete("The last line is cut off, and was skipped.")
        start = np.r_[0, end + 1][:-1]
        yield LineBlock(text, first, start, end, data[start])
        first += len(end)


class HeaptrackDefinitions:
    """A damaged record keeps its number, so that all later ones stay right."""

    def __init__(self, builder: RunBuilder) -> None:
        self._builder = builder
        self.file_version = 0
        self._strings = [""]
        # Per code address: its frames, outermost first, and whether it lies in `operator new`.
        self._code: list[tuple[list[int], bool]] = [([], False)]
        # Per stack node: its stack, and the same without `operator new` at its end.
        self._whole, self._allocating = array("i", [NONE]), array("i", [NONE])
        # Per kind of allocation.
        self.size, self.stack = array("q"), array("i")
        self.readers = {b"s": self._string, b"i": self._address, b"t": self._node, b"a": self._kind}

    @property
    def has_strings(self) -> bool:
        return len(self._strings) > 1

    def _string(self, rest: bytes) -> None:
        if self.file_version >= _SIZED_STRINGS_FROM:
            rest = rest.partition(b" ")[2]
        self._strings.append(decode(rest, self._builder))

    def _address(self, rest: bytes) -> None:
        self._code.append(([], False))
        builder, strings = self._builder, self._strings
        address, module, *places = map(_parse_hex, rest.split())
        path, frames, name = strings[module], [], ""
        # The innermost inlined function comes first.
        for first in range(0, len(places) or 1, 3):
            symbol, file, line = [*places[first : first + 3], 0, 0, 0][:3]
            label, name = module_label(path), strings[symbol]
            if is_unknown := name in ("", "??"):
                name = unknown_symbol(label, address)
            function = builder.function(demangle(name), label, path, unresolved=is_unknown)
            place = (strings[file] or None, line if 0 < line < _NO_LINE else None)
            frames.append(builder.frame(function, *place, inlined=first + 3 < len(places)))
        self._code[-1] = (frames[::-1], name.startswith(("operator new(", "operator new[](")))

    def _node(self, rest: bytes) -> None:
        whole = allocating = NONE
        try:
            address, parent = map(_parse_hex, rest.split())
            frames, is_new = self._code[address]
            whole = self._builder.stack(frames, self._whole[parent])
            allocating = self._allocating[parent] if is_new and parent else whole
        finally:
            self._whole.append(whole)
            self._allocating.append(allocating)

    def _kind(self, rest: bytes) -> None:
        size, stack = 0, NONE
        try:
            stated, node = map(_parse_hex, rest.split())
            if stated > MAX_BLOCK_BYTES:
                raise ValueError(stated)
            size = stated
            stack = self._allocating[node]
        finally:
            self.size.append(size)
            self.stack.append(stack)


def _parse_hex(digits: bytes) -> int:
    if (value := int(digits, 16)) < 0:
        raise ValueError(digits)
    return value


def _sum_by_step_and_stack(
    ends: Array, step: Array, stack: Array, amounts: list[Array]
) -> StepColumns:
    """A row for each step and stack. `ends` are the steps' times."""
    number, key = pd.factorize(step << 32 | stack + 1)
    rows = {"time": ends[key >> 32], "stack": (key & 2**32 - 1).astype(np.int32) - 1}
    for name, values in zip(_SUMS, amounts, strict=True):
        rows[name] = np.zeros(len(key), np.int64)
        np.add.at(rows[name], number, values)
    return rows


class AllocationSteps:
    """Sums events into steps that end at peaks, so the peak, end and sums stay exact."""

    def __init__(self) -> None:
        self.events = 0
        self._pieces: list[StepColumns] = []
        # Of the time so far. They get fewer when very many stacks allocate.
        self._parts = PARTS
        self._rows, self._limit = 0, 2 * MAX_ROWS
        self._level = 0
        # The kind of the last event, if that was an allocation.
        self._just_allocated = -1

    def add(self, time: Array, kind: Array, is_release: Array, size: Array, stack: Array) -> None:
        """Events in order. `size` and `stack` are by kind."""
        if not len(kind):
            return
        level = self._level + np.cumsum(size[kind] * (1 - 2 * is_release))
        allocated = np.where(is_release, -1, kind)
        is_temporary = is_release & (np.r_[self._just_allocated, allocated[:-1]] == kind)
        self._level, self._just_allocated = int(level[-1]), int(allocated[-1])
        self.events += len(kind)
        parts = int(self._parts * float(time[-1] - time[0]) / (float(time[-1]) or 1)) + 1
        ends = turning_points(time, level, parts)
        step = np.repeat(np.arange(len(ends)), np.diff(ends, prepend=-1))
        # Equal events are counted first, which leaves little to add up.
        number, key = pd.factorize((step * len(size) + kind) * 3 + is_release + is_temporary)
        count = np.bincount(number)
        key, action = np.divmod(key, 3)
        step, kind = np.divmod(key, len(size))
        taken, freed = count * (action == 0), count * (action > 0)
        amounts = [taken * size[kind], taken, freed * size[kind], freed, count * (action == 2)]
        self._pieces.append(_sum_by_step_and_stack(time[ends], step, stack[kind], amounts))
        self._rows += len(self._pieces[-1]["time"])
        if self._rows > self._limit:
            self._coarsen(MAX_ROWS // 2)
            self._limit = max(self._limit, 2 * self._rows)

    def rows(self) -> pd.DataFrame:
        """The sums by `time` and `stack`."""
        self._coarsen(MAX_ROWS)
        return pd.DataFrame(self._pieces[0])

    def _coarsen(self, max_rows: int) -> None:
        pieces = self._pieces
        rows = {name: np.concatenate([p.pop(name) for p in pieces]) for name in list(pieces[0])}
        while True:
            # The rows are in the order of time.
            last = np.flatnonzero(np.diff(rows["time"], append=-1))
            level = np.cumsum(rows["allocated_bytes"] - rows["released_bytes"])[last]
            ends = last[turning_points(rows["time"][last], level, self._parts)]
            step = np.repeat(np.arange(len(ends)), np.diff(ends, prepend=-1))
            rows = _sum_by_step_and_stack(
                rows["time"][ends], step, rows["stack"], [rows[n] for n in _SUMS]
            )
            self._pieces, self._rows = [rows], len(rows["time"])
            if self._rows <= max_rows or self._parts <= _MIN_PARTS:
                return
            self._parts = max(_MIN_PARTS, self._parts // 2)


class _HeaptrackReader:
    def __init__(self, source: Source, builder: RunBuilder) -> None:
        self._source, self._builder = source, builder
        self._definitions, self._steps = HeaptrackDefinitions(builder), AllocationSteps()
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
            ticks, clock = self._valid_numbers(lines, is_tick)
            clock = np.maximum.accumulate(np.r_[self._now, clock * _NS_PER_MS])
            rows, pages = self._valid_numbers(lines, is_resident)
            self._resident.append((clock[np.searchsorted(ticks, rows)], pages))
            rows, kind = self._valid_numbers(lines, is_event, len(self._definitions.size))
            before_tick = len(self._waiting) + np.searchsorted(rows, ticks)
            self._waiting = np.r_[self._waiting, 2 * kind + (letter[rows] == ord("-"))]
            self._place(np.r_[0, before_tick], clock)
            if len(self._waiting) > _MAX_WAITING:
                self._timestamp_remaining()
        self._timestamp_remaining()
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

    def _valid_numbers(
        self, lines: LineBlock, chosen: Array, limit: int = 2**40
    ) -> tuple[Array, Array]:
        """The chosen lines that hold a number below the limit, and their numbers."""
        rows = np.flatnonzero(chosen)
        value = lines.numbers(rows)
        damaged = (value == INVALID) | (value >= limit)
        if not damaged.any():
            return rows, value
        self._skipped.add(lines.first + int(rows[damaged][0]))
        self._skipped.count += int(damaged.sum()) - 1
        return rows[~damaged], value[~damaged]

    def _timestamp_remaining(self) -> None:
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
        time = make_strictly_increasing(np.maximum(time, self._latest + 1))
        self._latest = int(time[-1])
        keep = self._drop_unmatched_releases(events)
        size, stack = (np.array(v) for v in (self._definitions.size, self._definitions.stack))
        self._steps.add(time[keep], events[keep] >> 1, (events[keep] & 1) > 0, size, stack)

    def _drop_unmatched_releases(self, events: Array) -> Array | slice:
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
                set_memory_counters(
                    builder, [(track, RESIDENT, "", time, pages * float(self._page_size))]
                )
        else:
            rows = rows.rename(columns={"time": "position"})
        builder.set_table("turnover", **rows.assign(track=track, kind="heap", matched=True))


def read(source: Source, builder: RunBuilder) -> None:
    _HeaptrackReader(source, builder).read()
