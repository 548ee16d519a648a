"""Measures `reportgen build` against its goals, and exits with 1 when one is missed.

Each build takes turns with its yardstick, so that both meet the same load on the machine. Every run
is a new process; the figures are medians, after one unmeasured round that warms the caches.
"""

import argparse
import compileall
import os
import platform
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "build" / "bench"
GENERATOR = ROOT / "benchmarks" / "make_trace.py"
SMALL_PROFILE = ROOT / "examples" / "perf" / "perf.txt.gz"
REPORTGEN = Path(sys.executable).with_name("reportgen")

MAX_LARGE_CPU_RATIO = 0.6
MAX_LARGE_PEAK_MIB = 400
MAX_SMALL_RATIO = 2.0
MAX_REPORT_MB = 10
MAX_FIRST_SCREEN_S = 2
MAX_FRAME_MS = 50

MAXRSS_UNITS_PER_MIB = 1 << 20 if sys.platform == "darwin" else 1 << 10
LOAD_JSON = "import json, sys; json.load(open(sys.argv[1], encoding='utf-8'))"
IMPORT_LIBRARIES = "import pandas, plotly, jinja2"


class CommandError(Exception):
    """A command could not be measured, which is not the same as a missed goal."""


@dataclass(frozen=True)
class Cost:
    cpu_s: float
    wall_s: float
    peak_mib: float


@dataclass(frozen=True)
class Goal:
    name: str
    measured: float
    limit: float

    @property
    def met(self) -> bool:
        return self.measured <= self.limit


@dataclass(frozen=True)
class Outcome:
    costs: dict[str, Cost]
    goals: list[Goal]


def measure(command: list[str]) -> Cost:
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        try:
            process = subprocess.Popen(command, stdout=output, stderr=output)
        except OSError as error:
            raise CommandError(f"cannot run {command[0]}: {error.strerror}") from error
        _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            printed = output.read().decode(errors="replace")
            raise CommandError(f"{shlex.join(command)} exited {process.returncode}:\n{printed}")
    return Cost(usage.ru_utime + usage.ru_stime, wall_s, usage.ru_maxrss / MAXRSS_UNITS_PER_MIB)


def median_cost(costs: list[Cost]) -> Cost:
    return Cost(
        median(cost.cpu_s for cost in costs),
        median(cost.wall_s for cost in costs),
        median(cost.peak_mib for cost in costs),
    )


def side_by_side(yardstick: list[str], profile: Path, repeats: int) -> tuple[Cost, Cost]:
    """The median costs of the yardstick and of building the profile's report."""
    build = [str(REPORTGEN), "build", str(profile), "-o", str(WORK / "report.html")]
    print(f"Measuring {profile.name} ...", file=sys.stderr)
    _warm_up, *rounds = [(measure(yardstick), measure(build)) for _ in range(repeats + 1)]
    return median_cost([pair[0] for pair in rounds]), median_cost([pair[1] for pair in rounds])


def synthetic_trace(event_count: int) -> Path:
    trace = WORK / f"trace-{event_count}.json"
    if not trace.exists() or trace.stat().st_mtime < GENERATOR.stat().st_mtime:
        print(f"Generating {trace.name} ...", file=sys.stderr)
        # In a child: a process's peak memory counts what its parent held when it started.
        measure([sys.executable, str(GENERATOR), str(trace), "--events", str(event_count)])
    return trace


def large_trace(event_count: int, repeats: int) -> Outcome:
    trace = synthetic_trace(event_count)
    load, build = side_by_side([sys.executable, "-c", LOAD_JSON, str(trace)], trace, repeats)
    size = f"{event_count:,} events, {trace.stat().st_size / 1e6:.0f} MB"
    return Outcome(
        {f"`json.load` of the trace ({size})": load, "`reportgen build` of the trace": build},
        [
            Goal("Trace: CPU time ÷ `json.load`", build.cpu_s / load.cpu_s, MAX_LARGE_CPU_RATIO),
            Goal("Trace: peak memory, MiB", build.peak_mib, MAX_LARGE_PEAK_MIB),
        ],
    )


