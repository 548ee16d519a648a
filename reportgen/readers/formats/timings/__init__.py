"""A table of times at several sizes. Each repetition of a revision and size becomes a run."""

from collections.abc import Iterator

from reportgen.model.builder import RunBuilder
from reportgen.readers.formats.timings.headings import timings_header
from reportgen.readers.source import Source


def recognises(source: Source) -> bool:
    return timings_header(source) is not None


def read_runs(source: Source) -> Iterator[tuple[str, RunBuilder]]:
    from reportgen.readers.formats.timings.reader import build_runs

    return build_runs(source)
