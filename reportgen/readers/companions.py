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


def main_file_order(path: Path, own_depth: int) -> tuple[int, bool, int]:
    """Sort key that puts a recording's main file first. `own_depth` is that of the cwd."""
    cube = _CUBES.index(path.name) if path.name in _CUBES else len(_CUBES)
    # An export of Nsight Systems stands for the report that it was made from.
    cube += path.suffix in (".nsys-rep", ".qdrep")
    # rocprofv3's database holds more than its JSON, and that more than its CSV files.
    cube -= 2 if path.name.endswith("_results.db") else path.name.endswith("_results.json")
    return len(path.parts) + (0 if path.is_absolute() else own_depth), path.suffix != ".otf2", cube


def other_files(source: Source, paths: Iterable[Path], files: Iterable[Path] = ()) -> list[Path]:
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


def _sibling_paths(source: Source, *names: str) -> list[Path]:
    return [source.path.with_name(name) for name in names]


def otf2_companions(source: Source) -> list[Path]:
    """The archive, and in a Score-P folder the profiles of the same execution."""
    stem = source.path.stem
    parts = _sibling_paths(source, f"{stem}.def", f"{stem}.marker")
    if stem == "traces":
        parts += _sibling_paths(source, *_CUBES, *_SCOREP_NOTES)
    return other_files(source, parts, files_in(source.path.with_name(stem)))


def recording_companions(source: Source) -> list[Path]:
    """All that `reportgen record` collected. Links are left out: they could lead anywhere."""
    folder = source.path.with_name(RECORDED_DATA)
    parents = [] if folder.is_symlink() else [Path(top) for top, _, _ in os.walk(folder)]
    files = (path for parent in parents for path in files_in(parent) if not path.is_symlink())
    return other_files(source, (), files)


def cubex_companions(source: Source) -> list[Path]:
    """The less complete reports beside it, if their names show the same execution."""
    name = source.path.name
    if name not in _CUBES:
        return []
    return other_files(
        source, _sibling_paths(source, *_CUBES[_CUBES.index(name) :], *_SCOREP_NOTES)
    )


def callgrind_companions(source: Source) -> list[Path]:
    """The empty file that callgrind leaves beside those of `--separate-threads`."""
    if not (name := re.fullmatch(r"(.+?)(\.\d+)?-\d\d+", source.path.name)):
        return []
    found = other_files(source, _sibling_paths(source, name[1], name[1] + (name[2] or "")))
    return [path for path in found if not path.stat().st_size]


def firefox_companions(source: Source) -> list[Path]:
    """samply's symbols. It names them after the profile, which may since have been (un)packed."""
    plain = source.path.name.removesuffix(".gz").removesuffix(".zst")
    names = (f"{stem}.syms.json" for stem in (source.path.stem, plain, Path(plain).stem))
    return other_files(source, _sibling_paths(source, *names))


def hpctoolkit_companions(source: Source) -> list[Path]:
    folder = source.path.parent
    parts = _sibling_paths(source, "profile.db", "cct.db", "trace.db", "FORMATS.md")
    return other_files(source, [*parts, *folder.glob("src/**/*"), *folder.glob("metrics/*")])


def tau_companions(source: Source) -> list[Path]:
    """The other threads' files, and those of the other metrics."""
    if not TAU_PROFILE.fullmatch(source.path.name):
        return []
    folder = source.path.absolute().parent
    several = folder.name.startswith("MULTI__")
    folders = folder.parent.glob("MULTI__*") if several else [folder]
    found = (path for one in folders for path in files_in(one))
    own = source.path.absolute()
    return other_files(source, (), (p for p in found if TAU_PROFILE.fullmatch(p.name) and p != own))
