"""Intervals as spans of the model: their tracks, functions and arguments."""

import re
from collections import Counter
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.model.builder import Interner, Memo, RunBuilder
from reportgen.model.columns import Array, follow, unless
from reportgen.model.numbers import whole_number
from reportgen.model.operations import Op
from reportgen.model.schema import NONE, Level
from reportgen.model.symbols import demangle, module_label
from reportgen.readers.chrome.arguments import parse_arguments
from reportgen.readers.chrome.events import Events, Kind
from reportgen.readers.chrome.layout import Layout
from reportgen.readers.chrome.pairing import Intervals
from reportgen.readers.chrome.producers import Conventions, Meaning, Role, source_location

_XLA_SIZE = re.compile(r"\b(?:size|num_bytes):(\d{1,18})")


class Arguments:
    """The model's table of distinct arguments, holding only those that are asked for."""

    def __init__(self, events: Events) -> None:
        self._events = events
        self._texts = Interner[bytes]()

    def of(self, positions: Array, end_positions: Array | None = None) -> Array:
        """A row for each event, with what its end event adds. NONE for no arguments."""
        args = self._events.args
        first = args[positions]
        ends = np.full(len(first), NONE) if end_positions is None else end_positions
        both = np.flatnonzero(ends != NONE)
        uses = np.bincount(np.delete(first, both), minlength=len(self._events.arguments))
        alone = [self._row(text) if used else NONE for text, used in enumerate(uses.tolist())]
        rows: Array = np.array(alone, np.int32)[first]
        joined = Memo[tuple[int, int], int](lambda pair: self._row(*pair))
        pairs = zip(first[both].tolist(), args[ends[both]].tolist(), strict=True)
        rows[both] = [joined[pair] for pair in pairs]
        return rows

    def _row(self, *texts: int) -> int:
        values: dict[str, Any] = {}
        for text in texts:
            values |= parse_arguments(self._events.arguments[text])
        return self._texts[msgspec.json.encode(values)] if values else NONE

    def store(self, builder: RunBuilder) -> None:
        builder.set_table("arguments", json=[text.decode() for text in self._texts])


def _transfer_bytes(args: dict[str, Any]) -> int:
    size = args.get("bytes", args.get("size"))
    details = str(args.get("memcpy_details") or args.get("memset_details") or "")
    if match := _XLA_SIZE.search(details):
        size = match[1]
    count = whole_number(size, 0, 10**18)
    return NONE if count is None else count


class SpanWriter:
    def __init__(
        self, events: Events, builder: RunBuilder, layout: Layout, conventions: Conventions
    ) -> None:
        self._events, self._builder = events, builder
        self._layout, self._conventions = layout, conventions
        # A name is one function even if it occurs in several categories.
        self._frames: dict[tuple[str, Op | None], int] = {}

    def write(self, intervals: Intervals, arguments: Arguments) -> pa.Table:
        events = self._events
        track, frame, is_transfer = self._places(intervals.event)
        kept = track != NONE
        message = "clang's “Total …” events sum up other events and were left out."
        self._builder.note(Level.INFO, message, (~kept).sum())
        order = np.flatnonzero(kept)
        if self._conventions.writes_children_first:
            # Begin events come in the order of their nesting whoever wrote them.
            is_begin = np.array([kind.phase != "X" for kind in events.kinds], bool)
            begins = is_begin[events.kind[intervals.event[order]]]
            order = np.concatenate([order[begins], order[~begins][::-1]])
        intervals, is_transfer = intervals.take(order), is_transfer[order]
        event = intervals.event

        sizes = Memo[int, int](
            lambda args: _transfer_bytes(parse_arguments(events.arguments[args]))
        )
        size = np.full(len(event), NONE)
        size[is_transfer] = [sizes[args] for args in events.args[event[is_transfer]].tolist()]
        span_of_event = np.full(len(events.kind), NONE, np.int32)
        span_of_event[event] = np.arange(len(event))
        is_complete = np.array([kind.phase == "X" for kind in events.kinds], bool)[
            events.kind[event]
        ]
        start, ident, cpu_time = events.time[event], events.ident[event], events.cpu_time[event]
        return self._builder.set_spans(
            track=track[order],
            start=start,
            duration=intervals.end - start,
            frame=frame[order],
            parent=follow(intervals.outer_event, span_of_event),
            args=arguments.of(event, intervals.end_event),
            correlation=unless(ident, (ident < 0) | ~is_complete),
            cpu_time=unless(cpu_time, (cpu_time < 0) | ~is_complete),
            bytes=unless(size, size == NONE),
            unfinished=intervals.unfinished,
        )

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
            self._conventions.meaning(kind, row, events.args_of(position))
            for (kind, row), position in zip(groups, example.tolist(), strict=True)
        ]
        host_spans = Counter[str]()
        for (_, row), meaning, count in zip(
            groups, meanings, np.bincount(codes).tolist(), strict=True
        ):
            if meaning.role == Role.HOST:
                host_spans[row.pid] += count
        self._layout.choose_main_process(host_spans)

        places = np.full((3, len(groups)), NONE, np.int32)
        for index, ((kind, row), meaning) in enumerate(zip(groups, meanings, strict=True)):
            if kind.phase in "bS":
                track = self._layout.async_track(row, kind.category)
            elif meaning.role == Role.SUMMARY:
                continue
            else:
                track = self._layout.span_track(row, meaning, kind.category)
            places[:, index] = track, self._frame(kind, meaning), meaning.op == Op.TRANSFER
        return places[0][codes], places[1][codes], (places[2] == 1)[codes]

    def _frame(self, kind: Kind, meaning: Meaning) -> int:
        key = (kind.name, meaning.op)
        if key not in self._frames:
            name = demangle(kind.name) or "[unnamed]"
            path, line = (meaning.role == Role.HOST and source_location(name)) or ("", None)
            category = {"FEE": "built-in", "fee": "built-in"}.get(kind.category, kind.category)
            module = module_label(path) or category
            function = self._builder.function(name, module, path, line, op=meaning.op)
            self._frames[key] = self._builder.frame(function)
        return self._frames[key]
