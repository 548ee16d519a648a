"""The time of each step, what it went into, and the steps that stand out."""

import pandas as pd

from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.core.row_statistics import distance_from_median
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.gpu.steps import (
    HOST_PARTS,
    MIN_FOR_OUTLIERS,
    OutlierExcess,
    job_steps,
    mean_steps_by_process,
    median_step_s,
    other_host_time,
    outlier_excess,
    part_shares,
)
from reportgen.model.operations import Op
from reportgen.sections.blocks import (
    Block,
    ChartPanel,
    Charts,
    Column,
    Figure,
    Figures,
    SectionContent,
    Table,
    Text,
)
from reportgen.sections.colours import BLUE, OPERATION_COLOURS
from reportgen.sections.context import Context
from reportgen.sections.topics.gpu.common import (
    DEVICE_PARTS,
    MAX_BARS,
    SeriesStyles,
    member_labels,
    stacked_chart,
    timeline_links,
)
from reportgen.units import percent, seconds

_GUIDE = (
    "A step is PyTorch's ProfilerStep, or else the repeated range in which most work is "
    "launched. It lasts until the work that it launched has finished, and the next one begins no "
    "sooner. With several ranks, a step is as slow as its slowest rank. An outlier takes over "
    "1.25 times the median, and lies more than three robust standard deviations above it."
)
_HOST_STYLES: SeriesStyles = {
    "rest_s": ("Other work", BLUE),
    "host_collectives_s": ("Collectives", OPERATION_COLOURS[Op.COMMUNICATION_KERNEL]),
    "data_loading_s": ("Data loading", OPERATION_COLOURS[Op.IO]),
}
_ACTIVITY_PHRASES = {
    "compute_s": "the device computes",
    "exposed_communication_s": "the device only communicates",
    "exposed_memory_s": "the device only copies",
    "idle_s": "the device is idle",
    "host_collectives_s": "collectives run",
    "data_loading_s": "the host loads data",
}
_MAX_NAMED, _MIN_NOTABLE_SHARE = 5, 0.05
# The host's time is worth a column if it differs from the step's by this share.
_MIN_HOST_DIFFERENCE = 0.01
_STEP = Column("step", "Step", "Its number in the trace, or else counted from 1", "word")
_SLOWEST_RANK_COLUMNS = (
    Column("max_s", "Slowest", "The step's time on its slowest rank", "s"),
    Column("busiest", "Busiest rank", "The one with the most time outside collectives", "word"),
)
_HOST = Column("host_s", "On host", "The length of the step's range on the host", "s")
_TIMES = (
    Column("time_s", "Time", "Until the step's work was done; the mean over ranks", "s"),
    _HOST,
    Column("compute_s", "Compute", "Time in which a kernel computed", "s"),
    Column("exposed_communication_s", "Comm.", "Collectives with no compute beside them", "s"),
    Column("exposed_memory_s", "Memory", "Copies and fills with no kernel beside them", "s"),
    Column("idle_s", "Idle", "Time in which the device ran nothing", "s"),
    Column("host_collectives_s", "Collectives", "Time in collectives on the host", "s"),
    Column("data_loading_s", "Data loading", "Host time in functions named for loading data", "s"),
)


def _with_parts(rows: pd.DataFrame) -> tuple[pd.DataFrame, SeriesStyles]:
    if rows["idle_s"].notna().any():
        return rows, DEVICE_PARTS
    return rows.assign(rest_s=other_host_time(rows)), _HOST_STYLES


def _panels(steps: pd.DataFrame, means: pd.DataFrame) -> list[ChartPanel]:
    rows, parts = _with_parts(steps.assign(weight=steps["max_s"]))
    caption = "What the device did in each step" if parts is DEVICE_PARTS else "Each step's time"
    caption += f", as a mean over {len(means):,} ranks." if len(means) > 1 else "."
    labels = [f"Step {step}" if len(steps) <= MAX_BARS else str(step) for step in steps.index]
    chart = stacked_chart(rows, labels, "" if len(steps) <= MAX_BARS else "Step", parts, caption)
    is_wide = len(means) == 1 or max(len(steps), len(means)) > MAX_BARS
    panels = [ChartPanel("step-times", "Time by step", {(): [chart]}, wide=is_wide)]
    if len(means) > 1:
        means = _with_parts(means)[0]
        means = means.assign(weight=distance_from_median(means[next(iter(parts))]))
        chart = stacked_chart(means, *member_labels(means), parts, "The mean step of each rank.")
        panels.append(ChartPanel("step-ranks", "Time by rank", {(): [chart]}, wide=is_wide))
    return panels


