"""Call paths as "my code" shows them. static/js/profile/my-code.js folds them the same way."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.analysis.core.call_paths import CallPathValues, call_path_values
from reportgen.analysis.core.charges import charged_functions, is_traced
from reportgen.analysis.core.hotspots import has_costs, with_shares
from reportgen.analysis.core.ownership import Owner, ownership
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.model.columns import Array, columns_of, sum_by, take_rows
from reportgen.model.profile import Metric
from reportgen.model.schema import NONE
from reportgen.model.trees import distinct_paths, levels, outermost_nodes, renumber
from reportgen.units import compact

# With this much of the cost inside the calls that it folds, "my code" tells more than all code.
_MIN_FOLDED_SHARE = 0.25
_MAX_CALLER_LENGTH = 40
# The owner of a box that stands for no function, and is never folded.
NO_OWNER = ""


@dataclass(frozen=True)
class FoldedPaths:
    """The program's functions and its calls of foreign code. A parent precedes its children."""

    parent: Array
    function: Array
    # By node of the whole tree: the path that takes its self value,
    of_node: Array
    # whether it has a box of its own, with its total and calls,
    is_kept: Array
    # whether it only starts the program or a thread, so that just its self value remains,
    is_start_up: Array
    # and whether it is the program's or has the program's code among its callers.
    is_below_own: Array

    @cached_property
    def is_outermost(self) -> Array:
        """By path: whether its function is not also among its callers."""
        return outermost_nodes(self.parent, self.function)

    def sum(self, values: Array) -> Array:
        return np.bincount(self.of_node, values, len(self.parent))

    def changes(self, costs: Array) -> bool:
        """Whether some of these self values are the program's, and folding moves any."""
        leaves_start_up = self.is_start_up.any()
        return bool(
            costs[self.is_below_own].any() and (leaves_start_up or costs[~self.is_kept].any())
        )

    def tells_more(self, costs: Array) -> bool:
        folded = costs[self.is_below_own & ~self.is_kept].sum()
        return bool(folded > 0 and folded >= _MIN_FOLDED_SHARE * costs.sum())


def fold_paths(
    parent: Array, function: Array, owner: Array, *, is_estimated: bool = False
) -> FoldedPaths:
    """`owner` is by function.

    A callback stands on the call that leads to it. Estimated paths keep the calls in between,
    since only neighbours on them are known to call each other.
    """
    is_own = (owner == Owner.OWN.value)[function]
    stays = is_own | (owner == NO_OWNER)[function]
    by_depth = levels(parent)
    leads_to_own, leads_to_library = is_own.copy(), (owner == Owner.LIBRARY.value)[function]
    for nodes in reversed(by_depth[1:]):
        for leads in (leads_to_own, leads_to_library):
            leads[parent[nodes[leads[nodes]]]] = True
    # A library's own thread is known by the library's function, and not by `clone`.
    is_start_up = ~stays & (
        leads_to_own | (leads_to_library & (owner == Owner.RUNTIME.value)[function])
    )
    is_kept, is_below_own = ~is_start_up, is_own.copy()
    box, caller = np.arange(len(parent), dtype=np.int32), np.full(len(parent), NONE, np.int32)
    for nodes in by_depth[1:]:
        above = parent[nodes]
        is_below_own[nodes] |= is_below_own[above]
        is_start_up[nodes] &= is_start_up[above]
        is_shown = stays[nodes] | stays[above] | is_start_up[above]
        is_shown |= leads_to_own[nodes] & is_estimated
        is_kept[nodes] = is_shown & ~is_start_up[nodes]
        box[nodes] = np.where(is_shown, nodes, box[above])
        caller[nodes] = np.where(is_start_up[above], NONE, box[above])
    has_box = is_kept | is_start_up
    paths = distinct_paths(renumber(caller, has_box)[has_box], function[has_box])
    of_node = paths.of_item[renumber(box, has_box)]
    return FoldedPaths(paths.parent, paths.label, of_node, is_kept, is_start_up, is_below_own)


@cached_per_run
def folded_tree(analysis: RunAnalysis) -> FoldedPaths:
    tree, owner = analysis.tree, ownership(analysis).owners_of()
    return fold_paths(tree.parent, tree.function, owner, is_estimated=analysis.paths_are_estimated)


@cached_per_run
def can_fold(analysis: RunAnalysis) -> bool:
    if (is_own := ownership(analysis).is_own).all() or not is_own.any():
        return False
    costs = (analysis.tree.summed(metric, "self") for metric in analysis.metrics)
    return any(map(folded_tree(analysis).changes, costs))


