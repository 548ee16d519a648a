"""What the packets hold, gathered as columns until every track has been described."""

import math
from array import array
from struct import Struct
from typing import Any, NamedTuple

import msgspec
import numpy as np

from reportgen.model.builder import Interner, RunBuilder
from reportgen.readers.formats.chrome.events import MISSING, EventKind, PidTid, TraceEvents

# Any two times or durations below this add up within 64 bits.
MAX_TIME_NS = 2**62
FLOW_START, FLOW_STEP, FLOW_END = range(3)
_MAX_TRACK_DEPTH = 32
_COLUMNS = ("kind", "row", "args", "time", "duration", "cpu_time", "ident")
ROW = Struct(f"{len(_COLUMNS)}q")


class TrackKey(NamedTuple):
    """Where an event happens, as the packet says it."""

    # "track" (a uuid), "thread", "process", "async", "stream", "queue", "device" or "system".
    kind: str
    # The uuid, or the id of the thread or device.
    ident: int = 0
    pid: int | None = None
    name: str = ""


SYSTEM = TrackKey("system")


class EventStore:
    def __init__(self, builder: RunBuilder) -> None:
        self.builder = builder
        self.places = Interner[TrackKey]()
        self.kinds = Interner[tuple[str, str, str]]()
        self._arguments = Interner[bytes]({b"{}": 0})
        # A ROW for each event.
        self.rows = bytearray()
        # The event's position, the flow's number and its role in the flow.
        self.flows = array("q")
        self._flow_numbers = Interner[object]()
        self._idents = Interner[object]()
        # Place, time, name, series, value and unit.
        self.counters: list[tuple[int, int, str, str, float, str | None]] = []
        self.refreshes: list[int] = []
        self.tracks: dict[int, Any] = {}
        self.process_names: dict[int, str] = {}
        # By process and thread id. The kernel names a thread without its process.
        self.thread_names: dict[tuple[int | None, int], str] = {}
        self.process_of_thread: dict[int, int] = {}

    def is_usable(self, time: int | None) -> bool:
        if time is not None and 0 <= time < MAX_TIME_NS:
            return True
        self.builder.repaired("Events without a usable timestamp were skipped.")
        return False

    def event(
        self,
        kind: tuple[str, str, str],
        place: TrackKey,
        time: int,
        args: dict[str, Any] | None = None,
        *,
        duration: int = MISSING,
        cpu_time: int = MISSING,
        ident: int = MISSING,
    ) -> int:
        """Returns its position. `kind` is a Trace Event phase, a category and a name."""
        self.rows += ROW.pack(
            self.kinds[kind],
            self.places[place],
            self.number_arguments(args),
            time,
            duration if 0 <= duration < MAX_TIME_NS else MISSING,
            cpu_time if 0 <= cpu_time < MAX_TIME_NS else MISSING,
            ident,
        )
        return self._last

    def number_arguments(self, args: dict[str, Any] | None) -> int:
        return self._arguments[msgspec.json.encode(args)] if args else 0

    @property
    def _last(self) -> int:
        return len(self.rows) // ROW.size - 1

    def ident(self, key: object) -> int:
        """A number for what pairs two async events."""
        return -1 - self._idents[key]

    def flow(self, key: object, role: int, event: int | None = None) -> None:
        """This event, or else the last, takes part in a flow."""
        self.flows.extend((self._last if event is None else event, self._flow_numbers[key], role))

    def counter(
        self,
        place: TrackKey,
        time: int,
        name: str,
        value: float,
        unit: str | None,
        series: str = "",
    ) -> None:
        if math.isfinite(value):
            self.counters.append((self.places[place], time, name, series or "value", value, unit))

    def lineage(self, uuid: int) -> list[Any]:
        """A track's descriptor, and those above it."""
        found: list[Any] = []
        while uuid in self.tracks and len(found) < _MAX_TRACK_DEPTH:
            found.append(self.tracks[uuid])
            if not (uuid := found[-1].parent):
                break
        return found

    def pid_of(self, place: TrackKey) -> int | None:
        if place.kind == "thread" and place.pid is None:
            return self.process_of_thread.get(place.ident, place.ident)
        for track in self.lineage(place.ident) if place.kind == "track" else ():
            for owner in ("thread", "process"):
                if track.HasField(owner):
                    return int(getattr(track, owner).pid)
        return place.pid

    def events(self, rows: list[PidTid]) -> TraceEvents:
        """`rows` has an entry for each place."""
        table = np.frombuffer(self.rows, np.int64).reshape(-1, len(_COLUMNS))
        self.rows = bytearray()
        return TraceEvents(
            [EventKind(*kind, None, None) for kind in self.kinds],
            rows,
            list(self._arguments),
            local_idents=np.empty(0, np.int64),
            original_idents=[],
            sample_fields={},
            **{name: table[:, index].copy() for index, name in enumerate(_COLUMNS)},
        )
