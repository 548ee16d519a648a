"""Groups of ranks that behave alike, and the ranks that fit none."""

from reportgen.analysis.core.declarations import Topic
from reportgen.analysis.run_analysis import RunAnalysis

# Fewer ranks can be told apart at a glance.
MIN_RANKS = 32


def applies(analysis: RunAnalysis) -> bool:
    if len(analysis.run.ranks) < MIN_RANKS:
        return False
    return bool(analysis.seconds_per_unit or analysis.devices)


def roles(analysis: RunAnalysis) -> dict[int, str]:
    """By rank, for representatives and the furthest outliers. Empty in a run with few ranks."""
    if not applies(analysis):
        return {}
    from reportgen.analysis.topics.ranks.groups import group_ranks

    found = group_ranks(analysis)
    return found.shown if found else {}


TOPIC = Topic(
    package=__name__,
    title="Rank groups",
    applies=applies,
)
