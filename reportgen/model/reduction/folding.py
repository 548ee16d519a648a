"""Which spans leave memory, and when they come back."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.model.ccl import PYTORCH_STEP, has_library_collectives
from reportgen.model.columns import (
    Array,
    column,
    first_rows,
    follow,
    make_table,
    not_null,
    with_columns,
)
from reportgen.model.nesting import exclusive_ends, span_bounds
from reportgen.model.openmp_constructs import construct_of
from reportgen.model.operations import OPENMP_OPS, Op
from reportgen.model.reduction import span_count
from reportgen.model.reduction.parts import FoldedPart, write_part
from reportgen.model.reduction.reading import all_spans
from reportgen.model.run import Run
from reportgen.model.schema import NONE, SCHEMAS, TrackKind, referenced_table
from reportgen.model.trees import levels, renumber

# A run with no more spans than this is held in memory, even if it was read in folded shards.
MAX_UNFOLDED_SPANS = 5_000_000


def _links_to_spans() -> Iterator[tuple[str, str]]:
    for name, schema in SCHEMAS.items():
        if name != "spans":
            yield from ((name, f.name) for f in schema if referenced_table(f) == "spans")


def _with_spans(run: Run, spans: pa.Table, new_rows: Array) -> Run:
    tables = {"spans": spans}
    for name, link in _links_to_spans():
        rows = follow(column(run[name], link), new_rows)
        tables[name] = with_columns(tables.get(name, run[name]), **{link: rows})
    return run.with_tables(**tables)


def can_fold(run: Run) -> bool:
    """False for runs with devices, OpenMP or counters per call, which need every span."""
    if len(run["regions"]) or len(run["span_values"]) or run.tracks_of(TrackKind.DEVICE).any():
        return False
    about = zip(
        *(run["functions"][key].to_pylist() for key in ("name", "module", "op")), strict=True
    )
    return not has_library_collectives(run) and not any(
        op in OPENMP_OPS
        or op in (Op.DEVICE_API, Op.DEVICE_WAIT)
        or name.startswith(PYTORCH_STEP)
        or construct_of(name, module)
        or construct_of(name)
        for name, module, op in about
    )


def _plain_stacks(run: Run) -> Array:
    """True for the call paths that are computation from end to end."""
    parent = column(run["stacks"], "parent")
    plain: Array = (column(run["functions"], "op") == Op.COMPUTE)[run.stack_functions]
    for stacks in levels(parent)[1:]:
        plain[stacks] &= plain[parent[stacks]]
    return plain


def _unfoldable_spans(run: Run) -> Array:
    """True for the spans of which analyses need more than the call path and time."""
    spans = run["spans"]
    track, parent, (start, end) = (
        column(spans, "track"),
        column(spans, "parent"),
        span_bounds(spans),
    )
    stays: Array = ~follow(column(spans, "stack"), _plain_stacks(run), False)
    # The outermost spans tell when a thread was traced, and times cannot place an empty one.
    stays |= (parent == NONE) | (start == end) | column(spans, "unfinished", False)
    for name in ("correlation", "cpu_time", "bytes"):
        stays |= not_null(spans, name)
    # Where spans overlap, a parent's self time is no longer its length without its children's.
    stays |= np.isin(track, np.unique(track[exclusive_ends(track, parent, start, end) < end]))
    for name, link in _links_to_spans():
        rows = column(run[name], link)
        stays[rows[rows != NONE]] = True
    return stays


def _fold_groups(spans: pa.Table, rows: Array) -> tuple[Array, Array]:
    """A number for each track, stack and arguments, and the first of `rows` that has each."""
    group = np.zeros(len(rows), np.int64)
    for name in ("track", "stack", "args"):
        group = pd.factorize((group << 32) + column(spans, name)[rows] + 1)[0]
    return group, rows[first_rows(group)]


def _spans_to_keep(run: Run, longest: int) -> Array:
    spans, keep = run["spans"], _unfoldable_spans(run)
    # Every path shows in the timeline, and arguments that are never repeated make no fold.
    keep[_fold_groups(spans, np.flatnonzero(~keep))[1]] = True
    rest = np.flatnonzero(~keep)
    if len(rest) <= longest:
        return np.ones(len(spans), bool)
    duration = column(spans, "duration")[rest]
    keep[rest[duration > np.partition(duration, -longest - 1)[-longest - 1]]] = True
    parent = column(spans, "parent")
    rows = np.flatnonzero(keep)
    while len(rows):
        rows = np.unique(parent[rows])
        rows = rows[~follow(rows, keep, True)]
        keep[rows] = True
    return keep


def fold(run: Run, folder: Path, longest: int) -> Run:
    """The run with its plain calls, but for the `longest` few, in a part in this folder."""
    if not len(run["spans"]) or not can_fold(run) or (keep := _spans_to_keep(run, longest)).all():
        return run
    spans, rows = run["spans"], np.flatnonzero(~keep)
    group, firsts = _fold_groups(spans, rows)
    start, duration = (column(spans, name)[rows] for name in ("start", "duration"))
    total = np.zeros(len(firsts), np.int64)
    np.add.at(total, group, duration)
    columns = {name: column(spans, name)[firsts] for name in ("track", "stack", "args")}
    columns |= {"zero": np.zeros_like(total), "count": np.bincount(group), "total": total}
    part = FoldedPart(write_part(folder, group, start, duration), len(firsts))
    new_rows = renumber(np.arange(len(spans)), keep)
    spans = with_columns(spans, parent=follow(column(spans, "parent"), new_rows)).filter(keep)
    run = _with_spans(run, spans, new_rows).with_tables(folds=make_table("folds", columns))
    return replace(run, parts=(part,))


def without_folded(run: Run) -> Run:
    return replace(run.with_tables(folds=run["folds"][:0]), parts=())


def unfold(run: Run) -> Run:
    """Returns the run with every span in memory."""
    return without_folded(_with_spans(run, *all_spans(run))) if run.parts else run


def unfold_unless_large(run: Run) -> Run:
    """A run of shards stays folded only if it is large, and if all of them could be folded."""
    return run if span_count(run) > MAX_UNFOLDED_SPANS and can_fold(run) else unfold(run)
