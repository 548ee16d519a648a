"""Finding in a run the value that a budget is about."""

import re
from dataclasses import dataclass

import pandas as pd

from reportgen.analysis.budgets.expression import Budget, Rows
from reportgen.analysis.compare.instances import Per, find_instances
from reportgen.analysis.compare.names import source_name, split_position
from reportgen.analysis.keyed import KEYED, adds_up, unit_of
from reportgen.analysis.keyed_table import Keyed
from reportgen.analysis.report import RunReport
from reportgen.errors import suggestion
from reportgen.units import Unit

PER_INSTANCE = "per_instance_s"
_BY_METRIC = (
    Keyed("functions", "function", "Functions", ("name",), ("self",)),
    Keyed("modules", "module", "Modules", ("module",), ("self",)),
    Keyed("operations", "operation", "Operations", ("operation",), ("self",)),
)
_TABLES = {name: keyed for keyed in (*_BY_METRIC, *KEYED) for name in (keyed.table, keyed.scope)}
_TRANSFERS = ("HtoD", "DtoH", "DtoD", "PtoP", "HtoH", "memset")
# What a profile without timestamps may have in place of a key.
_INSTEAD = {"elapsed_s": ("traced_time_s", "cpu_time_s", "samples")}
_NO_NUMBERS = (str, bool, list, dict)
_IN_METRIC = re.compile(r"(?:self|total)(?:_mean|_min|_max)?")


class NotRecordedError(Exception):
    """Its message says why a run has no such value."""


@dataclass(frozen=True)
class Value:
    number: float
    # None for a user's figure or a counter, whose unit only the user knows.
    unit: Unit | None


def look_up(budget: Budget, run: RunReport, per: Per) -> Value:
    subject = budget.subject
    figures = run.tables.get("figures", pd.DataFrame({"name": [], "value": []}))
    if len(given := figures["value"][figures["name"] == subject]):
        return Value(float(given.mean()), None)
    numbers = {k: v for k, v in run.summary.items() if not isinstance(v, _NO_NUMBERS)}
    if subject in numbers:
        if pd.isna(numbers[subject]):
            others = (key for key in _INSTEAD.get(subject, ()) if pd.notna(numbers[key]))
            hint = next((f" It has {key}." for key in others), "")
            raise NotRecordedError(f"this {run.format} input does not record {subject}.{hint}")
        return Value(numbers[subject], unit_of(subject))
    if subject == PER_INSTANCE:
        if not (instances := find_instances(run._details.analysed.run, per)):
            raise NotRecordedError("no span is known to repeat; name one with --per.")
        return Value(instances.mean_s, "s")
    if budget.rows:
        return _in_table(budget, budget.rows, run)
    hint = suggestion(subject, [*numbers, *figures["name"], PER_INSTANCE])
    raise NotRecordedError(f"there is no summary value or figure {subject}.{hint}")


def _is_none(wanted: Rows, table: str, run: RunReport) -> bool:
    """Whether a kind of transfer or wait was looked for and not found, which is 0 and no gap."""
    rows = run.tables.get(table)
    if rows is not None and "kind" in rows and (rows["kind"] == wanted.key).any():
        return False
    if table == "transfers" and wanted.column in (None, "time_s", "calls", "bytes"):
        # A copy of unknown direction could be of any kind.
        is_known = rows is not None and len(rows) > 0 and rows["kind"].isin(_TRANSFERS).all()
        return bool(wanted.key in _TRANSFERS and is_known)
    if table == "wait_states" and wanted.column in (None, "time_s", "count"):
        from reportgen.analysis.mpi.dependencies import WAIT_KINDS
        from reportgen.analysis.mpi.wait_sums import wait_coverage

        analysed = run._details.analysed
        if wanted.key in WAIT_KINDS and analysed.has_mpi and len(seen := wait_coverage(analysed)):
            return bool(seen["not_analysed_s"].sum() == 0)
    return False


def _in_table(budget: Budget, wanted: Rows, run: RunReport) -> Value:
    keyed = _TABLES.get(wanted.table)
    name = keyed.table if keyed else wanted.table
    if _is_none(wanted, name, run):
        return Value(0, unit_of(wanted.column or "time_s"))
    if name not in run.tables:
        if keyed:
            raise NotRecordedError(f"this {run.format} input records no {name}.")
        hint = suggestion(name, [*_TABLES, *run.tables])
        raise NotRecordedError(f"there is no table {name}.{hint}")
    rows = run.tables[name]
    numeric = list(rows.select_dtypes("number").columns)
    column = wanted.column or (keyed.values[0] if keyed else "")
    if column not in numeric:
        if column in rows and rows[column].isna().all():
            raise NotRecordedError(f"this {run.format} input does not record {name}.{column}.")
        hint = suggestion(column, numeric) or f" It has {', '.join(numeric)}."
        raise NotRecordedError(f"the table {name} has no numbers called {column}.{hint}")
    unit: Unit | None = None if column == "value" else unit_of(column)
    if "metric" in rows:
        metrics = {metric.name: metric.unit for metric in run._details.analysed.metrics}
        metric = wanted.metric or next(iter(metrics), "")
        if metric not in metrics:
            raise NotRecordedError(f"the metrics are {', '.join(metrics)}, and not {metric}.")
        rows = rows[rows["metric"] == metric]
        unit = metrics[metric] if _IN_METRIC.fullmatch(column) else unit
    if wanted.key is not None:
        rows = _with_key(rows, keyed.keys if keyed else (str(rows.columns[0]),), wanted.key, name)
    values = rows[column]
    if values.empty or values.isna().any():
        raise NotRecordedError(f"this {run.format} input does not record {column} for it.")
    worst = values.max() if budget.is_ceiling else values.min()
    return Value(float(values.sum() if adds_up(column) else worst), unit)


def _spellings(name: str) -> set[str]:
    """A function may be named without its suffix, line or parameters."""
    source = source_name(name)
    return {name, source, split_position(source)[0], source.partition("(")[0].strip()}


def _with_key(rows: pd.DataFrame, keys: tuple[str, ...], key: str, table: str) -> pd.DataFrame:
    """The rows in which a key, or all keys with commas between them, have this name."""
    cells = rows[list(keys)].astype(str).fillna("")
    columns = [cells[name] for name in keys]
    if len(keys) > 1:
        columns.append(columns[0].str.cat(cells[list(keys[1:])], sep=","))
    pattern = re.compile(".*".join(map(re.escape, re.split(r"\*+", key))), re.DOTALL)
    for column in columns:
        names = column.unique()
        found = (
            [name for name in names if name == key or source_name(name) == key]
            or [name for name in names if key in _spellings(name)]
            or [name for name in names if pattern.fullmatch(name)]
        )
        if found:
            return rows[column.isin(found)]
    hint = suggestion(key, {name for column in columns for name in column})
    raise NotRecordedError(f"the table {table} has no row {key}.{hint}")
