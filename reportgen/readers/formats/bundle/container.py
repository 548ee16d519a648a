"""The zip file of a bundle, with every member checked. Nothing is ever unpacked to disk."""

import hashlib
import os
import struct
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import msgspec

from reportgen.errors import InputError, InputFileError
from reportgen.readers.formats.bundle.manifest import (
    MANIFEST,
    DamagedBundleError,
    NewerVersionError,
    is_safe_name,
    parse_manifest,
)
from reportgen.readers.grouping import printable

_CHUNK_BYTES = 1 << 20
_ALWAYS_ALLOWED_BYTES, _MAX_COMPRESSION_RATIO = 32 << 20, 100
# All that zipfile raises for a damaged header or stream. RuntimeError is for an encrypted one.
_ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    EOFError,
    OSError,
    OverflowError,
    RuntimeError,
    ValueError,
)


def is_zip_bomb(packed_bytes: int, unpacked_bytes: int) -> bool:
    return unpacked_bytes > max(_ALWAYS_ALLOWED_BYTES, _MAX_COMPRESSION_RATIO * packed_bytes)


class BundleFile:
    """Opening it checks that the members and their sizes are those of the manifest."""

    def __init__(self, file: IO[bytes]) -> None:
        size = file.seek(0, os.SEEK_END)
        try:
            self._zip = zipfile.ZipFile(file)
        except _ZIP_ERRORS as error:
            cause = "it is cut off, or its list of members cannot be read"
            raise DamagedBundleError(f"{cause} ({size:,} bytes are there)") from error
        # Programs that pack a folder again add entries for its subfolders.
        entries = [entry for entry in self._zip.infolist() if not entry.filename.endswith("/")]
        self._entries = {entry.filename: entry for entry in entries}
        unpacked = sum(entry.file_size for entry in entries)
        if is_zip_bomb(size, unpacked):
            raise DamagedBundleError(
                f"its {size:,} bytes would unpack to {unpacked:,}, like a zip bomb"
            )
        if MANIFEST not in self._entries:
            raise DamagedBundleError(f"{MANIFEST} is missing")
        self.manifest_json = b"".join(self._chunks(MANIFEST))
        self.manifest = parse_manifest(self.manifest_json)
        self._check_listing(Counter(entry.filename for entry in entries))

    def _check_listing(self, counts: Counter[str]) -> None:
        listed = self.manifest.members
        for name, count in counts.items():
            if not is_safe_name(name):
                raise DamagedBundleError(f"it holds {name!r:.100}, which is no safe member name")
            if count > 1:
                raise DamagedBundleError(f"it holds {name} {count} times")
        for name, member in listed.items():
            if name not in counts:
                raise DamagedBundleError(f"{name} is missing")
            if (size := self._entries[name].file_size) != member.bytes:
                raise DamagedBundleError(
                    f"{name} has {size:,} bytes, and the manifest says {member.bytes:,}"
                )
        if extra := sorted(counts.keys() - {MANIFEST, *listed}):
            raise DamagedBundleError(f"it holds {extra[0]}, which the manifest does not list")

    def _chunks(self, name: str) -> Iterator[bytes]:
        entry = self._entries[name]
        # With other methods zipfile sets no bound on what one step unpacks to.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise DamagedBundleError(f"{name} is packed by another method than deflate")
        try:
            with self._zip.open(entry) as member:
                while chunk := member.read(_CHUNK_BYTES):
                    yield chunk
        except _ZIP_ERRORS as error:
            cause = str(error)[:100] or "it ends early"
            raise DamagedBundleError(f"{name} cannot be unpacked ({cause})") from error

    def _checked_chunks(self, name: str) -> Iterator[bytes]:
        digest = hashlib.sha256()
        for chunk in self._chunks(name):
            digest.update(chunk)
            yield chunk
        if digest.hexdigest() != self.manifest.members[name].sha256:
            raise DamagedBundleError(f"{name} does not match its checksum")

    def read(self, name: str) -> bytes:
        return b"".join(self._checked_chunks(name))

    def check(self, name: str) -> None:
        for _ in self._checked_chunks(name):
            pass


@contextmanager
def open_bundle_file(
    path: str | os.PathLike[str], label: str | None = None
) -> Iterator[BundleFile]:
    """Any damage found while it is open becomes an InputError that names the file."""
    label = label or printable(os.fspath(path))
    try:
        with Path(path).open("rb") as file:
            yield BundleFile(file)
    except OSError as error:
        raise InputFileError(label, f"cannot be read: {error.strerror}") from error
    except DamagedBundleError as error:
        raise InputFileError(label, f"the bundle is damaged: {error}") from error
    except NewerVersionError as error:
        raise InputFileError(label, str(error)) from error


def read_manifest(path: str | os.PathLike[str]) -> dict[str, Any]:
    with open_bundle_file(path) as bundle:
        manifest: dict[str, Any] = msgspec.json.decode(bundle.manifest_json)
        return manifest


def read_member(path: str | os.PathLike[str], name: str) -> bytes:
    """One member's content, checked against its checksum."""
    with open_bundle_file(path) as bundle:
        if name == MANIFEST:
            return bundle.manifest_json
        if name not in bundle.manifest.members:
            raise InputError(f"{printable(os.fspath(path))}: the bundle holds no {name}")
        return bundle.read(name)


def verify(path: str | os.PathLike[str]) -> None:
    """Check every member against the manifest. Raises InputError, which names what is damaged."""
    with open_bundle_file(path) as bundle:
        for name in bundle.manifest.members:
            bundle.check(name)
