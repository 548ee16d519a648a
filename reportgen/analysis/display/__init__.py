"""Frames and their timing."""

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.keyed_table import Keyed, Leading
from reportgen.model.columns import column
from reportgen.model.operations import Op

MEAN_FRAME_TIME = "frame_time_mean_s"
# Those of the main series.
KEYS = (
    *("frames", "frames_per_s", "low_frames_per_s"),
    *(MEAN_FRAME_TIME, "frame_time_median_s", "frame_time_p95_s", "frame_time_p99_s"),
    *("dropped_frame_share", "late_frame_share"),
)
LEADING = {
    MEAN_FRAME_TIME: Leading("frame time"),
    "frame_time_p95_s": Leading("p95 frame time"),
}
FINDINGS = ("missed_frames", "frame_stutter")
COMPARED: tuple[Keyed, ...] = (
    Keyed(
        "frame_series",
        "frame_series",
        "Frame series",
        ("series",),
        ("frames_per_s", "low_frames_per_s", "dropped_frame_share", "late_frame_share"),
        are_parts=False,
        sums_ranks=False,
    ),
)


def applies(analysed: Analysed) -> bool:
    return len(analysed.run["presents"]) > 0


def has_only_frames(analysed: Analysed) -> bool:
    """Whether no code was measured, so that nothing can be said of functions."""
    return applies(analysed) and bool(
        (column(analysed.run["functions"], "op") == Op.ANNOTATION).all()
    )


def measure(analysed: Analysed) -> str | None:
    return MEAN_FRAME_TIME if has_only_frames(analysed) else None
