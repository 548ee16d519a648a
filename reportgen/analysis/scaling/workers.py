"""A run's seconds by region, combined over its workers so that runs of all sizes compare.

A worker is what the size counts: a rank's main thread, or a thread of an OpenMP team.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from reportgen.analysis.core.hotspots import AGGREGATES
from reportgen.analysis.run_report import RunReport
from reportgen.model.columns import Array, column
from reportgen.model.labels import is_bare_time, is_from_table
from reportgen.model.operations import OPENMP_OPS, Op
from reportgen.model.schema import NONE, StatedKey

# For formats that state where the time went, but know no functions.
_STATED_REGIONS = {
    StatedKey.USEFUL: ("useful work", Op.COMPUTE),
    StatedKey.MPI: ("MPI", Op.MPI_OTHER),
    StatedKey.OMP_IMBALANCE: ("OpenMP imbalance", Op.BARRIER),
    StatedKey.OMP_SCHEDULING: ("OpenMP scheduling", Op.OPENMP),
    StatedKey.OMP_SERIAL: ("idle outside OpenMP regions", Op.WAIT),
}
_COLUMNS = pd.Index(AGGREGATES)
# A thread's samples may add up to a little more than the time from the first to the last.
_SLACK = 1.1


@dataclass(frozen=True)
class WorkerTimes:
    # Self time by region, with a column for each aggregate; NaN where that was not recorded.
    regions: pd.DataFrame
    # The same of each worker's whole time.
    total: "pd.Series[float]"
    operations: dict[str, str]
    # Whether the sum is scaled up from fewer workers than the run had.
    sum_is_estimated: bool = False


def worker_times(report: RunReport, size: int) -> WorkerTimes:
    analysis = report.analysis
    if is_bare_time(analysis.run):
        return _empty_times()
    metric, factor = analysis.primary, analysis.seconds_per_unit
    if metric is None or factor is None:
        return _stated_times(report, size)
    rows = analysis.by_thread[metric]
    about = analysis.functions.iloc[rows["function"]]
    rows = pd.DataFrame(
        {
            "track": rows["track"].to_numpy(),
            "region": about["name"].to_numpy(),
            "op": about["op"].to_numpy(),
            "time": rows["self"].to_numpy() * factor,
        }
    )
    rows = rows[(rows["op"] != Op.IDLE) & rows["track"].isin(_counted_threads(report, size))]
    run, threads = analysis.run, rows["track"].nunique()
    if run.is_pooled:
        return _with_stated_extremes(
            _times_from_sums(rows, max(size, run.rank_count)), report, factor
        )
    if is_from_table(run) and not run.ranks:
        # Times on the clock, which stand for every worker.
        return _times_from_sums(rows, size, size)
    if threads == 1 and size > 1 and not run.ranks:
        # One thread's time on the clock stands for every worker. Samples may be those of all.
        is_one_worker = not metric.sampled or rows["time"].sum() <= _SLACK * (run.elapsed_s or 0)
        return _times_from_sums(rows, size, size if is_one_worker else 1)
    missing = max(run.world_size or 0, len(run.ranks), 1) / max(len(run.ranks), 1)
    return _aggregate_workers(rows, max(round(size / missing), len(run.ranks)), missing)


def _counted_threads(report: RunReport, size: int) -> Array:
    """All threads but the incidental ones, as far as those can be told apart."""
    analysis = report.analysis
    run, tree = analysis.run, analysis.tree
    if run.ranks and size <= max(run.rank_count, run.world_size or 0) and not analysis.has_openmp:
        return analysis.main_threads.to_numpy()
    if not analysis.has_openmp or analysis.primary is None:
        return analysis.threads
    rows = tree.values[analysis.primary]
    in_runtime = rows["track"].to_numpy()[tree.is_of(*OPENMP_OPS)[rows["node"]]]
    team = np.union1d(in_runtime, column(run["teams"], "track"))
    # A sampled thread need not have been caught in the runtime.
    if analysis.primary.sampled or not len(team):
        return analysis.threads
    return np.union1d(team, analysis.main_threads.to_numpy())


def _aggregate_workers(rows: pd.DataFrame, most: int, scale: float) -> WorkerTimes:
    """Aggregate over at most so many workers. One without a region counts as 0."""
    if rows.empty:
        return _empty_times()
    region, names = pd.factorize(rows["region"])
    tracks, thread = np.unique(rows["track"].to_numpy(), return_inverse=True)
    cells = np.bincount(region * len(tracks) + thread, rows["time"], len(names) * len(tracks))
    times = cells.reshape(len(names), len(tracks))
    times = np.vstack([times, times.sum(axis=0)])
    # The work of a thread beyond the size still counts, but not its being idle.
    busiest = np.argsort(-times[-1], kind="stable")[:most]
    sums = times.sum(axis=1)
    values = np.column_stack(
        [sums * scale, sums / len(busiest), times[:, busiest].min(axis=1), times.max(axis=1)]
    )
    return WorkerTimes(
        pd.DataFrame(values[:-1], names, _COLUMNS),
        pd.Series(values[-1], _COLUMNS),
        dict(zip(rows["region"].tolist(), rows["op"].tolist(), strict=True)),
        scale > 1,
    )


def _times_from_sums(rows: pd.DataFrame, count: int, scale: int = 1) -> WorkerTimes:
    """Return times from values that sum all workers or, with a scale, stand for each of them."""
    groups = rows.groupby("region", sort=False)
    sums = groups["time"].sum() * scale
    regions = pd.DataFrame({"sum": sums, "mean": sums / count, "min": np.nan, "max": np.nan})
    operations = dict(zip(sums.index, groups["op"].first(), strict=True))
    return WorkerTimes(regions, regions.sum(min_count=1), operations, scale > 1)


def _with_stated_extremes(times: WorkerTimes, report: RunReport, factor: float) -> WorkerTimes:
    functions = report.tables["functions"]
    functions = functions[functions["metric"] == functions["metric"].iloc[0]]
    single = functions.drop_duplicates("name", keep=False).set_index("name")
    outermost = single[single["total_share"] > 0.99].head(1)
    is_leaf = np.isclose(single["self"], single["total"], atol=0)
    outside = times.total["mean"] * (1 - outermost["total_share"].max())
    for extreme in ("min", "max"):
        own, total = (
            single[f"{key}_{extreme}"].astype(float) * factor for key in ("self", "total")
        )
        times.regions[extreme] = own.fillna(total.where(is_leaf))
        times.total[extreme] = total[outermost.index].max() + outside
    return times


def _stated_times(report: RunReport, size: int) -> WorkerTimes:
    stated = report.analysis.run["stated"]
    if not len(stated):
        return _empty_times()
    rows = stated.to_pandas().rename(columns={"value": "time"})
    rows = rows[(rows["region"] == "") & rows["key"].isin(_STATED_REGIONS)]
    if rows.empty:
        return _empty_times()
    regions, operations = zip(*map(_STATED_REGIONS.__getitem__, rows["key"]), strict=True)
    rows = rows.assign(region=regions, op=operations)
    own = rows[rows["track"] != NONE]
    # Each value is a sum over a process's threads, whose own times are not known.
    if own["track"].nunique() == size:
        return _aggregate_workers(own, size, 1)
    overall = rows[rows["track"] == NONE]
    return _times_from_sums(overall if len(overall) else own, size)


@cache
def _empty_times() -> WorkerTimes:
    return WorkerTimes(pd.DataFrame(columns=_COLUMNS, dtype=float), pd.Series(np.nan, _COLUMNS), {})
