"""The events and their measures as tables."""

import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.counters import over_time
from reportgen.analysis.topics.counters.by_code import column_name, sums_by
from reportgen.analysis.topics.counters.event_sets import (
    EventSet,
    count_rows,
    counted_event_sets,
    event_metrics,
    event_set_by_measure,
    main_event_sets,
    profiled_event_sets,
    run_values,
)
from reportgen.analysis.topics.counters.formulas import events_of
from reportgen.analysis.topics.counters.measures import MISSES, MIX, TOP_LEVEL, TOPDOWN
from reportgen.model.schema import NS_PER_S
from reportgen.model.schema.hardware import USER_AND_SYSTEM
from reportgen.units import natural_order

_MAIN_NODES = (*TOP_LEVEL, "memory", "core", "l1", "l2", "l3_dram")
BREAKDOWN_MEASURES = (
    *("busy_cores", "instructions", "cpi", *TOP_LEVEL, "memory", "branch_miss", "l3_miss"),
    *("dram_read_rate", "dram_write_rate", "cross_socket"),
)
_UNLIMITED = 1 << 40
# Below this share of the time, an event saw too little of the run to be trusted.
_MIN_RUNNING_SHARE = 0.25


@cached_per_run
def event_totals(analysis: RunAnalysis) -> pd.DataFrame:
    """A row for each event as the input names it. `min` and `max` are those of its readings."""
    rows = count_rows(analysis)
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
        (m.name, analysis.by_function[m]["self"].sum(), "sampled" if m.sampled else "traced")
        for m in (event_metrics(analysis) if profiled_event_sets(analysis) else ())
        if m.name not in table.index[table["value"].notna()]
    ]
    own = pd.DataFrame(profile, columns=["name", "value", "kind"])
    table = table[~table.index.isin(own["name"])].reset_index()
    result: pd.DataFrame = pd.concat([part for part in (table, own) if len(part)] or [table])
    return result.reindex(columns=table.columns).reset_index(drop=True)


def event_qualities(analysis: RunAnalysis) -> "pd.Series[str]":
    """Return how exact each row of `event_totals` is, or why it is missing."""
    rows = event_totals(analysis)
    running = rows["running_share"].astype(float)
    quality = rows["kind"].map({"count": "exact", "sampled": "sampled", "traced": "exact"})
    quality = quality.mask(running < 1, "scaled")
    quality = quality.mask(running < _MIN_RUNNING_SHARE, "scaled, rough")
    return rows["missing"].astype(object).fillna(quality)


@cached_per_run
def topdown_event_sets(analysis: RunAnalysis) -> list[EventSet]:
    """Return the event sets with a top-down tree: the run's, then other core types'."""
    found = event_set_by_measure(main_event_sets(analysis))
    main = next((found[name] for name in TOPDOWN if name in found), None)
    others = (
        profiled_event_sets(analysis)
        if main and main.source == "profile"
        else counted_event_sets(analysis)
    )
    return [event_set for event_set in others if TOPDOWN.keys() & event_set.values]


def is_stated(event_set: EventSet, name: str) -> bool:
    return all(
        key.startswith(("stated_", "weight_")) for key in events_of(event_set.formulas[name])
    )


def _topdown_tree(analysis: RunAnalysis) -> pd.DataFrame:
    rows = [
        {
            "name": name,
            "share": event_set.values[name],
            "parent": node.parent or None,
            "of": "cycles" if name in event_set.chip.of_cycles else "slots",
            "core_type": event_set.core_type or None,
            "formulas": "stated" if is_stated(event_set, name) else event_set.chip.name,
            "is_guess": bool(event_set.chip.doubt) and not is_stated(event_set, name),
        }
        for event_set in topdown_event_sets(analysis)
        for name, node in TOPDOWN.items()
        if name in event_set.values
    ]
    return pd.DataFrame(rows)


