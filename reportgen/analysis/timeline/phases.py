"""How the threads of an MPI or OpenMP run divide their time between operation classes."""

import numpy as np

from reportgen.analysis.core.call_tree import OPS
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.model.columns import Array, Columns, column, follow, group_slices
from reportgen.model.intervals import time_per_bin
from reportgen.model.operations import Op
from reportgen.model.schema import NONE

_COMPUTE = list(OPS).index(Op.COMPUTE)
# In place of a class: time that the viewer can tell from the spans that it has.
_EXACT = len(OPS)
# static/js/timeline/model/phases.js divides by the same.
_WHOLE_SHARE = 100


@cached_per_run
def span_ops(analysis: RunAnalysis) -> Array:
    """The class of each span's call path, or NONE off the threads."""
    tree = analysis.tree
    return follow(follow(column(analysis.run["spans"], "stack"), tree.node_of_stack), tree.op)


def computing_tracks(analysis: RunAnalysis) -> Array:
    """Between its recorded calls, a rank's main thread computes."""
    return analysis.main_threads.to_numpy(np.int64) if analysis.has_mpi else np.empty(0, np.int64)


def _span_intervals(analysis: RunAnalysis, spans: Columns, op: Array) -> Columns:
    """All spans of the run as intervals, each taking its time from the class `above` it."""
    track, start, duration = spans["track"], spans["start"], spans["duration"]
    computes = np.zeros(len(analysis.tracks), bool)
    computes[computing_tracks(analysis)] = True
    parent = column(analysis.run["spans"], "parent")
    outside = np.where(computes, _COMPUTE, NONE).astype(op.dtype)
    above = np.where(parent == NONE, outside[track], op[parent])
    lifetimes = [
        (own, start[rows.start], (start[rows] + duration[rows]).max(), _COMPUTE, NONE)
        for own, rows in group_slices(track)
        if computes[own]
    ]
    # A span of its caller's class changes nothing.
    some = np.flatnonzero(op != above)
    columns = {"track": track[some], "start": start[some], "end": start[some] + duration[some]}
    columns |= {"op": op[some], "above": above[some]}
    extra = np.array(lifetimes, np.int64).reshape(-1, len(columns)).T
    return {
        name: np.append(values, more.astype(values.dtype))
        for (name, values), more in zip(columns.items(), extra, strict=True)
    }


def _time_by_class(intervals: Columns, row: Array, rows: int, edges: Array) -> dict[int, Array]:
    """For each class a matrix of rows by bins. `row` is each interval's, or NONE."""
    # All rows lie one after the other on a single axis, so that one pass serves them.
    first, edges = edges[0], edges - edges[0]
    length = edges[-1]
    all_edges = np.append((np.arange(rows)[:, None] * length + edges[:-1]).ravel(), rows * length)
    op, above = intervals["op"], intervals["above"]
    counts = (row != NONE) & (op != above)
    shift = row * length - first
    start, end = (intervals[side].clip(first, first + length) + shift for side in ("start", "end"))
    result = {}
    for one in np.flatnonzero(np.bincount(op[counts & (op != NONE)])).tolist():
        own = np.flatnonzero(counts & ((op == one) | (above == one)))
        sign = (op.take(own) == one) * 2.0 - 1
        time = time_per_bin(start.take(own), end.take(own), all_edges, sign)
        result[one] = time.reshape(rows, -1)
    return result


def phase_shares(
    analysis: RunAnalysis, tables: dict[str, Columns], row_of_track: Array, edges: Array
) -> dict[int, Array]:
    """For each class, its mean share of the time of each row's tracks in each bin."""
    spans, samples = tables["spans"], tables["samples"]
    intervals = _span_intervals(analysis, spans, span_ops(analysis))
    alone = np.bincount(spans["track"], minlength=len(row_of_track))[samples["track"]] == 0
    sampled = {
        "track": samples["track"],
        "start": samples["start"],
        "end": samples["start"] + samples["duration"],
        "op": analysis.tree.op[samples["node"]],
        "above": np.full(len(alone), NONE, np.int8),
    }
    intervals = {name: np.append(v, sampled[name][alone]) for name, v in intervals.items()}
    members = np.bincount(row_of_track[row_of_track != NONE])
    times = _time_by_class(intervals, row_of_track[intervals["track"]], len(members), edges)
    # Spans that overlap without nesting can add up to more than there is.
    room = np.maximum(members[:, None] * np.diff(edges), sum(times.values()))
    return {op: time / room for op, time in times.items()}


def merged_phases(
    analysis: RunAnalysis, spans: Columns, keep: Array, edges: Array
) -> tuple[Array, Columns]:
    """Which spans lose a callee, and by bin the classes of the time that no other one explains."""
    parent, op = column(analysis.run["spans"], "parent"), span_ops(analysis)
    mixed = np.zeros(len(keep), bool)
    mixed[parent[~keep & (parent != NONE)]] = True
    intervals = _span_intervals(analysis, spans, np.where(keep & ~mixed, _EXACT, op))
    has_merged = np.bincount(spans["track"][~keep & (op != NONE)], minlength=len(analysis.tracks))
    tracks = np.flatnonzero(has_merged)
    row = np.where(has_merged > 0, np.cumsum(has_merged > 0) - 1, NONE)[intervals["track"]]
    times = _time_by_class(intervals, row, len(tracks), edges)
    rest = np.diff(edges) - times.pop(_EXACT, 0)
    room = np.maximum(np.maximum(rest, sum(times.values())), 1)
    shares = np.zeros((len(tracks), len(edges) - 1, len(times)), np.uint8)
    for position, time in enumerate(times.values()):
        shares[:, :, position] = np.rint(_WHOLE_SHARE * time / room)
    rows, bins, classes = np.nonzero(shares)
    return mixed, {
        "track": tracks[rows],
        "bin": bins,
        "op": np.array(list(times), np.int8)[classes],
        "share": shares[rows, bins, classes],
    }
