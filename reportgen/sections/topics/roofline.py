"""Regions, kernels and operators against the machine's ceilings."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import pandas as pd

from reportgen.analysis.findings.finding import Finding
from reportgen.analysis.topics.roofline import has_only_throughputs
from reportgen.analysis.topics.roofline.bounds import NEAR_ROOF, Bound, judged_points
from reportgen.analysis.topics.roofline.ceilings import (
    Ceiling,
    has_measurements,
    is_measured_elsewhere,
)
from reportgen.analysis.topics.roofline.points import KERNEL, OPERATOR, PROGRAM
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
from reportgen.sections.colours import AMBER, BLUE, GREY, OTHER, PALETTE, RED, SLATE
from reportgen.sections.context import Context
from reportgen.sections.core.parts import Slot, SummaryPart
from reportgen.sections.labels import distinct_labels
from reportgen.units import (
    Unit,
    compact,
    format_count,
    format_flops,
    format_value,
    percent,
    seconds,
)

_MAX_NAMED, _MAX_POINTS, _MAX_BARS, _MAX_REASONS = 8, 300, 12, 3
# A point whose rate is this much below the highest squeezes all others, so it needs much time.
_MAX_RATE_RATIO, _MIN_OUTLIER_SHARE = 1e4, 0.25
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
    Column("bound", "Bounded by", "Memory, compute or neither, if that can be told", "word"),
)
_BAR_COLUMNS: tuple[tuple[str, str, Unit], ...] = (
    ("roof_efficiency", "Share of the roof", "share"),
    ("bytes_per_s", "Memory traffic", "bytes/s"),
    ("flops_per_s", "FLOP/s", "count"),
    ("time_s", "Time", "s"),
)
_BOUND_COLOURS: dict[str, str] = {Bound.MEMORY: AMBER, Bound.COMPUTE: BLUE, Bound.ABOVE: RED}
_COLOUR_WORDS: dict[str, str] = {
    Bound.MEMORY: "Amber: bound by memory",
    Bound.COMPUTE: "Blue: bound by compute",
    Bound.ABOVE: "Red: the ceiling or the counts do not fit",
}
_COUNT_BOTH: dict[str, str] = {
    Device.CPU: "likwid-perfctr -g MEM_DP, or MEM_SP, counts both operations and bytes.",
    Device.GPU: "ncu --csv --page raw --set roofline counts both operations and bytes.",
}
_ORIGINS = {
    CeilingOrigin.INPUT: "stated by the profiler",
    CeilingOrigin.CONFIGURATION: "as configured",
    CeilingOrigin.MEASUREMENT: "measured by reportgen record",
}
_GIVE_CEILINGS: dict[str, str] = {
    Device.CPU: "Measure ceilings with reportgen record --measure-ceilings -o DIR and pass "
    "--ceilings-from DIR, or give them as in --ceiling memory=200GB/s --ceiling "
    "fp64=1.5TFLOP/s.",
    Device.GPU: "Give the GPU's ceilings as in --ceiling gpu-memory=1555GB/s --ceiling "
    "gpu-fp32=19.5TFLOP/s. ncu --csv --page raw --set roofline records them with the counts.",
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
    # The roofs run to the ends of the axis, which are powers of ten.
    left = 10.0 ** math.floor(math.log10(min([*intensities, *ridges]) / 1.5))
    right = 10.0 ** math.ceil(math.log10(max([*intensities, *ridges]) * 1.5))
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


def _bars(points: pd.DataFrame, id: str) -> ChartPanel | None:
    """The most telling figure that the longest points have: a share of the roof, or a rate."""
    for key, title, unit in _BAR_COLUMNS:
        if not points[key].iat[0] > 0:
            continue
        rows = points[points[key] > 0].head(_MAX_BARS)
        roofs = {
            f"Ceiling for {name}": one.high
            for name, one in _shown_ceilings(points).items()
            if unit == ("bytes/s" if name == MEMORY else "count")
        }
        roofs = {"The roof": 1.0} if unit == "share" else roofs
        labels = [*roofs, *rows["name"]]
        colours = [*[OTHER] * len(roofs), *(_BOUND_COLOURS.get(one, GREY) for one in rows["bound"])]
        bounds = [bound for bound in _BOUND_COLOURS if (rows["bound"] == bound).any()]
        caption = " ".join(f"{_COLOUR_WORDS[bound]}." for bound in bounds)
        if len(rows) < len(points):
            caption += f" {len(rows):,} of {len(points):,} are shown, the longest first."
        values = [*roofs.values(), *rows[key]]
        chart = CategoryChart("bars", unit, labels, values, colours, caption.strip(), adds_up=False)
        return ChartPanel(id, title, {(): [chart]}, wide=True)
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


def _roofline(points: pd.DataFrame) -> LineChart | None:
    """Of one device's points. None if none has both operations and bytes."""
    drawn = points[(points["flops_per_byte"] > 0) & (points["flops_per_s"] > 0)]
    is_notable = drawn["flops_per_s"] * _MAX_RATE_RATIO >= drawn["flops_per_s"].max()
    is_notable |= drawn["time_share"] >= _MIN_OUTLIER_SHARE
    drawn, ceilings = drawn[is_notable].head(_MAX_POINTS), _shown_ceilings(points)
    return _scatter(drawn, ceilings, _caption(points, drawn, ceilings)) if len(drawn) else None


