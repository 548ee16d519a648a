"""Migration of a bundle's tables from earlier releases to the current schema."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from reportgen.model.columns import make_table
from reportgen.model.schema import NONE, SCHEMAS, Level, RunState, referenced_table
from reportgen.readers.formats.bundle.manifest import DamagedBundleError, table_member

_LOST_DATA = re.compile(
    r"cut off|^Only the first (?:part|\d)|^Skipped|missing|damaged beyond|what follows was skipped"
    r"|lacks the events|has no end|read only a part|is empty or no TAU|Damaged packets"
)
_AFTER_ALL_EVENTS = "What follows the events"

# Each file holds a table's rows of all runs: the run's position, and the row's within that run.
RUN, ROW = "run", "row"

Tables = dict[str, pa.Table]


def _state_from_message(row: Mapping[str, Any]) -> RunState | None:
    message = str(row.get("message"))
    if row.get("source") == "record" and row.get("level") == Level.ERROR:
        return RunState.FAILED
    if row.get("source") == "record" and message.endswith(", and the program was stopped."):
        return RunState.STOPPED
    if row.get("repair") and _LOST_DATA.search(message):
        return None if message.startswith(_AFTER_ALL_EVENTS) else RunState.INCOMPLETE
    return None


def add_diagnostic_states(diagnostics: pa.Table) -> pa.Table:
    """Add `state` to old diagnostics. Stored messages are fixed, so their words tell it."""
    states = pa.array(map(_state_from_message, diagnostics.to_pylist()), pa.string())
    return diagnostics.append_column("state", states)


@cache
def _empty_table(name: str) -> pa.Table:
    return make_table(name, {})


def to_current_schema(name: str, table: pa.Table | None) -> pa.Table:
    """Return the table in the current schema; columns that it lacks are null or NONE."""
    schema = SCHEMAS[name]
    if table is None:
        return _empty_table(name)
    if name == "diagnostics" and "state" not in table.column_names:
        table = add_diagnostic_states(table)
    present = set(table.column_names)
    columns = []
    for field in schema:
        if field.name not in present:
            is_reference = referenced_table(field) is not None
            none = pa.array(np.full(len(table), NONE, np.int32))
            columns.append(none if is_reference else pa.nulls(len(table), field.type))
        elif (values := table[field.name]).type == field.type:
            # Parquet has its own name for the items of a list.
            columns.append(values.cast(field.type) if pa.types.is_list(field.type) else values)
        else:
            raise DamagedBundleError(
                f"{table_member(name)}: the column {field.name} is {values.type}, not {field.type}"
            )
    return pa.Table.from_arrays(columns, schema=schema)


def unknown_tables_and_columns(tables: Tables) -> list[str]:
    """The tables and columns that a later release added."""
    parts = [name for name in tables if name not in SCHEMAS]
    for name in tables.keys() & SCHEMAS.keys():
        parts += [f"{name}.{c}" for c in {*tables[name].column_names} - {*SCHEMAS[name].names}]
    return sorted(parts)
