"""What redaction does with each text column. A test fails for a column that is not listed."""

from enum import Enum, auto


class Treat(Enum):
    # The readers' own words, or a checksum: nothing that an input chooses.
    KEEP = auto()
    # A name from the program. It stays, without the paths, hosts, users and arguments in it.
    NAME = auto()
    # The same, but a whole sentence may be a line of a log.
    MARK = auto()
    # A source file or binary keeps its own name, and loses its folders or the rest of its URL.
    CODE_FILE = auto()
    # These become file-1, input-1, id-1 and communicator-1.
    DATA_FILE = auto()
    INPUT_FILE = auto()
    IDENT = auto()
    COMMUNICATOR = auto()
    # The table is emptied, and references to it become NONE.
    DROP_ROWS = auto()
    # It depends on the rest of the row, and has a function of its own.
    BY_ROW = auto()
    # For a column that is not listed: every text becomes text-1, text-2, ...
    UNDECIDED = auto()


DECISIONS: dict[str, dict[str, Treat]] = {
    "tracks": {"kind": Treat.KEEP, "name": Treat.BY_ROW, "ident": Treat.IDENT},
    "metrics": {"name": Treat.NAME, "unit": Treat.KEEP},
    "functions": {
        "name": Treat.NAME,
        "module": Treat.CODE_FILE,
        "path": Treat.CODE_FILE,
        "op": Treat.KEEP,
    },
    "frames": {"file": Treat.CODE_FILE},
    "arguments": {"json": Treat.DROP_ROWS},
    "measures": {"kind": Treat.KEEP},
    "stated": {"region": Treat.NAME, "key": Treat.NAME},
    "communicators": {"name": Treat.COMMUNICATOR, "ident": Treat.IDENT},
    "messages": {"kind": Treat.KEEP, "datatype": Treat.NAME},
    "collectives": {
        "operation": Treat.KEEP,
        "send_datatype": Treat.NAME,
        "receive_datatype": Treat.NAME,
    },
    "regions": {"name": Treat.NAME},
    "file_operations": {"file": Treat.DATA_FILE, "layer": Treat.NAME, "mode": Treat.KEEP},
    "marks": {"name": Treat.MARK},
    "flows": {"kind": Treat.KEEP},
    "counters": {"name": Treat.NAME, "series": Treat.NAME, "unit": Treat.NAME},
    "allocations": {"kind": Treat.KEEP},
    "facts": {"group": Treat.KEEP, "key": Treat.BY_ROW, "value": Treat.BY_ROW},
    "diagnostics": {
        "level": Treat.KEEP,
        "state": Treat.KEEP,
        "source": Treat.BY_ROW,
        "process": Treat.IDENT,
        "message": Treat.BY_ROW,
    },
    "files": {"path": Treat.INPUT_FILE, "format": Treat.KEEP, "sha256": Treat.KEEP},
    "logs": {"name": Treat.DROP_ROWS, "text": Treat.DROP_ROWS},
    "presents": {"series": Treat.IDENT, "cause": Treat.NAME},
    "counts": {"name": Treat.NAME, "place": Treat.NAME, "unit": Treat.NAME, "missing": Treat.NAME},
    "turnover": {"kind": Treat.KEEP},
    "holdings": {"kind": Treat.KEEP},
    "snapshots": {"unit": Treat.KEEP, "kind": Treat.KEEP},
    "sources": {"file": Treat.DROP_ROWS, "text": Treat.DROP_ROWS, "doubt": Treat.DROP_ROWS},
    "instructions": {"text": Treat.DROP_ROWS, "doubt": Treat.DROP_ROWS},
    "mappings": {"path": Treat.DROP_ROWS, "build_id": Treat.DROP_ROWS},
    "figures": {"name": Treat.NAME, "better": Treat.KEEP},
}