def _panels(context: Context) -> Iterator[ChartPanel]:
    by_device = judged_points(context.analysis).groupby("device")
    for device, points in by_device:
        id, title = f"roofline-{device}", f"Roofline of the {str(device).upper()}"
        if chart := _roofline(points):
            yield ChartPanel(id, title, {(): [chart]}, wide=True)
        # The summary of a run that has nothing else shows these bars.
        elif not has_only_throughputs(context.analysis) and (bars := _bars(points, id)):
            yield bars


def _notes(context: Context, points: pd.DataFrame) -> Iterator[str]:
    unknown = points["unknown_because"].value_counts()
    for reason, count in unknown.head(_MAX_REASONS).items() if len(points) > 1 else ():
        name = compact(points["name"][points["unknown_because"] == reason].iat[0], 60)
        others = f" The same holds for {count - 1:,} more." if count > 1 else ""
        yield f"What bounds {name} cannot be told, since {reason}.{others}"
    if is_measured_elsewhere(context.analysis):
        yield "The measured ceilings are not used: they are of another processor or of one node."
    for device, own in points[points["lacks_ceiling"] & points["bound"].isna()].groupby("device"):
        if has_measurements(context.analysis, str(device)) and not any(own["ceilings"]):
            yield "No ceiling was measured with so many threads."
        yield _GIVE_CEILINGS[str(device)]
    if points["flops_per_byte"].isna().all() and points["kind"].iat[0] != OPERATOR:
        yield _COUNT_BOTH[points["device"].iat[0]]
    origins = {
        one.origin for own in points["ceilings"][points["kind"] == KERNEL] for one in own.values()
    }
    if CeilingOrigin.CONFIGURATION in origins:
        yield (
            "Nsight Compute holds the GPU at its base clock unless told otherwise, so a data "
            "sheet's peak may be out of reach."
        )
    if points["bytes_derived"].any():
        yield "An operator's bytes are an estimate from its shapes: each operand moves once."
    if points["uses_tensor_cores"].any():
        yield "The FLOP/s lack the work on tensor cores, which the counters leave out."
    if (points["kind"] == PROGRAM).any():
        yield "The whole program's rates are means, which hide its phases."


def section(context: Context) -> SectionContent:
    blocks: list[Block] = []
    if not has_only_throughputs(context.analysis):
        blocks.append(Text(describe_longest(context.analysis), "plain"))
    if panels := list(_panels(context)):
        blocks.append(Charts(panels))
    gaps = [column.key for column in _COLUMNS]
    blocks.append(Table("roofline", "", _COLUMNS, context.table("roofline"), explained_gaps=gaps))
    if notes := " ".join(dict.fromkeys(_notes(context, judged_points(context.analysis)))):
        blocks.append(Text((notes,)))
    return SectionContent(_GUIDE, blocks)


def finding_picture(context: Context, finding: Finding) -> CategoryChart | None:
    if finding.evidence.section != "roofline":
        return None
    points = judged_points(context.analysis)
    point = points[points["name"] == finding.place].iloc[0]
    uses = (("Memory", "memory_utilisation", AMBER), ("Compute", "compute_utilisation", BLUE))
    bars = [(label, point[key], colour) for label, key, colour in uses if pd.notna(point[key])]
    labels, shares, colours = zip(("Ceiling", 1.0, OTHER), *bars, strict=True)
    caption = f"How much of each ceiling {compact(finding.place, 28)} uses."
    return CategoryChart("bars", "share", labels, shares, colours, caption, adds_up=False)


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
        {Slot.RATE: figures}, panels=[_bars(points, "roofline-bars")], sole_help=_GUIDE
    )
