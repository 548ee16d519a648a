"""Lines as columns. Nearly all are a letter and one hexadecimal number, which numpy reads."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array
from reportgen.readers.source import Source

BLOCK_BYTES = 1 << 20
INVALID = -1
_MOST_DIGITS = 10
_DIGITS = np.full(256, INVALID, np.int8)
_DIGITS[list(b"0123456789abcdef")] = range(16)


@dataclass(frozen=True)
class Lines:
    text: bytes
    # The number in the file of the first one.
    first: int
    start: Array
    end: Array
    letter: Array

    def numbers(self, rows: Array) -> Array:
        """What follows the letter of these lines, or INVALID."""
        data, end = np.frombuffer(self.text, np.uint8), self.end[rows]
        length = end - self.start[rows] - 2
        invalid = (length < 1) | (length > _MOST_DIGITS)
        value = np.zeros(len(rows), np.int64)
        for place in range(min(int(length.max(initial=0)), _MOST_DIGITS)):
            digit = _DIGITS[data.take(end - 1 - place, mode="clip")] * (place < length)
            invalid |= digit < 0
            value |= digit.astype(np.int64) << 4 * place
        value[invalid] = INVALID
        return value

    def texts(self, rows: Array) -> Iterator[tuple[int, bytes]]:
        """The number and the content of these lines."""
        bounds = zip(rows.tolist(), self.start[rows].tolist(), self.end[rows].tolist(), strict=True)
        return ((self.first + row, self.text[start:end]) for row, start, end in bounds)


def _blocks(source: Source) -> Iterator[bytes]:
    pieces, size = [], 0
    for chunk in source.line_chunks():
        pieces.append(chunk)
        if (size := size + len(chunk)) >= BLOCK_BYTES:
            yield b"".join(pieces)
            pieces, size = [], 0
    yield b"".join(pieces)


def read_lines(source: Source, builder: RunBuilder) -> Iterator[Lines]:
    first = 1
    for text in _blocks(source):
        data = np.frombuffer(text, np.uint8)
        end = np.flatnonzero(data == ord("\n"))
        if text[text.rfind(b"\n") + 1 :].strip()[:1] not in (b"", b"#"):
            builder.incomplete("The last line is cut off, and was skipped.")
        start = np.r_[0, end + 1][:-1]
        yield Lines(text, first, start, end, data[start])
        first += len(end)
