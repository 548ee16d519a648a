"""The time breakdown from a trace: each instant of a thread is work or one kind of loss."""

import numpy as np
import pandas as pd

from reportgen.analysis.core.activity import track_lifetimes
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.run_shards import RunShard, run_shards
from reportgen.analysis.topics.openmp.categories import TimeCategory, constructs, node_categories
from reportgen.analysis.topics.openmp.instances import (
    TrackTimeAxis,
    cut_at_barriers,
    name_regions,
    segment_name,
    team_members,
)
from reportgen.analysis.topics.openmp.time_breakdown import (
    TimeBreakdown,
    add_concurrency,
    concurrency_histogram,
    measured_main_threads,
    sum_cells,
)
from reportgen.model.builder import Interner
from reportgen.model.columns import Array, column, follow
from reportgen.model.intervals import find_containing, union
from reportgen.model.nesting import span_bounds
from reportgen.model.openmp_constructs import Construct
from reportgen.model.schema import NONE, NS_PER_S

Intervals = tuple[Array, Array]

_CRITICAL_NOTE = (
    "The trace holds the wait for a critical section and its body as one. The wait is estimated "
    "as the time until the previous thread left, as if all sections shared one lock."
)
_JOIN_NOTE = (
    "Where no barrier closes a region, a thread's wait is the time from its end to the join. "
    "Waits that the trace does not name count as effective time."
)
_CONTENT_NOTE = (
    "The trace gives regions no source line. They are told apart by their caller and the "
    "constructs in them, so one row may hold several regions that look alike."
)


def _critical_waits(shard: RunShard, axis: TrackTimeAxis) -> Intervals:
    """One thread at a time is in a critical section, so each waited until the previous one left."""
    analysis, run = shard.analysis, shard.run
    rows = np.flatnonzero((constructs(analysis) == Construct.WHOLE_CRITICAL)[run.span_functions])
    track, (start, end) = column(run["spans"], "track")[rows], span_bounds(run["spans"])
    start, end = start[rows], end[rows]
    lock = [run.span_functions[rows], analysis.tracks["process"].to_numpy()[track]]
    order = np.lexsort((end, *lock))
    this, before = order[1:], order[:-1]
    waited = (end[before] > start[this]) & (track[before] != track[this])
    for key in lock:
        waited &= key[this] == key[before]
    this, before = this[waited], before[waited]
    return union(axis.at(track[this], start[this]), axis.at(track[this], end[before]))


def _span_kinds(shard: RunShard, node: Array) -> Array:
    analysis, run = shard.analysis, shard.run
    kind = follow(node, node_categories(analysis), TimeCategory.WORK)
    # Through OMPT, EZTrace also calls it a task when a thread goes back to its barrier's wait.
    spans = run["spans"]
    resumes = (analysis.functions["name"] == "OpenMP task").to_numpy()
    rows = np.flatnonzero(resumes[run.span_functions])
    parent, end = column(spans, "parent")[rows], span_bounds(spans)[1]
    waits = (follow(parent, kind) == TimeCategory.IMBALANCE) & (end[rows] == end[parent])
    kind[rows[waits]] = TimeCategory.IMBALANCE
    return kind


def _main_thread_lifetimes(
    analysis: RunAnalysis, axis: TrackTimeAxis, members: pd.DataFrame
) -> pd.DataFrame:
    """By process: the `track` that forks most, and its `first` and `last` time on the axis."""
    run, process = analysis.run, analysis.tracks["process"].to_numpy()
    outer = run["regions"].select(["track", "duration", "level"]).to_pandas()
    forked = outer[outer["level"].fillna(0) == 0].groupby("track")["duration"].sum().sort_values()
    main = measured_main_threads(analysis).to_dict() | {
        process[track]: track for track in forked.index
    }
    track = np.array(list(main.values()), np.int64)
    alive = track_lifetimes(run).reindex(track) * NS_PER_S
    if len(main) == 1 and run.extent:
        alive.iloc[0] = run.extent
    own = members.groupby("track").agg({"fork": "min", "join": "max"})
    ends = {}
    for end, key, choose, absent in (
        ("first", "fork", np.minimum, np.iinfo(np.int64).max),
        ("last", "join", np.maximum, NONE),
    ):
        time = alive[f"{end}_s"].round()
        seen = np.where(time.isna(), absent, axis.at(track, time.fillna(0).to_numpy(np.int64)))
        ends[end] = choose(seen, own[key].reindex(track, fill_value=absent).to_numpy())
    lifetimes = pd.DataFrame({"track": track, **ends}, list(main))
    return lifetimes[lifetimes["last"] != NONE].sort_values("track")


