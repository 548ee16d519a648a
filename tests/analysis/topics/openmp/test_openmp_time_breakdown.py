"""OpenMP regions and segments, against worked examples and identities."""

import random

import pytest
from builders import analysed, load_one, perf_thread, rows
from openmp_builders import BARRIER, REGION, Teams, profile_run, uneven_run

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.openmp.results import tables
from reportgen.analysis.topics.openmp.totals import process_times, team_sizes, team_usage
from reportgen.model.builder import RunBuilder
from reportgen.model.schema import StatedKey
from reportgen.sections import sections_of


def in_ms(table, *columns):
    """Rows with seconds as milliseconds, and None for what was not recorded."""
    scaled = table[list(columns)].apply(
        lambda c: (c * 1000).round(6) if c.name.endswith("_s") else c
    )
    return [tuple(row) for row in scaled.astype(object).where(scaled.notna(), None).to_numpy()]


def regions(run, *columns, table="omp_regions"):
    return in_ms(tables(RunAnalysis(run))[table], *columns)


@pytest.mark.slow
def test_uneven_work():
    run = uneven_run()
    assert regions(run, "name", "count", "elapsed_s", "imbalance_s", "gain_s", "scheduling_s") == [
        (REGION, 1, 80, 30, 30, None)
    ]
    assert regions(run, "imbalance_share", "cpu_utilisation")[0] == pytest.approx((0.375, 0.625))
    assert regions(run, "name", "elapsed_s", table="omp_segments") == [(BARRIER, 80)]
    columns = "team_size", "time_s", "serial_s", "effective_s", "barrier_s", "idle_s"
    assert in_ms(process_times(RunAnalysis(run)), *columns) == [(4, 100, 20, 200, 120, 60)]
    assert team_sizes(RunAnalysis(run)) == [4]
    assert team_usage(RunAnalysis(run)).tolist() == pytest.approx([0, 0.04, 0.02, 0.02, 0.02])
    assert regions(run, "region", "name", "self_s", "spin_s", table="omp_region_functions") == [
        (REGION, "solve", 200, 0),
        (REGION, BARRIER, 120, 120),
        ("[serial]", "main", 20, 0),
    ]


def test_a_lock_held_in_turn():
    trace = Teams(0)
    trace.queue(0, threads=4, hold=10)
    assert regions(trace.run(), "elapsed_s", "lock_s", "imbalance_s", "gain_s") == [
        (40, 15, 15, 30)
    ]


@pytest.mark.slow
def test_a_critical_section_recorded_whole_and_a_region_without_barriers():
    trace = Teams(0)
    trace.parallel(0, "OpenMP Parallel", 0, 40, [(0, 10 * n) for n in (1, 2, 3, 4)])
    for thread in range(4):
        trace.call(0, "OpenMP critical", 0, 10 * (thread + 1), thread)
    run = trace.run()
    assert regions(run, "lock_s", "imbalance_s") == [(15, 15)]
    assert regions(run, "name", "elapsed_s", table="omp_segments") == [("join", 40)]


def test_tasks_in_a_barrier_are_work_and_a_late_leave_is_clipped():
    trace = Teams(0)
    trace.parallel(0, REGION, 0, 50, [(0, 50), (10, 90)])
    trace.call(0, "!$omp create task @a.c:3", 0, 4)
    trace.call(0, BARRIER, 50, 50)
    trace.call(0, BARRIER, 10, 90, thread=1)
    trace.call(0, "!$omp task @a.c:3", 12, 42, thread=1)
    columns = "imbalance_s", "creation_s", "tasking_s", "effective_s"
    assert regions(trace.run(), *columns) == [(5, 5, 2, 76)]


@pytest.mark.slow
def test_a_nested_region_has_its_own_row_and_is_not_counted_twice():
    trace, inner = Teams(0), "!$omp parallel @a.c:4"
    trace.parallel(0, REGION, 0, 40, [(0, 40)])
    trace.call(0, REGION, 0, 40)
    trace.loop(10, [10, 20], name=inner, barrier="!$omp implicit barrier @a.c:5")
    trace.rows["regions"][-1]["level"] = 1
    run = trace.run()
    assert regions(run, "level", "elapsed_s", "imbalance_s") == [(1, 20, 5), (0, 40, 0)]
    assert in_ms(process_times(RunAnalysis(run)), "parallel_s") == [(40,)]


def test_regions_of_one_name_are_told_apart_by_their_content():
    trace, names = Teams(0), {"name": "OpenMP Parallel", "barrier": "OpenMP implicit barrier"}
    for start in (0, 20, 40):
        trace.loop(start, [10, 20], **names)
    trace.call(0, "OpenMP Set Lock", 41, 43, thread=1)
    assert regions(trace.run(), "name", "count") == [
        ("OpenMP Parallel (plain)", 2),
        ("OpenMP Parallel (lock)", 1),
    ]


