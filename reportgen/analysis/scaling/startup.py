"""What a run spends on starting and ending MPI. It is paid once, so no verdict may rest on it."""

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.parallel.useful_time import useful_times
from reportgen.model.columns import Array, column
from reportgen.model.nesting import span_bounds
from reportgen.model.reduction.reading import folded_calls
from reportgen.model.schema import NONE, TrackKind


def window_ns(analysis: RunAnalysis) -> tuple[int, int] | None:
    """Return the time from when the last rank is ready until it ends MPI, if timestamps tell."""
    useful = useful_times(analysis) if analysis.has_mpi and len(analysis.run["spans"]) else None
    return useful.window_ns if useful else None


@cached_per_run
def startup_shares(analysis: RunAnalysis) -> "pd.Series[float]":
    """By name, the share of a function's self time. It includes waiting for ranks to start."""
    if analysis.primary is None or not analysis.has_mpi:
        return pd.Series(dtype=float)
    if window := window_ns(analysis):
        function, own, early = _startup_from_spans(analysis, window)
    else:
        function, own = analysis.tree.function, analysis.tree.summed(analysis.primary, "self")
        early = own * analysis.starts_or_ends_mpi
    count = len(analysis.functions)
    sums = pd.DataFrame(
        {"own": np.bincount(function, own, count), "early": np.bincount(function, early, count)}
    )
    sums = sums.groupby(analysis.functions["name"].to_numpy()).sum()
    return (sums["early"] / sums["own"]).dropna().clip(0, 1)


def _startup_from_spans(
    analysis: RunAnalysis, window: tuple[int, int]
) -> tuple[Array, Array, Array]:
    """Each span's function, its self time, and the part of that outside the window."""
    run = analysis.run
    (start, end), parent = span_bounds(run["spans"]), column(run["spans"], "parent")
    rows = run.spans_on(TrackKind.THREAD) & (run.span_functions != NONE)

    def own(lengths: Array) -> Array:
        result: Array = (lengths - np.bincount(parent + 1, lengths, len(parent) + 1)[1:])[rows]
        return result

    inside = np.clip(end, *window) - np.clip(start, *window)
    parts = [(run.span_functions[rows], own(end - start), own(end - start - inside))]
    for batch in folded_calls(run):
        length, count = batch.end - batch.start, len(analysis.functions)
        outside = length - np.clip(batch.end, *window) + np.clip(batch.start, *window)
        whole, early = (
            np.bincount(batch.function, times, count)
            - np.bincount(batch.caller + 1, times, count + 1)[1:]
            for times in (length, outside)
        )
        used = np.flatnonzero((whole != 0) | (early != 0))
        parts.append((used, whole[used], early[used]))
    function, whole, early = map(np.concatenate, zip(*parts, strict=True))
    return function, whole, early
