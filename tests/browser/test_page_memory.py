import pytest
from builders import EXAMPLES, span, trace_text, write_file
from driving import (
    chart,
    choose,
    csv_rows,
    download,
    flame_colour,
    flame_point,
    flame_tip,
    grid,
    names,
    outline,
    press,
    sort_by,
    type_into,
)
from memory_builders import massif, memory_event, three_phases

import reportgen

# This limit leaves out plotly, which takes longer to start than a test does to run.
WITHOUT_CHARTS = "1.5MB"
MINUS = "\N{MINUS SIGN}"


@pytest.fixture
def open_memory(open_report, report_from, tmp_path):
    def open_(text, settings="", max_size=WITHOUT_CHARTS):
        path = report_from(write_file(tmp_path / "input", text), max_size=max_size)
        return open_report(path, f"run1-memory?{settings}").locator('[data-widget="memory"]')

    return open_


def own(view):
    """Each function's self value, in a table of self values."""
    column = view.locator("thead th").all_text_contents().index("Self")
    return {cells[0]: cells[column] for cells in grid(view)}


def modes(view):
    return view.get_by_role("group", name="Mode").get_by_role("button").all_text_contents()


def test_each_mode_in_each_form(open_memory):
    view = open_memory(three_phases())
    assert outline(view) == ["main", ".load", ".run"]
    assert flame_tip(view, 0.9, 3)[:2] == ["parse", "1.95 KiB (25.0 %)"]
    press(view, "Bottom-up")
    for mode, expected in {
        "Unreleased bytes": {"parse": "1,000 B"},
        "Unreleased count": {"parse": "1"},
        "Total count": {"parse": "+2", "load": "+1"},
        "Total bytes": {"load": "+5.86 KiB", "parse": "+1.95 KiB"},
    }.items():
        press(view, mode)
        assert own(view) == expected
    allocated = flame_colour(view, 0.5, 1)
    press(view, "Released bytes")
    assert own(view) == {"load": f"{MINUS}5.86 KiB", "parse": f"{MINUS}1,000 B"}
    released = flame_colour(view, 0.5, 1)
    assert (allocated[0] > allocated[2], released[0] > released[2]) == (True, False)
    press(view, "Inverted icicle")
    assert flame_tip(view, 0.95, 2, icicle=True)[0] == "run"
    press(view, "Flat")
    type_into(view, "Hide under", "50")
    assert names(view) == ["load"]
    assert "mem.graph=icicle" in view.page.url
    assert "mem.tree.hide=50" in view.page.url


def test_a_click_on_a_time_shows_who_held_memory(open_memory):
    view = open_memory(three_phases(), "mem.tree=bottom-up", max_size="10MB")
    area = chart(view.page, "memory-usage").locator(".nsewdrag")
    area.click(position={"x": area.bounding_box()["width"] * 0.375, "y": 20}, force=True)
    view.get_by_text("6.84 KiB held at 150 ms").wait_for()
    assert own(view) == {"load": "5.86 KiB", "parse": "1,000 B"}

    timeline = view.page.locator("#run1-timeline")
    canvas = timeline.locator("canvas").last
    canvas.click(position={"x": canvas.bounding_box()["width"] * 0.75, "y": 60})
    assert "Most by parse 1.95 KiB." in timeline.locator(".memory-status").text_content()
    assert own(view) == {"parse": "1.95 KiB"}
    press(view, "At the peak")
    assert own(view) == {"load": "5.86 KiB", "parse": "1.95 KiB"}


def test_what_was_not_recorded_is_not_offered(open_memory):
    text = massif([(0, 0, ""), (50, 900, " n0: 900 0x1: f (a.c:1)"), (100, 20, "")], "i")
    view = open_memory(text, "memory-usage.at=0.7")
    assert modes(view) == ["At the peak", "At a time"]
    assert "900 B held at 50 instructions" in view.locator(".memory-status").text_content()


def test_released_bytes_sort_filter_and_export_as_amounts(open_memory):
    events = []
    for n in range(1, 7):
        events += [span(f"f{n}", 10 * n, 9), memory_event(10 * n + 1, 50_000 * n, n)]
        events.append(memory_event(10 * n + 2, -50_000 * n, n))
    table = open_memory(trace_text(events)).page.locator('[data-table="memory-lines"]')
    sort_by(table, "Released")
    type_into(table, "Filter Released", "> 200 KiB")
    assert names(table) == ["f6", "f5"]
    heading, first, _ = csv_rows(download(table, "CSV")[1])
    assert first[heading.index("Released (bytes)")] == "300000"


def test_devices_can_be_chosen(open_memory):
    events = [span("f", 0, 9), memory_event(1, 100, 8), memory_event(2, 70, 8, device=1)]
    view = open_memory(trace_text(events), max_size="10MB")
    assert own(view) == {"f": "170 B"}
    choose(view.page.locator("#run1-memory"), "Memory", "GPU 1 memory")
    assert own(view) == {"f": "70 B"}


def test_the_leak_s_finding_leads_to_its_call_path_and_source(open_report, tmp_path):
    inputs = (EXAMPLES / "hotline" / name for name in ("perf.txt.gz", "heaptrack.gz"))
    runs = reportgen.load(*inputs, merge=True, source_roots=[EXAMPLES / "hotline"])
    reportgen.write(reportgen.analyse(runs), html=tmp_path / "r.html", max_size=WITHOUT_CHARTS)
    page = open_report(tmp_path / "r.html")
    page.locator(".finding", has_text="leaks 6.00 MiB").get_by_role("link").click()
    view = page.locator('[data-widget="memory"]')
    view.get_by_text("6.00 MiB still held at the end").wait_for()
    assert "make_preview" in view.locator('tr[aria-selected="true"]').text_content()
    assert page.locator("#run1-functions").get_by_label("Highlight").input_value() == ""
    assert view.locator('tr[aria-selected="true"] .source-link').count() == 1
    view.locator(".flame canvas").click(position=flame_point(view, 0.5, 5))
    view.get_by_role("link", name="Show the code of make_preview").first.click()
    page.locator("#run1-source").get_by_text("The leak: no caller frees it").first.wait_for()
