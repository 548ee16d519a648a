import random

import pytest
from builders import load_one, messages, write_file
from roofline_builders import (
    BANDWIDTH,
    CPU,
    INSTRUCTIONS,
    MFLOPS,
    ROOFLINE_SET,
    counts,
    likwid,
    likwid_region,
    ncu,
    ncu_raw,
    quoted,
)

import reportgen
from reportgen import InputError

TWO_THREADS = {MFLOPS: [1000, 1500], "AVX DP [MFLOP/s]": [900, 900], BANDWIDTH: [8000, 0]}


def stored(run, *columns):
    return [tuple(row[name] for name in columns) for row in run["throughputs"].to_pylist()]


@pytest.mark.parametrize("csv", [False, True])
def test_threads_add_up_without_parts_and_statistics(tmp_path, csv):
    regions = (likwid_region(name, 2, TWO_THREADS, csv=csv) for name in ("a, b", "c"))
    run = load_one(tmp_path, "| the program's | table |\n" + "done | 1 | 2\n".join(regions))
    columns = ("name", "calls", "seconds", "threads", "fp64", "memory", "fp32")
    assert stored(run, *columns) == [(name, 10, 2, 2, 2.5e9, 8e9, None) for name in ("a, b", "c")]
    assert (run.format, run.elapsed_s, messages(run)) == ("likwid", None, "")


def test_without_markers_the_program_is_one_region(tmp_path):
    run = load_one(tmp_path, CPU + "output\n" * 20_000 + likwid_region("", 3, TWO_THREADS))
    assert (stored(run, "name", "fp64"), run.elapsed_s) == ([("whole program", 2.5e9)], 3)


@pytest.mark.parametrize(
    ("row", "group", "event", "column"),
    [
        ("MFLOP/s", "MEM_SP", "E", "fp32"),
        ("SP [MFLOP/s]", "FLOPS_SP", "E", "fp32"),
        ("MFLOP/s", "MINE", "E", "flops"),
        (MFLOPS, "FLOPS_DP", "RETIRED_SSE_AVX_FLOPS_ALL", "flops"),
    ],
)
def test_the_precision_is_that_which_was_counted(tmp_path, row, group, event, column):
    run = load_one(tmp_path, likwid_region("r", 1, {row: [5]}, group, event))
    assert stored(run, column, "fp64", "memory") == [(5e6, None, None)]


def test_a_bandwidth_of_zero_or_nan_was_not_measured(tmp_path):
    run = load_one(tmp_path, likwid_region("r", 1, {MFLOPS: ["nan", "-"], BANDWIDTH: [0, 0]}))
    assert stored(run, "fp64", "memory") == [(None, None)]
    assert "exactly 0" in messages(run)


def test_repeated_executions_are_runs_and_other_groups_are_passes(tmp_path):
    flops = CPU + likwid_region("r", 1, {MFLOPS: [5]}, "FLOPS_DP")
    memory = CPU + likwid_region("r", 1, {BANDWIDTH: [7]}, "MEM")
    runs = reportgen.load(write_file(tmp_path / "loop.txt", (flops + memory) * 2))
    assert [stored(run, "fp64", "memory") for run in runs] == [[(5e6, None), (None, 7e6)]] * 2


