"""The one way in which readers fill the model."""

from collections.abc import Hashable, Iterable, Mapping
from itertools import chain
from typing import Any, SupportsInt

import numpy as np
import pyarrow as pa

from reportgen.limits import check_count, check_depth, check_name
from reportgen.model.columns import Array, column, make_table, table_of_rows
from reportgen.model.function_table import with_classes
from reportgen.model.interning import Interner, Memo
from reportgen.model.messages import number_operations
from reportgen.model.nesting import count_overlaps, nest
from reportgen.model.operations import Op
from reportgen.model.run import Run
from reportgen.model.schema import NONE, SCHEMAS, FactGroup, Level, RunState, TrackKind
from reportgen.model.validate import check_limits, validate

__all__ = ["Interner", "Memo", "RunBuilder"]

# A shallower stack costs little, and is checked with the finished run.
_MAX_UNCHECKED_DEPTH = 1000
_MAX_SKIPPED_SHARE = 0.01


class RunBuilder:
    """Collects one file's content. Times are given as the recording clock read them."""

    def __init__(self, source: str) -> None:
        self.source = source
        self._world_size: int | None = None
        self.synthetic = False
        # What to add to a time to get nanoseconds since 1970, where that is known.
        self.epoch_offset_ns: int | None = None
        self.extent: tuple[int, int] | None = None
        # The run's length, where a file without timestamps states it.
        self.stated_elapsed_ns: int | None = None
        # What the file says of the run for a study: `revision`, `size` and settings of any name.
        self.labels: dict[str, str] = {}
        self._tracks: list[list[Any]] = []
        self._track_ids: dict[tuple[int, TrackKind, Hashable], int] = {}
        self._functions: list[tuple[Any, ...]] = []
        self._function_ids: dict[tuple[Any, ...], int] = {}
        self._metrics = Interner[tuple[str, str, bool]]()
        self._frames = Interner[tuple[Any, ...]]()
        self._stacks = Interner[tuple[int, int]]()
        self._communicators = Interner[tuple[str, str, tuple[int, ...]]]()
        self._stated: dict[tuple[int, str, str], float] = {}
        self._facts: dict[tuple[int, FactGroup, str], str] = {}
        self._diagnostics: dict[tuple[Level, str, str | None], list[Any]] = {}
        self._tables: dict[str, pa.Table] = {}

    @property
    def world_size(self) -> int | None:
        """How many ranks the job had."""
        return self._world_size

    @world_size.setter
    def world_size(self, ranks: int | None) -> None:
        check_count(ranks or 0, self.source, "ranks")
        self._world_size = ranks

    def track(
        self,
        kind: TrackKind,
        ident: Hashable,
        name: str = "",
        parent: int = NONE,
        rank: int | None = None,
    ) -> int:
        """The track with this id under this parent. A name replaces an earlier one."""
        track = self._track_ids.setdefault((parent, kind, ident), len(self._tracks))
        if track == len(self._tracks):
            self._tracks.append([parent, kind, name, None if ident is None else str(ident), rank])
        elif name:
            self._tracks[track][2] = name
        return track

    def anonymous_thread(self) -> int:
        """The only track of a format that records neither processes nor threads."""
        return self.track(TrackKind.THREAD, None, parent=self.track(TrackKind.PROCESS, None))

    def metric(self, name: str, unit: str, *, sampled: bool) -> int:
        return self._metrics[name, unit, sampled]

    def function(
        self,
        name: str,
        module: str = "",
        path: str = "",
        line: int | None = None,
        *,
        op: Op | None = None,
        unresolved: bool = False,
    ) -> int:
        key = (name, module, path, line, op)
        function = self._function_ids.setdefault(key, len(self._functions))
        if function == len(self._functions):
            check_name(len(name), self.source)
            self._functions.append((name, module, path, line, op, unresolved))
        return function

    def frame(
        self,
        function: int,
        file: str | None = None,
        line: int | None = None,
        address: int | None = None,
        inlined: bool = False,
        in_loop: bool | None = None,
    ) -> int:
        return self._frames[function, file, line, address, inlined, in_loop]

    def stack(self, frames: list[int], parent: int = NONE) -> int:
        """The stack reached from `parent` through these frames, outermost first."""
        if len(frames) > _MAX_UNCHECKED_DEPTH:
            check_depth(len(frames), self.source)
        stacks = self._stacks
        for frame in frames:
            parent = stacks[parent, frame]
        return parent

    @property
    def stack_below(self) -> Mapping[tuple[int, int], int]:
        """`stack` for a parent and one frame, as a look-up that costs no call."""
        return self._stacks

    def communicator(self, name: str, members: Iterable[int], ident: Hashable = "") -> int:
        return self._communicators[name, str(ident), tuple(members)]

    def state(self, key: str, value: float, track: int = NONE, region: str = "") -> None:
        """Keep a figure that the producer worked out."""
        self._stated[track, region, key] = value

    def fact(self, group: FactGroup, key: str, value: object, track: int = NONE) -> None:
        self._facts[track, group, key] = str(value)

    def note(
        self,
        level: Level,
        message: str,
        count: SupportsInt = 1,
        *,
        process: str | None = None,
        time: int | None = None,
        repair: bool = False,
        state: RunState | None = None,
    ) -> None:
        """Count a guess or an omission. Equal messages add up and keep their first time."""
        if count:
            row = [level, self.source, process, time, message, 0, repair, state]
            self._diagnostics.setdefault((level, message, process), row)[5] += int(count)

    def repaired(self, message: str, count: SupportsInt = 1) -> None:
        """Count damage in the input that leaves the run's totals usable."""
        self.note(Level.WARNING, message, count, repair=True)

    def incomplete(self, message: str, count: SupportsInt = 1) -> None:
        """Count damage that cost a part of the measurement. No check passes on such a run."""
        self.note(Level.WARNING, message, count, repair=True, state=RunState.INCOMPLETE)

    def skipped(self, message: str, count: SupportsInt, total: SupportsInt) -> None:
        """Count damaged records among so many. Real recordings have a few; more are a loss."""
        is_loss = int(count) > _MAX_SKIPPED_SHARE * int(total)
        (self.incomplete if is_loss else self.repaired)(message, count)

    def set_table(self, name: str, /, **columns: Any) -> None:
        self._tables[name] = make_table(name, columns)

    def set_rows(self, name: str, rows: Iterable[tuple[Any, ...]]) -> None:
        self._tables[name] = table_of_rows(name, rows)

    def set_spans(self, **columns: Any) -> pa.Table:
        """Store all spans at once, after their tracks. Returns them sorted and nested."""
        return self._nest(make_table("spans", columns))

    def set_linked_spans(self, **columns: Any) -> Array:
        """The same for spans that other tables refer to. Returns the row that each one got."""
        spans = make_table("spans", columns)
        spans = self._nest(spans.append_column("given", pa.array(np.arange(len(spans)))))
        self._tables["spans"] = spans.drop_columns("given")
        rows = np.empty(len(spans), np.int32)
        rows[column(spans, "given")] = np.arange(len(spans))
        return rows

    @property
    def spans(self) -> pa.Table:
        """The stored spans, sorted and with their parents and stacks."""
        return self._tables["spans"]

    def _stacks_table(self) -> pa.Table:
        pairs = np.fromiter(chain.from_iterable(self._stacks), np.int32).reshape(-1, 2)
        return make_table("stacks", {"parent": pairs[:, 0], "frame": pairs[:, 1]})

    def _nest(self, spans: pa.Table) -> pa.Table:
        is_thread = np.array([row[1] == TrackKind.THREAD for row in self._tracks], bool)
        stacks = self._stacks_table()
        self._tables["spans"], self._tables["stacks"] = nest(spans, stacks, is_thread, self.source)
        message = (
            "Spans overlap the next one on their thread without containing it. Both keep their "
            "total time; the shared part is self time of the later one."
        )
        self.note(Level.INFO, message, count_overlaps(self._tables["spans"]))
        return self._tables["spans"]

    def finish(self, name: str, format_name: str) -> Run:
        processes = [row for row in self._tracks if row[1] == TrackKind.PROCESS]
        if len(processes) == 1:
            *_, pid, rank = processes[0]
            for row in self._diagnostics.values():
                row[2] = pid if rank is None else f"rank {rank}"
        if self._functions:
            values = zip(*self._functions, strict=True)
            columns = dict(zip(SCHEMAS["functions"].names, values, strict=True))
            self.set_table("functions", **with_classes(**columns))
        if "stacks" not in self._tables:
            self._tables["stacks"] = self._stacks_table()
        rows: dict[str, Any] = {
            "tracks": self._tracks,
            "metrics": self._metrics,
            "frames": self._frames,
            "communicators": self._communicators,
            "stated": [(*key, value) for key, value in self._stated.items()],
            "facts": [(*key, value) for key, value in self._facts.items()],
            "diagnostics": self._diagnostics.values(),
        }
        tables = {
            table: self._tables[table]
            if table in self._tables
            else table_of_rows(table, rows.get(table, ()))
            for table in SCHEMAS
        }
        self._tables = {}
        tables |= number_operations(tables)
        offset = self.epoch_offset_ns or 0
        run = Run(
            name,
            format_name,
            tables,
            origin_ns=offset,
            wall_clock=self.epoch_offset_ns is not None,
            extent=self.extent,
            stated_elapsed_ns=self.stated_elapsed_ns,
            labels=self.labels,
            world_size=self.world_size,
            synthetic=self.synthetic,
        )
        validate(run)
        check_limits(run, self.source)
        return run.with_origin(offset + self.extent[0]) if self.extent else run
