"""Spans, samples and stated values, reduced to the one table that every function view reads."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.model.columns import Array, column, first_rows, joint_key, row_blocks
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
_UNITS: dict[str, Unit] = {"ns": "s", "bytes": "bytes", "count": "count"}


def is_waiting_time(metric: Metric) -> bool:
    """Whether it measures only the time in which threads were blocked."""
    return metric.unit == "s" and bool(_WAITING_TIME.fullmatch(metric.name))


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


def _folded_profile_rows(run: Run) -> pd.DataFrame:
    """Rows that move the time of folded spans from their callers' self time to their own."""
    track, stack, count, total = (
        column(run["folds"], name) for name in ("track", "stack", "count", "total")
    )
    own = pd.DataFrame({"track": track, "stack": stack, "self": total, "calls": count})
    own = own[stack != NONE]
    callers = own.assign(stack=column(run["stacks"], "parent")[own["stack"]], calls=0)
    callers["self"] *= -1
    rows: pd.DataFrame = pd.concat([own, callers[callers["stack"] != NONE]])
    return rows


def _sum_groups(rows: pd.DataFrame, group: Array, count: int) -> pd.DataFrame:
    if (rows.dtypes == np.int64).all():
        sums = {name: np.zeros(count, np.int64) for name in rows.columns}
        for name, total in sums.items():
            np.add.at(total, group, rows[name].to_numpy())
        return pd.DataFrame(sums, copy=False)
    # As categories, the groups are not hashed a second time.
    groups = pd.Categorical.from_codes(group, pd.RangeIndex(count), validate=False)
    return rows.groupby(pd.Index(groups), observed=False).sum(min_count=1).reset_index(drop=True)


def reduce_profile(run: Run) -> dict[Metric, pd.DataFrame]:
    """Per metric: `self`, `calls` and `overlap` by `track` and `stack`, as the model stores them.

    `overlap` is the part of a path's duration that went to spans which overlap it. A path may have
    several rows, which add up.
    """
    parts: dict[Metric, list[pd.DataFrame]] = {}

    def add(metric: Metric, rows: pd.DataFrame) -> None:
        if len(rows):
            track, stack = rows.pop("track").to_numpy(), rows.pop("stack").to_numpy()
            group = pd.factorize(joint_key(track, stack))[0]
            firsts = first_rows(group)
            sums = _sum_groups(rows, group, len(firsts))
            sums = sums.assign(track=track[firsts], stack=stack[firsts])
            parts.setdefault(metric, []).append(sums)

    spans = run["spans"]
    on_thread = column(spans, "stack") != NONE
    own, overlap = self_and_overlap(spans)
    values = {name: column(spans, name) for name in ("track", "stack")}
    values |= {"self": own, "overlap": overlap}
    for block in row_blocks(len(spans)):
        rows = {name: v[block][on_thread[block]] for name, v in values.items()}
        add(TIME, pd.DataFrame(rows, copy=False).assign(calls=1))
    if run.parts:
        add(TIME, _folded_profile_rows(run))

    samples = run["samples"].select(["track", "stack", "metric", "weight"]).to_pandas()
    samples = samples.rename(columns={"weight": "self"})
    stated = run["profile"].to_pandas()
    counted = run["span_values"].to_pandas()
    for name in ("track", "stack"):
        counted[name] = values[name][counted["span"]]
    counted = counted[counted["stack"] != NONE].drop(columns="span")
    for number, metric in enumerate(stored_metrics(run)):
        for rows in (samples, stated, counted):
            if not (rows is samples and metric == SAMPLES):
                add(metric, rows[rows["metric"] == number].drop(columns="metric"))
    add(SAMPLES, samples[["track", "stack"]].assign(weight=1.0).rename(columns={"weight": "self"}))

    columns = ["track", "stack", "self", "calls", "overlap"]
    return {
        metric: pd.concat(frames, ignore_index=True).reindex(columns=columns).fillna({"overlap": 0})
        for metric, frames in parts.items()
    }
