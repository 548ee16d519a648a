"""The grammar of single lines.

    COMM [PID/]TID [[CPU]] [SECONDS:] [PERIOD] EVENT: [payload, or one frame]
            ADDRESS SYMBOL[+0xOFFSET] (MODULE)
      FILE:LINE

Every field is optional and COMM is free text, so lines are read from their right-hand fields.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import astuple, replace

# Starting with the digit, and not with the look behind it, makes the search quicker.
_TIME = re.compile(rb"(\d(?<!\S\d)\d{0,9}+)\.(\d{3,9}):")
_TIMES = re.compile(rb"(?P<micros>(?:\d{1,10}+\.\d{6} )++)|(?:\d{1,10}+\.\d{9} )++")
# perf right-aligns a period in ten columns, which tells it from a thread id or an address.
_PERIOD_WIDTH = 10
_AFTER_TIME = re.compile(rb"(?:(\s+\d{1,20})(?=\s|$))?(?:\s+(\S+):(?=\s|$))?(.*)")
_UNTIMED = re.compile(rb"(.*?)(?<!\S)([A-Za-z]\S*):(?=\s|$)(.*)")
_LAST_NUMBER = re.compile(rb"(?<!\s)\s*(?<!\S)\d{1,20}$")
_THREAD_FIELDS = re.compile(
    rb"(?:(?P<comm>.*?)(?:^|\s+))??(?:(?P<pid>-?\d+)/)?(?P<tid>-?\d+)"
    rb"(?:\s+\[(?P<core>-?\d{1,6})\])?(?:\s+[KUHGgMESp]{1,3})?"
)
_ONLY_CORE = re.compile(rb"(.*?)\s*\[(\d{3,6})\]")
_FRAME = re.compile(rb"\s*([0-9a-f]{1,16})(?:\s+(.*))?")
_TRAILING_FRAME = re.compile(rb"(?<!\S)[0-9a-f]{6,16} [^=]*\)$")
# In a one-line sample, addresses fill 16 columns after a space. The last one is the code's.
_ADDRESS_COLUMN = re.compile(rb"(?<! ) +[0-9a-f]{6,16}(?= \S)")
_ADDRESS_WIDTH = 17
# What `-F +insnlen,+insn` puts after a sample, and `-F +srccode` below it.
_INSTRUCTION = re.compile(rb"(?: ilen: \d+(?: insn:(?: [0-9a-f]{2})*)?| insn:(?: [0-9a-f]{2})*) *$")
_SOURCE_TEXT = re.compile(rb"\|\d+ ")
_OFFSET = re.compile(rb"\+0x([0-9a-f]+)$")
# In digits. Longer ones are perf's nonsense.
_MAX_OFFSET_DIGITS = 8
_SOURCE_LINE = re.compile(
    rb"  (?=\S)(?:(.*):(\d{1,9}|\?)(?: \(discriminator \d+\))?|.*\[[0-9a-f]+\])( \(inlined\))?"
)
_INLINED = b"inlined"


class ThreadFields(NamedTuple):
    comm: bytes
    pid: bytes | None
    tid: bytes | None
    core: int | None


class SampleHeader(Struct, frozen=True, gc=False):
    # The text of the COMM, PID, TID and CPU fields, for parse_who.
    who: bytes
    time_ns: int | None
    period: int | None
    event: bytes | None
    rest: bytes


class SampleHeaders(NamedTuple):
    """The fields of several, as columns."""

    who: Sequence[bytes]
    time_ns: Sequence[int | None]
    period: Sequence[int | None]
    event: Sequence[bytes | None]
    rest: Sequence[bytes]


class PerfFrame(Struct, frozen=True, gc=False, cache_hash=True):
    address: int | None
    symbol: bytes
    module: bytes
    inlined: bool
    file: bytes | None = None
    line: int | None = None
    # From the start of the symbol.
    offset: int | None = None


def parse_header(line: bytes) -> SampleHeader | None:
    """A line that starts a sample and proves it by a time or an event."""
    if time := _TIME.search(line):
        time_ns = int(time[1] + time[2].ljust(9, b"0"))
        return SampleHeader(line[: time.start()], time_ns, *_parse_after_time(line[time.end() :]))
    match = _UNTIMED.match(line)
    if not match:
        return None
    who, period = _split_period(match[1])
    if parse_thread_fields(who).tid is None and (period is None or len(who.strip()) > 15):
        return None
    return SampleHeader(who, None, period, match[2], match[3])


def parse_headers(lines: Sequence[bytes]) -> SampleHeaders | None:
    """As `parse_header` for each, without a call in Python for those that have a time."""
    if usual := _parse_usual_headers(lines):
        return usual
    fields = [*map(_TIME.split, lines, repeat(1))]
    if min(map(len, fields)) > 1:
        who, seconds, fractions, tails = zip(*fields, strict=True)
        digits = map(bytes.__add__, seconds, map(bytes.ljust, fractions, repeat(9), repeat(b"0")))
        return SampleHeaders(
            who, [*map(int, digits)], *zip(*map(_parse_after_time, tails), strict=True)
        )
    headers = [astuple(header) for header in map(parse_header, lines) if header]
    return SampleHeaders(*zip(*headers, strict=True)) if len(headers) == len(lines) else None


def _parse_usual_headers(lines: Sequence[bytes]) -> SampleHeaders | None:
    """Where each line's first colon ends its time, nothing needs a search."""
    befores, colons, tails = zip(*map(bytes.partition, lines, repeat(b":")), strict=True)
    fields, spaces, times = zip(*map(bytes.rpartition, befores, repeat(b" ")), strict=True)
    if b"" in colons or not (match := _TIMES.fullmatch(b" ".join(times) + b" ")):
        return None
    digits = match[0].replace(b".", b"").replace(b" ", b"000 " if match["micros"] else b" ")
    return SampleHeaders(
        [*map(bytes.__add__, fields, spaces)],
        [*map(int, digits.split())],
        *zip(*map(_parse_after_time, tails), strict=True),
    )


