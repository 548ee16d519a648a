"""What redaction does with each text column. A test fails for a column that is not listed."""

from enum import Enum, auto


class Treatment(Enum):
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


COLUMN_TREATMENTS: dict[str, dict[str, Treatment]] = {
    "tracks": {"kind": Treatment.KEEP, "name": Treatment.BY_ROW, "ident": Treatment.IDENT},
    "metrics": {"name": Treatment.NAME, "unit": Treatment.KEEP},
    "functions": {
        "name": Treatment.NAME,
        "module": Treatment.CODE_FILE,
        "path": Treatment.CODE_FILE,
        "op": Treatment.KEEP,
    },
    "frames": {"file": Treatment.CODE_FILE},
    "arguments": {"json": Treatment.DROP_ROWS},
    "measures": {"kind": Treatment.KEEP},
    "stated": {"region": Treatment.NAME, "key": Treatment.NAME},
    "communicators": {"name": Treatment.COMMUNICATOR, "ident": Treatment.IDENT},
    "messages": {"kind": Treatment.KEEP, "datatype": Treatment.NAME},
    "collectives": {
        "operation": Treatment.KEEP,
        "send_datatype": Treatment.NAME,
        "receive_datatype": Treatment.NAME,
    },
    "regions": {"name": Treatment.NAME},
    "file_operations": {
        "file": Treatment.DATA_FILE,
        "layer": Treatment.NAME,
        "mode": Treatment.KEEP,
    },
    "marks": {"name": Treatment.MARK},
    "flows": {"kind": Treatment.KEEP},
    "counters": {"name": Treatment.NAME, "series": Treatment.NAME, "unit": Treatment.NAME},
    "allocations": {"kind": Treatment.KEEP},
    "facts": {"group": Treatment.KEEP, "key": Treatment.BY_ROW, "value": Treatment.BY_ROW},
    "diagnostics": {
        "level": Treatment.KEEP,
        "state": Treatment.KEEP,
        "source": Treatment.BY_ROW,
        "process": Treatment.IDENT,
        "message": Treatment.BY_ROW,
    },
    "files": {"path": Treatment.INPUT_FILE, "format": Treatment.KEEP, "sha256": Treatment.KEEP},
    "logs": {"name": Treatment.DROP_ROWS, "text": Treatment.DROP_ROWS},
    "presents": {"series": Treatment.IDENT, "cause": Treatment.NAME},
    "counts": {
        "name": Treatment.NAME,
        "place": Treatment.NAME,
        "unit": Treatment.NAME,
        "missing": Treatment.NAME,
    },
    "turnover": {"kind": Treatment.KEEP},
    "holdings": {"kind": Treatment.KEEP},
    "snapshots": {"unit": Treatment.KEEP, "kind": Treatment.KEEP},
    "sources": {
        "file": Treatment.DROP_ROWS,
        "text": Treatment.DROP_ROWS,
        "doubt": Treatment.DROP_ROWS,
    },
    "instructions": {"text": Treatment.DROP_ROWS, "doubt": Treatment.DROP_ROWS},
    "mappings": {"path": Treatment.DROP_ROWS, "build_id": Treatment.DROP_ROWS},
    "figures": {"name": Treatment.NAME, "better": Treatment.KEEP},
}
