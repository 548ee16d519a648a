"""From inputs to runs."""

import os
from collections.abc import Iterable, Iterator, Mapping
from io import IOBase
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from reportgen.api.arguments import checked_arguments, describe_type
from reportgen.entry_points import collect_plugin_failures
from reportgen.errors import InputError
from reportgen.limits import current_limits, use_limits
from reportgen.model.run import Run
from reportgen.model.schema import Level
from reportgen.model.secrets.runs import mask_runs
from reportgen.model.select import Window, keep_kinds, keep_window, parse_kinds
from reportgen.progress import Progress, no_progress
from reportgen.readers.grouping import Shard
from reportgen.readers.loading import Loader
from reportgen.readers.pool.shards import WorkerOptions
from reportgen.readers.registry import reader_named
from reportgen.readers.run_labels import label_runs
from reportgen.readers.user_metrics import with_user_metrics

if TYPE_CHECKING:
    from reportgen.readers.objects import Statistics

PathLike = str | os.PathLike[str]
Inputs: TypeAlias = "PathLike | Statistics | pd.DataFrame | Iterable[Inputs]"
RunsOrInputs: TypeAlias = "Run | Inputs | Iterable[RunsOrInputs]"
_INPUTS = "a path, a pstats.Stats, a cProfile.Profile, a pandas DataFrame or a list of these"
_MAX_NESTING = 8


def _flatten(given: object, depth: int = 0) -> Iterator[object]:
    is_single = isinstance(given, str | bytes | os.PathLike | pd.DataFrame | Mapping | IOBase | Run)
    is_numbers = hasattr(given, "dtype") and given.dtype.kind not in "OUT"
    if is_single or is_numbers or not isinstance(given, Iterable) or depth > _MAX_NESTING:
        yield given
        return
    # A set has no order, and a report is the same each time.
    for one in sorted(given, key=str) if isinstance(given, set | frozenset) else given:
        yield from _flatten(one, depth + 1)


def _check_input(given: object, place: str, wanted: str) -> None:
    if isinstance(given, str | os.PathLike | pd.DataFrame):
        return
    from reportgen.readers.objects import Statistics

    if not isinstance(given, Statistics):
        raise InputError(f"{place} got {describe_type(given)}; give {wanted}")


def _as_argument(given: Any, strict: bool) -> str | list[Shard]:
    _check_input(given, "load", _INPUTS)
    if isinstance(given, str | os.PathLike):
        return os.fsdecode(given)
    from reportgen.readers.objects import read_object

    return read_object(given, strict=strict)


def as_runs(given: RunsOrInputs, place: str, *, strict: bool = False) -> list[Run]:
    """The runs, with inputs among them loaded. `place` names the argument in an error."""
    runs: list[Run] = []
    for is_loaded, group in groupby(_flatten(given), lambda one: isinstance(one, Run)):
        items: list[Any] = list(group)
        for one in () if is_loaded else items:
            _check_input(one, place, f"runs from load, {_INPUTS}")
        runs += items if is_loaded else load(items, strict=strict)
    return runs


def _as_paths(given: PathLike | Iterable[PathLike]) -> list[Path]:
    return [Path(given)] if isinstance(given, str | os.PathLike) else [*map(Path, given)]


def _unfold_unless_large(run: Run) -> Run:
    if not run.parts:
        return run
    from reportgen.model.reduction.folding import unfold_unless_large

    return unfold_unless_large(run)


@checked_arguments()
def load(
    *inputs: Inputs,
    format: str | None = None,
    merge: bool = False,
    keep_going: bool = False,
    strict: bool = False,
    window: str | None = None,
    include: Iterable[str] | None = None,
    pattern: str | None = None,
    descriptions: Iterable[Mapping[str, object]] = (),
    figures: Iterable[str] = (),
    ceilings: Mapping[str, str] | None = None,
    ceilings_from: PathLike | None = None,
    source_roots: PathLike | Iterable[PathLike] = (),
    source_map: Mapping[str, str] | None = None,
    owners: Mapping[str, str] | None = None,
    logs: PathLike | Iterable[PathLike] = (),
    show_secrets: bool = False,
    redact: bool = False,
    jobs: int | None = 1,
    scheduler: str | None = None,
    limits: Mapping[str, int | str] | None = None,
    progress: Progress = no_progress,
) -> list[Run]:
    """Read files, folders or globs ("-" is standard input) into runs.

    An input may also be a `pstats.Stats`, a `cProfile.Profile`, a DataFrame, or a list of inputs.
    The options are those of `reportgen build`, and `descriptions` the `[[run]]` entries of its
    configuration. `jobs=None` is the command's default: the available cores.
    Raises InputError for an unusable input.
    """
    if jobs is not None and (not isinstance(jobs, int) or jobs < 1):
        raise InputError(f"--jobs {jobs}: write a whole number above 0")
    if scheduler is not None and not scheduler.strip():
        raise InputError("--scheduler: write an address, such as tcp://node1:8786")
    with use_limits(current_limits().changed(limits or {})):
        bounds = None if window is None else Window.parse(window)
        kinds = (
            None
            if include is None
            else parse_kinds(include.split(",") if isinstance(include, str) else include)
        )
        with collect_plugin_failures(strict=strict) as failures:
            reader = reader_named(format) if format else None
            loader = Loader(reader, strict, keep_going, progress, WorkerOptions(jobs, scheduler))
            runs = loader.load(
                [_as_argument(one, strict) for one in _flatten(inputs)], as_one=merge
            )
        for failure in failures:
            runs[0] = runs[0].with_diagnostic(Level.WARNING, "plug-ins", failure)
        entries = list(descriptions)
        runs = label_runs(runs, pattern, entries)
        if bounds:
            if not any(run.extent for run in runs):
                raise InputError(
                    f"{runs[0].name}: --window needs timestamps, and this input has none"
                )
            runs = [keep_window(run, bounds) for run in runs]
        if kinds:
            runs = [keep_kinds(run, kinds) for run in runs]
        runs = [_unfold_unless_large(run) for run in runs]
        if texts := _as_paths(logs):
            from reportgen.readers.logs import with_logs

            runs = with_logs(runs, texts)
        if roots := _as_paths(source_roots):
            from reportgen.readers.symbolization import with_sources

            runs = [with_sources(run, roots, source_map or {}) for run in runs]
        elif source_map:
            raise InputError("--source-map needs --source-root: only files under a root are read")
        if owners:
            from reportgen.model.owners import with_corrections

            runs = [with_corrections(run, owners) for run in runs]
        runs = with_user_metrics(runs, entries, [figures] if isinstance(figures, str) else figures)
        if ceilings or ceilings_from or any("ceilings" in entry for entry in entries):
            from reportgen.readers.ceilings import with_ceilings

            recording = Path(ceilings_from) if ceilings_from else None
            runs = with_ceilings(runs, ceilings or {}, recording, entries)
        return without_private_text(runs, show_secrets=show_secrets, redact=redact)


def without_private_text(runs: list[Run], *, show_secrets: bool, redact: bool) -> list[Run]:
    runs = runs if show_secrets else mask_runs(runs)
    if redact:
        from reportgen.model import redaction

        runs = [redaction.redact(run, number) for number, run in enumerate(runs, 1)]
    return runs
