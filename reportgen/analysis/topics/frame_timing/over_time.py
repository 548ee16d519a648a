"""A series' frames in as many pieces as a chart can show."""

import math

import numpy as np
import pandas as pd

from reportgen.model.columns import Array
from reportgen.model.intervals import time_per_bin

MAX_STEPS = 400
_RATE_BINS, _FRAMES_PER_BIN = 60, 8
_HISTOGRAM_BINS = 14


def _drawn_frames(rows: pd.DataFrame) -> tuple[pd.DataFrame, Array, Array]:
    rows = rows[rows["time_s"] > 0]
    start = rows["start_s"].to_numpy()
    end = np.minimum(start + rows["time_s"].to_numpy(), np.append(start[1:], np.inf))
    return rows, start, end


def longest_per_step(rows: pd.DataFrame) -> tuple[Array, pd.DataFrame]:
    """Edges in time, and the longest frame between each two. It is all NaN in a pause."""
    rows, start, end = _drawn_frames(rows)
    if len(rows) <= MAX_STEPS:
        pauses = np.append(start[1:] - end[:-1] > 1e-4, True)
        edges = np.unique(np.concatenate([start, end[pauses]]))
    else:
        edges = np.linspace(start[0], end[-1], MAX_STEPS + 1)
    times = rows["time_s"].to_numpy()
    firsts, lasts = np.searchsorted(end, edges[:-1], "right"), np.searchsorted(start, edges[1:])
    chosen = [a + times[a:b].argmax() if a < b else -1 for a, b in zip(firsts, lasts, strict=True)]
    return edges, rows.reset_index(drop=True).reindex(chosen)


def frame_rates(rows: pd.DataFrame) -> tuple[Array, Array]:
    """Edges in time, and the frames per second of drawing between each two. 0 in a pause."""
    rows, start, end = _drawn_frames(rows)
    bins = int(np.clip(len(rows) // _FRAMES_PER_BIN, 1, _RATE_BINS))
    edges = np.linspace(start[0], end[-1], bins + 1)
    active = time_per_bin(start, end, edges)
    count = time_per_bin(start, end, edges, 1 / rows["time_s"].to_numpy())
    # The last moment of a frame before a pause tells no rate.
    least = min(rows["time_s"].median(), (edges[1] - edges[0]) / 2)
    return edges, np.where(active >= least, count / np.maximum(active, 1e-12), 0)


def histogram(times: Array) -> tuple[Array, Array]:
    """Round lower edges and counts. The last bin also holds all longer frames."""
    low, usual = times.min(), np.median(times)
    high = min(times.max(), max(np.quantile(times, 0.99), 2.2 * usual))
    rough = max(high - low, usual / 5, 1e-6) / _HISTOGRAM_BINS
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * one for one in (1, 2, 5, 10) if power * one >= rough)
    first, last = (math.floor(value / step + 1e-9) for value in (low, high))
    last += times.max() >= (last + 1) * step
    bins = np.minimum(np.floor(times / step + 1e-9), last).astype(np.int64) - first
    return np.arange(first, last + 1) * step, np.bincount(bins, minlength=last - first + 1)
