import random

import numpy as np
import pytest
from builders import analysed, load_one, messages, report_of, rows, write_file
from counter_builders import KUNPENG, slots, stat_intervals, stat_text, two_phases, with_span_counts
from hpc_builders import Trace, ns

import reportgen
from reportgen.analysis.topics.counters import event_sets, over_time

approx = pytest.approx


def of(folder, counts, **options):
    return report_of(folder, stat_text(counts, **options))


def shares(report):
    return dict(rows(report, "topdown", "name", "share"))


def found(report):
    return dict(rows(report, "findings", "id", "gain_s"))


def test_kunpeng(tmp_path):
    uncore = {"hisi_sccl1_ddrc0/flux_rd/": 100, "hisi_sccl3_ddrc0/flux_rd/": 300}
    uncore |= {"hisi_sccl1_ddrc0/flux_wr/": 50}
    uncore |= {"hisi_sccl1_hha2/rx_ops_num/": 50, "hisi_sccl1_hha2/rx_outer/": 5}
    report = of(tmp_path, KUNPENG | uncore)
    assert shares(report) == approx(
        {"retiring": 0.3, "bad_speculation": 0.05, "frontend": 0.1, "backend": 0.55}
        | {"memory": 0.4, "core": 0.15, "l1": 0.1, "l2": 0.05, "l3_dram": 0.2}
    )
    keys = "dram_read_bytes_per_s dram_write_bytes_per_s cross_socket_share simd_share cpi"
    assert [report.summary[key] for key in keys.split()] == approx([6400, 800, 0.1, 0.2, 1 / 1.2])
    assert set(rows(report, "topdown_tree", "formulas", "is_guess")) == {("Kunpeng 920", False)}


