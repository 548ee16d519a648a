"""Self values inside loops, for inputs that record loop scopes."""

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.model.columns import Array, column, not_null, take_rows
from reportgen.model.profile import Metric, reduce_profile, unit_divisor


@cached_per_run
def has_known_loops(analysis: RunAnalysis) -> Array:
    """By function. Of one that was not disassembled, nothing is known."""
    frames = analysis.run["frames"]
    known = np.zeros(len(analysis.functions), bool)
    known[column(frames, "function")[not_null(frames, "in_loop")]] = True
    return known


def zero_where_known(analysis: RunAnalysis, in_loop: Array, function: Array) -> Array:
    """NaN stays only for the functions whose loops are unknown."""
    return np.where(has_known_loops(analysis)[function], np.nan_to_num(in_loop), np.nan)


@cached_per_run
def self_in_loops(analysis: RunAnalysis) -> dict[Metric, pd.DataFrame]:
    """Per metric: `in_loop` by `track`, `node` and `function`. Empty without loop scopes."""
    run, tree = analysis.run, analysis.tree
    marked = column(run["frames"], "in_loop", False)
    if not marked.any():
        return {}
    is_inside = marked[column(run["stacks"], "frame")]
    result = {}
    for metric, values in reduce_profile(run).items():
        rows = pd.DataFrame(take_rows(values, is_inside[values["stack"]]))
        node = tree.node_of_stack[rows["stack"]]
        rows = rows.assign(
            node=node, function=tree.function[node], in_loop=rows["self"] / unit_divisor(metric)
        )
        result[metric] = (
            rows.groupby(["track", "node", "function"])[["in_loop"]].sum().reset_index()
        )
    return result


def in_loop_by_function(analysis: RunAnalysis, metric: Metric) -> Array | None:
    """In the order of `by_function`, or None without loop scopes."""
    if (rows := self_in_loops(analysis).get(metric)) is None:
        return None
    order = analysis.by_function[metric].index
    inside = rows.groupby("function")["in_loop"].sum().reindex(order)
    return zero_where_known(analysis, inside.to_numpy(), order.to_numpy())


def by_thread_with_loops(analysis: RunAnalysis, metric: Metric) -> pd.DataFrame:
    """The rows of `by_thread`, with `in_loop` if there are loop scopes."""
    rows, keys = analysis.by_thread[metric], ["track", "function"]
    if metric not in self_in_loops(analysis):
        return rows
    rows = rows.join(self_in_loops(analysis)[metric].groupby(keys)["in_loop"].sum(), keys)
    known = zero_where_known(analysis, rows["in_loop"].to_numpy(), rows["function"].to_numpy())
    return rows.assign(in_loop=known)
