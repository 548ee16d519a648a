"""Look up the value that a budget names, and check runs against its limit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from reportgen.analysis.budgets.benchmarks import TABLE_NAMES, look_up_benchmarks
from reportgen.analysis.budgets.expression import Budget, TableSelector, wildcard_pattern
from reportgen.analysis.compare.evidence import is_stopped
from reportgen.analysis.compare.instances import InstanceSelector, find_instances
from reportgen.analysis.compare.key_names import is_additive, unit_of
from reportgen.analysis.core.checks import Check
from reportgen.analysis.core.declarations import ComparedTable
from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.core.stable_names import source_name, split_position
from reportgen.analysis.registry import COMPARED_TABLES
from reportgen.analysis.run_report import RunReport
from reportgen.analysis.topics import benchmarks, file_io
from reportgen.errors import did_you_mean
from reportgen.units import Unit, format_value

PER_INSTANCE = "per_instance_s"
_BY_METRIC = (
    ComparedTable("functions", "function", "Functions", ("name",), ("self",)),
    ComparedTable("modules", "module", "Modules", ("module",), ("self",)),
    ComparedTable("operations", "operation", "Operations", ("operation",), ("self",)),
)
_TABLES = {
    name: compared
    for compared in (*_BY_METRIC, *COMPARED_TABLES)
    for name in (compared.table, compared.scope)
}
_TRANSFERS = ("HtoD", "DtoH", "DtoD", "PtoP", "HtoH", "memset")
# What a profile without timestamps may have in place of a key.
_ALTERNATIVE_KEYS = {"elapsed_s": ("traced_time_s", "cpu_time_s", "samples")}
_NON_NUMERIC_TYPES = (str, bool, list, dict)
_IN_METRIC = re.compile(r"(?:self|total)(?:_mean|_min|_max)?")

_UNIT_NOUNS: dict[Unit, str] = {
    "s": "a time",
    "bytes": "a size",
    "bytes/s": "a rate of bytes",
    "share": "a share",
    "count": "a count",
    "J": "an energy",
    "W": "a power",
}


class NotRecordedError(Exception):
    """Its message says why a run has no such value."""


@dataclass(frozen=True)
class BudgetValue:
    number: float
    # None for a user's figure or a counter, whose unit only the user knows.
    unit: Unit | None


def look_up_value(budget: Budget, run: RunReport, per: InstanceSelector) -> BudgetValue:
    subject = budget.subject
    figures = run.tables.get("figures", pd.DataFrame({"name": [], "value": []}))
    if len(given := figures["value"][figures["name"] == subject]):
        return BudgetValue(float(given.mean()), None)
    numbers = {k: v for k, v in run.summary.items() if not isinstance(v, _NON_NUMERIC_TYPES)}
    if subject in numbers:
        if pd.isna(numbers[subject]):
            others = (key for key in _ALTERNATIVE_KEYS.get(subject, ()) if pd.notna(numbers[key]))
            hint = next((f" It has {key}." for key in others), "")
            raise NotRecordedError(f"this {run.format} input does not record {subject}.{hint}")
        return BudgetValue(numbers[subject], unit_of(subject))
    if subject == PER_INSTANCE:
        if not (instances := find_instances(run.analysis.run, per)):
            raise NotRecordedError("no span is known to repeat; name one with --per.")
        return BudgetValue(instances.mean_s, "s")
    if budget.rows:
        return _look_up_in_table(budget, budget.rows, run)
    hint = did_you_mean(subject, [*numbers, *figures["name"], PER_INSTANCE])
    raise NotRecordedError(f"there is no summary value or figure {subject}.{hint}")


def _is_known_zero(wanted: TableSelector, table: str, run: RunReport) -> bool:
    """Whether a kind of transfer or wait was looked for and not found, which is 0 and no gap."""
    rows = run.tables.get(table)
    if rows is not None and "kind" in rows and (rows["kind"] == wanted.key).any():
        return False
    if table == "transfers" and wanted.column in (None, "time_s", "calls", "bytes"):
        # A copy of unknown direction could be of any kind.
        is_known = rows is not None and len(rows) > 0 and rows["kind"].isin(_TRANSFERS).all()
        return bool(wanted.key in _TRANSFERS and is_known)
    if table == "wait_states" and wanted.column in (None, "time_s", "count"):
        from reportgen.analysis.topics.mpi.dependencies import WAIT_KINDS
        from reportgen.analysis.topics.mpi.wait_states import wait_coverage

        analysis = run.analysis
        if wanted.key in WAIT_KINDS and analysis.has_mpi and len(seen := wait_coverage(analysis)):
            return bool(seen["not_analysed_s"].sum() == 0)
    return False


def _look_up_in_table(budget: Budget, wanted: TableSelector, run: RunReport) -> BudgetValue:
    compared = _TABLES.get(wanted.table)
    name = compared.table if compared else wanted.table
    if _is_known_zero(wanted, name, run):
        return BudgetValue(0, unit_of(wanted.column or "time_s"))
    if name not in run.tables:
        if compared:
            raise NotRecordedError(f"this {run.format} input records no {name}.")
        hint = did_you_mean(name, [*_TABLES, *run.tables])
        raise NotRecordedError(f"there is no table {name}.{hint}")
    rows = run.tables[name]
    numeric = list(rows.select_dtypes("number").columns)
    column = wanted.column or (compared.values[0] if compared else "")
    if column not in numeric:
        if column in rows and rows[column].isna().all():
            raise NotRecordedError(f"this {run.format} input does not record {name}.{column}.")
        hint = did_you_mean(column, numeric) or f" It has {', '.join(numeric)}."
        raise NotRecordedError(f"the table {name} has no numbers called {column}.{hint}")
    unit: Unit | None = None if column == "value" else unit_of(column)
    if "metric" in rows:
        metrics = {metric.name: metric.unit for metric in run.analysis.metrics}
        metric = wanted.metric or next(iter(metrics), "")
        if metric not in metrics:
            raise NotRecordedError(f"the metrics are {', '.join(metrics)}, and not {metric}.")
        rows = rows[rows["metric"] == metric]
        unit = metrics[metric] if _IN_METRIC.fullmatch(column) else unit
    if wanted.key is not None:
        rows = _rows_with_key(
            rows, compared.keys if compared else (str(rows.columns[0]),), wanted.key, name
        )
    values = rows[column]
    if values.empty or values.isna().any():
        raise NotRecordedError(f"this {run.format} input does not record {column} for it.")
    if "layer" in rows and is_additive(column):
        return BudgetValue(file_io.sum_without_overlap(rows, column), unit)
    worst = values.max() if budget.is_ceiling else values.min()
    return BudgetValue(float(values.sum() if is_additive(column) else worst), unit)


def _spellings(name: str) -> set[str]:
    """Return a function's name with and without its suffix, line and parameters."""
    source = source_name(name)
    return {name, source, split_position(source)[0], source.partition("(")[0].strip()}


