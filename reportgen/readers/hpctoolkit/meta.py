"""meta.db: the metrics, and the tree of contexts as stacks."""

import re
from dataclasses import dataclass, replace

import numpy as np

from reportgen.model.builder import Interner, Memo, RunBuilder
from reportgen.model.columns import Array
from reportgen.model.schema import NONE
from reportgen.model.symbols import demangle, module_label, unknown_symbol
from reportgen.readers.hpctoolkit.binary import Database

_GENERAL, _ID_NAMES, _METRICS, _CONTEXTS = range(4)
_INCLUSIVE_SCOPE = 2
_HAS_FUNCTION, _HAS_SOURCE, _HAS_POINT = 1, 2, 4
_ENCLOSED, _INLINED = 0, 2
_FUNCTION, _LOOP = 0, 1
_UNKNOWN = re.compile(r"<unknown procedure>(?: (0x[0-9a-f]{1,16}))?")


def title(meta: Database) -> str:
    return meta.text(meta.at(meta.section(_GENERAL), "Q")[0])


def identifier_names(meta: Database) -> list[str]:
    start, count = meta.at(meta.section(_ID_NAMES), "QB")
    return [meta.text(name) for name in meta.at(start, f"{count}Q")]


def inclusive_metrics(meta: Database) -> dict[int, str]:
    """By the id under which a thread's profile stores a metric's inclusive values."""
    start, count, stride, scope_stride = meta.at(meta.section(_METRICS), "QIBB")
    found = {}
    for offset in meta.records(start, count, stride):
        name, instances, _, scopes = meta.at(offset, "QQQH")
        for instance in meta.records(instances, scopes, scope_stride):
            scope, ident = meta.at(instance, "QH")
            if meta.at(scope, "QB")[1] == _INCLUSIVE_SCOPE:
                found[ident] = meta.text(name)
    return found


@dataclass(frozen=True)
class _Place:
    """Where a context is: loops and lines move it inside a function, and calls add a frame."""

    callers: int
    function: int
    # The same for all places of one chain of calls.
    call_path: int
    file: str | None = None
    line: int | None = None
    inlined: bool = False
    in_loop: bool = False


@dataclass(frozen=True)
class _Context:
    ident: int
    children: range
    relation: int
    kind: int
    function: int
    file: int
    line: int
    module: int
    address: int | None
    end: int


def _context(meta: Database, offset: int) -> _Context:
    size, children, ident, flags, relation, kind, count = meta.at(offset, "QQIBBBB")
    words = iter(meta.at(offset + 32, f"{count}Q"))
    function = next(words, 0) if flags & _HAS_FUNCTION else 0
    file, line = (next(words, 0), next(words, 0) & 0xFFFFFFFF) if flags & _HAS_SOURCE else (0, 0)
    module, address = (next(words, 0), next(words, 0)) if flags & _HAS_POINT else (0, None)
    below, end = range(children, children + size), offset + 32 + 8 * count
    return _Context(ident, below, relation, kind, function, file, line, module, address, end)


class Contexts:
    """Rows in which a parent comes before its children."""

    def __init__(self, meta: Database, builder: RunBuilder) -> None:
        self._meta, self._builder = meta, builder
        self._paths = Memo[int, str](lambda at: meta.text(meta.at(at + 8, "Q")[0]) if at else "")
        self._functions = Memo[int, int](self._function)
        self._call_paths = Interner[tuple[int, int]]()
        start, count, stride = meta.at(meta.section(_CONTEXTS), "QHB")
        entries = [meta.at(offset, "QQIHxxQ") for offset in meta.records(start, count, stride)]
        contexts: list[_Context] = []
        idents, parents = [entry[2] for entry in entries], [NONE] * len(entries)
        below = [range(children, children + size) for size, children, *_ in entries]
        for parent, children in enumerate(below):
            offset = children.start
            while offset < children.stop:
                if 32 * len(below) > len(meta):
                    raise ValueError("its tree of contexts has a cycle")
                contexts.append(context := _context(meta, offset))
                idents.append(context.ident)
                parents.append(parent)
                below.append(context.children)
                offset = context.end
        self._has_loops = any(context.kind == _LOOP for context in contexts)

        places = [
            self._called(NONE, NONE, builder.function(f"<{meta.text(e[4])}>")) for e in entries
        ]
        stacks = list(map(self._stack, places))
        for context, parent in zip(contexts, parents[len(entries) :], strict=True):
            places.append(self._moved(places[parent], stacks[parent], context))
            stacks.append(self._stack(places[-1]))
        self.parent, self.stack = np.array(parents, np.int64), np.array(stacks, np.int32)
        self.call_path = np.array([place.call_path for place in places], np.int64)
        self._idents = np.array(idents, np.int64)
        self._order = np.argsort(self._idents)

    def rows_of(self, idents: Array) -> Array:
        """NONE for an id that is not in the tree."""
        ordered = np.append(self._idents[self._order], -1)
        position = np.searchsorted(ordered[:-1], idents)
        return np.where(ordered[position] == idents, np.append(self._order, NONE)[position], NONE)

    def _stack(self, place: _Place) -> int:
        in_loop = place.in_loop if self._has_loops else None
        frame = self._builder.frame(
            place.function, place.file, place.line, inlined=place.inlined, in_loop=in_loop
        )
        return self._builder.stack([frame], place.callers)

    def _called(self, callers: int, call_path: int, function: int) -> _Place:
        return _Place(callers, function, self._call_paths[call_path, function])

    def _moved(self, place: _Place, stack: int, context: _Context) -> _Place:
        if context.relation != _ENCLOSED or context.kind == _FUNCTION:
            function = (
                self._functions[context.function]
                if context.function
                else self._unknown(self._paths[context.module or context.file], context.address)
            )
            inlined = context.relation == _INLINED
            called = self._called(stack, place.call_path, function)
            place = replace(called, inlined=inlined, in_loop=inlined and place.in_loop)
        if context.line:
            place = replace(place, file=_original(self._paths[context.file]), line=context.line)
        return replace(place, in_loop=True) if context.kind == _LOOP else place

    def _unknown(self, binary: str, address: int | None) -> int:
        module = module_label(binary)
        return self._builder.function(
            unknown_symbol(module, address), module, binary, unresolved=True
        )

    def _function(self, offset: int) -> int:
        text, module, address, file, line = self._meta.at(offset, "QQQQI")
        binary = self._paths[module] or _original(self._paths[file])
        label = module_label(binary)
        name = re.sub(r" \[[^\[\]]*\.so\b[^\[\]]*\]$", "", self._meta.text(text))
        name = name.removesuffix(f" [{label}]")
        if (unknown := _UNKNOWN.fullmatch(name)) or not name:
            return self._unknown(
                binary, int(unknown[1], 16) if unknown and unknown[1] else address or None
            )
        return self._builder.function(demangle(name), label, binary, line or None)


def _original(path: str) -> str:
    """A source file that was copied into the database keeps its whole path below `src`."""
    return path[3:] if path.startswith("src/") else path
