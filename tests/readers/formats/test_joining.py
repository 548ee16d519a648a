"""A made-up trace and its samples. Expected times follow from the steps below."""

import random

import numpy as np
import pytest
from builders import analysed, messages, rows
from mpi_runs import context_of

from reportgen.model.builder import RunBuilder
from reportgen.model.operations import Op
from reportgen.model.schema import TrackKind
from reportgen.readers.formats.recording.joining import join_samples
from reportgen.sections.core.profile_data import profile_data

MS = 10**6
STACKS = {
    "prepare": "main prepare",
    "region": "main solve GOMP_parallel@libeztrace-openmp.so solve._omp_fn.0",
    "missed": "main solve GOMP_parallel@libgomp.so.1 solve._omp_fn.0",
    "MPI_Barrier": "main settle MPI_Barrier@libeztrace-openmpi.so poll@libc.so.6",
}


def steps(seed):
    """What the one thread does, from when and for how long."""
    rng, now, result = random.Random(seed), 0, []
    for kind in ("prepare", "region", "MPI_Barrier") * 60:
        result.append((kind, now, rng.randrange(MS // 2, 6 * MS)))
        now += result[-1][2]
    return result, now


def trace_of(done, end, with_regions):
    builder = RunBuilder("trace")
    track = builder.anonymous_thread()
    names = {"region": "OpenMP Parallel"} if with_regions else {}
    names["MPI_Barrier"] = "MPI_Barrier"
    whole = builder.function("Working (untraced code)", op=Op.COMPUTE)
    spans = [(whole, 0, end), *((builder.function(names[k]), *t) for k, *t in done if k in names)]
    functions, start, duration = zip(*spans, strict=True)
    frames = [builder.frame(one) for one in functions]
    builder.set_spans(track=[track] * len(spans), start=start, duration=duration, frame=frames)
    regions = [times for kind, *times in done if kind == "region" and with_regions]
    builder.set_rows("regions", [(track, *one, "OpenMP Parallel", -1, 0) for one in regions])
    builder.set_rows("teams", [(n, track, *one) for n, one in enumerate(regions)])
    builder.extent = 0, end
    return builder.finish("trace", "otf2")


def samples_of(done, end, offset, with_regions):
    builder = RunBuilder("samples")
    process = builder.track(TrackKind.PROCESS, 7)
    track = builder.track(TrackKind.THREAD, 7, parent=process)
    metric, stacks = builder.metric("cpu-clock", "ns", sampled=True), {}
    for kind, text in STACKS.items():
        parts = (word.partition("@") for word in text.split())
        functions = (builder.function(n, m or "app", f"/srv/{m or 'app'}") for n, _, m in parts)
        stacks[kind] = builder.stack([builder.frame(one) for one in functions])
    stacks["region"] = stacks["region" if with_regions else "missed"]
    times = np.arange(MS // 3, end, MS)
    step = np.searchsorted([start for _, start, _ in done], times, "right") - 1
    taken = zip(times.tolist(), step.tolist(), strict=True)
    builder.set_rows(
        "samples", [(track, t + offset, stacks[done[n][0]], metric, MS) for t, n in taken]
    )
    builder.extent = offset - 150 * MS, offset + end
    return builder.finish("samples", "perf-script")


@pytest.mark.parametrize(("seed", "with_regions"), [(1, True), (2, True), (3, False)])
def test_samples_name_the_traced_time_and_add_none(seed, with_regions):
    done, end = steps(seed)
    offset = 77_123 * MS + seed
    sampled = {0: samples_of(done, end, offset, with_regions)}
    places = {"solve._omp_fn.0": "app.c:12"}
    run = join_samples(trace_of(done, end, with_regions), sampled, places, "test")
    assert abs(run.origin_ns - offset) < MS / 10
    report = analysed(run)
    found = {name: rest for name, *rest in rows(report, "functions", "name", "self", "total")}
    spent = {kind: sum(n for k, _, n in done if k == kind) / 1e9 for kind in STACKS}
    assert sum(own for own, _ in found.values()) == pytest.approx(end / 1e9)
    assert found["MPI_Barrier"][0] == pytest.approx(spent["MPI_Barrier"])
    assert found["settle"][1] == pytest.approx(spent["MPI_Barrier"], rel=0.02)
    assert found["prepare"][0] == pytest.approx(spent["prepare"], rel=0.05)
    assert found["solve._omp_fn.0"][0] == pytest.approx(spent["region"], rel=0.05)
    assert rows(report, "omp_regions", "name") == [("solve @app.c:12",)]
    calls = report.tables["functions"].set_index("name")["calls"]
    assert calls["MPI_Barrier"] == 60 and np.isnan(calls.astype(float)["prepare"])


def test_the_page_has_no_count_of_calls_for_a_sampled_function():
    done, end = steps(1)
    run = join_samples(trace_of(done, end, True), {0: samples_of(done, end, 0, True)}, {}, "test")
    profile = profile_data(context_of(analysed(run)))
    flat, names = profile["metrics"][0]["flat"], profile["functions"]["name"]
    calls = {names[item]: count for item, count in zip(flat["item"], flat["calls"], strict=True)}
    assert (calls["MPI_Barrier"], calls["prepare"]) == (60, None)


def test_samples_of_another_run_are_not_joined():
    sampled = {0: samples_of(*steps(2), 0, True)}
    run = join_samples(trace_of(*steps(1), True), sampled, {}, "test")
    assert "no samples that fit their trace" in messages(run)
    assert not run.sampled_functions.any()
