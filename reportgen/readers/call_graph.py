"""Call paths estimated from a graph that knows only direct callers.

A function's self time is split among its callers by the time spent in it under each, and so on
upwards, never through a function that is already on the path. All self time is kept: where a
share grows too small to split further, it follows the heaviest caller.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from reportgen.model.builder import RunBuilder

# Shares below this part of the whole are not split, which bounds the number of paths.
_SMALLEST_SHARE = 2e-4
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


class _Graph:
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


def estimate_paths(nodes: Sequence[GraphNode], builder: RunBuilder) -> dict[int, float]:
    """Self time by stack."""
    return {builder.stack(list(frames)): own for frames, own in estimate_frames(nodes).items()}


def estimate_frames(nodes: Sequence[GraphNode]) -> dict[tuple[int, ...], float]:
    """Self time by the frames of a path, outermost first."""
    graph = _Graph(nodes)
    smallest = _SMALLEST_SHARE * sum(node.own for node in nodes)
    by_frames: dict[tuple[int, ...], float] = {}

    def add(path: tuple[int, ...], share: float) -> None:
        frames = tuple(nodes[number].frame for number in reversed(path))
        by_frames[frames] = by_frames.get(frames, 0) + share

    pending: list[tuple[tuple[int, ...], float]] = [
        ((n,), float(node.own)) for n, node in enumerate(nodes)
    ]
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
            if caller == _ROOT:
                add(path, share * weight / whole)
            else:
                pending.append(((*path, caller), share * weight / whole))
    return by_frames
