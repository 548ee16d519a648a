"""From a report to its files."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Literal

from reportgen.analysis.report import Report
from reportgen.api.arguments import checked_arguments, describe_type
from reportgen.api.loading import PathLike
from reportgen.errors import InputError, OutputError
from reportgen.files import Content, check_outputs, refuse_links, write_together
from reportgen.progress import Progress, no_progress
from reportgen.render.assets import packed_plotly
from reportgen.render.external_assets import build_external_assets
from reportgen.render.html import render_html
from reportgen.render.json_csv import csv_tables, render_json
from reportgen.render.overwrite_checks import check_csv_replaceable, check_replaceable
from reportgen.render.templating import build_date
from reportgen.sections import build_pages
from reportgen.sections.blocks import Page
from reportgen.units import parse_size

_ContentFactory = Callable[[], Content]


@checked_arguments()
def write(
    report: Report,
    *,
    html: PathLike | None = None,
    pdf: PathLike | None = None,
    json: PathLike | None = None,
    markdown: PathLike | None = None,
    junit: PathLike | None = None,
    tables: PathLike | None = None,
    bundle: PathLike | None = None,
    stylesheet: PathLike | None = None,
    paper: Literal["A4", "Letter"] = "A4",
    max_size: int | str = "10MB",
    progress: Progress = no_progress,
    warn: Callable[[str], None] | None = None,
) -> list[Path]:
    """Write the outputs that have a path (`tables` is a folder) and return the files written.

    `max_size` bounds the HTML, in bytes or as text with a unit, and `warn` is called with each
    sentence on what the HTML lacks for that reason. `stylesheet` is written beside it, with its
    images, for hosts that block those inside a page.
    Raises InputError, before anything is touched, if a path is given twice or holds a profile or
    a configuration, or if a symbolic link has the name of a file that comes with an output.
    Raises OutputError if an output cannot be made, after writing the others.
    """
    if not isinstance(report, Report):
        raise InputError(f"write got {describe_type(report)}; give a result of analyse or compare")
    limit = parse_size(max_size, "--max-size")
    if paper not in ("A4", "Letter"):
        raise InputError(f"--paper {paper}: choose from A4, Letter")
    style, assets = report.style, None
    if stylesheet is not None:
        page = None if html is None else Path(html)
        assets = build_external_assets(page, Path(stylesheet), style, [report.notes.html])
    if (html is not None or bundle is not None) and style.audience != "brief":
        packed_plotly()
    pages = cache(partial(build_pages, report))
    make_html = cache(lambda assets: render_html(report.title, pages(), limit, assets, warn))
    make_json = cache(partial(render_json, report))
    make_pdf = cache(lambda: _make_pdf(report, pages(), paper))
    failures: list[str] = []

    def make_bundle() -> Content:
        from reportgen.render.bundle import bundle_file

        try:
            document = make_pdf()
        except OutputError as error:
            document = None
            failures.append(f"{bundle}: is written without its PDF: {error}")
        return bundle_file(report, make_html(None), document, make_json())

    texts = {} if tables is None else csv_tables(report)
    csv_files = {Path(tables or "", name): text for name, text in texts.items()}
    outputs = [
        *_output_group(html, partial(make_html, assets), assets.files if assets else {}),
        *_output_group(json, make_json),
        *_output_group(markdown, lambda: _make_markdown(report)),
        *_output_group(junit, lambda: _make_junit(report)),
        *_output_group(tables, None, csv_files),
        *_output_group(pdf, make_pdf),
        *_output_group(bundle, make_bundle),
    ]
    inputs = [path for run in report.runs for path in run.analysis.run.paths]
    paths = [path for _, files in outputs for path, _ in files]
    check_outputs(paths, [*inputs, *report.notes.paths, *style.paths])
    images = [path for path in assets.files if path != Path(stylesheet or "")] if assets else []
    refuse_links([*csv_files, *images])
    check_csv_replaceable(csv_files)
    kinds = {
        Path(path): kind for kind, path in (("bundle", bundle), ("markdown", markdown)) if path
    }
    for path in (path for path in paths if path not in csv_files):
        check_replaceable(path, kinds.get(path))
    # A bad SOURCE_DATE_EPOCH must be refused before the first file is written.
    build_date()

    written: list[Path] = []
    for name, files in outputs:
        progress(f"Writing {name}", None)
        try:
            write_together({path: make() for path, make in files})
            written += [path for path, _ in files]
        except OutputError as error:
            failures.append(f"{name}: {error}")
        except MemoryError:
            failures.append(f"{name}: there is not enough memory to make it")
    if failures:
        raise OutputError("\n".join(failures), written)
    return written


def _output_group(
    path: PathLike | None, make: _ContentFactory | None, ready: Mapping[Path, bytes] | None = None
) -> list[tuple[Path, list[tuple[Path, _ContentFactory]]]]:
    """Returns an output's name and the files written with it, or nothing without a path."""
    if path is None:
        return []
    files = [(Path(path), make)] if make else []
    files += [(other, partial(bytes, content)) for other, content in (ready or {}).items()]
    return [(Path(path), files)]


def _make_pdf(report: Report, pages: Sequence[Page], paper: Literal["A4", "Letter"]) -> bytes:
    from reportgen.render.pdf import render_pdf

    return render_pdf(report, pages, paper)


def _make_markdown(report: Report) -> bytes:
    from reportgen.render.markdown import render_markdown

    return render_markdown(report)


def _make_junit(report: Report) -> bytes:
    from reportgen.render.junit import render_junit

    return render_junit(report)
