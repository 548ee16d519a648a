"""A run's OpenMP time, from whichever data tell most, and its sums for each process."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.openmp.categories import (
    LOSSES,
    OVERHEAD,
    SPIN,
    TimeCategory,
    nodes_of,
)
from reportgen.analysis.topics.openmp.from_profile import breakdown_from_profile
from reportgen.analysis.topics.openmp.from_samples import breakdown_from_samples
from reportgen.analysis.topics.openmp.from_sums import breakdown_from_sums
from reportgen.analysis.topics.openmp.from_trace import breakdown_from_trace
from reportgen.analysis.topics.openmp.time_breakdown import TimeBreakdown
from reportgen.model.openmp_constructs import Construct
from reportgen.model.profile import TIME
from reportgen.model.schema import NONE

_COLUMNS = (
    *("team_size", "time_s", "parallel_s", "serial_s", "effective_s"),
    *("barrier_s", "lock_s", "spin_s", "overhead_s", "idle_s", "off_cpu_s", "imbalance_s"),
)


@cached_per_run
def time_breakdown(analysis: RunAnalysis) -> TimeBreakdown | None:
    """Return the time breakdown from the best data, or None if none can be put in seconds."""
    if len(analysis.run["regions"]):
        return breakdown_from_trace(analysis)
    metric = analysis.primary
    if metric and analysis.seconds_per_unit:
        rows = analysis.tree.values[metric]
        node = rows.loc[rows["total"] > 0, "node"]
        if metric == TIME and nodes_of(analysis, Construct.REGION)[node].any():
            return breakdown_from_profile(analysis)
        # An instrumented call of a lock routine is no sign of a region, as a sample in it is.
        signs = (Construct.OUTLINED,) if metric == TIME else tuple(Construct)
        if nodes_of(analysis, *signs)[node].any():
            found = breakdown_from_samples(analysis, metric)
            return found if len(found.lengths) else None
    return breakdown_from_sums(analysis)


def losses_by(
    found: TimeBreakdown, cells: pd.DataFrame, keys: Sequence[str], value: str
) -> pd.DataFrame:
    """A column for each kind of loss, `spin_s`, `overhead_s` and `lost_s`. NaN is not recorded."""
    groups = cells[list(keys)].assign(
        **{kind.column: cells[value] * (cells["kind"] == kind) for kind in LOSSES}
    )
    sums = groups.groupby(list(keys)).sum(min_count=1)
    sums[[kind.column for kind in LOSSES if kind not in found.recorded]] = np.nan
    for name, kinds in (("spin_s", SPIN), ("overhead_s", OVERHEAD), ("lost_s", LOSSES)):
        sums[name] = sums[[kind.column for kind in kinds]].sum(axis=1, min_count=1)
    return sums


@cached_per_run
def segment_sums(analysis: RunAnalysis) -> pd.DataFrame:
    """A row per `process` and `segment`, with its `region`, `level`, lengths and losses.

    Losses are divided by N, and stand undivided under the same names after `thread_`.
    """
    found = time_breakdown(analysis)
    assert found
    keys = ["process", "segment"]
    rows = found.lengths[[*keys, "count", "elapsed_s", "thread_time_s"]]
    rows = rows.join(losses_by(found, found.cells, keys, "wall_s"), keys)
    rows = rows.join(losses_by(found, found.cells, keys, "self_s").add_prefix("thread_"), keys)
    region = found.segments["region"].to_numpy()[rows["segment"]]
    return rows.assign(
        region=region,
        level=found.regions["level"].to_numpy()[region],
        effective_s=(rows["thread_time_s"] - rows["thread_lost_s"].fillna(0)).clip(lower=0),
    )


@cached_per_run
def region_sums(analysis: RunAnalysis) -> pd.DataFrame:
    """Return `segment_sums` summed by region, over all processes."""
    return segment_sums(analysis).groupby("region").sum(min_count=1)


def loss_by_thread(analysis: RunAnalysis, kinds: Sequence[TimeCategory]) -> pd.DataFrame:
    """By track, in the process that loses most to these kinds: `work_s` in regions and `lost_s`."""
    found = time_breakdown(analysis)
    assert found
    cells = found.cells[(found.cells["segment"] != NONE) & (found.cells["track"] != NONE)]
    work, lost = (cells["self_s"] * cells["kind"].isin(k) for k in ([TimeCategory.WORK], kinds))
    is_worst = cells["process"].isin(lost.groupby(cells["process"]).sum().nlargest(1).index)
    return pd.DataFrame({"work_s": work, "lost_s": lost})[is_worst].groupby(cells["track"]).sum()


def process_count(analysis: RunAnalysis, found: TimeBreakdown) -> int:
    """Return over how many processes the times are summed. A pooled run has one row for all."""
    return max(len(found.times), analysis.run.rank_count)


@cached_per_run
def process_times(analysis: RunAnalysis) -> pd.DataFrame:
    """A row per process track, or one row of sums where the input has no processes.

    `time_s` is the main thread's, and `parallel_s` and `serial_s` divide it. `effective_s`,
    `barrier_s`, `lock_s`, `spin_s` (those two, and spinning that has no name), `overhead_s` and
    `idle_s` (outside regions, and the `off_cpu_s` of samples in them) are summed over the team.
    `imbalance_s` is divided by its size. A nested region is effective time of the one around it.
    """
    if not (found := time_breakdown(analysis)):
        return pd.DataFrame(np.empty((0, len(_COLUMNS))), columns=_COLUMNS).rename_axis("process")
    rows = segment_sums(analysis)
    sums = rows[rows["level"] == 0].groupby("process").sum(min_count=1)
    # A rank without regions lost nothing in them, if the others' losses were recorded.
    sums = sums.reindex(found.times.index, fill_value=0.0).loc[:, sums.notna().any()]
    sums = sums.reindex(columns=rows.columns)
    size = found.instances.groupby("process")["team_size"].max().reindex(sums.index, fill_value=1)
    parallel = sums["elapsed_s"].clip(upper=found.times)
    serial = found.times - parallel
    idle = size * found.times - serial - sums["thread_time_s"]
    columns = {
        "team_size": size,
        "time_s": found.times,
        "parallel_s": parallel,
        "serial_s": serial,
        "effective_s": sums["effective_s"],
        "barrier_s": sums["thread_imbalance_s"],
        "lock_s": sums["thread_lock_s"],
        "spin_s": sums["thread_spin_s"],
        "overhead_s": sums["thread_overhead_s"],
        "idle_s": idle.clip(lower=0) + sums["thread_off_cpu_s"].fillna(0),
        "off_cpu_s": sums["thread_off_cpu_s"],
        "imbalance_s": sums["imbalance_s"],
    }
    return pd.DataFrame(columns, dtype=float).rename_axis("process")


def sum_regions(regions: pd.DataFrame) -> "pd.Series[float]":
    """Sum rows of the table of regions, and add their `effective_share` of the threads' time."""
    sums: pd.Series[float] = regions.drop(columns="name").astype(float).sum(min_count=1)
    sums["effective_share"] = sums["effective_s"] / (sums["thread_time_s"] or float("nan"))
    return sums


def largest_loss(sums: "pd.Series[float]") -> TimeCategory | None:
    losses = [kind for kind in LOSSES if sums[kind.column] > 0]
    return max(losses, key=lambda kind: sums[kind.column], default=None)


def team_sizes(analysis: RunAnalysis) -> list[int]:
    found = time_breakdown(analysis)
    return list(found.team_sizes) if found else []


@cached_per_run
def team_usage(analysis: RunAnalysis) -> "pd.Series[float] | None":
    """Seconds by the number of threads doing effective work, from 0; the mean over processes."""
    found = time_breakdown(analysis)
    if not found or found.usage is None:
        return None
    threads = pd.RangeIndex(max(len(found.usage), max(found.team_sizes) + 1), name="threads")
    return found.usage.reindex(threads, fill_value=0.0) / len(found.times)
