"""What the readers of text share."""

import re

from reportgen.model.builder import RunBuilder

_INVALID_UTF8 = "Bytes that are not UTF-8 were replaced by \ufffd."
# An escaped backslash, a surrogate pair, or half of one.
_JSON_ESCAPE = re.compile(
    r"\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(\\u[dD][89a-fA-F][0-9a-fA-F]{2})"
)


def decode(raw: bytes, builder: RunBuilder) -> str:
    """A name or a line as text. Bad bytes in it count as a repair."""
    text = raw.decode(errors="replace")
    if "\ufffd" in text:
        builder.repaired(_INVALID_UTF8)
    return text


def note_bad_bytes(text: bytes, builder: RunBuilder) -> None:
    """Counts what a source replaced in its text, for parsers that take it as bytes."""
    if not text.isascii():
        builder.repaired(_INVALID_UTF8, text.count("\ufffd".encode()))


def replace_lone_surrogates(json_text: str) -> str:
    """JSON can escape half of a surrogate pair, which is no text that a table could hold."""
    return _JSON_ESCAPE.sub(lambda escape: "\ufffd" if escape[1] else escape[0], json_text)


class SkippedLines:
    """Counts lines that make no sense. Their text stays out of the report: it could be anything."""

    def __init__(self, expected: str) -> None:
        self._expected = expected
        self.count = 0
        self._first = 0

    def add(self, line_number: int) -> None:
        self.count += 1
        self._first = self._first or line_number

    def report(self, builder: RunBuilder) -> None:
        message = (
            f"Lines that are not {self._expected} were skipped; the first is line {self._first}."
        )
        builder.repaired(message, self.count)
