"""Several runs on one axis, and timelines that had to be coarsened."""

import random
import re

import pytest
from builders import gpu_span, span, trace_text, write_file
from playwright.sync_api import expect
from timeline_driving import Driver

import reportgen
from reportgen.render import size_limit

THREAD = "thread 1"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    return [
        write_file(
            folder / f"{name}.json",
            trace_text([span("setup", 0, setup), span("solve", setup, solve)]),
        )
        for name, setup, solve in (("before", 400, 600), ("after", 100, 200))
    ]


@pytest.fixture
def without_plotly(monkeypatch):
    """It takes longer to start than a test does to run."""
    monkeypatch.setattr(size_limit, "has_charts", lambda _: False)


def options(timeline):
    return timeline.details.locator("code").inner_text()


def start_of_second_solve(timeline, time):
    timeline.hover(time, THREAD, nth=1)
    expect(timeline.tooltip.locator("strong")).to_have_text("solve")
    return timeline.facts(timeline.tooltip)["Start"]


def test_the_page_starts_from_the_builds_alignment(open_timeline, runs):
    timeline = open_timeline(*runs, settings="tl.pane=align", align="end")
    expect(timeline.page.locator("#overview-timeline")).to_contain_text("aligned by their ends")
    assert start_of_second_solve(timeline, 900) == "800 µs"
    assert options(timeline) == "--align start --offset 2=700000"


def test_typed_offsets_move_a_run_and_survive_a_reload(open_timeline, runs):
    timeline = open_timeline(*runs, settings="tl.pane=align")
    offset = timeline.details.get_by_label("Offset of after")
    for text in ("soon", "1.5"):
        offset.fill(text)
        offset.press("Enter")
        expect(offset).to_have_attribute("aria-invalid", "true")
        expect(timeline.details).to_contain_text("Not applied. Write a number with its unit")
        assert options(timeline) == "--align start"
    offset.fill("-0.25 ms")
    offset.press("Enter")
    timeline.page.reload()
    timeline.page.wait_for_selector("article[data-ready]")
    assert timeline.view == (-250, 1000)
    assert start_of_second_solve(timeline, -50) == "-150 µs"
    assert options(timeline) == "--align start --offset 2=-250000"
    timeline.button("Reset").click()
    assert options(timeline) == "--align start"


def test_a_bookmark_moves_with_its_run(open_timeline, runs):
    timeline = open_timeline(*runs, settings='tl.marks=[[1,400000,"old"]]&tl.all=1')
    timeline.click(200, THREAD, nth=1)
    timeline.page.mouse.move(0, 0)
    timeline.press("b")
    timeline.button("Align runs").click()
    offset = timeline.details.get_by_label("Offset of after")
    offset.fill("0.5 ms")
    offset.press("Enter")
    timeline.button("Bookmarks").click()
    # The second run's solve starts at 100.
    expect(timeline.details.get_by_title("Jump to it")).to_have_text(["400 µs", "600 µs"])
    x, y = timeline.point(600)
    timeline.page.mouse.move(x + 5, y - 14)
    expect(timeline.tooltip.locator("strong")).to_have_text("Bookmark 2")

    timeline.details.get_by_label("Moves with").first.select_option("after")
    timeline.button("Align runs").click()
    timeline.button("Reset").click()
    timeline.button("Bookmarks").click()
    expect(timeline.details.get_by_title("Jump to it")).to_have_text(["-100 µs", "100 µs"])


@pytest.mark.parametrize(
    ("edges", "key", "shift"),
    [
        ("Left edges", "Enter", " --offset 2=300000"),
        ("Right edges", "Enter", " --offset 2=700000"),
        ("Left edges", "Escape", ""),
    ],
)
def test_picked_events_are_aligned_on_enter_and_not_on_escape(
    open_timeline, runs, edges, key, shift
):
    timeline = open_timeline(*runs, settings="tl.pane=align")
    timeline.button(edges).click()
    timeline.button("Pick events").click()
    timeline.click(700, THREAD)
    timeline.click(200, THREAD, nth=1)
    timeline.page.keyboard.press(key)
    expect(timeline.button("Pick events")).to_be_visible()
    assert options(timeline) == f"--align start{shift}"


def test_without_scripts_the_aligned_runs_are_a_picture(open_report, report_from, runs):
    page = open_report(report_from(*runs), java_script_enabled=False)
    picture = page.locator("#overview-timeline svg")
    expect(picture).to_be_visible()
    assert {"before", "after", THREAD} <= set(picture.locator("text").all_text_contents())


