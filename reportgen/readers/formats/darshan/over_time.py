"""The modules with times: DXT's single reads and writes, and the heatmap's bytes by interval."""

import struct
from typing import Any, NamedTuple

import numpy as np

from reportgen.model.columns import Array, Columns

# A record has its writes first, in both modules.
_DIRECTIONS = np.array([1, 0], np.int8)


class TimedRecords(NamedTuple):
    # The values in the head of each record, of which the first two are its id and rank.
    heads: list[tuple[Any, ...]]
    # For each operation or interval: `record`, `direction`, `start_s`, `end_s` and `bytes`.
    rows: Columns
    is_whole: bool


def _split(
    content: bytearray, head: struct.Struct, item_bytes: int, *, has_one_count: bool
) -> tuple[list[tuple[Any, ...]], Array, bytes, bool]:
    """The heads, each one's numbers of writes and reads, all items, and whether nothing is left."""
    heads, counts, bodies, position = [], [], [], 0
    while (start := position + head.size) <= len(content):
        values = head.unpack_from(content, position)
        writes, reads = (values[-1],) * 2 if has_one_count else values[-2:]
        end = start + (writes + reads) * item_bytes
        if min(writes, reads) < 0 or end > len(content):
            break
        heads.append(values)
        counts += [writes, reads]
        bodies.append(memoryview(content)[start:end])
        position = end
    return heads, np.array(counts, np.int64), b"".join(bodies), position == len(content)


def _owners(part: Array) -> Columns:
    """Each record has two parts: its writes and its reads."""
    return {"record": part // 2, "direction": _DIRECTIONS[part % 2]}


def decode_trace(content: bytearray, order: str) -> TimedRecords:
    """A head is an id, a rank, a host's name and two counts."""
    head = struct.Struct(f"{order}qq8x64sqq")
    heads, counts, body, is_whole = _split(content, head, 32, has_one_count=False)
    # An operation is an offset, a length, a start and an end.
    words = np.frombuffer(body, f"{order}i8").astype(np.int64, copy=False).reshape(-1, 4)
    times = words.view(np.float64)
    rows = {"bytes": words[:, 1], "start_s": times[:, 2], "end_s": times[:, 3]}
    return TimedRecords(heads, _owners(np.repeat(np.arange(len(counts)), counts)) | rows, is_whole)


def decode_heatmap(content: bytearray, order: str) -> TimedRecords:
    """A head is an id, a rank, the intervals' length and their number. Empty ones are left out."""
    head = struct.Struct(f"{order}qqdq16x")
    heads, counts, body, is_whole = _split(content, head, 8, has_one_count=True)
    amounts = np.frombuffer(body, f"{order}i8").astype(np.int64, copy=False)
    used, ends = np.flatnonzero(amounts), np.cumsum(counts)
    part = np.searchsorted(ends, used, "right")
    length = np.array([values[2] for values in heads], float)[part // 2]
    with np.errstate(all="ignore"):
        start = (used - (ends - counts)[part]) * length
        times = {"start_s": start, "end_s": start + length}
    return TimedRecords(heads, _owners(part) | times | {"bytes": amounts[used]}, is_whole)
