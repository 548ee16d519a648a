"""Counter measures as columns and figures, and notes on how they were obtained."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.counters.by_code import column_name
from reportgen.analysis.topics.counters.event_sets import EventSet, event_metrics, lacks_periods
from reportgen.analysis.topics.counters.formulas import events_of
from reportgen.analysis.topics.counters.measures import MEASURES, TOPDOWN
from reportgen.analysis.topics.counters.tables import is_stated
from reportgen.sections.blocks import Column, Figure
from reportgen.sections.colours import AMBER, BLUE, PURPLE, RED
from reportgen.units import format_value

LEVEL_COLOURS = {"retiring": BLUE, "bad_speculation": RED, "frontend": PURPLE, "backend": AMBER}
_SIGNIFICANT_DIGITS = 7


def measure_column(name: str, event_set: EventSet) -> Column:
    measure = MEASURES[name]
    whole = "cycles" if name in event_set.chip.of_cycles else "issue slots"
    help = f"{measure.help}, as a share of the {whole}" if name in TOPDOWN else measure.help
    return Column(column_name(name), measure.label, help, measure.unit)


def measure_figures(values: dict[str, float], names: Iterable[str]) -> list[Figure]:
    known = [(MEASURES[name], values[name]) for name in names if name in values]
    return [Figure(measure.label, format_value(value, measure.unit)) for measure, value in known]


def viewer_measure(name: str, event_set: EventSet) -> dict[str, Any]:
    return asdict(measure_column(name, event_set)) | {"formula": event_set.formulas[name]}


def viewer_events(
    sums: pd.DataFrame, event_set: EventSet, names: Iterable[str]
) -> dict[str, list[float]]:
    """The columns that these measures need."""
    keys = sorted(events_of(*(event_set.formulas[name] for name in names)))
    columns = sums.reindex(columns=keys).fillna(0)
    return {
        key: [float(f"{v:.{_SIGNIFICANT_DIGITS}g}") for v in columns[key].tolist()] for key in keys
    }


def formulas_note(event_set: EventSet) -> str:
    """Where the top-down shares come from. Empty if there are none."""
    stated = [is_stated(event_set, name) for name in TOPDOWN if name in event_set.values]
    if all(stated):
        return "The top-down shares are those that the profiler worked out." if stated else ""
    lead = (
        "Top-down shares are the profiler's own where it states them, and else"
        if any(stated)
        else "Top-down shares"
    )
    guess = f" That is a guess: {event_set.chip.doubt}." if event_set.chip.doubt else ""
    return f"{lead} follow the formulas for {event_set.chip.name}.{guess}"


def sampling_note(analysis: RunAnalysis, event_set: EventSet) -> str:
    """Empty unless the events were sampled or simulated."""
    if "Ir" in event_set.events:
        return "These events are simulated, with two levels of cache and a simple branch predictor."
    names = [metric.name for metric in event_metrics(analysis) if metric.sampled]
    if event_set.source != "profile" or not event_set.events.keys() & names:
        return ""
    if lacks_periods(analysis):
        return (
            "The samples have no periods, so each counts as one event. Ratios hold only if all "
            "events were sampled with the same period."
        )
    return "Counts are estimated from samples, so those of small parts are rough."


def join_sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))
