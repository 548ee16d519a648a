"""The timeline of MPI and OpenMP runs. The driver's times are microseconds."""

import phase_traces
import pytest
from hpc_builders import Trace
from playwright.sync_api import expect
from timeline_driving import Driver

import reportgen
from reportgen.model.operations import Op
from reportgen.render import size_limit
from reportgen.sections.colours import OPERATION_COLOURS, tint
from reportgen.sections.timeline.coarsen import downsample_events


@pytest.fixture
def open_run(open_report, tmp_path, monkeypatch):
    # Plotly takes longer to start than a test does to run.
    monkeypatch.setattr(size_limit, "has_charts", lambda _: False)

    def open_(run):
        reportgen.write(reportgen.analyse([run]), html=tmp_path / "report.html", max_size="1.5MB")
        size = {"width": 1400, "height": 1100}
        return Driver(open_report(tmp_path / "report.html", "run1-timeline", viewport=size))

    return open_


def colour_of(op):
    return (*bytes.fromhex(tint(OPERATION_COLOURS[op], 0.4)[1:]), 255)


def hovered(timeline, *place):
    timeline.hover(*place)
    return timeline.facts(timeline.tooltip)


def test_phases_have_their_colours_and_their_details(open_run):
    timeline = open_run(phase_traces.late_sender())
    assert timeline.names == ["node", "rank 0", "rank 1", "rank 2", "network (rate)", "power"]
    assert timeline.colour(30_000, "rank 0") == colour_of(Op.COMPUTE)
    assert timeline.colour(30_000, "rank 1") == colour_of(Op.MPI_POINT_TO_POINT)
    assert timeline.colour(95_000, "rank 2") == colour_of(Op.MPI_COLLECTIVE)
    expect(timeline.label("rank 1").locator(".tl-load")).to_have_text("40 %")

    timeline.click(30_000, "rank 1")
    timeline.expect_selected("MPI_Recv")
    expected = {
        "Row": "rank 1 › thread 0",
        "Class": "MPI point to point",
        "Wait state": "late sender: 30.0 ms, caused by rank 0",
        "Operation": "receive from rank 0",
        "Volume": "2.00 KiB",
        "Tag": "7",
        "Datatype": "<b>MPI_DOUBLE</b>",
        "Communicator": "MPI_COMM_WORLD",
        "Members": "0–2",
    }
    assert expected.items() <= timeline.facts().items()
    broadcast = hovered(timeline, 70_000, "rank 0")
    assert (broadcast["Operation"], broadcast["Root"]) == ("broadcast", "rank 1")
    assert broadcast["Wait state"] == "late broadcast: 18.0 ms, caused by rank 1"
    solve = hovered(timeline, 20_000, "rank 0")
    assert (solve["CPI"], solve["Instructions"]) == ("1.50", "2.00 M")
    assert hovered(timeline, 60_000, "rank 2")["Duration"] == "50 ms"
    assert hovered(timeline, 70_000, "network (rate)") == {"Value": "60.0 MiB/s"}
    assert hovered(timeline, 20_000, "power") == {"Value": "1.50 kW"}


def test_arrows_and_the_critical_path_can_be_switched(open_run):
    timeline = open_run(phase_traces.late_sender())

    def is_dark(time, row, above_foot):
        box, (x, _) = timeline.label(row).bounding_box(), timeline.point(time)
        *colour, opacity = timeline.pixel((x, box["y"] + box["height"] - above_foot))
        return opacity > 0 and max(colour) < 170

    def arrow_shows():
        """Half way from the send at 40 to the end of the receive at 50."""
        return any(is_dark(45_000 + step * 60, "rank 0", 0) for step in range(-5, 6))

    assert arrow_shows()
    timeline.root.get_by_label("Messages").uncheck()
    assert not arrow_shows()
    assert not is_dark(25_000, "rank 0", 4)
    timeline.root.get_by_label("Critical path").check()
    assert "critical=1" in timeline.page.url
    places = [(time, row) for time in (25_000, 55_000) for row in ("rank 0", "rank 1")]
    assert [is_dark(*place, 4) for place in places] == [True, False, False, True]


def test_threads_show_their_parallel_region(open_run):
    timeline = open_run(phase_traces.team())
    assert timeline.colour(75_000, "thread 0") == colour_of(Op.BARRIER)
    assert hovered(timeline, 50_000, "thread 1")["Parallel region"] == "loop@a.c:3, 2 threads"
    assert "Parallel region" not in hovered(timeline, 10_000, "thread 0")
    expect(timeline.root.get_by_label("Messages")).to_have_count(0)


def test_many_ranks_start_as_strips_after_start_up_with_some_arrows(open_run):
    timeline = open_run(phase_traces.ring(48, 20, start_up=300))
    assert timeline.names[:4] == ["all ranks", "node0", "rank 0", "rank 1"]
    assert "rank 20" in timeline.names
    assert timeline.view == (296_000, 500_000)
    expect(timeline.root.locator(".tl-status")).to_contain_text(" of ")
    assert hovered(timeline, 303_000, "all ranks")["computation"] == "100 %"
    timeline.button("All").click()
    timeline.page.wait_for_url("**/*tl.view=0_500000000")


