"""Charts of one bar and tables of zeros become sentences."""

import pandas as pd
import pytest

from reportgen.sections.blocks import (
    CategoryChart,
    ChartPanel,
    Charts,
    Column,
    Page,
    Section,
    Series,
    StackedChart,
    Table,
    TimeChart,
)
from reportgen.sections.trivial_blocks import without_trivial_blocks


def shown(block, *, on_paper=True):
    page = Page("run1", "", "", [Section("s", "", "", [block])])
    (result,) = without_trivial_blocks(page, on_paper=on_paper).sections[0].blocks
    return "".join(result.prose) if hasattr(result, "prose") else result


def panel(*charts):
    return Charts([ChartPanel("p", "Time", {(): charts})])


def bars(*values):
    return CategoryChart("bars", "s", "abc"[: len(values)], values, ["#000000"] * len(values))


def stacked(*series, kind="bars"):
    own = [Series(f"s{n}", values, "#000000") for n, values in enumerate(series)]
    return StackedChart(kind, "s", "Rank", ["0", "1"], own)


def curve(*values):
    return TimeChart("count", "", range(len(values) + 1), [Series("n", values, "#000000")])


@pytest.mark.parametrize(
    ("chart", "sentence"),
    [
        (bars(2), "Time: only a, with 2.00 s."),
        (bars(0, 3, float("nan")), "Time: only b, with 3.00 s."),
        (bars(0, 0), "Time: nothing above 0."),
        (stacked([0, 0], [0, 4]), "Time: only Rank 1, with 4.00 s (s1)."),
        (
            stacked([1, 0], [2, 0], kind="columns"),
            "Time: only Rank 0, with 1.00 s (s0), 2.00 s (s1).",
        ),
        (curve(0, 0), "Time: 0 throughout."),
        (curve(3, 3, 3), "Time: 3 throughout."),
    ],
)
def test_a_chart_of_one_value_is_a_sentence(chart, sentence):
    assert shown(panel(chart)) == sentence


@pytest.mark.parametrize("chart", [bars(1, 2), stacked([1, 0], [2, 0]), curve(3, 2)])
def test_a_chart_of_two_values_stays(chart):
    assert shown(panel(chart)).panels[0].default is chart


def test_on_screen_a_chart_with_choices_stays():
    assert shown(panel(bars(2)), on_paper=False) == "Time: only a, with 2.00 s."
    assert isinstance(shown(panel(bars(2), bars(1, 2)), on_paper=False), Charts)


def table(**values):
    columns = [Column("rank", "Rank", "", "count"), *(Column(k, k, "", "s") for k in values)]
    return Table("t", "Waits", columns, pd.DataFrame({"rank": [0, 1], **values}))


def test_zeros_are_named_and_not_printed():
    assert shown(table(a=[0, 0], b=[0, 0])) == "Waits: 0 throughout (a, b)."
    some = shown(table(a=[0, 0], b=[0, 0], c=[0, 1], unrecorded=[None, None]))
    assert [column.key for column in some.columns] == ["rank", "c", "unrecorded"]
    assert some.note == "0 throughout: a, b."
    assert len(shown(table(a=[0, 0], b=[0, 0]), on_paper=False).columns) == 3
