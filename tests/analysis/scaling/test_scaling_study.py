import marshal
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from builders import EXAMPLES, load_one, perf_thread, write_file
from hpc_builders import Trace
from pytest import approx
from scaling_builders import AMDAHL, REGIONS, cells, table_runs, table_study

import reportgen
from reportgen.analysis.core.prose import to_plain_text
from reportgen.analysis.run_report import analyse_each, analyse_run
from reportgen.analysis.scaling.growth import fit_growth


def mpi_run(ranks, work="solve", **labels):
    """80 ms that the ranks share, then 20 ms on rank 0 while the others wait."""
    trace = Trace(ranks)
    for rank in range(ranks):
        trace.call(rank, work, 0, 80 / ranks + 20 * (rank == 0))
    times = [(80 / ranks + 20 * (rank == 0), 80 / ranks + 20) for rank in range(ranks)]
    trace.collective("MPI_Barrier", "barrier", times)
    return replace(trace.run(f"{work}{ranks}"), labels=labels)


def openmp_run(threads, ranks=0):
    trace, end = Trace(ranks), 80 / threads
    for rank in range(ranks or 1):
        trace.parallel(rank, "loop", 0, end, [(0, end)] * threads)
        for thread in range(threads):
            trace.call(rank, "solve", 0, end, thread)
        trace.call(rank, "log", 0, end, thread=99)
    return trace.run()


@pytest.mark.parametrize(
    ("times", "headline"),
    [
        ((8, 4.2, 2.25), "The program scales well, with an efficiency of 89 % at size 4."),
        ((8, 4.5, 3), "The program has an efficiency of 67 % at size 4."),
        ((8, 5, 5), "The program gains little beyond size 2."),
    ],
)
def test_a_study_has_a_headline(tmp_path, times, headline):
    rows = "".join(f"{2**power},{time}\n" for power, time in enumerate(times))
    study = table_study(tmp_path, f"size,time_s\n{rows}").study
    assert to_plain_text(study.headline) == headline


def test_strong_scaling_follows_the_worked_example(tmp_path):
    report = table_study(tmp_path, AMDAHL)
    assert cells(report, "scaling", "speedup") == approx([1, 5 / 3, 2.5, 10 / 3])
    assert cells(report, "scaling", "efficiency") == approx([1, 5 / 6, 0.625, 5 / 12])
    assert cells(report, "scaling", "karp_flatt") == approx([None, 0.2, 0.2, 0.2])
    assert cells(report, "scaling", "revision") == [None] * 4
    fit = report.tables["scaling_fits"].iloc[0]
    assert (fit["amdahl_serial_share"], fit["amdahl_limit"]) == approx((0.2, 5))
    assert (fit["efficient_up_to"], fit["pays_up_to"]) == (2, 4)
    assert "3.33 times as fast at size 8" in to_plain_text(report.study.verdict)


def test_weak_scaling_follows_the_worked_example(tmp_path):
    report = table_study(tmp_path, "size,time\n1,100\n8,125\n", "weak")
    last = report.tables["scaling"].iloc[-1]
    assert (last["efficiency"], last["speedup"]) == approx((0.8, 6.4))
    assert last["gustafson_serial_share"] == approx(1.6 / 7)
    assert cells(report, "scaling", "karp_flatt") == [None, None]
    assert report.tables["scaling_findings"].empty


def test_without_a_reading_there_are_both_and_no_verdict(tmp_path):
    report = table_study(tmp_path, "size,time\n2,100\n8,50\n", None)
    last = report.tables["scaling"].iloc[-1]
    assert (last["speedup"], last["strong_efficiency"], last["weak_efficiency"]) == (2, 0.5, 2)
    assert cells(report, "scaling", "efficiency") == [None, None]
    assert "scaling_findings" not in report.tables
    assert "efficiency" not in to_plain_text(report.study.verdict)


