"""The arguments of spans, each distinct text decoded once."""

from typing import Any

import msgspec
import numpy as np
import pyarrow.compute as pc

from reportgen.model.columns import Array
from reportgen.model.run import Run

_MAX_AMOUNT = 2**62


def _decode_arguments(text: str | None) -> dict[str, Any]:
    try:
        values = msgspec.json.decode(text or "")
    except (msgspec.DecodeError, RecursionError):
        return {}
    return values if isinstance(values, dict) else {}


def distinct_arguments(run: Run, rows: Array) -> tuple[Array, list[dict[str, Any]]]:
    """For rows of `arguments` or NONE: a position in a list of their values, and that list."""
    is_used = np.zeros(len(run["arguments"]) + 1, bool)
    is_used[rows] = True
    used = np.flatnonzero(is_used[:-1])
    # Every rank brings its own copy of the same texts.
    texts = run["arguments"]["json"].take(used).fill_null("").combine_chunks().dictionary_encode()
    position = np.full(len(is_used), len(texts.dictionary), np.int32)
    position[used] = texts.indices.to_numpy()
    return position[rows], [*map(_decode_arguments, texts.dictionary.to_pylist()), {}]


def arguments_matching(run: Run, pattern: str) -> Array:
    """True for the rows of `arguments` whose text has a match. NONE, as an index, has none."""
    found = pc.match_substring_regex(run["arguments"]["json"], pattern).fill_null(False)
    result: Array = np.append(found.to_numpy(), False)
    return result


def as_amount(value: object) -> float | None:
    """An argument that should be a number of things."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return value if 0 <= value < _MAX_AMOUNT else None


def as_sizes(value: object) -> list[int] | None:
    """An argument that should be a list of sizes."""
    if isinstance(value, list) and all(
        type(one) is int and 0 <= one < _MAX_AMOUNT for one in value
    ):
        return value
    return None
