"""Frame rates, percentiles, limits and findings."""

import json
import random

import numpy as np
import pytest
from builders import analysed, event, load_one, process_name, report_of, rows, span, trace_text
from frame_builders import HEADER, capture, presents

import reportgen
from reportgen.analysis.core.prose import to_plain_text
from reportgen.analysis.topics.frame_timing.over_time import histogram
from reportgen.readers.common.frame_pacing import paced_durations


def findings(report):
    return rows(report, "findings", "id", "gain_s")


def test_rate_and_percentiles(tmp_path):
    summary = report_of(tmp_path, capture([10] * 197 + [20, 30, 50])).summary
    assert summary["frames"] == 200
    assert summary["frames_per_s"] == pytest.approx(200 / 2.07)
    # The slowest two of 200 frames take 40 ms on average.
    assert summary["low_frames_per_s"] == pytest.approx(25)
    assert summary["frame_time_median_s"] == summary["frame_time_p95_s"] == pytest.approx(0.01)
    # Position 0.99 × 199 = 197.01 lies between 20 and 30 ms.
    assert summary["frame_time_p99_s"] == pytest.approx(0.0201)


def test_the_main_series_is_not_the_compositor(tmp_path):
    text = HEADER + presents([10] * 50, name="dwm.exe", pid=1) + presents([20] * 5)
    report = report_of(tmp_path, text + presents([25] * 3, pid=8))
    assert rows(report, "frame_series", "series") == [
        ("game.exe",),
        ("game.exe [2]",),
        ("dwm.exe",),
    ]
    assert report.summary["frames_per_s"] == pytest.approx(50)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("bound", "options"),
    [
        ("CPU", {"cpu": 9.5}),
        ("GPU", {"gpu": 9.5}),
        ("GPU", {"cpu": 9.9, "gpu": 9.5}),
        ("GPU", {"cpu": 4, "gpu": 5.5}),
        ("display", {"sync": 1}),
        ("display", {"sync": 1, "cpu": 9.9}),
    ],
)
def test_what_limits_the_frames(tmp_path, bound, options):
    report = report_of(tmp_path, capture([10] * 8, **options))
    assert rows(report, "frame_series", "bound", f"{bound.lower()}_bound_share") == [(bound, 1)]


def test_work_that_just_misses_a_refresh_is_the_cause(tmp_path):
    text = capture([10] * 36 + [20] * 4, sync=1, gpu=lambda time: 11 if time > 10 else 5)
    report = report_of(tmp_path, text)
    assert rows(report, "longest_frames", "frame", "bound", "late")[0] == (37, "GPU", True)
    assert findings(report) == [("missed_frames", pytest.approx(0.04))]
    assert rows(report, "findings", "next_step")[0][0].startswith("The GPU")


def test_a_stutter_is_worth_its_excess(tmp_path):
    report = report_of(tmp_path, capture([10] * 20 + [90] + [10] * 20))
    assert findings(report) == [("frame_stutter", pytest.approx(0.08))]


def test_late_frames_are_not_reported_again_as_stutter(tmp_path):
    report = report_of(tmp_path, capture(([10] * 15 + [50]) * 3, sync=1))
    assert findings(report) == [("missed_frames", pytest.approx(0.12))]


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [
        capture([10] * 60, sync=1),
        capture([4] * 60, dropped=range(0, 58, 2)),
        capture([10] * 30 + [30] * 30),
        capture([10] * 30 + [400] * 4, sync=1, name="dwm.exe"),
    ],
    ids=["steady", "faster than the display", "a heavier scene", "an idle compositor"],
)
def test_healthy_runs_stay_silent(tmp_path, text):
    assert findings(report_of(tmp_path, text)) == []


@pytest.mark.slow
def test_the_verdict_speaks_of_frames(tmp_path):
    verdict = to_plain_text(report_of(tmp_path, capture([10] * 8, gpu=9.5)).verdict)
    assert "game.exe runs at 100 frames per second, limited by the GPU." in verdict
    assert "function" not in verdict


def reporter(number, start, end, state, work=None):
    """Times are milliseconds."""
    fields = {"cat": "cc", "id2": {"local": hex(number)}}
    args = {"frame_reporter": {"state": f"STATE_{state}", "layer_tree_host_id": 1}}
    ends = (("b", start), ("e", start + work)) if work else ()
    return [
        event("b", "PipelineReporter", start * 1000, args=args, **fields),
        *(event(phase, "SendBeginMainFrameToCommit", ms * 1000, **fields) for phase, ms in ends),
        event("e", "PipelineReporter", end * 1000, **fields),
    ]


