"""Which regions answer for the time that is lost against perfect scaling."""

import pandas as pd

from reportgen.analysis.compare.wall_clock import PASSIVE_OPS
from reportgen.analysis.parallel import ACCEPTABLE
from reportgen.analysis.scaling import laws
from reportgen.analysis.scaling.curve import Curve
from reportgen.analysis.scaling.laws import Reading

BLAMED_SHARE, _MOST_BLAMED = 0.2, 2


def lost_s(curve: Curve, reading: Reading) -> float:
    """At the largest size, against perfect scaling."""
    return float((curve.judged["time_s"] - laws.ideal_time(curve.judged, reading)).iloc[-1])


def blamed(curve: Curve, reading: Reading) -> "pd.Series[float]":
    """The regions with a large part of the lost time, and those parts."""
    largest, lost = curve.sizes[-1], lost_s(curve, reading)
    if (
        largest not in curve.excess
        or laws.last_size_with(curve.judged, reading, ACCEPTABLE) == largest
    ):
        return pd.Series(dtype=float)
    # Where some regions scale better than perfectly, the others lose more than the whole.
    excess = curve.excess[largest].clip(lower=0)
    shares = excess / max(lost, excess.sum())
    # With one region there is nothing to tell apart.
    return shares[shares >= BLAMED_SHARE].nlargest(_MOST_BLAMED if len(excess) > 1 else 0)


def uneven(curve: Curve, reading: Reading) -> tuple[str, float] | None:
    """The region that leaves workers idle, and the seconds. Idling in no region shows in none."""
    first, largest = curve.sizes[0], curve.sizes[-1]
    is_known = first in curve.excess and largest in curve.excess
    if not is_known or laws.last_size_with(curve.judged, reading, ACCEPTABLE) == largest:
        return None
    lost = lost_s(curve, reading)
    gaps = curve.regions["max"] - curve.regions["mean"]
    grown = gaps[largest] - gaps[first].fillna(0) * (first / largest if reading == "strong" else 1)
    grown = grown[[curve.operations[name] not in PASSIVE_OPS for name in grown.index]].dropna()
    idle = min(lost - curve.excess[largest].sum(), grown.max()) if len(grown) else 0
    return (str(grown.idxmax()), float(idle)) if idle >= BLAMED_SHARE * lost else None
