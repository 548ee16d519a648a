"""A pool's call paths by function, cut down to a size that a page can hold."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.analysis.core.folded_paths import NO_OWNER, FoldedPaths, fold_paths
from reportgen.analysis.core.ownership import ownership
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.memory.binned_history import BinnedHistory, max_held_bytes
from reportgen.analysis.topics.memory.pools import NO_STACK, MemoryPool
from reportgen.model.columns import Array
from reportgen.model.schema import NONE
from reportgen.model.trees import renumber, subtree_sums

SMALLER_PATHS = "[smaller call paths]"
_WEIGHT_COLUMNS = (
    "total_bytes",
    "total_count",
    "unreleased_bytes",
    "unreleased_count",
    "peak_bytes",
)


@dataclass(frozen=True)
class AllocationTree:
    """A parent comes before its children."""

    # `name`, `module`, `path` and `owner`.
    functions: pd.DataFrame
    parent: Array
    function: Array
    # By stack; it can be indexed with the keys of NO_STACK too.
    node_of_stack: Array
    # The root that stands in for the callers of the `left_out` smallest paths.
    smaller: int
    left_out: int

    @cached_property
    def folded(self) -> FoldedPaths:
        return fold_paths(self.parent, self.function, self.functions["owner"].to_numpy(object))

    def fold(self) -> "AllocationTree":
        """The same with foreign code folded into the calls that enter it."""
        paths = self.folded
        stacks, smaller = paths.of_node[self.node_of_stack], int(paths.of_node[self.smaller])
        return AllocationTree(
            self.functions, paths.parent, paths.function, stacks, smaller, self.left_out
        )

    def own(self, pool: MemoryPool, value: str) -> Array:
        amounts = pool.sums[value].fillna(0).clip(lower=0)
        return np.bincount(self.node_of_stack[pool.sums["stack"]], amounts, len(self.parent))

    def subtree_shares(self, pool: MemoryPool, value: str) -> tuple[Array, float]:
        """Return each node's share of a value with all below it, and the whole."""
        own = self.own(pool, value)
        return subtree_sums(self.parent, own / own.sum()), own.sum()


def _weights(
    pool: MemoryPool, history: BinnedHistory | None, node_of_stack: Array, count: int
) -> Array:
    """Each node's largest share of any value, or of the peak at any time."""
    node, weight = node_of_stack[pool.sums["stack"]], np.zeros(count)
    for name in (*_WEIGHT_COLUMNS, "released_bytes"):
        own = np.bincount(node, pool.sums[name].fillna(0).clip(lower=0), count)
        weight = np.maximum(weight, own / (own.sum() or 1))
    if history and history.changes is not None:
        most = max_held_bytes(history.changes, node_of_stack[history.changes["stack"]])
        weight[most.index] = np.maximum(weight[most.index], most / (history.level.max() or 1))
    return weight


def _keep_largest(size: Array, count: int) -> Array:
    """True for the largest. On a tie the earlier wins, so no node lacks its parent."""
    keep = np.zeros(len(size), bool)
    keep[np.argsort(-size, kind="stable")[:count]] = True
    result: Array = keep & (size > 0)
    return result


def build_allocation_tree(
    analysis: RunAnalysis, pool: MemoryPool, history: BinnedHistory | None, max_nodes: int
) -> AllocationTree:
    """What is cut keeps its allocating function, so the functions' own values stay whole."""
    tree, known = analysis.tree, analysis.functions[["name", "module", "path"]]
    names = [*(NO_STACK[stack] for stack in sorted(NO_STACK)), SMALLER_PATHS]
    added = np.arange(len(names))
    stand_ins = pd.DataFrame({"name": names, "module": "", "path": "", "owner": NO_OWNER})
    functions = pd.concat([known.assign(owner=ownership(analysis).owners_of()), stand_ins])
    parent = np.r_[tree.parent, np.full(len(names), NONE)]
    function = np.r_[tree.function, len(known) + added]
    node_of_stack = np.r_[tree.node_of_stack, len(tree.parent) + added[:-1]]
    weight = _weights(pool, history, node_of_stack, len(parent))
    keep = _keep_largest(subtree_sums(parent, weight), max_nodes)
    keep[-1] = True
    cut, smaller = ~keep & (weight > 0), int(keep.sum()) - 1
    named = _keep_largest(np.bincount(function, weight * cut), max_nodes // 4)
    below_smaller = np.where(named, smaller + np.cumsum(named), smaller)
    new_node = np.where(keep, np.cumsum(keep) - 1, below_smaller[function])
    used, function = np.unique(np.r_[function[keep], np.flatnonzero(named)], return_inverse=True)
    return AllocationTree(
        functions.iloc[used].reset_index(drop=True),
        np.r_[renumber(parent, keep)[keep], np.full(int(named.sum()), smaller)],
        function,
        new_node[node_of_stack],
        smaller,
        int(cut.sum()),
    )
