"""What is said of profiles of instructions, of waiting and of scripts, and of merged ones."""

import json

import pytest
from builders import (
    analysed,
    load_one,
    messages,
    perf_sample,
    perf_thread,
    report_of,
    rows,
    span,
    trace_text,
    values,
    write_file,
)
from counter_builders import stat_intervals, stat_text
from memory_builders import Heaptrack, massif, memory_event

import reportgen
from reportgen.model.columns import with_columns
from reportgen.sections import build_pages
from reportgen.sections.blocks import Figures, TimelinePicture

MIB = 2**20


def callgrind(events, body):
    return f"# callgrind format\ncreator: callgrind-3.19\nevents: {events}\n{body}"


def ids(report):
    return [id for (id,) in rows(report, "findings", "id")]


def section(run, id):
    return next(one for one in build_pages(reportgen.analyse([run]))[0].sections if one.id == id)


def test_instructions_have_a_hotspot_without_a_time_at_stake(tmp_path):
    body = "fl=a.c\nfn=main\n1 100\nfn=solve\n7 900\ntotals: 1000\n"
    report = report_of(tmp_path, callgrind("Ir", body))
    assert "The profile holds 1,000 instructions." in report.summary["verdict"]
    assert rows(report, "findings", "title") == [("solve takes 90 % of the instructions",)]
    assert report.tables["findings"]["gain_s"].isna().all()
    assert "misses" not in report.tables


@pytest.mark.slow
def test_simulated_caches_and_branches_give_miss_rates(tmp_path):
    events = "Ir Dr Dw I1mr D1mr D1mw ILmr DLmr DLmw Bc Bcm Bi Bim"
    costs = "1000 300 100 10 30 10 1 3 1 150 8 50 2"
    report = report_of(tmp_path, callgrind(events, f"fn=main\n1 {costs}\ntotals: {costs}\n"))
    assert dict(rows(report, "misses", "name", "miss_share")) == pytest.approx(
        {"branch": 10 / 200, "l1d": 40 / 400, "l1i": 10 / 1000, "cache": 5 / 50}
    )


def test_separate_callers_are_one_function(tmp_path):
    names = ("solve'left'main", "solve'right'main", "solve'2'solve'left", "drop<&'a str>'main")
    body = "".join(f"fn={name}\n1 10\n" for name in names)
    report = report_of(tmp_path, callgrind("Ir", f"ob=app\n{body}totals: 40\n"))
    assert values(report, "self", "Ir") == {"solve": 30, "drop<&'a str>": 10}


def test_cachegrind_counts_inlined_code_for_its_function(tmp_path):
    text = (
        "cmd: app\nevents: Ir\nfl=vector.h\nfn=main\n9 30\nfl=a.cpp\nfn=main\n1 10\nsummary: 40\n"
    )
    run = load_one(tmp_path, text, format="callgrind")
    assert rows(analysed(run), "functions", "module", "self") == [("a.cpp", 40)]
    assert "callers and callees" not in messages(run)


def test_waiting_is_put_down_to_its_caller_and_promises_no_saving(tmp_path):
    text = "main;pump;runtime.selectgo 6\nmain;save;sync.Lock 3\nmain;runtime.selectgo 1\n"
    run = load_one(tmp_path, text)
    metrics = with_columns(run["metrics"], name=["delay"], unit=["ns"], sampled=[False])
    report = analysed(run.with_tables(metrics=metrics))
    assert rows(report, "findings", "title") == [("pump does 60 % of the waiting",)]
    assert report.tables["findings"]["gain_s"].isna().all()
    assert "runtime" not in report.summary["verdict"]


def test_a_script_needs_no_frame_pointers(tmp_path):
    def node(id, name, *children):
        frame = {"functionName": name, "url": "file:///app.js" * (id > 1), "lineNumber": id}
        return {"id": id, "callFrame": frame, "children": children}

    nodes = [node(1, "(root)", 2), node(2, "tick", 3), node(3, "draw")]
    times = {"startTime": 0, "endTime": 4000, "timeDeltas": [1000] * 4}
    text = json.dumps({"nodes": nodes, "samples": [2, 2, 2, 3], **times})
    assert "broken_stacks" not in ids(report_of(tmp_path, text))


def churning(leaks=0):
    file = Heaptrack().churn("main;spin", 64, 100_000).take("main;keep", MIB, leaks)
    return str(file.clock(1000))


@pytest.mark.slow
def test_churn_stands_for_the_time_in_the_allocator(tmp_path):
    text = perf_thread({"main;spin;malloc": 800, "main;spin": 200})
    profile, heap = write_file(tmp_path / "p.txt", text), write_file(tmp_path / "h", churning())
    assert ids(analysed(*reportgen.load(profile))) == ["allocation_churn"]
    assert ids(analysed(*reportgen.load(profile, heap, merge=True))) == ["allocation_churn"]


