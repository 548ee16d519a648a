"""Rows of the text form."""

import re

from reportgen.readers.perf_stat import fields
from reportgen.readers.perf_stat.fields import CPU, CPU_GROUP, DECIMAL, MISSING, Row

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


def start_of(prefix: re.Match[str]) -> tuple[int | None, str | None]:
    """A row's time and place."""
    return fields.nanoseconds(prefix["time"]), prefix["cpu"] or prefix["group"] or prefix["thread"]


class TextRows:
    def __init__(self) -> None:
        self._core = ""

    def parse(self, line: str) -> list[Row] | None:
        """None for a line that is no row."""
        prefix = PREFIX.match(line)
        assert prefix
        time, place = start_of(prefix)
        rest = line[prefix.end() :]
        if spread := _SPREAD.search(rest):
            rest = (rest[: spread.start()] + rest[spread.end() :]).rstrip()
        if running := _RUNNING.search(rest):
            rest = rest[: running.start()]
        left, has_remark, remark = rest.partition("#")
        left, rows = left.strip(), []
        if row := _count(left, time, place, has_remark=bool(has_remark)):
            shares = [fields.share(found[1]) if found else None for found in (running, spread)]
            # perf names the share only where it is not all of the time.
            rows = [row._replace(running=1.0 if shares[0] is None else shares[0], spread=shares[1])]
        elif not has_remark or (left and not _METRIC_GROUP.fullmatch(left)):
            return None
        if left:
            self._core = fields.core_type(left)
        if stated := _REMARK.match(remark):
            rows += fields.metric_row(time, place, stated[1], stated[2], self._core)
        return rows


def _count(text: str, time: int | None, place: str | None, *, has_remark: bool) -> Row | None:
    if not (count := _COUNT.match(text)):
        return None
    unit = _UNIT.match(text, count.end())
    if not (event := _EVENT.fullmatch(text, (unit or count).end())):
        return None
    name, cgroup, missing = event["name"], event["cgroup"], fields.why_missing(count[1])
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
    value = None if missing else fields.grouped(count[1])
    return Row(time, fields.joined(place, cgroup), name, value, unit_name, missing=missing)
