"""Each rank's time, and how much of it went to which class of MPI call."""

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.mpi.call_paths import (
    PARTS,
    call_functions,
    call_metric,
    call_paths,
    knows_classes,
    seconds_per_value,
    stated_totals,
    time_by_part,
    unnamed_call_times,
)
from reportgen.model.profile import TIME
from reportgen.model.schema import NONE, NS_PER_S, StatedKey
from reportgen.model.thread_lifetimes import stated_thread_lengths, thread_lifetimes


@cached_per_run
def rank_times(analysis: RunAnalysis) -> pd.DataFrame:
    """A row per rank's process track, in rank order. A pooled run has one row with the sums.

    The columns are `rank`, `time_s`, those of PARTS, `calls` and `other_threads_s`, with NaN
    for what was not recorded. All threads' calls count, and `other_threads_s` is the part of
    `mpi_time_s` that is not the main thread's. UPC and SHMEM calls are in their classes, but
    not in `mpi_time_s`. The index is NONE where an input states only the sum of all ranks.
    """
    tracks, paths = analysis.tracks, call_paths(analysis)
    stated = _stated_by_process(analysis)
    ranked = analysis.rank_processes.index
    known = paths["process"].unique() if len(paths) else stated[StatedKey.MPI].dropna().index
    processes = ranked.union(pd.Index(np.asarray(known, np.int64)))
    if len(processes) > 1:
        processes = processes.drop([NONE], errors="ignore")
    if len(paths) == 0 and stated[StatedKey.MPI].reindex(processes).isna().all() and len(stated):
        processes = pd.Index([NONE])

    main = analysis.main_threads_by_process
    # Where only a process's sums are stated, its measured time need not be the main thread's.
    main = main[main.index.isin(paths["process"]) | main.isin(analysis.main_threads)]
    main = main.reindex(processes, fill_value=NONE)
    times = time_by_part(analysis, paths)
    is_mpi = call_functions(analysis)["mpi_time_s"].loc[paths["function"]].to_numpy()
    times["calls"] = paths["calls"] * is_mpi
    on_main = paths["track"].isin(main)
    times["other_threads_s"] = times["mpi_time_s"] * ~on_main
    rows = times.groupby(paths["process"]).sum(min_count=1).reindex(processes)
    rows["time_s"] = _thread_times(analysis).reindex(main).to_numpy()
    # A recorded rank without calls spent no time in them, if the others' were recorded.
    absent = pd.Series(np.where(times.notna().any(), 0.0, np.nan), times.columns)
    rows = rows.mask(rows["time_s"].notna(), rows.fillna(absent), axis=0)
    unnamed = unnamed_call_times(analysis)
    rows["mpi_time_s"] += unnamed.reindex(main, fill_value=0).to_numpy()
    if not knows_classes(analysis):
        rows[[part for part in PARTS if part not in ("mpi_time_s", "startup_s")]] = np.nan

    stated = stated.reindex(processes)
    ranks = tracks["rank"].reindex(processes)
    summed = np.where(ranks.isna(), analysis.run.rank_count or 1, 1)
    if len(paths) == 0:
        rows = rows.assign(mpi_time_s=stated[StatedKey.MPI], calls=stated[StatedKey.MPI_CALLS])
        # Without calls, a profile's sum is over CPUs and not the main thread's.
        rows["time_s"] = (stated[StatedKey.ELAPSED] * summed).fillna(rows["time_s"])
    rows = rows.assign(rank=ranks, time_s=rows["time_s"].fillna(stated[StatedKey.ELAPSED] * summed))
    columns = ["rank", "time_s", *PARTS, "calls", "other_threads_s"]
    return rows[columns].rename_axis("process").sort_values("rank", kind="stable")


def _stated_by_process(analysis: RunAnalysis) -> pd.DataFrame:
    """What the input states of the whole run, by process."""
    rows = analysis.run["stated"].to_pandas()
    keys = [StatedKey.MPI, StatedKey.ELAPSED, StatedKey.MPI_CALLS]
    rows = rows[(rows["region"] == "") & rows["key"].isin(keys)]
    stated: pd.DataFrame = rows.groupby(["track", "key"])["value"].first().unstack()
    return stated.reindex(columns=keys).astype(float)


def _thread_times(analysis: RunAnalysis) -> "pd.Series[float]":
    """By track: first to last event in a trace, and else all that was measured."""
    metric, run = call_metric(analysis), analysis.run
    times = stated_totals(analysis).groupby("track")["self"].sum()
    if metric in analysis.tree.values:
        times = times.combine_first(analysis.tree.values[metric].groupby("track")["self"].sum())
    times = times * seconds_per_value(analysis)
    if metric == TIME:
        lifetimes = thread_lifetimes(run)
        traced = (lifetimes["last"] - lifetimes["first"]) / NS_PER_S
        times = traced.combine_first(stated_thread_lengths(run)).combine_first(times)
    return times
