"""Decoded events as columns, by kind of record."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.model.columns import Array
from reportgen.readers.otf2.records import LAYOUTS, Event


@dataclass(frozen=True)
class Rows:
    """Each row has a `location` (its number in reading order), a `time` in nanoseconds, and a
    `position` that counts all events, one location after another."""

    columns: dict[str, Array]

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def take(self, rows: Array) -> Rows:
        """By row numbers or by a mask."""
        if rows.dtype == bool:
            if rows.all():
                return self
            rows = np.flatnonzero(rows)
        return Rows({name: values.take(rows) for name, values in self.columns.items()})

    def having(self, **columns: Array | int) -> Rows:
        """With more columns; a number fills its column."""
        added = {name: np.broadcast_to(values, len(self)) for name, values in columns.items()}
        return Rows(self.columns | added)


def joined(parts: Sequence[Rows]) -> Rows:
    """One after another, with the columns that all of them have."""
    names = [name for name in parts[0].columns if all(name in part.columns for part in parts)]
    filled = [part for part in parts if len(part)] or parts[:1]
    if len(filled) == 1:
        return Rows({name: filled[0][name] for name in names})
    return Rows({name: np.concatenate([part[name] for part in filled]) for name in names})


def in_order(parts: Sequence[Rows]) -> Rows:
    """The same, in the order of the files."""
    rows = joined(parts)
    if any(len(part) == len(rows) for part in parts):
        return rows
    return rows.take(np.argsort(rows["position"], kind="stable"))


def no_rows(kind: Event) -> Rows:
    fields = [field.partition(":")[0] for field in LAYOUTS[kind].replace("/", "slot").split()]
    return Rows({name: np.empty(0, np.int64) for name in ("position", "location", "time", *fields)})


@dataclass(frozen=True)
class Events:
    """Leaves are among the rows of ENTER, which `opens` tells apart."""

    rows: dict[Event, Rows]
    # A row for each location: its `count` of events, its `first` and `last` time, and whether
    # it `is_cut` short.
    locations: Rows
    repairs: list[str]

    def __getitem__(self, kind: Event) -> Rows:
        return self.rows[kind] if kind in self.rows else no_rows(kind)


def no_events(locations: int) -> Events:
    columns = {name: np.zeros(locations, np.int64) for name in ("count", "first", "last")}
    return Events({}, Rows(columns | {"is_cut": np.zeros(locations, bool)}), [])


def concatenated(shards: Sequence[Events]) -> Events:
    parts: dict[Event, list[Rows]] = {}
    locations = positions = 0
    for shard in shards:
        for kind, rows in shard.rows.items():
            rows.columns["location"] += locations
            rows.columns["position"] += positions
            parts.setdefault(kind, []).append(rows)
        shard.rows.clear()
        locations += len(shard.locations)
        positions += int(shard.locations["count"].sum())
    return Events(
        {kind: joined(parts.pop(kind)) for kind in list(parts)},
        joined([shard.locations for shard in shards]),
        [repair for shard in shards for repair in shard.repairs],
    )
