"""What a file of no readable format probably is, and how to get one that can be read."""

import re
from dataclasses import dataclass

from reportgen.readers.common.build_logs import program_output
from reportgen.readers.formats.timings.headings import missing_column
from reportgen.readers.source import Source


@dataclass(frozen=True)
class _UnreadableFormat:
    """A format that users pass, but that must be exported first."""

    advice: str
    suffixes: tuple[str, ...] = ()
    content: bytes | None = None


_UNREADABLE = (
    _UnreadableFormat(
        "Nsight Systems reports are a closed format. Export with `nsys export --type sqlite FILE`",
        (".nsys-rep", ".qdrep"),
        rb"\ANVIDIA Tegra Profiler",
    ),
    _UnreadableFormat(
        "Nsight Compute is read as CSV. Export with `ncu --import FILE --csv --page raw`, "
        "or record with --csv",
        (".ncu-rep",),
        rb"(?s)==PROF== .*\n +Section: ",
    ),
    _UnreadableFormat(
        "Asight reports are a closed format. Export with `asys export -o run.sqlite FILE`",
        (".asysrep",),
    ),
    _UnreadableFormat(
        "Windows event trace logs are a closed format. Export on Windows: in PerfView choose "
        "Save View As, Chromium Trace Event Format; for frame times run "
        "`PresentMon --etl_file FILE --output_file frames.csv`",
        (".etl",),
    ),
    _UnreadableFormat(
        "this is the printed text of a Python profile. Pass the binary file, from "
        "`python -m cProfile -o out.prof SCRIPT` or `Profile.dump_stats`",
        content=rb"ncalls +tottime +percall +cumtime",
    ),
    _UnreadableFormat(
        "this is the output of `perf report`. Pass that of `perf script --header -F +pid`",
        content=rb"(?m)^# (?:Overhead|Children) ",
    ),
    _UnreadableFormat(
        "this is a part of an HPCToolkit database. Pass its folder, which must hold meta.db",
        content=rb"\AHPCTOOLKIT(?:prof|ctxt|trce)",
    ),
    _UnreadableFormat(
        "this is a part of an OTF2 archive. Pass its .otf2 file; if there is none, the recording "
        "never finished and cannot be read",
        content=rb"\A\x03[\x42\x23]",
    ),
    _UnreadableFormat(
        "this is a database of HPCToolkit before 2022. Run a newer hpcprof on the measurements",
        content=rb"<HPCToolkitExperiment",
    ),
    _UnreadableFormat(
        "this is an archive; unpack it first", content=rb"(?s)\A(?:PK\x03\x04|.{257}ustar)"
    ),
    _UnreadableFormat(
        "only gzip and zstd compression is read; unpack it first",
        content=rb"\A(?:BZh[1-9]1AY|\xfd7zXZ\x00)",
    ),
)


