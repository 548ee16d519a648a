"""File I/O and energy."""

import numpy as np
import pandas as pd

from reportgen.analysis.core.declarations import TopicResults
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.model.columns import column, follow
from reportgen.model.profile import TIME
from reportgen.model.schema import NS_PER_S, MeasureKind

_MODES = {MeasureKind.BYTES_READ.value: "read", MeasureKind.BYTES_WRITTEN.value: "write"}
_IO_KEYS = ["file", "layer", "function", "mode"]


def file_io_table(analysis: RunAnalysis) -> pd.DataFrame:
    """A row for each file, layer, function and mode. Profiles know no files."""
    parts = [part for part in (_traced_io(analysis), _profiled_io(analysis)) if len(part)]
    if not parts:
        return pd.DataFrame()
    table = pd.concat(parts).reindex(columns=[*_IO_KEYS, "calls", "bytes", "time_s", "processes"])
    table["bytes_per_s"] = table["bytes"] / table["time_s"].where(table["time_s"] > 0)
    counts = ["calls", "bytes", "processes"]
    table[counts] = table[counts].round().astype("Int64")
    return table.sort_values(["time_s", "bytes"], ascending=False, kind="stable")


def _traced_io(analysis: RunAnalysis) -> pd.DataFrame:
    run = analysis.run
    rows = run["file_operations"].to_pandas()
    function = follow(column(run["file_operations"], "span"), run.span_functions)
    rows["function"] = follow(function, analysis.functions["name"].to_numpy(object), None)
    rows["process"] = analysis.tracks["process"].to_numpy()[rows["track"]]
    groups = rows.groupby(_IO_KEYS, dropna=False)
    sums = groups[["bytes", "duration"]].sum(min_count=1)
    columns = {
        "calls": groups.size(),
        "bytes": sums["bytes"],
        "time_s": sums["duration"] / NS_PER_S,
        "processes": groups["process"].nunique(),
    }
    return pd.DataFrame(columns).reset_index()


def _profiled_io(analysis: RunAnalysis) -> pd.DataFrame:
    tree = analysis.tree
    rows = analysis.run["measures"].to_pandas()
    rows = rows[rows["kind"].isin(_MODES) & (rows["value"] > 0)]
    if rows.empty:
        return pd.DataFrame()
    rows = rows.assign(node=tree.node_of_stack[rows["stack"]], mode=rows["kind"].map(_MODES))
    rows = rows.groupby(["track", "node", "mode"])[["value"]].sum().reset_index()
    costs = tree.values.get(TIME, rows[["track", "node"]][:0].assign(total=0.0, calls=0.0))
    rows = rows.merge(costs[["track", "node", "total", "calls"]], how="left")
    rows["function"] = analysis.functions["name"].to_numpy(object)[tree.function[rows["node"]]]
    rows["process"] = analysis.tracks["process"].to_numpy()[rows["track"]]
    groups = rows.groupby(["function", "mode"])
    sums = groups[["calls", "value", "total"]].sum(min_count=1)
    sums["processes"] = np.nan if analysis.run.is_pooled else groups["process"].nunique()
    table: pd.DataFrame = sums.rename(columns={"value": "bytes", "total": "time_s"}).reset_index()
    return table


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
    return {"file_io": file_io_table(analysis), "energy": energy_table(analysis)}


RESULTS = TopicResults(tables=tables)
