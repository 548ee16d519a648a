"""`--redact`: a run without host and user names, paths, sources, logs and arguments.

Every number stays as it is, so texts that differ must still differ afterwards.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from reportgen.model.applied_options import OptionSource, is_redacted
from reportgen.model.columns import with_columns
from reportgen.model.labels import TABLE_ROWS
from reportgen.model.owners import with_owners
from reportgen.model.redaction.benchmarks import without_arguments
from reportgen.model.redaction.metadata import redact_diagnostics, redact_facts, redact_labels
from reportgen.model.redaction.scrubber import Scrubber, hashed_placeholder
from reportgen.model.run import Run
from reportgen.model.schema import NONE, TABLES, Level, TrackKind, referenced_table
from reportgen.model.schema.spec import Redaction
from reportgen.model.stored_runs import without_title_and_notes

__all__ = ["redact"]

_MESSAGE = "Host and user names, paths, sources, logs and arguments were removed."
_EMPTIED_TABLES = {
    name
    for name, table in TABLES.items()
    if any(one.redaction == Redaction.DROP_ROWS for one in table.text_columns.values())
}


def redact(run: Run, position: int | None = None) -> Run:
    """Redacts a run, and names it after its position from 1 or else after its content."""
    # Paths tell whose code a function is.
    run = with_owners(run)
    scrub = Scrubber(run)
    run = without_arguments(run, scrub)
    tables = {name: _redact_table(name, table, scrub) for name, table in run.tables.items()}
    tables["tracks"] = _with_track_names(tables["tracks"], scrub)
    tables["facts"] = redact_facts(run["facts"], scrub)
    tables["diagnostics"] = redact_diagnostics(tables["diagnostics"], scrub)
    redacted = replace(
        without_title_and_notes(run),
        name=f"run-{position}" if position else _name_by_content(run),
        alias="",
        labels=redact_labels(run.labels, scrub),
        tables=tables,
    )
    if is_redacted(run):
        return redacted
    return redacted.with_diagnostic(Level.INFO, OptionSource.REDACT, _MESSAGE)


def _name_by_content(run: Run) -> str:
    places = [fact["value"] for fact in run["facts"].to_pylist() if fact["key"] == TABLE_ROWS]
    content = (run["files"]["sha256"].to_pylist(), places, run.extent)
    return hashed_placeholder("run", repr(content))


def _redact_table(name: str, table: pa.Table, scrub: Scrubber) -> pa.Table:
    if name in _EMPTIED_TABLES:
        return table[:0]
    changes: dict[Redaction | None, Callable[[str], str]] = {
        Redaction.NAME: scrub.name,
        Redaction.MARK: scrub.mark,
        Redaction.CODE_FILE: scrub.code_file,
        Redaction.DATA_FILE: scrub.data_file,
        Redaction.INPUT_FILE: scrub.input_file,
        Redaction.IDENT: scrub.ident,
        Redaction.COMMUNICATOR: scrub.communicator,
        # A column that is not declared may hold anything.
        None: lambda text: scrub.numbered_placeholder("text", text),
    }
    declared = TABLES[name].text_columns if name in TABLES else {}
    columns = {}
    for field in table.schema:
        redaction = declared[field.name].redaction if field.name in declared else None
        if referenced_table(field) in _EMPTIED_TABLES:
            columns[field.name] = np.full(len(table), NONE, np.int32)
        elif field.type == pa.string() and (change := changes.get(redaction)):
            columns[field.name] = _map_texts(table[field.name], change)
    return with_columns(table, **columns)


def _map_texts(texts: pa.ChunkedArray, change: Callable[[str], str]) -> pa.Array:
    """Each distinct text is changed once. An empty one stays empty."""
    coded = texts.combine_chunks().dictionary_encode()
    changed = [text and change(text) for text in coded.dictionary.to_pylist()]
    return pa.array(changed, pa.string()).take(coded.indices)


def _with_track_names(tracks: pa.Table, scrub: Scrubber) -> pa.Table:
    names = [
        scrub.host(name) if kind == TrackKind.HOST else scrub.replace_unless_generic(kind, name)
        for kind, name in zip(tracks["kind"].to_pylist(), tracks["name"].to_pylist(), strict=True)
    ]
    return with_columns(tracks, name=names)
