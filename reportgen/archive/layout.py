"""The names of an archive's files, and the version of its format."""

import glob
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

from reportgen.errors import InputError

FORMAT = 1
MARKER, LOCK, RUNS = "reportgen-archive.json", ".lock", "runs"
INDEX, STYLES, BADGE, CATALOGUE = "index.html", "index.css", "badge.svg", "index.json"
# The ends of an entry's files, after its id.
BUNDLE, HTML, PDF, COMPARISON = ".zip", ".html", ".pdf", ".compare.html"
PAGES = (HTML, PDF, COMPARISON)
ID_LENGTH = 16
ID_PATTERN = f"[0-9a-f]{{{ID_LENGTH}}}"
_ENTRY_FILE = re.compile(rf"({ID_PATTERN})({'|'.join(map(re.escape, (BUNDLE, *PAGES)))})")


def entry_path(entry_id: str, ending: str) -> str:
    """The path of an entry's file relative to the archive, and so its link in the index."""
    return f"{RUNS}/{entry_id}{ending}"


def entry_files(folder: Path) -> dict[str, set[str]]:
    """Returns the suffixes of the existing files by entry id, ignoring other names."""
    try:
        names = [path.name for path in (folder / RUNS).iterdir()]
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise InputError(f"{folder / RUNS}: cannot be read: {error.strerror}") from error
    found: dict[str, set[str]] = {}
    for match in filter(None, map(_ENTRY_FILE.fullmatch, sorted(names))):
        found.setdefault(match[1], set()).add(match[2])
    return found


def is_archive(path: Path | str) -> bool:
    """Also true for a folder of which only the bundles are left."""
    try:
        return Path(path, MARKER).is_file() or any(
            BUNDLE in endings for endings in entry_files(Path(path)).values()
        )
    except (OSError, ValueError, InputError):
        return False


def require_outside(folder: Path, inputs: Iterable[str]) -> None:
    """Refuses inputs that contain the archive, whose builds would pass for repetitions."""
    runs = Path(os.path.realpath(folder), RUNS)
    for given in filter(None, inputs):
        for place in [given] if os.path.exists(given) else glob.glob(given, recursive=True):  # noqa: PTH110, PTH207
            parent = os.path.realpath(place)
            # Hidden folders are not read.
            if runs.is_relative_to(parent) and not any(
                part.startswith(".") for part in runs.relative_to(parent).parts
            ):
                raise InputError(
                    f"{given}: takes in the archive {folder}, whose builds would be read as new "
                    "runs; name the profiles themselves, or keep the archive elsewhere"
                )


def marker_content() -> bytes:
    return json.dumps({"format": FORMAT}).encode() + b"\n"


class NewerFormatError(InputError):
    """The archive is of a newer format. Nothing may be skipped or repaired for that."""


def check_format(document: bytes, source: Path) -> bool:
    """Whether the JSON object states a format that this version knows. Refuses a newer one."""
    try:
        version = json.loads(document)["format"]
    except (ValueError, TypeError, KeyError, RecursionError):
        return False
    if type(version) is int and version > FORMAT:
        raise NewerFormatError(
            f"{source}: has archive format {version}, and this reportgen knows only {FORMAT}; "
            "install a newer reportgen"
        )
    return bool(version == FORMAT)
