"""Call paths estimated from a graph that knows only direct callers.

A function's self time is split among its callers by the time spent in it under each, and so on
upwards, never through a function that is already on the path. All self time is kept: where a
share grows too small to split further, it follows the heaviest caller.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from reportgen.model.builder import RunBuilder
from reportgen.model.schema import NONE

# Shares below this part of the whole are not split, which bounds the number of paths.
_MIN_SPLIT_SHARE = 2e-4
_ROOT = -1


@dataclass(frozen=True)
class GraphNode:
    frame: int
    calls: float
    own: float
    total: float
    # By the caller's position in the list of nodes: its calls, and their total time if known.
    callers: Mapping[int, tuple[float, float | None]]


def _caller_weights(number: int, node: GraphNode) -> list[tuple[float, int]]:
    """Heaviest first. _ROOT stands for calls that came from no recorded function."""
    others = {caller: edge for caller, edge in node.callers.items() if caller != number}
    timed = any(time for _, time in others.values())
    weights = [
        ((time or 0) if timed else calls, caller) for caller, (calls, time) in others.items()
    ]
    direct_calls = node.calls - sum(calls for calls, _ in node.callers.values())
    if direct_calls > 0:
        weights.append((node.total - sum(w for w, _ in weights) if timed else direct_calls, _ROOT))
    return sorted(((max(weight, 1e-9), caller) for weight, caller in weights), reverse=True)


class _CallerGraph:
    def __init__(self, nodes: Sequence[GraphNode]) -> None:
        self.callers = [
            _caller_weights(number, node) or [(1.0, _ROOT)] for number, node in enumerate(nodes)
        ]
        self._callees: dict[int, list[int]] = {}
        for number, callers in enumerate(self.callers):
            for _, caller in callers:
                self._callees.setdefault(caller, []).append(number)
        # For each function, the caller on a shortest way to the root.
        self._towards_root: dict[int, int] = {}
        self._spread(_ROOT)
        for number in sorted(range(len(nodes)), key=lambda number: -nodes[number].total):
            if number not in self._towards_root:
                # A cycle that nothing calls starts at its costliest function.
                self.callers[number].append((1e-9, _ROOT))
                self._towards_root[number] = _ROOT
                self._spread(number)
        # The functions with no cycle above them, and those that only one path leads to.
        self.acyclic, self.unbranched = {_ROOT}, {_ROOT}
        waiting, queue = [len(callers) for callers in self.callers], [_ROOT]
        for caller in queue:
            for callee in self._callees.get(caller, ()):
                waiting[callee] -= 1
                if not waiting[callee]:
                    queue.append(callee)
                    self.acyclic.add(callee)
                    if len(self.callers[callee]) == 1 and caller in self.unbranched:
                        self.unbranched.add(callee)

    def _spread(self, start: int) -> None:
        queue = [start]
        for caller in queue:
            for callee in self._callees.get(caller, ()):
                if callee not in self._towards_root:
                    self._towards_root[callee] = caller
                    queue.append(callee)

    def escape(self, path: tuple[int, ...]) -> tuple[int, ...]:
        """Finish a path that ran into a cycle, by the shortest way from each function out."""
        finished = list(path)
        while (caller := self._towards_root[finished[-1]]) != _ROOT:
            if caller in finished:
                del finished[finished.index(caller) + 1 :]
            else:
                finished.append(caller)
        return tuple(finished)


def estimate_paths(nodes: Sequence[GraphNode], builder: RunBuilder) -> dict[int, dict[int, float]]:
    """By the innermost frame, the self time of each stack."""
    by_leaf: dict[int, dict[int, float]] = defaultdict(dict)
    for (above, number), own in estimate_callers(nodes, builder, range(len(nodes))).items():
        frame = nodes[number].frame
        stack = builder.stack([frame], above)
        by_leaf[frame][stack] = by_leaf[frame].get(stack, 0) + own
    return by_leaf


def estimate_callers(
    nodes: Sequence[GraphNode], builder: RunBuilder, wanted: Iterable[int]
) -> dict[tuple[int, int], float]:
    """Self time of the wanted nodes, by the stack of their callers and their number."""
    graph = _CallerGraph(nodes)
    smallest = _MIN_SPLIT_SHARE * sum(node.own for node in nodes)
    found: dict[tuple[int, int], float] = {}
    heaviest_stacks = {_ROOT: NONE}

    def heaviest_stack(number: int) -> int:
        way = []
        while number not in heaviest_stacks:
            way.append(number)
            number = graph.callers[number][0][1]
        stack = heaviest_stacks[number]
        for number in reversed(way):
            heaviest_stacks[number] = stack = builder.stack([nodes[number].frame], stack)
        return stack

    def add(path: tuple[int, ...], share: float, above: int = NONE) -> None:
        above = builder.stack([nodes[number].frame for number in path[:0:-1]], above)
        found[above, path[0]] = found.get((above, path[0]), 0) + share

    pending: list[tuple[tuple[int, ...], float]] = [((n,), float(nodes[n].own)) for n in wanted]
    while pending:
        path, share = pending.pop()
        callers = [edge for edge in graph.callers[path[-1]] if edge[1] not in path]
        if not callers:
            add(graph.escape(path), share)
            continue
        whole = sum(weight for weight, _ in callers)
        callers = [edge for edge in callers if share * edge[0] / whole > smallest] or callers[:1]
        whole = sum(weight for weight, _ in callers)
        for weight, caller in callers:
            part = share * weight / whole
            # Where nothing more can be split, the rest of the way is known from other paths.
            if caller in graph.unbranched or (part <= smallest and caller in graph.acyclic):
                add(path, part, heaviest_stack(caller))
            else:
                pending.append(((*path, caller), part))
    return found
