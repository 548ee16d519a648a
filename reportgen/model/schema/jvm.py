"""What a Java virtual machine records beside its samples."""

from enum import StrEnum

from reportgen.model.schema.kinds import EventKind
from reportgen.model.schema.spec import (
    FLAG,
    INT,
    LONG,
    STACK,
    TRACK,
    Redaction,
    TableSpec,
    TextColumn,
    keyword,
    ref,
    time,
)

HEAP_COUNTER, HEAP_USED, HEAP_AFTER_COLLECTION = "Java heap", "Used", "After collection"
# As shares of all CPUs.
LOAD_COUNTER, LOAD_USER, LOAD_SYSTEM = "CPU load", "JVM, user", "JVM, system"


class StallKind(StrEnum):
    """Why a thread stood still. A pause stops all threads of its process."""

    PAUSE = "GC pause"
    ALLOCATION = "allocation stall"
    MONITOR = "monitor"
    LOCK = "lock"
    PARK = "park"
    WAIT = "Object.wait"
    SLEEP = "sleep"
    FILE = "file I/O"
    SOCKET = "socket I/O"


TABLES = (
    TableSpec(
        "virtual_machines",
        "A row is a JVM, with its limits and what it was set to record.",
        # Waits for a lock were recorded from `lock_threshold` nanoseconds on.
        [
            TRACK,
            ("cpus", INT),
            ("max_heap_bytes", LONG),
            ("records_pauses", FLAG),
            ("lock_threshold", LONG),
        ],
        required=("track",),
    ),
    TableSpec(
        "stalls",
        "A row is a pause for garbage collection, or a time in which a JVM's thread waited.",
        # The span has the times. `subject` is the collector, or the class of what was waited for.
        [
            ref("span", "spans"),
            TRACK,
            STACK,
            keyword("kind", StallKind),
            TextColumn("subject", Redaction.NAME),
            TextColumn("cause", Redaction.NAME),
        ],
        required=("span", "track", "kind"),
        is_dropped_with_spans=True,
    ),
    TableSpec(
        "object_samples",
        "A row is a sampled allocation of an object, with the bytes that it stands for.",
        [
            TRACK,
            time("time"),
            STACK,
            keyword("kind", ("heap",)),
            TextColumn("class", Redaction.NAME),
            ("total_bytes", LONG),
        ],
        required=("track", "kind", "total_bytes"),
        kind=EventKind.MEMORY,
        is_content=True,
        is_filtered_by_time=True,
    ),
    TableSpec(
        "native_samples",
        "A row is a moment at which a JVM's thread was in native code, running or waiting.",
        [TRACK, time("time"), STACK],
        required=("track", "stack"),
        kind=EventKind.SAMPLES,
        is_content=True,
        is_filtered_by_time=True,
    ),
)
