"""Intervals from complete events, and from begin and end events."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

from reportgen.model.builder import Interner, RunBuilder
from reportgen.model.columns import Array, follow, group_slices
from reportgen.model.schema import NONE, Level, RunState
from reportgen.readers.formats.chrome.events import MISSING, PidTid, TraceEvents


@dataclass
class Intervals:
    """Each starts at the event in `event`, a position in the file."""

    event: Array
    end: Array
    unfinished: Array
    # Positions of the end event and of the begin event around it, or NONE.
    end_event: Array
    outer_event: Array

    @classmethod
    def joined(cls, *parts: "Intervals") -> "Intervals":
        names = cls.__dataclass_fields__
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def take(self, rows: Array) -> "Intervals":
        return Intervals(*(getattr(self, name)[rows] for name in self.__dataclass_fields__))


@dataclass
class _OpenSpans:
    """The state of one thread, or of one async id."""

    stack: list[int] = field(default_factory=list)
    # Spans that were still open when a span around them ended, by name.
    outlived: dict[str, list[int]] = field(default_factory=dict)


def _by_row(events: TraceEvents, event: Array) -> list[tuple[PidTid, Array]]:
    """The times of these events, for each row that has some."""
    event = event[np.argsort(events.row[event], kind="stable")]
    return [
        (events.rows[row], events.time[event[part]])
        for row, part in group_slices(events.row[event])
    ]


def pair_clang_includes(events: TraceEvents) -> None:
    """Make complete events of the b and e pairs that clang 19 writes for the parsing of headers.

    All have the id 0, and inner ones come first, so only the order in the file tells the pairs.
    """
    is_source = np.array([kind.name == "Source" for kind in events.kinds], bool)
    event = events.having("b", "e")
    begins: dict[int, list[int]] = {}
    for position in event[is_source[events.kind[event]]].tolist():
        own = begins.setdefault(events.row[position], [])
        if events.kinds[events.kind[position]].phase == "b":
            own.append(position)
        elif own:
            begin = own.pop()
            events.duration[begin] = events.time[position] - events.time[begin]
            events.time[position] = MISSING
    for number, kind in enumerate(events.kinds):
        if (kind.name, kind.phase) == ("Source", "b"):
            events.kinds[number] = kind._replace(phase="X")


class EventPairer:
    def __init__(self, events: TraceEvents, builder: RunBuilder, *, cut_off: bool) -> None:
        self._events, self._builder, self._cut_off = events, builder, cut_off

    def complete(self) -> Intervals:
        events = self._events
        event = events.having("X").astype(np.int32)
        duration = events.duration[event]
        by_cpu_time = (duration == MISSING) & (events.cpu_time[event] >= 0)
        duration[by_cpu_time] = events.cpu_time[event[by_cpu_time]]
        message = "Events without a duration are shown with their thread CPU time, a lower bound."
        self._builder.note(Level.WARNING, message, by_cpu_time.sum())
        # Chromium writes -1, or no duration at all, for a span that outlasted the trace.
        unfinished = (duration == MISSING) | (duration == -1000)
        negative = (duration < 0) & ~unfinished
        message = "Events with a negative duration were skipped."
        self._builder.skipped(message, negative.sum(), len(event))
        end = np.where(unfinished, MISSING, events.time[event] + np.maximum(duration, 0))
        none = np.full(len(event), NONE, np.int32)
        return Intervals(event, end, unfinished, none, none).take(~negative)

    def nested(self) -> Intervals:
        """B and E events, paired as a stack on each thread."""
        event = self._in_time_order("B", "E")
        intervals, orphans = self._pair(event, self._events.row[event].tolist(), "B")
        message = "End events without a begin were skipped."
        for row, ends in _by_row(self._events, orphans):
            self._builder.note(
                Level.WARNING, message, len(ends), process=row.pid, time=int(ends.min())
            )
        return intervals

    def asynchronous(self) -> Intervals:
        """b and e events (once S and F), paired by category, name and id."""
        events = self._events
        event = self._in_time_order("b", "e", "S", "F")
        ident = events.ident[event]
        is_local = np.isin(ident, events.local_idents).tolist()
        keys = [
            (events.kinds[kind].category, number, events.rows[row].pid if local else None)
            for kind, row, number, local in zip(
                events.kind[event].tolist(),
                events.row[event].tolist(),
                ident.tolist(),
                is_local,
                strict=True,
            )
        ]
        intervals, orphans = self._pair(event, keys, "bS", by_name=True)
        self._builder.note(
            Level.INFO, "Async end events without a begin were skipped.", len(orphans)
        )
        message = "Async spans that never end are shown up to their process's last event."
        self._builder.note(Level.INFO, message, intervals.unfinished.sum())
        return intervals

    def finish_open(self, intervals: Intervals, is_async: Array) -> None:
        """End spans that never ended at the last time that their process is known to be alive."""
        events = self._events
        pids = Interner[str]()
        process = np.array([pids[row.pid] for row in events.rows], np.int32)
        if (intervals.end == MISSING).any():
            last = np.full(len(pids), MISSING)
            np.maximum.at(last, process[events.row], events.time)
            owner = process[events.row[intervals.event]]
            np.maximum.at(last, owner, intervals.end)
            intervals.end = np.where(intervals.end == MISSING, last[owner], intervals.end)
        message = "Spans that never end are shown up to their parent's or their process's end."
        for row, begins in _by_row(events, intervals.event[intervals.unfinished & ~is_async]):
            self._builder.note(
                Level.WARNING,
                message,
                len(begins),
                process=row.pid,
                time=int(begins.min()),
                repair=self._cut_off,
                state=RunState.INCOMPLETE if self._cut_off else None,
            )

    def _in_time_order(self, *phases: str) -> Array:
        # The sort is stable: under a coarse clock only file order tells the nesting.
        event = self._events.having(*phases)
        return event[np.argsort(self._events.time[event], kind="stable")].astype(np.int32)

    def _pair(
        self, event: Array, keys: Sequence[Hashable], begins: str, *, by_name: bool = False
    ) -> tuple[Intervals, Array]:
        """The intervals, and the end events that close nothing."""
        kinds = [self._events.kinds[kind] for kind in self._events.kind[event].tolist()]
        closer, outer, limit = ([NONE] * len(event) for _ in range(3))
        states: dict[Hashable, _OpenSpans] = {}
        orphans = []
        for index, (kind, key) in enumerate(zip(kinds, keys, strict=True)):
            state = states.get(key) or states.setdefault(key, _OpenSpans())
            stack = state.stack
            if kind.phase in begins:
                outer[index] = stack[-1] if stack else NONE
                stack.append(index)
            elif stack and kind.name in ("", kinds[stack[-1]].name):
                closer[stack.pop()] = index
            elif state.outlived.get(kind.name):
                closer[state.outlived[kind.name].pop()] = index
            elif any(kinds[opened].name == kind.name for opened in stack):
                while kinds[opened := stack.pop()].name != kind.name:
                    state.outlived.setdefault(kinds[opened].name, []).append(opened)
                    limit[opened] = index
                closer[opened] = index
            elif stack and not by_name:
                closer[stack.pop()] = index
            else:
                orphans.append(index)
        is_begin = np.array([kind.phase in begins for kind in kinds], bool)
        closers, limits, outers = (np.array(v, np.int32)[is_begin] for v in (closer, limit, outer))
        end = follow(np.where(closers == NONE, limits, closers), self._events.time[event], MISSING)
        intervals = Intervals(
            event[is_begin], end, closers == NONE, follow(closers, event), follow(outers, event)
        )
        return intervals, event[orphans]
