"""The instructions of hot functions, and which of them lie in a loop."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from reportgen.model.schema import Level
from reportgen.readers.symbolization.binaries import Binary, warn_binary_mismatch
from reportgen.readers.symbolization.binutils import BinutilsError, Instruction, disassemble
from reportgen.readers.symbolization.diagnostics import SourceDiagnostics
from reportgen.readers.symbolization.elf import Symbol
from reportgen.readers.symbolization.excerpts import MAX_LINE_LENGTH, with_context
from reportgen.units import shorten

_PREFIXES = re.compile(r"(?:(?:bnd|notrack|repz?|cs|ds|data16) +)*")
_ALWAYS = re.compile(r"jmp[ql]?|b|br\w*")
_CONDITIONAL = re.compile(r"j\w+(?:,p[nt])?|loop\w*|bc?\.\w+|[ct]bn?z")
_LAST = re.compile(r"ret\w*|ud2|hlt|int3|brk|udf")
_NO_RETURN = re.compile(r"<(?:abort|_?exit|__stack_chk_fail|__assert_fail|__cxa_throw)[@>]")
_PADDING = re.compile(r"nop\w*|xchg +%ax, ?%ax|int3")
# A direct target is the last operand, and no comment stands before it.
_TARGET = re.compile(r"(?:[^#*<]|#(?=\w))*?[ ,](?:0x)?([0-9a-f]+)(?: <.*| //.*)?")
# x86-64, 32-bit x86 and AArch64, as ELF names them.
KNOWN_MACHINES = ("EM_X86_64", "EM_386", "EM_AARCH64")

_MAX_FUNCTION_BYTES = 256 << 10
# Starting objdump takes longer than going through this much code between two functions.
_MAX_GAP_BYTES = 32 << 10
_MAX_PIECES = 4
_MAX_INSTRUCTIONS, _CONTEXT = 160, 8

_NEAR_SYMBOL = re.compile(r"(?:0x)?([0-9a-f]+)( <.*\+0x[0-9a-f]+>)")


def _successors(code: Sequence[Instruction]) -> list[list[int]]:
    """By position. One more node stands for wherever a jump table leads."""
    position = {one.address: index for index, one in enumerate(code)}
    texts = [_PREFIXES.sub("", one.text, count=1) for one in code]
    following: list[list[int]] = []
    for index, text in enumerate(texts):
        mnemonic = text.partition(" ")[0]
        ends = bool(_LAST.fullmatch(mnemonic))
        jumps = not ends and bool(_ALWAYS.fullmatch(mnemonic))
        goes_on = not (ends or jumps or _NO_RETURN.search(text)) and index + 1 < len(code)
        following.append([index + 1] if goes_on else [])
        if jumps or _CONDITIONAL.fullmatch(mnemonic):
            target = _TARGET.fullmatch(text)
            if target and int(target[1], 16) in position:
                following[-1].append(position[int(target[1], 16)])
            elif not target and "(%rip)" not in text:
                following[-1].append(len(code))
    # The cases of a switch are the code that nothing else leads to.
    reached = {0}
    cases = []
    targets = {to for index, some in enumerate(following) for to in some if to != index + 1}
    for index, text in enumerate(texts):
        if index not in reached and index not in targets:
            if _PADDING.match(text):
                continue
            cases.append(index)
        reached.update(following[index])
    return [*following, cases]


def _depth_first(edges: Sequence[Sequence[int]], start: int, seen: list[bool]) -> Iterator[int]:
    """The unseen nodes that can be reached, each after those that it leads to."""
    pending = [] if seen[start] else [(start, iter(edges[start]))]
    seen[start] = True
    while pending:
        onward = next((node for node in pending[-1][1] if not seen[node]), None)
        if onward is None:
            yield pending.pop()[0]
        else:
            seen[onward] = True
            pending.append((onward, iter(edges[onward])))


def find_loop_instructions(code: Sequence[Instruction]) -> list[bool]:
    """Which instructions lie on a cycle (Kosaraju); a backward branch alone is no proof."""
    following = _successors(code)
    preceding: list[list[int]] = [[] for _ in following]
    for node, targets in enumerate(following):
        for target in targets:
            preceding[target].append(node)
    seen = [False] * len(following)
    order = [n for start in range(len(following)) for n in _depth_first(following, start, seen)]
    seen, inside = [False] * len(following), [False] * len(following)
    for start in reversed(order):
        group = list(_depth_first(preceding, start, seen))
        for node in group:
            inside[node] = len(group) > 1 or node in following[node]
    return inside[:-1]


@dataclass
class Assembly:
    # Of the model's table.
    rows: list[tuple[Any, ...]] = field(default_factory=list)
    # By frame: whether its instruction lies in a loop, and where it starts.
    in_loop: dict[int, bool] = field(default_factory=dict)
    starts: dict[int, int] = field(default_factory=dict)

    def add(self, binary: Binary, frames: pd.DataFrame, notes: SourceDiagnostics) -> None:
        """`frames` are those of the functions to show, the costliest first."""
        frames = frames[frames.index.isin(list(binary.addresses))]
        # One name may stand for several symbols, such as overloads.
        pieces: dict[int, dict[Symbol, list[int]]] = {}
        for frame, function in zip(frames.index.tolist(), frames["function"].tolist(), strict=True):
            symbol = binary.elf.extent_at(binary.addresses[frame])
            own = pieces.setdefault(function, {})
            fits = symbol in own or len(own) < _MAX_PIECES
            if symbol and symbol.size <= _MAX_FUNCTION_BYTES and fits:
                own.setdefault(symbol, []).append(frame)
        try:
            code = dict(
                _disassemble_symbols(binary, {symbol for own in pieces.values() for symbol in own})
            )
        except BinutilsError as error:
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
        notes: SourceDiagnostics,
    ) -> None:
        starts = [one.address for one in code]
        position = {f: max(0, bisect_right(starts, binary.addresses[f]) - 1) for f in frames}
        self.starts |= {frame: starts[at] for frame, at in position.items()}
        loops = find_loop_instructions(code) if binary.elf.machine in KNOWN_MACHINES else None
        if loops:
            self.in_loop |= {frame: loops[at] for frame, at in position.items()}
        sampled = [starts[position[f]] == binary.addresses[f] for f in frames if f in leaves]
        if not binary.doubt and sum(sampled) < 0.8 * len(sampled):
            reason = "samples fall between its instructions"
            binary.doubt = warn_binary_mismatch(binary.elf, reason, notes)
        whole = range(len(code) if len(code) <= _MAX_INSTRUCTIONS else 0)
        for at in with_context(position.values(), whole, _CONTEXT, _MAX_INSTRUCTIONS):
            if 0 <= at < len(code):
                text = _clean_instruction(code[at].text, starts)
                is_inside = loops[at] if loops else None
                self.rows.append((function, starts[at], text, is_inside, first + at, binary.doubt))


def _clean_instruction(text: str, starts: Sequence[int]) -> str:
    """A jump inside the function needs no symbol, which in a stripped binary is a wrong one."""
    target = _NEAR_SYMBOL.search(text)
    if target and (starts[0] <= int(target[1], 16) <= starts[-1] or "@plt+" in target[2]):
        text = text.replace(target[2], "")
    return shorten(text, MAX_LINE_LENGTH // 2)


def _disassemble_symbols(
    binary: Binary, symbols: Iterable[Symbol]
) -> Iterator[tuple[Symbol, list[Instruction]]]:
    groups: list[list[Symbol]] = []
    for symbol in sorted(symbols):
        # Without a symbol to start afresh at, objdump may be out of step after a gap.
        is_near = groups and symbol.start - sum(groups[-1][-1]) < _MAX_GAP_BYTES
        if is_near and binary.elf.symbol_at(symbol.start):
            groups[-1].append(symbol)
        else:
            groups.append([symbol])
    for group in groups:
        code = disassemble(binary.elf, group[0].start, max(map(sum, group)))
        starts = [one.address for one in code]
        for symbol in group:
            yield symbol, code[bisect_left(starts, symbol.start) : bisect_left(starts, sum(symbol))]
