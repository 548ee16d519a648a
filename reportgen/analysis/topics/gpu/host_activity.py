"""What the host was doing while a device was idle. It is found by probing, so it is an estimate."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.run_shards import RunShard, shard_of
from reportgen.analysis.topics.gpu.gaps import GapCause, Gaps
from reportgen.analysis.topics.gpu.kernels.device_work import device_work
from reportgen.analysis.topics.gpu.numbered_names import name_families
from reportgen.analysis.topics.gpu.physical_devices import busiest_gpu_work, physical_devices
from reportgen.model.ccl import PYTORCH_STEP
from reportgen.model.columns import (
    Array,
    add_up,
    column,
    distinct_with_inverse,
    first_rows,
    follow,
    group_starts,
    joint_key,
)
from reportgen.model.nesting import span_at
from reportgen.model.schema import NONE

_PROBES = 2000
_MAX_PATH_DEPTH = 200
_MIN_CAUSE_SHARE, _MIN_NAMED_SHARE = 0.5, 0.2
# A function with this much of its share in one callee only passes the time on.
_MIN_WRAPPER_SHARE = 0.9


@dataclass(frozen=True)
class HostActivity:
    # By function, the innermost first: the share of the probes that were inside it.
    shares: dict[str, float]
    wrappers: frozenset[str]
    untraced: float

    @property
    def cause(self) -> str | None:
        """The most specific function that covers most of the time."""
        covering = [
            function for function, share in self.shares.items() if share >= _MIN_CAUSE_SHARE
        ]
        return min(covering, key=lambda function: round(self.shares[function], 2), default=None)

    @property
    def largest(self) -> str | None:
        """Where there is no cause: the function with the largest share, unless that is slight."""
        notable = [function for function, share in self.shares.items() if share >= _MIN_NAMED_SHARE]
        return max(notable, key=self.shares.__getitem__, default=None)


@cached_per_run
def busiest_threads(analysis: RunAnalysis) -> dict[int, int]:
    """By process: the thread that spends the most time working."""
    load = analysis.work_by_track.sort_values(kind="stable")
    threads = load.index.to_numpy(np.int64)
    return dict(zip(analysis.tracks["process"].to_numpy()[threads], threads.tolist(), strict=True))


def _sampled_stacks(analysis: RunAnalysis, thread: Array, time: Array) -> Array:
    """The stack of the next sample, if the thread was running until then."""
    samples, found = analysis.run["samples"], np.full(len(time), NONE)
    tracks, times = column(samples, "track"), column(samples, "time", NONE)
    for track in np.unique(thread):
        own = np.flatnonzero((tracks == track) & (times != NONE))
        if len(own) > 2:
            own, probes = own[np.argsort(times[own])], np.flatnonzero(thread == track)
            following = own[np.minimum(np.searchsorted(times[own], time[probes]), len(own) - 1)]
            is_near = np.abs(times[following] - time[probes]) <= 2 * np.median(np.diff(times[own]))
            found[probes[is_near]] = column(samples, "stack")[following[is_near]]
    return found


def probes_in(gaps: Gaps, count: int) -> tuple[Array, Array]:
    """Evenly spaced instants of the idle time, and the work that ends the gap of each."""
    passed = np.cumsum(gaps.length)
    idle_time = ((np.arange(count) + 0.5) * (passed[-1] / count)).astype(np.int64)
    gap = np.searchsorted(passed, idle_time, "right")
    return gaps.end[gap] - (passed[gap] - idle_time), gaps.next[gap]


def _nodes_in(analysis: RunAnalysis, gaps: Gaps) -> Array:
    return nodes_at(shard_of(analysis, gaps.device), *probes_in(gaps, _PROBES))


def nodes_at(shard: RunShard, time: Array, entry: Array) -> Array:
    """Where the thread was that would launch this work, or else its process's busiest thread."""
    analysis, work, spans = shard.analysis, device_work(shard), shard.run["spans"]
    launch, busiest = work.launch[entry], busiest_threads(analysis)
    processes, which = distinct_with_inverse(
        analysis.tracks["process"].to_numpy()[work.device[entry]]
    )
    main = np.array([busiest.get(process, NONE) for process in processes.tolist()], int)[which]
    launcher = np.where(launch == NONE, main, column(spans, "track")[launch])
    span = span_at(spans, launcher, time)
    again = np.flatnonzero((span == NONE) & (main != launcher))
    span[again] = span_at(spans, main[again], time[again])
    stack = np.where(span == NONE, NONE, column(spans, "stack")[span])
    if len(analysis.run["samples"]) and (untraced := stack == NONE).any():
        stack[untraced] = _sampled_stacks(analysis, launcher[untraced], time[untraced])
    return follow(stack, analysis.tree.node_of_stack)


