"""The OpenMP rules, each on its flaw and on a healthy run."""

import pytest
from builders import load_one, perf_thread
from openmp_builders import BARRIER, REGION, Teams, uneven_run

from reportgen.analysis.core.prose import to_plain_text
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.openmp.results import RESULTS


def findings(run):
    analysed = RunAnalysis(run)
    return {finding.id: finding for rule in RESULTS.rules for finding in rule.check(analysed)}


def gains_ms(run):
    return {key: round(finding.gain_s * 1000, 6) for key, finding in findings(run).items()}


def test_a_healthy_run_is_silent():
    trace = Teams(0)
    trace.call(0, "main", 0, 105)
    trace.loop(5, [96, 100, 98, 97])
    assert findings(trace.run()) == {}


def test_imbalance_names_region_segment_and_thread():
    finding = findings(uneven_run())["barrier_imbalance"]
    assert finding.gain_s == pytest.approx(0.03)
    assert finding.place == f"{REGION}, up to {BARRIER}"
    assert "wait for thread 3, which works 80.0 ms" in to_plain_text(finding.measured)
    assert "schedule(dynamic" in finding.sample


def test_a_slow_thread_that_changes_is_not_blamed():
    trace = Teams(0)
    trace.loop(trace.loop(0, [10, 40]), [40, 10])
    assert "No thread is always" in to_plain_text(
        findings(trace.run())["barrier_imbalance"].measured
    )


@pytest.mark.slow
def test_the_barrier_wait_behind_a_lock_is_no_second_finding():
    trace = Teams(0)
    trace.queue(0, threads=4, hold=10)
    run = trace.run()
    assert gains_ms(run) == {"lock_contention": 30}
    assert findings(run)["lock_contention"].place.startswith("!$omp critical @a.c:22")


@pytest.mark.slow
def test_serial_work():
    trace = Teams(0)
    trace.call(0, "read_mesh", 0, 40)
    trace.loop(40, [60] * 4)
    run = trace.run()
    assert gains_ms(run) == {"serial_fraction": 30}
    assert findings(run)["serial_fraction"].place == "read_mesh"


def test_time_in_mpi_is_no_serial_work():
    trace = Teams(2)
    for rank in range(2):
        trace.call(rank, "MPI_Init", 0, 200)
        trace.loop(200, [50, 50], rank)
        trace.call(rank, "MPI_Barrier", 250, 300)
        trace.call(rank, "MPI_Finalize", 300, 400)
    assert findings(trace.run()) == {}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "second", "gains"),
    [
        ([20, 60], [20, 60], {"barrier_imbalance": 20}),
        # Rank 1 would only wait longer for rank 0.
        ([60, 60], [10, 50], {}),
        ([50, 50], [20, 60], {"barrier_imbalance": 10}),
    ],
)
def test_gains_of_hybrid_runs_are_wall_clock(first, second, gains):
    trace = Teams(2)
    for rank, work in enumerate([first, second]):
        trace.call(rank, "MPI_Barrier", trace.loop(0, work, rank), 60)
    assert gains_ms(trace.run()) == gains


@pytest.mark.slow
@pytest.mark.parametrize(
    ("length", "work", "gains"),
    [
        (0.04, 0.01, {"fine_grained_regions": 6}),
        (0.2, 0.1, {"fine_grained_regions": 20}),
        (0.04, 0.04, {}),
    ],
)
def test_many_short_regions(length, work, gains):
    trace = Teams(0)
    for number in range(200):
        start, end = number * length, (number + 1) * length
        trace.parallel(0, REGION, start, end, [(end - work, end)] * 2)
        for thread in range(2):
            trace.call(0, REGION, end - work, end, thread)
    assert gains_ms(trace.run()) == gains


@pytest.mark.slow
@pytest.mark.parametrize(("work", "gains"), [(50, {"barrier_imbalance": 75}), (200, {})])
def test_sleeping_threads_count_as_far_as_work_is_uneven(tmp_path, work, gains):
    text = perf_thread({"GOMP_parallel;f._omp_fn.0": 200})
    text += perf_thread({"gomp_thread_start;f._omp_fn.0": work}, tid=101)
    assert gains_ms(load_one(tmp_path, text)) == gains
