"""The timeline and the links of a run with many ranks."""

import pytest
from playwright.sync_api import expect
from rank_builders import job, planted
from timeline_driving import Driver

import reportgen


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    path = tmp_path_factory.mktemp("ranks") / "report.html"
    # This limit leaves out plotly, which is slow to start.
    reportgen.write(reportgen.analyse([job(*planted())]), html=path, max_size="1.5MB")
    return path


def ranks_of(timeline):
    return [int(name[5:]) for name in timeline.names if name.startswith("rank ")]


def test_the_timeline_starts_with_representatives_and_outliers(open_report, report):
    timeline = Driver(open_report(report, "run1-timeline"))
    assert ranks_of(timeline) == [0, 1, 32, 100]
    assert "all ranks" in timeline.names and "n2" not in timeline.names
    expect(timeline.label("rank 100")).to_contain_text("outlier")
    expect(timeline.root).to_contain_text("Showing 4 ranks of 160")

    views = timeline.root.get_by_label("View", exact=True)
    views.select_option(label="Group 2 (32 ranks)")
    assert ranks_of(timeline)[:3] == [32, 33, 34]
    views.select_option(label="All rows")
    assert ranks_of(timeline)[:3] == [0, 1, 2]
    expect(timeline.root.get_by_text("Showing")).to_have_count(0)


def test_totals_cover_a_chosen_group_but_all_ranks_for_their_representatives(open_report, report):
    timeline = Driver(open_report(report, "run1-timeline?tl.range=0_1000000"))
    assert timeline.table("Totals by name")[0][-1] == "160 threads"
    expect(timeline.details).to_contain_text("on all rows, shown or not.")
    timeline.root.get_by_label("View", exact=True).select_option(label="Group 2 (32 ranks)")
    assert timeline.table("Totals by name")[0][-1] == "32 threads"
    expect(timeline.details).to_contain_text("on Group 2 (32 ranks).")


def test_a_search_reaches_a_rank_that_is_not_shown(open_report, report):
    timeline = Driver(open_report(report, "run1-timeline"))
    search = timeline.root.get_by_placeholder("Find rows")
    search.fill("rank 150")
    search.press("Enter")
    expect(timeline.root.locator(".tl-label.current")).to_contain_text("rank 150")


def test_an_outlier_leads_to_its_row_and_to_its_functions(open_report, report):
    page = open_report(report, "run1-ranks")
    links = page.locator("#run1-ranks").get_by_role("link", name="rank 100")
    links.first.click()
    expect(page.locator(".tl-label.current")).to_contain_text("rank 100")
    links.last.click()
    chosen = page.locator("#run1-functions").get_by_label("Show", exact=True).locator(":checked")
    expect(chosen).to_contain_text("rank 100: all threads")
