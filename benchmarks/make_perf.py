"""Writes synthetic `perf script` output. The seed fixes every byte.

An invented C++ program has some 5,000 paths of 25 frames through 1,200 functions, a few of them
hot. Its eight threads are sampled at any of 64 instructions of a path's last function, so 200,000
samples have tens of thousands of distinct stacks. They make 360 MB.
"""

import argparse
import random
from itertools import accumulate
from pathlib import Path

PID, THREADS = 41200, 8
FRAMES, PATHS, FUNCTIONS_PER_LEVEL, INSTRUCTIONS = 25, 5000, 50, 64
PERIOD_NS, START_US = 1_001_001, 5_000_000_000
MODULES = ["/opt/sim/bin/solver", "/opt/sim/lib/libmesh.so", "/opt/sim/lib/liblinalg.so.3"]
SCOPES = ["mesh", "grid", "flux", "halo", "cell", "face", "krylov"]
VERBS = ["update", "gather", "apply", "refine", "reduce", "pack", "solve", "visit"]
BOTTOM = (
    "\t            1140 main+0x51 (/opt/sim/bin/solver)\n"
    "\t           2724a __libc_start_call_main+0x7a (/usr/lib/libc.so.6)\n"
)


class Program:
    def __init__(self, rng: random.Random) -> None:
        levels = FRAMES - BOTTOM.count("\n")
        self.functions = [
            (f"sim::{rng.choice(SCOPES)}::{rng.choice(VERBS)}_{number}", rng.choice(MODULES))
            for number in range(levels * FUNCTIONS_PER_LEVEL)
        ]
        # A new path leaves an earlier one at some level, so that all form a tree.
        paths: list[list[int]] = [[]]
        for _ in range(PATHS):
            path = rng.choice(paths)[: rng.randrange(levels)]
            for level in range(len(path), levels):
                path.append(level * FUNCTIONS_PER_LEVEL + rng.randrange(FUNCTIONS_PER_LEVEL))
            paths.append(path)
        self.paths = [(path[-1], self.callers(path)) for path in paths[1:]]

    def line(self, function: int, instruction: int) -> str:
        name, module = self.functions[function]
        offset = 4 * instruction + 1
        return f"\t{0x10000 + 0x400 * function + offset:16x} {name}+{offset:#x} ({module})\n"

    def callers(self, path: list[int]) -> str:
        """Each callee has a call site of its own."""
        lines = [self.line(path[n], path[n + 1] % INSTRUCTIONS) for n in range(len(path) - 1)]
        return "".join(reversed(lines)) + BOTTOM


def write_samples(path: Path, count: int, seed: int) -> None:
    rng = random.Random(seed)
    program = Program(rng)
    weights = list(accumulate(1 / rank for rank in range(1, PATHS + 1)))
    partial = path.with_name(path.name + ".partial")
    with partial.open("w", encoding="ascii", newline="\n") as file:
        file.write("# ========\n# cmdline : solver --synthetic\n# ========\n#\n")
        drawn = rng.choices(program.paths, cum_weights=weights, k=count)
        for number, (leaf, callers) in enumerate(drawn):
            seconds, micros = divmod(START_US + number * PERIOD_NS // 1000 // THREADS, 10**6)
            who = f"solver {PID}/{PID + number % THREADS}"
            file.write(f"{who} {seconds}.{micros:06}: {PERIOD_NS:10} cpu-clock: \n")
            file.write(program.line(leaf, rng.randrange(INSTRUCTIONS)) + callers + "\n")
    partial.replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the file to write")
    parser.add_argument("--samples", type=int, default=200_000, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=1, help="default: %(default)s")
    arguments = parser.parse_args()
    write_samples(arguments.output, arguments.samples, arguments.seed)


if __name__ == "__main__":
    main()
