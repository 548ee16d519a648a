"""`perf script` text. Line layouts follow the output of perf 6.1."""

import re

import pytest
from builders import (
    DATA,
    EXAMPLES,
    analysed,
    load_one,
    messages,
    perf_sample,
    perf_thread,
    report_of,
    rows,
    values,
)

import reportgen
from reportgen.readers import source

pytestmark = pytest.mark.slow

STACK = "\t            1172 add+0x39 (/opt/app)\n\t            11a0 main+0x1c (/opt/app)\n\n"
LEAF = "     5594cebf0172 add+0x39 (/opt/app)"
# The fields before the frames: the metric and value of two such samples, and the thread's id.
HEADERS = {
    "app 27385  4266.310362:    5000000 cpu-clock: ": ("cpu-clock", 0.01, "27385"),
    "app 27380/27385 [003]  4266.310362660:    5000000 cycles:uppp: ": (
        "cycles:uppp",
        1e7,
        "27385",
    ),
    "app 27385 [000] U      4266.310362:         20 faults/period=20/: ": (
        "faults/period=20/",
        40,
        "27385",
    ),
    "27385  4266.310362:    5000000 task-clock: ": ("task-clock", 0.01, "27385"),
    "app [000]  4266.310362:    5000000 cpu-clock: ": ("cpu-clock", 0.01, "app"),
    "app 27385    5000000 cpu-clock: ": ("cpu-clock", 0.01, "27385"),
    "app 27385  4266.310362: cpu-clock: ": ("cpu-clock", 2, "27385"),
    "app 27385  4266.310362:    5000000 ": ("period", 1e7, "27385"),
    "app 27385    5000000 ": ("period", 1e7, "27385"),
    "app 27385 cycles: ": ("cycles", 2, "27385"),
    "app 27385 ": ("samples", 2, "27385"),
    "app cycles: ": ("cycles", 2, "app"),
    "cycles: ": ("cycles", 2, None),
    "   5000000 ": ("period", 1e7, None),
    "   5000000 cycles: ": ("cycles", 1e7, None),
    " 4266.310362: ": ("samples", 2, None),
    "": ("samples", 2, None),
}


def perf_report(name, pattern):
    """The figure that the pattern captures, by name. Overloads and addresses have many rows."""
    found = re.findall(pattern + r" +\[.\] (?!0x|0000)(.+?) +- +-\n", (DATA / name).read_text())
    names = [name for _, name in found]
    return {name: float(value) for value, name in found if names.count(name) == 1}


@pytest.fixture(scope="module")
def recording():
    return analysed(*reportgen.load(EXAMPLES / "perf/perf.txt.gz", strict=True))


def test_self_values_agree_with_perf_report(recording):
    named = perf_report("perf-report-self.txt", r"% +(\d+)")
    found = values(recording, metric="samples")
    assert len(named) > 30
    assert {name: found[name] for name in named} == named
    assert recording.summary["cpu_time_s"] == pytest.approx(7.257027648)


def test_totals_agree_with_perf_report(recording):
    named = perf_report("perf-report-total.txt", r"([\d.]+)% +[\d.]+% +\d+")
    found = values(recording, "total_share", "cpu-clock")
    assert len(named) > 30
    assert {name: 100 * found[name] for name in named} == pytest.approx(named, abs=0.006)


def test_the_header_becomes_facts(recording):
    facts = dict(rows(recording, "facts", "key", "value"))
    assert (facts["Host"], facts["Sampling of cpu-clock"]) == ("demo-host", "249 Hz")
    assert facts["Command"].endswith("./raytrace")


