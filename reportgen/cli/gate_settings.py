"""The options that bear on a gate's outcome, so that every summary can state them."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from reportgen.analysis.core.checks import GateSetting
from reportgen.cli.config import COMMAND_LINE
from reportgen.cli.options import OPTIONS, Option
from reportgen.readers.grouping import printable
from reportgen.units import format_count, format_exact_share

_GATE_OPTIONS = sorted((option.gate, name) for name, option in OPTIONS.items() if option.gate)


def _format_setting(option: Option, value: object) -> list[str]:
    if option.name == "threshold" and isinstance(value, float):
        return [format_exact_share(round(value, 12))]
    if option.gate and option.gate.only_from_config:
        # They may hold paths and secrets, and the report shows what came of them.
        return [
            f"({format_count(len(value), 'entry', 'entries')})" if isinstance(value, list) else ""
        ]
    if isinstance(value, list):
        return [*map(str, value)] if option.name == "budget" else [",".join(value)]
    return [""] if value is True else [str(value)]


def gate_settings(options: Namespace) -> Iterator[GateSetting]:
    for display, name in _GATE_OPTIONS:
        option, origin = OPTIONS[name], options.origins.get(name)
        if not origin or (value := getattr(options, name)) == option.value_if_absent():
            continue
        if origin == COMMAND_LINE and display.only_from_config:
            continue
        source = origin if origin == COMMAND_LINE else Path(origin).name
        for text in _format_setting(option, value):
            yield GateSetting(option.key, printable(text), printable(source))
