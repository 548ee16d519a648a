from types import SimpleNamespace

import numpy as np
import pytest
from builders import rows
from hpc_builders import MS, Trace
from wait_builders import played, profile

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.mpi import replay, results
from reportgen.analysis.topics.mpi.critical_path import critical_path
from reportgen.analysis.topics.mpi.replay import ideal_time_ns, replay_delays
from reportgen.analysis.topics.mpi.waits import all_waits, wait_events
from reportgen.model.columns import column
from reportgen.model.schema import NONE
from reportgen.model.select import Window, keep_window


def analysed(run):
    tables = results.build_wait_tables(RunAnalysis(run))
    return SimpleNamespace(tables={name: table for name, table in tables.items() if len(table)})


def in_ms(report, table, *columns):
    return [
        tuple(
            round(value * 1e3, 6) if name.endswith("_s") else value
            for name, value in zip(columns, row, strict=True)
        )
        for row in rows(report, table, *columns)
    ]


def waits(trace, *more):
    columns = ("kind", "rank", "time_s", "cause_rank", *more)
    return sorted(in_ms(analysed(trace.run()), "wait_states", *columns))


def test_late_sender_names_the_call_path_and_the_sender():
    trace = Trace(2)
    trace.call(1, "exchange", 0, 50)
    trace.receive(1, 0, 0, 41)
    trace.send(0, 1, 40, 41)
    assert waits(trace, "function", "call_path") == [
        ("late_sender", 1, 40, 0, "MPI_Recv", "exchange > MPI_Recv")
    ]


@pytest.mark.parametrize(("send_ends", "expected"), [(31, [("late_receiver", 0, 30, 1)]), (1, [])])
def test_late_receiver_needs_a_send_that_is_still_blocked(send_ends, expected):
    trace = Trace(2)
    trace.send(0, 1, 0, send_ends, "MPI_Ssend")
    trace.receive(1, 0, 30, 31)
    assert waits(trace) == expected


def test_waitall_counts_its_latest_partner_once():
    trace = Trace(4)
    done = trace.call(0, "MPI_Waitall", 5, 41)
    trace.receive(0, 1, 0, 1, "MPI_Irecv", done)
    trace.receive(0, 2, 1, 2, "MPI_Irecv", done)
    trace.send(0, 3, 2, 3, "MPI_Isend", done)
    trace.send(1, 0, 20, 21)
    trace.send(2, 0, 40, 41)
    trace.receive(3, 0, 30, 31)
    assert waits(trace, "function") == [("late_sender", 0, 35, 2, "MPI_Waitall")]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "operation", "root", "expected"),
    [
        (
            "MPI_Barrier",
            "barrier",
            None,
            [("wait_at_barrier", 0, 25, 2), ("wait_at_barrier", 1, 15, 2)],
        ),
        (
            "MPI_Allreduce",
            "allreduce",
            None,
            [("wait_at_nxn", 0, 25, 2), ("wait_at_nxn", 1, 15, 2)],
        ),
        ("MPI_Bcast", "broadcast", 1, [("late_broadcast", 0, 10, 1)]),
        ("MPI_Reduce", "reduce", 0, [("early_reduce", 0, 10, 1)]),
    ],
)
def test_collective_waits(name, operation, root, expected):
    trace = Trace(3)
    trace.collective(name, operation, [(0, 26), (10, 26), (25, 26)], root=root)
    assert waits(trace) == expected


def test_a_non_blocking_collective_waits_where_it_completes():
    trace = Trace(2)
    done = [trace.call(0, "MPI_Wait", 12, 21), trace.call(1, "MPI_Wait", 20.5, 21)]
    trace.collective("MPI_Iallreduce", "allreduce", [(0, 0.5), (20, 20.5)], done)
    assert waits(trace, "function") == [("wait_at_nxn", 0, 8, 1, "MPI_Wait")]


def test_a_missing_member_makes_the_wait_an_inference():
    trace = Trace(3)
    trace.collective("MPI_Barrier", "barrier", {0: (0, 30), 1: (10, 30)})
    assert waits(trace, "inferred") == [("wait_at_barrier", 0, 10, 1, True)]


