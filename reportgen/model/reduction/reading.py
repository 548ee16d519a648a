"""Reading the spans that are folded."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from reportgen.model.columns import Array, column, follow, make_table, with_columns
from reportgen.model.launches import calls_by_correlation
from reportgen.model.nesting import find_parents, span_at, span_bounds, span_order
from reportgen.model.reduction import fold_frames, fold_functions
from reportgen.model.reduction.parts import FoldedPart, PartBatch
from reportgen.model.run import Run
from reportgen.model.schema import NONE, SCHEMAS, referenced_table


class FoldedCalls(NamedTuple):
    """Spans on threads, in their usual order. None overlaps another without holding it whole."""

    track: Array
    start: Array
    end: Array
    stack: Array
    function: Array
    # NONE for an outermost call.
    caller: Array


def links_to_spans() -> Iterator[tuple[str, str]]:
    """The table and column of each reference to a span, other than that to its parent."""
    for name, schema in SCHEMAS.items():
        if name != "spans":
            yield from ((name, f.name) for f in schema if referenced_table(f) == "spans")


def with_spans(run: Run, spans: pa.Table, new_rows: Array) -> Run:
    """The run with another table of spans, in which its own have these rows."""
    tables = {"spans": spans}
    for name, link in links_to_spans():
        if len(run[name]):
            rows = follow(column(run[name], link), new_rows)
            tables[name] = with_columns(tables.get(name, run[name]), **{link: rows})
    return run.with_tables(**tables)


def parts_with_rows(run: Run) -> Iterator[tuple[FoldedPart, slice]]:
    """Each part with its rows of `folds`."""
    first = 0
    for part in run.parts:
        yield part, slice(first, first + part.folds)
        first += part.folds


def part_batches(run: Run, part: FoldedPart, rows: slice) -> Iterator[PartBatch]:
    """A part's spans, with rows of the whole table `folds` and with the run's times."""
    zero = column(run["folds"], "zero")
    for batch in part.batches():
        fold = batch.fold + rows.start
        yield batch._replace(fold=fold, start=batch.start + zero[fold])


def folded_batches(run: Run, wanted: Array) -> Iterator[PartBatch]:
    """Yields the spans of the rows of `folds` that are True, in batches of a bounded size."""
    for part, rows in parts_with_rows(run):
        if wanted[rows].all():
            yield from part_batches(run, part, rows)
        elif wanted[rows].any():
            chosen = (batch.only(wanted[batch.fold]) for batch in part_batches(run, part, rows))
            yield from (batch for batch in chosen if len(batch.fold))


def folded_calls(run: Run, *, only_outermost: bool = False) -> Iterator[FoldedCalls]:
    if not run.parts:
        return
    track, stack = (column(run["folds"], name) for name in ("track", "stack"))
    function = follow(stack, run.stack_functions)
    caller = follow(follow(stack, column(run["stacks"], "parent")), run.stack_functions)
    wanted = (stack != NONE) & ((caller == NONE) | (not only_outermost))
    for fold, start, duration, _ in folded_batches(run, wanted):
        about = stack[fold], function[fold], caller[fold]
        yield FoldedCalls(track[fold], start, start + duration, *about)


def stack_at(run: Run, track: Array, time: Array) -> Array:
    """The stack of the innermost span around each point, or NONE."""
    spans = run["spans"]
    found = span_at(spans, track, time)
    stack = follow(found, column(spans, "stack"))
    if not run.parts:
        return stack
    start, end = (follow(found, times, np.iinfo(np.int64).min) for times in span_bounds(spans))
    for batch in folded_calls(run):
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


def _as_spans(run: Run, batch: PartBatch) -> pa.Table:
    rows = slice(int(batch.fold.min()), int(batch.fold.max()) + 1)
    folds, own = run["folds"][rows], batch.fold - rows.start
    columns = {name: column(folds, name)[own] for name in ("track", "stack", "args")}
    columns |= {"start": batch.start, "duration": batch.duration}
    columns |= {"frame": fold_frames(run, rows)[own], "unfinished": np.zeros(len(own), bool)}
    spans = with_columns(make_table("spans", columns), correlation=batch.correlation)
    has_bytes = folds["bytes"].null_count < len(folds)
    return with_columns(spans, bytes=folds["bytes"].take(own)) if has_bytes else spans


def with_folded(run: Run, batches: Iterable[PartBatch]) -> Run:
    """The run with these folded spans, and their launches, in its own tables and without others."""
    kept, is_launched = run["spans"], column(run["folds"], "launched", False)
    tables, launched = [kept], [np.zeros(len(kept), bool)]
    for batch in batches:
        tables.append(_as_spans(run, batch))
        launched.append(is_launched[batch.fold].astype(bool))
    spans = pa.concat_tables(tables).combine_chunks()
    del tables
    # Of equal spans the kept ones come first, as `fold` has seen to.
    order = span_order(*(column(spans, name) for name in ("track", "start", "duration")))
    spans = spans.take(order)
    new_rows = np.empty(len(order), np.int32)
    new_rows[order] = np.arange(len(order), dtype=np.int32)
    new_rows = new_rows[: len(kept)]
    parent = find_parents(column(spans, "track"), *span_bounds(spans))
    parent[column(spans, "stack") == NONE] = NONE
    parent[new_rows] = follow(column(kept, "parent"), new_rows)
    run = with_spans(run.without_folded(), with_columns(spans, parent=parent), new_rows)
    return _with_launches(run, np.flatnonzero(np.concatenate(launched)[order]))


def _with_launches(run: Run, work: Array) -> Run:
    if not len(work):
        return run
    call = calls_by_correlation(run, work)
    # A window may have left the call out.
    links = {"source": call[call != NONE], "target": work[call != NONE]}
    flows = make_table("flows", links | {"kind": pa.repeat("launch", len(links["source"]))})
    return run.with_tables(flows=pa.concat_tables([run["flows"], flows]))


def with_spans_of(run: Run, functions: Array) -> Run:
    """Adds these functions' folded spans, for look-up only: their callers may be missing."""
    if not run.parts or not (wanted := functions[fold_functions(run)]).any():
        return run
    return with_folded(run, folded_batches(run, wanted))


def unfold(run: Run) -> Run:
    """Returns the run with every span in memory."""
    everything = np.ones(len(run["folds"]), bool)
    return with_folded(run, folded_batches(run, everything)) if run.parts else run
