"""Self values inside loops, for inputs that record loop scopes."""

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.model.columns import Array, column, not_null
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
    for metric, rows in reduce_profile(run).items():
        rows = rows[is_inside[rows["stack"]]]
        node = tree.node_of_stack[rows["stack"]]
        rows = rows.assign(
            node=node, function=tree.function[node], in_loop=rows["self"] / unit_divisor(metric)
        )
        result[metric] = (
            rows.groupby(["track", "node", "function"])[["in_loop"]].sum().reset_index()
        )
    return result
