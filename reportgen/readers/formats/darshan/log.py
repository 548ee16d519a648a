"""The container: a header, and a compressed region for the job, the names and each module."""

import bz2
import struct
import zlib
from dataclasses import dataclass
from typing import NamedTuple

from reportgen import limits
from reportgen.readers.signatures import darshan_byte_order
from reportgen.readers.source import Source

_ZLIB, _BZIP2, _UNCOMPRESSED = range(3)
# A region has a stream for each rank, and a decompressor copies all the input that it leaves over.
_STEP_BYTES = 1 << 12
_MAX_PIECE_BYTES = 1 << 24
_METADATA_BYTES = 1024
# The year 9999.
_MAX_TIME_S = 253_370_000_000
_NS_PER_S = 10**9

# The modules in the order of their slots. Later versions put new ones in between.
_FIRST = ("", "POSIX", "MPI-IO", "HDF5")
_LAST = ("BG/Q", "Lustre", "STDIO", "DXT POSIX", "DXT MPI-IO", "MDHIM", "APXC", "APMPI", "heatmap")
_MODULES = {
    **dict.fromkeys(("3.00", "3.10"), (*_FIRST, "PnetCDF", *_LAST)),
    **dict.fromkeys(("3.20", "3.21"), (*_FIRST, "HDF5 dataset", "PnetCDF", *_LAST)),
    "3.41": (*_FIRST, "HDF5 dataset", "PnetCDF", "PnetCDF variable", *_LAST, "DFS", "DAOS"),
}


class Region(NamedTuple):
    offset: int
    length: int
    version: int = 0
    # Whether Darshan ran out of memory for this module, and dropped records.
    is_partial: bool = False


@dataclass(frozen=True)
class Job:
    id: int
    ranks: int
    start_ns: int
    # None where the job did not come to its end.
    elapsed_ns: int | None
    command: str
    metadata: dict[str, str]


class Log:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._data = data = source.whole(source.chunks())
        self.order = darshan_byte_order(data) or ""
        if not self.order:
            raise source.error("is no Darshan log: it lacks the magic number")
        self.version = data[:4].decode(errors="replace")
        if self.version not in _MODULES:
            known = ", ".join(_MODULES)
            raise source.error(
                f"is a Darshan log of version {self.version!r}; only {known} can be read"
            )
        self.has_whole_seconds = self.version < "3.41"
        slots, flags = (16, "3xI") if self.has_whole_seconds else (64, "7xQ")
        header = struct.Struct(f"{self.order}16xB{flags}{2 + 2 * slots}Q{slots}I")
        if len(data) < header.size:
            raise source.error("the header of the Darshan log is cut off")
        self._compression, partial, *numbers = header.unpack_from(data)
        if self._compression > _UNCOMPRESSED:
            raise source.error("the header of the Darshan log names an unknown compression")
        self._names = Region(*numbers[:2])
        self._job = Region(header.size, max(0, self._names.offset - header.size))
        names = dict(enumerate(_MODULES[self.version]))
        places = zip(numbers[2::2], numbers[3::2], numbers[-slots:], strict=False)
        self.modules = {
            names.get(slot) or f"number {slot}": Region(*place, bool(partial >> slot & 1))
            for slot, place in enumerate(places)
            if place[1] or partial >> slot & 1
        }
        # With a damaged length, the records that follow would be taken for names.
        room = (one.offset - self._names.offset for one in self.modules.values() if one.length)
        length = min([self._names.length, *(gap for gap in room if gap > 0)])
        self._names = self._names._replace(length=length)

    @property
    def has_unclaimed_data(self) -> bool:
        """Whether the header, which has no checksum, has lost the place of a module."""
        claimed = self._names.offset + sum(r.length for r in (self._names, *self.modules.values()))
        # Only a log that Darshan kept in mapped memory has gaps.
        return self._compression != _UNCOMPRESSED and claimed < len(self._data.rstrip(b"\0"))

    def unpack(self, region: Region) -> tuple[bytearray, bool]:
        """The content of the streams whose checksums are right, and whether that is all of it."""
        packed = memoryview(self._data)[region.offset : region.offset + region.length]
        if self._compression == _UNCOMPRESSED:
            return bytearray(packed), len(packed) == region.length
        content, position = bytearray(), 0
        while position < len(packed):
            sound = len(content)
            try:
                position = self._unpack_stream(packed, position, content)
            except (zlib.error, OSError, EOFError):
                return content[:sound], False
        return content, len(packed) == region.length

    def _unpack_stream(self, packed: memoryview, position: int, content: bytearray) -> int:
        """Appends one stream to `content`, and returns where it ends."""
        stream = zlib.decompressobj() if self._compression == _ZLIB else bz2.BZ2Decompressor()
        while not stream.eof:
            step = packed[position : position + _STEP_BYTES]
            if not isinstance(stream, bz2.BZ2Decompressor):
                piece = stream.decompress(step)
            else:
                step = step if stream.needs_input else step[:0]
                piece = stream.decompress(step, _MAX_PIECE_BYTES)
            if not (step or piece or stream.eof) and position == len(packed):
                raise EOFError
            position += len(step)
            content += piece
            limits.check_unpacking(len(content), len(self._data), self._source.label)
            limits.check_document(len(content), self._source.label)
        return position - len(stream.unused_data)

    def read_job(self) -> Job:
        content, _ = self.unpack(self._job)
        numbers = struct.Struct(self.order + ("8x4q" if self.has_whole_seconds else "8x6q"))
        if len(content) < numbers.size + _METADATA_BYTES:
            raise self._source.error("the job record of the Darshan log is damaged or cut off")
        *times, ranks, job = numbers.unpack_from(content)
        # Darshan's own tools count both the first second and the last.
        start, start_ns, end, end_ns = (
            (times[0], 0, times[1], _NS_PER_S) if self.has_whole_seconds else times
        )
        if ranks < 1 or not 0 <= start < _MAX_TIME_S:
            raise self._source.error("the job record of the Darshan log is damaged")
        first = start * _NS_PER_S + start_ns % _NS_PER_S
        elapsed = end * _NS_PER_S + end_ns - first
        texts = content[numbers.size :]
        lines, command = (
            text.partition(b"\0")[0].decode(errors="replace").split("\n")
            for text in (texts[:_METADATA_BYTES], texts[_METADATA_BYTES:])
        )
        metadata = dict(line.split("=", 1) for line in lines if "=" in line)
        has_ended = 0 < elapsed < 2**62
        return Job(job, ranks, first, elapsed if has_ended else None, command[0].strip(), metadata)

    def read_names(self) -> dict[int, str]:
        """The paths by record id, as far as they can be read."""
        content, _ = self.unpack(self._names)
        is_counted = self.version == "3.00"
        head = struct.Struct(self.order + ("qI" if is_counted else "q"))
        names, position = {}, 0
        while (start := position + head.size) <= len(content):
            ident, *length = head.unpack_from(content, position)
            end = start + length[0] if is_counted else content.find(0, start)
            if not start <= end <= len(content):
                break
            limits.check_name(end - start, self._source.label)
            names[ident] = content[start:end].decode(errors="replace")
            position = end if is_counted else end + 1
        return names
