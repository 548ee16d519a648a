"""Runs that are cut off, trimmed or merged keep right figures, or say why they have none."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from builders import EXAMPLES, analysed, messages, rows
from hpc_builders import Trace, ns
from profile_writers import load_files, mpip
from pytest import approx

import reportgen
from reportgen.model.builder import RunBuilder
from reportgen.model.clocks import correct_clocks
from reportgen.model.columns import column
from reportgen.model.merge import merge
from reportgen.model.operations import Op, classify
from reportgen.model.schema import FactGroup, TrackKind
from reportgen.model.select import Window, keep_kinds, keep_window
from reportgen.model.sync_points import OWN_CLOCKS
from reportgen.model.thread_lifetimes import CUT_OFF
from reportgen.sections import build_pages

pytestmark = pytest.mark.slow


def steps(loads, ends=None):
    """Ten steps of 100 ms with only their MPI calls traced. `ends` cuts ranks off after a step."""
    trace, ends = Trace(len(loads)), ends or {}
    for rank in range(len(loads)):
        trace.call(rank, "MPI_Init", -10, 0)
        if rank not in ends:
            trace.call(rank, "MPI_Finalize", 1000, 1010)
    for step in range(10):
        times = {
            rank: (100 * step + load, 100 * step + 100)
            for rank, load in enumerate(loads)
            if step < ends.get(rank, 10)
        }
        trace.collective("MPI_Barrier", "barrier", times)
    return trace.run()


def profile(*ranks):
    """Each rank's self times in milliseconds, by a path such as "main;MPI_Send"."""
    builder = RunBuilder("profile")
    builder.world_size, metric, table = len(ranks), builder.metric("time", "ns", sampled=False), []
    for rank, paths in enumerate(ranks):
        process = builder.track(TrackKind.PROCESS, rank, rank=rank)
        track = builder.track(TrackKind.THREAD, 0, parent=process)
        for path, time in paths.items():
            stack = builder.stack([builder.frame(builder.function(n)) for n in path.split(";")])
            table.append((track, stack, metric, float(ns(time)), 1.0))
    builder.set_rows("profile", table)
    return builder.finish("profile", "cubex")


def judged(run):
    report = reportgen.analyse([run])
    build_pages(report)
    return report.runs[0]


def test_a_rank_that_is_cut_off_does_not_look_idle():
    report = judged(steps([90, 90, 90], ends={1: 5}))
    assert report.summary["load_balance"] == approx(1)
    assert report.summary["parallel_efficiency"] == approx(0.9)
    assert not rows(report, "findings", "id")
    assert "The recording of rank 1 ends early" in report.summary["verdict"]


def test_a_culprit_that_is_cut_off_is_still_found():
    report = judged(steps([60, 80], ends={1: 5}))
    assert report.summary["load_balance"] == approx(0.875)
    assert rows(report, "findings", "id", "gain_s")[0] == ("load_imbalance", approx(0.1))


def test_a_rank_that_is_cut_off_early_counts_as_missing():
    summary = judged(steps([90, 90, 50], ends={2: 1})).summary
    assert summary["load_balance"] == approx(1)
    assert "It is that of 2 ranks" in summary["verdict"]


def test_the_verdict_counts_missing_ranks():
    assert "on 2 of 4 ranks" in judged(replace(steps([90, 90]), world_size=4)).summary["verdict"]


def test_what_a_cut_off_profile_lacks_is_no_work():
    whole = {"main": 60, "main;MPI_Barrier": 40}
    report = judged(profile(whole, whole, {"main": 1, f"main;{CUT_OFF}": 999}))
    assert report.summary["load_balance"] == approx(1)
    assert not any(CUT_OFF in title for (title,) in rows(report, "findings", "title"))


def test_a_run_that_is_all_mpi_has_no_load_balance():
    calls = ("MPI_Send", "MPI_Recv", "MPI_Wait", "MPI_Barrier")
    ranks = [dict(zip(calls, np.roll([100, 200, 300, 700], n), strict=True)) for n in range(4)]
    ranks = [paths | {"MPI_Barrier;poll": 10 * n + 7} for n, paths in enumerate(ranks)]
    assert judged(profile(*ranks)).summary["load_balance"] is None


def test_a_rank_without_records_has_no_mpi_time_of_zero():
    report = judged(profile({"main": 60, "main;MPI_Barrier": 40}, {}))
    assert rows(report, "mpi_ranks", "mpi_time_s", "calls") == [(approx(0.04), 1), (None, None)]


