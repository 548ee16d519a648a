"""Memory as changes per call path, whether a file holds single events or sums of them."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.model.applied_options import OptionSource
from reportgen.model.columns import (
    Array,
    column,
    follow,
    make_table,
    not_null,
    null_where,
    with_columns,
)
from reportgen.model.run import Run
from reportgen.model.schema import NONE, Level, TrackKind

AMOUNTS = ("allocated_bytes", "allocated_count", "released_bytes", "released_count")
# The series of a counter in which an allocator states all that it holds, and the counter of
# what the operating system has given the process.
LEVEL_SERIES, RESIDENT = "Total Allocated", "Resident memory"


def level_counter(kind: str, device: int) -> str:
    """The name of the counter that has a LEVEL_SERIES for this memory."""
    return {"heap": "Host memory", "device": f"GPU {device} memory"}.get(kind, "")


def make_strictly_increasing(time: Array) -> Array:
    """Sorted times with ties a nanosecond apart, so that each event is a moment of its own."""
    steps = np.arange(len(time))
    result: Array = np.maximum.accumulate(time - steps) + steps
    return result


def turning_points(x: Array, level: Array, parts: int) -> Array:
    """The rows that outline a curve: the highest and the last in each of equal parts of `x`."""
    if len(x) <= parts:
        return np.arange(len(x))
    part = ((x - x[0]) * (parts / (float(x[-1] - x[0]) or 1))).astype(np.int64)
    first = np.flatnonzero(np.diff(part, prepend=-1))
    lengths = np.diff(first, append=len(x))
    highest = np.flatnonzero(level == np.repeat(np.maximum.reduceat(level, first), lengths))
    return np.unique(np.r_[0, highest[np.searchsorted(highest, first)], first + lengths - 1])


def event_rows(size: Array, is_release: Array, **columns: Any) -> dict[str, Any]:
    """The columns of `turnover` for single events."""
    return {
        "allocated_bytes": size * ~is_release,
        "allocated_count": (~is_release).astype(np.int64),
        "released_bytes": size * is_release,
        "released_count": is_release.astype(np.int64),
        **columns,
    }


def _previous_rows(*keys: Array) -> Array:
    """For each row, the last one before it with the same keys, or NONE."""
    order = np.lexsort(keys)
    same = np.all([key[order][1:] == key[order][:-1] for key in keys], axis=0)
    result = np.full(len(order), NONE)
    result[order[1:][same]] = order[:-1][same]
    return result


def _stated_levels(run: Run) -> dict[tuple[int, str], float]:
    """The last reading of each allocator's own counter, by process and name."""
    rows = run["counters"].select(["track", "time", "name", "series", "value"]).to_pandas()
    rows = rows[rows["series"] == LEVEL_SERIES].sort_values("time", kind="stable")
    levels: dict[tuple[int, str], float] = rows.groupby(["track", "name"])["value"].last().to_dict()
    return levels


def _opening_balances(run: Run, rows: pd.DataFrame) -> pd.DataFrame:
    """What each address space must have held before its first event."""
    stated, found = _stated_levels(run), []
    for _, own in rows.groupby("space"):
        first = own.iloc[0]
        level = np.cumsum((own["allocated_bytes"] - own["released_bytes"]).to_numpy())
        least = max(-int(level.min()), int(own["released_bytes"][own["earlier"]].sum()))
        last = stated.get((first["process"], level_counter(first["kind"], first["device"])))
        if least > 0 or last is not None:
            held = max(least, int(min(last or 0, 2**62)) - int(level[-1]))
            start = (run.extent[0] if run.extent else first["time"]) - 1
            found.append((first["track"], start, first["kind"], first["device"], held))
    table = pd.DataFrame(found, columns=["track", "time", "kind", "device", "allocated_bytes"])
    nothing = dict.fromkeys((*AMOUNTS[1:], "temporary_count"), 0)
    return table.assign(**nothing, stack=NONE, earlier=True, matched=False)


