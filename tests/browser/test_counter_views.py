"""Counters as hotspot columns, and for a range of the timeline."""

import pytest
from builders import write_file
from counter_builders import slots, stat_intervals, two_phases, with_span_counts
from driving import choose, grid, row
from hpc_builders import Trace
from playwright.sync_api import expect

import reportgen
from reportgen.model.columns import table_of_rows

# This limit leaves out plotly, which takes longer to start than a test does to run.
SMALL = "1.5MB"


@pytest.fixture(scope="module")
def sampled(tmp_path_factory, report_from):
    path = write_file(tmp_path_factory.mktemp("sampled") / "perf.txt", two_phases())
    return report_from(path, max_size=SMALL)


def value(page, measure):
    return page.locator(f'.phase [data-measure="{measure}"] .value')


def test_functions_and_modules_have_counter_columns(open_report, sampled):
    hotspots = open_report(sampled, "run1-hotspots").locator("#run1-hotspots")
    fast = ["20,000", "0.500", "80.0 %", "5.0 %", "5.0 %", "10.0 %"]
    slow = ["2,500", "4.00", "10.0 %", "0.0 %", "10.0 %", "80.0 %"]
    assert {cells[0]: cells[-6:] for cells in grid(hotspots)}["slow"] == slow
    choose(hotspots, "Group by", "Module")
    row(hotspots, "app").get_by_text("▸").click()
    shown = {cells[0]: cells[-6:] for cells in grid(hotspots)}
    assert (shown["app"], shown["fast"], shown["libm.so"]) == (fast, fast, slow)
    choose(hotspots, "Counters", "None")
    expect(hotspots.locator("thead")).not_to_contain_text("CPI")


def test_the_phase_follows_the_range_of_samples(open_report, sampled):
    page = open_report(sampled, "run1-timeline?tl.range=9000000_19000000")
    expect(value(page, "backend_share")).to_have_text("80.0 %")
    expect(value(page, "cpi")).to_have_text("4.00")
    expect(page.locator('[data-measure="backend_share"]')).to_contain_text("run: 45.0 %")
    page.get_by_role("button", name="Clear range").click()
    expect(page.locator(".phase")).to_have_count(0)


def test_a_cut_interval_counts_in_proportion(open_report, report_from, tmp_path):
    text = stat_intervals(
        slots(80, 0, 0, 20) | {"flux_rd": 8}, slots(20, 0, 0, 80) | {"flux_rd": 2}
    )
    path = report_from(write_file(tmp_path / "stat.csv", text), max_size=SMALL)
    page = open_report(path, "run1-timeline?tl.range=500000000_2000000000")
    expect(value(page, "backend_share")).to_have_text("60.0 %")
    expect(value(page, "dram_read_bytes_per_s")).to_have_text("128 B/s")


def test_regions_have_counter_columns(open_report, tmp_path):
    trace = Trace(0)
    trace.call(0, "main", 0, 100)
    trace.parallel(0, "loop", 20, 80, [(20, 80), (20, 80)])
    for thread in (0, 1):
        trace.call(0, "kernel", 20, 80, thread)
    run = with_span_counts(trace, {"main": (10, 20), "kernel": (300, 100)})
    run = run.with_tables(files=table_of_rows("files", [("input", run.format, 1, "0")]))
    reportgen.write(reportgen.analyse([run]), html=tmp_path / "report.html", max_size=SMALL)
    hotspots = open_report(tmp_path / "report.html", "run1-hotspots").locator("#run1-hotspots")
    choose(hotspots, "Group by", "Parallel region")
    row(hotspots, "loop").get_by_text("▸").click()
    assert [(cells[0], *cells[-2:]) for cells in grid(hotspots)] == [
        ("loop", "200", "3.00"),
        ("kernel", "200", "3.00"),
        ("[serial]", "20", "0.500"),
    ]


def test_call_stacks_have_counter_columns(open_report, sampled):
    hotspots = open_report(sampled, "run1-hotspots?group=stack").locator("#run1-hotspots")
    expect(hotspots.locator("thead")).to_contain_text("Called from")
    shown = {cells[0]: cells[-6:-4] for cells in grid(hotspots)}
    assert shown == {"fast": ["20,000", "0.500"], "slow": ["2,500", "4.00"]}
