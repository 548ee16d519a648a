"""The call tree and function values as the viewer reads them (see static/js/types.d.ts)."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.analysis.core.folded_paths import (
    can_fold,
    entry_points_by_thread,
    tells_owners_apart,
)
from reportgen.analysis.core.hotspots import self_by_thread
from reportgen.analysis.core.loops import by_thread_with_loops
from reportgen.analysis.core.ownership import ownership
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.ranks import roles
from reportgen.model.columns import Array, follow, largest_rows
from reportgen.model.schema import NONE
from reportgen.model.trees import renumber
from reportgen.sections.context import Context
from reportgen.sections.core.my_code import default_view
from reportgen.sections.timeline.ranks import representative_tracks
from reportgen.units import compact

# Rows for each metric. The page stays quick; JSON and CSV output hold everything.
MAX_PATH_ROWS = 60_000
MAX_FUNCTION_ROWS = 60_000
_MAX_LABEL_LENGTH = 90


def _largest_items_mask(size: Array, rows_each: Array, max_rows: int) -> Array:
    """True for the largest items, as many as have `max_rows` rows between them."""
    order = largest_rows(np.where(rows_each > 0, size, np.nan), max_rows)
    keep = np.zeros(len(size), bool)
    keep[order[np.cumsum(rows_each[order]) <= max_rows]] = True
    return keep


class _ItemSelection(NamedTuple):
    """True for the nodes or functions that the page gets."""

    items: Array
    # Those with a row for each thread. The others have one for each thread of a representative
    # or an outlier, and one for the sum of the rest.
    of_every_thread: Array

    def union(self, other: "_ItemSelection") -> "_ItemSelection":
        return _ItemSelection(
            self.items | other.items, self.of_every_thread | other.of_every_thread
        )


def _select_items(size: Array, item: Array, leads: Array, max_rows: int) -> _ItemSelection:
    """`item` and `leads` have an entry for each row."""
    rows_each = np.bincount(item, minlength=len(size))
    whole = _largest_items_mask(size, rows_each, max_rows)
    if not leads.any():
        return _ItemSelection(whole, whole)
    pooled_rows = np.bincount(item[leads], minlength=len(size)) + (rows_each > 0)
    return _ItemSelection(whole | _largest_items_mask(size, pooled_rows, max_rows // 2), whole)


@cached_per_run
def _select_page_items(analysis: RunAnalysis) -> tuple[_ItemSelection, _ItemSelection, int]:
    tree, count, leads = analysis.tree, len(analysis.functions), representative_tracks(analysis)
    nodes, functions = (
        _ItemSelection(*np.zeros((2, size), bool)) for size in (len(tree.parent), count)
    )
    measured = np.zeros(len(tree.parent), bool)
    for metric in analysis.metrics:
        node, track = (tree.values[metric][key].to_numpy() for key in ("node", "track"))
        measured[node] = True
        sizes = tree.subtree_sums(tree.summed(metric, "self"))
        nodes = nodes.union(_select_items(sizes, node, leads[track], MAX_PATH_ROWS))
        rows = analysis.by_thread[metric]
        function, track = (rows[key].to_numpy() for key in ("function", "track"))
        sizes = np.bincount(function, rows["total"], count)
        functions = functions.union(_select_items(sizes, function, leads[track], MAX_FUNCTION_ROWS))
    functions.items[tree.function[nodes.items]] = True
    functions.of_every_thread[tree.function[nodes.of_every_thread]] = True
    return nodes, functions, int((measured & ~nodes.items).sum())


def kept_items(analysis: RunAnalysis) -> tuple[Array, Array, int]:
    """The nodes and functions that the page gets, and how many call paths it does not."""
    nodes, functions, left_out = _select_page_items(analysis)
    return nodes.items, functions.items, left_out


def _columns(
    analysis: RunAnalysis, rows: pd.DataFrame, key: str, kept: _ItemSelection
) -> dict[str, Any]:
    rows = rows[kept.items[rows[key]]]
    thread = np.searchsorted(analysis.threads, rows["track"])
    is_own = kept.of_every_thread[rows[key]] | representative_tracks(analysis)[rows["track"]]
    if not is_own.all():
        rest = rows[~is_own].groupby(key, as_index=False).sum(min_count=1)
        rows = pd.concat([rows[is_own], rest])
        thread = np.append(thread[is_own], np.full(len(rest), NONE))
    return {
        "thread": thread.tolist(),
        "item": renumber(rows[key].to_numpy(), kept.items).tolist(),
        "self": rows["self"].round(9).tolist(),
        "total": rows["total"].round(9).tolist(),
        "calls": [None if math.isnan(count) else round(count) for count in rows["calls"].tolist()]
        if rows["calls"].notna().any()
        else None,
        **(
            {"inLoop": rows["in_loop"].round(9).replace(np.nan, None).tolist()}
            if "in_loop" in rows
            else {}
        ),
    }


def function_data(context: Context, functions: pd.DataFrame) -> dict[str, Any]:
    names, modules = functions["name"].tolist(), functions["module"].tolist()
    return {
        "functions": {
            "id": functions.index.tolist(),
            "name": names,
            "label": [
                label if (label := compact(name, _MAX_LABEL_LENGTH)) != name else ""
                for name in names
            ],
            "module": modules,
            "path": functions["path"].tolist(),
            "line": functions["line"].fillna(0).astype(int).tolist(),
            "colour": list(map(context.colours.box, names, modules)),
            "owner": functions["owner"].tolist(),
        },
        "moduleColours": [
            [module, context.colours.module(module)] for module in dict.fromkeys(modules)
        ],
    }


def thread_data(analysis: RunAnalysis, tracks: Array) -> dict[str, Any]:
    threads, labels = analysis.tracks.loc[tracks], analysis.tracks["label"].to_numpy(object)
    return {
        "track": threads.index.tolist(),
        "label": threads["place"].tolist(),
        "process": follow(threads["process"].to_numpy(), labels, "").tolist(),
        "host": follow(threads["host"].to_numpy(), labels, "").tolist(),
    }


def profile_data(context: Context) -> dict[str, Any]:
    analysis = context.analysis
    tree = analysis.tree
    paths, functions, left_out = _select_page_items(analysis)
    nodes, kept, shown = paths.items, functions.items, roles(analysis)
    pooled = int((nodes & ~paths.of_every_thread).sum())
    # From all paths the viewer can work these out itself.
    needs_entries = (left_out or pooled) and can_fold(analysis)
    is_measured = np.zeros(len(kept), bool)
    for rows in analysis.by_function.values():
        is_measured[rows.index] = True
    about = analysis.functions[kept].assign(owner=ownership(analysis).owners_of(kept))
    return {
        **function_data(context, about),
        "codeView": default_view(analysis),
        "showsOwners": tells_owners_apart(analysis),
        "pathsAreEstimated": analysis.paths_are_estimated,
        "threads": thread_data(analysis, analysis.threads),
        "roles": [[f"rank {rank}", role] for rank, role in shown.items()],
        "nodes": {
            "parent": renumber(tree.parent, nodes)[nodes].tolist(),
            "function": renumber(tree.function[nodes], kept).tolist(),
        },
        "metrics": [
            {
                "name": metric.name,
                "unit": metric.unit,
                "wholeByThread": self_by_thread(analysis, metric).tolist(),
                "paths": _columns(analysis, tree.values[metric], "node", paths),
                "flat": _columns(
                    analysis, by_thread_with_loops(analysis, metric), "function", functions
                ),
                "entries": _columns(
                    analysis, entry_points_by_thread(analysis, metric), "function", functions
                )
                if needs_entries
                else None,
                "modules": context.table("modules", metric)
                .fillna({"module": ""})[["module", "total"]]
                .to_numpy()
                .tolist(),
            }
            for metric in analysis.metrics
        ],
        # The OpenMP section fills this in.
        "regions": None,
        "pathsPooled": pooled,
        "pathsLeftOut": left_out,
        "functionsLeftOut": int((is_measured & ~kept).sum()),
    }
