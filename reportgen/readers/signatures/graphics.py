"""Traces of graphics and of whole systems."""

import re

from reportgen.readers.common.protobuf import varint_at
from reportgen.readers.source import Source
from reportgen.readers.tabular import TableHeader, find_header

_PACKET_TAG = 0x0A
_FIXED_BYTES = {1: 8, 5: 4}
_PACKETS_TRIED = 8
# Field numbers with wire types. A timestamp, a sequence id, a user id, ftrace events, a process
# tree, a clock snapshot, a track event, the configuration, compressed packets, a track descriptor.
_DISTINCTIVE_FIELDS = {(8, 0), (10, 0), (3, 0), *((n, 2) for n in (1, 2, 6, 11, 33, 50, 60, 133))}
_SWAP_CHAIN = re.compile(rb"swap[ _]?chain[ _]?address", re.IGNORECASE)


def _packet_fields(data: bytes, position: int, end: int) -> set[tuple[int, int]]:
    """The fields of a packet, as far as the data reaches."""
    found = set()
    while position < min(end, len(data) - 20 if end > len(data) else end):
        tag, position = varint_at(data, position)
        number, wire = divmod(tag, 8)
        if wire in (0, 2) and number:
            value, position = varint_at(data, position)
            position += value if wire else 0
        elif wire in _FIXED_BYTES and number:
            position += _FIXED_BYTES[wire]
        else:
            raise ValueError("no field")
        found.add((number, wire))
    if position > end:
        raise ValueError("a field is longer than its packet")
    return found


def is_perfetto(source: Source) -> bool:
    """There is no magic number: packets must chain, and hold what pprof's first fields do not."""
    head, position, whole = source.head, 0, 0
    fields: set[tuple[int, int]] = set()
    try:
        while whole < _PACKETS_TRIED and position < len(head):
            if head[position] != _PACKET_TAG:
                return False
            length, start = varint_at(head, position + 1)
            position = start + length
            fields |= _packet_fields(head, start, position)
            whole += position <= len(head)
    except ValueError:
        return False
    except IndexError:
        pass
    # Text that starts with an empty line can look like the start of one packet.
    is_text = whole < 2 and not re.search(rb"[\0-\x08\x0e-\x1a\x80-\xff]", head[:4096])
    return bool(fields & _DISTINCTIVE_FIELDS) and not is_text


def presentmon_header(source: Source) -> TableHeader | None:
    if not _SWAP_CHAIN.search(source.text_head, 0, 8192):
        return None
    needed = {"processid", "swapchainaddress"}
    return find_header(source, lambda names: needed <= {name.replace("_", "") for name in names})


def is_presentmon(source: Source) -> bool:
    return presentmon_header(source) is not None
