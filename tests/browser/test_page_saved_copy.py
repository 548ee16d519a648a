"""A copy of the report with the user's bookmarks and notes in it."""

import re

import pytest
from archive_builders import run_of
from builders import EXAMPLES
from driving import choose, download, press
from playwright.sync_api import expect
from timeline_driving import Driver
from work_driving import add_bookmark, bookmarks_pane, notes, reload, settle

import reportgen
from reportgen.archive import adding

pytestmark = pytest.mark.slow

HOSTILE = '"></aside></script><img src=x onerror=alert(1)> & ü <!--'
POLICY = re.compile(r'Content-Security-Policy" content="([^"]*)')


def save_copy(page, folder):
    name, content = download(page.locator(".top"), "Save a copy")
    folder.mkdir(exist_ok=True)
    (folder / name).write_bytes(content)
    return folder / name


def policy_of(path):
    return POLICY.search(path.read_text())[1].replace("&#39;", "'")


def test_a_copy_opens_with_the_work_and_can_be_saved_again(
    open_report, report_from, two_timelines, tmp_path
):
    original = report_from(*two_timelines)
    page = open_report(original, "overview-timeline?tl.offsets=0_-250000&tl.view=0_100000")
    add_bookmark(page, HOSTILE)
    choose(page, "Run", "later")
    add_bookmark(page, "second")
    first = save_copy(page, tmp_path / "first")
    assert (first.name, policy_of(first)) == ("report-notes.html", policy_of(original))

    page = open_report(first)
    listed = page.locator(".saved li")
    expect(listed).to_have_text([f"50 µs in small {HOSTILE}", "500 µs second"])
    assert notes(page) == ["second"]
    press(bookmarks_pane(page), "Delete")
    expect(listed).to_have_count(1)
    reload(page)
    assert notes(page) == []
    add_bookmark(page, "answer")
    listed.first.get_by_role("link").click()
    settle(page)
    assert notes(page) == [HOSTILE]
    assert Driver(page).view == (-250, 1000)
    second = save_copy(page, tmp_path / "second")
    assert second.name == first.name

    assert notes(open_report(second, "run2-timeline")) == ["answer"]
    static = open_report(second, java_script_enabled=False)
    expect(static.locator(".saved li")).to_have_text([f"50 µs in small {HOSTILE}", "500 µs answer"])
    expect(static.locator("button, input, img")).to_have_count(0)
    plain = open_report(original, java_script_enabled=False)
    texts = "all => all.map((article) => article.outerHTML)"
    assert static.locator("article").evaluate_all(texts) == plain.locator("article").evaluate_all(
        texts
    )


def test_a_copy_of_an_archived_report_needs_no_other_file(browser, open_report, tmp_path):
    request = adding.AddRequest({"branch": "main"})
    added = [adding.add(tmp_path / "perf", [run_of(solve)], request) for solve in (60, 90)]
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto(f"{tmp_path.as_uri()}/perf/runs/{added[1].entry.id}.compare.html#run2-timeline")
        add_bookmark(page, "archived")
        copy = save_copy(page, tmp_path / "mailed")
    assert not re.search("self|file:|strict-dynamic", policy_of(copy))
    page = open_report(copy)
    assert notes(page) == ["archived"]
    assert page.evaluate("getComputedStyle(document.querySelector('.frame')).display") == "flex"
    expect(page.get_by_text("Back to the archive")).to_have_count(0)
    page.locator(".side-run").first.click()
    page.locator("#overview [data-chart]").first.scroll_into_view_if_needed()
    page.wait_for_selector(".js-plotly-plot")


def test_a_copy_drops_a_stylesheet_and_names_what_it_lacks(
    browser, open_report, small_trace, tmp_path
):
    style = reportgen.house_style(logo=EXAMPLES / "house-style" / "logo.svg")
    report = reportgen.analyse(reportgen.load(small_trace), style=style)
    path = tmp_path / "my report.html"
    reportgen.write(report, html=path, stylesheet=tmp_path / "own.css", max_size="1.5MB")
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto(path.as_uri())
        add_bookmark(page, "styled")
        copy = save_copy(page, tmp_path / "mailed")
        expect(page.locator(".toast")).to_contain_text("Saved without the logo")
    assert copy.name == "my report-notes.html"
    assert notes(open_report(copy)) == ["styled"]
