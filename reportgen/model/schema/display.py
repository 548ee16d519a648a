"""Frames on their way to the screen."""

from reportgen.model.schema.kinds import EventKind
from reportgen.model.schema.spec import (
    FLAG,
    LONG,
    TRACK,
    Redaction,
    TableSpec,
    TextColumn,
    time,
)

TABLES = (
    TableSpec(
        "presents",
        "A row is a frame on its way to the screen.",
        # A frame of a process's `series`: a swap chain or a layer. Its CPU work starts at `time`,
        # and the next one's `duration` later. `budget` is what it should have taken. `displayed` is
        # null for a `dropped` one. `cause` is the producer's own word for why it was late. Before a
        # pause in drawing, `duration` ends with the frame's last refresh. A `skipped` frame was due
        # but never drawn. A `compositor` puts other programs' frames on the screen.
        [
            TRACK,
            TextColumn("series", Redaction.IDENT),
            time("time"),
            ("duration", LONG),
            ("budget", LONG),
            ("cpu_busy", LONG),
            time("presented"),
            time("gpu_start"),
            ("gpu_duration", LONG),
            ("gpu_busy", LONG),
            time("displayed"),
            ("dropped", FLAG),
            ("late", FLAG),
            TextColumn("cause", Redaction.NAME),
            ("skipped", FLAG),
            ("compositor", FLAG),
        ],
        kind=EventKind.DEVICE,
        is_content=True,
        is_filtered_by_time=True,
    ),
)
