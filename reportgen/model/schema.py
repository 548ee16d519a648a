"""The tables of a run.

A reference column holds row numbers of another table, or NONE. A time column holds nanoseconds
from the run's origin. Merging, shifting and validation find both through field metadata, so a
new table needs only its entry here. A value that was not recorded is null.
"""

from enum import StrEnum

import pyarrow as pa

NONE = -1
NS_PER_S = 1e9


class TrackKind(StrEnum):
    HOST = "host"
    PROCESS = "process"
    THREAD = "thread"
    DEVICE = "device"
    STREAM = "stream"
    # Spans on these two are shown, but they are not work: they overlap or repeat other spans.
    ASYNC = "async"
    ANNOTATION = "annotation"


class FactGroup(StrEnum):
    LAUNCH = "launch"
    SESSION = "session"
    ENVIRONMENT = "environment"
    DEVICE = "device"


class Level(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INFO = "info"


def _ref(name: str, table: str) -> pa.Field:
    return pa.field(name, pa.int32(), metadata={"ref": table})


def _time(name: str) -> pa.Field:
    return pa.field(name, pa.int64(), metadata={"time": "ns"})


_TEXT, _FLAG, _NUMBER = pa.string(), pa.bool_(), pa.float64()
_TRACK, _STACK, _METRIC = (
    _ref("track", "tracks"),
    _ref("stack", "stacks"),
    _ref("metric", "metrics"),
)

_FIELDS = {
    # `ident` is the process, thread, device or stream id as the input spells it.
    "tracks": [
        _ref("parent", "tracks"),
        ("kind", _TEXT),
        ("name", _TEXT),
        ("ident", _TEXT),
        ("rank", pa.int32()),
    ],
    # `unit` is "ns", "count" or "bytes".
    "metrics": [("name", _TEXT), ("unit", _TEXT), ("sampled", _FLAG)],
    # `path` is the binary or source file that holds the function, `module` its short label.
    "functions": [
        ("name", _TEXT),
        ("module", _TEXT),
        ("path", _TEXT),
        ("line", pa.int64()),
        ("op", _TEXT),
        ("unresolved", _FLAG),
    ],
    # A place inside a function.
    "frames": [
        _ref("function", "functions"),
        ("file", _TEXT),
        ("line", pa.int64()),
        ("address", pa.uint64()),
        ("inlined", _FLAG),
    ],
    "stacks": [_ref("parent", "stacks"), _ref("frame", "frames")],
    "arguments": [("json", _TEXT)],
    # Sorted by track, start and longest first. Only spans on threads have a parent and a stack.
    "spans": [
        _TRACK,
        _time("start"),
        ("duration", pa.int64()),
        _ref("frame", "frames"),
        _ref("parent", "spans"),
        _STACK,
        _ref("args", "arguments"),
        ("correlation", pa.int64()),
        ("cpu_time", pa.int64()),
        ("bytes", pa.int64()),
        ("unfinished", _FLAG),
    ],
    "samples": [_TRACK, _time("time"), _STACK, _METRIC, ("weight", _NUMBER), ("core", pa.int32())],
    # Values per call path, from formats that hold no events.
    "profile": [_TRACK, _STACK, _METRIC, ("self", _NUMBER), ("calls", _NUMBER)],
    # Values per function, from formats whose call paths can only be estimated.
    "totals": [
        _TRACK,
        _ref("function", "functions"),
        _METRIC,
        ("self", _NUMBER),
        ("total", _NUMBER),
        ("calls", _NUMBER),
    ],
    # A thread starts or stops running on a core.
    "switches": [_TRACK, _time("time"), ("core", pa.int32()), ("running", _FLAG)],
    # A mark without a track concerns the whole run.
    "marks": [_TRACK, _time("time"), ("name", _TEXT), _ref("args", "arguments")],
    # `kind` is "launch", "sync" or "flow".
    "flows": [_ref("source", "spans"), _ref("target", "spans"), ("kind", _TEXT)],
    "counters": [_TRACK, _time("time"), ("name", _TEXT), ("series", _TEXT), ("value", _NUMBER)],
    # `bytes` is negative for a release; `kind` is "heap", "device" or "pinned".
    "allocations": [
        _TRACK,
        _time("time"),
        _STACK,
        ("kind", _TEXT),
        ("device", pa.int32()),
        ("bytes", pa.int64()),
        ("address", pa.uint64()),
    ],
    "facts": [_TRACK, ("group", _TEXT), ("key", _TEXT), ("value", _TEXT)],
    # `repair` marks damage in the input, which strict mode refuses.
    "diagnostics": [
        ("level", _TEXT),
        ("source", _TEXT),
        ("process", _TEXT),
        _time("time"),
        ("message", _TEXT),
        ("count", pa.int64()),
        ("repair", _FLAG),
    ],
    "files": [("path", _TEXT), ("format", _TEXT), ("bytes", pa.int64()), ("sha256", _TEXT)],
}
SCHEMAS = {name: pa.schema(fields) for name, fields in _FIELDS.items()}


def referenced_table(field: pa.Field) -> str | None:
    target: bytes | None = (field.metadata or {}).get(b"ref")
    return target.decode() if target else None


def is_time(field: pa.Field) -> bool:
    return b"time" in (field.metadata or {})
