"""Spans, samples and stated values, reduced to the one table that every function view reads."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from reportgen.model.columns import (
    Columns,
    column,
    constant,
    first_rows,
    joint_key,
    row_blocks,
    sum_groups,
    take_rows,
)
from reportgen.model.nesting import self_and_overlap
from reportgen.model.run import Run
from reportgen.model.schema import NONE, NS_PER_S
from reportgen.units import Unit


@dataclass(frozen=True)
class Metric:
    name: str
    unit: Unit
    sampled: bool


TIME = Metric("time", "s", sampled=False)
SAMPLES = Metric("samples", "count", sampled=True)
# What a script engine's sampler measures.
SCRIPT_TIME = Metric("cpu", "s", sampled=True)
# A key in `stated`, for a pooled run: the MPI time of the rank that has least.
MIN_MPI_TIME = "least_mpi_time_s"
_WAITING_TIME = re.compile(r"(?i)delay|off.?cpu.*|wait.?duration|lock.?(?:\w+.)?(?:wait|time)")
_MODIFIERS = re.compile(r"[:/]([ukhIGHpPSDW]+)$")
_UNITS: dict[str, Unit] = {"ns": "s", "bytes": "bytes", "count": "count"}


def is_waiting_time(metric: Metric) -> bool:
    """Whether it measures only the time in which threads were blocked."""
    return metric.unit == "s" and bool(_WAITING_TIME.fullmatch(metric.name))


def sampled_space(metric: Metric) -> Literal["user", "kernel"] | None:
    """The only one that an event counts in, by perf's modifiers. None for both."""
    letters = match[1] if (match := _MODIFIERS.search(metric.name)) else ""
    if ("u" in letters) == ("k" in letters):
        return None
    return "user" if "u" in letters else "kernel"


def stored_metrics(run: Run) -> list[Metric]:
    """The rows of the run's metrics table, in the units that reports show."""
    rows = run["metrics"].to_pylist()
    timed = {row["name"] for row in rows if row["unit"] == "ns"}
    for row in rows:
        # Merged recordings may know an event's periods in one file and not in another.
        if row["unit"] != "ns" and row["name"] in timed:
            row["name"] += " (count)"
    return [Metric(row["name"], _UNITS[row["unit"]], row["sampled"]) for row in rows]


def unit_divisor(metric: Metric) -> float:
    """From a stored value to one in the metric's unit."""
    return NS_PER_S if metric.unit == "s" else 1.0


def _span_rows(run: Run) -> Iterator[Columns]:
    spans = run["spans"]
    values = {name: column(spans, name) for name in ("track", "stack")}
    values["self"], values["overlap"] = self_and_overlap(spans)
    values["calls"] = constant(1, len(spans))
    for block in row_blocks(len(spans)):
        rows = {name: own[block] for name, own in values.items()}
        yield take_rows(rows, rows["stack"] != NONE)
    if run.parts:
        yield _folded_rows(run)


def _folded_rows(run: Run) -> Columns:
    """Rows that move the time of folded spans from their callers' self time to their own."""
    track, stack, count, total = (
        column(run["folds"], name) for name in ("track", "stack", "count", "total")
    )
    own = take_rows({"track": track, "stack": stack, "self": total, "calls": count}, stack != NONE)
    caller = column(run["stacks"], "parent")[own["stack"]]
    callers = own | {"stack": caller, "self": -own["self"], "calls": own["calls"] * 0}
    callers = take_rows(callers, caller != NONE)
    return {name: np.append(own[name], callers[name]) for name in own}


def _stored_rows(run: Run) -> Iterator[Columns]:
    """With a `metric`: the samples, the stated values, and those counted in spans."""
    samples, stated, counted = run["samples"], run["profile"], run["span_values"]
    keys = ("track", "stack", "metric")
    yield {name: column(samples, name) for name in keys} | {"self": column(samples, "weight")}
    has_calls = stated["calls"].null_count < len(stated)
    yield {name: column(stated, name) for name in (*keys, "self", *["calls"] * has_calls)}
    rows = {name: column(counted, name) for name in ("metric", "self")}
    rows |= {name: column(run["spans"], name)[column(counted, "span")] for name in keys[:2]}
    yield take_rows(rows, rows["stack"] != NONE)


def _metric_rows(run: Run) -> Iterator[tuple[Metric, Columns]]:
    yield from ((TIME, rows) for rows in _span_rows(run))
    samples, *others = _stored_rows(run)
    for number, metric in enumerate(stored_metrics(run)):
        for rows in others if metric == SAMPLES else (samples, *others):
            own = {name: values for name, values in rows.items() if name != "metric"}
            is_own = rows["metric"] == number
            yield metric, own if is_own.all() else take_rows(own, is_own)
    ones = constant(1.0, len(run["samples"]))
    yield SAMPLES, {"track": samples["track"], "stack": samples["stack"], "self": ones}


def _sum_by_path(rows: Columns) -> Columns:
    group = pd.factorize(joint_key(rows["track"], rows["stack"]))[0]
    count = len(firsts := first_rows(group))
    absent = {"calls": constant(np.nan, count), "overlap": constant(0, count)}
    if count == len(group):
        return absent | rows
    return absent | {
        name: values[firsts] if name in ("track", "stack") else sum_groups(group, values, count)
        for name, values in rows.items()
    }


def reduce_profile(run: Run) -> dict[Metric, Columns]:
    """Per metric: `self`, `calls` and `overlap` by `track` and `stack`, as the model stores them.

    `overlap` is the part of a path's duration that went to spans which overlap it. A path may have
    several rows, which add up.
    """
    parts: dict[Metric, list[Columns]] = {}
    for metric, rows in _metric_rows(run):
        if len(rows["stack"]):
            parts.setdefault(metric, []).append(_sum_by_path(rows))
    return {
        metric: {name: np.concatenate([one[name] for one in own]) for name in own[0]}
        if own[1:]
        else own[0]
        for metric, own in parts.items()
    }
