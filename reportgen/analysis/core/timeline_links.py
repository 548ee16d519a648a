"""Times as the timeline counts them, and links to a stretch of it."""

from typing import Any

import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.model.schema import NS_PER_S


def timeline_origin_ns(analysis: RunAnalysis) -> int:
    """The time that the timeline calls 0."""
    return analysis.run.extent[0] if analysis.run.extent else 0


def rank_to_show(analysis: RunAnalysis, rank: Any) -> int | None:
    """Among several ranks, a link must also say whose rows it means."""
    return int(rank) if len(analysis.run.ranks) > 1 and pd.notna(rank) else None


def timeline_view(
    start_s: float, length_s: float, rank: int | None = None, row: str | None = None
) -> dict[str, str]:
    """Settings that select a stretch of the timeline, and show it with its surroundings.

    `row` is shown even if the user has hidden it. It is a kind, perhaps with an id: `device 0`.
    """
    start, length = round(start_s * NS_PER_S), max(1, round(length_s * NS_PER_S))
    margin = length // 4
    settings = {
        "tl.view": f"{max(0, start - margin)}_{start + length + margin}",
        "tl.range": f"{start}_{start + length}",
        "tl.rank": rank,
        "tl.show": row,
    }
    return {key: str(value) for key, value in settings.items() if value is not None}
