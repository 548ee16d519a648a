"""One offset and one rate for each process's clock."""

from collections import defaultdict
from heapq import heappop, heappush

import numpy as np
import pandas as pd

from reportgen.model.clocks.order import CausalOrder
from reportgen.model.columns import Array, follow
from reportgen.model.schema import NONE
from reportgen.model.sync_points import latest_row_per_group

_PAIR = ["source", "target"]
# No clock runs this much faster than another; such a slope is noise.
MAX_DRIFT = 0.05
_FIRST_TOLERANCE_NS = 100
_MAX_ROUNDS = 30
_CYCLE_CHECK_EVERY = 8


def _exit_gaps(order: CausalOrder) -> pd.DataFrame:
    """How much later than each member of a barrier its first process leaves, in time order."""
    exits = order.after.only(order.exits_together[order.after.group])
    first = latest_row_per_group(exits.group, -exits.process, len(order.exits_together))[
        exits.group
    ]
    gaps = pd.DataFrame(
        {
            "source": exits.process[first],
            "target": exits.process,
            "time": exits.time,
            "gap": exits.time[first] - exits.time,
        }
    )
    return gaps[gaps["source"] != gaps["target"]].sort_values("time")


def _required_gaps(order: CausalOrder, rows: Array, causes: Array) -> "pd.Series[int]":
    """By pair: the least that the target's clock must gain on the source's."""
    gaps = pd.DataFrame(
        {
            "source": order.before.process[causes[rows]],
            "target": order.after.process[rows],
            "gap": order.before.time[causes[rows]] - order.after.time[rows],
        }
    )
    return gaps[gaps["source"] != gaps["target"]].groupby(_PAIR)["gap"].max()


def _propagate_differences(differences: "pd.Series[float]", count: int) -> Array:
    """Values from differences between pairs, along a tree that prefers the earlier pairs."""
    links = defaultdict(list)
    pairs = zip(differences.index.tolist(), differences.tolist(), strict=True)
    for place, ((source, target), difference) in enumerate(pairs):
        links[source].append((place, target, difference))
        links[target].append((place, source, -difference))
    values = np.zeros(count)
    for root in sorted(links):
        reached = [(0, root, 0.0)]
        while reached:
            _, process, value = heappop(reached)
            if process in links:
                values[process] = value
                for place, other, difference in links.pop(process):
                    heappush(reached, (place, other, value + difference))
    return values


def estimate_offsets(order: CausalOrder, count: int) -> Array:
    """Estimates offsets: members leave a barrier together, and latency is symmetric."""
    exits = _exit_gaps(order).groupby(_PAIR)["gap"].agg(["median", "size"])
    by_exits = exits.sort_values("size", ascending=False, kind="stable")["median"]
    there = _required_gaps(order, ~order.exits_together[order.after.group], order.causes())
    back = there.swaplevel().rename_axis(_PAIR).reindex(there.index)
    quickest_first = np.argsort(-(there + back).to_numpy(float), kind="stable")
    by_messages = ((there - back) / 2).iloc[quickest_first].dropna()
    return np.rint(_propagate_differences(pd.concat([by_exits, by_messages]), count)).astype(
        np.int64
    )


def estimate_rates(order: CausalOrder, count: int) -> Array:
    """What each clock must gain per nanosecond, from the early and the late barriers."""
    gaps = _exit_gaps(order)
    pairs = gaps.groupby(_PAIR)["gap"]
    is_late = pairs.cumcount() * 2 >= pairs.transform("size")
    early, late = (gaps[half].groupby(_PAIR).median() for half in (~is_late, is_late))
    change = late - early.reindex(late.index)
    slopes = change["gap"] / change["time"].where(change["time"] > 0)
    return _propagate_differences(slopes[slopes.abs() < MAX_DRIFT], count)


def solve_offsets(order: CausalOrder, start: Array) -> Array:
    """Offsets from `start` upwards that keep the order, or else break it by little.

    These are difference constraints. Those of a collective are added only as they are broken,
    since it has one for every pair of members.
    """
    offsets, tolerance = start, 0
    gaps = _required_gaps(order, np.arange(len(order.after.time)), order.shifted(start).causes())
    for _ in range(_MAX_ROUNDS):
        while (raised := _longest_paths(gaps - tolerance, start)) is None:
            tolerance = max(_FIRST_TOLERANCE_NS, 2 * tolerance)
        offsets = raised
        shifted = order.shifted(offsets)
        if not (broken := shifted.violations() > tolerance).any():
            break
        more = _required_gaps(order, broken, shifted.causes())
        gaps = pd.concat([gaps, more]).groupby(level=_PAIR).max()
    return offsets


def _longest_paths(gaps: "pd.Series[int]", start: Array) -> Array | None:
    """Bellman and Ford's longest paths, or None if the gaps form a positive cycle."""
    source, target = (gaps.index.get_level_values(name).to_numpy() for name in _PAIR)
    gap, offsets, raised_by = gaps.to_numpy(), start.copy(), np.full(len(start), NONE)
    for turn in range(len(start) + 1):
        needed = offsets[source] + gap
        if not len(short := np.flatnonzero(needed > offsets[target])):
            return offsets
        np.maximum.at(offsets, target[short], needed[short])
        short = short[needed[short] == offsets[target[short]]]
        raised_by[target[short]] = source[short]
        if turn % _CYCLE_CHECK_EVERY == 1 and _has_cycle(raised_by):
            break
    return None


def _has_cycle(parent: Array) -> bool:
    for _ in range(len(parent).bit_length()):
        parent = follow(parent, parent)
    return bool((parent != NONE).any())
