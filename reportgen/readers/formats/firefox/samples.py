"""Samples of the wall clock, weighed by the CPU time that their thread used."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from reportgen.limits import check_count
from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array
from reportgen.model.profile import SAMPLES
from reportgen.model.schema import NONE, Level
from reportgen.readers.common.json_document import as_dict
from reportgen.readers.common.weights import store_weights
from reportgen.readers.formats.firefox.stacks import Stack, StackTable
from reportgen.readers.formats.firefox.tables import (
    NS_PER_MS,
    as_numbers,
    as_text,
    column_of,
    times_of,
)

NS_PER_CPU_UNIT = {"ns": 1.0, "µs": 1e3, "μs": 1e3, "us": 1e3, "ms": 1e6}
_CYCLES = "variable CPU cycles"
# Weights that are no samples: the metric's name and unit, and the factor that leads to the unit.
_OTHER_WEIGHTS = {"tracing-ms": ("time", "ns", NS_PER_MS), "bytes": ("bytes", "bytes", 1.0)}
# Past this many samples, those of threads at rest are counted and stay one on the timeline.
_MAX_SPREAD_SAMPLES = 500_000
_FRACTIONS = "weight", "count", 1.0


class _Thread(NamedTuple):
    """Rows in the order of time. Each stands for `number` samples, of which it is the last."""

    track: int
    table: StackTable
    stacks: list[Stack]
    # Of each row, its position in `stacks`.
    stack: Array
    time: Array
    number: Array
    cpu: Array


class Samples:
    def __init__(self, builder: RunBuilder, interval_ns: float, cpu_unit: str) -> None:
        self._builder, self._interval, self._cpu_unit = builder, interval_ns, cpu_unit
        self._threads: list[_Thread] = []
        self._weights: dict[tuple[int, int, int], float] = defaultdict(float)

    def add(self, samples: object, track: int, table: StackTable, offset_ms: float) -> None:
        rows = column_of(samples, "stack")
        stacks, which = _distinct_stacks(rows, table)
        given = column_of(samples, "weight")
        weight = (
            as_numbers(column_of(samples, "weight", len(rows))) if given else np.ones(len(rows))
        )
        time = (times_of(samples, len(rows)) + offset_ms) * NS_PER_MS
        is_sound = (which != NONE) & (weight >= 0) & ~np.isnan(time)
        message = "Samples with a missing time, an unknown stack or a negative weight were skipped."
        self._builder.skipped(message, (~is_sound).sum(), len(rows))
        kept = np.flatnonzero(is_sound & (weight > 0))
        kind = _OTHER_WEIGHTS.get(as_text(as_dict(samples).get("weightType")))
        if kind or (weight[kept] % 1).any():
            name, unit, factor = kind or _FRACTIONS
            ids = [stacks[n].id for n in which[kept]]
            self.add_weights(name, unit, track, ids, (weight[kept] * factor).tolist())
        elif len(kept):
            kept = kept[np.argsort(time[kept], kind="stable")]
            cpu = as_numbers(column_of(samples, "threadCPUDelta", len(rows)))
            columns = (values[kept] for values in (which, time, weight, cpu))
            self._threads.append(_Thread(track, table, stacks, *columns))

    def add_weights(
        self, name: str, unit: str, track: int, stacks: list[int], weights: list[float]
    ) -> None:
        """Values of call paths that are no samples of time."""
        for stack, weight in zip(stacks, weights, strict=True):
            self._weights[track, stack, self._builder.metric(name, unit, sampled=False)] += weight

    def store(self) -> list[int]:
        """Returns the first and the last time, if there are samples."""
        builder, threads = self._builder, self._threads
        if not threads:
            store_weights(builder, self._weights)
            return []
        cpu = np.concatenate([one.cpu for one in threads])
        is_known = self._cpu_unit in (*NS_PER_CPU_UNIT, _CYCLES)
        has_cpu = bool(is_known and (cpu > 0).any() and (cpu >= 0).mean() >= 0.5)
        if has_cpu and sum(one.number.sum() for one in threads) > _MAX_SPREAD_SAMPLES:
            threads = list(map(self._count_resting_samples, threads))
        store_weights(builder, self._weights)
        check_count(sum((one.number - 1).sum() for one in threads), builder.source, "samples")
        parts = [self._columns(one, has_cpu) for one in threads]
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        builder.set_table("samples", **columns)
        if not has_cpu:
            message = "The profile states no CPU time, so its samples count waiting threads too."
            builder.note(Level.INFO, message)
        return [int(columns["time"].min()), int(columns["time"].max())]

    def _count_resting_samples(self, thread: _Thread) -> _Thread:
        rests = (thread.cpu == 0) & (thread.number > 1)
        stacks, which = np.unique(_charged_stacks(thread, thread.cpu)[rests], return_inverse=True)
        counts = np.bincount(which, thread.number[rests] - 1)
        for stack, count in zip(stacks.tolist(), counts.tolist(), strict=True):
            metric = self._builder.metric(SAMPLES.name, "count", sampled=True)
            self._weights[thread.track, stack, metric] += count
        return thread._replace(number=np.where(rests, 1, thread.number))

    def _columns(self, thread: _Thread, has_cpu: bool) -> dict[str, Array]:
        number = thread.number.astype(np.int64)
        cpu = thread.cpu if has_cpu else np.full(len(number), np.nan)
        metric, weight = self._weigh(cpu / number, has_cpu)
        # The samples that a row merges lie before it, back to the previous row at most.
        step = np.minimum(np.diff(thread.time, prepend=-np.inf) / number, self._interval)
        step[0] = min(step[0], max(thread.time[0], 0) / number[0])
        row = np.repeat(np.arange(len(number)), number)
        before = np.cumsum(number)[row] - 1 - np.arange(len(row))
        return {
            "track": np.full(len(row), thread.track, np.int32),
            "time": np.rint(thread.time[row] - before * step[row]).astype(np.int64),
            "stack": _charged_stacks(thread, cpu)[row],
            "metric": metric[row],
            "weight": weight[row],
        }

    def _weigh(self, cpu: Array, has_cpu: bool) -> tuple[Array, Array]:
        """The metric and the weight of each row's samples."""
        builder, is_stated = self._builder, cpu >= 0
        metric, weight = np.empty(len(cpu), np.int32), np.ones(len(cpu))
        if not has_cpu and self._interval:
            metric[:], weight[:] = builder.metric("wall", "ns", sampled=False), self._interval
            return metric, weight
        if not is_stated.all():
            metric[:] = builder.metric(SAMPLES.name, "count", sampled=True)
            message = "Samples that state no CPU time count as samples only."
            builder.note(Level.INFO, message, has_cpu * (~is_stated[1:]).sum())
        if is_stated.any():
            factor = NS_PER_CPU_UNIT.get(self._cpu_unit)
            name, unit = ("cpu", "ns") if factor else ("cycles", "count")
            metric[is_stated] = builder.metric(name, unit, sampled=True)
            weight[is_stated] = cpu[is_stated] * (factor or 1)
            if factor and self._interval and is_stated[0]:
                # The first reading may hold all that the thread used before the recording.
                weight[0] = min(weight[0], self._interval)
        return metric, weight


