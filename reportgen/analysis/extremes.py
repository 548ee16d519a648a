"""The track, function or rank that has the most or the least of something."""

import pandas as pd


def largest(values: "pd.Series[float]") -> int:
    return int(values.index[int(values.argmax())])


def smallest(values: "pd.Series[float]") -> int:
    return int(values.index[int(values.argmin())])
