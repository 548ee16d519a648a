"""Slices, instants, counters and flows that programs write through the SDK."""

from collections.abc import Iterable
from typing import Any

from reportgen.model.schema import Level
from reportgen.readers.chrome.events import MISSING
from reportgen.readers.perfetto import rocm
from reportgen.readers.perfetto.annotations import entries, frame_reporter
from reportgen.readers.perfetto.clocks import Sequence
from reportgen.readers.perfetto.recording import (
    FLOW_END,
    FLOW_START,
    FLOW_STEP,
    LATEST,
    SYSTEM,
    Place,
    Recording,
)
from reportgen.readers.perfetto.schema import Message, text

_PHASES = {1: "B", 2: "E", 3: "I"}
_COUNTER, _THREAD_TIME = 4, 1
_END = ("E", "", "")
_FLOW_PHASES = {"s": FLOW_START, "t": FLOW_STEP, "f": FLOW_END}
# By a legacy event's direction: in, out, or both.
_FLOW_DIRECTIONS = {1: FLOW_END, 2: FLOW_START, 3: FLOW_STEP}
_GLOBAL, _PROCESS = 1, 2


class TrackEvents:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording

    def add(self, event: Message, time: int, sequence: Sequence) -> None:
        recording = self._recording
        # One call for all fields is quicker than a question about each.
        fields = {field.name: value for field, value in event.ListFields()}
        uuid = fields.get("track", sequence.track)
        if uuid or not sequence.thread:
            place = Place("track", uuid)
        else:
            place = Place("thread", sequence.thread[1], sequence.thread[0])
        cpu_time = self._extra_counters(fields, time, sequence)
        if (kind := fields.get("type")) == _COUNTER:
            self._count(uuid, time, fields.get("double_value", event.value), sequence)
            return
        args = _arguments(fields, sequence)
        if kind == 2:
            recording.event(_END, place, time, args, cpu_time=cpu_time)
        elif kind in _PHASES:
            category, name = _names(fields, fields.get("name_iid"), sequence)
            ident = MISSING
            if args and "corr_id" in args:
                name, args, ident = rocm.translated(category, name, args)
            described = (_PHASES[kind], category, name)
            recording.event(described, place, time, args, cpu_time=cpu_time, ident=ident)
        elif "legacy" not in fields:
            recording.builder.note(Level.INFO, "Track events of an unknown type are not read.")
            return
        elif not self._add_legacy(fields, place, time, args, sequence):
            return
        for key in ("flows", "old_flows", "ending_flows", "old_ending_flows"):
            for flow in fields.get(key, ()):
                recording.flow(flow, FLOW_END if "ending" in key else FLOW_STEP)

    def _extra_counters(self, fields: dict[str, Any], time: int, sequence: Sequence) -> int:
        """Counters that ride on an event. Returns the thread's CPU time if it is one of them."""
        cpu_time = MISSING
        pairs: Iterable[tuple[int, float]] = ()
        if values := fields.get("extra_values"):
            pairs = zip(fields.get("extra_tracks", sequence.extra_tracks), values, strict=False)
        if values := fields.get("extra_double_values"):
            tracks = fields.get("extra_double_tracks", sequence.extra_double_tracks)
            pairs = [*pairs, *zip(tracks, values, strict=False)]
        for uuid, value in pairs:
            track = self._recording.tracks.get(uuid)
            if track is None or track.counter.type != _THREAD_TIME:
                self._count(uuid, time, value, sequence)
            else:
                total = self._total(uuid, value, sequence) * (track.counter.multiplier or 1)
                cpu_time = int(total) if 0 <= total < LATEST else MISSING
        return cpu_time

    def _total(self, uuid: int, value: float, sequence: Sequence) -> float:
        track = self._recording.tracks.get(uuid)
        if track is not None and track.counter.incremental:
            value = sequence.totals[uuid] = sequence.totals.get(uuid, 0) + value
        return value

    def _count(self, uuid: int, time: int, value: float, sequence: Sequence) -> None:
        total = self._total(uuid, value, sequence)
        self._recording.counter(Place("track", uuid), time, "", total, None)

    def _add_legacy(
        self,
        fields: dict[str, Any],
        place: Place,
        time: int,
        args: dict[str, Any],
        sequence: Sequence,
    ) -> bool:
        """An event in the terms of the JSON format. Returns whether it was stored as one."""
        recording, legacy = self._recording, fields["legacy"]
        phase = chr(legacy.phase) if 32 < legacy.phase < 127 else "?"
        category, name = _names(fields, fields.get("name_iid", legacy.name_iid), sequence)
        pid = legacy.pid if legacy.HasField("pid") else recording.pid_of(place)
        if legacy.HasField("tid"):
            place = Place("thread", legacy.tid, pid)
        key = (category, legacy.id or legacy.global_id, legacy.local_id and (pid, legacy.local_id))
        if phase in "BEX":
            duration, cpu_time = (
                getattr(legacy, one) * 1000 if legacy.HasField(one) else MISSING
                for one in ("duration_us", "cpu_us")
            )
            kind = _END if phase == "E" else (phase, category, name)
            cpu_time = cpu_time if phase == "X" else MISSING
            recording.event(kind, place, time, args, duration=duration, cpu_time=cpu_time)
        elif phase in "iIR":
            scopes = {_GLOBAL: SYSTEM, _PROCESS: Place("process", pid=pid)}
            recording.event(("I", category, name), scopes.get(legacy.scope, place), time, args)
        elif phase in "beSFnTp":
            place = Place("async", pid=pid, name=category.rpartition(",")[2])
            kind = ("I" if phase in "nTp" else phase, category, name)
            recording.event(kind, place, time, args, ident=recording.ident(key))
        elif phase in _FLOW_PHASES:
            binds_next = phase == "f" and not legacy.encloses
            recording.event(("f" if binds_next else "t", "", ""), place, time)
            recording.flow(key, _FLOW_PHASES[phase])
        else:
            self._add_untimed(phase, name, pid, time, args)
            return False
        if legacy.direction in _FLOW_DIRECTIONS:
            recording.flow(("bound", legacy.bind_id), _FLOW_DIRECTIONS[legacy.direction])
        return True

    def _add_untimed(
        self, phase: str, name: str, pid: int | None, time: int, args: dict[str, Any]
    ) -> None:
        recording = self._recording
        if phase == "C":
            for series, value in args.items():
                if isinstance(value, int | float) and abs(value) < 1e300:
                    recording.counter(Place("process", pid=pid), time, name, value, None, series)
        elif phase == "M" and name == "process_name" and pid is not None:
            recording.process_names[pid] = str(args.get("name", ""))
        elif phase != "M":
            recording.builder.note(Level.INFO, f"Events of phase “{phase}” are not read.")


def _names(fields: dict[str, Any], iid: int | None, sequence: Sequence) -> tuple[str, str]:
    """An event's category and name."""
    interned = sequence.interned
    categories = [interned["categories"].get(one, "") for one in fields.get("category_iids", ())]
    category = ",".join(categories or map(text, fields.get("categories", ())))
    return category, interned["names"].get(iid or 0) or text(fields.get("name", b""))


def _arguments(fields: dict[str, Any], sequence: Sequence) -> dict[str, Any]:
    args = entries(fields["annotations"], sequence) if "annotations" in fields else {}
    if (reporter := fields.get("reporter", fields.get("old_reporter"))) is not None:
        args["frame_reporter"] = frame_reporter(reporter)
    if (tick := fields.get("begin_frame")) is not None:
        args["begin_frame_args"] = {
            "frame_time_us": tick.frame_time_us,
            "interval_delta_us": tick.interval_us,
        }
    return args