@lru_cache(maxsize=256)
def _parse_after_time(text: bytes) -> tuple[int | None, bytes | None, bytes]:
    """The period, the event and the rest."""
    after = _AFTER_TIME.match(text)
    assert after is not None
    period, event, rest = after.groups()
    if period and not event and rest.strip() and not _FRAME.fullmatch(rest):
        # The number was the address of the sample's only frame.
        return None, event, period + rest
    return int(period) if period else None, event, rest


def parse_bare_header(line: bytes) -> SampleHeader:
    """A line without a time, known to start a sample by the frames below it."""
    match = _UNTIMED.fullmatch(line.rstrip())
    before, event = (match[1], match[2]) if match and not match[3] else (line, None)
    who, period = _split_period(before)
    return SampleHeader(who, None, period, event, b"")


def parse_bare_sample(line: bytes) -> SampleHeader | None:
    """A one-line sample without a time, known as one by its address column alone."""
    if (start := _last_address(line)) is None:
        return None
    return replace(parse_bare_header(line[:start]), rest=line[start:])


def is_annotation(line: bytes) -> bool:
    """Whether a line holds only a sample's instruction bytes or source text."""
    return bool(_SOURCE_TEXT.match(line) or _INSTRUCTION.match(line))


def _split_period(text: bytes) -> tuple[bytes, int | None]:
    who = text.rstrip()
    number = _LAST_NUMBER.search(who)
    # Only after another field is there a space before the period's columns.
    if number and len(number[0]) - (number.start() > 0) >= _PERIOD_WIDTH:
        return who[: number.start()], int(number[0])
    return who, None


def _last_address(text: bytes) -> int | None:
    columns = (match for match in _ADDRESS_COLUMN.finditer(text) if len(match[0]) >= _ADDRESS_WIDTH)
    return max((match.start() for match in columns), default=None)


def parse_thread_fields(text: bytes) -> ThreadFields:
    text = text.strip()
    if len(text) < 200 and (match := _THREAD_FIELDS.fullmatch(text)):
        core = int(match["core"]) if match["core"] else None
        return ThreadFields(match["comm"] or b"", match["pid"], match["tid"], core)
    if len(text) < 200 and (match := _ONLY_CORE.fullmatch(text)):
        return ThreadFields(match[1], None, None, int(match[2]))
    return ThreadFields(text, None, None, None)


def parse_frame(line: bytes) -> PerfFrame | None:
    match = _FRAME.fullmatch(line.rstrip())
    if not match:
        return None
    symbol, module = _split_module(match[2] or b"")
    inlined = module == _INLINED
    offset = None
    if suffix := _OFFSET.search(symbol):
        symbol = symbol[: suffix.start()]
        offset = int(suffix[1], 16) if len(suffix[1]) <= _MAX_OFFSET_DIGITS else None
    return PerfFrame(
        int(match[1], 16), symbol, b"" if inlined else module, inlined, None, None, offset
    )


def frame_in_header(rest: bytes) -> PerfFrame | None:
    """The one frame of a sample without a call graph, which follows any payload."""
    if b" insn:" in rest or b" ilen:" in rest:
        rest = _INSTRUCTION.sub(b"", rest)
    if (start := _last_address(rest)) is not None:
        return parse_frame(rest[start:])
    if b"=" not in rest.partition(b"(")[0] or b"operator" in rest:
        frame = parse_frame(rest)
        if frame:
            return frame
    trailing = _TRAILING_FRAME.search(rest.rstrip())
    return parse_frame(trailing[0]) if trailing else None


def with_source_line(frame: PerfFrame, line: bytes) -> PerfFrame | None:
    """The frame with what its `-F +srcline` line says, or None if this is no such line."""
    match = _SOURCE_LINE.fullmatch(line.rstrip())
    if not match:
        return None
    number = int(match[2]) if match[2] not in (None, b"?") else 0
    known = number > 0 and match[1] not in (b"", b"??")
    return replace(
        frame,
        inlined=frame.inlined or bool(match[3]),
        file=match[1] if known else None,
        line=number if known else None,
    )


def _split_module(text: bytes) -> tuple[bytes, bytes]:
    """Both a symbol and a module may hold parentheses, so they are balanced from the right."""
    if not text.endswith(b")"):
        return text, b""
    opening = len(text)
    while (opening := text.rfind(b"(", 0, opening)) >= 0:
        if text.count(b"(", opening) == text.count(b")", opening):
            if opening == 0 or text[opening - 1 : opening].isspace():
                return text[:opening].rstrip(), text[opening + 1 : -1]
            break
    return text, b""
