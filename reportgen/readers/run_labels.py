"""Labels runs with revision, size and more, from their paths and the user's settings.

Later sources win: the file itself, an Extra-P folder name, `--pattern`, a `[[run]]` entry.
"""

import glob
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from reportgen.errors import InputError
from reportgen.model.labels import (
    PATH_VARIANT,
    REPETITION,
    REVISION,
    SIZE,
    is_from_table,
    parse_size_label,
)
from reportgen.model.run import Run
from reportgen.model.schema import Level, MessageOpening
from reportgen.readers.grouping import common_path_parts, printable

_EXTRA_P = re.compile(r"(.+?)((?:\.[A-Za-z_]+\d+(?:[.,]\d+)?)+)\.r(\d+)")
_EXTRA_P_PARAMETER = re.compile(r"\.([A-Za-z_]+)(\d+(?:[.,]\d+)?)")
_EXTRA_P_PROCESSES = ("p", "np", "procs", "ranks")
# `figures` is for comparisons.
_ENTRY_KEYS = ("path", "name", REVISION, SIZE, "labels", "figures", "ceilings")
_SIZE_WORD = re.compile(
    r"(?i)(?<![^\W_])(?:(?:np?|p|n?t|omp|mpi|size|procs|ranks|threads|nodes|gpus)[-_]?\d+"
    r"|\d+x\d+|\d+[-_]?(?:procs?|ranks?|threads?|nodes?|gpus?))(?![^\W_])"
)
# What only counts repetitions: run2, r2, a bare number or date, or a single letter.
_COUNTING_WORD = re.compile(
    r"(?i)(?<![^\W_])(?:(?:r|run|rep|repeat|repetition|trial|try|iter|seed|job)?\d+|[a-z])(?![^\W_])"
)
_EXAMPLE = "'{revision}/np{size}'"


def label_runs(
    runs: list[Run], pattern: str | None, entries: Sequence[Mapping[str, object]]
) -> list[Run]:
    runs = _with_extra_p_labels(runs)
    if pattern is not None:
        runs = _with_pattern(runs, pattern)
    for entry in entries:
        runs = _with_entry(runs, entry)
    return _with_path_variants(runs)


def _add_labels(run: Run, labels: Mapping[str, str]) -> Run:
    return replace(run, labels={**run.labels, **labels})


def _with_extra_p_labels(runs: list[Run]) -> list[Run]:
    """`NAME.p64.size30.r1` is repetition 1 on 64 processes, and its `size` that of the problem."""
    found: dict[int, tuple[str, dict[str, str]]] = {}
    for number, run in enumerate(runs):
        folders = (_EXTRA_P.fullmatch(printable(path.parent.name)) for path in run.paths[:1])
        if match := next(folders, None):
            values = dict(_EXTRA_P_PARAMETER.findall(match[2]))
            found[number] = (match[1], values | {REPETITION: match[3]})
    processes = {
        number: next((values.pop(key) for key in _EXTRA_P_PROCESSES if key in values), "")
        for number, (_, values) in found.items()
    }
    settings = {
        number: name + "".join(f".{k}{v}" for k, v in values.items() if k != REPETITION)
        for number, (name, values) in found.items()
    }
    # Runs of one size that differ in another parameter are no repetitions of each other.
    clash = len({(processes[n], settings[n]) for n in found}) > len(set(processes.values()))
    runs = list(runs)
    for number, (_, values) in found.items():
        labels = {f"problem_{key}" if key == SIZE else key: v for key, v in values.items()}
        if clash and processes[number] and REVISION not in runs[number].labels:
            labels[REVISION] = settings[number]
        if parse_size_label(processes[number]) and not runs[number].rank_count:
            labels[SIZE] = processes[number]
        runs[number] = _add_labels(runs[number], labels)
    return runs


def _with_path_variants(runs: list[Run]) -> list[Run]:
    """Labels runs such as old/np2, old/np4, new/np2 and new/np4, which are no repetitions.

    A variant is what tells paths of one size apart, where that recurs at another size.
    """
    by_size: dict[object, dict[int, list[str]]] = {}
    for number, run in enumerate(runs):
        if run.paths and REVISION not in run.labels and not is_from_table(run):
            path = "/".join(common_path_parts(run.paths))
            words = re.findall(r"[^\W_]+", _COUNTING_WORD.sub(" ", _SIZE_WORD.sub(" ", path)))
            by_size.setdefault(_size_hint(run, path), {})[number] = words
    sizes_with = Counter[tuple[str, ...]]()
    for paths in by_size.values():
        common = set.intersection(*map(set, paths.values()))
        own = {tuple(word for word in words if word not in common) for words in paths.values()}
        sizes_with.update(own if len(own) > 1 else ())
    variants = [variant for variant, count in sizes_with.items() if count > 1]
    variants.sort(key=len, reverse=True)
    runs = list(runs)
    for paths in by_size.values() if len(variants) > 1 else ():
        for number, words in paths.items():
            if variant := next((one for one in variants if set(one) <= set(words)), None):
                runs[number] = _add_labels(runs[number], {PATH_VARIANT: "-".join(variant)})
    return runs


def _size_hint(run: Run, path: str) -> object:
    """Equal for runs of one size. The size itself is known only after the analysis."""
    stated = run.labels.get(SIZE) or tuple(_SIZE_WORD.findall(path))
    return run.format, run.rank_count, stated or run.rank_count or len(run["tracks"])


