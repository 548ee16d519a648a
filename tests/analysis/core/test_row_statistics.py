"""Shares and bins of a table's rows."""

import pandas as pd
import pytest

from reportgen.analysis.core.row_statistics import (
    bin_maximum_positions,
    bin_means,
    bin_width,
    shares_of,
)


def test_shares_of_nothing_are_unknown():
    assert shares_of(pd.Series([1.0, 3.0])).tolist() == [0.25, 0.75]
    assert shares_of(pd.Series([1.0, 3.0]), 8).tolist() == [0.125, 0.375]
    assert shares_of(pd.Series([0.0, 0.0])).isna().all()


@pytest.mark.parametrize(("count", "width"), [(1, 1), (64, 1), (65, 2), (128, 2), (129, 4)])
def test_bins_are_as_narrow_as_fits(count, width):
    assert bin_width(count, 64) == width


def test_bins_go_by_position_and_the_last_may_be_short():
    rows = pd.DataFrame({"time_s": [1.0, 3.0, 8.0, None, 5.0]}, index=[9, 7, 5, 3, 1])
    assert bin_means(rows, 2)["time_s"].tolist() == [2, 8, 5]
    assert bin_maximum_positions(rows["time_s"], 2) == [1, 2, 4]
