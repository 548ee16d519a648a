"""The program's output: masked on its way into a log, and shown while the program runs."""

import codecs
import os
import select
from typing import BinaryIO

from reportgen.model.secrets import MASK, LogMasker, Masker
from reportgen.record.machine import Machine

# A longer line is written in parts. Its end is held back, since a secret may be growing there.
MAX_LINE, _HELD_BACK = 1 << 18, 1 << 14
_CUTS = range(_HELD_BACK, 4 * _HELD_BACK, 4099)
_SKIPPED = b"\n[The rest of the output was skipped on request.]\n"


class OutputEcho:
    """Copies a log to a file descriptor, without blocking on a stalled or closed reader."""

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


class MaskedStream:
    """Masks bytes that arrive in pieces of any size. Those that are no UTF-8 pass unchanged."""

    def __init__(self, masker: Masker) -> None:
        self._masker, self._lines = masker, LogMasker(masker)
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._line = ""
        # Whether the rest of the line belongs to a secret that was too long to be held back.
        self._is_in_secret = False

    def mask(self, data: bytes, *, is_last: bool = False) -> bytes:
        """Returns the masked text so far, holding back what may still become a secret."""
        text = self._line + self._decoder.decode(data, is_last)
        if self._is_in_secret:
            ends = [at for at in (text.find("\n"), text.find("\r")) if at >= 0]
            text, self._is_in_secret = (text[min(ends) :], False) if ends else ("", True)
        # A progress bar ends its lines with a carriage return.
        end = len(text) if is_last else max(text.rfind("\n"), text.rfind("\r")) + 1
        masked, self._line = self._lines.mask(text[:end]) if end else "", text[end:]
        if len(self._line) > MAX_LINE:
            masked += self._take_start_of_line()
        return masked.encode("utf-8", "surrogateescape")

    def _take_start_of_line(self) -> str:
        """Cuts where the rest is masked alike with and without what stands before it."""
        line, whole = self._line, self._lines.mask(self._line)
        for length in _CUTS:
            rest = self._masker.mask_text(line[-length:])
            if len(rest) > _HELD_BACK // 2 and whole.endswith(rest):
                self._line = line[-length:]
                return whole.removesuffix(rest)
        self._line, self._is_in_secret = "", True
        return whole.rpartition(MASK)[0] + MASK


class LogWriter:
    """Copies one of a machine's outputs to a local file. Nothing is written unmasked."""

    def __init__(
        self, machine: Machine, output: str, file: BinaryIO, masker: Masker | None
    ) -> None:
        self._machine, self._output, self._file, self._offset = machine, output, file, 0
        self._stream = MaskedStream(masker) if masker else None

    def advance(self) -> bool:
        """False once all that the output holds has been taken."""
        data = self._machine.tail(self._output, self._offset)
        self._offset += len(data)
        if data:
            self._write(self._stream.mask(data) if self._stream else data)
        return bool(data)

    def finish(self) -> None:
        """Writes the unfinished last line, unless more of it would have followed."""
        if self._machine.tail(self._output, self._offset):
            self._write(_SKIPPED)
        elif self._stream:
            self._write(self._stream.mask(b"", is_last=True))

    def _write(self, data: bytes) -> None:
        self._file.write(data)
        self._file.flush()
