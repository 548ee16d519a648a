"""Memory pools (a heap, a device, or all of one kind), built from the model's tables."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.memory import KINDS
from reportgen.model.applied_options import is_windowed
from reportgen.model.columns import Array, column, follow, not_null
from reportgen.model.memory_changes import AMOUNTS, memory_changes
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

PoolKey = tuple[str, int, int]


@dataclass(frozen=True)
class MemoryHistory:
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
class MemoryPool:
    kind: str
    process: int
    device: int
    # VALUES by `track` and `stack`, NaN where they were not recorded.
    sums: pd.DataFrame
    history: MemoryHistory | None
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


def _merge_histories(histories: list[MemoryHistory]) -> MemoryHistory:
    x, moment = np.unique(np.concatenate([one.x for one in histories]), return_inverse=True)

    def summed(parts: list[Array | None]) -> Array | None:
        known = [part for part in parts if part is not None]
        return np.bincount(moment, np.concatenate(known)) if len(known) == len(parts) else None

    steps = np.concatenate([np.diff(one.level, prepend=0) for one in histories])
    changes = [one.changes for one in histories if one.changes is not None]
    return MemoryHistory(
        histories[0].axis,
        x,
        np.bincount(moment, steps).cumsum(),
        pd.concat(changes).sort_values("x", kind="stable")
        if len(changes) == len(histories)
        else None,
        summed([one.allocated for one in histories]),
        summed([one.released for one in histories]),
    )


def merge_pools(pools: list[MemoryPool]) -> MemoryPool:
    """Pools of one kind as one. Its peak is the sum of theirs, whenever each had its own."""
    if len(pools) == 1:
        return pools[0]
    histories = [pool.history for pool in pools if pool.history and pool.history.is_timed]
    return MemoryPool(
        pools[0].kind,
        NONE,
        NONE,
        pd.concat([pool.sums for pool in pools], ignore_index=True),
        _merge_histories(histories) if len(histories) == len(pools) else None,
        sum(pool.peak for pool in pools),
        any(pool.is_excerpt for pool in pools),
        len(pools),
        pools[0].end,
    )


def _split_by_pool(analysis: RunAnalysis, table: pa.Table) -> Iterator[tuple[PoolKey, pa.Table]]:
    # Each `take` would join the chunks anew.
    table = table.combine_chunks()
    keys = {
        "kind": table["kind"].to_pandas(),
        "process": follow(column(table, "track"), analysis.tracks["process"].to_numpy()),
        "device": column(table, "device", NONE) if "device" in table.schema.names else NONE,
    }
    groups: dict[Any, Any] = pd.DataFrame(keys).groupby(list(keys)).indices
    for (kind, process, device), rows in groups.items():
        yield (kind, int(process), int(device)), table.take(rows)


def _sort_rows(table: pa.Table) -> tuple[pa.Table, Array, bool]:
    """The rows by time or else by position, those values, and whether they are times."""
    is_timed = not table["time"].null_count
    x = column(table, "time" if is_timed else "position", 0)
    order = np.argsort(x, kind="stable")
    return table.take(order), x[order], is_timed


def _sums(track: Array, stack: Array, **values: Array | None) -> pd.DataFrame:
    number, keys = pd.factorize(track.astype(np.int64) << 32 | stack - UNRECORDED)
    sums = {
        name: np.nan if (given := values.get(name)) is None else np.bincount(number, given)
        for name in VALUES
    }
    return pd.DataFrame({"track": keys >> 32, "stack": (keys & 2**32 - 1) + UNRECORDED, **sums})


def _pool_from_turnover(key: PoolKey, table: pa.Table) -> MemoryPool:
    table, x, is_timed = _sort_rows(table)
    taken, taken_count, freed, freed_count = (column(table, n, 0).astype(float) for n in AMOUNTS)
    earlier, matched = column(table, "earlier", False), column(table, "matched", False)
    track = column(table, "track")
    stack = np.where(earlier & ~matched, EARLIER, column(table, "stack"))
    first = np.flatnonzero(np.r_[True, x[1:] != x[:-1]])
    gained, gained_count = taken - freed, taken_count - freed_count
    level = np.add.reduceat(gained, first).cumsum()
    values = {"total_bytes": taken * ~earlier, "total_count": taken_count * ~earlier}
    changes = None
    if (matched | earlier).all():
        until_peak = x <= x[first[level.argmax()]]
        values |= {
            "unreleased_bytes": gained,
            "unreleased_count": gained_count,
            "peak_bytes": gained * until_peak,
            "peak_count": gained_count * until_peak,
            "released_bytes": freed,
            "released_count": freed_count,
            "temporary_count": column(table, "temporary_count", 0),
        }
        changes = pd.DataFrame({"x": x, "track": track, "stack": stack, "bytes": gained})
    flows = (np.add.reduceat(amount, first) for amount in (taken * ~earlier, freed))
    history = MemoryHistory(TIME_AXIS if is_timed else "steps", x[first], level, changes, *flows)
    sums = _sums(track, stack, **values)
    return MemoryPool(*key, sums, history, float(level.max()), is_excerpt=bool(earlier.any()))


def _pool_from_snapshots(key: PoolKey, table: pa.Table) -> MemoryPool:
    table, x, is_timed = _sort_rows(table)
    track, size = column(table, "track"), column(table, "bytes", 0).astype(float)
    has_stack = column(table, "stack") != NONE
    stack = np.where(has_stack, column(table, "stack"), UNRECORDED)
    moments, moment = np.unique(x, return_inverse=True)
    level = np.bincount(moment, size)
    is_detailed = (np.bincount(moment, has_stack) > 0) | (level == 0)
    values, changes = {"unreleased_bytes": size * (x == moments[-1])}, None
    if key[0] == "stack":
        # Nobody releases a stack, so what is left of it says nothing.
        values = {"peak_bytes": size * (moment == level.argmax())}
    if has_stack.any():
        values["peak_bytes"] = size * (moment == np.where(is_detailed, level, -1).argmax())
        # Each detailed snapshot takes the place of the one before.
        held = pd.DataFrame({"x": x, "track": track, "stack": stack, "bytes": size})
        held = held[is_detailed[moment]]
        detailed = moments[is_detailed]
        gone = held[held["x"] < detailed[-1]]
        until = detailed[np.searchsorted(detailed, gone["x"], "right")]
        changes = pd.concat([held, gone.assign(x=until, bytes=-gone["bytes"])])
        changes = changes.sort_values("x", kind="stable")
    sums = _sums(track, stack, **values)
    if is_detailed[-1]:
        sums = sums[(sums["stack"] != UNRECORDED) | sums[list(values)].any(axis=1)]
    else:
        sums.loc[sums["stack"] != UNRECORDED, "unreleased_bytes"] = np.nan
    axis = TIME_AXIS if is_timed else table["unit"][0].as_py() or "steps"
    history, peak = MemoryHistory(axis, moments, level, changes), float(level.max())
    # The last snapshot comes before the exit. At the peak, the clearing up has not even begun.
    return MemoryPool(
        *key, sums, history, peak, bool(level[-1] == peak), end="at the last snapshot"
    )


def _pool_from_holdings(key: PoolKey, table: pa.Table) -> MemoryPool:
    stated = [name for name in VALUES if name in table.schema.names and not_null(table, name).any()]
    values = {name: column(table, name, 0).astype(float) for name in stated}
    for unit in ("bytes", "count"):
        if {f"total_{unit}", f"unreleased_{unit}"} <= values.keys():
            released = values[f"total_{unit}"] - values[f"unreleased_{unit}"]
            values[f"released_{unit}"] = released.clip(0)
    sums = _sums(column(table, "track"), column(table, "stack"), **values)
    peak = float(sums["peak_bytes"].sum(min_count=1))
    # Without a peak it is a sample of a running program.
    if np.isnan(peak):
        return MemoryPool(*key, sums, None, peak, is_excerpt=True, end="when the profile was taken")
    return MemoryPool(*key, sums, None, peak)


@cached_per_run
def memory_pools(analysis: RunAnalysis) -> list[MemoryPool]:
    """One for each kind, process and device."""
    run = analysis.run
    is_cut = is_windowed(run)
    found = {
        key: _pool_from_snapshots(key, rows)
        for key, rows in _split_by_pool(analysis, run["snapshots"])
    }
    for table in ("object_samples", "holdings"):
        for key, rows in _split_by_pool(analysis, run[table]):
            history = found[key].history if key in found else None
            found[key] = replace(_pool_from_holdings(key, rows), history=history)
    found |= {
        key: _pool_from_turnover(key, rows)
        for key, rows in _split_by_pool(analysis, memory_changes(run))
    }
    return [
        replace(pool, is_excerpt=True, end="at the window's end") if is_cut else pool
        for _, pool in sorted(found.items())
        if pool.peak > 0 or pool.sums[list(VALUES)].any(axis=None)
    ]


@cached_per_run
def pools_by_kind(analysis: RunAnalysis) -> list[MemoryPool]:
    """One for each kind, the largest first."""
    groups = [[pool for pool in memory_pools(analysis) if pool.kind == kind] for kind in KINDS]
    whole = [merge_pools(group) for group in groups if group]
    return sorted(whole, key=lambda pool: -np.nan_to_num(pool.peak))


def pool_with_highest_peak(analysis: RunAnalysis, kind: str) -> MemoryPool | None:
    """The process or device with the highest peak, if any peak was recorded."""
    known = [
        pool for pool in memory_pools(analysis) if pool.kind == kind and not np.isnan(pool.peak)
    ]
    return max(known, key=lambda pool: pool.peak, default=None)


def pool_title(analysis: RunAnalysis, pool: MemoryPool) -> str:
    """Such as "Heap", "GPU 1" or "Pinned memory of rank 3"."""
    title = "Heap" if pool.kind == "heap" else f"{pool.kind.capitalize()} memory"
    if pool.members > 1:
        return f"{title}, all {pool.members:,} together"
    if pool.kind == "device" and pool.device != NONE:
        title = f"GPU {pool.device} memory"
    if pool.process != NONE and any(
        other.process != pool.process for other in memory_pools(analysis)
    ):
        title += f" of {analysis.tracks['label'][pool.process]}"
    return title
