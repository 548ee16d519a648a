"""Device time by the host code that launched it: operators, annotation ranges and functions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.gpu.kernels.device_work import DeviceWork, device_work
from reportgen.analysis.topics.gpu.kernels.scopes import ALL_DEVICES, DeviceScope
from reportgen.model.columns import Array, add_up, follow
from reportgen.model.operations import Op
from reportgen.model.schema import NONE, NS_PER_S
from reportgen.model.trees import depths, distinct_paths, levels, renumber, subtree_sums

# Deeper paths lose their Python functions, which would hide the operators.
_MAX_PATH_DEPTH = 16
# As in PyTorch's "ProfilerStep#12", and its NVTX range "aten::mm, seq = 3, op_id = 71".
_RUNNING_NUMBER = r"#\d+$|, (?:seq|op_id) = \d+"
# From so many names like "step 12" on, the number counts repetitions and names no part.
_MIN_COUNTED = 20


@cached_per_run
def _names_without_numbers(analysis: RunAnalysis) -> dict[int, str]:
    """The functions whose names hold a running number, with those names without it."""
    names = analysis.functions["name"]
    counted = names[names.str.contains(r"\D \d+$")].str.replace(r" \d+$", "", regex=True)
    counted = counted[counted.map(counted.value_counts()) >= _MIN_COUNTED]
    marked = names[names.str.contains(_RUNNING_NUMBER)].str.replace(_RUNNING_NUMBER, "", regex=True)
    return {n: stem for one in (counted, marked) for n, stem in zip(one.index, one, strict=True)}


def launcher_name(analysis: RunAnalysis, function: int) -> str:
    return _names_without_numbers(analysis).get(function) or analysis.name_of(function)


@cached_per_run
def _node_functions(analysis: RunAnalysis) -> tuple[Array, Array]:
    """The tree's `function` and `is_outermost`, if names that differ in a number are one."""
    tree, stems = analysis.tree, _names_without_numbers(analysis)
    if not stems:
        return tree.function, tree.is_outermost
    function, firsts = np.arange(len(analysis.functions), dtype=np.int32), dict[str, int]()
    function[list(stems)] = [firsts.setdefault(stem, one) for one, stem in stems.items()]
    return function[tree.function], tree.outermost(function[tree.function])


def _nearest_ancestors(parent: Array, wanted: Array) -> Array:
    """For each node, itself or its nearest ancestor that is wanted, or NONE."""
    found = np.where(wanted, np.arange(len(parent), dtype=np.int32), NONE)
    for nodes in levels(parent)[1:]:
        found[nodes] = np.where(wanted[nodes], nodes, found[parent[nodes]])
    return found


@cached_per_run
def _caller_of_stack(analysis: RunAnalysis) -> Array:
    tree = analysis.tree
    callers = _nearest_ancestors(tree.parent, ~tree.is_of(Op.DEVICE_API, Op.DEVICE_WAIT))
    # The last row is that of the stack NONE.
    return np.append(follow(tree.node_of_stack, callers), NONE)


def calling_nodes(analysis: RunAnalysis, stacks: Array) -> Array:
    """For stacks of runtime calls, or NONE: the call tree's node that made the call, or NONE."""
    nodes: Array = _caller_of_stack(analysis)[stacks]
    return nodes


def _launches_in(analysis: RunAnalysis, scope: DeviceScope) -> tuple[Array, ...]:
    """Calling node, function, time and count of the device work, by the first two."""

    def launches(work: DeviceWork) -> tuple[Array, ...]:
        own = scope.holds(work.device)
        node = calling_nodes(analysis, work.call_stack[own])
        return node, work.function[own], work.duration[own], np.ones(len(node))

    return add_up((launches(device_work(shard)) for shard in scope.shards(analysis)), 2)


def launchers_in(analysis: RunAnalysis, scope: DeviceScope) -> pd.DataFrame:
    tree, (node, _, duration, count) = analysis.tree, _launches_in(analysis, scope)
    if not (known := node != NONE).any():
        return pd.DataFrame()
    own, calls = (np.bincount(node[known], v[known], len(tree.parent)) for v in (duration, count))
    function, is_outermost = _node_functions(analysis)
    total, launches = (
        np.bincount(function, tree.subtree_sums(one) * is_outermost) for one in (own, calls)
    )
    used = np.flatnonzero(launches)
    table = analysis.functions.iloc[used][["name", "module"]].assign(
        name=[launcher_name(analysis, one) for one in used.tolist()],
        self_s=np.bincount(function, own)[used] / NS_PER_S,
        total_s=total[used] / NS_PER_S,
        launches=launches[used].astype(np.int64),
    )
    return table.sort_values(["self_s", "total_s"], ascending=False, kind="stable")


@cached_per_run
def _shown_paths(analysis: RunAnalysis) -> tuple[Array, Array, "pd.Series[Any]", bool]:
    """Parent and function of the nodes of a tree, its leaves, and if Python is left out.

    The leaves are indexed by `_launch_keys`.
    """
    tree, (node, launched, *_) = analysis.tree, _launches_in(analysis, ALL_DEVICES)
    shown = tree.subtree_sums(np.bincount(node + 1, minlength=len(tree.parent) + 1)[1:]) > 0
    functions = analysis.functions
    is_python = functions["path"].str.endswith(".py") | functions["name"].str.startswith(
        "<built-in"
    )
    python = is_python.to_numpy(bool)[tree.function] & shown
    trimmed = bool(python.any() and depths(tree.parent)[shown].max() >= _MAX_PATH_DEPTH)
    shown &= ~(python & trimmed)
    nearest = renumber(_nearest_ancestors(tree.parent, shown), shown)
    radix = len(functions)
    key = follow(node, nearest).astype(np.int64) * radix + launched
    leaf, leaves = pd.factorize(key)
    above, function = np.divmod(leaves, radix)
    paths = distinct_paths(
        np.append(follow(tree.parent[shown], nearest), above),
        np.append(_node_functions(analysis)[0][shown], function),
    )
    of_launch = pd.Series(
        paths.of_item[shown.sum() :][leaf], _launch_keys(node, launched), dtype=int
    )
    return paths.parent, paths.label, of_launch, trimmed


def _launch_keys(node: Array, function: Array) -> Array:
    keys: Array = (node.astype(np.int64) << 32) + function
    return keys


@dataclass(frozen=True)
class LaunchTree:
    """The paths from callers to device work."""

    parent: Array
    function: Array
    # Of the summed duration of all device work, which is `whole_s`.
    share: Array
    whole_s: float
    lacks_python: bool

    def with_shares(self, launchers: pd.DataFrame) -> pd.DataFrame:
        """Add `self_share` and `total_share` to the rows of `launchers_in`."""
        return launchers.assign(
            self_share=launchers["self_s"] / self.whole_s,
            total_share=launchers["total_s"] / self.whole_s,
        )

    def unattributed_s(self, launchers: pd.DataFrame) -> float:
        """Return the device time for which no launching code was recorded."""
        return float(self.whole_s - launchers["self_s"].sum())


def launch_tree(analysis: RunAnalysis, scope: DeviceScope) -> LaunchTree:
    parent, function, leaf, trimmed = _shown_paths(analysis)
    node, launched, duration, _ = _launches_in(analysis, scope)
    own = np.bincount(leaf.loc[_launch_keys(node, launched)], duration, len(parent))
    share = subtree_sums(parent, own) / (own.sum() or 1)
    return LaunchTree(parent, function, share, own.sum() / NS_PER_S, trimmed)
