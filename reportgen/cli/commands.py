"""The commands and the check of their output paths. argparse is used for its quick import."""

from __future__ import annotations

import sys
from argparse import SUPPRESS, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import reportgen
from reportgen.cli import messages
from reportgen.cli.building import (
    BAD_INPUT,
    SUCCESS,
    build_report,
    compare_report,
    inputs_of,
    make_and_write_report,
    read_runs,
)
from reportgen.cli.config import COMMAND_LINE, resolve_options
from reportgen.cli.options import DIGEST, OUTPUT_FILES, Arity, Option, groups_of, options_of
from reportgen.cli.terminal import print_line, progress_bar
from reportgen.errors import InputError
from reportgen.files import check_outputs, refuse_links
from reportgen.limits import Limits, use_limits
from reportgen.render.overwrite_checks import check_replaceable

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
  reportgen ab --base origin/main --setup make --markdown comment.md -- ./app --size 100
  reportgen ab --base v1.4 --bisect -- pytest benchmarks/ --benchmark-json results.json
  reportgen archive add history/ trace.json --label machine=ci
  reportgen archive digest history/ --since 7d --pdf week.pdf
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
_ARCHIVE_EPILOG = """\
Actions:
  add DIR INPUT...      store the inputs as one build, judge it, and update the index
  import DIR FILE       bring over the data.js of github-action-benchmark, and judge its builds
  index DIR             make the index and lost reports again, or start an empty archive
  list DIR [TERM...]    show the builds; a TERM is text or KEY=VALUE, as in branch=main
  verify DIR            check every file, and exit with 2 if one is damaged
  prune DIR [TERM...]   show what --keep, --older-than and --keep-details leave out; see --delete
  export DIR BUILD      write a build's self-contained report, PDF or bundle to -o
  digest DIR            report on a period; see `reportgen archive digest --help`
  accept DIR BUILD...   start the baseline at a build, given by its id, commit or input
  reject DIR BUILD...   mark a build as failed, which takes it out of the baseline

Examples:
  reportgen archive add perf/ trace.json --label commit=3f2a91c --label branch=main
  reportgen compare perf/ trace.json --branch main --last 10
  reportgen archive prune perf/ --keep-details 90d --delete
  reportgen archive export perf/ 3f2a91c -o report.pdf
"""
_CI_EPILOG = """\
The settings are REPORTGEN_* variables, which docs/guides/recipes.md lists, and reportgen.toml.

Examples:
  REPORTGEN_ARCHIVE_BRANCH=perf-archive reportgen ci -- python benchmark.py
  REPORTGEN_ARCHIVE=s3://bucket/perf reportgen ci results.json

Exit codes:
  0  everything was done
  1  a regression, a broken budget or invalid evidence; the other steps were done
  2  there is no report
  3  the gate passed, but an output, the mail, the comment or the archiving failed
"""
_ACTIONS = {
    Arity.FLAG: "store_true",
    Arity.REPEATED: "append",
    Arity.TABLE: "append",
    Arity.SEVERAL: "extend",
}
_OPERAND_COUNTS = {Arity.OPTIONAL: "?", Arity.REPEATED: "*"}


