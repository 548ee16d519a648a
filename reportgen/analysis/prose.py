"""Sentences that hold names from a profile, which outputs set apart and never interpret."""

from reportgen.units import compact

LONGEST_NAME = 60


class Name(str):
    """A function's or another measured thing's name, inside a sentence."""


Prose = tuple[str, ...]


def plain(prose: Prose) -> str:
    return "".join(
        compact(part, 2 * LONGEST_NAME) if isinstance(part, Name) else part for part in prose
    )
