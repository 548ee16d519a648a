"""Helpers between Arrow tables, which store the model, and numpy, which computes on it."""

import mmap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from reportgen.model.schema import NONE, SCHEMAS, referenced_table

Array = NDArray[Any]
# A table as arrays of one length.
Columns = dict[str, Array]

_BLOCK_ROWS = 1 << 16


def column(table: pa.Table, name: str, fill: object = None) -> Array:
    """One column as a read-only array, with `fill` in place of nulls."""
    values = table[name]
    if fill is not None and values.null_count:
        values = values.fill_null(pa.scalar(fill, values.type))
    result: Array = values.to_numpy()
    return result


def not_null(table: pa.Table, name: str) -> Array:
    """True where a column is not null."""
    result: Array = table[name].is_valid().to_numpy()
    return result


def _nulls(length: int, kind: pa.DataType) -> pa.Array:
    """Long ones lie in pages that are never written, and so take no memory."""
    if length < _BLOCK_ROWS or kind.num_fields:
        return pa.nulls(length, kind)
    bits = 32 if kind == pa.string() else kind.bit_width
    zeros = pa.py_buffer(mmap.mmap(-1, (length + 8) * bits // 8, access=mmap.ACCESS_COPY))
    buffers = [zeros[: length // 8 + 1], zeros, zeros[:0]]
    return pa.Array.from_buffers(kind, length, buffers[: kind.num_buffers], null_count=length)


def make_table(name: str, columns: Mapping[str, Any]) -> pa.Table:
    """A model table. Masked values and absent columns are null; absent references are NONE."""
    schema = SCHEMAS[name]
    length = len(next(iter(columns.values()), ()))
    arrays = []
    for field in schema:
        values = columns.get(field.name)
        if values is None and referenced_table(field):
            values = np.full(length, NONE, np.int32)
        array = None if values is None else pa.array(values, field.type)
        is_absent = array is None or array.null_count == length
        arrays.append(_nulls(length, field.type) if is_absent else array)
    return pa.Table.from_arrays(arrays, schema=schema)


@cache
def empty_table(name: str) -> pa.Table:
    return make_table(name, {})


def table_of_rows(name: str, rows: Iterable[tuple[Any, ...]]) -> pa.Table:
    """A model table from tuples in the order of its schema."""
    columns = dict(zip(SCHEMAS[name].names, zip(*rows, strict=True), strict=False))
    return make_table(name, columns) if columns else empty_table(name)


def join_tables(parts: Sequence[pa.Table]) -> pa.Table:
    """Their rows, with each column in one piece."""
    table = pa.concat_tables(parts)
    arrays = [
        _nulls(len(one), one.type) if one.null_count == len(one) else one.combine_chunks()
        for one in table.columns
    ]
    return pa.Table.from_arrays(arrays, schema=table.schema)


def with_columns(table: pa.Table, **columns: Any) -> pa.Table:
    for name, values in columns.items():
        field = table.schema.field(name)
        if not isinstance(values, pa.Array | pa.ChunkedArray):
            values = pa.array(values, field.type)
        table = table.set_column(table.schema.get_field_index(name), field, values)
    return table


def follow(references: Array, values: Array, missing: object = NONE) -> Array:
    """`values[references]`, with `missing` where a reference is NONE."""
    result: Array = np.append(values, np.array([missing], values.dtype))[references]
    return result


def constant(value: float, length: int) -> Array:
    """A read-only column of one value, which takes no memory."""
    return np.broadcast_to(value, length)


def _take(values: Array, rows: Array) -> Array:
    is_constant = values.strides == (0,) and len(values)
    return constant(values[0], len(rows)) if is_constant else values[rows]


def null_where(values: Array, absent: Array) -> Array:
    """The values with nulls where `absent` holds, for make_table."""
    return np.ma.masked_array(values, mask=absent)


def joint_key(*keys: Array) -> Array:
    """One integer for each row, equal where all these integers are. It hashes far faster."""
    joint, count = np.zeros(len(keys[0]), np.int64), 1
    for key in keys:
        low = int(key.min(initial=0))
        radix = int(key.max(initial=0)) - low + 1
        if count * radix >= 2**63:
            joint, key, low = pd.factorize(joint)[0], pd.factorize(key)[0], 0
            count = radix = len(key)
        joint *= radix
        joint += key
        joint -= low
        count *= radix
    return joint


def distinct_with_inverse(keys: Array) -> tuple[Array, Array]:
    """The sorted distinct integers, and each key's place among them. Dense ones need no sort."""
    low = int(keys.min(initial=0))
    if (width := int(keys.max(initial=0)) - low + 1) > 4 * len(keys):
        return np.unique(keys, return_inverse=True)
    is_used = np.zeros(width, bool)
    is_used[places := keys - low if low else keys] = True
    position = is_used.astype(np.intp)
    position[:1] -= 1
    inverse = np.cumsum(position, out=position)[places]
    del position
    distinct = np.flatnonzero(is_used).astype(keys.dtype, copy=False)
    distinct += low
    return distinct, inverse


def first_rows(group: Array) -> Array:
    """Each group's first row, where groups are numbered as they first appear."""
    return group_starts(np.maximum.accumulate(group))


def add_up(batches: Iterable[tuple[Array, ...]], keys: int) -> tuple[Array, ...]:
    """Joins the rows whose first `keys` columns are equal, and sums their other columns as floats.

    Rows are in the order in which they first appear. There must be a batch, though it may be empty.
    """
    sums: tuple[Array, ...] = ()
    for batch in batches:
        rows = tuple(map(np.append, sums, batch)) if sums else batch
        group = pd.factorize(joint_key(*rows[:keys]))[0]
        firsts = first_rows(group)
        values = (np.bincount(group, one, len(firsts)).astype(float) for one in rows[keys:])
        sums = (*(key[firsts] for key in rows[:keys]), *values)
    return sums


def sum_groups(group: Array, values: Array, count: int) -> Array:
    """Integers stay exact. A NaN counts for nothing, and a group of them only is NaN."""
    if values.dtype.kind == "i":
        sums: Array = np.zeros(count, np.int64)
        np.add.at(sums, group, values)
        return sums
    if not (is_unknown := np.isnan(values)).any():
        return np.bincount(group, values, count).astype(float, copy=False)
    if is_unknown.all():
        return constant(np.nan, count)
    sums = np.bincount(group, np.where(is_unknown, 0, values), count)
    sums[np.bincount(group, ~is_unknown, count) == 0] = np.nan
    return sums


def sum_by(rows: Columns, *keys: str) -> Columns:
    """The sums of the other columns for each distinct key, in their order."""
    group = joint_key(*(rows[key] for key in keys))
    if (group[1:] > group[:-1]).all():
        return rows
    group = distinct_with_inverse(group)[1]
    chosen = np.empty(group.max() + 1, np.min_scalar_type(len(group)))
    chosen[group] = np.arange(len(group), dtype=chosen.dtype)
    if len(chosen) == len(group):
        return take_rows(rows, chosen)
    return {
        name: values[chosen] if name in keys else sum_groups(group, values, len(chosen))
        for name, values in rows.items()
    }


def order_by(group: Array, time: Array) -> Array:
    """The stable order by both. As one integer, they take one sort in place of two."""
    if len(time) and time.dtype.kind == group.dtype.kind == "i":
        first, lowest = int(time.min()), int(group.min())
        length = int(time.max()) - first + 1
        if (int(group.max()) - lowest + 1) * length < 2**63:
            key = (group.astype(np.int64) - lowest) * length
            key += time - np.int64(first)
            return np.argsort(key, kind="stable")
    return np.lexsort((time, group))


def order_with_rare_ties(group: Array, time: Array, tie_break: Array) -> Array:
    """The stable order by these three. Sorting by the last is the slow part, so only ties are."""
    order = order_by(group, time)
    same = (np.diff(time[order]) == 0) & (np.diff(group[order]) == 0)
    tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
    rows = order[tied]
    order[tied] = rows[np.lexsort((tie_break[rows], time[rows], group[rows]))]
    return order


def largest_rows(values: Array, count: int) -> Array:
    """The positions of the largest values in their stable order, without sorting the others."""
    known, least = values[~np.isnan(values)], -np.inf
    if 0 < count < len(known):
        known.partition(-count)
        least = known[-count]
    rows = np.flatnonzero(values >= least)
    return rows[np.argsort(-values[rows], kind="stable")[:count]]


def row_blocks(length: int, at_least: int = 0) -> Iterator[slice]:
    """Rows in parts whose intermediate results take little memory and stay in the cache."""
    size = max(_BLOCK_ROWS, at_least)
    for first in range(0, length, size):
        yield slice(first, min(first + size, length))


def group_starts(sorted_keys: Array) -> Array:
    """The first row of each distinct key."""
    keys = np.asarray(sorted_keys)
    is_first = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=is_first[1:])
    return np.flatnonzero(is_first)


def group_slices(sorted_keys: Array) -> list[tuple[int, slice]]:
    """Each distinct key of a sorted integer array, with the rows that hold it."""
    starts = group_starts(sorted_keys)
    bounds = pairwise([*starts.tolist(), len(sorted_keys)])
    return [(int(sorted_keys[a]), slice(a, b)) for a, b in bounds]


def take_rows(table: Columns, rows: Array) -> Columns:
    # numpy would search a mask again for each column.
    rows = np.flatnonzero(rows) if rows.dtype == bool else rows
    return {name: _take(values, rows) for name, values in table.items()}


def columns_of(rows: pd.DataFrame) -> Columns:
    return {str(name): values.to_numpy() for name, values in rows.items()}


def in_track_order(table: Columns) -> Columns:
    return take_rows(table, order_by(table["track"], table["start"]))
