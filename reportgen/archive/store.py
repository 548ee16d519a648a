"""Reading an archive's entries, and writing it after a change."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from reportgen.archive import bundles, layout
from reportgen.archive.entry import ArchiveEntry
from reportgen.archive.locking import TEMPORARY_PREFIX, write_lock
from reportgen.errors import InputError
from reportgen.files import refuse_links, replace_files


class CatalogueItem(msgspec.Struct):
    # The bundle's size tells that it has changed. Its time would not survive a checkout.
    bytes: int
    entry: ArchiveEntry


class _Catalogue(msgspec.Struct):
    format: int
    entries: list[CatalogueItem]


@dataclass
class ArchiveContents:
    """An archive as it was read, by id. Change `listed`, and `save` it."""

    folder: Path
    listed: dict[str, CatalogueItem] = field(default_factory=dict)
    # What is wrong with the bundles that cannot be used.
    damaged: dict[str, str] = field(default_factory=dict)
    files: dict[str, set[str]] = field(default_factory=dict)

    @property
    def entries(self) -> list[ArchiveEntry]:
        """The oldest first."""
        return sorted((one.entry for one in self.listed.values()), key=lambda entry: entry.order)

    def path(self, entry_id: str, ending: str = layout.BUNDLE) -> Path:
        return self.folder / layout.entry_path(entry_id, ending)


def has_valid_marker(folder: Path) -> bool:
    """Raises InputError for an archive of a newer format."""
    try:
        return layout.check_format((folder / layout.MARKER).read_bytes(), folder)
    except OSError:
        return False


def require_archive(folder: Path) -> None:
    if not layout.is_archive(folder):
        cause = "is no archive" if os.path.exists(folder) else "does not exist"  # noqa: PTH110
        raise InputError(f"{folder}: {cause}; `reportgen archive add` or `index` starts one")


def check_archive_location(folder: Path) -> None:
    """Refuse a place where writing an archive would overwrite something."""
    if os.path.exists(folder) and not os.path.isdir(folder):  # noqa: PTH110, PTH112
        raise InputError(f"{folder}: is a file; name the archive's folder first, then the inputs")
    refuse_links([folder / layout.RUNS, folder / layout.LOCK])
    names = (layout.INDEX, layout.STYLES, layout.BADGE, layout.CATALOGUE)
    # In this order, because another process may be starting the archive right now.
    taken = [name for name in names if os.path.lexists(folder / name)]
    if taken and not layout.is_archive(folder):
        raise InputError(f"{folder}: is no archive, and its {taken[0]} would be overwritten")


def read_catalogue(folder: Path) -> dict[str, CatalogueItem] | None:
    """Returns the catalogue by id, or None if it is missing or damaged, which only costs time."""
    try:
        catalogue = msgspec.json.decode((folder / layout.CATALOGUE).read_bytes(), type=_Catalogue)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
    return {one.entry.id: one for one in catalogue.entries}


def read(folder: Path, *, reopen: bool = False) -> ArchiveContents:
    """Opens only the bundles that the catalogue does not know, unless told to open all."""
    has_valid_marker(folder)
    known = read_catalogue(folder) or {}
    contents = ArchiveContents(folder, files=layout.entry_files(folder))
    with_bundle = (name for name, endings in contents.files.items() if layout.BUNDLE in endings)
    for entry_id in sorted({*known, *with_bundle}):
        path, listed = contents.path(entry_id), known.get(entry_id)
        try:
            size = path.stat().st_size
            if reopen or listed is None or listed.bytes != size:
                listed = CatalogueItem(size, bundles.read_entry(path))
            contents.listed[entry_id] = listed
        except layout.NewerFormatError:
            raise
        except InputError as error:
            contents.damaged[entry_id] = str(error)
        except OSError as error:
            cause = "is missing" if isinstance(error, FileNotFoundError) else error.strerror
            contents.damaged[entry_id] = f"{path}: {cause}"
    return contents


@contextmanager
def lock_and_read(folder: Path, *, reopen: bool = False) -> Iterator[ArchiveContents]:
    """Yields the archive's contents while holding its lock."""
    check_archive_location(folder)
    has_valid_marker(folder)
    with write_lock(folder):
        yield read(folder, reopen=reopen)


def write_files(files: Mapping[Path, bytes], first_remove: Iterable[Path] = ()) -> None:
    """Replaces them in their order. Call it in `lock_and_read`."""
    replace_files(
        files, temporary_prefix=TEMPORARY_PREFIX, first_remove=first_remove, sync_folders=True
    )


def _missing_pages(contents: ArchiveContents, coming: Mapping[Path, bytes]) -> dict[Path, bytes]:
    """Reads from the bundles those pages that a killed command did not write."""
    found = {}
    for entry in contents.entries:
        there = contents.files.get(entry.id, ())
        lost = [ending for ending in bundles.known_page_suffixes(entry) if ending not in there]
        try:
            wanted = [ending for ending in lost if contents.path(entry.id, ending) not in coming]
            for ending, page in bundles.read_pages(contents.path(entry.id), wanted).items():
                found[contents.path(entry.id, ending)] = page
        except InputError as error:
            contents.damaged[entry.id] = str(error)
            del contents.listed[entry.id]
    return found


def save(contents: ArchiveContents, files: Mapping[Path, bytes] | None = None) -> None:
    """Writes these files and all that derives from the entries. Call it in `lock_and_read`.

    A bundle comes before its pages, and the catalogue last: at every moment the bundles are
    whole, and the catalogue says nothing that they do not.
    """
    from reportgen.archive.site import render_site

    folder, files = contents.folder, files or {}
    marker = {} if has_valid_marker(folder) else {folder / layout.MARKER: layout.marker_content()}
    pages = _missing_pages(contents, files)
    site = render_site(contents.entries, len(contents.damaged))
    catalogue = _Catalogue(layout.FORMAT, [contents.listed[one.id] for one in contents.entries])
    derived = {**site, layout.CATALOGUE: msgspec.json.encode(catalogue) + b"\n"}
    rewrites = any(path.suffix == layout.BUNDLE and path.exists() for path in files)
    write_files(
        {**marker, **files, **pages, **{folder / name: one for name, one in derived.items()}},
        first_remove=[folder / layout.CATALOGUE] if rewrites else [],
    )