@cached_per_run
def _enclosing_functions(analysis: RunAnalysis) -> frozenset[str]:
    """Functions such as `main`, of which one call holds all launches for the busiest GPU."""
    busiest = busiest_gpu_work(analysis)
    shard = shard_of(analysis, busiest.gaps.device)
    launch = device_work(shard).launch[busiest.occupancy.rows]
    if not len(launch := launch[launch != NONE]):
        return frozenset()
    spans, names, found = shard.run["spans"], name_families(analysis).names, set()
    start, duration, parent = (column(spans, key) for key in ("start", "duration", "parent"))
    span, last = parent[launch[start[launch].argmin()]], start[launch].max()
    while span != NONE:
        if start[span] + duration[span] >= last:
            found.add(names[shard.run.span_functions[span]])
        span = parent[span]
    return frozenset(found)


def is_enclosing_function(analysis: RunAnalysis, name: str) -> bool:
    """Whether the host is in this function all along, so that it explains no gap."""
    return name.startswith(PYTORCH_STEP) or name in _enclosing_functions(analysis)


def _informative_paths(analysis: RunAnalysis, nodes: Array) -> tuple[Array, Array, Array]:
    """The distinct functions that tell something on each node's path, the innermost first.

    Returns for each the position of its node and its number, and the names by number.
    """
    tree, names, steps = analysis.tree, name_families(analysis).names, []
    path = np.arange(len(nodes))
    for _ in range(_MAX_PATH_DEPTH):
        path, nodes = path[nodes != NONE], nodes[nodes != NONE]
        steps.append((path, tree.function[nodes]))
        if not len(nodes := tree.parent[nodes]):
            break
    path, function = map(np.concatenate, zip(*steps, strict=True))
    order = np.argsort(path, kind="stable")
    which, functions = pd.factorize(function[order])
    code, texts = pd.factorize(np.array([names[one] for one in functions.tolist()], object))
    tells = np.array([not is_enclosing_function(analysis, name) for name in texts], bool)
    path, code = path[order], code[which]
    kept = first_rows(pd.factorize(joint_key(path, code))[0])
    kept = kept[tells[code[kept]]]
    return path[kept], code[kept], texts


def host_activity_at(analysis: RunAnalysis, nodes: Array) -> HostActivity:
    which, distinct = pd.factorize(nodes)
    path, code, names = _informative_paths(analysis, distinct)
    count = np.bincount(which)[path]
    inside, depth = np.bincount(code, count, len(names)), np.zeros(len(names), int)
    np.maximum.at(depth, code, np.searchsorted(path, path, "right") - np.arange(len(path)))
    callers = np.flatnonzero(np.diff(path, prepend=NONE) == 0)
    caller, _, calls = add_up([(code[callers], code[callers - 1], count[callers])], 2)
    wrappers = names[caller[calls >= _MIN_WRAPPER_SHARE * inside[caller]]]
    innermost_first = np.argsort(-depth, kind="stable")[: np.count_nonzero(inside)]
    shares = dict(
        zip(names[innermost_first], (inside / len(nodes))[innermost_first].tolist(), strict=True)
    )
    untraced = len(nodes) - int(count[group_starts(path)].sum())
    return HostActivity(shares, frozenset(wrappers), untraced / len(nodes))


def host_activity_in(analysis: RunAnalysis, gaps: Gaps) -> HostActivity:
    if not len(gaps.start):
        return HostActivity({}, frozenset(), 0)
    return host_activity_at(analysis, _nodes_in(analysis, gaps))


@cached_per_run
def host_activity_while_idle(analysis: RunAnalysis) -> HostActivity | None:
    """Return what the host does while the busiest GPU is idle, or None without a GPU."""
    return host_activity_in(analysis, busiest_gpu_work(analysis).gaps) if analysis.devices else None


@cached_per_run
def gaps_outside_work(analysis: RunAnalysis) -> Gaps:
    """The time before the busiest GPU's first work, and that after its last."""
    (device, gaps), (first, last) = busiest_gpu_work(analysis), analysis.run.extent or (0, 0)
    start, end = np.array([[first, device.last], [device.first, last]])
    both = Gaps(gaps.device, start, end, device.rows[[0, -1]], np.full(2, GapCause.HOST_WAIT))
    return both.only(end > start)


def _own_time_in(analysis: RunAnalysis, gaps: Gaps, function: int) -> float:
    if not len(gaps.start):
        return 0.0
    nodes = _nodes_in(analysis, gaps)
    return gaps.total_s * float(np.mean(follow(nodes, analysis.tree.function) == function))


def own_time_while_idle(analysis: RunAnalysis, function: int) -> float:
    """The seconds in a function's own code in which the busiest GPU has nothing to do."""
    idle = (busiest_gpu_work(analysis).gaps, gaps_outside_work(analysis))
    return sum(_own_time_in(analysis, gaps, function) for gaps in idle)


def start_up_s(analysis: RunAnalysis, function: int) -> float | None:
    """The time until the busiest GPU's first work, if this function holds it up mostly then."""
    outside = gaps_outside_work(analysis)
    before = outside.only(outside.start < physical_devices(analysis)[0].first)
    own_s = _own_time_in(analysis, before, function)
    return (
        before.total_s
        if own_s > _MIN_CAUSE_SHARE * own_time_while_idle(analysis, function)
        else None
    )
