"""Charts as plotly draws them. Values follow from the table in the `small_trace` fixture."""

import struct

import pytest
from builders import perf_thread, span, trace_text, write_file
from driving import bars, chart, choose, download, draw_all_charts, legend
from playwright.sync_api import expect


def bar_widths(panel):
    return panel.locator(".point path").evaluate_all("bars => bars.map(b => b.getBBox().width)")


def test_the_four_charts_and_their_aggregates(open_charted):
    page = open_charted()
    assert bars(chart(page, "costliest"))[:2] == [("solve", "45.0 %"), ("alloc", "13.0 %")]
    section = page.locator("#run1-charts")
    operations, own, total = (chart(page, name) for name in ("operations", "self", "total"))
    assert "I/O 12.0 %" in legend(operations)
    assert legend(own)[:3] == ["solve 45.0 %", "alloc 13.0 %", "read 12.0 %"]
    assert bars(total)[:2] == [("solve", "106 ms"), ("main", "100 ms")]

    choose(section, "Over threads", "mean")
    assert bars(total)[:2] == [("solve", "35.3 ms"), ("main", "33.3 ms")]
    choose(section, "Over threads", "max")
    assert legend(own)[:2] == ["solve 50.0 ms", "read 24.0 ms"]
    assert bars(total)[0] == ("main", "100 ms")
    # No function ran on all three threads.
    choose(section, "Over threads", "min")
    expect(total).to_contain_text("Every value is 0")


def test_call_sites_and_the_region_selector(open_charted):
    page = open_charted("run1-charts")
    own, region = chart(page, "self"), chart(page, "region")

    def by_thread():
        threads = ("front", "worker", "loader")
        return [next(value for label, value in bars(region) if name in label) for name in threads]

    assert by_thread() == ["50.0 ms", "40.0 ms", "0 s"]
    choose(region, "Value", "total")
    assert by_thread() == ["60.0 ms", "46.0 ms", "0 s"]
    choose(region, "Region", "alloc")
    assert by_thread() == ["20.0 ms", "6.00 ms", "0 s"]
    choose(page.locator("#run1-charts"), "Regions", "by call site")
    assert legend(own)[:2] == ["solve ← main 25.0 %", "solve ← run 20.0 %"]
    choose(region, "Region", "alloc ← solve")
    assert by_thread() == ["10.0 ms", "6.00 ms", "0 s"]


def test_zoom_log_scale_and_saving(open_charted):
    page = open_charted("run1-charts")
    total = chart(page, "total")
    widths = bar_widths(total)
    assert widths[-1] / widths[0] == pytest.approx(24 / 106, abs=0.01)

    area = total.locator(".nsewdrag").bounding_box()
    middle = area["y"] + area["height"] / 2
    page.mouse.move(area["x"] + 2, middle)
    page.mouse.down()
    page.mouse.move(area["x"] + area["width"] / 4, middle, steps=5)
    page.mouse.up()
    expect(total.locator(".xtick").last).to_have_text("25 ms")
    assert bar_widths(total)[-1] > 3 * widths[-1]

    total.get_by_label("Log scale").check()
    solve, _, run, _, parse, *_ = bar_widths(total)
    # 30 ms to 60 ms is one doubling, and 60 ms to 106 ms is 0.82 of one.
    assert (solve - run) / (run - parse) == pytest.approx(0.82, abs=0.02)
    assert all(text.endswith(" ms") for text in total.locator(".xtick").all_text_contents())

    file, image = download(total, "Save image")
    assert (file, image[:4]) == ("total.png", b"\x89PNG")
    assert struct.unpack(">I", image[16:20])[0] >= 2 * area["width"]


def test_ten_slices_and_other_under_the_aggregate_option(open_report, report_from, tmp_path):
    # Thirteen functions take 1 to 13 ms, on the first of two threads.
    events = [span(f"f{n}", n * 20_000, n * 1000) for n in range(1, 14)]
    trace = write_file(tmp_path / "t.json", trace_text([*events, span("f13", 0, 9000, tid=2)]))
    page = open_report(report_from(trace, charts=True, aggregate="max"), "run1-charts")
    expect(page.get_by_label("Over threads")).to_have_value("max")
    slices = legend(chart(page, "self"))
    assert (len(slices), slices[0], slices[-1]) == (11, "f13 13.0 ms", "Other (3) 6.00 ms")
    assert len(bars(chart(page, "total"))) == 10


def test_regions_that_shorten_alike_can_each_be_chosen(open_report, report_from, tmp_path):
    events = [
        span(f"sort<{kind * 80}>()", 0, length, tid=tid)
        for tid, kind, length in ((1, "a", 7000), (2, "b", 3000))
    ]
    page = open_report(
        report_from(write_file(tmp_path / "t.json", trace_text(events)), charts=True)
    )
    region = chart(page, "region")
    region.get_by_label("Region", exact=True).select_option(index=1)
    assert [value for _, value in bars(region)] == ["0 s", "3.00 ms"]


def test_a_metric_that_is_0_everywhere(open_report, report_from, tmp_path):
    text = "".join(
        perf_thread({"main": 2}, tid=tid)
        + perf_thread({"main": 2}, 2, tid=tid, event="faults", period=0)
        for tid in (1, 2)
    )
    page = open_report(
        report_from(write_file(tmp_path / "p", text), charts=True), "run1?metric=faults"
    )
    draw_all_charts(page)
    expect(chart(page, "region")).to_contain_text("Every value is 0")
