"""MPI and OpenMP in exports of Nsight Systems, and the files of one job."""

import pytest
from builders import analysed, messages, rows, values
from nsys_builders import MAIN, PID, Export, global_id, picked, spans_of

import reportgen

WORLD, SPLIT = 1, 2


def rank_export(rank, size=2, export=None):
    """SPLIT holds the ranks in reverse order."""
    export, tid = export or Export(), global_id(PID + rank, PID + rank)
    export.add("MPI_RANKS", globalTid=tid, rank=rank)
    own = {"rank": rank, "timestamp": 0, "size": size}
    export.add("MPI_COMMUNICATORS", commHandle=WORLD, parentHandle=0, localRank=rank, **own)
    own |= {"groupRoot": size - 1, "groupRootUid": 0, "localRank": size - 1 - rank}
    return export.add("MPI_COMMUNICATORS", commHandle=SPLIT, parentHandle=WORLD, **own), tid


def p2p(export, name, start, peer, size, tid=MAIN, comm=WORLD, **row):
    row = {"commHandle": comm, "remoteRank": peer, "size": size, "tag": 0} | row
    return export.mpi("P2P", name, start, start + 1000, tid, **row)


@pytest.fixture
def job(tmp_path):
    """Rank 1 starts 4 µs later, and its receive waits from 5 µs until the send at 9 µs."""
    for rank in range(2):
        export, tid = rank_export(rank)
        export.add("TARGET_INFO_SESSION_START_TIME", utcEpochNs=10**18 + 4000 * rank)
        if rank:
            envelope = {"commHandle": SPLIT, "remoteRank": 1, "size": 40, "tag": 0}
            export.mpi("P2P", "MPI_Recv", 1000, 7000, tid, **envelope)
        else:
            p2p(export, "MPI_Send", 9000, 0, 40, comm=SPLIT)
        sizes = {"size": 16 if rank else None, "recvSize": 8, "rootRank": 0, "commHandle": SPLIT}
        start = 20_000 - 4000 * rank
        export.mpi("COLLECTIVES", "MPI_Bcast", start, start + 1000, tid, **sizes)
        export.write(tmp_path / f"run.{rank}.sqlite")
    return tmp_path


@pytest.mark.slow
def test_files_of_ranks_form_one_run_with_world_ranks(job):
    (run,) = reportgen.load(job)
    report = analysed(run)
    assert rows(report, "messages", "sender", "receiver", "count", "bytes") == [(0, 1, 1, 40)]
    assert rows(report, "wait_states", "kind", "rank", "time_s") == [
        ("late_sender", 1, pytest.approx(4e-6))
    ]
    assert picked(run["collectives"], "rank", "root", "sent") == [(0, 1, 0), (1, 1, 16)]
    assert run["communicators"]["members"].to_pylist() == [[0, 1], [1, 0]]


def test_a_peer_is_not_guessed_without_its_file(job):
    (run,) = reportgen.load(job / "run.0.sqlite")
    assert not len(run["messages"])
    assert "Pass the files of all ranks" in messages(run)


def test_files_of_nodes_form_one_run(tmp_path):
    for node in range(2):
        export = Export()
        for rank in (2 * node, 2 * node + 1):
            p2p(export, "MPI_Send", 0, 0, 8, rank_export(rank, 4, export)[1], SPLIT)
        export.write(tmp_path / f"node{node}.sqlite")
    (run,) = reportgen.load(tmp_path)
    assert picked(run["messages"], "rank", "peer") == [(rank, 3) for rank in range(4)]


@pytest.mark.parametrize(("tasks", "runs"), [(2, 1), (1, 2)])
def test_ranks_from_the_environment(tmp_path, tasks, runs):
    for number in range(2):
        export = Export().variables(SLURM_PROCID=number % tasks, SLURM_NTASKS=tasks)
        export.kernel("k", 0, 5 + number).write(tmp_path / f"{number}.sqlite")
    assert len(reportgen.load(tmp_path)) == runs


