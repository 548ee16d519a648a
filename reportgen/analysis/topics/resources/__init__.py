"""File I/O and energy."""

from reportgen.analysis.core.declarations import ComparedTable, Topic
from reportgen.analysis.topics.parallel import uses_resources

TOPIC = Topic(
    package=__name__,
    title="File I/O and energy",
    applies=uses_resources,
    compared_tables=(
        ComparedTable(
            "file_io",
            "file_io",
            "File I/O",
            ("mode", "function", "layer", "file"),
            ("time_s", "bytes"),
            "{}, {}, {}, {}",
        ),
        ComparedTable("energy", "energy", "Energy", ("name", "place"), ("energy_j",), "{} on {}"),
    ),
)
