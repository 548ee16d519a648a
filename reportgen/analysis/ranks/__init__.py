"""Groups of ranks that behave alike, and the ranks that fit none."""

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.keyed_table import Keyed

KEYS: tuple[str, ...] = ()
FINDINGS: tuple[str, ...] = ()
COMPARED: tuple[Keyed, ...] = ()

# Fewer ranks can be told apart at a glance.
FEWEST_RANKS = 32


def applies(analysed: Analysed) -> bool:
    if len(analysed.run.ranks) < FEWEST_RANKS:
        return False
    return bool(analysed.seconds_per_unit or analysed.busy_intervals)


def roles(analysed: Analysed) -> dict[int, str]:
    """By rank, for representatives and the furthest outliers. Empty in a run with few ranks."""
    if not applies(analysed):
        return {}
    from reportgen.analysis.ranks.groups import grouping

    found = grouping(analysed)
    return found.shown if found else {}
