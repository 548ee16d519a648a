"""AMD's rocprofv3 output as CSV, JSON or a rocpd database, and the older rocprof's CSV."""

from reportgen.model.builder import RunBuilder
from reportgen.readers.rocprof.records import Recording
from reportgen.readers.rocprof.writing import write
from reportgen.readers.signatures.rocprof import is_database, is_json
from reportgen.readers.source import Source


def read(source: Source, builder: RunBuilder) -> None:
    recording = Recording()
    if is_database(source):
        from reportgen.readers.rocprof.database import read_database

        read_database(source, recording)
    elif is_json(source):
        from reportgen.readers.rocprof.document import read_document

        read_document(source, recording, builder)
    else:
        from reportgen.readers.rocprof.tables import read_tables

        read_tables(source, recording, builder)
    write(recording, builder)