def _rows_with_key(rows: pd.DataFrame, keys: tuple[str, ...], key: str, table: str) -> pd.DataFrame:
    """The rows in which a key, or all keys with commas between them, have this name."""
    cells = rows[list(keys)].astype(str).fillna("")
    columns = [cells[name] for name in keys]
    if len(keys) > 1:
        columns.append(columns[0].str.cat(cells[list(keys[1:])], sep=","))
    pattern = wildcard_pattern(key)
    for column in columns:
        names = column.unique()
        found = (
            [name for name in names if name == key or source_name(name) == key]
            or [name for name in names if key in _spellings(name)]
            or [name for name in names if pattern.fullmatch(name)]
        )
        if found:
            return rows[column.isin(found)]
    hint = did_you_mean(key, {name for column in columns for name in column})
    raise NotRecordedError(f"the table {table} has no row {key}.{hint}")


def _unit_mismatch(budget: Budget, value: BudgetValue) -> str | None:
    if value.unit and budget.unit and value.unit != budget.unit:
        return (
            f"the value is {_UNIT_NOUNS[value.unit]}, but the limit is {_UNIT_NOUNS[budget.unit]}."
        )
    if value.unit == "share" and budget.unit is None and budget.limit > 1:
        return f"a share lies between 0 and 1; write {budget.limit:g}% for a percentage."
    return None


