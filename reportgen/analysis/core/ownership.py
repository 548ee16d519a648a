"""Whose code each function is, and which of the program's functions each call is charged to."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.model.columns import Array, follow
from reportgen.model.distinct_texts import text_codes
from reportgen.model.interning import cached_by_name
from reportgen.model.name_search import NameFilter
from reportgen.model.owners import OWNERS, owner_positions
from reportgen.model.schema import NONE
from reportgen.model.schema.code import Owner
from reportgen.model.trees import roots_of

__all__ = ["Owner", "Ownership", "ownership"]

# Comprehensions, lambdas, closures and blocks, as each language's profilers name them.
_NAMELESS = re.compile(
    r"<(?:listcomp|dictcomp|setcomp|genexpr|lambda)>|^\(anonymous\b|^block (?:\(.*\) )?in "
    r"|\{\{closure\}\}|\{closure[#_]|\{lambda\(|::\$_\d+::|^operator\(\)|\blambda\$|\$\$Lambda"
    r"|\.func\d+(?:\.\d+)*$"
)


@dataclass(frozen=True)
class Ownership:
    # By function: its owner's position in OWNERS, and whether that is OWN.
    position: Array
    is_own: Array
    # By node of the call tree: the nearest node of the program's own at or above it, or NONE.
    # A comprehension or lambda counts as the function around it.
    own_node: Array
    # The function that a node is charged to: that node's, or the one whose text holds a lambda.
    own_function: Array
    # By node: the first node on the way down from the program's code, or from the root, that is not
    # the program's. NONE for the program's own nodes.
    entry: Array

    def owners_of(self, functions: Array | slice = slice(None)) -> Array:
        """Their Owners' texts."""
        texts: Array = np.array([one.value for one in OWNERS], object)[self.position[functions]]
        return texts

    def owner_of(self, function: int) -> Owner:
        return OWNERS[int(self.position[function])]

    def is_of(self, owner: Owner) -> Array:
        """True for its functions."""
        result: Array = self.position == OWNERS.index(owner)
        return result


@cached_by_name
def is_nameless(name: str) -> bool:
    return bool(_NAMELESS.search(name))


@cached_per_run
def ownership(analysis: RunAnalysis) -> Ownership:
    tree = analysis.tree
    positions = owner_positions(analysis.run)
    is_own = positions == OWNERS.index(Owner.OWN)
    names = analysis.run["functions"]["name"]
    nameless = is_own & NameFilter(search=(_NAMELESS,)).candidates(names)
    nameless[nameless] = [*map(is_nameless, names.filter(nameless).to_pylist())]
    path = text_codes(analysis.run["functions"]["path"])
    has_path = pc.not_equal(analysis.run["functions"]["path"], "").to_numpy()
    written_in = _enclosing_functions(analysis, nameless, is_own)

    own_node, own_function, entry = np.full((3, len(tree.parent)), NONE, np.int32)
    for nodes in tree.levels:
        function, parent = tree.function[nodes], tree.parent[nodes]
        above, around, entered = (follow(parent, by) for by in (own_node, own_function, entry))
        # A callback from another file was not written inside its caller.
        is_inside = (path[function] == path[around]) | ~has_path[function] | ~has_path[around]
        starts = is_own[function] & ~(nameless[function] & (above != NONE) & is_inside)
        own_node[nodes] = np.where(starts, nodes, above)
        by_calls = np.where(starts, function, around)
        own_function[nodes] = np.where(written_in[function] == NONE, by_calls, written_in[function])
        entry[nodes] = np.where(is_own[function], NONE, np.where(entered == NONE, nodes, entered))
    if analysis.paths_are_estimated:
        _charge_to_script(analysis, own_function, is_own)
    return Ownership(positions, is_own, own_node, own_function, entry)


def _charge_to_script(analysis: RunAnalysis, own_function: Array, is_own: Array) -> None:
    """`exec` runs the script and each import, so estimated paths put modules beside the script."""
    tree, root = analysis.tree, roots_of(analysis.tree.parent)
    is_script = (is_own & (analysis.functions["name"] == "<module>").to_numpy())[tree.function]
    scripts = np.flatnonzero(is_script & (tree.parent == root))
    if len(scripts) and analysis.primary:
        script = scripts[tree.summed(analysis.primary, "total")[scripts].argmax()]
        own_function[(own_function == NONE) & (root == root[script])] = tree.function[script]


def _enclosing_functions(analysis: RunAnalysis, nameless: Array, is_own: Array) -> Array:
    """By function: the one in whose text a nameless one stands, where that is known, else NONE.

    A generator may run below any function, and estimated paths mix the callers of `sum` or `join`.
    """
    enclosing = np.full(len(nameless), NONE, np.int64)
    if not nameless.any():
        return enclosing
    tree, functions = analysis.tree, analysis.functions
    named = functions[is_own & ~nameless]
    by_name = dict(zip(zip(named["path"], named["name"], strict=True), named.index, strict=True))
    inner = functions[nameless]
    for function, name, path in inner[["name", "path"]].itertuples(name=None):
        while ".<locals>." in name and enclosing[function] == NONE:
            name = name.rpartition(".<locals>.")[0]
            enclosing[function] = by_name.get((path, name), NONE)
    if analysis.paths_are_estimated:
        inner, named = (
            rows.dropna(subset="line").reset_index().sort_values("line") for rows in (inner, named)
        )
        pairs = pd.merge_asof(inner, named, on="line", by="path").dropna(subset="index_y")
        for function, before in zip(pairs["index_x"], pairs["index_y"].astype(int), strict=True):
            # The definition before it may have ended, so it must also be among the callers.
            callers = tree.parent[tree.function == function]
            near = np.append(callers, follow(callers, tree.parent))
            if before in follow(near, tree.function):
                enclosing[function] = before
    return enclosing
