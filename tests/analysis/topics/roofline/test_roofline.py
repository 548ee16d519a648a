import json
import math
import random

import pandas as pd
import pytest
from builders import analysed, gpu_span, load_one, span, trace_text, write_file
from counter_builders import stat_text
from roofline_builders import (
    BANDWIDTH,
    CPU,
    MFLOPS,
    ROOFLINE_SET,
    counts,
    likwid,
    likwid_region,
    ncu,
)

import reportgen
from reportgen import InputError
from reportgen.analysis.topics.roofline.bounds import Bound, Use, classify
from reportgen.analysis.topics.roofline.ceilings import range_at

MACHINE = {"memory": "100GB/s", "fp64": "500GFLOP/s", "fp32": "1 TFLOP/s"}
REGIONS = likwid(stream=(4, 9, 90), gemm=(3, 400, 10), chase=(2, 1, 5), odd=(1, 15, 150))


def report(folder, text, ceilings=MACHINE, **options):
    return analysed(load_one(folder, text, ceilings=ceilings, **options))


def only_row(run):
    (row,) = run.tables["roofline"].to_dict("records")
    return {key: None if pd.isna(value) else value for key, value in row.items()}


def measured(folder, *teams, processor="Example CPU @ 2.00GHz"):
    """Each team is its threads, GB/s, GFLOP/s and whether it was disturbed."""
    ceilings = [
        {"threads": n, "memory": b * 1e9, "fp64": f * 1e9, "fp32": f * 2e9, "is_disturbed": busy}
        for n, b, f, busy in teams
    ]
    manifest = {"format": "reportgen-recording", "command": [], "tool": "", "ended": "finished"}
    manifest |= {"start_ns": 0, "end_ns": 1, "host": {"processor": processor}, "ceilings": ceilings}
    return write_file(folder / "machine" / "recording.json", json.dumps(manifest)).parent


def test_each_region_gets_its_bound_and_its_finding(tmp_path):
    run = report(tmp_path, REGIONS)
    table = run.tables["roofline"]
    assert table["bound"].tolist() == ["memory", "compute", "neither", "above its roof"]
    assert table["roof_efficiency"].tolist() == pytest.approx([0.9, 0.8, 0.05, 1.5])
    assert table["flops_per_byte"].tolist() == pytest.approx([0.1, 40, 0.2, 0.1])
    assert {one.id: one.place for one in run.findings} == {
        "at_memory_roof": "stream",
        "at_compute_roof": "gemm",
        "far_below_roof": "chase",
        "above_roof": "odd",
    }
    assert run.summary["counted_time_s"] == 10


def test_without_ceilings_only_the_rates_are_said(tmp_path):
    run = report(tmp_path, REGIONS, {})
    assert run.tables["roofline"][["bound", "roof_efficiency"]].isna().all(axis=None)
    assert not run.findings and "roofline_ceilings" not in run.tables
    assert "9.00 GFLOP/s" in run.summary["verdict"]
    assert "no ceiling for memory and fp64" in run.summary["verdict"]


def test_a_ceiling_of_another_precision_or_device_is_not_used(tmp_path):
    others = {"fp32": "500GFLOP/s", "gpu-fp64": "500GFLOP/s", "memory": "100GB/s"}
    table = report(tmp_path, REGIONS, others).tables["roofline"].set_index("name")["bound"]
    assert table["stream"] == "memory" and table[["gemm", "chase"]].isna().all()


def test_work_in_an_uncounted_precision_is_not_called_idle(tmp_path):
    assert only_row(report(tmp_path, likwid(sgemm=(1, 0.0001, 5))))["bound"] is None


def test_a_named_bound_holds_for_every_value_within_the_ranges():
    rng = random.Random(2)
    for _ in range(2000):
        memory, compute = (Use(*sorted(rng.uniform(0, 1) for _ in "ab")) for _ in "mc")
        real = {Bound.MEMORY: rng.uniform(*memory), Bound.COMPUTE: rng.uniform(*compute)}
        bound = classify(memory, compute)
        if bound == Bound.NEITHER:
            assert max(real.values()) < 0.5
        elif bound:
            assert real[bound] >= 0.7 or real[bound] == max(real.values()) >= 0.5


