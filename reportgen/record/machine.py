"""The machine that records. All that depends on where it is goes through this."""

import glob
import os
import signal
import subprocess
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from signal import Signals
from typing import NamedTuple, Protocol

SCRIPTS = Path(__file__).with_name("scripts")
# Every process of a recording inherits this variable, by which strays are found.
MARKER = "REPORTGEN_RECORDING"
NOT_FOUND = 127


class Launch(NamedTuple):
    words: Sequence[str]
    cwd: str
    env: Mapping[str, str]
    stdout: str
    stderr: str
    # A folder for the machine's own use.
    scratch: str
    takes_input: bool


class Machine(Protocol):
    def run(
        self, words: Sequence[str], cwd: str = ".", env: Mapping[str, str] | None = None
    ) -> tuple[int, str]:
        """A short command's exit status, and all that it printed."""

    def read(self, patterns: Iterable[str], root: str = "/") -> dict[str, str]:
        """The text of the readable files that match, by their path from the root."""

    def tail(self, path: str, offset: int) -> bytes: ...

    def write(self, path: str, content: str) -> None: ...

    def size(self, folder: str) -> int: ...

    def now_ns(self) -> int: ...

    def start(self, launch: Launch) -> int:
        """Starts a process group, and returns its id."""

    def poll(self) -> int | None:
        """Its exit status, once it has ended."""

    def send(self, pids: Iterable[int], signal: Signals) -> None: ...

    def end_all(self) -> None: ...


class Local:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._keeper: subprocess.Popen[bytes] | None = None

    def run(
        self, words: Sequence[str], cwd: str = ".", env: Mapping[str, str] | None = None
    ) -> tuple[int, str]:
        try:
            done = subprocess.run(
                words,
                cwd=cwd,
                env={**os.environ, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            return NOT_FOUND, str(error.strerror)
        return done.returncode, os.fsdecode(done.stdout)

    def read(self, patterns: Iterable[str], root: str = "/") -> dict[str, str]:
        found = {}
        for pattern in patterns:
            for name in glob.glob(pattern, root_dir=root):  # noqa: PTH207
                with suppress(OSError):
                    found[name] = Path(root, name).read_bytes().decode(errors="replace")
        return found

    def tail(self, path: str, offset: int) -> bytes:
        with suppress(OSError), Path(path).open("rb") as file:
            file.seek(offset)
            return file.read(1 << 20)
        return b""

    def write(self, path: str, content: str) -> None:
        Path(path).write_text(content, "utf-8")

    def size(self, folder: str) -> int:
        total = 0
        for parent, _, names in os.walk(folder):
            for name in names:
                with suppress(OSError):
                    total += Path(parent, name).lstat().st_size
        return total

    def now_ns(self) -> int:
        return time.time_ns()

    def start(self, launch: Launch) -> int:
        with Path(launch.stdout).open("wb") as stdout, Path(launch.stderr).open("wb") as stderr:
            self._process = subprocess.Popen(
                launch.words,
                cwd=launch.cwd,
                env={**os.environ, "PWD": launch.cwd, **launch.env},
                stdin=None if launch.takes_input else subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
                # A shell's background job ignores SIGINT, and the program would inherit that.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        # It acts when its input closes, so even if this process is killed.
        script = (SCRIPTS / "end_all.sh").read_text() + "read -r group marker; read -r _; end_all"
        self._keeper = subprocess.Popen(
            ["sh", "-c", script], bufsize=0, stdin=subprocess.PIPE, start_new_session=True
        )
        assert self._keeper.stdin
        self._keeper.stdin.write(f"{self._process.pid} {MARKER}={launch.env[MARKER]}\n".encode())
        return self._process.pid

    def poll(self) -> int | None:
        return self._process.poll() if self._process else None

    def send(self, pids: Iterable[int], signal: Signals) -> None:
        for pid in pids:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal)

    def end_all(self) -> None:
        if self._keeper:
            self._keeper.communicate()
        self._keeper = None
        self.poll()
