"""Runs Python code once for each distinct text of a column, and not for each row."""

from collections.abc import Callable, Sequence
from typing import TypeAlias, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.model import name_search
from reportgen.model.columns import Array, first_rows, joint_key, row_blocks

T = TypeVar("T")
Texts: TypeAlias = pa.Array | pa.ChunkedArray


def _in_one_piece(texts: Texts) -> pa.Array:
    if not isinstance(texts, pa.ChunkedArray):
        return texts
    return texts.chunk(0) if texts.num_chunks == 1 else texts.combine_chunks()


def text_codes(texts: Texts) -> Array:
    """Numbers the distinct texts as they first appear."""
    codes: Array = _in_one_piece(texts).dictionary_encode().indices.to_numpy()
    return codes


def _ask_by_key(
    rule: Callable[..., T], columns: Sequence[Texts], keys: Sequence[Array]
) -> tuple[list[T], Array]:
    # One column's codes are such groups already.
    group = pd.factorize(joint_key(*keys))[0] if keys[1:] else keys[0]
    rows = first_rows(group)
    answers: list[T] = []
    for block in row_blocks(len(rows)):
        answers += map(rule, *(texts.take(rows[block]).to_pylist() for texts in columns))
    return answers, group


def holds_for(test: Callable[..., object], *columns: Texts) -> Array:
    """True for the rows that pass a test, which is run once for each distinct one."""
    answers, group = _ask_by_key(test, columns, [*map(text_codes, columns)])
    result: Array = np.array([*map(bool, answers)], bool)[group]
    return result


def ask_rule(
    rule: Callable[..., T], is_telling: Callable[[], Array], names: Texts, *places: Texts
) -> tuple[list[T], Array]:
    """The answers of `rule(name, *place)`, and each row's position among them.

    Where a name is not telling its place decides alone. Of many names, one such is asked for all
    that are there.
    """
    if len(names) < name_search.MIN_FILTERED_NAMES:
        columns = (texts.to_pylist() for texts in (names, *places))
        return [*map(rule, *columns)], np.arange(len(names))
    alone = np.cumsum(told := is_telling()) * told
    return _ask_by_key(rule, (names, *places), [alone, *map(text_codes, places)])
