"""An input as a stream of chunks, whatever its compression and text encoding."""

import gzip
import hashlib
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import BinaryIO

from reportgen import limits
from reportgen.errors import InputError, InputFileError
from reportgen.files import decode_chunks
from reportgen.progress import Progress, no_progress

# Small enough for a chunk and the objects made from it to stay in the processor's cache.
CHUNK_BYTES = 1 << 17
HEAD_BYTES = 1 << 16
# Large, since a thread may wait 5 ms for the interpreter's lock after each.
_THREAD_BLOCK_BYTES = 4 << 20
# Small, so that one step of a well-packed file does not unfold to gigabytes.
_ZSTD_STEP_BYTES = 1 << 10
_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
# pzstd starts its files with a frame that decoders skip.
_ZSTD_SKIPPABLE = b"\x50\x2a\x4d\x18"


def write_copy(chunks: Iterable[bytes], copy: Path, label: str) -> None:
    try:
        with copy.open("wb") as file:
            file.writelines(chunks)
    except OSError as error:
        cause = f"cannot be copied into the temporary folder: {error.strerror}"
        raise InputFileError(label, f"{cause}. Set TMPDIR to a folder with more room") from error


class Source:
    def __init__(self, path: Path, label: str, progress: Progress = no_progress) -> None:
        self.path = path
        # How messages and reports name the input.
        self.label = label
        self.progress = progress
        # Why the last pass over the content ended early, if it did.
        self.damage: str | None = None
        # The other files of a recording that has several.
        self.companions: list[Path] = []
        self._has_looked_ahead = False
        self._early_fingerprint: Callable[[], tuple[str, int]] | None = None

    def error(self, cause: str) -> InputError:
        return InputFileError(self.label, cause)

    @cached_property
    def head(self) -> bytes:
        """The first decompressed bytes."""
        return next(self.chunks(HEAD_BYTES), b"")[:HEAD_BYTES]

    @cached_property
    def text_head(self) -> bytes:
        """The start of the text, as UTF-8."""
        text = "".join(decode_chunks([self.head])).encode()
        return text if b"\n" in text else text.replace(b"\r", b"\n")

    def start_checksum(self) -> None:
        """Computes it in a thread, for a reader that has much to do after its last chunk."""
        from concurrent.futures import ThreadPoolExecutor

        thread = ThreadPoolExecutor(1)
        self._early_fingerprint = thread.submit(
            self._compute_fingerprint, _THREAD_BLOCK_BYTES
        ).result
        thread.shutdown(wait=False)

    @cached_property
    def _fingerprint(self) -> tuple[str, int]:
        early = self._early_fingerprint
        return early() if early else self._compute_fingerprint(CHUNK_BYTES)

    def _compute_fingerprint(self, block_bytes: int) -> tuple[str, int]:
        digest, size = hashlib.sha256(), 0
        with self._open() as file:
            while chunk := file.read(block_bytes):
                digest.update(chunk)
                size += len(chunk)
        for path in self.companions:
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
        """The content as valid UTF-8 without a byte-order mark, cut between characters."""
        yield from map(str.encode, decode_chunks(self.chunks()))

    def line_chunks(self, separator: bytes = b"\n") -> Iterator[bytes]:
        """The text with plain line ends, cut after a separator, or else after a line."""
        longest = limits.current_limits().line
        held: list[bytes] = []
        size = 0
        for chunk in self.text_chunks():
            held.append(chunk)
            size += len(chunk)
            if size <= longest and b"\n" not in chunk and b"\r" not in chunk:
                continue
            text = b"".join(held)
            if b"\r" in text:
                # A carriage return at the very end may have its line feed in the next chunk.
                whole = text.removesuffix(b"\r")
                text = whole.replace(b"\r\n", b"\n").replace(b"\r", b"\n") + text[len(whole) :]
            if size > longest:
                length = max(map(len, text.removesuffix(b"\r").split(b"\n")))
                limits.check("line", length, self.label, "has a line of more than {}")
            found = text.rfind(separator)
            cut = found + len(separator) if found >= 0 else text.rfind(b"\n") + 1
            if cut:
                yield text[:cut]
            held, size = [text[cut:]], len(text) - cut
        if size:
            yield b"".join(held).replace(b"\r", b"\n")

    def whole(self, chunks: Iterable[bytes]) -> bytes:
        """Its chunks as one, for a format that cannot be read piece by piece."""
        content = BytesIO()
        for chunk in chunks:
            content.write(chunk)
            limits.check_document(content.tell(), self.label)
        return content.getvalue()

    @property
    def is_packed(self) -> bool:
        with self._open() as file:
            return file.read(4).startswith((_GZIP, _ZSTD, _ZSTD_SKIPPABLE))

    def plain_file(self, copy: Path) -> Path:
        """The file itself, or if it is compressed its content, written to `copy`."""
        if not self.is_packed:
            return self.path.absolute()
        write_copy(self.chunks(), copy, self.label)
        return copy

    def _open(self) -> BufferedReader:
        try:
            return self.path.open("rb")
        except OSError as error:
            raise self.error(f"cannot be read: {error.strerror}") from error

    def _pieces(self, file: BinaryIO, size: int) -> Iterator[bytes]:
        magic = file.read(4)
        file.seek(0)
        if magic.startswith(_GZIP):
            pieces = self._read_gzip(file, size)
        elif magic in (_ZSTD, _ZSTD_SKIPPABLE):
            pieces = self._read_zstd(file)
        else:
            return iter(lambda: file.read(size), b"")
        return self._within_limits(pieces, file)

    def _within_limits(self, pieces: Iterator[bytes], file: BinaryIO) -> Iterator[bytes]:
        unpacked, ratio = 0, limits.current_limits().ratio
        for piece in pieces:
            unpacked += len(piece)
            limits.check_unpacking(unpacked, file.tell(), self.label)
            if unpacked > ratio * file.tell() and not self._has_looked_ahead:
                self._look_ahead()
            yield piece

    def _look_ahead(self) -> None:
        """Unpacking alone reaches the limit far sooner than a parser would."""
        ahead, unpacked = Source(self.path, self.label), 0
        ahead._has_looked_ahead = True
        for chunk in ahead.chunks():
            if (unpacked := unpacked + len(chunk)) > limits.RATIO_EXEMPT_BYTES:
                break
        self._has_looked_ahead = True

    def _read_gzip(self, file: BinaryIO, size: int) -> Iterator[bytes]:
        """The content up to the place where it is damaged."""
        try:
            with gzip.GzipFile(fileobj=file) as content:
                # `read` would drop what it has unpacked when it meets the damage.
                yield from iter(lambda: content.read1(size), b"")
        except EOFError:
            self.damage = "the gzip data is cut off"
        except (gzip.BadGzipFile, zlib.error) as error:
            self.damage = f"the gzip data is damaged ({error})"

    def _read_zstd(self, file: BinaryIO) -> Iterator[bytes]:
        """The same, frame by frame: zstandard's own reader takes a cut file for a whole one."""
        import zstandard

        # The larger window admits files made with `zstd --long`.
        decompressor = zstandard.ZstdDecompressor(max_window_size=1 << 31)
        frame = decompressor.decompressobj()
        while packed := file.read(_ZSTD_STEP_BYTES):
            while packed:
                if frame.eof:
                    if not packed.strip(b"\0"):
                        break
                    frame = decompressor.decompressobj()
                try:
                    yield frame.decompress(packed)
                except zstandard.ZstdError as error:
                    self.damage = f"the zstd data is damaged ({error})"
                    return
                packed = frame.unused_data if frame.eof else b""
        if not frame.eof:
            self.damage = "the zstd data is cut off"
