"""Cycles and instructions, under the names that perf, PAPI and Caliper give them."""

import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics import counters
from reportgen.model.profile import SAMPLES, Metric
from reportgen.model.schema import StatedKey

_KEYS = [StatedKey.CYCLES.value, StatedKey.INSTRUCTIONS.value]


def cycles_and_instructions(analysis: RunAnalysis) -> tuple[Metric | None, Metric | None]:
    metrics = [m for m in analysis.metrics if m.unit == "count" and m != SAMPLES]
    if not metrics:
        return None, None
    from reportgen.analysis.topics.counters.events import known_events

    events = known_events((metric.name, "") for metric in metrics)
    cycles, instructions = (
        next((m for m in metrics if m.name in events and events[m.name].key == key), None)
        for key in _KEYS
    )
    return cycles, instructions


def counts_by_process(analysis: RunAnalysis) -> pd.DataFrame:
    """`cycles` and `instructions` by process, NaN where they were not counted."""
    process = analysis.tracks["process"].to_numpy()
    counts = {}
    for key, metric in zip(_KEYS, cycles_and_instructions(analysis), strict=True):
        if metric:
            rows = analysis.by_thread[metric]
            counts[key] = rows["self"].groupby(process[rows["track"]]).sum()
    return pd.DataFrame(counts, columns=_KEYS, dtype=float)


def cpi_summary_metrics(analysis: RunAnalysis) -> dict[str, float | None]:
    """Return cycles, instructions and CPI for the summary. CPI is a ratio of the sums."""
    totals: dict[str, float | None] = {
        key: float(analysis.by_function[metric]["self"].sum()) if metric else None
        for key, metric in zip(_KEYS, cycles_and_instructions(analysis), strict=True)
    }
    if counters.applies(analysis):
        from reportgen.analysis.topics.counters.event_sets import run_values

        values = run_values(analysis)
        if "cpi" in values or (len(analysis.run["counts"]) and not any(totals.values())):
            return {key: values.get(key) for key in (*_KEYS, "cpi")}
    totals |= {key: value for key, value in analysis.run.stated_totals.items() if key in totals}
    cycles, instructions = totals.values()
    return totals | {"cpi": cycles / instructions if cycles and instructions else None}
