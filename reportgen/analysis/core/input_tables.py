"""Tables of what the input states: counters, user metrics, facts, files, diagnostics."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics import counters
from reportgen.model.columns import column, empty_table, follow
from reportgen.model.schema import NS_PER_S, Level

_MAX_SEPARATE_REPEATS = 4
_FIGURE_PATTERN = re.compile(r"\d[\d.,]*(?:\s[mµn]?s\b)?")
_COUNTER_COLUMNS = [
    *("name", "series", "value", "min", "max", "readings", "process"),
    *("unit", "kind", "running_share", "spread_share", "missing"),
]


def user_metrics_table(analysis: RunAnalysis) -> pd.DataFrame:
    """A row for each value: a figure may have been measured several times."""
    return pd.DataFrame(analysis.run["figures"].to_pydict())


def _track_labels(analysis: RunAnalysis, track: "pd.Series[int]") -> "pd.Series[Any]":
    return pd.Series(
        follow(track.to_numpy(), analysis.tracks["place"].to_numpy(object), None), track.index
    )


def _last_readings(analysis: RunAnalysis) -> pd.DataFrame:
    rows = analysis.run["counters"].to_pandas().sort_values("time", kind="stable")
    each = rows.groupby(["track", "name", "series"])
    table: pd.DataFrame = each["value"].agg(value="last", min="min", max="max", readings="size")
    table = table.assign(unit=each["unit"].first(), kind="reading").reset_index()
    return table.assign(process=_track_labels(analysis, table.pop("track")))


def counters_table(analysis: RunAnalysis) -> pd.DataFrame:
    """A row for each event with its total, and for each other series with its last reading."""
    parts = [_last_readings(analysis)] if len(analysis.run["counters"]) else []
    if counters.applies(analysis):
        from reportgen.analysis.topics.counters.tables import event_totals

        parts.insert(0, event_totals(analysis))
    if not (parts := [part for part in parts if len(part)]):
        return pd.DataFrame()
    table = pd.concat(parts, ignore_index=True).reindex(columns=_COUNTER_COLUMNS)
    return table.astype({"readings": "Int64"}).assign(unit=table["unit"].replace("", None))


def facts_table(analysis: RunAnalysis) -> pd.DataFrame:
    """Each statement once, although every rank's file may repeat it."""
    if not len(analysis.run["facts"]):
        return pd.DataFrame()
    facts: pd.DataFrame = analysis.run["facts"].to_pandas().drop_duplicates(ignore_index=True)
    facts.insert(2, "subject", _track_labels(analysis, facts["track"]))
    return facts.drop(columns="track")


def files_table(analysis: RunAnalysis) -> pd.DataFrame:
    files: pd.DataFrame = analysis.run["files"].to_pandas()
    return files


def diagnostics_table(analysis: RunAnalysis) -> pd.DataFrame:
    table = analysis.run["diagnostics"]
    return _diagnostics_by_level(table) if len(table) else _no_diagnostics().copy(deep=False)


@cache
def _no_diagnostics() -> pd.DataFrame:
    """Most runs have none, and converting an empty table takes as long as a full one."""
    return _diagnostics_by_level(empty_table("diagnostics"))


def _diagnostics_by_level(table: pa.Table) -> pd.DataFrame:
    table = table.take(pc.sort_indices(pc.index_in(table["level"], pa.array([*Level]))))
    seconds = pa.array(column(table, "time") / NS_PER_S)
    rows: pd.DataFrame = table.set_column(3, "time_s", seconds).to_pandas()
    return rows


def merge_repeated_messages(rows: pd.DataFrame) -> pd.DataFrame:
    """A message that many files or ranks share appears once, at its first occurrence."""
    rows = rows.reset_index(drop=True)
    alike = rows.groupby(["level", "message"], sort=False, dropna=False, observed=True)
    many = alike["message"].transform("size") > _MAX_SEPARATE_REPEATS
    folded = rows.assign(count=rows["count"].mask(many, alike["count"].transform("sum")))
    for key in {"source", "process"} & set(rows.columns):
        others = alike[key].transform("nunique") - 1
        named = rows[key].astype(str) + others.map(" and {:,} more".format)
        folded[key] = rows[key].astype(object).mask(many & (others > 0) & rows[key].notna(), named)
    if "time_s" in rows:
        folded["time_s"] = rows["time_s"].mask(many, alike["time_s"].transform("min"))
    return folded[~many | (alike.cumcount() == 0)]


def join_diagnostics(tables: Sequence[pd.DataFrame], *, ignores_figures: bool) -> pd.DataFrame:
    """The diagnostics of several runs. A note that recurs stands once; all warnings stay."""
    rows = pd.concat([rows for rows in tables if len(rows)] or tables[:1], ignore_index=True)
    messages = rows["message"]
    if ignores_figures:
        messages = messages.map(lambda text: _FIGURE_PATTERN.sub("", text))
    return rows[(rows["level"] != Level.INFO) | ~messages.duplicated()]
