"""Threads on cores."""

from reportgen.model.schema.kinds import EventKind
from reportgen.model.schema.spec import (
    FLAG,
    INT,
    TRACK,
    TableSpec,
    ref,
    time,
)

TABLES = (
    TableSpec(
        "switches",
        "A row says that a thread starts or stops running on a core.",
        [TRACK, time("time"), ("core", INT), ("running", FLAG)],
        kind=EventKind.SAMPLES,
        is_content=True,
    ),
    TableSpec(
        "wakeups",
        "A row says that one thread makes another ready to run.",
        # `waker` makes the thread on `track` ready to run.
        [TRACK, time("time"), ref("waker", "tracks")],
        kind=EventKind.SAMPLES,
        is_filtered_by_time=True,
    ),
)
