"""How long work tells its caller where it is."""

from collections.abc import Callable

# Called with a description of the step and the share of it that is done, if that is known.
Progress = Callable[[str, float | None], None]


def silent(step: str, done: float | None) -> None:
    """The Progress that shows nothing."""
