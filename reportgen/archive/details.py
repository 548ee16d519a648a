"""A build's files: making them from its reports, checking them, and making them again."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from reportgen import api
from reportgen.analysis.core.style import Style
from reportgen.analysis.report import Report
from reportgen.archive import bundles, layout, pages, store
from reportgen.archive.banner import render_banner
from reportgen.archive.entry import ArchiveEntry
from reportgen.archive.folders import Folder
from reportgen.archive.ledger import Details
from reportgen.errors import InputError, OutputError
from reportgen.files import Content, replace_files
from reportgen.readers.formats.bundle import verify
from reportgen.render.bundle import bundle_file


@dataclass
class BuildFiles:
    """What to write for a build: its bundle, pages by their endings and assets by their names."""

    files: dict[str, bytes] = field(default_factory=dict)
    bundle: Content | None = None
    assets: dict[str, bytes] = field(default_factory=dict)
    # The pages that it will then have, each with the names of its assets.
    pages: dict[str, set[str]] = field(default_factory=dict)

    def put_page(self, entry: ArchiveEntry, ending: str, whole: bytes) -> None:
        page = pages.SharedPage(whole)
        if ending != layout.PDF:
            # Both sides of a comparison have reports of their own, which need no script.
            page = pages.share_assets(whole, pages.MAX_PLAIN_LENGTH * (ending == layout.HTML))
            page.content = pages.with_banner(
                page.content, render_banner(entry, ending, entry.pages)
            )
        self.files[ending], self.pages[ending] = page.content, set(page.assets)
        self.assets |= page.assets

    def details(self, revision: int) -> Details:
        endings = [ending for ending in layout.PAGES if ending in self.pages]
        return Details(revision, endings, sorted(set().union(*self.pages.values())))

    def to_write(self, entry_id: str) -> dict[str, Content]:
        """By their paths. The bundle is last, since it makes the build known."""
        files: dict[str, Content] = {f"{layout.ASSETS}/{n}": one for n, one in self.assets.items()}
        for ending in filter(self.files.__contains__, layout.PAGES):
            files[layout.entry_path(entry_id, ending)] = self.files[ending]
        if self.bundle is not None:
            files[layout.entry_path(entry_id, layout.BUNDLE)] = self.bundle
        return files

    def without_present_assets(self, folder: Folder) -> "BuildFiles":
        sizes = folder.measure(f"{layout.ASSETS}/{name}" for name in self.assets)
        absent = {
            name: content
            for name, content in self.assets.items()
            if sizes.get(f"{layout.ASSETS}/{name}") != len(content)
        }
        return replace(self, assets=absent)


def render_files(
    report: Report, entry: ArchiveEntry, comparison: Report | None, options: Mapping[str, Any]
) -> BuildFiles:
    """`options` are those of `reportgen.write`."""
    made = BuildFiles()
    try:
        with TemporaryDirectory(prefix="reportgen-") as scratch:
            paths = {ending: Path(scratch, entry.id + ending) for ending in entry.pages}
            bundle, tables = Path(scratch, "bundle.zip"), Path(scratch, "report.json")
            html, pdf = paths[layout.HTML], paths.get(layout.PDF)
            api.write(report, html=html, pdf=pdf, json=tables, **options)
            if comparison:
                api.write(comparison, html=paths[layout.COMPARISON], **options)
            for ending, path in paths.items():
                made.put_page(entry, ending, path.read_bytes())
            replace_files(
                {bundle: bundle_file(report, bundles.NO_REPORT, None, tables.read_bytes())}
            )
            made.bundle = bundles.for_archive(bundle, entry)
    except (OSError, OutputError) as error:
        raise OutputError(f"nothing was added, as the report could not be made: {error}") from error
    return made


def render_again(bundle: Path, entry: ArchiveEntry, ending: str) -> bytes:
    """The build's report as this release makes it, in HTML or as a PDF."""
    report = api.analyse(api.load(bundle), style=Style(accent=entry.accent, footer=entry.footer))
    with TemporaryDirectory(prefix="reportgen-") as scratch:
        path = Path(scratch, f"report{ending}")
        api.write(report, pdf=path) if ending == layout.PDF else api.write(report, html=path)
        return path.read_bytes()


