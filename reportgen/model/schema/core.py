"""Tracks, call paths, events, and what the input says of itself."""

from reportgen.model.operations import Op
from reportgen.model.schema.kinds import EventKind, Level, TrackKind
from reportgen.model.schema.spec import (
    ADDRESS,
    FLAG,
    INT,
    LONG,
    METRIC,
    NUMBER,
    STACK,
    TRACK,
    Masking,
    Redaction,
    TableSpec,
    TextColumn,
    keyword,
    ref,
    time,
)

TABLES = (
    TableSpec(
        "tracks",
        "A row is a host, a process, a thread, a device, a stream or another track of events.",
        # `ident` is the process, thread, device or stream id as the input spells it.
        [
            ref("parent", "tracks"),
            keyword("kind", TrackKind),
            TextColumn("name", Redaction.BY_ROW, Masking.TRACK_NAME),
            TextColumn("ident", Redaction.IDENT),
            ("rank", INT),
        ],
        required=("kind", "name"),
    ),
    TableSpec(
        "placements",
        "A row says where a process ran inside its host.",
        [TRACK, ("socket", INT), ("die", INT)],
    ),
    TableSpec(
        "metrics",
        "A row is something that was measured, in nanoseconds, bytes or as a count.",
        # `unit` is "ns", "count" or "bytes".
        [
            TextColumn("name", Redaction.NAME, Masking.KEY),
            keyword("unit", ("ns", "count", "bytes")),
            ("sampled", FLAG),
        ],
        required=("name", "unit", "sampled"),
    ),
    TableSpec(
        "functions",
        "A row is a function, with its binary or source file and its operation class.",
        # `path` is the binary or source file that holds the function, `module` its short label.
        [
            TextColumn("name", Redaction.NAME),
            TextColumn("module", Redaction.CODE_FILE),
            TextColumn("path", Redaction.CODE_FILE),
            ("line", LONG),
            keyword("op", Op),
            ("unresolved", FLAG),
        ],
        required=("name", "module", "path", "op", "unresolved"),
    ),
    TableSpec(
        "frames",
        "A row is a place inside a function.",
        # The spans of a `sampled` frame were made from samples, and are no calls.
        [
            ref("function", "functions"),
            TextColumn("file", Redaction.CODE_FILE),
            ("line", LONG),
            ("address", ADDRESS),
            ("inlined", FLAG),
            ("in_loop", FLAG),
            ("sampled", FLAG),
        ],
        required=("function",),
    ),
    TableSpec(
        "stacks",
        "A row is a call path: a frame and the path that called it.",
        [ref("parent", "stacks"), ref("frame", "frames")],
        required=("frame",),
    ),
    TableSpec(
        "arguments",
        "A row is a distinct set of an event's arguments, as JSON.",
        [TextColumn("json", Redaction.DROP_ROWS, Masking.JSON)],
        required=("json",),
    ),
    TableSpec(
        "spans",
        "A row is an interval of time on a track.",
        # Sorted by track, start and longest first. Only spans on threads have a parent and a stack.
        [
            TRACK,
            time("start"),
            ("duration", LONG),
            ref("frame", "frames"),
            ref("parent", "spans"),
            STACK,
            ref("args", "arguments"),
            ("correlation", LONG),
            ("cpu_time", LONG),
            ("bytes", LONG),
            ("unfinished", FLAG),
        ],
        required=("track", "start", "duration", "frame"),
        is_content=True,
    ),
    TableSpec(
        "folds",
        "A row sums like spans that a very large run keeps in separate files.",
        # Spans that lie in the run's parts instead, with their `count` and `total` duration. Those
        # on threads have a stack, and those on streams a frame. Their starts count from `zero`.
        # Work that is `launched` has the first call with its correlation. See model/reduction.
        [
            TRACK,
            STACK,
            ref("args", "arguments"),
            time("zero"),
            ("count", LONG),
            ("total", LONG),
            ref("frame", "frames"),
            ("bytes", LONG),
            ("launched", FLAG),
        ],
        required=("track", "zero", "count", "total"),
    ),
    TableSpec(
        "span_values",
        "A row is what a counter gained in a span's own code, without the spans inside it.",
        [ref("span", "spans"), METRIC, ("self", NUMBER)],
        required=("span", "metric"),
        kind=EventKind.COUNTERS,
        is_dropped_with_spans=True,
    ),
    TableSpec(
        "samples",
        "A row is a weighted call path at one moment.",
        [TRACK, time("time"), STACK, METRIC, ("weight", NUMBER), ("core", INT)],
        required=("track", "metric"),
        kind=EventKind.SAMPLES,
        is_content=True,
        is_filtered_by_time=True,
    ),
    TableSpec(
        "profile",
        "A row is a call path's value, from a format that holds no events.",
        [TRACK, STACK, METRIC, ("self", NUMBER), ("calls", NUMBER)],
        required=("track", "metric"),
        is_content=True,
    ),
    TableSpec(
        "totals",
        "A row is a function's value, from a format whose call paths can only be estimated.",
        [
            TRACK,
            ref("function", "functions"),
            METRIC,
            ("self", NUMBER),
            ("total", NUMBER),
            ("calls", NUMBER),
        ],
        required=("function", "metric"),
        is_content=True,
    ),
    TableSpec(
        "spreads",
        "A row is the least and the greatest total of any rank, where ranks are pooled.",
        [STACK, METRIC, ("min", NUMBER), ("max", NUMBER)],
    ),
    TableSpec(
        "measures",
        "A row is the bytes or the waiting time that a profile states for a call path.",
        # `kind` is a MeasureKind. A value is the path's own, without its callees.
        [TRACK, STACK, keyword("kind"), ("value", NUMBER)],
    ),
    TableSpec(
        "stated",
        "A row is a value that the profiler worked out itself.",
        # `key` is a StatedKey. The track is a process, or NONE for all; the region "" is the whole
        # run. A producer's own per-region fractions, such as top-down shares, keep its name as
        # their key.
        [
            TRACK,
            TextColumn("region", Redaction.NAME),
            TextColumn("key", Redaction.NAME, Masking.KEY),
            ("value", NUMBER),
        ],
        required=("region", "key"),
        is_content=True,
    ),
    TableSpec(
        "file_operations",
        "A row is a read, a write or a flush.",
        # `mode` is "read", "write" or "flush". `layer` is such as "POSIX" or "MPI-IO"; one layer's
        # operations may be the work of another's.
        [
            TRACK,
            time("time"),
            ("duration", LONG),
            ref("span", "spans"),
            TextColumn("file", Redaction.DATA_FILE),
            TextColumn("layer", Redaction.NAME, Masking.KEY),
            keyword("mode"),
            ("bytes", LONG),
        ],
        kind=EventKind.HOST,
        is_filtered_by_time=True,
    ),
    TableSpec(
        "marks",
        "A row is an event without a duration.",
        # A mark without a track concerns the whole run.
        [TRACK, time("time"), TextColumn("name", Redaction.MARK), ref("args", "arguments")],
        required=("name",),
        kind=EventKind.MARKS,
        is_content=True,
        is_filtered_by_time=True,
    ),
    TableSpec(
        "flows",
        "A row is a link from one span to another, such as a kernel's launch.",
        # `kind` is "launch", "queue", "sync" or "flow".
        [ref("source", "spans"), ref("target", "spans"), keyword("kind")],
        is_dropped_with_spans=True,
    ),
    TableSpec(
        "counters",
        "A row is one reading of a counter.",
        # `unit` is a base unit: "bytes", "bytes/s", "s", "W", "J", or else as the input spells it.
        # A `cumulative` value is a running total.
        [
            TRACK,
            time("time"),
            TextColumn("name", Redaction.NAME),
            TextColumn("series", Redaction.NAME),
            ("value", NUMBER),
            TextColumn("unit", Redaction.NAME, Masking.KEY),
            ("cumulative", FLAG),
        ],
        required=("name",),
        kind=EventKind.COUNTERS,
        is_content=True,
        is_filtered_by_time=True,
    ),
    TableSpec(
        "figures",
        "A row is a value that the user measured, such as tokens per second.",
        # `better` is "higher" or "lower".
        [TextColumn("name", Redaction.NAME, Masking.KEY), ("value", NUMBER), keyword("better")],
        required=("name", "value"),
    ),
    TableSpec(
        "facts",
        "A row is a setting of the launch, the session, the environment or a device.",
        [
            TRACK,
            keyword("group"),
            TextColumn("key", Redaction.BY_ROW, Masking.KEY),
            TextColumn("value", Redaction.BY_ROW, Masking.FACT),
        ],
        required=("group", "key", "value"),
    ),
    TableSpec(
        "diagnostics",
        "A row says what was repaired, guessed or left out.",
        # `repair` marks damage in the input, which strict mode refuses. `state` is a RunState.
        [
            keyword("level", Level),
            TextColumn("source", Redaction.BY_ROW, Masking.KEY),
            TextColumn("process", Redaction.IDENT),
            time("time"),
            TextColumn("message", Redaction.BY_ROW, Masking.TEXT),
            ("count", LONG),
            ("repair", FLAG),
            keyword("state"),
        ],
        required=("level", "message", "count"),
    ),
    TableSpec(
        "files",
        "A row is an input file, with the size and checksum of it and its companion files.",
        [
            TextColumn("path", Redaction.INPUT_FILE, Masking.KEY),
            TextColumn("format", Redaction.KEEP, Masking.KEY),
            ("bytes", LONG),
            keyword("sha256"),
        ],
    ),
    TableSpec(
        "logs",
        "A row is a file of the program's output.",
        # `bytes` is its whole size, of which `text` may be a part.
        [
            TRACK,
            TextColumn("name", Redaction.DROP_ROWS),
            TextColumn("text", Redaction.DROP_ROWS, Masking.TEXT),
            ("bytes", LONG),
        ],
        is_content=True,
    ),
)
