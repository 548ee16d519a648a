"""Seeded random profiles must come back exactly; mangled and degenerate ones must not crash."""

import contextlib
import gzip
import json
import marshal
import random
from collections import Counter

import pytest
from builders import (
    analysed,
    event,
    gpu_span,
    load_one,
    perf_sample,
    perf_thread,
    process_name,
    report_of,
    span,
    trace_text,
    values,
)

import reportgen

NAMES = ["main", "add", "ns::f(int, T<3>)", "größe", "operator()", "a b", 'say "x"', "[vdso]"]


def as_folded(stacks, _rng):
    return "".join(f"{';'.join(stack)} 1\n" for stack in stacks)


def as_perf(stacks, rng):
    return "".join(perf_sample(s, 1 + n, tid=rng.randrange(3)) for n, s in enumerate(stacks))


def as_complete_events(stacks, rng):
    # Equal spans nest in file order, so only whole stacks change places.
    shuffled = rng.sample(list(enumerate(stacks)), len(stacks))
    return trace_text(span(name, n, 1) for n, stack in shuffled for name in stack)


def as_begin_and_end(stacks, _rng):
    begins = [event("B", name, 2 * n) for n, stack in enumerate(stacks) for name in stack]
    return trace_text([event("E", "", item["ts"] + 1) for item in begins] + begins)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("write", [as_folded, as_perf, as_complete_events, as_begin_and_end])
def test_round_trip(tmp_path, write, seed):
    rng = random.Random(seed)
    stacks = [rng.choices(NAMES, k=rng.randrange(1, 7)) for _ in range(60)]
    report = report_of(tmp_path, write(stacks, rng), strict=True)
    metric = "time" if report.format == "chrome-trace" else "samples"
    assert Counter(values(report, "self", metric)) == Counter(stack[-1] for stack in stacks)
    assert values(report, "total", metric) == Counter(n for stack in stacks for n in set(stack))


MAIN, WORK = ("app.py", 1, "main"), ("~", 0, "<built-in method len>")
TRACE = trace_text(
    [
        process_name(100, "app"),
        span("op", 10, 50.5, cat="cpu_op", tdur=3),
        span("cudaLaunchKernel", 12, 5, cat="cuda_runtime", args={"correlation": 1}),
        gpu_span("gemm", 20, 9, correlation=1),
        gpu_span("Memcpy HtoD", 30, 2, "gpu_memcpy", bytes=8),
        *(event(phase, "pair", ts, id=2) for ts, phase in enumerate("BbsfeE", 30)),
        event("C", "load", 5, args={"n": 1}),
        event("i", "[memory]", 15, args={"Bytes": 8, "Addr": 1, "Total Allocated": 8}),
    ],
    distributedInfo={"rank": 0, "world_size": 2},
    deviceProperties=[{"id": 0, "name": "GPU", "totalGlobalMem": 1024}],
)
PERF = "# nrcpus online : 2\n" + perf_thread({"main;f": 3, "main;[unknown]": 2})
FIXTURES = {
    "trace": TRACE.encode(),
    "perf": (PERF + "app 7 [001] 1.500000: 3 cycles: 401000 f+0x1 (/app)\n  a.c:3\n").encode(),
    "folded": b"thread (1): Main;main (a.py:1);f (a.py:2) 30\nmain;g_[k] 2.5\nmain 1\n",
    "pstats": marshal.dumps(
        {MAIN: (1, 1, 0.5, 1.5, {}), WORK: (2, 2, 1.0, 1.0, {MAIN: (2, 2, 1.0, 1.0)})}
    ),
    "gzip": gzip.compress(PERF.encode(), mtime=0),
}
SPLICES = [b"-", b"9" * 20, b"e99", b"\0", b"\xff", b'"', b"\\ud800", b"\n\n", b"\t", b"]", b"}"]
ODD_VALUES = [None, True, -1, 0, 2**63, 4e15, -4e15, 1e300, "", "²", "X", "B", "C", [], {}, [{}]]


