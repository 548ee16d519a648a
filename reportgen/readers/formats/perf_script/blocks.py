"""The text in blocks that end in a blank line, each of which is most often one sample."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from reportgen.model.columns import Array
from reportgen.readers.source import Source

_TIMED_HEADER = re.compile(rb"\d\.\d{6,9}:\s")
_GAP_IN_STACK = re.compile(rb"\n\n+(?=\t)")
_MAX_SAMPLE_BYTES = 1 << 20
_TAB, _LINE_END = b"\t\n"
_NO_HEADER = (b"\t", b"#")


class TextChunk:
    """Finds its blank lines with numpy: a search of the bytes takes several times as long."""

    def __init__(self, text: bytes) -> None:
        self.text = text
        self._bytes = np.frombuffer(text, np.uint8)
        self._is_end: Array = self._bytes == _LINE_END
        self._after_blank = np.flatnonzero(self._is_end[1:] & self._is_end[:-1]) + 2

    @property
    def has_gap_in_stack(self) -> bool:
        return _TAB in self._bytes.take(self._after_blank, mode="clip").tobytes()

    def edges(self, until: int) -> list[int]:
        """Where each block starts, and where the last one ends after its blank line."""
        return [0, *self._after_blank[self._after_blank <= until].tolist()]

    def line_count(self, start: int, end: int) -> int:
        return int(np.count_nonzero(self._is_end[start:end]))

    def as_samples(self, edges: Sequence[int]) -> list[tuple[bytes, ...]] | None:
        """The blocks' first lines, their second lines and their rests, if all look like samples."""
        text = self.text
        blocks = [text[a : b - 2].split(b"\n", 2) for a, b in pairwise(edges)]
        for parts in blocks:
            if len(parts) == 2:
                parts.append(b"")
            if len(parts) == 1 or parts[1][:1] != b"\t" or parts[0].startswith(_NO_HEADER):
                return None
        return [*zip(*blocks, strict=True)]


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
        cut = text.rstrip().rfind(b"\n\n")
        cut = cut + 2 if cut >= 0 else len(text) * (len(text) > _MAX_SAMPLE_BYTES)
        yield chunk, cut
        rest = text[cut:]
    yield TextChunk(rest), len(rest)
