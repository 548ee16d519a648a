"""Tracks, call paths, events, and what the input says of itself."""

from reportgen.model.schema.fields import (
    ADDRESS,
    FLAG,
    INT,
    LONG,
    METRIC,
    NUMBER,
    STACK,
    TEXT,
    TRACK,
    ref,
    time,
)

FIELDS = {
    # `ident` is the process, thread, device or stream id as the input spells it.
    "tracks": [
        ref("parent", "tracks"),
        ("kind", TEXT),
        ("name", TEXT),
        ("ident", TEXT),
        ("rank", INT),
    ],
    # Where a process ran inside its host.
    "placements": [TRACK, ("socket", INT), ("die", INT)],
    # `unit` is "ns", "count" or "bytes".
    "metrics": [("name", TEXT), ("unit", TEXT), ("sampled", FLAG)],
    # `path` is the binary or source file that holds the function, `module` its short label.
    "functions": [
        ("name", TEXT),
        ("module", TEXT),
        ("path", TEXT),
        ("line", LONG),
        ("op", TEXT),
        ("unresolved", FLAG),
    ],
    # A place inside a function.
    "frames": [
        ref("function", "functions"),
        ("file", TEXT),
        ("line", LONG),
        ("address", ADDRESS),
        ("inlined", FLAG),
        ("in_loop", FLAG),
    ],
    "stacks": [ref("parent", "stacks"), ref("frame", "frames")],
    "arguments": [("json", TEXT)],
    # Sorted by track, start and longest first. Only spans on threads have a parent and a stack.
    "spans": [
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
    # Spans on threads that lie in the run's parts instead, with their `count` and `total` duration.
    # Their starts count from `zero`. See model/reduction.
    "folds": [
        TRACK,
        STACK,
        ref("args", "arguments"),
        time("zero"),
        ("count", LONG),
        ("total", LONG),
    ],
    # What a counter gained in a span's own code, without the spans inside it.
    "span_values": [ref("span", "spans"), METRIC, ("self", NUMBER)],
    "samples": [TRACK, time("time"), STACK, METRIC, ("weight", NUMBER), ("core", INT)],
    # Values per call path, from formats that hold no events.
    "profile": [TRACK, STACK, METRIC, ("self", NUMBER), ("calls", NUMBER)],
    # Values per function, from formats whose call paths can only be estimated.
    "totals": [
        TRACK,
        ref("function", "functions"),
        METRIC,
        ("self", NUMBER),
        ("total", NUMBER),
        ("calls", NUMBER),
    ],
    # The least and the greatest total of any rank, where one track holds the sum of all ranks.
    "spreads": [STACK, METRIC, ("min", NUMBER), ("max", NUMBER)],
    # `kind` is a Measure. A value is the path's own, without its callees.
    "measures": [TRACK, STACK, ("kind", TEXT), ("value", NUMBER)],
    # `key` is a Stated. The track is a process, or NONE for all; the region "" is the whole run.
    # A producer's own per-region fractions, such as top-down shares, keep its name as their key.
    "stated": [TRACK, ("region", TEXT), ("key", TEXT), ("value", NUMBER)],
    # `mode` is "read", "write" or "flush". `layer` is such as "POSIX" or "MPI-IO"; one layer's
    # operations may be the work of another's.
    "file_operations": [
        TRACK,
        time("time"),
        ("duration", LONG),
        ref("span", "spans"),
        ("file", TEXT),
        ("layer", TEXT),
        ("mode", TEXT),
        ("bytes", LONG),
    ],
    # A mark without a track concerns the whole run.
    "marks": [TRACK, time("time"), ("name", TEXT), ref("args", "arguments")],
    # `kind` is "launch", "queue", "sync" or "flow".
    "flows": [ref("source", "spans"), ref("target", "spans"), ("kind", TEXT)],
    # `unit` is a base unit: "bytes", "bytes/s", "s", "W", "J", or else as the input spells it.
    # A `cumulative` value is a running total.
    "counters": [
        TRACK,
        time("time"),
        ("name", TEXT),
        ("series", TEXT),
        ("value", NUMBER),
        ("unit", TEXT),
        ("cumulative", FLAG),
    ],
    # What users measured themselves, such as tokens/s. `better` is "higher" or "lower".
    "figures": [("name", TEXT), ("value", NUMBER), ("better", TEXT)],
    "facts": [TRACK, ("group", TEXT), ("key", TEXT), ("value", TEXT)],
    # `repair` marks damage in the input, which strict mode refuses. `state` is a RunState.
    "diagnostics": [
        ("level", TEXT),
        ("source", TEXT),
        ("process", TEXT),
        time("time"),
        ("message", TEXT),
        ("count", LONG),
        ("repair", FLAG),
        ("state", TEXT),
    ],
    "files": [("path", TEXT), ("format", TEXT), ("bytes", LONG), ("sha256", TEXT)],
    # Output of the program. `bytes` is its whole size, of which `text` may be a part.
    "logs": [TRACK, ("name", TEXT), ("text", TEXT), ("bytes", LONG)],
}
