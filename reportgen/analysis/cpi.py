"""Cycles and instructions, under the names that perf, PAPI and Caliper give them."""

import pandas as pd

from reportgen.analysis import counters
from reportgen.analysis.analysed import Analysed
from reportgen.model.profile import SAMPLES, Metric
from reportgen.model.schema import Stated

_KEYS = [Stated.CYCLES.value, Stated.INSTRUCTIONS.value]


def cycles_and_instructions(analysed: Analysed) -> tuple[Metric | None, Metric | None]:
    metrics = [m for m in analysed.metrics if m.unit == "count" and m != SAMPLES]
    if not metrics:
        return None, None
    from reportgen.analysis.counters.events import known_events

    events = known_events((metric.name, "") for metric in metrics)
    cycles, instructions = (
        next((m for m in metrics if m.name in events and events[m.name].key == key), None)
        for key in _KEYS
    )
    return cycles, instructions


def counts_by_process(analysed: Analysed) -> pd.DataFrame:
    """`cycles` and `instructions` by process, NaN where they were not counted."""
    process = analysed.tracks["process"].to_numpy()
    counts = {}
    for key, metric in zip(_KEYS, cycles_and_instructions(analysed), strict=True):
        if metric:
            rows = analysed.by_thread[metric]
            counts[key] = rows["self"].groupby(process[rows["track"]]).sum()
    return pd.DataFrame(counts, columns=_KEYS, dtype=float)


def cpi_figures(analysed: Analysed) -> dict[str, float | None]:
    """For the summary. Counters are summed first, and then divided."""
    totals: dict[str, float | None] = {
        key: float(analysed.by_function[metric]["self"].sum()) if metric else None
        for key, metric in zip(_KEYS, cycles_and_instructions(analysed), strict=True)
    }
    if counters.applies(analysed):
        from reportgen.analysis.counters.tallies import run_values

        values = run_values(analysed)
        if "cpi" in values or (len(analysed.run["counts"]) and not any(totals.values())):
            return {key: values.get(key) for key in (*_KEYS, "cpi")}
    totals |= {key: value for key, value in analysed.run.stated_totals.items() if key in totals}
    cycles, instructions = totals.values()
    return totals | {"cpi": cycles / instructions if cycles and instructions else None}
