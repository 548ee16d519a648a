"""The commands and the check of their output paths. argparse is used for its quick import."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import reportgen
from reportgen.cli import archive_options, mail_options, messages, record_options
from reportgen.cli.building import (
    BAD_INPUT,
    SUCCESS,
    build_report,
    compare_report,
    inputs_of,
    make_and_write_report,
    read_runs,
)
from reportgen.cli.config import COMMAND_LINE, parse_options
from reportgen.cli.options import add_build_options, add_compare_options, add_inspect_options
from reportgen.cli.terminal import print_line, progress_bar
from reportgen.errors import InputError
from reportgen.files import check_outputs, refuse_links
from reportgen.limits import Limits, use_limits
from reportgen.render.overwrite_checks import check_replaceable

_OUTPUT_FILE_OPTIONS = ("output", "stylesheet", "pdf", "json", "markdown", "junit", "bundle", "eml")
# What the options name to be read. The profiles' own files are known only later.
_INPUT_FILE_OPTIONS = ("config", "notes", "ssh_config", "smtp_ca_file")

_EXAMPLES = """\
  reportgen record -o out -- ./app --size 100
  reportgen record --ranks 1,2,4 --repeat 3 -- mpirun ./app
  reportgen build trace.json perf.txt -o report.html --pdf report.pdf --json report.json
  reportgen build traces/ --title "Nightly run" --notes notes.md --budget 'elapsed_s<12'
  reportgen build 'logs/rank-*.json.gz' --window 30%:60% --include host,device
  reportgen build runs/ --pattern '{revision}/np{size}' --scaling strong
  reportgen compare main/ branch/ --threshold 5% --markdown comment.md --junit checks.xml
  reportgen archive add history/ trace.json --label machine=ci
  reportgen mail trace.json --from ci@example.com --to team@example.com --eml m.eml
  perf script | reportgen build -
  reportgen inspect traces/
"""
_EXIT_CODES = """\
Exit codes:
  0  all outputs are written
  1  a regression, a broken budget or invalid evidence; the outputs are written
  2  wrong usage or unusable input; no output is touched
  3  an output could not be made or delivered; the others are kept
  4  record: the program failed or was interrupted; the report shows what was collected
"""


def check_output_options(options: Namespace, own: set[str]) -> None:
    """Checks output paths before any slow work. `own` names this command's options."""
    outputs = {
        name: path
        for name in _OUTPUT_FILE_OPTIONS
        if name in own and (path := getattr(options, name))
    }
    if "folder" in own and options.folder:
        outputs.setdefault("output", options.folder / "report.html")
    if "output" in outputs and "output" not in options.origins:
        refuse_links([outputs["output"]])
    read: list[Path] = [
        path for name in _INPUT_FILE_OPTIONS if (path := getattr(options, name, None))
    ]
    check_outputs(outputs.values(), [*read, *getattr(options, "log", ())])
    for name, path in outputs.items():
        check_replaceable(path, name)


class _MaskingParser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Masks secrets in the message, which quotes unknown arguments into CI logs."""
        from reportgen.model.secrets import Masker

        super().error(Masker().mask_name(message))


def _help_options(command: str = "") -> dict[str, Any]:
    """Parser arguments that show a command's own examples, or all for the program."""
    own = (line for line in _EXAMPLES.splitlines(True) if f"reportgen {command}" in line)
    return {
        "epilog": f"Examples:\n{''.join(own)}\n{_EXIT_CODES}",
        "formatter_class": RawDescriptionHelpFormatter,
        "allow_abbrev": False,
    }


def _build(options: Namespace) -> int:
    return make_and_write_report(options, partial(build_report, options))


def _compare(options: Namespace) -> int:
    if not (options.baseline and options.candidate):
        raise InputError("compare needs a BASELINE and a CANDIDATE")
    if options.baseline == options.candidate == "-":
        raise InputError("only one side can be standard input")
    return make_and_write_report(
        options, partial(compare_report, options, options.baseline, [options.candidate])
    )


def _inspect(options: Namespace) -> int:
    with progress_bar() as progress:
        runs = read_runs(inputs_of(options), options, progress)
        report = reportgen.analyse(runs, strict=options.strict, progress=progress)
    for line in messages.inspection_lines(report):
        print_line(line, sys.stdout)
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
    "record": _Command(
        "[options] -- COMMAND...",
        "Run a command under an installed profiler, and build its report.",
        record_options.add_options,
        record_options.run,
    ),
    "compare": _Command(
        "BASELINE CANDIDATE",
        "Report what changed and where, and exit with 1 on a regression.",
        add_compare_options,
        _compare,
    ),
    "archive": _Command(
        "ACTION DIR [INPUT...]",
        "Keep runs in a folder with an index and trends.",
        archive_options.add_options,
        archive_options.run,
    ),
    "mail": _Command(
        "INPUT... --from ADDRESS --to ADDRESS (--smtp URL | --eml FILE)",
        "Build a report and send it by mail.",
        mail_options.add_options,
        mail_options.run,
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
    root = _MaskingParser("reportgen", description=description, **_help_options())
    root.add_argument("--version", action="version", version=f"reportgen {reportgen.__version__}")
    commands = root.add_subparsers(title="Commands", metavar="COMMAND", required=True)
    for name, command in _COMMANDS.items():
        usage, summary = f"reportgen {name} {command.operands}", command.summary
        usage += " [options]" * ("[options]" not in usage)
        command.add_options(
            commands.add_parser(
                name, help=summary, description=summary, usage=usage, **_help_options(name)
            )
        )
    if not arguments or arguments[0] not in _COMMANDS:
        root.parse_args(arguments or ["--help"])
        return BAD_INPUT
    name, parsers = arguments[0], commands.choices
    if name == "record" and not {"--", "-h", "--help"} & {*arguments}:
        arguments = [name]
    end = arguments.index("--") if name == "record" and "--" in arguments else len(arguments)
    options = parse_options(parsers[name], arguments[1:end], parsers.values())
    options.command = arguments[end + 1 :]
    # A file that was only found cannot keep its own use quiet.
    is_quiet = getattr(options, "quiet", False) and (
        options.origins["quiet"] == COMMAND_LINE or "config" in options.origins
    )
    if options.config and not is_quiet:
        print_line(f"Using the options in {options.config}")
    with use_limits(Limits().changed(dict(getattr(options, "limit", ())))):
        check_output_options(options, {action.dest for action in parsers[name]._actions})
        return _COMMANDS[name].run(options)
