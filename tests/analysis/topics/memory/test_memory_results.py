import random

import pytest
from builders import EXAMPLES, analysed, load_one, report_of, rows, span, trace_text, write_file
from memory_builders import Heaptrack, massif, memory_event, three_phases

import reportgen
from reportgen.analysis.core.prose import to_plain_text
from reportgen.analysis.topics.memory.results import timeline_rows
from reportgen.analysis.topics.memory.wording import sentence
from reportgen.archive.run_groups import group_comparable_runs
from reportgen.sections.colours import Colours
from reportgen.sections.context import Context
from reportgen.sections.topics.memory import views

SUMS = ("name", "total_bytes", "unreleased_bytes", "peak_bytes")
HOTLINE = EXAMPLES / "hotline"
KIB = 1024


def found(report):
    ours = ("memory_leak", "memory_growth", "allocation_churn")
    return [row for row in rows(report, "findings", "id", "place") if row[0] in ours]


def rounds(each, end=lambda file: file):
    """A table that is freed at last, and 24 rounds of 10 ms."""
    file = Heaptrack().take("main;load", 1000 * KIB)
    for number in range(24):
        each(file).clock(10 * number + 10)
    return str(end(file).free("main;load", 1000 * KIB).clock(250))


@pytest.mark.slow
def test_the_example_points_at_the_planted_leak():
    source = (HOTLINE / "hotline.c").read_text().splitlines()
    line = next(number for number, text in enumerate(source, 1) if "The leak" in text)
    (run,) = reportgen.load(HOTLINE / "perf.txt.gz", HOTLINE / "heaptrack.gz", merge=True)
    report = analysed(run)
    assert found(report) == [("memory_leak", f"make_preview (hotline.c:{line})")]
    assert ("make_preview", 24 * 256 * 256 * 4) in rows(
        report, "memory", "name", "unreleased_bytes"
    )


def test_a_healthy_run_has_no_findings(tmp_path):
    report = report_of(tmp_path, rounds(lambda file: file.churn("main;work", 500 * KIB, 40)))
    assert found(report) == []
    assert to_plain_text(sentence(report.analysis)) == (
        " The heap peaked at 1.46 MiB, 67 % of it held by load at app.c:20. All of it was released."
    )


def test_a_leak_is_put_down_to_the_caller_of_the_library(tmp_path):
    text = rounds(lambda file: file.take("main;remember;std::vector<int>::reserve()", 20 * KIB))
    report = report_of(tmp_path, text)
    assert found(report) == [("memory_leak", "remember (app.c:30)")]
    assert "480 KiB in 24 of its 24 blocks" in report.tables["findings"]["measured"][0]
    assert "grows steadily" in report.tables["findings"]["measured"][0]


def test_what_a_library_keeps_from_its_loading_is_no_leak(tmp_path):
    text = rounds(lambda file: file.take("_dl_init;setup", 20 * KIB).churn("a", 5000 * KIB, 1))
    assert found(report_of(tmp_path, text)) == []


def test_growth_that_is_released_at_last(tmp_path):
    text = rounds(
        lambda f: f.take("main;log", 20 * KIB), lambda f: f.free("main;log", 20 * KIB, 24)
    )
    assert found(report_of(tmp_path, text)) == [("memory_growth", "log (app.c:30)")]


def test_growth_without_call_paths(tmp_path):
    growing, flat = ([(n, 2**20 + n * step, "") for n in range(40)] for step in (2**16, 0))
    assert found(report_of(tmp_path, massif(growing, "i"))) == [("memory_growth", "the heap")]
    assert found(report_of(tmp_path, massif(flat, "i"))) == []


def test_churn(tmp_path):
    report = report_of(tmp_path, rounds(lambda file: file.churn("main;work", 64, 5000)))
    assert found(report) == [("allocation_churn", "work (app.c:30)")]
    assert rows(report, "findings", "gain_s") == [(pytest.approx(120_000 * 50e-9),)]


def test_churn_on_a_device_costs_what_was_measured(tmp_path):
    events = [span("step", 0, 20_000)]
    for start in range(0, 20_000, 100):
        events += [span("cudaMalloc", start + 10, 30), memory_event(start + 5, 64, 16)]
        events += [span("cudaFree", start + 60, 10), memory_event(start + 80, -64, 16)]
    gains = dict(rows(report_of(tmp_path, trace_text(events)), "findings", "id", "gain_s"))
    assert gains["allocation_churn"] == pytest.approx(200 * 40e-6)


@pytest.mark.slow
def test_a_window_opens_with_what_was_held(tmp_path):
    report = report_of(tmp_path, three_phases(), window="150ms:300ms")
    assert rows(report, "memory", *SUMS) == [("parse", 1000, 2000, 2000), ("load", 0, 0, 6000)]
    assert report.summary["peak_heap_bytes"] == 8000
    still = report_of(tmp_path, three_phases(), window="60ms:90ms")
    assert rows(still, "memory", *SUMS) == [("load", 0, 6000, 6000)]


