"""Sentences on one point of the roofline."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from reportgen.analysis.core.prose import Name
from reportgen.analysis.topics.roofline.bounds import Bound
from reportgen.analysis.topics.roofline.points import PROGRAM
from reportgen.units import format_flops, format_value, percent, seconds

Point = Mapping[Any, Any]


def subject(point: Point) -> str:
    """For the start of a sentence."""
    return "The program as a whole" if point["kind"] == PROGRAM else Name(point["name"])


def describe_rates(point: Point) -> str:
    """Such as "2.39 GFLOP/s and 35.4 GiB/s of memory traffic", or "" if neither was counted."""
    parts: list[str] = []
    if pd.notna(point["flops_per_s"]):
        is_least = point["is_partial"] or point["uses_tensor_cores"]
        parts.append(f"{'at least ' if is_least else ''}{format_flops(point['flops_per_s'])}")
    if pd.notna(point["bytes_per_s"]):
        rate = format_value(point["bytes_per_s"], "bytes/s")
        parts.append(f"{'an estimated ' if point['bytes_derived'] else ''}{rate} of memory traffic")
    return " and ".join(parts)


def describe_bound(point: Point) -> str:
    """Continues a sentence on a point whose bound is known."""
    share = percent(point["roof_efficiency"])
    if point["bound"] == Bound.ABOVE:
        return f"lies at {share} of its roof, so the ceiling or the counts do not fit"
    if point["bound"] == Bound.NEITHER:
        return f"is bound by neither memory nor compute: it reaches {share} of its roof"
    doubt = "probably " if point["bytes_derived"] and point["bound"] == Bound.MEMORY else ""
    return f"is {doubt}bound by {point['bound']}, at {share} of its roof"


def describe_point(point: Point) -> str:
    """Continues a sentence whose subject is the point. That has at most two numbers."""
    rates, time = describe_rates(point), seconds(point["time_s"])
    if point["time_share"] < 1:
        time += f", which is {percent(point['time_share'])} of the measured time"
    if pd.notna(point["bound"]):
        return f" {describe_bound(point)}. It takes {time}{f', at {rates}' if rates else ''}."
    unknown = f"What bounds it cannot be told, since {point['unknown_because']}."
    if pd.notna(point["roof_efficiency"]):
        at = f", at {rates}" if rates else ""
        share = percent(point["roof_efficiency"])
        return f" reaches {share} of its roof. It takes {time}{at}. {unknown}"
    return f" reaches {rates}. It takes {time}. {unknown}" if rates else f" takes {time}. {unknown}"
