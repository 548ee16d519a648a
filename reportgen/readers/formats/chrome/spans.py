"""Intervals as spans of the model: their tracks, functions and arguments."""

import re
from collections import Counter
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from reportgen.model.builder import Interner, Memo, RunBuilder
from reportgen.model.columns import Array, follow, null_where
from reportgen.model.nesting import span_order
from reportgen.model.numbers import as_whole_number
from reportgen.model.operations import Op
from reportgen.model.schema import NONE, Level
from reportgen.model.symbols import demangle, module_label
from reportgen.readers.formats.chrome.arguments import (
    compact_arguments,
    joint_arguments,
    parse_arguments,
)
from reportgen.readers.formats.chrome.events import EventKind, TraceEvents
from reportgen.readers.formats.chrome.pairing import Intervals
from reportgen.readers.formats.chrome.producers import (
    ProducerConventions,
    SpanClass,
    SpanRole,
    source_location,
)
from reportgen.readers.formats.chrome.tracks import ChromeTracks

_XLA_SIZE = re.compile(r"\b(?:size|num_bytes):(\d{1,18})")


class ArgumentTable:
    """The model's table of distinct arguments, holding only those that are asked for."""

    def __init__(self, events: TraceEvents) -> None:
        self._events = events
        # Numbered from 1, so that no arguments become NONE.
        self._texts = Interner[bytes]({b"": 0})

    def of(self, positions: Array, end_positions: Array | None = None) -> Array:
        """A row for each event, with what its end event adds. NONE for no arguments."""
        args = self._events.args
        first = args[positions]
        ends = np.full(len(first), NONE) if end_positions is None else end_positions
        both = np.flatnonzero(ends != NONE)
        texts, number = self._events.arguments, self._texts.__getitem__
        used = np.flatnonzero(np.bincount(np.delete(first, both), minlength=len(texts)))
        alone = np.zeros(len(texts), np.int32)
        alone[used] = [number(compact_arguments(texts[one])) for one in used.tolist()]
        joined = Memo[tuple[int, int], int](
            lambda pair: number(joint_arguments(texts[pair[0]], texts[pair[1]]))
        )
        rows: Array = alone[first]
        pairs = zip(first[both].tolist(), args[ends[both]].tolist(), strict=True)
        rows[both] = [joined[pair] for pair in pairs]
        return rows - 1

    def store(self, builder: RunBuilder) -> None:
        builder.set_table("arguments", json=[*self._texts][1:])


def _transfer_bytes(args: dict[str, Any]) -> int:
    size = args.get("bytes", args.get("size"))
    details = str(args.get("memcpy_details") or args.get("memset_details") or "")
    if match := _XLA_SIZE.search(details):
        size = match[1]
    count = as_whole_number(size, 0, 10**18)
    return NONE if count is None else count


