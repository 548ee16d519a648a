"""Kernel events: printed slices and counters, context switches, wake-ups and frequencies."""

import re
from array import array
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pandas as pd

from reportgen.model.columns import Array, group_slices
from reportgen.model.schema import NONE, Level, RunState
from reportgen.readers.common.protobuf import Message
from reportgen.readers.formats.chrome.events import MISSING
from reportgen.readers.formats.perfetto.clocks import BOOT, FTRACE, MONOTONIC_RAW, Clocks
from reportgen.readers.formats.perfetto.event_store import MAX_TIME_NS, SYSTEM, EventStore, TrackKey
from reportgen.readers.formats.perfetto.queues import JOB_EVENTS, GpuQueues
from reportgen.readers.formats.perfetto.schema import FIELD_NAMES, decode_text

_IDLE, _UNKNOWN = 0, -1

_PRINTED = re.compile(r"([BESFCGHIN])(?:\|(\d{0,9})(?:\|(.*))?)?", re.DOTALL)
# Android ends these names with the frame's token, which would make each call a function.
_WITH_TOKEN = re.compile(
    r"(Choreographer#doFrame(?: - resynced to)?|DrawFrames?|commit|composite|onMessageInvalidate"
    r"|onMessageRefresh) (-?\d{1,18})(?: in [-\d.]+ms)?"
)
_CLONE_THREAD = 0x10000
_HZ_PER_KHZ = 1000
_FTRACE_CLOCK_MONO_RAW = 4


class Scheduling:
    def __init__(self, recording: EventStore) -> None:
        self._recording = recording
        # Four numbers each: time, core, the thread that starts or wakes, and the other thread.
        self._switches, self._wakings, self._delayed = array("q"), array("q"), array("q")

    def add_switch(self, switch: Message, time: int, core: int) -> None:
        self._switches.extend((time, core, switch.next, switch.previous))
        self._recording.thread_names[None, switch.next] = decode_text(switch.next_name)
        self._recording.thread_names[None, switch.previous] = decode_text(switch.previous_name)

    def add_wakeup(self, wakeup: Message, time: int, waker: int, *, is_delayed: bool) -> None:
        (self._delayed if is_delayed else self._wakings).extend((time, 0, wakeup.tid, waker))
        self._recording.thread_names.setdefault((None, wakeup.tid), decode_text(wakeup.name))

    def add_compact(self, compact: Message, core: int, offset: int) -> None:
        """Columns of differences in time. The other thread is the one that ran on the core."""
        names = [decode_text(name) for name in compact.names]
        for rows, kind in ((self._switches, "switch"), (self._wakings, "waking")):
            steps, tids, indices = (
                list(getattr(compact, f"{kind}_{part}")) for part in ("times", "tids", "names")
            )
            fits = min(steps, default=0) >= 0 and abs(offset) + sum(steps) < MAX_TIME_NS
            if len(steps) != len(tids) or not fits:
                self._recording.builder.repaired("Damaged scheduling records were skipped.")
                continue
            block = np.full((len(tids), 4), _UNKNOWN, np.int64)
            block[:, 0], block[:, 1], block[:, 2] = np.cumsum(steps) + offset, core, tids
            rows.frombytes(block.tobytes())
            for tid, index in dict(zip(tids, indices, strict=False)).items():
                if index < len(names):
                    self._recording.thread_names[None, tid] = names[index]

    def store(self, track_of: Callable[[int], int]) -> Array:
        """Returns the times of all that was stored."""
        time, core, started, stopped = _sorted_columns(self._switches)
        before = np.where(np.diff(core, prepend=NONE) == 0, np.roll(started, 1), _UNKNOWN)
        stopped = np.where(stopped == _UNKNOWN, before, stopped)
        # sched_wakeup repeats sched_waking, often from another core; only that knows the waker.
        wakings = self._wakings if len(self._wakings) >= len(self._delayed) / 2 else self._delayed
        woken_at, woken_on, woken, waker = _sorted_columns(wakings)
        cores = dict(group_slices(core))
        for number, part in group_slices(woken_on):
            if own := cores.get(number):
                running = np.append(stopped[own][0], started[own])
                found = running[np.searchsorted(time[own], woken_at[part], "right")]
                waker[part] = np.where(waker[part] == _UNKNOWN, found, waker[part])

        def tracks(tids: Array) -> Array:
            codes, distinct = pd.factorize(tids, sort=True)
            known = [track_of(tid) if tid > _IDLE else NONE for tid in distinct.tolist()]
            return np.array(known, np.int32)[codes]

        track = tracks(np.concatenate([stopped, started]))
        times, is_start = np.tile(time, 2), np.repeat([False, True], len(time))
        order = np.lexsort((is_start, times))
        order = order[track[order] != NONE]
        builder = self._recording.builder
        builder.set_table(
            "switches",
            track=track[order],
            time=times[order],
            core=np.tile(core, 2)[order].astype(np.int32),
            running=is_start[order],
        )
        order = np.argsort(woken_at, kind="stable")
        order = order[woken[order] > _IDLE]
        builder.set_table(
            "wakeups", track=tracks(woken[order]), time=woken_at[order], waker=tracks(waker[order])
        )
        return np.concatenate([time, woken_at])


def _sorted_columns(rows: "array[int]") -> Array:
    """By core and time."""
    table = np.frombuffer(rows, np.int64).reshape(-1, 4)
    return table[np.lexsort((table[:, 0], table[:, 1]))].T


class Ftrace:
    def __init__(self, recording: EventStore, clocks: Clocks, queues: GpuQueues) -> None:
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
        for event in bundle.events[:]:
            field, content = (event.ListFields() or [(None, None)])[-1]
            if field is None or (kind := FIELD_NAMES[field]) in ("timestamp", "tid"):
                unread += 1
                continue
            stamp = event.timestamp
            if recording.is_usable(time := stamp + self._clocks.offset(clock, stamp)):
                self._add_event(kind, content, time, event.tid, core)
        recording.builder.note(Level.INFO, "Kernel events of other kinds are not read.", unread)

    def _add_event(self, kind: str, event: Message, time: int, tid: int, core: int) -> None:
        recording = self._recording
        match kind:
            case "print":
                self._add_printed(decode_text(event.text).rstrip("\n\0"), time, tid)
            case "switch":
                self.scheduling.add_switch(event, time, core)
            case "waking" | "wakeup" | "wakeup_new":
                self.scheduling.add_wakeup(event, time, tid, is_delayed=kind == "wakeup")
            case "new_task" | "rename":
                recording.thread_names[None, event.tid] = decode_text(event.name)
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
        recording, thread = self._recording, TrackKey("thread", tid)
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
                recording.counter(TrackKey("process", pid=pid), time, name, float(value), None)
        elif phase == "N":
            track, _, name = rest.partition("|")
            recording.event(("I", "", name), TrackKey("async", pid=pid, name=track), time)
        else:
            name, _, cookie = rest.rpartition("|")
            track = name
            if phase in "GH":
                track, _, name = name.partition("|")
            kind = ("b", "", name) if phase in "SG" else ("e", "", "")
            ident = recording.ident((pid, track, cookie))
            recording.event(kind, TrackKey("async", pid=pid, name=track), time, ident=ident)
