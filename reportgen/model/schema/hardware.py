"""Counted events."""

from reportgen.model.schema.kinds import EventKind
from reportgen.model.schema.spec import (
    FLAG,
    LONG,
    NUMBER,
    TRACK,
    Masking,
    Redaction,
    TableSpec,
    TextColumn,
    time,
)

WHOLE_SYSTEM = "system"
# The derived row that holds a program's user and system time together.
USER_AND_SYSTEM = "user + sys"

TABLES = (
    TableSpec(
        "counts",
        "A row is what a hardware or software event counted, in an interval or the whole run.",
        # What an event counted in the `duration` up to `time`, or without a time in the whole run.
        # `place` is a CPU, core, socket, thread or cgroup, "system" for all CPUs, or null for the
        # program. `running` is the share of the time in which it was counted, and `spread` the
        # relative error over repetitions. `missing` says why there is no value. A `derived` row is
        # no count but a figure that the producer worked out.
        [
            TRACK,
            time("time"),
            ("duration", LONG),
            TextColumn("name", Redaction.NAME, Masking.KEY),
            TextColumn("place", Redaction.NAME, Masking.KEY),
            ("value", NUMBER),
            TextColumn("unit", Redaction.NAME, Masking.KEY),
            ("running", NUMBER),
            ("spread", NUMBER),
            TextColumn("missing", Redaction.NAME),
            ("derived", FLAG),
        ],
        kind=EventKind.COUNTERS,
        is_content=True,
    ),
)
