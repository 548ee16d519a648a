"""Kernels, copies, graphs and waits on the devices, and the calls that asked for them."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.model.columns import Array, follow
from reportgen.model.operations import Op, classify_kernel
from reportgen.model.schema import NONE, Level, TrackKind
from reportgen.model.symbols import demangle
from reportgen.readers.formats.nsys.api_calls import RuntimeCalls
from reportgen.readers.formats.nsys.capture import Capture
from reportgen.readers.formats.nsys.nccl import Nccl
from reportgen.readers.formats.nsys.tables import (
    ColumnArrays,
    ExportTables,
    factorize_rows,
    map_distinct,
    take_rows,
)
from reportgen.readers.formats.nsys.tracks import pid_of, process_key
from reportgen.readers.sqlite import NULL

_PLACE = ("end", "deviceId", "streamId", "correlationId", "globalPid")
_NAMES = ("demangledName", "mangledName", "shortName")
_SHAPE = (
    *("gridX", "gridY", "gridZ", "blockX", "blockY", "blockZ"),
    *("registersPerThread", "staticSharedMemory", "dynamicSharedMemory"),
)
_COLUMNS = {
    "KERNEL": (_NAMES[0], *_SHAPE),
    "MEMCPY": ("bytes", "copyKind", "srcKind", "dstKind"),
    "MEMSET": ("bytes", "memKind"),
    "GRAPH_TRACE": ("graphId",),
    "SYNCHRONIZATION": ("syncType",),
}
_DIRECTIONS = dict(
    enumerate(("HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD", "DtoA", "DtoD", "HtoH", "PtoP"), 1)
)
_MIGRATIONS = {11: "HtoD", 12: "DtoH", 13: "DtoD"}
_MEMORY = dict(enumerate(("Pageable", "Pinned", "Device", "Array", "Managed", "Device", "Managed")))
_WAITS = {1: "Event Sync", 2: "Stream Wait Event", 3: "Stream Sync", 4: "Context Sync"}
_NO_STREAM = (1 << 32) - 1


def read_device_work(tables: ExportTables) -> dict[str, ColumnArrays]:
    work = {
        kind: tables.events(f"CUPTI_ACTIVITY_KIND_{kind}", *_PLACE, *columns)
        for kind, columns in _COLUMNS.items()
    }
    # The other names are seldom needed, and every column of this table takes its time.
    if not all(map(tables.text, pd.unique(work["KERNEL"][_NAMES[0]]).tolist())):
        others = tables.integers("CUPTI_ACTIVITY_KIND_KERNEL", "start", "end", *_NAMES[1:])
        others = take_rows(others, tables.has_possible_times(others))
        if len(others["start"]) == len(work["KERNEL"]["start"]):
            work["KERNEL"] |= others
    return work


def _copy_name(kind: int, source: int, target: int) -> str:
    if kind in _MIGRATIONS:
        return f"Memcpy {_MIGRATIONS[kind]} (Managed -> Managed)"
    name = f"Memcpy {_DIRECTIONS.get(kind, '')}".strip()
    known = source in _MEMORY and target in _MEMORY
    return f"{name} ({_MEMORY[source]} -> {_MEMORY[target]})" if known else name


def _launch_shape(shape: tuple[int, ...]) -> dict[str, Any]:
    grid, block, (registers, *shared) = shape[:3], shape[3:6], shape[6:]
    values: dict[str, Any] = {"grid": grid, "block": block}
    values = {key: list(sizes) for key, sizes in values.items() if min(sizes) >= 0}
    if registers >= 0:
        values["registers per thread"] = registers
    if max(shared) >= 0:
        values["shared memory"] = sum(size for size in shared if size > 0)
    return values


class DeviceWork:
    def __init__(self, capture: Capture, calls: RuntimeCalls, nccl: Nccl) -> None:
        self._capture, self._calls, self._nccl = capture, calls, nccl
        self._links: list[tuple[Array, Array, str]] = []
        named = capture.tables.rows("TARGET_INFO_NVTX_CUDA_STREAM", "processId", "streamId", "name")
        self._stream_names = {(pid, stream): str(name) for pid, stream, name in named if name}

    def write(self, work: dict[str, ColumnArrays]) -> None:
        capture = self._capture
        for rows in work.values():
            rows["process"] = self._processes(rows)
            rows["call"] = self._calls.find(rows["process"], rows["correlationId"])
        self._write_kernels(work["KERNEL"])

        def transfer(name: str) -> int:
            return capture.frame(name, "transfer", Op.TRANSFER)

        def fill(kind: int) -> int:
            return transfer(f"Memset ({_MEMORY[kind]})" if kind in _MEMORY else "Memset")

        def graph(ident: int) -> int:
            return capture.frame(f"Graph {ident}" if ident >= 0 else "Graph", "graph", Op.KERNEL)

        def wait(kind: int) -> int:
            return capture.frame(_WAITS.get(kind, "Sync"), "synchronisation", Op.DEVICE_WAIT)

        copies, fills, graphs, waits = (work[kind] for kind in list(_COLUMNS)[1:])
        kinds = (copies[key] for key in ("copyKind", "srcKind", "dstKind"))
        frame = map_distinct(lambda *key: transfer(_copy_name(*key)), *kinds)
        self._add(copies, frame, bytes=copies["bytes"])
        self._add(fills, map_distinct(fill, fills["memKind"]), bytes=fills["bytes"])
        self._add(graphs, map_distinct(graph, graphs["graphId"]))
        self._add(waits, map_distinct(wait, waits["syncType"]), TrackKind.ANNOTATION)
        capture.builder.note(
            Level.INFO,
            "Graphs were traced whole, so each launch counts as one kernel, with the gaps inside "
            "it. Record with --cuda-graph-trace=node to see their kernels.",
            len(graphs["start"]),
        )

    def _processes(self, rows: ColumnArrays) -> Array:
        """Work that names no process belongs to the one that makes most calls."""
        process = process_key(rows["globalPid"])
        if (process == NONE).any():
            callers = process_key(self._calls.rows["globalTid"])
            keys, counts = np.unique(callers, return_counts=True)
            known = [*keys[np.argsort(-counts)].tolist(), *self._capture.layout.processes, NONE]
            process[process == NONE] = known[0]
        return process

    def _write_kernels(self, rows: ColumnArrays) -> None:
        capture = self._capture
        named, idents = factorize_rows(*(rows[key] for key in _NAMES if key in rows))
        names = [demangle(next(filter(None, map(capture.tables.text, one)), "")) for one in idents]
        ops = [classify_kernel(name) for name in names]
        frames = [capture.frame(name, "kernel", op) for name, op in zip(names, ops, strict=True)]
        shaped, shapes = factorize_rows(*(rows.pop(key) for key in _SHAPE))
        args = np.array([capture.arguments(_launch_shape(one)) for one in shapes], np.int64)[shaped]

        communicates = np.array([op == Op.COMMUNICATION_KERNEL for op in ops], bool)[named]
        chosen = np.flatnonzero(communicates & (rows["call"] != NONE))
        launch = (self._calls.rows[key][rows["call"][chosen]] for key in ("globalTid", "start"))
        for position, values in self._nccl.arguments(*launch):
            row = chosen[position]
            args[row] = capture.arguments(_launch_shape(shapes[shaped[row]]) | values)
        self._add(rows, np.array(frames, np.int64)[named], args=args)

    def _add(
        self,
        rows: ColumnArrays,
        frame: Array,
        kind: TrackKind = TrackKind.STREAM,
        **optional: Array,
    ) -> None:
        capture = self._capture

        def track(process: int, device: int, stream: int) -> int:
            parent = capture.layout.device(process, device)
            ident = "" if stream in (NULL, _NO_STREAM) else str(stream)
            given = self._stream_names.get((pid_of(process), stream))
            name = f"stream {ident}".strip() + (f" ({given})" if given else "")
            if kind == TrackKind.ANNOTATION:
                ident, name = f"{ident} waits".strip(), f"{name} waits" if ident else "waits"
            return capture.builder.track(kind, ident, name, parent)

        tracks = map_distinct(track, rows["process"], rows["deviceId"], rows["streamId"])
        span = capture.add_spans(rows, tracks, frame, correlation=rows["correlationId"], **optional)
        call = follow(rows["call"], self._calls.rows["span"])
        link = "launch" if kind == TrackKind.STREAM else "sync"
        self._links.append((call[call != NONE], span[call != NONE], link))

    def write_flows(self, row_of: Array) -> None:
        sources, targets, kinds = zip(*self._links, strict=True)
        which = np.repeat(np.arange(len(kinds)), [len(part) for part in sources])
        self._capture.builder.set_table(
            "flows",
            source=row_of[np.concatenate(sources)],
            target=row_of[np.concatenate(targets)],
            kind=pa.array(kinds).take(which),
        )
