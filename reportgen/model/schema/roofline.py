"""Rates of arithmetic and of memory traffic, and the most that a machine can reach."""

from enum import StrEnum

from reportgen.model.schema.kinds import EventKind
from reportgen.model.schema.spec import (
    FLAG,
    INT,
    LONG,
    NUMBER,
    Redaction,
    TableSpec,
    TextColumn,
    keyword,
)

MEMORY = "memory"
# A ceiling's resource is MEMORY or one of these. fp16 includes bfloat16.
PRECISIONS = ("fp64", "fp32", "tf32", "fp16", "fp8")
# Those that hardware counters tell apart.
COUNTED_PRECISIONS = ("fp64", "fp32", "fp16")
# Operations that a counter adds up whatever their precision.
ANY_PRECISION = "flops"
WHOLE_PROGRAM = "whole program"


class Device(StrEnum):
    CPU = "cpu"
    GPU = "gpu"


class CeilingOrigin(StrEnum):
    INPUT = "input"
    CONFIGURATION = "configuration"
    MEASUREMENT = "measurement"


TABLES = (
    TableSpec(
        "throughputs",
        "A row has the operations and bytes per second that were counted in a region or kernel.",
        # Rates are means over the `seconds` of all `calls`, summed over `threads`. `memory` is the
        # traffic of main memory. A `peak_` column is the profiler's own ceiling at the clocks of
        # these calls. With `is_partial`, operations of a counted precision are missing. The shares
        # are the profiler's figures for main memory, for the busiest part of the memory system with
        # its caches, and for the busiest unit of a GPU's multiprocessors.
        [
            TextColumn("name", Redaction.NAME),
            keyword("device", Device),
            ("calls", LONG),
            ("seconds", NUMBER),
            ("threads", INT),
            *((name, NUMBER) for name in (MEMORY, *COUNTED_PRECISIONS, ANY_PRECISION)),
            *((f"peak_{name}", NUMBER) for name in (MEMORY, *COUNTED_PRECISIONS)),
            ("is_partial", FLAG),
            ("uses_tensor_cores", FLAG),
            ("memory_share", NUMBER),
            ("memory_system_share", NUMBER),
            ("multiprocessor_share", NUMBER),
        ],
        required=("name", "device", "seconds"),
        kind=EventKind.COUNTERS,
        is_content=True,
    ),
    TableSpec(
        "ceilings",
        "A row is the most bytes or operations per second that a machine reaches.",
        # A measured one holds for its `threads` and `processor`, and has a row for each placement.
        [
            keyword("device", Device),
            keyword("resource", (MEMORY, *PRECISIONS)),
            ("value", NUMBER),
            keyword("origin", CeilingOrigin),
            ("threads", INT),
            TextColumn("processor", Redaction.NAME),
        ],
        required=("device", "resource", "value", "origin"),
    ),
)
