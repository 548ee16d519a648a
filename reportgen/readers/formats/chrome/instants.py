"""Events without a duration: marks, counters and PyTorch's memory events."""

import math
from typing import Any

import numpy as np
import pyarrow as pa

from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array, column, follow
from reportgen.model.nesting import span_at
from reportgen.model.numbers import as_whole_number
from reportgen.model.schema import NONE, Level
from reportgen.readers.formats.chrome.events import TraceEvents
from reportgen.readers.formats.chrome.spans import ArgumentTable
from reportgen.readers.formats.chrome.tracks import ChromeTracks

INSTANT_PHASES = ("i", "I", "R", "n", "T", "p")


def _finite_number(value: Any) -> float | None:
    """Bazel writes numbers as strings."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


class InstantWriter:
    def __init__(self, events: TraceEvents, builder: RunBuilder, layout: ChromeTracks) -> None:
        self._events, self._builder, self._layout = events, builder, layout
        self._counters: list[tuple[int, int, str, str, float, str | None]] = []

    def write(self, spans: pa.Table, arguments: ArgumentTable) -> None:
        events = self._events
        instants = events.having(*INSTANT_PHASES)
        is_memory = np.array([kind.name == "[memory]" for kind in events.kinds], bool)[
            events.kind[instants]
        ]
        self._write_marks(instants[~is_memory], arguments)
        self._write_allocations(instants[is_memory], spans)
        for position in events.having("C").tolist():
            self._add_counter(position)
        self._builder.set_rows("counters", self._counters)

    def _mark_track(self, position: int) -> int:
        events, layout = self._events, self._layout
        kind, row = events.kinds[events.kind[position]], events.rows[events.row[position]]
        if kind.scope == "g":
            return NONE
        if kind.phase in "nTp":
            return layout.async_track(row, kind.category)
        if kind.scope == "p":
            return layout.process(row.pid)
        track = layout.work_track(row)
        return layout.thread(row) if track == NONE else track

    def _write_marks(self, event: Array, arguments: ArgumentTable) -> None:
        events = self._events
        self._builder.set_table(
            "marks",
            track=[self._mark_track(position) for position in event.tolist()],
            time=events.time[event],
            name=[events.kinds[kind].name for kind in events.kind[event].tolist()],
            args=arguments.of(event),
        )

    def _add_counter(self, position: int) -> None:
        events = self._events
        track = self._layout.process(events.rows[events.row[position]].pid)
        name, time = events.kinds[events.kind[position]].name, int(events.time[position])
        if ident := events.ident_text(position):
            # Counters of one name with different ids measure different things.
            name = f"{name} [{ident}]"
        values = events.args_of(position)
        has_unit = isinstance(values.get("unit"), str) and _finite_number(values["unit"]) is None
        unit = values.pop("unit") if has_unit else None
        for series, value in values.items():
            if (number := _finite_number(value)) is None:
                self._builder.note(Level.INFO, "Counter values that are not numbers were left out.")
            else:
                self._counters.append((track, time, name, series, number, unit))

    def _write_allocations(self, event: Array, spans: pa.Table) -> None:
        events, layout = self._events, self._layout
        event = event[np.argsort(events.time[event], kind="stable")]
        tracks = np.array([layout.work_track(row) for row in events.rows], np.int32)[
            events.row[event]
        ]
        stacks = follow(span_at(spans, tracks, events.time[event]), column(spans, "stack"))
        rows = []
        for position, track, stack in zip(
            event.tolist(), tracks.tolist(), stacks.tolist(), strict=True
        ):
            args, time = events.args_of(position), int(events.time[position])
            size = as_whole_number(args.get("Bytes"), -(2**62), 2**62)
            if size is None:
                self._builder.repaired("Memory events without a size were skipped.")
                continue
            row = events.rows[events.row[position]]
            if track == NONE:
                # A thread without spans may free what another one allocated.
                track = layout.thread(row)
            on_host = args.get("Device Type") in (None, 0, "0")
            device = None if on_host else as_whole_number(args.get("Device Id"), 0, 2**31)
            address = as_whole_number(args.get("Addr"), -(2**63), 2**64)
            address = None if address is None else address % 2**64
            rows.append(
                (track, time, stack, "heap" if on_host else "device", device, size, address)
            )
            process = layout.process(row.pid)
            name = "Host memory" if on_host else f"GPU {device} memory"
            for series in ("Total Allocated", "Total Reserved"):
                # The host allocator has no cache, and always reports 0 reserved.
                if (total := _finite_number(args.get(series))) is not None and not (
                    on_host and series == "Total Reserved"
                ):
                    self._counters.append((process, time, name, series, total, "bytes"))
        self._builder.set_rows("allocations", rows)