class SpanWriter:
    def __init__(
        self,
        events: TraceEvents,
        builder: RunBuilder,
        layout: ChromeTracks,
        conventions: ProducerConventions,
    ) -> None:
        self._events, self._builder = events, builder
        self._layout, self._conventions = layout, conventions
        # A name is one function even if it occurs in several categories.
        self._frames: dict[tuple[str, Op | None], int] = {}
        # For each of the events' `bindings`: its span, or NONE.
        self.bound_spans = np.empty(0, np.int32)

    def columns(self, intervals: Intervals, arguments: ArgumentTable) -> dict[str, Array]:
        """For `set_spans`. They are sorted already, which spares it a copy of them all."""
        events = self._events
        track, frame, is_transfer = self._places(intervals.event)
        order = self._order(intervals, track)
        columns = {"track": track[order], "frame": frame[order]}
        event, is_transfer = intervals.event[order], is_transfer[order]
        columns["unfinished"] = intervals.unfinished[order]
        columns["args"] = arguments.of(event, intervals.end_event[order])
        if len(events.bindings) or (intervals.outer_event != NONE).any():
            span_of_event = np.full(len(events.kind), NONE, np.int32)
            span_of_event[event] = np.arange(len(event))
            columns["parent"] = follow(intervals.outer_event[order], span_of_event)
            self.bound_spans = span_of_event[events.bindings[:, 0]]
        columns["start"], columns["duration"] = events.time[event], intervals.end[order]
        columns["duration"] -= columns["start"]
        del track, frame, order

        is_paired = self._is_begin(event)
        for name, values in (("correlation", events.ident), ("cpu_time", events.cpu_time)):
            if values.max(initial=NONE) >= 0:
                values = values[event]
                columns[name] = null_where(values, (values < 0) | is_paired)
        sizes = Memo[int, int](
            lambda args: _transfer_bytes(parse_arguments(events.arguments[args]))
        )
        size = np.zeros(len(event), np.int64)
        size[is_transfer] = [sizes[args] for args in events.args[event[is_transfer]].tolist()]
        return columns | {"bytes": null_where(size, ~is_transfer | (size == NONE))}

    def _is_begin(self, event: Array) -> Array:
        events = self._events
        is_begin = np.array([kind.phase != "X" for kind in events.kinds], bool)
        result: Array = is_begin[events.kind[event]]
        return result

    def _order(self, intervals: Intervals, track: Array) -> Array:
        """The intervals that become spans. Of two equal ones, the outer comes first."""
        order = np.flatnonzero(track != NONE).astype(np.int32)
        if self._conventions.writes_children_first:
            # Begin events come in the order of their nesting whoever wrote them.
            begins = self._is_begin(intervals.event[order])
            order = np.concatenate([order[begins], order[~begins][::-1]])
        start = self._events.time[intervals.event[order]]
        result: Array = order[span_order(track[order], start, intervals.end[order] - start)]
        return result

    def _places(self, event: Array) -> tuple[Array, Array, Array]:
        """Each span's track and frame, and whether it is a transfer."""
        events = self._events
        radix = max(1, len(events.rows))
        codes, pairs = pd.factorize(events.kind[event].astype(np.int64) * radix + events.row[event])
        example = np.empty(len(pairs), np.int64)
        example[codes] = event
        groups = [
            (events.kinds[pair // radix], events.rows[pair % radix]) for pair in pairs.tolist()
        ]
        meanings = [
            self._conventions.meaning(kind, row, partial(events.args_of, position))
            for (kind, row), position in zip(groups, example.tolist(), strict=True)
        ]
        host_spans = Counter[str]()
        message = "clang's “Total …” events sum up other events and were left out."
        for (kind, row), meaning, count in zip(
            groups, meanings, np.bincount(codes).tolist(), strict=True
        ):
            if meaning.role == SpanRole.HOST:
                host_spans[row.pid] += count
            elif meaning.role == SpanRole.SUMMARY and kind.phase not in "bS":
                self._builder.note(Level.INFO, message, count)
        self._layout.choose_main_process(host_spans)

        places, track_of = [], cache(self._layout.span_track)
        for (kind, row), meaning in zip(groups, meanings, strict=True):
            if kind.phase in "bS":
                track = self._layout.async_track(row, kind.category)
            elif meaning.role in (SpanRole.SUMMARY, SpanRole.PSEUDO_FRAME):
                places.append((NONE, NONE, False))
                continue
            else:
                track = track_of(row, meaning, kind.category)
            places.append((track, self._frame(kind, meaning), meaning.op == Op.TRANSFER))
        tracks, frames, is_transfer = np.array(places, np.int32).reshape(-1, 3).T
        return tracks[codes], frames[codes], (is_transfer == 1)[codes]

    def _frame(self, kind: EventKind, meaning: SpanClass) -> int:
        key = (kind.name, meaning.op)
        if key not in self._frames:
            name = demangle(kind.name) or "[unnamed]"
            path, line = (meaning.role == SpanRole.HOST and source_location(name)) or ("", None)
            category = {"FEE": "built-in", "fee": "built-in"}.get(kind.category, kind.category)
            module = (path and module_label(path)) or category
            function = self._builder.function(name, module, path, line, op=meaning.op)
            self._frames[key] = self._builder.frame(function)
        return self._frames[key]
