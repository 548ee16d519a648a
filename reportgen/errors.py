"""The errors that reportgen raises on purpose. Their messages are written for users."""

from collections.abc import Iterable, Sequence
from pathlib import Path

__all__ = ["InputError", "OutputError", "ReportgenError"]


class ReportgenError(Exception):
    """Base class of every expected failure."""


class InputError(ReportgenError):
    """Wrong usage or an unusable input. No output has been touched."""


class InputFileError(InputError):
    """An input that cannot be used. `short_cause` is for a list of many such files."""

    def __init__(self, label: str, cause: str, short_cause: str | None = None) -> None:
        super().__init__(f"{label}: {cause}")
        self.label, self.cause, self.short_cause = label, cause, short_cause or cause

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.label, self.cause, self.short_cause)

    @classmethod
    def about(cls, label: str, error: InputError) -> "InputFileError":
        """The error as one about this input. That of a companion file keeps its own label."""
        return error if isinstance(error, cls) and error.label == label else cls(label, str(error))


class OutputError(ReportgenError):
    """A requested output could not be made. The other outputs are kept."""

    def __init__(self, message: str, written: Sequence[Path] = ()) -> None:
        super().__init__(message)
        self.written = list(written)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message, or "" if nothing known is close."""
    from difflib import get_close_matches

    by_lower = {name.lower(): name for name in sorted(known)}
    close = get_close_matches(word.lower(), by_lower, 1)
    return f" Did you mean {by_lower[close[0]]}?" if close else ""
