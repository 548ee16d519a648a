"""Making room for a recording, without touching what `record` did not write."""

import re
import shutil
from contextlib import suppress
from pathlib import Path

from reportgen.errors import InputError
from reportgen.readers.companions import RECORDED_DATA
from reportgen.readers.recording.manifest import FORMAT, MANIFEST
from reportgen.record.job import SCRATCH

_OF_A_SERIES = re.compile(r"(?:(?:ranks|threads|run)-\d+(?:-|$))+")


def _is_recording(folder: Path) -> bool:
    """One that was cut off has no manifest, and still has its scripts."""
    with suppress(OSError), (folder / MANIFEST).open("rb") as file:
        return f'"{FORMAT}"'.encode() in file.read(200)
    return (folder / RECORDED_DATA / SCRATCH).is_dir()


def make_room(folder: Path, wanted: list[Path], *, overwrite: bool) -> None:
    """`wanted` are the folders of the coming executions: `folder` itself, or some inside."""
    entries = list(folder.iterdir()) if folder.is_dir() else []
    series = [one for one in entries if _OF_A_SERIES.fullmatch(one.name) and not one.is_symlink()]
    earlier = list(filter(_is_recording, [folder, *series]))
    if earlier and not overwrite:
        raise InputError(f"{folder}: holds a recording; choose another -o, or add --overwrite")
    if not earlier and (entries or (folder.exists() and not folder.is_dir())):
        raise InputError(f"{folder}: is not an empty folder; choose another -o")
    for path in (
        one / name for one in {*wanted} - {*earlier} for name in (MANIFEST, RECORDED_DATA)
    ):
        if path.exists():
            raise InputError(f"{path}: is in the way, and is no recording; choose another -o")
    for one in earlier:
        shutil.rmtree(one / RECORDED_DATA, ignore_errors=True)
        (one / MANIFEST).unlink(missing_ok=True)
        if one != folder and not any(one.iterdir()):
            one.rmdir()
