"""MPI and OpenMP."""

import pyarrow as pa

from reportgen.model.schema.kinds import EventKind, MessageKind
from reportgen.model.schema.spec import (
    INT,
    LONG,
    STACK,
    TRACK,
    Redaction,
    TableSpec,
    TextColumn,
    keyword,
    ref,
    time,
)

# The call that starts an operation, and the one that completes it: the same if it blocks, else
# a wait or a test. `rank` and all other ranks are those of MPI_COMM_WORLD.
_MPI_OPERATION = [
    TRACK,
    time("time"),
    ref("span", "spans"),
    ref("done", "spans"),
    ("rank", INT),
    ref("communicator", "communicators"),
]

TABLES = (
    TableSpec(
        "communicators",
        "A row is an MPI communicator with its members.",
        # `members` are in the communicator's own order. `ident` parts equal ones, such as
        # duplicates.
        [
            TextColumn("name", Redaction.COMMUNICATOR),
            TextColumn("ident", Redaction.IDENT),
            ("members", pa.list_(INT)),
        ],
        required=("name", "ident"),
    ),
    TableSpec(
        "messages",
        "A row is one end of an MPI message.",
        # One end of a message: a send when it starts, a receive when it completes. `kind` is a
        # MessageKind. The builder fills `sequence`, which both ends of a message share.
        [
            *_MPI_OPERATION,
            keyword("kind", MessageKind),
            ("peer", INT),
            ("tag", LONG),
            ("bytes", LONG),
            TextColumn("datatype", Redaction.NAME),
            ("sequence", LONG),
        ],
        required=("time", "kind", "sequence"),
        kind=EventKind.MPI,
        is_filtered_by_time=True,
    ),
    TableSpec(
        "collectives",
        "A row is one rank's part in an MPI collective.",
        # One member's part in a collective, from when it enters. `operation` is a Collective. The
        # builder fills `sequence`, which all members' parts share.
        [
            *_MPI_OPERATION,
            keyword("operation"),
            ("root", INT),
            ("sent", LONG),
            ("received", LONG),
            TextColumn("send_datatype", Redaction.NAME),
            TextColumn("receive_datatype", Redaction.NAME),
            ("sequence", LONG),
        ],
        required=("time", "operation", "sequence"),
        kind=EventKind.MPI,
        is_filtered_by_time=True,
    ),
    TableSpec(
        "regions",
        "A row is an instance of an OpenMP parallel region.",
        # An instance of an OpenMP parallel region, from fork to join on the thread that forks it.
        # `stack` is the path that it was forked from, and `level` is 0 unless it is nested.
        [
            TRACK,
            time("start"),
            ("duration", LONG),
            TextColumn("name", Redaction.NAME),
            STACK,
            ("level", INT),
        ],
        required=("track", "start", "duration"),
        kind=EventKind.OPENMP,
    ),
    TableSpec(
        "teams",
        "A row is one thread's time in an instance of an OpenMP parallel region.",
        # The forking thread has a row too.
        [ref("region", "regions"), TRACK, time("start"), ("duration", LONG)],
        required=("region", "track", "start", "duration"),
        kind=EventKind.OPENMP,
    ),
)
