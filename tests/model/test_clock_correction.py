import math
import random

import numpy as np
import pytest
from builders import messages
from hpc_builders import MS, Trace
from wait_builders import STEPS, played

from reportgen.model.clocks import correct_clocks
from reportgen.model.columns import column
from reportgen.model.nesting import span_bounds
from reportgen.model.validate import validate

SHAPES = {
    "world": {"kinds": STEPS},
    "messages only": {"kinds": ("message",)},
    "one-way ring": {"kinds": ("exchange",)},
    "rooted": {"kinds": ("broadcast", "reduce")},
    "sub-communicators": {"kinds": STEPS[2:], "groups": [(0, 1), (2, 1), (2, 3, 4)]},
    "missing rank": {"kinds": STEPS[2:], "missing": (0,)},
}


def violations(run):
    """Counted row by row, without the product's own matching."""
    sent, count = {}, 0
    rows = run["messages"].to_pylist()
    for row in rows:
        if row["kind"] == "send":
            sent[row["rank"], row["peer"], row["tag"], row["sequence"]] = row["time"]
    for row in rows:
        if row["kind"] == "receive":
            count += row["time"] < sent[row["peer"], row["rank"], row["tag"], row["sequence"]]
    end, groups = span_bounds(run["spans"])[1], {}
    for row in run["collectives"].to_pylist():
        groups.setdefault((row["communicator"], row["sequence"]), []).append(row)
    for group in groups.values():
        for one in group:
            for other in group:
                rooted = {"broadcast": other["rank"], "reduce": one["rank"]}
                if rooted.get(one["operation"]) == one["root"]:
                    count += end[one["done"]] < other["time"]
    return count


def assert_sound(run):
    validate(run)
    start, end = span_bounds(run["spans"])
    assert run.extent == (0, end.max())
    assert start.min() == 0
    assert violations(run) == 0
    assert "still" not in messages(run)


def test_consistent_clocks_are_left_alone():
    run = played(1)
    assert correct_clocks(run) is run


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", range(3))
def test_offsets_are_removed_and_durations_kept(shape, seed):
    offsets = random.Random(seed).sample(range(0, 5000, 100), 5)
    run = played(seed, clock=lambda rank, time: time + offsets[rank], **SHAPES[shape])
    assert violations(run)
    corrected = correct_clocks(run)
    assert_sound(corrected)
    assert corrected["spans"]["duration"] == run["spans"]["duration"]


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", range(3))
def test_drifting_and_wandering_clocks_are_corrected(shape, seed):
    rng = random.Random(seed)
    clocks = [(rng.uniform(0, 500), rng.uniform(-0.005, 0.005), rng.random()) for _ in range(5)]

    def clock(rank, time):
        offset, drift, wander = clocks[rank]
        return offset + time * (1 + drift) + 0.2 * wander * math.sin(time / 50 + rank)

    assert_sound(correct_clocks(played(seed, steps=100, clock=clock, **SHAPES[shape])))


def test_steady_drift_is_undone_to_the_accuracy_of_a_barrier():
    true = played(4, steps=100)
    run = played(4, steps=100, clock=lambda rank, time: time * (1 + 0.004 * (rank == 3)) + rank)
    corrected = correct_clocks(run)
    error = column(corrected["spans"], "start") - column(true["spans"], "start")
    assert np.abs(error).max() < 0.1 * MS
    assert "drift" in messages(corrected)


def test_every_time_of_a_process_moves_and_the_size_is_reported():
    trace = Trace(3)
    trace.collective("MPI_Barrier", "barrier", [(0, 11), (10, 11), (101, 107)])
    trace.call(2, "work", 110, 120, thread=1)
    trace.parallel(2, "region", 108, 121, [(108, 121), (110, 120)])
    trace.call(2, "main", 100, 126)
    trace.builder.set_table("marks", track=[trace.thread(2), -1], time=[100 * MS, 3 * MS])
    run = correct_clocks(trace.run())
    assert run["marks"]["time"].to_pylist() == [4 * MS, 3 * MS]
    assert run["regions"]["start"].to_pylist() == [12 * MS]
    assert run["teams"]["start"].to_pylist() == [12 * MS, 14 * MS]
    assert run.extent == (0, 30 * MS)
    assert "96.0 ms (rank 2 ahead of rank 0)" in messages(run)


def test_a_contradiction_is_reported_and_distorts_nothing():
    trace = Trace(2)
    for step in range(10):
        trace.collective("MPI_Barrier", "barrier", [(step * 10, step * 10 + 0.1)] * 2)
    trace.receive(1, 0, 2, 3)
    trace.send(0, 1, 83, 84)
    run = trace.run()
    corrected = correct_clocks(run)
    assert corrected["spans"] == run["spans"]
    (note,) = corrected["diagnostics"].to_pylist()
    assert (note["level"], note["count"]) == ("warning", 1)
    assert "80.0 ms" in note["message"]


@pytest.mark.parametrize("name", ["MPI_Alltoallv", "MPI_Neighbor_alltoall"])
def test_collectives_that_need_not_synchronise_move_no_clock(name):
    trace = Trace(2)
    trace.collective(name, "alltoall", [(0, 1), (50, 51)])
    run = trace.run()
    assert correct_clocks(run) is run
