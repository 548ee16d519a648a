"""A table of times at several sizes. Each repetition of a revision and size becomes a run."""

from collections.abc import Iterator

from reportgen.model.builder import RunBuilder
from reportgen.readers.source import Source
from reportgen.readers.timings.headings import timings_header


def recognises(source: Source) -> bool:
    return timings_header(source) is not None


def read_runs(source: Source) -> Iterator[tuple[str, RunBuilder]]:
    from reportgen.readers.timings.runs import builders

    return builders(source)
