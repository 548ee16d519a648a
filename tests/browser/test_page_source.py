"""Opening a function's source, stepping through it, and choosing a slice of time."""

import re

import pytest
from builders import EXAMPLES, load_one, perf_thread, write_file
from playwright.sync_api import expect

import reportgen

HOTLINE = EXAMPLES / "hotline"
SHOWN = "#run1-source [data-switch] > div:not([hidden])"


def written(folder, *runs):
    # This limit leaves out plotly, which takes longer to start than a test does to run.
    reportgen.write(reportgen.analyse(runs), html=folder / "report.html", max_size="1.5MB")
    return folder / "report.html"


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    runs = reportgen.load(HOTLINE / "perf.txt.gz", source_roots=[HOTLINE])
    return written(tmp_path_factory.mktemp("source"), *runs)


def test_a_table_opens_a_function_and_buttons_step_through_its_lines(open_report, example):
    page = open_report(example, "run1-hotspots")
    page.locator("#run1-hotspots").get_by_label("Show the code of develop").first.click()
    current = page.locator(f"{SHOWN} tr[aria-current] .at")
    expect(page.locator(f"{SHOWN} h3 code")).to_have_text("develop")
    expect(current).to_be_in_viewport()
    assert page.url.endswith("#run1-source?source=develop")
    expect(current).to_have_text("19")
    for button, line in (("Next", "20"), ("Next", "21"), ("Next", "19"), ("Previous", "21")):
        page.locator("#run1-source").get_by_role("button", name=button).click()
        expect(current).to_have_text(line)
    page.reload()
    page.wait_for_selector("article[data-ready]")
    expect(current).to_have_text("21")
    page.locator(f"{SHOWN} tr.sampled").nth(1).click()
    expect(page).to_have_url(re.compile(r"source\.line=20"))
    page.keyboard.press("h")
    expect(current).to_have_text("19")
    page.go_back()
    expect(page.locator("#run1-hotspots h2")).to_be_in_viewport()


def test_a_hot_line_opens_at_that_line(open_report, example):
    page = open_report(example, "run1-source")
    page.locator("#run1-source .data tr", has_text="hotline.c:37").locator("a").click()
    expect(page.locator(f"{SHOWN} tr[aria-current] .at")).to_have_text("37")


def test_the_keyboard_opens_the_row_of_a_tree(open_report, example):
    page = open_report(example, "run1-functions?tree=flat&source=develop")
    page.locator("#run1-functions tbody tr", has_text="expose").first.locator(
        ".number"
    ).first.click()
    page.keyboard.press("s")
    expect(page.locator(f"{SHOWN} tr[aria-current]")).to_contain_text("The hot line")
    assert "tree=flat" in page.url


def test_a_flame_graph_opens_the_chosen_function(open_report, example):
    page = open_report(example, "run1-functions?graph=icicle&source=develop")
    page.locator("#run1-functions .flame canvas").click(position={"x": 100, "y": 30})
    page.locator("#run1-functions .source-button").click()
    expect(page.locator(f"{SHOWN} h3 code")).to_have_text("expose")


def test_namesakes_lead_to_their_own_source(open_report, tmp_path):
    for name in "ab":
        write_file(tmp_path / f"{name}.py", f"def run():\n    in_{name}()\n")
    folded = "".join(f"main (m.py:1);run ({n}.py:2) {9 - at}\n" for at, n in enumerate("abc"))
    run = load_one(tmp_path, folded, source_roots=[tmp_path])
    page = open_report(written(tmp_path, run), "run1-functions?tree=flat")
    rows = page.locator("#run1-functions tbody tr")
    expect(rows.filter(has_text="c.py").locator("a")).to_have_count(0)
    rows.filter(has_text="b.py").locator("a").click()
    expect(page.locator(f"{SHOWN} tr[aria-current]")).to_contain_text("in_b()")


def test_without_scripts_the_hottest_listings_stand_in_the_page(open_report, example):
    page = open_report(example, java_script_enabled=False)
    expect(page.locator(".listing h3 code")).to_have_text(["expose", "commonest_level", "develop"])
    expect(page.locator("#run1-slices svg:visible")).to_contain_text("commonest_level")


def test_a_click_on_the_strip_shows_that_slice_and_limits_the_function_view(open_report, tmp_path):
    run = load_one(tmp_path, perf_thread({"main;early": 520, "main;late": 1481}))
    page = open_report(written(tmp_path, run), "run1-slices")
    page.locator(".slice-buttons button").nth(9).click()
    page.keyboard.press("ArrowRight")
    section = page.locator("#run1-slices")
    expect(section.get_by_role("status")).to_have_text("From 500 ms to 550 ms")
    expect(section.locator("tbody tr")).to_contain_text(["30.0 ms60.0 %", "20.0 ms40.0 %"])
    section.get_by_text("Show its call paths").click()
    expect(page.locator("#run1-functions tbody tr", has_text="late")).to_contain_text("30.0 ms")


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compared")
    write_file(folder / "a.py", "def main():\n    slow()\ndef slow():\n    spin()\n")
    before, after = (
        reportgen.load(
            write_file(
                folder / f"{n}.folded", f"main (a.py:2) 50\nmain (a.py:2);slow (a.py:4) {n}\n"
            ),
            source_roots=[folder],
        )
        for n in (10, 40)
    )
    reportgen.write(reportgen.compare(before, after), html=folder / "c.html", max_size="1.5MB")
    return folder / "c.html"


@pytest.mark.parametrize(("place", "text"), [("td a[title$=slow]", None), ("svg path", "slow: ")])
def test_a_comparison_leads_to_the_candidates_source(open_report, compared, place, text):
    """From a table, and from a static flame graph, where a label lies over its box."""
    page = open_report(compared)
    page.locator(f"section[id$=changes] {place}", has_text=text).first.click(force=True)
    expect(page.locator(f"{SHOWN.replace('run1', 'run2')} h3 code")).to_have_text("slow")
