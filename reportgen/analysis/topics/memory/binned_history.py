"""A memory history in equal bins of the run, so that its chart has a fixed size."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.memory.pools import MemoryHistory
from reportgen.analysis.topics.memory.sites import allocation_sites
from reportgen.model.columns import Array

HISTORY_BINS = 300
_MIN_HOLDER_SHARE = 0.01
_BINS_PER_FLOW_STEP = 3


@dataclass(frozen=True)
class BinnedHistory:
    edges: Array
    # The most that is held in each part.
    level: Array
    # The moments whose holders are kept, and for each part the one that stands for it, or -1
    # before the first. It is the part's highest, or else the nearest with known holders.
    moments: Array
    moment_of_part: Array
    # `bytes` gained by `track` and `stack` up to each `moment`, since the one before.
    changes: pd.DataFrame | None
    # Whether the holders are known at the highest moment of every part.
    is_complete: bool


def _peak_moments(history: MemoryHistory, edges: Array) -> Array:
    """A moment for each part. What was held as the part began competes too."""
    carried = (np.searchsorted(history.x, edges[:-1], "right") - 1).tolist()
    ends = [*np.searchsorted(history.x, edges[1:-1]).tolist(), len(history.x)]
    level = np.r_[-1, history.level]
    carried[0] = -1
    return np.array([a + level[a + 1 : b + 1].argmax() for a, b in zip(carried, ends, strict=True)])


def bin_history(analysis: RunAnalysis, history: MemoryHistory | None) -> BinnedHistory | None:
    """None if there is no stretch of time to show."""
    if history is None:
        return None
    first, last = (history.is_timed and analysis.run.extent) or (0, history.x[-1])
    if last <= first or len(history.x) < 2:
        return None
    edges = np.linspace(first, last, HISTORY_BINS + 1)
    shown = _peak_moments(history, edges)
    level = np.r_[history.level, 0][shown]
    if history.changes is None:
        return BinnedHistory(edges, level, history.x[:0], np.full(HISTORY_BINS, -1), None, False)
    x = history.changes["x"].to_numpy()
    known, wanted = np.unique(x), history.x[shown]
    nearest = known[np.searchsorted((known[:-1] + known[1:]) / 2, wanted)]
    is_empty = level == 0
    moments = np.unique(nearest[~is_empty])
    changes = history.changes.assign(moment=np.searchsorted(moments, x))
    changes = changes[changes["moment"] < len(moments)]
    gained = changes.groupby(["moment", "track", "stack"])[["bytes"]].sum().reset_index()
    return BinnedHistory(
        edges,
        level,
        moments,
        np.where(is_empty, -1, np.searchsorted(moments, nearest)),
        gained[gained["bytes"] != 0],
        bool((nearest == wanted)[~is_empty].all()),
    )


def max_held_bytes(changes: pd.DataFrame, key: Array) -> "pd.Series[float]":
    """The most that each key holds at any of a binned history's moments."""
    gained = changes["bytes"].groupby([key, changes["moment"].to_numpy()]).sum()
    return gained.groupby(level=0).cumsum().groupby(level=0).max()


def levels_by_function(
    analysis: RunAnalysis, history: BinnedHistory, count: int
) -> tuple[dict[str, Array], Array] | None:
    """Split the level among the functions that hold most at some time, and the rest.

    None unless the holders are known in every bin.
    """
    changes, sites = history.changes, allocation_sites(analysis)
    if changes is None or not history.is_complete:
        return None
    name = sites.places["name"].to_numpy(object)[sites.of_stack[changes["stack"]]]
    largest = max_held_bytes(changes, name).nlargest(count)
    levels, rest = {}, history.level.astype(float)
    for holder in largest.index[largest >= _MIN_HOLDER_SHARE * history.level.max()]:
        own = changes[name == holder]
        held = np.bincount(own["moment"], own["bytes"], len(history.moments)).cumsum()
        levels[holder] = np.r_[held, 0][history.moment_of_part]
        rest -= levels[holder]
    return levels, rest


def bin_flows(history: MemoryHistory, binned: BinnedHistory) -> tuple[Array, Array, Array] | None:
    """Return coarser edges, and the bytes allocated and released between each two, if counted."""
    if history.allocated is None or history.released is None:
        return None
    edges = binned.edges[::_BINS_PER_FLOW_STEP]
    step, steps = np.searchsorted(edges[1:-1], history.x, "right"), len(edges) - 1
    allocated = np.bincount(step, history.allocated, steps)
    return edges, allocated, np.bincount(step, history.released, steps)
