"""Rebuilding, checking and pruning an archive, and changing an entry's status."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec import structs

from reportgen.analysis.checks import Outcome
from reportgen.archive import bundles, history, layout, store
from reportgen.archive.entry import Entry, Status
from reportgen.archive.writing import replace_files
from reportgen.errors import InputError
from reportgen.readers.bundle import verify as verify_bundle

BY_HAND = "marked as failed"
_MEND = "`reportgen archive index` mends that"


def overruled(outcome: Outcome | None, status: Status) -> Outcome | None:
    """The outcome of a build whose status the user has set."""
    has_failed = outcome in ("failed", "invalid")
    return outcome if has_failed == (status == "failed") else status


def revise(
    contents: store.Contents,
    entries: Sequence[Entry],
    *,
    status: Status | None = None,
    accepted: bool | None = None,
) -> list[Entry]:
    """Rewrite the bundles that this changes, and save. Call it while `store.changing`.

    A damaged build stays as it is.
    """
    files = {}
    for entry in (entry for entry in entries if not entry.damaged):
        wanted: dict[str, Any] = {"status": status, "accepted": accepted}
        if status:
            wanted |= {"outcome": overruled(entry.outcome, status), "other_work": False}
        if status == "failed":
            wanted |= {"accepted": False, "reasons": entry.reasons or [BY_HAND]}
        changes = {
            key: new for key, new in wanted.items() if new not in (None, getattr(entry, key))
        }
        if changes:
            path = contents.path(entry.id)
            files[path] = bundles.revised(path, changes)
            changed = structs.replace(entry, **changes)
            contents.listed[entry.id] = store.Listed(len(files[path]), changed)
    revised = [contents.listed[entry.id].entry for entry in entries]
    store.save(contents, files)
    return revised


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None


def _wrong_pages(contents: store.Contents, entry: Entry) -> dict[Path, bytes]:
    """What the pages that are missing or changed should hold. Raises InputError for damage."""
    verify_bundle(bundle := contents.path(entry.id))
    pages = bundles.read_pages(bundle, bundles.pages_of(entry))
    by_path = {contents.path(entry.id, ending): page for ending, page in pages.items()}
    return {path: page for path, page in by_path.items() if _content(path) != page}


def rebuild(folder: Path) -> store.Contents:
    """Make every other file again from the bundles. Starts an empty archive if there is none."""
    with store.changing(folder, reopen=True) as contents:
        for entry in contents.entries:
            try:
                replace_files(_wrong_pages(contents, entry))
                contents.files[entry.id] |= {*entry.pages}
            except InputError as error:
                contents.damaged[entry.id] = str(error)
                del contents.listed[entry.id]
        store.save(contents)
    return contents


@dataclass(frozen=True)
class Verified:
    sound: int
    damage: list[str]
    # What a killed command left for the next one to finish. Nothing is lost.
    unfinished: list[str]


def _lesser_damage(contents: store.Contents, has_catalogue: bool) -> Iterator[str]:
    folder = contents.folder
    if not store.has_sound_marker(folder):
        yield f"{folder / layout.MARKER}: is missing or damaged; {_MEND}"
    if not has_catalogue and (folder / layout.CATALOGUE).exists():
        yield f"{folder / layout.CATALOGUE}: is damaged; {_MEND}"
    for name, end in ((layout.INDEX, b"</html>"), (layout.BADGE, b"</svg>")):
        if has_catalogue and not (_content(folder / name) or b"").rstrip().endswith(end):
            yield f"{folder / name}: is missing or cut off; {_MEND}"
    for entry_id, endings in contents.files.items():
        if layout.BUNDLE not in endings and entry_id not in contents.damaged:
            yield f"{contents.path(entry_id)}: is missing, and only its report is left"


def verify(folder: Path) -> Verified:
    """Read everything and change nothing."""
    store.require_archive(folder)
    catalogue, contents = store.read_catalogue(folder), store.read(folder, reopen=True)
    damage, unfinished, sound = list(contents.damaged.values()), [], 0
    for entry in contents.entries:
        try:
            wrong = _wrong_pages(contents, entry)
        except InputError as error:
            damage.append(str(error))
            continue
        sound += 1
        listed = (catalogue or {}).get(entry.id)
        if catalogue is not None and listed is None:
            unfinished.append(f"{contents.path(entry.id)}: is not in the index yet; {_MEND}")
        elif listed and listed.entry != entry:
            damage.append(f"{folder / layout.CATALOGUE}: is wrong about {entry.id}; {_MEND}")
        for path in wrong:
            if listed or path.exists():
                cause = "differs from the copy in its bundle" if path.exists() else "is missing"
                damage.append(f"{path}: {cause}; {_MEND}")
    if catalogue is None and not (folder / layout.CATALOGUE).exists():
        unfinished.append(f"{folder / layout.CATALOGUE}: is missing; {_MEND}")
    return Verified(sound, [*damage, *_lesser_damage(contents, catalogue is not None)], unfinished)


def prunable(
    entries: Sequence[Entry], keep: int | None, before: datetime | None, last: int
) -> tuple[list[Entry], list[Entry]]:
    """Those beyond both limits that may go, and those that a baseline of `last` builds needs."""
    # Damaged builds are in no trend, and count as one.
    recent = {entry.id for entry in [one for one in entries if one.damaged][::-1][: keep or 0]}
    needed = set()
    for series in history.all_series(entries):
        for builds in series.branches.values():
            recent |= {build.entry.id for build in builds[::-1][: keep or 0]}
            if last:
                counting = history.since_accepted(builds)
                start = [build for build in counting[:1] if build.entry.accepted]
                kept = (*start, *history.newest(counting, last), builds[-1])
                needed |= {build.entry.id for build in kept}
    old = [one for one in entries if one.id not in recent and (not before or one.date < before)]
    return [one for one in old if one.id not in needed], [one for one in old if one.id in needed]


def files_of(contents: store.Contents, entry: Entry) -> list[Path]:
    """The bundle last, so that no page is ever left without it."""
    there = contents.files.get(entry.id, ())
    endings = (*bundles.pages_of(entry), layout.BUNDLE)
    return [contents.path(entry.id, ending) for ending in endings if ending in there]


def delete(contents: store.Contents, entries: Collection[Entry]) -> None:
    """Call it while `store.changing`. It frees space before it needs any."""
    (contents.folder / layout.CATALOGUE).unlink(missing_ok=True)
    for entry in entries:
        for path in files_of(contents, entry):
            path.unlink(missing_ok=True)
        del contents.listed[entry.id]
    store.save(contents)
