"""Which instructions lie in a loop: those from which branches lead back to themselves.

A backward branch alone is no proof, since compilers put rare paths at the end and jump back.
"""

import re
from collections.abc import Iterator, Sequence

from reportgen.readers.sources.tools import Instruction

_PREFIXES = re.compile(r"(?:(?:bnd|notrack|repz?|cs|ds|data16) +)*")
_ALWAYS = re.compile(r"jmp[ql]?|b|br\w*")
_CONDITIONAL = re.compile(r"j\w+(?:,p[nt])?|loop\w*|bc?\.\w+|[ct]bn?z")
_LAST = re.compile(r"ret\w*|ud2|hlt|int3|brk|udf")
_NO_RETURN = re.compile(r"<(?:abort|_?exit|__stack_chk_fail|__assert_fail|__cxa_throw)[@>]")
_PADDING = re.compile(r"nop\w*|xchg +%ax, ?%ax|int3")
# A direct target is the last operand, and no comment stands before it.
_TARGET = re.compile(r"(?:[^#*<]|#(?=\w))*?[ ,](?:0x)?([0-9a-f]+)(?: <.*| //.*)?")
# x86-64, 32-bit x86 and AArch64, as ELF numbers them.
KNOWN_MACHINES = (62, 3, 183)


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


def in_loop(code: Sequence[Instruction]) -> list[bool]:
    """For the instructions of one function. Kosaraju's algorithm finds the circles."""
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
