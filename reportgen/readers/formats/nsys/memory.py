"""Allocations of device and pinned memory."""

import numpy as np
import pyarrow as pa

from reportgen.model.columns import Array, column, follow, null_where
from reportgen.model.operations import Op
from reportgen.model.schema import NONE
from reportgen.model.symbols import demangle
from reportgen.readers.formats.nsys.api_calls import RuntimeCalls
from reportgen.readers.formats.nsys.capture import Capture
from reportgen.readers.formats.nsys.tables import as_texts, map_distinct, take_rows
from reportgen.readers.formats.nsys.tracks import process_key
from reportgen.readers.sqlite import NULL

_TABLE = "CUDA_GPU_MEMORY_USAGE_EVENTS"
_COLUMNS = (
    *("start", "globalPid", "deviceId", "address", "bytes"),
    *("memKind", "memoryOperationType", "correlationId"),
)
_PAGEABLE, _PINNED, _RELEASE = 0, 1, 1


class Allocations:
    """Made before the spans are stored, since that closes the tracks and stacks."""

    def __init__(self, capture: Capture, calls: RuntimeCalls) -> None:
        self._capture, tables = capture, capture.tables
        rows = tables.integers(_TABLE, *_COLUMNS)
        count = len(rows["start"])
        names = as_texts((tables.blobs(_TABLE, "name") + [b""] * count)[:count]).dictionary_encode()
        rows["name"] = names.indices.to_numpy()
        timed = tables.is_possible(rows["start"])
        tables.left_out(_TABLE, timed)
        rows = take_rows(rows, timed & (rows["bytes"] >= 0) & (rows["memKind"] != _PAGEABLE))
        rows = take_rows(rows, np.argsort(rows["start"], kind="stable"))
        capture.cover(rows["start"])
        process = process_key(rows["globalPid"])
        call = calls.find(process, rows["correlationId"])
        self._span = follow(call, calls.rows["span"])
        self._track = follow(call, calls.rows["track"])
        self._stack = calls.chains.stacks(follow(call, calls.rows["callchainId"], NULL))

        def variable(name: int) -> int:
            text = demangle(names.dictionary[name].as_py()) or "[no recorded call]"
            return capture.builder.stack([capture.frame(text, "device variable", Op.MEMORY)])

        alone = call == NONE
        self._track[alone] = map_distinct(capture.layout.main_thread, process[alone])
        self._stack[alone] = map_distinct(variable, rows["name"][alone])
        self._rows = rows

    def write(self, row_of: Array) -> None:
        builder, rows = self._capture.builder, self._rows
        # Without a call chain, the range around the call says more than the name of the call.
        span = follow(self._span, row_of)
        around = follow(span, column(builder.spans, "parent"))
        traced = follow(np.where(around == NONE, span, around), column(builder.spans, "stack"))
        is_pinned, device = rows["memKind"] == _PINNED, rows["deviceId"]
        builder.set_table(
            "allocations",
            track=self._track,
            time=rows["start"],
            stack=np.where(self._stack == NONE, traced, self._stack),
            kind=pa.array(["device", "pinned"]).take(is_pinned.astype(np.int8)),
            device=null_where(
                device.astype(np.int32), is_pinned | (device < 0) | (device >> 31 > 0)
            ),
            bytes=np.where(rows["memoryOperationType"] == _RELEASE, -rows["bytes"], rows["bytes"]),
            address=null_where(rows["address"].view(np.uint64), rows["address"] == NULL),
        )
