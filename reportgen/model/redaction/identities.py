"""The host and user names that a run gives away, to be searched for in all its other texts."""

import re
from collections.abc import Iterator

import pyarrow.compute as pc

from reportgen.model.run import Run
from reportgen.model.schema import TrackKind

# Keys of facts and labels.
HOST_KEY = re.compile(
    r"(?i)(?:.*[_. ])?(?:host|node|machine|computer|cluster|server)(?:[_. ]?name)?"
)
USER_KEY = re.compile(r"(?i)(?:.*[_. ])?(?:user(?:[_. ]?name)?|logname|login|owner|author)")
_HOMES = r"[/\\](?:[a-z]?home\d*|users?|nethome|g/g\d+|Documents and Settings)[/\\]"
_HOME = re.compile(rf"{_HOMES}([^/\\\s:;,'\"(){{}}<>\[\]]+)", re.IGNORECASE)
_BARE_URL = r"^[\w+.-]+://[^/?#]+/?(?:[?#]|$)"
_TEXT_TYPE = "string"


def _values_with_key(run: Run, key: re.Pattern[str]) -> Iterator[str]:
    facts = zip(run["facts"]["key"].to_pylist(), run["facts"]["value"].to_pylist(), strict=True)
    pairs = dict.fromkeys([*facts, *run.labels.items()])
    yield from (value for name, value in pairs if value and key.fullmatch(name))


def host_names(run: Run) -> list[str]:
    """Returns the run's host names, the tracks' first, so that node-1 is the first track."""
    tracks = run["tracks"].filter(pc.field("kind") == TrackKind.HOST.value)
    names = [*tracks["name"].to_pylist(), *_values_with_key(run, HOST_KEY)]
    return [name for name in dict.fromkeys(names) if name]


def page_hosts(run: Run) -> list[str]:
    """The hosts of URLs without a path, which stand for a file's name in functions and labels."""
    paths = run["functions"]["path"].unique()
    bare = paths.filter(pc.match_substring_regex(paths, _BARE_URL)).to_pylist()
    return [re.split(r"[/?#]", url.partition("://")[2])[0] for url in bare]


def user_names(run: Run) -> list[str]:
    """The stated user names, and the owners of all home folders that any text names."""
    texts = [str(path) for path in run.paths[:1]] + list(run.labels.values())
    for table in run.tables.values():
        for column in table.columns:
            if column.type == _TEXT_TYPE and len(column):
                distinct = column.unique()
                found = pc.match_substring_regex(distinct, _HOMES, ignore_case=True)
                texts += distinct.filter(found).to_pylist()
    owners = (owner for text in texts for owner in _HOME.findall(text))
    return list(dict.fromkeys([*_values_with_key(run, USER_KEY), *owners]))
