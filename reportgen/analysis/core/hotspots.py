"""Where a metric goes: by function, module, source line and operation class."""

from collections.abc import Hashable
from typing import Literal

import numpy as np
import pandas as pd

from reportgen.analysis.core.call_tree import OPS
from reportgen.analysis.core.ownership import ownership
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.model.columns import Array, column, columns_of, distinct_with_inverse, sum_by
from reportgen.model.operations import Op
from reportgen.model.profile import SAMPLES, Metric, stored_metrics, unit_divisor
from reportgen.model.schema import NONE

Aggregate = Literal["sum", "mean", "min", "max"]
AGGREGATES: tuple[Aggregate, ...] = ("sum", "mean", "min", "max")


def concat_tables(parts: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def aggregate_values(
    analysis: RunAnalysis, track: Array, key: Array, values: Array
) -> tuple[Array, dict[str, Array]]:
    """The distinct keys, and for each the sum, mean, min and max over the workers.

    A worker without the key counts as 0. Of pooled ranks, min and max are NaN.
    """
    worker_of, everyone, _ = analysis.workers
    if len(everyone) == 1 and not analysis.run.is_pooled:
        sums = sum_by({"key": key, "value": values.astype(float, copy=False)}, "key")
        return sums["key"], dict.fromkeys(AGGREGATES, sums["value"])
    keys, code = distinct_with_inverse(key)
    pairs, pair = distinct_with_inverse(code * len(worker_of) + worker_of[track])
    each = np.bincount(pair, values)
    firsts = np.searchsorted(pairs // len(worker_of), np.arange(len(keys)))
    total = np.add.reduceat(each, firsts)
    if analysis.run.is_pooled:
        unknown = np.full(len(keys), np.nan)
        mean = total / analysis.run.rank_count
        return keys, {"sum": total, "mean": mean, "min": unknown, "max": unknown}
    on_all = np.diff(firsts, append=len(pairs)) == len(everyone)
    least, most = np.minimum.reduceat(each, firsts) * on_all, np.maximum.reduceat(each, firsts)
    return keys, {"sum": total, "mean": total / len(everyone), "min": least, "max": most}


def aggregate_column(
    analysis: RunAnalysis, rows: pd.DataFrame, key: Array, value: str
) -> pd.DataFrame:
    """The same for a column of a table with a `track`, indexed by key."""
    keys, values = aggregate_values(analysis, rows["track"].to_numpy(), key, rows[value].to_numpy())
    return pd.DataFrame(values, keys)


def stated_spreads(analysis: RunAnalysis, metric: Metric, key: Array, value: str) -> pd.DataFrame:
    """`min` and `max` over pooled ranks, by a key of call-tree nodes, where the input tells them.

    It states them of a call path's total. They hold for a key that has no other path, and for its
    self value if that path calls nothing.
    """
    tree, stored = analysis.tree, stored_metrics(analysis.run)
    rows = analysis.run["spreads"].to_pandas()
    rows = rows[rows["metric"] == (stored.index(metric) if metric in stored else NONE)]
    node = tree.node_of_stack[column(analysis.run["spreads"], "stack")[rows.index]]
    costs = tree.summed(metric, "total") > 0
    counts = costs & tree.outermost(key) if value == "total" else costs
    alone = np.bincount(key, counts)[key] == 1
    if value == "self":
        alone &= ~np.isin(np.arange(len(key)), tree.parent[costs])
    # Call sites on several lines of one function share a node.
    profile = analysis.run["profile"]
    stacks = np.unique(column(profile, "stack"))
    alone &= np.bincount(tree.node_of_stack[stacks], minlength=len(key)) <= 1
    known = (alone & counts)[node]
    spreads: pd.DataFrame = rows.loc[known, ["min", "max"]].set_axis(key[node[known]])
    return spreads[~spreads.index.duplicated(keep=False)] / unit_divisor(metric)


def _share(values: "pd.Series[float]", whole: float) -> "pd.Series[float]":
    return values / whole if whole else values * np.nan


def with_shares(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with `self_share` and `total_share`. Their `self` must add up to the whole."""
    whole = rows["self"].sum()
    return rows.assign(
        self_share=_share(rows["self"], whole), total_share=_share(rows["total"], whole)
    )


def has_costs(analysis: RunAnalysis) -> bool:
    """Whether any function has a value of the primary metric."""
    return bool(analysis.primary and analysis.by_function[analysis.primary]["self"].sum())


def _call_counts(values: pd.DataFrame) -> "pd.Series[int]":
    """Return call counts, null for a cost without calls, such as the rest of a rank's time."""
    calls = values["calls"]
    return calls.where((calls > 0) | (values["self"] == 0)).round().astype("Int64")


@cached_per_run
def function_operations(analysis: RunAnalysis) -> "pd.Series[str]":
    """Each function's class. One that only ever runs inside waits is a wait itself."""
    tree, ops = analysis.tree, analysis.functions["op"]
    waits = tree.is_of(Op.WAIT, Op.LOCK, Op.IDLE)
    only_waits = np.bincount(tree.function, ~waits, len(ops)) == 0
    nodes = np.flatnonzero((only_waits & ops.isin([Op.COMPUTE, Op.IO]).to_numpy())[tree.function])
    if not len(nodes):
        return ops
    ops = ops.copy()
    ops.iloc[tree.function[nodes]] = [OPS[op].value for op in tree.op[nodes]]
    return ops


def costliest_functions(
    analysis: RunAnalysis, metric: Metric, limit: int | None = None
) -> pd.DataFrame:
    """The first rows of the table `functions` for this metric."""
    values, rows = analysis.by_function[metric], analysis.by_thread[metric]
    whole, values = values["self"].sum(), values.iloc[:limit]
    function, values = values.index.to_numpy(), values.reset_index(drop=True)
    about = analysis.functions[["name", "module", "path", "line"]]
    about = about.assign(op=function_operations(analysis)).take(function).reset_index(drop=True)
    columns = {
        "name": about["name"],
        "module": about["module"].replace("", None),
        "metric": metric.name,
        "self": values["self"],
        "total": values["total"],
        "calls": _call_counts(values),
        "self_share": _share(values["self"], whole),
        "total_share": _share(values["total"], whole),
        "operation": about["op"],
        "path": about["path"].replace("", None),
        "line": about["line"].astype("Int64"),
        "owner": pd.Series(ownership(analysis).owners_of(function)),
    }
    for value in ("self", "total"):
        if len(analysis.threads) == 1 and not analysis.run.is_pooled:
            columns |= {f"{value}_{name}": values[value] for name in AGGREGATES[1:]}
            continue
        spread = aggregate_column(analysis, rows, rows["function"].to_numpy(), value)
        if analysis.run.is_pooled:
            spread.update(stated_spreads(analysis, metric, analysis.tree.function, value))
        spread = spread.take(spread.index.searchsorted(function)).reset_index(drop=True)
        columns |= {f"{value}_{name}": spread[name] for name in AGGREGATES[1:]}
    # Equal columns share their memory until one of them is changed.
    return pd.DataFrame(columns, copy=False)


def functions_table(analysis: RunAnalysis) -> pd.DataFrame:
    return concat_tables([costliest_functions(analysis, metric) for metric in analysis.metrics])


def modules_table(analysis: RunAnalysis) -> pd.DataFrame:
    tree = analysis.tree
    codes, names = pd.factorize(analysis.functions["module"])
    module = (codes := codes.astype(np.int32))[tree.function]
    counts_in_total = tree.outermost(module)
    parts = []
    for metric in analysis.metrics:
        rows = columns_of(analysis.by_function[metric][["self", "calls"]])
        rows = sum_by(rows | {"module": codes[analysis.by_function[metric].index]}, "module")
        sums = pd.DataFrame(rows, rows.pop("module")).sort_values(
            "self", ascending=False, kind="stable"
        )
        total = np.bincount(module, tree.summed(metric, "total") * counts_in_total, len(names))
        columns = {
            "module": pd.Series(names[sums.index], sums.index).replace("", None),
            "metric": metric.name,
            "self": sums["self"],
            "total": total[sums.index],
            "calls": _call_counts(sums),
        }
        parts.append(pd.DataFrame(columns))
    return concat_tables(parts)


def costs_by_thread(analysis: RunAnalysis, metric: Metric) -> pd.DataFrame:
    """The threads, the busiest first, each with its cost and its costliest function."""
    rows = analysis.by_thread[metric].sort_values("self", ascending=False, kind="stable")
    sums = rows.groupby("track")["self"].sum().sort_values(ascending=False, kind="stable")
    first = rows.drop_duplicates("track").set_index("track").loc[sums.index]
    return pd.DataFrame(
        {
            "thread": analysis.tracks["place"][sums.index],
            "self": sums,
            "self_share": _share(sums, sums.sum()),
            "function": first["function"].map(analysis.name_of),
            "function_self": first["self"],
        }
    )


def self_by_operation(analysis: RunAnalysis, metric: Metric) -> pd.DataFrame:
    """Self values by operation class, aggregated in all four ways."""
    rows = analysis.tree.values[metric]
    values = aggregate_column(analysis, rows, analysis.tree.op[rows["node"]], "self")
    values.index = pd.Index([OPS[op].value for op in values.index])
    return values[values["sum"] > 0].sort_values("sum", ascending=False, kind="stable")


def operations_table(analysis: RunAnalysis) -> pd.DataFrame:
    parts = []
    for metric in analysis.metrics:
        values = self_by_operation(analysis, metric).rename_axis("operation").add_prefix("self_")
        values.insert(0, "metric", metric.name)
        parts.append(values.rename(columns={"self_sum": "self"}).reset_index())
    return concat_tables(parts)


def lines_table(analysis: RunAnalysis) -> pd.DataFrame:
    run = analysis.run
    if run["frames"]["line"].null_count == len(run["frames"]):
        return pd.DataFrame()
    frames = run["frames"].select(["function", "file", "line"]).to_pandas()
    samples, stated = run["samples"].to_pandas(), run["profile"].to_pandas()
    stored = stored_metrics(run)
    parts = []
    for metric in analysis.metrics:
        own = samples[analysis.sample_rows(metric)]
        own["self"] = 1.0 if metric == SAMPLES else own["weight"]
        if metric in stored:
            own = pd.concat([own, stated[stated["metric"] == stored.index(metric)]])
        places = frames.iloc[column(run["stacks"], "frame")[own["stack"]]]
        places["self"] = own["self"].to_numpy() / unit_divisor(metric)
        sums = places.groupby(["function", "file", "line"])[["self"]].sum().reset_index()
        sums = sums.sort_values("self", ascending=False, kind="stable").astype({"line": "int64"})
        sums["function"] = analysis.functions["name"].iloc[sums["function"]].to_numpy()
        sums.insert(3, "metric", metric.name)
        parts.append(sums)
    return concat_tables(parts)


def self_by_thread(analysis: RunAnalysis, metric: Metric) -> "pd.Series[float]":
    """The sum of all self values on each of the run's threads, by track."""
    sums = analysis.by_thread[metric].groupby("track")["self"].sum()
    return sums.reindex(analysis.threads, fill_value=0)


def self_shares(analysis: RunAnalysis, metric: Metric) -> "pd.Series[float]":
    """Each function's share of all self values, the largest first."""
    costs = analysis.by_function[metric]["self"]
    return _share(costs, costs.sum())


def self_shares_by_host(
    analysis: RunAnalysis, metric: Metric
) -> "dict[Hashable, pd.Series[float]]":
    """The same on each host, by its name."""
    rows = analysis.by_thread[metric]
    shares: dict[Hashable, pd.Series[float]] = {}
    host = analysis.tracks["label"].reindex(analysis.tracks["host"].to_numpy()[rows["track"]])
    for name, own in rows.groupby(host.to_numpy()):
        costs = own.groupby("function")["self"].sum().sort_values(ascending=False, kind="stable")
        shares[name] = _share(costs, costs.sum())
    return shares
