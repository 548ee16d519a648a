"""Checks of the invariants that analyses rely on, since anyone can write a bundle."""

import json

import pyarrow.compute as pc

from reportgen.model.columns import column
from reportgen.model.run import Run
from reportgen.model.schema import (
    NONE,
    NS_PER_S,
    TABLES,
    referenced_table,
)
from reportgen.model.validate import ModelError, validate

# The years 1 to 9999.
_DATES_S = range(-62135596800, 253402300800)


def check_run(run: Run) -> None:
    """Raises ModelError."""
    for name, table in TABLES.items():
        for field in table.schema if len(run[name]) else ():
            is_required, target = field.name in table.required, referenced_table(field)
            if (is_required or target) and run[name][field.name].null_count:
                raise ModelError(f"{name}.{field.name} lacks a value")
            if is_required and target and (column(run[name], field.name) == NONE).any():
                raise ModelError(f"{name}.{field.name} points to no row of {target}")
        for key, text in table.text_columns.items():
            found = run[name][key].unique().to_pylist() if text.choices else []
            if unknown := sorted({*found} - {*text.choices}):
                raise ModelError(f"{name}.{key} cannot be {unknown[0]!r:.60}")
    validate(run)
    _check_times(run)
    if pc.list_flatten(run["communicators"]["members"]).null_count:
        raise ModelError("communicators.members lacks a value")
    for text in run["arguments"]["json"].to_pylist():
        try:
            json.loads(text, parse_int=str)
        except RecursionError:
            continue
        except ValueError as error:
            raise ModelError(f"arguments.json holds {text!r:.60}, which is no JSON") from error


def _check_times(run: Run) -> None:
    if run.extent and run.extent[0] > run.extent[1]:
        raise ModelError("it ends before it starts")
    if len(run["spans"]) and not run.extent:
        raise ModelError("it has spans, but no extent")
    if run.wall_clock and run.origin_ns // int(NS_PER_S) not in _DATES_S:
        raise ModelError("its origin is no date")
