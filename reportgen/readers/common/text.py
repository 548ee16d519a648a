"""What the readers of line-based text share."""

from reportgen.model.builder import RunBuilder

INVALID_UTF8 = "Bytes that are not UTF-8 were replaced by \ufffd."


def decode(raw: bytes, builder: RunBuilder) -> str:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        builder.repaired(INVALID_UTF8)
        return raw.decode(errors="replace")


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
