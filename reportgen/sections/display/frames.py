"""Frame rate, frame times, late and dropped frames, and what limits them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from reportgen.analysis.display import has_only_frames
from reportgen.analysis.display.frames import STUTTER_FACTOR
from reportgen.analysis.display.results import described
from reportgen.analysis.display.series import (
    causes_table,
    frames_of,
    longest_table,
    main_series,
    series_table,
)
from reportgen.sections.blocks import (
    Block,
    ChartPanel,
    Charts,
    Column,
    Control,
    Figure,
    Figures,
    Section,
    Switch,
    Table,
    Text,
)
from reportgen.sections.context import Context
from reportgen.sections.display import charts
from reportgen.sections.gpu.parts import timeline_links
from reportgen.units import counted, format_value, seconds, shorten, three_digits

_MOST_SERIES = 12
_LATE = Column("late", "Late", "Frames that appeared at least one refresh too late.", "count")
_DROPPED = Column("dropped", "Dropped", "Frames that never appeared.", "count")
_BOUND = Column("bound", "Limited by", "What set the pace: CPU, GPU or display.", "word")
_SERIES = (
    Column("series", "Series", "A swap chain or a layer of one process.", "name"),
    Column("frames", "Frames", "All frames, with the dropped ones.", "count"),
    Column("frames_per_s", "FPS", "Frames per second, without pauses in drawing.", "ratio"),
    Column("low_frames_per_s", "1 % low", "The rate of the slowest 1 % of frames.", "ratio"),
    Column("frame_time_median_s", "Median", "Half of the frames take less time.", "s"),
    Column("frame_time_p99_s", "p99", "99 % of the frames take at most this time.", "s"),
    Column("frame_time_max_s", "Longest", "The time of the longest frame.", "s"),
    *(_LATE, _DROPPED, _BOUND),
)
_CAUSE = Column("cause", "Cause", "The recording's own reason, or the frame's longest stage.")
_CAUSES = (_CAUSE, Column("frames", "Frames", "Frames with this cause.", "count"), _LATE, _DROPPED)
_LONGEST = (
    Column("frame", "Frame", "Its position in the series, from 1. It opens the timeline.", "word"),
    Column("start_s", "Start", "When its CPU work began.", "s"),
    Column("time_s", "Frame time", "From its start to the next frame's.", "s"),
    Column("cpu_s", "CPU busy", "The CPU's work on it, without waits for the display.", "s"),
    Column("gpu_s", "GPU busy", "The GPU's work on it.", "s"),
    Column("latency_s", "Until shown", "From its start until it was on the screen.", "s"),
    _BOUND,
    Column("fate", "Shown", "Whether it appeared in time, late or never.", "word"),
    _CAUSE,
)
GUIDE = (
    "A frame's time runs from its start to the next frame's; pauses in which a program had nothing "
    "to draw are left out where the recording tells them. Even times matter more than a high "
    "average: look at the peaks, at p99 and at the 1 % low, the rate of the slowest 1 % of frames. "
    f"A stutter is a frame that takes over {STUTTER_FACTOR} times as long as those around it. A "
    "frame that keeps the display's pace is limited by the display, and faster code would not "
    "raise the rate."
)


def _rate(value: float) -> str | None:
    return None if pd.isna(value) else f"{three_digits(value)} fps"


def _time(value: float) -> str | None:
    return None if pd.isna(value) else seconds(value)


def _fate(series: "pd.Series[Any]", fate: str) -> Figure:
    if pd.isna(series[fate]):
        return Figure(fate.capitalize(), None)
    share = format_value(series[f"{fate}_frame_share"], "share")
    return Figure(
        fate.capitalize(), share, f"{series[fate]:,} of {counted(series['frames'], 'frame')}"
    )


def _figures(series: "pd.Series[Any]") -> list[Figure]:
    shown, budget = _rate(series["shown_frames_per_s"]), _time(series["budget_s"])
    rate = _rate(series["frames_per_s"])
    lost = f"{seconds(series['stutter_s'])} lost" if series["stutters"] else ""
    return [
        Figure("Frame rate", rate, f"{shown} shown" if shown and shown != rate else "mean"),
        Figure("1 % low", _rate(series["low_frames_per_s"]), "slowest 1 % of frames"),
        Figure("Median", _time(series["frame_time_median_s"]), f"budget {budget}" * bool(budget)),
        Figure(
            "p99", _time(series["frame_time_p99_s"]), f"p95 {seconds(series['frame_time_p95_s'])}"
        ),
        _fate(series, "late"),
        _fate(series, "dropped"),
        Figure("Stutters", f"{series['stutters']:,}", lost),
    ]


def frame_figures(context: Context) -> list[Figure]:
    """For the first screen of a run that has more than frames."""
    rate, _, _, p99, late, dropped, _ = _figures(main_series(context.analysed))
    figures = (rate, replace(p99, label="Frame time, p99"), late, dropped)
    return [figure for figure in figures if figure.value]


def summary_parts(context: Context) -> tuple[list[Figure], list[ChartPanel | None]]:
    """For the first screen of a run that has nothing but frames."""
    main = main_series(context.analysed)
    if not main["active_s"]:
        return _figures(main), []
    rate = charts.rate_panel("frame-rate", frames_of(context.analysed, main), tall=False)
    return _figures(main), [rate, charts.bound_panel("frame-bound", main, wide=False)]


def _longest(context: Context, id: str, rows: pd.DataFrame) -> list[Block]:
    fate = pd.Series("in time", rows.index).where(rows["late"].notna(), "yes")
    fate = fate.where(rows["late"].notna() | rows["dropped"].notna())
    fate = fate.mask(rows["late"].fillna(False), "late").mask(
        rows["dropped"].fillna(False), "never"
    )
    words = [f"frame {frame:,}" for frame in rows["frame"]]
    links = timeline_links(context.analysed, words, rows, "time_s")
    rows = rows.assign(frame=words, fate=fate, link=links)
    return [Table(id, "Longest frames", _LONGEST, rows, interactive=False)]


def _of_series(context: Context, series: "pd.Series[Any]") -> Sequence[Block]:
    rows, id = frames_of(context.analysed, series), f"frames-{series.name}"
    # The first screen has the sentence, the figures and two of the charts of a run's only series.
    is_summarised = has_only_frames(context.analysed) and len(series_table(context.analysed)) == 1
    opening: list[Block] = [Text(described(series), "verdict"), Figures(_figures(series))]
    blocks = [] if is_summarised else opening
    if series["compositor"]:
        note = "This compositor draws only when something has changed: a long frame may be a pause."
        blocks.append(Text((note,)))
    if series["active_s"]:
        histogram = charts.histogram_panel(f"{id}-histogram", rows, series["budget_s"])
        panels: list[ChartPanel | None] = [charts.frame_time_panel(f"{id}-time", rows)]
        if is_summarised:
            panels.append(replace(histogram, wide=True))
        else:
            rate = charts.rate_panel(f"{id}-rate", rows, tall=True)
            panels += [rate, histogram, charts.bound_panel(f"{id}-bound", series, wide=True)]
        blocks.append(Charts([panel for panel in panels if panel]))
    causes, longest = (
        table[table["series"] == series["series"]]
        for table in (causes_table(context.analysed), longest_table(context.analysed))
    )
    if len(causes):
        blocks.append(Table(f"{id}-causes", "Causes", _CAUSES, causes, interactive=False))
    return blocks + (_longest(context, f"{id}-longest", longest) if len(longest) else [])


def section(context: Context) -> Section | None:
    table = series_table(context.analysed)
    offered = table.head(_MOST_SERIES)
    variants = {str(number): _of_series(context, row) for number, row in offered.iterrows()}
    if len(table) == 1:
        return Section("frames", "Frames", GUIDE, next(iter(variants.values())))
    options = [(str(number), shorten(label, 70)) for number, label in offered["series"].items()]
    switch = Switch(Control("frames.series", "Series", options, options[0][0]), variants)
    note = f"The first {_MOST_SERIES} can be chosen above." * (len(table) > _MOST_SERIES)
    overview = Table("frame-series", "All series", _SERIES, table, note=note)
    return Section("frames", "Frames", GUIDE, [switch, overview])
