"""Each rank's time outside MPI, between MPI_Init and MPI_Finalize."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.analysis.run_analysis import FINALIZE, INIT, RunAnalysis, cached_per_run
from reportgen.analysis.topics.mpi.call_paths import call_metric
from reportgen.analysis.topics.mpi.rank_times import rank_times
from reportgen.analysis.topics.parallel.sampled_ranks import sampled_ranks
from reportgen.model.columns import Array, column, follow, group_slices
from reportgen.model.intervals import union
from reportgen.model.nesting import span_bounds
from reportgen.model.operations import MPI_OPS, PGAS_OPS, Op
from reportgen.model.profile import MIN_MPI_TIME, TIME, stored_metrics
from reportgen.model.schema import NONE, NS_PER_S
from reportgen.model.thread_lifetimes import CUT_OFF, thread_lifetimes
from reportgen.model.unrecorded import MEASUREMENT_OFF, MEASUREMENT_ON, unrecorded_ops

_COMMUNICATING = list(MPI_OPS | PGAS_OPS)
# A rank that is cut off before this part of the window tells too little to estimate the rest.
_MIN_RECORDED_SHARE = 0.2
# Of the ranks' time in the window. A pause of the recording would pass for work.
_MAX_PAUSED_SHARE = 0.05


@dataclass(frozen=True)
class UsefulTimes:
    window_s: float
    # By process track. Empty for a pooled run.
    by_process: "pd.Series[float]"
    mean_s: float
    max_s: float
    # Where the run has timestamps.
    window_ns: tuple[int, int] | None = None
    max_is_estimate: bool = False
    # By process whose recording ends early: the factor from its recorded to its estimated time.
    extrapolated: dict[int, float] = field(default_factory=dict)
    # False where the window is a sum of samples, for want of timestamps.
    is_elapsed: bool = True


@cached_per_run
def useful_times(analysis: RunAnalysis) -> UsefulTimes | None:
    times = rank_times(analysis).dropna(subset=["time_s"])
    # Merged jobs have the same ranks, and no window in common.
    if times.empty or times.loc[times["mpi_time_s"] > 0, "rank"].dropna().duplicated().any():
        return None
    # Calls that were left out would pass for work.
    if {Op.MPI_POINT_TO_POINT, Op.MPI_COLLECTIVE} & unrecorded_ops(analysis.run):
        return None
    sampled = sampled_ranks(analysis)
    if analysis.primary == TIME and len(analysis.run["spans"]) and not analysis.run.is_pooled:
        result = _useful_from_spans(analysis)
    elif sampled and not sampled.covers_elapsed_time:
        return None
    elif sampled and sampled.window_s and (each := sampled.useful_s) is not None:
        result = UsefulTimes(sampled.window_s, each, each.mean(), each.max())
    else:
        result = _useful_from_totals(analysis, times)
        if result and (metric := call_metric(analysis)) and metric.sampled:
            result = replace(result, is_elapsed=False)
    return result if result and result.window_s > 0 and result.mean_s > 0 else None


@dataclass(frozen=True)
class _TracedRank:
    process: int
    # When it leaves MPI_Init and enters MPI_Finalize, or else its first and last time.
    begin: int
    stop: int
    finalizes: bool
    has_open_calls: bool
    calls: tuple[Array, Array]

    def useful_until(self, low: int, times: Array) -> Array:
        times = np.clip(times, low, max(self.stop, low))
        first, last = (np.append(low, np.maximum(edge, low)) for edge in self.calls)
        call = np.searchsorted(first, times, "right") - 1
        in_calls = np.cumsum(last - first)[call] - np.maximum(last[call] - times, 0)
        useful: Array = times - low - in_calls
        return useful


def _traced_ranks(analysis: RunAnalysis) -> list[_TracedRank]:
    run, process = analysis.run, analysis.tracks["process"].to_numpy()
    (start, end), function = span_bounds(run["spans"]), run.span_functions
    unfinished = column(run["spans"], "unfinished", False)
    is_init, is_finalize = analysis.is_named(INIT), analysis.is_named(FINALIZE)
    communicates = analysis.run.functions_of(*_COMMUNICATING)
    spans_of, lifetimes = dict(group_slices(column(run["spans"], "track"))), thread_lifetimes(run)
    ranks = []
    for track, first_event, last_event in lifetimes[
        lifetimes.index.isin(analysis.main_threads)
    ].itertuples():
        rows = spans_of.get(track, slice(0))
        first, last, called = start[rows], end[rows], function[rows]
        ranks.append(
            _TracedRank(
                int(process[track]),
                begin=int(last[is_init[called]].max(initial=first_event)),
                stop=int(first[is_finalize[called]].min(initial=last_event)),
                finalizes=bool(is_finalize[called].any()),
                has_open_calls=bool(unfinished[rows].any()),
                calls=union(first[communicates[called]], last[communicates[called]]),
            )
        )
    return ranks


def _pauses(analysis: RunAnalysis) -> dict[int, list[tuple[int, int]]]:
    """By process: the start and end of each time for which it switched its recording off."""
    marks = analysis.run["marks"]
    marks = marks.filter(pc.is_in(marks["name"], pa.array([MEASUREMENT_OFF, MEASUREMENT_ON])))
    process, last = analysis.tracks["process"].to_numpy(), (analysis.run.extent or (0, 0))[1]
    pauses, since = dict[int, list[tuple[int, int]]](), dict[int, int]()
    for mark in marks.sort_by("time").to_pylist():
        own = int(process[mark["track"]])
        if mark["name"] == MEASUREMENT_OFF:
            since.setdefault(own, mark["time"])
        elif own in since:
            pauses.setdefault(own, []).append((since.pop(own), mark["time"]))
    for own, start in since.items():
        pauses.setdefault(own, []).append((start, last))
    return pauses


def _without_outer_pauses(rank: _TracedRank, pauses: list[tuple[int, int]]) -> _TracedRank:
    """Pauses before a rank's first call and after its last count as start-up and shut-down."""
    starts = rank.calls[0]
    starts = starts[(starts >= rank.begin) & (starts < rank.stop)]
    if not len(starts):
        return rank
    begin = max([rank.begin, *(end for _, end in pauses if end <= starts[0])])
    stop = min([rank.stop, *(start for start, _ in pauses if start >= starts[-1])])
    return replace(rank, begin=begin, stop=stop)


