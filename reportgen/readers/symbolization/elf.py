"""What an ELF file says of its code: segments, function symbols and build id."""

import mmap
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

import numpy as np
from elftools.common.exceptions import ELFError
from elftools.common.utils import struct_parse
from elftools.construct import ConstructError
from elftools.elf.constants import P_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.notes import iter_notes

from reportgen.model.columns import Array
from reportgen.readers.symbolization.symbol_names import bare_name

# What pyelftools raises on a damaged file.
_DAMAGE = (ELFError, ConstructError, OSError, ValueError, OverflowError, IndexError)
# The full table where there is one, and else that of the dynamic linker.
_SYMBOL_TABLES = ("SHT_SYMTAB", "SHT_DYNSYM")
_MAX_NOTE_BYTES, _MAX_FRAME_INDEX_BYTES = 1 << 12, 1 << 26
_FUNCTION_KINDS = (2, 10)
_MAX_NAME_LENGTH = 4096
# Version 1, with a count of 4 bytes and 4-byte entries from the index's own address.
_USUAL_FRAME_INDEX = b"\x01\x1b\x03\x3b"


class Symbol(NamedTuple):
    start: int
    size: int


class _Segment(NamedTuple):
    kind: str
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
            self._file = ELFFile(cast("IO[bytes]", self._data))
            self._read_headers()
        except _DAMAGE as error:
            raise ValueError(str(error)) from error

    def _read_headers(self) -> None:
        file = self._file
        self._order = "<" if file.little_endian else ">"
        self.machine: str = file["e_machine"]
        self.has_fixed_addresses: bool = file["e_type"] == "ET_EXEC"
        self._segments = [
            _Segment(one.p_type, one.p_flags, one.p_offset, one.p_vaddr, one.p_filesz)
            for one in self._headers(file.structs.Elf_Phdr, "e_ph")
        ]
        sections = self._headers(file.structs.Elf_Shdr, "e_sh")
        tables = [one for kind in _SYMBOL_TABLES for one in sections if one.sh_type == kind]
        self._strings_at = sections[tables[0].sh_link].sh_offset if tables else 0
        at, size = (tables[0].sh_offset, tables[0].sh_size) if tables else (0, 0)
        self._symbols = self._function_symbols(at, size)

    def _headers(self, layout: Any, prefix: str) -> list[Any]:
        """Those of segments or sections. pyelftools' own iterators parse hash tables as well."""
        start, step, count = (self._file[prefix + key] for key in ("off", "entsize", "num"))
        return [struct_parse(layout, self._file.stream, start + n * step) for n in range(count)]

    def _function_symbols(self, at: int, size: int) -> Array:
        """Read as one array: pyelftools takes seconds for the symbols of a large library."""
        wide = "name:u4 info:u1 other:u1 section:u2 start:u8 size:u8"
        narrow = "name:u4 start:u4 size:u4 info:u1 other:u1 section:u2"
        fields = (one.split(":") for one in (wide if self._file.elfclass == 64 else narrow).split())
        layout = np.dtype([(name, self._order + kind) for name, kind in fields])
        rows = np.frombuffer(self._data, layout, size // layout.itemsize, at)
        rows = rows[np.isin(rows["info"] & 15, _FUNCTION_KINDS) & (rows["size"] > 0)]
        rows = rows[(rows["section"] > 0) & (rows["start"] < 2**62) & (rows["size"] < 2**31)]
        return rows[np.argsort(rows["start"], kind="stable")]

    @cached_property
    def build_id(self) -> str | None:
        for segment in (one for one in self._segments if one.kind == "PT_NOTE"):
            with suppress(*_DAMAGE):
                size = min(segment.size, _MAX_NOTE_BYTES)
                for note in iter_notes(self._file, segment.offset, size):
                    if (note["n_name"], note["n_type"]) == ("GNU", "NT_GNU_BUILD_ID"):
                        return str(note["n_desc"])
        return None

    @cached_property
    def _code(self) -> list[_Segment]:
        code = [s for s in self._segments if s.kind == "PT_LOAD" and s.flags & P_FLAGS.PF_X]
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
            if segment.kind == "PT_GNU_EH_FRAME" and segment.address < 2**62:
                size = min(segment.size, _MAX_FRAME_INDEX_BYTES)
                index = self._data[segment.offset : segment.offset + size]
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
