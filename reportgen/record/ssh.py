"""One shell on another machine, through the system's ssh.

Commands go to the input of a plain `sh`, so the login shell there never sees an argument, and one
connection, with at most one password prompt, serves the whole recording.
"""

import io
import os
import re
import secrets
import shutil
import signal
import subprocess
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from reportgen.errors import InputError

_WITH_FOLDER = re.compile(r"(ssh://[^/]+)(/.*)|(?!ssh://)(.+?):(/.*|~(?:/.*)?)", re.DOTALL)
_CHUNK_BYTES = 1 << 16


class ConnectionLostError(Exception):
    pass


class SshTarget(NamedTuple):
    destination: str
    folder: str | None


def parse_ssh_target(given: str, named: Mapping[str, str]) -> SshTarget:
    """Parses a configured name or an ssh destination, either perhaps with `:/folder`."""
    text = named.get(given, given)
    if not text or text.startswith("-"):
        raise InputError(f"--ssh {given}: name a host, as in user@host")
    if not (match := _WITH_FOLDER.fullmatch(text)):
        return SshTarget(text, None)
    folder = match[2] or match[4]
    return SshTarget(match[1] or match[3], f".{folder[1:]}" if folder.startswith("~") else folder)


class SshConnection:
    def __init__(self, destination: str, config: Path | None) -> None:
        if not (ssh := shutil.which("ssh")):
            raise InputError("--ssh needs the ssh command: sudo apt-get install openssh-client")
        self.destination = destination
        self._end = f"\n{secrets.token_hex(16)} ".encode()
        own = ["-F", str(config)] if config else []
        self._process = subprocess.Popen(
            [ssh, *own, "-T", "-o", "ServerAliveInterval=15", "--", destination, "sh"],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Ctrl-C must stop the program there in good order, and not cut the connection.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN),
        )
        try:
            # This also drops whatever the login scripts print.
            self.ask(":")
        except ConnectionLostError as error:
            self.close()
            raise InputError(
                f"{destination}: ssh could not connect; its message is above"
            ) from error
        except KeyboardInterrupt:
            self._process.kill()
            raise

    def stream(self, script: str, take: Callable[[bytes], object]) -> int:
        """Passes on what the script prints, and returns its exit status."""
        stdin, stdout = self._process.stdin, self._process.stdout
        assert stdin and stdout
        ending = f"printf '\\n%s %s\\n' {self._end.decode().strip()} $?\n"
        request = memoryview(os.fsencode(f"{{ {script}\n}} </dev/null 2>&1; {ending}"))
        try:
            while request:
                request = request[stdin.write(request) :]
        except OSError as error:
            raise ConnectionLostError from error
        pending = b""
        while not (self._end in pending and pending.partition(self._end)[2].endswith(b"\n")):
            if self._end not in pending:
                take(pending[: -len(self._end)])
                pending = pending[-len(self._end) :]
            if not (chunk := stdout.read(_CHUNK_BYTES)):
                raise ConnectionLostError
            pending += chunk
        rest, _, status = pending.partition(self._end)
        take(rest)
        return int(status)

    def ask(self, script: str) -> tuple[int, bytes]:
        output = io.BytesIO()
        return self.stream(script, output.write), output.getvalue()

    def close(self) -> None:
        with suppress(subprocess.TimeoutExpired, OSError):
            self._process.communicate(timeout=10)
        self._process.kill()
        self._process.wait()
