"""What this topic adds to a report."""

import numpy as np
import pandas as pd

from reportgen import units
from reportgen.analysis.core.declarations import TopicResults
from reportgen.analysis.core.prose import Prose
from reportgen.analysis.findings.rule import rules_in
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.counters import SUMMARY, by_code, findings, over_time
from reportgen.analysis.topics.counters import tables as run_tables
from reportgen.analysis.topics.counters.event_sets import count_rows, counted_event_sets, run_values
from reportgen.analysis.topics.counters.formulas import events_of
from reportgen.analysis.topics.counters.measures import MEASURES, TOP_LEVEL, TOPDOWN
from reportgen.analysis.topics.counters.rates import event_rates
from reportgen.units import format_value, percent

_MAX_READINGS = 5000
_TIMELINE_UNITS = {"ratio": "", "count": ""}
_OF_TIMELINES = [name for name in run_tables.BREAKDOWN_MEASURES if name != "instructions"]
_LOSSES = {
    "bad_speculation": "wrong guesses",
    "frontend": "the front end",
    "backend": "the back end",
}


def tables(analysis: RunAnalysis) -> dict[str, pd.DataFrame]:
    return run_tables.tables(analysis) | by_code.tables(analysis)


def summary_metrics(analysis: RunAnalysis) -> dict[str, float | None]:
    return {key: run_values(analysis).get(measure) for key, measure in SUMMARY.items()}


def _row_name(measure: str) -> str:
    """The timeline sorts rows by name."""
    label = MEASURES[measure].label
    return f"Top-down: {label}" if measure in TOPDOWN else label


def timeline_rows(analysis: RunAnalysis) -> pd.DataFrame:
    """Each interval's value stands at its start, and the last one again at its end."""
    if not counted_event_sets(analysis):
        return pd.DataFrame()
    event_set, rows = counted_event_sets(analysis)[0], count_rows(analysis)
    if len(edges := over_time.interval_edges(rows, _MAX_READINGS)) < 2:
        return pd.DataFrame()
    measures = event_set.evaluate_measures(over_time.counted_sums(event_set, edges), _OF_TIMELINES)
    series = [
        (_row_name(name), _TIMELINE_UNITS.get(unit := MEASURES[name].unit, unit), measures[name])
        for name in _OF_TIMELINES
        if measures[name].notna().any()
    ]
    # An event that went into those says less than they do.
    used = events_of(
        *(event_set.formulas[name] for name in _OF_TIMELINES if name in event_set.formulas)
    )
    used |= {"task_clock_s"} if "program_s" in used else set()
    spent = [name for name, event in event_set.events.items() if event.key in used]
    series += [
        (rate.name, rate.unit_in_words, rate.values) for rate in event_rates(analysis, edges, spent)
    ]
    track = int(rows["track"][rows["time"].notna()].iloc[0])
    parts = [
        pd.DataFrame({"time": edges.astype(np.int64), "value": np.append(values, values.iloc[-1])})
        .dropna()
        .assign(track=track, name=name, series="", unit=unit, cumulative=False)
        for name, unit, values in series
    ]
    return pd.concat(parts) if parts else pd.DataFrame()


def sentence(analysis: RunAnalysis) -> Prose:
    """What the counters say, for the verdict. It starts with a space."""
    values, parts = run_values(analysis), []
    # Beside a sentence on functions, the top-down shares say enough.
    is_alone = not analysis.primary
    if "cpi" in values and is_alone:
        parts.append(
            f" An instruction took {format_value(values['cpi'], 'ratio')} cycles on average."
        )
    if all(name in values for name in TOP_LEVEL):
        loss = max(_LOSSES, key=lambda name: values[name])
        parts.append(
            f" {percent(values['retiring'])} of the issue slots did useful work; the largest loss, "
            f"{percent(values[loss])}, is to {_LOSSES[loss]}."
        )
    elif "memory" in values:
        parts.append(
            f" Waiting for memory took {percent(values['memory'])} of the processor's time."
        )
    if "dram_total_rate" in values and is_alone:
        read, written = (
            format_value(values[f"dram_{way}_rate"], "bytes/s") for way in ("read", "write")
        )
        parts.append(f" Memory was read at {read} and written at {written}.")
    if is_alone and not parts:
        events = run_tables.event_totals(analysis)
        if recorded := events["value"].count():
            count = units.format_count(recorded, "event")
            parts.append(f" The counts of {count} cannot tell where the time went.")
        if (events["missing"] == "not supported").any() and "cycles" not in values:
            parts.append(" The machine gave no access to its hardware counters.")
    return tuple(parts)


RESULTS = TopicResults(
    tables=tables,
    summary_metrics=summary_metrics,
    rules=rules_in(findings),
    timeline_rows=timeline_rows,
    sentence=sentence,
)
