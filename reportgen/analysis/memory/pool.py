"""Memory that is counted together: a process's heap, a device, or all of one kind."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.model.columns import Array
from reportgen.model.schema import NONE

VALUES = (
    *("total_bytes", "total_count", "unreleased_bytes", "unreleased_count"),
    *("peak_bytes", "peak_count", "released_bytes", "released_count", "temporary_count"),
)
# In place of a stack. Of EARLIER blocks, only the sum is known.
EARLIER, UNRECORDED = -2, -3
NO_STACK = {
    NONE: "[outside any function]",
    EARLIER: "[allocated before the recording]",
    UNRECORDED: "[no call path recorded]",
}
TIME_AXIS = "ns"


@dataclass(frozen=True)
class History:
    """The bytes held after each moment `x`, which is in the unit `axis`."""

    axis: str
    x: Array
    level: Array
    # `bytes` gained by `track` and `stack` at `x`, sorted by that; None if no holder is known.
    changes: pd.DataFrame | None
    # Bytes at each moment, where they were counted.
    allocated: Array | None = None
    released: Array | None = None

    @property
    def is_timed(self) -> bool:
        return self.axis == TIME_AXIS

    def level_at(self, x: Array) -> Array:
        level: Array = np.r_[0, self.level][np.searchsorted(self.x, x, "right")]
        return level


@dataclass(frozen=True)
class Pool:
    kind: str
    process: int
    device: int
    # VALUES by `track` and `stack`, NaN where they were not recorded.
    sums: pd.DataFrame
    history: History | None
    peak: float
    # Whether the program ran before or after the recording, so that holding is not leaking.
    is_excerpt: bool = False
    members: int = 1
    # The moment of its unreleased values, in words.
    end: str = "at the end"

    @cached_property
    def listed(self) -> pd.DataFrame:
        """The sums of the blocks that the recording knows."""
        return self.sums[self.sums["stack"] != EARLIER]

    def records(self, value: str) -> bool:
        """Whether every call path has this value."""
        return bool(len(self.listed) and self.listed[value].notna().all())

    def whole(self, value: str) -> float:
        """NaN if it was not recorded."""
        return float(self.listed[value].sum(min_count=1))


def _joined_histories(histories: list[History]) -> History:
    x, moment = np.unique(np.concatenate([one.x for one in histories]), return_inverse=True)

    def summed(parts: list[Array | None]) -> Array | None:
        known = [part for part in parts if part is not None]
        return np.bincount(moment, np.concatenate(known)) if len(known) == len(parts) else None

    steps = np.concatenate([np.diff(one.level, prepend=0) for one in histories])
    changes = [one.changes for one in histories if one.changes is not None]
    return History(
        histories[0].axis,
        x,
        np.bincount(moment, steps).cumsum(),
        pd.concat(changes).sort_values("x", kind="stable")
        if len(changes) == len(histories)
        else None,
        summed([one.allocated for one in histories]),
        summed([one.released for one in histories]),
    )


def joined(pools: list[Pool]) -> Pool:
    """Pools of one kind as one. Its peak is the sum of theirs, whenever each had its own."""
    if len(pools) == 1:
        return pools[0]
    histories = [pool.history for pool in pools if pool.history and pool.history.is_timed]
    return Pool(
        pools[0].kind,
        NONE,
        NONE,
        pd.concat([pool.sums for pool in pools], ignore_index=True),
        _joined_histories(histories) if len(histories) == len(pools) else None,
        sum(pool.peak for pool in pools),
        any(pool.is_excerpt for pool in pools),
        len(pools),
        pools[0].end,
    )
