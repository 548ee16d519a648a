"""Rows of `perf stat -x SEPARATOR`. A comma may also be the decimal mark, or part of an event."""

import re
from functools import lru_cache

from reportgen.readers.perf_stat import fields
from reportgen.readers.perf_stat.fields import CPU, CPU_GROUP, DECIMAL, MISSING, Row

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


def _unquoted(line: str) -> str:
    """A spreadsheet puts quotes around a number whose digits it has grouped with commas."""
    if '"' in line and not _WITH_COMMA.search(line):
        line = _GROUPED.sub(lambda number: number[0].replace(",", ""), line)
    return line.replace('"', "")


@lru_cache(16)
def prefix_for(separator: str) -> str:
    s = re.escape(separator)
    return (
        rf" *(?:(?P<time>\d{{1,9}}[.,]\d{{9}}|\d{{1,9}}\.\d{{4,8}}){s}|(?P<summary>summary){s})?"
        rf"(?:(?P<cpu>{CPU}){s}|(?P<group>{CPU_GROUP}){s}\d+{s}"
        rf"|(?P<thread>[A-Za-z_][^{s}]{{0,30}}-\d+){s})?"
    )


@lru_cache(16)
def _patterns(separator: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    s, prefix = re.escape(separator), prefix_for(separator)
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


class CsvRows:
    def __init__(self) -> None:
        self._separator = ""
        self._core = ""
        self._cuts_decimals = False
        # How many counts were written with an exponent.
        self.rounded = 0

    def parse(self, line: str) -> list[Row] | None:
        """None for a line that is no row."""
        line = _unquoted(line)
        if self._separator and (rows := self._parse(line, self._separator)) is not None:
            return rows
        others = [one for one in _SEPARATOR.findall(line)[-4:] if one.strip(" ")]
        for separator in dict.fromkeys([*others, " "] if _BETWEEN_BLANKS.search(line) else others):
            if _patterns(separator)[0].fullmatch(line):
                self._separator = separator
                return self._parse(line, separator)
        return None

    def _parse(self, line: str, separator: str) -> list[Row] | None:
        count, further = _patterns(separator)
        if not (found := count.fullmatch(line) or further.fullmatch(line)):
            return None
        if found["summary"]:
            return []
        if not found["time"] and _STAMP.match(line):
            return None
        time = fields.nanoseconds(found["time"])
        place, rows = found["cpu"] or found["group"] or found["thread"], []
        if found.re is count:
            place, missing = (
                fields.joined(place, found["cgroup"]),
                fields.why_missing(found["value"]),
            )
            value = None if missing else fields.decimal(found["value"])
            shares = fields.share(found["running"]), fields.share(found["spread"])
            rows = [Row(time, place, found["name"], value, found["unit"], *shares, missing)]
            self.rounded += bool(found["exponent"])
            self._core = fields.core_type(found["name"])
            self._cuts_decimals = "," in found["running"]
        elif found["group_name"]:
            self._core = fields.core_type(found["group_name"])
        # With a decimal comma, perf cuts its metrics off at that comma.
        if found["metric"] and not (self._cuts_decimals and found["metric"].isdigit()):
            rows += fields.metric_row(time, place, found["metric"], found["words"], self._core)
        return rows
