"""The tables of a bundle, and how those of an earlier release become today's."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pyarrow as pa

from reportgen.model.columns import make_table
from reportgen.model.schema import NONE, SCHEMAS, referenced_table
from reportgen.readers.bundle.first_release import with_states
from reportgen.readers.bundle.manifest import VERSION, DamageError, table_member

# Each file holds a table's rows of all runs: the run's position, and the row's within that run.
RUN, ROW = "run", "row"

Tables = dict[str, pa.Table]
# Under N, the step from one run's tables in format version N to those in N + 1. A new table or
# column needs none. A renamed, retyped or removed one does, and so does a change of meaning.
MIGRATIONS: dict[int, Callable[[Tables], Tables]] = {}


def migrated(tables: Tables, version: int) -> Tables:
    for step in range(version, VERSION):
        tables = MIGRATIONS[step](tables)
    return tables


@cache
def _empty(name: str) -> pa.Table:
    return make_table(name, {})


def completed(name: str, table: pa.Table | None) -> pa.Table:
    """The table in today's schema. What is newer than the bundle was not recorded."""
    schema = SCHEMAS[name]
    if table is None:
        return _empty(name)
    if name == "diagnostics" and "state" not in table.column_names:
        table = with_states(table)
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
            raise DamageError(
                f"{table_member(name)}: the column {field.name} is {values.type}, not {field.type}"
            )
    return pa.Table.from_arrays(columns, schema=schema)


def unknown_parts(tables: Tables) -> list[str]:
    """The tables and columns that a later release added."""
    parts = [name for name in tables if name not in SCHEMAS]
    for name in tables.keys() & SCHEMAS.keys():
        parts += [f"{name}.{c}" for c in {*tables[name].column_names} - {*SCHEMAS[name].names}]
    return sorted(parts)
