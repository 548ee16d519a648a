"""Profiles that name lines and addresses, and short ways to read what was embedded."""

import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

import reportgen


def tool(*command: object) -> str:
    return subprocess.run([*map(str, command)], check=True, capture_output=True, text=True).stdout


def perf_stacks(counts: Mapping[tuple[str, ...], int]) -> str:
    """So many samples of each stack, which is given as perf's frame lines, innermost first."""
    stacks = [stack for stack, count in counts.items() for _ in range(count)]
    return "".join(
        f"app 100/100 {1 + number / 1000:.6f}:    1000000 cpu-clock: \n"
        + "".join(f"\t{frame}\n" for frame in stack)
        + "\n"
        for number, stack in enumerate(stacks)
    )


def at_line(name: str, file: object, line: int) -> str:
    """A frame of `perf script -F +srcline`."""
    return f"{0x1000 + line:x} {name} (/opt/app)\n  {file}:{line}"


def symbol_start(binary: Path, name: str) -> int:
    return int(re.search(rf"(\w+) [tT] {name}\n", tool("nm", binary))[1], 16)


def embedded(run: reportgen.Run) -> dict[str, list[tuple[int, str]]]:
    """By function: the first line and the text of each stretch."""
    names, found = run["functions"]["name"].to_pylist(), {}
    for row in run["sources"].to_pylist():
        found.setdefault(names[row["function"]], []).append((row["first_line"], row["text"]))
    return found


def doubts(run: reportgen.Run, table: str = "sources") -> str:
    return " ".join(sorted({doubt for doubt in run[table]["doubt"].to_pylist() if doubt}))
