"""The spread of benchmarks, their scans and their verdict."""

import json

import pytest
from builders import analysed, report_of, rows
from harness_outputs import go_output, google, google_row, jmh_result

from benchmarks import benchmark, suite_run
from reportgen.analysis.topics.benchmarks.distributions import histogram, samples_in_order
from reportgen.analysis.topics.benchmarks.scans import parameter_scans


def test_spread_ignores_a_few_disturbed_samples():
    # The quartiles are 97.5 and 102.5.
    report = analysed(suite_run({"a": [*range(95, 105), 9000]}))
    assert rows(report, "benchmarks", "value", "samples", "spread") == [
        (100, 11, pytest.approx(5 / 1.349 / 100))
    ]


def test_error_follows_the_processes_where_they_differ():
    forks = benchmark("a", [9] * 50 + [11] * 50, batches=[0] * 50 + [1] * 50)
    # Two medians of 9 and 11 have a mean with a standard error of 1.
    assert rows(analysed(suite_run({}, forks)), "benchmarks", "error") == [(pytest.approx(0.1),)]


def threaded_google(times, version):
    runs = (google_row(f"BM_A/real_time/threads:{n}", time) for n, time in times.items())
    return google(*runs, library_version=version)


def threaded_jmh(mode, unit, scores):
    runs = (jmh_result("a.B.c", mode, unit, [[score]], threads=n) for n, score in scores.items())
    return json.dumps(list(runs))


def threaded_hyperfine(times):
    runs = (
        {"command": f"a -j{n}", "mean": time, "times": [time], "parameters": {"jobs": str(n)}}
        for n, time in times.items()
    )
    return json.dumps({"results": list(runs)})


@pytest.mark.parametrize(
    "text",
    [
        threaded_google({1: 120, 4: 160}, "v1.9.1"),
        threaded_google({1: 120, 4: 40}, "v1.8.5"),
        threaded_jmh("avgt", "ns/op", {1: 120, 4: 160}),
        threaded_jmh("thrpt", "ops/s", {1: 100, 4: 300}),
        go_output("BenchmarkA \t 9\t 120 ns/op", "BenchmarkA-4 \t 9\t 40 ns/op"),
        threaded_hyperfine({1: 120, 4: 40}),
    ],
    ids=range(6),
)
def test_four_threads_that_do_three_times_the_work_in_each_harness(tmp_path, text):
    report = report_of(tmp_path, text)
    found = rows(report, "benchmark_scaling", "threads", "speedup", "efficiency")
    assert found == [(1, 1, 1), pytest.approx((4, 3, 0.75))]
    assert "the speedup is 3.00, an efficiency of 75 %" in report.summary["verdict"]


def test_a_scan_has_a_curve_for_each_other_setting(tmp_path):
    lines = [
        f"BenchmarkSort/{kind}/{size}-4 \t 9\t {number**power} ns/op"
        for kind, power in (("radix", 1), ("bubble", 2))
        for size, number in (("1KiB", 1024), ("64", 64), ("256", 256))
    ]
    (scan,) = parameter_scans(report_of(tmp_path, go_output(*lines)).analysis)
    assert [(curve.label, curve.x, curve.exponent) for curve in scan.curves["time"]] == [
        ("radix", [64, 256, 1024], pytest.approx(1)),
        ("bubble", [64, 256, 1024], pytest.approx(2)),
    ]


def test_an_outlier_does_not_flatten_the_histogram():
    one = benchmark("a", [*range(100, 500), 10**6])
    bins = histogram(one)
    assert (bins.is_open, bins.counts.sum(), bins.counts[-1]) == (True, 401, 1)
    assert bins.edges[-1] < 1100
    edges, medians = samples_in_order(one)
    assert (edges[-1], medians[0], len(edges) - len(medians)) == (401, 101, 1)


@pytest.mark.parametrize(
    ("results", "verdict"),
    [
        ({"a": [1.0, 1.01, 1.02]}, "a takes 1.01 s, the median of 3 samples."),
        ({"a": "failed"}, "The benchmark a failed. No benchmark was measured."),
        (
            {"a": 0.5, "b": [1, 2, 3], "c": "skipped"},
            "The slowest of 2 benchmarks, b, takes 2.00 s. 1 was skipped. "
            "The samples of b vary by 50 %, so a smaller change is hard to see.",
        ),
    ],
)
def test_verdict(results, verdict):
    assert analysed(suite_run(results)).summary["verdict"] == verdict
