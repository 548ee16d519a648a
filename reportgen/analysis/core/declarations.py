"""How a table or a key of the summary takes part in comparisons and budgets."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class ComparedTable:
    table: str
    # Its name in the comparison table, and in a budget.
    scope: str
    title: str
    keys: tuple[str, ...]
    # The columns that are compared, the most telling one first.
    values: tuple[str, ...]
    # How a row is called, with its keys in their order.
    label: str = "{}"
    # Only a table that explains the run's time should fail the gate.
    gates: bool = False
    # False where rows are of different units, so that none is small beside another.
    are_parts: bool = True
    # False where a row's seconds are those of one rank, or on the wall.
    sums_ranks: bool = True
    compared: Callable[[pd.DataFrame], pd.DataFrame] = pd.DataFrame.copy


@dataclass(frozen=True)
class GateMetric:
    """A key of the summary whose regression fails a comparison."""

    # How a sentence calls it.
    label: str
    # False where it leads only if the runs measure no code.
    always: bool = True
