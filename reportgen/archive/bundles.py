"""An entry inside its bundle, so that the bundles alone hold the whole archive."""

import hashlib
import io
import json
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from reportgen.archive import layout
from reportgen.archive.entry import ArchiveEntry
from reportgen.errors import InputError
from reportgen.readers.formats.bundle import manifest, read_member, verify

ENTRY_MEMBER = "archive.json"
# The member that each of an entry's pages is a copy of.
PAGE_MEMBERS = {
    layout.HTML: manifest.HTML,
    layout.PDF: manifest.PDF,
    layout.COMPARISON: "compare.html",
}


def _encode_json(document: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(document), indent=1) + b"\n"


def _with_members(bundle: Path, added: Mapping[str, bytes]) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(bundle) as old, zipfile.ZipFile(file, "w") as new:
        listing = json.loads(old.read(manifest.MANIFEST))
        for name, content in added.items():
            checksum = hashlib.sha256(content).hexdigest()
            listing["members"][name] = {"bytes": len(content), "sha256": checksum}
        changed = {manifest.MANIFEST: _encode_json(listing), **added}
        members = {member.filename: member for member in old.infolist()}
        for name in sorted(added.keys() - members):
            members[name] = member = zipfile.ZipInfo(name)
            member.external_attr = members[manifest.MANIFEST].external_attr
            member.compress_type = (
                zipfile.ZIP_STORED if name == ENTRY_MEMBER else zipfile.ZIP_DEFLATED
            )
        for name, member in members.items():
            new.writestr(member, changed[name] if name in changed else old.read(name))
    return file.getvalue()


def with_entry(bundle: Path, entry: ArchiveEntry, comparison: bytes | None) -> bytes:
    page = {PAGE_MEMBERS[layout.COMPARISON]: comparison} if comparison else {}
    return _with_members(bundle, {ENTRY_MEMBER: _encode_json(entry), **page})


def with_entry_changes(bundle: Path, changes: Mapping[str, Any]) -> bytes:
    """Returns the bundle with some keys of its entry changed. Unknown keys are kept."""
    verify(bundle)
    record = json.loads(read_member(bundle, ENTRY_MEMBER)) | dict(changes)
    return _with_members(bundle, {ENTRY_MEMBER: _encode_json(record)})


def read_entry(bundle: Path) -> ArchiveEntry:
    try:
        content = read_member(bundle, ENTRY_MEMBER)
    except InputError as error:
        if isinstance(error.__cause__, manifest.NewerVersionError):
            raise layout.NewerFormatError(str(error)) from error
        raise
    layout.check_format(content, bundle)
    try:
        entry = msgspec.json.decode(content, type=ArchiveEntry)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{bundle}: {ENTRY_MEMBER} is not valid: {error}") from error
    if entry.id != bundle.stem:
        raise InputError(f"{bundle}: is the bundle of {entry.id}; give it that name")
    return entry


def known_page_suffixes(entry: ArchiveEntry) -> list[str]:
    """The suffixes of the entry's pages. Other text from a bundle must not reach a path."""
    return [ending for ending in layout.PAGES if ending in entry.pages]


def read_pages(bundle: Path, endings: Iterable[str]) -> dict[str, bytes]:
    return {ending: read_member(bundle, PAGE_MEMBERS[ending]) for ending in endings}
