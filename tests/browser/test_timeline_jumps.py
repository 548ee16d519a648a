"""Moving about in the timeline: by ids, on small screens, by keys and by touch."""

import pytest
from builders import gpu_span, span, trace_text, write_file
from playwright.sync_api import expect
from timeline_driving import Driver

MAIN, WORKER = "main (1)", "worker (2)"
LAPTOP = {"width": 1366, "height": 768}


def test_correlation_ids_are_shown_and_found_exactly(open_timeline, tmp_path):
    wide = 2**60 + 1
    events = [
        *(
            span("launch", start, 50, args={"correlation": ident}, cat="cuda_runtime")
            for start, ident in ((0, 12), (100, 120), (200, wide))
        ),
        gpu_span("Memcpy HtoD", 400, 100, "gpu_memcpy", correlation=12, bytes=2048),
        gpu_span("gemm", 600, 100, correlation=wide),
        gpu_span("orphan", 800, 200, correlation=7),
    ]
    timeline = open_timeline(write_file(tmp_path / "t.json", trace_text(events, schemaVersion=1)))
    for time, ident in ((650, wide), (900, 7)):
        timeline.click(time, "stream 7")
        assert timeline.facts()["Correlation id"] == str(ident)
    timeline.button("Events").click()
    timeline.details.get_by_label("Only matches").check()
    timeline.details.get_by_label("Find events").fill("12")
    assert timeline.event_cells("Name", "Correlation", "Size") == [
        ("launch", "12", "–"),
        ("Memcpy HtoD", "12", "2.00 KiB"),
    ]


def test_a_jump_lands_in_sight_on_a_laptop_and_zooms_out(open_timeline):
    timeline = open_timeline(settings="tl.pane=events&tl.view=330000_345000")
    timeline.page.set_viewport_size(LAPTOP)
    row = timeline.details.locator("tbody tr", has_text="compute")
    row.evaluate("(row) => row.scrollIntoView({block: 'center'})")
    expect(timeline.root.locator(".tl-minimap")).not_to_be_in_viewport()
    row.dblclick()
    # 15 % of its 400 µs is added on each side.
    assert timeline.view == (240, 760)
    expect(timeline.canvas).to_be_in_viewport(ratio=1)
    timeline.hover(650, MAIN, 1)
    expect(timeline.tooltip.locator("strong")).to_have_text("compute")
    expect(timeline.details.get_by_label("Find events")).to_be_in_viewport()

    timeline.click(650, "stream 7")
    timeline.press("e")
    selected = timeline.details.locator('tr[aria-selected="true"]', has_text="Memcpy")
    expect(selected).to_be_in_viewport(ratio=0.5)


def test_a_jump_lands_in_sight_among_rows_taller_than_the_window(open_timeline):
    timeline = open_timeline(settings="tl.pane=events&tl.height=1500")
    timeline.page.set_viewport_size(LAPTOP)
    timeline.details.locator("tbody tr", has_text="decode").first.dblclick()
    expect(timeline.label(WORKER)).to_be_in_viewport(ratio=1)


def test_the_height_follows_the_rows_and_the_window(open_timeline):
    timeline = open_timeline(settings="tl.all=0")

    def height():
        return timeline.root.locator(".tl-main").bounding_box()["height"]

    assert height() == 220
    timeline.choose("Rows", "Expand all")
    timeline.press(*">>>>>")
    assert height() == pytest.approx(0.56 * 1100, abs=1)
    timeline.page.set_viewport_size(LAPTOP)
    assert height() == pytest.approx(0.56 * 768, abs=1)


def test_keys_work_after_links_and_buttons_but_not_in_fields_or_out_of_sight(open_timeline):
    timeline = open_timeline(settings="tl.view=400000_600000")
    keyboard, side = timeline.page.keyboard, timeline.page.locator(".side")
    side.get_by_role("link", name="Timeline").click()
    keyboard.press("s")
    assert timeline.view == (350, 650)
    timeline.button("+").click()
    keyboard.press("s")
    assert timeline.view == (387.5, 612.5)
    # This button is replaced by those of the event that it leads to.
    timeline.click(450, "stream 7")
    timeline.button("Launched by: cudaLaunchKernel").click()
    keyboard.press("u")
    timeline.expect_selected("compute")
    keyboard.press("ArrowDown")
    expect(timeline.root.locator(".tl-label.current")).to_contain_text("stream 7")

    view = timeline.view
    timeline.root.get_by_label("Find rows").press("w")
    side.get_by_role("link", name="Summary").click()
    expect(timeline.canvas).not_to_be_in_viewport()
    keyboard.press("w")
    assert timeline.view == view


def test_two_fingers_zoom_and_pan_on_a_phone(open_report, report_from, timeline_trace):
    phone = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
    timeline = Driver(open_report(report_from(timeline_trace), "run1-timeline", **phone))
    session = timeline.page.context.new_cdp_session(timeline.page)

    def move_fingers(*places):
        points = [[timeline.point(time, "stream 7") for time in times] for times in places]
        for kind, pair in zip(("touchStart", "touchMove", "touchEnd"), [*points, []], strict=True):
            touches = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(pair)]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touches})

    # The times under the fingers stay under them. A pixel is about 5 µs.
    move_fingers((400, 600), (100, 900))
    assert timeline.view == pytest.approx((375, 625), abs=6)
    move_fingers((500, 600), (400, 500))
    assert timeline.view == pytest.approx((475, 725), abs=8)
    expect(timeline.details).to_contain_text("Click an event")
