"""Shows what memory follows when the ranks of a large GPU job are folded.

Exits with 1 if a goal is missed. Each input is written to build/bench, where it takes up to 14 GB,
and is removed afterwards.
"""

import sys
import tempfile
from pathlib import Path

from measuring import (
    HERE,
    WORK,
    Cost,
    Goal,
    describe_machine,
    measure,
    measure_main,
    parse_worker_options,
    print_goals,
    python,
)

RANKS, MANY_RANKS, EVENTS = 64, 256, 200_000
MAX_MIB, MAX_MIB_FOR_MANY, MAX_GROWTH = 700, 1024, 1.25
FOLDED = ["build", "build of the bundle", "compare of the bundle", "archive add of the bundle"]
# The reference: the same build with every span in memory.
NOT_FOLDED = "build, not folded"
WITHOUT_FOLDING = "from reportgen.readers.pool import plan; plan.MIN_WORK_TO_FOLD = 1 << 62"


def costs_of(ranks: int, events: int, names: list[str], options: list[str]) -> dict[str, Cost]:
    """The main process's cost of each of these commands."""
    with tempfile.TemporaryDirectory(dir=WORK) as name:
        job, bundle, page = (Path(name, one) for one in ("job", "run.zip", "report.html"))
        measure(python(HERE / "make_gpu_job.py", job, "--ranks", ranks, "--events", events))
        commands = {
            "build": ["build", job, "-o", page, "--bundle", bundle, *options],
            NOT_FOLDED: ["build", job, "-o", page, "--bundle", f"{bundle}.zip", *options],
            "build of the bundle": ["build", bundle, "-o", page],
            "compare of the bundle": ["compare", bundle, bundle, "-o", page],
            "archive add of the bundle": ["archive", "add", Path(name, "archive"), bundle],
        }
        costs = {}
        for label in names:
            prelude = WITHOUT_FOLDING if label == NOT_FOLDED else ""
            main, largest_mib, whole = measure_main(
                [*commands[label], "--no-config", "--quiet"], prelude
            )
            cells = [main.peak_mib, largest_mib, main.cpu_s, whole.cpu_s]
            print(
                f"| {ranks} | {events:,} | {label} |",
                *(f"{cell:,.0f} |" for cell in cells),
                flush=True,
            )
            costs[label] = Cost(main.cpu_s, whole.wall_s, largest_mib)
        return costs


def main() -> int:
    options = parse_worker_options(__doc__)
    WORK.mkdir(parents=True, exist_ok=True)
    print(f"{describe_machine()}.\n")
    names = "Ranks | Events of each | Command | Main MiB | Largest MiB | Main CPU s | All CPU s"
    print(f"| {names} |\n| ---: | ---: | --- |{' ---: |' * 4}")
    usual = costs_of(RANKS, EVENTS, ["build", NOT_FOLDED], options)
    # The shorter one must still be large enough to be folded.
    short, long = (costs_of(RANKS, n, FOLDED, options) for n in (EVENTS // 2, 2 * EVENTS))
    many = costs_of(MANY_RANKS, EVENTS, ["build"], options)
    goals = [
        Goal(f"{RANKS} ranks: largest process, MiB", usual["build"].peak_mib, MAX_MIB),
        Goal(f"{MANY_RANKS} ranks: largest process, MiB", many["build"].peak_mib, MAX_MIB_FOR_MANY),
    ]
    goals += [
        Goal(
            f"Memory of {name} ÷ that for a quarter",
            cost.peak_mib / short[name].peak_mib,
            MAX_GROWTH,
        )
        for name, cost in long.items()
    ]
    print_goals(goals)
    return int(not all(goal.met for goal in goals))


if __name__ == "__main__":
    sys.exit(main())
