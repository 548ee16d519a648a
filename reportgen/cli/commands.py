"""Commands and their options."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import reportgen
from reportgen.cli import messages
from reportgen.cli.terminal import progress_bar, say

_EXAMPLES = """\b
Examples:
  reportgen build trace.json perf.txt -o report.html --pdf report.pdf --json report.json
  reportgen build traces/ --title "Nightly run" --notes notes.md
  reportgen build 'logs/rank-*.json.gz' --window 30%:60% --include host,device
  perf script | reportgen build -
  reportgen inspect traces/

\b
Exit codes:
  0  all outputs are written
  2  wrong usage or unusable input; no output is touched
  3  an output could not be made; the others are kept
"""

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    epilog=_EXAMPLES,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


class _Aggregate(StrEnum):
    SUM = "sum"
    MEAN = "mean"
    MIN = "min"
    MAX = "max"


Inputs = Annotated[
    list[str],
    typer.Argument(
        metavar="INPUT...",
        help="Files (plain, gzip or zstd), folders, quoted globs, or - for standard input.",
    ),
]
Format = Annotated[
    str | None,
    typer.Option(
        "--format",
        metavar="NAME",
        help="Skip detection: chrome-trace, perf-script, folded or pstats.",
    ),
]
Merge = Annotated[bool, typer.Option("--merge", help="Join all inputs into one run.")]
KeepGoing = Annotated[
    bool, typer.Option("--keep-going", help="Skip a named input that is unusable.")
]
Strict = Annotated[bool, typer.Option("--strict", help="Refuse input that needs a repair.")]


def _show_version(asked: bool) -> None:
    if asked:
        say(f"reportgen {reportgen.__version__}", sys.stdout)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Turn performance profiles into one self-contained HTML report and a PDF."""


@app.command(epilog=_EXAMPLES)
def build(
    inputs: Inputs,
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="FILE", help="The HTML report.")
    ] = Path("report.html"),
    pdf: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a PDF.")] = None,
    json: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write all tables as JSON.")
    ] = None,
    tables: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write all tables as CSV.")
    ] = None,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The report's title.")] = None,
    notes: Annotated[
        Path | None,
        typer.Option(metavar="FILE.md", help="Notes in Markdown; local images are embedded."),
    ] = None,
    format_name: Format = None,
    merge: Merge = False,
    keep_going: KeepGoing = False,
    strict: Strict = False,
    window: Annotated[
        str | None,
        typer.Option(
            metavar="START:END", help="Keep a part of each run, as in 30%:60% or 1.5s:2s."
        ),
    ] = None,
    include: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND,...",
            help="Keep only these: host, device, mpi, openmp, samples, memory, counters, marks.",
        ),
    ] = None,
    aggregate: Annotated[
        _Aggregate, typer.Option(help="How charts combine threads or ranks.")
    ] = _Aggregate.SUM,
    show_secrets: Annotated[
        bool, typer.Option("--show-secrets", help="Do not mask values that may be secrets.")
    ] = False,
    quiet: Annotated[
        bool, typer.Option("-q", "--quiet", help="Print only warnings and errors.")
    ] = False,
) -> None:
    """Build a report from one or many profiles."""
    failure = None
    with progress_bar(quiet=quiet) as progress:
        runs = reportgen.load(
            *inputs,
            format=format_name,
            merge=merge,
            keep_going=keep_going,
            strict=strict,
            window=window,
            include=",".join(include) if include else None,
            show_secrets=show_secrets,
            progress=progress,
        )
        report = reportgen.analyse(
            runs, title=title, notes=notes, aggregate=aggregate.value, progress=progress
        )
        try:
            written = reportgen.write(
                report, html=output, pdf=pdf, json=json, tables=tables, progress=progress
            )
        except reportgen.OutputError as error:
            written, failure = error.written, error
    for line in messages.warnings(report):
        say(line)
    for line in () if quiet else messages.closing_summary(report, written, tables):
        say(line)
    if failure:
        raise failure


@app.command()
def inspect(
    inputs: Inputs,
    format_name: Format = None,
    merge: Merge = False,
    keep_going: KeepGoing = False,
    strict: Strict = False,
) -> None:
    """Show what the inputs are, how they group into runs, and which sections they feed."""
    with progress_bar() as progress:
        runs = reportgen.load(
            *inputs,
            format=format_name,
            merge=merge,
            keep_going=keep_going,
            strict=strict,
            progress=progress,
        )
        report = reportgen.analyse(runs, progress=progress)
    for line in messages.inspection(report):
        say(line, sys.stdout)
