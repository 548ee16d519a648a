"""Curves that cannot be right are flagged, and sizes are called by their layouts."""

from dataclasses import replace

import pytest
from builders import span, trace_text, write_file
from scaling_builders import cells, table_runs, table_study

import reportgen
from reportgen.analysis.core.prose import to_plain_text
from reportgen.analysis.run_report import analyse_run
from reportgen.analysis.scaling.study import build_study
from reportgen.model.columns import make_table
from reportgen.sections.digest import build_digest


def timings(times, heading="size"):
    return f"{heading},time\n" + "".join(f"{2**n},{time}\n" for n, time in enumerate(times))


def verdict(report):
    return to_plain_text(report.study.verdict)


@pytest.mark.parametrize(
    ("times", "scaling", "expected"),
    [
        ((100, 110, 27, 14, 7.6), "strong", "scaling_inconsistent"),
        ((100, 52, 50, 14), "strong", "scaling_inconsistent"),
        ((200, 50, 26, 14), "strong", "scaling_superlinear"),
        ((100, 50, 15, 8), "strong", "scaling_superlinear"),
        ((10, 15, 10.5, 11), "weak", "scaling_inconsistent"),
    ],
)
def test_a_curve_that_contradicts_itself_is_flagged_and_not_fitted(
    tmp_path, times, scaling, expected
):
    report = table_study(tmp_path, timings(times), scaling)
    assert cells(report, "scaling_findings", "id")[0] == expected
    assert "scales well" not in verdict(report)
    assert build_digest(report).short_headline.startswith("Doubtful")
    assert cells(report, "scaling_fits", "amdahl_serial_share") == [None]
    assert "scaling_models" not in report.tables


def test_a_little_noise_is_no_contradiction(tmp_path):
    report = table_study(tmp_path, timings((100, 56, 26, 14, 7.4)))
    assert verdict(report).endswith("it scales well.") and not report.study.findings


def test_a_law_that_the_times_contradict_is_dropped(tmp_path):
    report = table_study(tmp_path, timings((100, 52, 30, 40, 70)))
    assert cells(report, "scaling_fits", "amdahl_limit") == [None]
    assert set(cells(report, "scaling_findings", "id")) == {"scaling_limit", "scaling_slowdown"}


@pytest.mark.slow
def test_sizes_beyond_the_cpus_are_not_judged(tmp_path):
    runs = []
    for size, time in ((1, 8), (2, 4.2), (4, 4.3), (8, 4.6)):
        path = write_file(tmp_path / f"np{size}.json", trace_text([span("solve", 0, time * 1e6)]))
        (run,) = reportgen.load(path, pattern="np{size}")
        load = {"usable_cpus": 2, "busy_threads": size, "watched_s": time}
        load["ready_s"] = time * max(size - 2, 0)
        table = make_table("node_loads", {key: [value] for key, value in load.items()})
        runs.append(run.with_tables(node_loads=table))
    report = reportgen.analyse(runs, scaling="strong")
    assert cells(report, "scaling_findings", "id") == ["scaling_invalid_sizes"]
    assert cells(report, "scaling", "valid") == [True, True, False, False]
    assert verdict(report).startswith("The times at size 4 and size 8 say nothing of scaling")
    assert "an efficiency of 95 %" in verdict(report) and "scales well" not in verdict(report)


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        (timings((8, 4, 2), "np"), "1 rank", "4 ranks"),
        (timings((8, 4, 2), "threads"), "1 thread", "4 threads"),
        (timings((8, 4, 2), "nodes"), "size 1", "size 4"),
        ("ranks,threads,time\n1,2,8\n4,2,2\n", "1 rank × 2 threads", "4 ranks × 2 threads"),
    ],
)
def test_sizes_are_called_by_their_layout(tmp_path, text, first, last):
    assert f"at {last} as at {first}," in verdict(table_study(tmp_path, text))


def test_the_layouts_of_one_size_are_ranked_without_a_curve(tmp_path):
    report = table_study(tmp_path, "ranks,threads,time\n8,1,20\n4,2,15\n1,8,30\n", None)
    assert cells(report, "scaling_layouts", "ranks") == [4, 8, 1]
    assert cells(report, "scaling_layouts", "slowdown") == pytest.approx([0, 1 / 3, 1])
    assert verdict(report).startswith(
        "Of the layouts of size 8, 4 ranks × 2 threads is fastest: it takes 50 % less time than "
        "1 rank × 8 threads."
    )


def test_layouts_whose_repetitions_overlap_are_not_ranked(tmp_path):
    report = table_study(tmp_path, "ranks,threads,time\n2,1,10\n2,1,13\n1,2,12\n1,2,15\n", None)
    assert verdict(report).startswith("None of the layouts of size 2 is clearly faster")


def test_layouts_of_different_problems_are_ranked_apart(tmp_path):
    text = "ranks,threads,problem,time\n2,1,big,10\n1,2,big,20\n2,1,small,2\n1,2,small,1\n"
    report = table_study(tmp_path, text, None)
    assert cells(report, "scaling_layouts", "time_s") == [10, 20, 1, 2]


@pytest.mark.parametrize(
    ("slow", "expected"),
    [
        (
            {"parallel_efficiency": 0.45, "omp_serialisation_efficiency": 0.45, "useful_s": 18},
            "which loses more to threads that idle outside parallel regions (55 % against 0 %).",
        ),
        ({"parallel_efficiency": 0.9, "useful_s": 36}, "computation itself takes 100 % longer."),
        ({}, "less time than 1 rank × 2 threads."),
    ],
)
def test_the_efficiencies_say_why_a_layout_is_slower(tmp_path, slow, expected):
    fast = {"parallel_efficiency": 0.9, "communication_efficiency": 0.9, "useful_s": 18}
    runs = map(analyse_run, table_runs(tmp_path, "ranks,threads,time\n2,1,10\n1,2,20\n"))
    reports = [
        replace(run, summary={**run.summary, **own})
        for run, own in zip(runs, (fast, slow), strict=True)
    ]
    assert to_plain_text(build_study(reports, None).verdict).endswith(expected)


def test_a_comparison_speaks_of_layouts_and_names_its_checks_by_size(tmp_path):
    old, new = (
        table_runs(tmp_path / side, f"ranks,threads,time\n2,2,10\n4,2,{time}\n")
        for side, time in (("old", 5), ("new", 10))
    )
    report = reportgen.compare(old, new)
    assert "100 % slower at 4 ranks × 2 threads" in report.verdict
    assert "elapsed_s at size 8" in [check.name for check in report.checks]


def test_a_slow_layout_that_is_efficient_does_not_lead_the_verdict(tmp_path):
    report = table_study(tmp_path, "ranks,threads,time\n2,1,10\n4,1,7\n1,2,40\n2,2,20\n")
    assert verdict(report).startswith("1 thread per rank is 1.43 times as fast at 4 ranks")
    assert "scales well" not in verdict(report)
