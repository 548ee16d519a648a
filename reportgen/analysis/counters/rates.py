"""Each counted event over time, as the input names it."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.counters.events import spelling
from reportgen.analysis.counters.over_time import interval_sums
from reportgen.analysis.counters.tallies import count_rows
from reportgen.model.columns import Array
from reportgen.model.schema import NS_PER_S
from reportgen.units import Unit

MOST_EVENTS = 24
# By the unit of a count: a factor, and the unit of its rate.
_RATES: dict[str, tuple[float, Unit]] = {
    "msec": (1e-3, "ratio"),
    "ns": (1e-9, "ratio"),
    "MiB": (2.0**20, "bytes/s"),
    "Joules": (1, "W"),
}


class Rate(NamedTuple):
    name: str
    unit: Unit
    values: "pd.Series[float]"

    @property
    def unit_in_words(self) -> str:
        return {"ratio": "", "count": "/s"}.get(self.unit, self.unit)


def timed_events(analysed: Analysed) -> dict[str, str]:
    """The units of the events that have a value in some interval."""
    rows = count_rows(analysed)
    rows = rows[~rows["derived"]].dropna(subset=["time", "value"]).drop_duplicates("name")
    units = dict(zip(rows["name"], rows["unit"].fillna(""), strict=True))
    for name in list(units):
        if spelling(name).event == "duration_time":
            del units[name]
        elif spelling(name).event in ("task_clock", "cpu_clock"):
            units[name] = units[name] or "ns"
    return units


def event_rates(analysed: Analysed, edges: Array, left_out: Collection[str] = ()) -> list[Rate]:
    """Of the first MOST_EVENTS."""
    wanted = [pair for pair in timed_events(analysed).items() if pair[0] not in left_out]
    units, rows = dict(wanted[:MOST_EVENTS]), count_rows(analysed)
    sums = interval_sums(rows[rows["name"].isin(list(units)) & ~rows["derived"]], "name", edges)
    seconds = np.diff(edges) / NS_PER_S
    return [
        Rate(name, unit, sums[name] * factor / seconds)
        for name, counted_in in units.items()
        if name in sums
        for factor, unit in [_RATES.get(counted_in, (1, "count"))]
    ]
