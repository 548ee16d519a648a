"""Strings, code addresses, stacks and kinds of allocation, which refer to each other by number."""

from array import array

from reportgen.model.builder import RunBuilder
from reportgen.model.schema import NONE
from reportgen.model.symbols import demangle, module_label, unknown_symbol
from reportgen.readers.memory_parts import LARGEST_BLOCK
from reportgen.readers.text import decode

_SIZED_STRINGS_FROM = 3
_NO_LINE = 2**31


class Definitions:
    """A damaged record keeps its number, so that all later ones stay right."""

    def __init__(self, builder: RunBuilder) -> None:
        self._builder = builder
        self.file_version = 0
        self._strings = [""]
        # Per code address: its frames, outermost first, and whether it lies in `operator new`.
        self._code: list[tuple[list[int], bool]] = [([], False)]
        # Per stack node: its stack, and the same without `operator new` at its end.
        self._whole, self._allocating = array("i", [NONE]), array("i", [NONE])
        # Per kind of allocation.
        self.size, self.stack = array("q"), array("i")
        self.readers = {b"s": self._string, b"i": self._address, b"t": self._node, b"a": self._kind}

    @property
    def has_strings(self) -> bool:
        return len(self._strings) > 1

    def _string(self, rest: bytes) -> None:
        if self.file_version >= _SIZED_STRINGS_FROM:
            rest = rest.partition(b" ")[2]
        self._strings.append(decode(rest, self._builder))

    def _address(self, rest: bytes) -> None:
        self._code.append(([], False))
        builder, strings = self._builder, self._strings
        address, module, *places = map(_number, rest.split())
        path, frames, name = strings[module], [], ""
        # The innermost inlined function comes first.
        for first in range(0, len(places) or 1, 3):
            symbol, file, line = [*places[first : first + 3], 0, 0, 0][:3]
            label, name = module_label(path), strings[symbol]
            if is_unknown := name in ("", "??"):
                name = unknown_symbol(label, address)
            function = builder.function(demangle(name), label, path, unresolved=is_unknown)
            place = (strings[file] or None, line if 0 < line < _NO_LINE else None)
            frames.append(builder.frame(function, *place, inlined=first + 3 < len(places)))
        self._code[-1] = (frames[::-1], name.startswith(("operator new(", "operator new[](")))

    def _node(self, rest: bytes) -> None:
        whole = allocating = NONE
        try:
            address, parent = map(_number, rest.split())
            frames, is_new = self._code[address]
            whole = self._builder.stack(frames, self._whole[parent])
            allocating = self._allocating[parent] if is_new and parent else whole
        finally:
            self._whole.append(whole)
            self._allocating.append(allocating)

    def _kind(self, rest: bytes) -> None:
        size, stack = 0, NONE
        try:
            stated, node = map(_number, rest.split())
            if stated > LARGEST_BLOCK:
                raise ValueError(stated)
            size = stated
            stack = self._allocating[node]
        finally:
            self.size.append(size)
            self.stack.append(stack)


def _number(digits: bytes) -> int:
    if (value := int(digits, 16)) < 0:
        raise ValueError(digits)
    return value
