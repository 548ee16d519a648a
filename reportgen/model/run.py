"""One execution of a program, as a set of tables."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.model.columns import Array, column, follow, table_of_rows, with_columns
from reportgen.model.operations import Op
from reportgen.model.schema import NONE, NS_PER_S, Level, RunState, TrackKind, is_time

if TYPE_CHECKING:
    from reportgen.model.reduction.parts import FoldedPart


@dataclass(frozen=True, eq=False)
class Run:
    """What the input files recorded of one execution. Pass it on to `analyse`."""

    name: str
    format: str
    tables: Mapping[str, pa.Table] = field(repr=False)
    # The recording clock's reading at time 0: nanoseconds since 1970 if `wall_clock` is set.
    origin_ns: int = 0
    wall_clock: bool = False
    # The first and last time, or None where the input has no timestamps.
    extent: tuple[int, int] | None = None
    # The run's length, where an input without timestamps states it.
    stated_elapsed_ns: int | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    world_size: int | None = None
    synthetic: bool = False
    # The files behind it, which no output may overwrite.
    paths: tuple[Path, ...] = ()
    # The files with the spans that a very large run has folded.
    parts: tuple[FoldedPart, ...] = field(default=(), repr=False)
    # What one report shows in place of a name that says nothing. It is not stored.
    alias: str = field(default="", repr=False)

    @property
    def title(self) -> str:
        return self.alias or self.name

    def __getitem__(self, table: str) -> pa.Table:
        return self.tables[table]

    def with_tables(self, **tables: pa.Table) -> Run:
        return replace(self, tables={**self.tables, **tables})

    def without_folded(self) -> Run:
        return replace(self.with_tables(folds=self["folds"][:0]), parts=())

    def with_diagnostic(
        self,
        level: Level,
        source: str,
        message: str,
        count: int = 1,
        *,
        state: RunState | None = None,
    ) -> Run:
        values = (level, source, None, None, message, count, False, state)
        row = table_of_rows("diagnostics", [values])
        return self.with_tables(diagnostics=pa.concat_tables([self["diagnostics"], row]))

    def with_origin(self, origin_ns: int) -> Run:
        """The same events, counted from another reading of the clock."""
        shift = self.origin_ns - origin_ns
        if not shift:
            return self
        tables = {
            name: with_columns(
                table, **{f.name: pc.add(table[f.name], shift) for f in table.schema if is_time(f)}
            )
            for name, table in self.tables.items()
            if len(table)
        }
        extent = self.extent and (self.extent[0] + shift, self.extent[1] + shift)
        return replace(self.with_tables(**tables), origin_ns=origin_ns, extent=extent)

    @property
    def elapsed_s(self) -> float | None:
        length = self.extent[1] - self.extent[0] if self.extent else self.stated_elapsed_ns
        return None if length is None else length / NS_PER_S

    @cached_property
    def ranks(self) -> list[int]:
        return sorted({rank for rank in self["tracks"]["rank"].to_pylist() if rank is not None})

    @property
    def is_pooled(self) -> bool:
        """Whether the values of several ranks were recorded only as their sum."""
        return (self.world_size or 0) > 1 and not self.ranks

    @property
    def rank_count(self) -> int:
        return len(self.ranks) or self.world_size or 0

    @cached_property
    def stated_totals(self) -> dict[str, float]:
        """What the producer states of the whole run and all processes, by key."""
        rows = self["stated"].to_pylist()
        return {r["key"]: r["value"] for r in rows if (r["track"], r["region"]) == (NONE, "")}

    def tracks_of(self, *kinds: TrackKind) -> Array:
        """True for each track of one of these kinds."""
        position, names = self._track_kinds
        result: Array = np.array([name in kinds for name in names], bool)[position]
        return result

    @cached_property
    def _track_kinds(self) -> tuple[Array, Array]:
        return pd.factorize(column(self["tracks"], "kind"))

    @cached_property
    def function_ops(self) -> Array:
        """Each function's operation class, as its position in `Op`."""
        found = pc.index_in(self["functions"]["op"], pa.array([*Op]))
        positions: Array = found.fill_null([*Op].index(Op.COMPUTE)).to_numpy()
        return positions.astype(np.int8)

    def functions_of(self, *ops: Op) -> Array:
        """True for each function of one of these operation classes."""
        result: Array = np.array([op in ops for op in Op])[self.function_ops]
        return result

    def ancestor(self, kind: TrackKind) -> Array:
        """For each track, itself or the nearest track above it of this kind, or NONE."""
        found = np.where(self.tracks_of(kind), np.arange(len(self["tracks"])), NONE)
        for track, parent in enumerate(column(self["tracks"], "parent").tolist()):
            if found[track] == NONE and parent != NONE:
                found[track] = found[parent]
        return found

    def spans_on(self, *kinds: TrackKind) -> Array:
        """True for each span on a track of one of these kinds."""
        result: Array = self.tracks_of(*kinds)[column(self["spans"], "track")]
        return result

    @cached_property
    def span_functions(self) -> Array:
        return follow(column(self["spans"], "frame"), column(self["frames"], "function"))

    @cached_property
    def sampled_functions(self) -> Array:
        """True for the functions whose spans were made from samples, and so are no calls."""
        frames, found = self["frames"], np.zeros(len(self["functions"]), bool)
        found[column(frames, "function")[column(frames, "sampled", False)]] = True
        return found

    @cached_property
    def stack_functions(self) -> Array:
        """The innermost function of each stack."""
        return follow(column(self["stacks"], "frame"), column(self["frames"], "function"))
