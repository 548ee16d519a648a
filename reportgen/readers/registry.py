"""Which formats there are, and which one a file has."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path

from reportgen.entry_points import collected_failures, installed, loaded
from reportgen.errors import InputError
from reportgen.model.builder import RunBuilder
from reportgen.readers import (
    chrome,
    companions,
    folded,
    perf_script,
    pstats,
    signatures,
    table_header,
    timings,
)
from reportgen.readers.signatures import graphics, memory, nsys, perf_stat, profiles, rocprof
from reportgen.readers.source import Source
from reportgen.readers.timings.headings import missing_column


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


def _imported_on_use(module: str) -> Callable[[Source, RunBuilder], None]:
    return lambda source, builder: import_module(f"reportgen.readers.{module}").read(
        source, builder
    )


def _runs_imported_on_use(module: str) -> Callable[[Source], Iterable[tuple[str, RunBuilder]]]:
    return lambda source: import_module(f"reportgen.readers.{module}").read_runs(source)


# In order of trial: the less a format says about itself, the later it comes.
_SELF_DESCRIBING = (
    Reader("otf2", signatures.is_otf2, _imported_on_use("otf2"), companions.of_otf2),
    Reader("cubex", signatures.is_cubex, _imported_on_use("cubex"), companions.of_cubex),
    Reader(
        "hpctoolkit",
        signatures.is_hpctoolkit,
        _imported_on_use("hpctoolkit"),
        companions.of_hpctoolkit,
    ),
    Reader("tau", signatures.is_tau, _imported_on_use("tau"), companions.of_tau),
    Reader("mpip", signatures.is_mpip, _imported_on_use("mpip")),
    Reader("talp", signatures.is_talp, _imported_on_use("talp")),
    Reader("caliper", signatures.is_caliper, _imported_on_use("caliper")),
    Reader("asight", nsys.is_asight, _imported_on_use("nsys"), nsys.companions),
    Reader("nsys-sqlite", nsys.is_nsys, _imported_on_use("nsys"), nsys.companions),
    Reader("rocprof", rocprof.is_rocprof, _imported_on_use("rocprof"), rocprof.companions),
    Reader("presentmon", graphics.is_presentmon, _imported_on_use("presentmon")),
    Reader("perf-data", profiles.is_perf_data, _imported_on_use("perf_data")),
    Reader("heaptrack", memory.is_heaptrack, _imported_on_use("heaptrack")),
    Reader("massif", memory.is_massif, _imported_on_use("massif")),
    Reader("memray", memory.is_memray, _imported_on_use("memray")),
    Reader("torch-memory", memory.is_torch_memory, _imported_on_use("torch_memory")),
    Reader(
        "callgrind", profiles.is_callgrind, _imported_on_use("callgrind"), companions.of_callgrind
    ),
    Reader("speedscope", profiles.is_speedscope, _imported_on_use("speedscope")),
    Reader("cpuprofile", profiles.is_cpuprofile, _imported_on_use("cpuprofile")),
    Reader("pstats", pstats.recognises, pstats.read),
    Reader("chrome-trace", chrome.recognises, chrome.read),
    Reader("perfetto", graphics.is_perfetto, _imported_on_use("perfetto")),
    Reader("pprof", profiles.is_pprof, _imported_on_use("pprof")),
    Reader("perf-stat", perf_stat.is_perf_stat, read_runs=_runs_imported_on_use("perf_stat")),
)
_PLAIN_TEXT = (
    Reader("table", table_header.recognises, _imported_on_use("table")),
    Reader("perf-script", perf_script.recognises, perf_script.read),
    Reader("timings", timings.recognises, read_runs=timings.read_runs),
    Reader("folded", folded.recognises, folded.read),
)
READERS = (*_SELF_DESCRIBING, *_PLAIN_TEXT)
# It holds finished runs, so the loader reads it itself.
BUNDLE = Reader("bundle", signatures.is_bundle)
# It holds files of other formats.
RECORDING = Reader("recording", signatures.is_recording, companions=companions.of_recording)


@dataclass(frozen=True)
class _Unreadable:
    """A format that users pass, but that must be exported first."""

    advice: str
    suffixes: tuple[str, ...] = ()
    content: bytes | None = None


_UNREADABLE = (
    _Unreadable(
        "Nsight Systems reports are a closed format. Export with `nsys export --type sqlite FILE`",
        (".nsys-rep", ".qdrep"),
        rb"\ANVIDIA Tegra Profiler",
    ),
    _Unreadable(
        "Asight reports are a closed format. Export with `asys export -o run.sqlite FILE`",
        (".asysrep",),
    ),
    _Unreadable(
        "Windows event trace logs are a closed format. Export on Windows: in PerfView choose "
        "Save View As, Chromium Trace Event Format; for frame times run "
        "`PresentMon --etl_file FILE --output_file frames.csv`",
        (".etl",),
    ),
    _Unreadable(
        "this is the printed text of a Python profile. Pass the binary file, from "
        "`python -m cProfile -o out.prof SCRIPT` or `Profile.dump_stats`",
        content=rb"ncalls +tottime +percall +cumtime",
    ),
    _Unreadable(
        "this is the output of `perf report`. Pass that of `perf script --header -F +pid`",
        content=rb"(?m)^# (?:Overhead|Children) ",
    ),
    _Unreadable(
        "this is a part of an HPCToolkit database. Pass its folder, which must hold meta.db",
        content=rb"\AHPCTOOLKIT(?:prof|ctxt|trce)",
    ),
    _Unreadable(
        "this is a part of an OTF2 archive. Pass its .otf2 file; if there is none, the recording "
        "never finished and cannot be read",
        content=rb"\A\x03[\x42\x23]",
    ),
    _Unreadable(
        "this is a database of HPCToolkit before 2022. Run a newer hpcprof on the measurements",
        content=rb"<HPCToolkitExperiment",
    ),
    _Unreadable(
        "this is an archive; unpack it first", content=rb"(?s)\A(?:PK\x03\x04|.{257}ustar)"
    ),
    _Unreadable(
        "only gzip and zstd compression is read; unpack it first",
        content=rb"\A(?:BZh[1-9]1AY|\xfd7zXZ\x00)",
    ),
)


def _with_plugins() -> tuple[Reader, ...]:
    """Plug-ins come before the plain-text formats, which would claim many of their files."""
    if not (found := installed("readers")):
        return READERS
    from reportgen.readers import plugins

    taken = [reader.name for reader in (*READERS, BUNDLE, RECORDING)]
    wanted = "a reportgen.plugin.Reader"
    added = [
        Reader(one.name, partial(plugins.recognises, one, own), partial(plugins.read, one, own))
        for one, own in loaded(
            found, lambda own: isinstance(own, plugins.Reader), wanted, taken
        ).items()
    ]
    return (*_SELF_DESCRIBING, *added, *_PLAIN_TEXT)


def _names() -> str:
    return ", ".join(sorted(reader.name for reader in _with_plugins()))


def _known_formats() -> str:
    return f" (known: {_names()})"


def in_short(cause: str) -> str:
    """Without the list of formats, which would be repeated for every stray file of a folder."""
    return cause.replace(_known_formats(), "")


def reader_named(name: str) -> Reader:
    for reader in (*_with_plugins(), BUNDLE):
        if reader.name == name:
            return reader
    raise InputError(f"--format {name}: no such format; choose from {_names()}")


def _unreadable_format(source: Source) -> _Unreadable | None:
    for known in _UNREADABLE:
        by_content = known.content and re.search(known.content, source.head)
        if by_content or source.path.suffix.lower() in known.suffixes:
            return known
    return None


def describe_content(source: Source) -> str | None:
    """What the file is, if it is an input or can be made into one."""
    # A plug-in that fails is reported when the inputs are read.
    with collected_failures(strict=False), suppress(InputError):
        for reader in (RECORDING, BUNDLE, *_with_plugins()):
            if reader.recognises(source):
                return f"also an input (format {reader.name})"
        if _unreadable_format(source):
            return "a profiler's file or an archive"
    return None


def detect(source: Source, chosen: Reader | None = None) -> Reader:
    """The reader for a file's content, or an error that says what to do with the file."""
    if not source.text_head.strip() and not any(map(bytes.strip, source.text_chunks())):
        raise source.error(source.damage or "the file is empty")
    if chosen:
        return chosen
    for reader in _with_plugins():
        if reader.recognises(source):
            return reader
    if known := _unreadable_format(source):
        raise source.error(known.advice.replace("FILE", source.path.name))
    unknown = f"not a recognised profile format{_known_formats()}"
    advice = missing_column(source)
    raise source.error(source.damage or (f"{unknown}; {advice}" if advice else unknown))
