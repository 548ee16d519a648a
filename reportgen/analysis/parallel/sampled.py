"""Ranks in samples, whose CPU time stands for elapsed time only while they keep their cores."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.analysis.analysed import FINALIZE, INIT, Analysed, shared
from reportgen.analysis.mpi.call_paths import (
    call_metric,
    enclosing_calls,
    seconds_per_value,
    unnamed_call_nodes,
)
from reportgen.analysis.mpi.rank_times import main_threads_by_process, rank_times
from reportgen.model.columns import follow, recorded
from reportgen.model.profile import Metric, divisor
from reportgen.model.schema import NONE, NS_PER_S

# With less of a main thread's time in samples, too much could be either work or waiting.
MIN_SAMPLED_SHARE = 0.9


@dataclass(frozen=True)
class SampledRanks:
    # The part of its time that the samples of the least sampled main thread cover.
    least_share: float
    # With timestamps: the elapsed time between start-up and shut-down, and by process the
    # seconds sampled outside MPI in it.
    window_s: float | None = None
    useful_s: "pd.Series[float] | None" = None

    @property
    def covers_elapsed_time(self) -> bool:
        return self.least_share >= MIN_SAMPLED_SHARE


@shared
def sampled_ranks(analysed: Analysed) -> SampledRanks | None:
    """None unless the ranks' times are sampled, and an elapsed time is known to hold them to."""
    metric, times = call_metric(analysed), rank_times(analysed)["time_s"].dropna()
    if metric is None or not metric.sampled or times.empty:
        return None
    if len(rows := _main_thread_samples(analysed, metric, times.index)):
        return _from_timestamps(analysed, rows)
    if not (elapsed := analysed.run.elapsed_s):
        return None
    ranks = analysed.run.rank_count if analysed.run.is_pooled else 1
    return SampledRanks(float(times.min()) / ranks / elapsed)


def _main_thread_samples(
    analysed: Analysed, metric: Metric, processes: "pd.Index[int]"
) -> pd.DataFrame:
    """`process`, `node`, and the seconds that a sample stands for: `length` until its `end`."""
    samples = analysed.run["samples"]
    chosen = analysed.sample_rows(metric) & recorded(samples, "time")
    rows = samples.select(["track", "time", "stack", "weight"]).filter(chosen).to_pandas()
    rows = rows[rows["track"].isin(main_threads_by_process(analysed).reindex(processes))]
    columns = {
        "process": analysed.tracks["process"].to_numpy()[rows["track"]],
        "node": analysed.tree.node_of_stack[rows["stack"]],
        "end": rows["time"] / NS_PER_S,
        "length": rows["weight"] / divisor(metric) * seconds_per_value(analysed),
    }
    return pd.DataFrame(columns)


def _from_timestamps(analysed: Analysed, rows: pd.DataFrame) -> SampledRanks | None:
    node, process, end = rows["node"].to_numpy(), rows["process"], rows["end"]
    start, call = end - rows["length"], enclosing_calls(analysed)[node]
    function = follow(call, analysed.tree.function)
    in_init, in_finalize = (follow(function, analysed.is_named(n), False) for n in (INIT, FINALIZE))
    low = float(np.fmax(end[in_init].max(), start.groupby(process).min().max()))
    stops = start[in_finalize].groupby(process).min().combine_first(end.groupby(process).max())
    if (stops <= low).all():
        return None
    inside = (np.minimum(end, process.map(stops)) - start.clip(lower=low)).clip(lower=0)
    is_useful = (call == NONE) & ~unnamed_call_nodes(analysed)[node]
    # A rank that is done sleeps in MPI_Finalize, so each is held only to its own time.
    shares = inside.groupby(process).sum() / (stops - low).where(stops > low)
    window = float(stops.max()) - low
    useful = (inside * is_useful).groupby(process).sum().clip(upper=window)
    return SampledRanks(float(shares.min()), window, useful)