def test_slight_churn_does_not_keep_a_leak_out_of_the_verdict(tmp_path):
    report = report_of(tmp_path, churning(leaks=10))
    assert ids(report) == ["allocation_churn", "memory_leak"]
    assert report.summary["headline"].startswith("keep leaks ")


def test_a_spare_arena_is_no_leak(tmp_path):
    file = Heaptrack().churn("main;parse", 100, 500).take("main;parse", MIB).clock(10)
    assert ids(report_of(tmp_path, str(file))) == []


def test_snapshots_that_stop_at_the_peak_show_growth_and_no_leak(tmp_path):
    snapshots = [(n, n * MIB, f" n0: {n * MIB} 0x10: keep (a.c:3)") for n in range(1, 25)]
    report = report_of(tmp_path, massif(snapshots, "i"))
    assert ids(report) == ["memory_growth"]
    assert "The heap peaked at 24.0 MiB" in report.summary["verdict"]
    assert "still held at the last snapshot" in report.summary["verdict"]


def test_a_cpi_of_samples_without_periods_says_so(tmp_path):
    events = ["cycles"] * 3 + ["instructions"] * 2
    text = "".join(perf_sample("main", 1 + n, period=1, event=e) for n, e in enumerate(events))
    blocks = section(load_one(tmp_path, text), "key-figures").blocks
    shown = {
        f.label: (f.value, f.detail) for b in blocks if isinstance(b, Figures) for f in b.items
    }
    assert shown["CPI"] == ("1.50", "ratio of sample counts")
    assert "Instructions" not in shown


def test_counters_alone_have_a_timeline_on_paper(tmp_path):
    text = stat_intervals(*({"cycles": n, "instructions": 100} for n in (100, 200)))
    (picture,) = section(load_one(tmp_path, text), "timeline").blocks[0].fallback
    assert isinstance(picture, TimelinePicture)
    assert "CPI ≤ 2" in [row.label for row in picture.rows]


def test_more_bandwidth_is_no_improvement(tmp_path):
    before, after = (
        reportgen.load(write_file(tmp_path / f"{n}.txt", stat_text({"flux_rd": n})))
        for n in (5, 50)
    )
    table = reportgen.compare(before, after).tables["comparison"]
    assert table.loc[table["verdict"] != "unchanged", ["name", "verdict"]].to_numpy().tolist() == [
        ["flux_rd", "regressed"]
    ]


def test_loops_are_unknown_in_a_function_that_was_not_disassembled(tmp_path):
    run = load_one(tmp_path, "looped 3\nstraight 2\nunseen 1\n")
    run = run.with_tables(frames=with_columns(run["frames"], in_loop=[True, False, None]))
    page = build_pages(reportgen.analyse([run]))[0]
    table = section(run, "hotspots").blocks[0].fallback[0].rows
    assert table["in_loop"].fillna(-1).tolist() == [3, 0, -1]
    assert page.data["profile"]["metrics"][0]["flat"]["inLoop"] == [3, 0, None]


@pytest.mark.slow
def test_a_slow_memory_profiler_does_not_make_the_cores_look_idle(tmp_path):
    profile = write_file(tmp_path / "p.txt", perf_thread({"main;spin": 1001}))
    heap = write_file(tmp_path / "h", str(Heaptrack().take("main", 8).clock(4000)))
    report = analysed(*reportgen.load(profile, heap, merge=True))
    assert "kept 1.00 cores busy" in report.summary["verdict"]


def test_growth_between_few_detailed_snapshots_names_its_holder(tmp_path):
    tree = " n0: {} 0x10: keep (a.c:3)".format
    snapshots = [(n, n * MIB, tree(n * MIB) * (n % 10 == 0)) for n in range(1, 41)]
    ((measured,),) = rows(report_of(tmp_path, massif(snapshots, "i")), "findings", "measured")
    assert measured.endswith("The largest part, 100 %, is held by keep at a.c:3.")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("closing", "cpu"), [("", None), ("0.5 seconds user\n0.25 seconds sys\n", 0.75)]
)
def test_perf_stat_without_counters_gives_its_times(tmp_path, closing, cpu):
    run = load_one(tmp_path, stat_text({}) + closing)
    assert (analysed(run).summary["elapsed_s"], analysed(run).summary["cpu_time_s"]) == (2, cpu)
    assert section(run, "summary")


@pytest.mark.slow
def test_a_peak_is_not_divided_among_the_steps(tmp_path):
    events = [
        one
        for at in range(0, 800, 100)
        for one in (span("step", at, 90), memory_event(at + 1, 64, 7), memory_event(at + 2, -64, 7))
    ]
    runs = [load_one(tmp_path, trace_text(events))]
    table = reportgen.compare(runs, runs, per="step").tables["comparison"]
    per_step = table[table["scope"] == "memory"].set_index("metric")["baseline"]
    assert (per_step["total_bytes"], per_step["peak_bytes"]) == (64, 64)
