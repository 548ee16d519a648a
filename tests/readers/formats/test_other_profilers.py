"""pprof, callgrind, speedscope, V8 profiles and perf.data, written out by hand."""

import gzip
import json
import random
from collections import Counter

import pytest
from builders import load_one, messages, report_of, rows, values, write_file

import reportgen


def varint(number):
    number %= 2**64
    groups = [number >> shift & 0x7F for shift in range(0, max(number.bit_length(), 1), 7)]
    return bytes([*(group | 0x80 for group in groups[:-1]), groups[-1]])


def proto(*fields):
    """Each field is a number and a value: a number, bytes, or a list to pack."""
    parts = []
    for key, value in fields:
        if isinstance(value, list):
            value = b"".join(map(varint, value))
        is_number = isinstance(value, int)
        body = varint(value) if is_number else varint(len(value)) + value
        parts.append(varint(key << 3 | 2 * (not is_number)) + body)
    return b"".join(parts)


def pprof(samples, types=(("samples", "count"), ("cpu", "milliseconds"))):
    """A sample is its stack, outermost first, and its values. "a+b" has b inlined into a."""
    strings, places = {"": 0}, {}

    def text(word):
        return strings.setdefault(word, len(strings))

    fields = [(1, proto((1, text(name)), (2, text(unit)))) for name, unit in types]
    for stack, weights in samples:
        ids = [places.setdefault(place, 10 * len(places) + 7) for place in reversed(stack)]
        fields.append((2, proto((1, ids), *((2, weight) for weight in weights))))
    for place, id in places.items():
        lines = [(4, proto((1, text(name)), (2, 12))) for name in reversed(place.split("+"))]
        fields.append((4, proto((1, id), *lines)))
    for name in {name for place in places for name in place.split("+")}:
        fields.append((5, proto((1, text(name)), (2, text(name)), (4, text("app.go")))))
    return proto(*fields, (10, 3 * 10**9), *((6, word.encode()) for word in strings))


def as_pprof(stacks):
    return gzip.compress(pprof((stack, (1, 10)) for stack in stacks))


def speedscope(frames, exporter="", **profile):
    shared = {"frames": [{"name": name} for name in frames]}
    return json.dumps({"shared": shared, "exporter": exporter, "profiles": [profile]})


def as_speedscope(stacks):
    names = sorted({name for stack in stacks for name in stack})
    samples = [[names.index(name) for name in stack] for stack in stacks]
    return speedscope(
        names, type="sampled", unit="none", samples=samples, weights=[1] * len(stacks)
    )


def as_cpuprofile(stacks, deltas=None, ticks=()):
    ids = {(): 1}
    for stack in stacks:
        for depth in range(len(stack)):
            ids.setdefault(tuple(stack[: depth + 1]), 3 * len(ids) + 1)
    nodes = [
        {
            "id": id,
            "callFrame": {
                "functionName": path[-1] if path else "(root)",
                "url": "file:///a%20b.js",
            },
            "children": [child for below, child in ids.items() if below and below[:-1] == path],
            "positionTicks": [{"line": line, "ticks": count} for line, count in ticks],
        }
        for path, id in ids.items()
    ]
    samples, deltas = [ids[tuple(stack)] for stack in stacks], deltas or [10] * len(stacks)
    times = {"startTime": 100, "endTime": 100 + sum(deltas), "timeDeltas": deltas}
    return json.dumps({"nodes": nodes, "samples": samples, **times})


WRITERS = {"pprof": as_pprof, "speedscope": as_speedscope, "cpuprofile": as_cpuprofile}


@pytest.mark.slow
@pytest.mark.parametrize("format", WRITERS)
def test_random_stacks_come_back(tmp_path, format):
    rng = random.Random(4)
    stacks = [
        rng.choices(["main", "größe", "f<T>", "a b"], k=rng.randrange(1, 7)) for _ in range(80)
    ]
    report = report_of(tmp_path, WRITERS[format](stacks), strict=True)
    assert report.format == format
    assert Counter(values(report, "self", "samples")) == Counter(stack[-1] for stack in stacks)
    assert values(report, "total", "samples") == Counter(n for stack in stacks for n in set(stack))


