"""The kernel's events: slices and counters that programs print, scheduling and frequencies."""

import re
from contextlib import suppress

from reportgen.model.schema import Level, RunState
from reportgen.readers.chrome.events import MISSING
from reportgen.readers.perfetto.clocks import BOOT, FTRACE, MONOTONIC_RAW, Clocks
from reportgen.readers.perfetto.queues import JOB_EVENTS, Queues
from reportgen.readers.perfetto.recording import SYSTEM, Place, Recording
from reportgen.readers.perfetto.scheduling import Scheduling
from reportgen.readers.perfetto.schema import Message, text

_PRINTED = re.compile(r"([BESFCGHIN])(?:\|(\d{0,9})(?:\|(.*))?)?", re.DOTALL)
# Android ends these names with the frame's token, which would make each call a function.
_WITH_TOKEN = re.compile(
    r"(Choreographer#doFrame(?: - resynced to)?|DrawFrames?|commit|composite|onMessageInvalidate"
    r"|onMessageRefresh) (-?\d{1,18})(?: in [-\d.]+ms)?"
)
_CLONE_THREAD = 0x10000
_HZ_PER_KHZ = 1000
_FTRACE_CLOCK_MONO_RAW = 4


class Ftrace:
    def __init__(self, recording: Recording, clocks: Clocks, queues: Queues) -> None:
        self._recording, self._clocks, self._queues = recording, clocks, queues
        self.scheduling = Scheduling(recording)
        # Only the first core's bundles relate the tracer's clock, and others may come before them.
        self._waiting: list[Message] = []

    def add(self, bundle: Message) -> None:
        if bundle.clock and bundle.boot_time:
            self._clocks.add_ftrace_reading(bundle.clock_time, bundle.boot_time)
        if (clock := self._clock_of(bundle)) is None:
            self._waiting.append(bundle)
        else:
            self._add_bundle(bundle, clock)

    def finish(self) -> None:
        for bundle in self._waiting:
            clock = self._clock_of(bundle)
            self._clocks.unrelated += clock is None
            self._add_bundle(bundle, clock or FTRACE)

    def _clock_of(self, bundle: Message) -> int | None:
        """None while nothing relates it to the trace's clock."""
        if not bundle.clock:
            return BOOT
        if bundle.clock == _FTRACE_CLOCK_MONO_RAW and self._clocks.knows(MONOTONIC_RAW):
            return MONOTONIC_RAW
        return FTRACE if self._clocks.knows(FTRACE) else None

    def _add_bundle(self, bundle: Message, clock: int) -> None:
        recording, core = self._recording, bundle.cpu
        if bundle.lost:
            message = "The kernel's trace buffer overflowed, so some of its events are missing."
            recording.builder.note(Level.WARNING, message, state=RunState.INCOMPLETE)
        if times := bundle.compact.switch_times or bundle.compact.waking_times:
            self.scheduling.add_compact(bundle.compact, core, self._clocks.offset(clock, times[0]))
        unread = 0
        for event in bundle.events:
            field, content = (event.ListFields() or [(None, None)])[-1]
            time = event.timestamp + self._clocks.offset(clock, event.timestamp)
            if field is None or field.name in ("timestamp", "tid"):
                unread += 1
            elif recording.is_usable(time):
                self._add_event(field.name, content, time, event.tid, core)
        recording.builder.note(Level.INFO, "Kernel events of other kinds are not read.", unread)

    def _add_event(self, kind: str, event: Message, time: int, tid: int, core: int) -> None:
        recording = self._recording
        match kind:
            case "print":
                self._add_printed(text(event.text).rstrip("\n\0"), time, tid)
            case "switch":
                self.scheduling.add_switch(event, time, core)
            case "waking" | "wakeup" | "wakeup_new":
                self.scheduling.add_wakeup(event, time, tid, is_delayed=kind == "wakeup")
            case "new_task" | "rename":
                recording.thread_names[None, event.tid] = text(event.name)
                if kind == "new_task" and event.flags & _CLONE_THREAD:
                    owners = recording.process_of_thread
                    owners.setdefault(event.tid, owners.get(tid, tid))
            case "cpu_frequency":
                rate, series = event.first * _HZ_PER_KHZ, f"CPU {event.second}"
                recording.counter(SYSTEM, time, "CPU frequency", rate, "Hz", series)
            case "gpu_frequency":
                rate, series = event.second * _HZ_PER_KHZ, f"GPU {event.first}"
                recording.counter(SYSTEM, time, "GPU frequency", rate, "Hz", series)
            case "vblank":
                recording.refreshes.append(time)
            case _ if kind in JOB_EVENTS:
                self._queues.add_job_event(kind, event, time, tid)

    def _add_printed(self, line: str, time: int, tid: int) -> None:
        recording, thread = self._recording, Place("thread", tid)
        if not (match := _PRINTED.fullmatch(line)):
            if not line.startswith("trace_event_clock_sync"):
                recording.event(("I", "", line), thread, time)
            return
        phase, pid, rest = match[1], int(match[2] or 0) or None, match[3] or ""
        if phase in "BI" and pid:
            recording.process_of_thread.setdefault(tid, pid)
        if phase == "E":
            recording.event(("E", "", ""), thread, time)
        elif phase in "BI":
            named = _WITH_TOKEN.fullmatch(rest)
            name, token = (named[1], int(named[2])) if named else (rest, MISSING)
            recording.event((phase, "", name), thread, time, ident=token)
        elif phase == "C":
            # A category may follow the value.
            name, value = f"{rest}|".split("|")[:2]
            with suppress(ValueError):
                recording.counter(Place("process", pid=pid), time, name, float(value), None)
        elif phase == "N":
            track, _, name = rest.partition("|")
            recording.event(("I", "", name), Place("async", pid=pid, name=track), time)
        else:
            name, _, cookie = rest.rpartition("|")
            track = name
            if phase in "GH":
                track, _, name = name.partition("|")
            kind = ("b", "", name) if phase in "SG" else ("e", "", "")
            ident = recording.ident((pid, track, cookie))
            recording.event(kind, Place("async", pid=pid, name=track), time, ident=ident)
