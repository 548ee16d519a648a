"""Rebuilding, checking and pruning an archive, and changing an entry's status."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec import structs

from reportgen.analysis.core.checks import Outcome
from reportgen.archive import bundles, history, layout, store
from reportgen.archive.entry import ArchiveEntry, BuildStatus
from reportgen.errors import InputError
from reportgen.readers.formats.bundle import verify as verify_bundle

MANUAL_FAILURE_REASON = "marked as failed"
_REPAIR_HINT = "`reportgen archive index` mends that"


def override_outcome(outcome: Outcome | None, status: BuildStatus) -> Outcome | None:
    """The outcome of a build whose status the user has set."""
    has_failed = outcome in ("failed", "invalid")
    return outcome if has_failed == (status == "failed") else status


def update_entries(
    contents: store.ArchiveContents,
    entries: Sequence[ArchiveEntry],
    *,
    status: BuildStatus | None = None,
    accepted: bool | None = None,
) -> list[ArchiveEntry]:
    """Rewrites the bundles that this changes, and saves. Call it in `store.lock_and_read`.

    A damaged build stays as it is.
    """
    files = {}
    for entry in (entry for entry in entries if not entry.damaged):
        wanted: dict[str, Any] = {"status": status, "accepted": accepted}
        if status:
            wanted |= {"outcome": override_outcome(entry.outcome, status), "other_work": False}
        if status == "failed":
            wanted |= {"accepted": False, "reasons": entry.reasons or [MANUAL_FAILURE_REASON]}
        changes = {
            key: new for key, new in wanted.items() if new not in (None, getattr(entry, key))
        }
        if changes:
            path = contents.path(entry.id)
            files[path] = bundles.with_entry_changes(path, changes)
            changed = structs.replace(entry, **changes)
            contents.listed[entry.id] = store.CatalogueItem(len(files[path]), changed)
    revised = [contents.listed[entry.id].entry for entry in entries]
    store.save(contents, files)
    return revised


def _read_if_present(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None


def _pages_to_restore(contents: store.ArchiveContents, entry: ArchiveEntry) -> dict[Path, bytes]:
    """What the pages that are missing or changed should hold. Raises InputError for damage."""
    verify_bundle(bundle := contents.path(entry.id))
    pages = bundles.read_pages(bundle, bundles.known_page_suffixes(entry))
    by_path = {contents.path(entry.id, ending): page for ending, page in pages.items()}
    return {path: page for path, page in by_path.items() if _read_if_present(path) != page}


def rebuild(folder: Path) -> store.ArchiveContents:
    """Make every other file again from the bundles. Starts an empty archive if there is none."""
    with store.lock_and_read(folder, reopen=True) as contents:
        for entry in contents.entries:
            try:
                store.write_files(_pages_to_restore(contents, entry))
                contents.files[entry.id] |= {*entry.pages}
            except InputError as error:
                contents.damaged[entry.id] = str(error)
                del contents.listed[entry.id]
        store.save(contents)
    return contents


@dataclass(frozen=True)
class VerifyResult:
    sound: int
    damage: list[str]
    # What a killed command left for the next one to finish. Nothing is lost.
    unfinished: list[str]


def _non_bundle_damage(contents: store.ArchiveContents, has_catalogue: bool) -> Iterator[str]:
    folder = contents.folder
    if not store.has_valid_marker(folder):
        yield f"{folder / layout.MARKER}: is missing or damaged; {_REPAIR_HINT}"
    if not has_catalogue and (folder / layout.CATALOGUE).exists():
        yield f"{folder / layout.CATALOGUE}: is damaged; {_REPAIR_HINT}"
    for name, end in ((layout.INDEX, b"</html>"), (layout.BADGE, b"</svg>")):
        if has_catalogue and not (_read_if_present(folder / name) or b"").rstrip().endswith(end):
            yield f"{folder / name}: is missing or cut off; {_REPAIR_HINT}"
    for entry_id, endings in contents.files.items():
        if layout.BUNDLE not in endings and entry_id not in contents.damaged:
            yield f"{contents.path(entry_id)}: is missing, and only its report is left"


def verify(folder: Path) -> VerifyResult:
    """Read everything and change nothing."""
    store.require_archive(folder)
    catalogue, contents = store.read_catalogue(folder), store.read(folder, reopen=True)
    damage, unfinished, sound = list(contents.damaged.values()), [], 0
    for entry in contents.entries:
        try:
            wrong = _pages_to_restore(contents, entry)
        except InputError as error:
            damage.append(str(error))
            continue
        sound += 1
        listed = (catalogue or {}).get(entry.id)
        if catalogue is not None and listed is None:
            unfinished.append(f"{contents.path(entry.id)}: is not in the index yet; {_REPAIR_HINT}")
        elif listed and listed.entry != entry:
            damage.append(f"{folder / layout.CATALOGUE}: is wrong about {entry.id}; {_REPAIR_HINT}")
        for path in wrong:
            if listed or path.exists():
                cause = "differs from the copy in its bundle" if path.exists() else "is missing"
                damage.append(f"{path}: {cause}; {_REPAIR_HINT}")
    if catalogue is None and not (folder / layout.CATALOGUE).exists():
        unfinished.append(f"{folder / layout.CATALOGUE}: is missing; {_REPAIR_HINT}")
    return VerifyResult(
        sound, [*damage, *_non_bundle_damage(contents, catalogue is not None)], unfinished
    )


def select_for_pruning(
    entries: Sequence[ArchiveEntry], keep: int | None, before: datetime | None, last: int
) -> tuple[list[ArchiveEntry], list[ArchiveEntry]]:
    """Splits the entries beyond both limits: deletable, and needed by a baseline of `last`."""
    # Damaged builds are in no trend, and count as one.
    recent = {entry.id for entry in [one for one in entries if one.damaged][::-1][: keep or 0]}
    needed = set()
    for series in history.group_into_series(entries):
        for builds in series.branches.values():
            recent |= {build.entry.id for build in builds[::-1][: keep or 0]}
            if last:
                counting = history.builds_since_accepted(builds)
                start = [build for build in counting[:1] if build.entry.accepted]
                kept = (*start, *history.newest_builds(counting, last), builds[-1])
                needed |= {build.entry.id for build in kept}
    old = [one for one in entries if one.id not in recent and (not before or one.date < before)]
    return [one for one in old if one.id not in needed], [one for one in old if one.id in needed]


def existing_entry_files(contents: store.ArchiveContents, entry: ArchiveEntry) -> list[Path]:
    """Lists the entry's files with the bundle last, so that deletion orphans no page."""
    there = contents.files.get(entry.id, ())
    endings = (*bundles.known_page_suffixes(entry), layout.BUNDLE)
    return [contents.path(entry.id, ending) for ending in endings if ending in there]


def delete(contents: store.ArchiveContents, entries: Collection[ArchiveEntry]) -> None:
    """Deletes entries, freeing space before it needs any. Call it in `store.lock_and_read`."""
    (contents.folder / layout.CATALOGUE).unlink(missing_ok=True)
    for entry in entries:
        for path in existing_entry_files(contents, entry):
            path.unlink(missing_ok=True)
        del contents.listed[entry.id]
    store.save(contents)
