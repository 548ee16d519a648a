"""Measures `reportgen.load` on OTF2 against PyPI's `otf2.reader`; exits with 1 on a missed goal.

The two take turns on the same archive, each in a new process. The figures are medians of the CPU
time from opening the archive to its last event, without the imports of either.
"""

import argparse
import subprocess
import sys
from pathlib import Path
from statistics import median

from run import describe_machine

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "build" / "bench"
GENERATOR = ROOT / "benchmarks" / "make_otf2.py"
RANK_COUNTS = (16, 1024)
MIN_SPEEDUP = 10

_TIMED = """
import sys, time
{imports}
started = time.process_time()
{work}
print(time.process_time() - started)
"""
ITERATE = _TIMED.format(
    imports="import otf2",
    work="with otf2.reader.open(sys.argv[1]) as trace:\n    for _ in trace.events: pass",
)
LOAD = _TIMED.format(
    imports="import reportgen.api, reportgen.model.clocks, reportgen.readers.loading\n"
    "import reportgen.readers.otf2",
    work="reportgen.load(sys.argv[1])",
)


def python(*arguments: object) -> str:
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def synthetic_archive(ranks: int, event_count: int) -> Path:
    anchor = WORK / f"otf2-{ranks}-{event_count}" / "traces.otf2"
    if not anchor.exists() or anchor.stat().st_mtime < GENERATOR.stat().st_mtime:
        print(f"Generating {anchor.parent.name} ...", file=sys.stderr)
        WORK.mkdir(parents=True, exist_ok=True)
        python(GENERATOR, anchor.parent, "--ranks", ranks, "--events", event_count)
    return anchor


def reading_costs(ranks: int, event_count: int, repeats: int) -> tuple[float, float]:
    """The median CPU seconds of `otf2.reader` and of `reportgen.load`."""
    anchor = synthetic_archive(ranks, event_count)
    print(f"Measuring {anchor.parent.name} ...", file=sys.stderr)
    rounds = [
        [float(python("-c", code, anchor)) for code in (ITERATE, LOAD)] for _ in range(repeats)
    ]
    return median(pair[0] for pair in rounds), median(pair[1] for pair in rounds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="default: %(default)s")
    parser.add_argument(
        "--events", type=int, default=1_000_000, help="the goal is set for %(default)s"
    )
    arguments = parser.parse_args()
    if min(arguments.repeats, arguments.events) < 1:
        parser.error("--repeats and --events must be at least 1")
    try:
        costs = {n: reading_costs(n, arguments.events, arguments.repeats) for n in RANK_COUNTS}
    except subprocess.CalledProcessError as error:
        print(
            f"A step exited with {error.returncode}; is the dev extra installed?", file=sys.stderr
        )
        return 2

    print(f"{describe_machine()}. Medians of {arguments.repeats} runs.\n")
    print("| Ranks | `otf2.reader`, CPU s | `reportgen.load`, CPU s | Ratio | At least | Result |")
    print("| ---: | ---: | ---: | ---: | ---: | --- |")
    for ranks, (theirs, ours) in costs.items():
        ratio = theirs / ours
        result = "met" if ratio >= MIN_SPEEDUP else "**missed**"
        print(f"| {ranks:,} | {theirs:.2f} | {ours:.2f} | {ratio:.1f} | {MIN_SPEEDUP} | {result} |")
    return 0 if all(theirs / ours >= MIN_SPEEDUP for theirs, ours in costs.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
