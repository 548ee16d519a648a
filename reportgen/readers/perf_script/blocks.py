"""The text in blocks that end in a blank line, each of which is most often one sample."""

import re
from collections.abc import Iterator

import numpy as np

from reportgen.model.columns import Array
from reportgen.readers.source import Source

_TIMED_HEADER = re.compile(rb"\d\.\d{6,9}:\s")
_GAP_IN_STACK = re.compile(rb"\n\n+(?=\t)")
_LONGEST_SAMPLE_BYTES = 1 << 20


class Chunk:
    """Finds its line ends once, with numpy: each search of the bytes would take as long."""

    def __init__(self, text: bytes) -> None:
        self.text = text
        self._bytes = np.frombuffer(text, np.uint8)
        self._ends: Array = np.flatnonzero(self._bytes == ord("\n"))
        self._blank_lines = np.flatnonzero(np.diff(self._ends) == 1) + 1

    @property
    def has_gap_in_stack(self) -> bool:
        return ord("\t") in self._bytes.take(self._ends[self._blank_lines] + 1, mode="clip")

    def blocks(self, until: int) -> Iterator[tuple[int, int, int, int]]:
        """Each one's start, its first line's end, its end, and its lines with the blank one."""
        blank = self._blank_lines[self._ends[self._blank_lines] < until]
        first_lines = np.append(0, blank + 1)
        starts = np.append(0, self._ends[blank] + 1)
        return zip(
            starts.tolist(),
            self._ends[first_lines[:-1]].tolist(),
            (self._ends[blank] - 1).tolist(),
            np.diff(first_lines).tolist(),
            strict=False,
        )


def whole_samples(source: Source) -> Iterator[tuple[Chunk, int]]:
    """Chunks, each with the length to read now.

    They lack the blank lines that an editor or a mailer put inside stacks.
    """
    # Where `-F` left out every header field, such a line is all that parts two samples.
    has_headers = False
    rest = b""
    for text in source.line_chunks(b"\n\n"):
        chunk = Chunk(text := rest + text)
        has_headers = has_headers or bool(_TIMED_HEADER.search(text))
        if has_headers and chunk.has_gap_in_stack:
            chunk = Chunk(text := _GAP_IN_STACK.sub(b"\n", text))
        # The last block may go on in the next chunk.
        cut = text.rstrip().rfind(b"\n\n")
        cut = cut + 2 if cut >= 0 else len(text) * (len(text) > _LONGEST_SAMPLE_BYTES)
        yield chunk, cut
        rest = text[cut:]
    yield Chunk(rest), len(rest)