_GOOGLE = "Run it with `--benchmark_out=results.json --benchmark_out_format=json`"
_PYTEST = "Run `pytest --benchmark-json=results.json`"
_PYPERF = "Run it with `-o results.json`"
_HYPERFINE = "Run it with `--export-json results.json`"
_JMH = "Run it with `-rf json -rff results.json`"
_DOTNET = "Run it with `--exporters fulljson`"
_VITEST = "Run `vitest bench --outputJson results.json`"
_CUSTOM = (
    'Write its results as JSON, in the form [{"name": "parse", "unit": "ms", "value": 1.5}, …]'
)
_PERF = "Pass the output of `perf script --header -F +pid`"
# What tools print beside a format that is read, or in place of one: a pattern, a name, advice.
_HARNESS_TABLES = (
    (r"^Benchmark +Time +CPU +Iterations", "the console output of Google Benchmark", _GOOGLE),
    (r"^name,iterations,real_time,cpu_time", "the CSV of Google Benchmark", _GOOGLE),
    (r"^Name \(time in \w+\) +(?:Min|Mean|Median)", "the table of pytest-benchmark", _PYTEST),
    (r"^name,(?:param:\w+,)*min,max,mean,stddev", "the CSV of pytest-benchmark", _PYTEST),
    (r"Mean \+- std dev: ", "the console output of pyperf", _PYPERF),
    (r"Time \((?:mean ± σ|abs ≡)\):", "the console output of hyperfine", _HYPERFINE),  # noqa: RUF001
    (r"^command,mean,stddev,median", "the CSV of hyperfine", _HYPERFINE),
    (r"\|\s*Command\s*\|\s*Mean \[", "a table of hyperfine", _HYPERFINE),
    (r"^# JMH |^Benchmark .*Mode +(?:Cnt +)?Score ", "the text output of JMH", _JMH),
    (r'^"Benchmark"[,;]"Mode"[,;]"Threads"', "the CSV of JMH", _JMH),
    (r"^Method[,;]Job[,;]", "the CSV of BenchmarkDotNet", _DOTNET),
    (
        r"^(?:// \*+ )?BenchmarkDotNet[ =]v|^\|? *Method +\|.* Mean +\|",
        "a table of BenchmarkDotNet",
        _DOTNET,
    ),
    (r"name +hz +min +max +mean| BENCH +Summary", "the console output of Vitest", _VITEST),
)  # fmt: skip
_OTHER_OUTPUTS = (
    (r'"generator": ?"reportgen', "a report", "Pass its inputs, or a bundle from `--bundle`"),
    (r"^goos: \w+\ngoarch: ", "the output of `go test` or benchstat, without a result", (
        "Pass the output of `go test -run '^$' -bench . -count 6`"
    )),
    (r"^(?:ok |FAIL)\s+\S+\s+(?:[\d.]+s|\(cached|\[)", "the output of Go's tests alone", (
        "Run `go test -run '^$' -bench . -count 6`"
    )),
    (r"^test result: .* 0 measured", "the output of Rust's tests alone", (
        "Pass the output of `cargo bench`"
    )),
    (r"<Catch2TestRun| is a Catch2? v", "the output of Catch2 without benchmarks", (
        'Run it with `"[!benchmark]" --reporter xml`'
    )),
    (
        r"^real\s+\d.*\nuser\s+\d|\duser [\d.]+system [\d:.]+elapsed",
        "the short output of `time`",
        "Run `/usr/bin/time -v -o time.txt COMMAND`",
    ),
    (r" x [\d,.]+ ops/sec ±", "the output of Benchmark.js", _CUSTOM),
    (r"fastest +│ slowest +│ median", "the output of Divan", _CUSTOM),
    (r"\d loops?, best of \d+: ", "the output of timeit", "Run `pyperf timeit -o results.json`"),
    (r"^window\.BENCHMARK_DATA", "a history of github-action-benchmark", (
        "Bring it over with `reportgen archive import DIR FILE`"
    )),
    (r"<testsuites?[\s>]", "a JUnit report", "Pass the result file of the benchmark harness"),
    (r"^Flat profile:\s+Each sample", "the output of gprof", "Run `reportgen record -- COMMAND`"),
    (
        r"^Profile data file '.*' \(creator: callgrind",
        "the output of callgrind_annotate",
        "Pass the file callgrind.out.PID",
    ),
    (r"^ +flat +flat% +sum% +cum", "the output of `pprof -top`", "Pass the profile itself"),
    (
        r"^ *Time ?\(%\) +Total Time \(ns\)|^Time ?\(%\),Total Time \(ns\)",
        "the output of `nsys stats`",
        "Export the report with `nsys export --type sqlite REPORT`",
    ),
    (r'<svg[^>]+onload="init\(evt\)"', "a flame graph", "Pass the folded stacks that it shows"),
    (r"^ +Percent \|\s+Source code", "the output of `perf annotate`", _PERF),
)  # fmt: skip
# The keys of JSON formats. A file with most of them was edited, or is of another version.
_KEYS = (
    ("google-benchmark", "context benchmarks real_time cpu_time time_unit"),
    ("pytest-benchmark", "machine_info commit_info benchmarks fullname stats"),
    ("pyperf", "benchmarks runs values metadata"),
    ("hyperfine", "results command mean times"),
    ("jmh", "benchmark mode primaryMetric scoreUnit"),
    ("benchmarkdotnet", "HostEnvironmentInfo Benchmarks Statistics"),
    ("vitest", "files groups fullName benchmarks hz"),
    ("chrome-trace", "traceEvents name ph ts pid"),
    ("cpuprofile", "nodes callFrame samples timeDeltas"),
    ("speedscope", "$schema shared frames profiles"),
    ("custom-benchmarks", "name unit value"),
)
_MIN_SHARE_OF_KEYS = 0.6
# A harness prints its table last, so the end of a log is searched too.
_TAIL_BYTES = 1 << 16


def export_advice(source: Source) -> str | None:
    """For a profiler's file or an archive that cannot be read as it is."""
    for known in _UNREADABLE:
        by_content = known.content and re.search(known.content, source.head)
        if by_content or source.path.suffix.lower() in known.suffixes:
            return known.advice.replace("FILE", source.path.name)
    return None


def is_harness_table(source: Source) -> bool:
    """Whether the file begins with a table whose names and numbers could pass for stacks."""
    if not any(word in source.text_head for word in (b"Benchmark ", b"Mean", b"mean")):
        return False
    text = program_output(source.text_head)
    return any(re.search(pattern, text, re.M) for pattern, _, _ in _HARNESS_TABLES)


def guess_format(source: Source) -> str | None:
    """What the file resembles and what to do about it, if it resembles anything."""
    if b"\0" in source.text_head:
        return None
    text = program_output(source.text_head + b"\n" + _tail(source))
    for pattern, name, advice in (*_HARNESS_TABLES, *_OTHER_OUTPUTS):
        if re.search(pattern, text, re.M):
            return f"it looks like {name}. {advice.replace('FILE', source.path.name)}"
    is_json = re.match(r'\s*(?:\[\s*)?\{\s*"', text)
    return (_nearest_json_format(text) if is_json else None) or missing_column(source)


def _tail(source: Source) -> bytes:
    if source.is_packed or (size := source.path.stat().st_size) <= len(source.head):
        return b""
    with source.path.open("rb") as file:
        file.seek(max(len(source.head), size - _TAIL_BYTES))
        return file.read()


def _nearest_json_format(text: str) -> str | None:
    found = set(re.findall(r'"([\w$]{1,40})"\s*:', text))

    def share(entry: tuple[str, str]) -> float:
        return len(found.intersection(keys := entry[1].split())) / len(keys)

    if share(nearest := max(_KEYS, key=share)) < _MIN_SHARE_OF_KEYS:
        return None
    name, keys = nearest
    lacking = ", ".join(f'"{key}"' for key in keys.split() if key not in found)
    flaw = f"it lacks {lacking}" if lacking else "its keys are arranged otherwise"
    advice = _CUSTOM if name == "custom-benchmarks" else "Pass the file as its tool writes it"
    return f"it is nearest to the format {name}, but {flaw}. {advice}"


def general_advice(source: Source) -> str:
    if source.head.startswith((b"\x7fELF", b"#!")):
        return f"it is a program. To profile it, run `reportgen record -- ./{source.path.name}`"
    if source.text_head.lstrip().startswith((b"{", b"[")):
        return f"it may be the JSON of a tool that is not supported. {_CUSTOM}"
    return (
        "pass a profiler's file or the results of a benchmark harness, "
        "or make a profile with `reportgen record -- COMMAND`"
    )
