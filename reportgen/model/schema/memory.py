"""Allocations, and what formats without them state."""

from reportgen.model.schema.fields import ADDRESS, FLAG, INT, LONG, NUMBER, STACK, TEXT, TRACK, time

FIELDS = {
    # `bytes` is negative for a release; `kind` is "heap", "device" or "pinned".
    "allocations": [
        TRACK,
        time("time"),
        STACK,
        ("kind", TEXT),
        ("device", INT),
        ("bytes", LONG),
        ("address", ADDRESS),
    ],
    # What a call path allocated, and what was released of that, in the step that ends at `time`.
    # Without a clock, `position` orders the steps. A `temporary` block is released before
    # anything else happens. An `earlier` row is about memory from before the recording, which
    # counts in no total; even an empty one says that the program was running already. Unless a
    # row is `matched`, the allocating path of what it releases is unknown.
    "turnover": [
        TRACK,
        time("time"),
        ("position", LONG),
        STACK,
        ("kind", TEXT),
        ("device", INT),
        ("allocated_bytes", LONG),
        ("allocated_count", LONG),
        ("released_bytes", LONG),
        ("released_count", LONG),
        ("temporary_count", LONG),
        ("earlier", FLAG),
        ("matched", FLAG),
    ],
    # Sums per call path, from formats that hold no events. `peak_` is what was live at the peak.
    "holdings": [
        TRACK,
        STACK,
        ("kind", TEXT),
        ("device", INT),
        ("total_bytes", LONG),
        ("total_count", LONG),
        ("unreleased_bytes", LONG),
        ("unreleased_count", LONG),
        ("peak_bytes", LONG),
        ("peak_count", LONG),
    ],
    # Live bytes at one moment, by call path where that is known. Without a clock, `position`
    # counts the program's progress in `unit`.
    "snapshots": [
        TRACK,
        time("time"),
        ("position", NUMBER),
        ("unit", TEXT),
        STACK,
        ("kind", TEXT),
        ("bytes", LONG),
    ],
}
