"""Processes that decode a large trace from its end, while the reader comes from its start.

The reader never waits for them, so one that is slow or has died costs nothing but its help. This
module imports no library, since the command starts helpers before it imports those.
"""

import os
import pickle
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from reportgen.files import decode_chunks
from reportgen.readers import source as sources
from reportgen.readers.pool.processes import available_cores, start_server
from reportgen.readers.source import HEAD_BYTES, Source

CHUNKS_PER_PIECE = 32
# Several times what is decoded while a helper starts.
MIN_BYTES_PER_HELPER = 32 << 20
# With more, joining their pieces takes the reader as long as decoding takes them.
MAX_HELPERS = 15
# Neither compressed nor UTF-16, in which a piece could not be read on its own.
_PLAIN_TRACE = re.compile(rb'(?:\xef\xbb\xbf)?[\s,]*+[\[{].*?"(?:traceEvents|ph)"\s*:', re.DOTALL)


class Assignment(NamedTuple):
    path: Path
    # Gets a file for each decoded piece, named after its start.
    folder: Path
    starts: range
    chunks: int
    chunk_bytes: int


class Helpers:
    def __init__(self, path: Path, count: int) -> None:
        self._chunk_bytes = sources.CHUNK_BYTES
        self._piece_bytes = step = CHUNKS_PER_PIECE * self._chunk_bytes
        self.processes: list[subprocess.Popen[bytes]] = []
        with ExitStack() as stack:
            self._file = stack.enter_context(path.open("rb"))
            self._status = os.fstat(self._file.fileno())
            folder = tempfile.TemporaryDirectory(prefix="reportgen-", ignore_cleanup_errors=True)
            self._folder = Path(stack.enter_context(folder))
            starts = range(step, self._status.st_size - step + 1, step)[::-1]
            for own in (starts[number::count] for number in range(count)):
                job = Assignment(path, self._folder, own, CHUNKS_PER_PIECE, self._chunk_bytes)
                self._start(job, stack)
            self._stack = stack.pop_all()

    def _start(self, job: Assignment, stack: ExitStack) -> None:
        silent = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
        process = start_server(f"{__package__}.pieces", str(self._folder), bufsize=0, **silent)
        stack.enter_context(process)
        stack.callback(process.kill)
        self.processes.append(process)
        assert process.stdin
        process.stdin.write(pickle.dumps(job))

    def are_reading(self, path: Path) -> bool:
        """Whether they have yet to deliver this file, and it is as it was when they began."""
        with suppress(OSError):
            now, then = path.stat(), self._status
            is_same = (now.st_size, now.st_mtime_ns) == (then.st_size, then.st_mtime_ns)
            return is_same and os.path.samestat(now, then) and not self._file.closed
        return False

    def text_chunks(self, source: Source) -> Iterator[bytes]:
        """Those of the source, without the pieces that are skipped."""

        def chunks() -> Iterator[bytes]:
            while chunk := self._file.read(self._chunk_bytes):
                source.progress(f"Reading {source.label}", self._file.tell() / self._status.st_size)
                yield chunk

        return map(str.encode, decode_chunks(chunks()))

    def next_piece(self) -> object:
        """What was made of the piece that starts after the last chunk, or None."""
        if (start := self._file.tell()) % self._piece_bytes == 0:
            with suppress(OSError):
                content = (path := self._folder / str(start)).read_bytes()
                path.unlink()
                return pickle.loads(content)
        return None

    def skip_piece(self) -> None:
        self._file.seek(self._piece_bytes, os.SEEK_CUR)

    def close(self) -> None:
        self._stack.close()


_current = ContextVar[Helpers | None]("helpers", default=None)


def helpers_of(path: Path) -> Helpers | None:
    helpers = _current.get()
    return helpers if helpers and helpers.are_reading(path) else None


def _start_helpers(path: Path, jobs: int | None) -> Helpers | None:
    with suppress(OSError, ValueError):
        # A pipe has no size, and so is never opened here.
        useful = min(path.stat().st_size // MIN_BYTES_PER_HELPER, MAX_HELPERS)
        if useful and (count := min(useful, (jobs or available_cores()) - 1)) > 0:
            with path.open("rb") as file:
                if _PLAIN_TRACE.match(file.read(HEAD_BYTES)):
                    return Helpers(path, count)
    return None


@contextmanager
def decoding_ahead(path: Path, jobs: int | None) -> Iterator[None]:
    """Has helpers at work on the file, if it is a large trace and `jobs` leaves room for them."""
    if jobs == 1 or helpers_of(path) or not (helpers := _start_helpers(path, jobs)):
        yield
        return
    token = _current.set(helpers)
    try:
        with closing(helpers):
            yield
    finally:
        _current.reset(token)
