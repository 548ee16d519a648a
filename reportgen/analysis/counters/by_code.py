"""The measures of each function, module and parallel region, from their self values."""

import pandas as pd

from reportgen.analysis.analysed import Analysed, shared
from reportgen.analysis.counters.measures import MISSES, SHARES, TOP_LEVEL
from reportgen.analysis.counters.tallies import Tally, profiled
from reportgen.model.columns import follow

BACK_END = ("memory", "core", "l1", "l2", "l3_dram")
OF_CODE = (
    *("cycles", "instructions", "cpi", *TOP_LEVEL, *BACK_END, "simd", "fp_mix"),
    *(name for key in MISSES for name in (f"{key}_miss", f"{key}_misses")),
)


def column_name(measure: str) -> str:
    """In JSON and CSV."""
    return f"{measure}_share" if measure in SHARES else measure.replace("_rate", "_bytes_per_s")


def sums_by(rows: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """A column for each event."""
    return rows.groupby([*keys, "key"])["value"].sum().unstack("key", fill_value=0)


@shared
def thread_sums(analysed: Analysed) -> pd.DataFrame:
    """Events by `track` and `function`."""
    rows = profiled(analysed)[0].rows
    return sums_by(rows.assign(function=analysed.tree.function[rows["node"]]), "track", "function")


@shared
def function_sums(analysed: Analysed) -> pd.DataFrame:
    """Events by function, the costliest first."""
    assert analysed.primary
    sums = thread_sums(analysed).groupby("function").sum()
    order = analysed.by_function[analysed.primary].index
    return sums.loc[order.intersection(sums.index, sort=False).append(sums.index.difference(order))]


def module_sums(analysed: Analysed) -> pd.DataFrame:
    sums = function_sums(analysed)
    return sums.groupby(analysed.functions["module"][sums.index], sort=False).sum()


@shared
def region_sums(analysed: Analysed) -> pd.DataFrame:
    """Events by `host`, `region`, `segment` and `function`.

    A call path that ran in several segments shares its events out as it does its time.
    """
    if not analysed.has_openmp:
        return pd.DataFrame()
    from reportgen.analysis.openmp.hotspots import SERIAL
    from reportgen.analysis.openmp.totals import accounts

    found = accounts(analysed)
    if not found or found.source == "sums":
        return pd.DataFrame()
    cells = found.cells.loc[(found.cells["node"] >= 0) & (found.cells["self_s"] > 0)]
    cells = cells.assign(function=analysed.tree.function[cells["node"]])
    rows, parts = profiled(analysed)[0].rows, []
    rows = rows.assign(function=analysed.tree.function[rows["node"]])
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
    host = analysed.tracks["host"].to_numpy()[rows["track"]]
    rows = rows.assign(
        value=rows["value"] * rows["part"],
        host=follow(host, analysed.tracks["label"].to_numpy(object), ""),
        region=follow(region, found.regions["name"].to_numpy(object), SERIAL),
        segment=follow(segment, found.segments["name"].fillna("").to_numpy(object), ""),
    )
    return sums_by(rows, "host", "region", "segment", "function")


def _table(tally: Tally, sums: pd.DataFrame) -> pd.DataFrame:
    return tally.evaluated(sums, OF_CODE).rename(columns=column_name)


def tables(analysed: Analysed) -> dict[str, pd.DataFrame]:
    if not profiled(analysed):
        return {}
    tally, sums = profiled(analysed)[0], function_sums(analysed)
    sums = sums[sums.any(axis=1)]
    functions = analysed.functions.loc[sums.index, ["name", "module"]].join(_table(tally, sums))
    modules = _table(tally, module_sums(analysed)).reset_index()
    result = {
        name: table.assign(module=table["module"].replace("", None))
        for name, table in (("function_counters", functions), ("module_counters", modules))
    }
    if len(regions := region_sums(analysed)):
        regions = regions.groupby("region").sum()
        regions = regions.sort_values("cycles" if "cycles" in regions else regions.columns[0])[::-1]
        result["region_counters"] = _table(tally, regions).rename_axis("name").reset_index()
    return result
