"""Detects the span table among other tables, without importing its reader."""

from reportgen.readers.source import Source
from reportgen.readers.tabular import TableHeader, find_header

START = ("start", "start_time", "begin")


def _is_span_header(names: set[str]) -> bool:
    return bool(names & {*START} and names & {"rank", "name", "kind"})


def header_of(source: Source) -> TableHeader | None:
    return find_header(source, _is_span_header)


def recognises(source: Source) -> bool:
    return header_of(source) is not None
