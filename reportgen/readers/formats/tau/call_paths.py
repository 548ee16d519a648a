"""One thread's timers as call paths.

Every timer has a flat row. With TAU_CALLPATH it also has a row for each way of reaching it, which
keeps only the innermost TAU_CALLPATH_DEPTH names.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from reportgen.model.builder import RunBuilder
from reportgen.readers.common.call_graph import GraphNode, estimate_paths
from reportgen.readers.formats.tau.openmp_regions import flat_paths
from reportgen.readers.formats.tau.profile import SAMPLE, CallPath, Timer

# These rows divide a timer's time in another way, and so repeat it.
_REPEATING_NAMES = ("[CONTEXT]", "[UNWIND]", "[SUMMARY]", "[CALLSITE]", SAMPLE)
_ROOTS = (".TAU application", ".TAU_application")


class PathQuality(Enum):
    EXACT = auto()
    ESTIMATED = auto()
    FLAT = auto()


@dataclass(frozen=True)
class PathCost:
    stack: int
    # The innermost timer.
    timer: str
    own: float
    calls: float


def _is_redundant(path: CallPath, timer: Timer) -> bool:
    return "TAU_PARAM" in timer.groups or any(name.startswith(_REPEATING_NAMES) for name in path)


class Timers:
    def __init__(
        self,
        timers: dict[CallPath, Timer],
        frame_of: Callable[[str, str], int],
        builder: RunBuilder,
    ) -> None:
        self._all, self._frame_of, self._builder = timers, frame_of, builder
        counted = {path: timer for path, timer in timers.items() if not _is_redundant(path, timer)}
        self.flat = {path[0]: timer for path, timer in counted.items() if len(path) == 1}
        self._rows = {
            path: timer
            for path, timer in counted.items()
            if len(path) > 1 and path[-1] in self.flat
        }
        self.root = next((name for name in _ROOTS if name in self.flat), None)

    def frame(self, name: str) -> int:
        timer = self.flat.get(name)
        return self._frame_of(name, timer.groups if timer else "")

    def costs(self) -> tuple[list[PathCost], PathQuality]:
        if not self._rows:
            quality = PathQuality.FLAT if len(self.flat) > 1 else PathQuality.EXACT
            root = (self.root,) if self.root else ()
            costs = [self._cost(root, self.flat[name]) for name in root]
            below = flat_paths(self.flat, self.root)
            return costs + [self._cost(root + path, timer) for path, timer in below], quality
        rows = self._with_outermost()
        callers = _callers(rows)
        if (whole := _whole_paths(callers)) is None:
            return self._estimate_costs(rows, callers), PathQuality.ESTIMATED
        return [self._cost(whole[path], timer) for path, timer in rows.items()], PathQuality.EXACT

    def _cost(self, path: CallPath, timer: Timer) -> PathCost:
        stack = self._builder.stack([self.frame(name) for name in path])
        return PathCost(stack, path[-1], timer.own, timer.calls)

    def _with_outermost(self) -> dict[CallPath, Timer]:
        """The path rows, and for the calls that these leave of a timer, a path of one name."""
        rest = {name: Timer(t.calls, t.own, t.total, t.groups) for name, t in self.flat.items()}
        for path, timer in self._rows.items():
            left = rest[path[-1]]
            left.calls -= timer.calls
            left.own = max(left.own - timer.own, 0)
            left.total = max(left.total - timer.total, 0)
        reached = {path[-1] for path in self._rows}
        outermost = {(n,): t for n, t in rest.items() if t.calls > 0 or n not in reached}
        return outermost | self._rows

    def _estimate_costs(
        self, rows: dict[CallPath, Timer], callers: dict[CallPath, list[CallPath]]
    ) -> list[PathCost]:
        number = {path: position for position, path in enumerate(rows)}
        nodes = [
            GraphNode(
                self.frame(path[-1]),
                0,
                timer.own,
                timer.total,
                {number[caller]: (0, rows[caller].total) for caller in callers[path]},
            )
            for path, timer in rows.items()
        ]
        leaves = estimate_paths(nodes, self._builder)
        costs = []
        for name, timer in self.flat.items():
            shares = leaves[self.frame(name)]
            whole = sum(shares.values())
            for stack, own in shares.items():
                share = own / whole if whole else 1 / len(shares)
                costs.append(PathCost(stack, name, timer.own * share, timer.calls * share))
        return costs

    def sampled(self) -> list[PathCost]:
        """What sampling saw, below the timers in which it was seen."""
        flat: dict[str, Timer] = {}
        contexts: dict[str, list[tuple[CallPath, float]]] = defaultdict(list)
        for path, timer in self._all.items():
            if path[-1].startswith(SAMPLE) and len(path) == 1:
                flat[path[0]] = timer
            elif path[-1].startswith(SAMPLE) and timer.own:
                above = tuple(name for name in path if not name.startswith(_REPEATING_NAMES))
                contexts[path[-1]].append((above, timer.own))
        costs = []
        for name in {**flat, **contexts}:
            places = contexts.get(name) or [((), 1.0)]
            whole = sum(own for _, own in places)
            scale = (flat[name].own if name in flat else whole) / whole
            costs += [self._cost((*at, name), Timer(0, own * scale, 0, "")) for at, own in places]
        return costs


def _callers(rows: dict[CallPath, Timer]) -> dict[CallPath, list[CallPath]]:
    """For each row, those from which it can have been entered."""
    depth = max(map(len, rows))
    ending: dict[CallPath, list[CallPath]] = defaultdict(list)
    for path in rows:
        ending[path[1:] if len(path) == depth else path].append(path)
    return {path: ending.get(path[:-1], []) for path in rows}


def _whole_paths(callers: dict[CallPath, list[CallPath]]) -> dict[CallPath, CallPath] | None:
    """Each row's path from the root, unless a row has several."""
    if any(len(above) > 1 for above in callers.values()):
        return None
    callees: dict[CallPath, list[CallPath]] = defaultdict(list)
    for path, above in callers.items():
        for caller in above:
            callees[caller].append(path)
    whole = {path: path for path, above in callers.items() if not above}
    queue = list(whole)
    for caller in queue:
        whole |= {path: (*whole[caller], path[-1]) for path in callees[caller]}
        queue += callees[caller]
    return whole if len(whole) == len(callers) else None
