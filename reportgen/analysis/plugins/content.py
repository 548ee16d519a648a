"""What plug-ins return. Each checks its values, so that a mistake is raised inside the plug-in."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, get_args

import pandas as pd

from reportgen.analysis.findings.finding import SEVERITIES, Severity
from reportgen.units import Unit

if TYPE_CHECKING:
    from reportgen.analysis.report import RunReport


def _validate_unit(unit: Unit) -> Unit:
    if unit not in get_args(Unit):
        raise ValueError(f"{unit!r} is no unit; choose from {', '.join(get_args(Unit))}")
    return unit


def _validate_finite(value: float) -> float:
    if not math.isfinite(value):
        raise ValueError(f"{value} is not a finite number")
    return float(value)


class Figures:
    """Large figures side by side: by label, a value (None if not recorded) and its unit."""

    def __init__(self, values: Mapping[str, tuple[float | None, Unit]]) -> None:
        self.values = {
            str(label): (
                None if value is None or math.isnan(value) else _validate_finite(value),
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
        self.values = {str(label): _validate_finite(value) for label, value in values.items()}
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


class Finding:
    """`value` is the share that was measured, and `section` the id of the one that shows it."""

    def __init__(
        self,
        title: str,
        *,
        value: float,
        measured: str,
        next_step: str,
        place: str = "",
        section: str = "",
        severity: Severity | None = None,
        gain_s: float | None = None,
        assumption: str = "",
    ) -> None:
        if severity not in (None, *SEVERITIES):
            raise ValueError(f"{severity!r} is no severity; choose from {', '.join(SEVERITIES)}")
        if gain_s is not None and not assumption:
            raise ValueError("a gain is an estimate, and needs its assumption")
        self.title, self.measured, self.next_step = str(title), str(measured), str(next_step)
        self.place, self.section, self.assumption = str(place), str(section), str(assumption)
        self.value, self.severity = _validate_finite(value), severity
        self.gain_s = None if gain_s is None else _validate_finite(gain_s)


class Rule:
    """`check` gets a run and the threshold in force, which is `threshold` unless a user set it."""

    def __init__(
        self, check: "Callable[[RunReport, float], Iterable[Finding]]", *, threshold: float
    ) -> None:
        self.check, self.threshold = check, _validate_finite(threshold)
