"""One function that takes much of the work. That is no flaw, so it gets no saving."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from reportgen.analysis.core.charges import (
    as_subject,
    charged_by_thread,
    charged_functions,
    charged_work,
    definition_place,
    describe_callees,
    is_traced,
    place_of,
)
from reportgen.analysis.core.ownership import ownership
from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.findings.finding import (
    ALL_CODE,
    Evidence,
    Finding,
    run_length_s,
    severity_of,
    wall_clock_gain,
)
from reportgen.analysis.findings.rule import RunRule, has_functions_or_kernels
from reportgen.analysis.findings.thresholds import DEFAULT_THRESHOLDS, Thresholds
from reportgen.analysis.registry import excluded_from_work
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics import parallel
from reportgen.analysis.topics.source import has_lines, has_text
from reportgen.model.applied_options import has_source_diagnostics, is_redacted
from reportgen.model.ccl import PYTORCH_STEP
from reportgen.model.columns import Array
from reportgen.model.operations import Op, classify_kernel
from reportgen.model.profile import SAMPLES
from reportgen.model.runtimes.pseudo_frames import is_placeholder
from reportgen.model.schema import NONE
from reportgen.units import format_count, format_value, percent, seconds

# With few functions a large share is no surprise: it must also stand out from the runner-up.
_MIN_LEAD_FACTOR, _MANY_FUNCTIONS = 1.5, 5
_MIN_SAMPLES, _MIN_RUN_SHARE = 30, 0.1
# With devices this busy, faster host code does not end the run sooner.
DEVICE_BOUND = 0.8

_LAUNCH_STEP = "Launch fewer, larger pieces of work: fuse operators or use graphs."
_RUNTIME_STEP = (
    "Make this call once and reuse its result, such as a buffer or a stream. If it is the first "
    "runtime call, its time is the device's start-up: leave that out with --window."
)
_DRIVER_STEP = (
    "The device's runtime makes these system calls, so look at the runtime calls that take long. "
    "The first one includes the device's start-up: leave that out with --window."
)
_SPAN_STEP = (
    "No span inside it explains this time, which may also be a wait that the trace does not name. "
    "To see more, add spans to it or sample it."
)
_SOURCE_STEP = "Add --source-root, so that the causes that only its source shows are looked for."
_KERNEL_STEP = (
    "Profile this kernel alone (Nsight Compute, rocprof-compute) to see whether memory or "
    "arithmetic limits it."
)


def _dominates(values: Array, threshold: float) -> bool:
    """`values` are sorted, the largest first."""
    whole = values.sum()
    if len(values) < 2 or not values[0] or values[0] < threshold * whole:
        return False
    many = np.count_nonzero(values >= 0.01 * whole) >= _MANY_FUNCTIONS
    return bool(many or values[0] >= _MIN_LEAD_FACTOR * values[1])


def dominant_hotspot(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    threshold = DOMINANT_HOTSPOT.threshold(thresholds)
    if analysis.measures_waiting:
        from reportgen.analysis.core.findings.blocking_profile import longest_waiter

        yield from longest_waiter(analysis, DOMINANT_HOTSPOT.id, threshold)
        return
    devices = len(analysis.devices)
    busy = device_busy_share(analysis)
    if busy < DEVICE_BOUND:
        yield from _check_host_hotspot(analysis, busy, threshold)
    if devices:
        yield from _check_device_hotspot(analysis, devices, DOMINANT_KERNEL.threshold(thresholds))


DOMINANT_HOTSPOT = RunRule(
    id="dominant_hotspot",
    default_threshold=0.4,
    looks_for="a dominant hotspot",
    description=(
        "One function has 40 % of the work, with the foreign code that it calls, and 1.5 times as "
        "much as the next unless five or more functions share the work. It is not reported if the "
        "GPUs are 80 % busy."
    ),
    check=dominant_hotspot,
    has_data=has_functions_or_kernels,
)
DOMINANT_KERNEL = RunRule(
    id="dominant_kernel",
    default_threshold=0.4,
    looks_for="a dominant hotspot",
    description=(
        "One compute kernel has 40 % of the kernel time, and 1.5 times as much as the next unless "
        "five or more kernels share that time."
    ),
    check=dominant_hotspot,
    has_data=has_functions_or_kernels,
)


def device_busy_share(analysis: RunAnalysis) -> float:
    if not analysis.devices:
        return 0
    from reportgen.analysis.topics.gpu.physical_devices import utilisation

    return utilisation(analysis) or 0


def _time_beside_devices(analysis: RunAnalysis, function: int, time_s: float) -> float:
    """Host time that a device works through anyway costs the run nothing."""
    from reportgen.analysis.topics.gpu.host_activity import (
        is_enclosing_function,
        own_time_while_idle,
    )

    if is_enclosing_function(analysis, analysis.name_of(function)):
        return 0
    return min(time_s, own_time_while_idle(analysis, function))


def _is_worth_reporting(analysis: RunAnalysis, time_s: float | None) -> bool:
    return time_s is None or time_s >= _MIN_RUN_SHARE * run_length_s(analysis)


def _check_host_hotspot(
    analysis: RunAnalysis, device_busy: float, threshold: float
) -> Iterator[Finding]:
    metric, run = analysis.primary, analysis.run
    if metric is None or not analysis.measures_work:
        return
    if metric.sampled and 0 < len(run["samples"]) < _MIN_SAMPLES:
        return
    if is_traced(analysis) and len(run["presents"]):
        # The spans of a program that draws are its engine's, and the frames tell what matters.
        return
    own = charged_work(analysis)
    callers_only = [0.0] if len(analysis.by_function[metric]) > len(own) else []
    if not _dominates(np.append(own, callers_only), threshold) or (
        metric == SAMPLES and own.sum() < _MIN_SAMPLES
    ):
        return
    function = int(own.index[0])
    time_s = wall_clock_gain(analysis, charged_by_thread(analysis, function).max())
    if time_s and device_busy:
        time_s = _time_beside_devices(analysis, function, time_s)
    about, name = analysis.functions.iloc[function], Name(analysis.name_of(function))
    if about["unresolved"] or is_placeholder(name) or not _is_worth_reporting(analysis, time_s):
        return
    if parallel.stands_for_untraced_code(analysis, function) or name.startswith(PYTORCH_STEP):
        return
    if device_busy and about["op"] == Op.DEVICE_API and "Memcpy" in name:
        # Such a call waits for the device's earlier work. Slow copies have findings of their own.
        return
    share, noun = own.iloc[0] / own.sum(), analysis.noun(metric)
    whole = analysis.by_function[metric]["self"].sum()
    scope = noun if own.sum() > 0.995 * whole else f"{noun} outside {_excluded_time_noun(analysis)}"
    values = f"{format_value(own.iloc[0], metric.unit)} of {format_value(own.sum(), metric.unit)}"
    if (overall := format_value(whole, metric.unit)) != format_value(own.sum(), metric.unit):
        values += f" outside {_excluded_time_noun(analysis)} ({overall} in all)"
    place, callees = place_of(analysis, function), describe_callees(analysis, function)
    where = place.label if place else about["module"]
    view = {} if ownership(analysis).is_own[function] else ALL_CODE
    finding = Finding(
        id=DOMINANT_HOTSPOT.id,
        severity="low",
        title=(
            *as_subject(name, definition_place(analysis, function)),
            f" takes {percent(share)} of the {scope}",
        ),
        value=share,
        threshold=threshold,
        measured=(
            f"It accounts for {values}",
            *callees,
            ".",
            *_describe_main_caller(analysis, function),
        ),
        place=f"{name} in {where}" if where else name,
        next_step=_next_step(analysis, function),
        evidence=Evidence(
            "functions", "See who calls it", {"graph": "icicle", "flame": name[:200]} | view
        ),
        function=name,
        cost_s=time_s,
    )
    if time_s and (about["op"] == Op.DEVICE_API or _is_driver_call(analysis, function)):
        finding = _with_device_advice(analysis, finding, function, time_s / 2)
    if has_lines(analysis) and not callees:
        from reportgen.analysis.topics.source.hot_lines import with_hot_line

        finding = with_hot_line(analysis, finding, function)
    yield finding


def _with_device_advice(
    analysis: RunAnalysis, finding: Finding, function: int, gain: float
) -> Finding:
    """Time in a device's runtime is overhead, whatever the program computes."""
    is_setup, is_driver = _is_setup_call(analysis, function), _is_driver_call(analysis, function)
    name = Name(analysis.name_of(function))
    problem: Prose = ("The host spends much of the run in ", name)
    remedy: Prose = ("halving that",)
    if analysis.devices and (is_setup or is_driver):
        from reportgen.analysis.topics.gpu.host_activity import start_up_s

        if start_up := start_up_s(analysis, function):
            window = f"--window {math.floor(start_up * 1000)}ms:100%"
            problem = ("The device's start-up hides the rest of the run, so add ", Name(window))
            remedy = ()
    return replace(
        finding,
        severity=severity_of(analysis, gain),
        next_step=(_RUNTIME_STEP if is_setup else _DRIVER_STEP if is_driver else _LAUNCH_STEP,),
        gain_s=gain,
        assumption="if half of this time went, on the thread that spends most in it",
        problem=problem,
        remedy=remedy,
    )


