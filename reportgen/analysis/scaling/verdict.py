"""How a study scales, in a few plain sentences."""

from collections.abc import Sequence

from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.core.run_identity import known_layout_of
from reportgen.analysis.findings.finding import index_of_min
from reportgen.analysis.scaling import laws
from reportgen.analysis.scaling.curve import ScalingCurve
from reportgen.analysis.scaling.findings import (
    curve_subject,
    find_imbalanced_region,
    regions_to_blame,
)
from reportgen.analysis.scaling.laws import ScalingMode
from reportgen.analysis.scaling.validity_findings import (
    curve_times,
    describe_recovery,
    describe_spoiled_sizes,
)
from reportgen.analysis.topics.parallel import ACCEPTABLE
from reportgen.units import format_three_digits, percent, seconds

_MAX_NAMED = 2


def leading_curves(curves: Sequence[ScalingCurve]) -> list[ScalingCurve]:
    """The first and the last revision, or of one revision's layouts that which ends fastest.

    A slow layout may well be efficient, since each is measured against its own smallest size.
    """
    lines = [curve for curve in curves if curve.series.is_curve]
    size = max(curve.sizes[-1] for curve in lines)
    reaching = [curve for curve in lines if size in curve.sizes]
    ends = [curve.series.by_size[size][0] for curve in reaching]
    layouts = {known_layout_of(end.analysis) for end in ends}
    if (
        len({one.series.members[0].revision for one in lines}) == 1
        and len(layouts) == len(ends) > 1
    ):
        return [min(reaching, key=lambda curve: curve.points["time_s"][size])]
    return lines if len(lines) <= _MAX_NAMED else [lines[0], lines[-1]]


def headline_of(curves: Sequence[ScalingCurve], reading: ScalingMode | None) -> Prose:
    """How the latest revision scales, with at most two numbers."""
    curve = leading_curves(curves)[-1]
    subject, largest = curve_subject(curve), curve.sizes[-1]
    if curve.spoiled:
        return (subject, " lacked CPUs at some sizes, whose times say nothing of its scaling.")
    if curve.recovery:
        return (*curve_times(curve), " contradict each other, so repeat those runs.")
    if reading is None:
        time = f" takes {seconds(curve.points['time_s'].iloc[-1])} at {curve.label(largest)}"
        return (subject, f"{time}, which only the size of its problem can put in proportion.")
    if curve.is_superlinear:
        return (subject, " scales better than perfectly, which casts doubt on its smallest run.")
    judged = curve.points_without_startup
    efficiencies = judged[f"{reading}_efficiency"].round(3)
    efficiency = f"an efficiency of {percent(efficiencies.iloc[-1])} at {curve.label(largest)}"
    if percent(efficiencies.iloc[-1]) != percent(curve.points[f"{reading}_efficiency"].iloc[-1]):
        efficiency += " without start-up"
    if efficiencies.min() >= ACCEPTABLE and not laws.faster_size(judged, reading):
        return (subject, f" scales well, with {efficiency}.")
    pays, causes = laws.largest_worthwhile_size(judged, reading), regions_to_blame(curve, reading)
    text = (
        f" gains little beyond {curve.label(pays)}"
        if pays < largest and reading == "strong"
        else f" has {efficiency}"
    )
    return (
        subject,
        text,
        *((", and ", Name(causes.index[0]), " holds it back most") if len(causes) else ()),
        ".",
    )


def verdict_of(
    curves: Sequence[ScalingCurve], reading: ScalingMode | None, layouts: Prose
) -> Prose:
    """Return the study's verdict."""
    lines = [curve for curve in curves if curve.series.is_curve]
    parts: list[str] = []
    for curve in leading_curves(curves):
        if curve.spoiled:
            parts += [*describe_spoiled_sizes(curve), ", since the runs lacked CPUs. "]
        judged = curve.valid
        parts += (
            _describe_scaling(judged, reading) if reading and judged else _describe_times(curve)
        )
        parts.append(" ")
    parts += [*layouts, " "] if layouts else []
    if reading is None:
        return (*parts, "Whether that is good depends on whether the problem grew with the size.")
    # Curves that differ only in their layout have been ranked as such.
    is_ranked = layouts and len({curve.series.members[0].revision for curve in lines}) == 1
    ranking = () if is_ranked else _rank_revisions(lines)
    return (*parts, *ranking) if ranking else tuple(parts[:-1])


def _describe_contradiction(curve: ScalingCurve | None, reading: ScalingMode) -> Prose:
    if not (curve and curve.recovery):
        return ()
    detail = describe_recovery(curve, reading)
    return (*curve_times(curve), f" contradict each other: {detail}. ")