def test_ceilings_between_measured_teams_hold_any_saturating_machine():
    rng = random.Random(3)
    for _ in range(200):
        limit, threads = rng.uniform(1, 20), rng.randint(1, 16)
        teams = {n: (min(n, limit),) * 2 for n in (1, 2, 4, 8, 16)}
        low, high = range_at(teams, threads)
        assert low - 1e-9 <= min(threads, limit) <= high + 1e-9
    assert range_at(teams, 17) is None
    assert range_at(teams, math.nan) == (1, teams[16][0])


@pytest.mark.parametrize(
    ("threads", "teams", "bound"),
    [
        (1, [(1, 10, 50, False), (8, 80, 400, False)], "memory"),
        (8, [(1, 10, 50, False), (8, 80, 400, False)], "neither"),
        (16, [(1, 10, 50, False), (8, 80, 400, False)], None),
        # Close together these threads reach 10 GB/s, and spread 40.
        (2, [(2, 10, 100, False), (2, 40, 100, False)], None),
        (8, [(1, 10, 50, False), (8, 10, 100, True)], None),
    ],
)
def test_measured_ceilings_hold_only_for_their_threads(tmp_path, threads, teams, bound):
    folder = measured(tmp_path, *teams)
    run = report(tmp_path, likwid(threads, r=(1, 1, 9)), {}, ceilings_from=folder)
    assert only_row(run)["bound"] == bound


def test_another_processors_ceilings_are_not_used(tmp_path):
    folder = measured(tmp_path, (1, 10, 50, False), processor="Another CPU")
    run = report(tmp_path, likwid(r=(1, 1, 9)), {}, ceilings_from=folder)
    assert only_row(run)["bound"] is None


def test_passes_give_one_point_and_one_time(tmp_path):
    flops = CPU + likwid_region("r", 2, {MFLOPS: [9000]}, "FLOPS_DP")
    row = only_row(report(tmp_path, flops + CPU + likwid_region("r", 2, {BANDWIDTH: [9e4]}, "MEM")))
    assert (row["time_s"], row["calls"], row["flops_per_byte"]) == (2, 10, pytest.approx(0.1))


def test_launches_are_summed_before_they_are_divided(tmp_path):
    row = only_row(report(tmp_path, ncu(("k", counts()), ("k", counts(ns="3,000,000")))))
    assert (row["calls"], row["time_s"], row["bytes_per_s"]) == pytest.approx((2, 4e-3, 2.5e11))
    assert row["bound"] is None


def test_the_configuration_wins_over_the_inputs_ceilings(tmp_path):
    text = ncu(("k", ROOFLINE_SET))
    assert only_row(report(tmp_path, text))["roof_efficiency"] == pytest.approx(0.9)
    row = only_row(report(tmp_path, text, {"gpu-memory": "3TB/s"}))
    assert (row["bound"], row["roof_efficiency"]) == ("neither", pytest.approx(0.3))


@pytest.mark.parametrize(
    ("name", "shares", "bound"),
    [
        ("plain", None, "neither"),
        ("ampere_h16816gemm", None, None),
        ("ampere_h16816gemm", (90, 40), "compute"),
        # Its loads from shared memory keep the multiprocessors busy.
        ("ampere_h16816gemm", (90, 90), None),
    ],
)
def test_uncounted_tensor_work_is_judged_by_the_profilers_shares(tmp_path, name, shares, bound):
    labels = ("Compute (SM) Throughput", "Memory Throughput")
    stated = [(label, "%", share) for label, share in zip(labels, shares or (), strict=False)]
    ceilings = {"gpu-memory": "2TB/s", "gpu-fp32": "20TFLOP/s"}
    assert only_row(report(tmp_path, ncu((name, counts() + stated)), ceilings))["bound"] == bound


def test_perf_stat_weighs_instructions_by_their_width(tmp_path):
    events = {
        "fp_arith_inst_retired.scalar_double": 10**9,
        "fp_arith_inst_retired.128b_packed_double": 10**9,
        "fp_arith_inst_retired.256b_packed_double": 10**9,
        "fp_arith_inst_retired.4_flops": 10**9,
        "uncore_imc/cas_count_read/": 2 * 10**9,
        "uncore_imc/cas_count_write/": 10**9,
    }
    row = only_row(report(tmp_path, stat_text(events)))
    assert (row["flops_per_s"], row["bytes_per_s"], row["bound"]) == (3.5e9, 96e9, "memory")
    masked = {"cpu/fp_arith_inst_retired.128b_packed_double,umask=0x3c/": 5, "cycles": 9}
    assert "roofline" not in report(tmp_path, stat_text(masked)).tables