@pytest.mark.slow
def test_ranks_are_summed_and_other_threads_do_not_count():
    trace = Teams(2)
    trace.loop(0, [10, 20], rank=0)
    trace.loop(0, [20, 40], rank=1)
    trace.call(1, "progress", 0, 40, thread=7)
    run = trace.run()
    assert regions(run, "count", "elapsed_s", "imbalance_s", "team_size") == [(2, 60, 15, 2)]
    assert in_ms(process_times(RunAnalysis(run)), "team_size", "barrier_s") == [(2, 10), (2, 20)]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_identities_hold_for_random_traces(seed):
    chance, trace = random.Random(seed), Teams(2)
    elapsed = waited = 0
    for rank in range(2):
        now = 0
        for _ in range(6):
            fork, size, kind = (
                now + chance.randint(0, 5),
                chance.randint(1, 4),
                chance.randint(1, 3),
            )
            starts = ready = [fork + chance.randint(0, 2) for _ in range(size)]
            for barrier in range(kind):
                arrivals = [time + chance.randint(1, 9) for time in ready]
                ready = [max(arrivals) + chance.randint(0, 1) for _ in range(size)]
                for thread, (arrival, leave) in enumerate(zip(arrivals, ready, strict=True)):
                    name = chance.choice(["solve", "omp_set_lock", "!$omp atomic @a.c:2"])
                    trace.call(rank, name, arrival - 1, arrival, thread)
                    name = f"!$omp implicit barrier @a.c:{kind}{barrier}"
                    trace.call(rank, name, arrival, leave, thread)
                    waited += (leave - arrival) / size
            now = max(ready) + chance.randint(0, 2)
            threads = list(zip(starts, ready, strict=True))
            trace.parallel(rank, f"!$omp parallel @{size}.c:{kind}", fork, now, threads)
            elapsed += now - fork
    run = RunAnalysis(trace.run())
    found = tables(run)
    whole = found["omp_regions"].set_index("name").sort_index()
    assert whole["elapsed_s"].sum() == pytest.approx(elapsed / 1000)
    assert whole["imbalance_s"].sum() == pytest.approx(waited / 1000)
    gain = whole["elapsed_s"] - whole["effective_s"] / whole["team_size"]
    assert whole["gain_s"].tolist() == pytest.approx(gain.tolist())
    assert whole["gain_s"].tolist() == pytest.approx(
        (whole["spin_s"] + whole["overhead_s"]).tolist()
    )
    columns = ["elapsed_s", "gain_s", "imbalance_s", "lock_s", "creation_s", "effective_s"]
    parts = found["omp_segments"].groupby("region")[columns].sum()
    assert parts.to_numpy() == pytest.approx(whole[columns].to_numpy())
    times, usage = process_times(run), team_usage(run)
    assert usage.sum() == pytest.approx(times["time_s"].mean())
    working = (times["serial_s"] + times["effective_s"]).mean()
    assert (usage * usage.index).sum() == pytest.approx(working)


@pytest.mark.slow
def test_a_profile_gives_totals_and_segments_by_source_line():
    region, loop, first = f"main;{REGION}", "!$omp for @a.c:2", "!$omp implicit barrier @a.c:4"

    def thread(work):
        return {
            region: (5, 2),
            f"{region};{loop}": (work, 2),
            f"{region};{loop};{first}": (30 - work, 2),
            f"{region};{BARRIER}": (5, 2),
        }

    run = profile_run([{"main": (10, 1)} | thread(10), thread(30)])
    assert regions(run, "count", "elapsed_s", "imbalance_s", "creation_s") == [(2, 40, 15, None)]
    assert regions(run, "name", "count", "elapsed_s", "imbalance_s", table="omp_segments") == [
        (first, 2, 30, 10),
        (BARRIER, 2, 10, 5),
    ]
    assert in_ms(process_times(RunAnalysis(run)), "serial_s", "effective_s") == [(10, 50)]
    assert team_usage(RunAnalysis(run)) is None


def test_a_flat_tau_profile_is_placed_by_source_lines():
    def name(words, first=10, last=30):
        return f"{words} [OpenMP location: file:x.f <{first}, {last}>]"

    region, fork = name("parallel (parallel begin/end)"), name("parallel (parallel fork/join)")
    barrier = name("do (barrier enter/exit)", 12, 20)
    master = {f"{fork};{region};{barrier}": (8, 1), f"{fork};{region}": (12, 1), fork: (2, 1)}
    run = profile_run([master, {region: (18, 1), barrier: (2, 1)}])
    columns = "name", "count", "elapsed_s", "imbalance_s", "creation_s"
    assert regions(run, *columns) == [(region, 1, 22, 5, 2)]


