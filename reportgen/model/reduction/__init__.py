"""Runs that are too large for memory.

Plain calls and device work are folded: they move to Parquet files, the run's `parts`, and its table
`folds` keeps their sums. Nothing is lost, since the analyses that need single spans read the parts,
a batch or a shard at a time.
"""

import numpy as np

from reportgen.model.columns import Array, Columns, column, follow
from reportgen.model.run import Run
from reportgen.model.schema import NONE, TrackKind


def folded_count(run: Run) -> int:
    return int(column(run["folds"], "count").sum()) if run.parts else 0


def span_count(run: Run) -> int:
    """The number of spans, including the folded ones."""
    return len(run["spans"]) + folded_count(run)


def fold_frames(run: Run, rows: slice = slice(None)) -> Array:
    """The frame of these rows of `folds`. Those on threads have it through their stack."""
    frame, stack = (column(run["folds"], name)[rows] for name in ("frame", "stack"))
    frame, on_thread = frame.copy(), stack != NONE
    frame[on_thread] = column(run["stacks"], "frame")[stack[on_thread]]
    return frame


def fold_functions(run: Run) -> Array:
    return follow(fold_frames(run), column(run["frames"], "function"))


def span_sums(run: Run, kind: TrackKind) -> Columns:
    """`track`, `function`, `count` and `total` duration of all spans on tracks of this kind.

    A track's function may have many rows, which add up.
    """
    rows = np.flatnonzero(run.spans_on(kind))
    sums = {
        "track": column(run["spans"], "track")[rows],
        "function": run.span_functions[rows],
        "count": np.ones(len(rows), np.int8),
        "total": column(run["spans"], "duration")[rows],
    }
    if not run.parts:
        return sums
    folds = {name: column(run["folds"], name) for name in ("track", "count", "total")}
    folds["function"], chosen = fold_functions(run), run.tracks_of(kind)[folds["track"]]
    return {name: np.append(values, folds[name][chosen]) for name, values in sums.items()}