def _excluded_time_noun(analysis: RunAnalysis) -> str:
    excluded = excluded_from_work(analysis)
    return f"{excluded} and waits" if excluded else "waits"


def _is_setup_call(analysis: RunAnalysis, function: int) -> bool:
    """Whether this is a call of a device's runtime that launches no work."""
    is_launch = re.search("launch|enqueue", analysis.name_of(function), re.I)
    return bool(analysis.functions["op"].iat[function] == Op.DEVICE_API and not is_launch)


def _is_driver_call(analysis: RunAnalysis, function: int) -> bool:
    """Whether this is a system call that mostly a device's runtime makes."""
    if analysis.functions["op"].iat[function] != Op.SYSTEM:
        return False
    tree = analysis.tree
    assert analysis.primary is not None
    own = tree.summed(analysis.primary, "self") * (tree.function == function)
    below_runtime = (tree.parent != NONE) & tree.is_of(Op.DEVICE_API)[tree.parent]
    return bool(2 * own[below_runtime].sum() > own.sum())


def _next_step(analysis: RunAnalysis, function: int) -> Prose:
    """No cause is known, so there is no advice but how to see more."""
    if is_traced(analysis):
        return (_SPAN_STEP,)
    can_have_source = not (has_source_diagnostics(analysis.run) or is_redacted(analysis.run))
    if can_have_source and not has_text(analysis) and ownership(analysis).is_own[function]:
        return (_SOURCE_STEP,)
    return ()


