"""The functions of each parallel region and segment."""

import numpy as np
import pandas as pd

from reportgen.analysis.core.loops import self_in_loops, zero_where_known
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.openmp.categories import OVERHEAD, SPIN, TimeCategory
from reportgen.analysis.topics.openmp.totals import time_breakdown
from reportgen.model.columns import Array, follow
from reportgen.model.schema import NONE

SERIAL = "[serial]"
VALUES = ["self_s", "spin_s", "overhead_s", "in_loop_s"]
# What stands for a function where a trace has none.
_GAPS = {
    TimeCategory.WORK: "[no traced function]",
    TimeCategory.IMBALANCE: "[waiting for the join]",
    TimeCategory.CREATION: "[fork and join]",
}


def _loop_shares(analysis: RunAnalysis, cells: pd.DataFrame) -> Array:
    metric, keys = analysis.primary, ["track", "node"]
    if metric is None or metric not in self_in_loops(analysis):
        return np.full(len(cells), np.nan)
    rows = self_in_loops(analysis)[metric].merge(analysis.tree.values[metric], on=keys)
    share = rows.assign(share=rows["in_loop"] / rows["self"]).set_index(keys)["share"]
    shares = cells.join(share, keys)["share"].to_numpy()
    node = cells["node"].to_numpy()
    # A gap between functions holds no loop.
    return np.where(
        node == NONE, 0, zero_where_known(analysis, shares, analysis.tree.function[node])
    )


@cached_per_run
def function_cells(analysis: RunAnalysis) -> pd.DataFrame:
    """VALUES summed over threads, by `host`, `region`, `segment`, `name` and `module`.

    The main thread's serial time is a region too. Empty where the input has no functions.
    """
    found = time_breakdown(analysis)
    if not found or found.source == "sums":
        return pd.DataFrame()
    cells = found.cells[found.cells["kind"] != TimeCategory.OFF_CPU]
    function = follow(cells["node"].to_numpy(), analysis.tree.function)
    own = cells["self_s"]
    keys = {
        "host": analysis.tracks["host"].to_numpy()[cells["track"]],
        "segment": cells["segment"],
        # Below 0 is a gap, with its kind.
        "function": np.where(function == NONE, NONE - cells["kind"], function),
    }
    values = {"self_s": own, "in_loop_s": own * _loop_shares(analysis, cells)}
    for name, kinds in (("spin_s", SPIN), ("overhead_s", OVERHEAD)):
        is_recorded = found.recorded.intersection(kinds)
        values[name] = own * (cells["kind"].isin(kinds) if is_recorded else np.nan)
    rows = pd.DataFrame(keys | values).groupby(list(keys), as_index=False).sum(min_count=1)
    segment, code = rows["segment"].to_numpy(), rows["function"].to_numpy()
    region = follow(segment, found.segments["region"].to_numpy())
    names, modules = (
        follow(np.maximum(code, NONE), analysis.functions[key].to_numpy(object), "")
        for key in ("name", "module")
    )
    names[code < 0] = [_GAPS.get(NONE - gap, _GAPS[TimeCategory.WORK]) for gap in code[code < 0]]
    rows = rows.assign(
        region=follow(region, found.regions["name"].to_numpy(object), SERIAL),
        segment=follow(segment, found.segments["name"].fillna("").to_numpy(object), ""),
        name=names,
        module=modules,
    )
    return rows[["host", "region", "segment", "name", "module", *VALUES]]


def functions_by(analysis: RunAnalysis, *keys: str) -> pd.DataFrame:
    """The functions of each region, or of each region and segment, the costliest first."""
    rows = function_cells(analysis)
    if rows.empty or ("segment" in keys and not rows["segment"].any()):
        return pd.DataFrame()
    rows = rows.groupby([*keys, "name", "module"], as_index=False)[VALUES].sum(min_count=1)
    rows = rows.sort_values("self_s", ascending=False, kind="stable")
    return rows.assign(**{key: rows[key].replace("", None) for key in (*keys, "module")})
