"""Slices, instants, counters and flows from the SDK, with their debug annotations."""

from collections.abc import Iterable
from typing import Any

import msgspec

from reportgen.model.schema import Level
from reportgen.readers.common.protobuf import Message
from reportgen.readers.formats.chrome.events import MISSING
from reportgen.readers.formats.perfetto import rocm
from reportgen.readers.formats.perfetto.clocks import SequenceState
from reportgen.readers.formats.perfetto.event_store import (
    FLOW_END,
    FLOW_START,
    FLOW_STEP,
    MAX_TIME_NS,
    SYSTEM,
    EventStore,
    TrackKey,
)
from reportgen.readers.formats.perfetto.schema import FIELD_NAMES, decode_text, fields_of

_STATES = ("NO_UPDATE_DESIRED", "PRESENTED_ALL", "PRESENTED_PARTIAL", "DROPPED")
_REASONS = ("UNSPECIFIED", "DISPLAY_COMPOSITOR", "MAIN_THREAD", "CLIENT_COMPOSITOR")

PHASES = {1: "B", 2: "E", 3: "I"}
_COUNTER, _THREAD_TIME = 4, 1
_UNDESCRIBED = (False, False, 1)
_END = ("E", "", "")
_FLOW_ROLES = {
    "flows": FLOW_STEP,
    "old_flows": FLOW_STEP,
    "ending_flows": FLOW_END,
    "old_ending_flows": FLOW_END,
}
_FLOW_PHASES = {"s": FLOW_START, "t": FLOW_STEP, "f": FLOW_END}
# By a legacy event's direction: in, out, or both.
_FLOW_DIRECTIONS = {1: FLOW_END, 2: FLOW_START, 3: FLOW_STEP}
_GLOBAL, _PROCESS = 1, 2


def parse_annotations(annotations: Message, sequence: SequenceState) -> dict[str, Any]:
    """Arguments under their JSON-trace keys. protobuf limits the nesting to 100 deep."""
    keys, args = sequence.interned["keys"], {}
    for one in annotations[:]:
        key = keys[one.name_iid] or decode_text(one.name)
        args[key] = _annotation_value(one, sequence)
    return args


def _annotation_value(annotation: Message, sequence: SequenceState) -> Any:
    for field, value in annotation.ListFields():
        match FIELD_NAMES[field]:
            case "name_iid" | "name":
                continue
            case "flag" | "unsigned" | "signed" | "real":
                return value
            case "text":
                return decode_text(value)
            case "text_iid":
                return sequence.interned["texts"][value]
            case "pointer":
                return hex(value)
            case "json":
                return _parse_json(value)
            case "nested":
                return _annotation_value(value, sequence)
            case "entries":
                return parse_annotations(value, sequence)
            case "items":
                return [_annotation_value(item, sequence) for item in value]
            case "keys":
                pairs = zip(value, annotation.values, strict=False)
                return {decode_text(key): _annotation_value(item, sequence) for key, item in pairs}
    return None


def _parse_json(data: bytes) -> Any:
    try:
        return (
            msgspec.json.decode(data)
            if data.count(b"[") + data.count(b"{") < 200
            else decode_text(data)
        )
    except ValueError:
        return decode_text(data)


def frame_reporter_arguments(reporter: Message) -> dict[str, Any]:
    args: dict[str, Any] = {"affects_smoothness": bool(reporter.affects_smoothness)}
    if reporter.state < len(_STATES):
        args["state"] = f"STATE_{_STATES[reporter.state]}"
    if 0 < reporter.reason < len(_REASONS):
        args["reason"] = f"REASON_{_REASONS[reporter.reason]}"
    if reporter.HasField("layer_tree_host_id"):
        args["layer_tree_host_id"] = reporter.layer_tree_host_id
    return args


