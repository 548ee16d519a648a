"""The events and their measures as tables."""

import pandas as pd

from reportgen.analysis.analysed import Analysed, shared
from reportgen.analysis.counters import over_time
from reportgen.analysis.counters.by_code import column_name, sums_by
from reportgen.analysis.counters.formulas import events_of
from reportgen.analysis.counters.measures import MISSES, MIX, TOP_LEVEL, TOPDOWN
from reportgen.analysis.counters.tallies import (
    Tally,
    count_rows,
    counted,
    event_metrics,
    main_tallies,
    profiled,
    providers,
    run_values,
)
from reportgen.model.schema import NS_PER_S
from reportgen.model.schema.hardware import USER_AND_SYSTEM
from reportgen.units import natural_order

_MAIN_NODES = (*TOP_LEVEL, "memory", "core", "l1", "l2", "l3_dram")
OF_PARTS = (
    *("busy_cores", "instructions", "cpi", *TOP_LEVEL, "memory", "branch_miss", "l3_miss"),
    *("dram_read_rate", "dram_write_rate", "cross_socket"),
)
_ALL = 1 << 40


@shared
def event_totals(analysed: Analysed) -> pd.DataFrame:
    """A row for each event as the input names it. `min` and `max` are those of its readings."""
    rows = count_rows(analysed)
    groups = rows[~rows["derived"]].groupby("name", sort=False)
    table = groups.agg(
        min=("value", "min"),
        max=("value", "max"),
        readings=("value", "count"),
        unit=("unit", "first"),
        running_share=("running", "mean"),
        spread_share=("spread", "max"),
        missing=("missing", "first"),
    ).assign(value=groups["value"].sum(min_count=1), kind="count")
    table["missing"] = table["missing"].where(table["value"].isna())
    profile = [
        (m.name, analysed.by_function[m]["self"].sum(), "sampled" if m.sampled else "traced")
        for m in (event_metrics(analysed) if profiled(analysed) else ())
        if m.name not in table.index[table["value"].notna()]
    ]
    own = pd.DataFrame(profile, columns=["name", "value", "kind"])
    table = table[~table.index.isin(own["name"])].reset_index()
    result: pd.DataFrame = pd.concat([part for part in (table, own) if len(part)] or [table])
    return result.reindex(columns=table.columns).reset_index(drop=True)


@shared
def tree_tallies(analysed: Analysed) -> list[Tally]:
    """Those that have a top-down tree: the run's, and then its other core types'."""
    found = providers(main_tallies(analysed))
    main = next((found[name] for name in TOPDOWN if name in found), None)
    others = profiled(analysed) if main and main.source == "profile" else counted(analysed)
    return [tally for tally in others if TOPDOWN.keys() & tally.values]


def is_stated(tally: Tally, name: str) -> bool:
    return all(key.startswith(("stated_", "weight_")) for key in events_of(tally.formulas[name]))


def _topdown_tree(analysed: Analysed) -> pd.DataFrame:
    rows = [
        {
            "name": name,
            "share": tally.values[name],
            "parent": node.parent or None,
            "of": "cycles" if name in tally.chip.of_cycles else "slots",
            "core_type": tally.core_type or None,
            "formulas": "stated" if is_stated(tally, name) else tally.chip.name,
            "is_guess": bool(tally.chip.doubt) and not is_stated(tally, name),
        }
        for tally in tree_tallies(analysed)
        for name, node in TOPDOWN.items()
        if name in tally.values
    ]
    return pd.DataFrame(rows)


def _misses(values: dict[str, float]) -> pd.DataFrame:
    endings = {"miss_share": "miss", "misses": "misses", "misses_per_1000_instructions": "mpki"}
    columns = {
        column: [values.get(f"{key}_{ending}") for key in MISSES]
        for column, ending in endings.items()
    }
    table = pd.DataFrame(columns, pd.Index(list(MISSES), name="name"), dtype=float)
    return table.dropna(how="all").reset_index()


def _mix(values: dict[str, float]) -> pd.DataFrame:
    rows = [(name.removesuffix("_mix"), values[name]) for name in MIX if name in values]
    return pd.DataFrame(rows, columns=["name", "share"])


def _stated_metrics(analysed: Analysed) -> pd.DataFrame:
    rows = count_rows(analysed)
    rows = rows[rows["derived"] & (rows["name"] != USER_AND_SYSTEM)]
    groups = rows.groupby("name", sort=False)
    table = pd.DataFrame(groups["value"].agg(mean="mean", min="min", max="max", readings="count"))
    return table.assign(unit=groups["unit"].first().replace("", None)).reset_index()


def _places(analysed: Analysed) -> pd.DataFrame:
    rows = count_rows(analysed)
    rows = rows[~rows["derived"]]
    if rows["place"].nunique() < 2:
        return pd.DataFrame()
    sums: pd.DataFrame = rows.groupby(["place", "name"])[["value"]].sum(min_count=1).reset_index()
    return sums


def _measures_of_places(tally: Tally) -> pd.DataFrame:
    sums = sums_by(tally.rows, "place").assign(seconds=tally.totals.get("seconds", 0))
    table = tally.evaluated(sums.loc[sorted(sums.index, key=natural_order)], OF_PARTS[1:])
    if len(table) < 2 or table.isna().all(axis=None):
        return pd.DataFrame()
    return table.rename(columns=column_name).reset_index()


def _intervals(analysed: Analysed, tally: Tally) -> pd.DataFrame:
    edges = over_time.interval_edges(count_rows(analysed), _ALL)
    if len(edges) < 2:
        return pd.DataFrame()
    table = tally.evaluated(over_time.counted_sums(tally, edges), OF_PARTS)
    if table.isna().all(axis=None):
        return pd.DataFrame()
    times = pd.DataFrame({"start_s": edges[:-1], "end_s": edges[1:]}) / NS_PER_S
    return times.join(table.rename(columns=column_name))


def tables(analysed: Analysed) -> dict[str, pd.DataFrame]:
    values, tree = run_values(analysed), _topdown_tree(analysed)
    main = [(name, values[name]) for name in _MAIN_NODES if name in values]
    result = {
        "topdown": pd.DataFrame(main, columns=["name", "share"]),
        "topdown_tree": tree,
        "misses": _misses(values),
        "instruction_mix": _mix(values),
    }
    for tally in counted(analysed)[:1]:
        result |= {
            "stated_metrics": _stated_metrics(analysed),
            "place_events": _places(analysed),
            "place_counters": _measures_of_places(tally),
            "interval_counters": _intervals(analysed, tally),
        }
    return result