def test_each_revision_has_its_own_reference_and_the_median_time(tmp_path):
    text = "revision,size,time\na,1,8\na,2,4\na,2,5\na,2,90\nb,4,3\nb,2,6\n"
    report = table_study(tmp_path, text)
    assert cells(report, "scaling", "speedup") == approx([1, 1.6, 1, 2])
    assert cells(report, "scaling", "time_max_s") == [8, 90, 6, 3]
    assert "scaling_noise" in cells(report, "scaling_findings", "id", revision="a")


@pytest.mark.slow
def test_the_serial_region_is_blamed(tmp_path):
    report = table_study(tmp_path, REGIONS)
    # At size 8, setup takes 320 s in place of 40 s.
    assert cells(report, "scaling_findings", "gain_s") == approx([280, 280])
    assert cells(report, "scaling_findings", "title") == [
        "Scaling stops paying beyond size 4",
        "setup does not scale",
    ]
    assert cells(report, "scaling_models", "extrapolated_s") == approx([360, 40, 320])
    assert cells(report, "scaling_regions", "self_sum_s", region="solve") == [1280] * 4
    assert cells(report, "scaling_regions", "self_max_s", region="solve") == [None] * 4


@pytest.mark.parametrize(
    ("times", "found"),
    [
        ((8, 4.1, 2.1), []),
        ((8, 4, 5), ["scaling_limit", "scaling_slowdown"]),
        ((8, 4, 1), ["scaling_superlinear"]),
    ],
)
def test_findings_speak_only_where_there_is_cause(tmp_path, times, found):
    text = "size,time\n" + "".join(f"{2**n},{time}\n" for n, time in enumerate(times))
    report = table_study(tmp_path, text)
    assert cells(report, "scaling_findings", "id") == found
    assert "scaling_models" not in report.tables


def test_a_rank_without_a_region_counts_as_zero(tmp_path):
    rows = "1,0,a,60\n4,0,a,10\n4,1,a,20\n4,2,a,30\n4,3,b,1\n"
    report = table_study(tmp_path, "size,rank,region,time\n" + rows)
    values = [
        cells(report, "scaling_regions", f"self_{name}_s", region="a", size=4)
        for name in ("sum", "mean", "min", "max")
    ]
    assert values == [[60], [15], [0], [30]]
    assert cells(report, "scaling_regions", "self_sum_s", region="b") == [0, 1]


@pytest.mark.slow
def test_traces_give_regions_and_pop_factors():
    report = reportgen.analyse([mpi_run(4), mpi_run(1)], scaling="strong")
    assert cells(report, "scaling", "time_s") == approx([0.1, 0.04])
    assert cells(report, "scaling", "total_sum_s") == approx([0.1, 0.16])
    # Useful times are 40, 20, 20 and 20 ms.
    assert cells(report, "scaling_pop", "global_efficiency") == approx([1, 0.625])
    assert cells(report, "scaling_pop", "computation_scalability") == approx([1, 1])
    assert cells(report, "scaling_regions", "excess_s", region="MPI_Barrier", size=4) == approx(
        [0.015]
    )
    weak = reportgen.analyse([mpi_run(4), mpi_run(1)], scaling="weak")
    assert cells(weak, "scaling_pop", "computation_scalability") == approx([1, 4])


def slow_to_start(ranks, serial=0):
    """The last rank starts 10 ms late for each other one. Then they share 80 ms."""
    trace, ready = Trace(ranks), 10 * (ranks - 1)
    starts = [0] * (ranks - 1) + [ready]
    trace.collective("MPI_Barrier", "barrier", [(start, ready) for start in starts])
    for rank in range(ranks):
        trace.call(rank, "solve", ready, ready + 80 / ranks)
        trace.call(rank, "draw", ready + 80 / ranks, ready + 80 / ranks + serial)
    return trace.run()


