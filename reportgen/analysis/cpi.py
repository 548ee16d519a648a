"""Cycles and instructions, under the names that perf, PAPI and Caliper give them."""

import re

import pandas as pd

from reportgen.analysis.analysed import Analysed
from reportgen.model.profile import Metric
from reportgen.model.schema import Stated

_KEYS = [Stated.CYCLES.value, Stated.INSTRUCTIONS.value]
_CYCLES = re.compile(
    r"(?:\w+/)?(?:cpu[-_])?cycles(?:[:/]\w*)?|.*\bPAPI_TOT_CYC|(?:\w+::)?PERF_COUNT_HW_CPU_CYCLES",
    re.IGNORECASE,
)
_INSTRUCTIONS = re.compile(
    r"(?:\w+/)?instructions(?:[:/]\w*)?|.*\bPAPI_TOT_INS|(?:\w+::)?PERF_COUNT_HW_INSTRUCTIONS",
    re.IGNORECASE,
)


def cycles_and_instructions(analysed: Analysed) -> tuple[Metric | None, Metric | None]:
    def named(name: re.Pattern[str]) -> Metric | None:
        return next((metric for metric in analysed.metrics if name.fullmatch(metric.name)), None)

    return named(_CYCLES), named(_INSTRUCTIONS)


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
    totals |= {key: value for key, value in analysed.run.stated_totals.items() if key in totals}
    cycles, instructions = totals.values()
    return totals | {"cpi": cycles / instructions if cycles and instructions else None}