def _describe_times(curve: ScalingCurve) -> Prose:
    first, last = curve.points["time_s"].iloc[[0, -1]]
    return (
        *_describe_contradiction(curve.valid, "strong"),
        curve_subject(curve),
        f" takes {seconds(first)} at {curve.label(curve.sizes[0])} "
        f"and {seconds(last)} at {curve.label(curve.sizes[-1])}.",
    )


def _describe_scaling(curve: ScalingCurve, reading: ScalingMode) -> Prose:
    points, first, largest = curve.points, curve.sizes[0], curve.sizes[-1]
    ratio, efficiency = points[["strong_speedup", f"{reading}_efficiency"]].iloc[-1]
    change = (
        f"is {format_three_digits(ratio)} times as fast"
        if reading == "strong" and ratio >= 1
        else f"takes {format_three_digits(1 / ratio)} times as long"
    )
    change = "takes as long" if format_three_digits(ratio) == format_three_digits(1) else change
    text = f" {change} at {curve.label(largest)} as at {curve.label(first)}"
    text += f", an efficiency of {percent(efficiency)}"
    if curve.recovery:
        doubt = _describe_contradiction(curve, reading)
        return (*doubt, "Repeat those runs before trusting the efficiency.")
    if curve.is_superlinear:
        if faster := laws.faster_size(curve.points_without_startup, reading):
            text += f", but it is faster at {curve.label(faster)}"
        reference = f"the run at {curve.label(first)}, which all are measured against"
        doubt = (f"{text}. Scaling better than perfectly casts doubt on {reference}.",)
        return (curve_subject(curve), *doubt)
    judged = curve.points_without_startup
    if (steady := percent(judged[f"{reading}_efficiency"].iloc[-1])) != percent(efficiency):
        text += f", or {steady} without start-up"
    good = laws.last_size_with(judged, reading, ACCEPTABLE)
    pays = laws.largest_worthwhile_size(judged, reading)
    if good == largest and (faster := laws.faster_size(judged, reading)):
        return (curve_subject(curve), f"{text}, but it is faster at {curve.label(faster)}.")
    if good == largest:
        return (curve_subject(curve), text + _conclude_if_efficient(curve, reading))
    if pays < largest:
        text += f": scaling stops paying beyond {curve.label(pays)}"
    elif good > first and not (curve.whole or curve.has_startup):
        text += f": it scales well only up to {curve.label(good)}"
    elif good > first:
        text += f": it is efficient only up to {curve.label(good)}"
    causes = regions_to_blame(curve, reading)
    if causes.empty and (found := find_imbalanced_region(curve, reading)):
        return (curve_subject(curve), f"{text}, and ", Name(found[0]), " leaves workers idle.")
    if causes.empty:
        return (curve_subject(curve), f"{text}.")
    share = f" accounts for {percent(causes.iloc[0])} of the loss."
    return (curve_subject(curve), f"{text}, and ", Name(causes.index[0]), share)


def _conclude_if_efficient(curve: ScalingCurve, reading: ScalingMode) -> str:
    key = f"{reading}_efficiency"
    steady = curve.points_without_startup[key].round(3)
    if steady.min() < ACCEPTABLE:
        return f", but only {percent(steady.min())} at {curve.label(index_of_min(steady))}."
    if round(curve.points[key].iloc[-1], 3) < ACCEPTABLE:
        return ": only start-up holds it back, which a longer run pays just once."
    return "." if curve.whole else ": it scales well."


def _rank_revisions(curves: Sequence[ScalingCurve]) -> Prose:
    """Rank revisions by time, since each one's speedup is relative to its own time."""
    shared = set.intersection(*({*curve.sizes} - {*curve.spoiled} for curve in curves))
    if len(curves) < 2 or not shared:
        return ()
    size = max(shared)
    best, *_, worst = sorted(curves, key=lambda curve: curve.points["time_s"][size])
    fast, slow = (curve.points.to_dict("index")[size] for curve in (best, worst))
    at = best.label(size) if best.label(size) == worst.label(size) else f"size {size:,}"
    if fast["time_max_s"] >= slow["time_min_s"] or fast["time_s"] > 0.98 * slow["time_s"]:
        return (f"At {at} no revision is clearly faster.",)
    saved = percent(1 - fast["time_s"] / slow["time_s"])
    return (
        f"At {at}, ",
        curve_subject(best),
        f" takes {saved} less time than ",
        curve_subject(worst),
        ".",
    )
