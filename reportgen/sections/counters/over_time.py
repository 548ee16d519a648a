"""Counters over time: as charts, and as the viewer reads them for a range of the timeline."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.counters import over_time
from reportgen.analysis.counters.by_code import BACK_END
from reportgen.analysis.counters.formulas import events_of
from reportgen.analysis.counters.measures import MEASURES, MISSES, TOP_LEVEL
from reportgen.analysis.counters.rates import MOST_EVENTS, event_rates, timed_events
from reportgen.analysis.counters.tallies import Tally, count_rows, main_tallies, providers
from reportgen.model.columns import Array
from reportgen.model.schema import NS_PER_S
from reportgen.sections.blocks import ChartPanel, Series, TimeChart
from reportgen.sections.colours import BLUE, PALETTE
from reportgen.sections.counters import wording

_CHART_INTERVALS, _CHART_STEPS, _PHASE_STEPS = 200, 40, 2000
_RATES = tuple(f"{key}_miss" for key in MISSES)
_OF_PHASES = (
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


@dataclass(frozen=True)
class _Stretches:
    tally: Tally
    edges: Array
    sums: pd.DataFrame
    # The measures that it stands for.
    names: list[str]


def _stretches(analysed: Analysed, most: int, *, even_steps: int = 0) -> list[_Stretches]:
    timed = {}
    for tally in main_tallies(analysed):
        if tally.source == "counts":
            edges = over_time.interval_edges(count_rows(analysed), most)
        else:
            edges = over_time.profile_edges(analysed, tally, most)
            if even_steps and len(edges):
                edges = np.linspace(edges[0], edges[-1], even_steps + 1)
        if len(edges) > 1 and tally.source == "counts":
            timed[tally] = edges, over_time.counted_sums(tally, edges)
        elif len(edges) > 1:
            timed[tally] = edges, over_time.profile_sums(analysed, tally, edges)
    names: dict[Tally, list[str]] = {}
    for name, tally in providers(list(timed)).items():
        if events_of(tally.formulas[name]) <= set(timed[tally][1]):
            names.setdefault(tally, []).append(name)
    return [_Stretches(tally, *timed[tally], names[tally]) for tally in timed if tally in names]


def _seconds(edges: Array) -> list[float]:
    seconds: list[float] = (edges / NS_PER_S).tolist()
    return seconds


def _origin(analysed: Analysed, tally: Tally) -> str:
    if tally.source == "counts":
        return ""
    return (
        wording.sampling_note(analysed, tally)
        or "Each call's counts are spread evenly over its own time."
    )


def measure_panels(analysed: Analysed) -> list[ChartPanel]:
    panels, found = [], _stretches(analysed, _CHART_INTERVALS, even_steps=_CHART_STEPS)
    for id, title, axis, wanted, is_stacked in _CHARTS:
        part = next((one for one in found if set(wanted) & set(one.names)), None)
        if part is None or len(part.edges) < 3:
            continue
        names = [name for name in wanted if name in part.names]
        values = part.tally.evaluated(part.sums, names)
        series = [
            Series(
                MEASURES[name].label,
                values[name].fillna(0).tolist(),
                wording.LEVEL_COLOURS.get(name, colour),
            )
            for name, colour in zip(names, PALETTE, strict=False)
        ]
        gaps = "It is drawn as 0 where nothing was counted." * bool(values.isna().any(axis=None))
        caption = wording.sentences(_CAPTIONS.get(id, ""), _origin(analysed, part.tally), gaps)
        unit, edges = MEASURES[names[0]].unit, _seconds(part.edges)
        chart = TimeChart(unit, axis, edges, series, is_stacked, caption, fitted=not is_stacked)
        panels.append(ChartPanel(f"counters-{id}", title, {(): [chart]}))
    return panels


def event_panels(analysed: Analysed) -> list[ChartPanel]:
    edges = over_time.interval_edges(count_rows(analysed), _CHART_INTERVALS)
    if len(edges) < 3 or not (rates := event_rates(analysed, edges)):
        return []
    events = len(timed_events(analysed))
    trimmed = f"The first {MOST_EVENTS} of {events:,} events are on offer." * (events > MOST_EVENTS)
    axes = {"count": "Events a second", "ratio": "Seconds a second"}
    charts = [
        TimeChart(
            rate.unit,
            axes.get(rate.unit, "Rate"),
            _seconds(edges),
            [Series(rate.name, rate.values.tolist(), BLUE)],
            caption=wording.sentences(f"The rate of {rate.name} in each interval.", trimmed),
            choice=rate.name,
        )
        # A clock has a chart of its own.
        for rate in sorted(rates, key=lambda rate: rate.unit == "ratio")
    ]
    return [ChartPanel("counters-events", "Events over time", {(): charts}, choice_label="Event")]


def phase_data(analysed: Analysed) -> list[dict[str, Any]]:
    """See static/js/counters/types.d.ts."""
    sources, first = [], analysed.run.extent[0] if analysed.run.extent else 0
    for part in _stretches(analysed, _PHASE_STEPS):
        tally = part.tally
        counts = [f"{key}_misses" for key in MISSES if f"{key}_miss" not in tally.values]
        if not (names := [name for name in (*_OF_PHASES, *counts) if name in part.names]):
            continue
        origin = _origin(analysed, tally) or "An interval that the range cuts counts in proportion."
        measures = [
            wording.viewer_measure(name, tally)
            | {"whole": tally.values[name], "colour": wording.LEVEL_COLOURS.get(name)}
            for name in names
        ]
        sources.append(
            {
                "edges": (part.edges - first).tolist(),
                "events": wording.viewer_events(part.sums, tally, names),
                "measures": measures,
                "note": wording.sentences(
                    "Over all threads.",
                    origin,
                    wording.formulas_note(tally) * bool(set(names) & {*TOP_LEVEL, *BACK_END}),
                ),
            }
        )
    return sources
