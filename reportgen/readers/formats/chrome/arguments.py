"""Event arguments as distinct texts, without the values that differ in every event.

The texts are never decoded event by event: that would take longer than the rest of the file.
"""

from __future__ import annotations

import os
import re
from array import array
from itertools import islice
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from reportgen.model.interning import Interner, cached_by_name

if TYPE_CHECKING:
    from reportgen.model.columns import Array

_CORRELATIONS = (b"correlation", b"correlation_id")
# PyTorch's running numbers, and a rate that follows from size and duration.
_RUNNING_NUMBERS = (
    *(b"Ev Idx", b"External id", b"external id", b"external ts", b"Record function id"),
    *(b"Sequence number", b"Python id", b"Python parent id", b"memory bandwidth (GB/s)"),
)
# These bytes cannot occur in JSON. They part events, and mark where an entry was taken out.
_BETWEEN, _NUMBER_MARK, _CORRELATION_MARK = b"\0", b"\1", b"\2"
_LAST_MARKS = re.compile(rb',(?:\s*+"[\x01\x02])++\s*+\}')
_MAX_CACHED_BYTES, _FIRST_LOOK_BYTES = 1000, 1 << 13
_VALUE = rb'[-+.\w]++|"\w+"'
_KEPT_VALUE = rb"\s*+:\s*+(%s)\s*+,?" % _VALUE
# The usual spelling comes first, since it matches sooner.
_DROPPED_VALUE = rb"(?:: [0-9]++,|\s*+:\s*+(?:%s)\s*+,?)" % _VALUE


def _key_value_pattern(keys: list[bytes], value: bytes) -> re.Pattern[bytes]:
    """Matches any of these keys, which start with the same letter, and its value."""
    # Starting at what they share, and not at the quote, makes the search far quicker.
    shared = len(os.path.commonprefix(keys))  # noqa: RUF071 - these are no paths
    first, rests = re.escape(keys[0][:shared]), b"|".join(re.escape(key[shared:]) for key in keys)
    return re.compile(rb'%s(?<="%s)(?:%s)"%s' % (first, first, rests, value))


def parse_arguments(text: bytes) -> dict[str, Any]:
    text = _LAST_MARKS.sub(b"}", text).replace(b'"\1', b"").replace(b'"\2', b"")
    try:
        value = msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def joint_arguments(*texts: bytes) -> bytes:
    """The values of these texts as one compact JSON object. Empty if there are none."""
    values: dict[str, Any] = {}
    for text in texts:
        values |= parse_arguments(text)
    return msgspec.json.encode(values) if values else b""


_cached_arguments = cached_by_name(joint_arguments)


def compact_arguments(text: bytes) -> bytes:
    """The same for one text. The runs and ranks of a program have most of them in common."""
    return (_cached_arguments if len(text) <= _MAX_CACHED_BYTES else joint_arguments)(text)


class ArgumentInterner:
    def __init__(self) -> None:
        self.texts = Interner[bytes]()
        self._correlation_counts = array("i")
        # A file uses few of the keys, so each is searched for only once it has been seen.
        self._unseen = [*_RUNNING_NUMBERS, *_CORRELATIONS]
        self._numbers: dict[int, re.Pattern[bytes]] = {}
        self._correlations: list[re.Pattern[bytes]] = []

    def add(self, raw: list[msgspec.Raw]) -> tuple[Array, Array, list[bytes]]:
        """Each event's row of `texts`, the events that have a correlation id, and those ids."""
        text = _BETWEEN.join(raw)
        if not self.texts:
            self._learn_keys(text[:_FIRST_LOOK_BYTES])
        for pattern in self._numbers.values():
            text = _NUMBER_MARK.join(pattern.split(text))
        # A producer uses one spelling, and the ids of two could not be kept in order.
        pieces = self._correlations[0].split(text) if self._correlations else [text]
        each = _CORRELATION_MARK.join(pieces[::2]).split(_BETWEEN)
        rows = np.fromiter(map(self.texts.__getitem__, each), np.int32, len(raw))

        new = [*islice(reversed(self.texts), len(self.texts) - len(self._correlation_counts))]
        if self._learn_keys(b"".join(new)):
            for _ in new:
                self.texts.popitem()
            return self.add(raw)
        self._correlation_counts.extend(one.count(_CORRELATION_MARK) for one in reversed(new))
        counts = np.frombuffer(self._correlation_counts, np.int32)[rows]
        linked = np.flatnonzero(counts)
        ids = pieces[1::2]
        if len(ids) > len(linked):
            ids = [ids[first] for first in (np.cumsum(counts) - counts)[linked].tolist()]
        return rows, linked, ids

    def extend(self, later: ArgumentInterner) -> Array | None:
        """The rows that the texts of later events get, or None if `add` would make other texts."""
        if len({*self._correlations[:1], *later._correlations[:1]}) > 1:
            return None
        # The spelling that it used comes first.
        self._correlations = self._correlations or later._correlations[:1]
        self._use_keys([key for key in self._unseen if key not in later._unseen])
        rows = np.fromiter(map(self.texts.__getitem__, later.texts), np.int32, len(later.texts))
        is_new = rows >= len(self._correlation_counts)
        self._correlation_counts.extend(np.array(later._correlation_counts)[is_new].tolist())
        return rows

    def _learn_keys(self, text: bytes) -> bool:
        found = [key for key in self._unseen if b'"%s"' % key in text]
        self._use_keys(found)
        return bool(found)

    def _use_keys(self, found: list[bytes]) -> None:
        for key in found:
            self._unseen.remove(key)
            if key in _CORRELATIONS:
                self._correlations.append(_key_value_pattern([key], _KEPT_VALUE))
            else:
                alike = [k for k in _RUNNING_NUMBERS if k[0] == key[0] and k not in self._unseen]
                self._numbers[key[0]] = _key_value_pattern(alike, _DROPPED_VALUE)
