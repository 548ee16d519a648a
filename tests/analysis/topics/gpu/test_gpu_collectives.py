"""Collectives of GPU jobs: their kinds, bandwidth, stragglers, and the clocks that they correct."""

import re

import numpy as np
import pytest
from builders import EXAMPLES, US, analysed, gpu_span, messages, rows, span
from gpu_builders import (
    ALLREDUCE,
    described,
    findings_of,
    job_of,
    job_report,
    launched,
    on_clock,
    training,
)

import reportgen
from reportgen.model.ccl.kinds import collective_signature

FINDINGS = ("straggler", "exposed_communication")
SLOW_THIRD = [(1000 + 7 * step, 1000 + 7 * step, 1600 + 7 * step) for step in range(10)]


@pytest.mark.parametrize(
    ("name", "operation", "datatype"),
    [
        (ALLREDUCE, "allreduce", "float32"),
        ("ncclKernel_AllReduce_RING_LL_Sum_float(ncclWorkElem)", "allreduce", "float32"),
        ("ncclKernel_ReduceScatter_RING_LL_Sum___nv_bfloat16(x)", "reduce-scatter", "bfloat16"),
        ("ncclDevKernel_Reduce_Sum_bf16_RING_LL", "reduce", "bfloat16"),
        ("pcclKernel_AllReduce_RING_LL_Sum_int64_t", "allreduce", "int64"),
        ("ncclKernel_AllGather_RING_LL_Sum_int8_t(x)", "allgather", None),
        ("ncclDevKernel_SendRecv(ncclDevKernelArgsStorage<4096ul>)", "sendrecv", None),
        ("rccl_main_kernel(ncclDevComm*)", "unknown", None),
    ],
)
def test_names_tell_what_they_can(name, operation, datatype):
    assert collective_signature([name], {}, None)[:3] == (operation, datatype, None)


@pytest.mark.parametrize("odd", [None, -1, 1.5, "x", [], [[]], [["a"]], [[2**60] * 3], {}, True])
def test_odd_arguments_give_no_size(odd):
    keys = ("In msg nelems", "Out msg nelems", "Group size", "Input Dims", "Collective name")
    assert (
        collective_signature([ALLREDUCE], dict.fromkeys(keys, odd) | {"dtype": "Float"}, None).bytes
        is None
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "out", "size", "factor"),
    [
        ("allreduce", 1000, 4000, 2 * 3 / 4),
        ("_allgather_base", 4000, 16000, 3 / 4),
        ("_reduce_scatter_base", 250, 4000, 3 / 4),
        ("all_to_allv", 1000, 4000, 3 / 4),
        ("broadcast", 1000, 4000, 1),
    ],
)
def test_bus_bandwidth(tmp_path, name, out, size, factor):
    arguments = described(name, 1000, 4, **{"Out msg nelems": out})
    events = [gpu_span("ncclDevKernel_Generic", t, d, **arguments) for t, d in ((0, 10), (50, 30))]
    columns = ("message_bytes", "bus_bytes_per_s", "max_bus_bytes_per_s")
    (found,) = rows(job_report(tmp_path, events), "collective_sizes", *columns)
    assert found == pytest.approx((size, size * factor / (20 * US), size * factor / (10 * US)))


def test_the_launching_call_describes_a_bare_kernel(tmp_path):
    inputs = {"Input Dims": [[10, 30]], "Input type": ["c10::Half"]}
    events = [span("nccl:all_to_all", 0, 5, args=inputs), *launched("ncclKernel_SendRecv", 1, 9, 6)]
    columns = ("operation", "datatype", "message_bytes", "bus_bytes_per_s")
    assert rows(job_report(tmp_path, events), "collective_sizes", *columns) == [
        ("alltoall", "float16", 600, None)
    ]


def assert_third_rank_is_late(report, steps=10):
    waits = np.array(rows(report, "collective_ranks", "wait_s", "late_s")) / US / steps
    assert waits == pytest.approx(np.array([(600, 0), (600, 0), (0, 600)]), abs=3)
    found = findings_of(report, *FINDINGS)
    assert list(found) == ["straggler"]
    assert found["straggler"]["place"].startswith("rank 2")
    assert found["straggler"]["gain_s"] == pytest.approx(steps * 600 * US, rel=0.01)


