"""Rank time and its MPI classes, from every kind of input."""

import numpy as np
import pytest
from builders import load_one, perf_thread
from hpc_builders import Trace
from mpi_runs import Profile

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.mpi.call_paths import standard_name
from reportgen.analysis.topics.mpi.rank_times import rank_times
from reportgen.model.schema import NONE, StatedKey


def milliseconds(run, position=0):
    row = rank_times(RunAnalysis(run)).iloc[position].drop(["rank", "calls"])
    return {key[:-2]: round(value * 1000, 6) for key, value in row.dropna().items() if value}


def test_classes_and_blocking_calls_follow_the_worked_example():
    trace = Trace(1)
    for call in [
        ("MPI_Init", 0, 4),
        ("MPI_Isend", 10, 12),
        ("MPI_Waitall", 12, 30),
        ("MPI_Allreduce", 40, 50),
        ("MPI_Barrier", 95, 100),
    ]:
        trace.call(0, *call)
    expected = {"time": 100, "mpi_time": 39, "point_to_point": 20, "collective": 10, "sync": 5}
    assert milliseconds(trace.run()) == expected | {"blocking": 33, "startup": 4}


def test_nested_calls_count_once_under_the_outer_class():
    trace = Trace(1)
    trace.call(0, "mpi_file_write_all_f08_", 0, 10)
    trace.call(0, "PMPI_File_write_all", 1, 9)
    trace.call(0, "MPI_Allgather", 2, 5)
    assert milliseconds(trace.run()) == {"time": 10, "mpi_time": 10, "collective_io": 10}


@pytest.mark.parametrize("name", ["PMPI_Comm_rank", "mpi_comm_rank__", "MPI_COMM_RANK()"])
def test_spellings_are_one_name(name):
    assert standard_name(name) == "MPI_Comm_rank"


def test_other_threads_add_mpi_time_but_no_rank_time():
    trace = Trace(2)
    trace.call(0, "main", 0, 50)
    trace.call(0, "MPI_Put", 0, 5)
    trace.call(0, "MPI_Get", 20, 80, thread=1)
    trace.call(1, "main", 0, 40)
    run = trace.run()
    expected = {"time": 50, "mpi_time": 65, "one_sided": 65, "put": 5, "get": 60}
    assert milliseconds(run) == expected | {"other_threads": 60}
    assert rank_times(RunAnalysis(run)).iloc[1][["time_s", "mpi_time_s"]].tolist() == [0.04, 0]


def test_shmem_calls_have_classes_but_are_not_mpi_time():
    trace = Trace(1)
    trace.call(0, "shmem_putmem", 0, 3)
    trace.call(0, "shmem_barrier_all", 3, 10)
    expected = {"time": 10, "one_sided": 3, "put": 3, "sync": 7, "blocking": 7}
    assert milliseconds(trace.run()) == expected


def test_samples_give_times_but_no_calls_and_leave_out_the_launcher(tmp_path):
    text = perf_thread({"main;work": 30, "main;PMPI_Recv;poll_queue": 10})
    run = load_one(tmp_path, text + perf_thread({"main;launch": 5}, pid=7, tid=7))
    rows = rank_times(RunAnalysis(run))
    assert len(rows) == 1
    assert rows[["rank", "calls"]].isna().all(axis=None)
    assert milliseconds(run) == {"time": 40, "mpi_time": 10, "point_to_point": 10, "blocking": 10}


def test_a_pooled_profile_has_one_row_of_sums():
    profile = Profile(8, pooled=True)
    profile.add(0, "main", 600)
    profile.add(0, "main;MPI_Bcast", 200, calls=16)
    run = profile.run()
    assert rank_times(RunAnalysis(run))["calls"].tolist() == [16]
    assert milliseconds(run) == {"time": 800, "mpi_time": 200, "collective": 200, "blocking": 200}


def test_totals_without_paths_count_self_times():
    profile = Profile(1)
    profile.total(0, "main", 70, 100)
    profile.total(0, "MPI_Finalize", 20, 30)
    profile.total(0, "MPI_File_write", 10, 10)
    expected = {"time": 100, "mpi_time": 30, "single_io": 10, "startup": 20}
    assert milliseconds(profile.run()) == expected


@pytest.mark.parametrize("per_rank", [True, False])
def test_stated_totals_leave_the_classes_unknown(per_rank):
    profile = Profile(2, pooled=not per_rank)
    for track, mpi in [(NONE, 0.5), *zip(profile.processes, [0.2, 0.3] * per_rank, strict=False)]:
        profile.builder.state(StatedKey.MPI, mpi, track)
        profile.builder.state(StatedKey.ELAPSED, 1.0, track)
    rows = rank_times(RunAnalysis(profile.run()))
    expected = [[1, 0.2], [1, 0.3]] if per_rank else [[2, 0.5]]
    assert rows[["time_s", "mpi_time_s"]].to_numpy().tolist() == expected
    assert np.isnan(rows["blocking_s"]).all()
