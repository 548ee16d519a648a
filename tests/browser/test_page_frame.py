"""Getting around the page, and the ways it may be opened."""

import pytest
from builders import EXAMPLES, span, trace_text, write_file
from driving import (
    chart,
    choose,
    csv_rows,
    download,
    draw_all_charts,
    flame_point,
    flame_tip,
    grid,
    legend,
    names,
    press,
    sort_by,
    type_into,
)
from playwright.sync_api import expect

PHONE = {"width": 390, "height": 800}


@pytest.fixture(scope="module")
def two_runs(report_from, small_trace, tmp_path_factory):
    """The second run was cut off, which gives it a warning."""
    text = trace_text([span("kept", 0, 5000), span("lost", 6000, 1000)])
    return report_from(
        small_trace, write_file(tmp_path_factory.mktemp("cut") / "cut.json", text[:-20])
    )


def brightness(element, style):
    colour = element.evaluate(f"node => getComputedStyle(node).{style}")
    return sum(map(int, colour.strip("rgb()").split(","))) / 3


def test_evidence_opens_its_view_whatever_was_chosen_before(open_small):
    page = open_small("run1?scope=t2&zoom=0")
    view = page.locator("#run1-functions")
    page.locator(".finding", has_text="solve").get_by_role("link").click()
    expect(view.get_by_text("matched")).to_have_text("53.0 % matched")
    expect(view.get_by_role("heading", name="Function view")).to_be_in_viewport()
    assert flame_tip(view, 0.1, 1, icicle=True)[:2] == ["solve", "90.0 ms (45.0 %)"]
    page.go_back()
    expect(view.get_by_label("Show")).to_have_value("t2")


def test_run_switcher_overview_and_badge(open_report, two_runs):
    page = open_report(two_runs)
    rows = page.locator("#overview tbody tr")
    expect(rows).to_contain_text(["100 ms", "5.00 ms"])
    rows.get_by_role("link", name="small").click()
    expect(page.locator("article:visible")).to_have_id("run1")
    expect(page.locator(".badge")).to_have_text("0")
    page.locator(".side").get_by_role("link", name="Hotspots").click()
    type_into(page.locator("#run1-hotspots"), "Search", "solve")

    choose(page, "Run", "cut")
    expect(page.locator("#run2-hotspots .grid-view")).to_be_in_viewport()
    assert names(page.locator("#run2-hotspots")) == ["kept"]
    diagnostics = page.locator("#run2-diagnostics")
    expect(page.locator(".badge.warning")).to_have_text(
        str(diagnostics.locator("tbody tr").count())
    )
    page.locator("#badge").click()
    expect(diagnostics.get_by_text("warning").first).to_be_in_viewport()

    choose(page, "Run", "small")
    expect(page.locator("article:visible")).to_have_id("run1")
    assert names(page.locator("#run1-hotspots")) == ["solve"]


def test_the_address_opens_the_same_view(open_report, two_runs):
    page = open_report(two_runs, "run1-hotspots")
    hotspots, view = page.locator("#run1-hotspots"), page.locator("#run1-functions")
    choose(hotspots, "Group by", "Module")
    sort_by(hotspots, "Total")
    type_into(hotspots, "Filter Self %", "< 40 %")
    press(view, "Flat")
    view.locator(".flame canvas").click(position=flame_point(view, 0.6, 1))
    page.locator(".side").get_by_role("link", name="Function view").click()

    again = open_report(two_runs, page.evaluate("location.hash"))
    expect(again.get_by_role("heading", name="Function view")).to_be_in_viewport()
    assert names(again.locator("#run1-hotspots")) == ["app", "libparse", "libmem", "libio"]
    assert names(again.locator("#run1-functions"))[:2] == ["solve", "alloc"]
    assert flame_tip(again.locator("#run1-functions"), 0.05, 1)[0] == "run"


def test_an_address_with_nonsense_opens_the_usual_view(open_small):
    page = open_small("run9-x?group=__proto__&metric=%&zoom=9.x&scope=t99&hotspots.sort=-no")
    assert names(page.locator("#run1-hotspots"))[:2] == ["solve", "alloc"]


def test_the_side_bar_follows_scrolling_down_and_back(open_small):
    page = open_small()
    current = page.locator(".side [aria-current]")
    page.keyboard.press("End")
    expect(current).not_to_have_text("Summary")
    page.locator("footer").scroll_into_view_if_needed()
    page.evaluate("scrollTo(0, 0)")
    expect(current).to_have_text("Summary")


