"""POP efficiencies and the summary of MPI and OpenMP runs, against worked examples."""

import random

import pytest
from builders import EXAMPLES, analysed, report_of, rows
from hpc_builders import Trace, ns
from openmp_builders import Teams

import reportgen
from reportgen.model.builder import RunBuilder
from reportgen.model.operations import Op, classify

pytestmark = pytest.mark.slow


def assert_summary(run, **expected):
    summary = analysed(run).summary
    assert {key: summary[key] for key in expected} == pytest.approx(expected)


def working_until_barrier(loads, end, hosts=None, start=0):
    trace = Trace(len(loads), hosts)
    for rank, load in enumerate(loads):
        trace.call(rank, "solve", start, start + load)
    trace.collective("MPI_Barrier", "barrier", [(start + load, start + end) for load in loads])
    return trace


def add_team(trace, rank, start, loads):
    end = start + max(loads)
    trace.parallel(rank, "!$omp parallel @a.c:1", start, end, [(start, end)] * len(loads))
    for thread, load in enumerate(loads):
        trace.call(rank, "!$omp parallel @a.c:1", start, end, thread)
        trace.call(rank, "!$omp implicit barrier @a.c:9", start + load, end, thread)


def test_mpi_efficiencies():
    assert_summary(
        working_until_barrier([60, 80], 100).run(),
        load_balance=0.875,
        communication_efficiency=0.8,
        parallel_efficiency=0.7,
        serialisation_efficiency=1.0,
        transfer_efficiency=0.8,
        useful_s=0.14,
        omp_parallel_efficiency=None,
        serial_s=None,
    )


def test_a_poor_efficiency_without_a_finding_still_says_what_to_do():
    trace = working_until_barrier([10, 10], 100, start=5000)
    for rank in (0, 1):
        trace.call(rank, "MPI_Init", 0, 5000)
    assert analysed(trace.run()).summary["verdict"].endswith("record a longer one.")


def test_start_and_end_of_mpi_change_no_efficiency_and_raise_no_finding():
    trace = working_until_barrier([95, 95], 100, start=5000)
    for rank in (0, 1):
        trace.call(rank, "MPI_Init", 1000 * rank, 5000)
        trace.call(rank, "MPI_Finalize", 5100, 7000)
    report = analysed(trace.run())
    assert report.summary["parallel_efficiency"] == pytest.approx(0.95)
    assert "95 % in the 100 ms between start-up and shut-down" in report.summary["verdict"]
    assert "MPI_Init" not in report.summary["verdict"]
    assert rows(report, "findings", "id") == []


def test_shares_of_the_ranks_time():
    trace = Trace(1)
    trace.call(0, "main", 0, 100)
    for name, start, end in (
        ("MPI_Isend", 0, 2),
        ("MPI_Waitall", 2, 20),
        ("MPI_Allreduce", 20, 30),
        ("MPI_Barrier", 30, 35),
        ("MPI_File_write", 35, 39),
    ):
        trace.call(0, name, start, end)
    assert_summary(
        trace.run(),
        point_to_point_share=0.2,
        collective_share=0.1,
        sync_share=0.05,
        communication_share=0.3,
        wait_rate=0.33,
        io_share=0.04,
    )


def test_openmp_efficiencies():
    trace = Trace(0)
    trace.call(0, "main", 0, 100)
    add_team(trace, 0, 20, [20, 40, 60, 80])
    assert_summary(
        trace.run(),
        omp_serialisation_efficiency=220 / 280,
        omp_load_balance=0.7,
        parallel_efficiency=0.55,
        cpu_utilisation=0.55,
        spinning_share=0.3,
        serial_s=0.02,
        parallel_s=0.08,
        imbalance_s=0.03,
        imbalance_share=0.3,
        size=4,
        load_balance=None,
    )


