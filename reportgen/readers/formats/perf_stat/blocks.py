"""Splits a file's lines into the runs that they report."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from reportgen.readers.common.text import SkippedLines
from reportgen.readers.formats.perf_stat import fields
from reportgen.readers.formats.perf_stat.fields import CounterRow
from reportgen.readers.formats.perf_stat.row_parsers import (
    CsvRowParser,
    JsonRowParser,
    MetricTable,
    TextRowParser,
)

_MAX_ROW_LENGTH = 2000
_SECONDS = r"\d{1,9}(?:[.,\u066b]\d{1,12})?"
_COLOUR = re.compile(r"\x1b\[[\d;]{0,20}m")
_TITLE = re.compile(r"\s*Performance counter stats for (.*?)(?: \((\d{1,9}) runs\))?:?")
_CLOSING = re.compile(rf"\s*({_SECONDS}) (?:\+- ({_SECONDS}) )? ?seconds (time elapsed|user|sys)\b")
_ALL_CPUS = re.compile(r"perf stat .*(?:-a|--all-cpus)\b")
_LIKE_A_ROW = re.compile(
    r' *\d+\.\d{9}[ ,;|\t][^#]*[a-zA-Z]|\{.*"counter-value"|[\d.]+([,;|\t])(?:msec)?\1[a-zA-Z].*\1'
)
_EMPTY_METRIC = re.compile(r"([,;|\t])\1\1|Topdown|Pipeline")
_STARTED = "# started on "


@dataclass
class RunBlock:
    started: str = ""
    title: str = ""
    repeats: int | None = None
    is_system_wide: bool = False
    rows: list[CounterRow] = field(default_factory=list)
    # In nanoseconds, by perf's words: "time elapsed", "user", "sys"; and "error" of the first.
    times: dict[str, int] = field(default_factory=dict)
    other_lines: int = 0
    rounded: int = 0
    damaged: SkippedLines = field(default_factory=lambda: SkippedLines("whole rows of perf stat"))

    @property
    def last_stamp(self) -> int | None:
        return self.rows[-1].time if self.rows else None


class _RunSplitter:
    def __init__(self) -> None:
        self.blocks = [RunBlock()]
        self._text, self._csv, self._json = TextRowParser(), CsvRowParser(), JsonRowParser()
        self._table: MetricTable | None = None
        # Whether the last block's rows are text without a title or stamps, and so may be noise.
        self._is_doubtful = False

    def add(self, number: int, line: str) -> None:
        block = self.blocks[-1]
        if line.startswith(_STARTED):
            self._begin().started = line.removeprefix(_STARTED)
        elif "Performance counter" in line and (title := _TITLE.fullmatch(line)):
            block = self._begin()
            block.title, block.repeats = title[1], int(title[2]) if title[2] else None
        elif len(line) > _MAX_ROW_LENGTH:
            block.other_lines += 1
        elif "seconds" in line and (closing := _CLOSING.match(line)):
            self._is_doubtful = False
            block.times[closing[3]] = fields.seconds_to_ns(closing[1]) or 0
            if error := fields.seconds_to_ns(closing[2]):
                block.times["error"] = error
        elif self._add_rows(line):
            return
        elif _LIKE_A_ROW.match(line) and not _EMPTY_METRIC.search(line):
            block.damaged.add(number)
        else:
            block.is_system_wide |= bool(_ALL_CPUS.search(line))
            block.other_lines += not line.lstrip().startswith(("#", "-"))

    def _begin(self) -> RunBlock:
        self._table = None
        self._drop_noise()
        if self.blocks[-1].rows or self.blocks[-1].times:
            self.blocks.append(RunBlock())
        return self.blocks[-1]

    def _drop_noise(self) -> None:
        if self._is_doubtful:
            self.blocks[-1].other_lines += len(self.blocks[-1].rows)
            self.blocks[-1].rows, self._is_doubtful = [], False

    def _add_rows(self, line: str) -> bool:
        block, is_text, rounded = self.blocks[-1], False, self._csv.rounded
        if line.lstrip().startswith("{"):
            rows = self._json.parse(line)
        else:
            rows = (self._table and self._table.parse(line)) or self._csv.parse(line)
        if rows is None:
            if MetricTable.starts_at(line, follows_title=bool(block.title) and not block.rows):
                self._table = MetricTable(line)
                return True
            rows, is_text = self._text.parse(line), True
        if not rows:
            return rows is not None
        time, last = rows[0].time, block.last_stamp
        if is_text and time is None:
            if last is not None or block.times:
                return False
            self._is_doubtful |= not (block.title or block.rows)
        else:
            self._drop_noise()
            restarts = (time is None) != (last is None) or (time or 0) < (last or 0)
            if block.rows and (restarts or block.times):
                self.blocks.append(block := RunBlock())
        block.rows += rows
        block.rounded += self._csv.rounded - rounded
        return True


def split_blocks(lines: Iterable[str]) -> list[RunBlock]:
    splitter = _RunSplitter()
    for number, line in enumerate(lines, 1):
        if line := (_COLOUR.sub("", line) if "\x1b" in line else line).rstrip(" \r\n"):
            splitter.add(number, line)
    blocks: list[RunBlock] = []
    for block in splitter.blocks:
        if blocks and _is_interval_summary(block, blocks[-1]):
            blocks[-1].title = block.title
        elif block.rows or block.times:
            blocks += _split_repetitions(block)
    return blocks


def _is_interval_summary(block: RunBlock, before: RunBlock) -> bool:
    """Whether it is what `--summary` prints after the intervals."""
    end = before.last_stamp
    if block.started or block.last_stamp is not None or end is None:
        return False
    same_events = {row.name for row in block.rows} == {row.name for row in before.rows}
    return same_events and abs(block.times.get("time elapsed", end) - end) < 0.05 * end + 1e7


def _split_repetitions(block: RunBlock) -> list[RunBlock]:
    """CSV and JSON that were appended to one file have nothing between their runs."""
    if block.title or block.times or block.last_stamp is not None:
        return [block]
    keys = [(row.name, row.place) for row in block.rows]
    length = keys.index(keys[0], 1) if keys.count(keys[0]) > 1 else len(keys)
    is_grouped = length == 1 and (block.rows[0].running or 1) < 1
    if length == len(keys) or is_grouped or keys != keys[:length] * (len(keys) // length):
        return [block]
    parts = [RunBlock(rows=block.rows[at : at + length]) for at in range(0, len(keys), length)]
    parts[0].rounded, parts[0].damaged = block.rounded, block.damaged
    return parts
