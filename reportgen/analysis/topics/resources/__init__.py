"""File I/O and energy."""

from reportgen.analysis.core.declarations import ComparedTable, Topic
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.model.schema import MeasureKind


def applies(analysis: RunAnalysis) -> bool:
    """Whether file I/O or energy was recorded."""
    run = analysis.run
    return bool(
        len(run["file_operations"])
        or {MeasureKind.BYTES_READ, MeasureKind.BYTES_WRITTEN}
        & {*run["measures"]["kind"].unique().tolist()}
        or {"W", "J"} & {*run["counters"]["unit"].unique().tolist()}
    )


TOPIC = Topic(
    package=__name__,
    title="File I/O and energy",
    applies=applies,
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
