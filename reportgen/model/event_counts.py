"""Counted events in a window, and on the clock of the files that they are merged with."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from reportgen.model.applied_options import OptionSource
from reportgen.model.columns import column, not_null, null_where, with_columns
from reportgen.model.run import Run
from reportgen.model.schema import Level


def clip_counts_to_window(run: Run, low: int, high: int) -> Run:
    """An interval that crosses an edge counts in proportion. Totals without times stay whole."""
    counts = run["counts"]
    is_timed = not_null(counts, "time")
    end, length = column(counts, "time", 0), column(counts, "duration", 0)
    inside = np.clip(end, low, high) - np.clip(end - length, low, high)
    is_cut = is_timed & (inside > 0) & (inside < length)
    part = np.where(is_cut & ~column(counts, "derived", False), inside / np.maximum(length, 1), 1)
    counts = with_columns(
        counts,
        time=null_where(np.minimum(end, high), ~is_timed),
        duration=null_where(np.where(is_timed, inside, length), ~not_null(counts, "duration")),
        value=null_where(column(counts, "value", 0) * part, ~not_null(counts, "value")),
    )
    run = run.with_tables(counts=counts.filter(pa.array(~is_timed | (inside > 0))))
    if is_cut.any():
        message = (
            "Counts of intervals that cross an edge of the window are estimated in proportion."
        )
        run = run.with_diagnostic(Level.INFO, OptionSource.WINDOW, message)
    if not is_timed.all():
        message = "Counts without intervals are those of the whole run. perf stat -I records them."
        run = run.with_diagnostic(Level.WARNING, OptionSource.WINDOW, message)
    return run


def align_count_origins(runs: Sequence[Run]) -> tuple[list[Run], bool]:
    """Starts counter intervals, which have no clock, with the first run. True if any moved."""

    def is_unplaced(run: Run) -> bool:
        return bool(run.extent and len(run["counts"]) and not run.origin_ns)

    placed = [run for run in runs if run.extent and not is_unplaced(run)]
    if not placed or not any(map(is_unplaced, runs)):
        return list(runs), False
    first = min(placed, key=lambda run: run.origin_ns)
    return [
        replace(run, origin_ns=first.origin_ns, wall_clock=first.wall_clock)
        if is_unplaced(run)
        else run
        for run in runs
    ], True
