"""Where a table's header is, and what its headings mean."""

import csv
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import pyarrow as pa

from reportgen.readers.source import Source
from reportgen.units import NS_PER_UNIT

# Stands for any run of blanks and tabs.
BLANKS = " "
_DELIMITERS = ("\t", ";", ",", "|", ":", BLANKS)
# A code fence or a comment of C++'s kind.
REMARK = r"```|// "
_MAX_TITLE_LINES = 50
_MAX_HEADER_LENGTH = 4000
_ARRAY_OF_OBJECTS = re.compile(rb"\s*\[\s*(?=\{)")
_BRACKETED = re.compile(r"(.*\S)\s*[(\[]\s*(?:in )?([^()\[\]]*?)\s*[)\]]")


@dataclass(frozen=True)
class TableHeader:
    kind: Literal["delimited", "json-lines", "json-array", "parquet"]
    # As the file spells them.
    headings: tuple[str, ...]
    # Counted from 1; 0 where the headings have no line of their own.
    line: int = 0
    delimiter: str = ""
    # Where each column starts and ends, if a rule of dashes below the headings shows that.
    widths: tuple[tuple[int, int], ...] = ()


def split_heading(heading: str) -> tuple[str, str]:
    """The name and unit: "Wall Time (ms)", "wallTime [ms]" and "wall_time_ms" are all alike."""
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", heading.strip()).casefold()
    bracketed = _BRACKETED.fullmatch(text)
    words = re.findall(r"[^\W_]+", bracketed[1] if bracketed else text)
    if bracketed:
        return "_".join(words), bracketed[2]
    # "time_min" could as well be the least time.
    if len(words) > 1 and words[-1] in NS_PER_UNIT and words[-1] != "min":
        return "_".join(words[:-1]).removesuffix("_in"), words[-1]
    return "_".join(words), ""


def find_header(source: Source, accepts: Callable[[set[str]], bool]) -> TableHeader | None:
    """The first header whose names, as `split_heading` gives them, are accepted."""
    for header in _candidate_headers(source):
        if accepts({split_heading(heading)[0] for heading in header.headings}):
            return header
    return None


def split_line(line: str, delimiter: str) -> list[str]:
    if delimiter == BLANKS:
        line = line.replace("\t", BLANKS).strip()
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def parquet_input(source: Source) -> str | pa.BufferReader:
    return pa.BufferReader(source.whole(source.chunks())) if source.is_packed else str(source.path)


def _candidate_headers(source: Source) -> Iterator[TableHeader]:
    if source.head.startswith(b"PAR1"):
        from pyarrow import parquet

        try:
            names = parquet.read_schema(parquet_input(source)).names
        except (pa.ArrowException, OSError, ValueError) as error:
            raise source.error(f"the Parquet file is damaged or cut off ({error})") from error
        yield TableHeader("parquet", tuple(names))
    elif b"\0" not in source.text_head[:_MAX_HEADER_LENGTH].partition(b"\n")[0]:
        lines = [line.decode() for line in source.text_head.splitlines()[:_MAX_TITLE_LINES]]
        lines = ["" if re.match(REMARK, line) else line.replace("\0", "") for line in lines]
        if "".join(lines).lstrip().startswith("{"):
            yield TableHeader("json-lines", _json_keys(lines))
        elif opening := _ARRAY_OF_OBJECTS.match(source.text_head):
            with suppress(ValueError, RecursionError):
                rest = source.text_head[opening.end() :].decode(errors="replace")
                yield TableHeader("json-array", tuple(json.JSONDecoder().raw_decode(rest)[0]))
        else:
            yield from _delimited_headers(lines)


def _json_keys(lines: list[str]) -> tuple[str, ...]:
    keys: dict[str, object] = {}
    for line in lines:
        with suppress(ValueError, RecursionError):
            if line.startswith("{") or not keys:
                record = json.loads(line)
                keys |= record if isinstance(record, dict) else {}
    return tuple(keys)


def _delimited_headers(lines: list[str]) -> Iterator[TableHeader]:
    stated = re.fullmatch(r'"?sep=([^"\w])"?\W*', lines[0], re.IGNORECASE) if lines else None
    delimiters = (stated[1],) if stated and stated[1].isascii() else _DELIMITERS
    # A title may hold the headings' words too, so blanks are tried only after all other signs.
    for delimiter in delimiters:
        for number, line in enumerate(lines, 1):
            if delimiter not in line or len(line) > _MAX_HEADER_LENGTH:
                continue
            headings = split_line(line, delimiter)
            if delimiter == BLANKS:
                widths = _ruled_widths("".join(lines[number : number + 1]))
                if len(widths) == len(headings) > 1:
                    yield TableHeader("delimited", tuple(headings), number, delimiter, widths)
                headings = _aligned_headings(line, lines[number:])
            if len(headings) > 1:
                yield TableHeader("delimited", tuple(headings), number, delimiter)


def _ruled_widths(line: str) -> tuple[tuple[int, int], ...]:
    return () if line.strip(" -") else tuple(one.span() for one in re.finditer("-+", line))


def _aligned_headings(line: str, below: list[str]) -> list[str]:
    """Any sentence has blanks, so these count only if the next row has as many cells."""
    headings = split_line(re.sub(r"\s+(?=[(\[])", "", line.lstrip("# ")), BLANKS)
    row = next((text for text in below if text.strip(" \t-=")), "")[:_MAX_HEADER_LENGTH]
    return headings if len(split_line(row, BLANKS)) == len(headings) else []
