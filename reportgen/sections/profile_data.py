"""The call tree and function values as the viewer reads them (see static/js/types.d.ts)."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis.analysed import Analysed, shared
from reportgen.analysis.loops import in_loops, zero_where_known
from reportgen.model.columns import Array, follow
from reportgen.model.profile import Metric
from reportgen.model.trees import renumber, subtree_sums
from reportgen.sections.context import Context
from reportgen.units import compact

# Rows for each metric. The page stays quick; JSON and CSV output hold everything.
MOST_PATH_ROWS = 60_000
MOST_FUNCTION_ROWS = 60_000
_LONGEST_LABEL = 90


def _largest(size: Array, rows_each: Array, most_rows: int) -> Array:
    """True for the largest items, as many as have `most_rows` rows between them."""
    order = np.argsort(-size, kind="stable")
    keep = np.zeros(len(size), bool)
    keep[order[np.cumsum(rows_each[order]) <= most_rows]] = True
    result: Array = keep & (rows_each > 0)
    return result


@shared
def kept_items(analysed: Analysed) -> tuple[Array, Array, int]:
    """The nodes and functions that the page gets, and how many call paths it does not."""
    tree, count = analysed.tree, len(analysed.functions)
    nodes, measured = np.zeros(len(tree.parent), bool), np.zeros(len(tree.parent), bool)
    functions = np.zeros(count, bool)
    for metric in analysed.metrics:
        rows_each = np.bincount(tree.values[metric]["node"], minlength=len(nodes))
        measured |= rows_each > 0
        nodes |= _largest(
            subtree_sums(tree.parent, tree.summed(metric, "self")), rows_each, MOST_PATH_ROWS
        )
        rows = analysed.by_thread[metric]
        sizes = np.bincount(rows["function"], rows["total"], count)
        functions |= _largest(
            sizes, np.bincount(rows["function"], minlength=count), MOST_FUNCTION_ROWS
        )
    functions[tree.function[nodes]] = True
    return nodes, functions, int((measured & ~nodes).sum())


def _columns(rows: pd.DataFrame, key: str, kept: Array, threads: Array) -> dict[str, Any]:
    rows = rows[kept[rows[key]]]
    return {
        "thread": np.searchsorted(threads, rows["track"]).tolist(),
        "item": renumber(rows[key].to_numpy(), kept).tolist(),
        "self": rows["self"].round(9).tolist(),
        "total": rows["total"].round(9).tolist(),
        "calls": rows["calls"].fillna(0).round().astype(np.int64).tolist()
        if rows["calls"].notna().any()
        else None,
        **(
            {"inLoop": rows["in_loop"].round(9).replace(np.nan, None).tolist()}
            if "in_loop" in rows
            else {}
        ),
    }


def _flat_rows(analysed: Analysed, metric: Metric) -> pd.DataFrame:
    rows, keys = analysed.by_thread[metric], ["track", "function"]
    if metric not in in_loops(analysed):
        return rows
    inside = in_loops(analysed)[metric].groupby(keys)["in_loop"].sum()
    rows = rows.join(inside, keys)
    known = zero_where_known(analysed, rows["in_loop"].to_numpy(), rows["function"].to_numpy())
    return rows.assign(in_loop=known)


def _regions(context: Context) -> dict[str, Any] | None:
    if not context.analysed.has_openmp:
        return None
    from reportgen.sections.openmp.hotspots import region_data

    return region_data(context)


def function_data(context: Context, functions: pd.DataFrame) -> dict[str, Any]:
    names, modules = functions["name"].tolist(), functions["module"].tolist()
    return {
        "functions": {
            "id": functions.index.tolist(),
            "name": names,
            "label": [
                label if (label := compact(name, _LONGEST_LABEL)) != name else "" for name in names
            ],
            "module": modules,
            "path": functions["path"].tolist(),
            "line": functions["line"].fillna(0).astype(int).tolist(),
            "colour": list(map(context.colours.box, names, modules)),
        },
        "moduleColours": [
            [module, context.colours.module(module)] for module in dict.fromkeys(modules)
        ],
    }


def thread_data(analysed: Analysed, tracks: Array) -> dict[str, Any]:
    threads, labels = analysed.tracks.loc[tracks], analysed.tracks["label"].to_numpy(object)
    return {
        "track": threads.index.tolist(),
        "label": threads["place"].tolist(),
        "process": follow(threads["process"].to_numpy(), labels, "").tolist(),
        "host": follow(threads["host"].to_numpy(), labels, "").tolist(),
    }


def profile_data(context: Context) -> dict[str, Any]:
    analysed = context.analysed
    tree = analysed.tree
    nodes, kept, left_out = kept_items(analysed)
    return {
        **function_data(context, analysed.functions[kept]),
        "threads": thread_data(analysed, analysed.threads),
        "nodes": {
            "parent": renumber(tree.parent, nodes)[nodes].tolist(),
            "function": renumber(tree.function[nodes], kept).tolist(),
        },
        "metrics": [
            {
                "name": metric.name,
                "unit": metric.unit,
                "wholeByThread": analysed.by_thread[metric]
                .groupby("track")["self"]
                .sum()
                .reindex(analysed.threads, fill_value=0)
                .tolist(),
                "paths": _columns(tree.values[metric], "node", nodes, analysed.threads),
                "flat": _columns(_flat_rows(analysed, metric), "function", kept, analysed.threads),
                "modules": context.table("modules", metric)
                .fillna({"module": ""})[["module", "total"]]
                .to_numpy()
                .tolist(),
            }
            for metric in analysed.metrics
        ],
        "regions": _regions(context),
        "pathsLeftOut": left_out,
        "functionsLeftOut": len(
            {f for rows in analysed.by_function.values() for f in rows.index[~kept[rows.index]]}
        ),
    }
