"""Allocations, and what formats without them state."""

from reportgen.model.schema.fields import ADDRESS, INT, LONG, NUMBER, STACK, TEXT, TRACK, time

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
