"""`--redact`: a run without host and user names, paths, sources, logs and arguments.

Every number stays as it is, so texts that differ must still differ afterwards.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from reportgen.model.columns import with_columns
from reportgen.model.labels import TABLE_ROWS
from reportgen.model.redaction.decisions import DECISIONS, Treat
from reportgen.model.redaction.records import redacted_diagnostics, redacted_facts, redacted_labels
from reportgen.model.redaction.texts import Scrubber, lasting_stand_in
from reportgen.model.run import Run
from reportgen.model.schema import NONE, Level, TrackKind, referenced_table
from reportgen.model.stored import without_own_words

__all__ = ["is_redacted", "redact"]

_SOURCE = "--redact"
_MESSAGE = "Host and user names, paths, sources, logs and arguments were removed."


def redact(run: Run, position: int | None = None) -> Run:
    """The run is named after its position from 1 or, without one, after its content."""
    scrub = Scrubber(run)
    tables = {name: _redacted(name, table, scrub) for name, table in run.tables.items()}
    tables["tracks"] = _with_track_names(tables["tracks"], scrub)
    tables["facts"] = redacted_facts(run["facts"], scrub)
    tables["diagnostics"] = redacted_diagnostics(tables["diagnostics"], scrub)
    redacted = replace(
        without_own_words(run),
        name=f"run-{position}" if position else _name_by_content(run),
        labels=redacted_labels(run.labels, scrub),
        tables=tables,
    )
    return redacted if is_redacted(run) else redacted.with_diagnostic(Level.INFO, _SOURCE, _MESSAGE)


def is_redacted(run: Run) -> bool:
    return _SOURCE in run["diagnostics"]["source"].to_pylist()


def _name_by_content(run: Run) -> str:
    places = [fact["value"] for fact in run["facts"].to_pylist() if fact["key"] == TABLE_ROWS]
    content = (run["files"]["sha256"].to_pylist(), places, run.extent)
    return lasting_stand_in("run", repr(content))


def _redacted(name: str, table: pa.Table, scrub: Scrubber) -> pa.Table:
    decided = DECISIONS.get(name, {})
    if Treat.DROP_ROWS in decided.values():
        return table[:0]
    changes: dict[Treat, Callable[[str], str]] = {
        Treat.NAME: scrub.name,
        Treat.MARK: scrub.mark,
        Treat.CODE_FILE: scrub.code_file,
        Treat.DATA_FILE: scrub.data_file,
        Treat.INPUT_FILE: scrub.input_file,
        Treat.IDENT: scrub.ident,
        Treat.COMMUNICATOR: scrub.communicator,
        Treat.UNDECIDED: lambda text: scrub.stand_in("text", text),
    }
    columns = {}
    for field in table.schema:
        if Treat.DROP_ROWS in DECISIONS.get(referenced_table(field) or "", {}).values():
            columns[field.name] = np.full(len(table), NONE, np.int32)
        elif field.type == pa.string() and (
            change := changes.get(decided.get(field.name, Treat.UNDECIDED))
        ):
            columns[field.name] = _mapped(table[field.name], change)
    return with_columns(table, **columns)


def _mapped(texts: pa.ChunkedArray, change: Callable[[str], str]) -> pa.Array:
    """Each distinct text is changed once. An empty one stays empty."""
    coded = texts.combine_chunks().dictionary_encode()
    changed = [text and change(text) for text in coded.dictionary.to_pylist()]
    return pa.array(changed, pa.string()).take(coded.indices)


def _with_track_names(tracks: pa.Table, scrub: Scrubber) -> pa.Table:
    names = [
        scrub.host(name) if kind == TrackKind.HOST else scrub.unless_generic(kind, name)
        for kind, name in zip(tracks["kind"].to_pylist(), tracks["name"].to_pylist(), strict=True)
    ]
    return with_columns(tracks, name=names)