@pytest.mark.slow
def test_requests_and_calls_with_several_rows(tmp_path):
    export, _ = rank_export(0)
    p2p(export, "MPI_Send_init", 0, 1, 44, requestHandle=7)
    for start in (10_000, 20_000):
        p2p(export, "MPI_Irecv", start - 2000, 1, 4000, requestHandle=8)
        export.mpi("START_WAIT", "MPI_Start", start, start + 1000, requestHandle=7)
        for request in (7, 8):
            export.mpi(
                "START_WAIT", "MPI_Waitall", start + 2000, start + 5000, requestHandle=request
            )
    envelope = {"commHandle": WORLD, "remoteRank": 1, "tag": 0}
    export.mpi("P2P", "MPI_Sendrecv", 30_000, 30_000, size=5, **envelope)
    export.mpi("P2P", "MPI_Sendrecv", 30_000, 32_000, size=6, **envelope)
    run = export.load(tmp_path)
    assert {"MPI_Waitall": 6, "MPI_Sendrecv": 2}.items() < values(analysed(run)).items()
    assert sorted(picked(run["messages"], "time", "kind", "bytes")) == [
        (10_000, "send", 44),
        (15_000, "receive", None),
        (20_000, "send", 44),
        (25_000, "receive", None),
        (30_000, "send", 5),
        (32_000, "receive", 6),
    ]


def test_receives_that_a_wildcard_could_confuse_are_not_matched(tmp_path):
    export, _ = rank_export(0)
    p2p(export, "MPI_Irecv", 0, -1, 8, requestHandle=8, tag=3)
    p2p(export, "MPI_Recv", 2000, 1, 8, tag=3)
    p2p(export, "MPI_Recv", 4000, 1, 8, tag=4)
    assert picked(export.load(tmp_path)["messages"], "tag") == [(4,)]


def test_a_handle_that_is_used_again_is_another_communicator(tmp_path):
    export, _ = rank_export(0)
    for time in (10, 5000):
        export.add("MPI_COMMUNICATORS", rank=0, timestamp=time, commHandle=9, parentHandle=WORLD)
        p2p(export, "MPI_Send", time + 1, 1, 8, comm=9)
    run = export.load(tmp_path)
    assert len(set(run["messages"]["communicator"].to_pylist())) == 2
    assert picked(run["messages"], "peer", "sequence") == [(1, 0), (1, 0)]


def test_old_exports_have_mpi_as_ranges(tmp_path):
    export = Export().nvtx("MPI", 0, kind=75, domainId=1).nvtx("MPI Rank 3", 0, kind=39)
    report = analysed(export.nvtx("MPI_Send", 0, 2000, domainId=1).load(tmp_path))
    assert rows(report, "mpi_ranks", "rank", "mpi_time_s") == [(3, pytest.approx(2e-6))]


def omp(export, kind, start, end, tid, task, code, region=1):
    row = {"start": start * 1000, "end": end * 1000, "globalTid": tid, "parallelId": region}
    export.add(f"OPENMP_EVENT_KIND_{kind}", taskId=task, kind=code, **row)


@pytest.mark.slow
def test_a_workers_barrier_ends_with_its_region_and_holds_its_tasks(tmp_path):
    """In 100 µs the worker works 20 and runs a task of 30, so it waits 50: 25 for each thread."""
    export, worker = Export(), global_id(PID, 101)
    omp(export, "PARALLEL", 0, 100, MAIN, None, None)
    omp(export, "TASK", 0, 100, MAIN, 1, 2)
    omp(export, "SYNC_REGION", 100, 100, MAIN, 1, 2)
    for kind, first in (("TASK", 0), ("SYNC_REGION", 20)):
        omp(export, kind, first, 30, worker, 2, 2)
        omp(export, kind, 60, 900, worker, 2, 2)
    omp(export, "TASK", 30, 60, worker, 3, 4)
    run = export.load(tmp_path)
    assert rows(analysed(run), "omp_regions", "count", "elapsed_s", "imbalance_s") == [
        (1, pytest.approx(100e-6), pytest.approx(25e-6))
    ]
    assert [s["name"] for s in spans_of(run)].count("!$omp implicit barrier") == 2


def test_nested_regions(tmp_path):
    export = Export()
    for region, start, end in ((1, 0, 100), (2, 10, 50), (3, 200, 300)):
        omp(export, "PARALLEL", start, end, MAIN, None, None, region)
        omp(export, "TASK", start + 1, end - 1, MAIN, region, 2, region)
    assert export.load(tmp_path)["regions"]["level"].to_pylist() == [0, 1, 0]
