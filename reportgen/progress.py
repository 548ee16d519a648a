"""The callback through which long operations report their progress."""

from collections.abc import Callable

# Called with a description of the step and the share of it that is done, if that is known.
Progress = Callable[[str, float | None], None]


def no_progress(step: str, done: float | None) -> None:
    """The Progress that shows nothing."""
