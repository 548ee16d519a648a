"""The Python interface: load, analyse, write. The command line is a thin layer on it."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Literal

from reportgen.analysis.alignment import Align, align_runs
from reportgen.analysis.hotspots import AGGREGATES, Aggregate
from reportgen.analysis.report import Notes, Report, analyse_run
from reportgen.errors import InputError, OutputError
from reportgen.model.run import Run
from reportgen.model.schema import Level
from reportgen.model.secrets import mask_secrets
from reportgen.model.select import Window, keep_kinds, keep_window, parse_kinds
from reportgen.progress import Progress, silent
from reportgen.readers.describing import describe
from reportgen.readers.grouping import printable
from reportgen.readers.loading import Loader
from reportgen.readers.registry import reader_named
from reportgen.render.data import csv_tables, render_json
from reportgen.render.files import check_outputs, parse_size, write_atomically
from reportgen.render.html import packed_plotly, render_html
from reportgen.render.pdf import html_to_pdf, print_html
from reportgen.render.templating import build_date
from reportgen.sections import build_pages

PathLike = str | os.PathLike[str]


def load(
    *inputs: PathLike,
    format: str | None = None,
    merge: bool = False,
    keep_going: bool = False,
    strict: bool = False,
    window: str | None = None,
    include: Iterable[str] | None = None,
    pattern: str | None = None,
    descriptions: Iterable[Mapping[str, object]] = (),
    show_secrets: bool = False,
    progress: Progress = silent,
) -> list[Run]:
    """Read files, folders or globs ("-" is standard input) into runs.

    The options are those of `reportgen build`. Raises InputError for an unusable input.
    """
    bounds = None if window is None else Window.parse(window)
    kinds = (
        None
        if include is None
        else parse_kinds(include.split(",") if isinstance(include, str) else include)
    )
    loader = Loader(reader_named(format) if format else None, strict, keep_going, progress)
    runs = loader.load([os.fspath(given) for given in inputs], as_one=merge)
    runs = describe(runs, pattern, list(descriptions))
    if bounds:
        if not any(run.extent for run in runs):
            raise InputError(f"{runs[0].name}: --window needs timestamps, and this input has none")
        runs = [keep_window(run, bounds) for run in runs]
    if kinds:
        runs = [keep_kinds(run, kinds) for run in runs]
    return runs if show_secrets else [mask_secrets(run) for run in runs]


def analyse(
    runs: Iterable[Run],
    *,
    title: str | None = None,
    notes: PathLike | None = None,
    aggregate: Aggregate = "sum",
    scaling: Literal["strong", "weak"] | None = None,
    align: Align = "auto",
    align_on: str | None = None,
    offsets: Mapping[str | int, int] | None = None,
    progress: Progress = silent,
) -> Report:
    """Compute every table and finding.

    `notes` is the path of a Markdown file. `offsets` holds nanoseconds by a run's name or its
    position from 1. The options are those of `reportgen build`.
    """
    runs = list(runs)
    if not runs:
        raise InputError("there is no run to analyse")
    if aggregate not in AGGREGATES:
        raise InputError(f"--aggregate {aggregate}: choose from {', '.join(AGGREGATES)}")
    alignment = align_runs(runs, align, align_on, offsets or {})
    runs = alignment.noted_in(runs)
    cleaned = Notes()
    if notes is not None:
        from reportgen.render.notes import read_notes

        cleaned, problems = read_notes(Path(notes))
        for problem in problems:
            runs[0] = runs[0].with_diagnostic(Level.WARNING, printable(Path(notes).name), problem)
    results = []
    for done, run in enumerate(runs):
        progress(f"Analysing {run.name}", done / len(runs) if len(runs) > 1 else None)
        results.append(analyse_run(run))
    default = f"Performance report: {runs[0].name}" if len(runs) == 1 else "Performance report"
    tables = {"alignment": alignment.table(runs)} if any(run.extent for run in runs) else {}
    study = None
    if len(runs) > 1:
        from reportgen.analysis.scaling.study import study_of

        if study := study_of(results, scaling):
            tables |= study.tables
    title = printable(title) if title else default
    return Report(title, results, tables, aggregate, cleaned, alignment, study)


def write(
    report: Report,
    *,
    html: PathLike | None = None,
    pdf: PathLike | None = None,
    json: PathLike | None = None,
    tables: PathLike | None = None,
    max_size: int | str = "10MB",
    progress: Progress = silent,
) -> list[Path]:
    """Write the outputs that have a path (`tables` is a folder) and return the files written.

    `max_size` bounds the HTML, in bytes or as text with a unit.
    Raises InputError, before anything is touched, if a path is an input or is given twice.
    Raises OutputError if an output cannot be made, after writing the others.
    """
    limit = parse_size(max_size)
    if html is not None:
        packed_plotly()
    pages = cache(partial(build_pages, report))
    wanted: list[tuple[PathLike | None, Callable[[], bytes]]] = [
        (html, lambda: render_html(report.title, pages(), limit)),
        (json, lambda: render_json(report)),
    ]
    if tables is not None:
        wanted += [
            (Path(tables, name), partial(bytes, text)) for name, text in csv_tables(report).items()
        ]
    wanted.append((pdf, lambda: html_to_pdf(print_html(report.title, pages()))))
    outputs = [(Path(path), make) for path, make in wanted if path is not None]
    inputs = [path for run in report.runs for path in run._details.analysed.run.paths]
    check_outputs([path for path, _ in outputs], [*inputs, *report._notes.paths])
    build_date()

    written, failures = [], []
    for path, make in outputs:
        progress(f"Writing {path}", None)
        try:
            write_atomically(path, make())
            written.append(path)
        except OutputError as error:
            failures.append(f"{path}: {error}")
    if failures:
        raise OutputError("\n".join(failures), written)
    return written
