"""The pools that a page offers, and their data for the viewer (see static/js/memory/types.d.ts)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.memory.outline import Outline, most_held, outline
from reportgen.analysis.memory.paths import Paths, paths_of
from reportgen.analysis.memory.pool import Pool
from reportgen.analysis.memory.pools import kinds, pools, title_of
from reportgen.model.columns import Array
from reportgen.model.schema import NS_PER_S
from reportgen.sections.context import Context
from reportgen.sections.profile_data import function_data, thread_data
from reportgen.units import Unit

# For all views together. JSON and CSV output hold every function and line.
MOST_NODES, MOST_CHANGES = 40_000, 120_000
MOST_SINGLE_POOLS, _MOST_THREADS = 8, 64
MODES = {
    "peak_bytes": "At the peak",
    "unreleased_bytes": "Unreleased bytes",
    "total_bytes": "Total bytes",
    "released_bytes": "Released bytes",
    "unreleased_count": "Unreleased count",
    "total_count": "Total count",
}


@dataclass(frozen=True)
class View:
    key: str
    title: str
    pool: Pool
    history: Outline | None
    paths: Paths

    @property
    def modes(self) -> list[str]:
        return [mode for mode in MODES if self.pool.records(mode)]

    @property
    def axis(self) -> tuple[Unit, float, str]:
        """The unit of its history's moments, what to divide them by, and what they count."""
        history = self.pool.history
        if history is None or history.is_timed:
            return "s", NS_PER_S, ""
        return "bytes" if history.axis.startswith("bytes") else "count", 1, history.axis


def views_of(analysed: Analysed) -> list[View]:
    """Each kind as a whole, and of several processes or devices those with the highest peaks."""
    chosen = {pool.kind: pool for pool in kinds(analysed)}
    parts = [(n, pool) for n, pool in enumerate(pools(analysed)) if chosen[pool.kind].members > 1]
    parts.sort(key=lambda part: -np.nan_to_num(part[1].peak))
    chosen |= {f"{pool.kind}{n}": pool for n, pool in sorted(parts[:MOST_SINGLE_POOLS])}
    views = []
    for key, pool in chosen.items():
        history = outline(analysed, pool.history)
        paths = paths_of(analysed, pool, history, MOST_NODES // len(chosen))
        views.append(View(key, title_of(analysed, pool), pool, history, paths))
    return views


def _numbers(values: Any) -> list[int]:
    return [round(value) for value in values.tolist()]


def _within(changes: pd.DataFrame, most_rows: int, other: int) -> tuple[pd.DataFrame, bool]:
    """The changes by `moment` and `cell`, with the cells that never hold much joined in `other`."""

    def summed(rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows.groupby(["moment", "cell"])[["bytes"]].sum().reset_index()
        return rows[rows["bytes"] != 0]

    changes = summed(changes)
    if len(changes) <= most_rows:
        return changes, False
    order = most_held(changes, changes["cell"].to_numpy()).sort_values(ascending=False).index
    kept = order[changes["cell"].value_counts()[order].cumsum().to_numpy() <= most_rows]
    return summed(
        changes.assign(cell=changes["cell"].where(changes["cell"].isin(kept), other))
    ), True


def _view_data(context: Context, view: View, share: float) -> dict[str, Any]:
    pool, paths, history = view.pool, view.paths, view.history
    tracks, count = np.unique(pool.sums["track"]), len(paths.parent)
    by_thread = len(tracks) <= _MOST_THREADS and len(pool.sums) <= MOST_NODES * share
    tracks = tracks if by_thread else tracks[:1]

    def keys(rows: pd.DataFrame) -> Array:
        thread = np.searchsorted(tracks, rows["track"]) * by_thread
        result: Array = thread * count + paths.node_of_stack[rows["stack"]]
        return result

    # A cell is a node on a thread.
    cells = np.union1d(keys(pool.sums), [paths.smaller])
    cell = np.searchsorted(cells, keys(pool.sums))
    recorded = [name for name in (*MODES, "peak_count", "released_count") if pool.records(name)]
    data: dict[str, Any] = {
        "key": view.key,
        "title": view.title,
        "members": pool.members,
        "modes": [(mode, MODES[mode]) for mode in view.modes],
        "profile": {
            **function_data(context, paths.functions.assign(line=0)),
            "threads": thread_data(context.analysed, tracks.clip(0)),
            "nodes": {"parent": paths.parent.tolist(), "function": paths.function.tolist()},
            "pathsLeftOut": paths.left_out,
        },
        "cells": {"thread": (cells // count).tolist(), "node": (cells % count).tolist()},
        "values": {
            name: _numbers(np.bincount(cell, pool.sums[name].fillna(0), len(cells)).clip(0))
            for name in recorded
        },
        "history": None,
    }
    if history and history.changes is not None:
        changes, is_trimmed = _within(
            history.changes.assign(cell=np.searchsorted(cells, keys(history.changes))),
            int(MOST_CHANGES * share),
            int(np.searchsorted(cells, paths.smaller)),
        )
        unit, divisor, counts = view.axis
        data["history"] = {
            "unit": unit,
            "counts": counts,
            "bounds": (history.edges[[0, -1]] / divisor).tolist(),
            "moments": (history.moments.clip(history.edges[0]) / divisor).tolist(),
            "momentOfPart": history.moment_of_part.tolist(),
            "changes": {name: _numbers(changes[name]) for name in ("moment", "cell", "bytes")},
            "isSampled": pool.history is None or pool.history.allocated is None,
            "isTrimmed": is_trimmed,
        }
    return data


def views_data(context: Context, views: list[View]) -> list[dict[str, Any]]:
    return [_view_data(context, view, 1 / len(views)) for view in views]
