"""Sets of ranks in a few characters."""

import numpy as np
import pandas as pd

from reportgen.model.columns import Array, group_slices

_MAX_RANGES = 6


def rank_ranges(group: Array, rank: Array, *, with_count: bool = True) -> "pd.Series[str]":
    """For each group, its distinct ranks as in "0–3, 8". A long list is cut short."""
    radix = int(rank.max(initial=0)) + 2
    keys = np.sort(pd.unique(group.astype(np.int64) * radix + rank))
    starts = np.flatnonzero(np.diff(keys, prepend=-2) != 1)
    lengths = np.diff(starts, append=len(keys))
    owner, first = np.divmod(keys[starts], radix)
    texts = {}
    for number, rows in group_slices(owner):
        shown = zip(first[rows][:_MAX_RANGES].tolist(), lengths[rows].tolist(), strict=False)
        parts = [str(a) if n == 1 else f"{a}{', ' if n == 2 else '–'}{a + n - 1}" for a, n in shown]
        if rows.stop - rows.start > _MAX_RANGES:
            parts.append(f"… ({lengths[rows].sum():,} ranks)" if with_count else "…")
        texts[number] = ", ".join(parts)
    return pd.Series(texts, dtype="str")
