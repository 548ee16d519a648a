"""The OpenMP time breakdown, to which traces, profiles, samples and sums are reduced."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.openmp.categories import TimeCategory
from reportgen.model.columns import Array
from reportgen.model.schema import NS_PER_S

CELL_KEYS = ["process", "segment", "track", "node", "kind"]


@dataclass(frozen=True)
class TimeBreakdown:
    source: Literal["trace", "profile", "samples", "sums"]
    # By region: `name` and `level`.
    regions: pd.DataFrame
    # By segment: its `region`, and a `name` unless it stands for the whole region.
    segments: pd.DataFrame
    # `process`, `region`, `count` and the largest `team_size`.
    instances: pd.DataFrame
    # `process`, `segment`, `count`, `elapsed_s`, and `thread_time_s`, which is N times that.
    lengths: pd.DataFrame
    # By CELL_KEYS: `self_s`, and `wall_s`, which is divided by N. The segment is NONE for the
    # main thread's serial time, and the call tree's node is NONE for time outside all functions.
    cells: pd.DataFrame
    # By process: its main thread's `time_s`.
    times: "pd.Series[float]"
    recorded: frozenset[TimeCategory]
    team_sizes: Sequence[int]
    # Seconds by the number of threads at work, summed over processes.
    usage: "pd.Series[float] | None" = None
    # What is estimated, as sentences.
    notes: Sequence[str] = ()


def sum_cells(analysis: RunAnalysis, parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Sum rows by CELL_KEYS, after adding their process."""
    rows = pd.concat(parts, ignore_index=True)
    rows["process"] = analysis.tracks["process"].to_numpy()[rows["track"]]
    return rows.groupby(CELL_KEYS, sort=False)[["self_s", "wall_s"]].sum(min_count=1).reset_index()


def measured_main_threads(analysis: RunAnalysis) -> "pd.Series[int]":
    """By process. Where a rank's main thread is missing, no other thread can stand in for it."""
    main = analysis.main_threads_by_process
    is_unranked = analysis.tracks["rank"].isna().to_numpy()[main]
    return main[main.isin(analysis.threads) & (is_unranked | main.isin(analysis.main_threads))]


def add_concurrency(so_far: Array, start: Array, end: Array) -> Array:
    """Adds to nanoseconds by how many intervals overlap. These overlap none that were counted."""
    times = np.concatenate([start, end])
    order = np.argsort(times, kind="stable")
    working = np.cumsum(np.where(order < len(start), 1, -1))[:-1]
    counted = np.bincount(np.maximum(working, 0), np.diff(times[order]), len(so_far)).astype(float)
    counted[: len(so_far)] += so_far
    return counted


def concurrency_histogram(counted: Array, whole_s: float) -> "pd.Series[float]":
    """Seconds by the number at work, from `add_concurrency`. The rest of `whole_s` has none."""
    seconds = counted / NS_PER_S
    seconds[0] = max(0.0, whole_s - seconds[1:].sum())
    return pd.Series(seconds[: np.flatnonzero(seconds).max(initial=0) + 1])
