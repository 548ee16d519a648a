"""Queues, frames, wake-ups, refreshes and stacked metrics in the timeline."""

import pytest
from builders import EXAMPLES, gpu_span, span, trace_text, write_file
from platform_builders import graphics_run
from playwright.sync_api import expect
from timeline_driving import Driver

import reportgen

EMPTY = (0, 0, 0, 0)
FRAMES, DERIVED = "frames: main", "queue of stream 7 (derived)"
NO_LINES = "tl.submissions=0&tl.wakeups=0&tl.vsync=0"


@pytest.fixture(scope="module")
def graphics_report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graphics")
    reportgen.write(
        reportgen.analyse([graphics_run(folder)]), html=folder / "r.html", max_size="1.5MB"
    )
    return folder / "r.html"


@pytest.fixture
def open_graphics(open_report, graphics_report):
    def open_(settings=""):
        place = f"run1-timeline?tl.height=600&{settings}"
        return Driver(open_report(graphics_report, place, viewport={"width": 1400, "height": 1100}))

    return open_


def facts_at(timeline, *place):
    timeline.hover(*place)
    return timeline.facts(timeline.tooltip)


def patch(timeline, *place):
    """The colours of a square of pixels, as far right as no label reaches."""
    x, y = timeline.point(*place)
    script = "(canvas, [x, y]) => [...new Uint32Array(canvas.getContext('2d').getImageData(x, y, 6, 6).data.buffer)]"  # noqa: E501
    box = timeline.canvas.bounding_box()
    return timeline.canvas.evaluate(script, [round(x - box["x"]) // 6 * 6, round(y - box["y"]) - 3])


def test_packets_have_their_threads_colour_and_a_hatching_for_each_kind(open_graphics):
    timeline = open_graphics(NO_LINES)
    rows = ["stream 8", "hardware", "submission", "render (1)", "CPU 0"]
    assert [name for name in timeline.names if name in rows] == rows
    assert DERIVED not in timeline.names
    places = {
        "render": (280, "submission", 0),
        "paging": (370, "submission", 1),
        "signal": (535, "submission", 0),
        "present": (770, "submission", 0),
        "wait": (970, "submission", 0),
    }
    facts = {kind: facts_at(timeline, *place) for kind, place in places.items()}
    assert [one["Packet"] for one in facts.values()] == list(places)
    threads = ["render (1)", "loader (2)", "loader (2)", "render (1)", None]
    assert [one.get("Submitted by") for one in facts.values()] == threads
    patches = {kind: patch(timeline, *place) for kind, place in places.items()}
    grounds = {kind: max(pixels, key=pixels.count) for kind, pixels in patches.items()}
    assert grounds["paging"] == grounds["signal"] != grounds["render"]
    assert (
        grounds["render"] == patch(timeline, 150, "CPU 0")[0] == patch(timeline, 385, "hardware")[0]
    )
    shapes = {tuple(pixel == grounds[kind] for pixel in pixels) for kind, pixels in patches.items()}
    assert len(shapes) == 5
    expect(timeline.root.locator(".tl-legend")).to_contain_text("paging packet")


def test_a_call_leads_through_its_queues_to_its_execution(open_graphics):
    timeline = open_graphics()
    timeline.click(130, "render (1)", 1)
    timeline.button("Launches: shade").click()
    assert timeline.facts()["Since its call"] == "300 µs"
    timeline.button("Queued as: scene").first.click()
    assert timeline.facts()["Row"].endswith("hardware")
    timeline.button("Runs as: cull").click()
    timeline.button("Launched by: vkQueueSubmit").click()
    timeline.expect_selected("vkQueueSubmit")


def test_frames_show_their_parts_and_their_fate(open_graphics):
    timeline = open_graphics(NO_LINES)
    colours = [timeline.colour(time, FRAMES) for time in (90, 110, 150, 230, 280)]
    assert len(set(colours)) == 5
    assert colours[-1] == EMPTY
    expected = {
        "Frame": "2",
        "Frame time": "500 µs",
        "Cause": "GPU deadline missed",
        "Render on the CPU": "100 µs",
        "Render on the GPU": "220 µs",
        "Wait for display": "160 µs",
    }
    assert facts_at(timeline, 500, FRAMES).items() >= expected.items()
    expect(timeline.tooltip.locator("strong")).to_have_text("late frame")
    tops = [timeline.point(time, FRAMES) for time in (700, 890)]
    assert [timeline.pixel((x, y - 7)) for x, y in tops] == [(255, 169, 14, 255), (189, 31, 1, 255)]


def test_refreshes_wakeups_and_submissions_are_drawn_until_switched_off(open_graphics):
    timeline = open_graphics()
    expect(timeline.root.locator(".tl-status")).to_have_text("1 wake-up in view")
    # The wake-up leads from 430 µs on `loader` to 600 µs on the lower lane of `render`.
    start, end = timeline.point(430, "loader (2)"), timeline.point(600, "render (1)", 1)
    lines = {
        "VSync": timeline.point(760, "stream 8"),
        "Wake-ups": [a + 0.75 * (b - a) for a, b in zip(start, end, strict=True)],
        "Submissions": timeline.point(620, "render (1)", -0.6),
    }
    for name, (x, y) in lines.items():
        around = [(x + dx, y + dy) for dx in (-1, 0) for dy in (-1, 0)]
        before = list(map(timeline.pixel, around))
        timeline.root.get_by_label(name, exact=True).uncheck()
        assert list(map(timeline.pixel, around)) != before, name
    facts = facts_at(timeline, 620, "CPU 0")
    assert (facts["Woken by"], facts["Waited for a core"]) == ("loader (2)", "170 µs")


def test_parts_of_a_whole_start_out_stacked(open_graphics):
    timeline = open_graphics(NO_LINES)
    row = "Shader occupancy"
    assert facts_at(timeline, 700, row) == {"vertex": "20 %", "pixel": "60 %", "Sum": "80 %"}
    assert EMPTY != timeline.colour(700, row, 1) != timeline.colour(700, row, 1.6) != EMPTY
    timeline.row_menu(row, "Show as lines")
    assert timeline.colour(700, row, 0.7) == EMPTY


def test_a_deep_derived_queue_shows_its_depth_until_it_is_opened(open_timeline, tmp_path):
    # 50 launches in the first 100 µs, of kernels that take 10 µs each from 500 µs on.
    events = [span("launch", 2 * n, 1, args={"correlation": n + 1}) for n in range(50)]
    events += [gpu_span("work", 500 + 10 * n, 10, correlation=n + 1) for n in range(50)]
    timeline = open_timeline(write_file(tmp_path / "t.json", trace_text(events)))
    assert [facts_at(timeline, time, DERIVED)["Packets here"] for time in (300, 745)] == [
        "50",
        "25",
    ]
    timeline.click(300, DERIVED)
    timeline.click(300, DERIVED, 3)
    facts = timeline.facts()
    assert (facts["Start"], facts["Duration"]) == ("6 µs", "524 µs")
    assert facts["Packet"].startswith("Derived from the launch")
    timeline.select_range(500, 1000)
    assert [row[:2] for row in timeline.table("Totals by name")] == [["work", "50"]]


def test_opencl_calls_lead_to_their_kernels(open_timeline):
    timeline = open_timeline(EXAMPLES / "opencl" / "trace.json", settings="tl.height=700")
    timeline.root.get_by_role("tab", name="Events").or_(timeline.button("Events")).first.click()
    timeline.label("queue 1: execution").locator(".tl-name").click()
    timeline.root.locator("tbody tr").filter(has_text="sum_rows").first.dblclick()
    timeline.root.get_by_role("tab", name="Selection").or_(
        timeline.button("Selection")
    ).last.click()
    timeline.button("Launched by: clEnqueueNDRangeKernel").click()
    facts = timeline.facts()
    assert (facts["Class"], facts["Row"]) == ("device API", "blur (100) › worker 1 (2)")
