"""Parses and formats durations, sizes, shares and names. static/js/format.js formats alike."""

import math
import re
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import Literal
from unicodedata import category

from reportgen.errors import InputError

Unit = Literal["s", "bytes", "count", "share", "ratio", "bytes/s", "W", "J", "change"]

# The units of time that profilers and tables state.
NS_PER_UNIT = {
    spelling: length
    for length, spellings in (
        (1, "ns nsec nsecs nanos nanosecond nanoseconds"),
        # With the micro sign and with the Greek letter, which look the same.
        (10**3, "us µs μs usec usecs µsec μsec micros microsecond microseconds"),
        (10**6, "ms msec msecs millis millisecond milliseconds"),
        (10**9, "s sec secs second seconds"),
        (60 * 10**9, "min mins minute minutes"),
        (3600 * 10**9, "h hr hrs hour hours"),
    )
    for spelling in spellings.split()
}
# Options also take days, weeks and years. In a heading such as "pos_y" these are no units.
NS_PER_OPTION_UNIT = NS_PER_UNIT | {
    unit: days * 24 * NS_PER_UNIT["h"] for unit, days in (("d", 1), ("w", 7), ("y", 365))
}
BYTES_PER_UNIT: dict[str, int] = {"B": 1, "kB": 1000} | {
    f"{prefix}{infix}B": base**power
    for power, prefix in enumerate("KMGT", 1)
    for infix, base in (("", 1000), ("i", 1024))
}
# An option that can only be a size takes any case, and needs no B.
_BYTES_PER_PREFIX = {unit.lower().removesuffix("b"): n for unit, n in BYTES_PER_UNIT.items()}
_QUANTITY = re.compile(r"([-+.\d_eE]*[\d.])\s*(\D*)")
_MAX_QUANTITY = 1e18

NOT_RECORDED = "–"
_DURATIONS = ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))
_SIZES = ((2.0**40, "TiB"), (2.0**30, "GiB"), (2.0**20, "MiB"), (2.0**10, "KiB"), (1.0, "B"))
_COUNTS = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1.0, ""))
_PREFIXES = ((1e9, "G"), (1e6, "M"), (1e3, "k"), (1.0, ""), (1e-3, "m"))
_SCALES = {"s": _DURATIONS, "bytes": _SIZES, "bytes/s": _SIZES, "count": _COUNTS} | {
    unit: tuple((factor, prefix + unit) for factor, prefix in _PREFIXES) for unit in "WJ"
}
# A value that rounds up to 1.00 of the next unit belongs to that unit.
_ROUNDS_UP = 0.9995
_PARAMETERS, _TEMPLATE_ARGUMENTS = "()", "<>"
_MAX_LABEL_LENGTH, _MAX_PARSED_LENGTH = 90, 5000
_PYTHON_BUILT_IN = re.compile(r"<built-in \w+ ([\w.]+)[^<>]*>")
_JAVA_METHOD = re.compile(r"L(?:\w+/)+([\w$]+);?((?:\.|::)[\w$<>]+)")
# A module's procedure as gfortran, Intel's compilers and flang spell it.
_FORTRAN_PROCEDURE = re.compile(
    r"__([a-z]\w*?)_MOD_(\w+)|([a-z][a-z\d_]*?)_mp_([a-z][a-z\d_]*)_\b|_QM([a-z\d_]+)P([a-z\d_]+)\b"
)
_MAX_SENTENCE_NAME_LENGTH = 200
_NAMESPACE = re.compile(r"\w+(?:<…>)?::(?=\w)")


def split_quantity(text: str) -> tuple[float, str]:
    """Parses "1.5 s" into a number, 0 or more, and what follows it. Raises ValueError."""
    match = _QUANTITY.fullmatch(text.strip())
    if not match or not 0 <= (number := float(match[1])) <= _MAX_QUANTITY:
        raise ValueError(f"{text}: is no number with a unit")
    return number, match[2]


def parse_duration(text: str, default_unit: str | None = None) -> float:
    """Returns the seconds in "500ms" or "90d". A bare number is in `default_unit`, if given."""
    number, unit = split_quantity(text)
    if not (length := NS_PER_OPTION_UNIT.get(unit or default_unit or "")):
        raise ValueError(f"{text}: has no unit of time")
    return float(Decimal(repr(number)) * length / NS_PER_UNIT["s"])


def parse_size(size: int | str, option: str) -> int:
    """Returns the bytes in "10MB" or "2MiB", which must be above 0. The error names `option`."""
    with suppress(ValueError, KeyError):
        number, unit = split_quantity(str(size))
        if number:
            return int(Decimal(repr(number)) * _BYTES_PER_PREFIX[unit.lower().removesuffix("b")])
    raise InputError(f"{option} {size}: write a size such as 10MB, 800kB or 2MiB")


def parse_share(text: str) -> float:
    """Parses "10%" or "0.1". A bare 5 is refused: it could mean 5 % or 500 %."""
    number = text.strip().removesuffix("%")
    in_percent = number != text.strip()
    with suppress(ValueError):
        if 0 <= (value := float(number)) < (math.inf if in_percent else 1):
            return value / 100 if in_percent else value
    raise ValueError(f"{text}: write a percentage such as 10%, or a fraction such as 0.1")


def format_exact_share(share: float) -> str:
    """Formats a share as a percentage that `parse_share` reads back exactly."""
    return f"{Decimal(str(share)).scaleb(2):f}%"


