"""`--window` and `--include`."""

import random
from collections import Counter

import pytest
from builders import (
    US,
    analysed,
    event,
    gpu_span,
    load_one,
    messages,
    perf_thread,
    report_of,
    span,
    trace_text,
    values,
    write_file,
)

from reportgen import InputError, load

TRACE = trace_text(
    [
        span("main", 1000, 100),
        span("MPI_Send", 1010, 20),
        span("GOMP_barrier", 1040, 10),
        span("cudaLaunchKernel", 1060, 10, cat="cuda_runtime", args={"correlation": 1}),
        gpu_span("gemm", 1075, 15, correlation=1),
        event("i", "tick", 1050),
        event("C", "load", 1020, args={"n": 1}),
        event("i", "[memory]", 1005, args={"Bytes": 8, "Addr": 1}),
    ]
)


@pytest.mark.slow
@pytest.mark.parametrize("window", ["20%:45%", "20us:0.045ms", "20000ns:45%"])
def test_spans_are_cut_at_the_edges(tmp_path, window):
    report = report_of(tmp_path, TRACE, window=window)
    assert values(report) == {"main": 10, "MPI_Send": 10, "GOMP_barrier": 5}
    assert report.summary["elapsed_s"] == pytest.approx(25 * US)


def test_links_follow_their_spans(tmp_path):
    run = load_one(tmp_path, TRACE, window="55%:")
    assert run["flows"].to_pylist() == [{"source": 1, "target": 2, "kind": "launch"}]
    assert len(load_one(tmp_path, TRACE, window="72%:")["flows"]) == 0


def test_adjacent_windows_share_no_sample(tmp_path):
    text = perf_thread({"main": 11})
    counts = [len(load_one(tmp_path, text, window=w)["samples"]) for w in (":50%", "50%:")]
    assert counts == [5, 6]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_self_times_of_two_halves_add_up(tmp_path, seed):
    rng = random.Random(seed)
    ticks = sorted(rng.choices(range(100), k=20))
    nested = zip(ticks[:10], reversed(ticks), strict=False)
    events = [span("main", 0, 100), *(span(rng.choice("abc"), a, b - a) for a, b in nested)]
    halves = Counter()
    for window in (":37%", "37%:"):
        halves.update(values(report_of(tmp_path, trace_text(events), window=window)))
    assert halves == values(report_of(tmp_path, trace_text(events)))


@pytest.mark.parametrize("window", ["1:2", "50%", "a:b", "60%:30%", "1s:2s", "-1s:1s"])
def test_bad_windows_are_refused(tmp_path, window):
    with pytest.raises(InputError, match="--window"):
        load_one(tmp_path, TRACE, window=window)


def test_a_window_needs_timestamps(tmp_path):
    folded = write_file(tmp_path / "a.folded", "main;f 3\n")
    with pytest.raises(InputError, match="needs timestamps"):
        load(folded, window="0:50%")
    whole, _ = load(folded, write_file(tmp_path / "b.json", TRACE), window="0:50%")
    assert analysed(whole).summary["samples"] == 3
    assert "could not be applied" in messages(whole)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("include", "functions", "others"),
    [
        ("host", {"main": 90, "cudaLaunchKernel": 10}, set()),
        ("mpi,openmp", {"MPI_Send": 20, "GOMP_barrier": 10}, set()),
        ("device", {}, {"kernels"}),
        ("memory, Counters", {}, {"memory", "counters"}),
        ("marks", {}, {"marks"}),
        ("samples", {}, set()),
    ],
)
def test_kinds(tmp_path, include, functions, others):
    run = load_one(tmp_path, TRACE, include=include)
    report = analysed(run)
    present = {"kernels", "memory", "counters"} & report.tables.keys()
    assert values(report) == functions
    assert present | ({"marks"} if len(run["marks"]) else set()) == others


def test_folded_stacks_are_samples(tmp_path):
    kept, dropped = (report_of(tmp_path, "a;b 3\n", include=k) for k in ("samples", "host"))
    assert (kept.summary["samples"], dropped.summary["samples"]) == (3, None)


def test_an_unknown_kind_is_refused(tmp_path):
    with pytest.raises(InputError, match="unknown kind 'gpu'"):
        load_one(tmp_path, TRACE, include="host,gpu")
