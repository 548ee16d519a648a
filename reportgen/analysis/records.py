"""What the input states rather than measures: counters, facts, files and diagnostics."""

from typing import Any

import pandas as pd

from reportgen.analysis import counters
from reportgen.analysis.analysed import Analysed
from reportgen.model.columns import follow
from reportgen.model.schema import NS_PER_S, Level

_COUNTER_COLUMNS = [
    *("name", "series", "value", "min", "max", "readings", "process"),
    *("unit", "kind", "running_share", "spread_share", "missing"),
]


def _places(analysed: Analysed, track: "pd.Series[int]") -> "pd.Series[Any]":
    return pd.Series(
        follow(track.to_numpy(), analysed.tracks["place"].to_numpy(object), None), track.index
    )


def _last_readings(analysed: Analysed) -> pd.DataFrame:
    rows = analysed.run["counters"].to_pandas().sort_values("time", kind="stable")
    each = rows.groupby(["track", "name", "series"])
    table: pd.DataFrame = each["value"].agg(value="last", min="min", max="max", readings="size")
    table = table.assign(unit=each["unit"].first(), kind="reading").reset_index()
    return table.assign(process=_places(analysed, table.pop("track")))


def counters_table(analysed: Analysed) -> pd.DataFrame:
    """A row for each event with its total, and for each other series with its last reading."""
    parts = [_last_readings(analysed)] if len(analysed.run["counters"]) else []
    if counters.applies(analysed):
        from reportgen.analysis.counters.tables import event_totals

        parts.insert(0, event_totals(analysed))
    if not (parts := [part for part in parts if len(part)]):
        return pd.DataFrame()
    table = pd.concat(parts, ignore_index=True).reindex(columns=_COUNTER_COLUMNS)
    return table.astype({"readings": "Int64"}).assign(unit=table["unit"].replace("", None))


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
