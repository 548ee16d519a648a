"""Numbers in any country's spelling. Whole numbers stay exact, and nothing is guessed silently."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.model.schema import Level
from reportgen.readers.tabular.header import split_heading
from reportgen.readers.tabular.rows import InputTable, as_arrow, as_text_column
from reportgen.units import NS_PER_UNIT

_MISSING = pa.array(["na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—"])
# Blanks and apostrophes are never a decimal mark.
_GROUPED_BY_BLANKS = "^[-+]?\\d{1,3}(?:[ \u00a0\u202f\u2009'\u2019]\\d{3})+(?:[.,]\\d*)?$"
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_OTHER_MARK = {".": ",", ",": "."}
# By decimal mark.
_SPELLINGS = {
    mark: rf"^[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}})"
    rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?$"
    for mark, group in _OTHER_MARK.items()
}
_MAX_VALUE = 2.0**63
_EXACT = pa.decimal128(25, 12)


def numbers(
    table: InputTable,
    cells: "pd.Series[Any]",
    *,
    whole: bool = False,
    beside: "Sequence[pd.Series[Any] | None]" = (),
) -> pa.ChunkedArray:
    """A column as int64 if it is written so or `whole` demands it, or else as float64.

    An empty cell or "n/a" is null. Where "1,234" could be read in two ways, the column's other
    values decide, and then those of the numeric columns `beside` it.
    """
    values = _cast_numbers(table, cells, _normalise_numbers(table, cells, whole, beside))
    if whole and values.type != pa.int64():
        wrong = pc.or_(pc.not_equal(pc.floor(values), values), _is_too_large(values))
        _reject_cells(table, cells, wrong, "is not a whole number")
        return values.cast(pa.int64())
    return values


def nanoseconds(
    table: InputTable,
    cells: "pd.Series[Any]",
    default_unit: str,
    *,
    beside: "Sequence[pd.Series[Any] | None]" = (),
) -> pa.ChunkedArray:
    """A column of times as int64, in the unit that its heading names or else the default."""
    if pa.types.is_duration(kind := as_arrow(cells).type) or pa.types.is_timestamp(kind):
        plain, factor = as_arrow(cells).cast(pa.int64()), NS_PER_UNIT[kind.unit]
    else:
        plain, factor = (
            _normalise_numbers(table, cells, False, beside),
            unit_of(table, cells, default_unit),
        )
    values = _cast_numbers(table, cells, plain)
    scaled = pc.multiply(values.cast(pa.float64(), safe=False), float(factor))
    _reject_cells(table, cells, _is_too_large(scaled), "is too large for a time in this unit")
    if values.type == pa.int64():
        return pc.multiply(values, factor)
    # A float cannot hold the nanoseconds of a time since 1970.
    if plain.type == pa.string() and (pc.max(pc.abs(scaled)).as_py() or 0) > 2.0**51:
        with suppress(pa.ArrowInvalid):
            exact = pc.multiply(plain.cast(_EXACT), pa.scalar(factor).cast(pa.decimal256(19)))
            return pc.round(exact).cast(pa.int64())
    return pc.round(scaled).cast(pa.int64())


def unit_of(table: InputTable, cells: "pd.Series[Any]", default: str) -> int:
    """The nanoseconds in one unit of a column of times."""
    name, unit = split_heading(str(cells.name))
    unit = unit or (name if name in NS_PER_UNIT else default)
    if unit not in NS_PER_UNIT:
        raise table.source.error(
            f'column "{cells.name}": "{unit}" is no unit of time; use ns, us, ms, s, min or h'
        )
    return NS_PER_UNIT[unit]


def _is_too_large(values: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.greater_equal(pc.abs(values), _MAX_VALUE)


def _reject_cells(
    table: InputTable, cells: "pd.Series[Any]", wrong: pa.ChunkedArray, cause: str
) -> None:
    if pc.any(wrong).as_py():
        raise table.error(cells, wrong.fill_null(False), cause)


def _cast_numbers(
    table: InputTable, cells: "pd.Series[Any]", plain: pa.ChunkedArray
) -> pa.ChunkedArray:
    if not pa.types.is_floating(plain.type):
        with suppress(pa.ArrowInvalid):
            return plain.cast(pa.int64())
    values = plain.cast(pa.float64(), safe=False)
    _reject_cells(table, cells, pc.is_inf(values), "is not a finite number")
    return pc.if_else(pc.is_nan(values), None, values)


def _normalise_numbers(
    table: InputTable,
    cells: "pd.Series[Any]",
    whole: bool,
    beside: "Sequence[pd.Series[Any] | None]",
) -> pa.ChunkedArray:
    """The numbers as they are, or as text that Arrow can convert."""
    values = as_arrow(cells)
    if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
        return values
    text = as_text_column(cells)
    if pc.all(pc.ascii_is_decimal(text), min_count=0).as_py():
        return text
    if not whole and table.header.delimiter == ",":
        with suppress(pa.ArrowInvalid):
            text.cast(pa.float64())
            return text
    text = _without_blanks(text)
    fits = {mark: pc.match_substring_regex(text, _SPELLINGS[mark]) for mark in _SPELLINGS}
    _reject_cells(table, cells, pc.invert(pc.or_(*fits.values())), "is not a number")
    marks = [mark for mark in fits if pc.all(fits[mark], min_count=0).as_py()]
    if not marks:
        rarer, usual = sorted(fits, key=lambda mark: pc.sum(fits[mark]).as_py())
        cause = f'has "{rarer}" as its decimal mark, while others in the column have "{usual}"'
        _reject_cells(table, cells, pc.invert(fits[usual]), cause)
    mark = marks[0] if len(marks) == 1 else _decimal_mark(table, cells, text, whole, beside)
    text = pc.utf8_ltrim(pc.replace_substring(text, _OTHER_MARK[mark], ""), "+")
    return pc.replace_substring(text, mark, ".")


def _without_blanks(text: pa.ChunkedArray) -> pa.ChunkedArray:
    text = pc.if_else(pc.is_in(pc.utf8_lower(text), _MISSING), None, text)
    text = pc.replace_substring(text, "\u2212", "-")
    grouped = pc.match_substring_regex(text, _GROUPED_BY_BLANKS)
    if pc.any(grouped).as_py():
        return pc.if_else(grouped, pc.replace_substring_regex(text, r"[^-+\d.,]", ""), text)
    return text


def _decimal_mark(
    table: InputTable,
    cells: "pd.Series[Any]",
    text: pa.ChunkedArray,
    whole: bool,
    beside: "Sequence[pd.Series[Any] | None]",
) -> str:
    """The mark of a column whose values all make sense with either."""
    doubtful = pc.match_substring_regex(text, _EITHER)
    if not pc.any(doubtful).as_py():
        return "."
    examples = text.filter(doubtful)
    example: str = examples[0].as_py()
    sign = example[-4]
    if whole and not pc.all(pc.ends_with(examples, "000")).as_py():
        return _OTHER_MARK[sign]
    others = [_without_blanks(as_text_column(other)) for other in beside if other is not None]
    possible = [
        mark
        for mark, spelling in _SPELLINGS.items()
        if all(pc.all(pc.match_substring_regex(o, spelling), min_count=0).as_py() for o in others)
    ]
    if len(possible) == 1:
        return possible[0]
    # Spreadsheets part cells with semicolons where the comma is the decimal mark.
    usual = "," if table.header.delimiter == ";" else "."
    mixed = pc.any(pc.match_substring(examples, _OTHER_MARK[sign])).as_py()
    if sign != usual or mixed:
        decimal, grouped = example.replace(",", "."), example.replace(sign, "")
        cause = (
            f"could be {decimal} or {grouped}, and no other value tells which; "
            f"write {example}0 for the first or {grouped} for the second"
        )
        _reject_cells(table, cells, doubtful, cause)
    if sign == ",":
        message = f'Commas in the column "{cells.name}" were read as decimal commas.'
        table.builder.note(Level.INFO, message)
    return sign
