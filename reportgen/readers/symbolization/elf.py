"""What an ELF file says of its code: segments, function symbols and build id."""

import mmap
import struct
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from reportgen.model.columns import Array
from reportgen.readers.symbolization.symbol_names import bare_name

_MAGIC = b"\x7fELF"
_FIXED_ADDRESSES = 2
_LOAD, _NOTE, _FRAME_INDEX = 1, 4, 0x6474E550
_EXECUTABLE = 1
_SYMBOL_TABLES = (2, 11)
_FUNCTION_KINDS = (2, 10)
_MAX_NAME_LENGTH = 4096
# Version 1, with a count of 4 bytes and 4-byte entries from the index's own address.
_USUAL_FRAME_INDEX = b"\x01\x1b\x03\x3b"


class Symbol(NamedTuple):
    start: int
    size: int


class _Segment(NamedTuple):
    kind: int
    flags: int
    offset: int
    address: int
    size: int


class Elf:
    """Raises ValueError for a file that is none, or is damaged."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with path.open("rb") as file:
                self._data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            if self._data[:4] != _MAGIC:
                raise ValueError("not ELF")
            self._read_headers()
        except (OSError, struct.error, IndexError, OverflowError) as error:
            raise ValueError(str(error)) from error

    def _read_headers(self) -> None:
        data = self._data
        self._is_wide, self._order = data[4] == 2, "<" if data[5] == 1 else ">"
        word = "Q" if self._is_wide else "I"
        header = struct.unpack_from(f"{self._order}HHI{word * 3}I6H", data, 16)
        kind, self.machine, _, _, segments_at, sections_at, _, _ = header[:8]
        segment_size, segment_count, section_size, section_count, _ = header[8:]
        self.has_fixed_addresses = kind == _FIXED_ADDRESSES
        layout, order = ("IIQQQQ", (0, 1, 2, 3, 5)) if self._is_wide else ("7I", (0, 6, 1, 2, 4))
        self._segments = [
            _Segment(*(row[position] for position in order))
            for row in self._rows(layout, segments_at, segment_size, segment_count)
        ]
        sections = self._rows(f"II{word * 4}I", sections_at, section_size, section_count)
        # The full table where there is one, and else that of the dynamic linker.
        tables = sorted((s for s in sections if s[1] in _SYMBOL_TABLES), key=lambda s: s[1])
        *_, at, size, strings = tables[0] if tables else (0, 0, 0)
        self._strings_at = sections[strings][4] if tables else 0
        self._symbols = self._function_symbols(at, size)

    def _rows(self, layout: str, start: int, step: int, count: int) -> list[tuple[int, ...]]:
        unpack = struct.Struct(self._order + layout).unpack_from
        return [unpack(self._data, start + number * step) for number in range(count)]

    def _function_symbols(self, at: int, size: int) -> Array:
        wide = "name:u4 info:u1 other:u1 section:u2 start:u8 size:u8"
        narrow = "name:u4 start:u4 size:u4 info:u1 other:u1 section:u2"
        fields = (one.split(":") for one in (wide if self._is_wide else narrow).split())
        layout = np.dtype([(name, self._order + kind) for name, kind in fields])
        rows = np.frombuffer(self._data, layout, size // layout.itemsize, at)
        rows = rows[np.isin(rows["info"] & 15, _FUNCTION_KINDS) & (rows["size"] > 0)]
        rows = rows[(rows["section"] > 0) & (rows["start"] < 2**62) & (rows["size"] < 2**31)]
        return rows[np.argsort(rows["start"], kind="stable")]

    @cached_property
    def build_id(self) -> str | None:
        for segment in self._segments:
            notes = self._head(segment) if segment.kind == _NOTE else b""
            found = notes.find(struct.pack(f"{self._order}I", 3) + b"GNU\0", 8)
            if found >= 0:
                (length,) = struct.unpack_from(f"{self._order}I", notes, found - 4)
                return notes[found + 8 : found + 8 + length].hex()
        return None

    def _head(self, segment: _Segment, most: int = 4096) -> bytes:
        return self._data[segment.offset : segment.offset + min(segment.size, most)]

    @cached_property
    def _code(self) -> list[_Segment]:
        code = [s for s in self._segments if s.kind == _LOAD and s.flags & _EXECUTABLE]
        return [segment for segment in code if segment.address + segment.size < 2**62][:16]

    def address_of(self, file_offset: int) -> int | None:
        """The address, as the binary counts, of code at this place in the file."""
        inside = (s for s in self._code if 0 <= file_offset - s.offset < s.size)
        return next((s.address + file_offset - s.offset for s in inside), None)

    def holds_code_at(self, address: int) -> bool:
        return any(0 <= address - segment.address < segment.size for segment in self._code)

    def symbol_at(self, address: int) -> Symbol | None:
        index = int(np.searchsorted(self._starts, address, "right")) - 1
        symbol = self._symbol(index) if index >= 0 else None
        return symbol if symbol and address < symbol.start + symbol.size else None

    def names_at(self, start: int) -> set[str]:
        """The bare names of the symbols that start here."""
        first, last = np.searchsorted(self._starts, [start, start + 1])
        return {self._name(index) for index in range(first, last)}

    def symbols_named(self, bare: str) -> list[Symbol]:
        return list(dict.fromkeys(map(self._symbol, self._by_name.get(bare, ()))))

    def extent_at(self, address: int) -> Symbol | None:
        """The function around an address. Unwinding tables know it even in a stripped binary."""
        if symbol := self.symbol_at(address):
            return symbol
        starts = self._unwound_starts
        after = int(np.searchsorted(starts, address, "right"))
        if not 0 < after < len(starts):
            return None
        return Symbol(int(starts[after - 1]), int(starts[after] - starts[after - 1]))

    @cached_property
    def _unwound_starts(self) -> Array:
        """Where functions start, and where the code ends."""
        starts = np.empty(0, np.int64)
        for segment in self._segments:
            if segment.kind == _FRAME_INDEX and segment.address < 2**62:
                index = self._head(segment, 1 << 26)
                if index.startswith(_USUAL_FRAME_INDEX) and len(index) > 12:
                    pairs = np.frombuffer(index, f"{self._order}i4", (len(index) - 12) // 4, 12)
                    starts = pairs[::2].astype(np.int64) + segment.address
                break
        ends = [segment.address + segment.size for segment in self._code]
        return np.unique(np.append(starts, np.array(ends, np.int64)))

    @cached_property
    def _starts(self) -> Array:
        return self._symbols["start"].astype(np.int64)

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for index in range(len(self._symbols)):
            found.setdefault(self._name(index), []).append(index)
        return found

    def _symbol(self, index: int) -> Symbol:
        return Symbol(int(self._starts[index]), int(self._symbols[index]["size"]))

    def _name(self, index: int) -> str:
        start = self._strings_at + int(self._symbols[index]["name"])
        text = self._data[start : start + _MAX_NAME_LENGTH].partition(b"\0")[0]
        return bare_name(text.decode(errors="replace"))