@cached_per_run
def prefers_own_code(analysis: RunAnalysis) -> bool:
    """Whether much of the primary metric is inside foreign calls that findings charge, too."""
    if not (analysis.primary and has_costs(analysis) and can_fold(analysis)):
        return False
    tree, paths = analysis.tree, folded_tree(analysis)
    costs = tree.summed(analysis.primary, "self")
    return paths.tells_more(costs) and bool(
        costs[charged_functions(analysis) != tree.function].any()
    )


@cached_per_run
def tells_owners_apart(analysis: RunAnalysis) -> bool:
    """A span may name any region, so the owners of traced code say little without paths."""
    owner = ownership(analysis).position
    is_mixed = bool((owner != owner[:1]).any())
    return is_mixed and (can_fold(analysis) or not is_traced(analysis))


@cached_per_run
def folded_path_values(analysis: RunAnalysis) -> CallPathValues:
    """Of the primary metric."""
    assert analysis.primary
    paths, values = folded_tree(analysis), call_path_values(analysis.tree, analysis.primary).values
    total = np.where(paths.is_kept, values["total"], values["self"] * paths.is_start_up)
    calls = np.where(paths.is_kept | paths.is_start_up, values["calls"], 0)
    sums = {"self": values["self"], "total": total, "calls": calls}
    return CallPathValues(paths.parent, paths.function, {k: paths.sum(v) for k, v in sums.items()})


def _main_callers(analysis: RunAnalysis, paths: CallPathValues) -> "pd.Series[str]":
    """By entry point: the function from which it costs most, and how many others call it."""
    is_call = ~ownership(analysis).is_own[paths.function] & (paths.parent != NONE)
    calls = np.flatnonzero(is_call & (paths.values["total"] > 0))
    pairs = [paths.function[calls], paths.function[paths.parent[calls]]]
    costs = pd.Series(paths.values["total"][calls]).groupby(pairs).sum()
    ranked = costs.sort_values(ascending=False, kind="stable").index
    callers = pd.Series(ranked.get_level_values(1), ranked.get_level_values(0))
    firsts = callers.groupby(level=0).agg(["first", "size"])
    texts = [
        compact(analysis.name_of(caller), _MAX_CALLER_LENGTH)
        + (f" and {count - 1} more" if count > 1 else "")
        for caller, count in firsts.itertuples(index=False)
    ]
    return pd.Series(texts, firsts.index, str)


def entry_points_by_thread(analysis: RunAnalysis, metric: Metric) -> pd.DataFrame:
    """Like `RunAnalysis.by_thread`, for each call out of the program with all that runs in it."""
    paths, rows = folded_tree(analysis), columns_of(analysis.tree.values[metric])
    is_foreign = ~ownership(analysis).is_own[paths.function]
    rows = take_rows(rows, is_foreign[paths.of_node][rows["node"]])
    node = rows.pop("node")
    path, is_kept = paths.of_node[node], paths.is_kept[node]
    starts = paths.is_start_up[node] & (rows["self"] > 0)
    rows["total"] = np.where(is_kept, rows["total"], rows["self"] * starts)
    rows["total"] *= paths.is_outermost[path]
    rows["calls"] = np.where(is_kept | starts, rows["calls"], np.nan)
    sums = sum_by(
        {"track": rows["track"], "function": paths.function[path]} | rows, "track", "function"
    )
    return pd.DataFrame(take_rows(sums, sums["total"] > 0), copy=False)


@cached_per_run
def folded_functions(analysis: RunAnalysis) -> pd.DataFrame:
    """The program's functions as they are, and the entry points with all that runs in them."""
    assert analysis.primary
    paths, owners = folded_path_values(analysis), ownership(analysis)
    rows = entry_points_by_thread(analysis, analysis.primary)
    entries = rows.groupby("function")[["self", "total", "calls"]].sum(min_count=1)
    recorded = analysis.by_function[analysis.primary]
    rows = pd.concat([recorded[owners.is_own[recorded.index]], entries])
    rows = with_shares(rows.sort_values(["self", "total"], ascending=False, kind="stable"))
    about = analysis.functions.loc[rows.index]
    return rows.assign(
        name=about["name"],
        module=about["module"].replace("", None),
        owner=owners.owners_of(rows.index.to_numpy()),
        called_from=_main_callers(analysis, paths).reindex(rows.index, fill_value=""),
        calls=rows["calls"].where(rows["calls"] > 0).round().astype("Int64"),
    )
