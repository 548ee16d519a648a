"""Values of the binary format, decoded as a chunk's metadata describes them."""

import re
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from reportgen.model.columns import Array

STRING = "java.lang.String"
_VARINTS = ("char", "short", "int", "long")
_FIXED = {
    name: struct.Struct(code)
    for name, code in {"boolean": "?", "byte": "b", "float": ">f", "double": ">d"}.items()
}
# The ninth byte has no mark for going on.
_VARINT = rb"[\x80-\xff]{0,8}+."
_NULL, _EMPTY, _POOLED, _UTF8, _CHARACTERS, _LATIN1 = range(6)
# What damaged bytes raise. Types that contain themselves end in the last.
DAMAGE = (IndexError, KeyError, ValueError, OverflowError, struct.error, RecursionError)


class PooledString(int):
    """The key of a string among the constants."""


class Field(NamedTuple):
    name: str
    type: int
    is_pooled: bool
    is_array: bool


@dataclass
class Type:
    name: str
    fields: list[Field]
    # Of one value, if it is made of numbers and keys alone.
    pattern: bytes | None = None

    @cached_property
    def matcher(self) -> re.Pattern[bytes]:
        return re.compile(self.pattern or b"", re.DOTALL)


class Cursor:
    """Reads values one after the other, up to the end of its bytes."""

    def __init__(self, data: bytes, types: dict[int, Type], at: int = 0) -> None:
        self.data, self.types, self.at = data, types, at

    def number(self) -> int:
        data, at = self.data, self.at
        value = data[at]
        if value > 0x7F:
            value, shift, byte = value & 0x7F, 0, value
            while byte > 0x7F and shift < 56:
                at, shift = at + 1, shift + 7
                byte = data[at]
                value |= (byte if shift == 56 else byte & 0x7F) << shift
            value -= (value >> 63) << 64
        self.at = at + 1
        return value

    def count(self) -> int:
        """A number of things that follow, each of which takes at least a byte."""
        if not 0 <= (count := self.number()) <= len(self.data) - self.at:
            raise ValueError(count)
        return count

    def string(self) -> str | PooledString | None:
        tag = self.data[self.at]
        self.at += 1
        if tag in (_UTF8, _LATIN1):
            length = self.count()
            self.at += length
            text = self.data[self.at - length : self.at]
            return text.decode("utf-8" if tag == _UTF8 else "latin-1", "replace")
        if tag == _CHARACTERS:
            units = np.array([self.number() & 0xFFFF for _ in range(self.count())], "<u2")
            return units.tobytes().decode("utf-16-le", "replace")
        return PooledString(self.number()) if tag == _POOLED else {_NULL: None, _EMPTY: ""}[tag]

    def value(self, type: Type) -> Any:
        """A dict for a type with fields, in which a constant is its key."""
        if type.fields:
            return {field.name: self._field(field) for field in type.fields}
        if type.name == STRING:
            return self.string()
        if type.name in _VARINTS:
            return self.number()
        layout = _FIXED[type.name]
        self.at += layout.size
        return layout.unpack_from(self.data, self.at - layout.size)[0]

    def _field(self, field: Field) -> Any:
        if not field.is_array:
            return self.number() if field.is_pooled else self.value(self.types[field.type])
        count, type = self.count(), self.types[field.type]
        if field.is_pooled:
            return [self.number() for _ in range(count)]
        if not (type.fields and type.pattern):
            return [self.value(type) for _ in range(count)]
        # Most of a file may be the frames of stacks. They stay bytes, of which few are distinct.
        matches = list(islice(type.matcher.finditer(self.data, self.at), count))
        if len(matches) < count:
            raise ValueError(count)
        self.at = matches[-1].end() if matches else self.at
        return [match[0] for match in matches]


class _Element(NamedTuple):
    name: str
    attributes: dict[str, str]
    children: list["_Element"]


def _read_element(cursor: Cursor, strings: list[str]) -> _Element:
    name, number = strings[cursor.number()], cursor.number
    attributes = {strings[number()]: strings[number()] for _ in range(cursor.count())}
    return _Element(
        name, attributes, [_read_element(cursor, strings) for _ in range(cursor.count())]
    )


def _width(field: Field, types: dict[int, Type]) -> int | None:
    """The bytes of a number or key, 0 for a varint, and None for any other field."""
    if field.is_array:
        return None
    if field.is_pooled or (name := types[field.type].name) in _VARINTS:
        return 0
    return _FIXED[name].size if name in _FIXED else None


def read_types(description: bytes) -> dict[int, Type]:
    """By id, from the strings and the tree of a metadata event."""
    cursor = Cursor(description, {})
    strings = [str(cursor.string()) for _ in range(cursor.count())]
    types = {}
    for part in _read_element(cursor, strings).children:
        for about in (one for one in part.children if one.name == "class"):
            fields = [
                Field(
                    own["name"],
                    int(own["class"]),
                    own.get("constantPool") == "true",
                    own.get("dimension", "0") != "0",
                )
                for name, own, _ in about.children
                if name == "field"
            ]
            types[int(about.attributes["id"])] = Type(about.attributes["name"], fields)
    for type in types.values():
        widths = [_width(field, types) for field in type.fields]
        if None not in widths:
            type.pattern = b"".join(b"." * width if width else _VARINT for width in widths)
    return types


def read_varints(data: Array, at: Array) -> tuple[Array, Array]:
    """The numbers at many places, and the places after them."""
    byte = data.take(at, mode="clip")
    value, at = (byte & 0x7F).astype(np.uint64), at + 1
    rows = np.flatnonzero(byte > 0x7F)
    for shift in range(7, 57, 7):
        byte = data.take(at[rows], mode="clip")
        value[rows] |= (byte if shift == 56 else byte & 0x7F).astype(np.uint64) << np.uint64(shift)
        at[rows] += 1
        rows = rows[byte > 0x7F]
    return value.view(np.int64), at


def read_columns(
    data: bytes, types: dict[int, Type], type: Type, names: Iterable[str], at: Array, end: Array
) -> tuple[dict[str, Array], Array]:
    """Fields of the events whose values lie between `at` and `end`, and which events are sound."""
    wanted = [n for n, field in enumerate(type.fields) if field.name in names]
    fields = type.fields[: max(wanted, default=-1) + 1]
    widths = [_width(field, types) for field in fields]
    if None in widths:
        return _read_one_by_one(data, types, Type(type.name, fields), at, end)
    array, columns = np.frombuffer(data, np.uint8), {}
    for field, width in zip(fields, widths, strict=True):
        if width:
            packed = array.take(at[:, None] + np.arange(width), mode="clip")
            columns[field.name] = packed.view(_FIXED[types[field.type].name].format).ravel()
            at = at + width
        else:
            columns[field.name], at = read_varints(array, at)
    return columns, at <= end


def _read_one_by_one(
    data: bytes, types: dict[int, Type], type: Type, at: Array, end: Array
) -> tuple[dict[str, Array], Array]:
    columns = {field.name: np.zeros(len(at), object) for field in type.fields}
    is_sound = np.ones(len(at), bool)
    for row, (first, last) in enumerate(zip(at.tolist(), end.tolist(), strict=True)):
        try:
            for name, value in Cursor(data[first:last], types).value(type).items():
                columns[name][row] = value
        except DAMAGE:
            is_sound[row] = False
    return columns, is_sound
