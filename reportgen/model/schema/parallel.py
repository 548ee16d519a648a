"""MPI and OpenMP."""

import pyarrow as pa

from reportgen.model.schema.fields import INT, LONG, STACK, TEXT, TRACK, ref, time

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

FIELDS = {
    # `members` are in the communicator's own order. `ident` parts equal ones, such as duplicates.
    "communicators": [("name", TEXT), ("ident", TEXT), ("members", pa.list_(INT))],
    # One end of a message: a send when it starts, a receive when it completes. `kind` is a
    # MessageKind. The builder fills `sequence`, which both ends of a message share.
    "messages": [
        *_MPI_OPERATION,
        ("kind", TEXT),
        ("peer", INT),
        ("tag", LONG),
        ("bytes", LONG),
        ("datatype", TEXT),
        ("sequence", LONG),
    ],
    # One member's part in a collective, from when it enters. `operation` is a Collective. The
    # builder fills `sequence`, which all members' parts share.
    "collectives": [
        *_MPI_OPERATION,
        ("operation", TEXT),
        ("root", INT),
        ("sent", LONG),
        ("received", LONG),
        ("send_datatype", TEXT),
        ("receive_datatype", TEXT),
        ("sequence", LONG),
    ],
    # An instance of an OpenMP parallel region, from fork to join on the thread that forks it.
    # `stack` is the path that it was forked from, and `level` is 0 unless it is nested.
    "regions": [
        TRACK,
        time("start"),
        ("duration", LONG),
        ("name", TEXT),
        STACK,
        ("level", INT),
    ],
    # One thread's time in an instance, the forking thread's too.
    "teams": [ref("region", "regions"), TRACK, time("start"), ("duration", LONG)],
}
