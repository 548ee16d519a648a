"""Calls of the device's runtime and its libraries, and the profiler's own."""

import re
from dataclasses import dataclass

import numpy as np

from reportgen.model.columns import Array, follow
from reportgen.model.operations import Op
from reportgen.model.schema import NONE, TrackKind
from reportgen.readers.formats.nsys.call_chains import CallChains
from reportgen.readers.formats.nsys.capture import Capture
from reportgen.readers.formats.nsys.tables import (
    ColumnArrays,
    ExportTables,
    find_rows,
    map_distinct,
    take_rows,
)
from reportgen.readers.formats.nsys.tracks import process_key
from reportgen.readers.sqlite import NULL

_VERSION = re.compile(r"_v\d{4,5}$")
_DRIVER, _WITH_STACK = 1, 67
_CORRELATION_BITS = 40
_LIBRARIES = {
    "CUBLAS_EVENTS": "cuBLAS",
    "CUDNN_EVENTS": "cuDNN",
    "OPENGL_API": "OpenGL",
    "VULKAN_API": "Vulkan",
    "DX12_API": "Direct3D 12",
}
_ASIGHT_LIBRARIES = {"cuBLAS": "acBLAS", "cuDNN": "acDNN"}


def read_runtime(tables: ExportTables) -> ColumnArrays:
    columns = ("end", "eventClass", "globalTid", "correlationId", "nameId", "callchainId")
    return tables.events("CUPTI_ACTIVITY_KIND_RUNTIME", *columns)


def _correlation_keys(process: Array, correlation: Array) -> Array:
    """A correlation id is unique only within its process."""
    key = process << _CORRELATION_BITS | correlation & ((1 << _CORRELATION_BITS) - 1)
    return np.where(correlation > 0, key, NULL)


@dataclass(frozen=True)
class RuntimeCalls:
    """Runtime calls, each with its `span`, its `track` and its `key`."""

    rows: ColumnArrays
    chains: CallChains

    def find(self, process: Array, correlation: Array) -> Array:
        """The row of the call behind each piece of device work, or NONE."""
        found = find_rows(_correlation_keys(process, correlation), self.rows["key"])
        return np.where(correlation > 0, found, NONE)


def write_runtime(capture: Capture, rows: ColumnArrays) -> RuntimeCalls:
    rows = rows | {"key": _correlation_keys(process_key(rows["globalTid"]), rows["correlationId"])}
    if (repeats := (rows["eventClass"] == _WITH_STACK) & (rows["key"] != NULL)).any():
        repeats[repeats] = np.isin(rows["key"][repeats], rows["key"][~repeats])
        extra, rows = take_rows(rows, repeats), take_rows(rows, ~repeats)
        chain = follow(find_rows(rows["key"], extra["key"]), extra["callchainId"], NULL)
        rows["callchainId"] = np.where(chain == NULL, rows["callchainId"], chain)

    def frame(ident: int, kind: int) -> int:
        name = _VERSION.sub("", capture.tables.text(ident))
        module = "HGGC" if capture.tables.is_asight else "CUDA"
        module += " driver" if kind == _DRIVER else " runtime"
        return capture.frame(
            name, module, Op.DEVICE_WAIT if "Synchronize" in name else Op.DEVICE_API
        )

    chains = CallChains(capture, "CUDA_CALLCHAINS")
    rows["track"] = capture.layout.threads(rows["globalTid"])
    rows["span"] = capture.add_spans(
        rows,
        rows["track"],
        map_distinct(frame, rows["nameId"], rows["eventClass"]),
        correlation=rows["correlationId"],
        args=chains.as_arguments(rows["callchainId"]),
    )
    return RuntimeCalls(rows, chains)


def write_libraries(capture: Capture) -> list[Array]:
    """Returns the threads that call them."""
    tables, threads = capture.tables, []
    for table, library in _LIBRARIES.items():
        rows = tables.events(table, "end", "globalTid", "nameId")
        module = _ASIGHT_LIBRARIES.get(library, library) if tables.is_asight else library
        frame = map_distinct(
            lambda name, module=module: capture.frame(tables.text(name), module, Op.DEVICE_API),
            rows["nameId"],
        )
        capture.add_spans(rows, capture.layout.threads(rows["globalTid"]), frame)
        threads.append(rows["globalTid"])
    return threads


def write_overhead(capture: Capture) -> None:
    """The profiler's own cost is no work, and does not make the run longer."""
    first, last = capture.extent or (0, -1)
    for table in ("PROFILER_OVERHEAD", "CUPTI_ACTIVITY_KIND_OVERHEAD"):
        rows = capture.tables.integers(table, "start", "end", "globalTid", "nameId")
        rows |= {"start": rows["start"].clip(min=first), "end": rows["end"].clip(max=last)}
        rows = take_rows(
            rows, (rows["start"] < rows["end"]) & capture.layout.is_known(rows["globalTid"])
        )
        track = map_distinct(
            lambda key: capture.layout.process_level_track(
                TrackKind.ANNOTATION, "Profiler overhead", key
            ),
            process_key(rows["globalTid"]),
        )
        frame = map_distinct(
            lambda name: capture.frame(capture.tables.text(name), "profiler", Op.ANNOTATION),
            rows["nameId"],
        )
        capture.add_spans(rows, track, frame)
