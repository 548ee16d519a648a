"""Sentences with names from a profile, which outputs never interpret; short lists."""

import re
from collections.abc import Iterable

from reportgen.units import compact, natural_order, shorten

_MAX_LISTED = 4
_FULL_STOP = re.compile(r"\.(?: |$)")

MAX_NAME_LENGTH = 60


def format_list(values: Iterable[object]) -> str:
    texts = sorted((shorten(str(value), 60) for value in values), key=natural_order)
    more = f" and {len(texts) - _MAX_LISTED} more" if len(texts) > _MAX_LISTED else ""
    return ", ".join(texts[:_MAX_LISTED]) + more


class Name(str):
    """A function's or another measured thing's name, inside a sentence."""


class LinkedName(Name):
    """A commit or a place in the code. Outputs that can do so link it to its page on the web."""

    url: str | None

    def __new__(cls, text: str, url: str | None = None) -> "LinkedName":
        name = super().__new__(cls, text)
        name.url = url
        return name


Prose = tuple[str, ...]


def to_plain_text(prose: Prose) -> str:
    return "".join(
        compact(part, 2 * MAX_NAME_LENGTH) if isinstance(part, Name) else part for part in prose
    )


def join_sentences(*sentences: Prose) -> Prose:
    """With one space between those that are not empty."""
    joined: list[str] = []
    for first, *rest in filter(None, sentences):
        first = first if isinstance(first, Name) else first.lstrip()
        joined += [" ", first, *rest] if joined else [first, *rest]
    return tuple(filter(None, joined))


def split_first_sentence(prose: Prose) -> tuple[Prose, Prose]:
    for index, part in enumerate(prose):
        if not isinstance(part, Name) and (stop := _FULL_STOP.search(part)):
            rest = (part[stop.end() :], *prose[index + 1 :])
            return (*prose[:index], part[: stop.start() + 1]), join_sentences(rest)
    return prose, ()