def check_output_options(options: Namespace, own: set[str]) -> None:
    """Checks output paths before any slow work. `own` names this command's options."""
    outputs = {
        name: path for name in OUTPUT_FILES if name in own and (path := getattr(options, name))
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
    usual = f"Examples:\n{''.join(own)}\n{_EXIT_CODES}"
    return {
        "epilog": {"archive": _ARCHIVE_EPILOG, "ci": _CI_EPILOG}.get(command, usual),
        "formatter_class": RawDescriptionHelpFormatter,
        "allow_abbrev": False,
    }


def _argument_settings(option: Option) -> dict[str, Any]:
    """Returns the keywords of `add_argument`. Defaults come later, below the configuration."""
    settings: dict[str, Any] = {"help": option.help.replace("%", "%%") if option.help else SUPPRESS}
    if option.arity is not Arity.FLAG:
        settings |= {"type": option.parse, "metavar": option.metavar, "choices": option.choices}
    if not option.flags:
        # Without a default, argparse lists even an optional operand among those that are missing.
        return settings | {"nargs": _OPERAND_COUNTS.get(option.arity), "default": None}
    if option.arity is Arity.SEVERAL:
        settings["nargs"] = "+"
    return settings | {"action": _ACTIONS.get(option.arity), "dest": option.name, "default": None}


def _add_options(parser: ArgumentParser, command: str) -> None:
    for group in groups_of(command):
        section = (
            parser.add_argument_group(group.title, group.description) if group.title else parser
        )
        has_exclusive = any(option.is_exclusive for option in group.options)
        exclusive = section.add_mutually_exclusive_group() if has_exclusive else section
        for option in group.options:
            owner = exclusive if option.is_exclusive else section
            owner.add_argument(*option.spelling.split(), **_argument_settings(option))


def _decoding_during_imports(options: Namespace) -> AbstractContextManager[None]:
    """Gives the helpers of one large trace a head start. Several inputs may get a pool instead."""
    if len(options.inputs or ()) != 1 or options.scheduler:
        return nullcontext()
    from reportgen.readers.formats.chrome.helpers import decoding_ahead

    return decoding_ahead(Path(options.inputs[0]), options.jobs)


def _build(options: Namespace) -> int:
    with _decoding_during_imports(options):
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


def _record(options: Namespace) -> int:
    from reportgen.cli.record_command import record_and_report

    return record_and_report(options)


def _ab(options: Namespace) -> int:
    from reportgen.cli.ab_command import measure_and_report

    return measure_and_report(options)


def _ci(options: Namespace) -> int:
    from reportgen.cli.ci_command import run_job

    return run_job(options)


def _archive(options: Namespace) -> int:
    from reportgen.cli.archive_command import ACTIONS

    return ACTIONS[options.action](options)


def _digest(options: Namespace) -> int:
    from reportgen.cli.digest_command import run_digest

    return run_digest(options, options.archive_folder)


def _mail(options: Namespace) -> int:
    from reportgen.archive.layout import is_archive

    if archives := list(filter(is_archive, inputs := options.inputs or ())):
        from reportgen.cli.digest_command import run_digest

        if len(inputs) > 1 or options.origins.get("baseline") == COMMAND_LINE:
            raise InputError(
                f"{archives[0]}: is an archive; give it alone for its digest, or as --baseline"
            )
        return run_digest(options, archives[0], must_mail=True)
    from reportgen.cli.mail_command import MailCommand

    return MailCommand(options).run()


class Command(NamedTuple):
    # What follows its name in the usage line.
    usage: str
    summary: str
    run: Callable[[Namespace], int]


COMMANDS = {
    "build": Command("INPUT... [options]", "Build a report from one or many profiles.", _build),
    "record": Command(
        "[options] -- COMMAND...",
        "Run a command under an installed profiler, and build its report.",
        _record,
    ),
    "compare": Command(
        "BASELINE CANDIDATE [options]",
        "Report what changed and where, and exit with 1 on a regression.",
        _compare,
    ),
    "ab": Command(
        "--base REV [options] -- COMMAND...",
        "Measure a commit and the working tree in turns, and exit with 1 on a regression.",
        _ab,
    ),
    "ci": Command(
        "[INPUT] [-- COMMAND...]",
        "Do a CI job: measure, judge, mail, comment on the pull request and archive.",
        _ci,
    ),
    "archive": Command(
        "ACTION DIR [INPUT...] [options]",
        "Keep runs in a folder with an index and trends.",
        _archive,
    ),
    DIGEST: Command(
        "DIR [--since AGE] [-o FILE] [--pdf FILE] [--markdown FILE] [options]",
        "Report on a period of an archive, as text, HTML, PDF, Markdown or mail.",
        _digest,
    ),
    "mail": Command(
        "INPUT... --from ADDRESS --to ADDRESS (--smtp URL | --sendmail | --eml FILE) [options]",
        "Send a report, or the digest of an archive, by mail.",
        _mail,
    ),
    "inspect": Command(
        "INPUT... [options]",
        "Show what the inputs are, how they group into runs, and which sections they feed.",
        _inspect,
    ),
}


def run_command(arguments: Sequence[str]) -> int:
    """Returns the exit code."""
    description = "Turn performance profiles into one self-contained HTML report and a PDF."
    root = _MaskingParser("reportgen", description=description, **_help_options())
    root.add_argument("--version", action="version", version=f"reportgen {reportgen.__version__}")
    commands = root.add_subparsers(title="Commands", metavar="COMMAND", required=True)
    for name, (usage, summary, _) in COMMANDS.items():
        parser = commands.add_parser(
            name,
            help=summary,
            description=summary,
            usage=f"reportgen {name} {usage}",
            **_help_options(name),
        )
        _add_options(parser, name)
    if " ".join(arguments[:2]) == DIGEST:
        arguments = [DIGEST, *arguments[2:]]
    if not arguments or arguments[0] not in COMMANDS:
        root.parse_args(arguments or ["--help"])
        return BAD_INPUT
    name = arguments[0]
    runs_command = name in ("record", "ab", "ci")
    needs_none = {"-h", "--help", "--measure-ceilings"}
    if runs_command and name != "ci" and not {"--", *needs_none} & {*arguments}:
        arguments = [name]
    end = arguments.index("--") if runs_command and "--" in arguments else len(arguments)
    # Inputs may stand on both sides of options.
    parsed = vars(commands.choices[name].parse_intermixed_args(arguments[1:end]))
    if name == "ci":
        # It chooses the file itself, since a pull request's own does not count.
        parsed["no_config"] = True
    options = resolve_options(
        name, {key: one for key, one in parsed.items() if one not in (None, [])}
    )
    options.command = arguments[end + 1 :]
    # A file that was only found cannot keep its own use quiet.
    is_quiet = getattr(options, "quiet", False) and (
        options.origins["quiet"] == COMMAND_LINE or "config" in options.origins
    )
    if options.config and not is_quiet:
        print_line(f"Using the options in {options.config}")
    with use_limits(Limits().changed(dict(getattr(options, "limit", ())))):
        check_output_options(options, {option.name for option in options_of(name)})
        return COMMANDS[name].run(options)
