"""Which rows the timeline shows, and how it draws them."""

from builders import event, perf_sample, span, thread_name, trace_text, write_file
from playwright.sync_api import expect

ALL_ROWS = [
    "app (100)",
    "GPU 0",
    "all streams",
    "stream 7",
    "stream 9",
    "queue of stream 7 (derived)",
    "Queue depth",
    "main (1)",
    "worker (2)",
    "queue",
    "net",
]
WITH_GPU_COLLAPSED = [*ALL_ROWS[:2], *ALL_ROWS[7:]]
MAIN, WORKER = "main (1)", "worker (2)"
EMPTY = (0, 0, 0, 0)


def load(timeline, row):
    return timeline.label(row).locator(".tl-load").inner_text()


def test_the_tree_holds_devices_threads_counters_and_async_rows(open_timeline):
    assert open_timeline().names == ALL_ROWS


def test_nested_async_and_communication_spans_have_lanes_of_their_own(open_timeline):
    timeline = open_timeline()
    for place, name, start in [
        ((340, MAIN, 0), "step", "0 s"),
        ((340, MAIN, 1), "compute", "300 µs"),
        ((340, MAIN, 2), "cudaLaunchKernel", "320 µs"),
        ((400, "net", 0), "request", "100 µs"),
        ((400, "net", 1), "request", "300 µs"),
        ((550, "all streams", 0), "gemm", "400 µs"),
        ((720, "all streams", 1), "ncclKernel_AllReduce", "500 µs"),
    ]:
        timeline.hover(*place)
        expect(timeline.tooltip.locator("strong")).to_have_text(name)
        assert timeline.facts(timeline.tooltip)["Start"] == start
    assert timeline.colour(550, "all streams", 0) != timeline.colour(720, "all streams", 1)


def test_overlapping_spans_and_marks_are_all_there(open_timeline, tmp_path):
    events = [
        span("short", 0, 300),
        span("long", 200, 800),
        event("i", "tick", 600),
        event("i", "everywhere", 400, s="g"),
    ]
    timeline = open_timeline(write_file(tmp_path / "t.json", trace_text(events)))
    for place, name in [
        ((600, "thread 1", 0), "tick"),
        ((250, "thread 1", 1), "long"),
        ((250, "thread 1", 2), "short"),
    ]:
        timeline.hover(*place)
        expect(timeline.tooltip.locator("strong")).to_have_text(name)
    x, y = timeline.point(400)
    timeline.page.mouse.move(x, y + 10)
    expect(timeline.tooltip.locator("strong")).to_have_text("everywhere")


def test_utilisation_follows_the_view_in_percent_or_time(open_timeline):
    timeline = open_timeline()
    assert [load(timeline, row) for row in (MAIN, WORKER, "GPU 0", "app (100)")] == [
        "75 %",
        "35 %",
        "35 %",
        "55 %",
    ]
    timeline.display("Utilisation in", "time")
    assert load(timeline, MAIN) == "750 µs"
    zoomed = open_timeline(settings="tl.view=400000_600000")
    assert [load(zoomed, row) for row in (MAIN, WORKER)] == ["50 %", "100 %"]


def test_spans_too_short_to_see_become_occupancy_bars(open_timeline, tmp_path):
    half = [span("tiny", n / 10, 0.05) for n in range(5000)]
    full = [span("tiny", 500 + n / 10, 0.1) for n in range(5000)]
    timeline = open_timeline(write_file(tmp_path / "t.json", trace_text(half + full)))
    for time, is_full in ((250, False), (750, True)):
        x, y = timeline.point(time, "thread 1")
        assert timeline.pixel((x, y + 5)) != EMPTY
        assert (timeline.pixel((x, y - 5)) != EMPTY) == is_full


def test_colour_by_name_class_or_row(open_timeline):
    timeline = open_timeline()

    def colours():
        return [
            timeline.colour(*at)
            for at in ((150, MAIN, 1), (930, MAIN, 0), (650, MAIN, 2), (150, WORKER))
        ]

    loading, saving, _, _ = colours()
    assert loading != saving
    timeline.display("Colour by", "operation class")
    loading, saving, waiting, decoding = colours()
    assert loading == saving == decoding != waiting
    timeline.display("Colour by", "row")
    loading, saving, waiting, decoding = colours()
    assert loading == saving == waiting != decoding


def test_counters_as_lines_or_stacked_areas(open_timeline):
    timeline = open_timeline()
    timeline.hover(750, "queue", 1)
    assert timeline.facts(timeline.tooltip) == {"ready": "6", "blocked": "3"}
    assert timeline.colour(750, "queue", 1.5) == EMPTY
    timeline.row_menu("queue", "Show as stacked areas")
    # 6 and 3 fill the 46 pixels of the row: two thirds and one third.
    lower, upper = timeline.colour(750, "queue", 1.5), timeline.colour(750, "queue", -0.5)
    assert EMPTY != lower != upper != EMPTY
    assert timeline.colour(350, "queue", -0.5) == EMPTY


