"""The display's rate, as far as the times at which frames appeared tell it."""

import numpy as np

from reportgen.model.columns import Array
from reportgen.readers.pacing import distinct_refreshes

_FEWEST_GAPS = 5
# The share of a period by which a refresh may be off, and the share of gaps that must fit.
_JITTER, _FITTING = 0.08, 0.85
_SLOWEST_NS = 1e9 / 23


def refresh_period(shown: Array, interval: float = 1) -> float:
    """The period of which the gaps are multiples. NaN if there is none, as with a variable rate.

    `interval` is the least number of refreshes between two of these frames.
    """
    gaps = np.diff(distinct_refreshes(shown))
    if len(gaps) < _FEWEST_GAPS:
        return np.nan
    shortest = np.quantile(gaps, 0.1, method="lower")
    period = float(np.median(gaps[np.abs(gaps / shortest - 1) < 2 * _JITTER])) / interval
    counts = gaps / period
    fits = (np.abs(counts - np.round(counts)) < _JITTER) & (counts > 0.5)
    return period if fits.mean() >= _FITTING and period <= _SLOWEST_NS else np.nan


def periods(series: Array, shown: Array, on_refresh: Array, interval: Array) -> Array:
    """Each frame's period: that of all programs together, or with several displays its own."""
    result = np.full(len(series), np.nan)
    common = refresh_period(shown[on_refresh], max(1, interval[on_refresh].min(initial=4)))
    if not np.isnan(common):
        return np.full(len(series), common)
    for number in np.unique(series[on_refresh]).tolist():
        own = on_refresh & (series == number)
        result[series == number] = refresh_period(shown[own], max(1, interval[own].min()))
    return result
