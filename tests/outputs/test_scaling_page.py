import json

import pytest
from scaling_builders import AMDAHL, REGIONS, table_study

import reportgen
from reportgen.sections import build_pages
from reportgen.sections.blocks import Charts, Switch


def charts(page):
    blocks = [block for section in page.sections for block in section.blocks]
    blocks += [inner for block in blocks if isinstance(block, Switch) for inner in block.default]
    return {p.id: p for block in blocks if isinstance(block, Charts) for p in block.panels}


def test_a_timings_table_is_one_page_that_opens_with_its_verdict(tmp_path):
    (page,) = build_pages(table_study(tmp_path, REGIONS, aggregate="mean"))
    assert page.sections[0].blocks[0].style == "verdict"
    panels = charts(page)
    measured, ideal, fitted = panels["speedup-strong"].default.lines
    assert (measured.y[-1], ideal.y[-1], fitted.y[-1]) == pytest.approx((10 / 3, 8, 10 / 3))
    stack = panels["scaling-regions"].default
    assert {part.name: part.values[-1] for part in stack.series} == {"solve": 160, "setup": 320}
    assert "halves" in stack.caption
    assert "stays flat" in panels["scaling-regions"].variants["sum",][0].caption
    assert "extrapolated" in [line.name for line in panels["scaling-model"].default.lines]


def test_without_a_reading_both_are_drawn(tmp_path):
    (page,) = build_pages(table_study(tmp_path, AMDAHL, None))
    assert {"efficiency-strong", "efficiency-weak"} <= charts(page).keys()
    assert "findings" not in [section.id for section in page.sections]


def test_the_spread_of_a_speedup_comes_from_the_repetitions(tmp_path):
    (page,) = build_pages(table_study(tmp_path, "size,time\n1,12\n2,6\n2,8\n2,12\n"))
    line = charts(page)["speedup-strong"].default.lines[0]
    assert (line.low[1], line.y[1], line.high[1]) == pytest.approx((1, 1.5, 2))


UNEVEN = "<i>r,1,<i>a,4\n<i>r,2,<i>a,3\n<i>r,2,b,0\n<i>r,1,c,1\nlone,8,<i>a,1\n"


@pytest.mark.parametrize(
    ("rows", "scaling"),
    [
        (UNEVEN, "strong"),
        (UNEVEN, None),
        ("<i>r,2,,4\n<i>r,2,,5\n", "strong"),
        ("".join(f"<i>{n},1,,4\n<i>{n},2,,4\n" for n in range(9)), "weak"),
    ],
)
def test_odd_studies_are_written_and_names_stay_text(tmp_path, rows, scaling):
    report = table_study(tmp_path, "revision,size,region,time\n" + rows, scaling)
    reportgen.write(report, html=tmp_path / "r.html", json=tmp_path / "r.json")
    html = (tmp_path / "r.html").read_text()
    assert "&lt;i&gt;" in html
    assert "<i>" not in html
    tables = json.loads((tmp_path / "r.json").read_text())["tables"]
    assert ("scaling" in tables) == (",1," in rows)
