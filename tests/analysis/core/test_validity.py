"""A measurement that is not valid says so first, and holds back only the advice that it spoils."""

import json

import pytest
from builders import (
    analysed,
    load_one,
    perf_sample,
    perf_thread,
    report_of,
    span,
    trace_text,
    write_file,
)
from openmp_builders import uneven_run

import reportgen
from reportgen.analysis.core.prose import to_plain_text
from reportgen.analysis.core.validity.holding_back import RESTS_ON
from reportgen.analysis.rule_catalogue import all_rules
from reportgen.model.columns import make_table, table_of_rows
from reportgen.model.schema import NONE
from reportgen.sections.digest import build_digest

TEAM = "main;GOMP_parallel;solve._omp_fn.0"


def ids(report):
    return [finding.id for finding in report.findings]


def watched(run, machine_cpus=None, **load):
    """The run as if `record` had watched its node for ten seconds."""
    load = {"watched_s": 10.0, "other_cpu_s": 0.0, "steal_s": 0.0, "ready_s": 0.0} | load
    tables = {"node_loads": make_table("node_loads", {k: [v] for k, v in load.items()})}
    if machine_cpus:
        fact = {"group": "session", "key": "Logical CPUs", "value": str(machine_cpus)}
        tables["facts"] = make_table("facts", {key: [value] for key, value in fact.items()})
    return run.with_tables(**tables)


def turns(threads, cpus, stack=TEAM, machine=2, length_ms=500, core=None):
    """perf's text of threads that take turns of 2 ms on some CPUs."""
    text = f"# nrcpus online : {machine}\n"
    for step in range(length_ms // 2):
        for cpu in range(cpus):
            tid = 100 + (step * cpus + cpu) % threads
            sample = perf_sample(stack, 1 + step / 500, tid=tid, period=2_000_000)
            text += sample if core is None else sample.replace(f"{tid}  ", f"{tid} [{core:03}]", 1)
    return text


def test_every_listed_finding_exists():
    assert set(RESTS_ON) <= {rule.id for rule in all_rules()}


def test_a_run_with_its_cpus_keeps_its_advice():
    report = analysed(watched(uneven_run(), 4, usable_cpus=4, busy_threads=4, ready_s=0.2))
    assert "barrier_imbalance" in ids(report)
    assert not any(finding.doubt for finding in report.findings)


@pytest.mark.parametrize(
    ("machine", "load", "expected", "share"),
    [
        (2, {"usable_cpus": 2, "ready_s": 20.0}, "oversubscription", 0.5),
        (8, {"usable_cpus": 1, "ready_s": 30.0}, "bound_threads", 0.75),
        (8, {"usable_cpus": 8, "rank_cpus": 1, "ready_s": 30.0}, "bound_threads", 0.75),
        (8, {"usable_cpus": 8, "quota_cpus": 1.0, "throttled_s": 30.0}, "cpu_quota", 0.75),
        (4, {"usable_cpus": 4, "ready_s": 16.0, "other_cpu_s": 20.0}, "busy_machine", 0.4),
        (4, {"usable_cpus": 4, "steal_s": 12.0}, "busy_machine", 0.3),
    ],
)
def test_a_shortage_of_cpus_comes_first_and_holds_back_imbalance(machine, load, expected, share):
    run = watched(uneven_run(), machine, busy_threads=4, **load)
    report = reportgen.analyse([run])
    first, *others = report.runs[0].findings
    assert (first.id, first.value, first.gain_s) == (expected, pytest.approx(share), None)
    assert not any(other.doubt or other.id == "barrier_imbalance" for other in others)
    assert "barrier_imbalance" in to_plain_text(first.measured)
    digest = build_digest(report)
    assert to_plain_text(digest.headline).startswith(to_plain_text(first.problem))
    assert digest.short_headline.startswith(to_plain_text(first.title))
    assert "most is lost" not in to_plain_text(digest.headline)


def test_threads_that_sleep_do_not_oversubscribe():
    report = analysed(watched(uneven_run(), 2, usable_cpus=2, busy_threads=4, ready_s=0.4))
    assert "barrier_imbalance" in ids(report) and "oversubscription" not in ids(report)


def test_a_loss_far_beyond_the_disturbance_stands(tmp_path):
    work = [span("solve", 0, length, tid=tid) for tid, length in ((1, 10e6), (2, 1e6))]
    run = load_one(tmp_path, trace_text(work))

    def found(lost):
        load = {"usable_cpus": 2, "busy_threads": 2, "ready_s": lost, "other_cpu_s": lost}
        return ids(analysed(watched(run, 2, **load | {"watched_s": 5.0})))[:2]

    # The imbalance costs 4.5 s.
    assert found(2.5) == ["thread_imbalance", "busy_machine"]
    assert found(3.5)[0] == "busy_machine" and "thread_imbalance" not in found(3.5)


def test_switching_the_finding_off_brings_the_advice_back():
    run = watched(uneven_run(), 2, usable_cpus=2, busy_threads=4, ready_s=20.0)
    style = reportgen.house_style(findings={"oversubscription": None})
    assert "barrier_imbalance" in ids(reportgen.analyse([run], style=style).runs[0])


def test_a_named_cause_stays_first_on_a_busy_machine(tmp_path):
    libc = "/usr/lib/libc.so.6"
    text = perf_thread({"main;build;malloc": 200, "main;build;free": 200})
    for name in ("malloc", "free"):
        text = text.replace(f"{name} (/opt/app)", f"{name} ({libc})")
    load = {"usable_cpus": 2, "busy_threads": 1, "ready_s": 5.0, "other_cpu_s": 15.0}
    report = analysed(watched(load_one(tmp_path, text), 2, **load))
    assert ids(report)[:2] == ["allocation_churn", "busy_machine"]
    assert report.summary["headline"].startswith("build allocates and frees many small blocks")
    assert to_plain_text(report.sentences.caveats).startswith("The machine was busy")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (turns(8, 2), "Oversubscription: 8 threads shared 2 CPUs"),
        (
            turns(4, 1, machine=8, core=3),
            "Binding: 4 threads were confined to 1 of the machine's 8 CPUs",
        ),
        (turns(4, 1, machine=8), "Binding: 4 threads were confined to 1 of the machine's 8 CPUs"),
        (turns(2, 2), None),
        # Threads that take turns at an interpreter's lock look the same.
        (turns(4, 1, "main;work", machine=8), None),
    ],
    ids=["header", "CPU column", "CPU time", "healthy", "no team"],
)
def test_plain_samples_show_too_few_cpus(tmp_path, text, expected):
    titles = [to_plain_text(f.title) for f in report_of(tmp_path, text).findings if f.doubt]
    assert titles == ([expected] if expected else [])


