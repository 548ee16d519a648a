"""Ranks in samples, whose CPU time stands for elapsed time only while they keep their cores."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import FINALIZE, INIT, RunAnalysis, cached_per_run
from reportgen.analysis.topics.mpi.call_paths import (
    call_metric,
    enclosing_calls,
    seconds_per_value,
    unnamed_call_nodes,
)
from reportgen.analysis.topics.mpi.rank_times import rank_times
from reportgen.model.columns import follow, not_null
from reportgen.model.profile import Metric, unit_divisor
from reportgen.model.schema import NONE, NS_PER_S

# With less of a main thread's time in samples, too much could be either work or waiting.
MIN_SAMPLED_SHARE = 0.9


@dataclass(frozen=True)
class SampledRanks:
    # The part of its time that the samples of the least sampled main thread cover.
    min_sampled_share: float
    # With timestamps: the elapsed time between start-up and shut-down, and by process the
    # seconds sampled outside MPI in it.
    window_s: float | None = None
    useful_s: "pd.Series[float] | None" = None

    @property
    def covers_elapsed_time(self) -> bool:
        return self.min_sampled_share >= MIN_SAMPLED_SHARE


@cached_per_run
def sampled_ranks(analysis: RunAnalysis) -> SampledRanks | None:
    """None unless the ranks' times are sampled, and an elapsed time is known to hold them to."""
    metric, times = call_metric(analysis), rank_times(analysis)["time_s"].dropna()
    if metric is None or not metric.sampled or times.empty:
        return None
    if len(rows := _main_thread_samples(analysis, metric, times.index)):
        return _from_timestamps(analysis, rows)
    if not (elapsed := analysis.run.elapsed_s):
        return None
    ranks = analysis.run.rank_count if analysis.run.is_pooled else 1
    return SampledRanks(float(times.min()) / ranks / elapsed)


def _main_thread_samples(
    analysis: RunAnalysis, metric: Metric, processes: "pd.Index[int]"
) -> pd.DataFrame:
    """`process`, `node`, and the seconds that a sample stands for: `length` until its `end`."""
    samples = analysis.run["samples"]
    chosen = analysis.sample_rows(metric) & not_null(samples, "time")
    rows = samples.select(["track", "time", "stack", "weight"]).filter(chosen).to_pandas()
    rows = rows[rows["track"].isin(analysis.main_threads_by_process.reindex(processes))]
    columns = {
        "process": analysis.tracks["process"].to_numpy()[rows["track"]],
        "node": analysis.tree.node_of_stack[rows["stack"]],
        "end": rows["time"] / NS_PER_S,
        "length": rows["weight"] / unit_divisor(metric) * seconds_per_value(analysis),
    }
    return pd.DataFrame(columns)


def _from_timestamps(analysis: RunAnalysis, rows: pd.DataFrame) -> SampledRanks | None:
    node, process, end = rows["node"].to_numpy(), rows["process"], rows["end"]
    start, call = end - rows["length"], enclosing_calls(analysis)[node]
    function = follow(call, analysis.tree.function)
    in_init, in_finalize = (follow(function, analysis.is_named(n), False) for n in (INIT, FINALIZE))
    low = float(np.fmax(end[in_init].max(), start.groupby(process).min().max()))
    stops = start[in_finalize].groupby(process).min().combine_first(end.groupby(process).max())
    if (stops <= low).all():
        return None
    inside = (np.minimum(end, process.map(stops)) - start.clip(lower=low)).clip(lower=0)
    is_useful = (call == NONE) & ~unnamed_call_nodes(analysis)[node]
    # A rank that is done sleeps in MPI_Finalize, so each is held only to its own time.
    shares = inside.groupby(process).sum() / (stops - low).where(stops > low)
    window = float(stops.max()) - low
    useful = (inside * is_useful).groupby(process).sum().clip(upper=window)
    return SampledRanks(float(shares.min()), window, useful)
