"""The options and their value parsers. reportgen.toml takes its keys and types from here."""

import re
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path

from reportgen.units import parse_share


def parse_offset(text: str) -> tuple[str, int]:
    run, _, shift = text.rpartition("=")
    try:
        if run:
            return run, int(shift)
    except ValueError:
        pass
    raise ArgumentTypeError(f"{text}: write RUN=NS with whole nanoseconds, such as 2=-1500000")


def parse_share_option(text: str) -> float:
    try:
        return parse_share(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from error


def parse_whole_number(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text}: write a whole number, 0 or more")
    return int(text)


def parse_positive_number(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,8}", text.strip()):
        raise ArgumentTypeError(f"{text}: write a whole number above 0")
    return int(text)


def parse_revisions(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",")]
    if len(names) != 2 or not all(names):
        raise ArgumentTypeError(f"{text}: name two revisions, as in v1,v2")
    return names


def parse_key_value(text: str, form: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key.strip() and equals):
        raise ArgumentTypeError(f"{text}: write {form}")
    return key.strip(), value


def parse_finding_threshold(text: str) -> tuple[str, float | None]:
    id, value = parse_key_value(text, "ID=PERCENT or ID=off, such as dominant_hotspot=60%")
    return id, None if value.strip().lower() == "off" else parse_share_option(value)


def parse_section_note(text: str) -> tuple[str, str]:
    return parse_key_value(text, "SECTION=TEXT")


def parse_section_note_file(text: str) -> tuple[str, Path]:
    section, name = parse_key_value(text, "SECTION=FILE.md")
    return section, Path(name)


def parse_limit(text: str) -> tuple[str, str]:
    return parse_key_value(text, "NAME=VALUE")


def parse_source_map(text: str) -> tuple[str, str]:
    return parse_key_value(text, "OLD=NEW")


class InputName(str):
    """A file, folder or glob. In a configuration it is relative to that file's folder."""


# Options of the form KEY=VALUE. A configuration has them as tables, which flags add to.
KEY_VALUE_OPTIONS = (
    "finding",
    "section_note",
    "section_note_file",
    "source_map",
    "limit",
    "env",
    "ssh_target",
)


def _add_reading(parser: ArgumentParser, *positionals: tuple[str, str, str]) -> None:
    add = parser.add_argument_group("Input").add_argument
    for name, count, explanation in positionals:
        metavar = name.upper().removesuffix("S")
        # Without a default, argparse lists even an optional one among those that are missing.
        add(name, nargs=count, default=None, type=InputName, metavar=metavar, help=explanation)
    add("--format", metavar="NAME", help="skip detection and read this format, such as folded")
    add("--merge", action="store_true", help="join all inputs into one run")
    add("--keep-going", action="store_true", help="skip a named input that is unusable")
    add("--strict", action="store_true", help="refuse a repair, and a plug-in that fails")
    add(
        "--jobs",
        type=parse_positive_number,
        metavar="N",
        help="read in this many processes (default: the available cores)",
    )
    add("--scheduler", metavar="ADDRESS", help="read on the workers of this Dask scheduler")
    add(
        "--limit",
        type=parse_limit,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="change a limit on inputs, as in depth=200000",
    )
    add("--pattern", help="take labels from each run's path, as in '{revision}/np{size}'")
    add(
        "--config",
        type=Path,
        metavar="FILE",
        help="take options from this file (default: reportgen.toml, if there is one)",
    )
    add("--no-config", action="store_true", help="do not read reportgen.toml")
    add(
        "--untrusted-folder",
        action="store_true",
        help="trust the --config file, but not the files beside it, as in a pull request",
    )


def add_inspect_options(parser: ArgumentParser) -> None:
    kinds = "a file (plain, gzip or zstd), folder, quoted glob or bundle, or - for standard input"
    _add_reading(parser, ("inputs", "*", kinds))


def add_build_options(parser: ArgumentParser) -> None:
    add_inspect_options(parser)
    _add_report_options(parser)


def add_compare_options(parser: ArgumentParser) -> None:
    _add_reading(
        parser,
        (
            "baseline",
            "?",
            "a file, a folder, a quoted glob or an archive; several runs are repetitions",
        ),
        ("candidate", "?", "the same, for the runs that are judged"),
    )
    add_comparison_options(parser)
    _add_report_options(parser)


def add_comparison_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("Comparison").add_argument
    add(
        "--threshold",
        type=parse_share_option,
        default=0.1,
        metavar="PERCENT",
        help="the change above which something is a regression (default: 10%%)",
    )
    add(
        "--revisions",
        type=parse_revisions,
        metavar="OLD,NEW",
        help="the revision to keep on each side, where an input holds several",
    )
    add(
        "--baseline-figure",
        action="append",
        default=[],
        metavar="NAME=VALUES",
        help="as --figure, which is the candidate's",
    )
    add(
        "--label",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a label of the build, such as series=gpu; an archive takes commit and branch from CI",
    )
    add(
        "--accept",
        action="store_true",
        help="the candidate is meant to differ in what it runs; an archive starts a new baseline",
    )
    add("--branch", metavar="NAME", help="of an archive: the branch to compare with")
    add(
        "--last",
        type=parse_whole_number,
        default=10,
        metavar="N",
        help="of an archive: how many comparable builds give the noise (default: 10)",
    )