def test_raw_codes_are_a_guess_and_need_company(tmp_path):
    report = of(tmp_path, {"r0011": 1000, "r0008": 2000, "r7004": 300, "r7005": 100})
    assert shares(report) == approx({"retiring": 0.5, "memory": 0.4})
    assert report.tables["topdown_tree"]["is_guess"].all()
    assert of(tmp_path, {"r0011": 1000, "instructions": 5}).summary["cpi"] is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stalls", "core", "expected"),
    [
        # Slots 8,000, used 0.5, retired 0.9 of those, and a mispredict in 100 cycles.
        ((4000, 1000, 3000, 4000), "V2", (0.45, 0.09, 0.115, 0.345)),
        ((2500, 1000, 1500, 2500), "N2", (0.45, 0.09, 0.19, 0.27)),
        ((3500, 2000, 1500, 2500), "N2 before r0p3", (0.45, 0.09, 0.19, 0.27)),
    ],
)
def test_neoverse_is_told_by_its_width(tmp_path, stalls, core, expected):
    names = ("stall_slot", "stall_slot_frontend", "stall_slot_backend", "op_spec")
    counts = dict(zip(names, stalls, strict=True))
    counts |= {"cpu_cycles": 1000, "op_retired": stalls[3] * 9 // 10, "br_mis_pred": 10}
    report = of(tmp_path, counts)
    assert tuple(shares(report).values()) == approx(expected)
    assert set(report.tables["topdown_tree"]["formulas"]) == {f"Arm Neoverse {core}"}


def test_skylake(tmp_path):
    counts = {"CPU_CLK_UNHALTED.THREAD": 1000, "UOPS_RETIRED.RETIRE_SLOTS": 2000}
    counts |= {"UOPS_ISSUED.ANY": 2200, "INT_MISC.RECOVERY_CYCLES": 50}
    counts |= {"IDQ_UOPS_NOT_DELIVERED.CORE": 400, "EXE_ACTIVITY.BOUND_ON_STORES": 50}
    counts |= {"EXE_ACTIVITY.1_PORTS_UTIL": 100, "EXE_ACTIVITY.2_PORTS_UTIL": 100}
    stalls = {"TOTAL": 400, "MEM_ANY": 250, "L1D_MISS": 200, "L2_MISS": 120}
    counts |= {f"CYCLE_ACTIVITY.STALLS_{name}": value for name, value in stalls.items()}
    assert shares(of(tmp_path, counts)) == approx(
        {"retiring": 0.5, "bad_speculation": 0.1, "frontend": 0.1, "backend": 0.3}
        | {"memory": 0.15, "core": 0.15, "l1": 0.05, "l2": 0.08, "l3_dram": 0.12}
    )


def test_core_types_stay_apart(tmp_path):
    counts = {"cpu_core/cycles/": 100, "cpu_core/instructions/": 200}
    counts |= {"cpu_atom/cycles/": 300, "cpu_atom/instructions/": 100}
    assert of(tmp_path, counts).summary["cpi"] == 0.5
    assert of(tmp_path, counts | {"cpu_atom/cycles/": 3000}).summary["cpi"] == 30


@pytest.mark.slow
@pytest.mark.parametrize(
    "cycles",
    [
        {"cycles": 600, "cycles:u": 400, "cpu-cycles": 600},
        {"cycles:u": 400, "cycles:k": 200},
        {"cpu/cycles/": 600, "cpu/cycles,cmask=1/": 5, "ref-cycles": 7},
    ],
)
def test_no_event_counts_twice(tmp_path, cycles):
    assert of(tmp_path, cycles | {"instructions": 300}).summary["cpi"] == 2


def test_misses_bandwidth_and_mix(tmp_path):
    counts = {"instructions": 10_000, "branches": 2000, "branch-misses": 100}
    counts |= {"LLC-loads": 50, "LLC-load-misses": 0, "uncore_imc_0/cas_count_read/": "1.00 MiB"}
    counts |= {"uncore_imc_1/cas_count_read/": "3.00 MiB", "UNC_M_CAS_COUNT.WR": 10}
    report = of(tmp_path, counts)
    assert rows(report, "misses", "name", "miss_share", "misses_per_1000_instructions") == [
        ("branch", 0.05, 10),
        ("l3", 0, 0),
    ]
    assert rows(report, "instruction_mix", "name", "share") == [("branch", 0.2)]
    assert report.summary["dram_read_bytes_per_s"] == 2 * 2**20
    assert report.summary["dram_write_bytes_per_s"] == 320
    assert report.summary["cache_miss_share"] is None


def test_only_a_programs_clock_is_cpu_time(tmp_path):
    clock = {"task-clock": "500.00 msec"}
    assert of(tmp_path, clock).summary["cpu_time_s"] == 0.5
    assert of(tmp_path, clock, command="system wide").summary["cpu_time_s"] is None


SCALAR = {"instructions": 1000, "fp_arith_inst_retired.scalar_double": 400}
PACKED = "fp_arith_inst_retired.256b_packed_double"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        (slots(70, 5, 10, 15, mem_bound=10) | SCALAR | {PACKED: 400}, {}),
        (slots(20, 5, 5, 70, mem_bound=60), {"memory_bound": 0.6}),
        (slots(20, 5, 5, 70), {"backend_bound": 0.7}),
        (slots(20, 5, 5, 70) | {"task-clock": "1000.00 msec"}, {"backend_bound": 0.35}),
        (slots(30, 20, 40, 10), {"frontend_bound": 0.4, "speculation_bound": 0.2}),
        (SCALAR | {PACKED: 10}, {"little_vectorisation": 0.6}),
        ({"node-loads": 10**8, "node-load-misses": 10**8}, {"cross_socket_traffic": None}),
        ({"node-loads": 10, "node-load-misses": 10}, {}),
    ],
)
def test_findings(tmp_path, counts, expected):
    assert found(of(tmp_path, counts)) == approx(expected)


@pytest.mark.slow
def test_functions_and_modules(tmp_path):
    report = report_of(tmp_path, two_phases())
    columns = ("instructions", "cpi", "backend_share")
    assert set(rows(report, "function_counters", "name", *columns)) == {
        ("fast", 20_000, 0.5, 0.1),
        ("slow", 2500, 4, 0.8),
    }
    assert dict(rows(report, "module_counters", "module", "cpi")) == {"app": 0.5, "libm.so": 4}
    assert report.summary["cpi"] == approx(20_000 / 22_500)


@pytest.mark.slow
def test_parallel_regions():
    trace = Trace(0)
    trace.call(0, "main", 0, 100)
    trace.parallel(0, "loop@a.c:3", 20, 80, [(20, 80), (20, 80)])
    for thread in (0, 1):
        trace.call(0, "kernel", 20, 80, thread)
    report = analysed(with_span_counts(trace, {"main": (10, 20), "kernel": (300, 100)}))
    assert rows(report, "region_counters", "name", "cycles", "cpi") == [
        ("loop@a.c:3", 600, 3),
        ("[serial]", 10, 0.5),
    ]


def test_a_spans_count_lies_in_its_own_time():
    trace = Trace(0)
    trace.call(0, "main", 0, 100)
    trace.call(0, "inner", 20, 70)
    run = analysed(with_span_counts(trace, {"main": (500, 50), "inner": (100, 0)})).analysis
    edges = np.array([0, ns(10), ns(45), ns(70), ns(100)], float)
    sums = over_time.profile_sums(run, event_sets.profiled_event_sets(run)[0], edges)
    assert sums["cycles"].tolist() == approx([100, 150, 50, 300])
    assert sums["instructions"].tolist() == approx([10, 10, 0, 30])


