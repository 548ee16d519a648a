"""Links, reloads, Back and Forward keep what the user has set up."""

import html
import json
from urllib.parse import urlencode

import pytest
from driving import choose, flame_point, flame_tip, names, press, type_into
from gpu_builders import job_of, launched
from playwright.sync_api import expect
from timeline_driving import Driver
from work_driving import add_bookmark, notes, reload, side_link, travel

import reportgen

pytestmark = pytest.mark.slow


def set_up_work(timeline):
    timeline.row_menu("worker (2)", "Pin to the top")
    timeline.label("main (1)").get_by_role("button", name="Menu of").click()
    timeline.root.get_by_label("Name of a new view").fill("host")
    timeline.page.keyboard.press("Enter")
    add_bookmark(timeline.page, "slow & <late>")


def expect_work(page):
    timeline = Driver(page)
    assert notes(page) == ["slow & <late>"]
    assert timeline.names[0].endswith("› worker (2)")
    expect(timeline.root.get_by_label("View", exact=True)).to_contain_text("host")


def test_the_function_view_of_a_range_leaves_pins_views_and_notes(open_timeline):
    timeline = open_timeline(settings="tl.range=300000_700000&scope=t1&hotspots.search=load")
    page = timeline.page
    set_up_work(timeline)
    timeline.button("Selection").last.click()
    page.get_by_role("link", name="Function view of this range").click()
    view = page.locator("#run1-functions")
    expect(view.get_by_label("Only the timeline's selected range")).to_be_checked()
    expect(view.get_by_label("Show", exact=True)).to_have_value("all")
    assert names(page.locator("#run1-hotspots")) == ["load"]
    side_link(page, "Timeline")
    expect_work(page)


def test_a_gaps_link_shows_its_device_whatever_hid_it(open_timeline, two_timelines):
    timeline = open_timeline(two_timelines[1])
    page = timeline.page
    set_up_work(timeline)
    timeline.row_menu("GPU 0", "Hide")
    timeline.row_menu("queue", "Hide")
    choose(timeline.root, "View", "host")
    type_into(timeline.root, "Find rows", "main")
    timeline.root.get_by_label("Filter", exact=True).check()
    page.locator("#run1-devices td a").first.click()
    expect(timeline.label("GPU 0")).to_be_in_viewport()
    assert "queue" not in timeline.names
    expect_work(page)
    travel(page, "back")
    expect(timeline.root.get_by_label("View", exact=True)).to_have_value("host")
    expect(timeline.root.get_by_label("Filter", exact=True)).to_be_checked()


def test_a_link_clears_the_filter_of_a_table_that_it_points_at(open_timeline):
    page = open_timeline(settings="hotspots.search=load&hotspots.sort=name&flame=save").page
    link = '<a href="#run1-hotspots" data-settings="">there</a>'
    page.locator("#run1-timeline").evaluate(
        f"node => node.insertAdjacentHTML('afterbegin', '{link}')"
    )
    page.get_by_role("link", name="there").click()
    page.wait_for_url("**#run1-hotspots?hotspots.sort=name&flame=save")


def test_a_reload_keeps_every_page_and_the_alignment(open_timeline, two_timelines):
    page = open_timeline(*two_timelines, settings="tl.pane=align").page
    offset = page.get_by_label("Offset of later")
    offset.fill("-0.25 ms")
    offset.press("Enter")
    choose(page, "Run", "small")
    add_bookmark(page, "first")
    choose(page, "Run", "later")
    page.wait_for_selector("#run2[data-ready]")
    type_into(page.locator("#run2-hotspots"), "Search", "save")
    reload(page)
    assert names(page.locator("#run2-hotspots")) == ["save"]
    choose(page, "Run", "small")
    assert notes(page) == ["first"]
    page.locator(".side-run").first.click()
    expect(offset).to_have_value("-250 µs")


def test_back_and_a_reload_return_to_the_place_within_a_section(open_small):
    page = open_small("run1-functions", viewport={"width": 1400, "height": 500})
    page.evaluate("scrollBy(0, 230)")
    top = "Math.round(document.getElementById('run1-functions').getBoundingClientRect().top)"
    before = page.evaluate(top)
    assert before < -100
    side_link(page, "Summary")
    travel(page, "back")
    assert page.evaluate(top) == before
    expect(page.locator(".side").get_by_role("link", name="Summary")).to_be_focused()
    reload(page)
    assert page.evaluate(top) == before