def timeline(event_count: int, repeats: int) -> Outcome:
    # Imported late: a child's peak memory counts what this process held when it started.
    from viewer import measure_viewer

    report = WORK / "timeline.html"
    measure([str(REPORTGEN), "build", str(synthetic_trace(event_count)), "-o", str(report)])
    print("Measuring the timeline ...", file=sys.stderr)
    cost = measure_viewer(report, repeats)
    if cost.is_coarsened:
        raise CommandError("the report does not hold every span")
    return Outcome(
        {},
        [
            Goal("Report with every span, MB", report.stat().st_size / 1e6, MAX_REPORT_MB),
            Goal("Timeline: first screen, s", cost.first_screen_s, MAX_FIRST_SCREEN_S),
            Goal("Timeline: median frame, ms", cost.median_frame_ms, MAX_FRAME_MS),
            Goal("Timeline: longest frame, ms", cost.longest_frame_ms, MAX_FRAME_MS),
            Goal("Events table: median scroll step, ms", cost.table_frame_ms, MAX_FRAME_MS),
        ],
    )


def small_profile(repeats: int) -> Outcome:
    imports, build = side_by_side([sys.executable, "-c", IMPORT_LIBRARIES], SMALL_PROFILE, repeats)
    name = SMALL_PROFILE.relative_to(ROOT)
    return Outcome(
        {f"`{IMPORT_LIBRARIES}`": imports, f"`reportgen build {name}`": build},
        [
            Goal("Small profile: CPU time ÷ imports", build.cpu_s / imports.cpu_s, MAX_SMALL_RATIO),
            Goal(
                "Small profile: wall time ÷ imports", build.wall_s / imports.wall_s, MAX_SMALL_RATIO
            ),
        ],
    )


def processor_name() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    for line in cpuinfo.read_text().splitlines() if cpuinfo.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def describe_machine() -> str:
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / (1 << 30)
    return (
        f"{processor_name()}, {os.cpu_count()} CPUs, {memory_gib:.0f} GiB, "
        f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    )


def print_markdown(outcomes: list[Outcome], repeats: int) -> None:
    print(f"{describe_machine()}. Medians of {repeats} runs.\n")
    print("| Command | CPU s | Wall s | Peak MiB |\n| --- | ---: | ---: | ---: |")
    for outcome in outcomes:
        for name, cost in outcome.costs.items():
            print(f"| {name} | {cost.cpu_s:.2f} | {cost.wall_s:.2f} | {cost.peak_mib:.0f} |")
    print("\n| Goal | Measured | At most | Result |\n| --- | ---: | ---: | --- |")
    for outcome in outcomes:
        for goal in outcome.goals:
            result = "met" if goal.met else "**missed**"
            print(f"| {goal.name} | {goal.measured:.2f} | {goal.limit:g} | {result} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5, help="default: %(default)s")
    parser.add_argument(
        "--events", type=int, default=1_000_000, help="the goals are set for %(default)s"
    )
    parser.add_argument("--only", choices=["large", "small", "timeline"], help="measure one case")
    arguments = parser.parse_args()
    if min(arguments.repeats, arguments.events) < 1:
        parser.error("--repeats and --events must be at least 1")

    # An installed package has its bytecode, as the libraries of the yardstick do.
    compileall.compile_dir(ROOT / "reportgen", quiet=1)
    WORK.mkdir(parents=True, exist_ok=True)
    outcomes = []
    try:
        if arguments.only in (None, "large"):
            outcomes.append(large_trace(arguments.events, arguments.repeats))
        if arguments.only in (None, "small"):
            outcomes.append(small_profile(arguments.repeats))
        if arguments.only in (None, "timeline"):
            outcomes.append(timeline(arguments.events, arguments.repeats))
    except CommandError as error:
        print(error, file=sys.stderr)
        return 2
    print_markdown(outcomes, arguments.repeats)
    return 0 if all(goal.met for outcome in outcomes for goal in outcome.goals) else 1


if __name__ == "__main__":
    sys.exit(main())
