"""The text in blocks that end in a blank line, each of which is most often one sample."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from reportgen.model.columns import Array
from reportgen.readers.source import Source

_TIMED_HEADER = re.compile(rb"\d\.\d{6,9}:\s")
_GAP_IN_STACK = re.compile(rb"\n\n+(?=\t)")
_MAX_SAMPLE_BYTES = 1 << 20
# Stripping only these spares a copy of the chunk.
_TAIL_BYTES = 64
_TAB, _LINE_END, _COMMENT = b"\t\n#"


class TextChunk:
    """Finds its blank lines with numpy: a search of the bytes takes several times as long."""

    def __init__(self, text: bytes) -> None:
        self.text = text
        self._bytes = np.frombuffer(text, np.uint8)
        self._ends: Array = (self._bytes == _LINE_END).nonzero()[0]
        self._after_blank = self._ends[1:][self._ends[1:] - self._ends[:-1] == 1] + 1

    @property
    def has_gap_in_stack(self) -> bool:
        return _TAB in self._bytes.take(self._after_blank, mode="clip").tobytes()

    def edges(self, until: int) -> list[int]:
        """Where each block starts, and where the last one ends after its blank line."""
        return [0, *self._after_blank[self._after_blank <= until].tolist()]

    def line_count(self, start: int, end: int) -> int:
        before, until = self._ends.searchsorted((start, end)).tolist()
        return int(until - before)

    def as_samples(self, edges: Sequence[int]) -> list[list[bytes]] | None:
        """The blocks' first lines, their second lines and their rests, if all look like samples."""
        if len(edges) < 2:
            return None
        bounds = np.array(edges)
        starts, lasts = bounds[:-1], bounds[1:] - 2
        line = self._ends.searchsorted(starts)
        head_ends = self._ends[line]
        if (head_ends >= lasts).any() or (self._bytes[head_ends + 1] != _TAB).any():
            return None
        if _TAB in (firsts := self._bytes[starts].tobytes()) or _COMMENT in firsts:
            return None
        text, leaf_ends = self.text, self._ends[line + 1]
        parts = ((starts, head_ends), (head_ends + 1, leaf_ends), (leaf_ends + 1, lasts))
        return [
            [text[a:b] for a, b in zip(first.tolist(), end.tolist(), strict=True)]
            for first, end in parts
        ]


def sample_chunks(source: Source) -> Iterator[tuple[TextChunk, int]]:
    """Chunks, each with the length to read now.

    They lack the blank lines that an editor or a mailer put inside stacks.
    """
    # Where `-F` left out every header field, such a line is all that parts two samples.
    has_headers = False
    rest = b""
    for text in source.line_chunks(b"\n\n"):
        chunk = TextChunk(text := rest + text)
        has_headers = has_headers or bool(_TIMED_HEADER.search(text))
        if has_headers and chunk.has_gap_in_stack:
            chunk = TextChunk(text := _GAP_IN_STACK.sub(b"\n", text))
        # The last block may go on in the next chunk.
        tail = text[-_TAIL_BYTES:]
        end = len(text) - len(tail) + len(kept) if (kept := tail.rstrip()) else len(text.rstrip())
        cut = text.rfind(b"\n\n", 0, end)
        cut = cut + 2 if cut >= 0 else len(text) * (len(text) > _MAX_SAMPLE_BYTES)
        yield chunk, cut
        rest = text[cut:]
    yield TextChunk(rest), len(rest)
