"""The lines of a file, summed by function, source line and callee."""

import re
from dataclasses import dataclass, field

from reportgen.model.builder import RunBuilder
from reportgen.readers.source import Source
from reportgen.readers.text import SkippedLines, decode

_HEADER = re.compile(rb"([a-z]+): *(.*)")
_NAME = re.compile(rb"(?:\((\d+)\))? *(.*)")
# Each kind of name has ids of its own.
_NAME_SPACES = {
    **dict.fromkeys((b"ob", b"cob"), b"ob"),
    **dict.fromkeys((b"fl", b"fi", b"fe", b"cfi", b"cfl", b"jfi"), b"fl"),
    **dict.fromkeys((b"fn", b"cfn", b"jfn"), b"fn"),
}
_COST_START = frozenset(b"0123456789+-*")
_LARGEST = 2**63

Costs = dict[int, int]
# Object, file and name. The file tells functions apart only where there is no object.
Key = tuple[str, str, str]
# File, line and address.
Place = tuple[str, int, int | None]


@dataclass
class Function:
    file: str = ""
    own: dict[Place, Costs] = field(default_factory=dict)
    # By callee: the number of calls, and all that they cost.
    calls: dict[Key, int] = field(default_factory=dict)
    inclusive: dict[Key, Costs] = field(default_factory=dict)


def _number(word: bytes) -> int:
    value = int(word, 16) if b"x" in word else int(word)
    if abs(value) >= _LARGEST:
        raise ValueError(word)
    return value


class Parsed:
    def __init__(self, source: Source, builder: RunBuilder) -> None:
        self.header: dict[str, str] = {}
        # Costs are keyed by the positions of their events here.
        self.events: list[str] = []
        self.stated: Costs = {}
        self.functions: dict[Key, Function] = {}
        self._builder = builder
        self._columns: list[int] = []
        self._position = {b"line": 0}
        self._ids: dict[tuple[bytes, bytes], str] = {}
        self._names: dict[bytes, str] = {}
        self._function: Function | None = None
        self._callee: Key | None = None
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
            self._read_call(_number((value.split() or [b""])[0]))
        elif header := _HEADER.fullmatch(line):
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

    def _known(self, binary: str, file: str, name: str) -> tuple[Key, Function]:
        key = (binary, "" if binary else file, name)
        if key not in self.functions:
            self.functions[key] = Function(file)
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
                position[kind] = _number(word) + (position[kind] if word[0] in b"+-" else 0)
        if self._function is None:
            raise ValueError(words)
        if callee:
            costs = self._function.inclusive.setdefault(callee, {})
        else:
            place = (self._file, position.get(b"line", 0), position.get(b"instr"))
            costs = self._function.own.setdefault(place, {})
        self._add(costs, words[len(position) :])

    def _add(self, costs: Costs, words: list[bytes]) -> None:
        values = [0 if word == b"." else _number(word) for word in words]
        for event, value in zip(self._columns, values, strict=False):
            # Xdebug counts freed memory as a negative cost.
            if value > 0:
                costs[event] = costs.get(event, 0) + value
