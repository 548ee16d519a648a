"""The ranks' time in MPI: its parts on each rank, and its totals over all ranks."""

from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.mpi.rank_times import rank_times

_CLASSES = [
    *("point_to_point_s", "collective_s", "one_sided_s", "sync_s"),
    *("single_io_s", "collective_io_s"),
]
_DOMINANT_STARTUP_SHARE = 0.25


@dataclass(frozen=True)
class RankTotals:
    """Columns of `rank_times`, summed over the ranks. What is not known is NaN."""

    time_s: float
    mpi_time_s: float
    startup_s: float
    blocking_s: float
    other_threads_s: float
    calls: float

    @property
    def time_after_startup_s(self) -> float:
        """Without MPI_Init and MPI_Finalize."""
        return self.time_s - self.startup_s

    @property
    def mpi_share(self) -> float:
        return self.mpi_time_s / (self.time_s or np.nan)

    @property
    def mpi_share_after_startup(self) -> float:
        return max(0, (self.mpi_time_s - self.startup_s) / (self.time_after_startup_s or np.nan))

    @property
    def wait_rate(self) -> float:
        return self.blocking_s / (self.time_s or np.nan)

    @property
    def wait_rate_after_startup(self) -> float:
        return self.blocking_s / (self.time_after_startup_s or np.nan)


@cached_per_run
def rank_totals(analysis: RunAnalysis) -> RankTotals:
    sums = rank_times(analysis).drop(columns="rank").sum(min_count=1)
    return RankTotals(**{field.name: sums[field.name] for field in fields(RankTotals)})


def startup_dominates(times: pd.DataFrame) -> bool:
    """Whether MPI_Init and MPI_Finalize would hide all else in these rows of `rank_times`."""
    return bool(times["startup_s"].sum() > _DOMINANT_STARTUP_SHARE * times["time_s"].sum())


def compared_mpi_time(times: pd.DataFrame) -> "pd.Series[float]":
    """Return each rank's MPI time, without start-up and shut-down where those dominate."""
    mpi_time = times["mpi_time_s"]
    return mpi_time - times["startup_s"].fillna(0) if startup_dominates(times) else mpi_time


def mean_mpi_time_s(analysis: RunAnalysis) -> float:
    """Return the mean of `compared_mpi_time`. A pooled run's one row holds all ranks."""
    times = rank_times(analysis)
    ranks = len(times) if len(times) > 1 else analysis.run.rank_count or 1
    return float(compared_mpi_time(times).dropna().sum() / ranks)


def split_rank_times(times: pd.DataFrame) -> pd.DataFrame:
    """Return columns that add up to each rank's time, but for a start-up that dominates.

    They are `outside_s`, one for each class of call, `other_s` and `startup_s`.
    """
    classes = times[_CLASSES].fillna(0)
    startup = times["startup_s"].fillna(0)
    other = (times["mpi_time_s"].fillna(0) - classes.sum(axis=1) - startup).clip(lower=0)
    inside = classes.sum(axis=1) + startup + other - times["other_threads_s"].fillna(0)
    return classes.assign(
        outside_s=(times["time_s"] - inside).clip(lower=0).fillna(0),
        other_s=other,
        startup_s=0.0 if startup_dominates(times) else startup,
    )


def bytes_sent(ranks: pd.DataFrame) -> float | None:
    """Sum the table of ranks. None if a recorded rank's bytes are unknown."""
    sent = ranks["bytes_sent"]
    is_known = sent.notna().any() and sent[ranks["rank_time_s"].notna()].notna().all()
    return sent.sum() if is_known else None
