"""What all benchmarks share: the cost of a command, goals, and inputs that are generated once."""

import argparse
import os
import platform
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from threading import Event, Thread

import psutil

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
WORK = ROOT / "build" / "bench"
REPORTGEN = Path(sys.executable).with_name("reportgen")

MIB = 1 << 20
MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1 << 10
SAMPLING_S = 0.2

_PRINT_OWN_COST = """
import resource
from reportgen.cli import main
main()
own, workers = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
print(own.ru_utime + own.ru_stime, own.ru_maxrss, workers.ru_maxrss)
"""

Command = Sequence[object]


class CommandError(Exception):
    """A command could not be measured, which is not the same as a missed goal."""


@dataclass(frozen=True)
class Cost:
    cpu_s: float
    wall_s: float
    peak_mib: float
    printed: str = ""


@dataclass(frozen=True)
class Goal:
    name: str
    measured: float
    limit: float
    is_minimum: bool = False

    @property
    def met(self) -> bool:
        return self.measured >= self.limit if self.is_minimum else self.measured <= self.limit


def print_goals(goals: Sequence[Goal]) -> None:
    print("\n| Figure | Measured | Goal | Result |\n| --- | ---: | ---: | --- |")
    for goal in goals:
        is_whole = goal.measured >= 100 or isinstance(goal.measured, int)
        measured = f"{goal.measured:,.{0 if is_whole else 2}f}"
        limit = f"{'≥' if goal.is_minimum else '≤'} {goal.limit:,g}"
        print(f"| {goal.name} | {measured} | {limit} | {'met' if goal.met else '**missed**'} |")


def python(*arguments: object) -> Command:
    return [sys.executable, *arguments]


def _watch_memory(pid: int, finished: Event, sums: list[int]) -> None:
    """The system keeps only the peak of the largest process, so the sum of a tree is sampled."""
    while not finished.wait(SAMPLING_S):
        with suppress(psutil.Error):
            root = psutil.Process(pid)
            sums.append(sum(one.memory_info().rss for one in [root, *root.children(True)]))


def measure(command: Command) -> Cost:
    """The cost of a command and its children."""
    words = [str(word) for word in command]
    finished, sums = Event(), [0]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        try:
            process = subprocess.Popen(words, stdout=output, stderr=errors)
        except OSError as error:
            raise CommandError(f"cannot run {words[0]}: {error.strerror}") from error
        Thread(target=_watch_memory, args=(process.pid, finished, sums), daemon=True).start()
        _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.perf_counter() - started
        finished.set()
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise CommandError(f"{shlex.join(words)} exited {process.returncode}:\n{errors.read()}")
        peak = max(usage.ru_maxrss * MAXRSS_BYTES, *sums)
        return Cost(usage.ru_utime + usage.ru_stime, wall_s, peak / MIB, output.read())


def parse_worker_options(description: str) -> list[str]:
    """The options of a build that say where its workers run, from this script's arguments."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--jobs", default="2")
    parser.add_argument("--scheduler", help="its workers must see this folder, and are not counted")
    arguments = parser.parse_args()
    scheduler = ["--scheduler", arguments.scheduler] if arguments.scheduler else []
    return ["--jobs", arguments.jobs, *scheduler]


def measure_main(arguments: Command, prelude: str = "") -> tuple[Cost, float, Cost]:
    """Of a reportgen command: its main process's cost, its largest process's MiB, and all cost."""
    whole = measure(python("-c", f"{prelude}\n{_PRINT_OWN_COST}", *arguments))
    cpu_s, *peaks = map(float, whole.printed.split()[-3:])
    mib = [peak * MAXRSS_BYTES / MIB for peak in peaks]
    return Cost(cpu_s, whole.wall_s, mib[0]), max(mib), whole


def median_cost(costs: Sequence[Cost]) -> Cost:
    return Cost(
        median(cost.cpu_s for cost in costs),
        median(cost.wall_s for cost in costs),
        median(cost.peak_mib for cost in costs),
    )


def in_turns(commands: Sequence[Command], repeats: int) -> list[list[Cost]]:
    """Each command's costs. They take turns, so that all meet the same load on the machine."""
    rounds = [[measure(command) for command in commands] for _ in range(repeats)]
    return [list(costs) for costs in zip(*rounds, strict=True)]


def side_by_side(commands: Sequence[Command], repeats: int) -> list[Cost]:
    return [median_cost(costs) for costs in in_turns(commands, repeats)]


def _generated(generator: str, name: str, *options: object, inside: str = "") -> Path:
    """What a generator writes last, which is made anew only if the generator has changed."""
    script, path = HERE / generator, WORK / name / inside
    if not path.exists() or path.stat().st_mtime < script.stat().st_mtime:
        print(f"Generating {name} ...", file=sys.stderr)
        WORK.mkdir(parents=True, exist_ok=True)
        # In a child: a process's peak memory counts what its parent held when it started.
        measure(python(script, WORK / name, *options))
    return path


def synthetic_trace(events: int) -> Path:
    return _generated("make_trace.py", f"trace-{events}.json", "--events", events)


def synthetic_packets(events: int) -> Path:
    """A Perfetto trace. The same events are beside it, as trace.json."""
    name = f"perfetto-{events}"
    return _generated("make_perfetto.py", name, "--events", events, inside="trace.pftrace")


def synthetic_runs(count: int, events: int) -> Path:
    """The first run, which is written last. The others are beside it."""
    options = ("--runs", count, "--events", events)
    return _generated("make_runs.py", f"runs-{count}-{events}", *options, inside="run-0.json")


def synthetic_samples(samples: int) -> Path:
    return _generated("make_perf.py", f"perf-{samples}.txt", "--samples", samples)


def synthetic_stacks(shape: str, stacks: int) -> Path:
    options = ("--shape", shape, "--stacks", stacks)
    return _generated("make_folded.py", f"{shape}-{stacks}.folded", *options)


def synthetic_history(builds: int, benchmarks: int) -> Path:
    options = ("--builds", builds, "--benchmarks", benchmarks)
    return _generated("make_archive.py", f"history-{builds}-{benchmarks}", *options, inside="done")


def synthetic_archive(ranks: int, events: int) -> Path:
    options = ("--ranks", ranks, "--events", events)
    return _generated("make_otf2.py", f"otf2-{ranks}-{events}", *options, inside="traces.otf2")


def synthetic_export(kernels: int) -> Path:
    return _generated("make_nsys.py", f"nsys-{kernels}.sqlite", "--kernels", kernels)


def synthetic_suite(count: int) -> Path:
    """The candidate's results. The baseline's are beside them, as old.json."""
    return _generated("make_suite.py", f"suite-{count}", "--benchmarks", count, inside="new.json")


def _processor_name() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    for line in cpuinfo.read_text().splitlines() if cpuinfo.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def describe_machine() -> str:
    memory_gib = psutil.virtual_memory().total / (1 << 30)
    return (
        f"{_processor_name()}, {os.cpu_count()} CPUs, {memory_gib:.0f} GiB, "
        f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    )
