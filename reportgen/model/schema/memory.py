"""Allocations, and what formats without them state."""

from reportgen.model.schema.kinds import EventKind
from reportgen.model.schema.spec import (
    ADDRESS,
    FLAG,
    INT,
    LONG,
    NUMBER,
    STACK,
    TRACK,
    Redaction,
    TableSpec,
    TextColumn,
    keyword,
    time,
)

TABLES = (
    TableSpec(
        "allocations",
        "A row is an allocation or a release of memory.",
        # `bytes` is negative for a release; `kind` is "heap", "device" or "pinned".
        [
            TRACK,
            time("time"),
            STACK,
            keyword("kind"),
            ("device", INT),
            ("bytes", LONG),
            ("address", ADDRESS),
        ],
        kind=EventKind.MEMORY,
        is_content=True,
        is_filtered_by_time=True,
    ),
    TableSpec(
        "turnover",
        "A row is what a call path allocated and released in one slice of the run.",
        # What a call path allocated, and what was released of that, in the step that ends at
        # `time`. Without a clock, `position` orders the steps. A `temporary` block is released
        # before anything else happens. An `earlier` row is about memory from before the recording,
        # which counts in no total; even an empty one says that the program was running already.
        # Unless a row is `matched`, the allocating path of what it releases is unknown.
        [
            TRACK,
            time("time"),
            ("position", LONG),
            STACK,
            keyword("kind"),
            ("device", INT),
            ("allocated_bytes", LONG),
            ("allocated_count", LONG),
            ("released_bytes", LONG),
            ("released_count", LONG),
            ("temporary_count", LONG),
            ("earlier", FLAG),
            ("matched", FLAG),
        ],
        kind=EventKind.MEMORY,
        is_content=True,
    ),
    TableSpec(
        "holdings",
        "A row is a call path's allocated, unreleased and peak memory over the whole run.",
        # From formats that hold no events. `peak_` is what was in use at the peak.
        [
            TRACK,
            STACK,
            keyword("kind"),
            ("device", INT),
            ("total_bytes", LONG),
            ("total_count", LONG),
            ("unreleased_bytes", LONG),
            ("unreleased_count", LONG),
            ("peak_bytes", LONG),
            ("peak_count", LONG),
        ],
        kind=EventKind.MEMORY,
        is_content=True,
    ),
    TableSpec(
        "snapshots",
        "A row is the memory in use at one moment.",
        # By call path where that is known. Without a clock, `position` counts the program's
        # progress in `unit`.
        [
            TRACK,
            time("time"),
            ("position", NUMBER),
            TextColumn("unit", Redaction.KEEP),
            STACK,
            keyword("kind"),
            ("bytes", LONG),
        ],
        kind=EventKind.MEMORY,
        is_content=True,
        is_filtered_by_time=True,
    ),
)
