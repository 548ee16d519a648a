"""The values of each call path, summed over all threads."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.analysis.core.call_tree import CallTree
from reportgen.model.columns import Array, Columns, follow, take_rows
from reportgen.model.profile import Metric
from reportgen.model.schema import NONE
from reportgen.model.trees import distinct_paths, renumber, roots_of, subtree_sums


@dataclass(frozen=True)
class CallPathValues:
    parent: Array
    function: Array
    # `self`, `total` and `calls` of each path.
    values: Columns

    @cached_property
    def self_shares(self) -> Array:
        shares: Array = self.values["self"] / self.values["self"].sum()
        return shares

    @cached_property
    def sizes(self) -> Array:
        """Each path's share of the whole, with all the paths below it."""
        return subtree_sums(self.parent, self.self_shares)

    @cached_property
    def is_recursive(self) -> Array:
        """True for the paths that end in a function calling itself."""
        repeats: Array = follow(self.parent, self.function) == self.function
        return repeats

    def fold_recursion(self) -> "CallPathValues":
        """The same with each call of a function by itself as a part of its caller."""
        kept = ~self.is_recursive
        first = roots_of(np.where(kept, NONE, self.parent))
        parent = renumber(follow(self.parent, first), kept)[kept]
        paths = distinct_paths(parent, self.function[kept])
        folded = paths.of_item[renumber(first, kept)]
        values = self.values | {"total": self.values["total"] * kept}
        sums = {name: np.bincount(folded, own) for name, own in values.items()}
        return CallPathValues(paths.parent, paths.label, sums)

    def rows(self, paths: Array) -> pd.DataFrame:
        """The values of these paths, with `self_share` and `total_share`."""
        rows, whole = pd.DataFrame(take_rows(self.values, paths)), self.values["self"].sum()
        return rows.assign(self_share=rows["self"] / whole, total_share=rows["total"] / whole)


def call_path_values(tree: CallTree, metric: Metric) -> CallPathValues:
    values = {name: tree.summed(metric, name) for name in ("self", "total", "calls")}
    return CallPathValues(tree.parent, tree.function, values)