def _invalid_budget(budget: Budget, state: Prose, cause: str) -> Check:
    return Check("budget", budget.text, "invalid", (*state, f": {cause}"), state)


def _format_against_limit(budget: Budget, value: BudgetValue) -> tuple[str, str]:
    unit = value.unit or budget.unit or "count"
    measured, limit = (format_value(number, unit) for number in (value.number, budget.limit))
    if measured == limit and value.number != budget.limit:
        return f"{value.number:.9g}", f"{budget.limit:.9g}"
    return measured, limit


def _check_benchmarks(budget: Budget, wanted: TableSelector, runs: Sequence[RunReport]) -> Check:
    """Each benchmark that a pattern matches must keep the budget. They do not add up."""
    found = look_up_benchmarks(wanted, runs)
    if found.problem:
        return _invalid_budget(budget, ("not recorded",), found.problem)
    rows = found.rows.sort_values("value", ascending=not budget.is_ceiling, kind="stable")
    value = BudgetValue(float(rows["value"].iat[0]), rows["unit"].iat[0] or None)
    if misfit := _unit_mismatch(budget, value):
        return _invalid_budget(budget, ("not checked",), misfit)
    measured, limit = _format_against_limit(budget, value)
    worst = Name(rows["label"].iat[0])
    message: Prose = (measured, " in ", worst, f", against a limit of {limit}")
    broken = rows["label"][~rows["value"].map(budget.holds_for)].nunique()
    if (count := rows["label"].nunique()) > 1:
        tally = (
            f"{broken:,} of {count:,} benchmarks break it" if broken else f"all {count:,} keep it"
        )
        message += (f"; {tally}",)
    return Check("budget", budget.text, "failed" if broken else "passed", message)


def _runs_concerned(budget: Budget, runs: Sequence[RunReport]) -> Sequence[RunReport]:
    """Of benchmark results and their profiles, those that can have what the budget names."""
    if budget.subject in benchmarks.KEYS:
        return [run for run in runs if benchmarks.applies(run.analysis)] or runs
    return [run for run in runs if not benchmarks.has_only_benchmarks(run.analysis.run)] or runs


def check_budget(budget: Budget, runs: Sequence[RunReport], per: InstanceSelector) -> Check:
    """Check that every run keeps the budget. The message describes the worst run."""
    if (wanted := budget.rows) and wanted.table in TABLE_NAMES:
        return _check_benchmarks(budget, wanted, runs)
    runs = _runs_concerned(budget, runs)

    def where(run: RunReport) -> Prose:
        return (" in ", Name(run.name)) if len(runs) > 1 else ()

    found = []
    for run in runs:
        try:
            value = look_up_value(budget, run, per)
        except NotRecordedError as error:
            return _invalid_budget(budget, ("not recorded", *where(run)), str(error))
        if misfit := _unit_mismatch(budget, value):
            return _invalid_budget(budget, ("not checked", *where(run)), misfit)
        found.append((value, run))
    value, run = (max if budget.is_ceiling else min)(found, key=lambda pair: pair[0].number)
    measured, limit = _format_against_limit(budget, value)
    broken = sum(not budget.holds_for(one.number) for one, _ in found)
    message = (measured, *where(run), f", against a limit of {limit}")
    if broken and len(runs) > 1:
        message += (f"; {broken} of {len(runs)} runs break it",)
    if not broken and budget.is_ceiling and budget.text.startswith("elapsed_s"):
        for stopped in filter(is_stopped, runs):
            cause = "the program was stopped, so the time that it needs is unknown."
            return _invalid_budget(budget, ("not checked", *where(stopped)), cause)
    return Check("budget", budget.text, "failed" if broken else "passed", message)
