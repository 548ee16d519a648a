"""A DataFrame of costs by function or by call stack, such as a report's table `functions`."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.model.builder import RunBuilder
from reportgen.model.schema import Level
from reportgen.readers.common.aggregate_profiles import MAX_VALUE, parse_whole_number
from reportgen.readers.source import Source
from reportgen.units import NS_PER_UNIT, shorten

# The model's unit and its factor. No minutes: `self_min` is the least of the threads.
_UNITS = {
    **{unit: ("ns", NS_PER_UNIT[unit]) for unit in ("s", "ms", "us", "ns")},
    "count": ("count", 1),
}
_METRIC_OF_UNIT = {"ns": "time", "count": "samples"}
_UNIT_NAMES = ", ".join(_UNITS)


def _headings(frame: pd.DataFrame, name: str) -> dict[str, str | None]:
    """The columns that hold `self` or `total`, each with the unit that it names."""
    spellings = {f"{name}_{unit}": unit for unit in _UNITS}
    return {one: spellings.get(one) for one in frame.columns if one == name or one in spellings}


def has_costs(frame: pd.DataFrame) -> bool:
    return bool(_headings(frame, "self"))


class _Rows:
    """A frame's columns as checked values."""

    def __init__(self, frame: pd.DataFrame, source: Source) -> None:
        self.frame, self.source = frame, source

    def reject(self, heading: str, wrong: "pd.Series[Any]", cause: str) -> None:
        if wrong.any():
            row = int(wrong.to_numpy().argmax())
            value = shorten(str(self.frame[heading].iloc[row]), 40)
            raise self.source.error(f'row {row + 1}, column "{heading}": "{value}" {cause}')

    def texts(self, heading: str) -> "pd.Series[Any]":
        cells = self.frame.get(heading, pd.Series("", self.frame.index))
        return cells.astype(object).where(cells.notna(), "").map(str)

    def numbers(self, heading: str, factor: Any = 1, *, is_needed: bool = True) -> "pd.Series[Any]":
        cells = self.frame[heading]
        given = pd.to_numeric(self.texts(heading), errors="coerce").astype(float)
        values: pd.Series[float] = given * factor
        wrong = ~values.between(0, MAX_VALUE) & (cells.notna() | is_needed)
        self.reject(heading, wrong, "is no amount of 0 or more")
        return values

    def costs(self, name: str) -> "tuple[pd.Series[Any], pd.Series[Any]]":
        """The values of `self` or `total` in the model's units, and those units."""
        (heading, unit), *others = _headings(self.frame, name).items()
        if others:
            raise self.source.error(f'has both "{heading}" and "{others[0][0]}"; keep one')
        cells = self.frame[heading]
        if cells.dtype.kind == "m":
            times = pd.to_timedelta(cells) / pd.Timedelta(1, "ns")
            self.reject(heading, ~(times >= 0).fillna(False), "is no time of 0 or more")
            return times.astype(float), pd.Series("ns", cells.index)
        if unit is None and "unit" not in self.frame:
            raise self.source.error(
                f'the column "{heading}" has no unit: name it "{name}_s", or add a column "unit" '
                f'as in frame.assign(unit="s"). The units are {_UNIT_NAMES}'
            )
        units = pd.Series(unit, cells.index) if unit else self.texts("unit")
        self.reject("unit", ~units.isin(_UNITS), f"is no unit; choose from {_UNIT_NAMES}")
        values = self.numbers(heading, units.map(lambda one: _UNITS[one][1]))
        return values, units.map(lambda one: _UNITS[one][0])


def _metrics(rows: _Rows, units: "pd.Series[Any]", builder: RunBuilder) -> list[int]:
    names = rows.texts("metric")
    names = names.where(names != "", units.map(_METRIC_OF_UNIT))
    is_mixed = units != units.groupby(names).transform("first")
    rows.reject("metric", is_mixed, "has rows in units that do not convert")
    pairs = zip(names, units, strict=True)
    return [builder.metric(name, unit, sampled=name == "samples") for name, unit in pairs]


def _functions(rows: _Rows, builder: RunBuilder) -> list[int]:
    names = rows.texts("name")
    rows.reject("name", names == "", "is no function's name")
    lines = map(parse_whole_number, rows.texts("line"))
    keys = zip(names, rows.texts("module"), rows.texts("path"), lines, strict=True)
    return [builder.function(*key) for key in keys]


def _stacks(rows: _Rows, builder: RunBuilder) -> list[int]:
    def names_of(stack: object) -> list[str]:
        parts = stack.split(";") if isinstance(stack, str) else stack
        return [*map(str, parts)] if isinstance(parts, list | tuple | np.ndarray) else []

    stacks = rows.frame["stack"].astype(object).map(names_of)
    rows.reject("stack", ~stacks.map(lambda names: bool(names and all(names))), "is no call stack")
    return [builder.stack([builder.frame(builder.function(n)) for n in names]) for names in stacks]


def read(frame: pd.DataFrame, source: Source, builder: RunBuilder) -> None:
    if "stack" not in frame and "name" not in frame:
        raise source.error('a table of costs needs a column "name" or "stack"')
    rows = _Rows(frame, source)
    own, units = rows.costs("self")
    calls = rows.numbers("calls", is_needed=False) if "calls" in frame else own * np.nan
    columns = {
        "track": [builder.anonymous_thread()] * len(frame),
        "metric": _metrics(rows, units, builder),
        "self": own.to_numpy(),
        "calls": np.ma.masked_invalid(calls.to_numpy()),
    }
    if "stack" in frame:
        builder.set_table("profile", stack=_stacks(rows, builder), **columns)
        return
    functions = _functions(rows, builder)
    stacks = [builder.stack([builder.frame(function)]) for function in functions]
    builder.set_table("profile", stack=stacks, **columns)
    message = "The table has no call stacks, so each function stands alone in the call trees."
    if heading := next(iter(_headings(frame, "total")), None):
        total, total_units = rows.costs("total")
        rows.reject(heading, total_units != units, 'is in another unit than "self"')
        rows.reject(heading, total < own * (1 - 1e-6), 'is less than "self"')
        builder.set_table("totals", function=functions, total=total.to_numpy(), **columns)
    else:
        message += " Without a column of totals, a total lacks what the function calls."
    builder.note(Level.INFO, message)
