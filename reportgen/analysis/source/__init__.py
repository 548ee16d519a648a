"""From functions to their lines, their slices of time and their libraries."""

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.keyed_table import Keyed
from reportgen.model.reduction import span_count

KEYS: tuple[str, ...] = ()
FINDINGS: tuple[str, ...] = ("tuned_library",)
COMPARED: tuple[Keyed, ...] = ()

_SHORTEST_SLICED_S, FEWEST_SLICED_EVENTS = 1.0, 200


def has_lines(analysed: Analysed) -> bool:
    frames = analysed.run["frames"]
    return bool(frames["line"].null_count < len(frames))


def has_text(analysed: Analysed) -> bool:
    return bool(len(analysed.run["sources"]) or len(analysed.run["instructions"]))


def is_long(analysed: Analysed) -> bool:
    """Whether slices of time have something to tell."""
    run = analysed.run
    events = len(run["samples"]) + span_count(run)
    lasts = run.extent is not None and (run.elapsed_s or 0) >= _SHORTEST_SLICED_S
    return lasts and events >= FEWEST_SLICED_EVENTS


def applies(analysed: Analysed) -> bool:
    is_profile = len(analysed.run["samples"]) or len(analysed.run["profile"])
    return bool(is_profile) or has_lines(analysed) or has_text(analysed) or is_long(analysed)