def test_a_counters_series_have_swatches(open_timeline):
    timeline = open_timeline()
    timeline.row_menu("queue", "Show as stacked areas")
    areas = {timeline.colour(750, "queue", lane) for lane in (1.5, -0.5)}
    # On the left the areas are low, and only the caption reaches the top of the row.
    x, y = timeline.point(0, "queue")
    caption = {timeline.pixel((x + shift, y - 3)) for shift in range(0, 160, 6)}
    assert len(areas & caption) == 2


def test_a_long_pinned_path_keeps_its_end(open_timeline):
    timeline = open_timeline(settings="tl.labels=170")
    timeline.row_menu("stream 9", "Pin to the top")
    name = timeline.root.locator(".pinned .tl-name")
    room, text = name.bounding_box(), name.locator("bdi").bounding_box()
    assert text["width"] > room["width"]
    assert abs(text["x"] + text["width"] - room["x"] - room["width"]) < 1


def sampled(tmp_path):
    """Thread 100 runs on core 0 for 10 ms, pauses for 20 and runs for 10; 101 fills the pause."""
    times = {100: [*range(11), *range(31, 41)], 101: range(11, 31)}
    text = "".join(
        perf_sample("main;work", 1 + ms / 1000, tid=tid).replace("     1.", " [000] 1.", 1)
        for tid, all_ms in times.items()
        for ms in all_ms
    )
    return write_file(tmp_path / "perf.txt", text)


def test_samples_fill_an_activity_row_and_a_core_row_coloured_by_thread(open_timeline, tmp_path):
    timeline = open_timeline(sampled(tmp_path))
    timeline.hover(5500, "app (100)", nth=1)
    facts = timeline.facts(timeline.tooltip)
    assert (facts["Time"], facts["Called from"], facts["Core"]) == ("6 ms", "main", "0")
    first, second, first_again = (timeline.colour(time, "CPU 0") for time in (5500, 20500, 35500))
    assert first == first_again != second != EMPTY


def test_the_off_cpu_overlay_is_optional(open_timeline, tmp_path):
    timeline = open_timeline(sampled(tmp_path))
    assert timeline.colour(22500, "app (100)", nth=1) == EMPTY
    timeline.display("Time off the CPU (estimate)", True)
    assert timeline.colour(22500, "app (100)", nth=1) != EMPTY
    timeline.hover(22500, "app (100)", nth=1)
    expect(timeline.tooltip).to_contain_text("an estimate")


def test_expand_and_collapse_one_or_all(open_timeline):
    timeline = open_timeline()
    timeline.button("Collapse GPU 0").click()
    assert timeline.names == WITH_GPU_COLLAPSED
    timeline.button(f"Collapse {MAIN}").click()
    assert timeline.label(MAIN).bounding_box()["height"] == 23
    timeline.choose("Rows", "Collapse all")
    assert timeline.names == ["app (100)"]
    timeline.choose("Rows", "Expand all")
    assert timeline.names == ALL_ROWS
    assert timeline.label(MAIN).bounding_box()["height"] == 3 * 17 + 6


def test_hide_a_row_and_bring_it_back(open_timeline):
    timeline = open_timeline()
    timeline.row_menu(WORKER, "Hide")
    assert WORKER not in timeline.names
    timeline.choose("Rows", "Show app (100) › worker (2)")
    assert timeline.names == ALL_ROWS


def test_the_first_children_and_more_on_request(open_timeline, tmp_path):
    events = [
        item for n in range(1, 13) for item in (span("work", 0, n, tid=n), thread_name(n, "pool"))
    ]
    timeline = open_timeline(write_file(tmp_path / "t.json", trace_text(events)))
    timeline.button("Rows ▾").click()
    timeline.root.get_by_label("Children shown").select_option(label="first 5")
    timeline.page.keyboard.press("Escape")
    assert timeline.names[1:] == [f"pool ({n})" for n in range(1, 6)]
    timeline.button("Show more of 7 further rows").click()
    assert len(timeline.names) == 1 + 10


def test_pinned_rows_stay_while_the_others_scroll(open_timeline):
    timeline = open_timeline(settings="tl.height=260")
    timeline.row_menu("stream 9", "Pin to the top")
    timeline.row_menu("stream 7", "Pin to the bottom")
    timeline.hover(900, "all streams")
    timeline.page.mouse.wheel(0, 500)
    expect(timeline.root.locator(".tl-name", has_text="net")).to_be_visible()
    assert timeline.names[0] == "app (100) › GPU 0 › stream 9"
    assert timeline.names[-2:] == ["net", "app (100) › GPU 0 › stream 7"]
    timeline.click(550, "app (100) › GPU 0 › stream 7")
    timeline.expect_selected("gemm")
    timeline.row_menu("app (100) › GPU 0 › stream 9", "Unpin")
    assert "app (100) › GPU 0 › stream 9" not in timeline.names


