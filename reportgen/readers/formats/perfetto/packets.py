"""A trace's packets, one at a time, with those that are compressed unpacked."""

import zlib
from collections.abc import Iterable, Iterator

import zstandard
from google.protobuf.message import DecodeError

from reportgen.limits import check_unpacking
from reportgen.model.builder import RunBuilder
from reportgen.readers.common.protobuf import Message, varint_at
from reportgen.readers.formats.perfetto.schema import packet_class
from reportgen.readers.source import Source

_PACKET_TAG = 0x0A
# The tracing service's own limit. It compresses half a megabyte at a time.
_MAX_PACKET_BYTES = 1 << 28


def read_packets(source: Source, builder: RunBuilder) -> Iterator[Message]:
    unpacked = 0
    for packet in _decode_packets(source.chunks(), builder, "The trace"):
        if packet.HasField("deflated") or packet.HasField("zstd"):
            content = _decompress_packet(packet, builder)
            unpacked += len(content)
            check_unpacking(unpacked, source.size, source.label)
            yield from _decode_packets([content], builder, "A compressed packet")
        else:
            yield packet


def _decompress_packet(packet: Message, builder: RunBuilder) -> bytes:
    try:
        if packet.HasField("deflated"):
            return zlib.decompressobj(47).decompress(packet.deflated, _MAX_PACKET_BYTES)
        pieces: list[bytes] = []
        with zstandard.ZstdDecompressor().stream_reader(packet.zstd) as stream:
            while len(pieces) < _MAX_PACKET_BYTES >> 20 and (piece := stream.read(1 << 20)):
                pieces.append(piece)
        return b"".join(pieces)
    except (zlib.error, zstandard.ZstdError):
        builder.incomplete("Compressed packets that could not be unpacked were skipped.")
        return b""


def _decode_packets(chunks: Iterable[bytes], builder: RunBuilder, what: str) -> Iterator[Message]:
    decode = packet_class().FromString
    pending: list[bytes] = []
    offset = held = needed = 0
    for chunk in chunks:
        pending.append(chunk)
        held += len(chunk)
        if held < needed:
            continue
        data, position, needed = b"".join(pending), 0, 0
        while position < held:
            try:
                length, start = varint_at(data, position + 1)
            except IndexError:
                break
            except ValueError:
                length, start = _MAX_PACKET_BYTES, position
            if data[position] != _PACKET_TAG or length >= _MAX_PACKET_BYTES:
                place = f"at byte {offset + position:,}"
                builder.incomplete(f"{what} is damaged {place}; what follows was skipped.")
                return
            if start + length > held:
                needed = start + length - position
                break
            position = start + length
            try:
                yield decode(data[start:position])
            except DecodeError:
                builder.incomplete("Damaged packets were skipped.")
        pending, held, offset = [data[position:]], held - position, offset + position
    if held:
        builder.incomplete(f"{what} is cut off: its last, incomplete packet was skipped.")
