"""What the input states rather than measures: counters, facts, files and diagnostics."""

from typing import Any

import pandas as pd

from reportgen.analysis.analysed import Analysed
from reportgen.model.columns import follow
from reportgen.model.schema import NS_PER_S, Level


def _places(analysed: Analysed, track: "pd.Series[int]") -> "pd.Series[Any]":
    return pd.Series(
        follow(track.to_numpy(), analysed.tracks["place"].to_numpy(object), None), track.index
    )


def counters_table(analysed: Analysed) -> pd.DataFrame:
    """A row for each series. Its `value` is the last reading."""
    if not len(analysed.run["counters"]):
        return pd.DataFrame()
    rows = analysed.run["counters"].to_pandas().sort_values("time", kind="stable")
    each = rows.groupby(["track", "name", "series"])["value"]
    table: pd.DataFrame = each.agg(
        value="last", min="min", max="max", readings="size"
    ).reset_index()
    return table.assign(process=_places(analysed, table.pop("track")))


def facts_table(analysed: Analysed) -> pd.DataFrame:
    """Each statement once, although every rank's file may repeat it."""
    if not len(analysed.run["facts"]):
        return pd.DataFrame()
    facts: pd.DataFrame = analysed.run["facts"].to_pandas().drop_duplicates(ignore_index=True)
    facts.insert(2, "subject", _places(analysed, facts["track"]))
    return facts.drop(columns="track")


def files_table(analysed: Analysed) -> pd.DataFrame:
    files: pd.DataFrame = analysed.run["files"].to_pandas()
    return files


def diagnostics_table(analysed: Analysed) -> pd.DataFrame:
    rows: pd.DataFrame = analysed.run["diagnostics"].to_pandas()
    rows.insert(3, "time_s", rows.pop("time").astype(float) / NS_PER_S)
    order = {level: position for position, level in enumerate(Level)}
    return rows.sort_values(
        "level", key=lambda level: level.map(order), kind="stable", ignore_index=True
    )
