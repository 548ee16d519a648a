"""Run totals, users' figures and compared tables, side by side and ready to be judged."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from reportgen.analysis.compare.gate import EntryGroup
from reportgen.analysis.compare.key_names import higher_is_better, is_additive, unit_of
from reportgen.analysis.compare.measurements import RunMeasurements, TimeMeasure
from reportgen.analysis.compare.symbol_matching import Symbol, match_symbols
from reportgen.analysis.core.declarations import ComparedTable
from reportgen.analysis.registry import COMPARED_TABLES, GATE_METRICS
from reportgen.errors import InputError
from reportgen.model.columns import Array

RUN, FIGURE = "run", "figure"
# The keys that hold a function's name, which may differ between builds.
_FUNCTION_KEYS = ("name", "function", "region")


def total_entries(
    runs: Sequence[RunMeasurements], split: int, measure: TimeMeasure | None, time_s: float | None
) -> Iterator[EntryGroup]:
    """The first `split` runs are the baseline, and took `time_s`."""
    if measure:
        times = np.array([[run.time for run in runs]])
        name = measure.name
        yield EntryGroup(
            RUN, name, measure.unit, [name], times[:, :split], times[:, split:], leads=True
        )
    for key in runs[0].totals:
        if all(key in run.totals for run in runs) and not (measure and key == measure.name):
            values, unit = np.array([[run.totals[key] for run in runs]], float), unit_of(key)
            yield EntryGroup(
                RUN,
                key,
                unit,
                [key],
                values[:, :split],
                values[:, split:],
                # The time of one frame or step is no part of the run's.
                whole={"s": time_s if is_additive(key) else None, "share": 1.0}.get(unit),
                leads=key in GATE_METRICS and (GATE_METRICS[key].always or not runs[0].own),
                higher_is_better=higher_is_better(key),
            )


def figure_entries(runs: Sequence[RunMeasurements], split: int) -> Iterator[EntryGroup]:
    given = [run.figures.assign(run=n) for n, run in enumerate(runs) if len(run.figures)]
    for name, rows in pd.concat(given).groupby("name", sort=False) if given else ():
        stated = set(rows["better"].dropna())
        if len(stated) != 1:
            problem = "its runs disagree on" if stated else "nothing says"
            raise InputError(
                f"figure {name}: {problem} whether higher or lower is better; "
                f"add --figure '{name}:higher' or --figure '{name}:lower'"
            )
        before, after = (_repetitions(rows[(rows["run"] < split) == old]) for old in (True, False))
        higher = stated == {"higher"}
        yield EntryGroup(
            FIGURE,
            "value",
            "count",
            [str(name)],
            before,
            after,
            higher_is_better=higher,
            leads=True,
        )


def _repetitions(rows: pd.DataFrame) -> Array:
    """Values within a run miss the noise between runs, so they serve only for a single run."""
    means = rows.groupby("run")["value"].mean()
    return (means if len(means) > 1 else rows["value"]).to_numpy(float)[None, :]


def table_entries(
    runs: Sequence[RunMeasurements], split: int, time_s: float | None
) -> Iterator[EntryGroup]:
    for compared in COMPARED_TABLES:
        recorded = [run for run in runs if compared.table in run.tables]
        if not any(len(run.tables[compared.table]) for run in recorded):
            continue
        empty = recorded[0].tables[compared.table].iloc[:0]
        tables = [run.tables.get(compared.table, empty) for run in runs]
        names, rows = _join_rows(compared, tables, split)
        for value in compared.values:
            # A cell that is there but was not recorded must not pass for a row that is absent.
            values, unknown = np.full((len(names), len(runs)), np.nan), np.zeros(len(names), bool)
            for run, (table, row) in enumerate(zip(tables, rows, strict=True)):
                values[row, run] = np.bincount(row, table[value].fillna(0), len(names))[row]
                unknown[row[table[value].isna()]] = True
            values, unit = values[~unknown], unit_of(value)
            whole = np.nansum(values[:, :split]) / split if compared.are_parts else 0.0
            if unit == "s" and time_s:
                whole = time_s * (runs[0].ranks if compared.sums_ranks else 1)
            if len(values):
                yield EntryGroup(
                    compared.scope,
                    value,
                    unit,
                    names[~unknown].tolist(),
                    values[:, :split],
                    values[:, split:],
                    whole,
                    higher_is_better(value),
                    gates=compared.gates and value == compared.values[0],
                )


def _join_rows(
    compared: ComparedTable, tables: Sequence[pd.DataFrame], split: int
) -> tuple[Array, list[Array]]:
    """The label of each entry, and for each run the entry of each row."""
    keys = pd.concat([table[list(compared.keys)] for table in tables], ignore_index=True)
    ends = np.cumsum([len(table) for table in tables])[:-1]
    spelled = {}
    for key in set(compared.keys) & set(_FUNCTION_KEYS):
        names = np.split(keys[key].fillna("").to_numpy(object), ends)
        matched = match_symbols([list(map(Symbol, own)) for own in names], split)
        keys[key] = np.concatenate(matched.numbers)
        spelled[key] = np.array([symbol.name for symbol in matched.symbols], object)
    entry = keys.groupby(list(compared.keys), sort=False, dropna=False).ngroup().to_numpy()
    distinct = keys.drop_duplicates()
    distinct = distinct.assign(**{key: names[distinct[key]] for key, names in spelled.items()})
    labels = [_format_row_label(compared.label, row) for row in distinct.to_numpy(object)]
    return np.array(labels, object), np.split(entry, ends)


def _format_row_label(form: str, keys: Array) -> str:
    """Keys that were not recorded are left out, with the words before them."""
    known = [key for key in keys if not pd.isna(key) and key != ""] or ["?"]
    if len(known) < len(keys):
        form = "{}".join(form.split("{}")[: len(known)]) + "{}"
    return form.format(*known)