def _figures(analysis: RunAnalysis, steps: pd.DataFrame) -> Figures:
    times = steps["max_s"]
    figures = [
        Figure("Steps", f"{len(times):,}"),
        Figure("Median", seconds(median_step_s(analysis))),
    ]
    if len(times) > 1:
        figures += [
            Figure("Fastest", seconds(times.min()), f"step {times.idxmin()}"),
            Figure("Slowest", seconds(times.max()), f"step {times.idxmax()}"),
        ]
    if len(times) >= MIN_FOR_OUTLIERS:
        figures.append(Figure("Outliers", f"{steps['outlier'].sum():,}"))
    return Figures(figures)


def _outlier_cause(excess: OutlierExcess) -> Prose:
    if excess.late_process is not None:
        return (", mostly spent waiting for ", Name(excess.late_process))
    styles = {**DEVICE_PARTS, **_HOST_STYLES}
    return (f", mostly {styles[excess.part][0].lower()} time",) if excess.part else ()


def _largest_part(analysis: RunAnalysis) -> str:
    """What most of the steps' time goes into, and the data loading in it."""
    if (shares := part_shares(analysis)) is None:
        return ""
    keys = [str(shares[list(DEVICE_PARTS)].idxmax()), *HOST_PARTS]
    said = [
        f"{_ACTIVITY_PHRASES[key]} for {percent(shares[key])}"
        for key in keys
        if shares[key] >= _MIN_NOTABLE_SHARE
    ]
    if not said:
        return ""
    text = ", and ".join([f"{said[0]} of the steps' time", *said[1:]])
    return f" {text[0].upper()}{text[1:]}."


def _verdict_text(context: Context, name: str, steps: pd.DataFrame) -> Text:
    """It names the outliers, or else the slowest step, with links to the timeline."""
    outliers = steps[steps["outlier"]]
    named = outliers.nlargest(_MAX_NAMED, "max_s") if len(outliers) else steps.nlargest(1, "max_s")
    words = [f"step {step} ({seconds(time)})" for step, time in named["max_s"].items()]
    links = timeline_links(context.analysis, words, named, "max_s")
    lead: Prose = (" See the slowest in the timeline: ",)
    if excess := outlier_excess(context.analysis):
        subject = "The outlier takes" if len(outliers) == 1 else "Together the outliers take"
        lead = (
            f" {subject} {seconds(excess.time_s)} more than usual",
            *_outlier_cause(excess),
            ". See in the timeline: ",
        )
    parts = filter(None, [_largest_part(context.analysis)])
    listed = [part for link in links for part in (link, ", ")][:-1]
    return Text(("Each step is one ", Name(name), ".", *parts, *lead, *listed, "."), "verdict")


def section(context: Context) -> SectionContent | None:
    by_rank = context.table("steps")
    if not len(by_rank):
        return None
    steps, name = job_steps(context.analysis), by_rank["name"].iloc[0]
    differs = (
        (steps["host_s"] - steps["time_s"]).abs() > _MIN_HOST_DIFFERENCE * steps["time_s"]
    ).any()
    times = [one for one in _TIMES if steps[one.key].max() > 0 and (differs or one is not _HOST)]
    columns = [_STEP, *times, *(_SLOWEST_RANK_COLUMNS if len(by_rank) > len(steps) else ())]
    blocks: list[Block] = [_verdict_text(context, name, steps), _figures(context.analysis, steps)]
    blocks.append(Charts(_panels(steps, mean_steps_by_process(context.analysis))))
    # As text, so that a step's number is never rounded.
    rows = steps.reset_index().astype({"step": str})
    blocks.append(Table("steps", "Each step", columns, rows, 10))
    return SectionContent(_GUIDE, blocks)
