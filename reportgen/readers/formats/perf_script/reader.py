"""Samples, their threads, the binaries' mappings and the recording's header."""

import re
from array import array
from collections.abc import Sequence
from itertools import pairwise, repeat
from typing import cast

import numpy as np

from reportgen.model.builder import Memo, RunBuilder
from reportgen.model.columns import Array, null_where
from reportgen.model.operations import Op
from reportgen.model.runtimes.pseudo_frames import is_idle_task
from reportgen.model.schema import NONE, FactGroup, Level, TrackKind
from reportgen.readers.common.text import SkippedLines, decode
from reportgen.readers.formats.perf_script import lines
from reportgen.readers.formats.perf_script.blocks import TextChunk, sample_chunks
from reportgen.readers.formats.perf_script.lines import PerfFrame, SampleHeader, SampleHeaders
from reportgen.readers.formats.perf_script.stacks import PerfStacks
from reportgen.readers.formats.perf_script.switches import TRACEPOINTS, Switches
from reportgen.readers.source import Source
from reportgen.units import format_value

_HEX_NUMBER = rb"(?:0x)?([0-9a-f]{1,16})"
_MMAP_RECORD = re.compile(
    rb"PERF_RECORD_MMAP2? \S+: \[%s\(%s\) @ %s(?: <([0-9a-f]{1,64})>)?[^\]]*\]: (?:..x.|x) (/.*)"
    % (_HEX_NUMBER, _HEX_NUMBER, _HEX_NUMBER)
)
_MAX_MAPPINGS = 100_000

_CLOCK_EVENT = re.compile(r"(?:cpu|task)-clock\b.*")
_COMMENT = re.compile(r"# ([a-z][a-z ]*?) *: (.*)")
_KIBIBYTES = re.compile(r"([0-9]{1,15}) kB")
_HEADER_FACTS = {
    "cmdline": (FactGroup.LAUNCH, "Command"),
    "captured on": (FactGroup.SESSION, "Recorded"),
    "hostname": (FactGroup.SESSION, "Host"),
    "os release": (FactGroup.SESSION, "Kernel"),
    "perf version": (FactGroup.SESSION, "perf version"),
    "arch": (FactGroup.SESSION, "Architecture"),
    "cpudesc": (FactGroup.SESSION, "Processor"),
    "nrcpus online": (FactGroup.SESSION, "Logical CPUs"),
    "total memory": (FactGroup.SESSION, "Memory"),
}
_EVENT_SETTINGS = re.compile(r"name = (\S+?),.*sample_freq \} = (\d+)")
_LOST = re.compile(rb"PERF_RECORD_LOST\w* lost (\d{1,15})")
_MAX_TIME_NS = 2**62
_TAB_FRAME = re.compile(rb"\t *[0-9a-f]{1,16} \S")


class Mappings:
    def __init__(self) -> None:
        # Those of the model's table, each once.
        self.rows: dict[tuple[str, int, int, int, str | None], None] = {}

    def add_record(self, line: bytes) -> bool:
        """Whether the line is a mapping. Only those of a file's code are kept."""
        match = _MMAP_RECORD.search(line.rstrip())
        if match and len(self.rows) < _MAX_MAPPINGS:
            start, length, offset = (int(number, 16) for number in match.group(1, 2, 3))
            build_id = match[4].decode() if match[4] else None
            self.rows[match[5].decode(errors="replace"), start, length, offset, build_id] = None
        return b"PERF_RECORD_MMAP" in line


def recognises(source: Source) -> bool:
    text = source.text_head
    if len(text) > 1000 and text.rstrip().rpartition(b"\n")[2].startswith(b"#"):
        # With `--header -I`, a large machine's topology fills the whole head.
        text = next(source.line_chunks())
    content = [line for line in text.splitlines() if line.strip() and not line.startswith(b"#")]
    content = [line[:2000] for line in content[:200]]
    samples = frames = 0
    for line, following in zip(content, [*content[1:], b""], strict=False):
        if _TAB_FRAME.match(line):
            frames += 1
        elif b": PERF_RECORD_SWITCH" in line or b": PERF_RECORD_MMAP" in line:
            # A thread that mostly waits, or a script that starts programs, may fill the whole head.
            samples += bool(lines.parse_header(line))
        elif header := lines.parse_header(line):
            frame = lines.frame_in_header(header.rest) or lines.parse_frame(following)
            has_thread = lines.parse_thread_fields(header.who).tid is not None
            stamped = header.time_ns is not None
            samples += bool(
                (frame and (frame.module or stamped)) or (stamped and has_thread and header.event)
            )
        elif lines.parse_bare_sample(line):
            samples += 1
        elif (frame := lines.parse_frame(line)) and frame.module:
            frames += 1
    return samples + frames > 0.3 * len(content) and (samples > 0 or b"\t" in text)


def read(source: Source, builder: RunBuilder) -> None:
    parser = _Parser(builder)
    for chunk, length in sample_chunks(source):
        parser.feed(chunk, length)
    parser.finish()


