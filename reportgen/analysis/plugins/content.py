"""The sections that plug-ins return. Each class checks its values inside the plug-in."""

import math
from collections.abc import Mapping, Sequence
from typing import get_args

import pandas as pd

from reportgen.units import Unit


def _validate_unit(unit: Unit) -> Unit:
    if unit not in get_args(Unit):
        raise ValueError(f"{unit!r} is no unit; choose from {', '.join(get_args(Unit))}")
    return unit


def validate_finite(value: float) -> float:
    if not math.isfinite(value):
        raise ValueError(f"{value} is not a finite number")
    return float(value)


class Figures:
    """Large figures side by side: by label, a value (None if not recorded) and its unit."""

    def __init__(self, values: Mapping[str, tuple[float | None, Unit]]) -> None:
        self.values = {
            str(label): (
                None if value is None or math.isnan(value) else validate_finite(value),
                _validate_unit(unit),
            )
            for label, (value, unit) in values.items()
        }


class Table:
    """The columns that `units` names are numbers, and the others text."""

    def __init__(
        self, title: str, rows: pd.DataFrame, units: Mapping[str, Unit] | None = None
    ) -> None:
        self.title = str(title)
        self.units = {str(name): _validate_unit(unit) for name, unit in (units or {}).items()}
        self.rows = rows.rename(columns=str).reset_index(drop=True)
        if not self.rows.columns.is_unique or self.rows.columns.empty:
            raise ValueError("a table needs columns of distinct names")
        self.rows = self.rows.astype(dict.fromkeys(self.rows.columns, "str"))
        for name in self.units:
            numbers = rows.rename(columns=str)[name].astype(float).reset_index(drop=True)
            self.rows[name] = numbers.where(numbers.abs() < math.inf)


class Bars:
    """A chart with a bar for each label."""

    def __init__(self, title: str, values: "Mapping[str, float] | pd.Series[float]", unit: Unit):
        self.title, self.unit = str(title), _validate_unit(unit)
        self.values = {str(label): validate_finite(value) for label, value in values.items()}
        if any(value < 0 for value in self.values.values()):
            raise ValueError("a bar cannot be negative")


class Section:
    """A string in `content` is a paragraph of plain text. `help` says how to read the section."""

    def __init__(
        self, title: str, content: Sequence[str | Figures | Table | Bars], *, help: str = ""
    ) -> None:
        self.title, self.help = str(title), str(help)
        self.content = [content] if isinstance(content, str) else list(content)
        for part in self.content:
            if not isinstance(part, str | Figures | Table | Bars):
                raise TypeError(f"a section cannot hold a {type(part).__name__}")
