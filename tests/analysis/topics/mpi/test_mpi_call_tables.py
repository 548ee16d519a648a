"""MPI calls in each grouping, and the section that shows them."""

import numpy as np
import pytest
from builders import analysed, report_of, rows
from hpc_builders import Trace
from mpi_runs import Profile, context_of, torus

from reportgen.analysis.core.prose import to_plain_text
from reportgen.analysis.topics.mpi.rank_ranges import rank_ranges
from reportgen.model.schema import NONE, StatedKey
from reportgen.sections.blocks import Absent, Charts
from reportgen.sections.catalogue import SPEC_BY_ID
from reportgen.sections.topics.mpi import calls, traffic


def near(*expected):
    return [pytest.approx(row) for row in expected]


@pytest.fixture(scope="module")
def report():
    """Rank 0 sends 100 and 3,000 bytes and waits 18 ms for both. Each rank lasts 100 ms."""
    trace = Trace(2)
    pair = trace.builder.communicator("pair", [1, 0])
    for rank in range(2):
        trace.call(rank, "main", 0, 100)
    trace.call(0, "exchange", 10, 30)
    wait = trace.call(0, "MPI_Waitall", 12, 30)
    trace.send(0, 1, 10, 11, "MPI_Isend", wait, bytes=100, datatype="MPI_INT")
    trace.send(0, 1, 11, 12, "mpi_isend_", wait, bytes=3000, communicator=pair)
    trace.receive(1, 0, 10, 14, bytes=100, datatype="MPI_INT")
    trace.receive(1, 0, 14, 20, bytes=3000, communicator=pair)
    trace.collective("MPI_Allreduce", "allreduce", [(40, 50)] * 2, sent=80, received=80)
    trace.collective("MPI_Barrier", "barrier", [(60, 65)] * 2)
    return analysed(trace.run())


@pytest.mark.slow
def test_functions_join_spellings_and_count_each_message_once(report):
    columns = ("name", "calls", "time_s", "mean_s", "wait_share", "bytes_sent", "sent_to")
    assert sorted(rows(report, "mpi_functions", *columns)) == near(
        ("MPI_Allreduce", 2, 0.020, 0.010, 0.10, 160, None),
        ("MPI_Barrier", 2, 0.010, 0.005, 0.05, None, None),
        ("MPI_Isend", 2, 0.002, 0.001, 0, 3100, "1"),
        ("MPI_Recv", 2, 0.010, 0.005, 0.05, None, None),
        ("MPI_Waitall", 1, 0.018, 0.018, 0.09, None, None),
    )


def test_a_ranks_shares_are_of_its_own_time(report):
    shares = ("point_to_point_share", "collective_share", "sync_share", "wait_share")
    assert rows(report, "mpi_ranks", "rank", "mpi_time_s", *shares, "received_from") == near(
        (0, 0.035, 0.2, 0.1, 0.05, 0.33, None), (1, 0.025, 0.1, 0.1, 0.05, 0.25, "0")
    )


def test_callers_are_the_nearest_other_function(report):
    assert rows(report, "mpi_callers", "name", "time_s", "calls", "bytes_sent") == near(
        ("main", 0.040, 6, 160), ("exchange", 0.020, 3, 3100)
    )


def test_a_wait_gives_each_of_its_messages_an_equal_part(report):
    assert rows(report, "mpi_communicators", "name", "members", "time_s", "calls") == near(
        ("MPI_COMM_WORLD", "0, 1", 0.044, 7), ("pair", "0, 1", 0.016, 3)
    )
    assert rows(report, "mpi_send_sizes", "name", "time_s", "bytes_sent") == near(
        ("80 B to 100 B", 0.030, 260), ("2.93 KiB", 0.010, 3000)
    )
    assert rows(report, "mpi_receive_sizes", "max_bytes", "time_s") == near(
        (100, 0.024), (3000, 0.006)
    )


def test_datatypes_are_grouped_where_they_were_recorded(report):
    assert rows(report, "mpi_send_datatypes", "name", "time_s") == near(("MPI_INT", 0.010))
    assert rows(report, "mpi_receive_datatypes", "name", "time_s") == near(("MPI_INT", 0.004))


@pytest.mark.slow
def test_sizes_fall_in_classes_that_end_at_powers_of_two():
    trace = Trace(2)
    for n, size in enumerate([0, 1, 2, 3, 4, 1024, 1025]):
        trace.send(0, 1, n, n + 1, bytes=size)
    found = rows(analysed(trace.run()), "message_sizes", "up_to_bytes", "count")
    assert found == [(0, 1), (1, 1), (2, 1), (4, 2), (1024, 1), (2048, 1)]


