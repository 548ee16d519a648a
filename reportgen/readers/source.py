"""An input as a stream of chunks, whatever its compression and text encoding."""

import codecs
import hashlib
import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from io import BufferedReader
from pathlib import Path
from typing import Any, BinaryIO

from reportgen.errors import InputError
from reportgen.progress import Progress, silent

# Small enough for a chunk and the objects made from it to stay in the processor's cache.
CHUNK_BYTES = 1 << 17
HEAD_BYTES = 1 << 16
# Small, so that one step of a well-packed file does not unfold to gigabytes.
_PACKED_STEP = 1 << 13
_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
# pzstd starts its files with a frame that decoders skip.
_ZSTD_SKIPPABLE = b"\x50\x2a\x4d\x18"


class Source:
    def __init__(self, path: Path, label: str, progress: Progress = silent) -> None:
        self.path = path
        # How messages and reports name the input.
        self.label = label
        self.progress = progress
        # Why the last pass over the content ended early, if it did.
        self.damage: str | None = None
        # The other files of a recording that has several.
        self.companions: list[Path] = []

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.label}: {cause}")

    @cached_property
    def head(self) -> bytes:
        """The first decompressed bytes."""
        return next(self.chunks(HEAD_BYTES), b"")[:HEAD_BYTES]

    @cached_property
    def encoding(self) -> str:
        return json.detect_encoding(self.head)

    @cached_property
    def text_head(self) -> bytes:
        """The start of the text, as UTF-8."""
        return self.head.decode(self.encoding, "replace").encode()

    @cached_property
    def _fingerprint(self) -> tuple[str, int]:
        with self._open() as file:
            digest, size = hashlib.file_digest(file, "sha256"), file.tell()
        for path in self.companions:
            # file_digest clears a large buffer for each of what may be thousands of small files.
            with suppress(OSError), path.open("rb", buffering=0) as file:
                while chunk := file.read(CHUNK_BYTES):
                    digest.update(chunk)
                    size += len(chunk)
        return digest.hexdigest(), size

    @property
    def sha256(self) -> str:
        """Of the file, followed by its companions."""
        return self._fingerprint[0]

    @property
    def size(self) -> int:
        """On disk, with the companions."""
        return self._fingerprint[1]

    def chunks(self, size: int | None = None) -> Iterator[bytes]:
        """The decompressed content, in pieces of about this size."""
        size = size or CHUNK_BYTES
        self.damage = None
        with self._open() as file:
            length = max(1, self.path.stat().st_size)
            pieces: list[bytes] = []
            pending = 0
            for piece in self._pieces(file, size):
                pieces.append(piece)
                pending += len(piece)
                if pending >= size:
                    self.progress(f"Reading {self.label}", file.tell() / length)
                    yield b"".join(pieces)
                    pieces, pending = [], 0
            if pending:
                yield b"".join(pieces)

    def text_chunks(self) -> Iterator[bytes]:
        """The content as UTF-8 without a byte-order mark. Invalid UTF-8 passes as it is."""
        if self.encoding.startswith("utf-8"):
            for index, chunk in enumerate(self.chunks()):
                yield chunk if index else chunk.removeprefix(codecs.BOM_UTF8)
        else:
            yield from map(str.encode, codecs.iterdecode(self.chunks(), self.encoding, "replace"))

    def line_chunks(self, separator: bytes = b"\n") -> Iterator[bytes]:
        """The text with plain line ends, cut after a separator, or else after a line."""
        rest = b""
        for chunk in self.text_chunks():
            text = rest + chunk
            if b"\r" in text:
                # A carriage return at the very end may have its line feed in the next chunk.
                whole = text.removesuffix(b"\r")
                text = whole.replace(b"\r\n", b"\n").replace(b"\r", b"\n") + text[len(whole) :]
            found = text.rfind(separator)
            cut = found + len(separator) if found >= 0 else text.rfind(b"\n") + 1
            if cut:
                yield text[:cut]
            rest = text[cut:]
        if rest:
            yield rest.replace(b"\r", b"\n")

    def _open(self) -> BufferedReader:
        try:
            return self.path.open("rb")
        except OSError as error:
            raise self.error(f"cannot be read: {error.strerror}") from error

    def _pieces(self, file: BinaryIO, size: int) -> Iterator[bytes]:
        magic = file.read(4)
        file.seek(0)
        if magic.startswith(_GZIP):
            return self._unpacked(file, "gzip", lambda: zlib.decompressobj(31), zlib.error)
        if magic in (_ZSTD, _ZSTD_SKIPPABLE):
            import zstandard

            # The larger window admits files made with `zstd --long`.
            unpacker = zstandard.ZstdDecompressor(max_window_size=1 << 31)
            return self._unpacked(file, "zstd", unpacker.decompressobj, zstandard.ZstdError)
        return iter(lambda: file.read(size), b"")

    def _unpacked(
        self, file: BinaryIO, kind: str, new_member: Callable[[], Any], failure: type[Exception]
    ) -> Iterator[bytes]:
        """All members of a compressed file, up to the place where it is damaged."""
        member = new_member()
        while packed := file.read(_PACKED_STEP):
            while packed:
                if member.eof:
                    if not packed.strip(b"\0"):
                        break
                    member = new_member()
                try:
                    yield member.decompress(packed)
                except failure as error:
                    self.damage = f"the {kind} data is damaged ({error})"
                    return
                packed = member.unused_data if member.eof else b""
        if not member.eof:
            self.damage = f"the {kind} data is cut off"
