"""Self values inside loops, for inputs that record loop scopes."""

import numpy as np
import pandas as pd

from reportgen.analysis.analysed import Analysed, shared
from reportgen.model.columns import Array, column, recorded
from reportgen.model.profile import Metric, divisor, reduce_profile


@shared
def has_known_loops(analysed: Analysed) -> Array:
    """By function. Of one that was not disassembled, nothing is known."""
    frames = analysed.run["frames"]
    known = np.zeros(len(analysed.functions), bool)
    known[column(frames, "function")[recorded(frames, "in_loop")]] = True
    return known


def zero_where_known(analysed: Analysed, in_loop: Array, function: Array) -> Array:
    """NaN stays only for the functions whose loops are unknown."""
    return np.where(has_known_loops(analysed)[function], np.nan_to_num(in_loop), np.nan)


@shared
def in_loops(analysed: Analysed) -> dict[Metric, pd.DataFrame]:
    """Per metric: `in_loop` by `track`, `node` and `function`. Empty without loop scopes."""
    run, tree = analysed.run, analysed.tree
    marked = column(run["frames"], "in_loop", False)
    if not marked.any():
        return {}
    is_inside = marked[column(run["stacks"], "frame")]
    result = {}
    for metric, rows in reduce_profile(run).items():
        rows = rows[is_inside[rows["stack"]]]
        node = tree.node_of_stack[rows["stack"]]
        rows = rows.assign(
            node=node, function=tree.function[node], in_loop=rows["self"] / divisor(metric)
        )
        result[metric] = (
            rows.groupby(["track", "node", "function"])[["in_loop"]].sum().reset_index()
        )
    return result
