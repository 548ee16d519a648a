"""Functions so short and so often called that calling them is the cost."""

from collections.abc import Iterator

import numpy as np

from reportgen.analysis.core.prose import Name
from reportgen.analysis.findings.finding import (
    Evidence,
    Finding,
    is_python,
    severity_of,
    wall_clock_gain,
)
from reportgen.analysis.findings.rule import RunRule, has_functions_or_kernels
from reportgen.analysis.findings.thresholds import DEFAULT_THRESHOLDS, Thresholds
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.model.operations import MPI_OPS, WAITING_OPS
from reportgen.model.profile import TIME
from reportgen.units import format_count, percent, seconds

MIN_CALLS = 10_000
MAX_CALL_S = 5e-6
_MIN_GAIN_SHARE = 0.025

_PYTHON_SAMPLE = """\
# Before: a call for each item
kept = [item for item in items if is_valid(item)]
# After: the test inline, or one call for the whole batch
kept = [item for item in items if item.size > 0]"""
_SAMPLE = """\
// Before: a call for each item
for (auto& item : items) process(item);
// After: one call, with the loop inside
process_all(items);"""


def tiny_calls(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    if analysis.primary != TIME:
        return
    values = analysis.by_function[TIME]
    waits = analysis.functions["op"].isin(WAITING_OPS | MPI_OPS).to_numpy()[values.index]
    is_tiny = (values["calls"] >= MIN_CALLS) & (values["total"] <= MAX_CALL_S * values["calls"])
    tiny, whole = values[is_tiny & ~waits], values["self"].sum()
    threshold = TINY_CALLS.threshold(thresholds)
    if not whole or (share := tiny["self"].sum() / whole) < threshold:
        return
    rows = analysis.by_thread[TIME]
    on_threads = rows[np.isin(rows["function"], tiny.index)].groupby("track")["self"].sum()
    gain = wall_clock_gain(analysis, on_threads.max() / 2) or 0.0
    if gain < _MIN_GAIN_SHARE * (analysis.run.elapsed_s or 0):
        return
    function, top = int(tiny.index[0]), tiny.iloc[0]
    name, calls = Name(analysis.name_of(function)), format_count(tiny["calls"].sum(), "tiny call")
    others = f" and {format_count(len(tiny) - 1, 'other function')}" if len(tiny) > 1 else ""
    yield Finding(
        id=TINY_CALLS.id,
        severity=severity_of(analysis, gain),
        title=(f"{calls} of ", name, f"{others} take {percent(share)} of the time"),
        value=share,
        threshold=threshold,
        measured=(
            name,
            f" is called {format_count(top['calls'], 'time')}, "
            f"for {seconds(top['total'] / top['calls'])} each. "
            "The profiler adds its own cost to every call, so their share is smaller without it.",
        ),
        place=name,
        next_step=("Work on batches instead of single items, or inline these calls.",),
        evidence=Evidence(
            "hotspots", "See the call counts", {"group": "function", "hotspots.sort": "-calls"}
        ),
        gain_s=gain,
        assumption="if half of their time were saved",
        advice=(f"Making fewer tiny calls would save about {seconds(gain)}.",),
        sample=_PYTHON_SAMPLE if is_python(analysis, function) else _SAMPLE,
    )


TINY_CALLS = RunRule(
    id="tiny_calls",
    default_threshold=0.1,
    looks_for="very many tiny calls",
    description=(
        "Functions that are called 10,000 times or more, for at most 5 µs each, take 10 % of the "
        "time."
    ),
    check=tiny_calls,
    has_data=has_functions_or_kernels,
)
