"""Energy."""

import numpy as np
import pandas as pd

from reportgen.analysis.core.declarations import TopicResults
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.model.columns import follow
from reportgen.model.schema import NS_PER_S


def energy_table(analysis: RunAnalysis) -> pd.DataFrame:
    """A row for each sensor, between its first and last reading. Sensors may overlap."""
    rows = analysis.run["counters"].to_pandas()
    rows = rows[rows["unit"].isin(["W", "J"])].dropna(subset=["time", "value"])
    rows = rows.sort_values("time", kind="stable").fillna({"series": ""})
    places = analysis.tracks["place"].to_numpy(object)
    found = [
        {
            "place": follow(np.array([track]), places, None)[0],
            "name": name if series in ("", name, "value") else f"{name} {series}",
            **_energy(readings),
        }
        for (track, name, series), readings in rows.groupby(["track", "name", "series"])
        if readings["time"].nunique() > 1
    ]
    if not found:
        return pd.DataFrame()
    return pd.DataFrame(found).sort_values("energy_j", ascending=False, kind="stable")


def _energy(readings: pd.DataFrame) -> dict[str, float]:
    time, value = readings["time"].to_numpy(np.int64), readings["value"].to_numpy()
    step = np.diff(time) / NS_PER_S
    if readings["unit"].iat[0] == "W":
        joules, peak = step * (value[1:] + value[:-1]) / 2, value.max()
    else:
        # A running total that falls has wrapped around, and that step's gain is not known.
        joules = np.diff(value) if readings["cumulative"].fillna(False).iat[0] else value[1:]
        step, joules = step[joules >= 0], joules[joules >= 0]
        peak = (joules[step > 0] / step[step > 0]).max() if step.any() else np.nan
    length = step.sum()
    return {
        "energy_j": joules.sum() if length else np.nan,
        "mean_w": joules.sum() / length if length else np.nan,
        "peak_w": peak,
        "time_s": length,
        "readings": len(time),
    }


def tables(analysis: RunAnalysis) -> dict[str, pd.DataFrame]:
    return {"energy": energy_table(analysis)}


RESULTS = TopicResults(tables=tables)
