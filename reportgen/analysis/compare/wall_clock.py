"""Attribution of a run's wall-clock time to call paths.

Every moment is shared among the threads and streams that work in it. Only when none does is it
charged to those that wait or communicate. So the rank that is late gets the blame, and the parts
add up to the time on the wall, not to a sum over ranks.
"""

import pickle
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from reportgen.analysis.compare.instances import Instances
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.run_shards import RunShard, run_shards
from reportgen.model.columns import Array, column, follow
from reportgen.model.nesting import span_bounds
from reportgen.model.operations import MPI_OPS, PGAS_OPS, WAITING_OPS, Op
from reportgen.model.profile import TIME, Metric
from reportgen.model.reduction import span_sums
from reportgen.model.reduction.parts import ScratchFolder, scratch_error
from reportgen.model.reduction.reading import folded_batches
from reportgen.model.run import Run
from reportgen.model.schema import NONE, NS_PER_S, TrackKind
from reportgen.model.trees import renumber

PASSIVE_OPS = WAITING_OPS | MPI_OPS | PGAS_OPS | {Op.COMMUNICATION, Op.COMMUNICATION_KERNEL}
# So many intervals of a folded run are shared out at a time.
MAX_SLAB_INTERVALS = 500_000
_SAMPLES_PER_SLAB = 500


class _Intervals(NamedTuple):
    start: Array
    end: Array
    parent: Array
    # A node of the tree with devices, or NONE for time outside the recorded functions.
    node: Array

    def between(self, low: int, high: int) -> "_Intervals":
        """Their parts in this stretch of time."""
        keep = (self.start < high) & (self.end > low)
        start, end, parent, node = (values[keep] for values in self)
        return _Intervals(start.clip(low), end.clip(max=high), renumber(parent, keep), node)


def _join(parts: Iterable[_Intervals]) -> _Intervals:
    shifted, count = [], 0
    for part in parts:
        shifted.append(
            part._replace(parent=np.where(part.parent == NONE, NONE, part.parent + count))
        )
        count += len(part.start)
    return _Intervals(*map(np.concatenate, zip(*shifted, strict=True)))


@cached_per_run
def device_functions(analysis: RunAnalysis) -> Array:
    """Kernels and copies, which follow the call tree's nodes as roots of their own."""
    return np.unique(span_sums(analysis.run, TrackKind.STREAM)["function"])


def passive_nodes(analysis: RunAnalysis) -> Array:
    ops = column(analysis.run["functions"], "op")[device_functions(analysis)]
    return np.append(analysis.tree.is_of(*PASSIVE_OPS), np.isin(ops, list(PASSIVE_OPS)))


def wall_seconds(
    analysis: RunAnalysis, metric: Metric | None, elapsed_s: float, instances: Instances | None
) -> Array:
    """Seconds for each node of the call tree, and then for each device function."""
    passive = passive_nodes(analysis)
    is_traced = metric == TIME and len(span_sums(analysis.run, TrackKind.THREAD)["track"]) > 0
    sampled = None if is_traced else _sample_intervals(analysis, metric)
    if not is_traced and sampled is None and metric is not None:
        seconds = _wall_seconds_from_sums(analysis, metric, elapsed_s)
        return np.append(seconds, np.zeros(len(passive) - len(seconds)))

    def parts() -> Iterator[_Intervals]:
        yield from [] if sampled is None else [sampled]
        for shard in run_shards(analysis):
            yield from [_span_intervals(shard)] if is_traced else []
            yield _device_intervals(shard)

    seconds = np.zeros(len(passive))
    for start, end, parent, node in _slabs(analysis.run, parts()):
        own = share_time(start, end, parent, follow(node, passive, False), instances)
        seconds += np.bincount(node + 1, own, len(passive) + 1)[1:] / NS_PER_S
    return seconds