def sampled(folder, wait="gomp_barrier_wait_end", module="/opt/app"):
    """The main thread works 40 alone; then it works 40 and its worker 120."""
    body = "main._omp_fn.0;solve"
    text = perf_thread({"main;prepare": 40, f"main;GOMP_parallel;{body}": 40})
    text += perf_thread({wait: 80}, 1.08, module=module)
    text += perf_thread({wait: 39}, 1.0005, tid=101, module=module)
    return load_one(folder, text + perf_thread({f"gomp_thread_start;{body}": 120}, 1.04, tid=101))


@pytest.mark.slow
def test_samples_give_regions_and_leave_idle_workers_out(tmp_path):
    run = sampled(tmp_path)
    columns = "name", "count", "elapsed_s", "imbalance_s", "scheduling_s", "off_cpu_s"
    assert regions(run, *columns) == [("main._omp_fn.0", None, 120, 40, 0, 0)]
    assert in_ms(process_times(RunAnalysis(run)), "team_size", "serial_s", "idle_s") == [
        (2, 40, 40)
    ]
    assert tables(RunAnalysis(run))["omp_segments"].empty


def test_a_stripped_runtime_gives_spinning_without_a_cause(tmp_path):
    run = sampled(tmp_path, "[unknown]", "/lib/libgomp.so.1")
    assert regions(run, "spin_s", "imbalance_s", "lock_s", "overhead_s") == [(40, None, None, None)]


@pytest.mark.slow
def test_stacks_without_threads_give_only_sums():
    builder = RunBuilder("stacks")
    metric, track = builder.metric("cpu", "ns", sampled=True), builder.anonymous_thread()
    body, wait = (builder.frame(builder.function(n)) for n in ("f._omp_fn.0", "GOMP_barrier"))
    stacks = {builder.stack([body]): 30e6, builder.stack([body, wait]): 10e6}
    builder.set_rows("profile", [(track, s, metric, own, None) for s, own in stacks.items()])
    run = builder.finish("stacks", "folded")
    columns = "cpu_utilisation", "thread_time_s", "elapsed_s", "gain_s", "team_size"
    assert regions(run, *columns) == [(pytest.approx(0.75), 40, None, None, None)]
    assert "openmp" in [section.id for section in sections_of(analysed(run))]


def stated_run():
    builder = RunBuilder("talp")
    sums = {
        StatedKey.ELAPSED: 0.1,
        StatedKey.CPUS: 4,
        StatedKey.OMP_REGIONS: 1,
        StatedKey.OMP_SERIAL: 0.06,
    }
    for key, value in (sums | {StatedKey.OMP_IMBALANCE: 0.12, StatedKey.OMP_SCHEDULING: 0}).items():
        builder.state(key, value)
    builder.stated_elapsed_ns = 100_000_000
    return builder.finish("talp", "talp")


def test_stated_sums():
    run = stated_run()
    assert regions(run, "count", "elapsed_s", "imbalance_s", "lock_s") == [(1, 80, 30, None)]
    assert in_ms(process_times(RunAnalysis(run)), "effective_s", "idle_s") == [(200, 60)]


@pytest.mark.slow
def test_each_kind_of_input_gets_the_section_and_the_same_columns(tmp_path):
    profile = profile_run([{REGION: (5, 1), f"{REGION};{BARRIER}": (5, 1)}, {REGION: (10, 1)}])
    reports = [analysed(run) for run in (uneven_run(), profile, sampled(tmp_path), stated_run())]
    assert len({tuple(report.tables["omp_regions"]) for report in reports}) == 1
    for report in reports:
        assert "openmp" in [section.id for section in sections_of(report)]
        assert ("barrier_imbalance",) in rows(report, "findings", "id")


def test_loop_scopes_give_an_in_loop_column():
    run = profile_run([{REGION: (1, 1), f"{REGION};solve*": (6, 1), f"{REGION};solve": (2, 1)}])
    assert regions(run, "name", "self_s", "in_loop_s", table="omp_region_functions") == [
        ("solve", 8, 6),
        (REGION, 1, 0),
    ]


def test_a_lock_routine_alone_makes_no_region():
    assert tables(RunAnalysis(profile_run([{"main": (5, 1), "main;omp_init_lock": (1, 1)}]))) == {}


def test_pthread_locks_are_not_openmp(tmp_path):
    run = load_one(tmp_path, perf_thread({"main;pthread_mutex_lock": 5}))
    assert not RunAnalysis(run).has_openmp
