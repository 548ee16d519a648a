"""`--topdown` and `--metric-only` print a column for each metric, and no counts."""

import re
from collections import Counter

from reportgen.readers.perf_stat import fields
from reportgen.readers.perf_stat.csv_rows import prefix_for
from reportgen.readers.perf_stat.fields import DECIMAL, TOPDOWN_WORDS, Row
from reportgen.readers.perf_stat.text_rows import PREFIX, start_of

KNOWN_HEADING = re.compile(rf"{TOPDOWN_WORDS}|insn per cycle|GHz|of all |% +\w+_\w+|\w_bound")
_HEADING = re.compile(
    rf"(?:%|percent)(?: of \w+)? +\w+|{TOPDOWN_WORDS}|insn per cycle|stalled cycles per insn"
    r"|(?:\S+ )?of all (?:branches|.{1,14}? (?:refs|accesses|hits))|\w+end cycles idle"
    r"|CPUs utilized|\S+"
)
_NO_METRIC = re.compile(
    r"#?|time|cpus?|CPU|ctrs|core|socket|die|node|cache|cluster|comm-pid|cgroup"
)
_CELL = re.compile(rf"(?<!\S)({DECIMAL})(%?)(?!\S)")
_VALUE = re.compile(rf" *({DECIMAL})(%?) *")
_NUMBER = re.compile(r"(?<![\w-])\d+(?![\w-])")


def heading_row(
    time: int | None, place: str | None, heading: str, value: str, unit: str = ""
) -> Row:
    name, own_unit = fields.metric_named(heading) or (heading.strip(), "")
    return Row(time, place, name, fields.decimal(value), own_unit or unit, derived=True)


class MetricTable:
    def __init__(self, line: str) -> None:
        self._separator = next((mark for mark in ";,|\t" if mark in line.strip()), "")
        pattern = re.compile(f"[^{self._separator}]+") if self._separator else _HEADING
        found = [one for one in pattern.finditer(line) if not _NO_METRIC.fullmatch(one[0].strip())]
        self._ends = [one.end() for one in found]
        self._headings = [one[0] for one in found]
        self._prefix = re.compile(prefix_for(self._separator)) if self._separator else PREFIX

    @staticmethod
    def starts_at(line: str, *, follows_title: bool) -> bool:
        if _NUMBER.search(line) or "#" in line[1:].lstrip()[1:] or "perf " in line or "<" in line:
            return False
        is_of_intervals = line.split()[:2] == ["#", "time"] and "counts" not in line
        is_named = follows_title and re.fullmatch(r"[\w %/]+", line) and "_" in line
        return bool(KNOWN_HEADING.search(line) or is_of_intervals or is_named)

    def parse(self, line: str) -> list[Row] | None:
        """None for a line that is no row."""
        prefix = self._prefix.match(line)
        assert prefix
        cells = self._cells(line, prefix.end())
        if not cells:
            return None
        rows, seen = [], Counter[str]()
        for column, cell in cells:
            row = heading_row(*start_of(prefix), self._headings[column], cell[1], cell[2])
            seen[row.name] += 1
            # A hybrid processor has each column twice, and perf does not say which is which.
            again = f" ({seen[row.name]})" if seen[row.name] > 1 else ""
            rows.append(row._replace(name=row.name + again))
        return rows

    def _cells(self, line: str, start: int) -> list[tuple[int, re.Match[str]]]:
        if self._separator:
            texts = line[start:].removesuffix(self._separator).split(self._separator)
            if len(texts) != len(self._headings):
                return []
            return [(at, cell) for at, cell in enumerate(map(_VALUE.fullmatch, texts)) if cell]
        cells = list(_CELL.finditer(line, start))
        if len(cells) > len(self._headings) or len(line[start:].split()) > len(cells):
            return []
        if len(cells) == len(self._headings):
            return list(enumerate(cells))
        # Some are blank. The others end where their headings end.
        columns = range(len(self._ends))
        return [(min(columns, key=lambda at: abs(self._ends[at] - c.end())), c) for c in cells]
