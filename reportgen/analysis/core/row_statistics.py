"""Shares and bins for any table that has a row for each of many ranks, devices or steps."""

import numpy as np
import pandas as pd

from reportgen.model.columns import Array


def shares_of(values: "pd.Series[float]", whole: float = 0) -> "pd.Series[float]":
    """Return each value's share of the whole, or else of their sum. NaN if that is 0."""
    return values / (whole or values.sum() or np.nan)


def distance_from_median(values: "pd.Series[float]") -> "pd.Series[float]":
    return (values - values.median()).abs()


def bin_width(count: int, max_bins: int) -> int:
    """Return a power of two, which keeps the patterns of most decompositions sharp."""
    return 1 << ((count - 1) // max_bins).bit_length()


def bin_means(rows: pd.DataFrame, width: int) -> pd.DataFrame:
    """Return the mean of every `width` neighbouring rows."""
    return rows.groupby(np.arange(len(rows)) // width).mean()


def bin_maximum_positions(values: "pd.Series[float]", width: int) -> list[int]:
    """Return the position of the largest among every `width` neighbouring values."""
    by_position = values.fillna(0).reset_index(drop=True)
    return by_position.groupby(np.arange(len(values)) // width).idxmax().tolist()


def largest_first(values: Array) -> "pd.Series[float]":
    """Those above 0, indexed by their positions."""
    order = np.argsort(-values, kind="stable")[: np.count_nonzero(values > 0)].astype(np.int32)
    return pd.Series(values[order], pd.Index(order, copy=False), copy=False)


def value_at(values: "pd.Series[float]", key: int, absent: float) -> float:
    """As `values.get`, whose hash table would take several times their memory."""
    found = values.to_numpy()[values.index.to_numpy() == key]
    return float(found[0]) if len(found) else absent
