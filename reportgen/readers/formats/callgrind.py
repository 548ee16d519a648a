"""Callgrind, cachegrind and Xdebug files: exact costs, and estimated call paths."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate

from reportgen.model.builder import Memo, RunBuilder
from reportgen.model.schema import FactGroup, Level, TrackKind
from reportgen.model.symbols import demangle, module_label, unknown_symbol
from reportgen.readers.common.call_graph import GraphNode, estimate_callers
from reportgen.readers.common.text import SkippedLines, decode
from reportgen.readers.common.weights import store_weights, stored_unit
from reportgen.readers.grouping import DUMP
from reportgen.readers.source import Source

_HEADER_LINE = re.compile(rb"([a-z]+): *(.*)")
_NAME = re.compile(rb"(?:\((\d+)\))? *(.*)")
# Each kind of name has ids of its own.
_NAME_SPACES = {
    **dict.fromkeys((b"ob", b"cob"), b"ob"),
    **dict.fromkeys((b"fl", b"fi", b"fe", b"cfi", b"cfl", b"jfi"), b"fl"),
    **dict.fromkeys((b"fn", b"cfn", b"jfn"), b"fn"),
}
_COST_START = frozenset(b"0123456789+-*")
_MAX_NUMBER = 2**63

Costs = dict[int, int]
# Object, file and name. The file tells functions apart only where there is no object.
FunctionKey = tuple[str, str, str]
# File, line and address.
SourcePosition = tuple[str, int, int | None]

_RECURSION = re.compile(r"'\d+(?:'|$)")
# The level of a recursion, and the callers that --separate-callers appends. No Rust lifetime.
_CONTEXT = re.compile(r"(?<=[^<&, ])'.+")
_HEADER_FILE = re.compile(r"\.(?:h\w*|inl|tcc|[it]pp)$")
_ADDRESS = re.compile(r"0x([0-9a-fA-F]{1,16})")
# As in Xdebug's `Time_(10ns)`.
_EVENT_UNIT = re.compile(r"(?:\w+_\((\d{0,6}))?(\w+)\)?")
_FACTS = {"cmd": (FactGroup.LAUNCH, "Command"), "creator": (FactGroup.SESSION, "Producer")}
_MAX_EVENTS = 64


@dataclass
class FunctionCosts:
    file: str = ""
    own: dict[SourcePosition, Costs] = field(default_factory=dict)
    # By callee: the number of calls, and all that they cost.
    calls: dict[FunctionKey, int] = field(default_factory=dict)
    inclusive: dict[FunctionKey, Costs] = field(default_factory=dict)


def _parse_number(word: bytes) -> int:
    value = int(word, 16) if b"x" in word else int(word)
    if abs(value) >= _MAX_NUMBER:
        raise ValueError(word)
    return value


class CallgrindFile:
    def __init__(self, source: Source, builder: RunBuilder) -> None:
        self.header: dict[str, str] = {}
        # Costs are keyed by the positions of their events here.
        self.events: list[str] = []
        self.stated: Costs = {}
        self.functions: dict[FunctionKey, FunctionCosts] = {}
        self._builder = builder
        self._columns: list[int] = []
        self._position = {b"line": 0}
        self._ids: dict[tuple[bytes, bytes], str] = {}
        self._names: dict[bytes, str] = {}
        self._function: FunctionCosts | None = None
        self._callee: FunctionKey | None = None
        self._read(source)

    def _read(self, source: Source) -> None:
        skipped, number = SkippedLines("callgrind output"), 0
        for chunk in source.line_chunks():
            for raw in chunk.splitlines():
                number += 1
                try:
                    if (line := raw.strip()) and not line.startswith(b"#"):
                        self._read_line(line)
                except (ValueError, KeyError):
                    skipped.add(number)
        skipped.report(self._builder)

    def _read_line(self, line: bytes) -> None:
        if line[0] in _COST_START:
            self._read_costs(line.split())
            return
        key, _, value = line.partition(b"=")
        if key in _NAME_SPACES:
            self._read_name(key, value)
        elif key == b"calls":
            self._read_call(_parse_number((value.split() or [b""])[0]))
        elif header := _HEADER_LINE.fullmatch(line):
            self._read_header(header[1].decode(), header[2])
        elif key not in (b"jump", b"jcnd", b"rec", b"frfn"):
            raise ValueError(line)

    def _read_header(self, key: str, value: bytes) -> None:
        if key == "events":
            names = decode(value, self._builder).split()
            self.events = list(dict.fromkeys([*self.events, *names]))
            positions = {name: position for position, name in enumerate(self.events)}
            self._columns = [positions[name] for name in names]
        elif key == "positions":
            self._position = dict.fromkeys(value.split(), 0)
        elif key == "totals":
            self._add(self.stated, value.split())
        else:
            self.header.setdefault(key, decode(value, self._builder))

    def _read_name(self, key: bytes, value: bytes) -> None:
        match = _NAME.fullmatch(value)
        if not match:
            raise ValueError(value)
        name = decode(match[2], self._builder)
        if match[1] and name:
            self._ids[_NAME_SPACES[key], match[1]] = name
        elif match[1] and not (name := self._ids.get((_NAME_SPACES[key], match[1]), "")):
            self._builder.repaired("Names that the file never defines are shown as unknown.")
        name = "" if name == "???" else name
        self._names[{b"fe": b"fi", b"cfl": b"cfi"}.get(key, key)] = name
        if key in (b"fl", b"fn"):
            self._names.pop(b"fi", None)
        if key == b"fn":
            file = self._names.get(b"fl", "")
            self._function = self._known(self._names.get(b"ob", ""), file, name)[1]

    @property
    def _file(self) -> str:
        return self._names.get(b"fi", self._names.get(b"fl", ""))

    def _known(self, binary: str, file: str, name: str) -> tuple[FunctionKey, FunctionCosts]:
        key = (binary, "" if binary else file, name)
        if key not in self.functions:
            self.functions[key] = FunctionCosts(file)
        return key, self.functions[key]

    def _read_call(self, count: int) -> None:
        names = self._names
        if self._function is None:
            raise ValueError(count)
        binary, file = names.pop(b"cob", names.get(b"ob", "")), names.pop(b"cfi", self._file)
        self._callee = callee = self._known(binary, file, names[b"cfn"])[0]
        self._function.calls[callee] = self._function.calls.get(callee, 0) + max(count, 0)

    def _read_costs(self, words: list[bytes]) -> None:
        position, callee, self._callee = self._position, self._callee, None
        for kind, word in zip(position, words, strict=False):
            if word != b"*":
                position[kind] = _parse_number(word) + (position[kind] if word[0] in b"+-" else 0)
        if self._function is None:
            raise ValueError(words)
        if callee:
            costs = self._function.inclusive.setdefault(callee, {})
        else:
            place = (self._file, position.get(b"line", 0), position.get(b"instr"))
            costs = self._function.own.setdefault(place, {})
        self._add(costs, words[len(position) :])

    def _add(self, costs: Costs, words: list[bytes]) -> None:
        values = [0 if word == b"." else _parse_number(word) for word in words]
        for event, value in zip(self._columns, values, strict=False):
            # Xdebug counts freed memory as a negative cost.
            if value > 0:
                costs[event] = costs.get(event, 0) + value


def read(source: Source, builder: RunBuilder) -> None:
    parsed = CallgrindFile(source, builder)
    if not 0 < len(parsed.events) <= _MAX_EVENTS:
        raise source.error(f"needs an `events:` line with 1 to {_MAX_EVENTS} names")
    for key, (group, label) in _FACTS.items():
        if parsed.header.get(key):
            builder.fact(group, label, parsed.header[key])
    if _is_by_callgrind(parsed) and "pid" in parsed.header:
        place = (
            f"{key} {parsed.header[key]}" for key in ("part", "thread") if key in parsed.header
        )
        builder.fact(FactGroup.SESSION, DUMP, ", ".join(place) or "whole")
    costs = _CostWriter(parsed, builder)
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


def _is_by_callgrind(parsed: CallgrindFile) -> bool:
    return parsed.header.get("creator", "").startswith("callgrind")


def _lacks_its_total(parsed: CallgrindFile) -> bool:
    """Callgrind ends a file with `totals:`, and Xdebug with `summary:`."""
    if parsed.header.get("creator", "").startswith("xdebug"):
        return not parsed.stated and "summary" not in parsed.header
    return _is_by_callgrind(parsed) and not parsed.stated


def _defining_files(parsed: CallgrindFile) -> dict[str, str]:
    """By function, its only file that is no header. Cachegrind lists inlined code apart."""
    files: dict[str, list[str]] = defaultdict(list)
    for _, file, name in parsed.functions:
        if file and name and not _HEADER_FILE.search(file):
            files[name].append(file)
    return {name: own[0] for name, own in files.items() if len(own) == 1}


def _pair_paths_with_lines(
    paths: Sequence[float], lines: Sequence[int]
) -> Iterator[tuple[int, int, int]]:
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


class _CostWriter:
    def __init__(self, parsed: CallgrindFile, builder: RunBuilder) -> None:
        self.totals: list[tuple[float | None, ...]] = []
        self.weights: dict[tuple[int, int, int], float] = defaultdict(float)
        self._builder, self._entries = builder, parsed.functions
        process = builder.track(TrackKind.PROCESS, parsed.header.get("pid"))
        self._track = builder.track(TrackKind.THREAD, parsed.header.get("thread"), parent=process)
        self._suffix = _CONTEXT if _is_by_callgrind(parsed) else _RECURSION
        self._homes = _defining_files(parsed)
        self._functions = {key: self._function(key, one) for key, one in self._entries.items()}
        self._numbers = {key: number for number, key in enumerate(self._entries)}
        self._frames = Memo(self._frame)
        self._calls = Counter[FunctionKey]()
        for entry in self._entries.values():
            self._calls.update(entry.calls)

    def _function(self, key: FunctionKey, entry: FunctionCosts) -> int:
        path, name = key[0] or entry.file, self._suffix.sub("", key[2])
        if _HEADER_FILE.search(key[1]):
            path = self._homes.get(key[2], path)
        module, address = module_label(path), _ADDRESS.fullmatch(name)
        if unresolved := bool(address or not name):
            name = unknown_symbol(module, int(address[1], 16) if address else None)
        return self._builder.function(demangle(name), module, path, unresolved=unresolved)

    def _frame(self, at: tuple[int, SourcePosition]) -> int:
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
        callers: dict[FunctionKey, dict[int, tuple[float, float | None]]] = defaultdict(dict)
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
            for chosen, line, cost in _pair_paths_with_lines(shares, [cost for _, cost in lines]):
                leaf = self._frames[functions[number], lines[line][0]]
                yield builder.stack([leaf], above[chosen]), cost
