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
_SUMS = (*AMOUNTS, "temporary_count")
Rows = dict[str, Array]


def _summed(ends: Array, step: Array, stack: Array, amounts: list[Array]) -> Rows:
    """A row for each step and stack. `ends` are the steps' times."""
    number, key = pd.factorize(step << 32 | stack + 1)
    rows = {"time": ends[key >> 32], "stack": (key & 2**32 - 1).astype(np.int32) - 1}
    for name, values in zip(_SUMS, amounts, strict=True):
        rows[name] = np.zeros(len(key), np.int64)
        np.add.at(rows[name], number, values)
    return rows


class Steps:
    def __init__(self) -> None:
        self.events = 0
        self._pieces: list[Rows] = []
        # Of the time so far. They get fewer when very many stacks allocate.
        self._parts = PARTS
        self._rows, self._limit = 0, 2 * MOST_ROWS
        self._level = 0
        # The kind of the last event, if that was an allocation.
        self._just_allocated = -1

    def add(self, time: Array, kind: Array, is_release: Array, size: Array, stack: Array) -> None:
        """Events in order. `size` and `stack` are by kind."""
        if not len(kind):
            return
        level = self._level + np.cumsum(size[kind] * (1 - 2 * is_release))
        allocated = np.where(is_release, -1, kind)
        is_temporary = is_release & (np.r_[self._just_allocated, allocated[:-1]] == kind)
        self._level, self._just_allocated = int(level[-1]), int(allocated[-1])
        self.events += len(kind)
        parts = int(self._parts * float(time[-1] - time[0]) / (float(time[-1]) or 1)) + 1
        ends = turning_points(time, level, parts)
        step = np.repeat(np.arange(len(ends)), np.diff(ends, prepend=-1))
        # Equal events are counted first, which leaves little to add up.
        number, key = pd.factorize((step * len(size) + kind) * 3 + is_release + is_temporary)
        count = np.bincount(number)
        key, action = np.divmod(key, 3)
        step, kind = np.divmod(key, len(size))
        taken, freed = count * (action == 0), count * (action > 0)
        amounts = [taken * size[kind], taken, freed * size[kind], freed, count * (action == 2)]
        self._pieces.append(_summed(time[ends], step, stack[kind], amounts))
        self._rows += len(self._pieces[-1]["time"])
        if self._rows > self._limit:
            self._coarsen(MOST_ROWS // 2)
            self._limit = max(self._limit, 2 * self._rows)

    def rows(self) -> pd.DataFrame:
        """The sums by `time` and `stack`."""
        self._coarsen(MOST_ROWS)
        return pd.DataFrame(self._pieces[0])

    def _coarsen(self, most_rows: int) -> None:
        pieces = self._pieces
        rows = {name: np.concatenate([p.pop(name) for p in pieces]) for name in list(pieces[0])}
        while True:
            # The rows are in the order of time.
            last = np.flatnonzero(np.diff(rows["time"], append=-1))
            level = np.cumsum(rows["allocated_bytes"] - rows["released_bytes"])[last]
            ends = last[turning_points(rows["time"][last], level, self._parts)]
            step = np.repeat(np.arange(len(ends)), np.diff(ends, prepend=-1))
            rows = _summed(rows["time"][ends], step, rows["stack"], [rows[n] for n in _SUMS])
            self._pieces, self._rows = [rows], len(rows["time"])
            if self._rows <= most_rows or self._parts <= _FEWEST_PARTS:
                return
            self._parts = max(_FEWEST_PARTS, self._parts // 2)
