"""The efficiencies of the POP method."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.parallel import (
    ACCEPTABLE,
    EFFICIENCIES,
    has_ranks,
    is_parallel,
    samples_miss_time,
)
from reportgen.analysis.topics.parallel.useful_time import UsefulTimes, useful_times
from reportgen.model.columns import column
from reportgen.model.nesting import span_bounds
from reportgen.model.schema import NONE, NS_PER_S, StatedKey

_MAX_OFF_CPU = 0.05


@dataclass(frozen=True)
class Efficiencies:
    # Under the summary's keys; what is not known is absent.
    values: dict[str, float] = field(default_factory=dict)
    useful: UsefulTimes | None = None
    are_stated: bool = False


@cached_per_run
def efficiencies(analysis: RunAnalysis) -> Efficiencies:
    stated = _stated_efficiencies(analysis)
    if "" in stated.index and pd.notna(stated.at["", StatedKey.PARALLEL_EFFICIENCY]):
        whole = stated.T[""].dropna()
        known = {key: float(whole[key]) for key in (*EFFICIENCIES, "useful_s") if key in whole}
        return Efficiencies(known, are_stated=True)
    useful = useful_times(analysis) if has_ranks(analysis) else None
    values = _mpi_efficiencies(analysis, useful) if useful else {}
    # Where the ranks' waiting for each other is not known, it would pass for work.
    if analysis.has_openmp and (useful or analysis.run.rank_count <= 1):
        values |= _openmp_efficiencies(analysis, useful)
    # Sums of rounded or sampled times can come out a little above the whole.
    values = {
        key: min(value, 1.0) if key in EFFICIENCIES else value
        for key, value in values.items()
        if np.isfinite(value)
    }
    return Efficiencies(values, useful)


def _mpi_efficiencies(analysis: RunAnalysis, useful: UsefulTimes) -> dict[str, float]:
    efficiency = useful.mean_s / useful.window_s
    values = {
        "parallel_efficiency": efficiency,
        "mpi_parallel_efficiency": efficiency,
        "load_balance": useful.mean_s / useful.max_s,
        "communication_efficiency": useful.max_s / useful.window_s,
        "useful_s": useful.mean_s * (len(useful.by_process) or analysis.run.rank_count),
    }
    host = analysis.tracks["host"].to_numpy()[useful.by_process.index]
    if 1 < len(set(host)) < len(host) and NONE not in host:
        busiest_node = useful.by_process.groupby(host).mean().max()
        values["load_balance_across_nodes"] = useful.mean_s / busiest_node
        values["load_balance_in_node"] = busiest_node / useful.max_s
    if useful.window_ns and analysis.has_mpi and not useful.extrapolated:
        from reportgen.analysis.topics.mpi.replay import ideal_time_ns

        if ideal_ns := ideal_time_ns(analysis, *useful.window_ns):
            ideal = min(max(ideal_ns / NS_PER_S, useful.max_s), useful.window_s)
            values["serialisation_efficiency"] = useful.max_s / ideal
            values["transfer_efficiency"] = ideal / useful.window_s
    return values


def _openmp_efficiencies(analysis: RunAnalysis, useful: UsefulTimes | None) -> dict[str, float]:
    from reportgen.analysis.topics.openmp.totals import process_times

    times = process_times(analysis).dropna(subset=["team_size", "effective_s", "parallel_s"])
    if times.empty or (useful and useful.by_process.empty):
        return {}
    # Each process's time in the window, and how much of that its main thread is outside MPI.
    outside_mpi = useful.by_process if useful else times["time_s"]
    length = useful.window_s if useful else times["time_s"].max()
    times = times.reindex(outside_mpi.index).fillna({"team_size": 1})
    if useful:
        seconds = times.columns.drop("team_size")
        for factors in (pd.Series(useful.extrapolated), _shares_in_window(analysis, useful)):
            factor = factors.reindex(times.index).astype(float).fillna(1)
            times[seconds] = times[seconds].mul(factor, axis=0)
    whole = times["team_size"].sum() * length
    useful_s = (outside_mpi - times["parallel_s"].fillna(0) + times["effective_s"].fillna(0)).sum()
    # While a rank is in MPI its whole team is lost, and MPI's efficiency accounts for that.
    available = whole * (useful.mean_s / useful.window_s if useful else 1)
    if not available or useful_s <= 0:
        return {}

    without_runtime = max(useful_s, available - times["lock_s"].sum() - times["overhead_s"].sum())
    in_regions = times[["spin_s", "overhead_s", "off_cpu_s"]].sum().sum()
    without_barriers = max(useful_s, available - in_regions)
    values = {
        "parallel_efficiency": useful_s / whole,
        "useful_s": useful_s,
        "omp_parallel_efficiency": useful_s / available,
        "omp_serialisation_efficiency": useful_s / without_barriers,
        "omp_load_balance": without_barriers / without_runtime,
        "omp_scheduling_efficiency": without_runtime / available,
    }
    # A thread without samples may sleep at a barrier, or lack a core.
    if times["barrier_s"].isna().all() or times["off_cpu_s"].sum() > _MAX_OFF_CPU * available:
        del values["omp_load_balance"]
    if times[["lock_s", "overhead_s"]].isna().all(axis=None):
        del values["omp_scheduling_efficiency"]
    return values


def _shares_in_window(analysis: RunAnalysis, useful: UsefulTimes) -> "pd.Series[float]":
    """By process: the part of its regions' time that lies between start-up and shut-down."""
    regions = analysis.run["regions"]
    regions = regions.filter(column(regions, "level", 0) == 0)
    if useful.window_ns is None:
        return pd.Series(np.empty(0))
    start, end = (np.clip(times, *useful.window_ns) for times in span_bounds(regions))
    lengths = pd.DataFrame({"inside": end - start, "whole": column(regions, "duration")})
    sums = lengths.groupby(analysis.tracks["process"].to_numpy()[column(regions, "track")]).sum()
    return sums["inside"] / sums["whole"]


def _stated_efficiencies(analysis: RunAnalysis) -> pd.DataFrame:
    """The producer's own figures for all processes: a row for each region."""
    rows = analysis.run["stated"].to_pandas()
    rows = rows[rows["track"] == NONE]
    table: pd.DataFrame = rows.pivot_table("value", "region", "key", "first", sort=False)
    table = table.reindex(columns=[key.value for key in StatedKey])
    return table.rename(columns={StatedKey.OFFLOAD_EFFICIENCY.value: "offload_efficiency"})


def stated_regions_table(analysis: RunAnalysis) -> pd.DataFrame:
    """The efficiencies that the producer states for the user's own regions."""
    table = _stated_efficiencies(analysis).drop(index="", errors="ignore")
    table = table.dropna(subset=[StatedKey.PARALLEL_EFFICIENCY.value])
    table = table.reindex(columns=["elapsed_s", "useful_s", "mpi_time_s", *EFFICIENCIES])
    table = table.sort_values("elapsed_s", ascending=False, kind="stable")
    return table.rename_axis(index="name", columns=None).reset_index()


def is_efficient(analysis: RunAnalysis) -> bool:
    """False where the parallel efficiency is too low, or the ranks are too often off the CPU."""
    values = efficiencies(analysis).values if is_parallel(analysis) else {}
    efficiency = values.get("parallel_efficiency", np.nan)
    return (
        not samples_miss_time(analysis) if np.isnan(efficiency) else bool(efficiency >= ACCEPTABLE)
    )
