"""The gathered events as spans, flows, marks and counters of the model."""

import numpy as np
import pandas as pd

from reportgen.model.builder import Memo
from reportgen.model.columns import Array, column, follow, null_where
from reportgen.model.nesting import span_at
from reportgen.model.numbers import as_whole_number
from reportgen.model.operations import Op, classify_kernel
from reportgen.model.schema import NONE, TrackKind
from reportgen.model.symbols import demangle
from reportgen.readers.formats.chrome.events import TraceEvents
from reportgen.readers.formats.chrome.pairing import Intervals
from reportgen.readers.formats.chrome.spans import ArgumentTable
from reportgen.readers.formats.perfetto import rocm
from reportgen.readers.formats.perfetto.event_store import FLOW_END, FLOW_START, EventStore
from reportgen.readers.formats.perfetto.queues import CALLS, STAGES
from reportgen.readers.formats.perfetto.schema import decode_text
from reportgen.readers.formats.perfetto.tracks import PerfettoTracks, track_name

# By Perfetto's number for a counter's unit.
_UNITS = {1: ("s", 1e-9), 3: ("bytes", 1.0)}


class ModelWriter:
    def __init__(self, recording: EventStore, events: TraceEvents, layout: PerfettoTracks) -> None:
        self._recording, self._builder = recording, recording.builder
        self._events, self._layout = events, layout
        self._frames: dict[tuple[str, Op | None], int] = {}

    def _frame(self, number: int) -> int:
        kind = self._events.kinds[number]
        op = rocm.classify_event(kind.category, kind.name)
        op = classify_kernel(kind.name) if kind.category == STAGES else op
        op = Op.DEVICE_API if kind.category == CALLS else op
        # A name is one function even if it occurs in several categories.
        if (kind.name, op) not in self._frames:
            name = demangle(kind.name) or "[unnamed]"
            function = self._builder.function(name, kind.category, op=op)
            self._frames[kind.name, op] = self._builder.frame(function)
        return self._frames[kind.name, op]

    def _device_work(self, key: tuple[int, int, int], position: int) -> tuple[int, int]:
        """The track and the bytes of a kernel or copy."""
        args, name = self._events.args_of(position), self._events.kinds[key[1]].name
        size = as_whole_number(args.get("copy_bytes"))
        return self._layout.track(
            key[0], rocm.agent_number(args, name)
        ), NONE if size is None else size

    def spans(self, intervals: Intervals, arguments: ArgumentTable) -> Array:
        """Returns the span that each event begins or ends, or NONE."""
        events, event = self._events, intervals.event
        kind, row = events.kind[event], events.row[event]
        categories = [one.category in (rocm.KERNELS, rocm.COPIES) for one in events.kinds]
        on_device = np.array(categories, bool)[kind]
        track, size = np.full((2, len(event)), NONE)
        track[~on_device] = _map_keys(row[~on_device], Memo(self._layout.track))
        known: dict[tuple[int, int, int], tuple[int, int]] = {}
        keys = zip(*(v[on_device].tolist() for v in (row, kind, events.args[event])), strict=True)
        for index, key in zip(np.flatnonzero(on_device).tolist(), keys, strict=True):
            if key not in known:
                known[key] = self._device_work(key, int(event[index]))
            track[index], size[index] = known[key]

        start, ident, cpu_time = events.time[event], events.ident[event], events.cpu_time[event]
        is_complete = np.array([one.phase == "X" for one in events.kinds], bool)[kind]
        at_end = follow(intervals.end_event, events.cpu_time)
        spent = np.where(cpu_time >= 0, np.maximum(at_end, NONE) - np.maximum(cpu_time, 0), NONE)
        cpu_time = np.where(is_complete, cpu_time, spent)
        span_of_event = np.full(len(events.kind), NONE, np.int32)
        span_of_event[event] = np.arange(len(event))
        rows = self._builder.set_linked_spans(
            track=track.astype(np.int32),
            start=start,
            duration=intervals.end - start,
            frame=_map_keys(kind, Memo(self._frame)),
            parent=follow(intervals.outer_event, span_of_event),
            args=arguments.of(event, intervals.end_event),
            correlation=null_where(ident, ident < 0),
            cpu_time=null_where(cpu_time, cpu_time < 0),
            bytes=null_where(size, size == NONE),
            unfinished=intervals.unfinished,
        )
        ended = intervals.end_event != NONE
        span_of_event[event], span_of_event[intervals.end_event[ended]] = rows, rows[ended]
        return span_of_event

    def flows(self, span_of_event: Array) -> None:
        events, spans = self._events, self._builder.spans
        event, flow, role = np.frombuffer(self._recording.flows, np.int64).reshape(-1, 3).T
        if not len(event) or not len(spans):
            return
        span = span_of_event[event]
        # An instant's flow belongs to the span around it.
        loose = event[span == NONE]
        tracks = _map_keys(events.row[loose], Memo(self._layout.mark_track))
        binds_next = np.array([one.phase == "f" for one in events.kinds], bool)[events.kind[loose]]
        span[span == NONE] = span_at(spans, tracks, events.time[loose], or_next=binds_next)

        kinds, track = self._layout.kinds, column(spans, "track")
        streams = [number for number, kind in kinds.items() if kind == TrackKind.STREAM]
        on_stream = np.isin(follow(span, track), streams)
        order = np.lexsort((role, events.time[event], on_stream, flow))
        span, flow, role, on_stream = span[order], flow[order], role[order], on_stream[order]
        follows = (flow[1:] == flow[:-1]) & (role[:-1] != FLOW_END) & (role[1:] != FLOW_START)
        # One call may launch many kernels.
        is_source = ~on_stream | ~np.append(False, follows)
        before = np.maximum.accumulate(np.where(is_source, np.arange(len(span)), 0))[:-1]
        source, target = span[before], span[1:]
        kept = follows & (source != NONE) & (target != NONE) & (source != target)
        is_launch = on_stream[1:] & (follow(source, column(spans, "stack")) != NONE)
        queues = [number for number, kind in kinds.items() if kind == TrackKind.QUEUE]
        is_packet = np.isin(follow(source, track), queues) | np.isin(follow(target, track), queues)
        kind = np.select([is_packet, is_launch], ["queue", "launch"], "flow")
        self._builder.set_table("flows", source=source[kept], target=target[kept], kind=kind[kept])

    def marks(self, arguments: ArgumentTable) -> None:
        events = self._events
        event = events.having("I")
        kind = events.kind[event]
        is_global = np.array([one.scope == "g" for one in events.kinds], bool)[kind]
        track = np.full(len(event), NONE, np.int32)
        track[~is_global] = _map_keys(events.row[event[~is_global]], Memo(self._layout.mark_track))
        names = [events.kinds[number].name for number in kind.tolist()]
        self._builder.set_table(
            "marks", track=track, time=events.time[event], name=names, args=arguments.of(event)
        )

    def _described(self, row: int) -> tuple[int, str, str | None, float]:
        """A counter's track, and its name, unit and factor if it has a descriptor."""
        place, owner = self._layout.places[row], self._layout.owner(row)
        if place.kind != "track" or place.ident not in self._recording.tracks:
            return owner, f"counter {place.ident}", None, 1.0
        track = self._recording.tracks[place.ident]
        unit, factor = _UNITS.get(
            track.counter.unit, (decode_text(track.counter.unit_name) or None, 1.0)
        )
        name = track_name(track) or f"counter {place.ident}"
        return owner, name, unit, factor * (track.counter.multiplier or 1)

    def counters(self) -> None:
        described, rows = Memo(self._described), []
        for row, time, name, series, value, unit in self._recording.counters:
            track, own_name, own_unit, factor = described[row]
            rows.append((track, time, name or own_name, series, value * factor, unit or own_unit))
        self._builder.set_rows("counters", sorted(rows, key=lambda row: row[1]))


def _map_keys(keys: Array, values: dict[int, int]) -> Array:
    codes, distinct = pd.factorize(keys)
    return np.array([values[key] for key in distinct.tolist()], np.int32)[codes]
