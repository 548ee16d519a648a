"""Each rank's time, and how much of it went to which class of MPI call."""

import numpy as np
import pandas as pd

from reportgen.analysis.analysed import Analysed, shared
from reportgen.analysis.mpi.call_paths import (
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
from reportgen.model.lives import stated_lengths, traced_lives
from reportgen.model.profile import TIME
from reportgen.model.schema import NONE, NS_PER_S, Stated, TrackKind


@shared
def rank_times(analysed: Analysed) -> pd.DataFrame:
    """A row per rank's process track, in rank order. A pooled run has one row with the sums.

    The columns are `rank`, `time_s`, those of PARTS, `calls` and `other_threads_s`, with NaN
    for what was not recorded. All threads' calls count, and `other_threads_s` is the part of
    `mpi_time_s` that is not the main thread's. UPC and SHMEM calls are in their classes, but
    not in `mpi_time_s`. The index is NONE where an input states only the sum of all ranks.
    """
    tracks, paths = analysed.tracks, call_paths(analysed)
    stated = _stated(analysed)
    ranked = tracks.index[(tracks["kind"] == TrackKind.PROCESS) & tracks["rank"].notna()]
    known = paths["process"].unique() if len(paths) else stated[Stated.MPI].dropna().index
    processes = ranked.union(pd.Index(np.asarray(known, np.int64)))
    if len(processes) > 1:
        processes = processes.drop([NONE], errors="ignore")
    if len(paths) == 0 and stated[Stated.MPI].reindex(processes).isna().all() and len(stated):
        processes = pd.Index([NONE])

    main = main_threads_by_process(analysed).reindex(processes, fill_value=NONE)
    times = time_by_part(analysed, paths)
    is_mpi = call_functions(analysed)["mpi_time_s"].loc[paths["function"]].to_numpy()
    times["calls"] = paths["calls"] * is_mpi
    on_main = paths["track"].isin(main)
    times["other_threads_s"] = times["mpi_time_s"] * ~on_main
    rows = times.groupby(paths["process"]).sum(min_count=1).reindex(processes)
    rows["time_s"] = _thread_times(analysed).reindex(main).to_numpy()
    # A recorded rank without calls spent no time in them, if the others' were recorded.
    absent = pd.Series(np.where(times.notna().any(), 0.0, np.nan), times.columns)
    rows = rows.mask(rows["time_s"].notna(), rows.fillna(absent), axis=0)
    unnamed = unnamed_call_times(analysed)
    rows["mpi_time_s"] += unnamed.reindex(main, fill_value=0).to_numpy()
    if not knows_classes(analysed):
        rows[[part for part in PARTS if part not in ("mpi_time_s", "startup_s")]] = np.nan

    stated = stated.reindex(processes)
    ranks = tracks["rank"].reindex(processes)
    summed = np.where(ranks.isna(), analysed.run.rank_count or 1, 1)
    if len(paths) == 0:
        rows = rows.assign(mpi_time_s=stated[Stated.MPI], calls=stated[Stated.MPI_CALLS])
        # Without calls, a profile's sum is over CPUs and not the main thread's.
        rows["time_s"] = (stated[Stated.ELAPSED] * summed).fillna(rows["time_s"])
    rows = rows.assign(rank=ranks, time_s=rows["time_s"].fillna(stated[Stated.ELAPSED] * summed))
    columns = ["rank", "time_s", *PARTS, "calls", "other_threads_s"]
    return rows[columns].rename_axis("process").sort_values("rank", kind="stable")


def _stated(analysed: Analysed) -> pd.DataFrame:
    """What the input states of the whole run, by process."""
    rows = analysed.run["stated"].to_pandas()
    keys = [Stated.MPI, Stated.ELAPSED, Stated.MPI_CALLS]
    rows = rows[(rows["region"] == "") & rows["key"].isin(keys)]
    stated: pd.DataFrame = rows.groupby(["track", "key"])["value"].first().unstack()
    return stated.reindex(columns=keys).astype(float)


def main_threads_by_process(analysed: Analysed) -> "pd.Series[int]":
    """Also for the processes whose rank was not recorded."""
    threads = analysed.main_threads.to_numpy()
    of_ranks = pd.Series(threads, analysed.tracks["process"].to_numpy()[threads])
    others = call_paths(analysed).groupby("process")["track"].min()
    main: pd.Series[int] = pd.concat([of_ranks, others.drop(of_ranks.index, errors="ignore")])
    return main.astype(np.int64)


def _thread_times(analysed: Analysed) -> "pd.Series[float]":
    """By track: first to last event in a trace, and else all that was measured."""
    metric, run = call_metric(analysed), analysed.run
    times = stated_totals(analysed).groupby("track")["self"].sum()
    if metric in analysed.tree.values:
        times = times.combine_first(analysed.tree.values[metric].groupby("track")["self"].sum())
    times = times * seconds_per_value(analysed)
    if metric == TIME:
        lives = traced_lives(run)
        traced = (lives["last"] - lives["first"]) / NS_PER_S
        times = traced.combine_first(stated_lengths(run)).combine_first(times)
    return times
