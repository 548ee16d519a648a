"""Where the primary metric went, with foreign code charged as the verdict and findings do."""

from collections.abc import Hashable, Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from reportgen.analysis.core.charges import (
    Place,
    charged_functions,
    costliest_line,
    definition_place,
    is_traced,
    place_of,
)
from reportgen.analysis.core.ownership import ownership
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.model.columns import Array, largest_rows
from reportgen.model.operations import MPI_OPS, WAITING_OPS, Op


class Activity(IntEnum):
    """What a function spends a share on. Only work is what the verdict calls its cost."""

    WORK = 0
    WAITING = 1
    LOCKS = 2
    MPI = 3
    # A wait or an MPI call that is not charged to a caller.
    ITSELF = 4


class ChargedShare(NamedTuple):
    function: int
    activity: Activity
    share: float


@cached_per_run
def _key_by_node(analysis: RunAnalysis) -> Array:
    """A function and an activity in one number."""
    tree, charged = analysis.tree, charged_functions(analysis)
    kinds = [tree.is_of(*MPI_OPS), tree.is_of(Op.LOCK), tree.is_of(*WAITING_OPS)]
    activity = np.select(
        kinds,
        np.array([Activity.MPI, Activity.LOCKS, Activity.WAITING], np.int8),
        np.int8(Activity.WORK),
    )
    # A traced call says by its name what it waits for.
    stands_alone = (activity != Activity.WORK) & ((charged == tree.function) | is_traced(analysis))
    function = np.where(stands_alone, tree.function, charged)
    keys: Array = function * len(Activity) + np.where(
        stands_alone, np.int8(Activity.ITSELF), activity
    )
    return keys


@cached_per_run
def charges_callers(analysis: RunAnalysis) -> bool:
    """Whether any cost is charged to a function that it was not measured in."""
    if analysis.primary is None:
        return False
    is_moved = _key_by_node(analysis) // len(Activity) != analysis.tree.function
    return bool(analysis.tree.summed(analysis.primary, "self")[is_moved].any())


def _largest_shares(
    analysis: RunAnalysis, node: Array, cost: Array, limit: int
) -> list[ChargedShare]:
    cost = cost * ~analysis.starts_or_ends_mpi[node]
    sums = np.bincount(_key_by_node(analysis)[node], cost, 1)
    keys = np.flatnonzero(sums > 0)
    largest = keys[largest_rows(sums[keys], limit)].tolist()
    return [
        ChargedShare(key // len(Activity), Activity(key % len(Activity)), sums[key] / cost.sum())
        for key in largest
    ]


def charged_shares(analysis: RunAnalysis, limit: int) -> list[ChargedShare]:
    """The largest first. The whole leaves out the start and end of MPI, as the verdict's does."""
    assert analysis.primary
    cost = analysis.tree.summed(analysis.primary, "self")
    return _largest_shares(analysis, np.arange(len(cost)), cost, limit)


def charged_shares_by_host(
    analysis: RunAnalysis, limit: int
) -> Iterator[tuple[Hashable, list[ChargedShare]]]:
    """The same on each host, with its name."""
    assert analysis.primary
    rows = analysis.tree.values[analysis.primary]
    host = analysis.tracks["label"].reindex(analysis.tracks["host"].to_numpy()[rows["track"]])
    for name, own in rows.groupby(host.to_numpy()):
        yield name, _largest_shares(analysis, own["node"].to_numpy(), own["self"].to_numpy(), limit)


@cached_per_run
def _known_places(analysis: RunAnalysis) -> dict[int, Place | None]:
    """Each host's chart asks for the same few."""
    return {}


def place_of_share(analysis: RunAnalysis, share: ChargedShare) -> Place | None:
    """The line of the program's own that has most of it, over the whole run."""
    function, known = share.function, _known_places(analysis)
    if not ownership(analysis).is_own[function]:
        return None
    key = function * len(Activity) + share.activity
    if key not in known and share.activity == Activity.WORK:
        known[key] = place_of(analysis, function)
    elif key not in known:
        nodes = np.flatnonzero(_key_by_node(analysis) == key)
        place = costliest_line(analysis, nodes) or definition_place(analysis, function)
        known[key] = None if place and place.label in analysis.name_of(function) else place
    return known[key]
