"""What a report calls its runs: by their program, where the file's name says nothing.

A run's `name` stays as it is. Scripts, comparisons and archives know a run by it.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import PurePosixPath

from reportgen.analysis.core.ownership import ownership
from reportgen.analysis.core.program_identity import COUNTING_WORDS
from reportgen.analysis.core.run_identity import fact_values, rank_count_of
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.model.applied_options import is_redacted
from reportgen.model.columns import column
from reportgen.model.labels import is_from_table
from reportgen.model.run import Run
from reportgen.model.runtimes import is_script
from reportgen.model.schema import FactGroup, TrackKind
from reportgen.model.stored_runs import StoredRun
from reportgen.units import format_count

_MAX_PROGRAM_LENGTH = 60
# The words of the names that tools give their files, and that people give for want of better.
_DEFAULT_NAMES = (
    "alloc allocs asight async bin block cachegrind cali caliper callgrind capture chrome collapsed"
    " cprofile cpu cpuprofile csv cuda darshan data db default dump eztrace experiment flame"
    " flamegraph folded gpu heap heaptrack hotspot hpctoolkit database isolate jfr json kernel"
    " kineto likwid log massif measurements mem memory memray merged mpip mutex ncu node nsys otf"
    " out output perf perfetto pickle pid pprof presentmon prof profile profiler profiles pstats pt"
    " py rank record recording recordings report reportgen result results rocprof samples scorep"
    " script snapshot speedscope spy sqlite stack stacks stat stats stdin sum talp tau timeline"
    " tmp torch trace traces txt v viztracer wall worker xml"
)
_EMPTY_WORDS = COUNTING_WORDS.union(_DEFAULT_NAMES.split())
# What starts or interprets a program, and what readers call a process that has no name.
_NO_PROGRAM = re.compile(
    r"(?i)(?:python|pypy|perf_?|node(?:js)?|java|dotnet|ruby|php|perl|julia|(?:ba|z|da)?sh|env|time"
    r"|sudo|taskset|numactl|mpirun|mpiexec|[sa]p?run|jsrun|torchrun|valgrind|nsys|ncu|likwid-\w+"
    r"|__main__\.py|sleep|counters|mainprocess|pytorch)[-\d.]*(?:\.exe)?"
)
_FILE_NAME = re.compile(r"[^\W\d][\w.+-]*")
_DATA_FILE = re.compile(r"(?i)\.(?:data|bin|out|txt|log|json|csv|prof|so[.\d]*)$")


def _program_at(path: str) -> str | None:
    name = PurePosixPath(path.strip("'\"").replace("\\", "/")).name
    is_sound = _FILE_NAME.fullmatch(name) and len(name) <= _MAX_PROGRAM_LENGTH
    return name if is_sound and not _NO_PROGRAM.fullmatch(name) else None


def _program_in_command(command: str) -> str | None:
    """The first word, or behind a launcher the first that can only be a program."""
    words = command.split()
    if words and (first := _program_at(words[0])):
        return first
    for before, word in pairwise(words):
        is_module = before == "-m" and "py" in words[0] and word not in ("cProfile", "memray")
        is_path = word.startswith("./") and (word == "./a.out" or not _DATA_FILE.search(word))
        is_likely = is_module or is_path or is_script(word) or before in ("--", "-jar")
        if is_likely and before not in ("-o", "--output") and (name := _program_at(word)):
            return name
    return None


def _outermost_own_module(analysis: RunAnalysis) -> str | None:
    """The script or executable of the own function that covers most of the run."""
    if analysis.primary is None:
        return None
    rows, is_own = analysis.by_function[analysis.primary], ownership(analysis).is_own
    most = rows["total"][rows["total"] >= rows["self"].sum() / 2]
    modules = analysis.run["functions"]["module"]
    for function in most.sort_values(ascending=False, kind="stable").index:
        if is_own[function] and (module := modules[function].as_py()):
            # A span's module may be a mere category, and one with a suffix a library or a source.
            is_executable = PurePosixPath(module).suffix in ("", ".exe", ".out", ".x")
            is_program = is_script(module) or (is_executable and not len(analysis.run["spans"]))
            return _program_at(module) if is_program else None
    return None


@cached_per_run
def program_of(analysis: RunAnalysis) -> str | None:
    """The file name of the executable or script, if the recording tells of exactly one."""
    run = analysis.run

    def candidates() -> Iterator[set[str | None]]:
        yield set(map(_program_in_command, fact_values(run, FactGroup.LAUNCH, "Command")))
        yield set(map(_program_at, fact_values(run, FactGroup.LAUNCH, "Program")))
        processes = column(run["tracks"], "name")[run.tracks_of(TrackKind.PROCESS)]
        # One name among nameless processes may be any bystander's.
        yield {_program_at(name or "") for name in processes}
        yield {_outermost_own_module(analysis)}

    if is_redacted(run):
        return None
    return next((name for name, *others in filter(None, candidates()) if name and not others), None)


def _says_nothing(name: str) -> bool:
    words = re.findall(r"[^\W\d_]+", name.lower())
    return bool(words) and _EMPTY_WORDS.issuperset(words)


def _is_named_by_file(run: Run, last: str) -> bool:
    """Whether the name is not the user's own choice."""
    stem = last.partition(" (")[0]
    return isinstance(run, StoredRun) or not run.paths or stem in str(run.paths[0])


def _split_name(run: Run) -> tuple[str, list[str], str]:
    """The side in a comparison, the folders, and the file's name."""
    side = next((one for one in ("baseline: ", "candidate: ") if run.name.startswith(one)), "")
    *folders, last = run.name.removeprefix(side).split("/")
    return side, folders, last


def _plain_title(analysis: RunAnalysis) -> str | None:
    run = analysis.run
    side, folders, last = _split_name(run)
    if not _says_nothing(last) or is_from_table(run) or not _is_named_by_file(run, last):
        return None
    program = program_of(analysis)
    if not program and "PyTorch profiler" in fact_values(run, FactGroup.SESSION, "Producer"):
        hardware = _hardware(analysis)
        program = f"PyTorch on {hardware}" if hardware else "PyTorch"
    if not program:
        return None
    telling = [one for one in folders if one != program and not _says_nothing(one)]
    return side + "/".join([*telling, program])


def _hardware(analysis: RunAnalysis) -> str:
    if (ranks := rank_count_of(analysis.run)) > 1:
        return format_count(ranks, "rank")
    return "GPU" if analysis.run.tracks_of(TrackKind.STREAM).any() else ""


def _file_name(analysis: RunAnalysis) -> str:
    return _split_name(analysis.run)[2]


def _whole_name(analysis: RunAnalysis) -> str:
    return analysis.run.name.removeprefix(_split_name(analysis.run)[0])


_DETAILS: tuple[Callable[[RunAnalysis], str], ...] = (_hardware, _file_name, _whole_name)


def run_titles(runs: Sequence[RunAnalysis]) -> list[str]:
    """A title for each run. They differ wherever the names do."""
    titles = [_plain_title(one) or one.run.name for one in runs]
    alike: dict[str, list[int]] = {}
    for position, title in enumerate(titles):
        alike.setdefault(title, []).append(position)
    for title, positions in alike.items():
        if len(positions) == 1:
            continue
        options = ([detail(runs[n]) for n in positions] for detail in _DETAILS)
        details = next((one for one in options if len({*one} - {""}) == len(one)), None)
        for turn, n in enumerate(positions):
            name = runs[n].run.name
            titles[n] = f"{title} ({details[turn]})" if details and title != name else name
    return titles if len(set(titles)) == len(titles) else [one.run.name for one in runs]
