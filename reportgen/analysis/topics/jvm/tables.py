"""Pauses by their cause, waits by the line that waited, and allocations by class."""

import numpy as np
import pandas as pd

from reportgen.analysis.core.activity import bin_edges
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.memory.sites import allocation_sites
from reportgen.model.columns import Array, column, follow
from reportgen.model.intervals import time_per_bin, union
from reportgen.model.nesting import span_bounds
from reportgen.model.operations import WAITING_OPS
from reportgen.model.runtimes import RuntimeRole, role_of
from reportgen.model.schema import NONE, NS_PER_S
from reportgen.model.schema.jvm import HEAP_AFTER_COLLECTION, HEAP_COUNTER, HEAP_USED, StallKind

LOCK_KINDS = (StallKind.MONITOR, StallKind.LOCK)
# The kind of any wait of a pool's thread for its next task, also for the lock of the pool's queue.
IDLE = "idle"
UNKNOWN = "unknown"
_BINS = 50


def _is_idle_stack(analysis: RunAnalysis) -> Array:
    tree, names = analysis.tree, analysis.functions["name"]
    waits = analysis.run.functions_of(*WAITING_OPS)
    is_idle = np.zeros(len(names), bool)
    is_idle[waits] = [role_of(name) == RuntimeRole.IDLE_WORKER for name in names[waits]]
    result: Array = tree.with_callees(is_idle[tree.function])[tree.node_of_stack]
    return result


@cached_per_run
def stalls(analysis: RunAnalysis) -> pd.DataFrame:
    """The model's rows with `start`, `end`, `time_s`, `process`, and the waiting line's `site`."""
    rows: pd.DataFrame = analysis.run["stalls"].to_pandas()
    span, stack = rows["span"].to_numpy(), rows["stack"].to_numpy()
    start, end = (times[span] for times in span_bounds(analysis.run["spans"]))
    return rows.fillna({"subject": UNKNOWN, "cause": UNKNOWN}).assign(
        start=start,
        end=end,
        time_s=(end - start) / NS_PER_S,
        process=analysis.tracks["process"].to_numpy()[rows["track"]],
        site=allocation_sites(analysis).of_stack[stack],
        kind=rows["kind"].mask(follow(stack, _is_idle_stack(analysis), False), IDLE),
    )


def stalls_of(analysis: RunAnalysis, *kinds: str) -> pd.DataFrame:
    rows = stalls(analysis)
    return rows[rows["kind"].isin(kinds)]


def covered_intervals(rows: pd.DataFrame) -> tuple[Array, Array]:
    return union(rows["start"].to_numpy(), rows["end"].to_numpy())


def covered_s(rows: pd.DataFrame) -> float:
    """The time in which at least one of these stalls went on."""
    start, end = covered_intervals(rows)
    return float((end - start).sum()) / NS_PER_S


def of_worst_process(rows: pd.DataFrame) -> pd.DataFrame:
    """JVMs run side by side, so their pauses do not add up to a share of the run."""
    if rows.empty:
        return rows
    return rows[rows["process"] == rows.groupby("process")["time_s"].sum().idxmax()]


def pauses_table(analysis: RunAnalysis) -> pd.DataFrame:
    groups = stalls_of(analysis, StallKind.PAUSE).groupby(["subject", "cause"])["time_s"]
    table = groups.agg(pauses="size", pause_s="sum", mean_s="mean", max_s="max").reset_index()
    table = table.rename(columns={"subject": "collector"})
    return table.sort_values("pause_s", ascending=False, kind="stable")


def _waits_by_line(analysis: RunAnalysis, rows: pd.DataFrame) -> pd.DataFrame:
    sums = rows.groupby(["site", "kind", "subject"]).agg(
        waits=("time_s", "size"),
        threads=("track", "nunique"),
        wait_s=("time_s", "sum"),
        max_s=("time_s", "max"),
    )
    table = sums.reset_index().join(allocation_sites(analysis).places, on="site")
    table["class"] = table["subject"].where(table["subject"] != UNKNOWN)
    table = table[["name", "file", "line", "kind", "class", *sums.columns]]
    return table.sort_values("wait_s", ascending=False, kind="stable")


def lock_waits_table(analysis: RunAnalysis) -> pd.DataFrame:
    return _waits_by_line(analysis, stalls_of(analysis, *LOCK_KINDS))


