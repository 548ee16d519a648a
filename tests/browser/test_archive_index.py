"""The index of an archive: its search, and what it shows without scripts."""

import pytest
from archive_builders import add, commit, entry, long_history, run_of
from playwright.sync_api import expect

from reportgen.archive import adding
from reportgen.archive.gate import GateOptions
from reportgen.archive.site import render_site

ROWS = "#builds tbody tr:visible"
NO_BASELINE = GateOptions(branch="none")


def _site(folder, entries):
    for name, content in render_site(entries, 0).items():
        (folder / name).write_bytes(content)
    return folder / "index.html"


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    """120 days from 2025-01-01. Every tenth build is on a side branch, and build 60 failed."""
    return _site(tmp_path_factory.mktemp("archive"), long_history(120))


def test_builds_are_found_by_label_commit_branch_and_date(open_report, index):
    page = open_report(index)
    rows, search = page.locator(ROWS), page.get_by_label("Search")
    expect(rows).to_have_count(50)
    page.get_by_role("button", name="Show all").click()
    expect(rows).to_have_count(120)
    for query, count in (
        (commit(7)[:9].upper(), 1),
        ('compiler="clang 17"', 60),
        ("compiler=clang", 0),
        ("gcc date=2025-02", 14),
        ("status=failed", 1),
        ("", 120),
    ):
        search.fill(query)
        expect(rows).to_have_count(count)
    page.get_by_label("Branch").select_option("feature/1")
    expect(rows).to_have_count(3)
    page.get_by_label("From").fill("2025-02-19")
    page.get_by_label("To", exact=True).fill("2025-02-19")
    expect(rows).to_have_count(1)

    again = open_report(index, page.url.partition("#")[2])
    expect(again.locator(ROWS)).to_contain_text([commit(49)[:8]])
    expect(again.get_by_role("status")).to_have_text("1 of 120")


def test_without_scripts_it_has_every_build_and_its_charts(open_report, index):
    page = open_report(index, java_script_enabled=False)
    expect(page.locator(ROWS)).to_have_count(120)
    expect(page.locator("#trend1 svg:visible")).to_have_count(6)
    expect(page.locator("#trend2 svg:visible")).to_have_count(0)
    page.locator("#trend2 summary").click()
    expect(page.locator("#trend2 svg:visible")).to_have_count(5)


def test_it_fits_a_phone(open_report, index):
    page = open_report(index, viewport={"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_names_stay_text_and_a_job_is_only_a_web_link(open_report, tmp_path, hostile_names):
    def build(number, name):
        labels = {"commit": name, "note": name, "job": "javascript:alert(1)"}
        costs = {name: 100 if number < 3 else 200}
        fields = {"series": name, "branch": name, "verdict": name, "reasons": [name]}
        return entry(number, costs, labels=labels, status="failed", **fields)

    history = [build(n % 6, hostile_names[n // 6]) for n in range(18)]
    page = open_report(_site(tmp_path, history))
    expect(page.locator("#steps td.name a")).to_have_count(3)
    assert set(page.locator("#steps td.name a").all_inner_texts()) == set(hostile_names[:3])
    assert page.locator("main img, [onload], [onerror]").count() == 0
    links = page.eval_on_selector_all("[href]", "all => all.map((a) => a.getAttribute('href'))")
    assert all(link.startswith(("#", "runs/", "data:,", "index.css")) for link in links)


def test_a_step_leads_to_its_function_in_the_report(open_report, tmp_path):
    for solve in (60, 60.1, 60.2, 60.3):
        add(tmp_path, solve, gate=NO_BASELINE)
    # This limit keeps the viewer, and leaves out plotly.
    request = adding.AddRequest(gate=NO_BASELINE, output_options={"max_size": "1MB"})
    adding.add(tmp_path, [run_of(90)], request)
    link = open_report(tmp_path / "index.html").locator("#steps td.name a").get_attribute("href")
    report, _, place = link.partition("#")
    page = open_report(tmp_path / report, place)
    expect(page.locator("#run1-functions input[type=search]").last).to_have_value("solve")
