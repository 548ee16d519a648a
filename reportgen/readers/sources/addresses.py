"""From the addresses of a recording to those of a binary.

perf prints a place in the file for the frames of a stack, and a place in memory for a sample
without one. A symbol with an offset holds for both, and shows whether the binary has changed.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from reportgen.readers.sources.elf import Elf, Symbol

# Wherever code is loaded, it keeps its place within a page.
_PAGE = 4096
_MOVED = "its functions lie at other addresses, or have other sizes, than the recorded ones"


class Locator:
    def __init__(self, binary: Elf, mappings: Sequence[dict[str, Any]]) -> None:
        self._binary = binary
        self._mappings = mappings
        # Why the binary seems not to be the one that ran.
        self.doubt: str | None = None

    def locate(self, bare: str | None, address: int, offset: int | None) -> int | None:
        """`bare` is the function's bare name, or None for code without a symbol."""
        binary, unnamed = self._binary, None
        for candidate in self._candidates(address):
            symbol = binary.symbol_at(candidate)
            if bare is None or symbol is None:
                unnamed = candidate
            elif offset in (None, candidate - symbol.start) and (
                not bare or bare in binary.names_at(symbol.start)
            ):
                return candidate
        if bare and (symbols := binary.symbols_named(bare)):
            return self._in_symbols(symbols, address, offset)
        # A binary may have been stripped of the symbols that the profiler still saw.
        return unnamed

    def _candidates(self, address: int) -> Iterator[int]:
        binary = self._binary
        mapped = (m for m in self._mappings if 0 <= address - m["start"] < m["bytes"])
        in_file = next((address - m["start"] + m["offset"] for m in mapped), address)
        if (found := binary.address_of(in_file)) is not None:
            yield found
        if binary.has_fixed_addresses and binary.holds_code_at(address):
            yield address

    def _in_symbols(self, symbols: list[Symbol], address: int, offset: int | None) -> int | None:
        if offset is None:
            # The place within the page is enough where a function is no longer than one.
            inside = [(s, (address - s.start) % _PAGE) for s in symbols]
            inside = [(symbol, at) for symbol, at in inside if at <= symbol.size]
            if len(inside) == 1 and inside[0][0].size <= _PAGE:
                return inside[0][0].start + inside[0][1]
            self.doubt = self.doubt if inside else _MOVED
            return None
        # A return address may lie just after a function's last instruction.
        fitting = [symbol for symbol in symbols if offset <= symbol.size]
        unmoved = [symbol for symbol in fitting if (symbol.start + offset - address) % _PAGE == 0]
        if not unmoved:
            self.doubt = _MOVED
        chosen = unmoved or fitting
        return chosen[0].start + offset if len(chosen) == 1 else None