def _pattern_to_regex(pattern: str) -> str:
    """The pattern as a regular expression."""

    def wrong(cause: str) -> InputError:
        return InputError(f"--pattern {printable(pattern)}: {cause}, as in {_EXAMPLE}")

    pieces = re.split(r"\{([^{}]*)\}", pattern.strip("/").removeprefix("./"))
    texts, names = pieces[::2], pieces[1::2]
    if any("{" in text or "}" in text for text in texts):
        raise wrong("each brace needs its partner")
    if not names:
        raise wrong("name a label in braces")
    if not all(name.isidentifier() for name in names):
        raise wrong("a label's name is one word")
    if not all(texts[1:-1]):
        raise wrong("something must stand between two labels")
    literals = ["[^/]*".join(map(re.escape, re.split(r"\*+", text))) for text in texts]
    groups = [
        f"(?P={name})" if name in names[:number] else f"(?P<{name}>{_label_regex(name)})"
        for number, name in enumerate(names)
    ]
    return "".join(text + group for text, group in zip(literals, [*groups, ""], strict=True))


def _label_regex(label: str) -> str:
    return "0*[1-9][0-9]{0,9}" if label == SIZE else "[^/]+"


def _candidate_paths(run: Run) -> Iterator[str]:
    """What a pattern may match the end of, the nearest first."""
    if run.paths:
        yield "/".join(common_path_parts(run.paths))
        first = run.paths[0]
        yield from (printable(path.as_posix()) for path in (first, *first.parents))
        yield printable(first.with_suffix("").as_posix())


def _with_pattern(runs: list[Run], pattern: str) -> list[Run]:
    expression = _pattern_to_regex(pattern)
    # Whole names first: "p{size}" means "p4" before it means the end of "step-p2".
    searches = [re.compile(f"{start}{expression}$") for start in ("(?:^|/)", "[-_. ]")]
    matches = [
        next(
            (m for search in searches for p in _candidate_paths(run) if (m := search.search(p))),
            None,
        )
        for run in runs
    ]
    if not any(matches):
        example = printable(Path(*runs[0].paths[0].parts[-4:])) if runs[0].paths else "stdin"
        raise InputError(
            f"--pattern {printable(pattern)}: matches no run; it must match the end of a path "
            f"such as {example}, or of a folder above it"
        )
    message = (
        f"{MessageOpening.UNMATCHED_PATTERN}{printable(pattern)} matches {sum(map(bool, matches))} "
        f"of {len(runs)} runs, but not this one, which keeps the labels from its file."
    )
    described = []
    for run, match in zip(runs, matches, strict=True):
        if match:
            labels = match.groupdict()
            if SIZE in labels:
                labels[SIZE] = labels[SIZE].lstrip("0")
                _check_one_size(run, runs, f"--pattern {printable(pattern)}")
            described.append(_add_labels(run, labels))
        elif is_from_table(run):
            described.append(run)
        else:
            described.append(run.with_diagnostic(Level.WARNING, run.name, message))
    return described


def _check_one_size(run: Run, runs: Sequence[Run], source: str) -> None:
    if len({other.labels.get(SIZE) for other in runs if other.paths == run.paths}) > 1:
        raise InputError(
            f"{source}: gives one size to {printable(run.paths[0].name)}, which holds several"
        )


def runs_matching_path(runs: Sequence[Run], path: str) -> list[int]:
    """The positions of the runs with a file that this file, folder or glob covers."""
    named = {Path(p).resolve() for p in (path, *glob.glob(path, recursive=True))}  # noqa: PTH207

    def is_covered(file: Path) -> bool:
        real = file.resolve()
        return real in named or any(folder.resolve() in named for folder in file.parents)

    return [
        number
        for number, run in enumerate(runs)
        if any(map(is_covered, run.paths[:1])) or any(p.resolve() in named for p in run.paths)
    ]


def _with_entry(runs: list[Run], entry: Mapping[str, object]) -> list[Run]:
    path = entry.get("path")
    if not isinstance(path, str | Path) or not str(path) or "\0" in str(path):
        raise InputError("[[run]]: each entry needs a path, which is a file, a folder or a glob")
    source = f"[[run]] {printable(path)}"
    name, labels = _entry_values(entry, source)
    numbers = runs_matching_path(runs, str(path))
    runs = list(runs)
    if not numbers:
        ending = printable(Path(*Path(path).parts[-2:]))
        message = f"{MessageOpening.UNMATCHED_ENTRY}{ending} matches no run."
        runs[0] = runs[0].with_diagnostic(Level.WARNING, "[[run]]", message)
    for number in numbers if SIZE in labels else ():
        _check_one_size(runs[number], runs, source)
    for turn, number in enumerate(numbers, 1):
        run = _add_labels(runs[number], labels)
        own_name = f"{name} ({turn})" if len(numbers) > 1 else name
        runs[number] = replace(run, name=own_name) if name else run
    return runs


def _entry_values(entry: Mapping[str, object], source: str) -> tuple[str, dict[str, str]]:
    """The name, or "", and the labels."""
    for key in entry.keys() - _ENTRY_KEYS:
        raise InputError(f"{source}: no such key: {key}; choose from {', '.join(_ENTRY_KEYS)}")
    given = entry.get("labels", {})
    if not isinstance(given, Mapping):
        raise InputError(f'{source}: labels must be a table, such as {{ compiler = "gcc" }}')

    def text(key: str, value: object) -> str:
        if isinstance(value, Mapping | list | tuple) or value is None or not str(value).strip():
            raise InputError(f"{source}: {key} must be a text or a number")
        return str(value).lower() if isinstance(value, bool) else str(value).strip()

    own = {key: entry[key] for key in (REVISION, SIZE) if key in entry}
    labels = {str(key): text(key, value) for key, value in {**given, **own}.items()}
    if SIZE in labels and not parse_size_label(labels[SIZE]):
        raise InputError(f"{source}: size must be a whole number above 0, not {labels[SIZE]}")
    return text("name", entry["name"]) if "name" in entry else "", labels
