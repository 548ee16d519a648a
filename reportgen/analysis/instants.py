"""Times as the timeline counts them, and links to a stretch of it."""

from reportgen.analysis.analysed import Analysed
from reportgen.model.schema import NS_PER_S


def since_start(analysed: Analysed) -> int:
    """The time that the timeline calls 0."""
    return analysed.run.extent[0] if analysed.run.extent else 0


def timeline_view(start_s: float, length_s: float) -> dict[str, str]:
    """Settings that select a stretch of the timeline, and show it with its surroundings."""
    start, length = round(start_s * NS_PER_S), max(1, round(length_s * NS_PER_S))
    margin = length // 4
    return {
        "tl.view": f"{max(0, start - margin)}_{start + length + margin}",
        "tl.range": f"{start}_{start + length}",
    }