@pytest.mark.parametrize("seed", range(5))
def test_hybrid_factors_multiply(seed):
    generator = random.Random(seed)
    trace, useful, arrivals = Trace(3), 0, []
    for rank in range(3):
        serial, loads = generator.randint(1, 20), [generator.randint(10, 60) for _ in range(4)]
        trace.call(rank, "main", 0, 100)
        add_team(trace, rank, serial, loads)
        useful += serial + sum(loads)
        arrivals.append(serial + max(loads))
    trace.collective("MPI_Barrier", "barrier", [(arrival, 100) for arrival in arrivals])
    found = analysed(trace.run()).summary
    assert found["parallel_efficiency"] == pytest.approx(useful / 1200)
    assert found["mpi_parallel_efficiency"] == pytest.approx(sum(arrivals) / 300)
    assert found["omp_parallel_efficiency"] == pytest.approx(useful / 4 / sum(arrivals))
    product = found["omp_serialisation_efficiency"] * found["omp_load_balance"]
    scheduling = found["omp_scheduling_efficiency"] or 1
    assert product * scheduling == pytest.approx(found["omp_parallel_efficiency"])


def test_nodes_have_their_own_figures():
    run = working_until_barrier([20, 40, 60, 100], 100, hosts="aabb").run()
    found = rows(analysed(run), "nodes", "node", "ranks", "wait_rate")
    assert found == [("a", 2, pytest.approx(0.7)), ("b", 2, pytest.approx(0.2))]
    assert_summary(run, load_balance_across_nodes=55 / 80, load_balance_in_node=0.8)


def test_a_profile_of_summed_ranks_gives_an_estimate():
    builder = RunBuilder("spot")
    builder.world_size, builder.stated_elapsed_ns = 2, ns(100)
    thread, time = builder.anonymous_thread(), builder.metric("time", "ns", sampled=False)
    main, barrier = (builder.frame(builder.function(name)) for name in ("main", "MPI_Barrier"))
    outer, inner = builder.stack([main]), builder.stack([main, barrier])
    builder.set_rows("profile", [(thread, outer, time, ns(140)), (thread, inner, time, ns(60))])
    builder.set_rows("spreads", [(inner, time, ns(20), ns(40))])
    assert_summary(builder.finish("spot", "caliper"), load_balance=0.875, parallel_efficiency=0.7)


@pytest.mark.parametrize(
    ("name", "op"),
    [
        ("shmem_double_get", Op.GET),
        ("shmem_getmem_nbi", Op.GET),
        ("shmem_int_g", Op.GET),
        ("upc_memget", Op.GET),
        ("shmem_long_p", Op.PUT),
        ("pshmem_put64", Op.PUT),
        ("upc_memput", Op.PUT),
        ("upcr_put_shared", Op.PUT),
        ("shmem_set_lock", Op.LOCK),
        ("upc_lock_attempt", Op.LOCK),
        ("shmem_barrier_all", Op.PGAS_BARRIER),
        ("upc_notify", Op.PGAS_BARRIER),
        ("shmem_broadcast64", Op.COMMUNICATION),
        ("shmem_my_pe", Op.COMPUTE),
        ("upcase_get", Op.COMPUTE),
    ],
)
def test_upc_and_shmem_calls_get_their_class(name, op):
    assert classify(name) == op


def test_shmem_runs_have_shares_and_efficiencies():
    trace = Trace(2)
    for rank, (name, length) in enumerate((("shmem_getmem", 40), ("shmem_putmem", 20))):
        trace.call(rank, "main", 0, 100)
        trace.call(rank, name, 0, length)
    assert_summary(trace.run(), get_share=0.2, put_share=0.1, parallel_efficiency=0.7)


def test_file_io_and_energy(tmp_path):
    text = """kind,name,start,end,file,bytes,host,value,unit,cumulative
write,fwrite,0,1,out.dat,1000,,,,
write,fwrite,2,5,out.dat,7000,,,,
counter,package,0,,,,a,100,W,
counter,package,2,,,,a,200,W,
counter,package,3,,,,a,200,W,
counter,dram,0,,,,a,900,J,true
counter,dram,1,,,,a,930,J,true
counter,dram,2,,,,a,5,J,true
counter,dram,4,,,,a,20,J,true
"""
    report = report_of(tmp_path, text)
    columns = ("file", "mode", "calls", "bytes", "time_s", "bytes_per_s")
    assert rows(report, "file_io", *columns) == [("out.dat", "write", 2, 8000, 4, 2000)]
    # The second sensor wraps around, and that second is left out.
    assert rows(report, "energy", "place", "name", "energy_j", "time_s", "peak_w") == [
        ("a", "package", 500, 3, 200),
        ("a", "dram", 45, 3, 30),
    ]


def first_finding(run):
    return rows(analysed(run), "findings", "id", "gain_s", "title")[0]