class _Parser:
    def __init__(self, builder: RunBuilder) -> None:
        self._builder = builder
        self._stacks = PerfStacks(builder)
        self._skipped = SkippedLines("perf script output")
        self._threads = Memo(self._new_thread)
        self._metrics = Memo(self._new_metric)
        self._switches = Switches()
        self._mappings = Mappings()
        self._host = NONE
        self._idle_tracks: set[int] = set()
        self._line_number = 0
        # The sample that the line-by-line path is in the middle of.
        self._header: SampleHeader | None = None
        self._frames: list[PerfFrame] = []
        self._is_one_line = False
        # Whether a sample has had a time or a thread before its event.
        self._has_full_headers = False
        self._track, self._core, self._stack, self._metric = (array("i") for _ in range(4))
        self._time, self._weight = array("q"), array("d")

    def feed(self, chunk: TextChunk, length: int) -> None:
        """Take whole lines. Blocks that are each exactly one plain sample take the short way."""
        text, edges = chunk.text, chunk.edges(length)
        if not self._add_plain(chunk, edges):
            for start, end in pairwise(edges):
                if not self._add_plain(chunk, (start, end)):
                    self._read_lines(text[start : end - 1].split(b"\n"))
        *whole, unended = text[edges[-1] : length].split(b"\n")
        self._read_lines(whole)
        if unended.strip():
            self._read_last_line(unended)

    def _add_plain(self, chunk: TextChunk, edges: Sequence[int]) -> bool:
        """The blocks between these edges: all of them, or none."""
        if self._header or not (parts := chunk.as_samples(edges)):
            return False
        heads, leaves, callers = parts
        headers = lines.parse_headers(heads)
        if not headers or (stacks := self._stacks.of_samples(leaves, callers)) is None:
            return False
        self._add_samples(headers, stacks)
        self._has_full_headers = True
        self._line_number += chunk.line_count(edges[0], edges[-1])
        return True

    def _read_last_line(self, line: bytes) -> None:
        if line.rstrip().endswith((b")", b"]")) or line.startswith(b"#") or self._completes(line):
            self._read_lines([line])
            return
        self._builder.incomplete("The file is cut off inside a line; the last sample was left out.")
        if line[:1].isspace() and not self._is_one_line and not lines.parse_header(line):
            self._header, self._frames = None, []

    def _completes(self, line: bytes) -> bool:
        """Whether a last line without a module is whole, since none in this sample has one."""
        if self._frames and lines.with_source_line(self._frames[-1], line):
            return True
        return bool(self._frames and line.startswith(b"\t")) and not any(
            f.module for f in self._frames
        )

    def _read_lines(self, text: list[bytes]) -> None:
        for line, following in zip(text, [*text[1:], b""], strict=False):
            self._line_number += 1
            if not line.strip():
                # Blank lines between a header and its frames come from editors, not from perf.
                if self._frames:
                    self._end_sample()
            elif not self._read_line(line, following):
                self._skipped.add(self._line_number)

    def _read_line(self, line: bytes, following: bytes) -> bool:
        header = None if line.startswith(b"\t") else lines.parse_header(line)
        if line.startswith(b"#") and (line[1:2] in (b"", b" ") or not header):
            self._read_comment(decode(line, self._builder).rstrip())
            return True
        if b"PERF_RECORD_" in line and not line.startswith(b"\t"):
            if not (header and self._switches.add_record(header)):
                self._read_record(line)
            return True
        if lines.is_annotation(line):
            return True
        if header:
            self._has_full_headers = True
        elif not (self._has_full_headers or line.startswith(b"\t")):
            header = lines.parse_bare_sample(line)
        if header:
            self._start_sample(header, following)
            return True
        if self._frames and (located := lines.with_source_line(self._frames[-1], line)):
            self._frames[-1] = located
            return True
        starts_block = not self._frames and not line.startswith(b"\t")
        if starts_block and self._header is None and _TAB_FRAME.match(following):
            self._start_sample(lines.parse_bare_header(line), following)
            return True
        frame = lines.parse_frame(line)
        if frame is None or not (frame.module or frame.inlined or line[:1].isspace()):
            return False
        if self._header is None:
            # Frames without a header are samples only if `-F` left out all header fields.
            if len(self._threads) > 1 or (self._threads and b"" not in self._threads):
                return False
            self._header = SampleHeader(b"", None, None, None, b"")
        self._frames.append(frame)
        return True

    def _start_sample(self, header: SampleHeader, following: bytes) -> None:
        self._end_sample()
        self._header = header
        # Where a call graph follows, text after the event is a payload, however it looks.
        if not following.startswith(b"\t") and (frame := lines.frame_in_header(header.rest)):
            self._frames = [frame]
        self._is_one_line = bool(self._frames)

    def _end_sample(self) -> None:
        if self._header:
            self._add_sample(self._header, self._stacks.of_frames(self._frames))
        self._header, self._frames = None, []

    def _add_sample(self, header: SampleHeader, stack: int) -> None:
        track, core = self._threads[header.who]
        if header.event in TRACEPOINTS:
            self._switches.add_tracepoint(header)
        self._track.append(track)
        self._core.append(core)
        self._stack.append(stack)
        self._metric.append(self._metrics[header.event, header.period is not None])
        self._time.append(NONE if header.time_ns is None else min(header.time_ns, _MAX_TIME_NS))
        self._weight.append(1 if header.period is None else header.period)

    def _add_samples(self, headers: SampleHeaders, stacks: list[int]) -> None:
        who, times, periods, events, _ = headers
        if None in times or None in periods or not set(events).isdisjoint(TRACEPOINTS):
            for header, stack in zip(map(SampleHeader, *headers), stacks, strict=True):
                self._add_sample(header, stack)
            return
        tracks, cores = zip(*map(self._threads.__getitem__, who), strict=True)
        stamps = cast(list[int], times)
        self._track.fromlist([*tracks])
        self._core.fromlist([*cores])
        self._stack.fromlist(stacks)
        self._metric.fromlist([*map(self._metrics.__getitem__, zip(events, repeat(True)))])
        self._time.fromlist([time if time < _MAX_TIME_NS else _MAX_TIME_NS for time in stamps])
        self._weight.fromlist([*cast(list[int], periods)])

    def _new_thread(self, text: bytes) -> tuple[int, int]:
        who, builder = lines.parse_thread_fields(text), self._builder
        # perf cuts COMM at 15 bytes, even inside a character: that is no damage.
        comm = who.comm.decode(errors="replace")
        pid, tid = (number and number.decode() for number in (who.pid, who.tid))
        process = builder.track(
            TrackKind.PROCESS, pid, comm if pid and pid == tid else "", self._host
        )
        thread = builder.track(TrackKind.THREAD, tid or comm or None, comm, process)
        if tid in ("0", None) and is_idle_task(comm):
            self._idle_tracks.add(thread)
        return thread, NONE if who.core is None else who.core

    def _new_metric(self, key: tuple[bytes | None, bool]) -> int:
        event, has_period = key
        name = decode(event, self._builder) if event else "period" if has_period else "samples"
        is_clock = bool(_CLOCK_EVENT.fullmatch(name))
        if is_clock and not has_period:
            message = (
                f"{name} samples carry no period, so each counts as 1 and CPU time is unknown."
            )
            self._builder.note(Level.INFO, message)
        return self._builder.metric(
            name, "ns" if is_clock and has_period else "count", sampled=True
        )

    def _read_comment(self, line: str) -> None:
        match = _COMMENT.fullmatch(line)
        if not match:
            return
        key, value = match[1], match[2].strip()
        if size := _KIBIBYTES.fullmatch(value):
            value = format_value(int(size[1]) * 1024, "bytes")
        if key in _HEADER_FACTS:
            self._builder.fact(*_HEADER_FACTS[key], value)
        if key == "hostname":
            self._host = self._builder.track(TrackKind.HOST, value, value)
        if key == "event" and (event := _EVENT_SETTINGS.match(value)):
            rate = f"{event[2]} Hz" if ", freq = 1" in value else f"every {event[2]} events"
            self._builder.fact(FactGroup.LAUNCH, f"Sampling of {event[1]}", rate)

    def _read_record(self, line: bytes) -> None:
        if lost := _LOST.search(line):
            self._builder.note(Level.WARNING, "perf lost events while recording.", int(lost[1]))
        elif not self._mappings.add_record(line):
            self._builder.note(Level.INFO, "PERF_RECORD lines are not samples and were left out.")

    def _stacks_with_idle(self) -> Array:
        """Each sample's stack. Without symbols, only the thread shows that a core was idle."""
        builder, stack = self._builder, np.array(self._stack, np.int32)
        if not self._idle_tracks:
            return stack
        is_idle = np.isin(self._track, [*self._idle_tracks])
        is_idle &= np.isin(stack, self._stacks.unnamed_stacks())
        if is_idle.any():
            stack[is_idle] = builder.stack([builder.frame(builder.function("[idle]", op=Op.IDLE))])
            message = (
                "Samples of the idle task without kernel symbols count as idle. Interrupts that "
                "ran on idle cores are among them."
            )
            builder.note(Level.INFO, message, is_idle.sum())
        return stack

    def finish(self) -> None:
        self._end_sample()
        self._skipped.report(self._builder)
        if self._stack and not self._stacks.has_callers:
            message = (
                "No call stacks were recorded, so totals equal self values. Use `perf record -g`."
            )
            self._builder.note(Level.INFO, message)
        time, core = np.array(self._time, np.int64), np.array(self._core, np.int32)
        if len(stamped := time[time != NONE]):
            self._builder.extent = (int(stamped.min()), int(stamped.max()))
        tracks = {
            lines.parse_thread_fields(who).tid: track for who, (track, _) in self._threads.items()
        }
        self._switches.store(self._builder, tracks)
        self._builder.set_rows("mappings", self._mappings.rows)
        self._builder.set_rows("sites", self._stacks.offsets.items())
        self._builder.set_table(
            "samples",
            track=np.array(self._track, np.int32),
            time=null_where(time, time == NONE),
            stack=self._stacks_with_idle(),
            metric=np.array(self._metric, np.int32),
            weight=np.array(self._weight),
            core=null_where(core, core < 0),
        )
