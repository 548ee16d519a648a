"""A machine that has the profiler and a POSIX shell, and nothing of reportgen."""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from shlex import join, quote
from signal import Signals

from reportgen.errors import InputError
from reportgen.record.machine import (
    MARKER_VARIABLE,
    MAX_DRAIN_S,
    SCRIPTS,
    LaunchSpec,
    StartedProcess,
)
from reportgen.record.ssh import SshConnection

# It notes its own id, and then the exit status of its command.
_STARTER = 'echo $$ >"$0/group"; trap : INT TERM; "$@"; echo $? >"$0/exit"'
# The connection's shell holds the outputs as descriptors 4 and 5, and a `cat` fills each. The
# working folder's file system may have no named pipes.
_OUTPUTS = ("/dev/fd/4", "/dev/fd/5")
_OPEN_OUTPUTS = """_pipes=$(mktemp -d 2>/dev/null || mktemp -d "$_work/XXXXXX") &&
mkfifo "$_pipes/out" "$_pipes/err" && {
    exec 4>>"$_work/4" 5>>"$_work/5"
    rm "$_work/4" "$_work/5"
    cat <"$_pipes/out" >&4 2>/dev/null & _copiers=$!
    cat <"$_pipes/err" >&5 2>/dev/null & _copiers="$_copiers $!"
}"""
_DRAIN = f"""for copier in $_copiers; do
    for _ in $(seq {MAX_DRAIN_S * 50}); do kill -s 0 "$copier" || continue 2; sleep 0.02; done
    kill "$copier"
done 2>/dev/null; _copiers="""


def _subshell_command(cwd: str, env: Mapping[str, str], command: str) -> str:
    """Wraps a command in a subshell. Variables are exported, to stay off command lines."""
    exports = "".join(f"export {quote(f'{name}={value}')} && " for name, value in env.items())
    return f"(CDPATH= cd -- {quote(cwd)} && {exports}{command})"


class RemoteMachine:
    def __init__(self, connection: SshConnection) -> None:
        self._ask, self._stream = connection.ask, connection.stream
        self.name = connection.destination
        self._scratch = ""
        # If the connection breaks, the shell there ends what it started.
        self._ask((SCRIPTS / "end_all.sh").read_text() + "trap end_all EXIT; trap exit HUP PIPE")
        before, (_, clock) = time.time_ns(), self._ask("date +%s%N")
        self._ahead = int(clock) - (before + time.time_ns()) // 2 if clock.strip().isdigit() else 0

    def run(
        self, words: Sequence[str], cwd: str = ".", env: Mapping[str, str] | None = None
    ) -> tuple[int, str]:
        status, output = self._ask(_subshell_command(cwd, env or {}, f"exec {join(words)}"))
        return status, os.fsdecode(output)

    def read(self, patterns: Iterable[str], root: str = "/") -> dict[str, str]:
        _, output = self._ask(_subshell_command(root, {}, f"grep -a -s -H '' {' '.join(patterns)}"))
        found: dict[str, list[str]] = {}
        for line in output.decode(errors="replace").splitlines(keepends=True):
            name, _, text = line.partition(":")
            found.setdefault(name, []).append(text)
        return {name: "".join(lines) for name, lines in found.items()}

    def tail(self, path: str, offset: int) -> bytes:
        return self._ask(f"tail -c +{offset + 1} {quote(path)} 2>/dev/null | head -c {1 << 20}")[1]

    def write(self, path: str, content: str) -> None:
        status, said = self._ask(f"printf %s {quote(content)} >{quote(path)}")
        if status:
            raise OSError(0, f"{self.name}: {os.fsdecode(said).strip()}")

    def size(self, folder: str) -> int:
        kibibytes = self._ask(f"du -sk {quote(folder)} 2>/dev/null")[1].split()[:1]
        outputs = self._ask(f"stat -L -c %s {' '.join(_OUTPUTS)} 2>/dev/null")[1].split()
        return sum(map(int, kibibytes)) * 1024 + sum(map(int, outputs))

    def now_ns(self) -> int:
        return time.time_ns() + self._ahead

    def start(self, launch: LaunchSpec) -> StartedProcess:
        self._scratch, group = launch.scratch, quote(f"{launch.scratch}/group")
        status, said = self._ask(f"_work={quote(launch.scratch)}; {_OPEN_OUTPUTS}")
        if status:
            raise OSError(0, f"{self.name}: {os.fsdecode(said).strip()}")
        # A shell's own background jobs would ignore SIGINT for good.
        command = join(["setsid", "-f", "sh", "-c", _STARTER, launch.scratch, *launch.words])
        command += ' >"$_pipes/out" 2>"$_pipes/err" 4>&- 5>&-'
        status, said = self._ask(
            f"marker={MARKER_VARIABLE}={launch.env[MARKER_VARIABLE]}; "
            f"{_subshell_command(launch.cwd, launch.env, command)} && "
            f"{{ for _ in $(seq 500); do [ -s {group} ] && break; sleep 0.02; done; "
            f'group=$(cat {group}) && echo "$group"; }}'
        )
        self._ask('rm -r "$_pipes"')
        if status or not said.strip().isdigit():
            self._ask(_DRAIN)
            cause = os.fsdecode(said or self.tail(_OUTPUTS[1], 0)).strip()[:200]
            raise InputError(f"{self.name}: `setsid -f`, from util-linux, failed there: {cause}")
        return StartedProcess(int(said), _OUTPUTS)

    def poll(self) -> int | None:
        exit = quote(f"{self._scratch}/exit")
        gone = f'! kill -s 0 "$group" 2>/dev/null && echo {-Signals.SIGKILL}'
        said = self._ask(f"{{ {gone}; cat {exit}; }} 2>/dev/null")[1].split()
        return int(said[-1]) if said else None

    def send(self, pids: Iterable[int], signal: Signals) -> None:
        if listed := " ".join(map(str, pids)):
            self._ask(f"kill -s {signal.name.removeprefix('SIG')} -- {listed}")

    def end_all(self) -> None:
        self._ask(f"end_all; {_DRAIN}")

    def drop_outputs(self) -> None:
        self._ask("exec 4>&- 5>&-")

    def new_folder(self, cwd: str) -> str:
        """In the working folder if it can be, since all nodes of a job see that one."""
        status, said = self._ask(
            f"mktemp -d {quote(cwd)}/reportgen-XXXXXX 2>/dev/null || mktemp -d -t reportgen-XXXXXX"
        )
        if status:
            raise InputError(f"{self.name}: no folder for the data: {os.fsdecode(said).strip()}")
        return os.fsdecode(said).removesuffix("\n")

    def fetch(self, folder: str, target: Path) -> None:
        """Copies its regular files, and removes it once all have arrived. Raises OSError."""
        status, listing = self._ask(_subshell_command(folder, {}, "find . -type f -print0"))
        if status:
            raise OSError(0, os.fsdecode(listing).strip()[-200:])
        for name in map(os.fsdecode, listing.split(b"\0")[:-1]):
            path = PurePosixPath(name)
            if path.is_absolute() or ".." in path.parts:
                raise OSError(0, f"{name} lies outside the folder")
            (target / path).parent.mkdir(parents=True, exist_ok=True)
            with (target / path).open("wb") as file:
                if self._stream(f"cat {quote(f'{folder}/{path}')}", file.write):
                    raise OSError(0, f"{path} cannot be read")
        self._ask(f"rm -rf {quote(folder)}")
