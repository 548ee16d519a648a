"""The outermost MPI, UPC and SHMEM calls of every kind of input, by thread and call path."""

import re

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run, is_clock_like
from reportgen.model.columns import Array, follow
from reportgen.model.mpi_names import mpi_function
from reportgen.model.operations import MPI_OPS, PGAS_OPS, Op
from reportgen.model.profile import Metric, stored_metrics, unit_divisor
from reportgen.model.schema import NONE
from reportgen.model.unrecorded import unrecorded_ops

_NEVER_BLOCKS = re.compile(r"MPI_(?:I\w+|\w+_init|Start\w*|Test\w*|Win_test)")
_CAN_BLOCK = (Op.MPI_POINT_TO_POINT, Op.MPI_COLLECTIVE, Op.MPI_SYNC, Op.PGAS_BARRIER)
_STARTUP = re.compile(r"MPI_(?:Init(?:_thread)?|Finalize|Session_init|Session_finalize)")
_PUTS = re.compile(r"MPI_R?(?:put|accumulate)", re.IGNORECASE)
# Open MPI with its plug-ins, and MPICH with the libraries that derive from it.
_MPI_LIBRARY = re.compile(r"lib(?:mpi(?:ch|fort|_\w+)?|open-pal|open-rte)[.-]|mca_\w+\.so")
# With more of the MPI time in calls that are not known, no class's time is.
_MAX_UNNAMED_SHARE = 0.1
CLASS_TIMES = {
    "point_to_point_s": (Op.MPI_POINT_TO_POINT,),
    "collective_s": (Op.MPI_COLLECTIVE,),
    "one_sided_s": (Op.MPI_ONE_SIDED, Op.GET, Op.PUT),
    "sync_s": (Op.MPI_SYNC, Op.PGAS_BARRIER),
    "single_io_s": (Op.MPI_SINGLE_IO,),
    "collective_io_s": (Op.MPI_COLLECTIVE_IO,),
}
# The sums that a call's time can count towards.
PARTS = ("mpi_time_s", *CLASS_TIMES, "put_s", "get_s", "blocking_s", "startup_s")


def standard_name(name: str) -> str:
    """One spelling for `PMPI_Send`, `mpi_send_` and `MPI_SEND()`."""
    function = mpi_function(name, "MPI")
    return f"MPI_{function.capitalize()}" if function else name


def _classify_call(name: str, op: str) -> tuple[object, ...]:
    if op in MPI_OPS:
        name = standard_name(name)
    counts = {part: op in ops for part, ops in CLASS_TIMES.items()}
    puts = op == Op.PUT or bool(_PUTS.match(name))
    counts |= {
        "mpi_time_s": op in MPI_OPS,
        "put_s": counts["one_sided_s"] and puts,
        "get_s": counts["one_sided_s"] and not puts,
        "blocking_s": op in _CAN_BLOCK and not _NEVER_BLOCKS.fullmatch(name),
        "startup_s": bool(_STARTUP.fullmatch(name)),
    }
    return (name, str(op), *(counts[part] for part in PARTS))


@cached_per_run
def call_functions(analysis: RunAnalysis) -> pd.DataFrame:
    """By function: its standard `name`, its `op`, and whether it counts towards each of PARTS."""
    functions = analysis.functions
    calls = functions[functions["op"].isin(MPI_OPS | PGAS_OPS)]
    rows = list(map(_classify_call, calls["name"], calls["op"]))
    described = pd.DataFrame(rows, calls.index, ["name", "op", *PARTS])
    return described.astype(dict.fromkeys(PARTS, bool))


@cached_per_run
def enclosing_calls(analysis: RunAnalysis) -> Array:
    """For each node of the call tree, the outermost call that it is or lies in, or NONE."""
    tree = analysis.tree
    is_call = np.isin(tree.function, call_functions(analysis).index)
    enclosing = np.where(is_call, np.arange(len(is_call)), NONE)
    for nodes in tree.levels[1:]:
        above = enclosing[tree.parent[nodes]]
        enclosing[nodes] = np.where(above == NONE, enclosing[nodes], above)
    return enclosing


@cached_per_run
def unnamed_call_nodes(analysis: RunAnalysis) -> Array:
    """True for the nodes in or below the MPI library whose stacks broke off before the call."""
    tree = analysis.tree
    modules = analysis.functions["module"]
    libraries = [module for module in modules.unique() if _MPI_LIBRARY.match(module)]
    inside: Array = modules.isin(libraries).to_numpy()[tree.function]
    if not inside.any():
        return inside
    for nodes in tree.levels[1:]:
        inside[nodes] |= inside[tree.parent[nodes]]
    inside &= enclosing_calls(analysis) == NONE
    return inside


@cached_per_run
def unnamed_call_times(analysis: RunAnalysis) -> "pd.Series[float]":
    """By main thread, or thread with calls: the seconds sampled in `unnamed_call_nodes`."""
    metric = call_metric(analysis)
    if metric is None or not metric.sampled or metric not in analysis.tree.values:
        return pd.Series(np.empty(0))
    rows = analysis.tree.values[metric]
    rows = rows[unnamed_call_nodes(analysis)[rows["node"]]]
    rows = rows[rows["track"].isin([*analysis.main_threads, *call_paths(analysis)["track"]])]
    return rows.groupby("track")["self"].sum() * seconds_per_value(analysis)


