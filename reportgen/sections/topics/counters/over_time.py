"""Counters over time: as charts, and as the viewer reads them for a range of the timeline."""

from typing import Any

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.counters import over_time
from reportgen.analysis.topics.counters.by_code import BACK_END
from reportgen.analysis.topics.counters.event_sets import (
    EventSet,
    count_rows,
)
from reportgen.analysis.topics.counters.measures import MEASURES, MISSES, TOP_LEVEL
from reportgen.analysis.topics.counters.rates import MAX_EVENTS, event_rates, timed_events
from reportgen.model.columns import Array
from reportgen.model.schema import NS_PER_S
from reportgen.sections.blocks import ChartPanel, Series, TimeChart
from reportgen.sections.colours import BLUE, PALETTE
from reportgen.sections.topics.counters import formatting

_CHART_INTERVALS, _CHART_STEPS, _PHASE_STEPS = 200, 40, 2000
_RATES = tuple(f"{key}_miss" for key in MISSES)
_PHASE_MEASURES = (
    *TOP_LEVEL,
    *BACK_END,
    "simd",
    "cpi",
    "instructions",
    "cycles",
    "busy_cores",
    *_RATES,
    *("dram_read_rate", "dram_write_rate", "cross_socket"),
)
# Id, title, axis, measures, and whether they are parts of one whole.
_CHARTS = (
    ("topdown", "Top-down over time", "Share", TOP_LEVEL, True),
    ("dram", "Memory bandwidth", "Bandwidth", ("dram_read_rate", "dram_write_rate"), True),
    ("sockets", "Bandwidth by distance", "Bandwidth", ("local_rate", "remote_rate"), True),
    ("cpi", "CPI over time", "Cycles an instruction", ("cpi",), False),
    ("stalls", "Back end over time", "Share", BACK_END, False),
    ("misses", "Miss rates over time", "Misses", _RATES, False),
    ("cores", "Cores in use", "Cores", ("busy_cores",), True),
)
_CAPTIONS = {"sockets": "An estimate, from the share of accesses that went to another socket."}


def _seconds(edges: Array) -> list[float]:
    seconds: list[float] = (edges / NS_PER_S).tolist()
    return seconds


def _origin_note(analysis: RunAnalysis, event_set: EventSet) -> str:
    if event_set.source == "counts":
        return ""
    return (
        formatting.sampling_note(analysis, event_set)
        or "Each call's counts are spread evenly over its own time."
    )


def measure_panels(analysis: RunAnalysis) -> list[ChartPanel]:
    panels, found = (
        [],
        over_time.events_over_time(analysis, _CHART_INTERVALS, even_steps=_CHART_STEPS),
    )
    for id, title, axis, wanted, is_stacked in _CHARTS:
        part = next((one for one in found if set(wanted) & set(one.names)), None)
        if part is None or len(part.edges) < 3:
            continue
        names = [name for name in wanted if name in part.names]
        values = part.event_set.evaluate_measures(part.sums, names)
        series = [
            Series(
                MEASURES[name].label,
                values[name].fillna(0).tolist(),
                formatting.LEVEL_COLOURS.get(name, colour),
            )
            for name, colour in zip(names, PALETTE, strict=False)
        ]
        gaps = "It is drawn as 0 where nothing was counted." if values.isna().any(axis=None) else ""
        caption = formatting.join_sentences(
            _CAPTIONS.get(id, ""), _origin_note(analysis, part.event_set), gaps
        )
        unit, edges = MEASURES[names[0]].unit, _seconds(part.edges)
        chart = TimeChart(unit, axis, edges, series, is_stacked, caption, fitted=not is_stacked)
        panels.append(ChartPanel(f"counters-{id}", title, {(): [chart]}))
    return panels


def event_panels(analysis: RunAnalysis) -> list[ChartPanel]:
    edges = over_time.interval_edges(count_rows(analysis), _CHART_INTERVALS)
    if len(edges) < 3 or not (rates := event_rates(analysis, edges)):
        return []
    events = len(timed_events(analysis))
    trimmed = (
        f"The first {MAX_EVENTS} of {events:,} events are on offer." if events > MAX_EVENTS else ""
    )
    axes = {"count": "Events a second", "ratio": "Seconds a second"}
    charts = [
        TimeChart(
            rate.unit,
            axes.get(rate.unit, "Rate"),
            _seconds(edges),
            [Series(rate.name, rate.values.tolist(), BLUE)],
            caption=formatting.join_sentences(
                f"The rate of {rate.name} in each interval.", trimmed
            ),
            choice=rate.name,
        )
        # A clock has a chart of its own.
        for rate in sorted(rates, key=lambda rate: rate.unit == "ratio")
    ]
    return [ChartPanel("counters-events", "Events over time", {(): charts}, choice_label="Event")]


def phase_data(analysis: RunAnalysis) -> list[dict[str, Any]]:
    """See static/js/counters/types.d.ts."""
    sources, first = [], analysis.run.extent[0] if analysis.run.extent else 0
    for part in over_time.events_over_time(analysis, _PHASE_STEPS):
        event_set = part.event_set
        counts = [f"{key}_misses" for key in MISSES if f"{key}_miss" not in event_set.values]
        if not (names := [name for name in (*_PHASE_MEASURES, *counts) if name in part.names]):
            continue
        origin = (
            _origin_note(analysis, event_set)
            or "An interval that the range cuts counts in proportion."
        )
        measures = [
            formatting.viewer_measure(name, event_set)
            | {"whole": event_set.values[name], "colour": formatting.LEVEL_COLOURS.get(name)}
            for name in names
        ]
        has_topdown = not set(names).isdisjoint((*TOP_LEVEL, *BACK_END))
        sources.append(
            {
                "edges": (part.edges - first).tolist(),
                "events": formatting.viewer_events(part.sums, event_set, names),
                "measures": measures,
                "note": formatting.join_sentences(
                    "Over all threads.",
                    origin,
                    formatting.formulas_note(event_set) if has_topdown else "",
                ),
            }
        )
    return sources
