"""The breakdown of device time, idle time by cause, and steps."""

import numpy as np
import pytest
from builders import EXAMPLES, US, analysed, gpu_span, rows, span
from gpu_builders import ALLREDUCE, findings_of, job_report, launched, training

import reportgen
from reportgen.model.intervals import IntervalSet, union

IDLE_FINDINGS = ("idle_device", "long_gaps", "slow_data_loading")
CAUSES = ("host_wait_s", "kernel_gap_s", "sync_wait_s", "unknown_wait_s")


def microseconds(report, table, *columns):
    return [tuple(round(value / US, 3) for value in row) for row in rows(report, table, *columns)]


@pytest.mark.parametrize("seed", range(5))
def test_a_cover_agrees_with_counting_instants(seed):
    random = np.random.default_rng(seed)
    start = random.integers(0, 200, 6 * seed)
    end = start + random.integers(0, 15, len(start))
    covered = np.zeros(300, bool)
    for low, high in zip(start, end, strict=True):
        covered[low:high] = True
    low, high = np.sort(random.integers(0, 300, (2, 50)), axis=0)
    expected = [covered[a:b].sum() for a, b in zip(low, high, strict=True)]
    assert IntervalSet(*union(start, end)).within(low, high).tolist() == expected


def test_each_instant_counts_once(tmp_path):
    report = job_report(
        tmp_path,
        [
            gpu_span("gemm", 0, 100),
            gpu_span("relu", 50, 30, stream=8),
            gpu_span(ALLREDUCE, 80, 80, stream=9),
            gpu_span("Memcpy DtoH (Device -> Pinned)", 150, 40, "gpu_memcpy", stream=10),
            gpu_span("gemm", 250, 50),
        ],
    )
    parts = ("compute_s", "exposed_communication_s", "exposed_memory_s", "idle_s", "active_s")
    assert microseconds(report, "devices", *parts) == [(150, 60, 30, 60, 300)]
    assert microseconds(report, "devices", "communication_s", "memory_s") == [(80, 40)]
    assert report.summary["gpu_overlap_efficiency"] == pytest.approx(20 / 80)


def test_gaps_have_causes_and_the_longest_name_the_host_function(tmp_path):
    report = job_report(
        tmp_path,
        [
            span("main", 0, 2000),
            *launched("a", 0, 10, 90),
            *launched("queued", 2, 105, 95),
            *launched("after_event", 4, 240, 60),
            span("prepare", 310, 650),
            *launched("late", 990, 1000, 100),
            gpu_span("unlinked", 1170, 10),
        ],
    )
    assert microseconds(report, "devices", *CAUSES) == [(700, 5, 40, 70)]
    assert microseconds(report, "device_gaps", "start_s", "duration_s")[0] == (300, 700)
    assert rows(report, "device_gaps", "cause", "host_function", "next_work")[:3] == [
        ("host_wait", "prepare", "late"),
        ("unknown_wait", None, "unlinked"),
        ("sync_wait", None, "after_event"),
    ]


@pytest.mark.slow
def test_the_example_agrees_with_holistic_trace_analysis():
    """Version 0.5.0, with include_last_profiler_step=True and HTA_DISABLE_NS_ROUNDING=1."""
    report = analysed(*reportgen.load(EXAMPLES / "pytorch" / "gpu"))
    (times,) = microseconds(
        report, "devices", "idle_s", "compute_s", "exposed_memory_s", "active_s"
    )
    assert times == pytest.approx((96286.506, 23550.196, 2724.433, 122561.135), abs=0.01)
    ((host, between, sync),) = microseconds(report, "stream_idle", *CAUSES[:3])
    assert (host, sync) == pytest.approx((95858.1, 0), abs=0.1)
    # Where kernels of one stream overlap, it adds negative gaps: 2 µs in this trace.
    assert between == pytest.approx(426.4 + 2, abs=0.1)


