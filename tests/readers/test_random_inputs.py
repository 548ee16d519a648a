"""Seeded random profiles must come back exactly; degenerate ones must not crash."""

import json
import marshal
import random
from collections import Counter

import pytest
from builders import (
    event,
    gpu_span,
    load_one,
    perf_sample,
    perf_thread,
    report_of,
    span,
    trace_text,
    values,
)
from seed_inputs import PERF, PSTATS, TRACE

import reportgen

pytestmark = pytest.mark.slow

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


def written(run, folder):
    """The run's part of the JSON output, after both the page and the JSON were written."""
    html, data = folder / "report.html", folder / "report.json"
    reportgen.write(reportgen.analyse([run]), html=html, json=data)
    assert html.read_text().rstrip().endswith("</html>")
    return json.loads(data.read_text(), parse_constant=pytest.fail)["runs"][0]


MAIN = ("app.py", 1, "main")
DEPTH = 10_000
CHAIN = {
    ("a.py", n, "f"): (1, 1, 1.0, 1.0 * n, {("a.py", n + 1, "f"): (1, 1, 1.0, 1.0 * n)})
    for n in range(1, DEPTH)
} | {("a.py", DEPTH, "f"): (1, 1, 1.0, 1.0 * DEPTH, {})}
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
    "deep call graph": (marshal.dumps(CHAIN), "traced_time_s", DEPTH),
    "deep trace": (trace_text(span("f", n, 2 * (DEPTH - n)) for n in range(DEPTH)), "spans", DEPTH),
}


@pytest.mark.parametrize("case", DEGENERATE)
def test_degenerate_input_builds(tmp_path, case):
    content, key, expected = DEGENERATE[case]
    assert written(load_one(tmp_path, content, strict=True), tmp_path)["summary"][key] == expected


@pytest.mark.parametrize("content", [TRACE, PERF, PSTATS], ids=["trace", "perf", "pstats"])
def test_a_selection_of_nothing_builds(tmp_path, content):
    run = load_one(tmp_path, content, include="marks")
    assert "functions" not in written(run, tmp_path)["tables"]
