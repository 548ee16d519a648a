"""Cuts sound text into batches, in the reader or in a helper that decodes pieces ahead of it.

A batch ends where one object ends and the next begins. A cut that falls inside a string or inside
`args` fails to decode, and another is tried. Nothing here may import pandas or pyarrow, which
would delay a helper by as long as it takes for 70 MB.
"""

import codecs
import gc
import os
import pickle
import re
import sys
import threading
from typing import BinaryIO, NamedTuple

import msgspec

from reportgen.readers.formats.chrome.events import EventBatch, EventColumns, decode_batch
from reportgen.readers.formats.chrome.helpers import Assignment

EVENT_KEYS = "ph|name|cat|pid|tid|ts|dur|args|id|id2|s|bp|tts|tdur|cname"
_CUT = re.compile(rb'\}\s*,\s*(?=\{\s*"(?:%s)")' % EVENT_KEYS.encode())
_SEARCH_BYTES = 1 << 12
_CUT_TRIES = 3
_REPLACEMENT = "\ufffd"
# Well below the reader's, so that a helper accepts no nesting that the reader would refuse.
_MAX_RECURSION = 200


class Piece(NamedTuple):
    # The text before the piece with which its first event was taken to begin.
    before: bytes
    columns: EventColumns
    # The text after its last batch, and the longest that was left after any.
    rest: bytes
    longest_rest: int


def _last_cuts(buffer: bytes) -> list[re.Match[bytes]]:
    cuts = list(_CUT.finditer(buffer, max(0, len(buffer) - _SEARCH_BYTES)))
    return (cuts or list(_CUT.finditer(buffer)))[: -_CUT_TRIES - 1 : -1]


def decode_whole_batch(buffer: bytes) -> tuple[EventBatch, bytes] | None:
    """The events up to one of the last cuts, and the text after it."""
    for cut in _last_cuts(buffer):
        text = b"".join((b"[", memoryview(buffer)[: cut.start() + 1], b"]"))
        try:
            return decode_batch(text), buffer[cut.end() :]
        except (msgspec.DecodeError, RecursionError):
            continue
    return None


def decode_piece(file: BinaryIO, start: int, chunks: int, chunk_bytes: int) -> Piece | None:
    """Makes the batches that the reader would. None where that would repair, count or wait."""
    file.seek(start - chunk_bytes)
    if not (cuts := _last_cuts(file.read(chunk_bytes))):
        return None
    before = rest = cuts[0].string[cuts[0].end() :]
    columns, longest = EventColumns(), 0
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    for _ in range(chunks):
        text = decoder.decode(file.read(chunk_bytes))
        if len(rest) > len(chunk := text.encode()) or _REPLACEMENT in text:
            return None
        if not (taken := decode_whole_batch(rest + chunk)):
            return None
        columns.add(taken[0])
        longest = max(longest, len(rest := taken[1]))
    # The reader's own decoder must be between characters at both ends.
    is_whole = before[-1:].isascii() and not decoder.getstate()[0]
    if not is_whole or _REPLACEMENT.encode() in before:
        return None
    return Piece(before, columns, rest, longest)


def _exit_with_reader() -> None:
    os.read(0, 1)
    os._exit(0)


def serve() -> None:
    """The work of a helper process. Whatever it fails to deliver, the reader decodes itself."""
    job: Assignment = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_exit_with_reader, daemon=True).start()
    gc.set_threshold(200_000)
    sys.setrecursionlimit(_MAX_RECURSION)
    with job.path.open("rb") as file:
        for start in job.starts:
            if piece := decode_piece(file, start, job.chunks, job.chunk_bytes):
                unfinished = job.folder / f"{start}.part"
                unfinished.write_bytes(pickle.dumps(piece, pickle.HIGHEST_PROTOCOL))
                unfinished.rename(job.folder / str(start))