@pytest.mark.parametrize("has_stack", [True, False], ids=["stack", "one line"])
@pytest.mark.parametrize("header", HEADERS)
def test_field_selections(tmp_path, header, has_stack):
    metric, value, thread = HEADERS[header]
    padding = " " * 13 if header.startswith("app") else ""
    sample = f"{header}\n{STACK}" if has_stack else f"{padding}{header}{LEAF}\n"
    report = report_of(tmp_path, sample * 2, strict=True)
    expected = {"add": value, "main": 0} if has_stack else {"add": value}
    assert values(report, metric=metric) == expected
    assert rows(report, "threads", "tid") == ([(thread,)] if thread else [])


@pytest.mark.parametrize(
    "after_event",
    [
        f"{LEAF} insn: 83 c0 01\n",
        f"{LEAF} ilen: 3 insn: 83 c0 01\n",
        f"{LEAF}\n|3        return x * x; // 1.000: note\n",
        f"    7f052786db60 _DYNAMIC+0x0 (/lib/libc.so.6){LEAF}\n",
        f"prev_comm=app prev_pid=7 ==> next_comm=swapper/0 next_prio=120{LEAF}\n",
        f"\n{STACK[:-1]} ilen: 3 insn: 83 c0 01\n",
        f"\n{STACK}|3        return x * x;\n",
        f"1234 bytes (all)\n{STACK}",
    ],
)
def test_other_fields_do_not_change_the_function(tmp_path, after_event):
    text = f"app 7  1.000000:          1 faults: {after_event}" * 3
    report = report_of(tmp_path, text, strict=True)
    assert rows(report, "functions", "name", "module", "self")[0] == ("add", "app", 3)


@pytest.mark.parametrize(
    "comm",
    ["grid worker 0", "x", "42", "[ET_NET 0]", "a/b:c", "#hash", "kworker/0:1H", "größe", "be"],
)
def test_odd_thread_names(tmp_path, comm):
    report = report_of(tmp_path, perf_thread({"main": 2}, comm=comm, tid=101), strict=True)
    assert rows(report, "threads", "name", "pid", "tid") == [(comm, "100", "101")]


def test_a_thread_name_may_be_cut_inside_a_character_and_may_change(tmp_path):
    text = perf_sample("main", comm="caf@") + perf_sample("main", 2, comm="renamed")
    report = report_of(tmp_path, text.encode().replace(b"@", b"\xc3"), strict=True)
    assert rows(report, "threads", "name") == [("renamed",)]


@pytest.mark.parametrize(
    ("text", "name", "module"),
    [
        ("f(int, char (*)(long))+0x10 (/lib/a.so)", "f(int, char (*)(long))", "a.so"),
        ("run (/lib/a.so (deleted))", "run", "a.so (deleted)"),
        ("La/B;.run->Lc/D;.get ([JIT app cache])", "La/B;.run->Lc/D;.get", "[JIT app cache]"),
        ("_ZN2ns1fEv+0xffffffffffff0010 (/opt/app)", "ns::f()", "app"),
        ("[unknown] (/lib/a.so)", "[unknown] a.so+0x1172", "a.so"),
        ("[unknown] ([unknown])", "[unknown] 0x1172", None),
        ("f(int)+0x1", "f(int)", None),
        ("check_PERF_RECORD_x (/opt/app)", "check_PERF_RECORD_x", "app"),
    ],
)
def test_symbols_and_modules(tmp_path, text, name, module):
    report = report_of(tmp_path, f"app 7  1.000000: cycles: \n\t 1172 {text}\n")
    assert set(rows(report, "functions", "name", "module")) == {(name, module)}


def test_each_event_is_a_metric_weighted_by_its_periods(tmp_path):
    text = (
        perf_sample("main;a", 1, event="cycles", period=1)
        + perf_sample("main;b;main", 2, event="cycles", period=999)
        + perf_sample("main;a", 3.5, event="instructions", period=50)
    )
    report = report_of(tmp_path, text)
    assert values(report, "total", "cycles") == {"main": 1000, "a": 1, "b": 999}
    assert values(report, metric="instructions") == {"main": 0, "a": 50}
    assert values(report, metric="samples") == {"main": 1, "a": 2, "b": 0}
    assert report.summary["elapsed_s"] == 2.5


