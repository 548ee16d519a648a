"""One function that takes much of the work."""

import math
import re
from collections.abc import Iterator

import numpy as np

from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.findings.finding import (
    MIN_GAIN_SHARE,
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
from reportgen.analysis.topics.source import has_lines
from reportgen.model.ccl import PYTORCH_STEP
from reportgen.model.operations import Op, classify_kernel
from reportgen.model.profile import SAMPLES, TIME
from reportgen.model.runtimes.pseudo_frames import is_placeholder
from reportgen.model.schema import NONE
from reportgen.units import format_count, format_value, percent, seconds

# With few functions a large share is no surprise: it must also stand out from the runner-up.
_MIN_LEAD_FACTOR, _MANY_FUNCTIONS = 1.5, 5
_MIN_SAMPLES = 30
# With devices this busy, faster host code does not end the run sooner.
_DEVICE_BOUND = 0.8

_NEXT_STEPS = {
    Op.MEMORY: "Allocate less often: reuse buffers and reserve capacity up front.",
    Op.IO: "Read and write in larger blocks, or overlap the I/O with computation.",
    Op.SYSTEM: "This is kernel code. Its callers show which system calls or page faults cause it.",
    Op.DEVICE_API: "Launch fewer, larger pieces of work: fuse operators or use graphs.",
    Op.COMMUNICATION: "Check that the ranks arrive together, then send less or less often.",
}
_RUNTIME_STEP = (
    "Make this call once and reuse its result, such as a buffer or a stream. If it is the first "
    "runtime call, its time is the device's start-up: leave that out with --window."
)
_DRIVER_STEP = (
    "The device's runtime makes these system calls, so look at the runtime calls that take long. "
    "The first one includes the device's start-up: leave that out with --window."
)
_KERNEL_STEP = (
    "Profile this kernel alone (Nsight Compute, rocprof-compute) to see whether memory or "
    "arithmetic limits it."
)


def _dominates(values: list[float], threshold: float) -> bool:
    """`values` are sorted, the largest first."""
    whole = sum(values)
    if len(values) < 2 or not values[0] or values[0] < threshold * whole:
        return False
    many = sum(value >= 0.01 * whole for value in values) >= _MANY_FUNCTIONS
    return many or values[0] >= _MIN_LEAD_FACTOR * values[1]


def dominant_hotspot(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    threshold = DOMINANT_HOTSPOT.threshold(thresholds)
    if analysis.measures_waiting:
        from reportgen.analysis.core.findings.blocking_profile import longest_waiter

        yield from longest_waiter(analysis, DOMINANT_HOTSPOT.id, threshold)
        return
    devices = len(analysis.busy_intervals)
    busy = _busy_share(analysis) if devices else 0.0
    if busy < _DEVICE_BOUND:
        yield from _check_host_hotspot(analysis, busy, threshold)
    if devices:
        yield from _check_device_hotspot(analysis, devices, DOMINANT_KERNEL.threshold(thresholds))


DOMINANT_HOTSPOT = RunRule(
    id="dominant_hotspot",
    default_threshold=0.4,
    looks_for="a dominant hotspot",
    description=(
        "One function has 40 % of the work, and 1.5 times as much as the next unless five or more "
        "functions share the work. It is not reported if the GPUs are 80 % busy."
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


def _busy_share(analysis: RunAnalysis) -> float:
    from reportgen.analysis.topics.gpu.physical_devices import utilisation

    return utilisation(analysis) or 0


def _gain_beside_devices(analysis: RunAnalysis, function: int, gain: float) -> float:
    """Host time that a device works through anyway cannot be saved."""
    from reportgen.analysis.topics.gpu.host_activity import (
        is_enclosing_function,
        own_time_while_idle,
    )

    if is_enclosing_function(analysis, analysis.name_of(function)):
        return 0
    return min(gain, own_time_while_idle(analysis, function) / 2)


def _has_parallel_losses(analysis: RunAnalysis) -> bool:
    if not parallel.applies(analysis):
        return False
    from reportgen.analysis.topics.parallel.efficiency import is_efficient

    return not is_efficient(analysis)


def _is_worth_reporting(analysis: RunAnalysis, gain_s: float | None) -> bool:
    return gain_s is None or gain_s >= MIN_GAIN_SHARE * run_length_s(analysis)


def _check_host_hotspot(
    analysis: RunAnalysis, device_busy: float, threshold: float
) -> Iterator[Finding]:
    metric, run = analysis.primary, analysis.run
    if metric is None or not analysis.measures_work:
        return
    if metric.sampled and 0 < len(run["samples"]) < _MIN_SAMPLES:
        return
    work, own = analysis.work, analysis.work_by_function
    callers_only = [0.0] if len(analysis.by_function[metric]) > len(own) else []
    if not _dominates(own.tolist() + callers_only, threshold) or (
        metric == SAMPLES and own.sum() < _MIN_SAMPLES
    ):
        return
    function = int(own.index[0])
    gain = wall_clock_gain(analysis, work.loc[work["function"] == function, "self"].max() / 2)
    if gain and device_busy:
        gain = _gain_beside_devices(analysis, function, gain)
    about, name = analysis.functions.iloc[function], Name(analysis.name_of(function))
    if about["unresolved"] or is_placeholder(name) or not _is_worth_reporting(analysis, gain):
        return
    if parallel.stands_for_untraced_code(analysis, function) or name.startswith(PYTORCH_STEP):
        return
    if device_busy and about["op"] == Op.DEVICE_API and "Memcpy" in name:
        # Such a call waits for the device's earlier work. Slow copies have findings of their own.
        return
    if _has_parallel_losses(analysis):
        # Losses that were measured come before a gain that is only supposed.
        gain = None
    share, noun = own.iloc[0] / own.sum(), analysis.noun(metric)
    whole = analysis.by_function[metric]["self"].sum()
    scope = noun if own.sum() > 0.995 * whole else f"{noun} outside {_excluded_time_noun(analysis)}"
    values = f"{format_value(own.iloc[0], metric.unit)} of {format_value(own.sum(), metric.unit)}"
    finding = Finding(
        id=DOMINANT_HOTSPOT.id,
        severity=severity_of(analysis, gain),
        title=(name, f" takes {percent(share)} of the {scope}"),
        value=share,
        threshold=threshold,
        measured=(
            f"Its own code accounts for {values}.",
            *_describe_main_caller(analysis, function),
        ),
        place=f"{name} in {about['module']}" if about["module"] else name,
        next_step=(_next_step(analysis, function),),
        evidence=Evidence(
            "functions", "See who calls it", {"graph": "icicle", "flame": name[:200]}
        ),
        gain_s=gain,
        assumption="if it were twice as fast, on the thread that spends most in it",
        advice=_advice(analysis, function, gain) if gain else (),
        blames_allocator=about["op"] == Op.MEMORY,
        function=name,
    )
    if has_lines(analysis):
        from reportgen.analysis.topics.source.hot_lines import with_hot_line

        finding = with_hot_line(analysis, finding, function)
    yield finding


def _advice(analysis: RunAnalysis, function: int, gain: float) -> Prose:
    if analysis.busy_intervals and (
        _is_setup_call(analysis, function) or _is_driver_call(analysis, function)
    ):
        from reportgen.analysis.topics.gpu.host_activity import start_up_s

        if start_up := start_up_s(analysis, function):
            window = f"--window {math.floor(start_up * 1000)}ms:100%"
            return ("To judge the run without the device's start-up, add ", Name(window), ".")
    name = Name(analysis.name_of(function))
    return ("Start with ", name, f": twice as fast, it would save about {seconds(gain)}.")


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


def _next_step(analysis: RunAnalysis, function: int) -> str:
    op = Op(analysis.functions["op"].iat[function])
    if _is_setup_call(analysis, function):
        return _RUNTIME_STEP
    if _is_driver_call(analysis, function):
        return _DRIVER_STEP
    if op in _NEXT_STEPS:
        return _NEXT_STEPS[op]
    if analysis.primary == TIME and not analysis.paths_are_estimated:
        return (
            "No span inside it explains this time, which may also be a wait that the trace does "
            "not name. Add spans to it or sample it, then make that part cheaper or run it less "
            "often."
        )
    return (
        "Call it less often (cache results, hoist it out of loops), then make each call cheaper "
        "with a better algorithm or data layout."
    )


def _describe_main_caller(analysis: RunAnalysis, function: int) -> Prose:
    tree = analysis.tree
    assert analysis.primary is not None
    nodes = np.flatnonzero((tree.function == function) & tree.is_outermost)
    total = tree.summed(analysis.primary, "total")
    called = nodes[tree.parent[nodes] != NONE]
    if not len(called) or not total[called].sum():
        return ()
    by_caller = np.bincount(tree.function[tree.parent[called]], total[called])
    share = by_caller.max() / total[nodes].sum()
    caller = Name(analysis.name_of(int(by_caller.argmax())))
    if caller.startswith("__libc_start"):
        # Of any function but main, that means a lost frame.
        return ()
    if share > 0.995:
        return (" It is called from ", caller, ".")
    return (f" {percent(share)} of its cost comes through calls from ", caller, ".")


def _check_device_hotspot(
    analysis: RunAnalysis, device_count: int, threshold: float
) -> Iterator[Finding]:
    from reportgen.analysis.topics.gpu.kernels.totals import kernels_table, running_time_s

    kernels = kernels_table(analysis)
    if (
        not len(kernels)
        or not kernels["time_s"].sum()
        or not _dominates(kernels["time_s"].tolist(), threshold)
    ):
        return
    top = kernels.iloc[0]
    gain = running_time_s(analysis, top["name"]) / device_count / 2
    # A collective's time is mostly waiting for other ranks, which has findings of its own.
    if (
        not _is_worth_reporting(analysis, gain)
        or classify_kernel(top["name"]) == Op.COMMUNICATION_KERNEL
    ):
        return
    name, share = Name(top["name"]), top["time_s"] / kernels["time_s"].sum()
    yield Finding(
        id=DOMINANT_KERNEL.id,
        severity=severity_of(analysis, gain),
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
        gain_s=gain,
        assumption="if it were twice as fast and nothing else ran beside it",
        advice=(
            "Start with the kernel ",
            name,
            f": twice as fast, it could save up to {seconds(gain)}.",
        ),
    )
