"""Runs that the profiler saw too little of, or slowed down too much."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from reportgen.analysis.core.causes.savings import is_cprofile, node_costs
from reportgen.analysis.core.prose import Name
from reportgen.analysis.core.run_identity import fact_values
from reportgen.analysis.findings.finding import (
    ALL_CODE,
    Basis,
    Doubt,
    Evidence,
    Finding,
    run_length_s,
)
from reportgen.analysis.findings.rule import RunRule
from reportgen.analysis.findings.thresholds import DEFAULT_THRESHOLDS, Thresholds
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.model.labels import parse_size_label
from reportgen.model.operations import MPI_OPS, OPENMP_OPS, WAITING_OPS, Op
from reportgen.model.profile import SAMPLES, TIME
from reportgen.model.schema import FactGroup
from reportgen.units import format_count, percent, seconds

# At 95 % confidence, a share of n samples is right within this divided by the root of n.
_MARGIN_OF_ONE_SAMPLE = 0.98
_ADVISED_SAMPLES = 1000
_HIGH_MARGIN = 0.2

_MIN_FREQUENT_CALLS = 10_000
# A call's two events cost a tracer about this much. Half of that falls inside the call.
_TRACER_CALL_S = 200e-9
_HIGH_OVERHEAD = 0.6
_FILTER_SAMPLE = """\
scorep-score -g profile.cubex    # Score-P: proposes a filter for SCOREP_FILTERING_FILE
cc -finstrument-functions -finstrument-functions-exclude-function-list=NAME app.c    # GCC"""


def _sample_count(analysis: RunAnalysis) -> int | None:
    """None unless the shares of functions rest on a known number of samples."""
    metric, tree = analysis.primary, analysis.tree
    # Every event of a tracepoint is recorded, so that a few of them are no sample.
    if metric is None or not analysis.measures_work:
        return None
    if metric == TIME:
        # A trace whose gaps were filled in from samples states their number.
        stated = fact_values(analysis.run, FactGroup.SESSION, "Samples")
        is_joined = stated and analysis.run.sampled_functions.any()
        return parse_size_label(min(stated)) if is_joined else None
    if SAMPLES not in tree.values:
        return None
    if analysis.running_samples is not None:
        return analysis.running_samples or None
    counts = tree.summed(SAMPLES, "self")[~tree.is_of(Op.IDLE)]
    # Fractions are weights in some other unit.
    return None if (counts % 1).any() else max(int(counts.sum()), 0) or None