def test_load_imbalance_names_its_culprit():
    found, gain, title = first_finding(working_until_barrier([40, 40, 100, 40], 100).run())
    assert (found, gain) == ("load_imbalance", pytest.approx(0.045))
    assert "rank 2" in title


def test_one_idle_rank_is_named_and_not_an_even_worker():
    found, gain, title = first_finding(working_until_barrier([4, 100, 98, 98], 100).run())
    assert (found, gain) == ("load_imbalance", pytest.approx(0.025))
    assert "rank 0 has little to do" in title


def test_work_on_one_rank_is_a_serial_fraction():
    trace = working_until_barrier([100, 40, 40, 40], 100)
    trace.call(0, "prepare", 0, 60)
    found, gain, title = first_finding(trace.run())
    assert (found, gain) == ("serial_fraction", pytest.approx(0.045))
    assert "only rank 0 runs prepare" in title


def test_imbalance_that_moves_from_rank_to_rank():
    trace = Trace(2)
    for step in range(4):
        loads = [20, 60] if step % 2 else [60, 20]
        for rank, load in enumerate(loads):
            trace.call(rank, "solve", 60 * step, 60 * step + load)
        times = [(60 * step + load, 60 * step + 60) for load in loads]
        trace.collective("MPI_Allreduce", "allreduce", times)
    found, gain, title = first_finding(trace.run())
    assert (found, gain) == ("load_imbalance", pytest.approx(0.08))
    assert title.startswith("Shifting")


@pytest.mark.parametrize(
    ("writes", "gain", "words"),
    [
        ({0: (0, 40)}, 0.03, "rank 0 does 100 %"),
        ({rank: (10 * rank, 10 * rank + 10) for rank in range(4)}, 0.03, "take turns"),
        (dict.fromkeys(range(4), (0, 40)), None, ""),
    ],
)
def test_serial_io(writes, gain, words):
    trace = working_until_barrier([100] * 4, 101)
    for rank, (start, end) in writes.items():
        trace.call(rank, "fwrite", start, end)
    found = rows(analysed(trace.run()), "findings", "id", "gain_s", "title")
    found = [(gain_s, words in title) for id, gain_s, title in found if id == "serial_io"]
    assert found == ([(pytest.approx(gain), True)] if gain else [])


def test_the_example_names_its_flaw_and_the_fixed_one_does_not():
    flawed, fixed = reportgen.load(EXAMPLES / "mpi/imbalanced", EXAMPLES / "mpi/balanced")
    particles = [8 + cell * cell // 512 for cell in range(256)]
    balance = sum(particles) / 4 / sum(particles[192:])
    assert analysed(flawed).summary["load_balance"] == pytest.approx(balance, abs=0.02)
    found, gain, title = first_finding(flawed)
    assert (found, "rank 3" in title) == ("load_imbalance", True)
    assert gain == pytest.approx(flawed.elapsed_s - fixed.elapsed_s, rel=0.15)
    assert ("load_imbalance",) not in rows(analysed(fixed), "findings", "id")


def test_a_region_before_mpi_starts_is_no_work_of_the_window():
    teams = Teams(2)
    for rank in range(2):
        teams.loop(0, [100, 100], rank)
        teams.call(rank, "MPI_Init", 100, 110)
        teams.loop(160, [50, 50], rank)
        teams.call(rank, "MPI_Finalize", 210, 220)
    # Of 2 × 100 ms, a rank's threads work for 50 alone and 2 × 50 together.
    assert_summary(teams.run(), parallel_efficiency=0.75)


def paused(off, on):
    """After 100 ms, two ranks work for 60 and 80 of 100 ms; then a last barrier at 300 ms."""
    trace = working_until_barrier([60, 80], 100, start=100)
    for rank in range(2):
        trace.call(rank, "MPI_Init", 0, 1)
    if on > 200:
        trace.collective("MPI_Barrier", "barrier", [(300, 301)] * 2)
    trace.builder.set_table(
        "marks",
        track=[trace.thread(rank) for rank in (0, 0, 1, 1)],
        time=[ns(off), ns(on)] * 2,
        name=["Measurement off", "Measurement on"] * 2,
    )
    return trace.run()


def test_time_with_the_measurement_off_is_no_useful_work():
    assert_summary(paused(2, 100), parallel_efficiency=0.7)
    assert_summary(paused(200, 300), parallel_efficiency=None)
