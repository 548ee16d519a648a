"""Where a metric goes: by function, module, source line and operation class."""

from typing import Literal

import numpy as np
import pandas as pd

from reportgen.analysis.analysed import Analysed, shared
from reportgen.analysis.calltree import OPS
from reportgen.model.columns import Array, column, distinct
from reportgen.model.operations import Op
from reportgen.model.profile import SAMPLES, Metric, divisor, stored_metrics
from reportgen.model.schema import NONE

Aggregate = Literal["sum", "mean", "min", "max"]
AGGREGATES: tuple[Aggregate, ...] = ("sum", "mean", "min", "max")


def stacked(parts: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def aggregate_values(
    analysed: Analysed, track: Array, key: Array, values: Array
) -> tuple[Array, dict[str, Array]]:
    """The distinct keys, and for each the sum, mean, min and max over the workers.

    A worker without the key counts as 0. Of pooled ranks, min and max are NaN.
    """
    worker_of, everyone, _ = analysed.workers
    keys, code = distinct(key)
    pairs, pair = distinct(code * len(worker_of) + worker_of[track])
    each = np.bincount(pair, values)
    firsts = np.searchsorted(pairs // len(worker_of), np.arange(len(keys)))
    total = np.add.reduceat(each, firsts)
    if analysed.run.is_pooled:
        unknown = np.full(len(keys), np.nan)
        mean = total / analysed.run.rank_count
        return keys, {"sum": total, "mean": mean, "min": unknown, "max": unknown}
    on_all = np.diff(firsts, append=len(pairs)) == len(everyone)
    least, most = np.minimum.reduceat(each, firsts) * on_all, np.maximum.reduceat(each, firsts)
    return keys, {"sum": total, "mean": total / len(everyone), "min": least, "max": most}


def aggregated(analysed: Analysed, rows: pd.DataFrame, key: Array, value: str) -> pd.DataFrame:
    """The same for a column of a table with a `track`, indexed by key."""
    keys, values = aggregate_values(analysed, rows["track"].to_numpy(), key, rows[value].to_numpy())
    return pd.DataFrame(values, keys)


def stated_spreads(analysed: Analysed, metric: Metric, key: Array, value: str) -> pd.DataFrame:
    """`min` and `max` over pooled ranks, by a key of call-tree nodes, where the input tells them.

    It states them of a call path's total. They hold for a key that has no other path, and for its
    self value if that path calls nothing.
    """
    tree, stored = analysed.tree, stored_metrics(analysed.run)
    rows = analysed.run["spreads"].to_pandas()
    rows = rows[rows["metric"] == (stored.index(metric) if metric in stored else NONE)]
    node = tree.node_of_stack[column(analysed.run["spreads"], "stack")[rows.index]]
    costs = tree.summed(metric, "total") > 0
    counts = costs & tree.outermost(key) if value == "total" else costs
    alone = np.bincount(key, counts)[key] == 1
    if value == "self":
        alone &= ~np.isin(np.arange(len(key)), tree.parent[costs])
    # Call sites on several lines of one function share a node.
    profile = analysed.run["profile"]
    stacks = np.unique(column(profile, "stack"))
    alone &= np.bincount(tree.node_of_stack[stacks], minlength=len(key)) <= 1
    known = (alone & counts)[node]
    spreads: pd.DataFrame = rows.loc[known, ["min", "max"]].set_axis(key[node[known]])
    return spreads[~spreads.index.duplicated(keep=False)] / divisor(metric)


def _share(values: "pd.Series[float]", whole: float) -> "pd.Series[float]":
    return values / whole if whole else values * np.nan


def _calls(values: pd.DataFrame) -> "pd.Series[int]":
    """What has a cost but no calls, such as the rest of a rank's time, was not counted."""
    calls = values["calls"]
    return calls.where((calls > 0) | (values["self"] == 0)).round().astype("Int64")


@shared
def function_operations(analysed: Analysed) -> "pd.Series[str]":
    """Each function's class. One that only ever runs inside waits is a wait itself."""
    tree, ops = analysed.tree, analysed.functions["op"]
    waits = tree.is_of(Op.WAIT, Op.LOCK, Op.IDLE)
    only_waits = np.bincount(tree.function, ~waits, len(ops)) == 0
    nodes = np.flatnonzero((only_waits & ops.isin([Op.COMPUTE, Op.IO]).to_numpy())[tree.function])
    ops = ops.copy()
    ops.iloc[tree.function[nodes]] = [OPS[op].value for op in tree.op[nodes]]
    return ops


def functions_table(analysed: Analysed) -> pd.DataFrame:
    parts, operations = [], function_operations(analysed)
    for metric in analysed.metrics:
        values, rows = analysed.by_function[metric], analysed.by_thread[metric]
        about = analysed.functions.loc[values.index]
        whole = values["self"].sum()
        columns = {
            "name": about["name"],
            "module": about["module"].replace("", None),
            "metric": metric.name,
            "self": values["self"],
            "total": values["total"],
            "calls": _calls(values),
            "self_share": _share(values["self"], whole),
            "total_share": _share(values["total"], whole),
            "operation": operations.loc[values.index],
            "path": about["path"].replace("", None),
            "line": about["line"].astype("Int64"),
        }
        for value in ("self", "total"):
            spread = aggregated(analysed, rows, rows["function"].to_numpy(), value).loc[
                values.index
            ]
            if analysed.run.is_pooled:
                spread.update(stated_spreads(analysed, metric, analysed.tree.function, value))
            columns |= {f"{value}_{name}": spread[name] for name in AGGREGATES[1:]}
        parts.append(pd.DataFrame(columns))
    return stacked(parts)


def modules_table(analysed: Analysed) -> pd.DataFrame:
    tree = analysed.tree
    codes, names = pd.factorize(analysed.functions["module"])
    module = codes[tree.function]
    counts_in_total = tree.outermost(module)
    parts = []
    for metric in analysed.metrics:
        by_function = analysed.by_function[metric]
        sums = by_function.groupby(codes[by_function.index])[["self", "calls"]].sum(min_count=1)
        sums = sums.sort_values("self", ascending=False, kind="stable")
        total = np.bincount(module, tree.summed(metric, "total") * counts_in_total, len(names))
        columns = {
            "module": pd.Series(names[sums.index], sums.index).replace("", None),
            "metric": metric.name,
            "self": sums["self"],
            "total": total[sums.index],
            "calls": _calls(sums),
        }
        parts.append(pd.DataFrame(columns))
    return stacked(parts)


def by_operation(analysed: Analysed, metric: Metric) -> pd.DataFrame:
    """Self values by operation class, aggregated in all four ways."""
    rows = analysed.tree.values[metric]
    values = aggregated(analysed, rows, analysed.tree.op[rows["node"]], "self")
    values.index = pd.Index([OPS[op].value for op in values.index])
    return values[values["sum"] > 0].sort_values("sum", ascending=False, kind="stable")


def operations_table(analysed: Analysed) -> pd.DataFrame:
    parts = []
    for metric in analysed.metrics:
        values = by_operation(analysed, metric).rename_axis("operation").add_prefix("self_")
        values.insert(0, "metric", metric.name)
        parts.append(values.rename(columns={"self_sum": "self"}).reset_index())
    return stacked(parts)


def lines_table(analysed: Analysed) -> pd.DataFrame:
    run = analysed.run
    if run["frames"]["line"].null_count == len(run["frames"]):
        return pd.DataFrame()
    frames = run["frames"].select(["function", "file", "line"]).to_pandas()
    samples, stated = run["samples"].to_pandas(), run["profile"].to_pandas()
    stored = stored_metrics(run)
    parts = []
    for metric in analysed.metrics:
        own = samples[analysed.sample_rows(metric)]
        own["self"] = 1.0 if metric == SAMPLES else own["weight"]
        if metric in stored:
            own = pd.concat([own, stated[stated["metric"] == stored.index(metric)]])
        places = frames.iloc[column(run["stacks"], "frame")[own["stack"]]]
        places["self"] = own["self"].to_numpy() / divisor(metric)
        sums = places.groupby(["function", "file", "line"])[["self"]].sum().reset_index()
        sums = sums.sort_values("self", ascending=False, kind="stable").astype({"line": "int64"})
        sums["function"] = analysed.functions["name"].to_numpy()[sums["function"]]
        sums.insert(3, "metric", metric.name)
        parts.append(sums)
    return stacked(parts)