def test_a_probe_waits_for_the_next_message():
    trace = Trace(2)
    trace.call(1, "MPI_Probe", 0, 21)
    trace.receive(1, 0, 21, 22)
    trace.send(0, 1, 20, 20.5)
    assert waits(trace, "function", "inferred") == [("late_sender", 1, 20, 0, "MPI_Probe", True)]


def test_unrecorded_completions_are_inferred_or_counted_as_unknown():
    trace = Trace(2)
    trace.call(0, "MPI_Irecv", 0, 1)
    trace.call(0, "MPI_Waitall", 1, 32)
    trace.send(1, 0, 31, 32, "MPI_Isend", NONE)
    trace.call(0, "MPI_Sendrecv", 40, 60)
    trace.call(1, "MPI_Sendrecv", 59, 60)
    run = trace.run()
    report = analysed(run)
    assert in_ms(report, "wait_states", "rank", "time_s", "inferred") == [(0, 30, True)]
    assert in_ms(report, "wait_coverage", "function", "inferred_s", "not_analysed_s") == [
        ("MPI_Waitall", 31, 0),
        ("MPI_Sendrecv", 0, 21),
    ]
    assert ideal_time_ns(RunAnalysis(run), 0, 60 * MS) is None


def test_a_receive_is_not_paired_with_the_message_of_an_unrecorded_one():
    trace = Trace(2)
    trace.call(0, "MPI_Irecv", 0, 1)
    trace.send(1, 0, 0, 1)
    trace.receive(0, 1, 10, 31)
    trace.send(1, 0, 30, 31)
    assert waits(trace, "inferred") == [("late_sender", 0, 20, 1, True)]


def test_a_rank_that_passes_a_delay_on_is_not_its_origin():
    trace = Trace(3)
    trace.call(0, "solve", 0, 40)
    trace.send(0, 1, 40, 41)
    trace.receive(1, 0, 0, 41)
    trace.send(1, 2, 45, 46)
    trace.receive(2, 1, 0, 46)
    assert in_ms(analysed(trace.run()), "wait_causes", "rank", "time_s", "own_s", "function") == [
        (0, 40, 40, "solve"),
        (1, 45, 5, "MPI_Recv"),
    ]


def unequal_work():
    trace = Trace(2)
    trace.call(0, "work", 0, 60)
    trace.call(1, "work", 0, 80)
    trace.collective("MPI_Barrier", "barrier", [(60, 82), (80, 82)])
    trace.call(0, "output", 82, 100)
    return trace


def test_critical_path_and_its_imbalance():
    report = analysed(unequal_work().run())
    assert in_ms(report, "critical_path", "function", "time_s", "imbalance_s") == [
        ("work", 80, 10),
        ("output", 18, 9),
        ("MPI_Barrier", 2, 0),
    ]
    assert in_ms(report, "critical_path_ranks", "rank", "time_s") == [(1, 80), (0, 20)]


def test_the_path_does_not_wait_in_finalize_or_for_the_last_part_of_a_reduction():
    trace = Trace(3)
    trace.collective("MPI_Reduce", "reduce", [(0, 31), (10, 11), (30, 31)], root=0)
    for rank, (start, end) in enumerate([(50, 51), (11, 52), (31, 51)]):
        trace.call(rank, "MPI_Finalize", start, end)
    report = analysed(trace.run())
    assert in_ms(report, "critical_path_ranks", "rank", "time_s") == [(2, 30), (0, 20), (1, 2)]


def test_a_late_start_is_on_the_path_but_no_imbalance():
    trace = Trace(2)
    trace.collective("MPI_Barrier", "barrier", [(0, 31), (30, 31)])
    found = rows(analysed(trace.run()), "critical_path", "function", "time_s", "imbalance_s")
    assert found[0] == ("(before the rank's first event)", 0.03, None)
    assert [row[0] for row in found[1:]] == ["MPI_Barrier"]


def test_replay_drops_transfers_and_keeps_dependencies(monkeypatch):
    run = RunAnalysis(unequal_work().run())
    assert ideal_time_ns(run, 0, 100 * MS) == (80 + 18) * MS
    assert ideal_time_ns(run, 70 * MS, 90 * MS) == (10 + 8) * MS
    monkeypatch.setattr(replay, "MAX_STEPS", 1)
    assert ideal_time_ns(run, 0, 100 * MS) is None


