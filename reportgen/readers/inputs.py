"""From what the user named (files, folders, globs, standard input) to a list of files."""

import glob
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

from reportgen.readers.source import CHUNK_BYTES, write_copy
from reportgen.units import natural_order

STANDARD_INPUT = "-"
# Such a file belongs to the run beside it, and is no input of its own.
FIGURES_SUFFIX = ".figures.json"
_OWN_PAGE, _OWN_PAGE_BYTES = b'<meta name="generator" content="reportgen ', 1000


@dataclass(frozen=True)
class InputFile:
    path: Path
    # The name as the user would write it.
    label: str
    # A file that was only found in a folder may be anything, and is skipped if it is no profile.
    named: bool
    # A copy of standard input or of a pipe.
    is_stream: bool = False
    # The folder that the user named, or in which the glob starts. None for a file's own name.
    root: Path | None = None

    @property
    def is_linked_away(self) -> bool:
        """Whether a link that the user did not name leads out of `root`, or to a hidden file."""
        if self.root is None:
            return False
        root, real = (Path(os.path.realpath(path)) for path in (self.root, self.path))
        if real == root / self.path.relative_to(self.root):
            return False
        return not real.is_relative_to(root) or any(
            part.startswith(".") for part in real.relative_to(root).parts
        )


@dataclass(frozen=True)
class Input:
    argument: str
    files: list[InputFile]
    # Why it has no files.
    problem: str | None = None


def expand_inputs(arguments: Iterable[str], scratch: Path) -> Iterator[Input]:
    """The files behind each argument. Streams are copied into `scratch`, to be read twice."""
    for number, argument in enumerate(arguments):
        try:
            files = _input_files(argument, scratch / str(number))
        except OSError as error:
            yield Input(argument, [], f"cannot be read: {error.strerror}")
            continue
        if files:
            yield Input(argument, files)
        elif Path(argument).is_dir():
            yield Input(argument, [], "the folder holds no files")
        else:
            cause = "no file matches" if glob.has_magic(argument) else "no such file or folder"
            yield Input(argument, [], cause)


def _input_files(argument: str, spool: Path) -> list[InputFile]:
    path = Path(argument)
    if argument == STANDARD_INPUT:
        if sys.stdin is None or sys.stdin.isatty():
            raise OSError(0, "nothing is piped to standard input")
        return [_spool_stream(sys.stdin.buffer, spool, "stdin")]
    if not argument:
        return []
    if path.is_dir():
        return [InputFile(file, str(file), named=False, root=path) for file in _walk(path)]
    if path.is_file():
        return [InputFile(path, argument, named=True)]
    if path.exists():
        with path.open("rb") as pipe:
            return [_spool_stream(pipe, spool, argument)]
    matches = sorted(glob.glob(argument, recursive=True), key=natural_order)  # noqa: PTH207
    matches = [match for match in matches if not match.endswith(FIGURES_SUFFIX)]
    found = [match for match in matches if Path(match).is_file() or Path(match).is_dir()]
    root = Path(*takewhile(lambda part: not glob.has_magic(part), path.parts))
    return [replace(file, root=root) for match in found for file in _input_files(match, spool)]


def _is_reportgen_file(entry: os.DirEntry[str]) -> bool:
    """Whether it is a run's figures, or a report that was written beside its inputs."""
    if not entry.name.endswith(".html"):
        return entry.name.endswith(FIGURES_SUFFIX)
    with Path(entry).open("rb") as file:
        return _OWN_PAGE in file.read(_OWN_PAGE_BYTES)


def _walk(folder: Path) -> list[Path]:
    """Regular files below a folder, without hidden ones."""
    found, pending = [], [folder]
    while pending:
        parent = pending.pop()
        with suppress(OSError), os.scandir(parent) as entries:
            for entry in entries:
                if entry.name.startswith("."):
                    continue
                with suppress(OSError):
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(parent / entry.name)
                    elif entry.is_file() and not _is_reportgen_file(entry):
                        found.append(parent / entry.name)
    return sorted(found, key=natural_order)


class RealPaths(dict[str, str]):
    """Each file's name without links. A folder is resolved once, however many files it holds."""

    def __missing__(self, path: str) -> str:
        folder, name = os.path.split(path)
        is_plain = name not in ("", ".", "..") and not os.path.islink(path)  # noqa: PTH114
        real = os.path.join(self[folder], name) if is_plain else os.path.realpath(path)  # noqa: PTH118
        self[path] = real
        return real

    def of(self, path: Path) -> str:
        return self[str(path)]


def _spool_stream(stream: BinaryIO, spool: Path, label: str) -> InputFile:
    write_copy(iter(lambda: stream.read(CHUNK_BYTES), b""), spool, label)
    return InputFile(spool, label, named=True, is_stream=True)
