"""Which runs are repetitions: those of one program, with the same settings, at one size."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import zip_longest
from typing import TypeVar

import numpy as np
import pandas as pd

from reportgen.analysis.core.stable_names import module_stem, source_name, split_position
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics import memory
from reportgen.model.columns import Columns, column, largest_rows, take_rows
from reportgen.model.labels import (
    BASELINE_OF,
    COMMIT,
    REPETITION,
    REVISION,
    SERIES,
    SIZE,
    is_from_table,
)
from reportgen.model.operations import MPI_OPS, OPENMP_OPS, WAITING_OPS
from reportgen.model.profile import SAMPLES
from reportgen.model.reduction import span_sums
from reportgen.model.schema import TrackKind

T = TypeVar("T")

# Runs are of different programs if each has this share of its cost in code that the other lacks.
_FOREIGN_SHARE = 0.3
_MAX_FUNCTIONS = 1000
# With fewer samples, a function may be absent from a repetition by chance.
_MIN_SAMPLES = 8
MIN_NOTABLE_SHARE = 0.01
# A renamed function keeps its share to within this part of it, plus this much of the whole.
_MAX_SHARE_DRIFT, _SHARE_NOISE = 0.15, 0.02
# Without a function in common, fewer equal shares may be a coincidence.
_MIN_RENAMED_ALONE = 3
_RUNNING_NUMBER = re.compile(r"[0-9a-f]{8,}|\d+")
_WORD = re.compile(r"[^\W\d_]{2,}")
COUNTING_WORDS = frozenset(
    {"run", "rep", "repeat", "repetition", "trial", "try", "iter", "seed", "job", "again", "copy"}
    | {"one", "two", "three", "four", "five", "first", "second", "third", "fourth", "fifth", "last"}
)
# These differ between repetitions, or are taken into account by themselves.
_IGNORED_LABELS = frozenset(
    {REPETITION, "rep", "run", "trial", "seed", "date", "job", "commit", "ranks", "threads"}
    | {REVISION, SIZE, BASELINE_OF}
)


@dataclass(frozen=True)
class ProgramSignature:
    """A run's costliest functions, with their shares of its cost."""

    # `self` and `total` by name, of the functions that are measured well enough to be missed.
    shares: pd.DataFrame
    names: frozenset[str]

    def share_absent_from(self, other: "ProgramSignature") -> float:
        is_absent = np.array([name not in other.names for name in self.shares.index.tolist()], bool)
        own, total = self.shares.to_numpy()[is_absent].T
        return float(max(own.sum(), total.max(initial=0)))


def stem_of(function: str) -> str:
    """What stays of a function's name from build to build."""
    return split_position(source_name(function))[0]


def without_numbers(name: str) -> str:
    return _RUNNING_NUMBER.sub("#", name)


def naming_words(run_name: str) -> tuple[str, ...]:
    """What a run's name says beyond which repetition it is."""
    words = _WORD.findall(without_numbers(run_name))
    return tuple(word for word in words if word.lower() not in COUNTING_WORDS)


@lru_cache(maxsize=4 * _MAX_FUNCTIONS)
def _function_key(name: str, module: str) -> str:
    """Return a name that is stable across runs. Names like `<module>` get their file."""
    owner = module_stem(module) if name.startswith(("<", "(")) else ""
    return without_numbers(f"{stem_of(name)} {owner}")


def _host_shares(analysis: RunAnalysis) -> Iterator[Columns]:
    if analysis.primary is None or is_from_table(analysis.run):
        return
    rows, functions = analysis.by_function[analysis.primary], analysis.run["functions"]
    own, total = (np.nan_to_num(rows[key].to_numpy()) for key in ("self", "total"))
    shares = {"function": rows.index.to_numpy(), "self": own, "total": total}
    shares = take_rows(shares, largest_rows(total, _MAX_FUNCTIONS))
    function = shares["function"]
    # Which call a program waits in changes with its size and with the machine.
    is_wait = analysis.run.functions_of(*WAITING_OPS, *MPI_OPS, *OPENMP_OPS)
    telling = ~(column(functions, "unresolved") | is_wait)[function]
    if SAMPLES in analysis.by_function:
        counts = analysis.by_function[SAMPLES]["total"].reindex(function)
        telling &= counts.to_numpy() >= _MIN_SAMPLES
    yield (
        shares
        | {key: shares[key] / (own.sum() or 1) for key in ("self", "total")}
        | {"telling": telling}
    )


def _device_shares(analysis: RunAnalysis) -> Iterator[Columns]:
    if analysis.devices:
        work = span_sums(analysis.run, TrackKind.STREAM)
        times = np.bincount(work["function"], work["total"])
        function = largest_rows(times, _MAX_FUNCTIONS)[: np.count_nonzero(times > 0)]
        shares = times[function] / times.sum()
        yield {"function": function, "self": shares, "total": shares, "telling": shares > 0}


