"""Choosing a node, and the switches of a scaling study, in a real browser."""

from builders import write_file
from playwright.sync_api import expect

# Each rank works, and then waits at a barrier until 100 ms.
LOADS = {"alpha": (20, 40), "<b>beta</b>": (60, 100)}


def two_nodes(folder):
    lines = ["rank,host,name,start_ms,end_ms"]
    ranks = [(host, load) for host, loads in LOADS.items() for load in loads]
    for rank, (host, load) in enumerate(ranks):
        lines += [f"{rank},{host},solve,0,{load}", f"{rank},{host},MPI_Barrier,{load},100"]
    return write_file(folder / "job.csv", "\n".join(lines))


def test_choosing_a_node_limits_the_summary_and_the_hotspots(open_report, report_from, tmp_path):
    page = open_report(report_from(two_nodes(tmp_path)))
    summary = page.locator("#run1-key-figures")
    wait_rate = summary.locator(".figures div:visible", has_text="MPI wait rate").locator(".value")
    solve = page.locator("#run1-hotspots .grid-view tbody tr", has_text="solve")
    expect(wait_rate).to_have_text("45 %")
    expect(solve).to_contain_text("220 ms")

    summary.get_by_role("button", name="<b>beta</b>").click()
    expect(wait_rate).to_have_text("20 %")
    expect(solve).to_contain_text("160 ms")
    expect(summary).to_contain_text("limited to <b>beta</b>")

    page.reload()
    expect(wait_rate).to_have_text("20 %")


def test_a_study_switches_between_aggregates(open_report, report_from, tmp_path):
    rows = [f"{size},{rank},solve,{8 / size}" for size in (1, 2, 4) for rank in range(size)]
    table = write_file(tmp_path / "times.csv", "size,rank,region,time\n" + "\n".join(rows))
    page = open_report(report_from(table, charts=True, scaling="strong"))
    panel = page.locator("figure:visible", has=page.get_by_role("heading", name="Total time"))
    drawn = "node => node.querySelector('.js-plotly-plot')?.data[0].y.join()"

    def times():
        panel.scroll_into_view_if_needed()
        panel.locator(".js-plotly-plot .main-svg").first.wait_for()
        return panel.evaluate(drawn)

    assert times() == "8,8,8"
    page.get_by_label("Over ranks").select_option("mean")
    expect(panel.locator("figcaption")).not_to_contain_text("stays flat")
    assert times() == "8,4,2"
