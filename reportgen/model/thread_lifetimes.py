"""How long each thread was recorded.

Its spans tell that until a window or a choice of events takes some of them away, so those state it
first. A rank that computes between two traced calls then keeps that time.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.model.columns import column, group_starts, make_table
from reportgen.model.nesting import span_bounds
from reportgen.model.profile import TIME, stored_metrics
from reportgen.model.run import Run
from reportgen.model.schema import NS_PER_S, TrackKind

# A function that stands for what a damaged profile lacks.
CUT_OFF = "[cut off]"
# Keys in `stated`: a thread's start after the run's, in traces, and its length.
_START, _LENGTH = "thread_start_s", "thread_length_s"


def _stated_by_track(run: Run, key: str) -> "pd.Series[float]":
    rows = run["stated"].filter(pc.equal(run["stated"]["key"], key))
    return pd.Series(column(rows, "value"), column(rows, "track"), float)


def stated_thread_lengths(run: Run) -> "pd.Series[float]":
    """By track: the seconds of each thread that has lost some of its events."""
    return _stated_by_track(run, _LENGTH)


def thread_lifetimes(run: Run) -> pd.DataFrame:
    """By track: the `first` and `last` nanosecond that its spans cover, or once covered."""
    track, (start, end) = column(run["spans"], "track"), span_bounds(run["spans"])
    rows = group_starts(track)
    lifetimes = pd.DataFrame(
        {"first": start[rows], "last": np.maximum.reduceat(end, rows)}, track[rows]
    )
    if not run.extent or (since := _stated_by_track(run, _START)).empty:
        return lifetimes
    until = since + stated_thread_lengths(run)[since.index]
    stated = (pd.DataFrame({"first": since, "last": until}) * NS_PER_S).round().astype(np.int64)
    both = pd.concat([lifetimes, stated + run.extent[0]])
    return both.groupby(level=0).agg({"first": "min", "last": "max"})


def stated_with_lifetimes(run: Run, window: tuple[int, int] | None = None) -> pa.Table:
    """The table `stated` with each thread's lifetime, clipped to the window."""
    low, high = window or run.extent or (0, 0)
    lifetimes = thread_lifetimes(run)
    lifetimes = lifetimes[run.tracks_of(TrackKind.THREAD)[lifetimes.index]]
    lifetimes = lifetimes[(lifetimes["first"] <= high) & (lifetimes["last"] >= low)].clip(low, high)
    starts, lengths = (lifetimes["first"] - low) / NS_PER_S, lifetimes["last"] - lifetimes["first"]
    values = {_START: starts, _LENGTH: (lengths / NS_PER_S).combine_first(_profiled_lengths(run))}
    table = run["stated"]
    parts = [table.filter(pc.invert(pc.is_in(table["key"], pa.array(list(values)))))]
    for key, seconds in values.items():
        texts = {"region": [""] * len(seconds), "key": [key] * len(seconds)}
        numbers = {"track": seconds.index.to_numpy(np.int32), "value": seconds.to_numpy()}
        parts.append(make_table("stated", numbers | texts))
    return pa.concat_tables(parts)


def _profiled_lengths(run: Run) -> "pd.Series[float]":
    rows = run["profile"].to_pandas()
    rows = rows[np.array([metric == TIME for metric in stored_metrics(run)], bool)[rows["metric"]]]
    lengths: pd.Series[float] = rows.groupby("track")["self"].sum() / NS_PER_S
    return stated_thread_lengths(run).reindex(lengths.index).fillna(lengths)
