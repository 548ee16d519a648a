"""How a study scales, in a few plain sentences."""

from collections.abc import Sequence

from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.scaling import laws
from reportgen.analysis.scaling.curve import ScalingCurve
from reportgen.analysis.scaling.findings import (
    curve_subject,
    find_imbalanced_region,
    regions_to_blame,
)
from reportgen.analysis.scaling.laws import ScalingMode
from reportgen.analysis.topics.parallel import ACCEPTABLE
from reportgen.units import format_three_digits, percent, seconds

_MAX_NAMED = 2


def verdict_of(curves: Sequence[ScalingCurve], reading: ScalingMode | None) -> Prose:
    """Return the study's verdict. Of many revisions it describes the first and the last."""
    lines = [curve for curve in curves if curve.series.is_curve]
    named = lines if len(lines) <= _MAX_NAMED else [lines[0], lines[-1]]
    parts: list[str] = []
    for curve in named:
        parts += _describe_scaling(curve, reading) if reading else _describe_times(curve)
        parts.append(" ")
    if reading is None:
        return (*parts, "Whether that is good depends on whether the problem grew with the size.")
    ranking = _rank_revisions(lines)
    return (*parts, *ranking) if ranking else tuple(parts[:-1])


def _describe_times(curve: ScalingCurve) -> Prose:
    first, last = curve.points["time_s"].iloc[[0, -1]]
    return (
        curve_subject(curve),
        f" takes {seconds(first)} at size {curve.sizes[0]} "
        f"and {seconds(last)} at size {curve.sizes[-1]}.",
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
    text = f" {change} at size {largest} as at size {first}, an efficiency of {percent(efficiency)}"
    judged = curve.points_without_startup
    if (steady := percent(judged[f"{reading}_efficiency"].iloc[-1])) != percent(efficiency):
        text += f", or {steady} without start-up"
    good = laws.last_size_with(judged, reading, ACCEPTABLE)
    pays = laws.largest_worthwhile_size(judged, reading)
    if good == largest and (faster := laws.faster_size(judged, reading)):
        return (curve_subject(curve), f"{text}, but it is faster at size {faster}.")
    if good == largest:
        return (curve_subject(curve), f"{text}: it scales well.")
    if pays < largest:
        text += f": scaling stops paying beyond size {pays}"
    elif good > first:
        text += f": it scales well only up to size {good}"
    causes = regions_to_blame(curve, reading)
    if causes.empty and (found := find_imbalanced_region(curve, reading)):
        return (curve_subject(curve), f"{text}, and ", Name(found[0]), " leaves workers idle.")
    if causes.empty:
        return (curve_subject(curve), f"{text}.")
    share = f" accounts for {percent(causes.iloc[0])} of the loss."
    return (curve_subject(curve), f"{text}, and ", Name(causes.index[0]), share)


def _rank_revisions(curves: Sequence[ScalingCurve]) -> Prose:
    """Rank revisions by time, since each one's speedup is relative to its own time."""
    shared = set.intersection(*(set(curve.sizes) for curve in curves))
    if len(curves) < 2 or not shared:
        return ()
    size = max(shared)
    best, *_, worst = sorted(curves, key=lambda curve: curve.points["time_s"][size])
    fast, slow = (curve.points.to_dict("index")[size] for curve in (best, worst))
    if fast["time_max_s"] >= slow["time_min_s"] or fast["time_s"] > 0.98 * slow["time_s"]:
        return (f"At size {size} no revision is clearly faster.",)
    saved = percent(1 - fast["time_s"] / slow["time_s"])
    return (
        f"At size {size}, ",
        curve_subject(best),
        f" takes {saved} less time than ",
        curve_subject(worst),
        ".",
    )
