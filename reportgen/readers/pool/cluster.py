"""The workers of a Dask scheduler."""

import asyncio
import json
import logging
import pickle
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from reportgen._version import __version__
from reportgen.readers.pool.tasks import PoolError, ShardTask

_POLL_S = 1.0
# Workers must agree on these, or results would not be the same, or not arrive at all.
_VERSIONS = {"reportgen": __version__, "pyarrow": pa.__version__}


def _remote_function() -> Callable[[dict[str, str], bytes], bytes | str]:
    """An inner function is sent as code, so it runs even where reportgen is not installed."""

    def read_shard(versions: dict[str, str], request: bytes) -> bytes | str:
        from importlib import import_module

        for package, wanted in versions.items():
            try:
                found = import_module(package).__version__
            except ImportError:
                return f"lacks {package} {wanted}"
            if found != wanted:
                return f"has {package} {found}, and this process has {wanted}"
        reply: bytes = import_module("reportgen.readers.pool.tasks").handle_request(request)
        return reply

    return read_shard


class ClusterPool:
    def __init__(self, address: str) -> None:
        self._address = address
        try:
            import dask.config
            import dask.utils
            import distributed
        except ImportError as error:
            raise self._error("needs Dask: pip install distributed") from error
        self._distributed: Any = distributed
        self._read_shard = _remote_function()
        timeout = dask.config.get("distributed.comm.timeouts.connect")
        self._timeout_s: float = dask.utils.parse_timedelta(timeout)
        self._stack = ExitStack()
        # Dask would print the traceback of each failure that is reported here in one line.
        # Its client, which has a level of its own, would tell of results that are computed anew.
        for log in map(logging.getLogger, ("distributed", "distributed.client")):
            self._stack.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL + 1)
        try:
            self._connect()
        except BaseException:
            self.close()
            raise

    def _error(self, cause: str) -> PoolError:
        return PoolError(f"--scheduler {self._address}: {cause}")

    def _connect(self) -> None:
        try:
            is_file = self._address.endswith(".json")
            address = _read_scheduler_address(self._address) if is_file else self._address
            # The caller may have an event loop of its own, as a notebook does.
            with ThreadPoolExecutor(1) as thread:
                asking = asyncio.wait_for(self._versions_at(address), self._timeout_s)
                self._check_versions(thread.submit(asyncio.run, asking).result())
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                self._client = self._distributed.Client(
                    address, timeout=self._timeout_s, set_as_default=False
                )
        except PoolError:
            raise
        except Exception as error:
            cause = str(error).partition("\n")[0] or f"no answer in {self._timeout_s:g} s"
            raise self._error(f"no scheduler could be reached there ({cause})") from error
        self._stack.callback(self._client.close, timeout=self._timeout_s)

    async def _versions_at(self, address: str) -> dict[str, Any]:
        """Asked first, since a Client waits without end for a port that is open but silent."""
        security = self._distributed.Security().get_connection_args("client")
        async with self._distributed.rpc(address, connection_args=security) as scheduler:
            packages: dict[str, Any] = (await scheduler.versions())["packages"]
            return packages

    def _check_versions(self, packages: dict[str, Any]) -> None:
        own = {"python": _minor_version(sys.version), "distributed": self._distributed.__version__}
        has = packages | {"python": _minor_version(packages["python"])}
        for name in (name for name in own if has.get(name) != own[name]):
            raise self._error(
                f"the scheduler has {name} {has.get(name)}, and this process has {own[name]}; "
                "use the same environment everywhere"
            )

    def submit(self, task: ShardTask) -> Any:
        # A worker has another working folder.
        companions = [path.absolute() for path in task.companions]
        request = pickle.dumps(replace(task, path=task.path.absolute(), companions=companions))
        try:
            return self._client.submit(self._read_shard, _VERSIONS, request, pure=False)
        except Exception as error:
            raise self._error("the connection to the scheduler was lost") from error

    def reply(self, future: Any, label: str) -> bytes:
        """The scheduler gives the shards of a worker that dies to the others."""
        try:
            reply = self._wait_for_result(future)
        except PoolError:
            raise
        except self._distributed.KilledWorker as error:
            raise self._error(
                f"each worker that read {label} died, most likely for lack of memory"
            ) from error
        except Exception as error:
            if future.status == "error":
                raise self._error(f"a worker cannot run reportgen ({error!r:.200})") from error
            raise self._error("the connection to the scheduler was lost") from error
        future.release()
        if isinstance(reply, str):
            raise self._error(f"a worker {reply}; use the same environment everywhere")
        return reply

    def _wait_for_result(self, future: Any) -> bytes | str:
        # Dask's own timeout ends once a result is ready, although its worker may yet die.
        fetching = asyncio.run_coroutine_threadsafe(
            self._fetch(future), self._client.loop.asyncio_loop
        )
        last_seen = time.monotonic()
        while not wait([fetching], _POLL_S).done:
            if self._client.sync(self._client.scheduler.ncores, callback_timeout=self._timeout_s):
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > self._timeout_s:
                raise self._error(
                    f"the scheduler has had no worker for {self._timeout_s:g} s. Start some, or "
                    "wait longer with DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT=10m"
                )
        return fetching.result()

    async def _fetch(self, future: Any) -> bytes | str:
        reply: bytes | str = await self._client.gather(future, asynchronous=True)
        return reply

    def close(self) -> None:
        with suppress(Exception):
            self._stack.close()


def _minor_version(version: str) -> str:
    return ".".join(version.split(".")[:2])


def _read_scheduler_address(scheduler_file: str) -> str:
    """Dask itself would wait without end for a file that is missing."""
    return str(json.loads(Path(scheduler_file).read_bytes())["address"])
