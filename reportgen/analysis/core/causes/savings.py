"""What each node of the call tree costs the run, as a share and in seconds on the clock."""

from dataclasses import dataclass

import numpy as np

from reportgen.analysis.core.ownership import ownership
from reportgen.analysis.findings.finding import run_length_s, wall_clock_gain
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.model.columns import Array, column, follow
from reportgen.model.operations import Op
from reportgen.model.profile import TIME, unit_divisor
from reportgen.model.schema import NONE, NS_PER_S

# Samples share out slices of the run that are this many of their periods long, and at least so long
# that a thread which is ready to run gets a core in each.
_PERIODS_PER_SLICE, _MIN_SLICE_S = 5, 0.04
# A program with this share of its samples in calls that sleep leaves its core of its own accord.
_SLEEPS_OFTEN = 0.005
# The same for a JVM, whose waits are events and in no sample, as a share of the run.
_STALLS_OFTEN = 0.05
_MAX_STRETCH = 5
_GO_WAITS = r"net[./]|time\.Sleep|os/exec\.|database/sql\.|runtime\.(?:netpollblock|selectgo)"

# cProfile's cost for a call is judged from the cheapest function that is called this often.
_MIN_CALIBRATION_CALLS = 1000
_MIN_TICK_S, _USUAL_TICK_S, _MAX_TICK_S = 20e-9, 55e-9, 150e-9
# In multiples of that function's time for a call: what lands in the callee, and in the caller.
# Measured on CPython 3.11, for empty functions, methods and built-in ones.
_IN_CALLEE, _IN_CALLER = 0.85, 2.2
_MIN_REAL_SHARE = 0.15


@dataclass(frozen=True)
class NodeCosts:
    # Self values of the primary metric, without idle time and the profiler's own cost.
    value: Array
    # The share of the run's length that each stands for.
    share: Array
    # None for a profile without times.
    length_s: float | None
    is_corrected: bool


@cached_per_run
def node_costs(analysis: RunAnalysis) -> NodeCosts:
    assert analysis.primary
    tree = analysis.tree
    measured = tree.summed(analysis.primary, "self").clip(0) * ~is_idle(analysis)
    length = run_length_s(analysis) or None
    if is_cprofile(analysis):
        value = np.maximum(measured - _profiler_cost(analysis), _MIN_REAL_SHARE * measured)
        return NodeCosts(value, value / (value.sum() or 1), length, is_corrected=True)
    if length is None:
        return NodeCosts(measured, measured / (measured.sum() or 1), None, is_corrected=False)
    seconds = _seconds_from_timestamps(analysis)
    if seconds is None and takes_turns(analysis):
        seconds = measured * (analysis.seconds_per_unit or 0)
        length = max(length, float(seconds.sum()))
    elif seconds is None:
        seconds = _seconds_from_sums(analysis, measured)
    return NodeCosts(measured, seconds / length, length, is_corrected=False)


def is_idle(analysis: RunAnalysis) -> Array:
    """By node. Time without a core below the program's code is a wait that it asked for."""
    idle: Array = analysis.tree.is_of(Op.IDLE) & (ownership(analysis).own_function == NONE)
    return idle


def _has_python(analysis: RunAnalysis) -> bool:
    return bool(analysis.functions["module"].str.endswith(".py").any())


def is_cprofile(analysis: RunAnalysis) -> bool:
    """Whether the run has the counted calls of a Python profiler, without their paths."""
    if analysis.primary != TIME or not analysis.paths_are_estimated:
        return False
    return bool(_has_python(analysis) and analysis.by_function[TIME]["calls"].notna().any())


def takes_turns(analysis: RunAnalysis) -> bool:
    """Whether the threads are those of one Python process, each sampled only while it ran."""
    if analysis.run.elapsed_s or analysis.primary is None or not _has_python(analysis):
        return False
    if analysis.tracks["process"][analysis.threads].nunique() != 1:
        return False
    own = analysis.tree.summed(analysis.primary, "self")
    return bool(own[analysis.tree.is_of(Op.WAIT, Op.IDLE)].sum() < 0.05 * own.sum())


@cached_per_run
def node_calls(analysis: RunAnalysis) -> Array:
    """NaN where calls were not counted. Estimated paths share a function's calls by their time."""
    assert analysis.primary
    tree = analysis.tree
    if not analysis.paths_are_estimated:
        calls = tree.summed(analysis.primary, "calls")
        return np.where((calls > 0) & ~analysis.run.sampled_functions[tree.function], calls, np.nan)
    totals, count = tree.summed(analysis.primary, "total"), len(analysis.functions)
    counted = analysis.by_function[analysis.primary]["calls"].reindex(range(count)).to_numpy(float)
    whole = np.bincount(tree.function, totals, count)[tree.function]
    shared: Array = counted[tree.function] * totals / np.where(whole > 0, whole, 1)
    return shared


