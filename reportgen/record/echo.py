"""The program's output, shown while it runs."""

import os
import select

from reportgen.record.machine import Machine


class Echo:
    """From a log to a file descriptor. A reader that stalls or has gone holds nothing up."""

    def __init__(self, machine: Machine, log: str, descriptor: int) -> None:
        self._machine, self._log, self._descriptor = machine, log, descriptor
        self._offset, self._unwritten, self._is_closed = 0, memoryview(b""), False

    def advance(self, wait: float = 0) -> bool:
        """False once all that the log holds has been shown."""
        if not (self._unwritten or self._is_closed):
            self._unwritten = memoryview(self._machine.tail(self._log, self._offset))
            self._offset += len(self._unwritten)
        has_more = bool(self._unwritten)
        try:
            while self._unwritten and select.select([], [self._descriptor], [], wait)[1]:
                written = os.write(self._descriptor, self._unwritten[: select.PIPE_BUF])
                self._unwritten = self._unwritten[written:]
        except OSError:
            self._unwritten, self._is_closed = memoryview(b""), True
        return has_more
