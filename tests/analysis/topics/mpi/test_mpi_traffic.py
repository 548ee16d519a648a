"""Who sends how much to whom, and how far."""

import numpy as np
import pytest
from builders import analysed, rows
from hpc_builders import Trace
from mpi_runs import context_of, many_ranks

from reportgen.analysis.core.prose import to_plain_text
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.mpi.locality import locality_table
from reportgen.analysis.topics.mpi.traffic import messages_table, traffic
from reportgen.analysis.topics.mpi.transfers import COLLECTIVE, ONE_SIDED
from reportgen.render.packing import pack_json
from reportgen.sections.topics.mpi.traffic import section
from reportgen.sections.topics.mpi.traffic_data import traffic_data


def matrix(trace, kind=COLLECTIVE):
    flows = traffic(RunAnalysis(trace.run()))
    return flows.matrix(kind, "bytes", np.arange(flows.size)).tolist()


@pytest.mark.slow
def test_latency_is_the_mean_over_matched_messages():
    trace = Trace(2)
    for start in (0, 10, 20):
        trace.send(0, 1, start, start + 1, bytes=100)
    trace.receive(1, 0, 0, 4)
    trace.receive(1, 0, 5, 18)
    trace.send(1, 0, 30, 31, bytes=None)
    assert rows(analysed(trace.run()), "messages", "sender", "count", "bytes", "latency_s") == [
        pytest.approx((0, 3, 300, 0.006)),
        (1, 1, None, None),
    ]


@pytest.mark.parametrize(
    ("operation", "fields", "expected"),
    [
        ("broadcast", {"root": 1, "received": 5}, [[0, 0, 0], [5, 5, 5], [0, 0, 0]]),
        ("scatter", {"root": 1, "sent": 30}, [[0, 0, 0], [10, 10, 10], [0, 0, 0]]),
        ("reduce", {"root": 2, "sent": 4}, [[0, 0, 4]] * 3),
        ("alltoall", {"sent": 21}, [[7, 7, 7]] * 3),
        ("barrier", {"sent": 21}, [[0, 0, 0]] * 3),
    ],
)
def test_collectives_fill_a_row_a_column_or_all(operation, fields, expected):
    trace = Trace(3)
    trace.collective("MPI_Bcast", operation, [(0, 1)] * 3, **fields)
    assert matrix(trace) == expected


def test_a_collective_reaches_only_its_members():
    trace = Trace(3)
    ends = trace.builder.communicator("ends", [2, 0])
    trace.collective(
        "MPI_Allreduce", "allreduce", {0: (0, 1), 2: (0, 1)}, communicator=ends, sent=8
    )
    assert matrix(trace) == [[4, 0, 4], [0, 0, 0], [4, 0, 4]]


def test_a_get_moves_bytes_towards_its_caller():
    trace = Trace(2)
    trace.send(0, 1, 0, 1, "MPI_Put", kind="put", bytes=3)
    trace.send(0, 1, 1, 2, "MPI_Get", kind="get", bytes=9)
    assert matrix(trace, ONE_SIDED) == [[0, 3], [9, 0]]


@pytest.mark.parametrize("placed", [True, False])
def test_shares_go_as_far_as_placement_is_known(placed):
    trace = Trace(5, "aaaab")
    for peer in range(1, 5):
        trace.send(0, peer, peer, peer + 1, bytes=10 * peer)
    trace.collective("MPI_Alltoall", "alltoall", [(9, 10)] * 5, sent=5)
    places = zip(trace.processes, [0, 0, 0, 1, 0], [0, 0, 1, 0, 0], strict=True)
    trace.builder.set_rows("placements", places if placed else [])
    found = locality_table(RunAnalysis(trace.run())).iloc[:, 2:].to_numpy()
    # Of the collective's 25 pairs, 7 share a die, 4 more a socket and 6 more a node.
    known = [[0.1, 0.2, 0.3, 0.4], [7 / 25, 4 / 25, 6 / 25, 8 / 25]]
    unknown = [[0.6, np.nan, np.nan, 0.4], [17 / 25, np.nan, np.nan, 8 / 25]]
    np.testing.assert_allclose(found, known if placed else unknown)


@pytest.mark.slow
def test_calls_without_recorded_messages_are_named():
    trace = Trace(2)
    trace.send(0, 1, 0, 1)
    for rank in range(2):
        trace.call(rank, "MPI_Sendrecv", 2, 3)
    note = section(context_of(analysed(trace.run()))).blocks[1]
    assert to_plain_text(note.prose).startswith(
        "No message was recorded for 2 calls of MPI_Sendrecv. "
    )


@pytest.mark.parametrize("seed", range(3))
def test_random_messages_sum_like_a_dense_matrix(seed):
    random = np.random.default_rng(seed)
    sender, receiver, size = random.integers(0, [[12], [12], [1000]], (3, 200))
    expected = np.zeros((12, 12), int)
    np.add.at(expected, (sender, receiver), size)
    pairs = messages_table(RunAnalysis(many_ranks(12, sender, receiver, size, rows=4)))
    assert pairs["count"].sum() == 200
    assert pairs["bytes"].tolist() == expected[pairs["sender"], pairs["receiver"]].tolist()


def test_members_are_kept_in_their_order_as_runs():
    trace = Trace(12)
    odd = trace.builder.communicator("odd", [0, 1, 2, 3, 11, 9, 7, 4])
    trace.send(0, 1, 0, 1, communicator=odd)
    data = traffic_data(RunAnalysis(trace.run()))
    assert data["groups"][data["communicators"][0]["group"]] == [0, 1, 4, 11, -2, 3, 4, 1, 1]


@pytest.mark.slow
def test_4096_ranks_that_all_talk_are_coarsened_to_fit_and_keep_their_sums():
    sender, receiver, size = np.random.default_rng(1).integers(
        0, [[4096], [4096], [2**20]], (3, 200_000)
    )
    data = traffic_data(RunAnalysis(many_ranks(4096, sender, receiver, size, per_node=4)))
    assert len(pack_json(data)) < 1_500_000
    for level in (data["rank"], data["node"]):
        assert level["block"] > 1
        assert sum(level["cells"]["bytes"]) == size.sum()
        assert sum(level["spreads"]["bytes"]) == 8 * 4096