def test_back_undoes_each_zoom_of_the_flame_graph(open_small):
    page = open_small("run1-functions")
    view = page.locator("#run1-functions")
    urls = []
    for depth in (1, 2):
        urls.append(page.evaluate("location.hash.split('?')[1]"))
        view.locator(".flame canvas").click(position=flame_point(view, 0.1, depth))
    assert urls[0] != urls[1] != page.evaluate("location.hash.split('?')[1]")
    for url, box in ((urls[1], "main"), (urls[0], "run")):
        travel(page, "back")
        assert page.evaluate("location.hash.split('?')[1]") == url
        assert flame_tip(view, 0.6, 1)[0] == box
    travel(page, "forward")
    assert flame_tip(view, 0.6, 1)[0] == "main"


def test_old_entries_neither_lose_nor_bring_back_bookmarks(open_timeline):
    page = open_timeline().page
    add_bookmark(page, "deleted")
    side_link(page, "Hotspots")
    side_link(page, "Timeline")
    press(page.locator(".tl-details"), "Clear all")
    add_bookmark(page, "kept")
    reload(page)
    # From another site, straight to the first entry.
    page.goto("about:blank")
    # Not at once, since the call cannot answer from a page that has gone.
    page.evaluate("setTimeout(() => history.go(-3), 100)")
    page.wait_for_url("**#run1-timeline*kept*")
    assert notes(page) == ["kept"]
    travel(page, "forward")
    assert notes(page) == ["kept"]


def test_a_pasted_url_sets_the_view_and_adds_its_bookmarks(open_timeline):
    timeline = open_timeline(settings="tl.range=1000_2000")
    page = timeline.page
    add_bookmark(page, "mine")
    theirs = {"tl.view": "100000_300000", "tl.marks": json.dumps([[1, 200000, "theirs"]])}
    page.goto(f"{page.url.partition('#')[0]}#run1-timeline?{urlencode(theirs)}")
    page.wait_for_url("**mine*theirs*")
    assert timeline.view == (100, 300)
    assert "tl.range" not in page.url
    assert notes(page) == ["mine", "theirs"]


def test_side_bar_links_move_the_focus_whatever_the_url_holds(open_small):
    page = open_small("run1?tree=flat")
    for title, section in (("Function view", "functions"), ("Hotspots", "hotspots")):
        page.locator(".side").get_by_role("link", name=title).press("Enter")
        expect(page.locator(f"#run1-{section}")).to_be_focused()
        page.keyboard.press("Tab")
        expect(page.locator(f"#run1-{section} .guide summary")).to_be_focused()


def test_the_url_ends_up_right_after_more_changes_than_a_browser_allows(open_small):
    page = open_small("run1-functions")
    page.get_by_label("Highlight").evaluate("""(input) => {
        for (let count = 1; count <= 300; count++) {
            input.value = count;
            input.dispatchEvent(new Event("input"));
        }
    }""")
    page.wait_for_url("**flame=300")


def test_links_work_in_a_frame_that_has_no_url(browser, report_from, small_trace):
    text = html.escape(report_from(small_trace).read_text())
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.set_content(f'<iframe sandbox="allow-scripts" width="1200" srcdoc="{text}"></iframe>')
        frame = page.frame_locator("iframe")
        frame.locator("article[data-ready] .finding", has_text="solve").locator("a").click()
        expect(frame.get_by_label("Highlight")).to_have_value("solve")


def test_a_reload_leaves_a_rank_hidden_that_a_link_had_shown(open_report, tmp_path):
    run = job_of(tmp_path, [launched("a", 0, 10, 90) for _ in range(2)])
    reportgen.write(reportgen.analyse([run]), html=tmp_path / "report.html", max_size="1.5MB")
    page = open_report(tmp_path / "report.html", "run1-timeline?tl.rank=1")
    Driver(page).row_menu("rank 1", "Hide")
    reload(page)
    assert [name for name in Driver(page).names if name.startswith("rank")] == ["rank 0"]
