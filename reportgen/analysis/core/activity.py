"""How busy threads and processors were, in all and over time."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from reportgen.analysis.core.hotspots import self_by_thread
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.model.columns import (
    Array,
    column,
    distinct_with_inverse,
    follow,
    group_slices,
    not_null,
)
from reportgen.model.intervals import time_per_bin, union
from reportgen.model.nesting import span_bounds
from reportgen.model.operations import MPI_OPS, WAITING_OPS, Op
from reportgen.model.profile import SAMPLES, SCRIPT_TIME, Metric, sampled_space
from reportgen.model.reduction.reading import folded_calls
from reportgen.model.run import Run
from reportgen.model.schema import NONE, NS_PER_S, TrackKind
from reportgen.model.thread_lifetimes import thread_lifetimes
from reportgen.model.unrecorded import unrecorded_ops

_BINS = 100
_SAMPLES_PER_BIN = 12


@dataclass(frozen=True)
class Activity:
    """Mean values between neighbouring edges, which are seconds."""

    kind: Literal["threads", "cores", "estimated cores", "sample rate"]
    edges: Array
    series: dict[str, Array]


def bin_edges(run: Run, bins: int = _BINS) -> Array | None:
    if not run.extent or run.extent[0] == run.extent[1]:
        return None
    return np.linspace(run.extent[0], run.extent[1], bins + 1)


def busy_cores(analysis: RunAnalysis, cpu_s: float, elapsed_s: float) -> float:
    """Mean busy cores. A merged memory recording ran slower, so its length is ignored."""
    run = analysis.run
    times = column(run["samples"], "time")[not_null(run["samples"], "time")]
    if (len(run["turnover"]) or len(run["snapshots"])) and len(times) and np.ptp(times):
        elapsed_s = min(elapsed_s, float(np.ptp(times)) / NS_PER_S)
    return cpu_s / elapsed_s


def _mean_threads_inside(run: Run, chosen: Array, edges: Array) -> Array:
    """The mean number of threads that are inside one of the chosen spans."""
    track, (start, end) = column(run["spans"], "track")[chosen], span_bounds(run["spans"])
    start, end = start[chosen], end[chosen]
    unions = [union(start[rows], end[rows]) for _, rows in group_slices(track)] or [(start, end)]
    start, end = map(np.concatenate, zip(*unions, strict=True))
    shares: Array = time_per_bin(start, end, edges) / np.diff(edges)
    return shares


@cached_per_run
def host_activity(analysis: RunAnalysis) -> Activity | None:
    run, metric = analysis.run, analysis.primary
    edges = bin_edges(run)
    if edges is None or metric is None:
        return None
    on_thread = run.spans_on(TrackKind.THREAD)
    if on_thread.any():
        waits = run.functions_of(*WAITING_OPS, *MPI_OPS)[run.span_functions]
        traced = _mean_threads_inside(
            run, on_thread & (column(run["spans"], "parent") == NONE), edges
        )
        for calls in folded_calls(run, only_outermost=True):
            traced += time_per_bin(calls.start, calls.end, edges) / np.diff(edges)
        traced = traced.round(9)
        waiting = _mean_threads_inside(run, on_thread & waits, edges).round(9)
        series = {"working": np.maximum(traced - waiting, 0), "waiting": waiting}
        if analysis.has_mpi:
            calls_mpi = run.functions_of(*MPI_OPS)[run.span_functions]
            series["in MPI"] = _mean_threads_inside(run, on_thread & calls_mpi, edges).round(9)
            series["waiting"] = np.maximum(waiting - series["in MPI"], 0).round(9)
        return Activity("threads", edges / NS_PER_S, {k: v for k, v in series.items() if v.any()})
    return sampled_activity(analysis)


@cached_per_run
def sampled_activity(analysis: RunAnalysis) -> Activity | None:
    edges, metric = bin_edges(analysis.run), analysis.primary
    if edges is None or metric is None:
        return None
    scale = analysis.seconds_per_unit
    track, time, weight = analysis.timed_samples(metric if scale else SAMPLES)
    if len(time) < 2:
        return None
    edges = np.linspace(
        edges[0], edges[-1], int(np.clip(len(time) // _SAMPLES_PER_BIN, 1, _BINS)) + 1
    )
    if not scale:
        rate = np.histogram(time, edges)[0] / np.diff(edges) * NS_PER_S
        return Activity("sample rate", edges / NS_PER_S, {"samples": rate})
    # A sample stands for the time that its period took, up to the moment when it was taken.
    start = time - weight * scale * NS_PER_S
    each = (time_per_bin(start[rows], time[rows], edges) for _, rows in group_slices(track))
    # No thread can use more than one core, however its periods fall.
    cores = sum((np.minimum(busy / np.diff(edges), 1) for busy in each), np.zeros(len(edges) - 1))
    return Activity(
        "cores" if metric.unit == "s" else "estimated cores", edges / NS_PER_S, {"busy": cores}
    )


def _cpu_clocks(analysis: RunAnalysis) -> list[Metric]:
    """The sampled clock, and after that of user space the kernel's."""
    clocks = [m for m in analysis.metrics if m.sampled and m.unit == "s"]
    if clocks and sampled_space(clocks[0]) == "user":
        return [clocks[0], *[m for m in clocks if sampled_space(m) == "kernel"][:1]]
    return clocks[:1]


