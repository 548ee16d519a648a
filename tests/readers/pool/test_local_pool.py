"""--jobs changes where shards are read, and nothing else."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from builders import span, trace_text, write_file
from folded_jobs import gpu_job
from shard_builders import cut_small, halo_archive, install_plugin, outputs_of, stalled_worker

import reportgen
from reportgen.readers.pool import local
from reportgen.readers.pool.plan import InputPlan, kept_spans_per_shard, useful_workers
from reportgen.readers.pool.processes import available_cores

MB = 10**6


@pytest.fixture
def pools(tmp_path, monkeypatch):
    """The pools that were started."""
    started, start = [], local.LocalPool
    monkeypatch.setattr(local, "LocalPool", lambda n: started.append(start(n)) or started[-1])
    monkeypatch.syspath_prepend(install_plugin(tmp_path / "site"))
    yield started
    assert all(worker.poll() is not None for pool in started for worker in pool._workers)


def test_outputs_are_the_same_bytes(tmp_path, monkeypatch, pools):
    folder = tmp_path / "in"
    halo_archive(folder / "mpi")
    gpu_job(folder / "nccl", ranks=3)
    write_file(folder / "cut.json", trace_text([span("f", 0, 5), span("g", 6, 5)])[:-30])
    write_file(folder / "notes.txt", "no profile")
    write_file(folder / "good.orders", "ORDERS")
    write_file(folder / "bad.orders", "ORDERS fail")
    cut_small(monkeypatch, fold=True)
    inputs = folder / "bad.orders", folder, tmp_path / "missing"
    alone, pooled = (reportgen.load(*inputs, keep_going=True, jobs=jobs) for jobs in (1, 2))
    assert [len(pool._workers) for pool in pools] == [2]
    assert [run.format for run in pooled] == ["chrome-trace", "orders", "otf2", "chrome-trace"]
    assert pooled[2].parts
    assert pooled[3].parts
    assert outputs_of(pooled) == outputs_of(alone)


def test_the_first_error_wins_and_limits_reach_workers(tmp_path, monkeypatch, pools):
    nested = [span("f", start, 100 - 2 * start) for start in range(20)]
    deep = write_file(tmp_path / "deep.json", trace_text(nested))
    others = write_file(tmp_path / "a.txt", "?"), write_file(tmp_path / "b", "ORDERS fail")
    cut_small(monkeypatch)
    messages = []
    for jobs in (1, 2):
        with pytest.raises(reportgen.InputError, match=r"deep\.json: .*limit `depth`") as error:
            reportgen.load(deep, *others, jobs=jobs, limits={"depth": 5})
        messages.append(str(error.value))
    assert (messages[0], len(pools)) == (messages[1], 1)


def test_a_killed_worker_is_an_error_even_with_keep_going(tmp_path, monkeypatch, pools):
    files = [write_file(tmp_path / name, "ORDERS stall") for name in ("a", "b")]
    cut_small(monkeypatch)
    with ThreadPoolExecutor() as thread:
        thread.submit(lambda: os.kill(stalled_worker(files[1]), signal.SIGKILL))
        with pytest.raises(reportgen.InputError, match=r"/b: the worker .* killed.*memory.*--jobs"):
            reportgen.load(*files, jobs=2, keep_going=True)


def _is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.mark.skipif(sys.platform != "linux", reason="looks into /proc")
@pytest.mark.parametrize(("ending", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_no_worker_outlives_the_command(tmp_path, ending, code):
    """The script has no guard for `__main__` either."""
    files = [write_file(tmp_path / "in" / name, "ORDERS stall") for name in ("a", "b")]
    script = write_file(
        install_plugin(tmp_path / "site") / "script.py",
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from reportgen.readers.pool import plan; plan.WORK_OF_A_WORKER = 1\n"
        "from reportgen.cli import main; main()\n",
    )
    command = [sys.executable, script, "build", *files, "--jobs", "2"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as main:
        try:
            workers = [stalled_worker(file) for file in files]
            main.send_signal(ending)
            # Workers hold the pipe open for as long as they live.
            said = main.communicate(timeout=60)[1]
        finally:
            main.kill()
    assert (main.returncode, "Traceback" in said) == (code, False)
    for _ in range(200):
        time.sleep(0.05 * any(map(_is_running, workers)))
    assert not any(map(_is_running, workers))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "site"]


def test_small_inputs_start_no_pool(tmp_path, pools):
    assert len(reportgen.load(*(halo_archive(tmp_path / n, steps=1) for n in "ab"), jobs=8)) == 2
    assert not pools


@pytest.mark.parametrize(
    ("sizes", "workers", "is_folded"),
    [
        ([(9000, 1)], 1, False),
        ([(9000, 1), (100, 1)], 1, True),
        ([(100, 1)] * 4, 3, False),
        ([(9000, 20)], 20, True),
    ],
)
def test_the_plan_follows_from_sizes(sizes, workers, is_folded):
    inputs = [InputPlan(Path(), "", [], "", work * MB, shards) for work, shards in sizes]
    assert (useful_workers(inputs), kept_spans_per_shard(inputs) is not None) == (
        workers,
        is_folded,
    )


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 64),
        ({"a/b/cpu.max": "max 100000", "a/cpu.max": "250000 100000"}, 3),
        ({"cpu.max": "10000 100000"}, 1),
        ({"cpu,cpuacct/cpu.cfs_quota_us": "400\n", "cpu,cpuacct/cpu.cfs_period_us": "100\n"}, 4),
        ({"cpu,cpuacct/cpu.cfs_quota_us": "-1\n", "cpu,cpuacct/cpu.cfs_period_us": "100\n"}, 64),
    ],
)
def test_quotas_bound_the_cores(tmp_path, monkeypatch, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64), raising=False)
    write_file(tmp_path / "proc/self/cgroup", "5:memory:/x\n3:cpu,cpuacct:/docker/1\n0::/a/b\n")
    for name, text in files.items():
        write_file(tmp_path / "sys/fs/cgroup" / name, text)
    assert available_cores(tmp_path) == cores


def test_jobs_must_be_positive():
    with pytest.raises(reportgen.InputError, match="--jobs 0: write a whole number above 0"):
        reportgen.load("anything", jobs=0)
