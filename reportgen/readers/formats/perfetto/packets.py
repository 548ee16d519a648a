"""A trace's packets, decoded in batches, with those that are compressed unpacked."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

import zstandard
from google.protobuf.message import DecodeError

from reportgen.limits import check_unpacking
from reportgen.model.builder import RunBuilder
from reportgen.readers.common.protobuf import Message, varint_at
from reportgen.readers.formats.perfetto.schema import trace_classes
from reportgen.readers.source import Source

_PACKET_TAG = 0x0A
# The tracing service's own limit. It compresses half a megabyte at a time.
_MAX_PACKET_BYTES = 1 << 28
_MAX_BATCH_BYTES = 1 << 17

# Is given a batch of whole packets, and yields those that it leaves.
Sieve = Callable[[Message], Iterator[Message]]


def read_packets(source: Source, builder: RunBuilder, sieve: Sieve) -> Iterator[Message]:
    unpacked = 0
    for packet in _decode_packets(source.chunks(), builder, sieve, "The trace"):
        if packet.HasField("deflated") or packet.HasField("zstd"):
            content = _decompress_packet(packet, builder)
            unpacked += len(content)
            check_unpacking(unpacked, source.size, source.label)
            yield from _decode_packets([content], builder, sieve, "A compressed packet")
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


def _decode_packets(
    chunks: Iterable[bytes], builder: RunBuilder, sieve: Sieve, what: str
) -> Iterator[Message]:
    classes = trace_classes()
    for data in _cut_batches(chunks, builder, what):
        try:
            batch = classes["Trace"].FromString(data)
        except DecodeError:
            end = 0
            while end < len(data):
                length, start = varint_at(data, end + 1)
                try:
                    yield classes["Packet"].FromString(data[start : (end := start + length)])
                except DecodeError:
                    builder.incomplete("Damaged packets were skipped.")
        else:
            yield from sieve(batch)


def _cut_batches(chunks: Iterable[bytes], builder: RunBuilder, what: str) -> Iterator[bytes]:
    pending: list[bytes] = []
    offset = held = needed = 0
    for chunk in chunks:
        pending.append(chunk)
        held += len(chunk)
        if held < needed:
            continue
        data, position = b"".join(pending), 0
        while (end := _batch_end(data, position)) > position:
            yield data[position:end]
            position = end
        try:
            length, start = varint_at(data, position + 1)
        except IndexError:
            needed = 0
        except ValueError:
            length = needed = _MAX_PACKET_BYTES
        else:
            needed = start + length - position
        if needed and (data[position] != _PACKET_TAG or length >= _MAX_PACKET_BYTES):
            place = f"at byte {offset + position:,}"
            builder.incomplete(f"{what} is damaged {place}; what follows was skipped.")
            return
        pending, held, offset = [data[position:]], held - position, offset + position
    if held:
        builder.incomplete(f"{what} is cut off: its last, incomplete packet was skipped.")


def _batch_end(data: bytes, position: int) -> int:
    """Where the whole packets from here on end, or enough of them."""
    size = len(data)
    limit = min(size - 1, position + _MAX_BATCH_BYTES)
    with suppress(IndexError, ValueError):
        while position < limit and data[position] == _PACKET_TAG:
            if (length := data[position + 1]) < 0x80:
                end = position + length + 2
            else:
                length, start = varint_at(data, position + 1)
                end = start + length
            if end > size or length >= _MAX_PACKET_BYTES:
                break
            position = end
    return position