def test_theme_follows_the_system_until_the_button_is_pressed(open_charted):
    page = open_charted(color_scheme="dark")
    body, label = page.locator("body"), chart(page, "costliest").locator(".bartext").first
    assert brightness(body, "backgroundColor") < 50 < 200 < brightness(label, "fill")
    press(page, "Light")
    assert brightness(label, "fill") < 50 < 200 < brightness(body, "backgroundColor")
    page.reload()
    expect(page.get_by_role("button", name="Dark")).to_be_visible()


def test_without_scripts_everything_can_be_read(open_report, two_runs):
    page = open_report(two_runs, java_script_enabled=False)
    expect(page.locator("article:visible")).to_have_count(3)
    run = page.locator("#run1")
    expect(run.locator(".verdict")).to_contain_text("the most time goes to solve")
    expect(run.locator(".finding").first).to_contain_text("Next step")
    top = run.locator("#run1-hotspots tbody tr").first.locator("td")
    expect(top).to_have_text(["solve", "libmath", "90.0 ms", "45.0 %", "106 ms", "53.0 %", "2"])
    for title, text in {
        "Where the time went": "45.0 %",
        "Host utilisation": "100 ms",
        "Flame graph": "solve",
        "Inverted icicle graph": "solve",
        "By operation type": "24.0 ms",
        "Largest self values": "90.0 ms",
        "Largest total values": "106 ms",
        "One region across threads": "40.0 ms",
    }.items():
        expect(run.get_by_role("img", name=title, exact=True)).to_contain_text(text)
    expect(page.locator("button, select, input")).to_have_count(0)
    run.locator(".finding a").first.click()
    expect(run.get_by_role("heading", name="Function view")).to_be_in_viewport()


@pytest.mark.parametrize("scripts", [True, False])
def test_real_recordings_fit_a_phone(open_report, report_from, scripts):
    inputs = (EXAMPLES / "perf/perf.txt.gz", EXAMPLES / "pytorch/gpu/trace.json.gz")
    report = report_from(*inputs, charts=True, title="Long" * 40)
    page = open_report(report, viewport=PHONE, java_script_enabled=scripts)
    overflow = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
    assert page.evaluate(overflow) == 0
    for number in (1, 2) if scripts else ():
        page.get_by_label("Run", exact=True).select_option(index=number)
        page.wait_for_selector(f"#run{number}[data-ready]")
        draw_all_charts(page)
        assert page.evaluate(overflow) == 0
        value = page.locator(f"#run{number}-hotspots td.number").first.bounding_box()
        assert value["x"] + value["width"] < PHONE["width"]


def test_the_policy_stops_requests_and_foreign_scripts(browser, report_from, small_trace):
    page = browser.new_page(offline=True)
    page.goto(report_from(small_trace).as_uri())
    violated = page.evaluate("""() => new Promise((done) => {
        const seen = [];
        addEventListener("securitypolicyviolation", (event) => {
            if (seen.push(event.effectiveDirective) === 3) done(seen.sort());
        });
        fetch("data:,").catch(() => {});
        new Image().src = "absent.png";
        document.head.append(Object.assign(document.createElement("script"), {text: "ran = 1"}));
        setTimeout(() => done(seen), 10000);
    })""")
    page.close()
    assert violated == ["connect-src", "img-src", "script-src-elem"]


@pytest.mark.parametrize("scripts", [True, False])
def test_hostile_names_stay_text(open_report, report_from, hostile_trace, hostile_names, scripts):
    worst = hostile_names[0]
    page = open_report(
        report_from(hostile_trace, charts=True, title=worst), java_script_enabled=scripts
    )
    assert page.title() == worst
    expect(page.locator(".verdict code").first).to_have_text(worst)
    hotspots, view = page.locator("#run1-hotspots"), page.locator("#run1-functions")
    if scripts:
        assert [row[:2] for row in grid(hotspots)] == [[name, name] for name in hostile_names]
        assert csv_rows(download(hotspots, "CSV")[1])[2][:2] == ["'=cmd()", "'=cmd()"]
        for grouping in ("Function and call stack", "Module", "Host", "Process", "Thread"):
            choose(hotspots, "Group by", grouping)
            assert worst in names(hotspots)[0]
        assert flame_tip(view, 0.1, 1)[0] == worst
        draw_all_charts(page)
        slices = [text.rsplit(" ", 2)[0] for text in legend(chart(page, "self"))]
        assert slices[1:] == hostile_names[1:]
        total = chart(page, "total")
        total.locator(".point").first.hover(force=True)
        expect(total.locator(".hovertext")).to_contain_text(worst)
    else:
        cells = hotspots.locator("table").first.locator("td.name")
        expect(cells).to_have_text(hostile_names)
        for name in hostile_names[1:]:
            expect(page.get_by_role("img", name="Largest total values")).to_contain_text(name)
    expect(page.locator("img, b, [onload], [onerror], svg a, a[href*=invalid]")).to_have_count(0)
