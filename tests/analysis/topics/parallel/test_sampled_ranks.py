"""Samples count CPU time, which is elapsed time only while a thread keeps its core."""

import pytest
from builders import analysed, load_one, perf_sample
from mpi_runs import context_of

from reportgen.analysis.core.prose import to_plain_text
from reportgen.model.columns import with_columns
from reportgen.sections.topics.mpi import calls
from reportgen.sections.topics.parallel import efficiency

pytestmark = pytest.mark.slow

OPEN_PAL = "/usr/lib/libopen-pal.so.40"
BODY = "main;GOMP_parallel;solve._omp_fn.0"


def thread(stacks, slowdown, pid, tid=None, start=0):
    """Samples of 1 ms. `stacks` holds counts; the stack None leaves no samples."""
    each = [stack for stack, count in stacks for _ in range(count)]
    return "".join(
        perf_sample(
            stack,
            1 + (start + number + 1) * slowdown / 1000,
            pid=pid,
            tid=tid or pid,
            module=OPEN_PAL if stack == "opal_progress" else "/opt/app",
        )
        for number, stack in enumerate(each)
        if stack
    )


def job(folder, slowdown=1, waiting=(("main;PMPI_Allreduce", 40),)):
    """After a sleepy start, rank 0 works for 60 ms and waits for 40, and rank 1 works for 100."""
    start = [("main;PMPI_Init", 5), (None, 200), ("main;PMPI_Init", 5)]
    end = [("main;PMPI_Finalize", 2)]
    text = thread([*start, ("main;work", 60), *waiting, *end], slowdown, 100)
    text += thread([*start, ("main;work", 100), *end], slowdown, 200)
    run = load_one(folder, text)
    tracks = run["tracks"].to_pylist()
    ranks = [{"100": 0, "200": 1}[t["ident"]] if t["kind"] == "process" else None for t in tracks]
    return analysed(run.with_tables(tracks=with_columns(run["tracks"], rank=ranks)))


def test_ranks_that_keep_their_cores_are_rated_over_the_elapsed_time(tmp_path):
    summary = job(tmp_path).summary
    assert summary["parallel_efficiency"] == pytest.approx(0.8)
    assert summary["load_balance"] == pytest.approx(0.8)
    assert "in the 100 ms between start-up and shut-down" in summary["verdict"]


def test_ranks_on_a_busy_machine_get_no_efficiency_and_no_saving_from_it(tmp_path):
    report = job(tmp_path, slowdown=4)
    assert [report.summary[key] for key in ("parallel_efficiency", "useful_s")] == [None, None]
    assert "load_imbalance" not in report.tables["findings"]["id"].tolist()
    assert "would save" not in report.summary["verdict"]
    assert "between start-up" not in report.summary["verdict"]
    assert "on a CPU for only 25 %" in report.summary["verdict"]
    context = context_of(report)
    assert "25 %" in to_plain_text(efficiency.section(context).blocks[0].prose)
    assert "of the ranks' CPU time" in to_plain_text(calls.section(context).blocks[0].prose)


def test_a_rank_that_sleeps_while_it_waits_gets_no_efficiency(tmp_path):
    report = job(tmp_path, waiting=[(None, 39), ("main;PMPI_Allreduce", 1)])
    assert report.summary["parallel_efficiency"] is None


def test_samples_in_the_mpi_library_are_mpi_time_of_an_unknown_class(tmp_path):
    report = job(tmp_path, waiting=[("opal_progress", 40)])
    assert report.tables["mpi_ranks"]["mpi_time_s"].tolist() == pytest.approx([0.052, 0.012])
    assert report.summary["load_balance"] == pytest.approx(0.8)
    assert [report.summary[key] for key in ("wait_rate", "collective_share")] == [None, None]
    assert "mpi_functions" not in report.tables
    assert "costliest" not in to_plain_text(calls.section(context_of(report)).blocks[0].prose)


def team(folder, slowdown=1, worker=100):
    """The main thread works alone for 100 ms, and then 100 ms in a team of two."""
    text = thread([("main;prepare", 100), (BODY, 100)], slowdown, 100)
    text += thread([("gomp_thread_start;solve._omp_fn.0", worker)], slowdown, 100, 101, start=100)
    return analysed(load_one(folder, text))


def test_a_region_on_a_busy_machine_has_cpu_time_but_no_length(tmp_path):
    quiet, busy = team(tmp_path), team(tmp_path, slowdown=4)
    assert quiet.summary["parallel_s"] == pytest.approx(0.1)
    assert quiet.summary["parallel_efficiency"] == pytest.approx(0.75)
    for key in ("parallel_s", "serial_s", "cpu_utilisation", "parallel_efficiency"):
        assert busy.summary[key] is None
    region = busy.tables["omp_regions"].iloc[0]
    assert region[["elapsed_s", "gain_s", "cpu_utilisation"]].isna().all()
    assert region["effective_s"] == pytest.approx(0.2)
    assert "serial_fraction" not in busy.tables["findings"]["id"].tolist()


def test_time_off_the_cpu_in_a_region_is_not_put_down_to_serial_code(tmp_path):
    summary = team(tmp_path, worker=20).summary
    # 220 ms of work, and the worker idles for the 100 ms of serial code.
    assert summary["omp_serialisation_efficiency"] == pytest.approx(220 / 320)
    assert summary["omp_load_balance"] is None
    assert summary["parallel_efficiency"] == pytest.approx(220 / 400)