def add_to_new_view(timeline, row, name):
    timeline.label(row).click(button="right")
    timeline.root.get_by_label("Name of a new view").fill(name)
    timeline.page.keyboard.press("Enter")


def test_named_views_hold_their_rows_with_ancestors_and_children(open_timeline):
    timeline = open_timeline()
    add_to_new_view(timeline, "GPU 0", "device")
    add_to_new_view(timeline, WORKER, "helpers")
    timeline.row_menu(WORKER, "Add to view “device”")
    views = timeline.root.get_by_label("View", exact=True)
    views.select_option("device")
    assert timeline.names == [*ALL_ROWS[:7], WORKER]
    views.select_option("helpers")
    assert timeline.names == ["app (100)", WORKER]
    timeline.choose("Rows", "Delete view “helpers”")
    assert timeline.names == ALL_ROWS


def test_row_search_highlights_steps_filters_and_is_remembered(open_timeline):
    timeline = open_timeline()
    search = timeline.root.get_by_label("Find rows")
    # "thread" is in no name: it is the rows' kind.
    search.fill("thread")
    expect(timeline.root.locator(".tl-label.found .tl-name")).to_have_text([MAIN, WORKER])
    current = timeline.root.locator(".tl-label.current .tl-name")
    search.press("Enter")
    expect(current).to_have_text(MAIN)
    timeline.button("Next match").click()
    expect(current).to_have_text(WORKER)
    expect(timeline.root.get_by_role("status").first).to_have_text("2 of 2")
    timeline.button("Previous match").click()
    expect(current).to_have_text(MAIN)
    timeline.root.get_by_label("Filter", exact=True).check()
    assert timeline.names == ["app (100)", MAIN, WORKER]
    timeline.page.reload()
    expect(timeline.root.locator("datalist option")).to_have_attribute("value", "thread")


def test_vertical_zoom_and_its_reset(open_timeline):
    timeline = open_timeline()

    def height():
        return timeline.label(MAIN).bounding_box()["height"]

    timeline.choose("Rows", "Taller rows")
    assert height() == round(51 * 1.25) + 6
    timeline.choose("Rows", "Usual row height")
    assert height() == 57
    timeline.press("<")
    assert height() == round(51 / 1.25) + 6
    timeline.press("=")
    timeline.hover(900, WORKER)
    with timeline.holding("Alt"):
        timeline.page.mouse.wheel(0, -100)
    expect(timeline.label(MAIN)).to_have_css("height", f"{round(51 * 1.15) + 6}px")


def test_restoring_the_default_view_keeps_bookmarks(open_timeline):
    timeline = open_timeline()
    timeline.row_menu(WORKER, "Hide")
    timeline.row_menu(MAIN, "Pin to the top")
    timeline.press("w", "b")
    timeline.choose("Rows", "Restore the default view")
    assert (timeline.names, timeline.view) == (ALL_ROWS, (0, 1000))
    assert "tl.marks" in timeline.page.url


def test_names_stay_text(open_timeline, tmp_path):
    hostile = "</script><img src=x onerror=alert(1)>"
    events = [span(hostile, 0, 100, args={hostile: hostile}), thread_name(1, hostile)]
    timeline = open_timeline(write_file(tmp_path / "t.json", trace_text(events)))
    timeline.click(50, f"{hostile} (1)")
    timeline.expect_selected(hostile)
    assert timeline.facts()[hostile] == hostile
    timeline.button("Events").click()
    assert timeline.table("Events")[0][1] == hostile
    assert timeline.page.locator("img").count() == 0


def test_quiet_threads_go_last_in_a_crowd(open_timeline, tmp_path):
    quiet = [span("start", 0, 1, tid=n) for n in range(1, 31)]
    events = [*quiet, span("work", 0, 1000, tid=31), event("C", "queue", 0, args={"size": 1})]
    timeline = open_timeline(write_file(tmp_path / "t.json", trace_text(events)))
    assert timeline.names[1:5] == ["thread 31", "queue", "thread 1", "thread 2"]


def marks(timeline):
    keys = {name: timeline.label(name).locator(".tl-key") for name in timeline.names}
    return {name: key.all_inner_texts() for name, key in keys.items() if key.count()}


def test_neither_the_busiest_nor_a_quiet_thread_is_marked_as_waiting(open_timeline, tmp_path):
    # Work and gaps: 400 and 500, 100 and none, 2 and 998.
    spans = [(1, 0, 200), (1, 700, 200), (2, 0, 100), (3, 0, 1), (3, 999, 1)]
    events = [span("work", start, duration, tid=tid) for tid, start, duration in spans]
    timeline = open_timeline(write_file(tmp_path / "t.json", trace_text(events)))
    assert marks(timeline) == {"thread 1": ["busiest"]}