def test_chromiums_skipped_frames_lengthen_the_one_before(tmp_path):
    reports = [
        (0, 8, "PRESENTED_ALL", 2),
        (10, 20, "DROPPED"),
        (10, 38, "PRESENTED_ALL", 25),
        (20, 30, "DROPPED"),
        (30, 40, "DROPPED"),
        (40, 48, "PRESENTED_ALL", 2),
        (50, 60, "NO_UPDATE_DESIRED"),
        (900, 908, "PRESENTED_ALL", 2),
    ]
    tick = {"begin_frame_args": {"frame_time_us": 60_000}}
    events = [one for number, given in enumerate(reports) for one in reporter(number, *given)]
    events += [span("ExternalBeginFrameSource::OnBeginFrame", 63_000, 9, args=tick)]
    run = load_one(tmp_path, trace_text([process_name(100, "Renderer"), *events]))
    report = analysed(run)
    assert rows(report, "frame_series", "series", "frames", "late", "dropped") == [
        ("Renderer", 6, 1, 2)
    ]
    assert report.summary["frames_per_s"] == pytest.approx(4 / 0.06)
    assert rows(report, "longest_frames", "time_s", "cpu_s", "bound", "cause")[0] == (
        *(pytest.approx(0.03), 0.025, "CPU", "SendBeginMainFrameToCommit"),
    )
    assert rows(report, "frame_causes", "cause", "late", "dropped") == [
        ("SendBeginMainFrameToCommit", 1, 1)
    ]
    marks = run["marks"].to_pylist()
    assert {(mark["name"], mark["track"]) for mark in marks} == {("VSync", -1)}
    assert [mark["time"] // 10**6 for mark in marks] == [0, 10, 20, 30, 40, 50, 60, 900]


@pytest.mark.slow
def test_frames_are_compared_by_their_time_and_not_by_the_captures_length(tmp_path):
    before, after = load_one(tmp_path, capture([10] * 90)), load_one(tmp_path, capture([13] * 40))
    assert not reportgen.compare([before], [after]).passed
    assert reportgen.compare([after], [before]).passed
    table = reportgen.compare([before], [after]).tables["comparison"]
    row = table.query("scope == 'frame_series' and metric == 'frames_per_s'").iloc[0]
    assert (row["name"], row["verdict"]) == ("game.exe", "regressed")


@pytest.mark.slow
def test_slow_frames_that_leave_the_mean_alone_are_named_in_the_comparison(tmp_path):
    before, after = (load_one(tmp_path, capture(t * 10)) for t in ([10] * 10, [9] * 9 + [19]))
    report = reportgen.compare([before], [after])
    assert not report.passed
    (page,) = reportgen.write(report, markdown=tmp_path / "r.md")
    assert "P95 frame time regressed: 10.0 ms → 19.0 ms" in page.read_text()


def test_a_few_frames_have_a_longest_one_and_no_percentile(tmp_path):
    (run,) = reportgen.analyse([load_one(tmp_path, capture([10] * 19 + [12]))]).runs
    assert "Of its 20 frames, the longest takes 12.0 ms" in run.summary["verdict"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("budget", "holds"),
    [
        ("frame_time_p99_s < 12ms", True),
        ("frames_per_s > 120", False),
        ("dropped_frame_share < 5%", False),
    ],
)
def test_budgets(tmp_path, budget, holds):
    run = load_one(tmp_path, capture([10] * 10, dropped=[3]))
    assert reportgen.analyse([run], budgets=[budget]).passed == holds


@pytest.mark.slow
@pytest.mark.parametrize("times", [[10], [0, 0], [10] * 500], ids=["one", "empty", "many"])
def test_any_series_can_be_written(tmp_path, times):
    report = reportgen.analyse([load_one(tmp_path, capture(times, cpu=0, name="<b>.exe"))])
    reportgen.write(report, html=tmp_path / "r.html", json=tmp_path / "r.json")
    (run,) = json.loads((tmp_path / "r.json").read_text())["runs"]
    assert run["tables"]["frame_series"][0]["frames"] == len(times)
    page = (tmp_path / "r.html").read_text()
    assert "Longest frames" in page
    assert "<b>.exe" not in page


def test_histograms_count_every_frame_in_its_bin():
    generator = np.random.default_rng(3)
    for size in (1, 2, 50, 1000):
        times = generator.lognormal(-4.5, 0.6, size)
        edges, counts = histogram(times)
        assert counts.tolist() == np.histogram(times, [*edges, np.inf])[0].tolist()
        assert counts.sum() == size


def test_paced_frames_never_overlap_or_cover_a_pause():
    generator = random.Random(4)
    start = np.cumsum([generator.choice((10, 10, 20, 500)) for _ in range(200)])
    work = np.array([generator.randrange(30) for _ in start])
    duration = paced_durations(np.zeros(200), start, start + work, np.full(200, 10))
    assert (duration[:-1] <= np.diff(start)).all()
    assert (duration <= work + 15).all()
