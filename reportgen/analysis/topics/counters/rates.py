"""Each counted event over time, as the input names it."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.counters.event_sets import count_rows
from reportgen.analysis.topics.counters.events import parse_event_name
from reportgen.analysis.topics.counters.over_time import interval_sums
from reportgen.model.columns import Array
from reportgen.model.schema import NS_PER_S
from reportgen.units import Unit

MAX_EVENTS = 24
# By the unit of a count: a factor, and the unit of its rate.
_RATES: dict[str, tuple[float, Unit]] = {
    "msec": (1e-3, "ratio"),
    "ns": (1e-9, "ratio"),
    "MiB": (2.0**20, "bytes/s"),
    "Joules": (1, "W"),
}


class EventRate(NamedTuple):
    name: str
    unit: Unit
    values: "pd.Series[float]"

    @property
    def unit_in_words(self) -> str:
        return {"ratio": "", "count": "/s"}.get(self.unit, self.unit)


def timed_events(analysis: RunAnalysis) -> dict[str, str]:
    """The units of the events that have a value in some interval."""
    rows = count_rows(analysis)
    rows = rows[~rows["derived"]].dropna(subset=["time", "value"]).drop_duplicates("name")
    units = dict(zip(rows["name"], rows["unit"].fillna(""), strict=True))
    for name in list(units):
        if parse_event_name(name).event == "duration_time":
            del units[name]
        elif parse_event_name(name).event in ("task_clock", "cpu_clock"):
            units[name] = units[name] or "ns"
    return units


def event_rates(
    analysis: RunAnalysis, edges: Array, left_out: Collection[str] = ()
) -> list[EventRate]:
    """Return the rates of the first MAX_EVENTS events between these edges."""
    wanted = [pair for pair in timed_events(analysis).items() if pair[0] not in left_out]
    units, rows = dict(wanted[:MAX_EVENTS]), count_rows(analysis)
    sums = interval_sums(rows[rows["name"].isin(list(units)) & ~rows["derived"]], "name", edges)
    seconds = np.diff(edges) / NS_PER_S
    return [
        EventRate(name, unit, sums[name] * factor / seconds)
        for name, counted_in in units.items()
        if name in sums
        for factor, unit in [_RATES.get(counted_in, (1, "count"))]
    ]