@cached_per_run
def call_metric(analysis: RunAnalysis) -> Metric | None:
    """The most telling metric that stands for time and was measured in calls."""
    inside = enclosing_calls(analysis) != NONE
    for metric in filter(is_clock_like, analysis.metrics):
        if inside[analysis.tree.values[metric]["node"]].any():
            return metric
    return next(filter(is_clock_like, analysis.metrics or stored_metrics(analysis.run)), None)


def time_noun(analysis: RunAnalysis) -> str:
    """What the seconds of ranks and calls are, for a sentence. Samples may miss time off CPU."""
    metric = call_metric(analysis)
    if metric is None or not metric.sampled:
        return "time"
    return analysis.noun(metric) if metric.unit == "s" else "CPU time"


def seconds_per_value(analysis: RunAnalysis) -> float:
    """What one unit of the call metric is in seconds, or NaN."""
    metric = call_metric(analysis)
    if metric and metric.unit == "s":
        return 1.0
    return (analysis.seconds_per_unit if metric == analysis.primary else None) or np.nan


@cached_per_run
def stated_totals(analysis: RunAnalysis) -> pd.DataFrame:
    """`self` and `calls` by `track` and `function`, where call paths are only estimates."""
    totals: pd.DataFrame = analysis.run["totals"].to_pandas()
    metric, stored = call_metric(analysis), stored_metrics(analysis.run)
    if metric is None or metric not in stored:
        return totals.iloc[:0]
    totals["self"] /= unit_divisor(metric)
    return totals[totals["metric"] == stored.index(metric)]


def _measured_calls(analysis: RunAnalysis) -> pd.DataFrame:
    tree, metric = analysis.tree, call_metric(analysis)
    if metric is None or metric not in tree.values:
        whole = dict.fromkeys(("track", "node", "function"), np.empty(0, np.int64))
        return pd.DataFrame(whole | dict.fromkeys(("total", "calls"), np.empty(0)))
    node = tree.values[metric]["node"].to_numpy()
    rows: pd.DataFrame = tree.values[metric].assign(function=tree.function[node])
    return rows.iloc[np.flatnonzero(enclosing_calls(analysis)[node] == node)].drop(columns="self")


def _apply_stated_totals(measured: pd.DataFrame, stated: pd.DataFrame) -> pd.DataFrame:
    """Stated self times, in which nested calls count once, spread over the estimated paths."""
    keys = ["track", "function"]
    rows = stated.groupby(keys)[["self", "calls"]].sum(min_count=1).reset_index()
    rows = rows.merge(measured, how="left", on=keys, suffixes=("_stated", ""))
    groups = rows.groupby(keys)
    evenly = 1 / groups["track"].transform("size")
    of_time = (rows["total"] / groups["total"].transform("sum")).fillna(evenly)
    of_calls = (rows["calls"] / groups["calls"].transform("sum")).fillna(of_time)
    rows = rows[keys].assign(
        node=rows["node"].fillna(NONE).astype(np.int64),
        total=rows["self"] * of_time,
        calls=rows["calls_stated"] * of_calls,
    )
    return pd.concat([measured[~measured["track"].isin(stated["track"])], rows], ignore_index=True)


@cached_per_run
def call_paths(analysis: RunAnalysis) -> pd.DataFrame:
    """A row per `track` and `node`: `process`, `function`, `caller`, `time_s` and `calls`.

    A call inside another is part of the outer one. `node` and `caller` may be NONE.
    """
    tree, rows, stated = analysis.tree, _measured_calls(analysis), stated_totals(analysis)
    stated = stated[stated["function"].isin(call_functions(analysis).index)]
    if len(stated):
        rows = _apply_stated_totals(rows, stated)
    rows = rows.assign(
        process=analysis.tracks["process"].to_numpy()[rows["track"]],
        caller=follow(follow(rows["node"].to_numpy(), tree.parent), tree.function),
        time_s=rows["total"] * seconds_per_value(analysis),
    )
    return rows.drop(columns="total").reset_index(drop=True)


def time_by_part(analysis: RunAnalysis, calls: pd.DataFrame) -> pd.DataFrame:
    """The `time_s` of rows with a `function`, under each of PARTS that it counts towards."""
    counts = call_functions(analysis).loc[calls["function"], list(PARTS)].to_numpy()
    times = pd.DataFrame(counts * calls["time_s"].to_numpy()[:, None], calls.index, list(PARTS))
    times[_unrecorded_parts(analysis)] = np.nan
    return times


@cached_per_run
def _unrecorded_parts(analysis: RunAnalysis) -> list[str]:
    """The classes that the recording leaves out. A call of one shows that it does not."""
    left_out, functions = unrecorded_ops(analysis.run), call_functions(analysis)
    called = functions.loc[call_paths(analysis)["function"].unique()]
    parts = [
        part for part, ops in CLASS_TIMES.items() if ops[0] in left_out and not called[part].any()
    ]
    return [*parts, "put_s", "get_s"] if "one_sided_s" in parts else parts


def knows_classes(analysis: RunAnalysis) -> bool:
    """Whether nearly all of the MPI time is in calls that are known by name."""
    unnamed = unnamed_call_times(analysis).sum()
    return not unnamed > _MAX_UNNAMED_SHARE * (unnamed + call_paths(analysis)["time_s"].sum())
