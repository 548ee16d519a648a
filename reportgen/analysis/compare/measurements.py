"""One run as the plain numbers that a comparison needs. They hold no events."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from reportgen.analysis import registry
from reportgen.analysis.compare.function_costs import FunctionCosts, measure_functions
from reportgen.analysis.compare.imbalance import Balance, measure_balances
from reportgen.analysis.compare.instances import Instances
from reportgen.analysis.compare.key_names import is_additive, unit_of
from reportgen.analysis.compare.symbol_matching import Symbol
from reportgen.analysis.compare.wall_clock import device_functions, passive_nodes, wall_seconds
from reportgen.analysis.registry import COMPARED_TABLES
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.run_report import RunReport, analyse_run
from reportgen.analysis.topics import benchmarks
from reportgen.model.code_changes import CodeChanges, code_changes
from reportgen.model.columns import Array
from reportgen.model.labels import diagnostics_with_state
from reportgen.model.profile import SAMPLES, TIME, Metric
from reportgen.model.schema import NONE, RunState, StatedKey
from reportgen.units import Unit

# These describe the recording; more of them is neither better nor worse.
_NON_COST_KEYS = frozenset(
    {"processes", "ranks", "threads", "spans", "samples", "frames", "synthetic", "size"}
    | set(benchmarks.KEYS)
    # It also rises when the rest of the program gets faster.
    | {"file_io_share"}
    # Bandwidth rises with more traffic, and with a faster program. The events tell which.
    | {"dram_read_bytes_per_s", "dram_write_bytes_per_s"}
)


@dataclass(frozen=True)
class TimeMeasure:
    """The quantity used as a run's time, and the metric that attributes it to functions."""

    name: str
    unit: Unit
    metric: Metric | None

    @property
    def is_elapsed(self) -> bool:
        return self.name == "elapsed_s"


@dataclass(frozen=True)
class PathCosts:
    """A call tree. `cost` is each node's own part of the run's measure."""

    parent: Array
    symbol: Array
    own: Array
    cost: Array


@dataclass(frozen=True)
class RunMeasurements:
    """What one run measured. With instances, all amounts are per instance."""

    # In the measure's unit, or NaN.
    time: float
    # How much was being done, which can grow within a recording of fixed length.
    load: float
    symbols: Sequence[Symbol]
    # Self values by symbol, NaN where it did not run.
    own: Mapping[Metric, Array]
    paths: PathCosts
    functions: FunctionCosts
    ranks: int = 1
    totals: Mapping[str, float] = field(default_factory=dict)
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    figures: pd.DataFrame = field(default_factory=pd.DataFrame)
    benchmarks: pd.DataFrame = field(default_factory=pd.DataFrame)
    instances: int = 1
    balances: Sequence[Balance] = ()
    # Of a candidate, what a checkout told of its change.
    changes: CodeChanges | None = None
    # The most by which a coarse clock makes `time` too long.
    time_error: float = 0


def common_measure(runs: Sequence[RunAnalysis]) -> TimeMeasure | None:
    """Elapsed time, or else the sum of the most telling metric that all runs have."""
    if (key := registry.comparison_measure(runs[0])) and all(
        registry.comparison_measure(run) == key for run in runs
    ):
        return TimeMeasure(key, unit_of(key), None)
    metric = next((m for m in runs[0].metrics if all(m in run.metrics for run in runs)), None)
    if all(run.run.elapsed_s for run in runs):
        return TimeMeasure("elapsed_s", "s", metric)
    if metric is None:
        return None
    return TimeMeasure("traced_time_s" if metric == TIME else metric.name, metric.unit, metric)


def is_time_measure(measure: TimeMeasure | None, analysis: RunAnalysis) -> bool:
    return bool(measure and (measure.unit == "s" or analysis.measures_time))


def measure_run(
    report: RunReport, measure: TimeMeasure | None, instances: Instances | None
) -> RunMeasurements:
    figures = report.tables.get("figures", pd.DataFrame())
    results = report.tables.get("benchmarks", pd.DataFrame())
    if instances:
        report = analyse_run(instances.part_of(report.analysis.run))
    analysis, count = report.analysis, instances.count if instances else 1
    time, paths = _path_costs(analysis, measure, instances)
    if measure and measure.name in registry.GATE_METRICS:
        time = (report.summary[measure.name] or np.nan) * count
    is_sampled = measure and measure.metric and measure.metric.sampled
    load = (paths.own if is_sampled else paths.cost)[~passive_nodes(analysis)].sum()
    totals = {
        key: value / (count if is_additive(key) else 1)
        for key, value in report.summary.items()
        if isinstance(value, int | float) and np.isfinite(value) and key not in _NON_COST_KEYS
    }
    tables = {}
    for compared in COMPARED_TABLES:
        if compared.table in report.tables:
            rows = compared.select_rows(report.tables[compared.table])
            divisors = [
                count if is_additive(name) and name != "peak_bytes" else 1
                for name in compared.values
            ]
            values = rows[list(compared.values)].astype(float) / divisors
            tables[compared.table] = rows[list(compared.keys)].join(values)
    metrics = [] if registry.comparison_measure(analysis) else analysis.metrics
    if diagnostics_with_state(analysis.run, RunState.MIXED_THREADS):
        # Only the sum is right, so no function can be judged or blamed.
        metrics, paths = [], PathCosts(paths.parent, paths.symbol, paths.own * 0, paths.cost * 0)
    functions = analysis.run["functions"].select(Symbol._fields).to_pydict()
    return RunMeasurements(
        time / count,
        load / count,
        list(map(Symbol, *functions.values())),
        {
            metric: rows["self"].reindex(analysis.functions.index).to_numpy(float) / count
            for metric in metrics
            for rows in [analysis.by_function[metric]]
        },
        PathCosts(paths.parent, paths.symbol, paths.own / count, paths.cost / count),
        measure_functions(report, measure.metric if measure and metrics else None, count),
        analysis.run.rank_count or 1,
        totals,
        tables,
        figures,
        benchmarks=results,
        instances=count,
        balances=measure_balances(report),
        changes=code_changes(analysis.run),
        time_error=analysis.run.stated_totals.get(StatedKey.ELAPSED_ERROR, 0) / count,
    )


def _path_costs(
    analysis: RunAnalysis, measure: TimeMeasure | None, instances: Instances | None
) -> tuple[float, PathCosts]:
    tree, devices = analysis.tree, device_functions(analysis)
    metric = measure.metric if measure else None
    own = np.zeros(len(tree.parent) + len(devices))
    if metric:
        own[: len(tree.parent)] = tree.summed(metric, "self")
    time, cost = (float(own.sum()) if measure else np.nan), own
    if measure and measure.is_elapsed:
        time = instances.mean_s * instances.count if instances else analysis.run.elapsed_s or 0
        # Page faults or allocations say nothing of where the time went.
        explains = metric is None or metric == SAMPLES or analysis.measures_time
        cost = wall_seconds(analysis, metric, time, instances) if explains else own * 0
    parent = np.append(tree.parent, np.full(len(devices), NONE))
    return time, PathCosts(parent, np.append(tree.function, devices), own, cost)
