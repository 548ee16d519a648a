"""Recordings that are several files: one is read as the input, and these belong to it."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from reportgen.readers.source import Source
from reportgen.units import natural_order

# Reports of one execution in a Score-P folder, the most complete first.
_CUBES = ("trace.cubex", "summary.cubex", "profile.cubex", "scout.cubex")
_SCOREP_NOTES = ("scorep.cfg", "scorep.log", "scorep.filter", "MANIFEST.md", "scout.log")
RECORDED_DATA = "data"
# Node, context and thread. The node is -1 where the program ended before MPI_Init.
TAU_PROFILE = re.compile(r"profile\.(-?\d{1,9})\.(\d{1,9})\.(\d{1,9})(?:\.gz|\.zst)?")


def precedence(path: Path, own_depth: int) -> tuple[int, bool, int]:
    """Sorts first the file that stands for a recording. `own_depth` is the working folder's."""
    cube = _CUBES.index(path.name) if path.name in _CUBES else len(_CUBES)
    # An export of Nsight Systems stands for the report that it was made from.
    cube += path.suffix in (".nsys-rep", ".qdrep")
    # rocprofv3's database holds more than its JSON, and that more than its CSV files.
    cube -= 2 if path.name.endswith("_results.db") else path.name.endswith("_results.json")
    return len(path.parts) + (0 if path.is_absolute() else own_depth), path.suffix != ".otf2", cube


def others(source: Source, paths: Iterable[Path], files: Iterable[Path] = ()) -> list[Path]:
    """Those of `paths` that are files, and `files`, which are known to be."""
    found = {str(path): path for path in (*filter(Path.is_file, paths), *files)}
    found.pop(str(source.path), None)
    return [found[name] for name in sorted(found, key=natural_order)]


def files_in(folder: Path) -> list[Path]:
    try:
        with os.scandir(folder) as entries:
            return [folder / entry.name for entry in entries if entry.is_file()]
    except OSError:
        return []


def _beside(source: Source, *names: str) -> list[Path]:
    return [source.path.with_name(name) for name in names]


def of_otf2(source: Source) -> list[Path]:
    """The archive, and in a Score-P folder the profiles of the same execution."""
    stem = source.path.stem
    parts = _beside(source, f"{stem}.def", f"{stem}.marker")
    if stem == "traces":
        parts += _beside(source, *_CUBES, *_SCOREP_NOTES)
    return others(source, parts, files_in(source.path.with_name(stem)))


def of_recording(source: Source) -> list[Path]:
    """All that `reportgen record` collected. Links are left out: they could lead anywhere."""
    folder = source.path.with_name(RECORDED_DATA)
    parents = [] if folder.is_symlink() else [Path(top) for top, _, _ in os.walk(folder)]
    files = (path for parent in parents for path in files_in(parent) if not path.is_symlink())
    return others(source, (), files)


def of_cubex(source: Source) -> list[Path]:
    """The lesser reports beside it, unless nothing shows that they are of the same execution."""
    name = source.path.name
    if name not in _CUBES:
        return []
    return others(source, _beside(source, *_CUBES[_CUBES.index(name) :], *_SCOREP_NOTES))


def of_callgrind(source: Source) -> list[Path]:
    """The empty file that it leaves beside those of `--separate-threads`."""
    if not (name := re.fullmatch(r"(.+?)(\.\d+)?-\d\d+", source.path.name)):
        return []
    found = others(source, _beside(source, name[1], name[1] + (name[2] or "")))
    return [path for path in found if not path.stat().st_size]


def of_hpctoolkit(source: Source) -> list[Path]:
    folder = source.path.parent
    parts = _beside(source, "profile.db", "cct.db", "trace.db", "FORMATS.md")
    return others(source, [*parts, *folder.glob("src/**/*"), *folder.glob("metrics/*")])


def of_tau(source: Source) -> list[Path]:
    """The other threads' files, and those of the other metrics."""
    if not TAU_PROFILE.fullmatch(source.path.name):
        return []
    folder = source.path.absolute().parent
    several = folder.name.startswith("MULTI__")
    folders = folder.parent.glob("MULTI__*") if several else [folder]
    found = (path for one in folders for path in files_in(one))
    own = source.path.absolute()
    return others(source, (), (p for p in found if TAU_PROFILE.fullmatch(p.name) and p != own))
