"""Each function's self value in equal slices of the run's time."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.source import MIN_SLICED_EVENTS, is_long
from reportgen.model.columns import Array, column, not_null, row_blocks
from reportgen.model.nesting import exclusive_ends, span_bounds
from reportgen.model.operations import Op
from reportgen.model.profile import SAMPLES, TIME, Metric, unit_divisor
from reportgen.model.reduction.reading import folded_calls
from reportgen.model.schema import NONE, NS_PER_S

_MAX_SLICES, _MIN_EVENTS_A_SLICE = 64, 8


@dataclass(frozen=True)
class TimeSlices:
    metric: Metric
    # In nanoseconds. The last slice may be shorter than the others.
    edges: Array
    # The costliest first.
    functions: Array
    # By function and slice, in the metric's unit.
    values: Array

    @cached_property
    def slice_totals(self) -> Array:
        return np.asarray(self.values.sum(axis=0))

    def shares_in_slice(self, rows: Array, position: Array | int) -> Array:
        """Return these functions' shares of the slices at these positions."""
        return np.asarray(self.values[rows, position] / self.slice_totals[position])

    def shares_in_run(self, rows: Array) -> Array:
        return np.asarray(self.values[rows].sum(axis=1) / self.slice_totals.sum())


def _edges(start: int, end: int, events: int) -> Array:
    """A round length apart."""
    rough = (end - start) / min(_MAX_SLICES, events // _MIN_EVENTS_A_SLICE)
    power = 10 ** math.floor(math.log10(rough))
    step = next(int(power * factor) for factor in (1, 2, 2.5, 5, 10) if power * factor >= rough)
    return np.append(np.arange(start, end, step), end)


def _slice_of(edges: Array, time: Array) -> Array:
    position: Array = np.clip((time - edges[0]) // (edges[1] - edges[0]), 0, len(edges) - 2)
    return position


def _cells(function: Array, position: Array, weight: Array, shape: tuple[int, int]) -> Array:
    sums = np.bincount(function.astype(np.int64) * shape[1] + position, weight, math.prod(shape))
    return sums.reshape(shape).astype(float)


def _slice_spans(analysis: RunAnalysis, rows: Array, edges: Array, shape: tuple[int, int]) -> Array:
    spans, function = analysis.run["spans"], analysis.run.span_functions
    parent, (start, end) = column(spans, "parent"), span_bounds(spans)
    end = exclusive_ends(column(spans, "track"), parent, start, end)
    values = np.zeros(shape := (shape[0] + 1, shape[1]))
    for block in row_blocks(len(rows), values.size):
        part, above = rows[block], parent[rows[block]]
        # The row after the last function stands for no caller.
        caller = np.where(above == NONE, shape[0] - 1, function[above])
        values += _self_time_changes(start[part], end[part], function[part], caller, edges, shape)
    for batch in folded_calls(analysis.run):
        caller = np.where(batch.caller == NONE, shape[0] - 1, batch.caller)
        values += _self_time_changes(batch.start, batch.end, batch.function, caller, edges, shape)
    return np.maximum(values[:-1], 0)


def _self_time_changes(
    start: Array, end: Array, function: Array, caller: Array, edges: Array, shape: tuple[int, int]
) -> Array:
    """At a span's start its function takes over from its caller, and at its end it hands back."""
    values = np.zeros(shape)
    for times, gains, loses in ((start, function, caller), (end, caller, function)):
        time = np.clip(times, edges[0], edges[-1])
        position = _slice_of(edges, time)
        rest, one = (edges[position + 1] - time).astype(float), np.ones(len(time))
        values += _cells(gains, position, rest, shape) - _cells(loses, position, rest, shape)
        changes = _cells(gains, position, one, shape) - _cells(loses, position, one, shape)
        values += (np.cumsum(changes, axis=1) - changes) * np.diff(edges)
    return values


@cached_per_run
def time_slices(analysis: RunAnalysis) -> TimeSlices | None:
    """Slice the primary metric, without idling. None for a short run."""
    run, metric = analysis.run, analysis.primary
    if metric is None or run.extent is None or not is_long(analysis):
        return None
    samples = run["samples"]
    if metric == TIME:
        rows: Array = np.flatnonzero(column(run["spans"], "stack") != NONE).astype(np.int32)
    else:
        rows = np.flatnonzero(analysis.sample_rows(metric) & not_null(samples, "time"))
        node = analysis.tree.node_of_stack[column(samples, "stack")[rows]]
        rows = rows[~analysis.tree.is_of(Op.IDLE)[node]]
    count = len(rows)
    if metric == TIME:
        count += int(column(run["folds"], "count")[column(run["folds"], "stack") != NONE].sum())
    if count < MIN_SLICED_EVENTS:
        return None
    edges = _edges(*run.extent, count)
    shape = (len(run["functions"]), len(edges) - 1)
    if metric == TIME:
        values = _slice_spans(analysis, rows, edges, shape)
    else:
        function = run.stack_functions[column(samples, "stack")[rows]]
        weight = np.ones(len(rows)) if metric == SAMPLES else column(samples, "weight")[rows]
        values = _cells(function, _slice_of(edges, column(samples, "time", 0)[rows]), weight, shape)
    sums = values.sum(axis=1)
    order = np.argsort(-sums, kind="stable")[: np.count_nonzero(sums > 0)]
    return (
        TimeSlices(metric, edges, order, values[order] / unit_divisor(metric))
        if len(order)
        else None
    )


def slices_table(analysis: RunAnalysis) -> pd.DataFrame:
    if (slices := time_slices(analysis)) is None:
        return pd.DataFrame()
    position, row = np.nonzero(slices.values.T > 0)
    own = slices.values[row, position]
    about = analysis.functions.iloc[slices.functions[row]]
    columns = {
        "start_s": slices.edges[position] / NS_PER_S,
        "end_s": slices.edges[position + 1] / NS_PER_S,
        "name": about["name"].to_numpy(),
        "module": about["module"].replace("", None).to_numpy(),
        "metric": slices.metric.name,
        "self": own,
        "share": slices.shares_in_slice(row, position),
    }
    return pd.DataFrame(columns).iloc[np.lexsort((-own, position))]