def other_waits_table(analysis: RunAnalysis) -> pd.DataFrame:
    """Idle threads come last, however many they are."""
    rows = stalls(analysis)
    table = _waits_by_line(analysis, rows[~rows["kind"].isin([StallKind.PAUSE, *LOCK_KINDS])])
    return table.iloc[np.argsort((table["kind"] == IDLE).to_numpy(), kind="stable")]


@cached_per_run
def allocations(analysis: RunAnalysis) -> pd.DataFrame:
    """Bytes by `process`, `site` and `class`."""
    samples = analysis.run["object_samples"]
    rows = pd.DataFrame(
        {
            "process": analysis.tracks["process"].to_numpy()[column(samples, "track")],
            "site": allocation_sites(analysis).of_stack[column(samples, "stack")],
            "class": samples["class"].fill_null(UNKNOWN).to_pandas(),
            "total_bytes": column(samples, "total_bytes").astype(float),
        }
    )
    return rows.groupby(["process", "site", "class"]).sum().reset_index()


def classes_table(analysis: RunAnalysis) -> pd.DataFrame:
    """With the function that allocates most of each."""
    rows = allocations(analysis).sort_values("total_bytes", ascending=False, kind="stable")
    rows = rows.assign(function=allocation_sites(analysis).places["name"].to_numpy()[rows["site"]])
    table = rows.groupby("class").agg({"total_bytes": "sum", "function": "first"})
    table.insert(1, "share", table["total_bytes"] / (table["total_bytes"].sum() or np.nan))
    table["total_bytes"] = table["total_bytes"].clip(upper=2.0**62).astype(np.int64)
    return table.reset_index(names="name").sort_values(
        "total_bytes", ascending=False, kind="stable"
    )


@cached_per_run
def native_table(analysis: RunAnalysis) -> pd.DataFrame:
    """Samples by the native method and the function that called it."""
    stack = column(analysis.run["native_samples"], "stack")
    tree, sites = analysis.tree, allocation_sites(analysis)
    rows = pd.DataFrame(
        {
            "name": analysis.functions["name"].to_numpy()[analysis.run.stack_functions[stack]],
            "caller": sites.places["name"].to_numpy()[sites.of_stack[stack]],
            "waiting": tree.is_of(*WAITING_OPS)[tree.node_of_stack[stack]],
        }
    )
    table = rows.groupby(list(rows)).size().reset_index(name="samples")
    return table.sort_values(["waiting", "samples"], ascending=[True, False], kind="stable")


@cached_per_run
def heap_readings(analysis: RunAnalysis) -> pd.DataFrame:
    rows: pd.DataFrame = analysis.run["counters"].to_pandas()
    return rows[rows["name"] == HEAP_COUNTER].sort_values("time", kind="stable")


def heap_after_collections(analysis: RunAnalysis, process: int) -> "pd.Series[float]":
    rows = heap_readings(analysis)
    return rows.loc[(rows["track"] == process) & (rows["series"] == HEAP_AFTER_COLLECTION), "value"]


def heap_over_time(analysis: RunAnalysis) -> tuple[Array, Array, Array] | None:
    """Edges in seconds, and by bin the bytes that the latest collection left and that it freed."""
    rows, edges = heap_readings(analysis), bin_edges(analysis.run, _BINS)
    if rows.empty or edges is None:
        return None
    rows = rows[rows["track"] == rows["track"].iat[int(rows["value"].argmax())]]
    used, after = (rows[rows["series"] == one] for one in (HEAP_USED, HEAP_AFTER_COLLECTION))
    if after.empty:
        return None
    latest = np.searchsorted(after["time"], edges[1:], "right") - 1
    before = np.searchsorted(used["time"], after["time"]) - 1
    kept = after["value"].to_numpy()
    freed = (follow(before, used["value"].to_numpy(), 0) - kept).clip(0)
    known = int((latest == NONE).sum())
    return edges[known:] / NS_PER_S, kept[latest[known:]], freed[latest[known:]]


def share_over_time(analysis: RunAnalysis, rows: pd.DataFrame) -> tuple[Array, Array] | None:
    """Edges in seconds, and the share of the time between them in which a stall went on."""
    if rows.empty or (edges := bin_edges(analysis.run, _BINS)) is None:
        return None
    return edges / NS_PER_S, time_per_bin(*covered_intervals(rows), edges) / np.diff(edges)