def _signature_of_allocations(analysis: RunAnalysis) -> ProgramSignature:
    """Where only memory was recorded, it is the cost."""
    if not memory.applies(analysis):
        return ProgramSignature(pd.DataFrame(columns=["self", "total"]), frozenset())
    from reportgen.analysis.topics.memory.tables import largest_lines

    sizes = largest_lines(analysis).head(_MAX_FUNCTIONS)
    shares = (sizes / (sizes.sum() or 1)).rename(lambda name: _function_key(name, ""))
    return ProgramSignature(
        pd.DataFrame({"self": shares, "total": shares}), frozenset(shares.index)
    )


@cached_per_run
def signature_of(analysis: RunAnalysis) -> ProgramSignature:
    parts = [*_host_shares(analysis), *_device_shares(analysis)]
    if not any(len(part["function"]) for part in parts):
        return _signature_of_allocations(analysis)
    rows = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    about = analysis.run["functions"].select(["name", "module"]).take(rows["function"])
    rows["name"] = np.array([*map(_function_key, *about.to_pydict().values())], object)
    told = take_rows(rows, rows["telling"])
    shares = pd.DataFrame({key: told[key] for key in ("self", "total")}, told["name"], copy=False)
    return ProgramSignature(shares, frozenset(rows["name"]))


def program_distance(one: RunAnalysis, other: RunAnalysis) -> float:
    """From 0 to 1. It is small if either run has little that the other lacks.

    A new function that takes most of the time makes a regression, and not another program.
    """
    if is_from_table(one.run) or is_from_table(other.run):
        return 0.0
    first, second = signature_of(one), signature_of(other)
    return min(first.share_absent_from(second), second.share_absent_from(first))


def differ_only_in_names(one: Mapping[str, float], other: Mapping[str, float]) -> bool:
    """Whether two profiles, as their functions' own shares, are the same but for renames."""
    shared = [(share, other[name]) for name, share in one.items() if name in other]
    gone, born = (
        sorted((share for name, share in own.items() if name not in rest), reverse=True)
        for own, rest in ((one, other), (other, one))
    )
    renamed = list(zip_longest(gone, born, fillvalue=0.0))
    kept, others = (sum(min(two) >= MIN_NOTABLE_SHARE for two in own) for own in (shared, renamed))
    return (kept > 0 or others >= _MIN_RENAMED_ALONE) and all(
        abs(a - b) <= _MAX_SHARE_DRIFT * max(a, b) + _SHARE_NOISE for a, b in (*shared, *renamed)
    )


def _is_renamed(one: RunAnalysis, other: RunAnalysis) -> bool:
    """Programs of one build may share all their helpers, so builds must differ or names agree."""
    commits = [analysis.run.labels.get(COMMIT) for analysis in (one, other)]
    names = [naming_words(analysis.run.name.rpartition(": ")[2]) for analysis in (one, other)]
    if not (commits[0] != commits[1] if all(commits) else names[0] == names[1]):
        return False
    shares = (signature_of(run).shares["self"].groupby(level=0).sum() for run in (one, other))
    return differ_only_in_names(*(dict(zip(own.index, own, strict=True)) for own in shares))


def are_different_programs(one: RunAnalysis, other: RunAnalysis) -> bool:
    """Whether the runs are of different programs. A label `series` on both decides."""
    labels = [analysis.run.labels.get(SERIES) for analysis in (one, other)]
    if all(labels):
        return labels[0] != labels[1]
    return program_distance(one, other) >= _FOREIGN_SHARE and not _is_renamed(one, other)


def group_by_program(
    items: Iterable[T], analysed_of: Callable[[T], RunAnalysis], key: Callable[[T], Hashable]
) -> list[list[T]]:
    """Groups of one key and one program, in the order of their first items."""
    groups: list[list[T]] = []
    by_key: dict[Hashable, list[list[T]]] = {}
    for item in items:
        peers, own = by_key.setdefault(key(item), []), analysed_of(item)
        group = next(
            (one for one in peers if not are_different_programs(analysed_of(one[0]), own)), None
        )
        if group is None:
            peers.append(group := [])
            groups.append(group)
        group.append(item)
    return groups


def varying_labels(runs: Sequence[RunAnalysis]) -> dict[str, set[str]]:
    """The labels in which the runs differ, without those that only count repetitions."""
    values: dict[str, set[str]] = {}
    for analysis in runs:
        for key, value in analysis.run.labels.items():
            values.setdefault(key, set()).add(value)
    return {
        key: found
        for key, found in values.items()
        if len(found) > 1 and key not in _IGNORED_LABELS and not _is_counter(found)
    }


def _is_counter(values: Iterable[str]) -> bool:
    numbers = sorted(int(value) for value in values if value.isdecimal() and len(value) < 6)
    is_range = len(numbers) > 2 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    return is_range and numbers[0] <= 1
