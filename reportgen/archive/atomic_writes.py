"""Changing several files so that other writers, a kill and a full disk lose nothing."""

import errno
import os
import re
import secrets
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from reportgen.archive.layout import LOCK, RUNS
from reportgen.errors import OutputError

_TEMPORARY_NAME = re.compile(r"\.archive-[0-9a-f]{16}\.tmp")
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
# Where nothing can be locked, a younger file may be another writer's.
_ABANDONED_S = 24 * 3600


def _acquire_lock(descriptor: int) -> bool:
    """Wait for the lock, which ends with its process. False if the file system has none."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_LOCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX)
    except OSError as error:
        if error.errno == errno.EDEADLK:
            # Windows gives up after ten seconds.
            return _acquire_lock(descriptor)
        if error.errno in _NO_LOCKS:
            return False
        raise
    return True


def _remove_abandoned(folder: Path, age_s: float) -> None:
    for path in (*folder.iterdir(), *(folder / RUNS).iterdir()):
        with suppress(FileNotFoundError):
            if _TEMPORARY_NAME.fullmatch(path.name) and time.time() - path.stat().st_mtime >= age_s:
                path.unlink()


@contextmanager
def write_lock(folder: Path) -> Iterator[None]:
    """Holds the archive's lock. Any failure to write meanwhile becomes an OutputError."""
    try:
        (folder / RUNS).mkdir(parents=True, exist_ok=True)
        with (folder / LOCK).open("ab") as lock:
            _remove_abandoned(
                folder, float("-inf") if _acquire_lock(lock.fileno()) else _ABANDONED_S
            )
            yield
    except OSError as error:
        raise OutputError(f"{folder}: cannot be written: {error.strerror}") from error


def _fsync_folder(folder: Path) -> None:
    """Make a new name survive a power cut, where the system can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def replace_files(contents: Mapping[Path, bytes], *, first_remove: Iterable[Path] = ()) -> None:
    """Writes all files to disk under temporary names, then renames them in their order."""
    staged = {path: path.with_name(f".archive-{secrets.token_hex(8)}.tmp") for path in contents}
    try:
        for path, temporary in staged.items():
            with temporary.open("xb") as file:
                file.write(contents[path])
                file.flush()
                os.fsync(file.fileno())
        for path in first_remove:
            path.unlink(missing_ok=True)
        for path, temporary in staged.items():
            temporary.replace(path)
            _fsync_folder(path.parent)
    finally:
        for temporary in staged.values():
            temporary.unlink(missing_ok=True)
