"""The table of events."""

import csv

import pytest
from builders import span, trace_text, write_file
from playwright.sync_api import expect

MAIN, WORKER = "main (1)", "worker (2)"


@pytest.fixture
def timeline(open_timeline):
    return open_timeline(settings="tl.pane=events")


def names(timeline):
    return [row[1] for row in timeline.table("Events")]


def show_row(timeline, name):
    timeline.label(name).locator(".tl-name").click()


def table_row(timeline, text):
    return timeline.details.locator("tbody tr", has_text=text).first


def test_the_events_of_a_row_and_its_children(timeline):
    show_row(timeline, "GPU 0")
    assert [row[:8] for row in timeline.table("Events")] == [
        ["1", "gemm", "400 µs", "200 µs", "", "GPU 0", "3", "7"],
        ["2", "ncclKernel_AllReduce", "500 µs", "250 µs", "", "GPU 0", "", "9"],
        ["3", "Memcpy DtoH", "620 µs", "50.0 µs", "", "GPU 0", "", "7"],
    ]
    show_row(timeline, WORKER)
    assert timeline.table("Events")[0][:5] == ["1", "decode", "100 µs", "100 µs", WORKER]


def test_as_a_tree(timeline):
    show_row(timeline, MAIN)
    timeline.button("Tree").click()
    assert names(timeline) == ["step", "save"]
    table_row(timeline, "step").locator(".twisty").click()
    assert names(timeline) == ["step", "load", "compute", "save"]
    table_row(timeline, "compute").locator(".twisty").click()
    timeline.details.get_by_role("button", name="Duration").click()
    assert names(timeline) == [
        "step",
        "compute",
        "cudaDeviceSynchronize",
        "cudaLaunchKernel",
        "load",
        "save",
    ]


def test_sorting_and_hiding_columns(timeline):
    show_row(timeline, WORKER)
    duration = timeline.details.get_by_role("button", name="Duration")
    duration.click()
    assert [row[0] for row in timeline.table("Events")] == ["2", "1", "3"]
    duration.click()
    assert [row[0] for row in timeline.table("Events")] == ["3", "1", "2"]
    timeline.details.get_by_role("button", name="Name").click()
    assert names(timeline) == ["decode", "decode", "Decoder"]
    timeline.button("Columns ▾").click()
    timeline.root.locator(".tl-menu").get_by_label("Start").uncheck()
    assert timeline.table("Events")[0][:3] == ["1", "decode", "100 µs"]
    expect(timeline.details.locator("th", has_text="Start")).to_have_count(0)


def test_search_options_and_match_count(timeline):
    search, count = (
        timeline.details.get_by_label("Find events"),
        timeline.details.get_by_role("status").first,
    )
    search.fill("DECODE")
    expect(count).to_have_text("3 found")
    timeline.details.get_by_label("Whole word").check()
    expect(count).to_have_text("2 found")
    timeline.details.get_by_label("Match case").check()
    expect(count).to_have_text("No match")
    search.fill("alpha")
    expect(count).to_have_text("No match")
    timeline.details.get_by_label("in", exact=True).select_option("description")
    timeline.details.get_by_label("Only matches").check()
    assert names(timeline) == ["load"]


def test_matches_light_up_and_can_be_stepped_through_and_selected(timeline):
    before = timeline.colour(150, WORKER)
    search = timeline.details.get_by_label("Find events")
    search.fill("decode")
    assert (
        before
        != timeline.colour(150, WORKER)
        == timeline.colour(930, WORKER)
        != timeline.colour(930, MAIN)
    )
    selected = timeline.details.locator('tr[aria-selected="true"] td:nth-child(3)')
    for key, start in [
        ("Enter", "100 µs"),
        ("Enter", "400 µs"),
        ("Shift+Enter", "100 µs"),
        ("Shift+Enter", "900 µs"),
    ]:
        search.press(key)
        expect(selected).to_have_text(start)
    timeline.button("Select matches").click()
    timeline.root.get_by_label("Details").get_by_role("button", name="Selection").click()
    assert [row[:2] for row in timeline.table("Totals by name")] == [
        ["decode", "2"],
        ["Decoder", "1"],
    ]


def test_limited_to_the_range(timeline):
    timeline.select_range(800, 1000)
    timeline.details.get_by_label("In the selected range").check()
    assert names(timeline) == ["save", "Decoder"]


def test_from_table_to_timeline_and_back(open_timeline):
    timeline = open_timeline(settings="tl.pane=events&tl.view=0_200000")
    show_row(timeline, WORKER)
    table_row(timeline, "900 µs").dblclick()
    start, end = timeline.view
    assert start < 900 < 950 < end <= 1000
    timeline.click(930, MAIN)
    timeline.press("e")
    expect(timeline.details.locator('tr[aria-selected="true"]')).to_contain_text("save")


def test_copy_a_selection_and_export_all(timeline):
    show_row(timeline, MAIN)
    table_row(timeline, "load").click()
    table_row(timeline, "cudaLaunchKernel").click(modifiers=["Shift"])
    timeline.page.keyboard.press("Control+c")
    assert [line.split("\t")[1] for line in timeline.clipboard().splitlines()] == [
        "Name",
        "load",
        "compute",
        "cudaLaunchKernel",
    ]
    with timeline.page.expect_download() as download:
        timeline.button("CSV").click()
    rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert [float(row["Duration (s)"]) * 1e6 for row in rows] == pytest.approx(
        [800, 200, 400, 40, 200, 150]
    )
    assert rows[-1]["Description"] == '{"file":"=beta()"}'


def test_a_list_taller_than_a_browser_can_scroll_reaches_its_last_row(open_timeline, tmp_path):
    count = 320_000
    line = trace_text([span("work", "@", 1)]).splitlines()[1].replace('"@"', "%d")
    path = write_file(
        tmp_path / "t.json", "[" + ",".join(line % (2 * n) for n in range(count)) + "]"
    )
    timeline = open_timeline(path, settings="tl.pane=events")
    table_row(timeline, "work").hover()
    timeline.page.mouse.wheel(0, 10**7)
    expect(timeline.details.locator("tbody tr").last).to_contain_text("320,000")
    assert len(timeline.table("Events")) == 10