def _innermost_spans(start: Array, end: Array, parent: Array, points: Array) -> Array:
    """The span that owns each point of the axis, or NONE."""
    found = (np.searchsorted(start, points, "right") - 1).astype(np.int32)
    active = np.flatnonzero(found != NONE)
    while len(active := active[end[found[active]] <= points[active]]):
        found[active] = parent[found[active]]
        active = active[found[active] != NONE]
    return found


class _ElementaryIntervals:
    """The time of a shard's threads, cut wherever anything starts or ends."""

    def __init__(self, shard: RunShard, axis: TrackTimeAxis, edges: Array) -> None:
        analysis, spans = shard.analysis, shard.run["spans"]
        track = column(spans, "track")
        waits = _critical_waits(shard, axis)
        self.estimates_locks = len(waits[0]) > 0
        first, last = (axis.at(track, times) for times in span_bounds(spans))
        low, high = edges.searchsorted(
            axis.length * np.array([shard.tracks.start, shard.tracks.stop])
        )
        cuts = np.concatenate([first, last, *waits, edges[low:high]])
        cuts.sort()
        is_long = cuts[1:] > cuts[:-1]
        self.start, self.end = cuts[:-1][is_long], cuts[1:][is_long]
        self.track = (self.start // axis.length).astype(np.int32)
        span = _innermost_spans(first, last, column(spans, "parent"), self.start)
        node = follow(column(spans, "stack"), analysis.tree.node_of_stack)
        self.node = follow(span, node)
        self.kind = follow(span, _span_kinds(shard, node), TimeCategory.WORK)
        self.kind[find_containing(*waits, self.start) != NONE] = TimeCategory.LOCK

    def cells(
        self, rows: Array, segment: Array, node: Array, kind: Array, size: Array
    ) -> pd.DataFrame:
        seconds = (self.end[rows] - self.start[rows]) / NS_PER_S
        keys = {"segment": segment, "track": self.track[rows], "node": node, "kind": kind}
        cells = pd.DataFrame(keys | {"self_s": seconds, "wall_s": seconds / size}, copy=False)
        return cells.groupby(list(keys), sort=False, as_index=False).sum()

    def serial(self, lifetimes: Intervals, parallel: Intervals) -> tuple[pd.DataFrame, Array]:
        """The cells of the main threads outside all regions, and those pieces."""
        rows = np.flatnonzero(
            (find_containing(*lifetimes, self.start) != NONE)
            & (find_containing(*parallel, self.start) == NONE)
        )
        ones = np.ones(len(rows), np.int8)
        return self.cells(rows, NONE * ones, self.node[rows], TimeCategory.WORK * ones, ones), rows

    def in_teams(
        self, team: pd.DataFrame, windows: pd.DataFrame, nested: Intervals
    ) -> tuple[pd.DataFrame, Array]:
        """The cells of one level, and the pieces that are its own work."""
        window = find_containing(
            windows["since"].to_numpy(), windows["until"].to_numpy(), self.start
        )
        rows = np.flatnonzero(window != NONE)
        window, start = window[rows], self.start[rows]
        member = windows["member"].to_numpy()[window]
        early, late = (
            start < team["start"].to_numpy()[member],
            start >= team["end"].to_numpy()[member],
        )
        is_nested = find_containing(*nested, start) != NONE
        waits = late & ~windows["closed"].to_numpy()[window]
        kind = np.select(
            [waits, early | late, is_nested],
            [TimeCategory.IMBALANCE, TimeCategory.CREATION, TimeCategory.WORK],
            self.kind[rows],
        )
        node = np.where(early | late, NONE, self.node[rows])
        segment, size = windows["segment"].to_numpy()[window], team["size"].to_numpy()[member]
        return self.cells(rows, segment, node, kind, size), rows[
            (kind == TimeCategory.WORK) & ~is_nested
        ]


def _fork_join_intervals(members: pd.DataFrame) -> Intervals:
    return union(members["fork"].to_numpy(), members["join"].to_numpy())


def breakdown_from_trace(analysis: RunAnalysis) -> TimeBreakdown:
    process = analysis.tracks["process"].to_numpy()
    axis, members = team_members(analysis)
    region, regions = name_regions(analysis, axis, members)
    lifetimes = _main_thread_lifetimes(analysis, axis, members)
    bounds = lifetimes["first"].to_numpy(), lifetimes["last"].to_numpy()
    levels, lengths, numbers = [], [], Interner[tuple[int, int, int]]()
    for level, team in members.groupby("level"):
        nested = _fork_join_intervals(members[members["level"] > level])
        windows = cut_at_barriers(analysis, axis, team, nested)
        windows["region"] = region[windows["instance"]]
        groups = windows.groupby(["region", "function", "number"], sort=False)
        windows["segment"] = np.array([numbers[key] for key in groups.size().index])[
            groups.ngroup()
        ]
        levels.append(
            (team, windows[windows["until"] > windows["since"]].sort_values("since"), nested)
        )
        seconds = (windows["until"] - windows["since"]) / NS_PER_S
        windows = windows.assign(
            process=process[team["track"].to_numpy()[windows["member"]]],
            count=~windows["slot"].duplicated(),
            elapsed_s=seconds / team["size"].to_numpy()[windows["member"]],
            thread_time_s=seconds,
        )
        sums = windows.groupby(["process", "segment"], as_index=False)
        lengths.append(sums[["count", "elapsed_s", "thread_time_s"]].sum())

    times = (lifetimes["last"] - lifetimes["first"]) / NS_PER_S
    edges = np.unique(np.append(members[["fork", "start", "end", "join"]], bounds))
    parallel, usage, estimates_locks = _fork_join_intervals(members), np.zeros(1), False
    # Serial time comes first, and then each level.
    cells: list[list[pd.DataFrame]] = [[] for _ in range(len(levels) + 1)]
    for shard in run_shards(analysis):
        pieces = _ElementaryIntervals(shard, axis, edges)
        found = [pieces.serial(bounds, parallel), *(pieces.in_teams(*level) for level in levels)]
        for so_far, (own, _) in zip(cells, found, strict=True):
            so_far.append(own)
        work = np.concatenate([rows for _, rows in found])
        shift = (process[pieces.track[work]] - pieces.track[work]) * axis.length
        usage = add_concurrency(usage, pieces.start[work] + shift, pieces.end[work] + shift)
        estimates_locks |= pieces.estimates_locks
    sizes = np.bincount(members["instance"])
    each = {"process": process[column(analysis.run["regions"], "track")], "region": region}
    instances = pd.DataFrame(each | {"size": sizes}).groupby(list(each), as_index=False)
    all_cells = sum_cells(analysis, [own for level in cells for own in level])
    notes = {
        _CONTENT_NOTE: regions["name"].str.match("OpenMP [Pp]arallel").any(),
        _CRITICAL_NOTE: estimates_locks,
        _JOIN_NOTE: any(function == NONE for _, function, _ in numbers),
    }
    return TimeBreakdown(
        "trace",
        regions,
        pd.DataFrame(
            [(owner, segment_name(analysis, *barrier)) for owner, *barrier in numbers],
            columns=["region", "name"],
        ),
        instances.agg(count=("size", "size"), team_size=("size", "max")),
        pd.concat(lengths, ignore_index=True),
        all_cells,
        times.sort_index(),
        frozenset(
            {
                TimeCategory.IMBALANCE,
                TimeCategory.LOCK,
                TimeCategory.CREATION,
                *map(TimeCategory, all_cells["kind"].unique()),
            }
        ),
        np.unique(sizes).tolist(),
        concurrency_histogram(usage, times.sum()),
        [note for note, applies in notes.items() if applies],
    )