class FileChecker:
    """Reads builds' files, and the assets once for all of them."""

    def __init__(self, contents: store.ArchiveContents) -> None:
        self._contents, self._folder = contents, contents.folder

    @cached_property
    def _sound_assets(self) -> set[str]:
        names = (f"{layout.ASSETS}/{name}" for name in self._folder.list_files(layout.ASSETS))
        return {
            own
            for name, content in self._folder.read_all(names).items()
            if (own := Path(name).name) == layout.name_by_content(content, Path(name).suffix)
        }

    def _read_pages(self, entry: ArchiveEntry) -> dict[str, bytes | None]:
        names = {ending: layout.entry_path(entry.id, ending) for ending in entry.pages}
        found = self._folder.read_all(names.values())
        return {ending: found.get(name) for ending, name in names.items()}

    def _page_damage(self, ending: str, content: bytes | None, copy: bytes | None) -> str | None:
        if content is None:
            return "is missing"
        if not pages.is_sealed(content):
            if copy is not None:
                return None if content == copy else "differs from the copy in its bundle"
            return None if ending == layout.PDF and b"%%EOF" in content[-8:] else "is cut off"
        try:
            pages.unseal(content)
        except pages.DamagedPageError as error:
            return str(error)
        return None

    def find_damage(self, entry: ArchiveEntry) -> list[str]:
        """What is wrong with its pages. Raises InputError if the bundle is damaged."""
        with self._folder.on_disk(layout.entry_path(entry.id, layout.BUNDLE)) as bundle:
            verify(bundle)
            bundles.read_entry(bundle)
            copies = bundles.read_pages(bundle)
        found = []
        for ending, content in self._read_pages(entry).items():
            if cause := self._page_damage(ending, content, copies.get(ending)):
                found.append(f"{self._contents.path(entry.id, ending)}: {cause}")
            elif content and ending != layout.PDF:
                found += [
                    f"{self._folder.path(f'{layout.ASSETS}/{name}')}: is missing or damaged"
                    for name in sorted(pages.asset_names(content) - self._sound_assets)
                ]
        return found

    def restore(self, entry: ArchiveEntry) -> BuildFiles:
        """What gives the build sound files of this format. Raises InputError for its bundle.

        A report that is lost is made again from the runs. A comparison cannot be.
        """
        made = BuildFiles()
        with self._folder.on_disk(layout.entry_path(entry.id, layout.BUNDLE)) as bundle:
            verify(bundle)
            copies = bundles.read_pages(bundle)
            for ending, content in (stored := self._read_pages(entry)).items():
                if copy := copies.get(ending):
                    made.put_page(entry, ending, copy)
                elif content and not self._page_damage(ending, content, None):
                    made.pages[ending] = (
                        set() if ending == layout.PDF else pages.asset_names(content)
                    )
                    if made.pages[ending] - self._sound_assets and ending == layout.HTML:
                        self._restore_assets(made, entry, render_again(bundle, entry, ending))
                elif ending != layout.COMPARISON:
                    made.put_page(entry, ending, render_again(bundle, entry, ending))
                if content == made.files.get(ending):
                    made.files.pop(ending, None)
            report = made.files.get(layout.HTML) or stored.get(layout.HTML)
            if report and made.pages.keys() != stored.keys():
                banner = render_banner(entry, layout.HTML, made.pages)
                made.files[layout.HTML] = pages.with_banner(report, banner)
            if copies:
                made.bundle = bundles.for_archive(bundle, entry)
        made.assets = {n: one for n, one in made.assets.items() if n not in self._sound_assets}
        self._sound_assets.update(made.assets)
        return made

    def _restore_assets(self, made: BuildFiles, entry: ArchiveEntry, whole: bytes) -> None:
        """Keeps the page if this release has its assets, and otherwise replaces it."""
        assets = pages.share_assets(whole).assets
        if made.pages[layout.HTML] <= self._sound_assets.union(assets):
            made.assets |= assets
        else:
            made.put_page(entry, layout.HTML, whole)

    def is_intact(self, entry: ArchiveEntry) -> bool:
        try:
            return not entry.has_details or not self.find_damage(entry)
        except layout.NewerFormatError:
            raise
        except InputError:
            return False
