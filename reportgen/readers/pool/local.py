"""Worker processes on this machine.

They are not those of `multiprocessing`, which either forks a process that has threads or runs the
caller's script again, and which does not tell why a worker has gone.
"""

import os
import pickle
import signal
import subprocess
import tempfile
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from queue import SimpleQueue

from reportgen.readers.pool.processes import start_server
from reportgen.readers.pool.tasks import PoolError, ShardTask
from reportgen.readers.pool.worker import receive, send

_WORKER = "reportgen.readers.pool.worker"
_EXIT_TIMEOUT_S = 5


class LocalPool:
    def __init__(self, size: int) -> None:
        self._threads = ThreadPoolExecutor(size)
        self._workers: list[subprocess.Popen[bytes]] = []
        self._idle = SimpleQueue[subprocess.Popen[bytes]]()
        # Ends the wait for any shard as soon as one worker has died.
        self._failure = Future[bytes]()
        # Workers are killed, so they cannot remove their unpacked copies themselves.
        self._folder = tempfile.TemporaryDirectory(prefix="reportgen-", ignore_cleanup_errors=True)
        try:
            for _ in range(size):
                worker = start_server(_WORKER, self._folder.name, stdout=subprocess.PIPE)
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