@pytest.mark.slow
def test_a_message_of_a_nested_call_belongs_to_the_outer_one():
    trace = Trace(2)
    trace.call(0, "MPI_Sendrecv", 0, 10)
    trace.send(0, 1, 2, 3, "PMPI_Send", bytes=64)
    report = analysed(trace.run())
    assert rows(report, "mpi_functions", "name", "bytes_sent") == [("MPI_Sendrecv", 64)]
    assert rows(report, "mpi_send_sizes", "time_s", "calls") == [(0.01, 1)]


@pytest.mark.slow
def test_a_profile_has_bytes_and_mean_sizes_but_no_peers():
    profile = Profile(2)
    for rank in range(2):
        profile.add(rank, "main", 90)
        profile.add(rank, "main;MPI_Send", 10, calls=4, bytes_sent=4000)
    report = analysed(profile.run())
    assert rows(
        report, "mpi_functions", "share", "bytes_sent", "bytes_received", "sent_to"
    ) == near((0.1, 8000, None, None))
    assert rows(report, "message_sizes", "up_to_bytes", "count", "estimated") == [(1024, 8, True)]
    assert not {"messages", "mpi_communicators", "mpi_send_sizes"} & report.tables.keys()
    assert isinstance(traffic.section(context_of(report)), Absent)


def test_stated_totals_give_only_the_ranks():
    profile = Profile(2)
    for process, mpi in zip(profile.processes, (0.2, 0.4), strict=True):
        profile.builder.state(StatedKey.MPI, mpi, process)
        profile.builder.state(StatedKey.ELAPSED, 1.0, process)
    report = analysed(profile.run())
    assert rows(report, "mpi_ranks", "mpi_time_s", "wait_share") == [(0.2, None), (0.4, None)]
    opening = calls.section(context_of(report)).blocks[0]
    assert to_plain_text(opening.prose) == "MPI calls take 30 % of the ranks' time."


def test_samples_of_unknown_period_give_no_mpi_times(tmp_path):
    report = report_of(tmp_path, "main;MPI_Send 5\nmain;work 9\n")
    assert not {"mpi_functions", "mpi_ranks"} & report.tables.keys()
    assert isinstance(calls.section(context_of(report)), Absent)


@pytest.mark.slow
def test_messages_without_mpi_calls_still_give_the_traffic():
    trace = Trace(2)
    trace.send(0, 1, 0, 1, "exchange", bytes=64, communicator=NONE)
    trace.call(1, "exchange", 0, 1)
    report = analysed(trace.run())
    assert rows(report, "mpi_ranks", "mpi_time_s", "bytes_sent") == [(None, 64), (None, 0)]
    opening = traffic.section(context_of(report)).blocks[0]
    assert to_plain_text(opening.prose).startswith(
        "1 rank sends 64 B in 1 point-to-point message, to 1 "
    )


def test_a_trace_without_messages_says_so():
    trace = Trace(1)
    trace.call(0, "MPI_Sendrecv", 0, 1)
    context = context_of(analysed(trace.run()))
    assert "not the sizes of their messages" in to_plain_text(
        calls.section(context).blocks[2].prose
    )
    assert "SCOREP_ENABLE_TRACING" in SPEC_BY_ID["communication"].build_for(context).command


def test_start_up_is_never_named_the_costliest_call():
    trace = Trace(1)
    trace.call(0, "MPI_Init", 0, 60)
    trace.call(0, "MPI_Bcast", 90, 100)
    assert to_plain_text(calls.section(context_of(analysed(trace.run()))).blocks[0].prose) == (
        "MPI calls take 70 % of the ranks' time, or 25 % without start-up and shut-down. "
        "The costliest other call is MPI_Bcast, with 10.0 ms."
    )


@pytest.mark.slow
def test_the_columns_of_many_ranks_are_means_that_add_up_to_their_time():
    report = analysed(torus(256, 16))
    charts = next(b for b in calls.section(context_of(report)).blocks if isinstance(b, Charts))
    chart = charts.panels[0].default
    assert (chart.labels[0], chart.labels[-1]) == ("0", "252")
    assert [series.name for series in chart.series][1:] == ["Point to point", "Collective"]
    assert chart.series[1].values == pytest.approx([0.002] * 64)
    assert np.sum([series.values for series in chart.series], axis=0) == pytest.approx(0.01)


def test_rank_ranges_are_compact_and_say_what_they_leave_out():
    ranks = [5, 0, 1, 2, 2, 7, 8, *range(0, 40, 2)]
    assert rank_ranges(np.repeat([0, 3], [7, 20]), np.array(ranks)).to_dict() == {
        0: "0–2, 5, 7, 8",
        3: "0, 2, 4, 6, 8, 10, … (20 ranks)",
    }
