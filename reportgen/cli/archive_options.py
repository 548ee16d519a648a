"""The options of `reportgen archive`. Its actions are loaded only when one is run."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from datetime import timedelta
from pathlib import Path

from reportgen.cli.options import add_build_options, add_comparison_options, parse_whole_number

ACTIONS = ("add", "index", "list", "verify", "prune", "accept", "reject")
# The archive decides where its files lie, and takes its baseline from itself.
_EXCLUDED_OPTIONS = (
    *("output", "pdf", "json", "tables", "markdown", "junit", "bundle", "stylesheet"),
    *("revisions", "baseline_figure"),
)
_HOURS = {"h": 1, "d": 24, "w": 24 * 7, "y": 24 * 365}
_EPILOG = """\
Actions:
  add DIR INPUT...      store the inputs as one build, judge it, and update the index
  index DIR             make the index again from the bundles, or start an empty archive
  list DIR [TERM...]    show the builds; a TERM is text or KEY=VALUE, as in branch=main
  verify DIR            check every file, and exit with 2 if one is damaged
  prune DIR [TERM...]   show the builds beyond --keep or --older-than; --delete removes them
  accept DIR BUILD...   start the baseline at a build, given by its id or commit
  reject DIR BUILD...   mark a build as failed, which takes it out of the baseline

Examples:
  reportgen archive add perf/ trace.json --label commit=3f2a91c --label branch=main
  reportgen compare perf/ trace.json --branch main --last 10
  reportgen archive prune perf/ --keep 200 --older-than 90d --delete
"""


def _parse_age(text: str) -> timedelta:
    if match := re.fullmatch(r"(\d{1,6}) ?([hdwy])", text.strip()):
        return timedelta(hours=int(match[1]) * _HOURS[match[2]])
    raise ArgumentTypeError(f"{text}: write a number and h, d, w or y, as in 90d")


def _remove_options(parser: ArgumentParser, names: tuple[str, ...]) -> None:
    for action in [action for action in parser._actions if action.dest in names]:
        parser._handle_conflict_resolve(action, [(flag, action) for flag in action.option_strings])


def add_options(parser: ArgumentParser) -> None:
    parser.epilog = _EPILOG
    parser.add_argument("action", choices=ACTIONS, metavar="ACTION", help=", ".join(ACTIONS))
    parser.add_argument("archive_folder", type=Path, metavar="DIR", help="the archive's folder")
    adding, upkeep = map(parser.add_argument_group, ("Adding", "Listing and pruning"))
    add_build_options(parser)
    add_comparison_options(parser)
    _remove_options(parser, _EXCLUDED_OPTIONS)

    add = adding.add_argument
    add("--status", choices=("passed", "failed"), help="in place of the archive's own judgement")
    add("--gate", action="store_true", help="exit with 1 if the build fails; it is still stored")
    add("--pdf", dest="archive_pdf", action="store_true", help="also store a PDF")

    add = upkeep.add_argument
    add("--json", dest="list_json", action="store_true", help="list as JSON")
    add(
        "--keep",
        type=parse_whole_number,
        metavar="N",
        help="keep the newest N builds of each trend",
    )
    add(
        "--older-than",
        type=_parse_age,
        metavar="AGE",
        help="keep younger builds; an AGE is like 90d",
    )
    add("--delete", action="store_true", help="delete what prune would only show")


def run(options: Namespace) -> int:
    from reportgen.cli import archive_command

    return archive_command.ACTIONS[options.action](options)
