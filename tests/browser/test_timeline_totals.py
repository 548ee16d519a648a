"""Totals follow the rows that are chosen, say which those are, and count nothing twice."""

from builders import event, gpu_span, span, trace_text, write_file
from playwright.sync_api import expect

MAIN, WORKER, DERIVED = "main (1)", "worker (2)", "queue of stream 7 (derived)"
WHOLE = "tl.range=0_1000000"
# On main, on the worker and on the streams, then two requests and a mark.
ALL_EVENTS = 6 + 3 + 3 + 2 + 1


def expect_totals(timeline, count, rows):
    expect(timeline.details.locator("h3").first).to_have_text(f"Totals of {count} events")
    expect(timeline.details.locator(".tl-covers")).to_have_text(f"In the range, on {rows}.")


def totals(timeline):
    """Name, count, sum and rows."""
    return sorted((*row[:3], row[-1]) for row in timeline.table("Totals by name"))


def test_totals_follow_the_filter_pins_and_hidden_rows(open_timeline):
    timeline = open_timeline(settings=f"{WHOLE}&tl.filter=1")
    expect_totals(timeline, ALL_EVENTS, "all rows")
    timeline.row_menu("stream 9", "Pin to the top")
    search = timeline.root.get_by_label("Find rows")
    search.fill("worker")
    expect_totals(timeline, 3 + 1, f"app (100) › {WORKER}, app (100) › GPU 0 › stream 9")
    assert timeline.facts()["Device active"] == "25.0 %"
    search.fill("")
    expect_totals(timeline, ALL_EVENTS, "all rows")

    # "all streams" still draws the two events of the hidden stream.
    timeline.row_menu("stream 7", "Hide")
    rows = "all rows, without app (100) › GPU 0 › stream 7"
    expect_totals(timeline, ALL_EVENTS - 2, rows)
    facts = timeline.facts()
    assert [facts[key] for key in ("Device", "Kernel time", "Memory time")] == [
        "GPU 0 (1 of 2 streams)",
        "250 µs",
        "0 s",
    ]
    timeline.button("Events").click()
    expect(timeline.details).to_contain_text(f"{ALL_EVENTS - 2} events of {rows}")


def test_a_view_of_all_streams_totals_their_events(open_timeline):
    timeline = open_timeline(settings=WHOLE)
    timeline.label("all streams").click(button="right")
    timeline.root.get_by_label("Name of a new view").fill("device")
    timeline.page.keyboard.press("Enter")
    timeline.root.get_by_label("View", exact=True).select_option("device")
    expect_totals(timeline, 3, "app (100) › GPU 0 › all streams")
    assert totals(timeline) == [
        ("Memcpy DtoH", "1", "50.0 µs", "stream 7"),
        ("gemm", "1", "200 µs", "stream 7"),
        ("ncclKernel_AllReduce", "1", "250 µs", "stream 9"),
    ]


def test_a_rectangle_counts_a_kernel_once_and_its_derived_packet_only_alone(open_timeline):
    timeline = open_timeline()
    timeline.drag(timeline.point(350, "all streams"), timeline.point(450, DERIVED), "Control")
    assert totals(timeline) == [("gemm", "1", "200 µs", "stream 7")]
    expect(timeline.details).to_contain_text("Not counted: 1 packet of derived queues.")

    # The launch at 320 waits until 400.
    timeline = open_timeline(settings=f"{WHOLE}&tl.filter=1&tl.rows=derived")
    assert totals(timeline) == [("gemm (queued)", "1", "80.0 µs", DERIVED)]


def test_a_rectangle_over_a_collapsed_group_takes_the_rows_in_it(open_timeline):
    timeline = open_timeline()
    timeline.button("Collapse GPU 0").click()
    timeline.drag(timeline.point(450, "GPU 0"), timeline.point(550, "GPU 0"), "Control")
    assert [row[0] for row in totals(timeline)] == ["gemm", "ncclKernel_AllReduce"]


def test_packets_device_ranges_and_recursive_calls_add_nothing_to_their_namesakes(
    open_timeline, tmp_path
):
    packet = {"cat": "queue_packet", "pid": 0, "tid": 10, "args": {"correlation": 1, "device": 0}}
    events = [
        *(span("walk", start, length) for start, length in ((0, 400), (100, 200), (500, 100))),
        span("step", 700, 100),
        gpu_span("step", 800, 200, "gpu_user_annotation"),
        event("X", "blur", 10, dur=790, **packet),
        gpu_span("blur", 800, 200, correlation=1),
    ]
    path = write_file(tmp_path / "t.json", trace_text(events, schemaVersion=1))
    timeline = open_timeline(path, settings=WHOLE)
    assert [row[:3] for row in totals(timeline)] == [
        ("blur", "1", "200 µs"),
        ("blur (queued)", "1", "790 µs"),
        ("step", "1", "100 µs"),
        ("step", "1", "200 µs"),
        ("walk", "3", "500 µs"),
    ]


def test_a_run_counts_only_where_it_exists(open_timeline, tmp_path):
    paths = [
        write_file(tmp_path / f"{name}.json", trace_text(events, schemaVersion=1))
        for name, events in (
            ("short", [span("main", 0, 1000), gpu_span("gemm", 0, 700)]),
            ("long", [span("main", 0, 2000), span("early", 0, 100, tid=2)]),
        )
    ]
    timeline = open_timeline(*paths, settings="tl.range=0_2000000", align="start")
    short = timeline.facts(timeline.details.locator(".tl-range", has_text="Function view of short"))
    assert (short["Recorded for"], short["Device active"]) == ("1.00 ms", "70.0 %")
    assert short["Memory time"] == "none recorded"
    assert [row for row in totals(timeline) if row[0] == "main"] == [
        ("main", "1", "1.00 ms", "short: thread 1"),
        ("main", "1", "2.00 ms", "long: thread 1"),
    ]
    device, early = (timeline.label(row).locator(".tl-load") for row in ("GPU 0", "thread 2"))
    expect(device).to_have_text("70 %")
    expect(early).to_have_text("5 %")

    place = "tl.range=1200000_1800000&tl.view=1100000_2000000"
    timeline = open_timeline(*paths, settings=place, align="start")
    assert "Device active" not in timeline.facts()
    expect(timeline.details.get_by_role("link")).to_have_text(["Function view of long"])
    for row in ("GPU 0", "thread 2"):
        expect(timeline.label(row).locator(".tl-load")).to_have_text("–")


def test_a_drag_that_is_broken_off_leaves_the_range_of_the_totals(open_timeline):
    timeline = open_timeline(settings="tl.range=100000_200000")
    before = timeline.picture()
    timeline.page.mouse.move(*timeline.point(500))
    timeline.page.mouse.down()
    timeline.page.mouse.move(*timeline.point(800))
    assert timeline.picture() != before
    timeline.canvas.dispatch_event("pointercancel")
    assert timeline.picture() == before


def test_samples_and_calls_of_one_thread_are_not_added_up(open_timeline, tmp_path):
    frames = {"1": {"name": "work"}}
    samples = [{"ts": time, "sf": 1, "tid": 1, "pid": 100, "weight": 1} for time in (200, 400, 600)]
    text = trace_text([span("work", 0, 1000)], stackFrames=frames, samples=samples)
    timeline = open_timeline(write_file(tmp_path / "t.json", text), settings=WHOLE)
    assert [row[:2] for row in totals(timeline)] == [("work", "1"), ("work", "3")]
    assert [row[-1] for row in timeline.table("Hottest call stacks")] == ["3"]
    expect(timeline.details).to_contain_text("Hottest call stacks of these samples")
