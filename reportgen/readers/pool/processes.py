"""Starting a Python process that shares the reading, and how many cores there are for those."""

import json
import math
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

_SAME_PATH = "import json, sys; sys.path[:] = json.loads(sys.argv[1])"
_ONE_CORE = {"OPENBLAS_NUM_THREADS": "1", "ARROW_DEFAULT_MEMORY_POOL": "system"}


def start_server(module: str, folder: str, **streams: Any) -> "subprocess.Popen[bytes]":
    """Runs the module's `serve`, with a pipe as its input and `folder` for temporary files."""
    code = f"{_SAME_PATH}; from {module} import serve; serve()"
    return subprocess.Popen(
        [sys.executable, "-P", "-c", code, json.dumps([*map(str, sys.path)])],
        stdin=subprocess.PIPE,
        env=_ONE_CORE | dict(os.environ) | {"TMPDIR": folder},
        # In a session of its own it does not get the terminal's Ctrl-C.
        start_new_session=True,
        **streams,
    )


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