def test_a_worker_does_not_stand_in_for_a_missing_main_thread(tmp_path):
    folder = shutil.copytree(EXAMPLES / "mpi" / "balanced", tmp_path / "trace")
    (folder / "eztrace_log" / "0.evt").unlink()
    summary = analysed(*reportgen.load(folder)).summary
    # The program is in parallel regions for all but its start.
    assert summary["serial_s"] < 0.1 * summary["elapsed_s"]


def test_a_window_keeps_the_untraced_work_at_its_edges():
    # From 100 to 170 ms of the steps: rank 0 works for 60 ms, and rank 1 has no event at all.
    summary = judged(keep_window(steps([60, 80]), Window.parse("110ms:180ms"))).summary
    assert summary["load_balance"] == approx(65 / 70)
    assert summary["mpi_share"] == approx(10 / 140)


def test_leaving_out_host_code_keeps_a_profiles_shares():
    run = profile(*({"main": load, "main;MPI_Barrier": 100 - load} for load in (60, 80)))
    summary = judged(keep_kinds(run, {"mpi"})).summary
    assert (summary["mpi_share"], summary["load_balance"]) == approx((0.3, 0.875))


@pytest.mark.parametrize("kind", ["host", "openmp"])
def test_without_the_mpi_calls_no_efficiency_is_claimed(kind):
    report = judged(*reportgen.load(EXAMPLES / "mpi" / "imbalanced", include=[kind]))
    assert report.summary["parallel_efficiency"] is None
    assert "Working" not in report.summary["verdict"]


def test_merged_jobs_are_not_matched_with_each_other():
    run = merge([steps([60, 80]), steps([90, 50])], "both")
    report = judged(run)
    assert "2 MPI jobs with the same ranks" in messages(run)
    assert report.summary["parallel_efficiency"] is None
    waits = dict(rows(report, "wait_states", "rank", "time_s"))
    assert waits == approx({0: 0.2, 1: 0.4})


def test_the_verdict_says_when_other_threads_do_the_mpi():
    trace = Trace(2)
    for rank in (0, 1):
        trace.call(rank, "MPI_Init_thread", 0, 10)
        trace.call(rank, "MPI_Recv", 10, 90, thread=1)
        trace.call(rank, "MPI_Finalize", 100, 110)
    assert "most MPI time is on others" in judged(trace.run()).summary["verdict"]


@pytest.mark.parametrize(("own_clocks", "gap"), [(True, 0), (False, 50)])
def test_own_clocks_are_aligned_at_a_barrier_even_if_no_order_is_broken(own_clocks, gap):
    trace = Trace(2)
    trace.collective("MPI_Barrier", "barrier", [(0, 0.1), (0, 50.1)])
    if own_clocks:
        trace.builder.fact(FactGroup.SESSION, *OWN_CLOCKS)
    spans = correct_clocks(trace.run())["spans"]
    assert np.diff(column(spans, "start") + column(spans, "duration")).tolist() == [ns(gap)]


def test_a_function_known_only_as_a_caller_has_no_count():
    calls = dict(rows(analysed(profile({"main;MPI_Send": 1})), "functions", "name", "calls"))
    assert calls == {"MPI_Send": 1, "main": None}


def test_a_concise_mpip_report_uses_the_least_mpi_time_that_it_states(tmp_path):
    statistics = ("Max 10 4", "Mean 10 3", "Min 10 2", "Aggregate 40 12")
    text = mpip(("Task Time Statistics (seconds)", "AppTime MPITime", *statistics))
    summary = analysed(load_files(tmp_path, {"app.mpiP": text})).summary
    assert summary["load_balance"] == approx(7 / 8)


@pytest.mark.parametrize(
    "name", ["mpi_setup", "mpi_wait_for_halo_", "mpi_reduce_max", "MPI_Start_timer", "mpi_get_rank"]
)
def test_a_programs_own_routine_is_no_mpi_call(name):
    assert classify(name) == Op.COMPUTE


@pytest.mark.parametrize(
    ("name", "module", "op"),
    [
        ("mpi_comm_split_type_", "", Op.MPI_OTHER),
        ("MPI_Type_create_subarray()", "", Op.MPI_OTHER),
        ("mpi_allreduce_f08ts_", "", Op.MPI_COLLECTIVE),
        ("MPI_Isend_c", "", Op.MPI_POINT_TO_POINT),
        ("MPI_Win_flush_local_all", "", Op.MPI_SYNC),
        ("MPI_Not_yet_invented", "libmpi.so.40", Op.MPI_OTHER),
        ("PMPI_Not_yet_invented", "", Op.MPI_OTHER),
    ],
)
def test_the_standards_functions_are_mpi_calls(name, module, op):
    assert classify(name, module) == op
