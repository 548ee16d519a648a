"""Frame rate, frame times, late and dropped frames, and what limits them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from reportgen.analysis.findings.finding import Finding
from reportgen.analysis.topics.frame_timing import has_only_frames
from reportgen.analysis.topics.frame_timing.frames import CPU, DISPLAY, GPU, STUTTER_FACTOR
from reportgen.analysis.topics.frame_timing.over_time import (
    MAX_STEPS,
    frame_rates,
    histogram,
    longest_per_step,
)
from reportgen.analysis.topics.frame_timing.results import described
from reportgen.analysis.topics.frame_timing.series import (
    bound_shares,
    causes_table,
    frames_of,
    longest_frames_table,
    main_series,
    series_table,
)
from reportgen.sections.blocks import (
    Block,
    CategoryChart,
    ChartPanel,
    Charts,
    Column,
    Control,
    Figure,
    Figures,
    Picture,
    SectionContent,
    Series,
    StackedChart,
    Switch,
    Table,
    Text,
    TimeChart,
)
from reportgen.sections.colours import AMBER, BLUE, GREY, OTHER, PURPLE, RED
from reportgen.sections.context import Context
from reportgen.sections.core.parts import Slot, SummaryPart
from reportgen.sections.topics.gpu.common import timeline_links
from reportgen.units import format_count, format_three_digits, format_value, seconds, shorten

_COLOURS = {CPU: BLUE, GPU: AMBER, DISPLAY: GREY}
_LINES = (
    ("budget_s", "Budget", GREY),
    ("cpu_s", "CPU busy", _COLOURS[CPU]),
    ("gpu_s", "GPU busy", _COLOURS[GPU]),
    ("time_s", "Frame time", PURPLE),
)

_MAX_SERIES = 12
_WELL_OVER_BUDGET = 1.25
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
_LONGEST_FRAME_COLUMNS = (
    Column("frame", "Frame", "Its position in the series, from 1. It opens the timeline.", "word"),
    Column("start_s", "Start", "When its CPU work began.", "s"),
    Column("time_s", "Frame time", "From its start to the next frame's.", "s"),
    Column("cpu_s", "CPU busy", "The CPU's work on it, without waits for the display.", "s"),
    Column("gpu_s", "GPU busy", "The GPU's work on it.", "s"),
    Column("latency_s", "Until shown", "From its start until it was on the screen.", "s"),
    _BOUND,
    Column("outcome", "Shown", "Whether it appeared in time, late or never.", "word"),
    _CAUSE,
)
_GUIDE = (
    "A frame's time runs from its start to the next frame's; pauses in which a program had nothing "
    "to draw are left out where the recording tells them. Even times matter more than a high "
    "average: look at the peaks, at p99 and at the 1 % low, the rate of the slowest 1 % of frames. "
    f"A stutter is a frame that takes over {STUTTER_FACTOR} times as long as those around it. A "
    "frame that keeps the display's pace is limited by the display, and faster code would not "
    "raise the rate."
)


def frame_time_panel(id: str, rows: pd.DataFrame) -> ChartPanel:
    edges, longest = longest_per_step(rows)
    longest["budget_s"] = longest["budget_s"].ffill()
    series = [
        Series(name, longest[key].fillna(0).tolist(), colour)
        for key, name, colour in _LINES
        if longest[key].notna().any()
    ]
    caption = "Each step is a frame."
    if rows["time_s"].count() > MAX_STEPS:
        caption = f"Each of {MAX_STEPS} steps shows its longest frame."
    if longest["time_s"].isna().any():
        caption += " The line is at 0 where nothing was drawn."
    busy = longest.loc[longest["time_s"].notna(), ["cpu_s", "gpu_s"]]
    if (busy.isna().any() & busy.notna().any()).any():
        caption += " A busy time is drawn at 0 where it was not recorded."
    chart = TimeChart("s", "Frame time", edges.tolist(), series, False, caption, tall=True)
    return ChartPanel(id, "Frame time", {(): [chart]}, wide=True)


def rate_panel(id: str, rows: pd.DataFrame, *, tall: bool) -> ChartPanel:
    edges, values = frame_rates(rows)
    series = [Series("Frames per second", values.tolist(), PURPLE)]
    caption = "The rate while frames were drawn."
    chart = TimeChart(
        "ratio", "Frames per second", edges.tolist(), series, False, caption, tall=tall
    )
    return ChartPanel(id, "Frame rate", {(): [chart]})


def histogram_panel(id: str, rows: pd.DataFrame, budget_s: float) -> ChartPanel:
    edges, counts = histogram(rows["time_s"].dropna().to_numpy())
    numbers = [f"{edge * 1000:.6g}" for edge in edges]
    is_open = len(edges) > 1 and rows["time_s"].max() >= 2 * edges[-1] - edges[-2]
    labels = [*numbers[:-1], f"{numbers[-1]}+"] if is_open else numbers
    over = edges >= _WELL_OVER_BUDGET * budget_s
    series = [
        Series(name, (counts * chosen).tolist(), colour)
        for name, chosen, colour in (("Frames", ~over, PURPLE), ("Well over budget", over, RED))
        if counts[chosen].any()
    ]
    caption = "How many frames take from a column's time up to the next column's."
    chart = StackedChart("columns", "count", "Frame time (ms)", labels, series, caption)
    return ChartPanel(id, "Distribution of frame times", {(): [chart]})


def bound_panel(id: str, series: "pd.Series[Any]", *, wide: bool) -> ChartPanel | None:
    if not (shares := bound_shares(series)):
        return None
    labels = [one[0].upper() + one[1:] for one in shares]
    colours = [_COLOURS.get(one, OTHER) for one in shares]
    caption = "The share of frames whose time each one set; an estimate from the busy times."
    chart = CategoryChart("bars", "share", labels, list(shares.values()), colours, caption)
    return ChartPanel(id, "What limits the frames", {(): [chart]}, wide=wide)


def _format_rate(value: float) -> str | None:
    return None if pd.isna(value) else f"{format_three_digits(value)} fps"


def _format_time(value: float) -> str | None:
    return None if pd.isna(value) else seconds(value)


def _outcome_figure(series: "pd.Series[Any]", outcome: str) -> Figure:
    if pd.isna(series[outcome]):
        return Figure(outcome.capitalize(), None)
    share = format_value(series[f"{outcome}_frame_share"], "share")
    return Figure(
        outcome.capitalize(),
        share,
        f"{series[outcome]:,} of {format_count(series['frames'], 'frame')}",
    )


def _figures(series: "pd.Series[Any]") -> list[Figure]:
    shown, budget = _format_rate(series["shown_frames_per_s"]), _format_time(series["budget_s"])
    rate = _format_rate(series["frames_per_s"])
    lost = f"{seconds(series['stutter_s'])} lost" if series["stutters"] else ""
    return [
        Figure("Frame rate", rate, f"{shown} shown" if shown and shown != rate else "mean"),
        Figure("1 % low", _format_rate(series["low_frames_per_s"]), "slowest 1 % of frames"),
        Figure(
            "Median",
            _format_time(series["frame_time_median_s"]),
            f"budget {budget}" if budget else "",
        ),
        Figure(
            "p99",
            _format_time(series["frame_time_p99_s"]),
            f"p95 {seconds(series['frame_time_p95_s'])}",
        ),
        _outcome_figure(series, "late"),
        _outcome_figure(series, "dropped"),
        Figure("Stutters", f"{series['stutters']:,}", lost),
    ]


def summary_part(context: Context) -> SummaryPart:
    """The main frame figures, or the whole summary of a run that has nothing but frames."""
    main = main_series(context.analysis)
    if not has_only_frames(context.analysis):
        rate, _, _, p99, late, dropped, _ = _figures(main)
        figures = (rate, replace(p99, label="Frame time, p99"), late, dropped)
        return SummaryPart({Slot.RATE: [figure for figure in figures if figure.value]})
    panels: list[ChartPanel | None] = []
    if main["active_s"]:
        panels.append(rate_panel("frame-rate", frames_of(context.analysis, main), tall=False))
        panels.append(bound_panel("frame-bound", main, wide=False))
    return SummaryPart({Slot.RATE: _figures(main)}, panels=panels, sole_help=_GUIDE)


def finding_picture(context: Context, finding: Finding) -> Picture | None:
    if (key := finding.evidence.settings.get("frames.series")) is None:
        return None
    table = series_table(context.analysis)
    series = table[table.index.astype(str) == key].iloc[0]
    if not series["active_s"]:
        return None
    edges, longest = longest_per_step(frames_of(context.analysis, series))
    times = [Series("Frame time", longest["time_s"].fillna(0).tolist(), BLUE)]
    return TimeChart("s", "", edges.tolist(), times, caption="The frames' times over the run.")


def _longest_frames_table(context: Context, id: str, rows: pd.DataFrame) -> list[Block]:
    outcome = pd.Series("in time", rows.index).where(rows["late"].notna(), "yes")
    outcome = outcome.where(rows["late"].notna() | rows["dropped"].notna())
    outcome = outcome.mask(rows["late"].fillna(False), "late")
    outcome = outcome.mask(rows["dropped"].fillna(False), "never")
    words = [f"frame {frame:,}" for frame in rows["frame"]]
    links = timeline_links(context.analysis, words, rows, "time_s")
    rows = rows.assign(frame=words, outcome=outcome, link=links)
    return [Table(id, "Longest frames", _LONGEST_FRAME_COLUMNS, rows, interactive=False)]


def _series_blocks(context: Context, series: "pd.Series[Any]") -> Sequence[Block]:
    rows, id = frames_of(context.analysis, series), f"frames-{series.name}"
    # The first screen has the sentence, the figures and two of the charts of a run's only series.
    is_summarised = has_only_frames(context.analysis) and len(series_table(context.analysis)) == 1
    opening: list[Block] = [Text(described(series), "verdict"), Figures(_figures(series))]
    blocks = [] if is_summarised else opening
    if series["compositor"]:
        note = "This compositor draws only when something has changed: a long frame may be a pause."
        blocks.append(Text((note,)))
    if series["active_s"]:
        histogram = histogram_panel(f"{id}-histogram", rows, series["budget_s"])
        panels: list[ChartPanel | None] = [frame_time_panel(f"{id}-time", rows)]
        if is_summarised:
            panels.append(replace(histogram, wide=True))
        else:
            rate = rate_panel(f"{id}-rate", rows, tall=True)
            panels += [rate, histogram, bound_panel(f"{id}-bound", series, wide=True)]
        blocks.append(Charts([panel for panel in panels if panel]))
    causes, longest = (
        table[table["series"] == series["series"]]
        for table in (causes_table(context.analysis), longest_frames_table(context.analysis))
    )
    if len(causes):
        blocks.append(Table(f"{id}-causes", "Causes", _CAUSES, causes, interactive=False))
    return blocks + (
        _longest_frames_table(context, f"{id}-longest", longest) if len(longest) else []
    )


def section(context: Context) -> SectionContent | None:
    table = series_table(context.analysis)
    offered = table.head(_MAX_SERIES)
    variants = {str(number): _series_blocks(context, row) for number, row in offered.iterrows()}
    if len(table) == 1:
        return SectionContent(_GUIDE, next(iter(variants.values())))
    options = [(str(number), shorten(label, 70)) for number, label in offered["series"].items()]
    switch = Switch(Control("frames.series", "Series", options, options[0][0]), variants)
    note = f"The first {_MAX_SERIES} can be chosen above." if len(table) > _MAX_SERIES else ""
    overview = Table("frame-series", "All series", _SERIES, table, note=note)
    return SectionContent(_GUIDE, [switch, overview])
