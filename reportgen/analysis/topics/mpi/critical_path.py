"""The critical path across ranks, and its time by function and by rank."""

from bisect import bisect_left

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.mpi.dependencies import WAIT_KINDS, track_ranks
from reportgen.analysis.topics.mpi.wait_causes import UNTRACED, function_names, stated_measures
from reportgen.analysis.topics.mpi.waits import (
    all_waits,
    has_traced_waits,
    time_covered,
    track_extents,
)
from reportgen.analysis.topics.parallel.own_code import shown_functions
from reportgen.model.columns import Array, column, follow, group_slices
from reportgen.model.nesting import span_bounds
from reportgen.model.profile import TIME
from reportgen.model.reduction.reading import folded_calls
from reportgen.model.schema import NONE, NS_PER_S, MeasureKind

NOT_STARTED = "(before the rank's first event)"


@cached_per_run
def critical_path(analysis: RunAnalysis) -> pd.DataFrame:
    """Stretches in time order: `track`, and `start` and `end` in nanoseconds."""
    stretches = _walk_back(analysis) if has_traced_waits(analysis) else []
    rows = np.array(stretches[::-1], np.int64).reshape(-1, 3)
    return pd.DataFrame(rows, columns=["track", "start", "end"])


def _walk_back(analysis: RunAnalysis) -> list[tuple[int, int, int]]:
    threads, extent = analysis.main_threads, analysis.run.extent
    if extent is None or len(threads) < 2:
        return []
    waits = all_waits(analysis)
    start, length, cause = (waits[key].to_numpy() for key in ("start", "duration", "cause_track"))
    starts = np.ascontiguousarray(start).data
    unused = {key: [own.start, own.stop] for key, own in group_slices(waits["track"].to_numpy())}
    first, last = track_extents(analysis)
    process = analysis.tracks["process"].to_numpy()
    main_thread = dict(zip(process[threads].tolist(), threads.tolist(), strict=True))

    track, now = int(threads.iloc[int(last[threads].argmax())]), extent[1]
    stretches: list[tuple[int, int, int]] = []
    while now > extent[0]:
        own = unused.get(track, [0, 0])
        # A wait is passed only once, so even times that contradict each other end the walk.
        own[1] = row = bisect_left(starts, now, *own) - 1
        if row >= own[0]:
            since, before = int(start[row] + length[row]), int(cause[row])
        else:
            own[1] = own[0]
            before = main_thread.get(process[track], track)
            since = extent[0] if before == track else int(first[track])
        if since < now:
            until = stretches.pop()[2] if stretches and stretches[-1][0] == track else now
            stretches.append((track, since, until))
            now = since
        track = before
    return stretches


def _time_rows(track: Array, function: Array, time_s: Array) -> pd.DataFrame:
    return pd.DataFrame({"track": track, "function": function, "time_s": time_s})


def _stated_times(analysis: RunAnalysis, *kinds: str) -> pd.DataFrame:
    rows = stated_measures(analysis, *kinds)
    function = analysis.tree.function[rows["node"]]
    return _time_rows(rows["track"].to_numpy(), function, rows["time_s"].to_numpy())


def _charges_sampled_code(analysis: RunAnalysis) -> bool:
    """Whether a library's time counts for the program's function. Folded spans have no paths."""
    return bool(analysis.run.sampled_functions.any()) and not analysis.run.parts


@cached_per_run
def _self_times_on_path(analysis: RunAnalysis) -> pd.DataFrame:
    """Self time on the path, with the function NONE for the time outside all spans."""
    path = critical_path(analysis)
    if path.empty:
        return _stated_times(analysis, MeasureKind.CRITICAL_PATH)
    spans = analysis.run["spans"]
    track, parent, (start, end) = (
        column(spans, "track"),
        column(spans, "parent"),
        span_bounds(spans),
    )
    total = time_covered(path, track, start, end)
    function = analysis.run.span_functions
    if _charges_sampled_code(analysis):
        function = shown_functions(analysis)[analysis.tree.node_of_stack[column(spans, "stack")]]
    parts = [
        _time_rows(path["track"].to_numpy(), np.full(len(path), NONE), _lengths(path)),
        _own_times(track, function, follow(parent, function), total),
    ]
    for batch in folded_calls(analysis.run):
        total = time_covered(path, batch.track, batch.start, batch.end)
        parts.append(_own_times(batch.track, batch.function, batch.caller, total))
    sums = pd.concat(parts).groupby(["track", "function"])["time_s"].sum()
    return (sums.clip(lower=0) / NS_PER_S).reset_index()


