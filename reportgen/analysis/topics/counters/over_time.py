"""Events in stretches of time, from counted intervals, samples and spans alike."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.counters.event_sets import (
    EventSet,
    count_rows,
    event_set_by_measure,
    main_event_sets,
)
from reportgen.analysis.topics.counters.formulas import events_of
from reportgen.model.columns import Array, column, follow
from reportgen.model.nesting import self_and_overlap, span_bounds
from reportgen.model.profile import stored_metrics
from reportgen.model.schema import NS_PER_S


@dataclass(frozen=True)
class EventsOverTime:
    event_set: EventSet
    edges: Array
    # A column for each event, and a row between each two edges.
    sums: pd.DataFrame
    # The measures that are taken from this set.
    names: list[str]


def _integrate_rates(start: Array, end: Array, rate: Array, edges: Array) -> Array:
    """What lies between each two edges, of amounts that accrue at a rate from start to end."""
    first = edges[0]
    time = np.clip(np.append(start, end), first, edges[-1]) - first
    change, bins = np.append(rate, -rate), len(edges) - 1
    edges = edges - first
    at = np.searchsorted(edges, time, "right") - 1
    inside = at < bins
    at, time, change = at[inside], time[inside], change[inside]
    at_first_edge = np.cumsum(np.append(0, np.bincount(at, change, bins)))[:-1]
    sums: Array = at_first_edge * np.diff(edges) + np.bincount(
        at, change * (edges[at + 1] - time), bins
    )
    # Rates that cancel leave rounding errors, whose ratios would pass for values.
    return np.where(sums > 1e-11 * np.abs(rate).max(initial=0) * np.diff(edges), sums, 0)


def _bin_samples(time: Array, value: Array, edges: Array) -> Array:
    """Sum values by bin. A sample on an edge counts for the bin before it."""
    at = np.clip(np.searchsorted(edges, time) - 1, 0, len(edges) - 2)
    return np.bincount(at, value, len(edges) - 1)


def thin_out_times(times: Array, max_steps: int) -> Array:
    """The distinct times, or as many of them as make about `max_steps` stretches."""
    times = np.unique(times)
    step = -(-(len(times) - 1) // max_steps)
    return times if step <= 1 else np.unique(np.append(times[::step], times[-1]))


def interval_edges(rows: pd.DataFrame, max_steps: int) -> Array:
    """Empty unless there are counts with times."""
    rows = rows.dropna(subset=["time", "duration"]).drop_duplicates(["track", "time"])
    if rows.empty:
        return np.empty(0)
    # The stamps of merged files differ a little, and would make slivers.
    longest = rows[rows["track"] == rows["track"].iloc[rows["time"].to_numpy().argmax()]]
    return thin_out_times(
        np.append(longest["time"], (rows["time"] - rows["duration"]).min()), max_steps
    )


def interval_sums(rows: pd.DataFrame, by: str, edges: Array) -> pd.DataFrame:
    """A column for each value of `by` that has intervals, and a row for each stretch."""
    rows = rows[rows["time"].notna() & (rows["duration"] > 0) & rows["value"].notna()]
    sums = {}
    for name, own in rows.groupby(by, sort=False):
        end, length, value = (own[key].to_numpy() for key in ("time", "duration", "value"))
        sums[name] = _integrate_rates(end - length, end, value / length, edges)
    return pd.DataFrame(sums, range(len(edges) - 1))


def counted_sums(event_set: EventSet, edges: Array) -> pd.DataFrame:
    return interval_sums(event_set.rows, "key", edges).assign(seconds=np.diff(edges) / NS_PER_S)


def _keys_of_metrics(analysis: RunAnalysis, event_set: EventSet) -> dict[int, tuple[str, float]]:
    events = [event_set.events.get(metric.name) for metric in stored_metrics(analysis.run)]
    return {number: (one.key, one.factor) for number, one in enumerate(events) if one}


def profile_edges(analysis: RunAnalysis, event_set: EventSet, max_steps: int) -> Array:
    """Return bin edges, closer where much happens. Empty unless samples or spans carry events."""
    run, numbers = analysis.run, list(_keys_of_metrics(analysis, event_set))
    samples, values = run["samples"], run["span_values"]
    time = column(samples, "time", -1)[np.isin(column(samples, "metric"), numbers)]
    spans = np.zeros(len(run["spans"]), bool)
    spans[column(values, "span")[np.isin(column(values, "metric"), numbers)]] = True
    times = np.concatenate([time[time >= 0], *(ends[spans] for ends in span_bounds(run["spans"]))])
    if not (run.extent and len(times)) or run.extent[0] == run.extent[1]:
        return np.empty(0)
    found = thin_out_times(np.append(np.clip(times, *run.extent), run.extent), max_steps)
    if len(found) > max_steps // 2:
        found = np.union1d(
            thin_out_times(found, max_steps // 2), np.linspace(*run.extent, max_steps // 2).round()
        )
    return found.astype(float)


def profile_sums(analysis: RunAnalysis, event_set: EventSet, edges: Array) -> pd.DataFrame:
    """A span's count is spread evenly over its self time."""
    run, sums = analysis.run, dict[str, Array]()
    samples, values, spans = run["samples"], run["span_values"], run["spans"]
    time, weight = column(samples, "time", -1), column(samples, "weight")
    start, end = span_bounds(spans)
    own = self_and_overlap(spans)[0] if len(values) else np.empty(0)
    for number, (key, factor) in _keys_of_metrics(analysis, event_set).items():
        parts = []
        if (rows := (column(samples, "metric") == number) & (time >= 0)).any():
            parts.append(_bin_samples(time[rows], weight[rows], edges))
        if (rows := column(values, "metric") == number).any():
            counts = np.nan_to_num(column(values, "self")[rows])
            count = np.bincount(column(values, "span")[rows], counts, len(spans))
            rate = count / np.where(own > 0, own, np.inf)
            # While a child runs, its rate takes the place of its parent's.
            parts.append(
                _integrate_rates(start, end, rate - follow(column(spans, "parent"), rate, 0), edges)
            )
            parts.append(_bin_samples(end[own <= 0], count[own <= 0], edges))
        if parts:
            sums[key] = sums.get(key, 0) + factor * np.sum(parts, axis=0)
    return pd.DataFrame(sums, range(len(edges) - 1))


def events_over_time(
    analysis: RunAnalysis, max_steps: int, *, even_steps: int = 0
) -> list[EventsOverTime]:
    """Return the main event sets that have times. `even_steps` replaces a profile's own edges."""
    timed = {}
    for event_set in main_event_sets(analysis):
        if event_set.source == "counts":
            if len(edges := interval_edges(count_rows(analysis), max_steps)) > 1:
                timed[event_set] = edges, counted_sums(event_set, edges)
        elif len(edges := profile_edges(analysis, event_set, max_steps)) > 1:
            if even_steps:
                edges = np.linspace(edges[0], edges[-1], even_steps + 1)
            timed[event_set] = edges, profile_sums(analysis, event_set, edges)
    names: dict[EventSet, list[str]] = {}
    for name, event_set in event_set_by_measure(list(timed)).items():
        if events_of(event_set.formulas[name]) <= set(timed[event_set][1]):
            names.setdefault(event_set, []).append(name)
    return [EventsOverTime(one, *timed[one], names[one]) for one in timed if one in names]