def test_a_pool_that_fills_the_machine_is_only_mentioned_last(tmp_path):
    report = report_of(tmp_path, turns(8, 2, "main;work"))
    assert (ids(report)[-1], report.findings[-1].severity) == ("oversubscription", "low")
    assert "oversubscribed" not in report.summary["verdict"]


def test_a_pool_of_twice_the_cpus_is_silent_but_no_point_of_a_scaling_study(tmp_path):
    for threads, length_ms in ((1, 1000), (2, 500), (4, 500)):
        text = turns(threads, min(threads, 2), "main;work", length_ms=length_ms)
        write_file(tmp_path / f"t{threads}.txt", text)
    report = reportgen.analyse(reportgen.load(tmp_path, pattern="t{size}"), scaling="strong")
    assert not any(finding.doubt for run in report.runs for finding in run.findings)
    assert report.tables["scaling"]["valid"].tolist() == [True, True, False]


def test_threads_that_follow_each_other_are_no_crowd(tmp_path):
    text = "".join(perf_thread({"main;work": 10}, 1 + n / 100, tid=n + 1) for n in range(60))
    assert "oversubscription" not in ids(report_of(tmp_path, f"# nrcpus online : 1\n{text}"))


@pytest.mark.parametrize(("preempted", "expected"), [(True, [0.6]), (False, [])])
def test_context_switches_tell_preemption_from_sleep(tmp_path, preempted, expected):
    text = perf_thread({"main;work": 200}) + perf_thread({"main;work": 201}, 1.8)
    run = load_one(tmp_path, text)
    track = run["samples"]["track"][0].as_py()
    rows = [(track, 200_000_000, NONE, False, preempted), (track, 800_000_000, NONE, True, False)]
    report = analysed(run.with_tables(switches=table_of_rows("switches", rows)))
    assert [f.value for f in report.findings if f.id == "busy_machine"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        # 5 of 9 may well be under 40 %, and 40 of 40 cannot be.
        ((5, 2, 2), ["few_samples"]),
        ((40, 0, 0), ["few_samples", "dominant_hotspot"]),
        ((50, 20, 20), ["dominant_hotspot"]),
    ],
)
def test_few_samples_hold_back_what_chance_explains(tmp_path, counts, expected):
    text = perf_thread(dict(zip(("main;a", "main;b", "main;c"), counts, strict=True)))
    assert ids(report_of(tmp_path, text)) == expected


@pytest.mark.slow
@pytest.mark.parametrize(("call_us", "expected"), [(0.2, [0.5]), (2, [])])
def test_the_tracers_cost_is_estimated_from_the_calls(tmp_path, call_us, expected):
    calls = [span("tiny", 2 * call_us * n, call_us) for n in range(10_000)]
    report = report_of(tmp_path, trace_text([span("main", 0, 20_000 * call_us), *calls]))
    found = [f.value for f in report.findings if f.id == "tracing_overhead"]
    assert found == pytest.approx(expected)
    assert ("tiny_calls" in ids(report)) == (not expected)


@pytest.mark.slow
def test_a_comparison_says_which_side_lacked_cpus():
    crowded = watched(uneven_run(), 2, usable_cpus=2, busy_threads=4, ready_s=20.0)
    cautions = build_digest(reportgen.compare([uneven_run()], [crowded])).cautions
    assert [text for text in cautions if "valid" in text] == [
        "The candidate's times may not be valid. Oversubscription: 4 threads shared 2 CPUs."
    ]


def test_samples_of_the_wall_clock_are_counted_too(tmp_path):
    profile = {"type": "sampled", "name": "main", "unit": "seconds", "startValue": 0}
    profile |= {"endValue": 0.2, "samples": [[0]] * 20, "weights": [0.01] * 20}
    document = {
        "$schema": "https://www.speedscope.app/file-format-schema.json",
        "exporter": "py-spy@0.4.1",
        "shared": {"frames": [{"name": "main", "file": "app.py", "line": 1}]},
        "profiles": [profile],
    }
    first = report_of(tmp_path, json.dumps(document)).findings[0]
    assert (first.id, first.value) == ("few_samples", pytest.approx(0.98 / 20**0.5))
