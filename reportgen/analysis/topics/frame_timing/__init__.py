"""Frames and their timing."""

from reportgen.analysis.core.declarations import ComparedTable, GateMetric, Topic
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.model.columns import column
from reportgen.model.operations import Op

MEAN_FRAME_TIME = "frame_time_mean_s"
# Those of the main series.
KEYS = (
    *("frames", "frames_per_s", "low_frames_per_s"),
    *(MEAN_FRAME_TIME, "frame_time_median_s", "frame_time_p95_s", "frame_time_p99_s"),
    *("dropped_frame_share", "late_frame_share"),
)


def applies(analysis: RunAnalysis) -> bool:
    return len(analysis.run["presents"]) > 0


def has_only_frames(analysis: RunAnalysis) -> bool:
    """Whether no code was measured, so that nothing can be said of functions."""
    return applies(analysis) and bool(
        (column(analysis.run["functions"], "op") == Op.ANNOTATION).all()
    )


def _speed_metric(analysis: RunAnalysis) -> str | None:
    return MEAN_FRAME_TIME if has_only_frames(analysis) else None


TOPIC = Topic(
    package=__name__,
    title="Frame timing",
    applies=applies,
    summary_keys=KEYS,
    compared_tables=(
        ComparedTable(
            "frame_series",
            "frame_series",
            "Frame series",
            ("series",),
            ("frames_per_s", "low_frames_per_s", "dropped_frame_share", "late_frame_share"),
            are_parts=False,
            sums_ranks=False,
        ),
    ),
    gate_metrics={
        MEAN_FRAME_TIME: GateMetric("frame time"),
        "frame_time_p95_s": GateMetric("p95 frame time"),
    },
    speed_metric=_speed_metric,
)
