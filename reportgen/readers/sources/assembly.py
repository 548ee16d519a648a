"""The instructions of hot functions."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from reportgen.model.schema import Level
from reportgen.readers.sources.binaries import Binary, doubted_binary
from reportgen.readers.sources.branches import KNOWN_MACHINES, in_loop
from reportgen.readers.sources.elf import Symbol
from reportgen.readers.sources.notes import Notes
from reportgen.readers.sources.stretches import LONGEST_LINE, around
from reportgen.readers.sources.tools import Instruction, ToolError, disassemble
from reportgen.units import shorten

_LARGEST_FUNCTION_BYTES = 256 << 10
# Starting objdump takes longer than going through this much code between two functions.
_LARGEST_GAP_BYTES = 32 << 10
_MOST_PIECES = 4
_MOST_INSTRUCTIONS, _CONTEXT = 160, 8

_NEAR_SYMBOL = re.compile(r"(?:0x)?([0-9a-f]+)( <.*\+0x[0-9a-f]+>)")


@dataclass
class Assembly:
    # Of the model's table.
    rows: list[tuple[Any, ...]] = field(default_factory=list)
    # By frame: whether its instruction lies in a loop, and where it starts.
    in_loop: dict[int, bool] = field(default_factory=dict)
    starts: dict[int, int] = field(default_factory=dict)

    def add(self, binary: Binary, frames: pd.DataFrame, notes: Notes) -> None:
        """`frames` are those of the functions to show, the costliest first."""
        frames = frames[frames.index.isin(list(binary.addresses))]
        # One name may stand for several symbols, such as overloads.
        pieces: dict[int, dict[Symbol, list[int]]] = {}
        for frame, function in zip(frames.index.tolist(), frames["function"].tolist(), strict=True):
            symbol = binary.elf.extent_at(binary.addresses[frame])
            own = pieces.setdefault(function, {})
            fits = symbol in own or len(own) < _MOST_PIECES
            if symbol and symbol.size <= _LARGEST_FUNCTION_BYTES and fits:
                own.setdefault(symbol, []).append(frame)
        try:
            code = dict(_code_of(binary, {symbol for own in pieces.values() for symbol in own}))
        except ToolError as error:
            notes.add(Level.WARNING, f"{error}, so there is no assembly")
            return
        leaves = set(frames.index[frames["is_leaf"]])
        for function, own in pieces.items():
            first = 0
            for symbol in filter(code.get, sorted(own)):
                self._add_piece(binary, function, code[symbol], own[symbol], leaves, first, notes)
                first += len(code[symbol]) + 1

    def _add_piece(
        self,
        binary: Binary,
        function: int,
        code: Sequence[Instruction],
        frames: Sequence[int],
        leaves: set[int],
        first: int,
        notes: Notes,
    ) -> None:
        starts = [one.address for one in code]
        position = {f: max(0, bisect_right(starts, binary.addresses[f]) - 1) for f in frames}
        self.starts |= {frame: starts[at] for frame, at in position.items()}
        loops = in_loop(code) if binary.elf.machine in KNOWN_MACHINES else None
        if loops:
            self.in_loop |= {frame: loops[at] for frame, at in position.items()}
        sampled = [starts[position[f]] == binary.addresses[f] for f in frames if f in leaves]
        if not binary.doubt and sum(sampled) < 0.8 * len(sampled):
            reason = "samples fall between its instructions"
            binary.doubt = doubted_binary(binary.elf, reason, notes)
        whole = range(len(code) if len(code) <= _MOST_INSTRUCTIONS else 0)
        for at in around(position.values(), whole, _CONTEXT, _MOST_INSTRUCTIONS):
            if 0 <= at < len(code):
                text = _tidied(code[at].text, starts)
                is_inside = loops[at] if loops else None
                self.rows.append((function, starts[at], text, is_inside, first + at, binary.doubt))


def _tidied(text: str, starts: Sequence[int]) -> str:
    """A jump inside the function needs no symbol, which in a stripped binary is a wrong one."""
    target = _NEAR_SYMBOL.search(text)
    if target and (starts[0] <= int(target[1], 16) <= starts[-1] or "@plt+" in target[2]):
        text = text.replace(target[2], "")
    return shorten(text, LONGEST_LINE // 2)


def _code_of(
    binary: Binary, symbols: Iterable[Symbol]
) -> Iterator[tuple[Symbol, list[Instruction]]]:
    groups: list[list[Symbol]] = []
    for symbol in sorted(symbols):
        # Without a symbol to start afresh at, objdump may be out of step after a gap.
        is_near = groups and symbol.start - sum(groups[-1][-1]) < _LARGEST_GAP_BYTES
        if is_near and binary.elf.symbol_at(symbol.start):
            groups[-1].append(symbol)
        else:
            groups.append([symbol])
    for group in groups:
        code = disassemble(binary.elf, group[0].start, max(map(sum, group)))
        starts = [one.address for one in code]
        for symbol in group:
            yield symbol, code[bisect_left(starts, symbol.start) : bisect_left(starts, sum(symbol))]