def _misses_table(values: dict[str, float]) -> pd.DataFrame:
    endings = {"miss_share": "miss", "misses": "misses", "misses_per_1000_instructions": "mpki"}
    columns = {
        column: [values.get(f"{key}_{ending}") for key in MISSES]
        for column, ending in endings.items()
    }
    table = pd.DataFrame(columns, pd.Index(list(MISSES), name="name"), dtype=float)
    return table.dropna(how="all").reset_index()


def _instruction_mix_table(values: dict[str, float]) -> pd.DataFrame:
    rows = [(name.removesuffix("_mix"), values[name]) for name in MIX if name in values]
    return pd.DataFrame(rows, columns=["name", "share"])


def _stated_metrics(analysis: RunAnalysis) -> pd.DataFrame:
    rows = count_rows(analysis)
    rows = rows[rows["derived"] & (rows["name"] != USER_AND_SYSTEM)]
    groups = rows.groupby("name", sort=False)
    table = pd.DataFrame(groups["value"].agg(mean="mean", min="min", max="max", readings="count"))
    return table.assign(unit=groups["unit"].first().replace("", None)).reset_index()


@cached_per_run
def _place_events_table(analysis: RunAnalysis) -> pd.DataFrame:
    rows = count_rows(analysis)
    rows = rows[~rows["derived"]]
    if rows["place"].nunique() < 2:
        return pd.DataFrame()
    sums: pd.DataFrame = rows.groupby(["place", "name"])[["value"]].sum(min_count=1).reset_index()
    return sums


def events_by_place(analysis: RunAnalysis) -> pd.DataFrame:
    """Return a row for each place and a column for each event, in the order of `event_totals`."""
    if not counted_event_sets(analysis) or (rows := _place_events_table(analysis)).empty:
        return pd.DataFrame()
    totals = event_totals(analysis).dropna(subset="value")
    names = totals["name"][totals["name"].isin(rows["name"])].tolist()
    wide = rows.pivot_table("value", "place", "name").reindex(columns=names)
    return wide.loc[sorted(wide.index, key=natural_order)]


def _place_counters_table(event_set: EventSet) -> pd.DataFrame:
    sums = sums_by(event_set.rows, "place").assign(seconds=event_set.totals.get("seconds", 0))
    table = event_set.evaluate_measures(
        sums.loc[sorted(sums.index, key=natural_order)], BREAKDOWN_MEASURES[1:]
    )
    if len(table) < 2 or table.isna().all(axis=None):
        return pd.DataFrame()
    return table.rename(columns=column_name).reset_index()


def _interval_counters_table(analysis: RunAnalysis, event_set: EventSet) -> pd.DataFrame:
    edges = over_time.interval_edges(count_rows(analysis), _UNLIMITED)
    if len(edges) < 2:
        return pd.DataFrame()
    table = event_set.evaluate_measures(
        over_time.counted_sums(event_set, edges), BREAKDOWN_MEASURES
    )
    if table.isna().all(axis=None):
        return pd.DataFrame()
    times = pd.DataFrame({"start_s": edges[:-1], "end_s": edges[1:]}) / NS_PER_S
    return times.join(table.rename(columns=column_name))


def tables(analysis: RunAnalysis) -> dict[str, pd.DataFrame]:
    values, tree = run_values(analysis), _topdown_tree(analysis)
    main = [(name, values[name]) for name in _MAIN_NODES if name in values]
    result = {
        "topdown": pd.DataFrame(main, columns=["name", "share"]),
        "topdown_tree": tree,
        "misses": _misses_table(values),
        "instruction_mix": _instruction_mix_table(values),
    }
    for event_set in counted_event_sets(analysis)[:1]:
        result |= {
            "stated_metrics": _stated_metrics(analysis),
            "place_events": _place_events_table(analysis),
            "place_counters": _place_counters_table(event_set),
            "interval_counters": _interval_counters_table(analysis, event_set),
        }
    return result