def fed(gaps, name, kernel=20_000):
    """Before each kernel but the first, the host spends that gap in a function of this name."""
    events, time = launched("k0", 0, 0, kernel), kernel
    for number, gap in enumerate(gaps):
        events += [
            span(name, time, gap - 2),
            *launched(f"k{number % 5}", time + gap - 1, time + gap, kernel),
        ]
        time += gap + kernel
    return [span("train_with_dataloader", 0, time), *events]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("gaps", "name", "expected"),
    [
        ([100] * 30, "load_batch", {}),
        ([5000] * 30, "compute_metrics", {}),
        ([5000] * 30, "load_batch", {"slow_data_loading": 30 * 4998}),
        ([100] * 29 + [200_000], "save_checkpoint", {"long_gaps": 200_000}),
        ([100] * 29 + [200_000], "load_batch", {"slow_data_loading": 29 * 98 + 199_998}),
        ([50_000] * 30, "load_batch", {"idle_device": 30 * 49_998}),
        ([50_000] * 30, "compute_metrics", {"idle_device": 30 * 50_000 / 2}),
    ],
)
def test_one_cause_of_idle_time_gives_one_finding(tmp_path, gaps, name, expected):
    found = findings_of(job_report(tmp_path, fed(gaps, name)), *IDLE_FINDINGS)
    assert {id: round(row["gain_s"] / US) for id, row in found.items()} == expected
    assert all(row["place"] == name for row in found.values())


def test_loading_in_the_background_is_not_blamed(tmp_path):
    events = [*fed([5000] * 30, "compute_metrics"), span("load_batch", 0, 700_000, tid=2)]
    assert not findings_of(job_report(tmp_path, events), *IDLE_FINDINGS)


def test_steps_have_a_breakdown_and_outliers(tmp_path):
    computes = [(1000, 1000)] * 3 + [(1000, 3000)] + [(1050, 1000)] * 2
    report = job_report(tmp_path, *training(computes))
    parts = microseconds(
        report, "steps", "time_s", "compute_s", "exposed_communication_s", "idle_s"
    )
    assert parts[6:8] == [(3110, 1000, 2100, 10), (3110, 3000, 100, 10)]
    assert {
        step for step, is_outlier in rows(report, "steps", "step", "outlier") if is_outlier
    } == {3}
    assert report.summary["time_per_step_s"] == pytest.approx((1110 + 1160) / 2 * US)


@pytest.mark.parametrize(
    ("pattern", "name"),
    [
        ("Step {0} to {1}", "Step"),
        ("IO {0}", "IO"),
        ("iter[{0}]", "iter"),
        ("a {0} b", "a … b"),
    ],
)
def test_numbered_steps_are_named_without_their_numbers(tmp_path, pattern, name):
    events = [span("main", 0, 1000)]
    for n in range(4):
        events += [span(pattern.format(n, n + 1), 100 * n, 95)]
        events += launched("stencil", 100 * n + 1, 100 * n + 5, 80)
    assert rows(job_report(tmp_path, events), "steps", "name") == [(name,)] * 4


def test_a_range_that_only_launches_lasts_until_its_work_is_done(tmp_path):
    events = [span("main", 0, 1000)]
    for n in range(4):
        events += [span(f"sweep {n + 7}", 10 * n, 8), span("log", 500 + 20 * n, 15)]
        events += launched("stencil", 10 * n + 1, 5 + 100 * n, 100)
    report = job_report(tmp_path, events)
    assert rows(report, "steps", "name", "step") == [("sweep", n) for n in (7, 8, 9, 10)]
    assert microseconds(report, "steps", "time_s", "host_s") == [(105, 8), *[(100, 8)] * 3]


def test_without_a_repeated_range_there_are_no_steps(tmp_path):
    assert "steps" not in job_report(tmp_path, fed([100] * 5, "work")).tables


def test_slow_loading_is_found_without_a_device(tmp_path):
    events = []
    for n in range(4):
        events += [span(f"ProfilerStep#{n}", 100 * n, 100), span("DataLoader.next", 100 * n, 30)]
    found = findings_of(job_report(tmp_path, events), *IDLE_FINDINGS)
    assert found["slow_data_loading"]["gain_s"] == pytest.approx(120 * US)


def test_numbered_ranges_count_as_one_function(tmp_path):
    events = fed([5000] * 10, "write")
    for number, write in enumerate(one for one in events if one["name"] == "write"):
        write["name"] = f"write {number}"
    assert rows(job_report(tmp_path, events), "idle_host_functions", "name") == [("write",)]


def test_steps_that_overlap_by_rounding_all_count(tmp_path):
    events = [span(f"ProfilerStep#{n}", 10 * n, 10.001) for n in range(3)]
    assert rows(job_report(tmp_path, events), "steps", "step") == [(0,), (1,), (2,)]


def test_slivers_at_either_end_are_no_steps(tmp_path):
    bounds = [(0, 2), (2, 100), (102, 3), (105, 100), (205, 1)]
    events = [span(f"ProfilerStep#{n}", *times) for n, times in enumerate(bounds)]
    assert rows(job_report(tmp_path, events), "steps", "step") == [(1,), (2,), (3,)]
