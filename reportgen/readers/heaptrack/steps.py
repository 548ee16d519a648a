"""Any number of events, summed into a bounded number of steps.

A step ends where the heap is highest in a short stretch of time, or at that stretch's last
event. So the peak, the end and all sums stay exact.
"""

import numpy as np
import pandas as pd

from reportgen.model.columns import Array
from reportgen.model.turnover import AMOUNTS, turning_points

PARTS = 2000
MOST_ROWS = 1_000_000
_FEWEST_PARTS = 8
_SUMS = [*AMOUNTS, "temporary_count"]


class Steps:
    def __init__(self) -> None:
        self.events = 0
        self._parts: list[pd.DataFrame] = []
        self._rows, self._limit = 0, 2 * MOST_ROWS
        self._level = 0
        # The kind of the last event, if that was an allocation.
        self._just_allocated = -1

    def add(self, time: Array, kind: Array, is_release: Array, size: Array, stack: Array) -> None:
        """Events in order. `size` and `stack` are by kind."""
        if not len(kind):
            return
        level = self._level + np.cumsum(np.where(is_release, -size[kind], size[kind]))
        allocated = np.where(is_release, -1, kind)
        is_temporary = is_release & (np.r_[self._just_allocated, allocated[:-1]] == kind)
        self._level, self._just_allocated = int(level[-1]), int(allocated[-1])
        self.events += len(kind)
        # As fine as if the recording ended here.
        parts = int(PARTS * float(time[-1] - time[0]) / (float(time[-1]) or 1)) + 1
        ends = turning_points(time, level, parts)
        step = np.repeat(np.arange(len(ends)), np.diff(ends, prepend=-1))
        number, key = pd.factorize((step * len(size) + kind) * 3 + is_release + is_temporary)
        count = np.bincount(number)
        key, action = np.divmod(key, 3)
        step, kind = np.divmod(key, len(size))
        taken, freed = count * (action == 0), count * (action > 0)
        amounts = (taken * size[kind], taken, freed * size[kind], freed, count * (action == 2))
        rows = dict(zip(_SUMS, amounts, strict=True))
        self._parts.append(
            _summed(pd.DataFrame(rows).assign(time=time[ends][step], stack=stack[kind]))
        )
        self._rows += len(self._parts[-1])
        if self._rows > self._limit:
            self._parts = [self.rows()]
            self._rows = len(self._parts[0])
            self._limit = max(self._limit, 2 * self._rows)

    def rows(self) -> pd.DataFrame:
        """The sums by `time` and `stack`."""
        rows, parts = pd.concat(self._parts, ignore_index=True), PARTS
        while True:
            change = (rows["allocated_bytes"] - rows["released_bytes"]).groupby(rows["time"]).sum()
            time = change.index.to_numpy()
            ends = time[turning_points(time, change.cumsum().to_numpy(), parts)]
            rows = _summed(rows.assign(time=ends[np.searchsorted(ends, rows["time"])]))
            if len(rows) <= MOST_ROWS or parts <= _FEWEST_PARTS:
                return rows
            parts = max(_FEWEST_PARTS, int(parts * MOST_ROWS / len(rows) / 2))


def _summed(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.groupby(["time", "stack"], sort=False).sum().reset_index()
