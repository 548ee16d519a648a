"""LLVM's demangler, guarded against symbols that would crash it.

It recurses without a bound, so a long symbol can overflow the stack. And each reference to an
earlier part can double the result, so 300 bytes can stand for terabytes. Symbols that could do
either go to a child process with little memory.
"""

import atexit
import os
import re
import subprocess
import sys
import threading
from contextlib import suppress

import pycxxfilt

_MAX_SAFE_LENGTH, _MAX_SAFE_REFERENCES = 2000, 14
_REFERENCES = {
    "?": re.compile(r"\d"),
    "_R": re.compile(r"B[0-9a-zA-Z]{0,3}_"),
    "_": re.compile(r"[ST][0-9A-Z]{0,3}_|Dp|sp"),
}
_SERVER = """
import sys
sys.path.append(sys.argv[1])
import pycxxfilt
try:
    import resource
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_DATA, (64 << 20, 64 << 20))
except (ImportError, ValueError, OSError):
    pass
for line in sys.stdin.buffer:
    try:
        name = (pycxxfilt.demangle(line[:-1].decode()) or "").encode()
    except ValueError:
        name = b""
    sys.stdout.buffer.write((name if len(name) <= 10**6 else b"").replace(b"\\n", b" ") + b"\\n")
    sys.stdout.buffer.flush()
"""


class _DemanglerProcess:
    """Started when it is first needed, and again after a symbol has ended it."""

    def __init__(self) -> None:
        self._forget()
        atexit.register(self._end)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def _end(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()

    def demangled(self, symbol: str) -> str:
        answer = b""
        with self._lock, suppress(OSError):
            try:
                answer = self._ask(symbol.encode(errors="replace") + b"\n")
            finally:
                if not answer.endswith(b"\n"):
                    self._end()
        return answer[:-1].decode(errors="replace")

    def _ask(self, line: bytes) -> bytes:
        if self._process is None:
            packages = os.path.dirname(pycxxfilt.__path__[0])  # noqa: PTH120
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _SERVER, packages],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(line)
        self._process.stdin.flush()
        return self._process.stdout.readline()


_child = _DemanglerProcess()


def _is_safe_in_process(symbol: str) -> bool:
    references = next(one for start, one in _REFERENCES.items() if symbol.startswith(start))
    is_short = len(symbol) <= _MAX_SAFE_LENGTH
    return is_short and len(references.findall(symbol)) <= _MAX_SAFE_REFERENCES


def demangle_safely(symbol: str) -> str:
    """The source form of a symbol that starts with _ or ?. It is "" if there is none."""
    if not _is_safe_in_process(symbol):
        return "" if "\n" in symbol else _child.demangled(symbol)
    try:
        return pycxxfilt.demangle(symbol) or ""
    except ValueError:
        return ""
