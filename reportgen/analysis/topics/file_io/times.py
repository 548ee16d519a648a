"""How long I/O held the ranks up. No moment counts twice, whatever layers it went through."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.file_io.accesses import METADATA, accesses, operations
from reportgen.model.columns import follow
from reportgen.model.intervals import union
from reportgen.model.schema import NONE, NS_PER_S, TrackKind
from reportgen.model.schema.file_io import READ

_CLOCK_TOLERANCE = 1.02


@dataclass(frozen=True)
class IoTime:
    """Seconds on the wall. All but the last are means over all ranks, or over the processes."""

    read_s: float
    # With flushes.
    write_s: float
    # None where only reads and writes were recorded.
    metadata_s: float | None
    slowest_s: float

    @property
    def mean_s(self) -> float:
        return self.read_s + self.write_s + (self.metadata_s or 0)


def process_count(analysis: RunAnalysis) -> int:
    run = analysis.run
    if run.is_pooled:
        return run.rank_count
    is_process = run.tracks_of(TrackKind.PROCESS)
    if run.ranks:
        is_process = is_process & analysis.tracks["rank"].notna().to_numpy()
    return max(1, int(is_process.sum()))


def slowest_rank_s(rows: pd.DataFrame, weight: "pd.Series[float] | float" = 1) -> float:
    """As Darshan estimates it: the slowest on its own files, plus that on each shared file."""
    times, is_own = rows["slowest_s"] * weight, rows["process"] != NONE
    own = times[is_own].groupby(rows["process"]).sum()
    return float(np.max(own.to_numpy(), initial=0) + times[~is_own].sum())


def _traced_s(analysis: RunAnalysis) -> "pd.Series[float]":
    """By process, the time in which any of its threads was in an operation."""
    rows = operations(analysis)
    if analysis.has_mpi and len(analysis.main_threads):
        # Helper threads of the MPI library sit in `read` on pipes and sockets, which have no name.
        rows = rows[rows["track"].isin(analysis.main_threads) | rows["file"].notna()]
    first, last = analysis.run.extent or (None, None)
    covered = {
        process: union(*(own[key].clip(first, last).to_numpy() for key in ("time", "end")))
        for process, own in rows[["process", "time", "end"]].groupby("process")
    }
    return pd.Series({key: (end - start).sum() / NS_PER_S for key, (start, end) in covered.items()})


@cached_per_run
def time_by_process(analysis: RunAnalysis) -> "pd.Series[float]":
    """Without the sums over all ranks. Only traces tell how far a process's threads overlap."""
    run, rows = analysis.run, accesses(analysis)
    own = rows[rows["outer"] & (rows["process"] != NONE)].groupby("process")["time_s"]
    times = own.sum(min_count=1)
    if len(run["file_operations"]) and not len(run["file_records"]):
        traced = _traced_s(analysis).reindex(times.index)
        is_traced = times.index.isin(operations(analysis)["process"].unique())
        times = times.where(~is_traced | times.isna(), traced.fillna(0))
    return times


def has_overlapping_threads(analysis: RunAnalysis) -> bool:
    """Whether a process has more I/O time than the run is long, so that it is no wall time."""
    rows, elapsed = accesses(analysis), analysis.run.elapsed_s
    shared = rows[rows["outer"] & (rows["process"] == NONE)]
    own = np.max(time_by_process(analysis).fillna(0).to_numpy(), initial=0)
    least = own + (shared["time_s"] / shared["ranks"]).sum()
    return bool(elapsed and least > elapsed * _CLOCK_TOLERANCE)


@cached_per_run
def io_time(analysis: RunAnalysis) -> IoTime | None:
    """None where no time on the wall was recorded. It is never longer than the run."""
    rows = accesses(analysis)
    rows = rows[rows["outer"] & rows["time_s"].notna()]
    if rows.empty or has_overlapping_threads(analysis):
        return None
    own, shared = time_by_process(analysis).fillna(0), rows[rows["process"] == NONE]
    mean = (own.sum() + shared["time_s"].sum()) / process_count(analysis)
    slowest = max(mean, np.max(own.to_numpy(), initial=0) + shared["slowest_s"].sum())
    longest = analysis.run.elapsed_s or slowest
    by_mode = rows.groupby("mode")["time_s"].sum()
    by_mode *= min(mean, longest) / (by_mode.sum() or 1)
    has_metadata = len(analysis.run["file_records"]) > 0
    return IoTime(
        float(by_mode.get(READ, 0)),
        float(by_mode.drop([READ, METADATA], errors="ignore").sum()),
        float(by_mode.get(METADATA, 0)) if has_metadata else None,
        float(min(slowest, longest)),
    )


def process_labels(analysis: RunAnalysis, processes: "pd.Index[int]") -> list[str]:
    labels = analysis.tracks["label"].to_numpy(object)
    return list(follow(processes.to_numpy(np.int64), labels, "all ranks"))