def test_a_straggler_is_one_finding(tmp_path):
    run = job_of(tmp_path, training(SLOW_THIRD))
    report = analysed(run)
    assert_third_rank_is_late(report)
    assert "computes for 6.00 ms more" in findings_of(report, "straggler")["straggler"]["measured"]
    assert "clocks" not in messages(run)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("offset", "hosts", "bare"),
    [(-50_000, "", False), (300, "aab", True), (4000, "aaa", False), (4000, "abc", True)],
)
def test_clocks_are_corrected_first(tmp_path, offset, hosts, bare):
    *ranks, last = training(SLOW_THIRD, bare=bare)
    run = job_of(tmp_path, [*ranks, on_clock(last, offset)], hosts)
    assert re.search(r"disagreed by up to (50.0 ms|300 µs|4.00 ms)", messages(run))
    assert_third_rank_is_late(analysed(run))
    assert run.elapsed_s == pytest.approx(sum(max(step) + 110 for step in SLOW_THIRD) * US)


def test_a_drifting_clock_is_corrected(tmp_path):
    first, second = training([(1e6, 1e6)] * 12)
    run = job_of(tmp_path, [first, on_clock(second, 700, 1.0002)])
    assert "drift" in messages(run)
    assert analysed(run).tables["collective_ranks"]["wait_s"].max() < 50 * US


@pytest.mark.slow
def test_a_bundle_is_not_corrected_again(tmp_path):
    first, second = training([(1000, 1000)] * 4)
    run = job_of(tmp_path, [first, on_clock(second, 9000)])
    reportgen.write(reportgen.analyse([run]), bundle=tmp_path / "job.zip")
    (again,) = reportgen.load(tmp_path / "job.zip")
    assert again["spans"]["start"] == run["spans"]["start"]
    assert messages(again).count("disagreed") == 1


def test_unrelated_groups_are_neither_shifted_nor_matched(tmp_path):
    lengths = np.random.default_rng(1).uniform(1000, 9000, (2, 20, 1))
    run = job_of(tmp_path, [training(own.tolist(), bare=True)[0] for own in lengths])
    assert "clocks" not in messages(run)
    assert "collective_ranks" not in analysed(run).tables


def test_pipeline_stages_on_one_host_keep_their_times(tmp_path):
    first, second = training([(1000, 1000)] * 6, bare=True)
    assert "clocks" not in messages(job_of(tmp_path, [first, on_clock(second, 500)], "aa"))


@pytest.mark.slow
@pytest.mark.parametrize("offset", [0, 30_000])
def test_a_recording_that_begins_a_step_later_still_matches(tmp_path, offset):
    *ranks, last = training([(1000 + n * n, 1000 + n * n, 1600 + n * n) for n in range(10)])
    report = job_report(tmp_path, *ranks, on_clock(last[5:], offset))
    assert_third_rank_is_late(report, steps=9)


def test_recordings_that_are_a_step_apart_are_not_taken_for_clocks(tmp_path):
    first, second = training([(1000, 1000)] * 10)
    assert "clocks" not in messages(job_of(tmp_path, [first[:-5], second[5:]]))


def test_healthy_ranks_raise_nothing(tmp_path):
    assert not findings_of(job_report(tmp_path, *training([(2000, 2010)] * 6)), *FINDINGS)


def test_ranks_that_take_turns_are_no_straggler(tmp_path):
    report = job_report(tmp_path, *training([(1000, 2000), (2000, 1000)] * 3))
    (found,) = findings_of(report, *FINDINGS).values()
    assert "arrive late account for 3.00 ms" in found["measured"]


def test_exposed_communication_can_hide_only_behind_compute(tmp_path):
    report = job_report(tmp_path, *training([(300, 300)] * 5, transfer=700))
    (found,) = findings_of(report, *FINDINGS).values()
    assert (found["id"], found["gain_s"]) == ("exposed_communication", pytest.approx(1500 * US))


@pytest.mark.slow
def test_the_straggler_in_the_cpu_example_is_the_first_finding():
    first = analysed(*reportgen.load(EXAMPLES / "pytorch" / "cpu")).tables["findings"].iloc[0]
    assert (first["id"], first["place"]) == ("straggler", "rank 1")


def test_a_lost_call_does_not_hide_a_clock(tmp_path):
    *ranks, last = training(SLOW_THIRD)
    lost = [one for one in last if one["name"] == ALLREDUCE][4]
    report = job_report(tmp_path, *ranks, on_clock([e for e in last if e is not lost], 30_000))
    assert_third_rank_is_late(report, steps=9)
