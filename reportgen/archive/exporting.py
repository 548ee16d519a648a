"""A build's report or bundle as one file that needs nothing of the archive."""

from pathlib import Path

from reportgen.archive import bundles, layout, pages, store
from reportgen.archive.details import render_again
from reportgen.archive.entry import ArchiveEntry
from reportgen.errors import InputError
from reportgen.files import Content
from reportgen.readers.formats.bundle import verify


def _read_page(contents: store.ArchiveContents, entry: ArchiveEntry, ending: str) -> bytes:
    folder, path = contents.folder, contents.path(entry.id, ending)
    if (page := folder.read(layout.entry_path(entry.id, ending))) is None:
        raise InputError(f"{path}: is missing")
    if ending == layout.PDF or (
        contents.details(entry.id).unconverted and not pages.is_sealed(page)
    ):
        return page
    found = folder.read_all(f"{layout.ASSETS}/{name}" for name in pages.asset_names(page))
    try:
        return pages.inline_assets(page, {Path(name).name: one for name, one in found.items()})
    except pages.DamagedPageError as error:
        raise InputError(f"{path}: {error}") from error


def export(contents: store.ArchiveContents, entry: ArchiveEntry, ending: str) -> Content:
    """The file of that ending. A PDF that was not stored is made from the build's runs."""
    if not entry.has_details:
        raise InputError(
            f"{entry.title}: the archive holds only its trend points, as it was imported or thinned"
        )
    if ending in entry.pages:
        return _read_page(contents, entry, ending)
    if ending == layout.COMPARISON:
        raise InputError(f"{entry.title}: has no comparison; it passed, or had no baseline")
    with contents.folder.on_disk(layout.entry_path(entry.id, layout.BUNDLE)) as bundle:
        if ending == layout.PDF:
            return render_again(bundle, entry, ending)
        verify(bundle)
        members = {
            bundles.PAGE_MEMBERS[end]: _read_page(contents, entry, end) for end in entry.pages
        }
        return bundles.with_members(bundle, {**members})
