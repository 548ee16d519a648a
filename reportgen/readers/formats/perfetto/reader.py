"""The steps from a trace's packets to the model."""

from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow as pa

from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array, make_table
from reportgen.model.schema import NONE, FactGroup, Level, RunState
from reportgen.readers.common.frame_pacing import distinct_refreshes
from reportgen.readers.common.protobuf import Message
from reportgen.readers.formats.chrome import frames as chromium
from reportgen.readers.formats.chrome.events import PidTid, TraceEvents
from reportgen.readers.formats.chrome.pairing import EventPairer, Intervals
from reportgen.readers.formats.chrome.reader import pair_intervals
from reportgen.readers.formats.chrome.spans import ArgumentTable
from reportgen.readers.formats.perfetto import frame_timeline as android
from reportgen.readers.formats.perfetto.clocks import BOOT, STATE_CLEARED, Clocks, SequenceState
from reportgen.readers.formats.perfetto.event_store import EventStore
from reportgen.readers.formats.perfetto.ftrace import Ftrace
from reportgen.readers.formats.perfetto.gpu import GpuEvents
from reportgen.readers.formats.perfetto.packets import read_packets
from reportgen.readers.formats.perfetto.queues import GpuQueues
from reportgen.readers.formats.perfetto.schema import decode_text, fields_of
from reportgen.readers.formats.perfetto.slices import Slices
from reportgen.readers.formats.perfetto.track_events import TrackEvents
from reportgen.readers.formats.perfetto.tracks import PerfettoTracks, program_name
from reportgen.readers.formats.perfetto.writer import ModelWriter
from reportgen.readers.logs import log_row
from reportgen.readers.source import Source

_MONOTONIC = 3
_UNREAD = {
    "heap_profile": "heap profiles",
    "stack_samples": "stack samples",
    "perf_sample": "stack samples",
    "process_statistics": "process statistics",
    "system_statistics": "system statistics",
    "etw": "Windows events",
}
# Android flips these counters at each refresh.
_VSYNC_COUNTERS = ("VSYNC-app", "VSYNC-sf")
_LOG_LEVELS = b"??VDIWEF"


def read(source: Source, builder: RunBuilder) -> None:
    trace = _TraceParser(builder)
    for packet in read_packets(source, builder, trace.slices.take):
        trace.add(packet)
    trace.store()


