"""The tables of a run.

A reference column holds row numbers of another table, or NONE. A time column holds nanoseconds
from the run's origin. Merging, shifting and validation find both through field metadata, so a
new table needs only its `TableSpec` in one of these modules. A value that was not recorded is null.
"""

import pyarrow as pa

from reportgen.model.schema import (
    benchmarks,
    checkout,
    code,
    core,
    display,
    file_io,
    hardware,
    jvm,
    memory,
    parallel,
    roofline,
    scheduling,
)
from reportgen.model.schema.kinds import (
    BenchmarkState,
    Collective,
    EventKind,
    FactGroup,
    Level,
    MeasureKind,
    MessageKind,
    MessageOpening,
    RunState,
    StatedKey,
    TrackKind,
)

__all__ = [
    "NONE",
    "NS_PER_S",
    "SCHEMAS",
    "TABLES",
    "BenchmarkState",
    "Collective",
    "EventKind",
    "FactGroup",
    "Level",
    "MeasureKind",
    "MessageKind",
    "MessageOpening",
    "RunState",
    "StatedKey",
    "TrackKind",
    "is_time",
    "referenced_table",
]

NONE = -1
NS_PER_S = 1e9
TABLES = {
    table.name: table
    for part in (
        core,
        parallel,
        scheduling,
        display,
        hardware,
        memory,
        code,
        checkout,
        benchmarks,
        roofline,
        jvm,
        file_io,
    )
    for table in part.TABLES
}
SCHEMAS = {name: table.schema for name, table in TABLES.items()}


def referenced_table(field: pa.Field) -> str | None:
    target: bytes | None = (field.metadata or {}).get(b"ref")
    return target.decode() if target else None


def is_time(field: pa.Field) -> bool:
    return b"time" in (field.metadata or {})
