"""Reads one file into runs, and checks that they have content and satisfy --strict."""

from pathlib import Path

from reportgen.model.builder import RunBuilder
from reportgen.model.labels import is_from_table
from reportgen.model.run import Run
from reportgen.model.schema import TABLES
from reportgen.readers.registry import Reader
from reportgen.readers.source import Source

_CONTENT_TABLES = [name for name, table in TABLES.items() if table.is_content]


def read_source(source: Source, reader: Reader, *, strict: bool) -> list[tuple[str, Run]]:
    """A file's runs, each with a name of its own if the format can hold several."""
    builders = list(reader.read_runs(source)) if reader.read_runs else []
    if reader.read:
        builders = [("", RunBuilder(source.label))]
        reader.read(source, builders[0][1])
    if source.damage:
        builders[0][1].incomplete(f"Only the first part could be read: {source.damage}.")
    return [(part, _finish_run(builder, source, reader, strict)) for part, builder in builders]


def _finish_run(builder: RunBuilder, source: Source, reader: Reader, strict: bool) -> Run:
    size = source.size
    builder.set_table(
        "files", path=[source.label], format=[reader.name], bytes=[size], sha256=[source.sha256]
    )
    return check_run_content(builder.finish(source.label, reader.name), source, strict)


def check_run_content(run: Run, source: Source, strict: bool) -> Run:
    if not (any(len(run[table]) for table in _CONTENT_TABLES) or is_from_table(run)):
        raise source.error(f"holds no {run.format} events. {_repair_messages(run)}".strip())
    return _enforce_strict(run, source, strict)


def _repair_messages(run: Run) -> str:
    return " ".join(row["message"] for row in run["diagnostics"].to_pylist() if row["repair"])


def _enforce_strict(run: Run, source: Source, strict: bool) -> Run:
    if strict and (repairs := _repair_messages(run)):
        raise source.error(f"needs a repair, which --strict refuses: {repairs}")
    return run


def read_stored(source: Source, location: Path | None, *, strict: bool) -> list[tuple[str, Run]]:
    from reportgen.readers.formats.bundle.reader import read_bundle

    runs = read_bundle(source, location)
    return [(run.name or "run", _enforce_strict(run, source, strict)) for run in runs]
