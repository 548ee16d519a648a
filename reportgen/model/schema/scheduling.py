"""Threads on cores."""

from reportgen.model.schema.fields import FLAG, INT, TRACK, ref, time

FIELDS = {
    # A thread starts or stops running on a core.
    "switches": [TRACK, time("time"), ("core", INT), ("running", FLAG)],
    # `waker` makes the thread on `track` ready to run.
    "wakeups": [TRACK, time("time"), ref("waker", "tracks")],
}