def add_options_without_inputs(parser: ArgumentParser) -> None:
    """For a command that makes its own input, and whose -o is a folder."""
    _add_reading(parser)
    _add_report_options(parser, own_folder=True)


def _add_report_options(parser: ArgumentParser, *, own_folder: bool = False) -> None:
    _add_outputs(parser, own_folder)
    _add_checks(parser)
    _add_content(parser)
    _add_style(parser)
    _add_alignment(parser)


def _add_outputs(parser: ArgumentParser, own_folder: bool) -> None:
    add = parser.add_argument_group("Output").add_argument
    add(
        *(["--output"] if own_folder else ["-o", "--output"]),
        type=Path,
        default=None if own_folder else Path("report.html"),
        metavar="FILE",
        help=f"the HTML report (default: {'DIR/' * own_folder}report.html)",
    )
    add("--pdf", type=Path, metavar="FILE", help="also write a PDF")
    add("--json", type=Path, metavar="FILE", help="also write all tables as JSON")
    add("--tables", type=Path, metavar="DIR", help="also write all tables as CSV")
    add("--markdown", type=Path, metavar="FILE", help="also write a summary for a pull request")
    add("--junit", type=Path, metavar="FILE", help="also write the checks as JUnit XML")
    add("--bundle", type=Path, metavar="FILE.zip", help="also write the report with all its data")
    add(
        "--stylesheet",
        type=Path,
        metavar="FILE.css",
        help="also write the styles and images beside the HTML, as Jenkins needs",
    )
    add("--paper", choices=("A4", "Letter"), default="A4", help="the PDF's paper (default: A4)")
    add(
        "--max-size",
        type=str,
        default="10MB",
        metavar="SIZE",
        help="the HTML report's largest size (default: 10MB)",
    )
    add("-q", "--quiet", action="store_true", help="print only warnings, failed checks and errors")


def _add_checks(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("Checks").add_argument
    add(
        "--budget",
        action="append",
        default=[],
        metavar="EXPR",
        help="exit with 1 unless this holds, as in 'elapsed_s<12' or 'functions[solve].self<2s'",
    )
    add(
        "--figure",
        action="append",
        default=[],
        metavar="NAME=VALUES",
        help="a figure of your own, with a value for each run, as in 'latency=4.1,4.3:lower'",
    )
    add(
        "--per",
        metavar="NAME",
        help="take time per instance of this span, or per 'run' (default: PyTorch's steps, if any)",
    )
    add(
        "--warm-up",
        type=parse_whole_number,
        metavar="N",
        help="the instances to leave out (default: the first, and slow ones right after it)",
    )


def _add_content(parser: ArgumentParser) -> None:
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
        help="how charts combine threads or ranks (default: sum)",
    )
    add(
        "--scaling",
        choices=("strong", "weak"),
        help="strong: the problem stays the same; weak: it grows with the size",
    )
    add(
        "--source-root",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="show hot source and assembly from the files under this folder, and from no others",
    )
    add(
        "--source-map",
        type=parse_source_map,
        action="append",
        default=[],
        metavar="OLD=NEW",
        help="look for recorded paths that start with OLD under NEW",
    )
    add(
        "--log",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="show this text file in the Files section",
    )
    add("--show-secrets", action="store_true", help="do not mask values that may be secrets")
    add("--redact", action="store_true", help="remove host and user names, paths and arguments")


def _add_style(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("House style").add_argument
    add(
        "--audience",
        choices=("brief", "full"),
        default="full",
        help="brief is one or two pages for stakeholders (default: full)",
    )
    add("--sections", action="append", metavar="ID,...", help="show only these, in this order")
    add("--logo", type=Path, metavar="FILE", help="a PNG, JPEG or SVG image for the header")
    add("--accent", metavar="COLOUR", help="the colour of links and rules, such as '#0b7a5f'")
    add("--footer", metavar="TEXT", help="a line at the foot of each page")
    for name, parse, form, explanation in (
        ("--section-note", parse_section_note, "SECTION=TEXT", "Markdown at the top of a section"),
        (
            "--section-note-file",
            parse_section_note_file,
            "SECTION=FILE.md",
            "the same, from a file",
        ),
        (
            "--finding",
            parse_finding_threshold,
            "ID=PERCENT|off",
            "a finding's threshold, or switch it off",
        ),
    ):
        add(name, type=parse, action="append", default=[], metavar=form, help=explanation)
    add("--templates", type=Path, metavar="DIR", help="templates that replace the built-in ones")


def _add_alignment(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("Several runs on one time axis").add_argument
    add(
        "--align",
        choices=("auto", "start", "end", "wall"),
        help="auto, the default, is wall if the runs overlap in time, else start",
    )
    add(
        "--align-on",
        metavar="NAME[:start|:end]",
        help="line up each run's first event of this name",
    )
    add(
        "--offset",
        type=parse_offset,
        action="append",
        default=[],
        metavar="RUN=NS",
        help="shift a run, given by name or number, to the right",
    )
