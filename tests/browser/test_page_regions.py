"""Hotspots by OpenMP region and segment, in loops, and on one node."""

import pytest
from driving import choose, grid, names, outline, row
from openmp_builders import BARRIER, REGION, Teams, profile_run
from playwright.sync_api import expect

import reportgen
from reportgen.model.columns import table_of_rows


def written(folder, run):
    path = folder / "report.html"
    run = run.with_tables(files=table_of_rows("files", [("input", run.format, 1, "0")]))
    # This limit leaves out plotly, which takes longer to start than a test does to run.
    reportgen.write(reportgen.analyse([run]), html=path, max_size="1.5MB")
    return path


@pytest.fixture(scope="module")
def hybrid(tmp_path_factory):
    trace = Teams(2, hosts=["north", "south"])
    for rank, work in enumerate([[10, 30], [40, 80]]):
        trace.call(rank, "prepare", 0, 10)
        trace.loop(10, work, rank)
    return written(tmp_path_factory.mktemp("hybrid"), trace.run())


def test_regions_and_segments_open_to_their_functions(open_report, hybrid):
    hotspots = open_report(hybrid, "run1-hotspots").locator("#run1-hotspots")
    choose(hotspots, "Group by", "Parallel region")
    assert grid(hotspots) == [
        [REGION, "220 ms", "91.7 %", "60.0 ms", "0 s"],
        ["[serial]", "20.0 ms", "8.3 %", "0 s", "0 s"],
    ]
    row(hotspots, REGION).get_by_text("▸").click()
    assert outline(hotspots) == [REGION, ".solve", f".{BARRIER}", "[serial]"]
    choose(hotspots, "Group by", "Barrier-to-barrier segment")
    assert names(hotspots) == [f"{REGION} › {BARRIER}", "[serial]"]


def test_a_node_limits_hotspots_and_functions_until_all_are_chosen(open_report, hybrid):
    page = open_report(hybrid, "run1-hotspots?node=north")
    hotspots, functions = page.locator("#run1-hotspots"), page.locator("#run1-functions")
    note = hotspots.get_by_text("Showing only node north, with 2 threads.")
    expect(note).to_be_visible()
    expect(functions.get_by_text("Showing only node north")).to_be_visible()
    assert grid(hotspots)[0][:3] == ["solve", "40.0 ms", "57.1 %"]
    assert "70.0 ms" not in str(grid(functions))
    assert "60.0 ms" in next(cells for cells in grid(functions) if cells[0] == REGION)
    choose(hotspots, "Group by", "Module")
    assert grid(hotspots)[0][1:4] == ["70.0 ms", "100.0 %", "70.0 ms"]
    choose(hotspots, "Group by", "Parallel region")
    assert grid(hotspots)[0][1:4] == ["60.0 ms", "85.7 %", "20.0 ms"]
    choose(hotspots, "Node", "All nodes")
    expect(note).to_be_hidden()
    assert grid(hotspots)[0][1] == "220 ms"


def test_loop_scopes_add_a_column_with_and_without_scripts(open_report, tmp_path):
    path = written(tmp_path, profile_run([{"main": (1, 1), "main;f*": (6, 1), "main;f": (2, 1)}]))
    hotspots = open_report(path, "run1-hotspots").locator("#run1-hotspots")
    assert [(cells[0], cells[-1]) for cells in grid(hotspots)] == [
        ("f", "6.00 ms"),
        ("main", "0 s"),
    ]
    expect(hotspots.get_by_label("Node", exact=True)).to_have_count(0)
    still = open_report(path, java_script_enabled=False).locator("#run1-hotspots")
    expect(still.locator("tbody tr").first.locator("td").last).to_have_text("6.00 ms")
