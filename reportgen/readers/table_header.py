"""How the span table is told from other tables, without importing its reader."""

from reportgen.readers.source import Source
from reportgen.readers.tabular import Header, find_header

START = ("start", "start_time", "begin")


def _accepts(names: set[str]) -> bool:
    return bool(names & {*START} and names & {"rank", "name", "kind"})


def header_of(source: Source) -> Header | None:
    return find_header(source, _accepts)


def recognises(source: Source) -> bool:
    return header_of(source) is not None
