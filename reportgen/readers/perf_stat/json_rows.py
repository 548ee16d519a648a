"""Rows of `perf stat -j`. They are no valid JSON with a decimal comma, nor in some versions."""

import re

from reportgen.readers.perf_stat import fields
from reportgen.readers.perf_stat.fields import DECIMAL, MISSING, Row
from reportgen.readers.perf_stat.metric_tables import KNOWN_HEADING, heading_row

_PAIR = re.compile(rf'"([^"]{{1,100}})"\s*:\s*(?:"([^"]*)"|({DECIMAL}))')
_NUMBER, _VALUE = re.compile(DECIMAL), re.compile(f"{MISSING}|{DECIMAL}")
_PLACES = ("core", "cluster", "cache", "die", "socket", "node", "thread", "cgroup")
_NO_METRICS = {"interval", "cpu", "aggregate-number", "counters", *_PLACES}
_LATEST_S = 1e9


class JsonRows:
    def __init__(self) -> None:
        self._core = ""

    def parse(self, line: str) -> list[Row] | None:
        """None for a line that is no row."""
        given = {key: text or number for key, text, number in _PAIR.findall(line)}
        numbers = {
            key: text.strip() for key, text in given.items() if _NUMBER.fullmatch(text.strip())
        }
        if not 0 <= fields.decimal(numbers.get("interval", "0")) < _LATEST_S:
            return None
        time = fields.nanoseconds(numbers.get("interval"))
        place = fields.joined(given.get("cpu") and f"CPU{given['cpu']}", *map(given.get, _PLACES))
        name, value, rows = given.get("event"), given.get("counter-value", ""), []
        if label := name or given.get("metricgroup"):
            self._core = fields.core_type(label)
        if name and _VALUE.fullmatch(value):
            missing = fields.why_missing(value)
            shares = [fields.share(numbers.get(key)) for key in ("pcnt-running", "variance")]
            count = None if missing else fields.decimal(value)
            unit = given.get("unit", "")
            rows = [Row(time, place, name, count, unit, shares[0], shares[1], missing)]
        elif "metric-unit" not in given:
            if not any(map(KNOWN_HEADING.search, given)):
                return None
            metrics = [(key, text) for key, text in numbers.items() if key not in _NO_METRICS]
            return [heading_row(time, place, key, text) for key, text in metrics]
        if stated := numbers.get("metric-value"):
            rows += fields.metric_row(time, place, stated, given.get("metric-unit", ""), self._core)
        return rows
