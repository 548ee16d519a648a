"""Functions and lines as the file states them, and call paths estimated from its calls."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from reportgen.model.builder import Memo, RunBuilder
from reportgen.model.schema import FactGroup, Level, TrackKind
from reportgen.model.symbols import demangle, module_label, unknown_symbol
from reportgen.readers.call_graph import GraphNode, estimate_callers
from reportgen.readers.callgrind.parsing import Function, Key, Parsed, Place
from reportgen.readers.grouping import DUMP
from reportgen.readers.source import Source
from reportgen.readers.weights import store_weights, stored_unit

_RECURSION = re.compile(r"'\d+(?:'|$)")
# The level of a recursion, and the callers that --separate-callers appends. No Rust lifetime.
_CONTEXT = re.compile(r"(?<=[^<&, ])'.+")
_HEADER = re.compile(r"\.(?:h\w*|inl|tcc|[it]pp)$")
_ADDRESS = re.compile(r"0x([0-9a-fA-F]{1,16})")
# As in Xdebug's `Time_(10ns)`.
_EVENT_UNIT = re.compile(r"(?:\w+_\((\d{0,6}))?(\w+)\)?")
_FACTS = {"cmd": (FactGroup.LAUNCH, "Command"), "creator": (FactGroup.SESSION, "Producer")}
_MOST_EVENTS = 64


def read(source: Source, builder: RunBuilder) -> None:
    parsed = Parsed(source, builder)
    if not 0 < len(parsed.events) <= _MOST_EVENTS:
        raise source.error(f"needs an `events:` line with 1 to {_MOST_EVENTS} names")
    for key, (group, label) in _FACTS.items():
        if parsed.header.get(key):
            builder.fact(group, label, parsed.header[key])
    if _is_by_callgrind(parsed) and "pid" in parsed.header:
        place = (
            f"{key} {parsed.header[key]}" for key in ("part", "thread") if key in parsed.header
        )
        builder.fact(FactGroup.SESSION, DUMP, ", ".join(place) or "whole")
    costs = _Costs(parsed, builder)
    sums = [costs.add_event(event, name) for event, name in enumerate(parsed.events)]
    if not any(sums):
        return
    builder.set_rows("totals", costs.totals)
    store_weights(builder, costs.weights)
    stated = parsed.stated.get(0, sums[0])
    if stated > sums[0] or _lacks_its_total(parsed):
        builder.incomplete("The costs do not reach a stated total: a part of the file is missing.")
    message = (
        "The file holds callers and callees but no call stacks. Function and line values are "
        "exact; flame graphs and call trees are estimates."
    )
    if any(function.calls for function in parsed.functions.values()):
        builder.note(Level.INFO, message)
    if "Ir" in parsed.events:
        builder.note(Level.INFO, "Valgrind counts simulated events. Ir is instructions, not time.")


def _is_by_callgrind(parsed: Parsed) -> bool:
    return parsed.header.get("creator", "").startswith("callgrind")


def _lacks_its_total(parsed: Parsed) -> bool:
    """Callgrind ends a file with `totals:`, and Xdebug with `summary:`."""
    if parsed.header.get("creator", "").startswith("xdebug"):
        return not parsed.stated and "summary" not in parsed.header
    return _is_by_callgrind(parsed) and not parsed.stated


def _homes(parsed: Parsed) -> dict[str, str]:
    """By function, its only file that is no header. Cachegrind lists inlined code apart."""
    files: dict[str, list[str]] = defaultdict(list)
    for _, file, name in parsed.functions:
        if file and name and not _HEADER.search(file):
            files[name].append(file)
    return {name: own[0] for name, own in files.items() if len(own) == 1}


def _paired(paths: Sequence[float], lines: Sequence[int]) -> Iterator[tuple[int, int, int]]:
    """Path, line and cost, in few pairs that keep the sum of each line and of each path."""
    whole = sum(lines)
    ends = [round(end) for end in accumulate(paths)]
    ends[-1] = whole
    path, done = 0, 0
    for line, limit in enumerate(accumulate(lines)):
        while done < limit:
            if ends[path] <= done:
                path += 1
                continue
            step = min(limit, ends[path]) - done
            yield path, line, step
            done += step


class _Costs:
    def __init__(self, parsed: Parsed, builder: RunBuilder) -> None:
        self.totals: list[tuple[float | None, ...]] = []
        self.weights: dict[tuple[int, int, int], float] = defaultdict(float)
        self._builder, self._entries = builder, parsed.functions
        process = builder.track(TrackKind.PROCESS, parsed.header.get("pid"))
        self._track = builder.track(TrackKind.THREAD, parsed.header.get("thread"), parent=process)
        self._suffix = _CONTEXT if _is_by_callgrind(parsed) else _RECURSION
        self._homes = _homes(parsed)
        self._functions = {key: self._function(key, one) for key, one in self._entries.items()}
        self._numbers = {key: number for number, key in enumerate(self._entries)}
        self._frames = Memo(self._frame)
        self._calls = Counter[Key]()
        for entry in self._entries.values():
            self._calls.update(entry.calls)

    def _function(self, key: Key, entry: Function) -> int:
        path, name = key[0] or entry.file, self._suffix.sub("", key[2])
        if _HEADER.search(key[1]):
            path = self._homes.get(key[2], path)
        module, address = module_label(path), _ADDRESS.fullmatch(name)
        if unresolved := bool(address or not name):
            name = unknown_symbol(module, int(address[1], 16) if address else None)
        return self._builder.function(demangle(name), module, path, unresolved=unresolved)

    def _frame(self, at: tuple[int, Place]) -> int:
        function, (file, line, address) = at
        known = line if 0 < line < 2**31 else None
        return self._builder.frame(function, file or None, known, address and address % 2**64)

    def add_event(self, event: int, name: str) -> int:
        """Returns its sum."""
        match = _EVENT_UNIT.fullmatch(name)
        unit, scale = stored_unit(match[2] if match else "")
        scale *= int(match[1] or 1) if match else 1
        nodes = self._nodes(event)
        if whole := sum(int(node.own) for node in nodes):
            metric = self._builder.metric(name, unit, sampled=False)
            self._add_totals(nodes, metric, scale, whole)
            for stack, cost in self._paths(nodes, event):
                self.weights[self._track, stack, metric] += cost * scale
        return whole

    def _nodes(self, event: int) -> list[GraphNode]:
        """One for each level of recursion, with its own position in place of a frame."""
        callers: dict[Key, dict[int, tuple[float, float | None]]] = defaultdict(dict)
        nodes = []
        for number, (key, entry) in enumerate(self._entries.items()):
            own = total = sum(costs.get(event, 0) for costs in entry.own.values())
            for callee, count in entry.calls.items():
                cost = entry.inclusive.get(callee, {}).get(event, 0)
                callers[callee][number] = (count, cost)
                total += cost * (callee != key)
            nodes.append(GraphNode(number, self._calls[key], own, total, callers[key]))
        return nodes

    def _add_totals(self, nodes: list[GraphNode], metric: int, scale: float, whole: int) -> None:
        sums: dict[int, list[float]] = defaultdict(lambda: [0, 0, 0])
        for key, node in zip(self._entries, nodes, strict=True):
            row = sums[self._functions[key]]
            row[0] += node.own
            # A deeper level of a recursion lies inside the first.
            row[1] += 0 if _RECURSION.search(key[2]) else node.total
            row[2] += node.calls
        for function, (own, total, calls) in sums.items():
            total = min(max(own, total), whole)
            row = [self._track, function, metric, own * scale, total * scale]
            self.totals.append((*row, float(calls) or None))

    def _paths(self, nodes: list[GraphNode], event: int) -> Iterator[tuple[int, int]]:
        builder, functions = self._builder, list(self._functions.values())
        nodes = [replace(node, frame=builder.frame(functions[node.frame])) for node in nodes]
        costly = {
            number: lines
            for number, entry in enumerate(self._entries.values())
            if (lines := [(at, costs[event]) for at, costs in entry.own.items() if event in costs])
        }
        by_leaf: dict[int, list[tuple[int, float]]] = defaultdict(list)
        for (callers, number), share in estimate_callers(nodes, builder, costly).items():
            by_leaf[number].append((callers, share))
        for number, lines in costly.items():
            above, shares = zip(*by_leaf[number], strict=True)
            for chosen, line, cost in _paired(shares, [cost for _, cost in lines]):
                leaf = self._frames[functions[number], lines[line][0]]
                yield builder.stack([leaf], above[chosen]), cost
