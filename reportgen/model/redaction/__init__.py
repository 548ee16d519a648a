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
from reportgen.model.redaction.decisions import COLUMN_TREATMENTS, Treatment
from reportgen.model.redaction.metadata import redact_diagnostics, redact_facts, redact_labels
from reportgen.model.redaction.scrubber import Scrubber, hashed_placeholder
from reportgen.model.run import Run
from reportgen.model.schema import NONE, Level, TrackKind, referenced_table
from reportgen.model.stored_runs import without_title_and_notes

__all__ = ["redact"]

_MESSAGE = "Host and user names, paths, sources, logs and arguments were removed."


def redact(run: Run, position: int | None = None) -> Run:
    """Redacts a run, and names it after its position from 1 or else after its content."""
    scrub = Scrubber(run)
    tables = {name: _redact_table(name, table, scrub) for name, table in run.tables.items()}
    tables["tracks"] = _with_track_names(tables["tracks"], scrub)
    tables["facts"] = redact_facts(run["facts"], scrub)
    tables["diagnostics"] = redact_diagnostics(tables["diagnostics"], scrub)
    redacted = replace(
        without_title_and_notes(run),
        name=f"run-{position}" if position else _name_by_content(run),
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
    decided = COLUMN_TREATMENTS.get(name, {})
    if Treatment.DROP_ROWS in decided.values():
        return table[:0]
    changes: dict[Treatment, Callable[[str], str]] = {
        Treatment.NAME: scrub.name,
        Treatment.MARK: scrub.mark,
        Treatment.CODE_FILE: scrub.code_file,
        Treatment.DATA_FILE: scrub.data_file,
        Treatment.INPUT_FILE: scrub.input_file,
        Treatment.IDENT: scrub.ident,
        Treatment.COMMUNICATOR: scrub.communicator,
        Treatment.UNDECIDED: lambda text: scrub.numbered_placeholder("text", text),
    }
    columns = {}
    for field in table.schema:
        if Treatment.DROP_ROWS in COLUMN_TREATMENTS.get(referenced_table(field) or "", {}).values():
            columns[field.name] = np.full(len(table), NONE, np.int32)
        elif field.type == pa.string() and (
            change := changes.get(decided.get(field.name, Treatment.UNDECIDED))
        ):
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
