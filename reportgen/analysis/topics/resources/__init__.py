"""Energy."""

from reportgen.analysis.core.declarations import ComparedTable, Topic
from reportgen.analysis.run_analysis import RunAnalysis


def applies(analysis: RunAnalysis) -> bool:
    """Whether power or energy was recorded."""
    return bool({"W", "J"} & {*analysis.run["counters"]["unit"].unique().tolist()})


TOPIC = Topic(
    package=__name__,
    title="Energy",
    applies=applies,
    compared_tables=(
        ComparedTable("energy", "energy", "Energy", ("name", "place"), ("energy_j",), "{} on {}"),
    ),
)
