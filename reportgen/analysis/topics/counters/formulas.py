"""Formulas over events, as trees that the viewer evaluates too (static/js/counters/formulas.js)."""

import ast
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

# A number, an event's key, or an operator with its two operands.
Formula = float | str | tuple[str, Any, Any]
# By name: expressions with " | " between them, of which the first that was recorded is used. They
# name events and one another. "name?" is 0 where it was not recorded.
Recipes = Mapping[str, str]

_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_OPTIONAL = "__optional"
_OPERATIONS: dict[str, Any] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": lambda a, b: a / np.where(np.greater(b, 0), b, np.nan),
    "min": np.minimum,
    "max": np.maximum,
}


class FormulaResolver:
    """Finds the formulas that some events allow. Shares are kept between 0 and 1."""

    def __init__(self, recipes: Recipes, events: Collection[str], shares: Collection[str]) -> None:
        self._recipes, self._shares = recipes, shares
        self._found: dict[str, Formula | None] = {event: event for event in events}

    def __call__(self, name: str) -> Formula | None:
        if name not in self._found:
            # A recipe that leads back to itself is no use.
            self._found[name] = None
            texts = self._recipes[name].split(" | ") if name in self._recipes else []
            parsed = (ast.parse(text.replace("?", _OPTIONAL), mode="eval").body for text in texts)
            found = next((tree for tree in map(self._tree, parsed) if tree is not None), None)
            is_share = found is not None and name in self._shares
            self._found[name] = ("min", ("max", found, 0.0), 1.0) if is_share else found
        return self._found[name]

    def _tree(self, node: ast.expr) -> Formula | None:
        if isinstance(node, ast.Constant):
            assert isinstance(node.value, int | float)
            return float(node.value)
        if isinstance(node, ast.Name):
            found = self(node.id.removesuffix(_OPTIONAL))
            return 0.0 if found is None and node.id.endswith(_OPTIONAL) else found
        assert isinstance(node, ast.BinOp)
        left, right = self._tree(node.left), self._tree(node.right)
        return None if left is None or right is None else (_SIGNS[type(node.op)], left, right)


def evaluate(formula: Formula, events: Any) -> Any:
    """For a mapping of numbers, or the columns of a table. NaN where a divisor is 0."""
    if isinstance(formula, tuple):
        operator, left, right = formula
        return _OPERATIONS[operator](evaluate(left, events), evaluate(right, events))
    return events[formula] if isinstance(formula, str) else formula


def events_of(*formulas: Formula) -> set[str]:
    keys = {formula for formula in formulas if isinstance(formula, str)}
    return keys.union(*(events_of(*one[1:]) for one in formulas if isinstance(one, tuple)))
