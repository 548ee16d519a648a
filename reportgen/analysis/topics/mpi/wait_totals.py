"""The waiting after start-up: in all, by kind, by rank and by call path."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from reportgen.analysis.core.row_statistics import bin_means, shares_of
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.mpi.rank_ranges import rank_ranges
from reportgen.analysis.topics.mpi.rank_times import rank_times
from reportgen.analysis.topics.mpi.wait_states import (
    located_waits,
    sum_waits,
    wait_coverage,
    with_call_paths,
)
from reportgen.analysis.topics.parallel.useful_time import useful_times
from reportgen.model.columns import Array
from reportgen.model.schema import NONE

_NEARLY_ALL_SHARE = 0.95


@dataclass(frozen=True)
class WaitTotals:
    # Those of `located_waits`, without their parts before the last rank had started.
    rows: pd.DataFrame
    time_s: float
    # The part of that which is inferred.
    inferred_s: float
    # What was left out, and the waiting with it.
    startup_s: float
    with_startup_s: float


@cached_per_run
def wait_totals(analysis: RunAnalysis) -> WaitTotals:
    every = located_waits(analysis)
    rows = every.assign(time_s=every["time_s"] - every["startup_s"].fillna(0))
    rows = rows[rows["time_s"] > 0]
    return WaitTotals(
        rows,
        rows["time_s"].sum(),
        rows["time_s"][rows["inferred"]].sum(),
        every["startup_s"].sum(),
        every["time_s"].sum(),
    )


def waiting_share(analysis: RunAnalysis) -> tuple[float, bool] | None:
    """Return the waiting's share of the ranks' time, and whether start-up shortens that notably.

    The waiting leaves out start-up, so the ranks' time must too. None if it is too short.
    """
    times, waiting_s = rank_times(analysis), wait_totals(analysis).time_s
    whole = times["time_s"].sum() - times["startup_s"].sum()
    if useful := useful_times(analysis):
        whole = useful.window_s * analysis.run.rank_count
    if not waiting_s <= whole:
        return None
    return waiting_s / whole, whole < _NEARLY_ALL_SHARE * times["time_s"].sum()


def coverage_share(analysis: RunAnalysis, *columns: str) -> float:
    """Return the share of the time in blocking calls that these columns of `wait_coverage` hold."""
    if not len(coverage := wait_coverage(analysis)):
        return 0
    return float(coverage[list(columns)].to_numpy().sum() / (coverage["time_s"].sum() or 1))


def longest_wait(analysis: RunAnalysis) -> tuple["pd.Series[Any]", Array]:
    """Return the kind and call path with the most waiting, and the ranks that wait there."""
    totals = wait_totals(analysis)
    waits = totals.rows
    top = sum_waits(waits, ["kind", "node"]).head(1)
    place = with_call_paths(analysis, top.assign(share=top["time_s"] / totals.time_s)).iloc[0]
    there = waits[(waits["kind"] == place["kind"]) & (waits["node"] == place["node"])]
    return place, there["rank"].unique()


def waits_by_kind(analysis: RunAnalysis) -> pd.DataFrame:
    """Return a row for each kind with its `share`, the longest first."""
    totals = wait_totals(analysis)
    rows = sum_waits(totals.rows, ["kind"])
    return rows.assign(share=shares_of(rows["time_s"], totals.time_s))


def waits_by_rank(analysis: RunAnalysis, width: int) -> pd.DataFrame:
    """Return a column for each kind, and a row with the mean of every `width` ranks."""
    waits = wait_totals(analysis).rows
    sums = waits.groupby(["rank", "kind"], observed=True)["time_s"].sum().unstack(fill_value=0)
    return bin_means(sums.reindex(analysis.run.ranks, fill_value=0), width)


def waits_by_call_path(analysis: RunAnalysis) -> pd.DataFrame:
    """Return a row for each kind and call path, with its `share` and the ranges of `waiters`."""
    waits, keys = wait_totals(analysis).rows, ["kind", "node", "inferred"]
    group = waits.groupby(keys, observed=True).ngroup().to_numpy()
    rows = with_call_paths(analysis, sum_waits(waits.assign(group=group), ["group", *keys]))
    rank = waits["rank"].to_numpy()
    waiters = rank_ranges(group[rank != NONE], rank[rank != NONE])
    return rows.assign(
        share=shares_of(rows["time_s"]), waiters=waiters.reindex(rows["group"]).to_numpy()
    )
