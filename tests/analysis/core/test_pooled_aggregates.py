import pandas as pd
import pytest
from profile_writers import cali, load_files, spot

import reportgen
from reportgen.sections.colours import Colours
from reportgen.sections.context import Context
from reportgen.sections.core.charts import charts_section

RECORDS = [
    ("main", spot(9, 11, 40, 4)),
    ("main;solve", spot(2, 7, 20, 4)),
    ("main;solve;wait", spot(1, 2, 6, 4)),
    ("main;wait", spot(0.25, 1, 2, 4)),
    ("main;write", spot(3, 3, 3, 1)),
]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    run = load_files(tmp_path_factory.mktemp("pooled"), {"a.cali": cali(RECORDS, jobsize=4)})
    return reportgen.analyse([run]).runs[0]


def test_extremes_are_given_only_where_the_input_tells_them(report):
    columns = ["total_mean", "total_min", "total_max", "self_mean", "self_min", "self_max"]
    table = report.tables["functions"].set_index("name")[columns]
    rows = {name: [None if pd.isna(v) else v for v in row] for name, row in table.iterrows()}
    assert rows == {
        "main": [10, 9, 11, 3.75, None, None],
        "solve": [5, 2, 7, 3.5, None, None],
        # The extremes of its two paths may be those of different ranks.
        "wait": [2, None, None, 2, None, None],
        "write": [0.75, 0, 3, 0.75, 0, 3],
    }


def test_charts_offer_extremes_only_of_totals(report):
    section = charts_section(Context(report, "max", Colours()))
    panels = {panel.id: panel for panel in section.blocks[1].panels}
    assert panels.keys() == {"operations", "self", "total"}
    assert {key[1] for key in panels["self"].variants} == {"sum", "mean"}
    (pie,) = panels["self"].variants["time", "mean", "name"]
    assert (sum(pie.values), pie.caption) == (10, "The mean over 4 ranks.")
    (bars,) = panels["total"].variants["time", "max", "name"]
    assert dict(zip(bars.labels, bars.values, strict=True)) == {"main": 11, "solve": 7, "write": 3}
    assert "The max of 1 region was not recorded" in bars.caption
    assert len(panels["total"].variants["time", "max", "site"][0].values) == 5
