"""Who allocated how much, what was held at the peak, and what still was at the end."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis.analysed import Analysed, shared
from reportgen.analysis.memory.pool import VALUES, Pool
from reportgen.analysis.memory.pools import kinds, pools
from reportgen.analysis.memory.sites import allocating_names, sites
from reportgen.model.columns import Array
from reportgen.model.schema import NONE, NS_PER_S

_LARGEST = 2.0**63 - 1024


def summed(rows: pd.DataFrame, key: Array) -> pd.DataFrame:
    """VALUES by a key. A sum of which a part was not recorded is unknown."""
    values = rows[list(VALUES)]
    return values.groupby(key).sum().mask(values.isna().groupby(key).any())


def _whole_numbers(table: pd.DataFrame) -> pd.DataFrame:
    numbers = [name for name in table if str(name).endswith(("_bytes", "_count"))]
    return table.assign(**table[numbers].clip(-_LARGEST, _LARGEST).round().astype("Int64"))


def _largest_first(parts: list[pd.DataFrame], keys: list[str]) -> pd.DataFrame:
    if not parts:
        return pd.DataFrame()
    table = pd.concat(parts, ignore_index=True)[["kind", *keys, *VALUES]]
    order = ["total_bytes", "peak_bytes", "unreleased_bytes"]
    table = table.sort_values(order, ascending=False, kind="stable", ignore_index=True)
    return _whole_numbers(table)


def by_function(analysed: Analysed, pool: Pool) -> pd.DataFrame:
    return summed(pool.listed, allocating_names(analysed)[pool.listed["stack"]])


def memory_table(analysed: Analysed) -> pd.DataFrame:
    parts = [
        by_function(analysed, pool).reset_index(names="name").assign(kind=pool.kind)
        for pool in kinds(analysed)
    ]
    return _largest_first(parts, ["name"])


@shared
def lines_table(analysed: Analysed) -> pd.DataFrame:
    known = sites(analysed)
    parts = [
        summed(pool.listed, known.of_stack[pool.listed["stack"]])
        .join(known.places)
        .assign(kind=pool.kind)
        for pool in kinds(analysed)
        if pool.kind != "stack"
    ]
    return _largest_first(parts, ["name", "file", "line"])


def largest_lines(analysed: Analysed) -> "pd.Series[float]":
    """The most bytes that are recorded of each line with a name, by that name."""
    if (lines := lines_table(analysed)).empty:
        return pd.Series(np.empty(0))
    lines = lines[~lines["name"].str.startswith("[")].set_index("name")
    sizes = lines[["total_bytes", "peak_bytes", "unreleased_bytes"]].astype(float).max(axis=1)
    return sizes[sizes > 0].sort_values(ascending=False, kind="stable")


def peak_time_s(pool: Pool) -> float:
    """NaN without a clock, or if the peak fell between two snapshots."""
    history = pool.history
    if not history or not history.is_timed or history.level.max() < pool.peak:
        return np.nan
    return max(0, float(history.x[history.level.argmax()])) / NS_PER_S


def _usage(analysed: Analysed, pool: Pool) -> dict[str, Any]:
    return {
        "kind": pool.kind,
        "process": None if pool.process == NONE else analysed.tracks["label"][pool.process],
        "device": None if pool.device == NONE else pool.device,
        "peak_bytes": pool.peak,
        "peak_time_s": peak_time_s(pool),
        "end_bytes": float(pool.history.level[-1])
        if pool.history
        else pool.whole("unreleased_bytes"),
        **{name: pool.whole(name) for name in VALUES if not name.startswith("peak")},
    }


@shared
def usage_table(analysed: Analysed) -> pd.DataFrame:
    table = pd.DataFrame([_usage(analysed, pool) for pool in pools(analysed)])
    return _whole_numbers(table.astype({"device": "Int64"})) if len(table) else table
