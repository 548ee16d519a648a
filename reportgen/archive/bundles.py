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
from reportgen.archive.entry import Entry
from reportgen.errors import InputError
from reportgen.readers.bundle import manifest, read_member, verify

RECORD = "archive.json"
# The member that each of an entry's pages is a copy of.
MEMBERS = {layout.HTML: manifest.HTML, layout.PDF: manifest.PDF, layout.COMPARISON: "compare.html"}


def _formatted(document: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(document), indent=1) + b"\n"


def _with_members(bundle: Path, added: Mapping[str, bytes]) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(bundle) as old, zipfile.ZipFile(file, "w") as new:
        listing = json.loads(old.read(manifest.MANIFEST))
        for name, content in added.items():
            checksum = hashlib.sha256(content).hexdigest()
            listing["members"][name] = {"bytes": len(content), "sha256": checksum}
        changed = {manifest.MANIFEST: _formatted(listing), **added}
        members = {member.filename: member for member in old.infolist()}
        for name in sorted(added.keys() - members):
            members[name] = member = zipfile.ZipInfo(name)
            member.external_attr = members[manifest.MANIFEST].external_attr
            member.compress_type = zipfile.ZIP_STORED if name == RECORD else zipfile.ZIP_DEFLATED
        for name, member in members.items():
            new.writestr(member, changed[name] if name in changed else old.read(name))
    return file.getvalue()


def with_entry(bundle: Path, entry: Entry, comparison: bytes | None) -> bytes:
    page = {MEMBERS[layout.COMPARISON]: comparison} if comparison else {}
    return _with_members(bundle, {RECORD: _formatted(entry), **page})


def revised(bundle: Path, changes: Mapping[str, Any]) -> bytes:
    """With some keys of its entry changed. Keys of a later release stay."""
    verify(bundle)
    record = json.loads(read_member(bundle, RECORD)) | dict(changes)
    return _with_members(bundle, {RECORD: _formatted(record)})


def read_entry(bundle: Path) -> Entry:
    try:
        content = read_member(bundle, RECORD)
    except InputError as error:
        if isinstance(error.__cause__, manifest.NewerVersionError):
            raise layout.NewerFormatError(str(error)) from error
        raise
    layout.check_format(content, bundle)
    try:
        entry = msgspec.json.decode(content, type=Entry)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{bundle}: {RECORD} is not valid: {error}") from error
    if entry.id != bundle.stem:
        raise InputError(f"{bundle}: is the bundle of {entry.id}; give it that name")
    return entry


def pages_of(entry: Entry) -> list[str]:
    """A later release may store pages that this one does not know."""
    return [ending for ending in layout.PAGES if ending in entry.pages]


def read_pages(bundle: Path, endings: Iterable[str]) -> dict[str, bytes]:
    return {ending: read_member(bundle, MEMBERS[ending]) for ending in endings}
