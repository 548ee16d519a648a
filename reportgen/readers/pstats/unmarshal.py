"""The few marshal types that a profile holds.

`marshal.loads` can crash on damaged input or on another Python version's code objects, and gives
nothing back from a file that is cut off.
"""

import struct
from collections.abc import Iterator
from typing import Any

_KEEP_REFERENCE = 0x80
_MAX_DEPTH = 100
_END_OF_DICT = object()
_INT, _FLOAT = struct.Struct("<i"), struct.Struct("<d")


class MarshalError(ValueError):
    pass


class Unmarshaller:
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._buffer = b""
        self._position = 0
        self._references: list[Any] = []
        # Python 2 refers to earlier strings in a list of their own.
        self._interned: list[str] = []

    def dict_items(self) -> Iterator[tuple[Any, Any]]:
        """The entries of the outermost dict, one at a time."""
        code = self._take(1)[0]
        if code & ~_KEEP_REFERENCE != ord("{"):
            raise MarshalError("it is not a marshalled dict")
        if code & _KEEP_REFERENCE:
            self._references.append(None)
        yield from self._items(1)

    def _items(self, depth: int) -> Iterator[tuple[Any, Any]]:
        while (key := self._value(depth)) is not _END_OF_DICT:
            yield key, self._value(depth)

    def _take(self, count: int) -> bytes:
        if self._position + count > len(self._buffer):
            held = bytearray(self._buffer[self._position :])
            while len(held) < count:
                if (chunk := next(self._chunks, None)) is None:
                    raise MarshalError("it is cut off")
                held += chunk
            self._buffer, self._position = bytes(held), 0
        self._position += count
        return self._buffer[self._position - count : self._position]

    def _length(self) -> int:
        return int.from_bytes(self._take(4), "little")

    def _value(self, depth: int) -> Any:
        if depth > _MAX_DEPTH:
            raise MarshalError("it is nested too deeply")
        code = self._take(1)[0]
        slot = len(self._references)
        if code & _KEEP_REFERENCE:
            self._references.append(None)
        value = self._content(chr(code & ~_KEEP_REFERENCE), depth + 1)
        if code & _KEEP_REFERENCE:
            self._references[slot] = value
        return value

    def _content(self, kind: str, depth: int) -> Any:
        match kind:
            case "r" | "R":
                index, known = self._length(), self._references if kind == "r" else self._interned
                if index >= len(known):
                    raise MarshalError("it refers to a value that it does not hold")
                return known[index]
            case "i":
                return _INT.unpack(self._take(4))[0]
            case "g":
                return _FLOAT.unpack(self._take(8))[0]
            case ")" | "(" | ">":
                count = self._take(1)[0] if kind == ")" else self._length()
                return tuple(self._value(depth) for _ in range(count))
            case "z" | "Z" | "a" | "A" | "u" | "t" | "s":
                count = self._take(1)[0] if kind in "zZ" else self._length()
                text = self._take(count).decode(errors="replace")
                if kind == "t":
                    self._interned.append(text)
                return text
            case "{":
                # Pairs, since damaged keys need not be hashable.
                return list(self._items(depth))
            case "l":
                count = _INT.unpack(self._take(4))[0]
                digits = struct.iter_unpack("<H", self._take(2 * abs(count)))
                return (
                    sum(d << 15 * i for i, (d,) in enumerate(digits)) if 0 <= count <= 8 else None
                )
            case "c":
                return self._code_name(depth)
            case "y":
                return self._take(16)
            case ":":
                return [self._value(depth) for _ in range(3)]
            case "0":
                return _END_OF_DICT
            case "N" | "T" | "F" | ".":
                return None
        raise MarshalError(f"it holds a value of the unexpected type {kind!r}")

    def _code_name(self, depth: int) -> str:
        """Pass over a code object, which `python -m profile` stores as the name of its root."""
        self._take(20)
        # Python 3.8 to 3.10 have a sixth number here, and one table fewer at the end.
        is_old = chr(self._take(1)[0] & ~_KEEP_REFERENCE) not in "sr"
        self._position -= 1
        self._take(4 if is_old else 0)
        fields = [self._value(depth) for _ in range(8)]
        self._take(4)
        for _ in range(1 if is_old else 2):
            self._value(depth)
        return f"<profile of {fields[6 if is_old else 5]}>"
