"""Parsers for the rows of `perf stat`: CSV (-x), text, metric tables and JSON (-j)."""

import re
from collections import Counter
from functools import lru_cache

from reportgen.readers.formats.perf_stat import fields
from reportgen.readers.formats.perf_stat.fields import (
    CPU,
    CPU_GROUP,
    DECIMAL,
    MISSING,
    TOPDOWN_WORDS,
    CounterRow,
)

# It stands before and after the share of the time in which the event ran.
_SEPARATOR = re.compile(r"\d([^\w.%<>()-]{1,3})\d{1,3}(?:[.,]\d\d?)?(?:\1|$)")
_BETWEEN_BLANKS = re.compile(r"\S \d+ \d{1,3}[.,]\d\d(?: |$)")
# With a blank between its fields, a row must be told from a sentence by more than their number.
_UNIT_AFTER_BLANK = r"msec|[mun]s|[KMG]i?B|Joules|[bB]ytes|"
# A spreadsheet saves a long count as 1.23457E+11.
_EXPONENT = r"[eE]\+?\d\d?"
_STAMP = re.compile(r" *\d+\.\d{9}\D")
_GROUPED = re.compile(r'"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?"')
# Counts and shares never have three decimals.
_WITH_COMMA = re.compile(r'"\d+,(?:\d\d?|\d{4,})"')


PREFIX = re.compile(
    rf"\s*(?:(?P<time>\d{{1,9}}[.,]\d{{9}})\s+)?"
    rf"(?:(?P<cpu>{CPU})\s+|(?P<group>{CPU_GROUP})\s+\d+\s+"
    rf"|(?P<thread>[^\s\d#<][^#]{{0,30}}?-\d+)\s+(?=[\d<]))?"
)
_MARK = r"[.,'\u2019\u066b\u066c\xa0\u202f\u2009\ufffd]"
_COUNT = re.compile(rf"({MISSING}|\d{{1,20}}(?:{_MARK}\d{{1,9}}| \d{{3}}(?!\d)){{0,8}})(\s+)")
_RUNNING = re.compile(rf"[(\[] ?({DECIMAL})%[)\]]$")
_SPREAD = re.compile(rf"\( ?\+- *({DECIMAL})% ?\)")
_REMARK = re.compile(rf"\s*({DECIMAL})(.*)")
_EVENT = re.compile(
    r"(?:(?P<unit>[^\s/]+(?:/s)?) +)??(?P<name>[A-Za-z0-9_][\w.:=,/@+-]*(?: \[\w+\])?)"
    r"(?: \((?P<later_unit>\w+)\))?(?: +(?P<cgroup>[\w./@:-]+))?"
)
_UNIT = re.compile(r"(msec|[mun]s|[KMG]i?B|Joules|[bB]ytes|m?Watts|'C|rpm|[CVAWM]|MHz|mJ) +(?=\S)")
_METRIC_GROUP = re.compile(r"\w+(?: \(\w+\))?")
_LIKE_AN_EVENT = re.compile(r"\w[-_/.:]\w|^(?:cycles|instructions|branches|slots|r[0-9a-f]+)$")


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


_PAIR = re.compile(rf'"([^"]{{1,100}})"\s*:\s*(?:"([^"]*)"|({DECIMAL}))')
_JSON_NUMBER, _JSON_VALUE = re.compile(DECIMAL), re.compile(f"{MISSING}|{DECIMAL}")
_PLACES = ("core", "cluster", "cache", "die", "socket", "node", "thread", "cgroup")
_NON_METRIC_KEYS = {"interval", "cpu", "aggregate-number", "counters", *_PLACES}
_MAX_TIME_S = 1e9


def _strip_quotes(line: str) -> str:
    """A spreadsheet puts quotes around a number whose digits it has grouped with commas."""
    if '"' in line and not _WITH_COMMA.search(line):
        line = _GROUPED.sub(lambda number: number[0].replace(",", ""), line)
    return line.replace('"', "")


@lru_cache(16)
def csv_prefix_pattern(separator: str) -> str:
    s = re.escape(separator)
    return (
        rf" *(?:(?P<time>\d{{1,9}}[.,]\d{{9}}|\d{{1,9}}\.\d{{4,8}}){s}|(?P<summary>summary){s})?"
        rf"(?:(?P<cpu>{CPU}){s}|(?P<group>{CPU_GROUP}){s}\d+{s}"
        rf"|(?P<thread>[A-Za-z_][^{s}]{{0,30}}-\d+){s})?"
    )


