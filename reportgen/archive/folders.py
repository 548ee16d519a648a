"""Where an archive's files lie. Names are relative to the archive, with slashes."""

import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from reportgen.archive import layout
from reportgen.archive.locking import TEMPORARY_PREFIX, write_lock
from reportgen.errors import InputError
from reportgen.files import Content, refuse_links, replace_files


class Folder(ABC):
    """Reading raises InputError, and writing OutputError, once it leaves `writing`."""

    # Whether a listing of all builds costs next to nothing.
    is_local: bool

    @abstractmethod
    def path(self, name: str = "") -> Path | str:
        """The file as the user would name it."""

    def __str__(self) -> str:
        return str(self.path())

    @abstractmethod
    def list_files(self, subfolder: str) -> Collection[str]:
        """The names in it, of which there are none if it does not exist."""

    @abstractmethod
    def measure(self, names: Iterable[str]) -> dict[str, int]:
        """The sizes of those that exist."""

    @abstractmethod
    def read_all(self, names: Iterable[str]) -> dict[str, bytes]:
        """The contents of those that exist."""

    def read(self, name: str) -> bytes | None:
        return self.read_all([name]).get(name)

    @abstractmethod
    def on_disk(self, name: str) -> AbstractContextManager[Path]:
        """The file, or a copy of it."""

    @abstractmethod
    def check_writable(self) -> None:
        """Refuses a place where writing would change other files than the archive's."""

    @abstractmethod
    def writing(self) -> AbstractContextManager[None]:
        """Keeps other writers out where that can be done. Nothing may be lost where it cannot."""

    @abstractmethod
    def write(self, files: Mapping[str, Content]) -> None:
        """Each file appears whole, and they appear in their order."""

    @abstractmethod
    def remove(self, names: Iterable[str]) -> None:
        """Files that are gone already are no error."""


class LocalFolder(Folder):
    is_local = True

    def __init__(self, root: Path) -> None:
        self._root = root

    def path(self, name: str = "") -> Path:
        return self._root / name

    @contextmanager
    def _reading(self, name: str) -> Iterator[Path]:
        try:
            with suppress(FileNotFoundError, NotADirectoryError):
                yield self.path(name)
        except OSError as error:
            raise InputError(f"{self.path(name)}: cannot be read: {error.strerror}") from error

    def list_files(self, subfolder: str) -> Collection[str]:
        with self._reading(subfolder) as path:
            return set(os.listdir(path))  # noqa: PTH208 - there may be many thousands
        return ()

    def measure(self, names: Iterable[str]) -> dict[str, int]:
        sizes = {}
        for name in names:
            with self._reading(name) as path:
                sizes[name] = path.stat().st_size
        return sizes

    def read_all(self, names: Iterable[str]) -> dict[str, bytes]:
        contents = {}
        for name in names:
            with self._reading(name) as path:
                contents[name] = path.read_bytes()
        return contents

    @contextmanager
    def on_disk(self, name: str) -> Iterator[Path]:
        if not self.measure([name]):
            raise InputError(f"{self.path(name)}: is missing")
        yield self.path(name)

    def check_writable(self) -> None:
        if os.path.exists(self._root) and not os.path.isdir(self._root):  # noqa: PTH110, PTH112
            raise InputError(f"{self}: is a file; name the archive's folder first, then the inputs")
        refuse_links(map(self.path, (layout.RUNS, layout.LEDGER, layout.ASSETS, layout.LOCK)))

    def writing(self) -> AbstractContextManager[None]:
        return write_lock(self._root)

    def write(self, files: Mapping[str, Content]) -> None:
        # All are on disk before the first appears, so a full disk changes nothing.
        paths = {self.path(name): content for name, content in files.items()}
        replace_files(paths, temporary_prefix=TEMPORARY_PREFIX, sync_folders=True)

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            self.path(name).unlink(missing_ok=True)