def test_stated_shares_of_regions_weigh_as_their_time():
    trace = Trace(0)
    trace.call(0, "main", 0, 100)
    trace.call(0, "inner", 0, 75)
    for region, share in (("main", 0.2), ("main/inner", 0.6)):
        trace.builder.state("topdown.backend_bound", share, region=region)
    report = analysed(trace.run())
    assert shares(report) == approx({"backend": 0.5})
    assert dict(rows(report, "function_counters", "name", "backend_share")) == approx(
        {"main": 0.2, "inner": 0.6}
    )


@pytest.mark.slow
def test_windows_part_the_counts(tmp_path):
    chance = random.Random(3)
    counts = [chance.randrange(1, 10**6) for _ in range(6)]
    text = stat_intervals(*({"cycles": count} for count in counts))
    for cut in (2, *(chance.randrange(1, 600) / 100 for _ in range(3))):
        expected = sum(counts[: int(cut)]) + counts[int(cut)] * (cut % 1)
        parts = [report_of(tmp_path, text, window=w) for w in (f"0s:{cut}s", f"{cut}s:6s")]
        assert [part.summary["cycles"] for part in parts] == approx(
            [expected, sum(counts) - expected]
        )


def merged(folder, *texts, **options):
    paths = [write_file(folder / f"file{n}", text) for n, text in enumerate(texts)]
    return reportgen.load(*paths, merge=True, **options)[0]


@pytest.mark.slow
@pytest.mark.parametrize("start", [1.0, 5000.0])
def test_intervals_start_with_the_profile_that_they_are_merged_with(tmp_path, start):
    counts = {"cycles": 300, "instructions": 100}
    run = merged(tmp_path, two_phases(start), stat_intervals(counts, counts, length=0.01))
    report = analysed(run)
    assert (report.summary["elapsed_s"], report.summary["cpi"]) == (0.02, 3)
    assert rows(report, "interval_counters", "start_s", "cpi") == [
        (0, approx(3)),
        (0.01, approx(3)),
    ]
    assert dict(rows(report, "function_counters", "name", "cpi")) == {"fast": 0.5, "slow": 4}


@pytest.mark.slow
def test_totals_keep_their_own_time_in_a_window(tmp_path):
    run = merged(tmp_path, two_phases(), stat_text({"flux_rd": 10}), window="0%:50%")
    assert analysed(run).summary["dram_read_bytes_per_s"] == 160
    assert "those of the whole run" in messages(run)


@pytest.mark.slow
def test_counted_cpu_time_stands_for_a_profile_unless_that_is_cut(tmp_path):
    texts = two_phases(), stat_text({"task-clock": "18.00 msec"})
    runs = (merged(tmp_path, *texts, window=window) for window in (None, "0%:50%"))
    assert [analysed(run).summary["cpu_time_s"] for run in runs] == [approx(0.018), None]


@pytest.mark.slow
def test_ranks_add_up_and_passes_do_not(tmp_path):
    first = stat_text({"cycles": 100, "instructions": 50})
    ranks = analysed(merged(tmp_path, first, stat_text({"cycles": 300, "instructions": 50})))
    passes = analysed(merged(tmp_path, first, stat_text({"cycles": 300, "branches": 5})))
    assert [(one.summary["cycles"], one.summary["cpi"]) for one in (ranks, passes)] == [
        (400, 4),
        (200, 4),
    ]


@pytest.mark.slow
def test_comparison_budgets_and_bundle(tmp_path):
    before, after = (
        load_one(tmp_path / str(n), stat_intervals(*[{"cycles": n} | slots(90 - n, 5, 5, n)] * 2))
        for n in (20, 60)
    )
    changes = reportgen.compare([before], [after]).tables["comparison"]
    changes = changes.drop_duplicates(["scope", "name"]).set_index(["scope", "name"])
    assert changes.loc[("counter", "cycles"), "change"] == approx(2)
    assert changes.loc[("topdown", "backend"), "verdict"] == "regressed"
    for budget in ("counters[cycles] < 100", "topdown[backend] < 50%"):
        verdicts = [reportgen.analyse([run], budgets=[budget]).passed for run in (before, after)]
        assert verdicts == [True, False]
    reportgen.write(reportgen.analyse([after]), bundle=tmp_path / "run.zip")
    assert shares(analysed(reportgen.load(tmp_path / "run.zip")[0]))["backend"] == approx(0.6)
