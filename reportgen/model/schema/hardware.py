"""Counted events."""

from reportgen.model.schema.fields import LONG, NUMBER, TEXT, TRACK, time

FIELDS = {
    # What an event counted in the `duration` up to `time`, or in the whole run if those are null.
    # `place` is a CPU, core or socket. `running` is the share of the time in which it was counted,
    # and `spread` the relative error over repetitions. `missing` says why there is no value.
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
    ],
}
