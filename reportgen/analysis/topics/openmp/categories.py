"""What a team's thread does in each call path: work, or one kind of loss."""

import re
from enum import IntEnum

import numpy as np

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.model.columns import Array, follow
from reportgen.model.openmp_constructs import BODY_CONSTRUCTS, Construct, construct_of
from reportgen.model.operations import Op
from reportgen.model.schema import NONE
from reportgen.model.trees import levels


class TimeCategory(IntEnum):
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


SPIN = (TimeCategory.IMBALANCE, TimeCategory.LOCK, TimeCategory.UNNAMED_SPIN)
OVERHEAD = tuple(
    kind for kind in TimeCategory if TimeCategory.CREATION <= kind <= TimeCategory.OTHER_RUNTIME
)
LOSSES = (*SPIN, *OVERHEAD, TimeCategory.OFF_CPU)

_CATEGORY_OF_CONSTRUCT = {
    Construct.BARRIER: TimeCategory.IMBALANCE,
    Construct.IDLE: TimeCategory.IMBALANCE,
    Construct.LOCK: TimeCategory.LOCK,
    Construct.UNNAMED: TimeCategory.UNNAMED_SPIN,
    Construct.CREATION: TimeCategory.CREATION,
    Construct.SCHEDULING: TimeCategory.SCHEDULING,
    Construct.TASKING: TimeCategory.TASKING,
    Construct.REDUCTION: TimeCategory.REDUCTION,
    Construct.ATOMIC: TimeCategory.ATOMICS,
    Construct.RUNTIME: TimeCategory.OTHER_RUNTIME,
}
# These say little of what is called below them.
_UNSPECIFIC_CATEGORIES = (
    TimeCategory.WORK,
    TimeCategory.UNNAMED_SPIN,
    TimeCategory.CREATION,
    TimeCategory.OTHER_RUNTIME,
)
_SYSTEM_LIBRARY = re.compile(r"lib(?:c|pthread)[.-]|\[vdso")


@cached_per_run
def constructs(analysis: RunAnalysis) -> Array:
    """Each function's Construct, or an empty string."""
    functions = analysis.functions
    found = map(construct_of, functions["name"], functions["module"])
    return np.array([construct or "" for construct in found], str)


def nodes_of(analysis: RunAnalysis, *wanted: Construct) -> Array:
    """True for the call paths that end in one of these constructs."""
    result: Array = np.isin(constructs(analysis), wanted)[analysis.tree.function]
    return result


@cached_per_run
def node_categories(analysis: RunAnalysis) -> Array:
    """Return each node's category. Runtime and system helpers inherit their caller's."""
    tree, named = analysis.tree, constructs(analysis).tolist()
    kind = np.array(
        [_CATEGORY_OF_CONSTRUCT.get(construct, TimeCategory.WORK) for construct in named], np.int8
    )
    kind = kind[tree.function]
    in_library = [bool(_SYSTEM_LIBRARY.match(module)) for module in analysis.functions["module"]]
    is_system = np.array(in_library, bool)[tree.function] | tree.is_of(Op.SYSTEM, Op.WAIT, Op.LOCK)
    is_system &= ~nodes_of(analysis, *BODY_CONSTRUCTS)
    kind[tree.is_of(Op.LOCK)] = TimeCategory.LOCK
    for nodes in tree.levels[1:]:
        own, above = kind[nodes], kind[tree.parent[nodes]]
        inherits = is_system[nodes] & (own == TimeCategory.WORK)
        inherits |= (own != TimeCategory.WORK) & ~np.isin(above, _UNSPECIFIC_CATEGORIES)
        inherits &= (own != TimeCategory.IMBALANCE) | (above != TimeCategory.REDUCTION)
        kind[nodes] = np.where(inherits, above, own)
    return kind


def nearest_marked(parent: Array, marked: Array) -> Array:
    """For each node: itself or the nearest of its callers that is marked, or NONE."""
    found = np.where(marked, np.arange(len(parent)), NONE)
    for nodes in levels(parent)[1:]:
        found[nodes] = np.where(marked[nodes], nodes, found[parent[nodes]])
    return found


def topmost_marked(parent: Array, marked: Array) -> Array:
    """True for the marked nodes that have no marked caller."""
    result: Array = marked & (follow(parent, nearest_marked(parent, marked)) == NONE)
    return result
