"""AMD's rocprofv3 output as CSV, JSON or a rocpd database, and the older rocprof's CSV."""

from reportgen.model.builder import RunBuilder
from reportgen.readers.formats.rocprof.records import RocprofRecords
from reportgen.readers.formats.rocprof.writer import write_records
from reportgen.readers.signatures import is_database
from reportgen.readers.signatures.rocprof import is_json
from reportgen.readers.source import Source


def read(source: Source, builder: RunBuilder) -> None:
    recording = RocprofRecords()
    if is_database(source):
        from reportgen.readers.formats.rocprof.database import read_database

        read_database(source, recording)
    elif is_json(source):
        from reportgen.readers.formats.rocprof.json_output import read_document

        read_document(source, recording, builder)
    else:
        from reportgen.readers.formats.rocprof.csv_output import read_tables

        read_tables(source, recording, builder)
    write_records(recording, builder)