@pytest.mark.slow
def test_a_profile_feeds_the_same_tables():
    measures = [("late_sender", 0, "MPI_Recv", 20), ("critical_path", 1, "work", 80)]
    report = analysed(profile([{"work": 60, "MPI_Recv": 21}, {"work": 80}], measures))
    assert in_ms(report, "wait_states", "kind", "rank", "call_path", "time_s", "cause_rank") == [
        ("late_sender", 0, "main > MPI_Recv", 20, None)
    ]
    assert in_ms(report, "critical_path", "function", "time_s", "imbalance_s") == [("work", 80, 10)]
    assert list(report.tables["wait_states"]) == list(analysed(played(0)).tables["wait_states"])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(10))
def test_invariants_of_random_programs(seed):
    run = played(seed)
    if seed % 3 == 0:
        run = keep_window(run, Window.parse("20%:70%"))
    result = RunAnalysis(run)
    events, path = wait_events(result), critical_path(result)
    assert events["span"].is_unique
    assert (events["duration"] > 0).all()
    assert (events["duration"] <= column(run["spans"], "duration")[events["span"]]).all()

    assert (path["start"].iat[0], path["end"].iat[-1]) == run.extent
    assert np.array_equal(path["start"][1:], path["end"][:-1])
    pairs = path.merge(all_waits(result), on="track", suffixes=("", "_wait"))
    starts = np.maximum(pairs["start"], pairs["start_wait"])
    assert (np.minimum(pairs["end"], pairs["start_wait"] + pairs["duration"]) <= starts).all()


@pytest.mark.parametrize("seed", range(5))
def test_replay_of_barriers_is_the_sum_of_the_longest_steps(seed):
    run = played(seed, kinds=("barrier", "allreduce"))
    work = column(run["spans"], "duration").reshape(5, 40, 2)[:, :, 0]
    assert ideal_time_ns(RunAnalysis(run), *run.extent) == work.max(axis=0).sum()


@pytest.mark.parametrize("seed", range(5))
def test_replay_lies_between_the_most_work_and_the_elapsed_time(seed):
    run = played(seed)
    spans, names = run["spans"], column(run["functions"], "name")[run.span_functions]
    work = np.bincount(
        column(spans, "track"), column(spans, "duration") * np.isin(names, ["a", "b"])
    )
    assert work.max() < ideal_time_ns(RunAnalysis(run), *run.extent) < run.extent[1]


def test_ranks_that_seem_to_wait_for_each_other_still_give_a_whole_path():
    trace = Trace(2)
    for rank in range(2):
        trace.receive(rank, 1 - rank, 0, 10)
        trace.send(rank, 1 - rank, 20, 21)
    path = critical_path(RunAnalysis(trace.run()))
    assert (path["end"] - path["start"]).sum() == 21 * MS


@pytest.mark.parametrize("ranks", [3, 100])
def test_delays_in_a_ring_and_then_a_chain(ranks):
    """Each rank waits for its left neighbour: 30 times all at once, and then one after another."""
    rounds, rng = 30, np.random.default_rng(ranks)
    useful = rng.integers(1, 1000, (ranks, rounds + 1)).cumsum(axis=1)
    delay, steps = np.zeros(ranks, np.int64), []
    for n in range(rounds):
        delay = np.maximum(delay, np.roll(useful[:, n] + delay, 1) - useful[:, n])
    for rank in range(ranks):
        for n in range(rounds):
            steps.append((rank, useful[rank, n], n * ranks + rank, False))
            steps.append((rank, useful[rank, n], n * ranks + (rank - 1) % ranks, True))
        if rank:
            steps.append((rank, useful[rank, -1], rounds * ranks + rank - 1, True))
            ready = useful[rank - 1, -1] + delay[rank - 1]
            delay[rank] = max(delay[rank], ready - useful[rank, -1])
        steps.append((rank, useful[rank, -1], rounds * ranks + rank, False))
    columns = map(np.array, zip(*steps, strict=True))
    assert replay_delays(*columns, ranks).tolist() == delay.tolist()
