"""How a study scales, in a few plain sentences."""

from collections.abc import Sequence

from reportgen.analysis.parallel import ACCEPTABLE
from reportgen.analysis.prose import Name, Prose
from reportgen.analysis.scaling import laws
from reportgen.analysis.scaling.blame import blamed, uneven
from reportgen.analysis.scaling.curve import Curve
from reportgen.analysis.scaling.findings import subject
from reportgen.analysis.scaling.laws import Reading
from reportgen.units import percent, seconds, three_digits

_MOST_NAMED = 2


def verdict_of(curves: Sequence[Curve], reading: Reading | None) -> Prose:
    """Of many revisions it speaks of the first and the last."""
    lines = [curve for curve in curves if curve.series.is_curve]
    named = lines if len(lines) <= _MOST_NAMED else [lines[0], lines[-1]]
    parts: list[str] = []
    for curve in named:
        parts += _judged(curve, reading) if reading else _times(curve)
        parts.append(" ")
    if reading is None:
        return (*parts, "Whether that is good depends on whether the problem grew with the size.")
    ranking = _ranking(lines)
    return (*parts, *ranking) if ranking else tuple(parts[:-1])


def _times(curve: Curve) -> Prose:
    first, last = curve.points["time_s"].iloc[[0, -1]]
    return (
        subject(curve),
        f" takes {seconds(first)} at size {curve.sizes[0]} and {seconds(last)} at size "
        f"{curve.sizes[-1]}.",
    )


def _judged(curve: Curve, reading: Reading) -> Prose:
    points, first, largest = curve.points, curve.sizes[0], curve.sizes[-1]
    ratio, efficiency = points[["strong_speedup", f"{reading}_efficiency"]].iloc[-1]
    change = (
        f"is {three_digits(ratio)} times as fast"
        if reading == "strong" and ratio >= 1
        else f"takes {three_digits(1 / ratio)} times as long"
    )
    change = "takes as long" if three_digits(ratio) == three_digits(1) else change
    text = f" {change} at size {largest} as at size {first}, an efficiency of {percent(efficiency)}"
    judged = curve.judged
    if (steady := percent(judged[f"{reading}_efficiency"].iloc[-1])) != percent(efficiency):
        text += f", or {steady} without start-up"
    good = laws.last_size_with(judged, reading, ACCEPTABLE)
    pays = laws.pays_up_to(judged, reading)
    if good == largest and (faster := laws.faster_size(judged, reading)):
        return (subject(curve), f"{text}, but it is faster at size {faster}.")
    if good == largest:
        return (subject(curve), f"{text}: it scales well.")
    if pays < largest:
        text += f": scaling stops paying beyond size {pays}"
    elif good > first:
        text += f": it scales well only up to size {good}"
    causes = blamed(curve, reading)
    if causes.empty and (found := uneven(curve, reading)):
        return (subject(curve), f"{text}, and ", Name(found[0]), " leaves workers idle.")
    if causes.empty:
        return (subject(curve), f"{text}.")
    share = f" accounts for {percent(causes.iloc[0])} of the loss."
    return (subject(curve), f"{text}, and ", Name(causes.index[0]), share)


def _ranking(curves: Sequence[Curve]) -> Prose:
    """Each speedup is against the revision's own time, so only the times can rank them."""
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
        subject(best),
        f" takes {saved} less time than ",
        subject(worst),
        ".",
    )
