"""What this topic adds to a report."""

from typing import Any

import pandas as pd

from reportgen.analysis.core.declarations import TopicResults
from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.findings.rule import rules_in
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.frame_timing import KEYS, findings
from reportgen.analysis.topics.frame_timing.frames import DISPLAY
from reportgen.analysis.topics.frame_timing.series import (
    causes_table,
    longest_frames_table,
    main_series,
    series_table,
)
from reportgen.units import format_count, format_three_digits, percent, seconds

_DRAWING = 0.5
# Of fewer frames, the slowest 1 % is less than one.
_MIN_FOR_P99 = 100


def explains_time(analysis: RunAnalysis) -> bool:
    """A trace of a page that loads has a few frames too."""
    return bool(main_series(analysis)["active_s"] >= _DRAWING * (analysis.run.elapsed_s or 0))


def tables(analysis: RunAnalysis) -> dict[str, pd.DataFrame]:
    return {
        "frame_series": series_table(analysis),
        "frame_causes": causes_table(analysis),
        "longest_frames": longest_frames_table(analysis),
    }


def summary_metrics(analysis: RunAnalysis) -> dict[str, float | None]:
    main = main_series(analysis)
    values = {key: None if pd.isna(main[key]) else float(main[key]) for key in KEYS}
    return values | {"frames": int(main["frames"])}


def sentence(analysis: RunAnalysis) -> Prose:
    return (" ", *described(main_series(analysis)))


def described(series: "pd.Series[Any]") -> Prose:
    name, frames = Name(series["series"]), format_count(series["frames"], "frame")
    if pd.isna(series["frames_per_s"]):
        return (name, f" has {frames}, of which none was drawn.")
    words = f" runs at {format_three_digits(series['frames_per_s'])} frames per second"
    if pd.notna(bound := series["bound"]):
        share = series[f"{bound.lower()}_bound_share"]
        limit = "paced by the display" if bound == DISPLAY else f"limited by the {bound}"
        if bound == DISPLAY and pd.isna(series["budget_s"]):
            limit += " or a frame limiter"
        words += f", mostly {limit}" if share < 0.98 else f", {limit}"
    if series["frames"] >= _MIN_FOR_P99:
        words += f". Of its {frames}, 99 % take at most {seconds(series['frame_time_p99_s'])}"
    else:
        words += f". Of its {frames}, the longest takes {seconds(series['frame_time_max_s'])}"
    shares = {outcome: series[f"{outcome}_frame_share"] for outcome in ("late", "dropped")}
    missed = [f"{percent(share)} are {outcome}" for outcome, share in shares.items() if share > 0]
    if missed:
        words += f"; {' and '.join(missed)}"
    return (name, f"{words}.")


RESULTS = TopicResults(
    tables=tables,
    summary_metrics=summary_metrics,
    rules=rules_in(findings),
    sentence=sentence,
    explains_time=explains_time,
)