def _describe_main_caller(analysis: RunAnalysis, function: int) -> Prose:
    tree = analysis.tree
    assert analysis.primary is not None
    nodes = np.flatnonzero((tree.function == function) & tree.is_outermost)
    total = tree.summed(analysis.primary, "total")
    called = nodes[tree.parent[nodes] != NONE]
    if not len(called) or not total[called].sum():
        return ()
    by_caller = np.bincount(charged_functions(analysis)[tree.parent[called]], total[called])
    share = by_caller.max() / total[nodes].sum()
    caller = Name(analysis.name_of(int(by_caller.argmax())))
    is_own = ownership(analysis).is_own
    is_start = is_own[function] and not is_own[by_caller.argmax()] and not is_traced(analysis)
    if is_start or caller.startswith("__libc_start") or by_caller.argmax() == function:
        # Of any function but the first, that means a lost frame.
        return ()
    if share > 0.995:
        return (" It is called from ", caller, ".")
    return (f" {percent(share)} of its cost comes through calls from ", caller, ".")


def _check_device_hotspot(
    analysis: RunAnalysis, device_count: int, threshold: float
) -> Iterator[Finding]:
    from reportgen.analysis.topics.gpu.kernels.totals import (
        kernel_times,
        kernels_table,
        running_time_s,
    )

    times = kernel_times(analysis)["time_s"].to_numpy()
    if not _dominates(times, threshold):
        return
    kernels = kernels_table(analysis)
    top = kernels.iloc[0]
    time_s = running_time_s(analysis, top["name"]) / device_count
    # A collective's time is mostly waiting for other ranks, which has findings of its own.
    if (
        not _is_worth_reporting(analysis, time_s)
        or classify_kernel(top["name"]) == Op.COMMUNICATION_KERNEL
    ):
        return
    name, share = Name(top["name"]), top["time_s"] / kernels["time_s"].sum()
    yield Finding(
        id=DOMINANT_KERNEL.id,
        severity="low",
        title=("The kernel ", name, f" takes {percent(share)} of the kernel time"),
        value=share,
        threshold=threshold,
        measured=(
            f"{format_count(top['calls'], 'launch', 'launches')} "
            f"took {seconds(top['time_s'])} in all.",
        ),
        place=name,
        next_step=(_KERNEL_STEP,),
        evidence=Evidence("kernels", "See the kernels"),
        cost_s=time_s,
    )
