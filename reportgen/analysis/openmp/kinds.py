"""What a team's thread does in each call path: work, or one kind of loss."""

import re
from enum import IntEnum

import numpy as np

from reportgen.analysis.analysed import Analysed, shared
from reportgen.model.columns import Array, follow
from reportgen.model.constructs import BODIES, Construct, construct_of
from reportgen.model.operations import Op
from reportgen.model.schema import NONE
from reportgen.model.trees import levels


class Kind(IntEnum):
    """A loss's column is its name in lower case, with `_s`."""

    WORK = 0
    IMBALANCE = 1
    LOCK = 2
    # In a runtime without symbols, where a barrier cannot be told from a lock.
    UNNAMED_SPIN = 3
    CREATION = 4
    SCHEDULING = 5
    TASKING = 6
    REDUCTION = 7
    ATOMICS = 8
    OTHER_RUNTIME = 9
    # A team's thread that left no samples: asleep, blocked or without a core.
    OFF_CPU = 10

    @property
    def column(self) -> str:
        return f"{self.name.lower()}_s"


SPIN = (Kind.IMBALANCE, Kind.LOCK, Kind.UNNAMED_SPIN)
OVERHEAD = tuple(kind for kind in Kind if Kind.CREATION <= kind <= Kind.OTHER_RUNTIME)
LOSSES = (*SPIN, *OVERHEAD, Kind.OFF_CPU)

_KINDS = {
    Construct.BARRIER: Kind.IMBALANCE,
    Construct.IDLE: Kind.IMBALANCE,
    Construct.LOCK: Kind.LOCK,
    Construct.UNNAMED: Kind.UNNAMED_SPIN,
    Construct.CREATION: Kind.CREATION,
    Construct.SCHEDULING: Kind.SCHEDULING,
    Construct.TASKING: Kind.TASKING,
    Construct.REDUCTION: Kind.REDUCTION,
    Construct.ATOMIC: Kind.ATOMICS,
    Construct.RUNTIME: Kind.OTHER_RUNTIME,
}
# These say little of what is called below them.
_VAGUE = (Kind.WORK, Kind.UNNAMED_SPIN, Kind.CREATION, Kind.OTHER_RUNTIME)
_SYSTEM_LIBRARY = re.compile(r"lib(?:c|pthread)[.-]|\[vdso")


@shared
def constructs(analysed: Analysed) -> Array:
    """Each function's Construct, or an empty string."""
    functions = analysed.functions
    found = map(construct_of, functions["name"], functions["module"])
    return np.array([construct or "" for construct in found], str)


def nodes_of(analysed: Analysed, *wanted: Construct) -> Array:
    """True for the call paths that end in one of these constructs."""
    result: Array = np.isin(constructs(analysed), wanted)[analysed.tree.function]
    return result


@shared
def node_kinds(analysed: Analysed) -> Array:
    """Helpers of the runtime, in it or in the system, do what their caller does."""
    tree, named = analysed.tree, constructs(analysed).tolist()
    kind = np.array([_KINDS.get(construct, Kind.WORK) for construct in named], np.int8)
    kind = kind[tree.function]
    in_library = [bool(_SYSTEM_LIBRARY.match(module)) for module in analysed.functions["module"]]
    is_system = np.array(in_library, bool)[tree.function] | tree.is_of(Op.SYSTEM, Op.WAIT, Op.LOCK)
    is_system &= ~nodes_of(analysed, *BODIES)
    kind[tree.is_of(Op.LOCK)] = Kind.LOCK
    for nodes in levels(tree.parent)[1:]:
        own, above = kind[nodes], kind[tree.parent[nodes]]
        inherits = is_system[nodes] & (own == Kind.WORK)
        inherits |= (own != Kind.WORK) & ~np.isin(above, _VAGUE)
        inherits &= (own != Kind.IMBALANCE) | (above != Kind.REDUCTION)
        kind[nodes] = np.where(inherits, above, own)
    return kind


def nearest(parent: Array, marked: Array) -> Array:
    """For each node: itself or the nearest of its callers that is marked, or NONE."""
    found = np.where(marked, np.arange(len(parent)), NONE)
    for nodes in levels(parent)[1:]:
        found[nodes] = np.where(marked[nodes], nodes, found[parent[nodes]])
    return found


def topmost(parent: Array, marked: Array) -> Array:
    """True for the marked nodes that have no marked caller."""
    result: Array = marked & (follow(parent, nearest(parent, marked)) == NONE)
    return result