@pytest.mark.slow
def test_waiting_for_ranks_to_start_drives_no_verdict():
    report = reportgen.analyse([slow_to_start(1), slow_to_start(4)], scaling="strong")
    assert cells(report, "scaling", "efficiency") == approx([1, 80 / 50 / 4])
    assert cells(report, "scaling", "startup_s") == approx([0, 0.03])
    assert cells(report, "scaling", "efficiency_without_startup") == approx([1, 1])
    assert report.tables["scaling_findings"].empty
    verdict = to_plain_text(report.study.verdict)
    assert "40 %, or 100 % without start-up: only start-up holds it back" in verdict


@pytest.mark.slow
def test_the_blame_goes_to_what_follows_the_start():
    report = reportgen.analyse([slow_to_start(1, 20), slow_to_start(4, 20)], scaling="strong")
    assert cells(report, "scaling_findings", "place", id="scaling_region") == ["draw"]
    # 20 ms in place of 5, though the mean rank waits 22.5 ms in the barrier.
    assert cells(report, "scaling_findings", "gain_s") == approx([0.015, 0.015])
    barrier = {"region": "MPI_Barrier", "size": 4}
    assert cells(report, "scaling_regions", "self_mean_s", **barrier) == approx([0.0225])
    assert cells(report, "scaling_regions", "excess_s", **barrier) == approx([0])


@pytest.mark.slow
def test_mpi_init_in_a_profile_drives_no_verdict(tmp_path):
    text = "size,region,time\n1,MPI_Init,1\n1,solve,16\n8,MPI_Init,3\n8,solve,2\n"
    report = table_study(tmp_path, text)
    assert cells(report, "scaling", "efficiency_without_startup") == approx([1, 1])
    assert report.tables["scaling_findings"].empty


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rows", "words"),
    [("1,8\n4,1\n8,1.2\n", "83 %, but it is faster at size 4."), ("1,8\n2,8\n", "takes as long")],
)
def test_a_verdict_does_not_flatter(tmp_path, rows, words):
    assert words in to_plain_text(table_study(tmp_path, "size,time\n" + rows).study.verdict)


def study_of_files(folder, content, scaling="strong"):
    for size in (1, 4):
        write_file(folder / f"np{size}", content(size))
    return reportgen.analyse(reportgen.load(folder, pattern="np{size}"), scaling=scaling)


def test_the_profile_of_one_thread_is_not_divided_by_the_size(tmp_path):
    def profile(size):
        times = {"solve": 8 / size, "setup": 1.0}
        return marshal.dumps({("a.py", 1, name): (1, 1, t, t, {}) for name, t in times.items()})

    report = study_of_files(tmp_path, profile)
    assert cells(report, "scaling", "time_s") == approx([9, 3])
    assert cells(report, "scaling_findings", "place", id="scaling_region") == ["setup"]


@pytest.mark.slow
def test_serial_work_is_blamed_where_the_waiting_is_not_recorded():
    def threads(size):
        trace = Trace(0)
        for thread in range(size):
            trace.call(0, "solve", 0, 80 / size, thread)
        trace.call(0, "setup", 80 / size, 80 / size + 20)
        return replace(trace.run(), labels={"size": str(size)})

    report = reportgen.analyse([threads(1), threads(4)], scaling="strong")
    assert cells(report, "scaling_findings", "gain_s", id="scaling_uneven") == approx([0.015])
    assert to_plain_text(report.study.verdict).endswith("setup leaves workers idle.")
    waited = reportgen.analyse([mpi_run(1), mpi_run(4)], scaling="strong")
    assert "scaling_uneven" not in cells(waited, "scaling_findings", "id")


def test_counts_without_seconds_say_why_they_make_no_study(tmp_path):
    report = study_of_files(tmp_path, lambda size: f"main;solve {size}00\n", None)
    assert "only counts and no seconds" in report.study.notes[0]


@pytest.mark.slow
def test_size_counts_team_threads_and_no_others():
    report = reportgen.analyse([openmp_run(2, ranks=1), openmp_run(4, ranks=2)])
    assert cells(report, "scaling", "size") == [2, 8]
    assert cells(report, "scaling", "total_mean_s") == approx([0.04, 0.02])
    assert set(cells(report, "scaling_regions", "region")) == {"solve"}


