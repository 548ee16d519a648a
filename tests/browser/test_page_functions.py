"""Flame graphs and call tables. Values follow from the table in the `small_trace` fixture.

From left to right the flame graph has main (50 %), run (30 %) and Parse (20 %).
"""

import pytest
from builders import write_file
from driving import (
    choose,
    clipboard,
    csv_rows,
    download,
    flame_colour,
    flame_point,
    flame_tip,
    grid,
    names,
    outline,
    press,
    row,
    sort_by,
    type_into,
)
from playwright.sync_api import expect

WHOLE_TREE = [
    *("main", ".solve", "..alloc", ".parse", "..alloc"),
    *("run", ".solve", "..alloc"),
    *("Parse", ".read"),
]


@pytest.fixture
def view(open_small):
    return open_small("run1-functions").locator("#run1-functions")


def test_flame_graph_tooltip_zoom_and_copy(view):
    solve = ["solve", "60.0 ms (30.0 %)", "50.0 ms (25.0 %)", "1", "libmath"]
    assert flame_tip(view, 0.1, 2) == solve
    assert flame_tip(view, 0.9, 1)[0] == "Parse"
    assert flame_tip(view, 0.48, 2) == []

    view.locator(".flame canvas").click(position=flame_point(view, 0.1, 2))
    assert flame_tip(view, 0.95, 2) == solve
    # alloc has 10 of solve's 60 ms.
    assert flame_tip(view, 0.16, 3)[:2] == ["alloc", "10.0 ms (5.0 %)"]
    assert flame_tip(view, 0.18, 3) == []
    press(view, "Copy name")
    assert clipboard(view.page) == "solve"
    press(view, "Copy module")
    assert clipboard(view.page) == "libmath"
    press(view, "Reset zoom")
    assert flame_tip(view, 0.9, 1)[0] == "Parse"


def test_flame_graph_by_keyboard(view):
    view.locator(".flame").focus()
    for key in ("ArrowUp", "ArrowRight", "ArrowUp", "Enter"):
        view.page.keyboard.press(key)
    expect(view.locator(".flame-chosen")).to_contain_text("solveTotal 46.0 ms (23.0 %)Self 40.0")
    assert flame_tip(view, 0.05, 1)[0] == "run"
    view.page.keyboard.press("Escape")
    assert flame_tip(view, 0.04, 1)[0] == "main"


def test_search_highlights_boxes_and_counts_each_stack_once(view):
    main, run, solve, parse = [
        flame_colour(view, *at) for at in ((0.1, 1), (0.6, 1), (0.1, 2), (0.4, 2))
    ]
    distance = lambda a, b: max(abs(x - y) for x, y in zip(a, b, strict=True))  # noqa: E731
    assert distance(main, run) < 25 < distance(main, solve), "colours follow the module"

    matched = view.get_by_text("matched")
    type_into(view, "Highlight", "solve")
    expect(matched).to_have_text("53.0 % matched")
    assert flame_colour(view, 0.1, 2) == flame_colour(view, 0.6, 2) != solve
    assert flame_colour(view, 0.4, 2)[3] < parse[3]
    # solve's 106 ms, and the 10 ms of alloc that are outside it.
    type_into(view, "Highlight", "libm")
    expect(matched).to_have_text("58.0 % matched")


def test_icicle_starts_from_the_costliest_function(view):
    press(view, "Inverted icicle")
    assert flame_tip(view, 0.44, 1, icicle=True)[:2] == ["solve", "90.0 ms (45.0 %)"]
    assert flame_tip(view, 0.24, 2, icicle=True)[:2] == ["main", "50.0 ms (25.0 %)"]
    assert flame_tip(view, 0.26, 2, icicle=True)[:2] == ["run", "40.0 ms (20.0 %)"]
    view.locator(".flame canvas").click(position=flame_point(view, 0.5, 1, icicle=True))
    assert flame_tip(view, 0.6, 2, icicle=True)[:2] == ["solve", "16.0 ms (8.0 %)"]
    assert flame_tip(view, 0.63, 2, icicle=True)[:2] == ["parse", "10.0 ms (5.0 %)"]
    press(view, "Copy name")
    assert clipboard(view.page) == "alloc"
    type_into(view, "Highlight", "alloc")
    expect(view.get_by_text("matched")).to_have_text("13.0 % matched")


