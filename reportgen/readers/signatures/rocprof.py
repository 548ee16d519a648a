"""Detects rocprof's three kinds of output, and which CSV files belong together."""

import re
from pathlib import Path

from reportgen.readers.companions import files_in, other_files
from reportgen.readers.signatures import is_database
from reportgen.readers.source import Source
from reportgen.readers.tabular import TableHeader, find_header

_JSON = re.compile(rb'\s*\{\s*"rocprofiler-sdk-tool"\s*:')
_DISTINCTIVE_HEADING = re.compile(rb"kernel.?name|correlation.?id")
_HEADER_BYTES = 1 << 13
# A prefix, such as the process id, and what the file holds.
_PART = re.compile(
    r"(|.*?_)(?:agent_info|counter_collection|(?:domain|kernel|memory_copy|memory_allocation"
    r"|scratch_memory|(?:hip|hsa|marker|rccl|rocdecode|rocjpeg)_api)_(?:trace|stats))"
    r"\.csv(?:\.gz|\.zst)?"
)
_RESULTS = re.compile(r"(.*_)results\.(?:db|json)")
_LEGACY_SUFFIXES = (
    "stats.csv",
    "hip_stats.csv",
    "hsa_stats.csv",
    "copy_stats.csv",
    "sysinfo.txt",
)


def is_json(source: Source) -> bool:
    return bool(_JSON.match(source.text_head))


def _is_trace_header(names: set[str]) -> bool:
    names_kernels = names & {"kernel_name", "kernelname"}
    if names_kernels and "queue_id" in names and names & {"gpu_id", "agent_id"}:
        return True
    timed = {"correlation_id", "start_timestamp", "end_timestamp"} <= names
    return timed and ({"domain", "function"} <= names or bool(names & {"direction", "operation"}))


def header_of(source: Source) -> TableHeader | None:
    if not _DISTINCTIVE_HEADING.search(source.text_head[:_HEADER_BYTES].lower()):
        return None
    return find_header(source, _is_trace_header)


def is_rocprof(source: Source) -> bool:
    if is_database(source):
        from reportgen.readers.sqlite import table_names

        return "rocpd_metadata" in table_names(source)
    return is_json(source) or header_of(source) is not None


def companions(source: Source) -> list[Path]:
    """The other files with its prefix: further traces, or the same in a lesser form."""
    path = source.path
    if is_database(source) or is_json(source):
        if not (whole := _RESULTS.fullmatch(path.name)):
            return []
        lesser = (path.with_suffix(end) for end in (".json", ".pftrace"))
        return other_files(source, lesser, _tables_beside(path, whole[1]))
    if not (own := _PART.fullmatch(path.name)):
        return other_files(
            source, (path.with_name(f"{path.stem}.{end}") for end in _LEGACY_SUFFIXES)
        )
    return other_files(source, (), _tables_beside(path, own[1]))


def _tables_beside(path: Path, prefix: str) -> list[Path]:
    found = ((one, _PART.fullmatch(one.name)) for one in files_in(path.parent))
    return [one for one, part in found if part and part[1] == prefix]
