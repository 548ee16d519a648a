"""Tables, the strip of slices, flame graphs and charts on a phone."""

import pytest
from builders import EXAMPLES, write_file
from driving import chart, flame_point, press
from playwright.sync_api import expect

pytestmark = pytest.mark.slow

PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
HOTLINE = EXAMPLES / "hotline/perf.txt.gz"


def headings_in_view(scroller):
    return scroller.evaluate(
        """box => [...box.querySelectorAll("thead tr:first-child th")].filter((heading) => {
            const { left, right } = heading.getBoundingClientRect();
            const pinned = heading.parentElement.cells[0];
            const start = heading === pinned ? 0 : pinned.getBoundingClientRect().right;
            return left >= start - 1 && right <= box.getBoundingClientRect().right;
        }).map((heading) => heading.textContent)"""
    )


def test_tables_show_their_main_columns_and_lead_to_the_rest(open_report, report_from):
    page = open_report(report_from(HOTLINE), "run1-hotspots", **PHONE)
    hotspots = page.locator("#run1-hotspots")
    table = hotspots.locator(".grid-view")
    assert headings_in_view(table) == ["Function", "Self", "Self %"]
    assert headings_in_view(page.locator("#run1-functions .grid-view")) == [
        *("Function", "Total", "Total %")
    ]
    press(hotspots, "4 more columns →")
    assert headings_in_view(table) == ["Function", "Module"]
    expect(page.locator("#run1-information .more-columns").first).to_contain_text("more column")

    page.set_viewport_size({"width": 1400, "height": 900})
    expect(table.locator("th").nth(1)).to_have_text("Module")
    expect(page.locator(".more-columns")).to_have_count(0)


def test_the_strip_shows_the_whole_run(open_report, report_from):
    section = open_report(report_from(HOTLINE), "run1-slices", **PHONE).locator("#run1-slices")
    assert section.locator(".picture").evaluate("box => box.scrollWidth <= box.clientWidth")
    expect(section.locator("svg:visible")).to_contain_text("commonest_level")
    section.locator(".slice-buttons button").first.tap()
    press(section, "Later →")
    expect(section.get_by_role("status")).to_have_text("From 100 ms to 200 ms")


def test_a_tapped_box_shows_its_whole_value(open_report, report_from, tmp_path):
    stacks = write_file(tmp_path / "s", f"{'long_name_' * 8} 3\nother 1\n")
    view = open_report(report_from(stacks), "run1-functions", **PHONE).locator("#run1-functions")
    view.locator(".flame canvas").tap(position=flame_point(view, 0.3, 1))
    chosen = view.locator(".flame-chosen")
    expect(chosen.get_by_text("Total 3 (75.0 %)")).to_be_in_viewport(ratio=1)
    assert chosen.evaluate("line => line.scrollWidth <= line.clientWidth")


def test_a_pinch_on_a_chart_or_a_flame_graph_zooms_the_page(open_charted):
    page = open_charted("run1-charts", **PHONE)
    device = page.context.new_cdp_session(page)
    name = page.locator("#run1-charts [data-chart]").last.get_attribute("data-chart")
    for target in (chart(page, name).locator(".nsewdrag"), page.locator(".flame").first):
        device.send("Emulation.setPageScaleFactor", {"pageScaleFactor": 1})
        target.evaluate("node => node.scrollIntoView({ block: 'center' })")
        box = target.bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        for step, kind in enumerate(["touchStart", *["touchMove"] * 6]):
            fingers = [{"x": x + side * (10 + 12 * step), "y": y} for side in (-1, 1)]
            device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        for _ in range(100):
            if page.evaluate("visualViewport.scale") > 1.2:
                break
            page.wait_for_timeout(50)
        assert page.evaluate("visualViewport.scale") > 1.2
