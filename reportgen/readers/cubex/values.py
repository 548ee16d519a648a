"""A metric's values by call node and location, for the nodes that have any."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from reportgen.model.columns import Array
from reportgen.model.schema import NONE

# A difference below this part of a value is what rounding left of nothing.
_ROUNDING = 1e-11


@dataclass(frozen=True)
class Values:
    # Sorted, each with a row of `matrix`.
    nodes: Array
    matrix: Array

    def at(self, nodes: Array) -> Array:
        rows = np.zeros((len(nodes), self.matrix.shape[1]))
        known = np.isin(nodes, self.nodes)
        rows[known] = self.matrix[np.searchsorted(self.nodes, nodes[known])]
        return rows

    def scaled(self, factor: float) -> "Values":
        return Values(self.nodes, self.matrix * factor)


def summed(parts: Iterable[Values]) -> Values:
    """The parts' nodes may repeat and be in any order."""
    parts = list(parts)
    nodes = np.unique(np.concatenate([part.nodes for part in parts]))
    matrix = np.zeros((len(nodes), parts[0].matrix.shape[1]))
    for part in parts:
        for row, values in zip(np.searchsorted(nodes, part.nodes), part.matrix, strict=True):
            matrix[row] += values
    return Values(nodes, matrix)


def difference(whole: Values, part: Values) -> Values:
    rest = summed([whole, part.scaled(-1)])
    rest.matrix[np.abs(rest.matrix) < _ROUNDING * np.abs(whole.at(rest.nodes))] = 0
    return rest


def without_callees(inclusive: Values, parent: Array) -> Values:
    above = parent[inclusive.nodes]
    return difference(inclusive, Values(above[above != NONE], inclusive.matrix[above != NONE]))
