"""Each benchmark with its goals. Most builds run with `--jobs 1`, in turns with a yardstick."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from make_nsys import TABLES
from measuring import (
    HERE,
    REPORTGEN,
    ROOT,
    WORK,
    Command,
    CommandError,
    Cost,
    Goal,
    in_turns,
    measure,
    python,
    side_by_side,
    synthetic_archive,
    synthetic_export,
    synthetic_packets,
    synthetic_runs,
    synthetic_samples,
    synthetic_stacks,
    synthetic_suite,
    synthetic_trace,
)

REPORT = WORK / "report.html"
SMALL_PROFILE = ROOT / "examples" / "perf" / "perf.txt.gz"
TRACE_EVENTS, HUGE_EVENTS, SAMPLES, KERNELS = 1_000_000, 10_000_000, 200_000, 1_000_000
RANKS, MASKED, BENCHMARKS = 1024, 1_000_000, 5000
RUNS, EVENTS_OF_A_RUN = 200, 2000
DISTINCT = 1_000_000
MAX_SIZE_MB = 10
# Ten times the input may take this much longer, which leaves room for noise and for fuller charts.
MAX_PDF_GROWTH = 1.5

IMPORT_LIBRARIES = "import pandas, plotly, jinja2"
LOAD_JSON = "import json, sys; json.load(open(sys.argv[1], encoding='utf-8'))"
LOOP_OVER_LINES = "import sys\nfor line in open(sys.argv[1], encoding='utf-8'): pass"
COUNT_FRAMES = """
import collections, sys
totals = collections.Counter()
for line in open(sys.argv[1], encoding='utf-8'):
    stack, weight = line.rsplit(None, 1)
    for name in stack.split(';'):
        totals[name] += int(weight)
