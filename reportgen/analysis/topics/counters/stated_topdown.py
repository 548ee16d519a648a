"""Top-down shares that the producer worked out. It knows the chip, so they come before formulas."""

import re
from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.counters.events import parse_event_name
from reportgen.analysis.topics.counters.measures import TOP_LEVEL, TOPDOWN
from reportgen.model.schema import NONE

REGION_PREFIX = "topdown."
_OTHER_NAMES = {
    "branch_mispredict": "branch_mispredicts",
    "mem": "l3_dram",
    "ext_mem": "dram",
    "backend_bound_memory": "memory",
    "backend_bound_cpu": "core",
    "frontend_bound_latency": "fetch_latency",
    "frontend_bound_bandwidth": "fetch_bandwidth",
    "bad_speculation_mispredicts": "branch_mispredicts",
    "insn_per_cycle": "ipc",
}
# Caliper's other nodes are shares of their parents.
_REGION_NODES = {*TOP_LEVEL, "memory", "core", "l1", "l2", "l3", "dram"}
_MAX_FRACTION = 1.5


def node_named(name: str) -> str | None:
    word = re.sub(r"^tma_|_smt$", "", parse_event_name(name.replace(" ", "_")).event)
    word = word.removesuffix("_bound")
    word = _OTHER_NAMES.get(word, word)
    return word if word in TOPDOWN or word == "ipc" else None


def _weighted_rows(rows: pd.DataFrame, share: "pd.Series[float]", weight: Any) -> pd.DataFrame:
    return pd.concat(
        [
            rows.assign(key="stated_" + rows["key"], value=share * weight),
            rows.assign(key="weight_" + rows["key"], value=share * 0 + weight),
        ]
    )


def shares_from_counts(derived: pd.DataFrame, events: pd.DataFrame) -> pd.DataFrame:
    """Rows like those of `events`. Each share weighs as the cycles of its place and interval."""
    names = derived["name"].unique()
    rows = derived.assign(
        key=derived["name"].map({name: node_named(name) for name in names}),
        core_type=derived["name"].map({name: parse_event_name(name).core_type for name in names}),
    ).dropna(subset="key")
    if rows.empty:
        return events[:0]
    is_share = rows["key"] != "ipc"
    # The CSV form drops the per cent sign.
    in_percent = (rows["unit"] == "%") | (rows["value"][is_share].max() > _MAX_FRACTION)
    share = rows["value"] / np.where(is_share & in_percent, 100, 1)
    where = ["track", "time", "place", "core_type"]
    for key in ("slots", "cycles"):
        counts = events[events["key"] == key].groupby(where, dropna=False)["value"].sum()
        weight = rows[where].merge(counts.reset_index(), "left")["value"].to_numpy()
        if not np.isnan(weight).any():
            return _weighted_rows(rows, share, weight)
    return _weighted_rows(rows, share, rows["duration"].fillna(1).astype(float))


def shares_from_regions(analysis: RunAnalysis) -> pd.DataFrame:
    """`key` and `value` by `track` and `node`. Each share weighs as its region's self value."""
    rows = analysis.run["stated"].to_pandas()
    rows = rows[rows["key"].str.startswith(REGION_PREFIX)]
    nodes = {key: node_named(key.removeprefix(REGION_PREFIX)) for key in rows["key"].unique()}
    rows = rows.assign(key=rows["key"].map(nodes))
    rows = rows[rows["key"].isin(_REGION_NODES)].rename(columns={"track": "process"})
    if rows.empty or analysis.primary is None:
        return pd.DataFrame()
    tree, paths = analysis.tree, list[str]()
    for parent, function in zip(tree.parent.tolist(), tree.function.tolist(), strict=True):
        paths.append(("" if parent == NONE else f"{paths[parent]}/") + analysis.name_of(function))
    costs = tree.values[analysis.primary]
    process = analysis.tracks["process"].to_numpy()[costs["track"]]
    costs = costs.assign(
        region=np.array(paths, object)[costs["node"]],
        process=np.where(np.isin(process, rows["process"]), process, NONE),
    )
    rows = rows.merge(costs, on=["process", "region"])
    return _weighted_rows(rows[["track", "node", "key"]], rows["value"].clip(0, 1), rows["self"])
