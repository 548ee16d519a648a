"""What this topic adds to a report."""

import numpy as np
import pandas as pd

from reportgen import units
from reportgen.analysis.analysed import Analysed
from reportgen.analysis.counters import SUMMARY, by_code, over_time
from reportgen.analysis.counters import tables as run_tables
from reportgen.analysis.counters.findings import RULES
from reportgen.analysis.counters.formulas import events_of
from reportgen.analysis.counters.measures import MEASURES, TOP_LEVEL, TOPDOWN
from reportgen.analysis.counters.rates import event_rates
from reportgen.analysis.counters.tallies import count_rows, counted, run_values
from reportgen.analysis.prose import Prose
from reportgen.units import format_value, percent

__all__ = ["RULES", "figures", "sentence", "tables", "timeline_rows"]

_MOST_READINGS = 5000
_TIMELINE_UNITS = {"ratio": "", "count": ""}
_OF_TIMELINES = [name for name in run_tables.OF_PARTS if name != "instructions"]
_LOSSES = {
    "bad_speculation": "wrong guesses",
    "frontend": "the front end",
    "backend": "the back end",
}


def tables(analysed: Analysed) -> dict[str, pd.DataFrame]:
    return run_tables.tables(analysed) | by_code.tables(analysed)


def figures(analysed: Analysed) -> dict[str, float | None]:
    return {key: run_values(analysed).get(measure) for key, measure in SUMMARY.items()}


def _row_name(measure: str) -> str:
    """The timeline sorts rows by name."""
    return "Top-down: " * (measure in TOPDOWN) + MEASURES[measure].label


def timeline_rows(analysed: Analysed) -> pd.DataFrame:
    """Each interval's value stands at its start, and the last one again at its end."""
    if not counted(analysed):
        return pd.DataFrame()
    tally, rows = counted(analysed)[0], count_rows(analysed)
    if len(edges := over_time.interval_edges(rows, _MOST_READINGS)) < 2:
        return pd.DataFrame()
    measures = tally.evaluated(over_time.counted_sums(tally, edges), _OF_TIMELINES)
    series = [
        (_row_name(name), _TIMELINE_UNITS.get(unit := MEASURES[name].unit, unit), measures[name])
        for name in _OF_TIMELINES
        if measures[name].notna().any()
    ]
    # An event that went into those says less than they do.
    used = events_of(*(tally.formulas[name] for name in _OF_TIMELINES if name in tally.formulas))
    used |= {"task_clock_s"} if "program_s" in used else set()
    spent = [name for name, event in tally.events.items() if event.key in used]
    series += [
        (rate.name, rate.unit_in_words, rate.values) for rate in event_rates(analysed, edges, spent)
    ]
    track = int(rows["track"][rows["time"].notna()].iloc[0])
    parts = [
        pd.DataFrame({"time": edges.astype(np.int64), "value": np.append(values, values.iloc[-1])})
        .dropna()
        .assign(track=track, name=name, series="", unit=unit, cumulative=False)
        for name, unit, values in series
    ]
    return pd.concat(parts) if parts else pd.DataFrame()


def sentence(analysed: Analysed) -> Prose:
    """What the counters say, for the verdict. It starts with a space."""
    values, parts = run_values(analysed), []
    # Beside a sentence on functions, the top-down shares say enough.
    is_alone = not analysed.primary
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
        events = run_tables.event_totals(analysed)
        if recorded := events["value"].count():
            parts.append(f" There are counts of {units.counted(recorded, 'event')}.")
        if (events["missing"] == "not supported").any() and "cycles" not in values:
            parts.append(" The machine gave no access to its hardware counters.")
    return tuple(parts)
