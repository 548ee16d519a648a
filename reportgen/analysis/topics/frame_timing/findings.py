"""Frames that miss their refresh, and frames that take far longer than those around them."""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.core.timeline_links import timeline_view
from reportgen.analysis.findings.finding import Evidence, Finding, Severity
from reportgen.analysis.findings.rule import RunRule
from reportgen.analysis.findings.thresholds import DEFAULT_THRESHOLDS, Thresholds
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.frame_timing.frames import CPU, DISPLAY, GPU, STUTTER_FACTOR
from reportgen.analysis.topics.frame_timing.series import causes_table, frames_of, series_table
from reportgen.units import format_count, percent, seconds

_MIN_FRAMES, _MIN_MISSED = 30, 3
_NEXT_STEPS = {
    CPU: "The CPU holds these frames up. See on the timeline, or with a CPU profiler, what runs "
    "during the longest ones, and move loading, compiling and allocation off the drawing thread.",
    GPU: "The GPU holds these frames up. Lower the resolution or the cost of effects, or capture "
    "one of them with the vendor's frame profiler to find the costly pass.",
    DISPLAY: "Neither the CPU nor the GPU was busy for long in these frames. Look for a blocking "
    "call, a frame limiter or a busy compositor.",
    None: "Open the longest frames on the timeline, and see what the drawing threads do meanwhile.",
}
SeriesCheck = Callable[[RunAnalysis, "pd.Series[Any]", Thresholds], Finding | None]


def _check_worst_series(
    analysis: RunAnalysis, thresholds: Thresholds, check: SeriesCheck
) -> list[Finding]:
    """Return the worst series' finding. Programs draw side by side, so gains do not add up."""
    table = series_table(analysis)
    table = table[~table["compositor"] & (table["frames"] >= _MIN_FRAMES)]
    found = [one for _, row in table.iterrows() if (one := check(analysis, row, thresholds))]
    return sorted(found, key=lambda one: (one.gain_s or 0, one.value))[-1:]


def _severity(share: float) -> Severity:
    return "high" if share >= 0.2 else "medium" if share >= 0.05 else "low"


def _next_step(slow: pd.DataFrame) -> Prose:
    counts = slow["bound"].value_counts()
    return (_NEXT_STEPS[str(counts.idxmax()) if 2 * counts.max() > len(slow) else None],)


def _is_missed(rows: pd.DataFrame) -> "pd.Series[bool]":
    """True for late frames, and dropped ones with a budget: others drop frames by design."""
    return (rows["late"] == 1) | ((rows["dropped"] == 1) & rows["budget_s"].notna())


def _delays_a_frame(rows: pd.DataFrame) -> "pd.Series[bool]":
    """The missed frames, and those that last into a missed one's time."""
    missed = _is_missed(rows)
    return missed | missed.shift(-1, fill_value=False)


def _check_missed_frames(
    analysis: RunAnalysis, series: "pd.Series[Any]", thresholds: Thresholds
) -> Finding | None:
    rows = frames_of(analysis, series)
    missed, threshold = rows[_is_missed(rows)], MISSED_FRAMES.threshold(thresholds)
    share = len(missed) / len(rows)
    if share < threshold or len(missed) < _MIN_MISSED:
        return None
    slow = rows[_delays_a_frame(rows)]
    beyond = (slow["time_s"] - slow["budget_s"]).clip(lower=0)
    late = int((missed["late"] == 1).sum())
    outcomes = ((late, "late"), (len(missed) - late, "dropped"))
    counts = " and ".join(
        f"{n:,} {'was' if n == 1 else 'were'} {outcome}" for n, outcome in outcomes if n
    )
    measured = f"Of {format_count(len(rows), 'frame')}, {counts}."
    if pd.notna(series["budget_s"]):
        measured += f" A frame is due every {seconds(series['budget_s'])}."
    causes = causes_table(analysis)
    is_missed = causes[["late", "dropped"]].sum(axis=1) > 0
    causes = causes[(causes["series"] == series["series"]) & is_missed]
    cause = (
        (" The commonest cause given is ", Name(causes["cause"].iloc[0]), ".")
        if len(causes)
        else ()
    )
    return Finding(
        id=MISSED_FRAMES.id,
        severity=_severity(share),
        title=(
            Name(series["series"]),
            f" misses the display's refresh with {percent(share)} of its frames",
        ),
        value=share,
        threshold=threshold,
        measured=(measured, *cause),
        place=series["process"],
        next_step=_next_step(slow[beyond > 0.25 * slow["budget_s"]]),
        evidence=Evidence("frames", "See the frames", {"frames.series": str(series.name)}),
        gain_s=float(beyond.sum()) or None,
        assumption="if each of these frames kept to its budget",
        problem=(
            Name(series["series"]),
            f" misses the display's refresh with {percent(share)} of its frames",
        ),
    )


def _check_stutter(
    analysis: RunAnalysis, series: "pd.Series[Any]", thresholds: Thresholds
) -> Finding | None:
    rows = frames_of(analysis, series)
    stutters = rows["stutter_s"] > 0
    if not thresholds.is_off(MISSED_FRAMES.id) and _check_missed_frames(
        analysis, series, thresholds
    ):
        stutters &= ~_delays_a_frame(rows)
    slow, threshold = rows[stutters], FRAME_STUTTER.threshold(thresholds)
    lost = float(slow["stutter_s"].sum())
    if not lost or (share := lost / series["active_s"]) < threshold:
        return None
    worst = slow.iloc[slow["time_s"].argmax()]
    measured = (
        f"{format_count(len(slow), 'frame')} took over "
        f"{STUTTER_FACTOR} times as long as the frames "
        f"nearby. The excess is {percent(share)} of the drawing time. The longest took "
        f"{seconds(worst['time_s'])}; the median is {seconds(series['frame_time_median_s'])}."
    )
    view = timeline_view(worst["start_s"], worst["time_s"], row="frames")
    return Finding(
        id=FRAME_STUTTER.id,
        severity=_severity(share),
        title=(Name(series["series"]), f" stutters in {format_count(len(slow), 'frame')}"),
        value=share,
        threshold=threshold,
        measured=(measured,),
        place=series["process"],
        next_step=_next_step(slow),
        evidence=Evidence("timeline", "See the longest stutter", view),
        gain_s=lost,
        assumption="if these frames took as long as those nearby",
        problem=(
            Name(series["series"]),
            " stutters: some frames take far longer than those around them",
        ),
    )


def missed_frames(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    yield from _check_worst_series(analysis, thresholds, _check_missed_frames)


MISSED_FRAMES = RunRule(
    id="missed_frames",
    default_threshold=0.02,
    looks_for="late and dropped frames",
    description=(
        "2 % of the frames, and at least 3, are late or dropped. Frames dropped without VSync do "
        "not count."
    ),
    check=missed_frames,
)


def frame_stutter(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    yield from _check_worst_series(analysis, thresholds, _check_stutter)


FRAME_STUTTER = RunRule(
    id="frame_stutter",
    default_threshold=0.01,
    looks_for="stutter",
    description=(
        "Frames that take far longer than those nearby add 1 % to the drawing time. Those that "
        "missed_frames reports do not count."
    ),
    check=frame_stutter,
)
