"""Reading an archive's entries and runs, and writing it after a change."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from reportgen.archive import bundles, layout, ledger
from reportgen.archive.entry import ArchiveEntry, already_masked
from reportgen.archive.folders import Folder, LocalFolder
from reportgen.archive.ledger import Details, Records
from reportgen.errors import InputError
from reportgen.files import Content
from reportgen.model.run import Run

Location = Folder | Path | str
# Format 1 listed its entries here.
_OLD_CATALOGUE = "index.json"
_MAX_ATTEMPTS = 20


class _CatalogueItem(msgspec.Struct):
    # The bundle's size tells whether it has changed since.
    bytes: int
    entry: ArchiveEntry


class _Catalogue(msgspec.Struct):
    entries: list[_CatalogueItem]


@dataclass
class LedgerFile:
    size: int
    # Or what is wrong with it.
    records: Records | str


@dataclass
class ArchiveContents:
    """An archive as it was last read."""

    folder: Folder
    # What its marker states, if it has a sound one.
    format: int | None = None
    # The oldest first.
    entries: list[ArchiveEntry] = field(default_factory=list)
    by_id: dict[str, ArchiveEntry] = field(default_factory=dict)
    # What is wrong with the files from which builds should be known, by name.
    damaged: dict[str, str] = field(default_factory=dict)
    # All that holds, and the part of it that is known only from bundles so far.
    records: Records = field(default_factory=ledger.no_records)
    unrecorded: Records = field(default_factory=ledger.no_records)
    ledger_files: dict[str, LedgerFile] = field(default_factory=dict)
    has_old_catalogue: bool = False
    decoder: ledger.EntryDecoder = field(default_factory=ledger.EntryDecoder)

    def path(self, entry_id: str, ending: str = layout.BUNDLE) -> Path | str:
        return self.folder.path(layout.entry_path(entry_id, ending))

    def details(self, entry_id: str) -> Details:
        return self.records.details.get(entry_id) or Details(0)


def open_folder(location: Location) -> Folder:
    if isinstance(location, Folder):
        return location
    if layout.is_url(location):
        from reportgen.archive.object_folder import ObjectFolder

        return ObjectFolder(str(location))
    return LocalFolder(Path(location))


def _is_archive(folder: Folder) -> bool:
    if folder.is_local:
        return layout.is_archive(folder.path())
    return folder.read(layout.MARKER) is not None or bool(_ledger_names(folder))


def require_archive(location: Location) -> None:
    if not _is_archive(folder := open_folder(location)):
        exists = not folder.is_local or folder.measure([""])
        cause = "is no archive" if exists else "does not exist"
        raise InputError(f"{folder}: {cause}; `reportgen archive add` or `index` starts one")


def check_archive_location(location: Location) -> None:
    """Refuse a place where writing an archive would overwrite something."""
    (folder := open_folder(location)).check_writable()
    # In this order, because another process may be starting the archive right now.
    there = folder.list_files("")
    taken = [name for name in (layout.INDEX, layout.STYLES, layout.BADGE) if name in there]
    if taken and layout.MARKER not in there and not _is_archive(folder):
        raise InputError(f"{folder}: is no archive, and its {taken[0]} would be overwritten")


def _ledger_names(folder: Folder) -> set[str]:
    names = filter(layout.LEDGER_FILE.fullmatch, folder.list_files(layout.LEDGER))
    return {f"{layout.LEDGER}/{name}" for name in names}


def _read_ledger(contents: ArchiveContents) -> None:
    folder, known = contents.folder, contents.ledger_files
    for _ in range(_MAX_ATTEMPTS):
        names = _ledger_names(folder)
        for name, content in folder.read_all(names - known.keys()).items():
            try:
                known[name] = LedgerFile(len(content), ledger.decode(content, folder.path(name)))
            except layout.NewerFormatError:
                raise
            except InputError as error:
                known[name] = LedgerFile(len(content), str(error))
        # Otherwise another command has just joined some, into a file that is there by now.
        if names <= known.keys():
            contents.ledger_files = {name: known[name] for name in sorted(names)}
            return
    raise InputError(f"{folder.path(min(names - known.keys()))}: is listed, but cannot be read")


def _read_old_catalogue(folder: Folder) -> dict[str, _CatalogueItem] | None:
    with suppress(*ledger.JSON_ERRORS):
        items = msgspec.json.decode(folder.read(_OLD_CATALOGUE) or b"", type=_Catalogue).entries
        return {one.entry.id: one for one in items}
    return None


def _adopt_bundles(contents: ArchiveContents, known: Records) -> None:
    """Finds the builds that the ledger lacks: of format 1, of another archive, or of a kill."""
    folder, found = contents.folder, contents.unrecorded
    files = layout.group_entry_files(folder.list_files(layout.RUNS))
    catalogue = _read_old_catalogue(folder)
    contents.has_old_catalogue, catalogue = catalogue is not None, catalogue or {}
    ids = {*catalogue, *(one for one, endings in files.items() if layout.BUNDLE in endings)}
    ids = ids.difference(known.entries, known.deleted, found.entries)
    names = {entry_id: layout.entry_path(entry_id, layout.BUNDLE) for entry_id in sorted(ids)}
    sizes = folder.measure(names.values())
    for entry_id, name in names.items():
        entry = (listed := catalogue.get(entry_id)) and listed.entry
        try:
            if not listed or listed.bytes != sizes.get(name):
                with folder.on_disk(name) as bundle:
                    entry = bundles.read_entry(bundle)
        except layout.NewerFormatError:
            raise
        except InputError as error:
            if not entry:
                contents.damaged[name] = str(error)
        if entry:
            # Any record that turns up later knows better.
            found.put(entry, 0)
            pages = [ending for ending in layout.PAGES if ending in entry.pages]
            found.details[entry_id] = Details(0, pages, unconverted=True)


@already_masked()
def _decode_entries(contents: ArchiveContents) -> None:
    contents.by_id = {}
    for entry_id in contents.records.entries:
        try:
            contents.by_id[entry_id] = contents.decoder.decode(entry_id, contents.records)
        except ledger.JSON_ERRORS as error:
            place = contents.folder.path(layout.LEDGER)
            contents.damaged[entry_id] = f"{place}: the entry of {entry_id} is not valid: {error}"
    contents.entries = sorted(contents.by_id.values(), key=lambda entry: entry.order)


def refresh(contents: ArchiveContents, *, find_bundles: bool = False) -> None:
    """Reads what has changed. Object storage is searched for unknown bundles only if need be."""
    folder = contents.folder
    marker = folder.read(layout.MARKER) or b""
    contents.format = layout.stated_format(marker, str(folder))
    _read_ledger(contents)
    files = {name: one.records for name, one in contents.ledger_files.items()}
    contents.damaged = {name: one for name, one in files.items() if isinstance(one, str)}
    known = ledger.join(one for one in files.values() if isinstance(one, Records))
    is_doubtful = contents.format != layout.FORMAT or contents.damaged or not files
    if find_bundles or folder.is_local or is_doubtful:
        _adopt_bundles(contents, known)
    contents.records = ledger.join([known, contents.unrecorded]) if contents.unrecorded else known
    _decode_entries(contents)


def read(location: Location, *, find_bundles: bool = False) -> ArchiveContents:
    """Reads an archive of any format, and changes nothing. One that is absent has no entries."""
    contents = ArchiveContents(open_folder(location))
    refresh(contents, find_bundles=find_bundles)
    return contents


def load_runs(
    contents: ArchiveContents, entry: ArchiveEntry, *, redact: bool = False
) -> list[Run] | None:
    """The runs of a build, or None if it has no details. Raises InputError for damage."""
    from reportgen.api import load

    if not entry.has_details:
        return None
    with contents.folder.on_disk(layout.entry_path(entry.id, layout.BUNDLE)) as bundle:
        return load(bundle, redact=redact)


@contextmanager
def lock_and_read(
    source: Location | ArchiveContents, *, find_bundles: bool = False
) -> Iterator[ArchiveContents]:
    """Yields the archive's contents while holding its lock, if it can have one."""
    if isinstance(source, ArchiveContents):
        contents = source
    else:
        contents = ArchiveContents(open_folder(source))
        check_archive_location(contents.folder)
        layout.stated_format(contents.folder.read(layout.MARKER) or b"", str(contents.folder))
    with contents.folder.writing():
        refresh(contents, find_bundles=find_bundles)
        yield contents


