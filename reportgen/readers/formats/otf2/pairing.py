"""Matches begin and end records: by nesting, by a shared id, or by time."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.model.columns import Array, follow
from reportgen.model.schema import NONE
from reportgen.readers.formats.otf2.events import EventRows, concat_rows


@dataclass(frozen=True)
class NestedIntervals:
    """Nested intervals, numbered in the order in which they open."""

    records: EventRows
    # For each interval: the record that opens it, the one that closes it or NONE, its parent.
    opener: Array
    closer: Array
    parent: Array
    # For each record: the innermost interval that is open after it.
    current: Array
    # Records that close nothing.
    strays: Array

    def around(self, rows: EventRows) -> Array:
        """The innermost interval that is open at each of these events, or NONE."""
        if not (len(self.records) and len(rows)):
            return np.full(len(rows), NONE, np.int32)
        before = np.searchsorted(self.records["position"], rows["position"], "right") - 1
        is_own = (before >= 0) & (self.records["location"].take(before) == rows["location"])
        return np.where(is_own, self.current.take(before), NONE)

    def ends(self, last_times: Array) -> Array:
        """What is never closed lasts until its location's last event."""
        end: Array = self.records["time"].take(self.closer)
        still_open = np.flatnonzero(self.closer == NONE)
        end[still_open] = last_times[self.records["location"][self.opener[still_open]]]
        return end


def _depths(location: Array, opens: Array) -> tuple[Array, Array]:
    """The depth after each record, and the records that would take it below zero."""
    step = opens.astype(np.int32) * 2 - 1
    firsts = np.flatnonzero(location[1:] != location[:-1]) + 1
    if len(firsts):
        step[firsts] -= np.add.reduceat(step, np.append(0, firsts), dtype=np.int32)[:-1]
    depth = step.cumsum(dtype=np.int32)
    strays = [np.empty(0, np.int64)]
    for key in np.unique(location[depth < 0]):
        low, high = np.searchsorted(location, [key, key + 1])
        lowest = np.minimum(np.minimum.accumulate(depth[low:high]), 0)
        depth[low:high] -= lowest
        strays.append(low + np.flatnonzero(np.diff(lowest, prepend=0)))
    return depth, np.concatenate(strays)


def nest_records(records: EventRows) -> NestedIntervals:
    """Pair the records for which `opens` holds with the others, whatever they name."""
    opens = records["opens"]
    depth, strays = _depths(records["location"], opens)
    level = depth + ~opens
    level[strays] = 0
    # On one level, each record that opens is followed by the one that closes it.
    order = np.argsort(level.astype(np.min_scalar_type(level.max(initial=0))), kind="stable")
    opens_in_order = opens.take(order)
    slots = np.flatnonzero(opens_in_order)
    opening = order.take(slots)
    is_closed = ~np.append(opens_in_order, True).take(slots + 1)
    closing = np.where(is_closed, order.take(slots + 1, mode="clip"), NONE)

    current = opens.cumsum(dtype=np.int32) - 1
    number = current.take(opening)
    key = level.take(opening).astype(np.int64) * len(opens) + opening
    above = follow(np.searchsorted(key, key - len(opens)) - 1, number)
    closer, parent = np.empty_like(closing), np.empty_like(number)
    closer[number], parent[number] = closing, above
    current[closing[is_closed]] = above[is_closed]
    current[strays] = NONE
    return NestedIntervals(records, np.flatnonzero(opens), closer, parent, current, strays)


def _next_end(is_end: Array, keys: list[Array]) -> tuple[Array, Array]:
    """Starts that an end follows among the rows with their keys, and those ends."""
    order = np.lexsort(keys[::-1])
    ending = is_end.take(order)
    slots = np.flatnonzero(~ending[:-1] & ending[1:])
    start, end = order.take(slots), order.take(slots + 1)
    same = np.all([key.take(start) == key.take(end) for key in keys[:-1]], axis=0)
    return start[same], end[same]


def match_ends(starts: EventRows, ends: EventRows, process_of: Array, *names: str) -> Array:
    """For each start, the row of the end with the same id in these columns, or NONE.

    An id may be used again once it has ended, and another thread of the process may end it.
    """
    found = np.full(len(starts), NONE, np.int64)
    if not (len(starts) and len(ends)):
        return found
    wanted = ("location", "position", "time", *names)
    rows = concat_rows(
        [EventRows({name: part[name] for name in wanted}) for part in (starts, ends)]
    )
    is_end = np.arange(len(rows)) >= len(starts)
    keys = [rows["location"], *(rows[name] for name in names), rows["position"]]
    start, end = _next_end(is_end, keys)
    found[start] = end - len(starts)

    is_left = np.ones(len(rows), bool)
    is_left[start] = is_left[end] = False
    left = np.flatnonzero(is_left)
    rows = rows.take(left)
    keys = [process_of[rows["location"]], *(rows[name] for name in names), rows["time"]]
    start, end = _next_end(is_end[left], keys)
    found[left[start]] = left[end] - len(starts)
    return found


def invert_matches(found: Array, count: int) -> Array:
    """Invert the result of `match_ends`: for each of `count` ends, its start or NONE."""
    starts = np.full(count + 1, NONE, np.int64)
    starts[found] = np.arange(len(found))
    return starts[:-1]


def latest_before(rows: EventRows, candidates: EventRows, *names: str) -> Array:
    """For each row, the last candidate up to its time that agrees in these columns, or NONE."""

    def by_time(part: EventRows, label: str) -> pd.DataFrame:
        columns = {name: part[name].astype(np.int64) for name in ("time", *names)}
        frame = pd.DataFrame(columns | {label: np.arange(len(part))})
        return frame.sort_values("time", kind="stable")

    pairs = pd.merge_asof(
        by_time(rows, "row"), by_time(candidates, "found"), on="time", by=list(names)
    )
    found = np.empty(len(rows), np.int64)
    found[pairs["row"].to_numpy()] = pairs["found"].fillna(NONE).to_numpy(np.int64)
    return found
