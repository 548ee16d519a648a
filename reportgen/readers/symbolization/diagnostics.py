"""Diagnostics about source and binaries that are missing or may have changed."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from reportgen.model.applied_options import OptionSource
from reportgen.model.run import Run
from reportgen.model.schema import NS_PER_S, Level
from reportgen.units import shorten

# A checkout or a copy writes its files in any order.
_SAME_MOMENT_S = 10
_MAX_NAMED = 4


def modified_at(path: Path) -> float:
    with suppress(OSError):
        return path.stat().st_mtime
    return 0


def is_newer(path: Path, moment: float) -> bool:
    """0 stands for an unknown moment."""
    return bool(moment) and modified_at(path) > moment + _SAME_MOMENT_S


def recording_end(run: Run) -> float:
    """The latest moment at which the run can have ended, in seconds since 1970, or 0."""
    by_clock = (run.origin_ns + run.extent[1]) / NS_PER_S if run.wall_clock and run.extent else 0
    return max([by_clock, *map(modified_at, run.paths)])


class SourceDiagnostics:
    def __init__(self) -> None:
        self._names: dict[tuple[Level, str], dict[str, None]] = {}

    def add(self, level: Level, message: str, name: str = "") -> None:
        """The names that come with one message are listed after it."""
        self._names.setdefault((level, message), {})[name] = None

    def added_to(self, run: Run) -> Run:
        for (level, message), names in self._names.items():
            text = f"{message}: {_format_names(names)}." if any(names) else f"{message}."
            run = run.with_diagnostic(level, OptionSource.SOURCE_ROOT, text, len(names))
        return run


def _format_names(names: Iterable[str]) -> str:
    short = [shorten(name, 80) for name in names]
    return ", ".join(short[:_MAX_NAMED]) + (" and others" if len(short) > _MAX_NAMED else "")