class _TraceParser:
    def __init__(self, builder: RunBuilder) -> None:
        self._builder, self._recording, self._clocks = builder, EventStore(builder), Clocks()
        self._sequences = defaultdict[int, SequenceState](SequenceState)
        self._track_events = TrackEvents(self._recording)
        self.slices = Slices(
            self._recording, self._clocks, self._sequences, self._track_events, self._intern
        )
        self._queues = GpuQueues(self._recording)
        self._ftrace = Ftrace(self._recording, self._clocks, self._queues)
        self._gpu = GpuEvents(self._recording, self._queues)
        self._frames = android.FrameTimeline(self._recording)
        self._log: list[bytes] = []

    def add(self, packet: Message) -> None:
        fields = fields_of(packet)
        sequence = self._sequences[fields.pop("sequence", 0)]
        if fields.pop("flags", 0) & STATE_CLEARED or fields.get("cleared"):
            sequence.clear()
        if "defaults" in fields:
            sequence.set_defaults(fields["defaults"])
        if "interned" in fields:
            self._intern(fields["interned"], sequence)
        time = None
        if "timestamp" in fields:
            clock = fields.pop("clock", 0) or sequence.clock or BOOT
            time = self._clocks.time(clock, fields.pop("timestamp"), sequence)
        if "track_event" in fields:
            self._add_track_event(fields["track_event"], time, sequence)
        else:
            for kind, content in fields.items():
                self._add_other(kind, content, time, sequence)

    def _intern(self, interned: Message, sequence: SequenceState) -> None:
        sequence.intern(interned)
        if contexts := interned.gpu_contexts:
            self._gpu.add_contexts(contexts)

    def _add_track_event(self, event: Message, time: int | None, sequence: SequenceState) -> None:
        if event.HasField("delta_us") or event.HasField("absolute_us"):
            sequence.reference_us += event.delta_us
            stamp = (event.absolute_us or sequence.reference_us) * 1000
            time = stamp + self._clocks.offset(_MONOTONIC, stamp)
        if self._recording.is_usable(time):
            self._track_events.add(event, time or 0, sequence)

    def _add_other(
        self, kind: str, content: Message, time: int | None, sequence: SequenceState
    ) -> None:
        recording = self._recording
        match kind:
            case "snapshot":
                self._clocks.add(content, sequence)
            case "track":
                self._track_events.add_track(content)
                self._name(content.process, content.thread)
            case "process":
                self._name(process=content)
            case "thread":
                sequence.set_thread(content)
                self._name(thread=content)
            case "process_tree":
                self._add_process_tree(content)
            case "ftrace":
                self._ftrace.add(content)
            case "frame" if recording.is_usable(time):
                self._frames.add(content, time or 0)
            case "gpu_stage":
                self._gpu.add_stage(content, time, sequence)
            case "vulkan" if content.HasField("submit") and recording.is_usable(time):
                self._queues.add_call(content.submit, time or 0)
            case "gpu_counters":
                self._gpu.add_counters(content, time)
            case "system":
                self._add_facts(content)
            case "log":
                self._log += map(_log_line, content.lines)
            case "statistics" if any(one.overwritten or one.discarded for one in content.buffers):
                message = "A trace buffer was full, so that some events are missing."
                self._builder.note(Level.WARNING, message, state=RunState.INCOMPLETE)
            case _ if kind in _UNREAD:
                self._builder.note(Level.INFO, f"Packets with {_UNREAD[kind]} are not read.")

    def _name(self, process: Message = None, thread: Message = None) -> None:
        recording = self._recording
        if process is not None and process.name:
            # Chromium names some processes with their whole command line.
            recording.process_names[process.pid] = decode_text(process.name).partition(" --")[0]
        elif process is not None and process.command:
            recording.process_names.setdefault(process.pid, program_name(process.command))
        if thread is not None and thread.name:
            recording.thread_names[thread.pid, thread.tid] = decode_text(thread.name)
        if thread is not None and thread.pid:
            recording.process_of_thread.setdefault(thread.tid, thread.pid)

    def _add_process_tree(self, tree: Message) -> None:
        recording = self._recording
        for process in tree.processes:
            if name := program_name(process.command):
                recording.process_names[process.pid] = name
        for thread in tree.threads:
            if thread.pid:
                recording.process_of_thread[thread.tid] = thread.pid
            if thread.name:
                recording.thread_names[None, thread.tid] = decode_text(thread.name)

    def _add_facts(self, system: Message) -> None:
        uname = system.uname
        facts = {
            "Operating system": decode_text(
                b" ".join((uname.system, uname.release, uname.machine))
            ),
            "Android build": decode_text(system.android),
            "Chip": decode_text(system.chip),
            "CPUs": str(system.cpus or ""),
            "Producer": decode_text(system.service),
        }
        for key, value in facts.items():
            if value.strip():
                self._builder.fact(FactGroup.SESSION, key, value.strip())

    def store(self) -> None:
        builder, recording = self._builder, self._recording
        self._ftrace.finish()
        self._queues.finish()
        layout = PerfettoTracks(recording)
        events = recording.events(layout.rows())
        intervals = pair_intervals(EventPairer(events, builder, cut_off=False))
        writer, arguments = ModelWriter(recording, events, layout), ArgumentTable(events)
        writer.flows(writer.spans(intervals, arguments))
        writer.counters()
        times = [
            *(events.time, intervals.end, self._ftrace.scheduling.store(layout.thread)),
            np.array([row[1] for row in recording.counters], np.int64),
            *self._store_frames(events, intervals, layout),
        ]
        writer.marks(arguments)
        arguments.store(builder)
        if times := [part for part in times if len(part)]:
            builder.extent = min(int(t.min()) for t in times), max(int(t.max()) for t in times)
            builder.epoch_offset_ns = self._clocks.epoch_offset_ns
        if self._log:
            builder.set_rows("logs", [log_row(NONE, "logcat", b"".join(self._log))])
        message = "No snapshot relates some packets' clock to the trace's; they are shown as timed."
        builder.note(Level.WARNING, message, self._clocks.unrelated)

    def _store_frames(
        self, events: TraceEvents, intervals: Intervals, layout: PerfettoTracks
    ) -> list[Array]:
        """Returns the frames' times."""

        def process(row: PidTid) -> tuple[int, str]:
            pid = int(row.pid) if row.pid else None
            return layout.process(pid), layout.process_name(pid)

        timeline = self._frames.finished()
        predicted = android.predicted_refreshes(timeline)
        ticks = chromium.refresh_times(events)
        counted = self._counted_refreshes()
        # The counters keep a fixed distance from the refresh, but tick while nothing is drawn too.
        rhythm = counted if len(counted) > len(predicted) / 2 else predicted
        parts: list[dict[str, Any]] = [
            android.frames_of(timeline, rhythm, events, intervals, layout),
            chromium.frames_of(events, intervals, ticks, process),
        ]
        frames = pa.concat_tables(make_table("presents", part) for part in parts)
        self._builder.set_table("presents", **{name: frames[name] for name in frames.column_names})
        exact = np.array(self._recording.refreshes, np.int64)
        known = (exact, predicted, counted, ticks)
        refreshes = distinct_refreshes(next((one for one in known if len(one)), exact))
        chromium.add_vsync_events(events, refreshes)
        start = frames["time"].to_numpy()
        shown = frames["displayed"].drop_null().to_numpy()
        return [events.time, start, start + frames["duration"].to_numpy(), shown]

    def _counted_refreshes(self) -> Array:
        counters = [row for row in self._recording.counters if row[2] in _VSYNC_COUNTERS]
        each = ([row[1] for row in counters if row[2] == name] for name in _VSYNC_COUNTERS)
        return np.array(max(each, key=len), np.int64)


def _log_line(line: Message) -> bytes:
    level = _LOG_LEVELS[line.priority : line.priority + 1] if line.priority < 8 else b"?"
    return b"%5d %5d %s %s: %s\n" % (line.pid, line.tid, level, line.tag, line.message.rstrip())
