"""Shows what the memory of the main process follows when workers read a large OTF2 archive.

Exits with 1 if four times the events take more than 1.25 times the memory. Each input is written to
build/bench, where it takes up to 1.2 GB, and is removed afterwards.
"""

import sys
import tempfile
from pathlib import Path

from measuring import (
    HERE,
    MIB,
    WORK,
    describe_machine,
    measure,
    measure_main,
    parse_worker_options,
    python,
)

# Ranks, steps and events. The first two differ only in their events.
CASES = [
    (64, 100, 25_000_000),
    (64, 100, 100_000_000),
    (10_000, 10, 25_000_000),
    (64, 4000, 25_000_000),
]
MAX_GROWTH = 1.25


def main_peak_mib(ranks: int, steps: int, events: int, options: list[str]) -> float:
    with tempfile.TemporaryDirectory(dir=WORK) as name:
        folder, sizes = Path(name), ("--ranks", ranks, "--steps", steps, "--events", events)
        measure(python(HERE / "make_calls.py", folder / "in", *sizes))
        outputs = ("-o", folder / "report.html", "--bundle", folder / "run.zip")
        own, _, cost = measure_main(["build", folder / "in", *outputs, *options, "--quiet"])
        cells = [ranks, ranks * steps, events, own.peak_mib, cost.peak_mib, own.cpu_s, cost.cpu_s]
        cells.append((folder / "run.zip").stat().st_size / MIB)
        print("|", " | ".join(f"{cell:,.0f}" for cell in cells), "|", flush=True)
        return own.peak_mib


def main() -> int:
    options = parse_worker_options(__doc__)
    WORK.mkdir(parents=True, exist_ok=True)
    print(f"{describe_machine()}.\n")
    names = "Ranks | Messages | Events | Main MiB | All MiB | Main CPU s | All CPU s | Bundle MiB"
    print(f"| {names} |\n|{' ---: |' * 8}")
    peaks = [main_peak_mib(*case, options) for case in CASES]
    growth = peaks[1] / peaks[0]
    print(f"\nFour times the events take {growth:.2f} times the memory (goal: ≤ {MAX_GROWTH}).")
    return int(growth > MAX_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
