"""rocprofv3's JSON as batches of records and a small rest, without holding all of it.

The depth of every bracket outside strings tells where a record ends:
{"rocprofiler-sdk-tool": [ {process: "buffer_records": { "kernel_dispatch": [ {record
1                        2 3                           4                    5 6
"""

import re
from collections.abc import Iterator

import numpy as np

from reportgen.limits import check_document
from reportgen.model.columns import Array
from reportgen.readers.source import Source

_PROCESS, _GROUP, _LIST = 3, 4, 5
_KEY = re.compile(rb'"(\w+)"\s*:\s*[\[{]\Z')
_GROUPS = ("buffer_records", "callback_records")
_CLOSERS = b"]}}]}"
_BATCH_BYTES = 1 << 20


def _scan_brackets(source: Source) -> Iterator[tuple[bytes, Array, Array, Array]]:
    """Each chunk, and of its brackets the position, whether it opens, and the depth inside it."""
    depth, in_string, carried = 0, 0, b""
    for text in source.text_chunks():
        chunk = carried + text
        plain = chunk.replace(b"\\\\", b"__").replace(b'\\"', b"__") if b"\\" in chunk else chunk
        carried = b"\\" if plain.endswith(b"\\") else b""
        codes = np.frombuffer(plain, np.uint8)
        # Square and curly brackets differ in one bit.
        quotes, folded = np.flatnonzero(codes == ord('"')), codes | 32
        position = np.flatnonzero((folded == ord("{")) | (folded == ord("}")))
        position = position[(np.searchsorted(quotes, position) + in_string) % 2 == 0]
        opens = folded[position] == ord("{")
        after = depth + np.cumsum(np.where(opens, 1, -1))
        yield chunk.removesuffix(carried), position, opens, after + ~opens
        depth, in_string = after[-1] if len(after) else depth, (in_string + len(quotes)) % 2


class JsonSplitter:
    def __init__(self, source: Source) -> None:
        self._source = source
        # The document with empty lists of records. Complete once all batches are read.
        self.rest = bytearray()
        self.is_cut_off = False

    def _key(self) -> str:
        found = _KEY.search(self.rest, max(0, len(self.rest) - 200))
        return found[1].decode() if found else ""

    def batches(self) -> Iterator[tuple[int, str, bytes]]:
        """The number of the process, the kind of the records, and a JSON array of them."""
        process, in_group, kind = -1, False, ""
        # Records that wait for their batch to fill, and where the last whole one ends.
        pending, whole = bytearray(), 0
        # Where the rest could be closed, and with how many brackets.
        sound = (0, 0)
        for chunk, position, opens, depth in _scan_brackets(self._source):
            check_document(len(self.rest) + len(pending), self._source.label)
            taken, shallow = 0, depth <= _LIST
            edges = (values[shallow].tolist() for values in (position, opens, depth))
            for at, is_opening, level in zip(*edges, strict=True):
                if kind:
                    yield process, kind, _as_json_array(pending + chunk[taken:at])
                    kind, taken, pending, whole = "", at, bytearray(), 0
                self.rest += chunk[taken : at + 1]
                taken = at + 1
                process += is_opening and level == _PROCESS
                if level == _GROUP:
                    in_group = is_opening and self._key() in _GROUPS
                elif level == _LIST and in_group and is_opening:
                    kind = self._key() or "unknown"
                if in_group or (level <= _GROUP and not is_opening):
                    sound = len(self.rest), level - (not is_opening)
            if not kind:
                self.rest += chunk[taken:]
                continue
            ends = position[(depth == _LIST + 1) & ~opens & (position >= taken)]
            whole = len(pending) + int(ends[-1]) + 1 - taken if len(ends) else whole
            pending += chunk[taken:]
            if whole >= _BATCH_BYTES:
                yield process, kind, _as_json_array(pending[:whole])
                pending, whole = pending[whole:], 0
        if kind:
            yield process, kind, _as_json_array(pending[:whole])
        if (open_brackets := sound[1]) > 0:
            self.is_cut_off = True
            self.rest[sound[0] :] = _CLOSERS[-open_brackets:]


def _as_json_array(records: bytearray) -> bytes:
    return b"[" + records.lstrip().removeprefix(b",") + b"]"