def _distinct_stacks(rows: list[Any], table: StackTable) -> tuple[list[Stack], Array]:
    """The stacks, and each row's position among them, or NONE for a stack that the file lacks."""
    rows = [row if row is None or type(row) is int else NONE for row in rows]
    found = {row: stack for row in dict.fromkeys(rows) if (stack := table.stack_at(row))}
    positions = {row: position for position, row in enumerate(found)}
    return list(found.values()), np.array([positions.get(row, NONE) for row in rows], np.int64)


def _charged_stacks(thread: _Thread, cpu: Array) -> Array:
    """A thread that did not run is idle, whatever its stack is called, unless that names a wait."""
    table, stacks = thread.table, thread.stacks
    ids, is_idle, is_wait, _ = (
        np.array(values)[thread.stack] for values in zip(*stacks, strict=True)
    )
    rests = np.where(is_idle, ~(cpu > 0), (cpu == 0) & ~is_wait)
    distinct, which = np.unique(ids[rests], return_inverse=True)
    below = [table.placeholder("(idle)", parent=id).id for id in distinct.tolist()]
    ids[rests] = np.array(below, np.int64)[which]
    if (has_run := is_idle & (cpu > 0)).any():
        # It ran and went back to sleep, so the stack says nothing of what used the time.
        ids[has_run] = table.placeholder("(between samples)").id
    result: Array = ids.astype(np.int32)
    return result
