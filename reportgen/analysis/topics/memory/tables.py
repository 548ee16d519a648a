"""Who allocated how much, what was held at the peak, and what still was at the end."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.memory.pools import VALUES, MemoryPool, memory_pools, pools_by_kind
from reportgen.analysis.topics.memory.sites import allocating_names, allocation_sites
from reportgen.model.columns import Array
from reportgen.model.schema import NONE, NS_PER_S

_MAX_INT64_FLOAT = 2.0**63 - 1024


def sum_values_by(rows: pd.DataFrame, key: Array) -> pd.DataFrame:
    """VALUES by a key. A sum of which a part was not recorded is unknown."""
    values = rows[list(VALUES)]
    return values.groupby(key).sum().mask(values.isna().groupby(key).any())


def _round_to_integers(table: pd.DataFrame) -> pd.DataFrame:
    numbers = [name for name in table if str(name).endswith(("_bytes", "_count"))]
    return table.assign(
        **table[numbers].clip(-_MAX_INT64_FLOAT, _MAX_INT64_FLOAT).round().astype("Int64")
    )


def _concat_largest_first(parts: list[pd.DataFrame], keys: list[str]) -> pd.DataFrame:
    if not parts:
        return pd.DataFrame()
    table = pd.concat(parts, ignore_index=True)[["kind", *keys, *VALUES]]
    order = ["total_bytes", "peak_bytes", "unreleased_bytes"]
    table = table.sort_values(order, ascending=False, kind="stable", ignore_index=True)
    return _round_to_integers(table)


def by_function(analysis: RunAnalysis, pool: MemoryPool) -> pd.DataFrame:
    return sum_values_by(pool.listed, allocating_names(analysis)[pool.listed["stack"]])


def memory_table(analysis: RunAnalysis) -> pd.DataFrame:
    parts = [
        by_function(analysis, pool).reset_index(names="name").assign(kind=pool.kind)
        for pool in pools_by_kind(analysis)
    ]
    return _concat_largest_first(parts, ["name"])


@cached_per_run
def lines_table(analysis: RunAnalysis) -> pd.DataFrame:
    known = allocation_sites(analysis)
    parts = [
        sum_values_by(pool.listed, known.of_stack[pool.listed["stack"]])
        .join(known.places)
        .assign(kind=pool.kind)
        for pool in pools_by_kind(analysis)
        if pool.kind != "stack"
    ]
    return _concat_largest_first(parts, ["name", "file", "line"])


def bytes_by_function(analysis: RunAnalysis, value: str) -> "pd.Series[float]":
    """Sum a column of `lines_table` by the lines' function."""
    lines = lines_table(analysis)
    return lines[value].astype(float).groupby(lines["name"], sort=False).sum()


def largest_lines(analysis: RunAnalysis) -> "pd.Series[float]":
    """The most bytes that are recorded of each line with a name, by that name."""
    if (lines := lines_table(analysis)).empty:
        return pd.Series(np.empty(0))
    lines = lines[~lines["name"].str.startswith("[")].set_index("name")
    sizes = lines[["total_bytes", "peak_bytes", "unreleased_bytes"]].astype(float).max(axis=1)
    return sizes[sizes > 0].sort_values(ascending=False, kind="stable")


def peak_time_s(pool: MemoryPool) -> float:
    """NaN without a clock, or if the peak fell between two snapshots."""
    history = pool.history
    if not history or not history.is_timed or history.level.max() < pool.peak:
        return np.nan
    return max(0, float(history.x[history.level.argmax()])) / NS_PER_S


def _usage_row(analysis: RunAnalysis, pool: MemoryPool) -> dict[str, Any]:
    return {
        "kind": pool.kind,
        "process": None if pool.process == NONE else analysis.tracks["label"][pool.process],
        "device": None if pool.device == NONE else pool.device,
        "peak_bytes": pool.peak,
        "peak_time_s": peak_time_s(pool),
        "end_bytes": float(pool.history.level[-1])
        if pool.history
        else pool.whole("unreleased_bytes"),
        **{name: pool.whole(name) for name in VALUES if not name.startswith("peak")},
    }


@cached_per_run
def usage_table(analysis: RunAnalysis) -> pd.DataFrame:
    table = pd.DataFrame([_usage_row(analysis, pool) for pool in memory_pools(analysis)])
    return _round_to_integers(table.astype({"device": "Int64"})) if len(table) else table
