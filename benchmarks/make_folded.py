"""Writes synthetic folded stacks, of which no two are alike. The seed fixes every byte.

With `--shape functions` each stack ends in a function of its own, below one of a thousand callers.
With `--shape stacks` each is another path of 12 frames through 1,200 functions.
"""

import argparse
import random
from collections.abc import Iterator
from pathlib import Path

CALLERS, LEVELS, FUNCTIONS_PER_LEVEL = 1000, 12, 100
SCOPES = ["mesh", "grid", "flux", "halo", "cell", "face", "krylov"]
VERBS = ["update", "gather", "apply", "refine", "reduce", "pack", "solve", "visit"]


def _name(rng: random.Random, number: int) -> str:
    return f"sim::{rng.choice(SCOPES)}::{rng.choice(VERBS)}_{number}"


def distinct_functions(count: int, rng: random.Random) -> Iterator[str]:
    callers = [_name(rng, number) for number in range(CALLERS)]
    for number in range(CALLERS, CALLERS + count):
        yield f"main;{rng.choice(callers)};{_name(rng, number)}"


def distinct_stacks(count: int, rng: random.Random) -> Iterator[str]:
    levels = [
        [_name(rng, level * FUNCTIONS_PER_LEVEL + n) for n in range(FUNCTIONS_PER_LEVEL)]
        for level in range(LEVELS)
    ]
    # A stack spells its number, with the digits in the base that just suffices.
    base = max(2, next(b for b in range(1, count + 2) if b**LEVELS >= count))
    for number in rng.sample(range(count), count):
        frames = []
        for names in reversed(levels):
            frames.append((number, names))
            number //= base
        yield ";".join(names[path % FUNCTIONS_PER_LEVEL] for path, names in reversed(frames))


SHAPES = {"functions": distinct_functions, "stacks": distinct_stacks}


def write_stacks(path: Path, shape: str, count: int, seed: int) -> None:
    rng = random.Random(seed)
    partial = path.with_name(path.name + ".partial")
    with partial.open("w", encoding="ascii", newline="\n") as file:
        for stack in SHAPES[shape](count, rng):
            file.write(f"{stack} {min(int(rng.paretovariate(1.2)), 100_000)}\n")
    partial.replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the file to write")
    parser.add_argument("--shape", choices=SHAPES, default="functions", help="default: %(default)s")
    parser.add_argument("--stacks", type=int, default=1_000_000, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=1, help="default: %(default)s")
    arguments = parser.parse_args()
    write_stacks(arguments.output, arguments.shape, arguments.stacks, arguments.seed)


if __name__ == "__main__":
    main()
