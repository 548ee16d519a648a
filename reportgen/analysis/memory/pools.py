"""A run's pools, from whichever of the model's tables records them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.analysis.analysed import Analysed, shared
from reportgen.analysis.memory import KINDS
from reportgen.analysis.memory.pool import (
    EARLIER,
    TIME_AXIS,
    UNRECORDED,
    VALUES,
    History,
    Pool,
    joined,
)
from reportgen.model.columns import Array, column, follow, recorded
from reportgen.model.schema import NONE
from reportgen.model.turnover import AMOUNTS, turnover

Key = tuple[str, int, int]


def _by_pool(analysed: Analysed, table: pa.Table) -> Iterator[tuple[Key, pa.Table]]:
    # Each `take` would join the chunks anew.
    table = table.combine_chunks()
    keys = {
        "kind": table["kind"].to_pandas(),
        "process": follow(column(table, "track"), analysed.tracks["process"].to_numpy()),
        "device": column(table, "device", NONE) if "device" in table.schema.names else NONE,
    }
    groups: dict[Any, Any] = pd.DataFrame(keys).groupby(list(keys)).indices
    for (kind, process, device), rows in groups.items():
        yield (kind, int(process), int(device)), table.take(rows)


def _in_order(table: pa.Table) -> tuple[pa.Table, Array, bool]:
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


def _of_turnover(key: Key, table: pa.Table) -> Pool:
    table, x, is_timed = _in_order(table)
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
    history = History(TIME_AXIS if is_timed else "steps", x[first], level, changes, *flows)
    sums = _sums(track, stack, **values)
    return Pool(*key, sums, history, float(level.max()), is_excerpt=bool(earlier.any()))


def _of_snapshots(key: Key, table: pa.Table) -> Pool:
    table, x, is_timed = _in_order(table)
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
    history, peak = History(axis, moments, level, changes), float(level.max())
    # The last snapshot comes before the exit. At the peak, the clearing up has not even begun.
    return Pool(*key, sums, history, peak, bool(level[-1] == peak), end="at the last snapshot")


def _of_holdings(key: Key, table: pa.Table) -> Pool:
    stated = [name for name in VALUES if name in table.schema.names and recorded(table, name).any()]
    values = {name: column(table, name, 0).astype(float) for name in stated}
    for unit in ("bytes", "count"):
        if {f"total_{unit}", f"unreleased_{unit}"} <= values.keys():
            released = values[f"total_{unit}"] - values[f"unreleased_{unit}"]
            values[f"released_{unit}"] = released.clip(0)
    sums = _sums(column(table, "track"), column(table, "stack"), **values)
    peak = float(sums["peak_bytes"].sum(min_count=1))
    # Without a peak it is a sample of a running program.
    if np.isnan(peak):
        return Pool(*key, sums, None, peak, is_excerpt=True, end="when the profile was taken")
    return Pool(*key, sums, None, peak)


@shared
def pools(analysed: Analysed) -> list[Pool]:
    """One for each kind, process and device."""
    run = analysed.run
    is_cut = "--window" in run["diagnostics"]["source"].to_pylist()
    found = {key: _of_snapshots(key, rows) for key, rows in _by_pool(analysed, run["snapshots"])}
    for key, rows in _by_pool(analysed, run["holdings"]):
        history = found[key].history if key in found else None
        found[key] = replace(_of_holdings(key, rows), history=history)
    found |= {key: _of_turnover(key, rows) for key, rows in _by_pool(analysed, turnover(run))}
    return [
        replace(pool, is_excerpt=True, end="at the window's end") if is_cut else pool
        for _, pool in sorted(found.items())
        if pool.peak > 0 or pool.sums[list(VALUES)].any(axis=None)
    ]


@shared
def kinds(analysed: Analysed) -> list[Pool]:
    """One for each kind, the largest first."""
    groups = [[pool for pool in pools(analysed) if pool.kind == kind] for kind in KINDS]
    whole = [joined(group) for group in groups if group]
    return sorted(whole, key=lambda pool: -np.nan_to_num(pool.peak))


def highest(analysed: Analysed, kind: str) -> Pool | None:
    """The process or device with the highest peak, if any peak was recorded."""
    known = [pool for pool in pools(analysed) if pool.kind == kind and not np.isnan(pool.peak)]
    return max(known, key=lambda pool: pool.peak, default=None)


def title_of(analysed: Analysed, pool: Pool) -> str:
    """Such as "Heap", "GPU 1" or "Pinned memory of rank 3"."""
    title = "Heap" if pool.kind == "heap" else f"{pool.kind.capitalize()} memory"
    if pool.members > 1:
        return f"{title}, all {pool.members:,} together"
    if pool.kind == "device" and pool.device != NONE:
        title = f"GPU {pool.device} memory"
    if pool.process != NONE and any(other.process != pool.process for other in pools(analysed)):
        title += f" of {analysed.tracks['label'][pool.process]}"
    return title
