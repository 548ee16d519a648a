"""Counters as series of readings. Running totals become rates."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis import topics
from reportgen.analysis.analysed import Analysed
from reportgen.analysis.scheduling import Columns
from reportgen.model.schema import NS_PER_S

_SERIES = ["track", "name", "series"]
_RATE_UNITS = {"J": "W", "s": "share", "count": "/s"}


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


def counter_readings(analysed: Analysed) -> tuple[Columns, list[dict[str, Any]]]:
    """Readings, whose `track` is a row of the list of series."""
    recorded, derived = analysed.run["counters"], topics.timeline_rows(analysed)
    if not (len(recorded) or derived):
        none = np.empty(0, np.int64)
        return {"track": none, "start": none, "value": np.empty(0)}, []
    rows: Any = pd.concat([recorded.to_pandas(), *derived], ignore_index=True)
    rows = rows.dropna(subset="time").fillna({"unit": "", "series": ""})
    if (is_total := rows["cumulative"].eq(True)).any():
        rows = pd.concat([rows[~is_total], _as_rates(rows[is_total])])
    series = rows.groupby(_SERIES, sort=False)
    readings = {
        "track": series.ngroup().to_numpy(),
        "start": rows["time"].to_numpy(np.int64),
        "value": rows["value"].to_numpy(),
    }
    return readings, series["unit"].first().reset_index().to_dict("records")