def test_the_process_that_communicates_longest_waits_for_the_busiest(open_timeline, tmp_path):
    events = [
        item
        for pid, work in ((1, 300), (2, 800))
        for item in (
            span("work", 0, work, pid=pid, tid=pid),
            span("gloo:all_reduce", work, 1100 - 100 * pid - work, pid=pid, tid=pid),
        )
    ]
    found = marks(open_timeline(write_file(tmp_path / "t.json", trace_text(events))))
    assert (found["process 1"], found["process 2"]) == (["waits"], ["busiest"])


def test_a_rank_whose_helper_thread_communicates_is_the_one_that_waits(open_timeline, tmp_path):
    events = [
        item
        for pid, step, talk in ((1, 1000, 600), (2, 990, 20))
        for item in (
            span("step", 0, step, pid=pid, tid=pid),
            span("gloo:all_reduce", 900 - talk, talk, pid=pid, tid=10 + pid),
        )
    ]
    assert marks(open_timeline(write_file(tmp_path / "t.json", trace_text(events)))) == {
        "process 1": ["waits"],
        "thread 1": ["busiest"],
        "thread 11": ["waits"],
        "process 2": ["busiest"],
    }


def test_a_core_has_one_lane_although_sample_periods_overlap(open_timeline, tmp_path):
    # Every 0.9 ms, a sample that stands for 1 ms.
    text = "".join(
        perf_sample("main", 1 + n * 0.0009, tid=100 + n % 2).replace("     1.", " [000] 1.", 1)
        for n in range(20)
    )
    timeline = open_timeline(write_file(tmp_path / "perf.txt", text))
    assert timeline.label("CPU 0").bounding_box()["height"] == 23
    timeline.hover(4000, "CPU 0")
    assert timeline.facts(timeline.tooltip)["Time"] == "4.5 ms"


def test_events_without_a_length_show_in_a_collapsed_row(open_timeline, tmp_path):
    text = "".join(
        perf_sample("main", 1 + us / 1e6, period=1, event="page-faults")
        for us in (0, *range(400, 600), 1000)
    )
    timeline = open_timeline(write_file(tmp_path / "perf.txt", text))
    timeline.choose("Rows", "Collapse all")
    for time, is_drawn in ((250, False), (550, True)):
        x, y = timeline.point(time, "app (100)")
        assert (timeline.pixel((x, y + 7.5)) != EMPTY) == is_drawn


def test_the_bars_of_a_collapsed_row_tell_their_share_and_open_on_a_click(open_timeline):
    timeline = open_timeline()
    timeline.button("Collapse app (100)").click()
    # One of the two threads works.
    timeline.hover(250, "app (100)")
    assert timeline.facts(timeline.tooltip)["Utilisation here"] == "50 %"
    timeline.click(250, "app (100)")
    assert timeline.names == ALL_ROWS


def test_all_below_a_row_collapse_and_expand(open_timeline):
    timeline = open_timeline()
    timeline.row_menu("app (100)", "Collapse all below")
    timeline.button("Expand app (100)").click()
    assert timeline.names == WITH_GPU_COLLAPSED
    timeline.row_menu("app (100)", "Expand all below")
    assert timeline.names == ALL_ROWS


def test_a_deep_pinned_row_leaves_room_for_the_next(open_timeline, tmp_path):
    deep = [span(f"level {n}", n, 1000 - 2 * n) for n in range(30)]
    path = write_file(tmp_path / "t.json", trace_text([*deep, span("flat", 0, 1000, tid=2)]))
    timeline = open_timeline(path)
    timeline.button("Collapse thread 1").click()
    for row in ("thread 1", "thread 2"):
        timeline.row_menu(row, "Pin to the top")
    timeline.button("Expand thread 1").first.click()
    timeline.click(500, "process 100 › thread 2")
    timeline.expect_selected("flat")
    # The last of 30 lanes, above a padding of 3 pixels.
    box = timeline.label("process 100 › thread 1").bounding_box()
    timeline.page.mouse.click(timeline.point(500)[0], box["y"] + box["height"] - 5)
    timeline.expect_selected("level 29")


def test_colours_of_classes_have_a_legend(open_timeline):
    timeline = open_timeline()
    entries = timeline.root.locator(".tl-legend > span")
    expect(entries).to_have_count(0)
    timeline.display("Colour by", "operation class")
    swatch = entries.filter(has_text="transfer").locator("i")
    expect(swatch).to_have_css("background-color", f"rgb{timeline.colour(645, 'stream 7')[:3]}")