def test_pprof_inlining_units_and_lines(tmp_path):
    report = report_of(tmp_path, pprof([(["main", "hash+mix"], (3, 30)), ([], (1, 10))]))
    assert values(report, "self", "cpu") == {"mix": 0.03, "[no stack]": 0.01, "hash": 0, "main": 0}
    assert (report.summary["elapsed_s"], report.summary["samples"]) == (3, 4)
    assert ("mix", 12, "cpu", 0.03) in rows(report, "lines", "function", "line", "metric", "self")


def test_pprof_waiting_is_no_cpu_time_and_a_difference_is_named(tmp_path):
    profile = pprof([(["lock"], (5,)), (["gone"], (-9,))], [("delay", "seconds")])
    report = report_of(tmp_path, profile)
    assert (values(report, "self", "delay")["lock"], report.summary["cpu_time_s"]) == (5, None)
    assert report.tables["diagnostics"]["message"].str.startswith("Negative values").sum() == 1


def test_pprof_heap(tmp_path):
    types = [("alloc_space", "bytes"), ("inuse_space", "bytes")]
    report = report_of(tmp_path, pprof([(["main", "grow"], (900, 400))], types))
    columns = ("name", "total_bytes", "unreleased_bytes", "total_count")
    assert rows(report, "memory", *columns) == [("grow", 900, 400, None)]


CALLGRIND = """\
positions: instr line
events: Ir Time_(10ns)
ob=(1) /bin/app
fl=(1) app.c
fn=(1) main
0x10 5 10 1
cfn=(2) fib
calls=2 0x40 20
+4 +1 100 3
jump=1 +2 +1
* *
fn=(2)
0x40 20 30 3
fi=(2) inline.h
+2 3 10
fe=(1)
cfn=(3) fib'2
calls=5 0x40 20
-2 21 60
fn=(3)
0x40 -1 60
totals: 110 4
"""


def test_callgrind(tmp_path):
    report = report_of(tmp_path, CALLGRIND, strict=True)
    columns = ("name", "metric", "self", "total", "calls")
    assert {row for row in rows(report, "functions", *columns) if row[1] == "Ir"} == {
        ("fib", "Ir", 100, 100, 7),
        ("main", "Ir", 10, 110, None),
    }
    assert values(report, "total", "Time_(10ns)")["main"] == pytest.approx(40e-9)
    lines = {
        row[:3] for row in rows(report, "lines", "file", "line", "self", "metric") if "Ir" in row
    }
    assert lines == {("app.c", 20, 90), ("inline.h", 3, 10), ("app.c", 5, 10)}


def test_callgrind_notices_missing_costs(tmp_path):
    run = load_one(tmp_path, CALLGRIND.replace("0x40 -1 60\n", ""))
    assert "a part of the file is missing" in messages(run, repairs=True)


EVENTS = [("O", 0, 0), ("O", 10, 1), ("C", 30, 1), ("C", 35, 1), ("O", 40, 1), ("C", 45, 1)]


@pytest.mark.parametrize(("exporter", "spans"), [("", 3), ("pyinstrument", None)])
def test_speedscope_events(tmp_path, exporter, spans):
    events = [{"type": kind, "at": at, "frame": frame} for kind, at, frame in reversed(EVENTS)]
    settings = {"type": "evented", "unit": "microseconds", "endValue": 100, "events": events}
    report = report_of(tmp_path, speedscope(["main", "f"], exporter, **settings))
    assert (values(report), values(report, "calls")["f"]) == ({"main": 75, "f": 25}, 2)
    assert report.summary["spans"] == spans
    assert report.tables["diagnostics"]["repair"].sum() == 2


def test_v8_order_idle_and_lines(tmp_path):
    stacks = [["a"], ["(idle)"], ["a"], ["a"], ["a"]]
    profile = as_cpuprofile(stacks, [0, 20, -10, 20, 10], ticks=[(4, 6), (9, 2)])
    report = report_of(tmp_path, profile)
    assert (report.summary["elapsed_s"], report.summary["cpu_time_s"]) == (40e-6, 30e-6)
    assert "25 % of the sampled time" in " ".join(report.summary["verdict"].split())
    lines = rows(report, "lines", "function", "metric", "file", "line", "self")
    own = [row[2:] for row in lines if row[:2] == ("a", "samples")]
    assert own == [("/a b.js", 4, 3), ("/a b.js", 9, 1)]


def test_perf_data_without_perf_says_what_to_run(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(reportgen.InputError, match=r"not on PATH.*perf script .* -i perf\.data"):
        reportgen.load(write_file(tmp_path / "perf.data", b"PERFILE2" + bytes(200)))
