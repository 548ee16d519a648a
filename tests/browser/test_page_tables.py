"""What all tables share: export, selection, search, and what a reload keeps.

Values follow from the table in the `small_trace` fixture.
"""

import pytest
from builders import EXAMPLES, write_file
from driving import (
    chart,
    choose,
    clipboard,
    csv_rows,
    download,
    flame_point,
    flame_tip,
    grid,
    names,
    outline,
    press,
    row,
    type_into,
)
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def reload(page):
    page.reload()
    page.wait_for_selector("article[data-ready]")


def copied_names(section):
    press(section, "Copy")
    return [line.split("\t")[0] for line in clipboard(section.page).splitlines()[1:]]


def test_csv_and_copy_give_the_rows_that_pass_the_filters(open_small):
    hotspots = open_small("run1-hotspots").locator("#run1-hotspots")
    selected = hotspots.locator('tr[aria-selected="true"]')
    for clear in (
        lambda: hotspots.page.keyboard.press("Escape"),
        lambda: press(hotspots, "Clear selection"),
        lambda: row(hotspots, "read").click(),
        lambda: type_into(hotspots, "Search", "libm"),
    ):
        row(hotspots, "read").click()
        expect(selected).to_have_count(1)
        clear()
        expect(selected).to_have_count(0)
        expect(hotspots.locator(".grid-detail")).to_be_hidden()
    assert copied_names(hotspots) == ["solve", "alloc"]
    assert [r[0] for r in csv_rows(download(hotspots, "CSV")[1])[1:]] == ["solve", "alloc"]


def test_search_and_filters_find_the_functions_of_groups(open_small):
    hotspots = open_small("run1-hotspots?hotspots.search=read").locator("#run1-hotspots")
    for grouping, group in {"Module": "libio", "Host": "node-a", "Process": "helper (200)"}.items():
        choose(hotspots, "Group by", grouping)
        assert outline(hotspots) == [group, ".read"]
    expect(hotspots.get_by_role("status")).to_contain_text("1 of 7 rows in 1 of 2 groups")
    assert [r[1] for r in csv_rows(download(hotspots, "CSV")[1])[1:]] == ["helper (200)", "read"]

    type_into(hotspots, "Search", "helper")
    hotspots.locator(".twisty").first.click()
    assert outline(hotspots) == ["helper (200)", ".read", ".Parse"]
    type_into(hotspots, "Filter Process, then function", "!read")
    assert outline(hotspots) == ["helper (200)", ".Parse"]

    type_into(hotspots, "Filter Process, then function", "")
    type_into(hotspots, "Search", "")
    choose(hotspots, "Group by", "Thread")
    type_into(hotspots, "Filter Module", "libmem")
    type_into(hotspots, "Filter Self", "< 10 ms")
    group, function = grid(hotspots)
    assert ("worker" in group[0], function[:3]) == (True, ["alloc", "libmem", "6.00 ms"])


def test_names_and_figures_are_found_as_they_are_shown(open_report, report_from, tmp_path):
    long = f"std::vector<{'geometry::Point, ' * 8}int>::push_back"
    stacks = write_file(tmp_path / "s", f"main;{long} 2523456\nmain;other 1000000\n")
    page = open_report(report_from(stacks), "run1-hotspots")
    hotspots, view = page.locator("#run1-hotspots"), page.locator("#run1-functions")
    shown = "std::vector<…>::push_back"
    assert grid(hotspots)[0][:3] == [shown, "runtime", "2.52 M"]
    for label, text in [
        ("Search", "vector<…>"),
        ("Search", "2.52 M"),
        ("Filter Function", shown),
        ("Filter Self", "=2.52 M"),
        ("Filter Self %", "=71.6 %"),
    ]:
        type_into(hotspots, label, text)
        assert names(hotspots) == [shown], (label, text)
        type_into(hotspots, label, "")
    type_into(view, "Find", "vector<…>")
    expect(view.locator('tr[aria-selected="true"]')).to_contain_text(shown)
    type_into(view, "Highlight", "vector<...>")
    expect(view.get_by_text("matched")).to_have_text("71.6 % matched")


def test_a_tree_has_no_column_for_calls_that_were_counted_only_by_function(
    open_report, report_from
):
    view = open_report(report_from(EXAMPLES / "python/profile.prof")).locator("#run1-functions")
    for table, count in {"Bottom-up": 0, "Flat": 1, "Top-down": 0}.items():
        press(view, table)
        expect(view.locator("th", has_text="Calls")).to_have_count(count)


def test_opened_rows_survive_a_reload(open_small):
    page = open_small("run1-functions?group=process")
    view, hotspots = page.locator("#run1-functions"), page.locator("#run1-hotspots")
    row(hotspots, "helper (200)").locator(".twisty").click()
    press(view, "Expand all")
    row(view, "main").locator(".twisty").click()
    reload(page)
    assert outline(hotspots) == ["server (100)", "helper (200)", ".read", ".Parse"]
    assert outline(view) == ["main", "run", ".solve", "..alloc", "Parse", ".read"]

    press(view, "Collapse all")
    type_into(view, "Find", "read")
    type_into(view, "Find", "")
    reload(page)
    assert outline(view) == ["main", "run", "Parse", ".read"]


def test_a_flame_zoom_survives_a_reload_and_back_undoes_it(open_small):
    page = open_small("run1-functions")
    view = page.locator("#run1-functions")
    chosen = view.locator(".flame-chosen")
    for depth in (1, 2):
        view.locator(".flame canvas").click(position=flame_point(view, 0.55, depth))
    reload(page)
    expect(chosen).to_contain_text("solveTotal 46.0 ms")
    press(view, "Inverted icicle")
    for expected in ("solveTotal 46.0 ms", "runTotal 60.0 ms", "Click a box"):
        page.go_back()
        expect(chosen).to_contain_text(expected)
    assert flame_tip(view, 0.9, 1)[0] == "Parse"


def test_a_charts_zoom_survives_a_reload(open_report, report_from):
    page = open_report(report_from(EXAMPLES / "hotline/heaptrack.gz", charts=True), "run1-memory")

    def time_range():
        plot = chart(page, "memory-usage").locator(".js-plotly-plot")
        return plot.evaluate("plot => plot.layout.xaxis.range")

    whole, panel = time_range(), chart(page, "memory-usage")
    area = panel.locator(".nsewdrag")
    area.hover(force=True)
    box = area.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.75, box["y"] + box["height"] / 2, steps=3)
    page.mouse.up()
    reset = panel.get_by_role("button", name="Reset zoom")
    expect(reset).to_be_visible()
    expected = [whole[0] + share * (whole[1] - whole[0]) for share in (0.5, 0.75)]
    reload(page)
    assert time_range() == pytest.approx(expected, rel=0.02)
    page.go_back()
    expect(reset).to_be_hidden()
    assert time_range() == pytest.approx(whole)
    page.go_forward()
    reset.click()
    assert time_range() == pytest.approx(whole)
