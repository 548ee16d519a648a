"""Prints a capture's content as JSON. It runs as a script, and imports nothing of reportgen."""

import json
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

_RELEASES = ("FREE", "MUNMAP", "PYMALLOC_FREE")
_MAGIC, _HEAD_BYTES = b"memray\0", 64


class Sites:
    """Numbers each pair of a thread and a Python stack."""

    def __init__(self) -> None:
        self.numbers: dict[tuple[int, int], int] = {}
        self.frames: dict[tuple[str, str, int], int] = {}
        self.stacks: dict[tuple[int, tuple[int, ...]], int] = {}
        self.threads: dict[int, str] = {}

    def of(self, record: Any) -> int:
        key = (record.tid, record.stack_id)
        if key not in self.numbers:
            trace = reversed(record.stack_trace())
            path = tuple(self.frames.setdefault(frame, len(self.frames)) for frame in trace)
            self.numbers[key] = self.stacks.setdefault((record.tid, path), len(self.stacks))
            self.threads[record.tid] = record.thread_name
        return self.numbers[key]

    def sums(self, records: Any) -> list[tuple[int, int, int]]:
        """Site, bytes and count."""
        # A stack's id holds only within one pass over the file.
        self.numbers = {}
        size: dict[int, int] = {}
        count: dict[int, int] = {}
        for record in records:
            site = self.of(record)
            size[site] = size.get(site, 0) + record.size
            count[site] = count.get(site, 0) + record.n_allocations
        return [(site, size[site], count[site]) for site in size]


def _history(reader: Any, sites: Sites) -> dict[str, Any]:
    """What was held at the highest moment between each two snapshots."""
    records, highest = reader.get_temporal_high_water_mark_allocation_records(merge_threads=False)
    sites.numbers = {}
    intervals = [
        (sites.of(r), i.allocated_before_snapshot, i.deallocated_before_snapshot, i.n_bytes)
        for r in records
        for i in r.intervals
    ]
    return {"intervals": intervals, "highest": list(highest)}


def _format_version(path: Path) -> bytes:
    """The low byte of the number after the magic, which LZ4 also leaves as it is."""
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES).partition(_MAGIC)[2][:1]


def _is_of_another_version(path: Path) -> bool:
    """memray does not tell which format it reads, but that is the one that it writes."""
    import memray

    with tempfile.TemporaryDirectory(prefix="reportgen-") as folder:
        with memray.Tracker(own := Path(folder, "empty")):
            pass
        return _format_version(path) not in (b"", _format_version(own))


def extract(path: str) -> dict[str, Any]:
    import memray

    try:
        reader: Any = memray.FileReader(path)
    except OSError as error:
        if _is_of_another_version(Path(path)):
            raise SystemExit(
                f"its format is not that of memray {version('memray')}, which is installed; "
                "install the version that recorded the file"
            ) from error
        raise SystemExit(f"{str(error).rstrip('.')}. The file may be cut off or damaged") from error
    about, sites = reader.metadata, Sites()
    content = {
        "pid": about.pid,
        "command": about.command_line,
        "allocator": about.python_allocator,
        "small_objects": about.trace_python_allocators,
        "main_thread": about.main_thread_id,
        "start_ms": round(about.start_time.timestamp() * 1000),
        "end_ms": round(about.end_time.timestamp() * 1000),
        "snapshots": [tuple(snapshot) for snapshot in reader.get_memory_snapshots()],
        "unreleased": sites.sums(reader.get_leaked_allocation_records(merge_threads=False)),
        "peak": sites.sums(reader.get_high_watermark_allocation_records(merge_threads=False)),
    }
    if about.file_format.name == "ALL_ALLOCATIONS":
        releases = {int(memray.AllocatorType[name]) for name in _RELEASES}
        records = reader.get_allocation_records()
        content["total"] = sites.sums(r for r in records if r.allocator not in releases)
        content |= _history(reader, sites)
    return content | {
        "frames": list(sites.frames),
        "sites": list(sites.stacks),
        "threads": list(sites.threads.items()),
    }


if __name__ == "__main__":
    text = json.dumps(extract(sys.argv[1]), ensure_ascii=False)
    sys.stdout.buffer.write(text.encode(errors="replace"))
