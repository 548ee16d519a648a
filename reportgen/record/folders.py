"""Where a recording is written, and how it replaces an earlier one.

Nothing is touched that `record` did not write, and no symbolic link inside the folder is followed.
"""

import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from reportgen.errors import InputError, OutputError
from reportgen.readers.companions import RECORDED_DATA
from reportgen.readers.formats.recording.manifest import (
    FORMAT,
    LOGS,
    MANIFEST,
    RecordingManifest,
    read_manifest,
)
from reportgen.readers.source import Source
from reportgen.record.job import SCRATCH, STATUS_SCRIPT

# A new recording grows here while an earlier one stands. `build` passes over hidden folders.
STAGING = ".incomplete"
_REPLACED = ".replaced"
_PARTS = (MANIFEST, RECORDED_DATA)
_SERIES_FOLDER = re.compile(r"(?:(?:ranks|threads|run)-\d+(?:-|$))+")


def _is_recording(folder: Path) -> bool:
    """Whether it has a manifest or, if it was cut off, still has its scratch folder."""
    manifest, scratch = folder / MANIFEST, folder / RECORDED_DATA / SCRATCH
    if os.path.lexists(manifest):
        with suppress(OSError):
            if manifest.is_file() and not manifest.is_symlink():
                with manifest.open("rb") as file:
                    return f'"{FORMAT}"'.encode() in file.read(200)
        return False
    with suppress(OSError):
        is_own = (scratch / STATUS_SCRIPT).exists() or not any(scratch.iterdir())
        return is_own and not (scratch.is_symlink() or scratch.parent.is_symlink())
    return False


def _has_succeeded(folder: Path) -> bool:
    try:
        return not read_manifest(Source(folder / MANIFEST, MANIFEST)).failure
    except (InputError, OSError):
        return False


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


class OutputFolder:
    def __init__(self, path: Path, names: Sequence[PurePosixPath], *, overwrite: bool) -> None:
        """`names` are the folders of the coming executions: "." or some inside."""
        self._path, self._staging = path, path / STAGING
        entries = list(path.iterdir()) if path.is_dir() else []
        series = [
            one for one in entries if _SERIES_FOLDER.fullmatch(one.name) and not one.is_symlink()
        ]
        self._earlier = list(filter(_is_recording, [path, *series]))
        if self._earlier and not overwrite:
            raise InputError(f"{path}: holds a recording; choose another -o, or add --overwrite")
        if not self._earlier and (entries or (os.path.lexists(path) and not path.is_dir())):
            raise InputError(f"{path}: is not an empty folder; choose another -o")
        wanted = [path / name for name in names]
        in_the_way = [
            *(
                one
                for one in {*wanted, self._staging} - {path}
                if one.is_symlink() or (one.exists() and not one.is_dir())
            ),
            *(one / part for one in {*wanted} - {*self._earlier} for part in _PARTS),
        ]
        for one in filter(os.path.lexists, in_the_way):
            raise InputError(f"{one}: is in the way, and is no recording; choose another -o")

    def prepare(self) -> Path:
        """Returns the folder to record into."""
        if not self._earlier:
            return self._path
        try:
            if self._staging.exists():
                shutil.rmtree(self._staging)
        except OSError as error:
            raise OutputError(f"{self._staging}: cannot be removed: {error.strerror}") from error
        return self._staging

    def finish(self, names: Sequence[PurePosixPath], last: RecordingManifest) -> Path:
        """Returns the folder that holds the new recording. A failure never replaces a success."""
        if not self._earlier:
            return self._path
        if last.failure and (not last.profiles or any(map(_has_succeeded, self._earlier))):
            return self._staging
        replaced = self._staging / _REPLACED
        try:
            for number, folder in enumerate(self._earlier):
                _move_parts(folder, replaced / str(number))
            for name in names:
                _move_parts(self._staging / name, self._path / name)
        except OSError as error:
            raise OutputError(
                f"{error.filename}: cannot be moved: {error.strerror}. Nothing was deleted: what "
                f"is missing in {self._path} lies in {self._staging}"
            ) from error
        shutil.rmtree(self._staging, ignore_errors=True)
        for folder in {*self._earlier} - {self._path}:
            _remove_if_empty(folder)
        return self._path


def _move_parts(source: Path, target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    for part in _PARTS:
        if os.path.lexists(source / part):
            (source / part).rename(target / part)


def make_data_folder(data: Path) -> None:
    """Creates the data folder as private. A umask would also affect the program's files."""
    data.parent.mkdir(parents=True, exist_ok=True)
    data.mkdir(mode=0o700)
    (data / SCRATCH).mkdir()


def protect_raw_files(data: Path) -> None:
    """Makes the raw files private, so they stay so when copied out of the folder."""
    for parent, _, names in os.walk(data):
        for path in (Path(parent, name) for name in names):
            if not (path.is_symlink() or (path.parent == data and path.name in LOGS)):
                # Not every file system has modes.
                with suppress(OSError):
                    path.chmod(path.stat().st_mode & 0o700)
