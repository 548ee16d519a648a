"""Reads memray's sums per call path, and the live heap by call path over time."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.model.builder import Memo, RunBuilder
from reportgen.model.columns import Array
from reportgen.model.memory_changes import RESIDENT, make_strictly_increasing, turning_points
from reportgen.model.schema import NONE, FactGroup, Level, TrackKind
from reportgen.readers.common.child_process import run_parser_script
from reportgen.readers.common.memory import MAX_BLOCK_BYTES, set_memory_counters, source_frame
from reportgen.readers.source import Source

_NS_PER_MS = 10**6
_MAX_DURATION_MS = 10**11
_MAX_PARTS, _MIN_PARTS, _MAX_SNAPSHOT_ROWS = 200, 8, 2_000_000
_NO_FRAME = "[no Python frame]"
# The files of the frames with which `memray run` starts the program.
_RUNNER = re.compile(r".*/memray/commands/run\.py|<frozen runpy>|.*/python[\d.]+t?/runpy\.py")
# These run the program, and import the packages above its module.
_ENTRIES = ("_run_code", "_get_module_details")


def read(source: Source, builder: RunBuilder) -> None:
    if not find_spec("memray"):
        raise source.error(
            "this is a memray capture, and only the memray package can read it. Install it "
            "with `pip install memray` (Linux and macOS)"
        )
    content = run_parser_script(source, Path(__file__).with_name("worker.py"), "memray capture")
    sums = [row[1:] for name in ("total", "unreleased", "peak") for row in content.get(name, ())]
    if any(max(row) > MAX_BLOCK_BYTES * 2**10 for row in sums):
        raise source.error("is damaged: it holds allocations of an impossible size")
    process = builder.track(TrackKind.PROCESS, content["pid"])
    sites = _allocation_sites(builder, content, process)
    _write_facts(builder, content)
    _write_holdings(builder, content, sites)
    _write_history(builder, content, sites, process)


def _without_runner(path: list[int], names: list[str], runners: set[int]) -> list[int]:
    """The program's part of a call path. There is none where the runner prepares it."""
    start = next((at for at, frame in enumerate(path) if frame not in runners), len(path))
    if start in (0, len(path)) or names[path[start - 1]] in _ENTRIES:
        return path[start:]
    return path[start:] if names[path[start]] == "<module>" else []


def _allocation_sites(builder: RunBuilder, content: dict[str, Any], process: int) -> pd.DataFrame:
    frames = Memo[int, int](lambda number: source_frame(builder, *content["frames"][number]))
    names = [name for name, _, _ in content["frames"]]
    runners = {n for n, (_, file, _) in enumerate(content["frames"]) if _RUNNER.fullmatch(file)}
    threads = {
        tid: builder.track(
            TrackKind.THREAD,
            tid,
            name or ("main" if tid == content["main_thread"] else ""),
            process,
        )
        for tid, name in content["threads"]
    }

    def stack(path: list[int]) -> int:
        own = [frames[n] for n in _without_runner(path, names, runners)]
        return builder.stack(own or [source_frame(builder, _NO_FRAME, "", 0)])

    rows = [(threads[tid], stack(path)) for tid, path in content["sites"]]
    return pd.DataFrame(rows, columns=["track", "stack"], dtype=np.int32)


def _write_facts(builder: RunBuilder, content: dict[str, Any]) -> None:
    builder.fact(FactGroup.SESSION, "Producer", "memray")
    builder.fact(FactGroup.LAUNCH, "Command", content["command"])
    builder.fact(FactGroup.SESSION, "Python allocator", content["allocator"])
    if content["allocator"] == "pymalloc" and not content["small_objects"]:
        message = (
            "Small Python objects show only as the arenas that hold them. "
            "`memray run --trace-python-allocators` records each."
        )
        builder.note(Level.INFO, message)
    if "total" not in content:
        builder.note(Level.INFO, "An aggregated capture holds the peak and the end, but no totals.")


