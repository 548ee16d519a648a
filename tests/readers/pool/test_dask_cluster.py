"""A real scheduler and two worker processes, on loopback. The tests share them, in this order."""

import json
import logging
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest
from builders import write_file
from folded_jobs import gpu_job
from shard_builders import cut_small, halo_archive, install_plugin, outputs_of, stalled_worker

import reportgen
from reportgen.readers.pool import cluster as cluster_pool

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def wait_limit(seconds):
    return dask.config.set({"distributed.comm.timeouts.connect": f"{seconds}s"})


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    site, file, processes = install_plugin(folder / "site"), folder / "scheduler.json", []

    def start(role, *options):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *LOOPBACK, *options]
        env = os.environ | {"PYTHONPATH": str(site), "DASK_TEMPORARY_DIRECTORY": str(folder)}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        command += ["--scheduler-file", file]
        processes.append(subprocess.Popen(command, cwd=site, env=env, **quiet))

    try:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--nthreads", "1", "--no-nanny")
        for _ in range(1200):
            time.sleep(0.1 * (not file.exists() or not file.read_text().endswith("}")))
        address = json.loads(file.read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield SimpleNamespace(address=address, file=file, site=site, processes=processes)
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_other_versions_are_refused(cluster, tmp_path, monkeypatch):
    archive = halo_archive(tmp_path, steps=1)
    monkeypatch.setitem(cluster_pool._VERSIONS, "reportgen", "99")
    with pytest.raises(reportgen.InputError, match=r"a worker has reportgen .* process has 99"):
        reportgen.load(archive, scheduler=str(cluster.file), keep_going=True)
    monkeypatch.setattr(distributed, "__version__", "1999.1")
    with pytest.raises(reportgen.InputError, match=r"scheduler has distributed .* has 1999\.1"):
        reportgen.load(archive, scheduler=cluster.address)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_file_that_workers_cannot_see(cluster, tmp_path, monkeypatch):
    halo_archive(tmp_path, steps=1)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(reportgen.InputError, match=r"traces\.otf2: a worker cannot see"):
        reportgen.load("/proc/self/cwd/traces.otf2", scheduler=cluster.address, keep_going=True)


def test_the_same_bytes_although_a_worker_is_killed(cluster, tmp_path, monkeypatch):
    halo_archive(tmp_path / "mpi", ranks=8)
    gpu_job(tmp_path / "nccl", ranks=3)
    stalls = write_file(tmp_path / "stalls", "ORDERS stall")
    cut_small(monkeypatch, fold=True)
    monkeypatch.syspath_prepend(cluster.site)
    monkeypatch.chdir(tmp_path)

    def kill():
        pid = stalled_worker(stalls)
        assert pid in [process.pid for process in cluster.processes[1:]]
        os.kill(pid, signal.SIGKILL)

    with ThreadPoolExecutor() as thread:
        killed = thread.submit(kill)
        runs = reportgen.load("stalls", "mpi", "nccl", scheduler=cluster.address)
        killed.result()
    assert min(len(run.parts) for run in runs[1:]) > 2
    assert outputs_of(runs) == outputs_of(reportgen.load("stalls", "mpi", "nccl"))


def test_dask_is_quiet_only_while_it_reads(cluster):
    log = logging.getLogger("distributed.client")
    with closing(cluster_pool.ClusterPool(cluster.address)):
        assert not log.isEnabledFor(logging.WARNING)
    assert log.isEnabledFor(logging.WARNING)


def test_no_workers_and_then_no_scheduler(cluster, tmp_path):
    archive = halo_archive(tmp_path, steps=1)
    for process in cluster.processes[1:]:
        process.kill()
        process.wait()
    with wait_limit(2), pytest.raises(reportgen.InputError, match="has had no worker for 2 s"):
        reportgen.load(archive, scheduler=cluster.address)

    def kill_scheduler(step, done):
        cluster.processes[0].kill()

    with wait_limit(2), pytest.raises(reportgen.InputError, match=r"connection .* was lost"):
        reportgen.load(archive, scheduler=cluster.address, progress=kill_scheduler)


def test_a_port_that_does_not_answer(tmp_path):
    archive = halo_archive(tmp_path, steps=1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for address in (f"127.0.0.1:{silent.getsockname()[1]}", str(tmp_path / "missing.json")):
            with (
                wait_limit(0.3),
                pytest.raises(reportgen.InputError, match="no scheduler could"),
            ):
                reportgen.load(archive, scheduler=address)


def test_without_dask(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(reportgen.InputError, match="needs Dask: pip install distributed"):
        reportgen.load(halo_archive(tmp_path, steps=1), scheduler=str(tmp_path / "missing.json"))