def scale_for(value: float, unit: Unit) -> tuple[float, str]:
    """The divisor and suffix that suit a value."""
    if unit in ("share", "change"):
        return 0.01, "%"
    scales = _SCALES.get(unit, ((1.0, ""),))
    size = abs(value) or 1.0
    factor, suffix = next((scale for scale in scales if size >= scale[0] * _ROUNDS_UP), scales[-1])
    return factor, suffix + "/s" if unit == "bytes/s" else suffix


def format_three_digits(value: float) -> str:
    """Three significant digits, and never an exponent."""
    size = abs(value)
    decimals = 0 if size >= 99.95 or size == 0 else 1 if size >= 9.995 else 2
    if 0 < size < _ROUNDS_UP:
        decimals = min(6, 2 - math.floor(math.log10(size)))
    return f"{value:,.{decimals}f}"


def format_value(value: float | None, unit: Unit) -> str:
    if value is None or not math.isfinite(value):
        return NOT_RECORDED
    if unit == "share":
        return "<0.1 %" if 0 < value < 0.0005 else f"{value * 100:.1f} %"
    if unit == "change":
        size = f"{abs(value) * 100:.1f} %"
        return size if size == "0.0 %" else _sign(value) + size
    factor, suffix = scale_for(value, unit)
    whole = factor == 1 and unit in ("count", "bytes") and value == round(value)
    number = f"{value:,.0f}" if whole else format_three_digits(value / factor)
    return f"{number} {suffix}".rstrip()


def _sign(value: float) -> str:
    return "+" if value > 0 else "\N{MINUS SIGN}" if value < 0 else ""


def format_signed(value: float, unit: Unit) -> str:
    """Formats a difference with its sign."""
    if unit == "change":
        return format_value(value, unit)
    return _sign(value) + format_value(abs(value), unit)


def format_flops(rate: float) -> str:
    scales = ((1e15, "P"), (1e12, "T"), *_PREFIXES[:-1])
    factor, prefix = next((one for one in scales if rate >= one[0] * _ROUNDS_UP), scales[-1])
    return f"{format_three_digits(rate / factor)} {prefix}FLOP/s"


def seconds(value: float | None) -> str:
    return format_value(value, "s")


def percent(share: float) -> str:
    """A share for running text, where decimals would only distract."""
    return (
        f"{share * 100:.0f} %"
        if 0.01 <= share < 0.995 or share >= 0.9995
        else format_value(share, "share")
    )


def format_count(count: float, singular: str, plural: str = "") -> str:
    noun = singular if count == 1 else plural or f"{singular}s"
    return f"{format_value(count, 'count')} {noun}"


def shorten(text: str, limit: int) -> str:
    """Cut the middle out of a long name: both of its ends tell it from others."""
    if len(text) <= limit:
        return text
    tail = max(0, (limit - 1) // 3)
    end, start = max(1, limit - 1 - tail), len(text) - tail
    # An accent or a vowel sign stays with its letter.
    while 1 < end < len(text) and category(text[end]).startswith("M"):
        end -= 1
    while start < len(text) and category(text[start]).startswith("M"):
        start += 1
    return f"{text[:end]}…{text[start:]}"


@lru_cache(4096)
def compact(name: str, limit: int) -> str:
    """A long C++ name loses its parameters, template arguments, namespaces and then middle."""
    # A tooltip keeps the symbol, which a debugger needs.
    if limit <= _MAX_SENTENCE_NAME_LENGTH and (symbol := _FORTRAN_PROCEDURE.match(name[:200])):
        name = "::".join(filter(None, symbol.groups())) + name[symbol.end() :]
    # An object's address says nothing in a label. A tooltip keeps it.
    has_address = limit <= _MAX_LABEL_LENGTH and " at 0x" in name
    if (len(name) > limit or has_address) and (built_in := _PYTHON_BUILT_IN.fullmatch(name)):
        name = built_in[1]
    if len(name) > limit and (method := _JAVA_METHOD.match(name)):
        name = method[1] + method[2]
    if len(name) > limit:
        name = name.removeprefix("void ").replace("(anonymous namespace)::", "")
    for brackets in (_PARAMETERS, _TEMPLATE_ARGUMENTS):
        if len(name) > limit:
            name = _collapse_brackets(name[:_MAX_PARSED_LENGTH], brackets)
    while len(name) > limit and (namespace := _NAMESPACE.match(name)):
        name = name[namespace.end() :]
    return shorten(name, limit)


def _collapse_brackets(name: str, brackets: str) -> str:
    kept, depth, opened = [], 0, 0
    for match in re.finditer(f"[{brackets}]", name):
        if match[0] == brackets[0]:
            depth += 1
            if depth == 1:
                kept.append(name[opened : match.end()])
                opened = match.end()
        elif depth:
            depth -= 1
            # Brackets that follow no name, as in `<built-in method …>`, hold the name itself.
            if (
                depth == 0
                and match.start() - opened > 8
                and name[max(0, opened - 2) : opened - 1].strip()
            ):
                kept.append("…")
                opened = match.start()
    return "".join(kept) + name[opened:]


def keep_units(text: str) -> str:
    """Running text in which no line ends between a number and its unit."""
    return re.sub(r"(?<=\d) (?=%|(?:[mµn]?s|[KMGT]iB|[mkMG]?[WJ]|[BMGT])\b)", "\u00a0", text)


def natural_order(name: object) -> list[str | int]:
    """A sort key that puts rank-2 before rank-10."""
    parts = re.split(r"([0-9]{1,30})", str(name))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