@pytest.mark.parametrize(
    ("text", "column", "right"),
    [(likwid(2, a=(1, 12.5, 37.5)), "memory", 37.5e9), (ncu(("k", counts())), "memory", 5e11)],
    ids=["likwid", "ncu"],
)
def test_a_cut_file_never_gives_a_wrong_rate(tmp_path, text, column, right):
    for end in random.Random(1).sample(range(len(text) // 3, len(text)), 25):
        try:
            run = reportgen.load(write_file(tmp_path / "cut", text[:end]))[0]
        except InputError:
            continue
        assert stored(run, column) in ([], [(None,)], [(pytest.approx(right),)])


@pytest.mark.parametrize("page", [ncu, ncu_raw])
def test_the_roofline_set_gives_rates_and_ceilings(tmp_path, page):
    run = load_one(tmp_path, page(("k<1, 2>(int)", ROOFLINE_SET)))
    columns = ("seconds", "memory", "peak_memory", "fp32", "peak_fp32")
    assert stored(run, *columns) == [pytest.approx((2e-3, 9e11, 1e12, 825e9, 12_288e9))]
    assert stored(run, "name", "fp64", "is_partial") == [("k<1, 2>(int)", None, False)]


def test_the_details_page_names_metrics_by_their_labels(tmp_path):
    metrics = [
        ("Duration", "us", "10.00"),
        ("SM Frequency", "Ghz", "2.00"),
        ("Memory Throughput", "%", "40.00"),
        ("Memory Throughput", "Gbyte/s", "300.00"),
        ("DRAM Throughput", "%", "30.00"),
        ("Theoretical Predicated-On FFMA Operations", "inst", "1,000"),
        ("Predicated-On FFMA Operations Per Cycle", "inst", "100"),
        ("Function Cache Configuration", "", "CachePreferNone"),
    ]
    run = load_one(tmp_path, ncu(("k", metrics)))
    columns = ("memory", "memory_system_share", "memory_share", "fp32", "peak_fp32")
    assert stored(run, *columns) == [pytest.approx((3e11, 0.4, 0.3, 2e11, 2e12))]
    assert stored(run, "is_partial") == [(True,)]


@pytest.mark.parametrize(
    ("value", "unit", "seconds"),
    [
        ("292,928", "ns", 292_928e-9),
        ("292.928", "nsecond", 292_928e-9),
        ("1.292.928,50", "ns", 1_292_928.5e-9),
        ("1\u202f292\u202f928", "ns", 1_292_928e-9),
        ("12,92,928", "ns", 1_292_928e-9),
        ("65,77", "usecond", 65.77e-6),
        ("1.024", "msecond", 1.024e-3),
        ("2.5E+05", "ns", 2.5e-4),
    ],
)
def test_numbers_follow_the_locale(tmp_path, value, unit, seconds):
    run = load_one(tmp_path, ncu(("k", [("gpu__time_duration.sum", unit, value)])))
    assert stored(run, "seconds") == [(pytest.approx(seconds),)]


def test_a_summary_stands_for_all_its_invocations(tmp_path):
    heading = ("Kernel Name", "Invocations", "Metric Name", "Metric Unit", "Maximum", "Average")
    rows = (("k", "1,200", name, unit, 9, value) for name, unit, value in counts())
    run = load_one(tmp_path, quoted(heading, *rows))
    assert stored(run, "calls", "seconds", "fp32") == [pytest.approx((1200, 1.2, 2e12))]


@pytest.mark.parametrize(("tensor", "is_used"), [(100, False), (5000, True)])
def test_constants_loaded_in_the_tensor_pipe_are_no_tensor_work(tmp_path, tensor, is_used):
    more = [
        ("sm__inst_executed_pipe_tensor.sum", "inst", tensor),
        (INSTRUCTIONS.format("hfma"), "inst", 3200),
    ]
    run = load_one(tmp_path, ncu(("k", counts() + more)))
    assert stored(run, "uses_tensor_cores") == [(is_used,)]


def test_what_is_missing_or_damaged_is_not_zero(tmp_path):
    run = load_one(tmp_path, ncu(("a", counts(traffic="n/a")), ("b", counts(traffic="lots"))))
    assert stored(run, "memory") == [(None,), (None,)]
    assert "no number" in messages(run, repairs=True)
    with pytest.raises(InputError, match=r"add gpu__time_duration\.sum"):
        load_one(tmp_path, ncu(("k", counts()[1:])))


def test_a_spreadsheet_may_reorder_and_requote_the_columns(tmp_path):
    rows = (f"{value};{unit};{name};k\n" for name, unit, value in counts())
    run = load_one(
        tmp_path, "Metric Value; Metric Unit; Metric Name; Kernel Name\n" + "".join(rows)
    )
    assert stored(run, "name", "memory", "fp32") == [
        ("k", pytest.approx(5e11), pytest.approx(2e12))
    ]
