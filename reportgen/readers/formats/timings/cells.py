"""The sizes and times in a timings table's cells."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.model.columns import Array
from reportgen.model.schema import Level
from reportgen.readers.formats.timings import headings
from reportgen.readers.tabular.numbers import nanoseconds, numbers, unit_of
from reportgen.readers.tabular.rows import InputTable, as_arrow, as_text_column
from reportgen.units import NS_PER_UNIT

_UNIT = r"\s*([^\W\d_]+)"
_NUMBER_AND_UNIT = re.compile(rf"([-+\d.,'\s]*\d){_UNIT}")
# As Slurm, GNU time and the shell write them: 1-02:03:04, 3:04.56 and 3m4.567s.
_CLOCKS = [
    re.compile(pattern)
    for pattern in (
        r"(?:(?P<d>\d{1,4})-)?(?P<h>\d{1,5}):(?P<m>[0-5]\d):(?P<s>[0-5]\d(?:[.,]\d+)?)",
        r"(?P<m>\d{1,5}):(?P<s>[0-5]\d[.,]\d+)",
        r"(?:(?P<h>\d{1,5})h ?)?(?P<m>\d{1,5})m ?(?P<s>\d\d?(?:[.,]\d+)?)s",
    )
]
_SECONDS_IN = {"d": 86400, "h": 3600, "m": 60, "s": 1}


def parse_counts(
    table: InputTable, cells: "pd.Series[Any]", least: int, time: "pd.Series[Any]"
) -> Array:
    """Whole numbers, with -1 for an empty cell."""
    beside = [time] if as_arrow(time).type == pa.string() else []
    values = numbers(table, cells, whole=True, beside=beside)
    wrong = pc.or_(pc.less(values, least), pc.greater_equal(values, 2**31)).fill_null(False)
    if pc.any(wrong).as_py():
        raise table.error(cells, wrong, f"must be at least {least} and below 2³¹")
    result: Array = values.fill_null(-1).to_numpy()
    return result


def _size_column(
    table: InputTable, cells: "pd.Series[Any]", time: "pd.Series[Any]"
) -> tuple[str, Array]:
    values = parse_counts(table, cells, 1, time)
    if (values < 0).any():
        raise table.error(cells, values < 0, "needs a size; fill in merged cells too")
    return f'"{cells.name}"', values


def parse_sizes(table: InputTable, time: "pd.Series[Any]") -> Array:
    """Each row's size, from the one column or product of columns that can be meant."""
    found: dict[str, tuple[str, Array]] = {}
    for spellings in (
        *(headings.SIZE, headings.CORES, headings.RANKS),
        *(headings.THREADS, headings.DEVICES, headings.NODES),
    ):
        cells = table.column(*spellings)
        if cells is None or (found and cells.isna().all()):
            continue
        # A list of host names, or 0 GPUs, beside the real size.
        if found and not pc.any(pc.match_substring_regex(as_text_column(cells), "^[1-9]")).as_py():
            continue
        found[spellings[0]] = _size_column(table, cells, time)
    parts = [values for _, values in found.values()]
    lacks_ranks = "nodes" in found and "ranks" not in found
    per_node = table.column(*headings.PER_NODE) if lacks_ranks else None
    if per_node is not None and per_node.nunique() > 1:
        (nodes, count), (density, each) = found.pop("nodes"), _size_column(table, per_node, time)
        found["ranks"] = (f"{nodes} × {density}", count * each)
        parts += [each, count * each]
    if "ranks" in found and "threads" in found:
        (ranks, each), (threads, team) = found["ranks"], found.pop("threads")
        found["ranks"] = (f"{ranks} × {threads}", each * team)
    # A column that never changes is a setting.
    varying = {key: found[key] for key in found if key == "size" or np.ptp(found[key][1])}
    (key, (heading, values)), *others = (varying or found).items()
    for other_key, (other, other_values) in others:
        follows = pd.Series(other_values).groupby(values).nunique().max() == 1
        # Beside a count of ranks, "size" may well be that of the problem.
        needs_twin = key == "size" and other_key != "nodes"
        twins = sum(np.array_equal(values, v) for v in (*parts, other_values))
        if not follows or (needs_twin and twins < 2):
            raise table.source.error(
                f"the columns {heading} and {other} could each be the size, and they disagree; "
                'rename the one that is not, for example to "problem"'
            )
    if len(parts) > 1:
        table.builder.note(Level.INFO, f"The size is taken from {heading}.")
    return values


def times_ns(table: InputTable, cells: "pd.Series[Any]") -> Array:
    """NaN for an empty cell."""
    kind = as_arrow(cells).type
    if pa.types.is_temporal(kind) and not pa.types.is_duration(kind):
        raise table.error(cells, cells.notna(), "is a date or a time of day, and no duration")
    spelled = kind == pa.string() and pc.match_substring_regex(as_arrow(cells), r":|\d\s*\pL+$")
    if spelled and pc.any(spelled).as_py():
        values = _parse_durations(table, cells)
    else:
        values = nanoseconds(table, cells, "s").cast(pa.float64(), safe=False).to_numpy()
    wrong = (values < 0) | (values >= 2.0**62)
    if wrong.any():
        raise table.error(cells, wrong, "is negative or too large for a time")
    return values


def _parse_durations(table: InputTable, cells: "pd.Series[Any]") -> Array:
    """Cells with a unit of their own, or written like a clock."""
    default = unit_of(table, cells, "s")
    plain: list[str | None] = as_text_column(cells).to_pylist()
    factors, clocks = np.full(len(plain), float(default)), np.full(len(plain), np.nan)
    for row, text in enumerate(plain):
        if text is None:
            continue
        clock = next(filter(None, (pattern.fullmatch(text) for pattern in _CLOCKS)), None)
        if clock:
            parts = clock.groupdict("0").items()
            clocks[row] = sum(float(n.replace(",", ".")) * _SECONDS_IN[key] for key, n in parts)
            plain[row] = None
        elif re.fullmatch(r"\d+:\d\d", text):
            cause = "could be hours and minutes or minutes and seconds; write it as h:mm:ss"
            raise table.error(cells, np.arange(len(plain)) == row, cause)
        elif (given := _NUMBER_AND_UNIT.fullmatch(text)) and given[2].casefold() in NS_PER_UNIT:
            plain[row], factors[row] = given[1], NS_PER_UNIT[given[2].casefold()]
    bare = pd.Series(plain, cells.index, pd.ArrowDtype(pa.string()), cells.name)
    values = numbers(table, bare).cast(pa.float64(), safe=False).to_numpy() * factors
    result: Array = np.round(np.where(np.isnan(clocks), values, clocks * NS_PER_UNIT["s"]))
    return result
