"""The options that bear on a gate's outcome, so that every summary can state them."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from reportgen.analysis.core.checks import GateSetting
from reportgen.cli.config import COMMAND_LINE, RUN_TABLE
from reportgen.readers.grouping import printable
from reportgen.units import format_count, format_exact_share

_DEFAULTS: dict[str, object] = {"threshold": 0.1, "last": 10}
_SETTINGS = (
    *("threshold", "budget", "per", "warm_up", "window", "include", "last", "branch"),
    *("revisions", "accept", "status", "keep_going", "merge", "format"),
)
# These are the measurements, unless a file chooses them in the caller's place.
_SHOWN_IF_FROM_CONFIG = (
    "inputs",
    "baseline",
    "candidate",
    RUN_TABLE,
    "figure",
    "baseline_figure",
    "label",
    "pattern",
)


def _format_setting(name: str, value: object) -> list[str]:
    if name == "threshold" and isinstance(value, float):
        return [format_exact_share(round(value, 12))]
    if name in _SHOWN_IF_FROM_CONFIG:
        # They may hold paths and secrets, and the report shows what came of them.
        return [
            f"({format_count(len(value), 'entry', 'entries')})" if isinstance(value, list) else ""
        ]
    if isinstance(value, list):
        return [*map(str, value)] if name == "budget" else [",".join(value)]
    return [""] if value is True else [str(value)]


def gate_settings(options: Namespace) -> Iterator[GateSetting]:
    for name in (*_SETTINGS, *_SHOWN_IF_FROM_CONFIG):
        origin, value = options.origins.get(name), getattr(options, name, None)
        is_given = origin and value is not False and value not in (None, [], _DEFAULTS.get(name))
        if is_given and (name in _SETTINGS or origin != COMMAND_LINE):
            source = origin if origin == COMMAND_LINE else Path(origin).name
            for text in _format_setting(name, value):
                yield GateSetting(name.replace("_", "-"), printable(text), printable(source))