class TrackEvents:
    def __init__(self, recording: EventStore) -> None:
        self._recording = recording
        # By uuid: whether it is a thread's CPU time, whether it is incremental, and its multiplier.
        self._counters: dict[int, tuple[bool, bool, int]] = {}
        # The multiplier of those that are both, and 0 for the others.
        self.thread_time_units: dict[int, int] = {}

    def add_track(self, descriptor: Message) -> None:
        track = self._recording.tracks.setdefault(descriptor.uuid, type(descriptor)())
        track.MergeFrom(descriptor)
        if descriptor.HasField("counter"):
            counter, multiplier = track.counter, track.counter.multiplier or 1
            is_thread_time, is_incremental = counter.type == _THREAD_TIME, bool(counter.incremental)
            self._counters[track.uuid] = is_thread_time, is_incremental, multiplier
            self.thread_time_units[track.uuid] = multiplier * (is_thread_time and is_incremental)

    def add(self, event: Message, time: int, sequence: SequenceState) -> None:
        fields = fields_of(event)
        cpu_time = self._extra_counters(fields, time, sequence)
        if (kind := fields.get("type")) == _COUNTER:
            uuid = fields.get("track", sequence.track)
            self._count(uuid, time, fields.get("double_value", event.value), sequence)
            return
        args = event_arguments(fields, sequence)
        if kind in PHASES:
            self.add_slice(fields, time, args, cpu_time, sequence)
        elif "legacy" not in fields:
            self._recording.builder.note(
                Level.INFO, "Track events of an unknown type are not read."
            )
            return
        elif not self._add_legacy(fields, place_of(fields, sequence), time, args, sequence):
            return
        self.add_flows(fields)

    def add_slice(
        self,
        fields: dict[str, Any],
        time: int,
        args: dict[str, Any],
        cpu_time: int,
        sequence: SequenceState,
    ) -> None:
        """A begin, an end or an instant."""
        (phase, category, name), ident = describe_event(fields, sequence), MISSING
        if rocm.CORRELATION in args:
            name, args, ident = rocm.normalise_event(category, name, args)
        kind, place = (phase, category, name), place_of(fields, sequence)
        self._recording.event(kind, place, time, args, cpu_time=cpu_time, ident=ident)

    def add_flows(self, fields: dict[str, Any]) -> bool:
        """Those of the last event. Returns whether it has any."""
        if _FLOW_ROLES.keys().isdisjoint(fields):
            return False
        for key, role in _FLOW_ROLES.items():
            if key in fields:
                for flow in fields[key][:]:
                    self._recording.flow(flow, role)
        return True

    def _extra_counters(self, fields: dict[str, Any], time: int, sequence: SequenceState) -> int:
        """Counters that ride on an event. Returns the thread's CPU time if it is one of them."""
        cpu_time = MISSING
        pairs: Iterable[tuple[int, float]] = ()
        if values := fields.get("extra_values"):
            pairs = zip(fields.get("extra_tracks", sequence.extra_tracks), values, strict=False)
        if values := fields.get("extra_double_values"):
            tracks = fields.get("extra_double_tracks", sequence.extra_double_tracks)
            pairs = [*pairs, *zip(tracks, values, strict=False)]
        for uuid, value in pairs:
            cpu_time = self.add_extra(uuid, value, time, sequence, cpu_time)
        return cpu_time

    def add_extra(
        self, uuid: int, value: float, time: int, sequence: SequenceState, cpu_time: int
    ) -> int:
        """Returns the thread's CPU time, which stays as given unless this counter holds it."""
        is_thread_time, is_incremental, multiplier = self._counters.get(uuid, _UNDESCRIBED)
        if not is_thread_time:
            self._count(uuid, time, value, sequence)
            return cpu_time
        if is_incremental:
            value = sequence.totals[uuid] = sequence.totals.get(uuid, 0) + value
        total = value * multiplier
        return int(total) if 0 <= total < MAX_TIME_NS else MISSING

    def _count(self, uuid: int, time: int, value: float, sequence: SequenceState) -> None:
        _, is_incremental, _ = self._counters.get(uuid, _UNDESCRIBED)
        if is_incremental:
            value = sequence.totals[uuid] = sequence.totals.get(uuid, 0) + value
        self._recording.counter(TrackKey("track", uuid), time, "", value, None)

    def _add_legacy(
        self,
        fields: dict[str, Any],
        place: TrackKey,
        time: int,
        args: dict[str, Any],
        sequence: SequenceState,
    ) -> bool:
        """An event in the terms of the JSON format. Returns whether it was stored as one."""
        recording, legacy = self._recording, fields["legacy"]
        phase = chr(legacy.phase) if 32 < legacy.phase < 127 else "?"
        category, name = _category_and_name(
            fields, fields.get("name_iid", legacy.name_iid), sequence
        )
        pid = legacy.pid if legacy.HasField("pid") else recording.pid_of(place)
        if legacy.HasField("tid"):
            place = TrackKey("thread", legacy.tid, pid)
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
            scopes = {_GLOBAL: SYSTEM, _PROCESS: TrackKey("process", pid=pid)}
            recording.event(("I", category, name), scopes.get(legacy.scope, place), time, args)
        elif phase in "beSFnTp":
            place = TrackKey("async", pid=pid, name=category.rpartition(",")[2])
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
                    recording.counter(TrackKey("process", pid=pid), time, name, value, None, series)
        elif phase == "M" and name == "process_name" and pid is not None:
            recording.process_names[pid] = str(args.get("name", ""))
        elif phase != "M":
            recording.builder.note(Level.INFO, f"Events of phase “{phase}” are not read.")


def place_of(fields: dict[str, Any], sequence: SequenceState) -> TrackKey:
    uuid = fields.get("track", sequence.track)
    if uuid or not sequence.thread:
        return TrackKey("track", uuid)
    return TrackKey("thread", sequence.thread[1], sequence.thread[0])


def describe_event(fields: dict[str, Any], sequence: SequenceState) -> tuple[str, str, str]:
    """The phase, category and name of a begin, an end or an instant."""
    if (phase := PHASES[fields["type"]]) == "E":
        return _END
    return phase, *_category_and_name(fields, fields.get("name_iid"), sequence)


def _category_and_name(
    fields: dict[str, Any], iid: int | None, sequence: SequenceState
) -> tuple[str, str]:
    """An event's category and name."""
    interned = sequence.interned
    categories = [interned["categories"][one] or "" for one in fields.get("category_iids", ())[:]]
    category = ",".join(categories or map(decode_text, fields.get("categories", ())))
    return category, interned["names"][iid or 0] or decode_text(fields.get("name", b""))


def event_arguments(fields: dict[str, Any], sequence: SequenceState) -> dict[str, Any]:
    args = parse_annotations(fields["annotations"], sequence) if "annotations" in fields else {}
    if (reporter := fields.get("reporter", fields.get("old_reporter"))) is not None:
        args["frame_reporter"] = frame_reporter_arguments(reporter)
    if (tick := fields.get("begin_frame")) is not None:
        args["begin_frame_args"] = {
            "frame_time_us": tick.frame_time_us,
            "interval_delta_us": tick.interval_us,
        }
    return args