def _changes_from_events(run: Run) -> pa.Table:
    """Turns allocations into changes. A release counts for the allocating thread and path."""
    events = run["allocations"]
    events = events.take(np.argsort(column(events, "time", 0), kind="stable"))
    track, stack, size = (column(events, name, 0) for name in ("track", "stack", "bytes"))
    keys = {
        "process": follow(track, run.ancestor(TrackKind.PROCESS)),
        "kind": events["kind"].to_pandas(),
        "device": column(events, "device", NONE),
    }
    space = pd.DataFrame(keys).groupby(list(keys)).ngroup().to_numpy()
    has_address, is_release = not_null(events, "address"), size < 0
    before = np.where(has_address, _previous_rows(column(events, "address", 0), space), NONE)
    block = np.where(follow(before, size, 0) > 0, before, NONE)
    # An address that is handed out again was released unseen, just before.
    reused = np.flatnonzero((size > 0) & (block != NONE))
    event = np.sort(np.r_[np.flatnonzero(size), reused])
    is_release = is_release[event] | (np.diff(event, append=NONE) == 0)
    is_tied = is_release & (block[event] != NONE)
    origin = np.where(is_tied, block[event], event)
    earlier = is_release & ~is_tied & has_address[event]
    is_temporary = is_tied & (_previous_rows(space)[event] == origin)
    rows = pd.DataFrame(
        event_rows(
            abs(size[origin]),
            is_release,
            **{name: np.asarray(values)[event] for name, values in keys.items()},
            space=space[event],
            track=track[origin],
            stack=np.where(earlier, NONE, stack[origin]),
            time=make_strictly_increasing(column(events, "time", 0)[event]),
            temporary_count=is_temporary.astype(np.int64),
            earlier=earlier,
            matched=has_address[event] & ~earlier,
        )
    )
    openings = _opening_balances(run, rows)
    return _changes_table(pd.concat([openings, rows[openings.columns]]) if len(openings) else rows)


def _changes_table(rows: pd.DataFrame) -> pa.Table:
    columns = {str(name): rows[name].to_numpy() for name in rows}
    columns["device"] = null_where(columns["device"], columns["device"] == NONE)
    if not rows["matched"].all():
        columns["temporary_count"] = null_where(columns["temporary_count"], ~columns["matched"])
    return make_table("turnover", columns)


def memory_changes(run: Run) -> pa.Table:
    """Returns the table `turnover`, with the run's `allocations` added in the same form."""
    if not len(run["allocations"]):
        return run["turnover"]
    return pa.concat_tables([run["turnover"], _changes_from_events(run)])


def _clip_snapshots(run: Run, low: int, limit: int) -> pa.Table:
    """Each process's last snapshot before the window moves to its start."""
    table = run["snapshots"]
    time = column(table, "time", low)
    process = follow(column(table, "track"), run.ancestor(TrackKind.PROCESS))
    opening = pd.Series(np.where(time <= low, time, -(2**62))).groupby(process).transform("max")
    moved = with_columns(table, time=null_where(np.maximum(time, low), ~not_null(table, "time")))
    return moved.filter((time >= opening.to_numpy()) & (time < limit))


def clip_memory_to_window(run: Run, low: int, limit: int) -> Run:
    """The memory tables of a window, which opens with what was held when it began."""
    table = memory_changes(run)
    time = column(table, "time", low)
    keys = ["track", "stack", "kind", "device", "matched"]
    rows = table.select([*keys, *AMOUNTS]).to_pandas().fillna({"device": NONE})
    rows[list(AMOUNTS)] *= (time < low)[:, None]
    held = rows[not_null(table, "time")].astype({"device": int}).groupby(keys).sum().reset_index()
    for amount in ("bytes", "count"):
        held[f"allocated_{amount}"] -= held[f"released_{amount}"]
        held[f"released_{amount}"] = 0
    held = held[(held["allocated_bytes"] != 0) | ~held.duplicated(["track", "kind", "device"])]
    opening = _changes_table(held.assign(time=low - 1, temporary_count=0, earlier=True))
    # Snapshots say who held memory inside the window; sums over the whole run cannot.
    snapshots, holdings = _clip_snapshots(run, low, limit), run["holdings"]
    detailed = column(snapshots, "track")[column(snapshots, "stack") != NONE]
    process = run.ancestor(TrackKind.PROCESS)
    replaced = np.isin(follow(column(holdings, "track"), process), follow(detailed, process))
    if not replaced.all() or table["time"].null_count or snapshots["time"].null_count:
        message = "Memory figures without timestamps are those of the whole recording."
        run = run.with_diagnostic(Level.WARNING, OptionSource.WINDOW, message)
    return run.with_tables(
        allocations=run["allocations"][:0],
        turnover=pa.concat_tables([opening, table.filter((time >= low) & (time < limit))]),
        snapshots=snapshots,
        holdings=holdings.filter(~replaced),
    )
