"""The tables of a bundle, and how those of an earlier release become today's."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from reportgen.model.schema import NONE, SCHEMAS, referenced_table
from reportgen.readers.bundle.manifest import VERSION, DamageError, table_member

# Each file holds a table's rows of all runs: the run's position, and the row's within that run.
RUN, ROW = "run", "row"
# Only runs that were given figures have this table.
FIGURES = "figures"
STORED = {
    **SCHEMAS,
    FIGURES: pa.schema([("name", pa.string()), ("value", pa.float64()), ("better", pa.string())]),
}

Tables = dict[str, pa.Table]
# Under N, the step from one run's tables in format version N to those in N + 1. A new table or
# column needs none. A renamed, retyped or removed one does, and so does a change of meaning.
MIGRATIONS: dict[int, Callable[[Tables], Tables]] = {}


def migrated(tables: Tables, version: int) -> Tables:
    for step in range(version, VERSION):
        tables = MIGRATIONS[step](tables)
    return tables


def completed(name: str, table: pa.Table | None) -> pa.Table:
    """The table in today's schema. What is newer than the bundle was not recorded."""
    schema = STORED[name]
    if table is None:
        return schema.empty_table()
    present = set(table.column_names)
    columns = []
    for field in schema:
        if field.name not in present:
            is_reference = referenced_table(field) is not None
            none = pa.array(np.full(len(table), NONE, np.int32))
            columns.append(none if is_reference else pa.nulls(len(table), field.type))
        elif (values := table[field.name]).type == field.type:
            columns.append(values)
        else:
            raise DamageError(
                f"{table_member(name)}: the column {field.name} is {values.type}, not {field.type}"
            )
    return pa.Table.from_arrays(columns, schema=schema)


def unknown_parts(tables: Tables) -> list[str]:
    """The tables and columns that a later release added."""
    parts = [name for name in tables if name not in STORED]
    for name in tables.keys() & STORED.keys():
        parts += [f"{name}.{c}" for c in {*tables[name].column_names} - {*STORED[name].names}]
    return sorted(parts)
