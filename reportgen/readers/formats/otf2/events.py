"""Decoded events as columns, by kind of record."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.model.columns import Array
from reportgen.readers.formats.otf2.records import LAYOUTS, EventType


@dataclass(frozen=True)
class EventRows:
    """Each row has a `location` (its number in reading order), a `time` in nanoseconds, and a
    `position` that counts all events, one location after another."""

    columns: dict[str, Array]

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def take(self, rows: Array) -> EventRows:
        """By row numbers or by a mask."""
        if rows.dtype == bool:
            if rows.all():
                return self
            rows = np.flatnonzero(rows)
        return EventRows({name: values.take(rows) for name, values in self.columns.items()})

    def having(self, **columns: Array | int) -> EventRows:
        """With more columns; a number fills its column."""
        added = {name: np.broadcast_to(values, len(self)) for name, values in columns.items()}
        return EventRows(self.columns | added)


def concat_rows(parts: Sequence[EventRows]) -> EventRows:
    """Concatenate the parts, keeping the columns that all of them have."""
    names = [name for name in parts[0].columns if all(name in part.columns for part in parts)]
    filled = [part for part in parts if len(part)] or parts[:1]
    if len(filled) == 1:
        return EventRows({name: filled[0][name] for name in names})
    return EventRows({name: np.concatenate([part[name] for part in filled]) for name in names})


def concat_in_file_order(parts: Sequence[EventRows]) -> EventRows:
    """Concatenate the parts, and sort the rows by their position in the files."""
    rows = concat_rows(parts)
    if any(len(part) == len(rows) for part in parts):
        return rows
    return rows.take(np.argsort(rows["position"], kind="stable"))


def no_rows(kind: EventType) -> EventRows:
    fields = [field.partition(":")[0] for field in LAYOUTS[kind].replace("/", "slot").split()]
    return EventRows(
        {name: np.empty(0, np.int64) for name in ("position", "location", "time", *fields)}
    )


@dataclass(frozen=True)
class DecodedEvents:
    """Leaves are among the rows of ENTER, which `opens` tells apart."""

    rows: dict[EventType, EventRows]
    # A row for each location: its `count` of events, its `first` and `last` time, and whether
    # it `is_cut` short.
    locations: EventRows
    repairs: list[str]

    def __getitem__(self, kind: EventType) -> EventRows:
        return self.rows[kind] if kind in self.rows else no_rows(kind)


def no_events(locations: int) -> DecodedEvents:
    columns = {name: np.zeros(locations, np.int64) for name in ("count", "first", "last")}
    return DecodedEvents({}, EventRows(columns | {"is_cut": np.zeros(locations, bool)}), [])


def concat_events(shards: Sequence[DecodedEvents]) -> DecodedEvents:
    parts: dict[EventType, list[EventRows]] = {}
    locations = positions = 0
    for shard in shards:
        for kind, rows in shard.rows.items():
            rows.columns["location"] += locations
            rows.columns["position"] += positions
            parts.setdefault(kind, []).append(rows)
        shard.rows.clear()
        locations += len(shard.locations)
        positions += int(shard.locations["count"].sum())
    return DecodedEvents(
        {kind: concat_rows(parts.pop(kind)) for kind in list(parts)},
        concat_rows([shard.locations for shard in shards]),
        [repair for shard in shards for repair in shard.repairs],
    )
