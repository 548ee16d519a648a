"""From analysed runs to the few numbers that trends are drawn from."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np

from reportgen.analysis import memory
from reportgen.analysis.compare.instances import Per, find_instances
from reportgen.analysis.compare.measured import Measured, common_measure, measured
from reportgen.analysis.compare.names import source_name
from reportgen.analysis.compare.wall_clock import device_functions
from reportgen.analysis.keyed import higher_is_better, in_words, unit_of
from reportgen.analysis.report import RunReport
from reportgen.archive.entry import Point, Value
from reportgen.archive.kinds import Group, recording_of

_MOST_FUNCTIONS = 20
_EFFICIENCIES = ("parallel_efficiency", "load_balance", "communication_efficiency")
_MEMORY = {"total_bytes": "allocated", "unreleased_bytes": "not released"}
_PEAKS = dict(zip(memory.KEYS, memory.KINDS, strict=True))


def _rounded(value: float) -> float:
    return float(f"{value:.7g}")


def _values(report: RunReport, numbers: Measured) -> Iterator[tuple[str, Value]]:
    for key, value in numbers.totals.items():
        if key in _PEAKS:
            yield f"{_PEAKS[key].capitalize()} memory at the peak", Value(value, "bytes")
        elif key in _EFFICIENCIES or key.endswith("_bytes"):
            better = higher_is_better(key)
            yield in_words(key), Value(value, unit_of(key), "higher" if better else "lower")
    if report.summary["gpu_utilisation"] is not None:
        yield "GPU busy", Value(report.summary["gpu_utilisation"], "share", "higher")
    for kind, rows in (
        numbers.tables["memory"].groupby("kind") if "memory" in numbers.tables else ()
    ):
        for column, words in _MEMORY.items():
            total = rows[column].sum(skipna=False)
            yield f"{str(kind).capitalize()} memory {words}", Value(total, "bytes")


def _figures(numbers: Measured) -> Iterator[tuple[str, Value]]:
    for name, rows in numbers.figures.groupby("name", sort=False) if len(numbers.figures) else ():
        better = next(iter(rows["better"].dropna()), None)
        yield str(name), Value(rows["value"].mean(), "count", better)


def _means(runs: Sequence[dict[str, Value]]) -> dict[str, Value]:
    """Of what every run recorded."""
    return {
        name: Value(_rounded(mean), first.unit, first.better)
        for name, first in runs[0].items()
        if all(name in run for run in runs)
        and math.isfinite(mean := fmean(run[name].value for run in runs))
    }


def _functions(runs: Sequence[Measured]) -> dict[str, float]:
    costs: Counter[str] = Counter()
    for run in runs:
        own = np.bincount(run.paths.symbol, np.nan_to_num(run.paths.cost), len(run.symbols))
        for symbol in np.argsort(-own, kind="stable")[: 10 * _MOST_FUNCTIONS]:
            costs[source_name(run.symbols[symbol].name)] += own[symbol] / len(runs)
    return {name: _rounded(cost) for name, cost in costs.most_common(_MOST_FUNCTIONS) if cost > 0}


def point_of(group: Group, build: Sequence[RunReport], per: Per) -> Point:
    """Measured as a comparison would, so that the trend shows what the gate judges."""
    reports = [build[position] for position in group.runs]
    analysed = [report._details.analysed for report in reports]
    measure = common_measure(analysed)
    found = [find_instances(one.run, per) for one in analysed]
    instances = found if all(found) else [None] * len(found)
    runs = [measured(report, measure, one) for report, one in zip(reports, instances, strict=True)]
    time = fmean(run.time for run in runs)
    functions = _functions(runs)
    on_device = {source_name(analysed[0].name_of(n)) for n in device_functions(analysed[0])}
    return Point(
        group.name,
        group.series,
        group.kind,
        group.program,
        group.runs,
        recording_of(one.run for one in analysed),
        instances[0].name if instances[0] else None,
        Value(_rounded(time), measure.unit) if measure and math.isfinite(time) else None,
        _means([dict(_values(*pair)) for pair in zip(reports, runs, strict=True)]),
        _means([dict(_figures(run)) for run in runs]),
        functions,
        [name for name in functions if name in on_device],
    )