def _render_site(contents: ArchiveContents) -> dict[str, bytes]:
    from reportgen.archive.site import render_site

    return render_site(contents.entries, len(contents.damaged))


def _files_to_join(contents: ArchiveContents, deleted: Collection[str]) -> dict[str, Records]:
    """Small files, and those that still tell of a deleted build."""
    files = contents.ledger_files
    sound = {name: one.records for name, one in files.items() if isinstance(one.records, Records)}
    small = ledger.select_for_joining({name: files[name].size for name in sound})
    return {
        name: records
        for name, records in sound.items()
        if name in small or any(entry_id in records.entries for entry_id in deleted)
    }


def _catch_up_with_other_writers(contents: ArchiveContents) -> None:
    """Whoever writes the index last has so seen every build, even without a lock."""
    for _ in range(_MAX_ATTEMPTS):
        if _ledger_names(contents.folder) == contents.ledger_files.keys():
            return
        refresh(contents)
        contents.folder.write(_render_site(contents))


def save(
    contents: ArchiveContents,
    changes: Records | None = None,
    files: Mapping[str, Content] | None = None,
) -> None:
    """Writes the files, the records, and all that derives from them. Call it in `lock_and_read`.

    The marker comes first. From then on earlier releases keep off, and this one finds the same
    builds whether or not the rest is written.
    """
    folder, changes = contents.folder, changes or ledger.no_records()
    written: dict[str, Content] = {}
    if contents.format != layout.FORMAT:
        written[layout.MARKER] = layout.marker_content()
    written |= files or {}
    joined: dict[str, Records] = {}
    if changes or contents.unrecorded:
        joined = _files_to_join(contents, changes.deleted)
        records = ledger.join([*joined.values(), contents.unrecorded, changes])
        name, written_records = ledger.encode(records)
        written[name] = written_records
        joined.pop(name, None)
        contents.ledger_files[name] = LedgerFile(len(written_records), records)
        contents.records = ledger.join([contents.records, changes])
        _decode_entries(contents)
    folder.write(written | _render_site(contents))
    folder.remove([*joined, *([_OLD_CATALOGUE] if contents.has_old_catalogue else [])])
    for name in joined:
        del contents.ledger_files[name]
    contents.format, contents.unrecorded = layout.FORMAT, ledger.no_records()
    contents.has_old_catalogue = False
    _catch_up_with_other_writers(contents)


def detail_files(entry_id: str, pages: Iterable[str] = layout.PAGES) -> list[str]:
    return [layout.entry_path(entry_id, ending) for ending in (*pages, layout.BUNDLE)]


def add_entries(location: Location, entries: Sequence[ArchiveEntry]) -> list[ArchiveEntry]:
    """Stores builds without details, all in one file. Returns those that were not there yet."""
    with lock_and_read(location) as contents:
        new = {entry.id: entry for entry in entries if entry.id not in contents.by_id}
        changes = ledger.no_records()
        for entry in new.values():
            changes.put(entry, contents.records.next_revision(entry.id))
        save(contents, changes)
    return [contents.by_id[entry_id] for entry_id in new if entry_id in contents.by_id]
