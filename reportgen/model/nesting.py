"""Which span lies inside which, and who owns each instant.

A span's parent is the latest-started span on its thread that contains it whole. Spans that
overlap without nesting become siblings and keep their full duration; each instant then counts as
self time of the latest-started open span, so self times add up to the time covered.
"""

import numpy as np
import pyarrow as pa

from reportgen.model.columns import (
    Array,
    column,
    follow,
    group_slices,
    make_table,
    order_with_rare_ties,
    row_blocks,
    with_columns,
)
from reportgen.model.schema import NONE
from reportgen.model.trees import distinct_paths, levels


def span_bounds(spans: pa.Table) -> tuple[Array, Array]:
    start = column(spans, "start")
    return start, start + column(spans, "duration")


def find_parents(track: Array, start: Array, end: Array) -> Array:
    """Parents of spans sorted by track, start and longest first."""
    parent = np.arange(len(track), dtype=np.int32) - 1
    parent[1:][track[1:] != track[:-1]] = NONE
    for block in row_blocks(len(track)):
        active = np.flatnonzero(parent[block] != NONE) + block.start
        # An empty span at the very end of another lies outside it.
        reach = np.maximum(end[active], start[active] + 1)
        above = parent[active]
        while len(outside := np.flatnonzero((end.take(above) < reach) & (above != NONE))):
            active, reach = active[outside], reach[outside]
            parent[active] = above = parent.take(above[outside])
    return parent


def span_order(track: Array, start: Array, duration: Array) -> Array:
    """By track, start and longest first."""
    return order_with_rare_ties(track, start, -duration)


def _sort_spans(spans: pa.Table) -> pa.Table:
    """Spans that are in order already are not copied."""
    track, start, duration = (column(spans, name) for name in ("track", "start", "duration"))
    is_longer = (start[1:] == start[:-1]) & (duration[1:] > duration[:-1])
    too_late = (track[1:] == track[:-1]) & ((start[1:] < start[:-1]) | is_longer)
    if not (too_late | (track[1:] < track[:-1])).any():
        return spans
    order = span_order(track, start, duration)
    position = np.empty(len(order), np.int32)
    position[order] = np.arange(len(order))
    spans = spans.take(order)
    return with_columns(spans, parent=follow(column(spans, "parent"), position))


def nest(
    spans: pa.Table, stacks: pa.Table, is_thread: Array, source: str | None = None
) -> tuple[pa.Table, pa.Table]:
    """Sort spans and give those on threads a parent and a stack, which is added to `stacks`.

    Of two equal spans the earlier row is the outer one. Times cannot tell where an empty span
    belongs, so it keeps a parent that it already has on its track.
    """
    spans = _sort_spans(spans)
    track, known, (start, end) = column(spans, "track"), column(spans, "parent"), span_bounds(spans)
    parent = find_parents(track, start, end)
    keeps_parent = np.flatnonzero((start == end) & (known != NONE))
    keeps_parent = keeps_parent[track[known[keeps_parent]] == track[keeps_parent]]
    parent[keeps_parent] = known[keeps_parent]
    del end
    on_thread = is_thread[track]
    parent[~on_thread] = NONE

    paths = distinct_paths(parent, column(spans, "frame"), source)
    offset = len(stacks)
    stack = np.where(on_thread, paths.of_item + offset, NONE)
    above = np.where(paths.parent == NONE, NONE, paths.parent + offset)
    added = make_table("stacks", {"parent": above, "frame": paths.label})
    return with_columns(spans, parent=parent, stack=stack), pa.concat_tables([stacks, added])


def exclusive_ends(track: Array, parent: Array, start: Array, end: Array) -> Array:
    """Each span's end, or the earlier time at which a span that is not inside it takes over."""
    until = end.copy()
    lasts = end > start
    for depth, level in enumerate(levels(parent)):
        rows = level[lasts[level]]
        for block in row_blocks(len(rows) - 1):
            earlier, later = rows[:-1][block], rows[1:][block]
            cut = np.flatnonzero(end[earlier] > start[later])
            cut = cut[track[earlier[cut]] == track[later[cut]]]
            until[earlier[cut]] = start[later[cut]]
        for block in row_blocks(len(rows) if depth else 0):
            inner = rows[block]
            until[inner] = np.minimum(until[inner], until.take(parent[inner]))
    return until


def self_and_overlap(spans: pa.Table) -> tuple[Array, Array]:
    """Per span on a thread: its self time, and the time that it loses to overlapping spans."""
    parent, (start, end) = column(spans, "parent"), span_bounds(spans)
    lost = exclusive_ends(column(spans, "track"), parent, start, end)
    # The last row stands for no parent.
    own = np.zeros(len(parent) + 1, np.int64)
    for block in row_blocks(len(parent)):
        owned = lost[block] - start[block]
        own[block] += owned
        np.subtract.at(own, parent[block], owned)
    return own[:-1], np.subtract(end, lost, out=lost)


def count_overlaps(spans: pa.Table) -> int:
    """How many spans on threads are still open when a span that is not inside them starts."""
    start, end = span_bounds(spans)
    until = exclusive_ends(column(spans, "track"), column(spans, "parent"), start, end)
    return int(((until < end) & (column(spans, "stack") != NONE)).sum())


def span_at(spans: pa.Table, track: Array, time: Array, *, or_next: Array | None = None) -> Array:
    """The innermost span around each point, or NONE. Where `or_next` holds: the next to start."""
    if not len(track):
        return np.empty(0, np.int32)
    span_track, parent, start, duration = (
        column(spans, name) for name in ("track", "parent", "start", "duration")
    )
    found = np.full(len(track), NONE, np.int32)
    order = np.argsort(track, kind="stable")
    for key, group in group_slices(track[order]):
        points = order[group]
        # With keys of another type, numpy would convert the whole column for each track.
        low, high = span_track.searchsorted(np.array([key, key + 1], span_track.dtype))
        index = low + np.searchsorted(start[low:high], time[points], "right") - 1
        found[points] = np.where(index >= low, index, NONE)
        if or_next is not None:
            points = points[or_next[points]]
            index = low + np.searchsorted(start[low:high], time[points], "left")
            found[points] = np.where(index < high, index, NONE)
    active = np.flatnonzero(found != NONE)
    while len(active := active[duration[found[active]] < time[active] - start[found[active]]]):
        rows = found[active]
        # An empty span may belong before the one that starts with it, but is sorted after that.
        is_empty = (duration[rows] == 0) & (rows > 0) & (span_track[rows - 1] == track[active])
        found[active] = np.where(is_empty, rows - 1, parent[rows])
        active = active[found[active] != NONE]
    return found
