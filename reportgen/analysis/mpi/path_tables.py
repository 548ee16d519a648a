"""The critical path by function and by rank."""

import numpy as np
import pandas as pd

from reportgen.analysis.analysed import Analysed, shared
from reportgen.analysis.mpi.critical_path import critical_path
from reportgen.analysis.mpi.dependencies import WAIT_KINDS, track_ranks
from reportgen.analysis.mpi.wait_causes import UNTRACED, function_names, stated_measures
from reportgen.analysis.mpi.waits import all_waits, time_covered, track_extents
from reportgen.model.columns import Array, column, follow
from reportgen.model.nesting import bounds
from reportgen.model.profile import TIME
from reportgen.model.reduction.folded import folded_spans
from reportgen.model.schema import NONE, NS_PER_S, Measure

NOT_STARTED = "(before the rank's first event)"


def _times(track: Array, function: Array, time_s: Array) -> pd.DataFrame:
    return pd.DataFrame({"track": track, "function": function, "time_s": time_s})


def _stated(analysed: Analysed, *kinds: str) -> pd.DataFrame:
    rows = stated_measures(analysed, *kinds)
    function = analysed.tree.function[rows["node"]]
    return _times(rows["track"].to_numpy(), function, rows["time_s"].to_numpy())


@shared
def _on_path(analysed: Analysed) -> pd.DataFrame:
    """Self time on the path, with the function NONE for the time outside all spans."""
    path = critical_path(analysed)
    if path.empty:
        return _stated(analysed, Measure.CRITICAL_PATH)
    spans = analysed.run["spans"]
    track, parent, (start, end) = column(spans, "track"), column(spans, "parent"), bounds(spans)
    total = time_covered(path, track, start, end)
    function = analysed.run.span_functions
    parts = [
        _times(path["track"].to_numpy(), np.full(len(path), NONE), _lengths(path)),
        _own_times(track, function, follow(parent, function), total),
    ]
    for batch in folded_spans(analysed.run):
        total = time_covered(path, batch.track, batch.start, batch.end)
        parts.append(_own_times(batch.track, batch.function, batch.caller, total))
    sums = pd.concat(parts).groupby(["track", "function"])["time_s"].sum()
    return (sums.clip(lower=0) / NS_PER_S).reset_index()


def _own_times(track: Array, function: Array, caller: Array, total: Array) -> pd.DataFrame:
    """A span's time counts for its function, and against that of its parent."""
    rows = np.flatnonzero(total)
    gains = _times(track[rows], function[rows], total[rows])
    both = pd.concat([gains, _times(track[rows], caller[rows], -total[rows])])
    return both.groupby(["track", "function"], as_index=False).sum()


def _lengths(path: pd.DataFrame) -> Array:
    return (path["end"] - path["start"]).to_numpy()


def _wait_free(analysed: Analysed) -> pd.DataFrame:
    """Self time on the ranks' main threads, with their waits as negative rows."""
    if TIME not in analysed.by_thread:
        return _stated(analysed)
    own = analysed.by_thread[TIME].rename(columns={"self": "time_s"})
    threads = analysed.main_threads.to_numpy()
    parts = [own[["track", "function", "time_s"]]]
    if critical_path(analysed).empty:
        waits = _stated(analysed, *WAIT_KINDS)
    else:
        events = all_waits(analysed)
        function = analysed.run.span_functions[events["span"]]
        waits = _times(
            events["track"].to_numpy(), function, events["duration"].to_numpy() / NS_PER_S
        )
        first, last = track_extents(analysed)
        traced = np.bincount(own["track"], own["time_s"], len(first))
        untraced = ((last - first) / NS_PER_S - traced)[threads]
        parts.append(_times(threads, np.full(len(threads), NONE), untraced))
    rows = pd.concat([*parts, waits.assign(time_s=-waits["time_s"])])
    return rows[rows["track"].isin(threads)]


def _not_started_s(analysed: Analysed) -> float:
    path = critical_path(analysed)
    first = track_extents(analysed)[0][path["track"]]
    return float(np.clip(first - path["start"].to_numpy(), 0, _lengths(path)).sum()) / NS_PER_S


def path_by_function(analysed: Analysed) -> pd.DataFrame:
    def by_name(rows: pd.DataFrame) -> "pd.Series[float]":
        sums = rows.groupby("function")["time_s"].sum()
        return sums.groupby(function_names(analysed, sums.index.to_numpy(np.int64))).sum()

    time = by_name(_on_path(analysed))
    if early := _not_started_s(analysed):
        time[UNTRACED], time[NOT_STARTED] = round(time[UNTRACED] - early, 9), early
    if (time := time[time > 0]).empty:
        return pd.DataFrame()
    work = _wait_free(analysed)
    mean = by_name(work).reindex(time.index, fill_value=0).round(9).clip(lower=0)
    mean /= len(analysed.main_threads) if len(work) else np.nan
    mean = mean.mask(mean.index == NOT_STARTED)
    rows = {"time_s": time, "share": time / time.sum(), "mean_s": mean}
    table = pd.DataFrame(rows).assign(imbalance_s=(time - mean).clip(lower=0))
    table = table.rename_axis("function").reset_index()
    return table.sort_values("time_s", ascending=False, kind="stable")


def path_by_rank(analysed: Analysed) -> pd.DataFrame:
    rows = _on_path(analysed)
    rank = follow(rows["track"].to_numpy(), track_ranks(analysed))
    time = rows["time_s"].groupby(rank).sum().drop(NONE, errors="ignore")
    time = time[time > 0].sort_values(ascending=False, kind="stable")
    table = pd.DataFrame({"time_s": time, "share": time / time.sum()})
    return table.rename_axis("rank").reset_index()
