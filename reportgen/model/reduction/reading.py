"""Reading the spans that are folded."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from reportgen.model.columns import Array, column, follow, make_table, with_columns
from reportgen.model.nesting import find_parents, nest, span_at, span_bounds
from reportgen.model.reduction.parts import FoldedPart
from reportgen.model.run import Run
from reportgen.model.schema import NONE, TrackKind


class FoldedBatch(NamedTuple):
    """Spans in their usual order. None overlaps another, and each has a caller."""

    fold: Array
    track: Array
    start: Array
    end: Array
    stack: Array
    function: Array
    caller: Array


def batches_by_part(run: Run) -> Iterator[tuple[FoldedPart, slice, Iterator[FoldedBatch]]]:
    """Each part with its rows of `folds` and its spans."""
    track, stack, zero = (column(run["folds"], name) for name in ("track", "stack", "zero"))
    function = run.stack_functions[stack]
    caller = run.stack_functions[column(run["stacks"], "parent")[stack]]

    def batches(part: FoldedPart, first: int) -> Iterator[FoldedBatch]:
        for own, start, duration in part.batches():
            fold = own + first
            time = start + zero[fold]
            about = stack[fold], function[fold], caller[fold]
            yield FoldedBatch(fold, track[fold], time, time + duration, *about)

    first = 0
    for part in run.parts:
        yield part, slice(first, first + part.folds), batches(part, first)
        first += part.folds


def folded_spans(run: Run) -> Iterator[FoldedBatch]:
    """Yields the folded spans in batches of a bounded size."""
    for _, _, batches in batches_by_part(run) if run.parts else ():
        yield from batches


def stack_at(run: Run, track: Array, time: Array) -> Array:
    """The stack of the innermost span around each point, or NONE."""
    spans = run["spans"]
    found = span_at(spans, track, time)
    stack = follow(found, column(spans, "stack"))
    if not run.parts:
        return stack
    start, end = (follow(found, times, np.iinfo(np.int64).min) for times in span_bounds(spans))
    for batch in folded_spans(run):
        points = np.flatnonzero((track >= batch.track[0]) & (track <= batch.track[-1]))
        parent = find_parents(batch.track, batch.start, batch.end)
        columns = {"start": batch.start, "duration": batch.end - batch.start, "parent": parent}
        found = span_at(pa.table({"track": batch.track, **columns}), track[points], time[points])
        points, found = points[found != NONE], found[found != NONE]
        later = batch.start[found] > start[points]
        inner = later | ((batch.start[found] == start[points]) & (batch.end[found] <= end[points]))
        for best, own in ((start, batch.start), (end, batch.end), (stack, batch.stack)):
            best[points[inner]] = own[found[inner]]
    return stack


def all_spans(run: Run, functions: Array | None = None) -> tuple[pa.Table, Array]:
    """The table `spans` with the folded ones, and the rows in it of those that were not.

    With a mask of `functions` only their folded spans are added, so parents may be missing.
    """
    spans = run["spans"]
    tables = [spans]
    for batch in folded_spans(run):
        columns = {"track": batch.track, "start": batch.start, "stack": batch.stack}
        columns["duration"] = batch.end - batch.start
        columns["frame"] = column(run["stacks"], "frame")[batch.stack]
        columns["args"] = column(run["folds"], "args")[batch.fold]
        columns["unfinished"] = np.zeros(len(batch.fold), bool)
        table = make_table("spans", columns)
        tables.append(table if functions is None else table.filter(functions[batch.function]))
    whole = pa.concat_tables(tables).combine_chunks()
    del tables
    stack = column(whole, "stack")
    whole = whole.append_column("old", pa.array(np.arange(len(whole), dtype=np.int32)))
    whole = nest(whole, run["stacks"], run.tracks_of(TrackKind.THREAD))[0]
    old = column(whole, "old")
    new_rows = np.empty(len(old), np.int32)
    new_rows[old] = np.arange(len(old))
    return with_columns(whole.drop_columns("old"), stack=stack[old]), new_rows[: len(spans)]


def with_spans_of(run: Run, functions: Array) -> Run:
    """Adds these functions' folded spans, for look-up only: references to spans break."""
    if not run.parts or not functions[run.stack_functions[column(run["folds"], "stack")]].any():
        return run
    return run.with_tables(spans=all_spans(run, functions)[0])
