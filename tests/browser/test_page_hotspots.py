"""The hotspot table. Values follow from the table in the `small_trace` fixture."""

import pytest
from builders import span, trace_text, write_file
from driving import choose, clipboard, grid, names, outline, press, row, sort_by, type_into
from playwright.sync_api import expect


@pytest.fixture
def hotspots(open_small):
    return open_small("run1-hotspots").locator("#run1-hotspots")


def test_functions_come_by_self_time_and_sort_on_each_column(hotspots):
    assert grid(hotspots) == [
        ["solve", "libmath", "90.0 ms", "45.0 %", "106 ms", "53.0 %", "2"],
        ["alloc", "libmem", "26.0 ms", "13.0 %", "26.0 ms", "13.0 %", "4"],
        ["read", "libio", "24.0 ms", "12.0 %", "24.0 ms", "12.0 %", "1"],
        ["parse", "libparse", "20.0 ms", "10.0 %", "30.0 ms", "15.0 %", "1"],
        ["Parse", "libparse", "16.0 ms", "8.0 %", "40.0 ms", "20.0 %", "1"],
        ["run", "app", "14.0 ms", "7.0 %", "60.0 ms", "30.0 %", "1"],
        ["main", "app", "10.0 ms", "5.0 %", "100 ms", "50.0 %", "1"],
    ]
    by_self = names(hotspots)
    by_total = ["solve", "main", "run", "Parse", "parse", "alloc", "read"]
    by_name = ["alloc", "main", "parse", "Parse", "read", "run", "solve"]
    orders = {"Total": by_total, "Self %": by_self, "Function": by_name, "Total %": by_total}
    for heading, order in (orders | {"Self": by_self}).items():
        sort_by(hotspots, heading)
        assert names(hotspots) == order
        sort_by(hotspots, heading)
        assert names(hotspots) == order[::-1]
    sort_by(hotspots, "Calls")
    assert names(hotspots)[:2] == ["alloc", "solve"]
    sort_by(hotspots, "Module")
    assert names(hotspots)[2:4] == ["read", "solve"]


def test_groupings(hotspots):
    choose(hotspots, "Group by", "Function and call stack")
    assert [(r[0], r[1], r[3]) for r in grid(hotspots) if r[0] == "solve" or r[3] == "6.00 ms"] == [
        ("solve", "main", "50.0 ms"),
        ("solve", "run", "40.0 ms"),
        ("alloc", "solve ← run", "6.00 ms"),
    ]
    choose(hotspots, "Group by", "Module")
    assert [(r[0], r[1], r[3]) for r in grid(hotspots)][:3] == [
        ("libmath", "90.0 ms", "106 ms"),
        ("libparse", "36.0 ms", "70.0 ms"),
        ("libmem", "26.0 ms", "26.0 ms"),
    ]
    choose(hotspots, "Group by", "Process")
    assert [(r[0], r[2]) for r in grid(hotspots)] == [
        ("server (100)", "160 ms"),
        ("helper (200)", "40.0 ms"),
    ]
    choose(hotspots, "Group by", "Thread")
    assert [r[3] for r in grid(hotspots)] == ["50.0 %", "30.0 %", "20.0 %"]
    assert "worker" in names(hotspots)[1]
    hotspots.locator(".twisty").nth(1).click()
    assert outline(hotspots)[2:5] == [".solve", ".run", ".alloc"]
    assert [r[2] for r in grid(hotspots)[2:5]] == ["40.0 ms", "14.0 ms", "6.00 ms"]


def test_grouping_by_host(open_report, report_from, small_trace, tmp_path):
    other = write_file(tmp_path / "b.json", trace_text([span("solve", 0, 50_000)], host="node-b"))
    hotspots = open_report(report_from(small_trace, other, merge=True)).locator("#run1-hotspots")
    choose(hotspots, "Group by", "Host")
    assert [(r[0], r[3]) for r in grid(hotspots)] == [("node-a", "80.0 %"), ("node-b", "20.0 %")]


def test_search_and_column_filters(hotspots):
    type_into(hotspots, "Search", "LIBM")
    assert names(hotspots) == ["solve", "alloc"]
    expect(hotspots.get_by_role("status")).to_have_text("2 of 7 rows")
    type_into(hotspots, "Search", "")
    for column, text, expected in [
        ("Function", "ars", ["parse", "Parse"]),
        ("Module", "!lib", ["run", "main"]),
        ("Self", ">24ms", ["solve", "alloc"]),
        ("Self %", "7..10", ["parse", "Parse", "run"]),
        ("Total", ">=0.1", ["solve", "main"]),
        ("Total %", "<13%", ["read"]),
        ("Calls", "=4", ["alloc"]),
        ("Calls", ">9", []),
    ]:
        type_into(hotspots, f"Filter {column}", text)
        assert names(hotspots) == expected, (column, text)
        type_into(hotspots, f"Filter {column}", "")
    type_into(hotspots, "Filter Self", "slow")
    expect(hotspots.get_by_label("Filter Self", exact=True)).to_have_attribute(
        "aria-invalid", "true"
    )
    type_into(hotspots, "Filter Module", "app")
    type_into(hotspots, "Filter Total", "<80ms")
    assert names(hotspots) == ["run"]


def test_one_metric_selector_drives_tables_and_shows_the_library(
    open_report, report_from, two_events
):
    page = open_report(report_from(two_events))
    hotspots = page.locator("#run1-hotspots")
    for metric, expected in {
        "cycles": [("hot", "3,000"), ("cold", "1,000")],
        "samples": [("cold", "5"), ("hot", "4")],
        "cache-misses": [("cold", "40"), ("hot", "10")],
    }.items():
        choose(hotspots, "Metric", metric)
        assert [(r[0], r[2]) for r in grid(hotspots)] == [*expected, ("main", "0")]
    assert grid(page.locator("#run1-functions"))[0][4] == "50"
    row(hotspots, "hot").click()
    expect(hotspots.locator(".grid-detail")).to_have_text("hot · /opt/app")


def test_a_long_table_scrolls_to_its_last_row_by_wheel_and_by_key(
    open_report, report_from, tmp_path
):
    stacks = write_file(tmp_path / "s", "".join(f"f{n} {n}\n" for n in range(1, 501)))
    page = open_report(report_from(stacks), "run1-hotspots")
    hotspots = page.locator("#run1-hotspots")
    row(hotspots, "f500").click()
    # A wheel event goes to whatever the last painted frame has under the pointer.
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    page.mouse.wheel(0, 20_000)
    expect(hotspots.locator("tbody tr").last).to_contain_text("f11")
    assert names(hotspots)[-1] == "f1"
    page.keyboard.press("Home")
    page.keyboard.press("ArrowDown")
    press(hotspots, "Copy")
    assert clipboard(page).splitlines()[1].split("\t")[:2] == ["f499", "499"]


def test_a_name_too_long_for_its_column_keeps_its_end_in_view(open_report, report_from, tmp_path):
    stacks = write_file(tmp_path / "s", f"{'W' * 75}_first_end 2\n")
    cell = (
        open_report(report_from(stacks), viewport={"width": 800, "height": 900})
        .locator("#run1-hotspots tbody td")
        .first
    )
    outer, end = cell.bounding_box(), cell.get_by_text("_first_end").bounding_box()
    assert end["x"] + end["width"] <= outer["x"] + outer["width"]
    assert cell.locator(".head").evaluate("head => head.scrollWidth > head.clientWidth")
