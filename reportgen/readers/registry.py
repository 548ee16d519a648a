"""Which formats there are, and which one a file has."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path

from reportgen.entry_points import collect_plugin_failures, installed_plugins, load_plugins
from reportgen.errors import InputError, InputFileError
from reportgen.model.builder import RunBuilder
from reportgen.readers import companions, signatures
from reportgen.readers.formats import chrome, folded, perf_script, pstats, timings
from reportgen.readers.guesses import export_advice, general_advice, guess_format, is_harness_table
from reportgen.readers.signatures import (
    benchmarks,
    graphics,
    memory,
    nsys,
    perf_stat,
    profiles,
    rocprof,
    roofline,
    table,
)
from reportgen.readers.source import Source


@dataclass(frozen=True, eq=False)
class Reader:
    name: str
    recognises: Callable[[Source], bool]
    read: Callable[[Source, RunBuilder], None] | None = None
    # The other files of the same recording, which are no inputs of their own.
    companions: Callable[[Source], list[Path]] | None = None
    # In place of `read` where a file holds several runs: the name and builder of each.
    read_runs: Callable[[Source], Iterable[tuple[str, RunBuilder]]] | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reader) and other.name == self.name


def _lazy_read(module: str) -> Callable[[Source, RunBuilder], None]:
    return lambda source, builder: import_module(f"reportgen.readers.formats.{module}").read(
        source, builder
    )


def _lazy_read_runs(module: str) -> Callable[[Source], Iterable[tuple[str, RunBuilder]]]:
    return lambda source: import_module(f"reportgen.readers.formats.{module}").read_runs(source)


def _benchmark_reader(name: str, test: Callable[[str, Source], bool]) -> Reader:
    def read(source: Source, builder: RunBuilder) -> None:
        import_module("reportgen.readers.formats.benchmarks.reader").read(name, source, builder)

    return Reader(name, partial(test, name), read)


# In order of trial: the less a format says about itself, the later it comes.
_SELF_DESCRIBING = (
    Reader("otf2", signatures.is_otf2, _lazy_read("otf2"), companions.otf2_companions),
    Reader("cubex", signatures.is_cubex, _lazy_read("cubex"), companions.cubex_companions),
    Reader(
        "hpctoolkit",
        signatures.is_hpctoolkit,
        _lazy_read("hpctoolkit"),
        companions.hpctoolkit_companions,
    ),
    Reader("darshan", signatures.is_darshan, _lazy_read("darshan")),
    Reader("tau", signatures.is_tau, _lazy_read("tau"), companions.tau_companions),
    Reader("mpip", signatures.is_mpip, _lazy_read("mpip")),
    Reader("talp", signatures.is_talp, _lazy_read("talp")),
    Reader("caliper", signatures.is_caliper, _lazy_read("caliper")),
    Reader("asight", nsys.is_asight, _lazy_read("nsys"), nsys.companions),
    Reader("nsys-sqlite", nsys.is_nsys, _lazy_read("nsys"), nsys.companions),
    Reader("rocprof", rocprof.is_rocprof, _lazy_read("rocprof"), rocprof.companions),
    Reader("presentmon", graphics.is_presentmon, _lazy_read("presentmon")),
    Reader("perf-data", profiles.is_perf_data, _lazy_read("perf_data")),
    Reader("jfr", profiles.is_jfr, _lazy_read("jfr")),
    Reader("heaptrack", memory.is_heaptrack, _lazy_read("heaptrack")),
    Reader("massif", memory.is_massif, _lazy_read("massif")),
    Reader("memray", memory.is_memray, _lazy_read("memray")),
    Reader("torch-memory", memory.is_torch_memory, _lazy_read("torch_memory")),
    Reader(
        "callgrind", profiles.is_callgrind, _lazy_read("callgrind"), companions.callgrind_companions
    ),
    Reader("firefox", profiles.is_firefox, _lazy_read("firefox"), companions.firefox_companions),
    Reader("speedscope", profiles.is_speedscope, _lazy_read("speedscope")),
    Reader("cpuprofile", profiles.is_cpuprofile, _lazy_read("cpuprofile")),
    Reader("pstats", pstats.recognises, pstats.read),
    Reader("chrome-trace", chrome.recognises, chrome.read),
    Reader("perfetto", graphics.is_perfetto, _lazy_read("perfetto")),
    Reader("pprof", profiles.is_pprof, _lazy_read("pprof")),
    Reader("likwid", roofline.is_likwid, read_runs=_lazy_read_runs("likwid")),
    Reader("ncu-csv", roofline.is_ncu, _lazy_read("ncu")),
    Reader("perf-stat", perf_stat.is_perf_stat, read_runs=_lazy_read_runs("perf_stat")),
)
# Only a file of no other format is searched to its end.
BENCHMARK_READERS = tuple(_benchmark_reader(name, benchmarks.holds) for name in benchmarks.FORMATS)
_PLAIN_TEXT = (
    *(
        _benchmark_reader(name, benchmarks.starts_with)
        for name in benchmarks.FORMATS
        if name not in benchmarks.WEAK_FORMATS
    ),
    Reader("table", table.recognises, _lazy_read("table")),
    Reader("perf-script", perf_script.recognises, perf_script.read),
    Reader("timings", timings.recognises, read_runs=timings.read_runs),
    Reader("folded", folded.recognises, folded.read),
    *BENCHMARK_READERS,
)
# These take almost any lines of names and numbers.
_LOOSE = ("perf-script", "folded")
READERS = (*_SELF_DESCRIBING, *_PLAIN_TEXT)
# It holds finished runs, so the loader reads it itself.
BUNDLE = Reader("bundle", signatures.is_bundle)
# It holds files of other formats.
RECORDING = Reader("recording", signatures.is_recording, companions=companions.recording_companions)


def _all_readers() -> tuple[Reader, ...]:
    """Plug-ins come before the plain-text formats, which would claim many of their files."""
    if not (found := installed_plugins("readers")):
        return READERS
    from reportgen.readers import plugins

    taken = [reader.name for reader in (*READERS, BUNDLE, RECORDING)]
    wanted = "a reportgen.plugin.Reader"
    added = [
        Reader(one.name, partial(plugins.recognises, one, own), partial(plugins.read, one, own))
        for one, own in load_plugins(
            found, lambda own: isinstance(own, plugins.Reader), wanted, taken
        ).items()
    ]
    return (*_SELF_DESCRIBING, *added, *_PLAIN_TEXT)


def reader_named(name: str) -> Reader:
    for reader in (*_all_readers(), BUNDLE):
        if reader.name == name:
            return reader
    names = sorted({reader.name for reader in _all_readers()})
    raise InputError(f"--format {name}: no such format; choose from {', '.join(names)}")


def describe_content(source: Source) -> str | None:
    """What the file is, if it is an input or can be made into one."""
    # A plug-in that fails is reported when the inputs are read.
    with collect_plugin_failures(strict=False), suppress(InputError):
        for reader in (RECORDING, BUNDLE, *_all_readers()):
            if reader.recognises(source):
                return f"also an input (format {reader.name})"
        if export_advice(source):
            return "a profiler's file or an archive"
    return None


def detect(source: Source, chosen: Reader | None = None) -> Reader:
    """The reader for a file's content, or an error that says what to do with the file."""
    if not source.text_head.strip() and not any(map(bytes.strip, source.text_chunks())):
        raise source.error(source.damage or "the file is empty")
    if chosen:
        return chosen
    for reader in _all_readers():
        if reader.recognises(source) and not (reader.name in _LOOSE and is_harness_table(source)):
            return reader
    if advice := export_advice(source):
        raise source.error(advice)
    if source.damage:
        raise source.error(source.damage)
    unknown = "not a recognised profile format"
    if guess := guess_format(source):
        raise source.error(f"{unknown}; {guess}")
    # That would be repeated for every stray file of a folder.
    raise InputFileError(source.label, f"{unknown}; {general_advice(source)}", short_cause=unknown)
