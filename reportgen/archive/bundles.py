"""A build's bundle. It holds the entry as it was added, so that it can join another archive."""

import hashlib
import io
import json
import os
import tempfile
import zipfile
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import msgspec

from reportgen.archive import layout
from reportgen.archive.entry import ArchiveEntry
from reportgen.archive.ledger import JSON_ERRORS
from reportgen.errors import InputError
from reportgen.files import Content
from reportgen.readers.formats.bundle import manifest, read_manifest, read_member

MAX_BYTES_IN_MEMORY = 16 << 20
ENTRY_MEMBER = "archive.json"
# Where format 1 kept a second copy of each page.
PAGE_MEMBERS = {
    layout.HTML: manifest.HTML,
    layout.PDF: manifest.PDF,
    layout.COMPARISON: "compare.html",
}
# Every bundle has a report.html.
NO_REPORT = (
    b"<!DOCTYPE html><title>Archived build</title><p>The archive keeps this build's report apart. "
    b"<code>reportgen build BUNDLE</code> makes it again.</p>\n"
)


def with_members(bundle: Path, changes: dict[str, bytes | None]) -> Content:
    """The bundle with members added, replaced or, for None, removed. A large one is a file."""
    if bundle.stat().st_size <= MAX_BYTES_IN_MEMORY:
        _copy_with_members(bundle, changes, memory := io.BytesIO())
        return memory.getvalue()
    with ExitStack() as on_failure:
        file = on_failure.enter_context(
            tempfile.TemporaryFile(dir=os.environ.get("REPORTGEN_SCRATCH") or None)
        )
        _copy_with_members(bundle, changes, file)
        file.seek(0)
        on_failure.pop_all()
    return file


def _copy_with_members(bundle: Path, changes: dict[str, bytes | None], file: IO[bytes]) -> None:
    with zipfile.ZipFile(bundle) as old, zipfile.ZipFile(file, "w") as new:
        listing = json.loads(old.read(manifest.MANIFEST))
        members = {member.filename: member for member in old.infolist()}
        for name, content in changes.items():
            if content is None:
                listing["members"].pop(name, None)
                members.pop(name, None)
                continue
            checksum = hashlib.sha256(content).hexdigest()
            listing["members"][name] = {"bytes": len(content), "sha256": checksum}
            members[name] = member = zipfile.ZipInfo(name)
            member.external_attr = members[manifest.MANIFEST].external_attr
            member.compress_type = zipfile.ZIP_DEFLATED
        changes = {manifest.MANIFEST: msgspec.json.encode(listing) + b"\n", **changes}
        for name, member in members.items():
            new.writestr(member, changes.get(name) or old.read(name))


def for_archive(bundle: Path, entry: ArchiveEntry) -> Content:
    """The bundle with its entry, and without the pages that lie beside it."""
    stored = msgspec.json.encode(msgspec.structs.replace(entry, format=layout.FORMAT))
    changes = dict[str, bytes | None].fromkeys(PAGE_MEMBERS.values())
    return with_members(bundle, changes | {manifest.HTML: NO_REPORT, ENTRY_MEMBER: stored + b"\n"})


def read_entry(bundle: Path) -> ArchiveEntry:
    try:
        content = read_member(bundle, ENTRY_MEMBER)
    except InputError as error:
        if isinstance(error.__cause__, manifest.NewerVersionError):
            raise layout.NewerFormatError(str(error)) from error
        raise
    layout.stated_format(content, bundle)
    try:
        entry = msgspec.json.decode(content, type=ArchiveEntry)
    except JSON_ERRORS as error:
        raise InputError(f"{bundle}: {ENTRY_MEMBER} is not valid: {error}") from error
    if entry.id != bundle.stem:
        raise InputError(f"{bundle}: is the bundle of {entry.id}; give it that name")
    if any(len(one.benchmarks.keys) != len(one.benchmarks) for one in entry.points):
        raise InputError(f"{bundle}: {ENTRY_MEMBER} lacks the names of its benchmarks")
    return entry


def read_pages(bundle: Path) -> dict[str, bytes]:
    """The copies of its pages, by their endings. Only a bundle of format 1 has any."""
    members = read_manifest(bundle)["members"]
    pages = {
        end: read_member(bundle, name) for end, name in PAGE_MEMBERS.items() if name in members
    }
    return {ending: page for ending, page in pages.items() if page != NO_REPORT}
