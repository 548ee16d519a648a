"""The text of `jfr print --json`, as one chunk."""

import json
import math
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import numpy as np

from reportgen import limits
from reportgen.model.builder import Interner, RunBuilder
from reportgen.model.schema import Level
from reportgen.readers.common.json_document import as_dict, dicts_in
from reportgen.readers.common.text import replace_lone_surrogates
from reportgen.readers.formats.jfr.events import (
    FIELDS,
    MAX_VALUE,
    Chunk,
    Coded,
    Events,
    Frame,
    Kind,
    Stack,
    Thread,
)
from reportgen.readers.source import Source

# A quote inside a string is escaped, so this matches only where an event starts.
_EVENT = re.compile(rb'\{\s*"type"\s*:\s*"([\w.$]+)"\s*,\s*"values"\s*:\s*')
_END = re.compile(rb"\}\s*\]\s*\}\s*\}\s*\Z")
# Longer than the start of any event.
_OVERLAP_BYTES = 1000
_FRACTION = re.compile(r"\.(\d{1,9})")
_DURATION = re.compile(r"PT(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?")
_DEFAULT_DEPTH = 5
_DTYPES = {Kind.TIME: np.int64, Kind.DURATION: np.int64, Kind.INTEGER: np.int64, Kind.FLOAT: float}


def _split_events(source: Source, builder: RunBuilder) -> Iterator[tuple[str, bytes]]:
    """Each event's type, and the text that starts with its values."""
    held, type = bytearray(), ""
    for piece in source.text_chunks():
        searched, first = max(len(held) - _OVERLAP_BYTES, 0), 0
        held += piece
        for name, start, end in [(m[1], *m.span()) for m in _EVENT.finditer(held, searched)]:
            yield type, bytes(held[first:start])
            type, first = name.decode(), end
        del held[:first]
        limits.check("line", len(held), source.label, "has an event of more than {}")
    yield type, bytes(held)
    if type and not _END.search(held[-_OVERLAP_BYTES:]):
        builder.incomplete("The file is cut off. It is read as far as it goes.")


def _text(value: object) -> str:
    """Of a string, or of a class or the like by its name."""
    value = value.get("name") if isinstance(value, dict) else value
    return value if isinstance(value, str) else ""


def _integer(value: Any) -> int:
    return min(max(int(value or 0), 0), MAX_VALUE)


def _time(text: str) -> int:
    moment, fraction = datetime.fromisoformat(_FRACTION.sub("", text)), _FRACTION.search(text)
    whole = round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    if not 0 < (ns := whole * 10**9 + int(fraction[1].ljust(9, "0") if fraction else 0)) < 2**62:
        raise ValueError(text)
    return ns


def _duration(text: str | None) -> int:
    if not (match := _DURATION.fullmatch(text or "PT")):
        raise ValueError(text)
    hours, minutes, seconds = (float(part or 0) for part in match.groups())
    return _integer(round(((hours * 60 + minutes) * 60 + seconds) * 1e9))


def _frame(frame: dict[str, Any]) -> Frame:
    method = as_dict(frame.get("method"))
    class_name, name, descriptor = (_text(method.get(n)) for n in ("type", "name", "descriptor"))
    line, type = _integer(frame.get("lineNumber")), _text(frame.get("type"))
    return Frame(class_name, name, descriptor, line, type)


def _convert(kind: Kind, value: Any, frames: Interner[Frame]) -> Any:
    match kind:
        case Kind.TIME:
            return _time(value)
        case Kind.DURATION:
            return _duration(value)
        case Kind.INTEGER:
            return _integer(value)
        case Kind.FLOAT:
            return min(max(share, 0), 1) if math.isfinite(share := float(value or 0)) else 0
        case Kind.THREAD if value:
            os_id, java_id = (_integer(value.get(n)) for n in ("osThreadId", "javaThreadId"))
            name = _text(value.get("javaName")) or _text(value.get("osName"))
            return Thread(name, os_id, java_id, value.get("virtual") is True)
        case Kind.STACK if value:
            keys = tuple(frames[_frame(one)] for one in dicts_in(value.get("frames")))
            return Stack(keys, value.get("truncated") is True)
    return _text(value) or None


def _as_columns(type: str, rows: list[tuple[Any, ...]]) -> Events:
    events: Events = {}
    for (name, kind), values in zip(FIELDS[type].items(), zip(*rows, strict=True), strict=True):
        if kind in _DTYPES:
            events[name] = np.array(values, _DTYPES[kind])
        else:
            distinct = Interner[Any]()
            events[name] = Coded(np.array([distinct[one] for one in values]), list(distinct))
    return events


def _note_cut_stacks(events: dict[str, Events], builder: RunBuilder) -> None:
    columns = [own["stackTrace"] for own in events.values() if "stackTrace" in own]
    depths = (len(stack.frames) for column in columns for stack in column.values if stack)
    if max(depths, default=0) == _DEFAULT_DEPTH:
        builder.note(
            Level.WARNING,
            f"No stack has more than the {_DEFAULT_DEPTH} frames that `jfr print` usually keeps, "
            "so totals may be too low. Pass the .jfr file, or print it with --stack-depth 2048.",
        )


def read_chunks(source: Source, builder: RunBuilder) -> Iterator[Chunk]:
    rows: dict[str, list[tuple[Any, ...]]] = {}
    frames, decoder, damaged = Interner[Frame](), json.JSONDecoder(strict=False), 0
    for type, text in _split_events(source, builder):
        if not (fields := FIELDS.get(type)):
            continue
        try:
            values = decoder.raw_decode(replace_lone_surrogates(text.decode().lstrip()))[0]
            row = tuple(_convert(kind, values.get(name), frames) for name, kind in fields.items())
        except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
            damaged += 1
        else:
            rows.setdefault(type, []).append(row)
    builder.skipped("Damaged events were skipped.", damaged, damaged + sum(map(len, rows.values())))
    events = {type: _as_columns(type, own) for type, own in rows.items()}
    _note_cut_stacks(events, builder)
    yield Chunk(events, dict(enumerate(frames)), [frame.class_name for frame in frames])