@pytest.mark.usefixtures("without_plotly")
def test_a_coarsened_timeline_keeps_long_spans_and_utilisation(open_report, tmp_path):
    chance = random.Random(1)
    short = [span("short", n * 10 + chance.random(), 2 + chance.random()) for n in range(60_000)]
    path = write_file(tmp_path / "t.json", trace_text([*short, span("long", 600_000, 400_000)]))
    report = reportgen.analyse(reportgen.load(path))
    reportgen.write(report, html=tmp_path / "whole.html")
    limit = (tmp_path / "whole.html").stat().st_size - 120_000
    reportgen.write(report, html=tmp_path / "small.html", max_size=limit)
    timeline = Driver(open_report(tmp_path / "small.html", "run1-timeline"))
    expect(timeline.page.locator("#run1-timeline")).to_contain_text("merged into occupancy blocks")
    # A quarter of the first 600 ms, and all of the last 400.
    expect(timeline.label(THREAD).locator(".tl-load")).to_have_text("55 %")
    for place, name in [
        ((800_000, THREAD, 0), "long"),
        ((300_000, THREAD, 1), "merged short spans"),
    ]:
        timeline.hover(*place)
        expect(timeline.tooltip.locator("strong")).to_have_text(name)


def test_a_report_too_small_for_plotly_keeps_its_static_charts(
    open_report, timeline_trace, tmp_path
):
    reportgen.write(
        reportgen.analyse(reportgen.load(timeline_trace)), html=tmp_path / "r.html", max_size="1MB"
    )
    page = open_report(tmp_path / "r.html", "run1-charts")
    expect(page.locator('[data-chart="self"] .picture > svg')).to_be_visible()
    expect(page.locator("#run1-summary")).to_contain_text("Interactive charts are left out")
    assert Driver(page).view == (0, 1000)


def test_time_outside_a_run_is_shaded(open_timeline, runs):
    timeline = open_timeline(*runs)
    # Above the bars; the second run ends at 300.
    inside, outside = (timeline.point(time, THREAD, nth=1) for time in (250, 650))
    assert timeline.pixel((inside[0], inside[1] - 10))[3] == 0
    assert timeline.pixel((outside[0], outside[1] - 10))[3] > 0


def test_runs_start_out_with_their_devices_closed(open_timeline, timeline_trace, runs):
    names = open_timeline(timeline_trace, runs[0]).names
    assert "GPU 0" in names
    assert "stream 7" not in names


def test_many_runs_are_a_row_each_until_one_is_shown(open_timeline, tmp_path):
    paths = [
        write_file(tmp_path / f"{name}.json", trace_text([span("a", 0, 1000), span(name, 0, 500)]))
        for name in "vwxyz"
    ]
    timeline = open_timeline(*paths, settings="tl.pane=align")
    assert timeline.names == list("vwxyz")
    timeline.button("Show").nth(1).click()
    timeline.click(250, THREAD, 1)
    timeline.button("Selection").last.click()
    timeline.expect_selected("w")


def test_the_picture_orders_threads_by_id_and_names_the_classes_of_streams(
    open_report, report_from, tmp_path
):
    events = [span("work", 0, 100, tid=10), span("work", 50, 9, tid=9), gpu_span("gemm", 0, 50)]
    path = write_file(tmp_path / "t.json", trace_text(events, schemaVersion=1))
    page = open_report(report_from(path), java_script_enabled=False)
    texts = page.locator("#run1-timeline svg text").all_text_contents()
    assert [text for text in texts if "thread" in text] == ["thread 9", "thread 10"]
    assert "kernel (streams)" in texts


@pytest.mark.usefixtures("without_plotly")
def test_a_range_counts_merged_device_time(open_report, tmp_path):
    chance = random.Random(1)
    kernels = [gpu_span("k", n * 10 + 5 * chance.random(), 2) for n in range(60_000)]
    path = write_file(tmp_path / "t.json", trace_text(kernels, schemaVersion=1))
    report = reportgen.analyse(reportgen.load(path))
    reportgen.write(report, html=tmp_path / "whole.html")
    limit = (tmp_path / "whole.html").stat().st_size - 60_000
    reportgen.write(report, html=tmp_path / "small.html", max_size=limit)
    timeline = Driver(open_report(tmp_path / "small.html", "run1-timeline?tl.range=0_500000000"))
    facts = timeline.facts()
    parts = [float(facts[key].removesuffix(" ms")) for key in ("Kernel time", "Merged device time")]
    assert sum(parts) == pytest.approx(500 / 5, abs=0.5)
    note = timeline.page.locator("#run1-timeline").inner_text()
    assert re.search(r"--window 0s:0\.\d{1,3}s has", note)