def _own_times(track: Array, function: Array, caller: Array, total: Array) -> pd.DataFrame:
    """A span's time counts for its function, and against that of its parent."""
    rows = np.flatnonzero(total)
    gains = _time_rows(track[rows], function[rows], total[rows])
    both = pd.concat([gains, _time_rows(track[rows], caller[rows], -total[rows])])
    return both.groupby(["track", "function"], as_index=False).sum()


def _lengths(path: pd.DataFrame) -> Array:
    return (path["end"] - path["start"]).to_numpy()


def _self_times_without_waits(analysis: RunAnalysis) -> pd.DataFrame:
    """Self time on the ranks' main threads, with their waits as negative rows."""
    if TIME not in analysis.by_thread:
        return _stated_times(analysis)
    own = analysis.by_thread[TIME]
    if _charges_sampled_code(analysis):
        own = analysis.tree.values[TIME]
        own = own.assign(function=shown_functions(analysis)[own["node"]])
    own = own.rename(columns={"self": "time_s"})
    threads = analysis.main_threads.to_numpy()
    parts = [own[["track", "function", "time_s"]]]
    if critical_path(analysis).empty:
        waits = _stated_times(analysis, *WAIT_KINDS)
    else:
        events = all_waits(analysis)
        function = analysis.run.span_functions[events["span"]]
        waits = _time_rows(
            events["track"].to_numpy(), function, events["duration"].to_numpy() / NS_PER_S
        )
        first, last = track_extents(analysis)
        traced = np.bincount(own["track"], own["time_s"], len(first))
        untraced = ((last - first) / NS_PER_S - traced)[threads]
        parts.append(_time_rows(threads, np.full(len(threads), NONE), untraced))
    rows = pd.concat([*parts, waits.assign(time_s=-waits["time_s"])])
    return rows[rows["track"].isin(threads)]


def _not_started_s(analysis: RunAnalysis) -> float:
    path = critical_path(analysis)
    first = track_extents(analysis)[0][path["track"]]
    return float(np.clip(first - path["start"].to_numpy(), 0, _lengths(path)).sum()) / NS_PER_S


def path_by_function(analysis: RunAnalysis) -> pd.DataFrame:
    def by_name(rows: pd.DataFrame) -> "pd.Series[float]":
        sums = rows.groupby("function")["time_s"].sum()
        return sums.groupby(function_names(analysis, sums.index.to_numpy(np.int64))).sum()

    time = by_name(_self_times_on_path(analysis))
    if early := _not_started_s(analysis):
        time[UNTRACED], time[NOT_STARTED] = round(time[UNTRACED] - early, 9), early
    if (time := time[time > 0]).empty:
        return pd.DataFrame()
    work = _self_times_without_waits(analysis)
    mean = by_name(work).reindex(time.index, fill_value=0).round(9).clip(lower=0)
    mean /= len(analysis.main_threads) if len(work) else np.nan
    mean = mean.mask(mean.index == NOT_STARTED)
    rows = {"time_s": time, "share": time / time.sum(), "mean_s": mean}
    table = pd.DataFrame(rows).assign(imbalance_s=(time - mean).clip(lower=0))
    table = table.rename_axis("function").reset_index()
    return table.sort_values("time_s", ascending=False, kind="stable")


def path_by_rank(analysis: RunAnalysis) -> pd.DataFrame:
    rows = _self_times_on_path(analysis)
    rank = follow(rows["track"].to_numpy(), track_ranks(analysis))
    time = rows["time_s"].groupby(rank).sum().drop(NONE, errors="ignore")
    time = time[time > 0].sort_values(ascending=False, kind="stable")
    table = pd.DataFrame({"time_s": time, "share": time / time.sum()})
    return table.rename_axis("rank").reset_index()
