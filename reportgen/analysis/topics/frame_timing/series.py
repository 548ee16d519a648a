"""Figures for each series of frames: a swap chain or a layer of one process."""

import math
import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.frame_timing.frames import BOUNDS, CPU, DISPLAY, GPU, frames_table

MAX_LISTED_FRAMES = 10
# Addresses and running numbers, which would keep two recordings from being compared.
_UNSTABLE_NAME_PART = re.compile(r"\s?/?@?0x[0-9A-Fa-f]+|#\d+$|^layer tree.*")
_PACKAGE_AND_CLASS = re.compile(r"([\w.]+)/(?:\w*\.)+(\w+)")


def _label(process: str, layer: str) -> str:
    layer = _UNSTABLE_NAME_PART.sub("", layer).removeprefix("swap chain").strip()
    if activity := _PACKAGE_AND_CLASS.fullmatch(layer):
        return f"{activity[2]} ({activity[1]})"
    joint = " " if layer.startswith("(") else ": "
    return joint.join(filter(None, (process.rpartition("/")[2], layer))) or "frames"


def _per_second(seconds: float) -> float:
    return 1 / seconds if seconds > 0 else math.nan


def _series_statistics(rows: pd.DataFrame) -> dict[str, Any]:
    times = rows["time_s"].dropna()
    shown = rows["dropped"].eq(0).sum() if rows["dropped"].notna().any() else math.nan
    shares = rows["bound"].value_counts(sort=False) / max(len(times), 1)
    # A processor whose time is not recorded cannot be seen to limit a frame.
    can_tell = {CPU: rows["cpu_s"].notna().any(), GPU: rows["gpu_s"].notna().any(), DISPLAY: True}
    known = shares.where(pd.Series(can_tell) & (shares.sum() > 0))
    return {
        "frames": len(rows),
        "active_s": times.sum(),
        "frames_per_s": _per_second(times.mean()),
        "shown_frames_per_s": shown * _per_second(times.sum()),
        "low_frames_per_s": _per_second(times.nlargest(math.ceil(len(times) / 100)).mean()),
        "frame_time_mean_s": times.mean(),
        "frame_time_median_s": times.median(),
        "frame_time_p95_s": times.quantile(0.95),
        "frame_time_p99_s": times.quantile(0.99),
        "frame_time_max_s": times.max(),
        "budget_s": rows["budget_s"].dropna().median(),
        "dropped": rows["dropped"].sum(min_count=1),
        "late": rows["late"].sum(min_count=1),
        "dropped_frame_share": rows["dropped"].mean(),
        "late_frame_share": rows["late"].mean(),
        "stutters": int((rows["stutter_s"] > 0).sum()),
        "stutter_s": rows["stutter_s"].sum(),
        "cpu_mean_s": rows["cpu_s"].mean(),
        "gpu_mean_s": rows["gpu_s"].mean(),
        "latency_mean_s": rows["latency_s"].mean(),
        "bound": shares.idxmax() if shares.sum() >= 0.5 else None,
        **{f"{one.lower()}_bound_share": known[one] for one in BOUNDS},
    }


@cached_per_run
def series_table(analysis: RunAnalysis) -> pd.DataFrame:
    """Indexed by the series' number. The main one is first: the program with the most frames."""
    tracks, found = analysis.tracks, {}
    for number, rows in frames_table(analysis).groupby("series"):
        process, layer = tracks.iloc[rows["track"].iloc[0]], rows["layer"].iloc[0]
        found[number] = {
            "series": _label(process["name"], layer),
            "process": process["label"],
            "layer": layer,
            "compositor": bool(rows["compositor"].any()),
            **_series_statistics(rows),
        }
    table = pd.DataFrame.from_dict(found, orient="index")
    table = table.sort_values(["compositor", "frames"], ascending=[True, False], kind="stable")
    seen = Counter[str]()
    labels = []
    for label in table["series"]:
        seen[label] += 1
        labels.append(label if seen[label] == 1 else f"{label} [{seen[label]}]")
    return table.assign(series=labels).astype({"dropped": "Int64", "late": "Int64"})


def main_series(analysis: RunAnalysis) -> "pd.Series[Any]":
    return series_table(analysis).iloc[0]


def bound_shares(series: "pd.Series[Any]") -> dict[str, float]:
    """Return the shares of a series' frames by what limits them. Empty if none is known."""
    shares = {one: series[f"{one.lower()}_bound_share"] for one in BOUNDS}
    shares = {one: share for one, share in shares.items() if pd.notna(share)}
    if shares and (rest := 1 - sum(shares.values())) > 1e-9:
        shares["not known"] = rest
    return shares


def frames_of(analysis: RunAnalysis, series: "pd.Series[Any]") -> pd.DataFrame:
    """The frames of a row of the series table."""
    rows = frames_table(analysis)
    return rows[rows["series"] == series.name]


def _label_by_series(analysis: RunAnalysis, rows: pd.DataFrame) -> pd.DataFrame:
    """Replace the series' numbers with their labels, and sort the rows in their order."""
    labels = series_table(analysis)["series"]
    order = np.argsort(labels.index.get_indexer(pd.Index(rows["series"])), kind="stable")
    return rows.assign(series=rows["series"].map(labels)).iloc[order]


@cached_per_run
def causes_table(analysis: RunAnalysis) -> pd.DataFrame:
    """How often the producer gave each cause."""
    groups = frames_table(analysis).groupby(["series", "cause"])
    rows = groups[["late", "dropped"]].sum(min_count=1).astype("Int64")
    rows.insert(0, "frames", groups.size())
    missed = rows[["late", "dropped"]].sum(axis=1).to_numpy(np.int64)
    rows = rows.reset_index().iloc[np.argsort(-missed, kind="stable")]
    return _label_by_series(analysis, rows)


@cached_per_run
def longest_frames_table(analysis: RunAnalysis) -> pd.DataFrame:
    rows = frames_table(analysis).dropna(subset="time_s")
    rows = rows.loc[rows["time_s"].sort_values(ascending=False, kind="stable").index]
    rows = rows.groupby("series").head(MAX_LISTED_FRAMES).rename(columns={"number": "frame"})
    columns = ["series", "frame", "start_s", "time_s", "cpu_s", "gpu_s", "latency_s"]
    rows = rows[[*columns, "bound", "late", "dropped", "cause"]]
    return _label_by_series(
        analysis, rows.astype({"bound": "str", "late": "boolean", "dropped": "boolean"})
    )
