"""Occupancy blocks, which stand for spans that are left out, lest their time look idle."""

import numpy as np

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.model.columns import Array, Columns, add_up, column, follow, group_slices, take_rows
from reportgen.model.intervals import IntervalSet, union
from reportgen.model.reduction.reading import folded_batches
from reportgen.model.run import Run
from reportgen.model.schema import NONE, TrackKind

_MAX_BLOCKS, _MIN_BINS, _MAX_BINS = 100_000, 8, 2000


def _outermost_folds(run: Run) -> Array:
    """True for device work and for calls without a caller. The others show as their callers."""
    found: Array = follow(column(run["folds"], "stack"), column(run["stacks"], "parent")) == NONE
    return found


def block_edges(run: Run, bins: int = _MAX_BINS) -> Array:
    """From the run's first timestamp. Those of fewer bins are among those of more."""
    first, last = run.extent or (0, 0)
    tracks = len(np.unique(column(run["folds"], "track")[_outermost_folds(run)]))
    most = int(np.clip(_MAX_BLOCKS // max(tracks, 1), _MIN_BINS, _MAX_BINS))
    edges = np.linspace(0, last - first + 1, most + 1).astype(np.int64)
    return np.union1d(edges[:: -(-most // bins)], edges[-1:])


def join_blocks(parts: list[Columns], edges: Array) -> Columns:
    """One block for each track and bin. No given block reaches across an edge."""
    names = ("track", "start", "count", "busy", "bare")
    whole = {name: np.concatenate([part[name] for part in parts]) for name in names}
    keys = whole["track"], np.searchsorted(edges, whole["start"], "right") - 1
    track, at, count, busy, bare = add_up(
        [(*keys, whole["count"], whole["busy"], whole["bare"])], 2
    )
    duration = np.diff(edges)[at]
    blocks = {"track": track, "start": edges[at], "duration": duration}
    blocks["count"] = count.astype(np.int64)
    # Work on one stream may overlap.
    for name, time in (("busy", busy), ("bare", bare)):
        blocks[name] = np.minimum(time.astype(np.int64), duration)
    return take_rows(blocks, np.lexsort((at, track)))


def folded_blocks(run: Run) -> Columns | None:
    """With times from the run's first timestamp. None if every folded span has a caller."""
    edges, first = block_edges(run), (run.extent or (0,))[0]
    track_of, parts = column(run["folds"], "track"), []
    for batch in folded_batches(run, _outermost_folds(run)):
        for track, rows in group_slices(track_of[batch.fold]):
            start = batch.start[rows] - first
            busy = IntervalSet(*union(start, start + batch.duration[rows])).per_bin(edges)
            count = np.diff(np.searchsorted(start, edges))
            own = {"track": np.full(len(count), track), "start": edges[:-1], "count": count}
            parts.append(take_rows(own | {"busy": busy, "bare": busy}, (count > 0) | (busy > 0)))
    return join_blocks(parts, edges) if parts else None


def with_device_time(
    analysis: RunAnalysis, spans: Columns, blocks: Columns, edges: Array
) -> Columns:
    """Adds `deviceBare`: what each block adds to the time that its device's shown `spans` cover.

    Streams work side by side, so their blocks' `bare` add up to more than that.
    """
    from reportgen.analysis.topics.gpu.kernels.device_work import busy_intervals, device_shards

    run, added = analysis.run, blocks["bare"].copy()
    device_of = np.where(run.tracks_of(TrackKind.STREAM), run.ancestor(TrackKind.DEVICE), NONE)
    at, first = np.searchsorted(edges, blocks["start"]), (run.extent or (0,))[0]
    of_span, of_block = (_rows_by_key(device_of[table["track"]]) for table in (spans, blocks))
    for shard in device_shards(analysis):
        for device, busy in busy_intervals(shard).items():
            if (own := of_block.get(device)) is None:
                continue
            shown = of_span.get(device, own[:0])
            start = spans["start"][shown]
            bare = IntervalSet(*busy).per_bin(edges + first)
            bare -= IntervalSet(*union(start, start + spans["duration"][shown])).per_bin(edges)
            share = bare / np.maximum(np.bincount(at[own], added[own], len(bare)), 1)
            added[own] = np.rint(added[own] * share[at[own]])
    return blocks | {"deviceBare": added}


def _rows_by_key(keys: Array) -> dict[int, Array]:
    rows = np.flatnonzero(keys != NONE)
    rows = rows[np.argsort(keys[rows], kind="stable")]
    return {key: rows[part] for key, part in group_slices(keys[rows])}
