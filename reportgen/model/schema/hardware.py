"""Counted events."""

from reportgen.model.schema.fields import FLAG, LONG, NUMBER, TEXT, TRACK, time

WHOLE_SYSTEM = "system"
# The derived row that holds a program's user and system time together.
USER_AND_SYSTEM = "user + sys"

FIELDS = {
    # What an event counted in the `duration` up to `time`, or without a time in the whole run.
    # `place` is a CPU, core, socket, thread or cgroup, "system" for all CPUs, or null for the
    # program. `running` is the share of the time in which it was counted, and `spread` the relative
    # error over repetitions. `missing` says why there is no value. A `derived` row is no count but
    # a figure that the producer worked out.
    "counts": [
        TRACK,
        time("time"),
        ("duration", LONG),
        ("name", TEXT),
        ("place", TEXT),
        ("value", NUMBER),
        ("unit", TEXT),
        ("running", NUMBER),
        ("spread", NUMBER),
        ("missing", TEXT),
        ("derived", FLAG),
    ],
}
