"""What collectives cost in themselves, apart from waiting for a late member."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.mpi.call_paths import call_functions, call_paths
from reportgen.analysis.topics.mpi.dependencies import WAIT_KINDS, track_ranks
from reportgen.analysis.topics.mpi.wait_causes import stated_measures
from reportgen.analysis.topics.mpi.waits import span_nodes
from reportgen.model.columns import Array, column, follow
from reportgen.model.nesting import span_bounds
from reportgen.model.operations import Op
from reportgen.model.profile import TIME, stored_metrics
from reportgen.model.schema import NONE, NS_PER_S, Collective
from reportgen.model.sync_points import collective_parts, latest_row_per_group

# A rank's first collective also opens connections. Only with this much data is it real work.
_LARGE_BYTES = 2**20


@dataclass(frozen=True)
class CollectiveCosts:
    # By call path: `node`, and per rank the `own_s`, `time_s` and `calls`.
    rows: pd.DataFrame
    # "least" is the time of the rank that spends least there, which may still hold waiting.
    source: Literal["traced", "stated", "least"]


def collective_costs(analysis: RunAnalysis) -> CollectiveCosts:
    if len(analysis.run["collectives"]):
        return CollectiveCosts(_costs_from_trace(analysis), "traced")
    functions, paths = call_functions(analysis), call_paths(analysis)
    is_collective = (functions["op"] == Op.MPI_COLLECTIVE) | (functions["name"] == "MPI_Barrier")
    paths = paths[paths["function"].isin(functions.index[is_collective]) & (paths["node"] != NONE)]
    ranks = max(1, analysis.run.rank_count)
    rows = paths.groupby("node")[["time_s", "calls"]].sum(min_count=1) / ranks
    if len(waits := stated_measures(analysis, *WAIT_KINDS)):
        waited = waits.groupby("node")["time_s"].sum().reindex(rows.index, fill_value=0) / ranks
        return CollectiveCosts(rows.assign(own_s=rows["time_s"] - waited).reset_index(), "stated")
    least = _min_rank_times(analysis, paths).reindex(rows.index)
    return CollectiveCosts(rows.assign(own_s=least).dropna(subset="own_s").reset_index(), "least")


def _min_rank_times(analysis: RunAnalysis, paths: pd.DataFrame) -> "pd.Series[float]":
    run = analysis.run
    if run.is_pooled:
        spreads, stored = run["spreads"].to_pandas(), stored_metrics(run)
        spreads = spreads[spreads["metric"] == (stored.index(TIME) if TIME in stored else NONE)]
        node = analysis.tree.node_of_stack[spreads["stack"]]
        least: pd.Series[float] = spreads["min"].groupby(node).sum() / NS_PER_S
        return least
    # A rank that never calls it counts as 0: its partners may be waiting for it elsewhere.
    ranks = paths.groupby(["node", "process"])["time_s"].sum().groupby("node")
    return ranks.min().where(ranks.size() >= max(2, run.rank_count), 0)


def _costs_from_trace(analysis: RunAnalysis) -> pd.DataFrame:
    """The time from the last member's entry, in the calls that complete the operations."""
    run = analysis.run
    table, parts, (start, end) = (
        run["collectives"],
        collective_parts(run),
        span_bounds(run["spans"]),
    )
    span, done = column(table, "span"), column(table, "done")
    entered: Array = np.where(span == NONE, column(table, "time"), follow(span, start))
    assembled = entered[latest_row_per_group(parts.instance, entered, len(table))[parts.instance]]

    rank = follow(column(table, "track"), track_ranks(analysis)) + 1
    real = np.flatnonzero(parts.is_matched & ~parts.is_of(Collective.OTHER))
    firsts = latest_row_per_group(rank[real], -entered[real], int(rank.max()) + 1)
    volume = np.maximum(column(table, "sent", 0), column(table, "received", 0))
    counts = np.zeros(len(table), bool)
    counts[real] = True
    firsts = real[firsts[firsts != NONE]]
    counts[firsts[volume[firsts] < _LARGE_BYTES]] = False
    rows = np.flatnonzero(counts & parts.is_complete & (done != NONE))
    # One call may complete several operations.
    latest = latest_row_per_group(done[rows], assembled[rows], len(start))
    rows = rows[latest[latest != NONE]]
    call = done[rows]
    own = np.maximum(end[call] - np.maximum(assembled[rows], start[call]), 0)
    times = {"own_s": own / NS_PER_S, "time_s": (end - start)[call] / NS_PER_S, "calls": 1}
    sums = pd.DataFrame(times).groupby(span_nodes(analysis, call)).sum() / max(1, run.rank_count)
    return sums.rename_axis("node").reset_index()