def test_three_tables_and_the_choice_of_threads(view):
    assert grid(view)[0] == ["main", "app", "10.0 ms", "5.0 %", "100 ms", "50.0 %", "1"]
    press(view, "Bottom-up")
    row(view, "alloc").locator(".twisty").click()
    assert outline(view)[:5] == ["solve", "alloc", ".solve", ".parse", "read"]
    assert [(r[2], r[4]) for r in grid(view)[1:4]] == [
        ("26.0 ms", "4"),
        ("16.0 ms", "3"),
        ("10.0 ms", "1"),
    ]
    press(view, "Flat")
    assert names(view) == ["solve", "alloc", "read", "parse", "Parse", "run", "main"]
    choose(view, "Show", "server (100): all threads")
    assert names(view) == ["solve", "alloc", "parse", "run", "main"]
    worker = view.get_by_label("Show").locator("option", has_text="worker").text_content()
    choose(view, "Show", worker)
    assert [(r[0], r[3]) for r in grid(view)] == [
        ("solve", "66.7 %"),
        ("run", "23.3 %"),
        ("alloc", "10.0 %"),
    ]
    assert flame_tip(view, 0.9, 1)[:2] == ["run", "60.0 ms (100.0 %)"]


def test_expanding_collapsing_and_sorting(view):
    press(view, "Expand all")
    assert outline(view) == WHOLE_TREE
    press(view, "Collapse all")
    assert outline(view) == ["main", "run", "Parse"]
    row(view, "run").click()
    press(view, "Expand subtree")
    assert outline(view) == ["main", "run", ".solve", "..alloc", "Parse"]
    press(view, "Collapse subtree")
    view.locator(".grid-view").press("ArrowRight")
    assert outline(view) == ["main", "run", ".solve", "Parse"]
    row(view, "main").dblclick()
    sort_by(view, "Function")
    assert outline(view) == ["main", ".parse", ".solve", "Parse", "run", ".solve"]


def test_finding_rows(view):
    count, selected = view.locator(".part .count"), view.locator('tr[aria-selected="true"]')
    press(view, "Collapse all")
    type_into(view, "Find", "alloc")
    expect(count).to_have_text("1 of 3")
    press(view, "Previous match")
    expect(count).to_have_text("3 of 3")
    expect(selected).to_contain_text("6.00 ms")
    press(view, "Next match")
    view.get_by_label("Find").press("Enter")
    expect(count).to_have_text("2 of 3")
    expect(selected).to_contain_text("10.0 ms")

    type_into(view, "Find", "Parse")
    expect(count).to_have_text("1 of 2")
    view.get_by_label("Match case").check()
    expect(count).to_have_text("1 of 1")
    expect(selected).to_contain_text("40.0 ms")
    type_into(view, "Find", "libm")
    expect(count).to_have_text("No match")
    choose(view, "in", "module")
    expect(count).to_have_text("1 of 5")


def test_threshold_decimals_copy_and_export(view):
    press(view, "Expand all")
    # parse has exactly 15 %.
    type_into(view, "Hide under", "15")
    assert outline(view) == ["main", ".solve", ".parse", "run", ".solve", "Parse"]
    choose(view, "Decimals", "3")
    assert grid(view)[0][2:] == ["10.000 ms", "5.000 %", "100.000 ms", "50.000 %", "1"]
    choose(view, "Decimals", "0")
    assert grid(view)[0][2:4] == ["10 ms", "5 %"]

    row(view, "run").click()
    view.page.keyboard.press("Control+c")
    copied = [line.split("\t")[:4] for line in clipboard(view.page).splitlines()]
    assert copied[1:] == [["0", "run", "app", "0.014"], ["1", "solve", "libmath", "0.04"]]

    press(view, "Collapse all")
    file, content = download(view, "CSV")
    heading, *rows = csv_rows(content)
    assert file == "top-down.csv"
    assert heading[:5] == ["Depth", "Function", "Module", "Self (s)", "Self (share)"]
    assert [r[1] for r in rows] == ["main", "solve", "parse", "run", "solve", "Parse"]
    type_into(view, "Hide under", "")
    _, *rows = csv_rows(download(view, "CSV")[1])
    assert ["." * int(r[0]) + r[1] for r in rows] == WHOLE_TREE
    assert sum(float(r[3]) for r in rows) == pytest.approx(0.2)


def test_a_deep_stack_says_that_it_scrolls_and_can_be_searched(open_report, report_from, tmp_path):
    stacks = write_file(tmp_path / "s", ";".join(f"f{n}" for n in range(300)) + " 1\n")
    view = open_report(report_from(stacks), "run1-functions").locator("#run1-functions")
    expect(view.locator(".legend")).to_contain_text("300 levels")
    assert flame_tip(view, 0.5, 1)[0] == "f0"
    type_into(view, "Find", "f299")
    # Rows too deep to indent state their level.
    assert names(view)[-1].split() == ["300", "f299"]
