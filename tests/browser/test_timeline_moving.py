"""Zooming, panning, the ruler, bookmarks and the address."""

import math

import pytest
from builders import EXAMPLES
from playwright.sync_api import expect
from timeline_driving import Driver

MAIN, WORKER = "main (1)", "worker (2)"
MIDDLE = "tl.view=400000_600000"


def near(*times):
    # A pixel is a little over a microsecond.
    return pytest.approx(times, abs=2)


def test_the_wheel_with_ctrl_zooms_around_the_pointer(open_timeline):
    timeline = open_timeline()
    timeline.hover(200, WORKER)
    with timeline.holding("Control"):
        timeline.page.mouse.wheel(0, -240)
    expect(timeline.canvas).not_to_have_attribute("data-view", "0_1000000")
    start, end = timeline.view
    assert end - start < 600
    assert (200 - start) / (end - start) == pytest.approx(0.2, abs=0.005)


def test_dragging_and_swiping_pan(open_timeline):
    timeline = open_timeline(settings=MIDDLE)
    timeline.drag(timeline.point(550, WORKER), timeline.point(450, WORKER))
    assert timeline.view == near(500, 700)
    before = timeline.canvas.get_attribute("data-view")
    timeline.page.mouse.wheel(-timeline.canvas.bounding_box()["width"] / 2, 0)
    expect(timeline.canvas).not_to_have_attribute("data-view", before)
    assert timeline.view == near(400, 600)


def test_keys_and_buttons_zoom_and_pan_within_the_run(open_timeline):
    timeline = open_timeline(settings=MIDDLE)
    timeline.press("s")
    assert timeline.view == (350, 650)
    timeline.press("w", "d")
    assert timeline.view == (430, 630)
    timeline.press(*["ArrowLeft"] * 20)
    assert timeline.view == (0, 200)
    timeline.press("0")
    assert timeline.view == (0, 1000)
    timeline.button("+").click()
    assert timeline.view == (250, 750)
    timeline.button("All").click()
    assert timeline.view == (0, 1000)


def test_the_minimap_moves_the_view(open_timeline):
    timeline = open_timeline(settings=MIDDLE)
    box = timeline.root.locator(".tl-minimap").bounding_box()

    def at(share):
        return box["x"] + share * box["width"], box["y"] + 10

    timeline.page.mouse.click(*at(0.8))
    assert timeline.view == near(700, 900)
    timeline.drag(at(0.75), at(0.25))
    assert timeline.view == near(200, 400)


def test_zoom_to_the_selection(open_timeline):
    timeline = open_timeline()
    timeline.click(500, WORKER)
    timeline.root.get_by_title("Zoom to the selection").click()
    # 15 % of its length is added on each side.
    assert timeline.view == (370, 630)
    timeline.press("0")
    timeline.page.mouse.dblclick(*timeline.point(150, WORKER))
    assert timeline.view == (85, 215)


def test_the_guide_lists_the_keys(open_timeline):
    timeline = open_timeline()
    timeline.press("?")
    expect(timeline.details).to_contain_text("Zoom out fully")


def test_keys_step_between_threads_and_to_the_marked_ones(open_timeline):
    timeline = open_timeline()
    current = timeline.root.locator(".tl-label.current .tl-name")
    expect(timeline.label(MAIN).locator(".tl-key")).to_have_attribute("title", "The busiest thread")
    expect(timeline.label(WORKER).locator(".tl-key")).to_have_attribute(
        "title", "The most waiting thread"
    )
    for key, name in [
        ("k", MAIN),
        ("k", WORKER),
        ("ArrowUp", MAIN),
        ("ArrowUp", "stream 9"),
        ("ArrowDown", MAIN),
    ]:
        timeline.press(key)
        expect(current).to_have_text(name)
    timeline.press(" ")
    assert timeline.label(MAIN).bounding_box()["height"] == 23


def test_keys_step_between_ranks(open_timeline):
    timeline = open_timeline(EXAMPLES / "pytorch" / "cpu")
    for key, name in [("PageDown", "rank 0"), ("PageDown", "rank 1"), ("PageUp", "rank 0")]:
        timeline.press(key)
        expect(timeline.root.locator(".tl-label.current .tl-name")).to_have_text(name)


def test_the_ruler_counts_from_a_base_when_zoomed_in(open_timeline):
    timeline = open_timeline(settings="tl.view=654321_654371")
    base = timeline.root.locator(".tl-base")
    expect(base).to_have_text("654.3 µs")
    timeline.display("Ruler in", "wall-clock time")
    expect(base).to_have_text("2023-11-14 22:13:20.0006543 UTC")
    timeline.display("Ruler in", "session time")
    timeline.press("0")
    expect(base).to_have_text("")