def cpu_time_s(analysis: RunAnalysis) -> float | None:
    """From clock samples, or else from the spans that state their thread's CPU time."""
    tree, threads = analysis.tree, analysis.run.tracks_of(TrackKind.THREAD).copy()
    if not (clocks := _cpu_clocks(analysis)):
        return _stated_cpu_time_s(analysis.run, threads)
    sampled = sum(float(tree.summed(m, "self")[~tree.is_of(Op.IDLE)].sum()) for m in clocks)
    if (metric := clocks[0]) != SCRIPT_TIME:
        return sampled
    # Only the threads that run scripts are sampled.
    threads[tree.values[metric]["track"]] = False
    return sampled + (_stated_cpu_time_s(analysis.run, threads) or 0)


def space_of_cpu_time(analysis: RunAnalysis, cpu_s: float | None) -> str | None:
    """User or kernel, if these seconds are those of a clock that sees only that space."""
    clocks = _cpu_clocks(analysis)
    return sampled_space(clocks[0]) if len(clocks) == 1 and cpu_s == cpu_time_s(analysis) else None


def _stated_cpu_time_s(run: Run, tracks: Array) -> float | None:
    """The sum over the outermost spans that state it, on the tracks that are True."""
    spans = run["spans"]
    stated = not_null(spans, "cpu_time") & tracks[column(spans, "track")]
    if not stated.any():
        return None
    rows = np.flatnonzero(stated)
    parent, above = column(spans, "parent"), column(spans, "parent")[rows]
    while len(climbing := np.flatnonzero((above != NONE) & ~follow(above, stated, False))):
        above[climbing] = parent[above[climbing]]
    return float(column(spans, "cpu_time", 0)[rows[above == NONE]].sum()) / NS_PER_S


def track_lifetimes(run: Run) -> pd.DataFrame:
    """`first_s` and `last_s` of the spans and samples on each track."""
    spans, is_timed = thread_lifetimes(run), not_null(run["samples"], "time")
    track, time = (column(run["samples"], name, 0)[is_timed] for name in ("track", "time"))
    tracks, row = distinct_with_inverse(np.append(spans.index, track).astype(np.int64))
    first, last = np.full(len(tracks), np.inf), np.full(len(tracks), -np.inf)
    np.minimum.at(first, row, np.append(spans["first"], time) / NS_PER_S)
    np.maximum.at(last, row, np.append(spans["last"], time) / NS_PER_S)
    return pd.DataFrame({"first_s": first, "last_s": last}, pd.Index(tracks, name="track"))


def threads_table(analysis: RunAnalysis) -> pd.DataFrame:
    """A row for each thread, with the primary metric. Its index is the track."""
    metric, tracks = analysis.primary, analysis.tracks
    threads = tracks.loc[analysis.threads]
    if metric is None or threads["ident"].isna().all():
        return pd.DataFrame()
    processes = tracks.loc[threads["process"]].set_index(threads.index)
    table = pd.DataFrame(
        {
            "name": threads["name"].replace("", None),
            "tid": threads["ident"],
            "process": processes["name"].replace("", None),
            "pid": processes["ident"],
            "rank": threads["rank"],
            "host": follow(threads["host"].to_numpy(), tracks["name"].to_numpy(object), None),
            "metric": metric.name,
        }
    )
    table["self"] = self_by_thread(analysis, metric)
    table["working"] = analysis.work_by_track.reindex(table.index, fill_value=0)
    if analysis.work.empty and Op.COMPUTE in unrecorded_ops(analysis.run):
        table["working"] = np.nan
    return table.join(track_lifetimes(analysis.run))


def with_thread_shares(threads: pd.DataFrame) -> pd.DataFrame:
    """The rows of `threads_table`, with each one's `share` of the primary metric."""
    return threads.assign(share=threads["self"] / (threads["self"].sum() or np.nan))


def processes_table(threads: pd.DataFrame) -> pd.DataFrame:
    """Threads with their shares, summed by process. `tid` is the number of threads."""
    each = threads.groupby(["pid", "process", "rank", "host"], dropna=False, sort=False)
    sums = {"self": "sum", "share": "sum", "first_s": "min", "last_s": "max", "tid": "size"}
    return each.agg(sums).reset_index()
