"""Decoding text files, atomic writes, and checks that an output overwrites no other file."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from reportgen.errors import InputError, OutputError

# A file stands for what may not fit in memory. It is closed once it is written.
Content = bytes | IO[bytes]


def read_content(content: Content) -> bytes:
    if isinstance(content, bytes):
        return content
    with content:
        return content.read()


def decode_chunks(chunks: Iterable[bytes], errors: str = "replace") -> Iterator[str]:
    """A file's text: UTF-8, or UTF-16 after a byte-order mark. Bad bytes become U+FFFD."""
    import webencodings

    texts: Iterator[str] = webencodings.iter_decode(chunks, webencodings.UTF8, errors)[0]
    return texts


def _file_identity(path: Path) -> object:
    """Equal for two names of one file, whether it exists or not."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    taken = {_file_identity(path): "an input" for path in inputs}
    for path in outputs:
        if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
            raise InputError(f"{path}: is a folder; name the file to write")
        if is_stream(path):
            continue
        if clash := taken.get(_file_identity(path)):
            raise InputError(f"{path}: is also {clash}; choose another output path")
        taken[_file_identity(path)] = "another output"


def refuse_links(unnamed: Iterable[Path]) -> None:
    """For paths that the user did not name: whoever made a link there would choose the target."""
    for path in filter(os.path.islink, unnamed):
        raise InputError(
            f"{path}: is a symbolic link, and writing would change the file that it leads to; "
            "remove it, or name another output"
        )


def is_stream(path: Path) -> bool:
    """Whether it is a device or a pipe, such as /dev/stdout, which must not be replaced."""
    is_special = os.path.exists(path) and not os.path.isfile(path)  # noqa: PTH110, PTH113
    return is_special or path.as_posix().startswith(("/dev/std", "/dev/fd/"))


def write_atomically(path: Path, content: Content) -> None:
    """Afterwards the file holds either its old content or all of the new."""
    write_together({path: content})


def write_together(contents: Mapping[Path, Content]) -> None:
    """Writes a user's outputs, through links and into streams, all or none."""
    files = {}
    try:
        for path, content in contents.items():
            if is_stream(path):
                with path.open("ab") as stream:
                    _copy(content, stream)
            else:
                files[Path(os.path.realpath(path))] = content
        replace_files(files)
    except OSError as error:
        raise OutputError(f"cannot be written: {error.strerror}") from error


def replace_files(
    contents: Mapping[Path, Content],
    *,
    temporary_prefix: str = ".reportgen-",
    sync_folders: bool = False,
) -> None:
    """Writes all files to disk under temporary names, then renames them in their order.

    A failure leaves nothing behind, and raises OSError. A symbolic link is replaced, not followed.
    With `sync_folders`, the order also survives a power cut.
    """
    with ExitStack() as undo:
        staged = {
            path: _stage_file(path, content, temporary_prefix, undo)
            for path, content in contents.items()
        }
        for path, temporary in staged.items():
            temporary.replace(path)
            if sync_folders:
                _sync_folder(path.parent)
        undo.pop_all()


def _sync_folder(folder: Path) -> None:
    # Not every system can.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _stage_file(target: Path, content: Content, prefix: str, undo: ExitStack) -> Path:
    for folder in reversed(target.parents):
        if not folder.exists():
            undo.callback(_remove, folder)
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f"{prefix}{secrets.token_hex(8)}.tmp")
    undo.callback(_remove, temporary)
    with temporary.open("xb") as file:
        _copy(content, file)
        file.flush()
        os.fsync(file.fileno())
    if target.is_file() and not target.is_symlink():
        temporary.chmod(target.stat().st_mode)
    return temporary


def _copy(content: Content, target: IO[bytes]) -> None:
    if isinstance(content, bytes):
        target.write(content)
        return
    with content:
        shutil.copyfileobj(content, target)


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.rmdir() if path.is_dir() else path.unlink()
