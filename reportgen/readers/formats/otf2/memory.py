"""Allocations, which both tools record as attributes of the allocating call."""

import numpy as np
import pyarrow as pa

from reportgen.model.columns import Array, column, follow, null_where
from reportgen.model.schema import NONE, Level
from reportgen.readers.formats.otf2.events import EventRows, concat_rows
from reportgen.readers.formats.otf2.pairing import latest_before
from reportgen.readers.formats.otf2.records import DEVICE_PARADIGMS, UNDEFINED
from reportgen.readers.formats.otf2.regions import RegionInfo
from reportgen.readers.formats.otf2.trace import Otf2Trace, attribute_values

_EZTRACE_CALLS = ("malloc", "calloc", "realloc", "free")


def _attribute_by_call(trace: Otf2Trace, name: str) -> Array:
    """An attribute of each call's enter or leave, or UNDEFINED."""
    rows = attribute_values(trace.events, trace.definitions, name)
    values = np.full(len(trace.spans) + 1, UNDEFINED, np.int64)
    calls = trace.calls
    record = np.searchsorted(calls.records["position"], rows["position"], "right") - 1
    is_leave = ~follow(record, calls.records["opens"], True)
    call = follow(np.where(is_leave, record - 1, record).clip(NONE), calls.current)
    call[follow(record, calls.records["position"]) != rows["position"]] = NONE
    values[call] = rows["value"]
    return values[:-1]


def _allocation_events(
    trace: Otf2Trace, where: Array, when: str, size: Array, address: Array | int
) -> EventRows:
    call = np.flatnonzero(where)
    location = trace.spans["location"][call]
    columns = {"call": call, "time": trace.spans[when][call], "bytes": size[call]}
    return EventRows(columns).having(
        process=trace.layout.process[location],
        address=address if isinstance(address, int) else address[call],
    )


def _scorep_allocations(trace: Otf2Trace) -> list[EventRows]:
    taken, freed = (
        _attribute_by_call(trace, name) for name in ("ALLOCATION_SIZE", "DEALLOCATION_SIZE")
    )
    return [
        _allocation_events(trace, freed > 0, "time", -freed, UNDEFINED),
        _allocation_events(trace, taken > 0, "end", taken, UNDEFINED),
    ]


def _eztrace_allocations(trace: Otf2Trace) -> list[EventRows]:
    """It gives a release only its address, so the size comes from the block that was there."""
    size, items, old, new = (
        _attribute_by_call(trace, n) for n in ("size", "nmemb", "ptr", "return_value")
    )
    is_heap = trace.regions.named(*_EZTRACE_CALLS)[trace.spans["region"]]
    size = size * np.where(items == UNDEFINED, 1, items)
    taken = _allocation_events(trace, is_heap & (size >= 0) & (new > 0), "end", size, new)
    # A realloc that fails keeps its block.
    freed = _allocation_events(
        trace, is_heap & (old > 0) & ((new != 0) | (size == 0)), "time", size, old
    )
    block = latest_before(freed, taken, "process", "address")
    message = "Blocks were freed that had been allocated before tracing began; they are left out."
    trace.builder.note(Level.INFO, message, (block == NONE).sum())
    return [freed.having(bytes=-follow(block, taken["bytes"])).take(block != NONE), taken]


def _memory_kind(code: RegionInfo) -> str:
    if code.paradigm not in DEVICE_PARADIGMS:
        return "heap"
    return "pinned" if "Host" in code.name else "device"


def write_allocations(trace: Otf2Trace, row_of: Array) -> None:
    rows = concat_rows(
        _eztrace_allocations(trace) if trace.definitions.is_eztrace else _scorep_allocations(trace)
    )
    rows = rows.take(np.argsort(rows["time"], kind="stable"))
    call = rows["call"]
    # The function that calls malloc is the one that allocates.
    caller = np.where(trace.spans["parent"][call] == NONE, call, trace.spans["parent"][call])
    kinds = pa.array(map(_memory_kind, trace.regions.codes), pa.string())
    trace.builder.set_table(
        "allocations",
        track=trace.spans["track"][call],
        time=rows["time"],
        stack=column(trace.builder.spans, "stack")[row_of[caller]],
        kind=kinds.take(trace.spans["region"][call]),
        bytes=rows["bytes"],
        address=null_where(rows["address"].astype(np.uint64), rows["address"] == UNDEFINED),
    )
