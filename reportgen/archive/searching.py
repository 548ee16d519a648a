"""Finding entries. static/js/archive/query.js does the same in the index."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from reportgen.archive.entry import COMMIT, DATE, Entry
from reportgen.errors import InputError

# People write only the start of these.
_BY_PREFIX = (COMMIT, DATE, "id")
_SHORTEST_PREFIX = 4


def _holds(words: Sequence[str], term: str) -> bool:
    key, equals, _ = term.partition("=")
    if not equals:
        return any(term in word.partition("=")[2] for word in words)
    return any(word.startswith(term) if key in _BY_PREFIX else word == term for word in words)


def matching(entries: Iterable[Entry], terms: Sequence[str]) -> list[Entry]:
    """Each term is KEY=VALUE, or text within any value. Case does not matter."""
    return [
        entry
        for entry in entries
        for words in [[word.lower() for word in entry.words]]
        if all(_holds(words, term.lower()) for term in terms)
    ]


def named(folder: Path, entries: Sequence[Entry], name: str) -> list[Entry]:
    """The entry with this id, or those of this commit. A start of either is enough."""

    def fitting(entry: Entry, *, whole: bool) -> str | None:
        names = (entry.id, entry.labels.get(COMMIT, ""))
        fits = (one for one in names if (one == name if whole else one.startswith(name)))
        return next(fits, None)

    found = [entry for entry in entries if fitting(entry, whole=True)]
    if not found and len(name) >= _SHORTEST_PREFIX:
        found = [entry for entry in entries if fitting(entry, whole=False)]
        if len({fitting(entry, whole=False) for entry in found}) > 1:
            raise InputError(f"{folder}: several ids or commits start with {name}; give more of it")
    if not found:
        raise InputError(f"{folder}: has no id or commit {name}; `archive list` shows them")
    return found
