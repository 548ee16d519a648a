"""Functions so short and so often called that calling them is the cost."""

from collections.abc import Iterator

import numpy as np

from reportgen.analysis.core.causes.savings import is_cprofile, node_costs, profiler_tick_s
from reportgen.analysis.core.causes.sites import site_of
from reportgen.analysis.core.ownership import is_nameless, ownership
from reportgen.analysis.core.prose import Name
from reportgen.analysis.findings.finding import (
    ALL_CODE,
    Evidence,
    Finding,
    is_python,
    severity_of,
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
# Well-structured code loses less to its calls, and the estimate is rough.
_MIN_PROMISED_SHARE = 0.35
# What a call of a Python function costs without a profiler, beside the cheapest call under it.
_TICKS_PER_CALL = 0.55
_CORRECTED_NOTE = "The share is that of making the calls, without the profiler's own cost."
_TRACED_NOTE = "The profiler adds its own cost to every call, so their share is smaller without it."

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
    values, tree = analysis.by_function[TIME], analysis.tree
    waits = analysis.run.functions_of(*WAITING_OPS, *MPI_OPS)[values.index]
    is_tiny = (values["calls"] >= MIN_CALLS) & (values["total"] <= MAX_CALL_S * values["calls"])
    is_corrected = is_cprofile(analysis)
    if is_corrected:
        # The program can inline its own functions, but no built-in one and no generator's step.
        is_own = ownership(analysis).is_own[values.index]
        is_tiny &= is_own & [not is_nameless(analysis.name_of(one)) for one in values.index]
    tiny, costs = values[is_tiny & ~waits], node_costs(analysis)
    if tiny.empty or not costs.value.sum():
        return
    nodes = np.isin(tree.function, tiny.index)
    share = float(costs.value[nodes].sum() / costs.value.sum())
    saved = float(costs.share[nodes].sum()) / 2
    if is_corrected:
        calling = _TICKS_PER_CALL * profiler_tick_s(analysis) * tiny["calls"].sum()
        share = saved = min(share, calling / costs.value.sum())
    threshold = TINY_CALLS.threshold(thresholds)
    if share < threshold or saved < _MIN_GAIN_SHARE:
        return
    # In a trace, nothing tells the calls' cost from the tracer's.
    gain = saved * (costs.length_s or 0) if is_corrected and saved >= _MIN_PROMISED_SHARE else None
    function, top = int(tiny.index[0]), tiny.iloc[0]
    name, calls = Name(analysis.name_of(function)), format_count(tiny["calls"].sum(), "tiny call")
    others = f" and {format_count(len(tiny) - 1, 'other function')}" if len(tiny) > 1 else ""
    loop = site_of(analysis, function).looping_caller if is_corrected else None
    yield Finding(
        id=TINY_CALLS.id,
        severity=severity_of(analysis, gain) if gain else "low",
        title=(f"{calls} of ", name, f"{others} take {percent(share)} of the time"),
        value=share,
        threshold=threshold,
        measured=(
            name,
            f" is called {format_count(top['calls'], 'time')}, "
            f"for {seconds(top['total'] / top['calls'])} each. ",
            _CORRECTED_NOTE if is_corrected else _TRACED_NOTE,
        ),
        place=f"{name}, called in a loop in {loop.name}" if loop else name,
        next_step=("Work on batches instead of single items, or inline these calls.",),
        evidence=Evidence(
            "hotspots",
            "See the call counts",
            {"group": "function", "hotspots.sort": "-calls"} | ALL_CODE,
        ),
        gain_s=gain,
        assumption="if these functions were inlined",
        problem=("The program makes a great many tiny calls",),
        remedy=("making fewer",),
        sample=_PYTHON_SAMPLE if is_python(analysis, function) else _SAMPLE,
    )


TINY_CALLS = RunRule(
    id="tiny_calls",
    default_threshold=0.1,
    looks_for="very many tiny calls",
    description=(
        "Functions that are called 10,000 times or more, for at most 5 µs each, take 10 % of the "
        "time. Under cProfile, only the cost of calling the program's own functions counts."
    ),
    check=tiny_calls,
    has_data=has_functions_or_kernels,
)
