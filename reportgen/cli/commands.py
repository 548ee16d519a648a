"""The commands. argparse, because a small report has no time for a heavier import."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import reportgen
from reportgen.cli import messages
from reportgen.cli.config import entries_within, parse_options
from reportgen.cli.options import add_build_options, add_compare_options, add_inspect_options
from reportgen.cli.terminal import progress_bar, say
from reportgen.errors import InputError, OutputError
from reportgen.progress import Progress

SUCCESS, CHECK_FAILED, BAD_INPUT, OUTPUT_FAILED = range(4)

_EPILOG = """\
Examples:
  reportgen build trace.json perf.txt -o report.html --pdf report.pdf --json report.json
  reportgen build traces/ --title "Nightly run" --notes notes.md --budget 'elapsed_s<12'
  reportgen build 'logs/rank-*.json.gz' --window 30%:60% --include host,device
  reportgen build runs/ --pattern '{revision}/np{size}' --scaling strong
  reportgen compare main/ branch/ --threshold 5% --markdown comment.md --junit checks.xml
  perf script | reportgen build -
  reportgen inspect traces/

Exit codes:
  0  all outputs are written
  1  a regression or a broken budget; the outputs are written
  2  wrong usage or unusable input; no output is touched
  3  an output could not be made; the others are kept
"""
_STYLE: dict[str, Any] = {
    "epilog": _EPILOG,
    "formatter_class": RawDescriptionHelpFormatter,
    "allow_abbrev": False,
}
_READING = ("format", "merge", "keep_going", "strict", "pattern")
_ANALYSIS = ("title", "notes", "aggregate", "scaling", "align", "align_on", "per", "warm_up")
_OUTPUTS = ("pdf", "json", "markdown", "junit", "tables", "max_size")


def _some(options: Namespace, names: Sequence[str]) -> dict[str, Any]:
    return {name: getattr(options, name) for name in names}


def _inputs(options: Namespace) -> list[str]:
    if inputs := options.inputs or list(dict.fromkeys(entry["path"] for entry in options.run)):
        return inputs
    raise InputError("no input was given: name an INPUT, or add [[run]] entries to reportgen.toml")


def _load(
    inputs: Sequence[str], options: Namespace, progress: Progress, **more: Any
) -> list[reportgen.Run]:
    entries = entries_within(options.run, inputs)
    settings = _some(options, _READING) | more
    return reportgen.load(*inputs, **settings, descriptions=entries, progress=progress)


def _selection(options: Namespace) -> dict[str, Any]:
    include = ",".join(options.include) if options.include else None
    return {"include": include, **_some(options, ("window", "show_secrets"))}


def _analysis(options: Namespace) -> dict[str, Any]:
    offsets: dict[str | int, int] = {}
    for run, shift in options.offset:
        offsets[run] = offsets.get(run, 0) + shift
    return _some(options, _ANALYSIS) | {"offsets": offsets, "budgets": options.budget}


def _deliver(options: Namespace, make: Callable[[Progress], reportgen.Report]) -> int:
    if options.budget:
        from reportgen.analysis.budgets.expression import parse_budget

        # A mistake in one should not show only after minutes of reading.
        for budget in options.budget:
            parse_budget(budget)
    failure = None
    with progress_bar(quiet=options.quiet) as progress:
        report = make(progress)
        try:
            outputs = _some(options, _OUTPUTS)
            written = reportgen.write(report, html=options.output, **outputs, progress=progress)
        except OutputError as error:
            written, failure = error.written, error
    for line in messages.warnings(report):
        say(line)
    for line in () if options.quiet else messages.closing_summary(report, written, options.tables):
        say(line)
    for line in (*messages.failed_checks(report), *messages.errors(failure)):
        say(line)
    return CHECK_FAILED if not report.passed else OUTPUT_FAILED if failure else SUCCESS


def _build(options: Namespace) -> int:
    def make(progress: Progress) -> reportgen.Report:
        selection = _selection(options)
        runs = _load(_inputs(options), options, progress, **selection, figures=options.figure)
        return reportgen.analyse(runs, **_analysis(options), progress=progress)

    return _deliver(options, make)


def _compare(options: Namespace) -> int:
    if not (options.baseline and options.candidate):
        raise InputError("compare needs a BASELINE and a CANDIDATE")
    if options.baseline == options.candidate == "-":
        raise InputError("only one side can be standard input")

    def make(progress: Progress) -> reportgen.Report:
        sides = ((options.baseline, options.baseline_figure), (options.candidate, options.figure))
        baseline, candidate = (
            _load([given], options, progress, **_selection(options), figures=figures)
            for given, figures in sides
        )
        settings = _analysis(options) | _some(options, ("threshold", "revisions"))
        return reportgen.compare(baseline, candidate, **settings, progress=progress)

    return _deliver(options, make)


def _inspect(options: Namespace) -> int:
    with progress_bar() as progress:
        report = reportgen.analyse(_load(_inputs(options), options, progress), progress=progress)
    for line in messages.inspection(report):
        say(line, sys.stdout)
    return SUCCESS


class _Command(NamedTuple):
    operands: str
    summary: str
    add_options: Callable[[ArgumentParser], None]
    run: Callable[[Namespace], int]


_COMMANDS = {
    "build": _Command(
        "INPUT...", "Build a report from one or many profiles.", add_build_options, _build
    ),
    "compare": _Command(
        "BASELINE CANDIDATE",
        "Report what changed and where, and exit with 1 on a regression.",
        add_compare_options,
        _compare,
    ),
    "inspect": _Command(
        "INPUT...",
        "Show what the inputs are, how they group into runs, and which sections they feed.",
        add_inspect_options,
        _inspect,
    ),
}


def run_command(arguments: Sequence[str]) -> int:
    """Returns the exit code."""
    description = "Turn performance profiles into one self-contained HTML report and a PDF."
    root = ArgumentParser("reportgen", description=description, **_STYLE)
    root.add_argument("--version", action="version", version=f"reportgen {reportgen.__version__}")
    commands = root.add_subparsers(title="Commands", metavar="COMMAND", required=True)
    for name, command in _COMMANDS.items():
        usage, summary = f"reportgen {name} {command.operands} [options]", command.summary
        command.add_options(
            commands.add_parser(name, help=summary, description=summary, usage=usage, **_STYLE)
        )
    if not arguments or arguments[0] not in _COMMANDS:
        root.parse_args(arguments or ["--help"])
        return BAD_INPUT
    name, parsers = arguments[0], commands.choices
    options = parse_options(parsers[name], arguments[1:], parsers.values())
    if options.config and not getattr(options, "quiet", False):
        say(f"Using the options in {options.config}")
    return _COMMANDS[name].run(options)