def test_bookmarks_are_added_edited_renumbered_followed_and_cleared(open_timeline):
    timeline = open_timeline()
    for time in (930, 150):
        timeline.click(time, WORKER)
        timeline.page.mouse.move(0, 0)
        timeline.press("b")
    timeline.button("Bookmarks").click()
    times, notes = (
        timeline.details.get_by_title("Jump to it"),
        timeline.details.get_by_label("Note"),
    )
    expect(times).to_have_text(["900 µs", "100 µs"])
    notes.first.press_sequentially("slow here")
    timeline.button("Renumber by time").click()
    expect(times).to_have_text(["100 µs", "900 µs"])
    expect(notes.last).to_have_value("slow here")
    x, y = timeline.point(900)
    timeline.page.mouse.move(x + 5, y - 14)
    assert timeline.facts(timeline.tooltip) == {"Time": "900 µs", "Note": "slow here"}

    number = timeline.details.get_by_label("Number").first
    number.fill("7")
    number.press("Enter")
    expect(times).to_have_text(["900 µs", "100 µs"])
    timeline.page.mouse.move(0, 0)
    timeline.press(*"wwwwww", "7")
    assert sum(timeline.view) / 2 == pytest.approx(100)
    times.first.click()
    assert sum(timeline.view) / 2 == pytest.approx(900)
    timeline.button("Delete").first.click()
    expect(times).to_have_text(["100 µs"])
    timeline.button("Clear all").click()
    expect(times).to_have_count(0)


def test_view_pins_groups_and_bookmarks_survive_a_reload_and_travel_in_the_address(
    open_timeline, open_report, report_from, timeline_trace
):
    timeline = open_timeline()
    timeline.row_menu(MAIN, "Pin to the top")
    timeline.label(WORKER).click(button="right")
    timeline.root.get_by_label("Name of a new view").fill("a&b #1")
    timeline.page.keyboard.press("Enter")
    timeline.root.get_by_label("View", exact=True).select_option("a&b #1")
    timeline.button("+").click()
    timeline.press("b")
    timeline.page.wait_for_url("**/*tl.view=250000_750000*")
    address = timeline.page.url.partition("#")[2]
    timeline.page.reload()
    timeline.page.wait_for_selector("article[data-ready]")
    for other in (timeline, Driver(open_report(report_from(timeline_trace), address))):
        assert other.view == (250, 750)
        assert other.names == ["app (100) › main (1)", "app (100)", WORKER]
        other.button("Bookmarks").click()
        expect(other.details.get_by_title("Jump to it")).to_have_text(["500 µs"])


def test_a_damaged_address_shows_the_usual_view(open_timeline):
    timeline = open_timeline(
        settings="tl.view=9_x&tl.marks=[[1,&tl.groups=7&tl.top=no&tl.zoom=a&tl.range=5_1"
    )
    assert (timeline.view, len(timeline.names)) == ((0, 1000), 11)


def test_full_screen_and_a_window_of_its_own(open_timeline):
    timeline = open_timeline(settings=MIDDLE)
    timeline.button("Full screen").click()
    expect(timeline.button("Leave full screen")).to_be_visible()
    assert timeline.root.evaluate("(node) => node === document.fullscreenElement")
    timeline.button("Leave full screen").click()
    with timeline.page.context.expect_page() as opened:
        timeline.button("Window").click()
    opened.value.wait_for_selector("article[data-ready]")
    window = Driver(opened.value)
    assert window.view == (400, 600)
    assert window.root.bounding_box()["width"] == opened.value.evaluate("innerWidth")


def test_panes_resize(open_timeline):
    timeline = open_timeline()
    for label, pane, size, (across, down) in [
        ("Width of the names", ".tl-labels", "width", (60, 0)),
        ("Height of the rows", ".tl-main", "height", (0, 60)),
    ]:
        before = timeline.root.locator(pane).bounding_box()[size]
        bar = timeline.root.get_by_label(label).bounding_box()
        x, y = bar["x"] + bar["width"] / 2, bar["y"] + bar["height"] / 2
        timeline.drag((x, y), (x + across, y + down))
        assert timeline.root.locator(pane).bounding_box()[size] == pytest.approx(before + 60, abs=1)


def test_the_wheel_zooms_on_the_ruler_and_pans_with_shift(open_timeline):
    timeline = open_timeline()
    timeline.hover(500)
    timeline.page.mouse.wheel(0, -200)
    expect(timeline.canvas).not_to_have_attribute("data-view", "0_1000000")
    length = 1000 * math.exp(-200 * 0.003)
    assert timeline.view == near(500 - length / 2, 500 + length / 2)
    before = timeline.canvas.get_attribute("data-view")
    timeline.hover(500, WORKER)
    with timeline.holding("Shift"):
        timeline.page.mouse.wheel(0, timeline.canvas.bounding_box()["width"] / 4)
    expect(timeline.canvas).not_to_have_attribute("data-view", before)
    assert timeline.view == near(500 - length / 4, 500 + 3 * length / 4)


def test_a_narrow_ruler_has_more_than_its_first_tick(open_timeline):
    timeline = open_timeline(settings="tl.view=0_470000")
    timeline.page.set_viewport_size({"width": 390, "height": 800})
    x, y = timeline.point(200)
    line = [timeline.pixel((x + shift, y + 12)) for shift in (-1, 0, 1)]
    assert len(set(line)) == 2
