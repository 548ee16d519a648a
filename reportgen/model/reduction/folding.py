"""Which spans leave memory, and when they come back."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from reportgen.model.columns import (
    Array,
    column,
    first_rows,
    follow,
    group_slices,
    joint_key,
    make_table,
    not_null,
    with_columns,
)
from reportgen.model.launches import calls_by_correlation
from reportgen.model.nesting import exclusive_ends, find_parents, span_bounds
from reportgen.model.openmp_constructs import construct_of
from reportgen.model.operations import MPI_OPS, OPENMP_OPS, PGAS_OPS, Op
from reportgen.model.reduction import span_count
from reportgen.model.reduction.parts import FoldedPart, PartBatch, write_part
from reportgen.model.reduction.reading import links_to_spans, unfold, with_spans
from reportgen.model.run import Run
from reportgen.model.schema import NONE, TrackKind
from reportgen.model.trees import depths, levels, renumber

# A run with no more spans than this is held in memory, even if it was read in folded shards.
MAX_UNFOLDED_SPANS = 2_000_000

_PLAIN_OPS = (Op.COMPUTE, Op.ANNOTATION, Op.DEVICE_API)


def can_fold(run: Run) -> bool:
    """False for runs with counters per call, which need every span."""
    return not len(run["span_values"])


def _plain_stacks(run: Run) -> Array:
    """True for the paths that end in a plain call, and lead through no wait, I/O or MPI call."""
    functions, parent = run["functions"], column(run["stacks"], "parent")
    ops = column(functions, "op")
    is_plain = np.isin(ops, _PLAIN_OPS)
    leads_on = (is_plain | np.isin(ops, [*OPENMP_OPS, Op.COMMUNICATION]))[run.stack_functions]
    for stacks in levels(parent)[1:]:
        leads_on[stacks] &= leads_on[parent[stacks]]
    if run.tracks_of(TrackKind.STREAM).any() and not np.isin(ops, list(MPI_OPS | PGAS_OPS)).any():
        # These only enqueue a collective.
        is_plain |= ops == Op.COMMUNICATION
    about = zip(*(functions[key].to_pylist() for key in ("name", "module")), strict=True)
    is_plain &= np.array([not (construct_of(*one) or construct_of(one[0])) for one in about], bool)
    plain: Array = leads_on & is_plain[run.stack_functions]
    return plain


def _misplaced_calls(run: Run) -> Array:
    """True for the spans on threads whose parent or self time their own times do not tell."""
    spans = run["spans"]
    track, parent = column(spans, "track"), column(spans, "parent")
    start, end = span_bounds(spans)
    until = exclusive_ends(track, parent, start, end)
    misplaced: Array = (until < end) | (parent != find_parents(track, start, end))
    # Where spans overlap, those that take the time over decide the self time of the others.
    cut = np.flatnonzero(until < end)
    for own, part in group_slices(track[cut]):
        low, high = track.searchsorted(np.array([own, own + 1], track.dtype))
        first, last = (start[low:high].searchsorted(t[cut[part]]) for t in (until, end))
        steps = np.bincount(first, minlength=high - low + 1)
        steps -= np.bincount(last, minlength=high - low + 1)
        misplaced[low:high] |= np.cumsum(steps)[:-1] > 0
    return misplaced


def _foldable_launches(run: Run) -> Array:
    """True for the flows that need no row, since the correlation of their ends tells them."""
    flows = run["flows"]
    source, target = column(flows, "source"), column(flows, "target")
    is_launch: Array = pc.equal(flows["kind"], "launch").fill_null(False).to_numpy().copy()
    is_launch &= (source != NONE) & follow(target, run.spans_on(TrackKind.STREAM), False)
    is_launch[is_launch] = calls_by_correlation(run, target[is_launch]) == source[is_launch]
    return is_launch


def _unfoldable_spans(run: Run, launches: Array) -> Array:
    """True for the spans of which analyses need more than a part and `folds` hold."""
    spans, on_stream = run["spans"], run.spans_on(TrackKind.STREAM)
    is_plain = follow(column(spans, "stack"), _plain_stacks(run), False)
    stays: Array = ~on_stream & (~is_plain | not_null(spans, "bytes") | _misplaced_calls(run))
    stays |= column(spans, "unfinished", False) | not_null(spans, "cpu_time")
    if not on_stream.any():
        # They show when a thread was traced. Beside a device, most calls may be outermost.
        stays |= column(spans, "parent") == NONE
    # These tell how long each track was recorded.
    end = span_bounds(spans)[1]
    for _, rows in group_slices(column(spans, "track")):
        stays[[rows.start, rows.start + end[rows].argmax()]] = True
    for name, link in links_to_spans():
        linked = column(run[name], link)[~launches if name == "flows" else slice(None)]
        stays[linked[linked != NONE]] = True
    return stays


def _spans_to_keep(run: Run, launches: Array, group: Array, longest: int) -> Array:
    spans, keep = run["spans"], _unfoldable_spans(run, launches)
    if len(firsts := first_rows(group)) <= longest:
        # There is room for every path to show in the timeline.
        keep[firsts] = True
    rest = np.flatnonzero(~keep)
    if len(rest) <= longest:
        return np.ones(len(spans), bool)
    # A span keeps its launch, its caller, and an equal span before it, so that their order lasts.
    needs = column(spans, "parent").copy()
    source, target = (column(run["flows"], end)[launches] for end in ("source", "target"))
    needs[target] = source
    # The callers of a long call are long too, but those of a long kernel take room of their own.
    room = np.ones(len(spans), np.int32)
    room[target] += 1 + depths(column(run["stacks"], "parent"))[column(spans, "stack")[source]]
    duration = column(spans, "duration")
    rest = rest[duration[rest] > np.partition(duration[rest], -longest - 1)[-longest - 1]]
    rest = rest[np.argsort(-duration[rest], kind="stable")]
    keep[rest[np.cumsum(room[rest]) <= longest]] = True
    is_tied = np.zeros(len(spans), bool)
    is_tied[1:] = np.all(
        [np.diff(column(spans, n)) == 0 for n in ("track", "start", "duration")], 0
    )
    rows = np.flatnonzero(keep)
    while len(rows):
        rows = np.union1d(needs[rows], rows[is_tied[rows]] - 1)
        rows = rows[~follow(rows, keep, True)]
        keep[rows] = True
    return keep


def fold(run: Run, folder: Path, longest: int) -> Run:
    """The run with its plain calls and device work, but for the `longest` few, in a part."""
    spans = run["spans"]
    if not len(spans) or not can_fold(run):
        return run
    launches, target = _foldable_launches(run), column(run["flows"], "target")
    is_launched = np.zeros(len(spans), bool)
    is_launched[target[launches]] = True
    keys = [column(spans, name, NONE) for name in ("track", "stack", "frame", "args", "bytes")]
    group = pd.factorize(joint_key(*keys, is_launched))[0]
    if (keep := _spans_to_keep(run, launches, group, longest)).all():
        return run
    rows = np.flatnonzero(~keep)
    group = pd.factorize(group[rows])[0]
    start, duration = (column(spans, name)[rows] for name in ("start", "duration"))
    firsts = rows[first_rows(group)]
    total = np.zeros(len(firsts), np.int64)
    np.add.at(total, group, duration)
    columns = {name: column(spans, name)[firsts] for name in ("track", "stack", "args")}
    columns |= {"zero": np.zeros_like(total), "count": np.bincount(group), "total": total}
    columns["frame"] = np.where(columns["stack"] == NONE, column(spans, "frame")[firsts], NONE)
    columns["launched"] = is_launched[firsts]
    folds = with_columns(make_table("folds", columns), bytes=spans["bytes"].take(firsts))
    batch = PartBatch(group, start, duration, spans["correlation"].take(rows).combine_chunks())
    part = FoldedPart(write_part(folder, [batch]), len(firsts))
    new_rows = renumber(np.arange(len(spans)), keep)
    spans = with_columns(spans, parent=follow(column(spans, "parent"), new_rows)).filter(keep)
    run = run.with_tables(flows=run["flows"].filter(follow(target, keep, True)), folds=folds)
    return replace(with_spans(run, spans, new_rows), parts=(part,))


def unfold_unless_large(run: Run) -> Run:
    """A run of shards stays folded only if it is large, and if all of them could be folded."""
    return run if span_count(run) > MAX_UNFOLDED_SPANS and can_fold(run) else unfold(run)
