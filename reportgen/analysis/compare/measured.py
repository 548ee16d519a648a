"""One run as the plain numbers that a comparison needs. They hold no events."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from reportgen.analysis import topics
from reportgen.analysis.analysed import Analysed
from reportgen.analysis.compare.instances import Instances
from reportgen.analysis.compare.matching import Symbol
from reportgen.analysis.compare.wall_clock import device_functions, passive_nodes, wall_seconds
from reportgen.analysis.keyed import KEYED, adds_up, unit_of
from reportgen.analysis.report import RunReport, analyse_run
from reportgen.model.columns import Array
from reportgen.model.labels import diagnostics_in
from reportgen.model.profile import SAMPLES, TIME, Metric
from reportgen.model.schema import NONE, RunState
from reportgen.units import Unit

# These describe the recording; more of them is neither better nor worse.
_NO_COSTS = frozenset(
    {"processes", "ranks", "threads", "spans", "samples", "frames", "synthetic", "size"}
    # Bandwidth rises with more traffic, and with a faster program. The events tell which.
    | {"dram_read_bytes_per_s", "dram_write_bytes_per_s"}
)


@dataclass(frozen=True)
class Measure:
    """What stands for a run's time, and the metric by which functions answer for it."""

    name: str
    unit: Unit
    metric: Metric | None

    @property
    def is_elapsed(self) -> bool:
        return self.name == "elapsed_s"


@dataclass(frozen=True)
class Paths:
    """A call tree. `cost` is each node's own part of the run's measure."""

    parent: Array
    symbol: Array
    own: Array
    cost: Array


@dataclass(frozen=True)
class Measured:
    """With instances, all amounts are per instance."""

    # In the measure's unit, or NaN.
    time: float
    # How much was being done, which can grow within a recording of fixed length.
    load: float
    symbols: Sequence[Symbol]
    # Self values by symbol, NaN where it did not run.
    own: Mapping[Metric, Array]
    paths: Paths
    ranks: int = 1
    totals: Mapping[str, float] = field(default_factory=dict)
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    figures: pd.DataFrame = field(default_factory=pd.DataFrame)


def common_measure(runs: Sequence[Analysed]) -> Measure | None:
    """Elapsed time, or else the sum of the most telling metric that all runs have."""
    if (key := topics.measure(runs[0])) and all(topics.measure(run) == key for run in runs):
        return Measure(key, unit_of(key), None)
    metric = next((m for m in runs[0].metrics if all(m in run.metrics for run in runs)), None)
    if all(run.run.elapsed_s for run in runs):
        return Measure("elapsed_s", "s", metric)
    if metric is None:
        return None
    return Measure("traced_time_s" if metric == TIME else metric.name, metric.unit, metric)


def tells_time(measure: Measure | None, analysed: Analysed) -> bool:
    return bool(measure and (measure.unit == "s" or analysed.measures_time))


def measured(report: RunReport, measure: Measure | None, instances: Instances | None) -> Measured:
    figures = report.tables.get("figures", pd.DataFrame())
    if instances:
        report = analyse_run(instances.part_of(report._details.analysed.run))
    analysed, count = report._details.analysed, instances.count if instances else 1
    time, paths = _paths(analysed, measure, instances)
    if measure and measure.name in topics.LEADING:
        time = (report.summary[measure.name] or np.nan) * count
    is_sampled = measure and measure.metric and measure.metric.sampled
    load = (paths.own if is_sampled else paths.cost)[~passive_nodes(analysed)].sum()
    totals = {
        key: value / (count if adds_up(key) else 1)
        for key, value in report.summary.items()
        if isinstance(value, int | float) and np.isfinite(value) and key not in _NO_COSTS
    }
    tables = {}
    for keyed in KEYED:
        if keyed.table in report.tables:
            rows = keyed.compared(report.tables[keyed.table])
            divisors = [
                count if adds_up(name) and name != "peak_bytes" else 1 for name in keyed.values
            ]
            values = rows[list(keyed.values)].astype(float) / divisors
            tables[keyed.table] = rows[list(keyed.keys)].join(values)
    metrics = [] if topics.measure(analysed) else analysed.metrics
    if diagnostics_in(analysed.run, RunState.MIXED_THREADS):
        # Only the sum is right, so no function can be judged or blamed.
        metrics, paths = [], Paths(paths.parent, paths.symbol, paths.own * 0, paths.cost * 0)
    functions = analysed.run["functions"].select(Symbol._fields).to_pydict()
    return Measured(
        time / count,
        load / count,
        list(map(Symbol, *functions.values())),
        {
            metric: rows["self"].reindex(analysed.functions.index).to_numpy(float) / count
            for metric in metrics
            for rows in [analysed.by_function[metric]]
        },
        Paths(paths.parent, paths.symbol, paths.own / count, paths.cost / count),
        analysed.run.rank_count or 1,
        totals,
        tables,
        figures,
    )


def _paths(
    analysed: Analysed, measure: Measure | None, instances: Instances | None
) -> tuple[float, Paths]:
    tree, devices = analysed.tree, device_functions(analysed)
    metric = measure.metric if measure else None
    own = np.zeros(len(tree.parent) + len(devices))
    if metric:
        own[: len(tree.parent)] = tree.summed(metric, "self")
    time, cost = (float(own.sum()) if measure else np.nan), own
    if measure and measure.is_elapsed:
        time = instances.mean_s * instances.count if instances else analysed.run.elapsed_s or 0
        # Page faults or allocations say nothing of where the time went.
        explains = metric is None or metric == SAMPLES or analysed.measures_time
        cost = wall_seconds(analysed, metric, time, instances) if explains else own * 0
    parent = np.append(tree.parent, np.full(len(devices), NONE))
    return time, Paths(parent, np.append(tree.function, devices), own, cost)
