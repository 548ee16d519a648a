"""Regions and kernels at a roof, far below both, or above one."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from reportgen.analysis.core.prose import Prose
from reportgen.analysis.findings.finding import Evidence, Finding, Severity
from reportgen.analysis.findings.rule import RunRule
from reportgen.analysis.findings.thresholds import Thresholds
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.roofline import has_points
from reportgen.analysis.topics.roofline.bounds import ABOVE_ROOF, Bound, judged_points
from reportgen.analysis.topics.roofline.points import OPERATOR, PROGRAM
from reportgen.analysis.topics.roofline.wording import Point, describe_rates, subject
from reportgen.model.schema.roofline import Device
from reportgen.units import format_count, format_three_digits, percent, seconds

_FAR_BELOW = 0.25
_LOOKS_FOR = "regions and kernels at or far from their roof"


class _Words(NamedTuple):
    severity: Severity
    # Both follow a name. The title has {} for its efficiency, and the problem a plural form.
    title: str
    problem: tuple[str, str]
    next_step: str


_MEMORY = _Words(
    "medium",
    "is bound by memory, at {} of the bandwidth",
    ("is bound by memory bandwidth", "are bound by memory bandwidth"),
    "Faster arithmetic will not help. Move fewer bytes: fuse passes over the same data, work on "
    "blocks that fit a cache, or use a smaller data type.",
)
_COMPUTE = _Words(
    "low",
    "is bound by compute, at {} of the peak",
    ("is bound by compute", "are bound by compute"),
    "Better memory access will not help. Do fewer operations, or use a lower precision or the "
    "matrix units.",
)
_ABOVE = _Words(
    "medium",
    "lies at {} of its roof, so a ceiling or the counts do not fit",
    (
        "lies above its roof, so a ceiling or the counts do not fit",
        "lie above their roofs, so a ceiling or the counts do not fit",
    ),
    "Check that the ceiling is that of this machine, precision and number of threads. Memory "
    "counters also count what other programs move on the same socket.",
)
_BELOW = _Words(
    "medium",
    "reaches only {} of its roof",
    ("runs far below the machine's ceilings", "run far below the machine's ceilings"),
    "",
)
_FIND_THE_WAIT: dict[str, str] = {
    Device.CPU: "Check that its loops are vectorised and that it uses all the cores that the "
    "ceilings are for. Otherwise it waits for caches, memory latency or other threads, or its work "
    "is not floating-point; top-down counters tell which.",
    Device.GPU: "Look at its occupancy, cache traffic and warp stalls in Nsight Compute. Too few "
    "blocks, scattered accesses, dependent instructions and integer work all end up here.",
}
_LARGER_OPERANDS = (
    "Small or oddly shaped operands cannot fill the machine. Batch them, round sizes to multiples "
    "of 64, or let torch.compile fuse the operator."
)


def _measured(point: Point, others: pd.DataFrame) -> Prose:
    text = f"It takes {seconds(point['time_s'])}"
    if point["time_share"] < 1:
        text += f", {percent(point['time_share'])} of the measured time"
    if rates := describe_rates(point):
        text += f", at {rates}"
    if pd.notna(point["flops_per_byte"]):
        text += f", or {format_three_digits(point['flops_per_byte'])} FLOP per byte"
    text += "."
    if point["kind"] == PROGRAM:
        text += " These are means over all its phases."
    if len(others):
        share = percent(min(1, others["time_share"].sum()))
        more = format_count(len(others), f"more {point['kind']}")
        text += f" The same holds for {more}, with {share} of the time."
    return (text,)


def _finding(
    rule: RunRule, points: pd.DataFrame, thresholds: Thresholds, words: _Words
) -> Iterator[Finding]:
    """On the longest of these points."""
    share, threshold = min(1.0, float(points["time_share"].sum())), rule.threshold(thresholds)
    if points.empty or share < threshold:
        return
    point, others = points.iloc[0].to_dict(), points.iloc[1:]
    company = " and " + format_count(len(others), f"more {point['kind']}") if len(others) else ""
    title, problem = (
        words.title.format(percent(point["roof_efficiency"])),
        words.problem[len(others) > 0],
    )
    if point["bytes_derived"] and rule is AT_MEMORY_ROOF:
        title, problem = (text.replace(" ", " probably ", 1) for text in (title, problem))
    yield Finding(
        id=rule.id,
        severity="low" if point["kind"] == PROGRAM and rule is FAR_BELOW_ROOF else words.severity,
        title=(subject(point), f" {title}"),
        value=share,
        threshold=threshold,
        measured=_measured(point, others),
        place=point["name"],
        next_step=(words.next_step,),
        evidence=Evidence("roofline", "See the roofline"),
        problem=(subject(point), f"{company} {problem}"),
        cost_s=float(points["time_s"].sum()),
    )


def check_roofs(analysis: RunAnalysis, thresholds: Thresholds) -> Iterator[Finding]:
    if not _has_roofs(analysis):
        return
    points = judged_points(analysis)
    for rule, bound, words in (
        (ABOVE_THE_ROOF, Bound.ABOVE, _ABOVE),
        (AT_MEMORY_ROOF, Bound.MEMORY, _MEMORY),
        (AT_COMPUTE_ROOF, Bound.COMPUTE, _COMPUTE),
    ):
        yield from _finding(rule, points[points["bound"] == bound], thresholds, words)
    below = points[(points["most_efficiency"] < _FAR_BELOW) & points["roof_efficiency"].notna()]
    if len(below):
        kind, device = below[["kind", "device"]].iloc[0]
        next_step = _LARGER_OPERANDS if kind == OPERATOR else _FIND_THE_WAIT[device]
        yield from _finding(FAR_BELOW_ROOF, below, thresholds, _BELOW._replace(next_step=next_step))


def _has_roofs(analysis: RunAnalysis) -> bool:
    # Only these tables hold a ceiling, or a share of one.
    if not (len(analysis.run["ceilings"]) or len(analysis.run["throughputs"])):
        return False
    return has_points(analysis) and bool(judged_points(analysis)["roof_efficiency"].notna().any())


def _rule(id: str, threshold: float, description: str) -> RunRule:
    return RunRule(
        id=id,
        default_threshold=threshold,
        looks_for=_LOOKS_FOR,
        description=f"{description} take {percent(threshold)} of the measured time.",
        check=check_roofs,
        has_data=_has_roofs,
    )


AT_MEMORY_ROOF = _rule("at_memory_roof", 0.2, "Regions or kernels that memory bounds")
AT_COMPUTE_ROOF = _rule("at_compute_roof", 0.2, "Regions or kernels that arithmetic bounds")
FAR_BELOW_ROOF = _rule("far_below_roof", 0.2, "Regions or kernels below a quarter of their roof")
ABOVE_THE_ROOF = _rule(
    "above_roof", 0.01, f"Regions or kernels at over {percent(ABOVE_ROOF)} of their roof"
)
