"""Commands and their options. argparse, because a small report has no time for a heavier import."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import reportgen
from reportgen.cli import messages
from reportgen.cli.terminal import progress_bar, say

_EPILOG = """\
Examples:
  reportgen build trace.json perf.txt -o report.html --pdf report.pdf --json report.json
  reportgen build traces/ --title "Nightly run" --notes notes.md
  reportgen build 'logs/rank-*.json.gz' --window 30%:60% --include host,device
  reportgen build before.json after.json --align-on 'ProfilerStep#3'
  perf script | reportgen build -
  reportgen inspect traces/

Exit codes:
  0  all outputs are written
  2  wrong usage or unusable input; no output is touched
  3  an output could not be made; the others are kept
"""
_STYLE: dict[str, Any] = {
    "epilog": _EPILOG,
    "formatter_class": RawDescriptionHelpFormatter,
    "allow_abbrev": False,
}


def _offset(text: str) -> tuple[str, int]:
    run, _, shift = text.rpartition("=")
    try:
        if run:
            return run, int(shift)
    except ValueError:
        pass
    raise ArgumentTypeError(f"{text}: write RUN=NS with whole nanoseconds, such as 2=-1500000")


def _add_inputs(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("Input").add_argument
    add(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="a file (plain, gzip or zstd), a folder, a quoted glob, or - for standard input",
    )
    add(
        "--format",
        metavar="NAME",
        help="skip detection and read this format, such as folded",
    )
    add("--merge", action="store_true", help="join all inputs into one run")
    add("--keep-going", action="store_true", help="skip a named input that is unusable")
    add("--strict", action="store_true", help="refuse input that needs a repair")


def _input_options(options: Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in ("format", "merge", "keep_going", "strict")}


def _add_build_options(parser: ArgumentParser) -> None:
    _add_inputs(parser)
    add = parser.add_argument_group("Output").add_argument
    add(
        "-o",
        "--output",
        type=Path,
        default="report.html",
        metavar="FILE",
        help="the HTML report (default: report.html)",
    )
    add("--pdf", type=Path, metavar="FILE", help="also write a PDF")
    add("--json", type=Path, metavar="FILE", help="also write all tables as JSON")
    add("--tables", type=Path, metavar="DIR", help="also write all tables as CSV")
    add(
        "--max-size",
        default="10MB",
        metavar="SIZE",
        help="the HTML report's largest size (default: 10MB)",
    )
    add("-q", "--quiet", action="store_true", help="print only warnings and errors")
    add = parser.add_argument_group("Content").add_argument
    add("--title", metavar="TEXT", help="the report's title")
    add(
        "--notes", type=Path, metavar="FILE.md", help="notes in Markdown; local images are embedded"
    )
    add("--window", metavar="START:END", help="keep a part of each run, as in 30%%:60%% or 1.5s:2s")
    kinds = "host, device, mpi, openmp, samples, memory, counters, marks"
    add("--include", action="append", metavar="KIND,...", help=f"keep only some of: {kinds}")
    add(
        "--aggregate",
        choices=("sum", "mean", "min", "max"),
        default="sum",
        help="how charts combine threads or ranks (default: sum)",
    )
    add("--show-secrets", action="store_true", help="do not mask values that may be secrets")
    add = parser.add_argument_group("Scaling studies").add_argument
    add("--pattern", help="take labels from each run's path, as in '{revision}/np{size}'")
    add(
        "--scaling",
        choices=("strong", "weak"),
        help="strong: the problem stays the same; weak: it grows with the size",
    )
    add = parser.add_argument_group("Several runs on one time axis").add_argument
    add(
        "--align",
        choices=("auto", "start", "end", "wall"),
        default="auto",
        help="auto is wall if the runs overlap in time, else start",
    )
    add(
        "--align-on",
        metavar="NAME[:start|:end]",
        help="line up each run's first event of this name",
    )
    add(
        "--offset",
        type=_offset,
        action="append",
        default=[],
        metavar="RUN=NS",
        help="shift a run, given by name or number, to the right",
    )


def _build(options: Namespace) -> None:
    failure = None
    offsets: dict[str | int, int] = {}
    for run, shift in options.offset:
        offsets[run] = offsets.get(run, 0) + shift
    with progress_bar(quiet=options.quiet) as progress:
        runs = reportgen.load(
            *options.inputs,
            **_input_options(options),
            window=options.window,
            include=",".join(options.include) if options.include else None,
            pattern=options.pattern,
            show_secrets=options.show_secrets,
            progress=progress,
        )
        report = reportgen.analyse(
            runs,
            title=options.title,
            notes=options.notes,
            aggregate=options.aggregate,
            scaling=options.scaling,
            align=options.align,
            align_on=options.align_on,
            offsets=offsets,
            progress=progress,
        )
        try:
            written = reportgen.write(
                report,
                html=options.output,
                pdf=options.pdf,
                json=options.json,
                tables=options.tables,
                max_size=options.max_size,
                progress=progress,
            )
        except reportgen.OutputError as error:
            written, failure = error.written, error
    for line in messages.warnings(report):
        say(line)
    for line in () if options.quiet else messages.closing_summary(report, written, options.tables):
        say(line)
    if failure:
        raise failure


def _inspect(options: Namespace) -> None:
    with progress_bar() as progress:
        runs = reportgen.load(*options.inputs, **_input_options(options), progress=progress)
        report = reportgen.analyse(runs, progress=progress)
    for line in messages.inspection(report):
        say(line, sys.stdout)


_COMMANDS = {
    "build": ("Build a report from one or many profiles.", _add_build_options, _build),
    "inspect": (
        "Show what the inputs are, how they group into runs, and which sections they feed.",
        _add_inputs,
        _inspect,
    ),
}


def run_command(arguments: Sequence[str]) -> None:
    description = "Turn performance profiles into one self-contained HTML report and a PDF."
    root = ArgumentParser("reportgen", description=description, **_STYLE)
    root.add_argument("--version", action="version", version=f"reportgen {reportgen.__version__}")
    commands = root.add_subparsers(title="Commands", metavar="COMMAND", required=True)
    for name, (summary, add_options, action) in _COMMANDS.items():
        usage = f"reportgen {name} INPUT... [options]"
        parser = commands.add_parser(name, help=summary, description=summary, usage=usage, **_STYLE)
        add_options(parser)
        if arguments[:1] == [name]:
            # Inputs may stand on both sides of options, which subparsers cannot handle.
            return action(parser.parse_intermixed_args(arguments[1:]))
    root.parse_args(arguments or ["--help"])
    return None