def _write_holdings(builder: RunBuilder, content: dict[str, Any], sites: pd.DataFrame) -> None:
    columns: dict[str, Array] = {}
    for name in ("total", "unreleased", "peak"):
        if name in content:
            rows = np.array(content[name], np.int64).reshape(-1, 3)
            sums = np.zeros((len(sites), 2), np.int64)
            sums[rows[:, 0]] = rows[:, 1:]
            columns |= {f"{name}_bytes": sums[:, 0], f"{name}_count": sums[:, 1]}
    builder.set_table("holdings", **sites.assign(kind="heap", **columns))


def _live_bytes_at(intervals: list[list[Any]], moments: Array) -> pd.DataFrame:
    """`bytes` by `site` and `moment`, from the snapshots between which each amount was held."""
    rows = np.array([(s, a, 2**62 if b is None else b, n) for s, a, b, n in intervals], np.int64)
    site, start, end, size = rows.reshape(-1, 4).T
    sites, row = np.unique(site, return_inverse=True)
    change = np.zeros((len(sites), len(moments) + 1), np.int64)
    np.add.at(change, (row, np.searchsorted(moments, start)), size)
    np.add.at(change, (row, np.searchsorted(moments, end)), -size)
    held = change.cumsum(axis=1)[:, :-1]
    row, moment = np.nonzero(held)
    return pd.DataFrame({"site": sites[row], "moment": moments[moment], "bytes": held[row, moment]})


def _write_history(
    builder: RunBuilder, content: dict[str, Any], sites: pd.DataFrame, process: int
) -> None:
    start, snapshots = content["start_ms"], content["snapshots"]
    end = max(start, content["end_ms"], *(row[0] for row in snapshots[-1:]))
    if not 0 <= start <= end <= min(start + _MAX_DURATION_MS, 2**62 // _NS_PER_MS) or any(
        not start <= row[0] <= end or max(row) >= 2**63 for row in snapshots
    ):
        builder.repaired("The capture's times are damaged, so its history was left out.")
        return
    if content["end_ms"] < end:
        builder.incomplete("The capture has no end: the process was killed, or is still running.")
    ms, resident, heap = np.array(snapshots, np.int64).reshape(-1, 3).T
    # The last two are the stretch after the last snapshot, and the end.
    time = make_strictly_increasing(np.maximum.accumulate(np.r_[ms, end, end] - start) * _NS_PER_MS)
    builder.epoch_offset_ns, builder.extent = start * _NS_PER_MS, (0, int(time[-1]))
    set_memory_counters(builder, [(process, RESIDENT, "", time[:-2], resident)])
    last = np.array(content["unreleased"], np.int64).reshape(-1, 3)
    if "intervals" in content:
        level = np.array(content["highest"][: len(time) - 1], np.int64)
        parts = np.clip(_MAX_SNAPSHOT_ROWS // (2 * len(sites) or 1), _MIN_PARTS, _MAX_PARTS)
        moments = turning_points(time[: len(level)], level, int(parts))
        final = pd.DataFrame({"site": last[:, 0], "moment": len(time) - 1, "bytes": last[:, 1]})
        held = pd.concat([_live_bytes_at(content["intervals"], moments), final]).join(sites, "site")
        empty = np.setdiff1d(np.r_[moments, len(time) - 1], held["moment"])
        totals = pd.DataFrame({"moment": empty, "bytes": 0})
    else:
        moments = turning_points(time[:-2], heap, _MAX_PARTS)
        sizes = np.r_[heap[moments], last[:, 1].sum()]
        held, totals = None, pd.DataFrame({"moment": np.r_[moments, len(time) - 1], "bytes": sizes})
    rows = pd.concat([held, totals.assign(track=process, stack=NONE)])
    rows = rows[["track", "stack", "bytes"]].assign(time=time[rows["moment"]], kind="heap")
    builder.set_table("snapshots", **rows)
