"""File I/O that was summed as it happened. Single operations are in `file_operations`."""

from reportgen.model.schema.kinds import EventKind
from reportgen.model.schema.spec import (
    INT,
    LONG,
    NUMBER,
    TRACK,
    Redaction,
    TableSpec,
    TextColumn,
    keyword,
    ref,
    time,
)

POSIX, MPI_IO, STDIO = LAYERS = ("POSIX", "MPI-IO", "STDIO")
READ, WRITE = DIRECTIONS = ("read", "write")
# The largest request of each size class but the last, which has no limit.
SIZE_CLASS_LIMITS = (
    100,
    *(n << 10 for n in (1, 10, 100)),
    *(n << 20 for n in (1, 4, 10, 100, 1024)),
)

TABLES = (
    TableSpec(
        "file_records",
        "A row sums what one process, or all ranks together, did with a file through one layer.",
        # The track is a process, or NONE in a sum over several `ranks`. Only such a row names its
        # `slowest` process. Times are seconds, since sums over ranks can outgrow 64 bits of ns.
        # A request is `backward` if it starts before the end of the one before it, and
        # `misaligned` if it does not start at a multiple of the file's `block_bytes`.
        [
            TRACK,
            ("ranks", INT),
            TextColumn("file", Redaction.DATA_FILE),
            keyword("layer", LAYERS),
            *(
                (f"{direction}_{name}", kind)
                for direction in DIRECTIONS
                for name, kind in (
                    ("calls", LONG),
                    ("bytes", LONG),
                    ("s", NUMBER),
                    ("independent", LONG),
                    ("backward", LONG),
                )
            ),
            ("opens", LONG),
            ("stats", LONG),
            ("seeks", LONG),
            ("metadata_s", NUMBER),
            ("misaligned", LONG),
            ("block_bytes", LONG),
            ref("slowest", "tracks"),
            ("slowest_bytes", LONG),
            ("slowest_s", NUMBER),
        ],
        required=("ranks", "layer"),
        kind=EventKind.HOST,
        is_content=True,
    ),
    TableSpec(
        "request_sizes",
        "A row counts a file record's reads or writes in one class of sizes.",
        # `size_class` counts the SIZE_CLASS_LIMITS that the requests exceed.
        [
            ref("record", "file_records"),
            keyword("mode", DIRECTIONS),
            ("size_class", INT),
            ("calls", LONG),
        ],
        required=("record", "mode", "size_class", "calls"),
        kind=EventKind.HOST,
    ),
    TableSpec(
        "file_traffic",
        "A row is the bytes that a process read or wrote through one layer in an interval.",
        [
            TRACK,
            time("start"),
            ("duration", LONG),
            keyword("layer", LAYERS),
            keyword("mode", DIRECTIONS),
            ("bytes", NUMBER),
        ],
        required=("track", "start", "duration", "layer", "mode", "bytes"),
        kind=EventKind.HOST,
        is_content=True,
    ),
)
