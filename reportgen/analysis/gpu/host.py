"""What the host was doing while a device was idle. It is found by probing, so it is an estimate."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from reportgen.analysis.analysed import Analysed, shared
from reportgen.analysis.gpu.boards import boards
from reportgen.analysis.gpu.gaps import Cause, Gaps
from reportgen.analysis.gpu.numbered import families
from reportgen.analysis.kernels.work import device_work
from reportgen.model.ccl import PYTORCH_STEP
from reportgen.model.columns import Array, column, follow
from reportgen.model.nesting import span_at
from reportgen.model.schema import NONE

_PROBES = 2000
_DEEPEST = 200
_EXPLAINS, _WORTH_NAMING = 0.5, 0.2
# A function with this much of its share in one callee only passes the time on.
_PASSED_ON = 0.9


@dataclass(frozen=True)
class Doing:
    # By function, the innermost first: the share of the probes that were inside it.
    shares: dict[str, float]
    wrappers: frozenset[str]
    untraced: float

    @property
    def cause(self) -> str | None:
        """The most specific function that covers most of the time."""
        covering = [function for function, share in self.shares.items() if share >= _EXPLAINS]
        return min(covering, key=lambda function: round(self.shares[function], 2), default=None)

    @property
    def largest(self) -> str | None:
        """Where there is no cause: the function with the largest share, unless that is slight."""
        notable = [function for function, share in self.shares.items() if share >= _WORTH_NAMING]
        return max(notable, key=self.shares.__getitem__, default=None)


@shared
def busiest_threads(analysed: Analysed) -> dict[int, int]:
    """By process: the thread that spends the most time working."""
    load = analysed.work.groupby("track")["self"].sum().sort_values(kind="stable")
    threads = load.index.to_numpy(np.int64)
    return dict(zip(analysed.tracks["process"].to_numpy()[threads], threads.tolist(), strict=True))


def _sampled_stacks(analysed: Analysed, thread: Array, time: Array) -> Array:
    """The stack of the next sample, if the thread was running until then."""
    samples, found = analysed.run["samples"], np.full(len(time), NONE)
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


def nodes_at(analysed: Analysed, time: Array, entry: Array) -> Array:
    """Where the thread was that would launch this work, or else its process's busiest thread."""
    work, spans = device_work(analysed), analysed.run["spans"]
    launch, busiest = work.launch[entry], busiest_threads(analysed)
    processes = analysed.tracks["process"].to_numpy()[work.device[entry]].tolist()
    main = np.array([busiest.get(process, NONE) for process in processes])
    launcher = np.where(launch == NONE, main, column(spans, "track")[launch])
    of_launcher, of_main = np.split(
        span_at(spans, np.append(launcher, main), np.append(time, time)), 2
    )
    span = np.where(of_launcher == NONE, of_main, of_launcher)
    stack = np.where(span == NONE, NONE, column(spans, "stack")[span])
    if len(analysed.run["samples"]) and (untraced := stack == NONE).any():
        stack[untraced] = _sampled_stacks(analysed, launcher[untraced], time[untraced])
    return follow(stack, analysed.tree.node_of_stack)


@shared
def _enclosing(analysed: Analysed) -> frozenset[str]:
    """Functions such as `main`, of which one call holds all launches for the busiest GPU."""
    launch = device_work(analysed).launch[boards(analysed)[0].occupancy.rows]
    if not len(launch := launch[launch != NONE]):
        return frozenset()
    spans, names, found = analysed.run["spans"], families(analysed).names, set()
    start, duration, parent = (column(spans, key) for key in ("start", "duration", "parent"))
    span, last = parent[launch[start[launch].argmin()]], start[launch].max()
    while span != NONE:
        if start[span] + duration[span] >= last:
            found.add(names[analysed.run.span_functions[span]])
        span = parent[span]
    return frozenset(found)


def says_nothing(analysed: Analysed, name: str) -> bool:
    """Whether the host is in this function all along, so that it explains no gap."""
    return name.startswith(PYTORCH_STEP) or name in _enclosing(analysed)


def _path(analysed: Analysed, node: int) -> list[str]:
    """The distinct functions of a call path that tell something, the innermost first."""
    tree, names, path = analysed.tree, families(analysed).names, list[str]()
    while node != NONE and len(path) < _DEEPEST:
        path.append(names[tree.function[node]])
        node = tree.parent[node]
    return [name for name in dict.fromkeys(path) if not says_nothing(analysed, name)]


def doing_at(analysed: Analysed, nodes: Array) -> Doing:
    inside, calls = Counter[str](), Counter[tuple[str, str]]()
    depth, untraced = dict[str, int](), 0
    for node, count in Counter(nodes.tolist()).items():
        path = _path(analysed, node)
        untraced += 0 if path else count
        for place, function in enumerate(path):
            inside[function] += count
            depth[function] = max(depth.get(function, 0), len(path) - place)
            if place:
                calls[function, path[place - 1]] += count
    wrappers = {caller for (caller, _), n in calls.items() if n >= _PASSED_ON * inside[caller]}
    innermost_first = sorted(inside, key=lambda function: -depth[function])
    shares = {function: inside[function] / len(nodes) for function in innermost_first}
    return Doing(shares, frozenset(wrappers), untraced / len(nodes))


def doing_in(analysed: Analysed, gaps: Gaps) -> Doing:
    if not len(gaps.start):
        return Doing({}, frozenset(), 0)
    return doing_at(analysed, nodes_at(analysed, *probes_in(gaps, _PROBES)))


@shared
def doing_while_idle(analysed: Analysed) -> Doing | None:
    """For the busiest GPU."""
    return doing_in(analysed, found[0].gaps) if (found := boards(analysed)) else None


@shared
def without_work(analysed: Analysed) -> Gaps:
    """The time before the busiest GPU's first work, and that after its last."""
    device, (first, last) = boards(analysed)[0].occupancy, analysed.run.extent or (0, 0)
    start, end = np.array([[first, device.last], [device.first, last]])
    both = Gaps(start, end, device.rows[[0, -1]], np.full(2, Cause.HOST_WAIT))
    return both.only(end > start)


def _own_time_in(analysed: Analysed, gaps: Gaps, function: int) -> float:
    if not len(gaps.start):
        return 0.0
    nodes = nodes_at(analysed, *probes_in(gaps, _PROBES))
    return gaps.total_s * float(np.mean(follow(nodes, analysed.tree.function) == function))


def own_time_while_idle(analysed: Analysed, function: int) -> float:
    """The seconds in a function's own code in which the busiest GPU has nothing to do."""
    idle = (boards(analysed)[0].gaps, without_work(analysed))
    return sum(_own_time_in(analysed, gaps, function) for gaps in idle)


def start_up_s(analysed: Analysed, function: int) -> float | None:
    """The time until the busiest GPU's first work, if this function holds it up mostly then."""
    outside = without_work(analysed)
    before = outside.only(outside.start < boards(analysed)[0].occupancy.first)
    own_s = _own_time_in(analysed, before, function)
    return before.total_s if own_s > _EXPLAINS * own_time_while_idle(analysed, function) else None