@cached_per_run
def profiler_tick_s(analysis: RunAnalysis) -> float:
    """What cProfile shows for a call that does next to nothing, on the machine that it ran on."""
    rows = analysis.by_function[TIME]
    rows = rows[rows["calls"] >= _MIN_CALIBRATION_CALLS]
    cheapest = float((rows["self"] / rows["calls"]).min()) if len(rows) else np.inf
    return max(cheapest, _MIN_TICK_S) if cheapest <= _MAX_TICK_S else _USUAL_TICK_S


def _profiler_cost(analysis: RunAnalysis) -> Array:
    calls, parent = np.nan_to_num(node_calls(analysis)), analysis.tree.parent
    made = np.bincount(parent[parent != NONE], calls[parent != NONE], len(parent))
    cost: Array = profiler_tick_s(analysis) * (_IN_CALLEE * calls + _IN_CALLER * made)
    return cost


def _stretch(analysis: RunAnalysis) -> float:
    """Unless a program sleeps, its time off the cores grows with its work."""
    tree, names = analysis.tree, analysis.functions["name"]
    rows = tree.values[analysis.metrics[0]]
    # A runtime's compilers and collectors sleep on their threads whatever the program does.
    is_own = ownership(analysis).own_function[rows["node"]] != NONE
    if rows["self"][is_own].any():
        rows = rows[rows["track"].isin(rows["track"][is_own & (rows["self"] > 0)])]
    stalls, spans = analysis.run["stalls"], analysis.run["spans"]
    stalled = column(stalls, "span")[np.isin(column(stalls, "track"), rows["track"])]
    if column(spans, "duration")[stalled].sum() > _STALLS_OFTEN * run_length_s(analysis) * NS_PER_S:
        return 1
    own = np.bincount(rows["node"], rows["self"], len(tree.parent))
    is_asleep = tree.is_of(Op.WAIT, Op.IDLE)
    if names.isin(("runtime.main", "runtime.mcall")).any():
        # Go's scheduler and collector sleep in any program, and goroutines leave no such trace.
        is_asleep = tree.with_callees(names.str.match(_GO_WAITS).to_numpy(bool)[tree.function])
    return 1 if own[is_asleep].sum() > _SLEEPS_OFTEN * own.sum() else _MAX_STRETCH


def _seconds_from_sums(analysis: RunAnalysis, value: Array) -> Array:
    """Threads are taken to run side by side, for as long as the busiest one works."""
    assert analysis.primary
    tree, rows = analysis.tree, analysis.tree.values[analysis.primary]
    works = ~tree.is_of(Op.IDLE, Op.WAIT)[rows["node"]]
    by_thread = np.bincount(rows["track"], rows["self"] * works, 1)
    if not by_thread.sum():
        return value * (analysis.seconds_per_unit or 0)
    busiest = wall_clock_gain(analysis, by_thread.max()) or 0
    if analysis.primary.sampled and analysis.run.elapsed_s:
        busiest = min(busiest * _stretch(analysis), analysis.run.elapsed_s)
    return value * busiest / float(by_thread.sum())


def _seconds_from_timestamps(analysis: RunAnalysis) -> Array | None:
    """The samples of each slice of the run share its length, however many cores they had."""
    metric, tree, samples = analysis.primary, analysis.tree, analysis.run["samples"]
    assert metric
    time = column(samples, "time", NONE)
    rows = analysis.sample_rows(metric) & (time != NONE)
    if not (rows.any() and analysis.seconds_per_unit and analysis.run.elapsed_s):
        return None
    node = follow(column(samples, "stack")[rows], tree.node_of_stack)
    weight = column(samples, "weight", 0)[rows] / unit_divisor(metric) * analysis.seconds_per_unit
    length = max(_MIN_SLICE_S, _PERIODS_PER_SLICE * float(np.median(weight)))
    moment = (time[rows] - time[rows].min()) / NS_PER_S
    numbers, part = np.unique((moment / length).astype(np.int64), return_inverse=True)
    lengths = np.minimum(length, moment.max() + np.median(weight) - numbers * length)
    weight = weight * ~is_idle(analysis)[node]
    busy = np.bincount(part, weight)
    scale = np.minimum(lengths / np.where(busy > 0, busy, np.inf), _stretch(analysis))
    seconds: Array = np.bincount(node, weight * scale[part], len(tree.parent))
    return seconds * min(1, analysis.run.elapsed_s / (seconds.sum() or 1))
