"""The machine that records. All that depends on where it is goes through this."""

import glob
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from signal import Signals
from typing import IO, NamedTuple, Protocol

from reportgen.readers.formats.recording.manifest import LOGS

SCRIPTS = Path(__file__).with_name("scripts")
# Every process of a recording inherits this variable, by which strays are found.
MARKER_VARIABLE = "REPORTGEN_RECORDING"
NOT_FOUND = 127
# A process that cannot be ended may hold the program's output open for ever.
MAX_DRAIN_S = 2


class LaunchSpec(NamedTuple):
    words: Sequence[str]
    cwd: str
    env: Mapping[str, str]
    # A folder for the machine's own use.
    scratch: str
    takes_input: bool


class StartedProcess(NamedTuple):
    group: int
    # For `tail`: standard output and error, unmasked. They are files without a name, so they go
    # when their reader does, however it ends, and a slow reader never holds the program up.
    outputs: Sequence[str]


class Machine(Protocol):
    def run(
        self, words: Sequence[str], cwd: str = ".", env: Mapping[str, str] | None = None
    ) -> tuple[int, str]:
        """A short command's exit status, and all that it printed."""

    def read(self, patterns: Iterable[str], root: str = "/") -> dict[str, str]:
        """The text of the readable files that match, by their path from the root."""

    def tail(self, path: str, offset: int) -> bytes: ...

    def write(self, path: str, content: str) -> None: ...

    def size(self, folder: str) -> int:
        """Returns the bytes in a folder plus those of the program's outputs."""

    def now_ns(self) -> int: ...

    def start(self, launch: LaunchSpec) -> StartedProcess:
        """Starts a process group."""

    def poll(self) -> int | None:
        """Its exit status, once it has ended."""

    def send(self, pids: Iterable[int], signal: Signals) -> None: ...

    def end_all(self) -> None:
        """Ends all processes of the recording. Afterwards the outputs are complete."""

    def drop_outputs(self) -> None: ...


class LocalMachine:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._keeper: subprocess.Popen[bytes] | None = None
        self._outputs: list[IO[bytes]] = []
        self._copiers: list[subprocess.Popen[bytes]] = []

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
        total = sum(os.fstat(output.fileno()).st_size for output in self._outputs)
        for parent, _, names in os.walk(folder):
            for name in {*names} - {*LOGS}:
                with suppress(OSError):
                    total += Path(parent, name).lstat().st_size
        return total

    def now_ns(self) -> int:
        return time.time_ns()

    def start(self, launch: LaunchSpec) -> StartedProcess:
        self._outputs = [tempfile.TemporaryFile(dir=launch.scratch) for _ in LOGS]  # noqa: SIM115
        # Through a pipe, since a program that opens /dev/stderr anew would empty a file.
        self._copiers = [
            subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=one, start_new_session=True)
            for one in self._outputs
        ]
        stdout, stderr = (copier.stdin for copier in self._copiers)
        assert stdout and stderr
        with stdout, stderr:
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
        self._keeper.stdin.write(
            f"{self._process.pid} {MARKER_VARIABLE}={launch.env[MARKER_VARIABLE]}\n".encode()
        )
        return StartedProcess(
            self._process.pid, [f"/dev/fd/{one.fileno()}" for one in self._outputs]
        )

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
        for copier in self._copiers:
            with suppress(subprocess.TimeoutExpired):
                copier.wait(MAX_DRAIN_S)
            copier.kill()
            copier.wait()

    def drop_outputs(self) -> None:
        while self._outputs:
            self._outputs.pop().close()