def _slab_edges(run: Run) -> list[int]:
    """Times between which about MAX_SLAB_INTERVALS spans start."""
    step = max(1, MAX_SLAB_INTERVALS // _SAMPLES_PER_SLAB)
    batches = folded_batches(run, np.ones(len(run["folds"]), bool))
    starts = [column(run["spans"], "start")[::step], *(b.start[::step].copy() for b in batches)]
    count = MAX_SLAB_INTERVALS // step
    limits = np.iinfo(np.int64)
    return [
        limits.min,
        *np.unique(np.sort(np.concatenate(starts))[count::count]).tolist(),
        limits.max,
    ]


def _slabs(run: Run, parts: Iterable[_Intervals]) -> Iterator[_Intervals]:
    """All tracks' intervals. Those of a folded run come a stretch of time at a time."""
    if not run.parts:
        yield _join(parts)
        return
    stretches, scratch = (
        list(pairwise(_slab_edges(run))),
        ScratchFolder(run.parts[0].path.parent.parent),
    )
    paths, count = [scratch.path / str(number) for number in range(len(stretches))], 0
    try:
        for part in parts:
            count += 1
            for path, stretch in zip(paths, stretches, strict=True):
                with path.open("ab") as file:
                    pickle.dump(part.between(*stretch), file, pickle.HIGHEST_PROTOCOL)
        for path in paths:
            with path.open("rb") as file:
                slab = _join(pickle.load(file) for _ in range(count))
            yield from [slab] if len(slab.start) else []
    except OSError as error:
        raise scratch_error(scratch.path.parent, error) from error


def share_time(
    start: Array, end: Array, parent: Array, passive: Array, within: Instances | None = None
) -> Array:
    """Each interval's part of the time in which it is the innermost one of its track."""
    limits = [within.start, within.end] if within else []
    edges, place = np.unique(np.concatenate([start, end, *limits]), return_inverse=True)
    first, last = place[: len(start)], place[len(start) : 2 * len(start)]
    left = np.diff(edges).astype(float)
    if within:
        latest = np.searchsorted(within.start, edges[:-1], "right") - 1
        left *= (latest >= 0) & (edges[:-1] < within.end[latest])
    own = np.zeros(len(start))
    for members in (~passive, passive):
        joins = members.astype(float) - follow(parent, members, False)
        steps = np.bincount(first, joins, len(edges)) - np.bincount(last, joins, len(edges))
        count = np.cumsum(steps)[:-1]
        earned = np.append(0, np.cumsum(left * (count > 0) / np.maximum(count, 1)))
        gross = earned[last] - earned[first]
        own[members] = (gross - np.bincount(parent + 1, gross, len(own) + 1)[1:])[members]
        left *= count <= 0
    return np.maximum(own, 0)


def _sample_intervals(analysis: RunAnalysis, metric: Metric | None) -> _Intervals | None:
    run = analysis.run
    scale = analysis.seconds_per_unit
    if metric is None or metric != analysis.primary or not (scale and run.extent):
        return None
    samples = run["samples"]
    time = column(samples, "time", NONE)
    rows = np.flatnonzero(analysis.sample_rows(metric) & (time != NONE))
    if not len(rows):
        return None
    # A sample stands for the time that its period took, up to the moment when it was taken.
    length = column(samples, "weight")[rows] * (1 if metric.unit == "s" else scale * NS_PER_S)
    start = np.maximum(time[rows] - length.astype(np.int64), run.extent[0])
    node = analysis.tree.node_of_stack[column(samples, "stack")[rows]]
    return _Intervals(start, time[rows], np.full(len(rows), NONE), node)


def _span_intervals(shard: RunShard) -> _Intervals:
    analysis, spans = shard.analysis, shard.run["spans"]
    track, stack = column(spans, "track"), column(spans, "stack")
    (start, end), parent = span_bounds(spans), column(spans, "parent")
    node = follow(stack, analysis.tree.node_of_stack)
    end = np.where(stack == NONE, start, end)
    if not analysis.has_mpi:
        return _Intervals(start, end, parent, node)
    # Between its calls a rank computes, even if only the calls were traced.
    mains = np.intersect1d(analysis.main_threads.to_numpy(), track)
    firsts, afters = np.searchsorted(track, mains), np.searchsorted(track, mains, "right")
    lasts = np.array([end[a:b].max() for a, b in zip(firsts, afters, strict=True)], np.int64)
    outer = np.full(len(analysis.tracks), NONE)
    outer[mains] = len(start) + np.arange(len(mains))
    nothing = np.full(len(mains), NONE)
    return _Intervals(
        np.append(start, start[firsts]),
        np.append(end, lasts),
        np.append(np.where(parent == NONE, outer[track], parent), nothing),
        np.append(node, nothing),
    )


def _device_intervals(shard: RunShard) -> _Intervals:
    analysis, run = shard.analysis, shard.run
    rows = np.flatnonzero(run.spans_on(TrackKind.STREAM))
    start, end = (times[rows] for times in span_bounds(run["spans"]))
    node = np.searchsorted(device_functions(analysis), run.span_functions[rows])
    return _Intervals(start, end, np.full(len(rows), NONE), node + len(analysis.tree.parent))


def _wall_seconds_from_sums(analysis: RunAnalysis, metric: Metric, elapsed_s: float) -> Array:
    """Without timestamps: work takes as long as on its slowest thread, and waits fill the rest."""
    tree, run = analysis.tree, analysis.run
    rows = tree.values[metric]
    if metric.unit != "s":
        summed = tree.summed(metric, "self")
        return summed * (elapsed_s / (summed.sum() or 1))
    own = rows["self"].to_numpy() / (run.rank_count if run.is_pooled else 1)
    covered = min(elapsed_s, np.bincount(rows["track"], own).max())
    slowest = np.zeros(len(tree.parent))
    np.maximum.at(slowest, rows["node"].to_numpy(), own)
    passive = tree.is_of(*PASSIVE_OPS)
    work, waits = slowest * ~passive, tree.summed(metric, "self") * passive
    work *= min(1, covered / (work.sum() or 1))
    result: Array = work + waits * (covered - work.sum()) / (waits.sum() or 1)
    return result
