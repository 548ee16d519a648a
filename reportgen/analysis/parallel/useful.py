"""Each rank's time outside MPI, between MPI_Init and MPI_Finalize."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.analysis.analysed import FINALIZE, INIT, Analysed, shared
from reportgen.analysis.mpi.rank_times import rank_times
from reportgen.model.columns import column, follow, group_slices
from reportgen.model.intervals import union
from reportgen.model.nesting import bounds
from reportgen.model.operations import MPI_OPS, PGAS_OPS
from reportgen.model.profile import TIME, stored_metrics
from reportgen.model.schema import NONE, NS_PER_S

_COMMUNICATING = list(MPI_OPS | PGAS_OPS)


@dataclass(frozen=True)
class Useful:
    window_s: float
    # By process track. Empty for a pooled run.
    by_process: "pd.Series[float]"
    mean_s: float
    most_s: float
    # Where the run has timestamps.
    window_ns: tuple[int, int] | None = None
    most_is_estimate: bool = False


@shared
def useful_times(analysed: Analysed) -> Useful | None:
    times = rank_times(analysed).dropna(subset=["time_s"])
    if times.empty:
        return None
    if analysed.primary == TIME and len(analysed.run["spans"]) and not analysed.run.is_pooled:
        result = _from_spans(analysed)
    else:
        result = _from_totals(analysed, times)
    return result if result and result.window_s > 0 and result.mean_s > 0 else None


def _from_spans(analysed: Analysed) -> Useful | None:
    run = analysed.run
    start, end = bounds(run["spans"])
    function = run.span_functions
    is_init, is_finalize = analysed.is_named(INIT), analysed.is_named(FINALIZE)
    communicates = analysed.functions["op"].isin(_COMMUNICATING).to_numpy()
    main = set(analysed.main_threads.tolist())
    threads = [item for item in group_slices(column(run["spans"], "track")) if item[0] in main]
    if not threads:
        return None
    begins, stops, waits = [], [], []
    for _, rows in threads:
        first, last, called = start[rows], end[rows], function[rows]
        begins.append(last[is_init[called]].max(initial=first[0]))
        stops.append(first[is_finalize[called]].min(initial=last.max()))
        waits.append(union(first[communicates[called]], last[communicates[called]]))
    # Until the last rank is ready the others can only wait, and that is the cost of starting.
    low, high = int(max(begins)), int(max(stops))
    useful = [
        max(stop, low) - low - np.diff(np.clip(wait, low, max(stop, low)), axis=0).sum()
        for stop, wait in zip(stops, waits, strict=True)
    ]
    process = analysed.tracks["process"].to_numpy()[[track for track, _ in threads]]
    each = pd.Series(np.array(useful) / NS_PER_S, process)
    return Useful((high - low) / NS_PER_S, each, each.mean(), each.max(), (low, high))


def _from_totals(analysed: Analysed, times: pd.DataFrame) -> Useful | None:
    remote = _remote_access_s(analysed).reindex(times.index, fill_value=0)
    in_mpi = times["mpi_time_s"].fillna(0) - times["other_threads_s"].fillna(0)
    each = (times["time_s"] - in_mpi - remote).clip(lower=0)
    length = times["time_s"] - times["startup_s"].fillna(0)
    if not analysed.run.is_pooled:
        return Useful(length.max(), each, each.mean(), each.max())
    ranks = analysed.run.rank_count
    window, mean = length.sum() / ranks, each.sum() / ranks
    most = max(mean, window - _least_mpi_time_s(analysed))
    known = len(analysed.run["spreads"]) > 0
    return Useful(window, each[:0], mean, most if known else np.nan, most_is_estimate=known)


def _remote_access_s(analysed: Analysed) -> "pd.Series[float]":
    """By process: the time in UPC and SHMEM operations."""
    if analysed.primary is None:
        return pd.Series([], dtype=float)
    rows = analysed.tree.values[analysed.primary]
    rows = rows[analysed.tree.is_of(*PGAS_OPS)[rows["node"]]]
    process = analysed.tracks["process"].to_numpy()[rows["track"]]
    return rows["self"].groupby(process).sum() * (analysed.seconds_per_unit or 0)


def _least_mpi_time_s(analysed: Analysed) -> float:
    """That of a rank which in every call path waits least, as the busiest one does."""
    run, tree = analysed.run, analysed.tree
    stored = stored_metrics(run)
    spreads = run["spreads"]
    node = tree.node_of_stack[column(spreads, "stack")]
    in_mpi = tree.is_of(*MPI_OPS)
    counts = in_mpi[node] & ~follow(tree.parent[node], in_mpi, False)
    counts &= ~analysed.starts_or_ends_mpi[node]
    counts &= column(spreads, "metric") == (stored.index(TIME) if TIME in stored else NONE)
    return float(column(spreads, "min", 0)[counts].sum()) / NS_PER_S
