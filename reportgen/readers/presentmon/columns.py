"""The columns of all versions under one set of names. Times are nanoseconds, or NaN."""

import re
from typing import Any

import numpy as np
import pandas as pd

from reportgen.model.columns import Array
from reportgen.model.schema import Level
from reportgen.readers.tabular.numbers import numbers
from reportgen.readers.tabular.rows import Table, texts

_NS_PER_MS = 1e6
_LONGEST_NS = 1e16
# Each with the nanoseconds that one of its units usually is.
_CPU_CLOCKS = {
    **dict.fromkeys(("CPUStartTime", "CPUStartTimeInMs"), 1e6),
    **dict.fromkeys(("CPUStartQPCTime", "CPUStartQPCTimeInMs"), 1e6),
    "CPUStartTimeInSeconds": 1e9,
    "CPUStartQPC": 100.0,
    "CPUStartDateTime": 1.0,
}
_PRESENT_CLOCKS = {
    "TimeInSeconds": 1e9,
    "TimeInMs": 1e6,
    "TimeInQPC": 100.0,
    "QPCTime": 100.0,
    "TimeInDateTime": 1.0,
}
_CLOCK_TOLERANCE = 0.02


def _key(heading: object) -> str:
    return re.sub(r"[\W_]", "", str(heading)).casefold()


class Columns:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._cells = {_key(heading): cells for heading, cells in table.rows.items()}
        self._length = len(table.rows)

    def cells(self, *names: str) -> "pd.Series[Any] | None":
        return next((self._cells[key] for key in map(_key, names) if key in self._cells), None)

    def has(self, *names: str) -> bool:
        return self.cells(*names) is not None

    def text(self, *names: str) -> "pd.Series[str]":
        cells = self.cells(*names)
        values = [""] * self._length if cells is None else texts(cells).fill_null("").to_pandas()
        return pd.Series(values, dtype="str")

    def number(self, *names: str) -> Array:
        if (cells := self.cells(*names)) is None:
            return np.full(self._length, np.nan)
        beside = [self.cells("MsBetweenPresents", "FrameTime"), self.cells("MsGPUBusy", "GPUBusy")]
        values = numbers(self._table, cells, beside=beside).cast("float64", safe=False)
        return np.array(values.to_numpy())

    def duration(self, *names: str, signed: bool = False) -> Array:
        with np.errstate(over="ignore"):
            values = self.number(*names) * _NS_PER_MS
        wrong = (np.abs(values) > _LONGEST_NS) | ((values < 0) & (not signed))
        message = "Durations that are negative or last for months were left out."
        self._table.builder.repaired(message, wrong.sum())
        return np.where(wrong, np.nan, values)

    def clock(self, series: Array, since_previous: Array, *, of_cpu: bool) -> Array | None:
        """When each frame's CPU work starts, or when it is presented.

        The file tells neither the rate of its ticks nor, reliably, the unit. Both follow from
        `since_previous`, the time since the same moment of the row before in the series.
        """
        for name, usual in (_CPU_CLOCKS if of_cpu else _PRESENT_CLOCKS).items():
            if not self.has(name) or np.isnan(values := self._readings(name)).all():
                continue
            steps = pd.Series(values).groupby(series).diff().to_numpy()
            known = ~np.isnan(steps) & (since_previous > 0)
            if not known.any():
                if "QPC" in name:
                    message = "The rate of the QPC ticks is taken to be 10 MHz."
                    self._table.builder.note(Level.INFO, message)
                return values * usual
            rates = since_previous[known] / np.where(steps[known] > 0, steps[known], np.inf)
            rate = float(np.median(rates))
            if rate > 0 and (np.abs(rates / rate - 1) < _CLOCK_TOLERANCE).mean() >= 0.5:
                power = 10.0 ** round(np.log10(rate))
                return values * (power if abs(rate / power - 1) < _CLOCK_TOLERANCE / 4 else rate)
        return None

    def _readings(self, name: str) -> Array:
        if "DateTime" not in name:
            values = self.number(name)
            return np.where(np.abs(values) < 2.0**63, values, np.nan)
        dates = pd.to_datetime(self.text(name), format="%Y-%m-%d %H:%M:%S.%f", errors="coerce")
        return ((dates - dates.min()).dt.total_seconds() * 1e9).to_numpy()