def test_a_window_between_two_snapshots_shows_the_earlier(tmp_path):
    text = massif([(0, 5, ""), (10, 70, " n0: 70 0x1: f (a.c:1)"), (90, 900, "")])
    assert rows(report_of(tmp_path, text, window="20ms:80ms"), "memory", *SUMS) == [
        ("f", None, 70, 70)
    ]


def test_memory_can_be_left_out():
    inputs = (HOTLINE / "perf.txt.gz", HOTLINE / "heaptrack.gz")
    report = analysed(reportgen.load(*inputs, merge=True, include=["samples"])[0])
    assert ("memory" in report.tables, report.summary["peak_heap_bytes"]) == (False, None)


def test_the_allocator_s_own_level_counts_what_is_older(tmp_path):
    events = [
        span("f", 0, 9),
        memory_event(1, 100, 8, level=5100),
        memory_event(2, -100, 8, level=5000),
    ]
    report = report_of(tmp_path, trace_text([*events, memory_event(3, 70, 8, device=1)]))
    assert rows(report, "memory_usage", "device", "peak_bytes", "unreleased_bytes") == [
        *((0, 5100, 0), (1, 70, 70))
    ]
    assert report.summary["peak_device_bytes"] == 5100
    assert set(timeline_rows(report.analysis)["name"]) == {"GPU 1 memory"}


def test_releases_without_addresses_give_a_curve_but_no_holders(tmp_path):
    events = [span("f", 0, 9), *(memory_event(n, size, None) for n, size in enumerate([5, 7, -5]))]
    report = report_of(tmp_path, trace_text(events))
    assert rows(report, "memory", *SUMS) == [("f", 12, None, None)]
    assert rows(report, "memory_usage", "peak_bytes", "end_bytes") == [(12, 7)]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_events_are_matched_as_a_simple_loop_would(tmp_path, seed):
    dice, events, live, peak = random.Random(seed), [span("f", 0, 100)], {}, 0
    for number in range(200):
        if (address := dice.randint(1, 12)) in live and dice.random() < 0.9:
            events.append(memory_event(number // 3, -live.pop(address), address))
        else:
            live[address] = dice.randint(1, 999)
            events.append(memory_event(number // 3, live[address], address))
        peak = max(peak, sum(live.values()))
    report = report_of(tmp_path, trace_text(events))
    assert rows(report, "memory", "unreleased_bytes", "unreleased_count", "peak_bytes") == [
        (sum(live.values()), len(live), peak)
    ]


def test_a_trimmed_page_keeps_each_function_s_own_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(views, "MAX_NODES", 12)
    monkeypatch.setattr(views, "MAX_CHANGES", 5)
    file = Heaptrack()
    for number in range(1, 41):
        file.take(f"main;caller{number};leaf{number % 2}", number).clock(number)
    context = Context(report_of(tmp_path, str(file)), "sum", Colours())
    (data,) = views.views_data(context, views.views_of(context.analysis))
    names, nodes = data["profile"]["functions"]["name"], data["profile"]["nodes"]
    own = dict.fromkeys(names, 0)
    for node, size in zip(data["cells"]["node"], data["values"]["total_bytes"], strict=True):
        own[names[nodes["function"][node]]] += size
    assert (own["leaf0"], own["leaf1"]) == (420, 400)
    assert len(nodes["parent"]) <= 16
    assert data["history"]["isTrimmed"]
    assert sum(data["history"]["changes"]["bytes"]) == 820


@pytest.mark.slow
def test_comparison_budgets_and_bundles(tmp_path):
    before, after = (
        reportgen.load(write_file(tmp_path / str(size), three_phases(size)))
        for size in (6000, 9000)
    )
    comparison = reportgen.compare(before, after)
    changes = comparison.tables["comparison"].set_index(["name", "metric"])
    assert changes.loc[("peak_heap_bytes", "peak_heap_bytes"), "change"] == 3000 / 8000
    assert changes.loc[("load (heap)", "peak_bytes"), "verdict"] == "regressed"
    assert not comparison.passed
    assert reportgen.compare(after, before).passed
    assert reportgen.analyse(before, budgets=["peak_heap_bytes <= 8000"]).passed
    assert not reportgen.analyse(before, budgets=["memory[parse].unreleased_bytes < 1000"]).passed
    report = reportgen.analyse(before)
    reportgen.write(report, bundle=tmp_path / "run.zip")
    again = analysed(reportgen.load(tmp_path / "run.zip")[0])
    assert again.tables["memory"].equals(report.runs[0].tables["memory"])


@pytest.mark.slow
def test_the_archive_tells_programs_apart_by_who_allocates(tmp_path):
    texts = (three_phases(), three_phases(9000), str(Heaptrack().take("other", 5).clock(9)))
    runs = [analysed(load_one(tmp_path, text)).analysis for text in texts]
    assert [group.runs for group in group_comparable_runs(runs)] == [[0, 1], [2]]
