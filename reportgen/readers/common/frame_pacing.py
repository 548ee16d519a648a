"""Display refresh periods, and the durations of frames that are drawn only on demand."""

import numpy as np
import pandas as pd

from reportgen.model.columns import Array

VSYNC = "VSync"
# Times closer than this are one refresh: no display is faster than 1,000 Hz.
SAME_REFRESH_NS = 900_000
_MAX_REFRESH_PERIOD_NS = 100_000_000
_NEIGHBOURS = 31


def distinct_refreshes(times: Array) -> Array:
    times = np.sort(times)
    return times[np.append(True, np.diff(times) > SAME_REFRESH_NS)] if len(times) else times


def period_at(refreshes: Array, times: Array) -> Array:
    """The refresh period around each time, or 0. Refreshes may be missing, and rates may change."""
    refreshes = distinct_refreshes(refreshes)
    gaps = np.diff(refreshes)
    usable = gaps <= _MAX_REFRESH_PERIOD_NS
    if not usable.any():
        return np.zeros(len(times), np.int64)
    around = pd.Series(gaps[usable]).rolling(_NEIGHBOURS, min_periods=1, center=True)
    periods = around.quantile(0.3, interpolation="lower").to_numpy().astype(np.int64)
    nearest = np.searchsorted(refreshes[:-1][usable], times)
    return periods[np.minimum(nearest, len(periods) - 1)]


def paced_durations(series: Array, start: Array, end: Array, period: Array) -> Array:
    """From each frame's start to the next one's, for frames sorted by series and start.

    A program that lets a whole refresh pass after finishing had nothing to draw. Its last frame
    before that pause lasts for the refreshes that it took.
    """
    work = np.maximum(end - start, 0)
    own = np.where(period > 0, np.maximum(-(-work // np.maximum(period, 1)), 1) * period, work)
    gap = np.append(np.diff(start), 0)
    goes_on = np.append(series[1:] == series[:-1], False) & (gap <= own + period // 2)
    return np.where(goes_on, gap, own)