def test_source_lines_and_inlined_frames(tmp_path):
    text = (
        "app 7  1.000000:          5 cycles: \n"
        "\t 1172 square+0x39\n  math.h:2 (inlined)\n"
        "\t 1172 add+0x39 (/opt/app)\n  app.c:3\n"
        "\t 1070 _start+0x20 (/opt/app)\n  ??:0\n\n"
        "app 7  2.000000:          3 cycles: \n"
        "\t 1180 cube+0x47 (inlined)\n\t 1180 add+0x47 (/opt/app)\n  app[1180]\n\n"
    )
    report = report_of(tmp_path, text, strict=True)
    assert values(report, "total", "cycles") == {"square": 5, "cube": 3, "add": 8, "_start": 5}
    assert set(rows(report, "functions", "module")) == {("app",)}
    assert rows(report, "lines", "function", "file", "line", "metric", "self") == [
        ("square", "math.h", 2, "cycles", 5),
        ("square", "math.h", 2, "samples", 1),
    ]


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda text: re.sub(r"\t +", "", text),
        lambda text: text.replace("\t", "        "),
        lambda text: text.replace("\n", "\n\n"),
        lambda text: text.replace("\n\n", "\n"),
        lambda text: text.replace("\n", " \n"),
        lambda text: re.sub(r"(?<=\d) +(?=\d|cpu)|(?<=:) +", "\t", text),
        lambda text: text.rstrip(),
    ],
    ids=["unindented", "spaces", "double-spaced", "dense", "trailing", "simpleperf", "unended"],
)
@pytest.mark.parametrize("size", [50, source.CHUNK_BYTES])
def test_layouts_give_the_same_values(tmp_path, monkeypatch, rewrite, size):
    monkeypatch.setattr(source, "CHUNK_BYTES", size)
    text = rewrite(perf_thread({"main;a;b": 3, "main;a": 2}).replace("1000 ", "40a1000 "))
    report = report_of(tmp_path, text, strict=True)
    assert values(report, "total", "cpu-clock") == {"main": 0.005, "a": 0.005, "b": 0.003}


@pytest.mark.parametrize(
    "text",
    [
        (perf_sample("main;add") * 3)[:-12],
        perf_sample("main;add") * 2 + "app  10",
        (f"             app 7  1.000000: cycles: {LEAF}\n" * 3)[:-5],
        f"             app 7  1.000000: cycles: {LEAF}\n" * 2 + "             app 7  1.0",
    ],
)
def test_a_cut_costs_only_the_last_sample(tmp_path, text):
    run = load_one(tmp_path, text)
    assert values(analysed(run), metric="samples")["add"] == len(run["samples"]) == 2
    assert "cut off" in messages(run, repairs=True)


def test_foreign_lines_are_named_by_number_and_not_quoted(tmp_path):
    text = perf_sample("main") + "private words\n" + perf_sample("main")
    run = load_one(tmp_path, text)
    assert len(run["samples"]) == 2
    assert "line 4" in messages(run, repairs=True)
    assert "private" not in messages(run)


def test_lost_events_are_reported(tmp_path):
    text = "app 7  0.500000: PERF_RECORD_LOST lost 12\n" + perf_sample("main;f")
    report = report_of(tmp_path, text, strict=True)
    assert rows(report, "diagnostics", "level", "count") == [("warning", 12)]
    assert report.summary["samples"] == 1


def test_mappings_that_fill_the_head_do_not_hide_the_samples(tmp_path):
    mapping = "PERF_RECORD_MMAP2 7/7: [0x7f0000(0x2000) @ 0 fe:00 12 0]: r-xp /usr/bin/dash"
    run = load_one(tmp_path, f"sh 7/7 0.500000: {mapping}\n" * 2000 + perf_sample("main;solve"))
    assert len(run["samples"]) == 1
