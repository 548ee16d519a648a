"""Regions, kernels and operators against the machine's ceilings."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import pandas as pd

from reportgen.analysis.topics.roofline import has_only_throughputs
from reportgen.analysis.topics.roofline.bounds import NEAR_ROOF, judged_points
from reportgen.analysis.topics.roofline.ceilings import (
    Ceiling,
    has_measurements,
    is_measured_elsewhere,
)
from reportgen.analysis.topics.roofline.points import OPERATOR, PROGRAM
from reportgen.analysis.topics.roofline.results import describe_longest
from reportgen.model.schema.roofline import MEMORY, CeilingOrigin, Device
from reportgen.sections.blocks import (
    Block,
    CategoryChart,
    ChartPanel,
    Charts,
    Column,
    Figure,
    Line,
    LineChart,
    SectionContent,
    Table,
    Text,
)
from reportgen.sections.colours import BLUE, GREY, OTHER, PALETTE, SLATE
from reportgen.sections.context import Context
from reportgen.sections.core.parts import Slot, SummaryPart
from reportgen.sections.labels import distinct_labels
from reportgen.units import Unit, format_count, format_flops, format_value, percent, seconds

_MAX_NAMED, _MAX_POINTS, _MAX_BARS = 8, 300, 12
# Beside the longest point, one with a rate this much lower would squeeze all others.
_MAX_RATE_RATIO = 1e4
_GUIDE = (
    "A point's intensity is its floating-point operations for each byte to or from main memory. "
    "The sloping roof is the memory's bandwidth, and a flat one the peak of arithmetic. From "
    f"{percent(NEAR_ROOF)} of the roof above it, a point is bound by that roof, and only fewer "
    "bytes or fewer operations make it much faster. Further below it is bound by neither: it waits "
    "for latency, caches or other threads, or is not vectorised. Nothing runs above its roof, so "
    "such a point means that a ceiling or the counts do not fit."
)
_COLUMNS = (
    Column("name", "Name", "A marked region, a kernel, or an operator with its shapes", "name"),
    Column("time_s", "Time", "Of all calls", "s"),
    Column("flops_per_s", "FLOP/s", "Floating-point operations per second", "count"),
    Column("bytes_per_s", "Memory", "Traffic to and from main memory", "bytes/s"),
    Column("flops_per_byte", "FLOP/byte", "The arithmetic intensity", "ratio"),
    Column("memory_utilisation", "Of memory", "Its share of the memory's ceiling", "share"),
    Column("compute_utilisation", "Of peak", "Its share of the ceiling of arithmetic", "share"),
    Column("roof_efficiency", "Of roof", "The larger of those two shares", "share"),
    Column("bound", "Bound by", "Memory, compute or neither, if that can be told"),
)
_ORIGINS = {
    CeilingOrigin.INPUT: "stated by the profiler",
    CeilingOrigin.CONFIGURATION: "as configured",
    CeilingOrigin.MEASUREMENT: "measured by reportgen record",
}
_GIVE_CEILINGS: dict[str, str] = {
    Device.CPU: "Measure ceilings with `reportgen record --measure-ceilings -o DIR` and pass "
    "`--ceilings-from DIR`, or give them as in `--ceiling memory=200GB/s --ceiling "
    "fp64=1.5TFLOP/s`.",
    Device.GPU: "Give the GPU's ceilings as in `--ceiling gpu-memory=1555GB/s --ceiling "
    "gpu-fp32=19.5TFLOP/s`. `ncu --csv --page raw --set roofline` records them with the counts.",
}


def _format_ceiling(resource: str, ceiling: Ceiling) -> str:
    value = format_value(ceiling.high, "bytes/s") if resource == MEMORY else None
    return f"{resource} {value or format_flops(ceiling.high)}"


def _shown_ceilings(points: pd.DataFrame) -> dict[str, Ceiling]:
    """Those of the longest point that has any, without precisions that no point uses."""
    ceilings: dict[str, Ceiling] = next(filter(None, points["ceilings"]), {})
    used = {MEMORY, *", ".join(points["precision"].dropna()).split(", ")}
    is_open = points["precision"].isna().all() or (points["flops"] > 0).any()
    return {name: one for name, one in ceilings.items() if name in used or is_open}


def _roof_lines(ceilings: Mapping[str, Ceiling], intensities: "pd.Series[float]") -> list[Line]:
    bandwidth = ceilings[MEMORY].high if MEMORY in ceilings else None
    peaks = sorted((one.high, name) for name, one in ceilings.items() if name != MEMORY)[::-1]
    ridges = [peak / bandwidth for peak, _ in peaks if bandwidth]
    left, right = min(*intensities, *ridges, 1e300) / 2, max(*intensities, *ridges, 0) * 2
    lines = []
    if bandwidth:
        ends, label = [left, max(ridges, default=right)], _format_ceiling(MEMORY, ceilings[MEMORY])
        lines.append(Line(label, ends, [x * bandwidth for x in ends], SLATE, "limit"))
    for number, (peak, name) in enumerate(peaks):
        ends = [peak / bandwidth if bandwidth else left, right]
        line = Line(_format_ceiling(name, ceilings[name]), ends, [peak, peak], SLATE, "limit")
        lines.append(replace(line, style=("ideal", "model")[number % 2]) if number else line)
    return lines


def _scatter(points: pd.DataFrame, ceilings: Mapping[str, Ceiling], caption: str) -> LineChart:
    named, rest = points.iloc[:_MAX_NAMED], points.iloc[_MAX_NAMED:]
    labels = distinct_labels(named["name"].tolist(), 40)
    rows = zip(labels, named.to_dict("records"), PALETTE, strict=False)
    lines = [
        Line(
            label,
            [row["flops_per_byte"]],
            [row["flops_per_s"]],
            colour,
            "points",
            labels=[row["name"]],
        )
        for label, row, colour in rows
    ]
    if len(rest):
        x, y, names = (rest[key].tolist() for key in ("flops_per_byte", "flops_per_s", "name"))
        lines.append(Line(f"{len(rest):,} shorter", x, y, GREY, "points", labels=names))
    lines += _roof_lines(ceilings, points["flops_per_byte"])
    return LineChart("count", "FLOP per byte", "FLOP/s", lines, True, True, caption)


def _bars(
    points: pd.DataFrame, ceilings: Mapping[str, Ceiling]
) -> tuple[str, CategoryChart] | None:
    """The one rate that was counted, below its ceilings."""
    choices: tuple[tuple[str, str, Unit], ...] = (
        ("bytes_per_s", "Memory traffic", "bytes/s"),
        ("flops_per_s", "FLOP/s", "count"),
        ("roof_efficiency", "Share of the roof", "share"),
    )
    for key, title, unit in choices:
        if len(rows := points[points[key] > 0].head(_MAX_BARS)):
            roofs = {
                f"Ceiling: {name}": one.high
                for name, one in ceilings.items()
                if unit == ("bytes/s" if name == MEMORY else "count")
            }
            colours = [*[OTHER] * len(roofs), *[BLUE] * len(rows)]
            labels, values = [*roofs, *rows["name"]], [*roofs.values(), *rows[key]]
            caption = "A roofline needs both operations and bytes."
            return title, CategoryChart(
                "bars", unit, labels, values, colours, caption, adds_up=False
            )
    return None


def _caption(points: pd.DataFrame, drawn: pd.DataFrame, ceilings: Mapping[str, Ceiling]) -> str:
    origins = dict.fromkeys(_ORIGINS[one.origin] for one in ceilings.values())
    parts = [f"Ceilings: {' and '.join(origins)}." if ceilings else "No ceilings are known."]
    if any(one.origin == CeilingOrigin.MEASUREMENT for one in ceilings.values()):
        threads = points["threads"][points["ceilings"].map(bool)].iloc[0]
        cores = "all cores" if pd.isna(threads) else format_count(round(threads), "thread")
        parts[0] = f"{parts[0][:-1]}, for {cores}."
    if any(
        abs(own[name].high / one.high - 1) > 0.1
        for own in drawn["ceilings"]
        for name, one in ceilings.items()
        if name in own
    ):
        parts.append("They are those of the longest; the table judges each by its own.")
    if left_out := len(points) - len(drawn):
        parts.append(
            f"Not drawn: {left_out:,} of {len(points):,}, which are the shortest or have almost no "
            "counted operations or bytes."
            if len(drawn) == _MAX_POINTS
            else f"Not drawn: {left_out:,} with almost no counted operations or bytes."
        )
    return " ".join(parts)


def _panels(context: Context, id: str) -> Iterator[ChartPanel]:
    by_device = judged_points(context.analysis).groupby("device")
    for device, points in by_device:
        suffix = f" of the {str(device).upper()}" if len(by_device) > 1 else ""
        drawn = points[(points["flops_per_byte"] > 0) & (points["flops_per_s"] > 0)]
        is_notable = drawn["flops_per_s"] * _MAX_RATE_RATIO >= drawn["flops_per_s"].max()
        drawn = drawn[is_notable | (drawn.index == points.index[0])].head(_MAX_POINTS)
        ceilings = _shown_ceilings(points)
        if len(drawn):
            chart = _scatter(drawn, ceilings, _caption(points, drawn, ceilings))
            yield ChartPanel(f"{id}-{device}", f"Roofline{suffix}", {(): [chart]}, wide=True)
        elif bars := _bars(points, ceilings):
            yield ChartPanel(f"{id}-{device}", bars[0] + suffix, {(): [bars[1]]}, wide=True)


def _notes(context: Context, points: pd.DataFrame) -> Iterator[str]:
    unknown = points["unknown_because"].value_counts()
    for reason, count in unknown.head(3).items() if len(points) > 1 else ():
        how_many = "any" if count == len(points) else f"{count:,} of {len(points):,}"
        subject = "No bound can be told for"
        yield f"{subject} {how_many}: {'for each, ' if count > 1 else ''}{reason}."
    if is_measured_elsewhere(context.analysis):
        yield "The measured ceilings are those of another processor, and were not used."
    for device, own in points[points["bound"].isna()].groupby("device"):
        if own["ceilings"].map(len).max() >= 2:
            continue
        if has_measurements(context.analysis, str(device)) and own["ceilings"].map(len).max() == 0:
            yield "No ceiling was measured with so many threads."
        yield _GIVE_CEILINGS[str(device)].replace("`", "")
    if points["flops_per_byte"].isna().all() and points["kind"].iat[0] != OPERATOR:
        yield _COUNT_BOTH[points["device"].iat[0]]
    if points["bytes_derived"].any():
        yield (
            "An operator's bytes are an estimate from its shapes, in which each operand moves once."
        )
    if points["uses_tensor_cores"].any():
        yield "The FLOP/s lack the work on tensor cores, which the counters leave out."
    if (points["kind"] == PROGRAM).any():
        yield "The whole program's rates are means, which hide its phases."


_COUNT_BOTH: dict[str, str] = {
    Device.CPU: "likwid-perfctr -g MEM_DP, or MEM_SP, counts both operations and bytes.",
    Device.GPU: "ncu --csv --page raw --set roofline counts both operations and bytes.",
}


def section(context: Context) -> SectionContent:
    points, blocks = judged_points(context.analysis), list[Block]()
    # The first screen has the sentence and the chart of a run that has nothing else.
    if not has_only_throughputs(context.analysis):
        blocks.append(Text(describe_longest(context.analysis), "plain"))
        blocks += [Charts(panels)] if (panels := list(_panels(context, "roofline"))) else []
    gaps = [column.key for column in _COLUMNS]
    blocks.append(Table("roofline", "", _COLUMNS, context.table("roofline"), explained_gaps=gaps))
    blocks += [Text((note,)) for note in dict.fromkeys(_notes(context, points))]
    return SectionContent(_GUIDE, blocks)


def summary_part(context: Context) -> SummaryPart:
    """The whole summary of a run that has nothing but these counts."""
    if not has_only_throughputs(context.analysis):
        return SummaryPart()
    points = judged_points(context.analysis)
    point = points.iloc[0]
    whose = "" if len(points) == 1 else f"of the longest {point['kind']}"
    count = "" if point["kind"] == PROGRAM else f"in {format_count(len(points), point['kind'])}"
    flops, traffic, share = (
        point[key] for key in ("flops_per_s", "bytes_per_s", "roof_efficiency")
    )
    figures = [
        Figure("Counted time", seconds(context.report.summary["counted_time_s"]), count),
        Figure("Arithmetic", None if pd.isna(flops) else format_flops(flops), whose),
        Figure(
            "Memory traffic", None if pd.isna(traffic) else format_value(traffic, "bytes/s"), whose
        ),
        *([] if pd.isna(share) else [Figure("Of its roof", percent(share), whose)]),
    ]
    return SummaryPart(
        {Slot.RATE: figures}, panels=list(_panels(context, "roofline")), sole_help=_GUIDE
    )