def _useful_from_spans(analysis: RunAnalysis) -> UsefulTimes | None:
    pauses = _pauses(analysis)
    ranks = [
        _without_outer_pauses(rank, pauses[rank.process]) if rank.process in pauses else rank
        for rank in _traced_ranks(analysis)
    ]
    if not ranks:
        return None
    # Until the last rank is ready the others can only wait, and that is the cost of starting.
    low, high = max(rank.begin for rank in ranks), max(rank.stop for rank in ranks)
    paused = sum(
        max(0, min(end, rank.stop) - max(start, low))
        for rank in ranks
        for start, end in pauses.get(rank.process, ())
    )
    if paused > _MAX_PAUSED_SHARE * (high - low) * len(ranks):
        return None
    any_finalizes = any(rank.finalizes for rank in ranks)
    cuts = {
        rank.process: rank.stop
        for rank in ranks
        if rank.stop < high and not rank.finalizes and (any_finalizes or rank.has_open_calls)
    }
    # A rank that is cut off is taken to go on as the complete ones do.
    times = np.array([*cuts.values(), high])
    useful, complete = {}, np.zeros(len(times))
    for rank in ranks:
        until = rank.useful_until(low, times)
        useful[rank.process] = until[-1] / NS_PER_S
        if rank.process not in cuts:
            complete += until
    factors = {}
    for (process, cut), so_far in zip(cuts.items(), complete, strict=False):
        if so_far and cut - low >= _MIN_RECORDED_SHARE * (high - low):
            factors[process] = float(complete[-1] / so_far)
            useful[process] *= factors[process]
        else:
            del useful[process]
    window = (high - low) / NS_PER_S
    each = pd.Series(useful).clip(upper=window)
    return UsefulTimes(window, each, each.mean(), each.max(), (low, high), extrapolated=factors)


def _cut_off_processes(analysis: RunAnalysis) -> Array:
    """Return the processes of a profile whose time is partly of an unknown kind."""
    lost = np.flatnonzero(analysis.functions["name"] == CUT_OFF)
    if not len(lost) or TIME not in analysis.by_thread:
        return lost[:0]
    rows = analysis.by_thread[TIME]
    tracks = rows.loc[rows["function"].isin(lost) & (rows["self"] > 0), "track"]
    return analysis.tracks["process"].to_numpy()[tracks]


def _useful_from_totals(analysis: RunAnalysis, times: pd.DataFrame) -> UsefulTimes | None:
    times = times.drop(_cut_off_processes(analysis), errors="ignore")
    remote = _remote_access_s(analysis).reindex(times.index, fill_value=0)
    in_mpi = times["mpi_time_s"].fillna(0) - times["other_threads_s"].fillna(0)
    # Rounding errors are no work: they would give a load balance to a run that is all MPI.
    each = (times["time_s"] - in_mpi - remote).round(12).clip(lower=0)
    length = times["time_s"] - times["startup_s"].fillna(0)
    if not analysis.run.is_pooled:
        return UsefulTimes(length.max(), each, each.mean(), each.max())
    ranks = analysis.run.rank_count
    window, mean = length.sum() / ranks, each.sum() / ranks
    least = _min_mpi_time_s(analysis)
    most = np.nan if least is None else max(mean, window - least)
    return UsefulTimes(window, each[:0], mean, most, max_is_estimate=least is not None)


def _remote_access_s(analysis: RunAnalysis) -> "pd.Series[float]":
    """By process: the time in UPC and SHMEM operations."""
    if analysis.primary is None:
        return pd.Series(np.empty(0))
    rows = analysis.tree.values[analysis.primary]
    rows = rows[analysis.tree.is_of(*PGAS_OPS)[rows["node"]]]
    process = analysis.tracks["process"].to_numpy()[rows["track"]]
    sums: pd.Series[float] = rows["self"].groupby(process).sum()
    return sums * (analysis.seconds_per_unit or 0.0)


def _min_mpi_time_s(analysis: RunAnalysis) -> float | None:
    """Return the least MPI time as stated, or else the sum of each call path's least."""
    run, tree = analysis.run, analysis.tree
    for row in run["stated"].to_pylist():
        if row["key"] == MIN_MPI_TIME:
            return float(row["value"])
    if not len(run["spreads"]):
        return None
    stored = stored_metrics(run)
    spreads = run["spreads"]
    node = tree.node_of_stack[column(spreads, "stack")]
    in_mpi = tree.is_of(*MPI_OPS)
    counts = in_mpi[node] & ~follow(tree.parent[node], in_mpi, False)
    counts &= ~analysis.starts_or_ends_mpi[node]
    counts &= column(spreads, "metric") == (stored.index(TIME) if TIME in stored else NONE)
    return float(column(spreads, "min", 0)[counts].sum()) / NS_PER_S