@pytest.mark.slow
def test_unrelated_runs_are_no_curve(tmp_path):
    profile = replace(load_one(tmp_path, perf_thread({"main;solve": 30})), labels={"size": "8"})
    assert "scaling" not in reportgen.analyse([mpi_run(1, "mesh"), mpi_run(2), profile]).tables
    report = reportgen.analyse([mpi_run(1), mpi_run(2), profile])
    assert cells(report, "scaling", "size") == [1, 2]
    assert "input" in report.study.notes[0]
    named = [mpi_run(1, "mesh", revision="a"), mpi_run(2, revision="a")]
    assert cells(reportgen.analyse(named), "scaling", "size") == [1, 2]


@pytest.mark.slow
def test_a_series_is_timed_in_one_way():
    longer = replace(mpi_run(1), extent=(0, 10**9))
    report = reportgen.analyse([longer, replace(mpi_run(4), extent=None)])
    assert cells(report, "scaling", "time_s") == approx([0.1, 0.04])


def test_a_second_parameter_gives_each_value_a_curve(tmp_path):
    text = "size,compiler,time\n1,gcc,4\n2,gcc,2\n1,clang,6\n2,clang,3\n"
    table = table_study(tmp_path, text).tables["scaling"]
    assert table["revision"].tolist() == ["compiler gcc"] * 2 + ["compiler clang"] * 2
    assert table["time_s"].tolist() == [4, 2, 6, 3]


def test_a_study_that_cannot_be_made_says_why(tmp_path):
    report = table_study(tmp_path, "size,time\n2,4\n2,5\n")
    assert "scaling" not in report.tables
    assert "two sizes" in report.study.notes[0]


@pytest.mark.parametrize(
    ("law", "formula"),
    [
        (lambda p: 3 + 0 * p, "3.00 s"),
        (lambda p: 2 + 64 / p, "2.00 s + 64.0 s / p"),
        (lambda p: 1 + 2 * np.log2(p), "1.00 s + 2.00 s · log₂ p"),
        (lambda p: 5 + p * np.log2(p), "5.00 s + 1.00 s · p · log₂ p"),
        (lambda p: 1 + 3 * p**1.5, "1.00 s + 3.00 s · p^(3/2)"),
        (lambda p: 1 + 100 / p + p, "1.00 s + 100 s / p + 1.00 s · p"),
    ],
)
def test_a_growth_law_is_recovered(law, formula):
    sizes = 2 ** np.arange(1, 8)
    model = fit_growth(pd.DataFrame([law(sizes)], columns=sizes)).iloc[0]
    assert model["model"] == formula
    assert model["extrapolated_s"] == approx(law(512))


def test_noise_is_seldom_taken_for_growth():
    noisy = np.random.default_rng(3).normal(10, 0.3, (300, 5))
    models = fit_growth(pd.DataFrame(noisy, columns=[2, 4, 8, 16, 32]))
    assert (abs(models["extrapolated_s"] / 10 - 1) < 0.25).mean() > 0.9


def test_bare_rows_get_the_results_of_a_full_analysis(tmp_path):
    runs = table_runs(tmp_path, "revision,size,time\na,1,4\na,1,5\nb,2,3\n")
    for quick, full in zip(analyse_each(runs), map(analyse_run, runs), strict=True):
        assert {**quick.summary, "verdict": ""} == {**full.summary, "verdict": ""}


@pytest.mark.slow
def test_the_recorded_study_shows_its_planted_flaw():
    # heat.c works for 1.6 s in parallel and for 0.32 s on rank 0.
    traces = (EXAMPLES / f"scaling/traces/gather/np{size}/run1" for size in (1, 4))
    runs = reportgen.load(*traces, pattern="{revision}/np{size}")
    report = reportgen.analyse(runs, scaling="strong")
    assert cells(report, "scaling", "time_s", revision="gather") == approx([1.92, 0.72], rel=0.12)
    assert cells(report, "scaling_findings", "place", id="scaling_region") == ["MPI_Bcast"]
