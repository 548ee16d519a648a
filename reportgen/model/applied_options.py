"""The options that a run was loaded with.

Each one that changes a run is the source of a diagnostic, so a bundle remembers it too.
"""

from enum import StrEnum

from reportgen.model.run import Run


class OptionSource(StrEnum):
    """Bundles store these values."""

    WINDOW = "--window"
    INCLUDE = "--include"
    SOURCE_ROOT = "--source-root"
    REDACT = "--redact"


def is_windowed(run: Run) -> bool:
    """Whether a window was asked for. What has no timestamps is whole nonetheless."""
    return _has_source(run, OptionSource.WINDOW)


def is_filtered(run: Run) -> bool:
    """Whether only some kinds of event were asked for."""
    return _has_source(run, OptionSource.INCLUDE)


def has_source_diagnostics(run: Run) -> bool:
    """Whether source text was asked for, and the diagnostics say how the search went."""
    return _has_source(run, OptionSource.SOURCE_ROOT)


def is_redacted(run: Run) -> bool:
    return _has_source(run, OptionSource.REDACT)


def _has_source(run: Run, source: OptionSource) -> bool:
    return source in run["diagnostics"]["source"].to_pylist()