"""
ITERATE_OTF2 = "with otf2.reader.open(sys.argv[1]) as trace:\n    for _ in trace.events: pass"
SELECT_ALL = (
    f"for table in {['StringIds', *TABLES]}:\n"
    "    for _ in sqlite3.connect(sys.argv[1]).execute('SELECT * FROM ' + table): pass"
)
LOAD = "reportgen.load(sys.argv[1], jobs=1)"
LOAD_IMPORTS = "reportgen.api, reportgen.model.clocks, reportgen.readers.loading"


@dataclass(frozen=True)
class Settings:
    # None leaves it to each row.
    repeats: int | None
    scale: float

    def size(self, full: int) -> int:
        return max(1, round(full * self.scale))

    def rounds(self, usual: int) -> int:
        return self.repeats or usual


@dataclass(frozen=True)
class Outcome:
    costs: dict[str, Cost]
    goals: list[Goal]


def _build(profile: Path, jobs: int = 1) -> Command:
    return [REPORTGEN, "build", profile, "--no-config", "--jobs", jobs, "-o", REPORT]


def _without_imports(modules: str, work: str, path: Path) -> Command:
    """A command that prints the CPU seconds of its work."""
    start, stop = "started = time.process_time()", "print(time.process_time() - started)"
    return python("-c", "\n".join([f"import sys, time, {modules}", start, work, stop]), path)


def _reading_times(yardstick: Command, reader: str, path: Path, rounds: int) -> list[float]:
    load = _without_imports(f"{LOAD_IMPORTS}, reportgen.readers.formats.{reader}", LOAD, path)
    turns = in_turns([yardstick, load], rounds)
    return [median(float(cost.printed) for cost in costs) for costs in turns]


def _megabytes(path: Path) -> float:
    return path.stat().st_size / 1e6


def small(settings: Settings) -> Outcome:
    commands = [python("-c", IMPORT_LIBRARIES), _build(SMALL_PROFILE)]
    imports, build = side_by_side(commands, settings.rounds(11))
    return Outcome(
        {f"`{IMPORT_LIBRARIES}`": imports, f"Build of `{SMALL_PROFILE.relative_to(ROOT)}`": build},
        [
            Goal("Small profile: CPU time ÷ imports", build.cpu_s / imports.cpu_s, 2),
            Goal("Small profile: wall time ÷ imports", build.wall_s / imports.wall_s, 2),
        ],
    )


def trace(settings: Settings) -> Outcome:
    path = synthetic_trace(events := settings.size(TRACE_EVENTS))
    commands = [python("-c", LOAD_JSON, path), _build(path), _build(path, jobs=2)]
    load, build, shared = side_by_side(commands, settings.rounds(7))
    size = f"{events:,} events, {_megabytes(path):.0f} MB"
    return Outcome(
        {
            f"`json.load` of the trace ({size})": load,
            "Build of the trace": build,
            "Build of the trace, `--jobs 2`": shared,
        },
        [
            Goal("Trace: CPU time ÷ `json.load`", build.cpu_s / load.cpu_s, 0.5),
            Goal("Trace: wall time on two cores ÷ `json.load`", shared.wall_s / load.wall_s, 0.3),
            Goal("Trace: peak memory, MiB", max(build.peak_mib, shared.peak_mib), 400),
        ],
    )


def huge(settings: Settings) -> Outcome:
    tenth = synthetic_trace(settings.size(TRACE_EVENTS))
    path = synthetic_trace(events := settings.size(HUGE_EVENTS))
    short, build = side_by_side([_build(tenth), _build(path)], settings.rounds(1))
    return Outcome(
        {f"Build of the huge trace ({events:,} events, {_megabytes(path):,.0f} MB)": build},
        [
            Goal("Huge trace: CPU time ÷ that of a tenth", build.cpu_s / short.cpu_s, 11),
            Goal("Huge trace: peak memory, MiB", build.peak_mib, 1536),
            Goal("Huge trace: HTML, MB", _megabytes(REPORT), MAX_SIZE_MB),
        ],
    )


def perfetto(settings: Settings) -> Outcome:
    path = synthetic_packets(events := settings.size(TRACE_EVENTS))
    commands = [_build(path.with_suffix(".json")), _build(path)]
    text, build = side_by_side(commands, settings.rounds(3))
    size = f"{events:,} events, {_megabytes(path):.0f} MB"
    return Outcome(
        {f"Build of the Perfetto trace ({size})": build, "Build of the same events as JSON": text},
        [Goal("Perfetto: CPU time ÷ that of JSON", build.cpu_s / text.cpu_s, 2)],
    )


def many_runs(settings: Settings) -> Outcome:
    first = synthetic_runs(count := settings.size(RUNS), EVENTS_OF_A_RUN)
    commands = [_build(first), _build(first.parent), _build(first.parent, jobs=2)]
    one, build, shared = side_by_side(commands, settings.rounds(3))
    return Outcome(
        {
            f"Build of one run of {EVENTS_OF_A_RUN:,} events": one,
            f"Build of {count} such runs": build,
            f"Build of {count} such runs, `--jobs 2`": shared,
        },
        [
            Goal("Many runs: CPU time ÷ that of one", build.cpu_s / one.cpu_s, 8),
            Goal("Many runs: wall time on two cores ÷ that of one", shared.wall_s / one.wall_s, 8),
            Goal("Many runs: HTML, MB", _megabytes(REPORT), MAX_SIZE_MB),
        ],
    )


def perf(settings: Settings) -> Outcome:
    path = synthetic_samples(samples := settings.size(SAMPLES))
    commands = [python("-c", LOOP_OVER_LINES, path), _build(path)]
    loop, build = side_by_side(commands, settings.rounds(7))
    size = f"{samples:,} samples, {_megabytes(path):.0f} MB"
    return Outcome(
        {f"Loop over the lines of `perf script` ({size})": loop, "Build of the samples": build},
        [Goal("Samples: CPU time ÷ the loop", build.cpu_s / loop.cpu_s, 8)],
    )


def distinct(settings: Settings) -> Outcome:
    costs, goals, count = {}, [], settings.size(DISTINCT)
    for shape, max_ratio in (("functions", 3.9), ("stacks", 1.1)):
        path = synthetic_stacks(shape, count)
        commands = [python("-c", COUNT_FRAMES, path), _build(path)]
        loop, build = side_by_side(commands, settings.rounds(3))
        size = f"{count:,} distinct {shape}, {_megabytes(path):.0f} MB"
        costs[f"Loop that totals the frames of folded stacks ({size})"] = loop
        costs[f"Build of the distinct {shape}"] = build
        goals += [
            Goal(f"Distinct {shape}: CPU time ÷ the loop", build.cpu_s / loop.cpu_s, max_ratio),
            Goal(f"Distinct {shape}: peak memory, MiB", build.peak_mib, 512),
        ]
    return Outcome(costs, goals)


def otf2(settings: Settings) -> Outcome:
    path = synthetic_archive(RANKS, events := settings.size(HUGE_EVENTS))
    commands = [python("-c", f"import sys, otf2\n{ITERATE_OTF2}", path), _build(path)]
    iterating, build = side_by_side(commands, settings.rounds(3))
    size = f"{RANKS:,} ranks, {events:,} events"
    return Outcome(
        {f"Iterating over `otf2.reader` ({size})": iterating, "Build of the OTF2 archive": build},
        [
            Goal("OTF2: `otf2.reader` ÷ CPU time", iterating.cpu_s / build.cpu_s, 5, True),
            Goal("OTF2: peak memory, MiB", build.peak_mib, 2048),
            Goal("OTF2: HTML, MB", _megabytes(REPORT), MAX_SIZE_MB),
        ],
    )


def otf2_reading(settings: Settings) -> Outcome:
    goals = []
    for ranks in (16, RANKS):
        path = synthetic_archive(ranks, settings.size(HUGE_EVENTS // 10))
        iterate = _without_imports("otf2", ITERATE_OTF2, path)
        theirs, ours = _reading_times(iterate, "otf2", path, settings.rounds(3))
        name = f"OTF2, {ranks:,} ranks: `otf2.reader` ÷ `reportgen.load`"
        goals.append(Goal(name, theirs / ours, 10, True))
    return Outcome({}, goals)


def nsight(settings: Settings) -> Outcome:
    path = synthetic_export(kernels := settings.size(KERNELS))
    select = _without_imports("sqlite3", SELECT_ALL, path)
    bare, ours = _reading_times(select, "nsys", path, settings.rounds(1))
    selecting, build = side_by_side([select, _build(path)], settings.rounds(3))
    return Outcome(
        {
            f"`SELECT *` of the Nsight export ({kernels:,} kernels)": selecting,
            "Build of the Nsight export": build,
        },
        [
            Goal("Nsight: `reportgen.load` ÷ `SELECT *`", ours / bare, 2),
            Goal("Nsight: CPU time ÷ `SELECT *`", build.cpu_s / selecting.cpu_s, 2),
        ],
    )


def pdf(settings: Settings) -> Outcome:
    inputs: dict[str, tuple[Callable[[int], Path], int]] = {
        "huge trace": (synthetic_trace, HUGE_EVENTS),
        "samples": (synthetic_samples, SAMPLES),
        "OTF2 archive": (lambda events: synthetic_archive(RANKS, events), HUGE_EVENTS),
        "Nsight export": (synthetic_export, KERNELS),
    }
    goals = []
    for name, (make, size) in inputs.items():
        paths = [make(settings.size(size // 10)), make(settings.size(size))]
        turns = in_turns([python(HERE / "time_pdf.py", p) for p in paths], settings.rounds(1))
        tenth, whole = (median(float(cost.printed.split()[0]) for cost in costs) for costs in turns)
        pages = max(int(costs[0].printed.split()[1]) for costs in turns)
        growth = f"PDF of the {name}: CPU time ({whole:.1f} s) ÷ that of a tenth"
        goals += [
            Goal(f"PDF of the {name}: pages", pages, 39),
            Goal(growth, whole / tenth, MAX_PDF_GROWTH),
        ]
    return Outcome({}, goals)


def suite(settings: Settings) -> Outcome:
    from pypdf import PdfReader

    new = synthetic_suite(count := settings.size(BENCHMARKS))
    # The planted slowdowns end the command with 1, which here is success.
    words = ["compare", new.with_name("old.json"), new, "--no-config", "-o", REPORT]
    script = "import sys, reportgen.cli.commands as c; assert c.run_command(sys.argv[1:]) == 1"
    (cost,) = side_by_side([python("-c", script, *words)], settings.rounds(3))
    measure(python("-c", script, *words, "--pdf", document := WORK / "report.pdf"))
    return Outcome(
        {f"Comparison of a suite ({count:,} benchmarks, 3 metrics, 5 samples)": cost},
        [
            Goal("Suite: CPU s", cost.cpu_s, 15),
            Goal("Suite: HTML, MB", _megabytes(REPORT), MAX_SIZE_MB),
            Goal("Suite: pages of the PDF", len(PdfReader(document).pages), 20),
        ],
    )


def masking(settings: Settings) -> Outcome:
    size = settings.size(MASKED)
    printed = measure(python(HERE / "time_masking.py", max(size, 1000))).printed
    urls, growth, names = map(float, printed.split())
    return Outcome(
        {},
        [
            Goal(f"Masking a line of URLs ({size:,} characters): CPU s", urls, 2),
            Goal("Masking awkward lines: CPU time ÷ that of a tenth, at worst", growth, 20),
            Goal(f"Masking {size:,} distinct names: CPU s", names, 2),
        ],
    )


def timeline(settings: Settings) -> Outcome:
    # Imported late: a child's peak memory counts what this process held when it started.
    from viewer import measure_viewer

    measure(_build(synthetic_trace(settings.size(TRACE_EVENTS))))
    cost = measure_viewer(REPORT, settings.rounds(3))
    if cost.is_coarsened:
        raise CommandError("the report does not hold every span")
    return Outcome(
        {},
        [
            Goal("Report with every span, MB", _megabytes(REPORT), MAX_SIZE_MB),
            Goal("Timeline: first screen, s", cost.first_screen_s, 2),
            Goal("Timeline: median frame, ms", cost.median_frame_ms, 50),
            Goal("Timeline: longest frame, ms", cost.longest_frame_ms, 50),
            Goal("Events table: median scroll step, ms", cost.table_frame_ms, 50),
        ],
    )


ROWS = {
    row.__name__.replace("_", "-"): row
    for row in (
        small,
        trace,
        huge,
        many_runs,
        perfetto,
        perf,
        distinct,
        otf2,
        otf2_reading,
        nsight,
        pdf,
        suite,
        masking,
        timeline,
    )
}
