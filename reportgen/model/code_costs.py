"""Costs by call path, and from those by any property of a frame, such as its line."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.model.columns import Array, column
from reportgen.model.memory_changes import memory_changes
from reportgen.model.profile import Metric, reduce_profile, unit_divisor
from reportgen.model.run import Run
from reportgen.model.schema import NONE
from reportgen.model.trees import outermost_nodes, subtree_sums

ALLOCATED = Metric("allocated", "bytes", sampled=False)
UNRELEASED = Metric("unreleased", "bytes", sampled=False)
# Of formats that only tell what was live at some moments.
HELD = Metric("held", "bytes", sampled=False)
MEMORY_METRICS = (ALLOCATED, UNRELEASED, HELD)


def stack_costs(run: Run) -> dict[Metric, Array]:
    """Per metric: the self value of each stack. Memory counts as a metric."""
    count = len(run["stacks"])

    def summed(stack: Array, values: Array) -> Array:
        known = (stack != NONE) & (values > 0)
        return np.bincount(stack[known], values[known], count).astype(float)

    def of_table(table: pa.Table, name: str) -> Array:
        return summed(column(table, "stack"), column(table, name, 0))

    costs = {
        metric: summed(rows["stack"], rows["self"]) / unit_divisor(metric)
        for metric, rows in reduce_profile(run).items()
    }
    changes = memory_changes(run)
    changes = changes.filter(~column(changes, "earlier", False))
    allocated = of_table(changes, "allocated_bytes")
    costs[ALLOCATED] = allocated + of_table(run["holdings"], "total_bytes")
    costs[UNRELEASED] = of_table(run["holdings"], "unreleased_bytes")
    if column(changes, "matched", True).all():
        costs[UNRELEASED] += np.maximum(0, allocated - of_table(changes, "released_bytes"))
    if not costs[ALLOCATED].any():
        costs[HELD] = of_table(_peak_snapshot(run["snapshots"]), "bytes")
    return {metric: values for metric, values in costs.items() if values.any()}


def _peak_snapshot(snapshots: pa.Table) -> pa.Table:
    """The rows of the moment at which call paths held most."""
    snapshots = snapshots.filter(column(snapshots, "stack") != NONE)
    if not len(snapshots):
        return snapshots
    rows = snapshots.select(["time", "position", "bytes"]).to_pandas()
    moment = rows.groupby(["time", "position"], dropna=False).ngroup().to_numpy()
    return snapshots.filter(moment == np.bincount(moment, rows["bytes"].fillna(0)).argmax())


def costs_by_key(run: Run, costs: Mapping[Metric, Array], key: Array) -> dict[Metric, pd.DataFrame]:
    """Per metric: `self` and `total` by a number from 0 that each frame has.

    A key counts once in the total of a stack, however often it recurs there.
    """
    parent = column(run["stacks"], "parent")
    of_stack = key[column(run["stacks"], "frame")]
    is_first = outermost_nodes(parent, of_stack)
    count = int(key.max(initial=NONE)) + 1
    return {
        metric: pd.DataFrame(
            {
                "self": np.bincount(of_stack, own, count),
                "total": np.bincount(of_stack, subtree_sums(parent, own) * is_first, count),
            }
        )
        for metric, own in costs.items()
    }
