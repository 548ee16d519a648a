"""Streams the event array in batches, with the keys around it, and repairs bad JSON.

Only text that does not decode as a whole batch is read an event at a time.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from reportgen import limits
from reportgen.model.builder import RunBuilder
from reportgen.readers.common.text import note_bad_bytes, replace_lone_surrogates
from reportgen.readers.formats.chrome.events import (
    EventBatch,
    EventColumns,
    TraceEvents,
    decode_batch,
    is_valid_event,
)
from reportgen.readers.formats.chrome.helpers import helpers_of
from reportgen.readers.formats.chrome.pieces import EVENT_KEYS, Piece, decode_whole_batch
from reportgen.readers.signatures.chrome import EVENTS_KEY, SEPARATORS
from reportgen.readers.source import Source

_RAW_NAME = re.compile(rf'("name"\s*:\s*")(.*?)("\s*(?:,\s*"(?:{EVENT_KEYS})"\s*:|\}}))', re.DOTALL)
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"', re.DOTALL)
_WELL_ESCAPED = re.compile(r'(?:[^\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*')
_ARGS = re.compile(r',?\s*"args"\s*:\s*\{.*\}(?=\s*[,}])', re.DOTALL)
# A string, or commas with the brackets on either side of them.
_STRING_OR_COMMAS = re.compile(r'"(?:[^"\\]|\\.)*+"?|([\[{]\s*+)?,[\s,]*+(?=([\]}]|$)?)', re.DOTALL)
STRAY_COMMAS = "Stray commas were removed."

# Takes control characters in strings, and NaN and Infinity as null.
LENIENT = json.JSONDecoder(strict=False, parse_constant=lambda _: None)

_BETWEEN = re.compile(r"[\s,\0]*")
_NEXT_EVENT = re.compile(rf'\{{[\s,]*"(?:{EVENT_KEYS})"\s*:')
_ARRAY_END = re.compile(r"\}[\s,]*+\](?=[\s,]*+(?:$|\}[\s,]*$|\"\w+\"\s*:))")


def parse_leniently(text: str) -> Any:
    """The value, or None if it is not JSON."""
    try:
        return LENIENT.decode(text)
    except (ValueError, RecursionError):
        return None


def escape_backslashes(text: str) -> str:
    """A string with one invalid escape was not escaped at all, as in a Windows path."""

    def mend(string: re.Match[str]) -> str:
        return string[0] if _WELL_ESCAPED.fullmatch(string[0]) else string[0].replace("\\", "\\\\")

    return _STRING.sub(mend, text)


def remove_stray_commas(text: str) -> str:
    """Without the commas that stand between no two values."""

    def mend(match: re.Match[str]) -> str:
        if match[0].startswith('"'):
            return match[0]
        return match[1] or ("," if match[2] is None else "")

    return _STRING_OR_COMMAS.sub(mend, text)


def _escape_names(text: str) -> str:
    def mend(match: re.Match[str]) -> str:
        valid = parse_leniently(f'"{match[2]}"') is not None
        return match[0] if valid else match[1] + json.dumps(match[2])[1:-1] + match[3]

    return _RAW_NAME.sub(mend, text)


def repair_event(text: str) -> tuple[dict[str, Any], str] | None:
    """The event that a damaged object was meant to be, and what was wrong with it."""
    escaped = escape_backslashes(_escape_names(text))
    for candidate, message in (
        (remove_stray_commas(text), STRAY_COMMAS),
        (escaped, "Quotes or backslashes that the producer left unescaped were escaped."),
        (remove_stray_commas(escaped), STRAY_COMMAS),
        (_ARGS.sub("", escaped), "Events with unreadable arguments were kept without them."),
    ):
        if isinstance(event := parse_leniently(candidate), dict):
            return event, message
    return None


class EventStream:
    def __init__(self, source: Source, builder: RunBuilder) -> None:
        self._source, self._builder = source, builder
        self._helpers, self._columns = helpers_of(source.path), EventColumns()
        self._chunks = self._helpers.text_chunks(source) if self._helpers else source.text_chunks()
        self._in_object = False
        # Both are complete once the events are read.
        self.header: dict[str, Any] = {}
        self.closed = False

    def read(self) -> TraceEvents:
        for batch in self._read_batches():
            note_bad_bytes(batch.text, self._builder)
            self._columns.add(batch)
        if self._helpers:
            self._helpers.close()
            self._source.start_checksum()
        return self._columns.finish()

    def _skip_decoded(self, buffer: bytes) -> bytes:
        """Add the pieces from here on that helpers have ready, and return the text left over."""
        while self._helpers and isinstance(piece := self._helpers.next_piece(), Piece):
            # A helper guesses where an event begins. Only here is that known.
            fits = piece.before == buffer and piece.longest_rest <= limits.current_limits().line
            if not (fits and self._columns.extend(piece.columns)):
                break
            self._helpers.skip_piece()
            buffer = piece.rest
        return buffer

    def _read_batches(self) -> Iterator[EventBatch]:
        buffer = self._skip_to_events()
        held: list[bytes] = []
        missing, longest = 0, limits.current_limits().line
        for chunk in self._chunks:
            held.append(chunk)
            if (missing := missing - len(chunk)) > 0:
                continue
            buffer, held = b"".join([buffer, *held]), []
            batch, buffer = decode_whole_batch(buffer) or self._decode_event_by_event(
                buffer, last=False
            )
            yield batch
            if self.closed:
                break
            limits.check("line", len(buffer), self._source.label, "has an event of more than {}")
            buffer = self._skip_decoded(buffer)
            # What is left may be one huge event: wait for twice as much before trying again.
            missing = min(len(buffer), longest + 1 - len(buffer))
        if not self.closed:
            buffer = b"".join([buffer, *held])
            if taken := decode_whole_batch(buffer):
                batch, buffer = taken
                yield batch
            batch, buffer = self._decode_event_by_event(buffer, last=True)
            yield batch
        self._read_trailer(buffer + self._source.whole(self._chunks))

    def _skip_to_events(self) -> bytes:
        buffer, searched = bytearray(), 0
        for chunk in self._chunks:
            buffer += chunk if buffer else chunk.lstrip(SEPARATORS)
            limits.check_document(len(buffer), self._source.label)
            if buffer.startswith(b"["):
                return bytes(buffer[1:])
            self._in_object = bool(buffer)
            for key in EVENTS_KEY.finditer(buffer, searched):
                if self._read_keys(bytes(buffer[: key.start()]) + b'"traceEvents": 0}'):
                    return bytes(buffer[key.end() :])
            searched = max(0, len(buffer) - 100)
        if key_found := EVENTS_KEY.search(buffer):
            self._builder.repaired("The settings before the events are damaged and were skipped.")
            return bytes(buffer[key_found.end() :])
        raise self._source.error('not a Trace Event file: it has no "traceEvents" array')

    def _read_keys(self, raw: bytes) -> bool:
        text = replace_lone_surrogates(raw.decode())
        keys = parse_leniently(text)
        if keys is None and (keys := parse_leniently(remove_stray_commas(text))) is not None:
            self._builder.repaired(STRAY_COMMAS)
        if keys is None and (keys := parse_leniently(escape_backslashes(text))) is not None:
            self._builder.repaired("Unescaped backslashes in the trace's settings were escaped.")
        if not isinstance(keys, dict):
            return False
        self.header |= keys
        del self.header["traceEvents"]
        return True

    def _read_trailer(self, rest: bytes) -> None:
        rest = rest.rstrip(SEPARATORS + b"\0")
        if not self.closed or (self._in_object and self._read_keys(b'{"traceEvents": 0' + rest)):
            return
        if self._in_object and not rest.lstrip(SEPARATORS).startswith(b"}"):
            # Samples may stand there.
            message = "What follows the events is damaged or cut off, and was skipped."
            self._builder.incomplete(message)
        elif rest:
            self._builder.repaired("Text after the end of the event array was skipped.")

    def _decode_event_by_event(self, buffer: bytes, *, last: bool) -> tuple[EventBatch, bytes]:
        text = buffer.decode()
        events: list[bytes] = []
        position = 0
        while (position := _skip_separators(text, position)) < len(text):
            if text[position] == "]":
                self.closed = True
                position += 1
                break
            end = self._take_event(text, position, events, last=last)
            if end is None:
                break
            position = end
        rest = text[position:]
        # The format lets a bare array stop after any whole event.
        if last and not self.closed and (rest or self._in_object):
            self._builder.incomplete("The file is cut off. The events before the cut are shown.")
        batch = decode_batch(b"[" + b",".join(events) + b"]")
        return batch, rest.encode()

    def _take_event(self, text: str, start: int, events: list[bytes], *, last: bool) -> int | None:
        """Add the event at `start` and return its end, or None if the text ends inside it."""
        if parsed := _object_at(text, start):
            event, end = parsed
            if is_valid_event(encoded := text[start:end].encode()):
                events.append(encoded)
            else:
                self._add_repaired(
                    event, "Values that JSON forbids, such as NaN, were replaced.", events
                )
            return end
        # The arguments of an event that is merely incomplete may hold what looks like events.
        end = 0 if _is_truncated(text, start) else _start_of_next_event(text, start + 1)
        if not end and last and (array_end := _ARRAY_END.search(text, start)):
            end = array_end.start() + 1
        if not end:
            return None
        piece = text[start:end].rstrip(", \t\r\n")
        mended, message = repair_event(piece) or (None, "")
        self._add_repaired(mended, message, events)
        return end

    def _add_repaired(
        self, event: dict[str, Any] | None, message: str, events: list[bytes]
    ) -> None:
        if event is not None and is_valid_event(encoded := _encode_json(event)):
            events.append(encoded)
            self._builder.repaired(message)
        else:
            self._builder.incomplete("Events that are damaged beyond repair were skipped.")


def _encode_json(value: Any) -> bytes:
    # Halves of surrogate pairs are no text; they become question marks.
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")


def _skip_separators(text: str, position: int) -> int:
    match = _BETWEEN.match(text, position)
    return match.end() if match else position


def _object_at(text: str, position: int) -> tuple[dict[str, Any], int] | None:
    try:
        value, end = LENIENT.raw_decode(text, position)
    except (ValueError, RecursionError):
        return None
    return (value, end) if isinstance(value, dict) else None


def _is_truncated(text: str, position: int) -> bool:
    """Whether the value at `position` is valid JSON up to the end of the text."""
    try:
        LENIENT.raw_decode(text, position)
    except json.JSONDecodeError as error:
        return error.msg.startswith("Unterminated") or error.pos >= len(text) - len("-Infinity")
    except (ValueError, RecursionError):
        pass
    return False


def _start_of_next_event(text: str, position: int) -> int:
    """Where the next object with a phase of its own begins, damaged or not; 0 if none does."""
    for start in _NEXT_EVENT.finditer(text, position):
        # An object after a colon is a value inside the damaged event.
        if text[max(0, start.start() - 80) : start.start()].rstrip().endswith((":", "[")):
            continue
        if parsed := _object_at(text, start.start()):
            if "ph" in parsed[0]:
                return start.start()
        elif re.search(r'"ph"\s*:\s*"\w"', text[start.start() : start.start() + 2000]):
            return start.start()
    return 0
