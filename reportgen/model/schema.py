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


class MessageKind(StrEnum):
    SEND = "send"
    RECEIVE = "receive"
    PUT = "put"
    GET = "get"


class Collective(StrEnum):
    """Forms with varying counts, such as MPI_Gatherv, count as the plain one."""

    BARRIER = "barrier"
    BROADCAST = "broadcast"
    SCATTER = "scatter"
    GATHER = "gather"
    REDUCE = "reduce"
    ALLGATHER = "allgather"
    ALLTOALL = "alltoall"
    ALLREDUCE = "allreduce"
    REDUCE_SCATTER = "reduce-scatter"
    SCAN = "scan"
    # Making or freeing a communicator, window or file.
    OTHER = "other"


class Measure(StrEnum):
    """What a profile states of a call path beside its cost. Times are nanoseconds."""

    BYTES_SENT = "bytes_sent"
    BYTES_RECEIVED = "bytes_received"
    BYTES_READ = "bytes_read"
    BYTES_WRITTEN = "bytes_written"
    LATE_SENDER = "late_sender"
    LATE_RECEIVER = "late_receiver"
    WAIT_AT_BARRIER = "wait_at_barrier"
    WAIT_AT_NXN = "wait_at_nxn"
    LATE_BROADCAST = "late_broadcast"
    EARLY_REDUCE = "early_reduce"
    CRITICAL_PATH = "critical_path"


class Stated(StrEnum):
    """Figures that a tool worked out itself. Those in seconds are sums over CPUs, but ELAPSED."""

    ELAPSED = "elapsed_s"
    USEFUL = "useful_s"
    MPI = "mpi_time_s"
    OMP_IMBALANCE = "omp_imbalance_s"
    OMP_SCHEDULING = "omp_scheduling_s"
    OMP_SERIAL = "omp_serial_s"
    CPUS = "cpus"
    NODES = "nodes"
    MPI_CALLS = "mpi_calls"
    OMP_REGIONS = "omp_regions"
    OMP_TASKS = "omp_tasks"
    CYCLES = "cycles"
    INSTRUCTIONS = "instructions"
    PARALLEL_EFFICIENCY = "parallel_efficiency"
    MPI_EFFICIENCY = "mpi_parallel_efficiency"
    LOAD_BALANCE = "load_balance"
    LOAD_BALANCE_IN_NODE = "load_balance_in_node"
    LOAD_BALANCE_ACROSS_NODES = "load_balance_across_nodes"
    COMMUNICATION_EFFICIENCY = "communication_efficiency"
    OMP_EFFICIENCY = "omp_parallel_efficiency"
    OMP_LOAD_BALANCE = "omp_load_balance"
    OMP_SCHEDULING_EFFICIENCY = "omp_scheduling_efficiency"
    OMP_SERIALISATION = "omp_serialisation_efficiency"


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
_INT, _LONG = pa.int32(), pa.int64()
# The call that starts an operation, and the one that completes it: the same if it blocks, else
# a wait or a test. `rank` and all other ranks are those of MPI_COMM_WORLD.
_MPI_OPERATION = [
    _TRACK,
    _time("time"),
    _ref("span", "spans"),
    _ref("done", "spans"),
    ("rank", _INT),
    _ref("communicator", "communicators"),
]

_FIELDS = {
    # `ident` is the process, thread, device or stream id as the input spells it.
    "tracks": [
        _ref("parent", "tracks"),
        ("kind", _TEXT),
        ("name", _TEXT),
        ("ident", _TEXT),
        ("rank", pa.int32()),
    ],
    # Where a process ran inside its host.
    "placements": [_TRACK, ("socket", _INT), ("die", _INT)],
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
        ("in_loop", _FLAG),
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
    # What a counter gained in a span's own code, without the spans inside it.
    "span_values": [_ref("span", "spans"), _METRIC, ("self", _NUMBER)],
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
    # The least and the greatest total of any rank, where one track holds the sum of all ranks.
    "spreads": [_STACK, _METRIC, ("min", _NUMBER), ("max", _NUMBER)],
    # `kind` is a Measure. A value is the path's own, without its callees.
    "measures": [_TRACK, _STACK, ("kind", _TEXT), ("value", _NUMBER)],
    # `key` is a Stated. The track is a process, or NONE for all; the region "" is the whole run.
    # A producer's own per-region fractions, such as top-down shares, keep its name as their key.
    "stated": [_TRACK, ("region", _TEXT), ("key", _TEXT), ("value", _NUMBER)],
    # `members` are in the communicator's own order. `ident` parts equal ones, such as duplicates.
    "communicators": [("name", _TEXT), ("ident", _TEXT), ("members", pa.list_(_INT))],
    # One end of a message: a send when it starts, a receive when it completes. `kind` is a
    # MessageKind. The builder fills `sequence`, which both ends of a message share.
    "messages": [
        *_MPI_OPERATION,
        ("kind", _TEXT),
        ("peer", _INT),
        ("tag", _LONG),
        ("bytes", _LONG),
        ("datatype", _TEXT),
        ("sequence", _LONG),
    ],
    # One member's part in a collective, from when it enters. `operation` is a Collective. The
    # builder fills `sequence`, which all members' parts share.
    "collectives": [
        *_MPI_OPERATION,
        ("operation", _TEXT),
        ("root", _INT),
        ("sent", _LONG),
        ("received", _LONG),
        ("send_datatype", _TEXT),
        ("receive_datatype", _TEXT),
        ("sequence", _LONG),
    ],
    # An instance of an OpenMP parallel region, from fork to join on the thread that forks it.
    # `stack` is the path that it was forked from, and `level` is 0 unless it is nested.
    "regions": [
        _TRACK,
        _time("start"),
        ("duration", _LONG),
        ("name", _TEXT),
        _STACK,
        ("level", _INT),
    ],
    # One thread's time in an instance, the forking thread's too.
    "teams": [_ref("region", "regions"), _TRACK, _time("start"), ("duration", _LONG)],
    # `mode` is "read", "write" or "flush". `layer` is such as "POSIX" or "MPI-IO"; one layer's
    # operations may be the work of another's.
    "file_operations": [
        _TRACK,
        _time("time"),
        ("duration", _LONG),
        _ref("span", "spans"),
        ("file", _TEXT),
        ("layer", _TEXT),
        ("mode", _TEXT),
        ("bytes", _LONG),
    ],
    # A thread starts or stops running on a core.
    "switches": [_TRACK, _time("time"), ("core", pa.int32()), ("running", _FLAG)],
    # A mark without a track concerns the whole run.
    "marks": [_TRACK, _time("time"), ("name", _TEXT), _ref("args", "arguments")],
    # `kind` is "launch", "sync" or "flow".
    "flows": [_ref("source", "spans"), _ref("target", "spans"), ("kind", _TEXT)],
    # `unit` is a base unit: "bytes", "bytes/s", "s", "W", "J", or else as the input spells it.
    # A `cumulative` value is a running total.
    "counters": [
        _TRACK,
        _time("time"),
        ("name", _TEXT),
        ("series", _TEXT),
        ("value", _NUMBER),
        ("unit", _TEXT),
        ("cumulative", _FLAG),
    ],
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
    # What users measured themselves, such as tokens/s. `better` is "higher" or "lower".
    "figures": [("name", _TEXT), ("value", _NUMBER), ("better", _TEXT)],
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