def test_merged_spans_keep_their_phases(open_run, monkeypatch):
    viewer_data = size_limit.viewer_data
    monkeypatch.setattr(
        size_limit,
        "viewer_data",
        lambda events, c: viewer_data(downsample_events(events, 0.01), c),
    )
    timeline = open_run(phase_traces.ring(2, 240))
    expect(timeline.label("rank 1").locator(".tl-load")).to_have_text("60 %")
    shares = hovered(timeline, 1_250_000, "rank 1")
    assert (shares["computation"], shares["MPI point to point"]) == ("60 %", "40 %")


def test_buttons_lead_between_all_calls_of_a_message(open_run):
    # Both messages complete at the same instant, so their times alone cannot tell them apart.
    trace = Trace(3)
    trace.send(0, 1, 20, 30)
    trace.send(2, 1, 40, 50)
    trace.receive(1, 0, 0, 10, "MPI_Irecv", done=trace.call(1, "MPI_Wait", 10, 60))
    trace.receive(1, 2, 60, 60)
    timeline = open_run(trace.run())
    timeline.click(35_000, "rank 1")
    jumps = timeline.root.locator(".tl-jumps button")
    expect(jumps).to_have_text(["Sent by rank 0: MPI_Send"])
    for button, start in [
        ("Sent by rank 0: MPI_Send", "20 ms"),
        ("Received by rank 1: MPI_Wait", "10 ms"),
        ("Sent by rank 0: MPI_Send", "20 ms"),
        ("Receive posted by rank 1: MPI_Irecv", "0 s"),
        ("Send completed by rank 0: MPI_Send", "20 ms"),
    ]:
        timeline.button(button).click()
        assert timeline.facts()["Start"] == start


def test_a_call_with_many_messages_leads_to_each_the_latest_first(open_run):
    trace = Trace(9)
    done = trace.call(0, "MPI_Waitall", 10, 100)
    for rank in range(1, 9):
        trace.receive(0, rank, rank - 1, rank, "MPI_Irecv", done=done)
        trace.send(rank, 0, 10 * rank, 10 * rank + 5)
    timeline = open_run(trace.run())
    timeline.click(95_000, "rank 0")
    expect(timeline.root.locator(".tl-jumps button").first).to_contain_text("rank 8")
    timeline.choose("More", "Sent by rank 1: MPI_Send")
    assert timeline.facts()["Start"] == "10 ms"


def test_pinned_ranks_keep_their_arrows(open_run):
    trace = Trace(60)
    for rank in range(60):
        trace.call(rank, "solve", 0, 100)
    trace.send(58, 59, 40, 42)
    trace.receive(59, 58, 10, 50)
    timeline = open_run(trace.run())
    status, search = timeline.root.locator(".tl-status"), timeline.root.get_by_label("Find rows")
    expect(status).to_have_text("")
    timeline.root.get_by_label("Filter").check()
    for rank in ("rank 58", "rank 59"):
        search.fill(rank)
        timeline.row_menu(rank, "Pin to the top")
    search.fill("")
    expect(status).to_have_text("1 arrow in view")
    # Half way from the send at 40 to the end of the receive at 50.
    x, y = timeline.point(45_000)[0], timeline.label("rank 59").bounding_box()["y"]
    pixels = [timeline.pixel((x + step, y)) for step in range(-4, 5)]
    assert any(opacity > 0 and max(colour) < 170 for *colour, opacity in pixels)


def test_the_events_table_has_peer_tag_size_and_wait_state(open_run):
    timeline = open_run(phase_traces.late_sender())
    timeline.button("Events").click()
    timeline.details.get_by_role("button", name="Waited").click()
    wanted = ("Name", "Peer", "Tag", "Size", "Wait state", "Waited")
    assert timeline.event_cells(*wanted)[:2] == [
        ("MPI_Recv", "0", "7", "2.00 KiB", "late sender", "30.0 ms"),
        ("MPI_Bcast", "1", "", "1.00 KiB", "late broadcast", "18.0 ms"),
    ]
    timeline.details.get_by_label("in", exact=True).select_option("description")
    timeline.details.get_by_label("Find events").fill("late sender")
    timeline.details.get_by_label("Only matches").check()
    assert timeline.event_cells("Name") == [("MPI_Recv",)]


def test_the_row_of_all_ranks_lists_their_events(open_run):
    timeline = open_run(phase_traces.ring(17, 1))
    timeline.row_menu("all ranks", "Show its events")
    expect(timeline.details).to_contain_text(f"{17 * 4} events of all ranks")


def test_a_metric_without_times_is_not_shown_as_zero_in_a_range(open_run):
    timeline = open_run(phase_traces.late_sender())
    timeline.select_range(10_000, 50_000)
    timeline.root.get_by_role("link", name="Function view of this range").click()
    view = timeline.page.locator("#run1-functions")
    view.get_by_label("Metric", exact=True).select_option("PAPI_TOT_CYC")
    expect(view).to_contain_text("The timeline has no times for PAPI_TOT_CYC, so all is shown")
    expect(view.locator("tbody")).to_contain_text("3.00 M")
