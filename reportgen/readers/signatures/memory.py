"""Recordings of memory use."""

import re

from reportgen.readers.source import Source

_HEAPTRACK = re.compile(rb"v [0-9a-f]{1,8}(?: [0-9a-f]{1,2})?[ \t]*[\r\n]+(?:[XIxAmsS#][ \r\n]|\Z)")
_MASSIF = re.compile(rb"(?:desc:.*\n)+cmd:(?:.*\n){1,50}?time_unit: ")
_LZ4 = b"\x04\x22\x4d\x18"
_PICKLE = re.compile(rb"\x80[\x02-\x05]")
_SNAPSHOT_KEY = re.compile(rb'"(?:device_traces|segment_type)"\s*:')


def is_heaptrack(source: Source) -> bool:
    return bool(_HEAPTRACK.match(source.text_head))


def is_massif(source: Source) -> bool:
    return bool(_MASSIF.match(source.text_head.lstrip()))


def is_memray(source: Source) -> bool:
    head = source.head
    return head.startswith(b"memray\0") or (head.startswith(_LZ4) and b"memray\0" in head[:32])


def is_torch_memory(source: Source) -> bool:
    head = source.head
    if _PICKLE.match(head):
        return b"segments" in head[:64] or b"device_traces" in head or b"segment_type" in head
    text = source.text_head.lstrip()
    is_trace = b'"traceEvents"' in text or b'"ph"' in text
    return text.startswith((b"{", b"[")) and not is_trace and bool(_SNAPSHOT_KEY.search(text))
