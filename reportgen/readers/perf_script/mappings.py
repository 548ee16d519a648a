"""Where binaries lay in memory, from `perf script --show-mmap-events`."""

import re

_NUMBER = rb"(?:0x)?([0-9a-f]{1,16})"
_RECORD = re.compile(
    rb"PERF_RECORD_MMAP2? \S+: \[%s\(%s\) @ %s(?: <([0-9a-f]{1,64})>)?[^\]]*\]: (?:..x.|x) (/.*)"
    % (_NUMBER, _NUMBER, _NUMBER)
)
_MOST = 100_000


class Mappings:
    def __init__(self) -> None:
        # Those of the model's table, each once.
        self.rows: dict[tuple[str, int, int, int, str | None], None] = {}

    def add_record(self, line: bytes) -> bool:
        """Whether the line is a mapping. Only those of a file's code are kept."""
        match = _RECORD.search(line.rstrip())
        if match and len(self.rows) < _MOST:
            start, length, offset = (int(number, 16) for number in match.group(1, 2, 3))
            build_id = match[4].decode() if match[4] else None
            self.rows[match[5].decode(errors="replace"), start, length, offset, build_id] = None
        return b"PERF_RECORD_MMAP" in line
