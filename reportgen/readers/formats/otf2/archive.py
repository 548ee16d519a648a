"""The anchor file, and the files that it stands for."""

import os
from dataclasses import dataclass

from reportgen.readers.formats.otf2.encoding import BYTE_ORDERS, ByteOrder, DamagedFileError
from reportgen.readers.source import Source

_TEXTS_AT = 46
_CHUNK_SIZES = range(1 << 6, (1 << 24) + 1)
_SION, _ZLIB = 2, 2


@dataclass(frozen=True)
class Otf2Archive:
    # Text, since making a Path takes longer than reading a small file.
    folder: str
    name: str
    order: ByteOrder
    version: str
    event_chunk_size: int
    definition_chunk_size: int
    machine: str
    creator: str
    description: str

    def size(self, name: str) -> int:
        try:
            return os.stat(f"{self.folder}/{name}").st_size  # noqa: PTH116
        except OSError:
            return 0

    def content(self, name: str) -> bytes:
        try:
            with open(f"{self.folder}/{name}", "rb", buffering=0) as file:  # noqa: PTH123
                return file.read()
        except FileNotFoundError as error:
            raise DamagedFileError("is missing") from error
        except OSError as error:
            raise DamagedFileError(f"cannot be read ({error.strerror})") from error


def open_archive(source: Source) -> Otf2Archive:
    anchor = source.head
    order = BYTE_ORDERS.get(anchor[:2])
    if not order or anchor[2:7] != b"OTF2\0":
        raise source.error("is not the anchor of an OTF2 archive; pass the .otf2 file")
    texts = anchor[_TEXTS_AT:].split(b"\0", 3)
    if len(texts) < 4:
        raise source.error(f"the OTF2 anchor is cut off at byte {len(anchor)}")
    sizes = {at: int.from_bytes(anchor[at : at + 8], order) for at in (12, 20)}
    for at, size in sizes.items():
        if size not in _CHUNK_SIZES:
            raise source.error(
                f"the OTF2 anchor is damaged at byte {at}: no chunk has {size} bytes"
            )
    if anchor[28] == _SION:
        raise source.error(
            "the events are in SIONlib containers, which are not read. "
            "Record with SCOREP_TRACING_USE_SION=false"
        )
    if anchor[29] == _ZLIB:
        raise source.error("the archive uses OTF2's own compression, which is not read")
    machine, creator, description = (text.decode(errors="replace") for text in texts[:3])
    version = ".".join(map(str, anchor[9:12]))
    folder, name = str(source.path.parent), source.path.stem
    return Otf2Archive(
        folder, name, order, version, sizes[12], sizes[20], machine, creator, description
    )
