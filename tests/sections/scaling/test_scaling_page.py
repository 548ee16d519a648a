import json

import pytest
from builders import span, trace_text, write_file
from profile_writers import talp
from scaling_builders import AMDAHL, REGIONS, table_study

import reportgen
from reportgen.sections import build_pages
from reportgen.sections.blocks import Charts, Switch
from reportgen.sections.paper import printed_pages

pytestmark = pytest.mark.slow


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


def test_without_scripts_the_newest_revisions_follow_the_first(tmp_path):
    rows = "".join(f"v{n},{size},{part},1\n" for n in range(5) for size in (1, 2) for part in "ab")
    report = table_study(tmp_path, "revision,size,region,time\n" + rows)
    reportgen.write(report, html=tmp_path / "r.html")
    html = (tmp_path / "r.html").read_text()
    assert [n for n in range(5) if f"Time by region: v{n}" in html] == [0, 2, 3, 4]
    assert "1 more revision" in html


def test_regions_that_a_tool_states_are_drawn(tmp_path):
    def region(cpus, seconds, efficiency):
        times = {"elapsedTime": seconds, "usefulTime": seconds * cpus * efficiency}
        times["mpiTime"] = seconds * cpus * (1 - efficiency)
        sizes = {"numCpus": cpus, "numMpiRanks": cpus, "parallelEfficiency": efficiency}
        return sizes | {key: round(time * 1e9) for key, time in times.items()}

    for cpus, solver in ((2, region(2, 8, 0.9)), (4, region(4, 5, 0.7))):
        regions = {"Global": region(cpus, 10, 0.5), "solver": solver}
        write_file(tmp_path / f"{cpus}.json", talp(Application=regions))
    panels = charts(build_pages(reportgen.analyse(reportgen.load(tmp_path)))[0])
    (time,), (share,) = (panels[f"scaling-named-{unit}"].default.lines for unit in ("s", "share"))
    assert (time.name, time.x, time.y, share.y) == ("solver", [2, 4], [8, 5], [0.9, 0.7])


def test_paper_has_only_the_largest_size_in_full(tmp_path):
    for size in (1, 2, 4):
        write_file(tmp_path / f"np{size}.json", trace_text([span("solve", 0, 8 // size)]))
    report = reportgen.analyse(reportgen.load(tmp_path, pattern="np{size}.json"))
    pages = list(printed_pages(report, build_pages(report)))
    assert [(page.name, page.has("hotspots")) for page in pages[1:]] == [("np4", True)]


def test_markdown_without_a_reading_has_only_times_and_the_notes(tmp_path):
    text = "size,compiler,time\n1,gcc,4\n2,gcc,2\n1,clang,6\n2,clang,3\n2,icx,1\n"
    reportgen.write(table_study(tmp_path, text, None), markdown=tmp_path / "r.md")
    markdown = (tmp_path / "r.md").read_text()
    assert "| Size | Time |\n| --- | --: | --: |\n| `compiler gcc` | 1 | 4.00 s |" in markdown
    assert "no run of another size is like them" in markdown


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