PRODUCT = {"Input Dims": [[100, 200], [200, 300]], "Input type": ["float", "float"]}


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_an_operator_is_placed_by_its_shapes(tmp_path, device):
    events = [span("aten::mm", 0, 15 if device == "cpu" else 9, cat="cpu_op", args=PRODUCT)]
    if device == "gpu":
        events.append(span("cudaLaunchKernel", 1, 2, cat="cuda_runtime", args={"correlation": 1}))
        events.append(gpu_span("sgemm", 10, 15, correlation=1))
    ceilings = MACHINE | {f"gpu-{name}": rate for name, rate in MACHINE.items()}
    row = only_row(report(tmp_path, trace_text(events), ceilings))
    assert row["flops_per_s"] == pytest.approx(2 * 100 * 200 * 300 / 15e-6)
    assert row["bytes_per_s"] == pytest.approx(4 * (20_000 + 60_000 + 30_000) / 15e-6)
    assert (row["device"], row["bytes_derived"], row["bound"]) == (device, True, "compute")


def test_nested_operators_count_once_and_stated_flops_have_no_bytes(tmp_path):
    outer = span("aten::linear", 0, 20, cat="cpu_op", args={"flops": 1000})
    events = [outer, span("aten::mm", 1, 15, cat="cpu_op", args=PRODUCT)]
    row = only_row(report(tmp_path, trace_text(events)))
    assert (row["flops_per_s"], row["bytes_per_s"]) == (pytest.approx(5e7), None)


@pytest.mark.parametrize("ceilings", [{"memory": "200"}, {"fp64": "9GB/s"}, {"dram": "9GB/s"}])
def test_a_ceiling_needs_a_known_name_and_its_unit(tmp_path, ceilings):
    with pytest.raises(InputError, match=f"--ceiling {next(iter(ceilings))}"):
        load_one(tmp_path, REGIONS, ceilings=ceilings)


@pytest.mark.slow
def test_a_redacted_bundle_keeps_the_configured_bounds(cli, tmp_path):
    write_file(tmp_path / "in.txt", REGIONS.replace("chase", "/home/ann/secret/chase.c"))
    config = '[ceiling]\nmemory = "1GB/s"\nfp64 = "500GFLOP/s"\n'
    entry = '[[run]]\npath = "in.txt"\nceilings = { memory = "100GB/s" }\n'
    write_file(tmp_path / "reportgen.toml", config + entry)
    assert cli("build", "in.txt", "--redact", "--bundle", "b.zip", "-o", "a.html").returncode == 0
    table = analysed(reportgen.load(tmp_path / "b.zip")[0]).tables["roofline"]
    assert table["bound"].tolist() == ["memory", "compute", "neither", "above its roof"]
    page = (tmp_path / "a.html").read_text()
    assert "ann/secret" not in page + table.to_csv()
    assert "How much of each ceiling stream uses." in page
    assert "fp64 500 GFLOP/s" in page and "<title>stream</title>" in page


@pytest.mark.parametrize(
    ("budget", "holds"),
    [
        ("roofline[gemm].flops_per_s>390GFLOP/s", True),
        ("roofline[gemm].roof_efficiency>85%", False),
        ("counted_regions[stream].bytes<400GB", True),
    ],
)
def test_budgets_name_regions(tmp_path, budget, holds):
    run = load_one(tmp_path, REGIONS, ceilings=MACHINE)
    assert reportgen.analyse([run], budgets=[budget]).outcome == ("passed" if holds else "failed")


@pytest.mark.slow
@pytest.mark.parametrize(("seconds", "outcome"), [(4, "passed"), (6, "failed")])
def test_a_slower_region_fails_a_comparison(tmp_path, seconds, outcome):
    def side(name, time):
        texts = (
            likwid(a=(time + n / 100, 36 / time, 360 / time), b=(3, 400, 10)) for n in range(3)
        )
        files = (write_file(tmp_path / name / f"{n}.txt", text) for n, text in enumerate(texts))
        return reportgen.load(*files, ceilings=MACHINE)

    result = reportgen.compare(side("old", 4), side("new", seconds))
    assert result.outcome == outcome
    rows = result.tables["comparison"].set_index(["scope", "metric", "name"])
    assert rows["candidate"]["roofline", "flops_per_s", "a"] == pytest.approx(36e9 / seconds)