def mutated(content, rng):
    data = bytearray(content)
    for _ in range(rng.randrange(1, 4)):
        at, other = rng.randrange(len(data) + 1), rng.randrange(len(content))
        match rng.randrange(8):
            case 0:
                del data[at:]
            case 1 | 2:
                data[at : at + 1] = [content[other] ^ 1 << rng.randrange(8)]
            case 3 | 4:
                data[at : at + rng.randrange(12)] = content[other : other + rng.randrange(60)]
            case _:
                data[at:at] = rng.choice(SPLICES)
    return bytes(data)


def with_odd_values(rng):
    trace = json.loads(TRACE)
    objects = [trace["distributedInfo"], *trace["deviceProperties"], *trace["traceEvents"]]
    objects += [item["args"] for item in objects if "args" in item]
    for target in rng.choices(objects, k=4):
        target[rng.choice(list(target))] = rng.choice(ODD_VALUES)
    return json.dumps(trace)


def written(run, folder):
    """The run's part of the JSON output, after both the page and the JSON were written."""
    html, data = folder / "report.html", folder / "report.json"
    reportgen.write(reportgen.analyse([run]), html=html, json=data)
    assert html.read_text().rstrip().endswith("</html>")
    return json.loads(data.read_text(), parse_constant=pytest.fail)["runs"][0]


@pytest.mark.parametrize("name", [*FIXTURES, "odd values"])
def test_mangled_input_gives_a_report_or_a_message(tmp_path, name):
    runs = []
    for seed in range(40):
        rng = random.Random(seed)
        content = mutated(FIXTURES[name], rng) if name in FIXTURES else with_odd_values(rng)
        with contextlib.suppress(reportgen.InputError):
            runs.append(load_one(tmp_path, content))
    for run in runs[1:5]:
        assert all(value >= 0 for value in values(analysed(run)).values())
    assert written(runs[0], tmp_path)["summary"]["verdict"]


DEPTH = 10_000
DEGENERATE = {
    "one sample": (perf_sample("main"), "samples", 1),
    "a sample without a stack": ("app 7  1.000000: cycles: \n", "samples", 1),
    "zero periods": (perf_thread({"main;f": 40}, period=0), "cpu_time_s", 0),
    "zero weights": ("main;f 0\n", "samples", 0),
    "zero times": (marshal.dumps({MAIN: (1, 1, 0.0, 0.0, {})}), "traced_time_s", 0),
    "zero length": (trace_text([span("f", 5, 0), gpu_span("k", 5, 0)]), "elapsed_s", 0),
    "only instants": (trace_text([event("i", "a", 0), event("i", "b", 1e6)]), "elapsed_s", 1),
    "only counters": (trace_text([event("C", "n", 0, args={"n": 1})]), "spans", None),
    "only kernels": (trace_text([gpu_span("k", 0, 5)]), "spans", 1),
    "only async": (trace_text([event("b", "a", 0, id=1), event("e", "a", 2, id=1)]), "spans", None),
    "deep stack": (";".join(f"f{n % 50}" for n in range(DEPTH)) + " 7\n", "samples", 7),
    "deep trace": (trace_text(span("f", n, 2 * (DEPTH - n)) for n in range(DEPTH)), "spans", DEPTH),
}


@pytest.mark.parametrize("case", DEGENERATE)
def test_degenerate_input_builds(tmp_path, case):
    content, key, expected = DEGENERATE[case]
    assert written(load_one(tmp_path, content, strict=True), tmp_path)["summary"][key] == expected


@pytest.mark.parametrize("name", ["trace", "perf", "pstats"])
def test_a_selection_of_nothing_builds(tmp_path, name):
    run = load_one(tmp_path, FIXTURES[name], include="marks")
    assert "functions" not in written(run, tmp_path)["tables"]