def few_samples(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    if not (count := _sample_count(analysis)):
        return
    margin, threshold = _MARGIN_OF_ONE_SAMPLE / math.sqrt(count), FEW_SAMPLES.threshold(thresholds)
    if margin < threshold:
        return
    which = "" if analysis.running_samples is None else " in which a thread ran"
    samples = format_count(count, "sample") + which
    is_traced = analysis.primary == TIME
    spoiled = {Basis.SHARES} if is_traced else {Basis.SHARES, Basis.WAITS, Basis.WORKER_TIMES}
    factor = math.ceil(_ADVISED_SAMPLES / count)
    yield Finding(
        id=FEW_SAMPLES.id,
        severity="low" if is_traced else "high" if margin >= _HIGH_MARGIN else "medium",
        title=(f"Too few samples: the profile has only {count}{which}",),
        value=margin,
        threshold=threshold,
        measured=(
            f"With {samples}, a function's share can be off by {min(margin, 1) * 100:.0f} "
            "percentage points, and a function can be missing altogether.",
        ),
        place="samples",
        next_step=(
            f"Collect about {_ADVISED_SAMPLES:,} samples: give the program {factor:,} times as "
            "much work, or sample more often, as with the option --rate of reportgen record.",
        ),
        evidence=Evidence("hotspots", "See the samples"),
        problem=(f"With only {samples}, the shares of functions are rough",),
        doubt=Doubt(frozenset(spoiled), samples=count),
    )


FEW_SAMPLES = RunRule(
    id="few_samples",
    default_threshold=0.14,
    looks_for="too few samples",
    description=(
        "A share can be off by 14 % of the whole, at 95 % confidence. That is the case with fewer "
        "than 50 samples."
    ),
    check=few_samples,
    has_data=lambda analysis: _sample_count(analysis) is not None,
)


def _frequent_functions(analysis: RunAnalysis) -> pd.DataFrame:
    """The most often called first. Polling is left out: it would only have waited less often."""
    rows = analysis.by_function[TIME]
    polls = analysis.run.functions_of(*WAITING_OPS, *MPI_OPS, *OPENMP_OPS)
    rows = rows[(rows["calls"] >= _MIN_FREQUENT_CALLS) & (rows["self"] > 0) & ~polls[rows.index]]
    return rows.sort_values("calls", ascending=False, kind="stable")


def tracing_overhead(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    if analysis.primary != TIME or (frequent := _frequent_functions(analysis)).empty:
        return
    tree, calls = analysis.tree, float(frequent["calls"].sum())
    own = tree.summed(TIME, "self").clip(0) * ~tree.is_of(Op.IDLE)
    # Findings allow for cProfile's cost, so none needs to be held back for it.
    if is_corrected := is_cprofile(analysis):
        cost, whole = float(own.sum() - node_costs(analysis).value.sum()), float(own.sum())
    else:
        shortest = float((frequent["self"] / frequent["calls"]).min())
        # The other half of a call's cost falls to its caller.
        is_frequent = np.isin(tree.function, frequent.index)
        cost = min(calls * min(2 * shortest, _TRACER_CALL_S), 2 * float(own[is_frequent].sum()))
        whole = float(own[~tree.is_of(*WAITING_OPS, *MPI_OPS)].sum())
    counted = float(analysis.by_function[TIME]["calls"].sum()) if is_corrected else calls
    threshold = TRACING_OVERHEAD.threshold(thresholds) * (2 if is_corrected else 1)
    if not whole or (share := min(cost / whole, 1)) < threshold:
        return
    top, name = frequent.iloc[0], Name(analysis.name_of(int(frequent.index[0])))
    amount = f"about {percent(share)}" if share < 0.9 else "nearly all"
    step = (
        "Confirm the shares with a sampling profiler: reportgen record --tool py-spy."
        if is_corrected
        else "Filter the functions that are this short out of the instrumentation, or use a "
        "sampling profiler, and record again."
    )
    yield Finding(
        id=TRACING_OVERHEAD.id,
        severity="high" if share >= _HIGH_OVERHEAD else "medium",
        title=(f"Tracing overhead: the profiler itself took {amount} of the time",),
        value=share,
        threshold=threshold,
        measured=(
            name,
            f" is called {format_count(top['calls'], 'time')}, for "
            f"{seconds(top['self'] / top['calls'])} each. The profiler adds its own cost to each "
            "call, so such functions and their callers look far costlier than they are. "
            f"The overhead is an estimate, at about {seconds(cost / counted)} a call.",
        ),
        place=name,
        next_step=(step,),
        evidence=Evidence(
            "hotspots",
            "See the call counts",
            {"group": "function", "hotspots.sort": "-calls"} | ALL_CODE,
        ),
        problem=(f"The profiler's overhead is {amount} of the time, and inflates short functions",),
        sample="" if is_corrected else _FILTER_SAMPLE,
        doubt=Doubt(
            frozenset(() if is_corrected else (Basis.CALL_TIMES, Basis.WAITS, Basis.WORKER_TIMES)),
            explains_s=share * run_length_s(analysis),
        ),
    )


TRACING_OVERHEAD = RunRule(
    id="tracing_overhead",
    default_threshold=0.3,
    looks_for="the profiler's overhead",
    description=(
        "The estimated cost of recording the calls is 30 % of the working time. Under cProfile, "
        "whose cost the findings allow for, it is twice that."
    ),
    check=tracing_overhead,
    has_data=lambda analysis: analysis.primary == TIME,
)
