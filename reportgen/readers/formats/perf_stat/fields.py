"""The fields that the text, CSV and JSON rows have in common."""

import re
from typing import NamedTuple

DECIMAL = r"-?\d{1,20}(?:[.,\u066b]\d{1,12})?"
MISSING = r"<not (?:counted|supported)>"
CPU = r"CPU\d+"
# A socket, die, cache, cluster, core or node. The number of its CPUs follows it.
CPU_GROUP = r"[SN]\d+(?:-[A-Z]+-?\d+)*"
TOPDOWN_WORDS = (
    r"retiring|bad speculation|(?:frontend|backend|memory|[cC]ore) bound|(?:heavy|light) operations"
    r"|branch mispredict|machine clears|fetch (?:latency|bandwidth)"
)
# perf prints a scaled count with two decimals, and once did with six. Three are a thousand.
_FRACTION = re.compile(r"[.,\u066b](\d{1,2}|\d{5,})$")
_NO_DIGITS = re.compile(r"\D")
_CORE_TYPE = re.compile(r"\bcpu_(?:core|atom|lowpower)\b")
_METRIC = re.compile(rf"(.*?)\s*\b({TOPDOWN_WORDS}|[A-Za-z]\w*_\w+|Retiring|[A-Z]{{3,}}|ipc|cpi)")


class CounterRow(NamedTuple):
    """A count, or if `derived` one of perf's own metrics."""

    time: int | None
    place: str | None
    name: str
    value: float | None
    unit: str = ""
    running: float | None = None
    spread: float | None = None
    missing: str | None = None
    derived: bool = False


def parse_decimal(text: str) -> float:
    """A number that perf prints without grouping its digits."""
    return float(text.replace(",", ".").replace("\u066b", "."))


def parse_percentage(percentage: str | None) -> float | None:
    return parse_decimal(percentage) / 100 if percentage else None


def seconds_to_ns(seconds: str | None) -> int | None:
    return round(parse_decimal(seconds) * 1e9) if seconds else None


def parse_grouped_count(text: str) -> float:
    """A count of the text form, in any locale."""
    fraction = _FRACTION.search(text)
    whole = _NO_DIGITS.sub("", text[: fraction.start()] if fraction else text)
    return float(f"{whole}.{fraction[1] if fraction else 0}")


def missing_reason(value: str) -> str | None:
    return value.strip("<>") if value.startswith("<") else None


def core_type(event: str) -> str:
    found = _CORE_TYPE.search(event)
    return found[0] if found else ""


def parse_metric_name(words: str) -> tuple[str, str] | None:
    """A metric's name and unit. None for remarks such as "K/sec", which only restate a count."""
    found = _METRIC.fullmatch(words.strip()[:200])
    if not found:
        return None
    return found[2], "%" if found[1].startswith(("%", "percent")) else found[1]


def metric_row(
    time: int | None, place: str | None, value: str, words: str, core: str
) -> list[CounterRow]:
    """It belongs to the core type of the last event before it."""
    if not (named := parse_metric_name(words)):
        return []
    name = f"{core}/{named[0]}/" if core else named[0]
    return [CounterRow(time, place, name, parse_decimal(value), named[1], derived=True)]


def join_scopes(*places: str | None) -> str | None:
    return " ".join(filter(None, places)) or None