@lru_cache(16)
def _csv_patterns(separator: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    s, prefix = re.escape(separator), csv_prefix_pattern(separator)
    word = rf"[^\d{s}][^{s}]*"
    unit, words = (_UNIT_AFTER_BLANK, r"[^\d ].*") if separator == " " else (f"{word}|", word)
    metric = rf"(?P<metric>{DECIMAL}){s}(?P<words>{words})"
    count = (
        rf"(?P<value>{MISSING}|{DECIMAL}(?P<exponent>{_EXPONENT})?){s}(?P<unit>{unit}){s}"
        rf"(?P<name>\w+/[^/]*/\w*|[A-Za-z_\d][^{s}]*(?::[ukhpGH]+)?){s}"
        rf"(?:(?P<cgroup>{word}|){s})??(?:(?P<spread>{DECIMAL})%{s})?"
        rf"(?:\d+|{DECIMAL}{_EXPONENT}){s}"
        rf"(?P<running>\d{{1,3}}(?:[.,]\d\d|\.\d)?)(?:{s}{metric})?(?:{s}.*)?"
    )
    further = rf"(?:{s})+(?:(?P<group_name>[A-Za-z][^{s}]*){s}[\d.{s}]*?{s})?{metric}(?:{s})*"
    return re.compile(prefix + count), re.compile(prefix + further)


class CsvRowParser:
    """Rows of `-x SEPARATOR`. A comma may also be the decimal mark, or part of an event."""

    def __init__(self) -> None:
        self._separator = ""
        self._core = ""
        self._cuts_decimals = False
        # How many counts were written with an exponent.
        self.rounded = 0

    def parse(self, line: str) -> list[CounterRow] | None:
        """None for a line that is no row."""
        line = _strip_quotes(line)
        if self._separator and (rows := self._parse(line, self._separator)) is not None:
            return rows
        others = [one for one in _SEPARATOR.findall(line)[-4:] if one.strip(" ")]
        for separator in dict.fromkeys([*others, " "] if _BETWEEN_BLANKS.search(line) else others):
            if _csv_patterns(separator)[0].fullmatch(line):
                self._separator = separator
                return self._parse(line, separator)
        return None

    def _parse(self, line: str, separator: str) -> list[CounterRow] | None:
        count, further = _csv_patterns(separator)
        if not (found := count.fullmatch(line) or further.fullmatch(line)):
            return None
        if found["summary"]:
            return []
        if not found["time"] and _STAMP.match(line):
            return None
        time = fields.seconds_to_ns(found["time"])
        place, rows = found["cpu"] or found["group"] or found["thread"], []
        if found.re is count:
            place, missing = (
                fields.join_scopes(place, found["cgroup"]),
                fields.missing_reason(found["value"]),
            )
            value = None if missing else fields.parse_decimal(found["value"])
            shares = (
                fields.parse_percentage(found["running"]),
                fields.parse_percentage(found["spread"]),
            )
            rows = [CounterRow(time, place, found["name"], value, found["unit"], *shares, missing)]
            self.rounded += bool(found["exponent"])
            self._core = fields.core_type(found["name"])
            self._cuts_decimals = "," in found["running"]
        elif found["group_name"]:
            self._core = fields.core_type(found["group_name"])
        # With a decimal comma, perf cuts its metrics off at that comma.
        if found["metric"] and not (self._cuts_decimals and found["metric"].isdigit()):
            rows += fields.metric_row(time, place, found["metric"], found["words"], self._core)
        return rows


def time_and_scope(prefix: re.Match[str]) -> tuple[int | None, str | None]:
    """A row's time and place."""
    return fields.seconds_to_ns(prefix["time"]), prefix["cpu"] or prefix["group"] or prefix[
        "thread"
    ]


class TextRowParser:
    def __init__(self) -> None:
        self._core = ""

    def parse(self, line: str) -> list[CounterRow] | None:
        """None for a line that is no row."""
        prefix = PREFIX.match(line)
        assert prefix
        time, place = time_and_scope(prefix)
        rest = line[prefix.end() :]
        if spread := _SPREAD.search(rest):
            rest = (rest[: spread.start()] + rest[spread.end() :]).rstrip()
        if running := _RUNNING.search(rest):
            rest = rest[: running.start()]
        left, has_remark, remark = rest.partition("#")
        left, rows = left.strip(), []
        if row := _parse_count(left, time, place, has_remark=bool(has_remark)):
            shares = [
                fields.parse_percentage(found[1]) if found else None for found in (running, spread)
            ]
            # perf names the share only where it is not all of the time.
            rows = [row._replace(running=1.0 if shares[0] is None else shares[0], spread=shares[1])]
        elif not has_remark or (left and not _METRIC_GROUP.fullmatch(left)):
            return None
        if left:
            self._core = fields.core_type(left)
        if stated := _REMARK.match(remark):
            rows += fields.metric_row(time, place, stated[1], stated[2], self._core)
        return rows


def _parse_count(
    text: str, time: int | None, place: str | None, *, has_remark: bool
) -> CounterRow | None:
    if not (count := _COUNT.match(text)):
        return None
    unit = _UNIT.match(text, count.end())
    if not (event := _EVENT.fullmatch(text, (unit or count).end())):
        return None
    name, cgroup, missing = event["name"], event["cgroup"], fields.missing_reason(count[1])
    unit_name = unit[1] if unit else event["unit"] or event["later_unit"] or ""
    is_known = bool(_LIKE_AN_EVENT.search(name))
    if cgroup and not (unit or is_known) and len(count[2]) == 1:
        unit_name, name, cgroup = name, cgroup, None
        is_known = "/" in name
    # The program's own output may look much the same: "100 iterations".
    is_aligned = len(count[2]) > 1 and not event["unit"]
    if not (is_aligned or missing or has_remark or (is_known and not event["unit"])):
        return None
    if not any(map(str.isalpha, name)):
        return None
    value = None if missing else fields.parse_grouped_count(count[1])
    return CounterRow(
        time, fields.join_scopes(place, cgroup), name, value, unit_name, missing=missing
    )


def heading_row(
    time: int | None, place: str | None, heading: str, value: str, unit: str = ""
) -> CounterRow:
    name, own_unit = fields.parse_metric_name(heading) or (heading.strip(), "")
    return CounterRow(
        time, place, name, fields.parse_decimal(value), own_unit or unit, derived=True
    )


class MetricTable:
    """`--topdown` and `--metric-only` print a column for each metric, and no counts."""

    def __init__(self, line: str) -> None:
        self._separator = next((mark for mark in ";,|\t" if mark in line.strip()), "")
        pattern = re.compile(f"[^{self._separator}]+") if self._separator else _HEADING
        found = [one for one in pattern.finditer(line) if not _NO_METRIC.fullmatch(one[0].strip())]
        self._ends = [one.end() for one in found]
        self._headings = [one[0] for one in found]
        self._prefix = (
            re.compile(csv_prefix_pattern(self._separator)) if self._separator else PREFIX
        )

    @staticmethod
    def starts_at(line: str, *, follows_title: bool) -> bool:
        if _NUMBER.search(line) or "#" in line[1:].lstrip()[1:] or "perf " in line or "<" in line:
            return False
        is_of_intervals = line.split()[:2] == ["#", "time"] and "counts" not in line
        is_named = follows_title and re.fullmatch(r"[\w %/]+", line) and "_" in line
        return bool(KNOWN_HEADING.search(line) or is_of_intervals or is_named)

    def parse(self, line: str) -> list[CounterRow] | None:
        """None for a line that is no row."""
        prefix = self._prefix.match(line)
        assert prefix
        cells = self._cells(line, prefix.end())
        if not cells:
            return None
        rows, seen = [], Counter[str]()
        for column, cell in cells:
            row = heading_row(*time_and_scope(prefix), self._headings[column], cell[1], cell[2])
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


class JsonRowParser:
    """Rows of `-j`. They are no valid JSON with a decimal comma, nor in some versions."""

    def __init__(self) -> None:
        self._core = ""

    def parse(self, line: str) -> list[CounterRow] | None:
        """None for a line that is no row."""
        given = {key: text or number for key, text, number in _PAIR.findall(line)}
        numbers = {
            key: text.strip() for key, text in given.items() if _JSON_NUMBER.fullmatch(text.strip())
        }
        if not 0 <= fields.parse_decimal(numbers.get("interval", "0")) < _MAX_TIME_S:
            return None
        time = fields.seconds_to_ns(numbers.get("interval"))
        place = fields.join_scopes(
            given.get("cpu") and f"CPU{given['cpu']}", *map(given.get, _PLACES)
        )
        name, value, rows = given.get("event"), given.get("counter-value", ""), []
        if label := name or given.get("metricgroup"):
            self._core = fields.core_type(label)
        if name and _JSON_VALUE.fullmatch(value):
            missing = fields.missing_reason(value)
            shares = [
                fields.parse_percentage(numbers.get(key)) for key in ("pcnt-running", "variance")
            ]
            count = None if missing else fields.parse_decimal(value)
            unit = given.get("unit", "")
            rows = [CounterRow(time, place, name, count, unit, shares[0], shares[1], missing)]
        elif "metric-unit" not in given:
            if not any(map(KNOWN_HEADING.search, given)):
                return None
            metrics = [(key, text) for key, text in numbers.items() if key not in _NON_METRIC_KEYS]
            return [heading_row(time, place, key, text) for key, text in metrics]
        if stated := numbers.get("metric-value"):
            rows += fields.metric_row(time, place, stated, given.get("metric-unit", ""), self._core)
        return rows
