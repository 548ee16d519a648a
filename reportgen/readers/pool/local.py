"""Worker processes on this machine, and how many cores they may use.

They are not those of `multiprocessing`, which either forks a process that has threads or runs the
caller's script again, and which does not tell why a worker has gone.
"""

import json
import math
import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

from reportgen.readers.pool.tasks import PoolError, ShardTask
from reportgen.readers.pool.worker import receive, send

_START = (
    "import json, sys; sys.path[:] = json.loads(sys.argv[1]); "
    "from reportgen.readers.pool.worker import serve; serve()"
)
_ONE_CORE = {"OPENBLAS_NUM_THREADS": "1", "ARROW_DEFAULT_MEMORY_POOL": "system"}
_EXIT_TIMEOUT_S = 5


def available_cores(root: Path = Path("/")) -> int:
    """The fewest that its affinity and the quotas of its control groups allow."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, min([cores or 1, *map(math.ceil, _quotas(root))]))


def _quotas(root: Path) -> Iterator[float]:
    try:
        groups = (root / "proc/self/cgroup").read_text(errors="replace").splitlines()
    except OSError:
        return
    for group in groups:
        controllers, _, name = group.partition(":")[2].partition(":")
        if controllers and "cpu" not in controllers.split(","):
            continue
        files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        own = Path(name.lstrip("/"))
        # A group above may set the quota, and a container sees its own group as the topmost.
        for level in (own, *own.parents):
            folder = root / "sys/fs/cgroup" / controllers / level
            with suppress(OSError, ValueError):
                words = " ".join((folder / file).read_text() for file in files).split()
                quota, period = map(int, words)
                if quota > 0 and period > 0:
                    yield quota / period


class LocalPool:
    def __init__(self, size: int) -> None:
        self._threads = ThreadPoolExecutor(size)
        self._workers: list[subprocess.Popen[bytes]] = []
        self._idle = SimpleQueue[subprocess.Popen[bytes]]()
        # Ends the wait for any shard as soon as one worker has died.
        self._failure = Future[bytes]()
        # Workers are killed, so they cannot remove their unpacked copies themselves.
        self._folder = tempfile.TemporaryDirectory(prefix="reportgen-", ignore_cleanup_errors=True)
        command = [sys.executable, "-P", "-c", _START, json.dumps([*map(str, sys.path)])]
        try:
            for _ in range(size):
                # In a session of its own it does not get the terminal's Ctrl-C.
                worker = subprocess.Popen(
                    command,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=_ONE_CORE | dict(os.environ) | {"TMPDIR": self._folder.name},
                    start_new_session=True,
                )
                self._workers.append(worker)
                self._idle.put(worker)
        except OSError as error:
            self.close()
            raise PoolError(
                f"--jobs: a worker cannot be started ({error.strerror}); try fewer, or --jobs 1"
            ) from error

    def submit(self, task: ShardTask) -> Future[bytes]:
        return self._threads.submit(self._ask, task)

    def _ask(self, task: ShardTask) -> bytes:
        worker = self._idle.get()
        assert worker.stdin
        assert worker.stdout
        try:
            send(worker.stdin, pickle.dumps(task))
            return receive(worker.stdout)
        except (OSError, EOFError) as error:
            failure = PoolError(
                f"{task.label}: the worker that was reading it {_describe_exit(worker)}"
            )
            with suppress(Exception):
                self._failure.set_exception(failure)
            raise failure from error
        finally:
            self._idle.put(worker)

    def reply(self, future: Future[bytes], label: str) -> bytes:
        wait([future, self._failure], return_when=FIRST_COMPLETED)
        return (self._failure if self._failure.done() else future).result()

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            if hasattr(os, "killpg") and worker.returncode is None:
                # With the converters that it has started.
                with suppress(OSError):
                    os.killpg(worker.pid, signal.SIGKILL)
            worker.kill()
        self._threads.shutdown()
        for worker in self._workers:
            with suppress(OSError), worker:
                pass
        self._folder.cleanup()


def _describe_exit(worker: "subprocess.Popen[bytes]") -> str:
    try:
        code = worker.wait(_EXIT_TIMEOUT_S)
    except subprocess.TimeoutExpired:
        return "stopped answering"
    if code == -9:
        return (
            "was killed, most likely for lack of memory. Each worker holds a whole shard, so try "
            "fewer with --jobs"
        )
    how = f"signal {-code}" if code < 0 else f"exit code {code}"
    return f"ended with {how}. With --jobs 1 it is read in the main process"
