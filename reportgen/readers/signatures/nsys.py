"""Exports of Nsight Systems and of Asight, which differ in the names of their tables."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from reportgen.readers.signatures import is_database
from reportgen.readers.source import Source

_REPORT_SUFFIXES = (".nsys-rep", ".qdrep")


def is_report(source: Source) -> bool:
    """Whether it is in the closed format that only `nsys` reads."""
    return source.head.startswith(b"NVIDIA Tegra Profiler") or (
        source.path.suffix.lower() in _REPORT_SUFFIXES and not is_database(source)
    )


def has_asight_names(tables: Iterable[str]) -> bool:
    return any(name.startswith("HGPTI_") or name == "HGTX_EVENTS" for name in tables)


def _tables(source: Source) -> list[str]:
    """Those of an export; none for any other file."""
    if not is_database(source):
        return []
    from reportgen.readers.sqlite import table_names

    names = table_names(source)
    return names if "StringIds" in names else []


def is_nsys(source: Source) -> bool:
    if is_report(source):
        return shutil.which("nsys") is not None
    return bool(tables := _tables(source)) and not has_asight_names(tables)


def is_asight(source: Source) -> bool:
    return has_asight_names(_tables(source))


def companions(source: Source) -> list[Path]:
    """The report that an export was made from, which would count the run twice, and its journal."""
    if is_report(source):
        return []
    stem = source.path.name.rpartition(".sqlite")[0]
    names = [stem + suffix for suffix in (*_REPORT_SUFFIXES, ".asysrep") if stem]
    names += [source.path.name + end for end in ("-wal", "-shm")]
    return [path for name in names if (path := source.path.with_name(name)).is_file()]
