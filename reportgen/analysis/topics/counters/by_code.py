"""The measures of each function, module and parallel region, from their self values."""

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.counters.event_sets import EventSet, profiled_event_sets
from reportgen.analysis.topics.counters.measures import MISSES, SHARES, TOP_LEVEL
from reportgen.model.columns import Array, follow
from reportgen.model.trees import renumber

BACK_END = ("memory", "core", "l1", "l2", "l3_dram")
CODE_MEASURES = (
    *("cycles", "instructions", "cpi", *TOP_LEVEL, *BACK_END, "simd", "fp_mix"),
    *(name for key in MISSES for name in (f"{key}_miss", f"{key}_misses")),
)


def column_name(measure: str) -> str:
    """Return a measure's name in JSON and CSV."""
    return f"{measure}_share" if measure in SHARES else measure.replace("_rate", "_bytes_per_s")


def sums_by(rows: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """A column for each event."""
    return rows.groupby([*keys, "key"])["value"].sum().unstack("key", fill_value=0)


@cached_per_run
def thread_sums(analysis: RunAnalysis) -> pd.DataFrame:
    """Events by `track` and `function`."""
    rows = profiled_event_sets(analysis)[0].rows
    return sums_by(rows.assign(function=analysis.tree.function[rows["node"]]), "track", "function")


@cached_per_run
def function_sums(analysis: RunAnalysis) -> pd.DataFrame:
    """Events by function, the costliest first."""
    assert analysis.primary
    sums = thread_sums(analysis).groupby("function").sum()
    order = analysis.by_function[analysis.primary].index
    return sums.loc[order.intersection(sums.index, sort=False).append(sums.index.difference(order))]


def path_sums(analysis: RunAnalysis, kept: Array) -> pd.DataFrame:
    """Events by `thread` and `node`, numbered among the measured threads and the kept nodes."""
    rows = profiled_event_sets(analysis)[0].rows
    rows = rows[kept[rows["node"]] & (rows["value"] != 0) & rows["track"].isin(analysis.threads)]
    rows = rows.assign(
        thread=np.searchsorted(analysis.threads, rows["track"]),
        node=renumber(rows["node"].to_numpy(), kept),
    )
    return sums_by(rows, "thread", "node")


def module_sums(analysis: RunAnalysis) -> pd.DataFrame:
    sums = function_sums(analysis)
    return sums.groupby(analysis.functions["module"][sums.index], sort=False).sum()


@cached_per_run
def region_sums(analysis: RunAnalysis) -> pd.DataFrame:
    """Events by `host`, `region`, `segment` and `function`.

    A call path that ran in several segments shares its events out as it does its time.
    """
    if not analysis.has_openmp:
        return pd.DataFrame()
    from reportgen.analysis.topics.openmp.hotspots import SERIAL
    from reportgen.analysis.topics.openmp.totals import time_breakdown

    found = time_breakdown(analysis)
    if not found or found.source == "sums":
        return pd.DataFrame()
    cells = found.cells.loc[(found.cells["node"] >= 0) & (found.cells["self_s"] > 0)]
    cells = cells.assign(function=analysis.tree.function[cells["node"]])
    rows, parts = profiled_event_sets(analysis)[0].rows, []
    rows = rows.assign(function=analysis.tree.function[rows["node"]])
    # Samples of one event may hit a path that those of the clock missed.
    for keys in (["track", "node"], ["track", "function"]):
        times = cells.groupby([*keys, "segment"], as_index=False)[["self_s"]].sum()
        times["part"] = times["self_s"] / times.groupby(keys)["self_s"].transform("sum")
        joined = rows.merge(times, "left", on=keys)
        parts.append(joined.dropna(subset="part"))
        rows = joined.loc[joined["part"].isna(), rows.columns]
    rows = pd.concat(parts)
    segment = rows["segment"].to_numpy(int)
    region = follow(segment, found.segments["region"].to_numpy())
    host = analysis.tracks["host"].to_numpy()[rows["track"]]
    rows = rows.assign(
        value=rows["value"] * rows["part"],
        host=follow(host, analysis.tracks["label"].to_numpy(object), ""),
        region=follow(region, found.regions["name"].to_numpy(object), SERIAL),
        segment=follow(segment, found.segments["name"].fillna("").to_numpy(object), ""),
    )
    return sums_by(rows, "host", "region", "segment", "function")


def _measures_table(event_set: EventSet, sums: pd.DataFrame) -> pd.DataFrame:
    return event_set.evaluate_measures(sums, CODE_MEASURES).rename(columns=column_name)


def tables(analysis: RunAnalysis) -> dict[str, pd.DataFrame]:
    if not profiled_event_sets(analysis):
        return {}
    event_set, sums = profiled_event_sets(analysis)[0], function_sums(analysis)
    sums = sums[sums.any(axis=1)]
    functions = analysis.functions.loc[sums.index, ["name", "module"]].join(
        _measures_table(event_set, sums)
    )
    modules = _measures_table(event_set, module_sums(analysis)).reset_index()
    result = {
        name: table.assign(module=table["module"].replace("", None))
        for name, table in (("function_counters", functions), ("module_counters", modules))
    }
    if len(regions := region_sums(analysis)):
        regions = regions.groupby("region").sum()
        regions = regions.sort_values("cycles" if "cycles" in regions else regions.columns[0])[::-1]
        result["region_counters"] = (
            _measures_table(event_set, regions).rename_axis("name").reset_index()
        )
    return result
