"""Each rule speaks up on a planted flaw, with the right gain, and is silent on a healthy run."""

import marshal

import pytest
from builders import (
    EXAMPLES,
    US,
    analysed,
    gpu_span,
    perf_thread,
    report_of,
    rows,
    span,
    trace_text,
    write_file,
)

import reportgen

SPREAD = ("a", "b", "c", "d")


def gains(report):
    return dict(rows(report, "findings", "id", "gain_s"))


def in_turn(durations, start=0, **fields):
    events = []
    for name, duration in durations.items():
        events.append(span(name, start, duration, **fields))
        start += duration
    return events


def team(loads):
    """Threads that start together, each with its load spread over four functions."""
    threads = (in_turn(dict.fromkeys(SPREAD, load / 4), tid=n) for n, load in enumerate(loads))
    return trace_text(item for events in threads for item in events)


def sampled_team(counts):
    stacks = ({f"main;{name}": count // 4 for name in SPREAD} for count in counts)
    return "".join(perf_thread(stack, tid=100 + n) for n, stack in enumerate(stacks))


def test_a_hotspot_without_a_cause_gets_no_saving(tmp_path):
    report = report_of(tmp_path, trace_text(in_turn({"hot": 70, "a": 10, "b": 10, "c": 10})))
    assert rows(report, "findings", "id", "severity", "place", "value", "gain_s") == [
        ("dominant_hotspot", "low", "hot", pytest.approx(0.7), None)
    ]


def test_a_gain_is_not_summed_over_threads(tmp_path):
    text = "".join(perf_thread({"main;hot;strlen": 80, "main;a": 20}, tid=tid) for tid in (1, 2, 3))
    assert gains(report_of(tmp_path, text)) == {"length_in_loop": pytest.approx(0.076, rel=0.1)}


def test_without_times_there_is_no_gain(tmp_path):
    assert gains(report_of(tmp_path, "main;hot 90\nmain;a 10\n")) == {"dominant_hotspot": None}


def test_a_dominant_kernel_hides_the_host_code_that_waits_for_it(tmp_path):
    events = [
        span("step", 0, 99),
        span("log", 99, 1),
        gpu_span("gemm", 0, 80),
        gpu_span("k", 80, 10),
    ]
    assert gains(report_of(tmp_path, trace_text(events))) == {"dominant_kernel": None}


def test_imbalance_saves_the_distance_to_the_mean(tmp_path):
    report = report_of(tmp_path, team([20, 40, 60, 80]))
    assert rows(report, "findings", "id", "place", "value", "gain_s") == [
        ("thread_imbalance", "thread 3", pytest.approx(0.375), pytest.approx(30 * US))
    ]


def test_waiting_at_a_barrier_is_no_work(tmp_path):
    events = [span("GOMP_barrier", 20, 60, tid=0)]
    for tid, load in enumerate([20, 80]):
        events += in_turn(dict.fromkeys(SPREAD, load / 4), tid=tid)
    assert gains(report_of(tmp_path, trace_text(events))) == {
        "thread_imbalance": pytest.approx(30 * US)
    }


@pytest.mark.slow
@pytest.mark.parametrize(("cpus", "gain_s"), [(8, 0.400 - 0.175), (2, 0.399 - 0.700 / 2)])
def test_imbalance_cannot_save_more_than_the_idle_cores_allow(tmp_path, cpus, gain_s):
    text = f"# nrcpus online : {cpus}\n" + sampled_team([400, 100, 100, 100])
    assert gains(report_of(tmp_path, text)) == {"thread_imbalance": pytest.approx(gain_s)}


@pytest.mark.slow
def test_threads_that_follow_each_other_count_once_in_the_saving(tmp_path):
    helpers = [span("solve", 300 * turn, 100, tid=2 + turn) for turn in range(3)]
    report = report_of(tmp_path, trace_text([span("solve", 0, 900, tid=1), *helpers]))
    # 1,200 µs of work on two threads at a time end after 600 µs.
    assert report.findings[0].id == "thread_imbalance"
    assert report.findings[0].gain_s == pytest.approx(300e-6)


def test_the_recorded_imbalance_predicts_the_balanced_run():
    paths = (EXAMPLES / "perf" / name for name in ("perf.txt.gz", "perf-balanced.txt.gz"))
    flawed, mended = reportgen.analyse(reportgen.load(*paths)).runs
    saved = flawed.summary["elapsed_s"] - mended.summary["elapsed_s"]
    assert gains(flawed)["thread_imbalance"] == pytest.approx(saved, rel=0.5)
    assert "render-3" in rows(flawed, "findings", "place")[0][0]
    # Both spend a fifth of their time in libm.
    assert set(gains(mended)) == {"tuned_library"} == set(gains(flawed)) - {"thread_imbalance"}


@pytest.mark.slow
def test_imbalance_among_untimed_samples_merged_with_timed_ones(tmp_path):
    sample = "app {}    1000000 cpu-clock: \n\t 10 {} (/app)\n\t 20 main (/app)\n\n"
    loads = [(1, 100), (2, 20)]
    write_file(tmp_path / "a", "".join(sample.format(t, f) * n for t, n in loads for f in SPREAD))
    write_file(tmp_path / "b", perf_thread({"main;a": 2}, tid=3) + perf_thread({"main": 1}, 2))
    report = analysed(*reportgen.load(tmp_path, merge=True))
    assert gains(report) == {"thread_imbalance": pytest.approx(0.160)}


def python_profile(calls):
    stats = {("app.py", 1, name): (1, 1, 0.25, 0.25, {}) for name in "abc"}
    return marshal.dumps(stats | {("app.py", 2, "tiny"): (calls, calls, 0.25, 0.25, {})})


def test_tiny_calls_count_without_the_profilers_cost(tmp_path):
    """With a tick of 55 ns, calling takes 0.55 of it, and the profiler adds 0.85 to the callee."""
    report = report_of(tmp_path, python_profile(2_000_000))
    assert rows(report, "findings", "id") == []
    stats = {("app.py", 2, "tiny"): (10**6, 10**6, 0.2, 0.2, {})}
    report = report_of(tmp_path, marshal.dumps(stats))
    assert rows(report, "findings", "id", "value") == [
        ("tiny_calls", pytest.approx(0.55 * 55 / (200 - 0.85 * 55)))
    ]


def test_the_recorded_tiny_calls():
    report = analysed(*reportgen.load(EXAMPLES / "python/profile.prof"))
    assert rows(report, "findings", "id", "place") == [
        ("tiny_calls", "is_quote, called in a loop in split_fields")
    ]


def test_unresolved_symbols(tmp_path):
    text = sampled_team([40]) + perf_thread({"main;[unknown]": 60}, 1.04, module="/lib/bare.so")
    assert rows(report_of(tmp_path, text), "findings", "id", "place", "value", "gain_s") == [
        ("unresolved_symbols", "bare.so", pytest.approx(0.6), None)
    ]


def test_broken_stacks(tmp_path):
    text = perf_thread({"main;a": 25, "main;b": 25, "c": 25, "d": 25})
    assert rows(report_of(tmp_path, text), "findings", "id", "value") == [
        ("broken_stacks", pytest.approx(0.5))
    ]


def test_the_most_valuable_finding_comes_first(tmp_path):
    events = in_turn({"hot": 60, "a": 20, "b": 20}) + [
        item for tid in (2, 3, 4) for item in in_turn({"hot": 6, "a": 2, "b": 2}, tid=tid)
    ]
    assert rows(report_of(tmp_path, trace_text(events)), "findings", "id", "gain_s") == [
        ("thread_imbalance", pytest.approx(67.5 * US)),
        ("dominant_hotspot", None),
    ]


HEALTHY = {
    "even threads": team([100, 96, 92, 100]),
    "even sampled threads": sampled_team([100, 96, 92, 100]),
    "a difference within sampling noise": sampled_team([16, 8]),
    "imbalance on one busy core": "# nrcpus online : 1\n" + sampled_team([400, 100]),
    "threads with different jobs": trace_text(
        in_turn(dict.fromkeys(SPREAD, 25)) + in_turn({"log": 5}, tid=2)
    ),
    "threads one after the other": trace_text(
        in_turn(dict.fromkeys(SPREAD, 25)) + in_turn(dict.fromkeys(SPREAD, 5), 100, tid=2)
    ),
    "two equal phases": trace_text(in_turn({"read_input": 48, "solve": 52})),
    "a long sleep": trace_text(in_turn({"sleep": 900} | dict.fromkeys(SPREAD, 25))),
    "too few samples": perf_thread({"main;hot": 9, "main;a": 1}),
    "page faults are not time": perf_thread({"main;hot": 90, "main;a": 10}, event="page-faults"),
    "calls that are not tiny": python_profile(10_000),
    "a few unknown symbols": sampled_team([100]) + perf_thread({"main;[unknown]": 5}, 1.1),
    "no call graph was asked for": perf_thread(dict.fromkeys(SPREAD, 25)),
    "shallow Python stacks": "".join(f"{name} (app.py:1) 50\n" for name in SPREAD) + "a;b 1\n",
}


@pytest.mark.slow
@pytest.mark.parametrize("case", HEALTHY)
def test_no_false_alarm(tmp_path, case):
    assert set(gains(report_of(tmp_path, HEALTHY[case]))) <= {"few_samples", "costly_branch"}
