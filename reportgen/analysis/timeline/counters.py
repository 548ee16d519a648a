"""Counters as series of readings. Running totals become rates."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis import registry
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.model.columns import Array, Columns
from reportgen.model.intervals import time_per_bin
from reportgen.model.schema import NS_PER_S

_SERIES = ["track", "name", "series"]
_RATE_UNITS = {"J": "W", "s": "share", "count": "/s"}
_FULL_SCALE_BY_UNIT = {"share": 1, "%": 100}
# Parts that were each rounded to a whole percent add up to a little more than the whole.
_ROUNDING = 1.03


def _as_rates(totals: pd.DataFrame) -> pd.DataFrame:
    """Each reading gets the rate until the next one. A total that falls was reset."""
    totals = totals.sort_values("time", kind="stable")
    totals = totals.drop_duplicates([*_SERIES, "time"], keep="last")
    steps = totals.groupby(_SERIES, sort=False)[["time", "value"]].diff(-1)
    units = {unit: _RATE_UNITS.get(unit, f"{unit}/s") for unit in totals["unit"].unique()}
    rates = totals.assign(
        value=steps["value"] / steps["time"] * NS_PER_S + 0.0,
        unit=totals["unit"].map(units),
        name=totals["name"] + " (rate)",
    )
    return rates[rates["value"] >= 0]


def _are_parts_of_whole(rows: pd.DataFrame, series_count: int) -> bool:
    """Whether a counter's series say so, or are shares read together that never exceed a whole."""
    if "stacked" in rows and rows["stacked"].notna().any():
        return bool(rows["stacked"].eq(True).any())
    whole = _FULL_SCALE_BY_UNIT.get(rows["unit"].iat[0])
    if not whole or rows["unit"].nunique() > 1:
        return False
    together = rows.groupby("time")["value"].agg(["size", "sum"])
    return bool(
        together["size"].eq(series_count).all() and together["sum"].max() <= whole * _ROUNDING
    )


def column_means(readings: Columns, own: slice, edges: Array) -> Array:
    """The mean of a series between each pair of edges. A reading holds until the next."""
    start, value = readings["start"][own], np.nan_to_num(readings["value"][own])
    end = np.append(start[1:], max(start[-1], edges[-1]))
    means: Array = time_per_bin(start, end, edges, value) / np.diff(edges)
    return means


def counter_readings(analysis: RunAnalysis) -> tuple[Columns, list[dict[str, Any]]]:
    """Readings, whose `track` is a row of the list of series.

    A topic's rows may have a column `stacked`, for series that are parts of a whole.
    """
    recorded, derived = analysis.run["counters"], registry.timeline_rows(analysis)
    if not (len(recorded) or derived):
        none = np.empty(0, np.int64)
        return {"track": none, "start": none, "value": np.empty(0)}, []
    # Of a device's many counters, only the first start out in sight.
    rows: Any = pd.concat([*derived, recorded.to_pandas()], ignore_index=True)
    rows = rows.dropna(subset="time").fillna({"unit": "", "series": ""})
    if (is_total := rows["cumulative"].eq(True)).any():
        rows = pd.concat([rows[~is_total], _as_rates(rows[is_total])])
    series = rows.groupby(_SERIES, sort=False)
    readings = {
        "track": series.ngroup().to_numpy(),
        "start": rows["time"].to_numpy(np.int64),
        "value": rows["value"].to_numpy(),
    }
    listed = series["unit"].first().reset_index().assign(stacked=False)
    may_stack = listed if "stacked" in rows else listed[listed["unit"].isin(_FULL_SCALE_BY_UNIT)]
    may_stack = may_stack[may_stack.duplicated(["track", "name"], keep=False)]
    if len(may_stack):
        own_rows = pd.Series(readings["track"]).groupby(readings["track"]).indices
        for _, parts in may_stack.groupby(["track", "name"]):
            own = rows.iloc[np.concatenate([own_rows[part] for part in parts.index])]
            listed.loc[parts.index, "stacked"] = _are_parts_of_whole(own, len(parts))
    return readings, listed.to_dict("records")
