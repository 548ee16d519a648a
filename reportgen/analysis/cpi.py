"""Cycles and instructions, under the names that perf, PAPI and Caliper give them."""

import re

from reportgen.analysis.analysed import Analysed
from reportgen.model.profile import Metric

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
