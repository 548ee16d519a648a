"""Filters perf's stream, so that a process's mappings end where it starts another program.

perf keeps them. If the earlier program had the C library at a lower address, as in half of all
starts through a shell, perf unwinds with that address, and every stack ends in that library. So
each `exec` is followed here by one anonymous mapping over all addresses, which displaces them.
The events' names are stated again too, since perf script makes up its own for a stream.

It runs under any Python 3 of the recording machine, with the zstd library that perf itself uses.
"""

import ctypes
import struct
import sys

MMAP, COMM, EVENT_UPDATE, FEATURE, COMPRESSED, SIZED_COMPRESSED = 1, 3, 78, 80, 81, 83
EVENT_DESCRIPTIONS, UPDATE_NAME = struct.pack("=Q", 12), 2
# Flags of a COMM record and of an MMAP record.
IS_EXEC, IS_USER_DATA = 1 << 13, 1 << 13 | 2
HEADER = struct.Struct("=IHH")
STREAM_HEADER_BYTES, START, LENGTH, CHUNK_BYTES = 16, 4096, 1 << 56, 1 << 20


class Buffer(ctypes.Structure):
    _fields_ = (("data", ctypes.c_char_p), ("size", ctypes.c_size_t), ("used", ctypes.c_size_t))


class Unpacker:
    """The compressed records are the parts of one stream, which cuts through its own records."""

    def __init__(self) -> None:
        self._zstd = ctypes.CDLL("libzstd.so.1")
        self._zstd.ZSTD_createDStream.restype = ctypes.c_void_p
        self._zstd.ZSTD_decompressStream.restype = ctypes.c_ssize_t
        self._stream = ctypes.c_void_p(self._zstd.ZSTD_createDStream())
        self._chunk, self._rest = ctypes.create_string_buffer(CHUNK_BYTES), b""

    def copy(self, packed: bytes) -> None:
        source, is_full = Buffer(packed, len(packed), 0), True
        while is_full or source.used < source.size:
            target = Buffer(ctypes.cast(self._chunk, ctypes.c_char_p), CHUNK_BYTES, 0)
            buffers = ctypes.byref(target), ctypes.byref(source)
            if self._zstd.ZSTD_decompressStream(self._stream, *buffers) < 0:
                sys.exit("the stream is damaged")
            self._rest = copy_records(self._rest + ctypes.string_at(self._chunk, target.used))
            is_full = target.used == CHUNK_BYTES


def copy_records(data: bytes) -> bytes:
    """Returns what there is of a last, incomplete one."""
    output, view, at, copied = sys.stdout.buffer, memoryview(data), 0, 0
    while at + HEADER.size <= len(data):
        kind, flags, size = HEADER.unpack_from(data, at)
        if size < HEADER.size:
            sys.exit("the stream is damaged")
        if at + size > len(data):
            break
        at += size
        if kind == COMM and flags & IS_EXEC:
            body = data[at - size + HEADER.size : at]
            # After the thread and the padded name come the time and the event's number.
            ending = body[body.index(b"\0", 8) // 8 * 8 + 8 :]
            mapping = body[:8] + struct.pack("=QQQ8s", START, LENGTH, 0, b"//anon") + ending
            output.write(view[copied:at])
            output.write(HEADER.pack(MMAP, IS_USER_DATA, HEADER.size + len(mapping)) + mapping)
            copied = at
    output.write(view[copied:at])
    return data[at:]


def restate_names(descriptions: bytes) -> None:
    """Each event has its attributes, the count of its ids, its padded name and the ids."""
    count, attribute_bytes = struct.unpack_from("=II", descriptions)
    at = 8
    for _ in range(count):
        ids, name_bytes = struct.unpack_from("=II", descriptions, at + attribute_bytes)
        at += attribute_bytes + 8 + name_bytes
        if ids:
            name = descriptions[at - name_bytes : at]
            body = struct.pack("=Q", UPDATE_NAME) + descriptions[at : at + 8] + name
            copy_records(HEADER.pack(EVENT_UPDATE, 0, HEADER.size + len(body)) + body)
        at += 8 * ids


def main() -> None:
    source, unpacker = sys.stdin.buffer, None
    sys.stdout.buffer.write(source.read(STREAM_HEADER_BYTES))
    for header in iter(lambda: source.read(HEADER.size), b""):
        kind, _, size = HEADER.unpack(header)
        body = source.read(size - HEADER.size)
        if kind == SIZED_COMPRESSED:
            body = body[8 : 8 + struct.unpack_from("=Q", body)[0]]
        if kind in (COMPRESSED, SIZED_COMPRESSED):
            unpacker = unpacker or Unpacker()
            unpacker.copy(body)
        else:
            copy_records(header + body)
        if kind == FEATURE and body.startswith(EVENT_DESCRIPTIONS):
            restate_names(body[8:])


main()
