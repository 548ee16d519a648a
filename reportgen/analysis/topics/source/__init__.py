"""From functions to their lines, their slices of time and their libraries."""

from reportgen.analysis.core.declarations import Topic
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.model.reduction import span_count

_MIN_SLICED_S, MIN_SLICED_EVENTS = 1.0, 200


def has_lines(analysis: RunAnalysis) -> bool:
    frames = analysis.run["frames"]
    return bool(frames["line"].null_count < len(frames))


def has_text(analysis: RunAnalysis) -> bool:
    return bool(len(analysis.run["sources"]) or len(analysis.run["instructions"]))


def is_long(analysis: RunAnalysis) -> bool:
    """Whether slices of time have something to tell."""
    run = analysis.run
    events = len(run["samples"]) + span_count(run)
    lasts = run.extent is not None and (run.elapsed_s or 0) >= _MIN_SLICED_S
    return lasts and events >= MIN_SLICED_EVENTS


def applies(analysis: RunAnalysis) -> bool:
    is_profile = len(analysis.run["samples"]) or len(analysis.run["profile"])
    return bool(is_profile) or has_lines(analysis) or has_text(analysis) or is_long(analysis)


TOPIC = Topic(
    package=__name__,
    title="Source code",
    applies=applies,
)
