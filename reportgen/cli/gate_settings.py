"""The options that bear on a gate's outcome, so that every summary can state them."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from reportgen.analysis.checks import GateSetting
from reportgen.cli.config import COMMAND_LINE, RUNS
from reportgen.readers.grouping import printable
from reportgen.shares import share_as_text
from reportgen.units import counted

_DEFAULTS: dict[str, object] = {"threshold": 0.1, "last": 10}
_SETTINGS = (
    *("threshold", "budget", "per", "warm_up", "window", "include", "last", "branch"),
    *("revisions", "accept", "status", "keep_going", "merge", "format"),
)
# These are the measurements, unless a file chooses them in the caller's place.
_OF_A_FILE = (
    "inputs",
    "baseline",
    "candidate",
    RUNS,
    "figure",
    "baseline_figure",
    "label",
    "pattern",
)


def _texts(name: str, value: object) -> list[str]:
    if name == "threshold" and isinstance(value, float):
        return [share_as_text(round(value, 12))]
    if name in _OF_A_FILE:
        # They may hold paths and secrets, and the report shows what came of them.
        return [f"({counted(len(value), 'entry', 'entries')})" if isinstance(value, list) else ""]
    if isinstance(value, list):
        return [*map(str, value)] if name == "budget" else [",".join(value)]
    return [""] if value is True else [str(value)]


def gate_settings(options: Namespace) -> Iterator[GateSetting]:
    for name in (*_SETTINGS, *_OF_A_FILE):
        origin, value = options.origins.get(name), getattr(options, name, None)
        is_given = origin and value is not False and value not in (None, [], _DEFAULTS.get(name))
        if is_given and (name in _SETTINGS or origin != COMMAND_LINE):
            source = origin if origin == COMMAND_LINE else Path(origin).name
            for text in _texts(name, value):
                yield GateSetting(name.replace("_", "-"), printable(text), printable(source))
