"""What bounds each point. A bound is named only if it holds whatever the unknown parts are."""

import math
from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple

import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.roofline.ceilings import Ceiling, ceilings_of
from reportgen.analysis.topics.roofline.points import OPERATIONS, OPERATOR, measured_points
from reportgen.model.schema.roofline import ANY_PRECISION, MEMORY, CeilingOrigin, Device

# From this share of a ceiling on, it bounds a point.
NEAR_ROOF = 0.5
# From here on it does so whatever the share of the other ceiling is.
_AT_ROOF = 0.7
# Clocks vary, and so a point may pass a right ceiling by this much.
ABOVE_ROOF = 1.1
# Compilers mix in a few operations of other precisions.
_NEGLIGIBLE = 0.001
# A multiprocessor's share includes its loads and stores, so it must exceed theirs by this.
_MIN_LEAD_OVER_CACHES = 0.05


class Bound(StrEnum):
    MEMORY = "memory"
    COMPUTE = "compute"
    NEITHER = "neither"
    ABOVE = "above its roof"


class Use(NamedTuple):
    """The least and the most of a ceiling that a point can have used."""

    least: float = 0
    most: float = math.inf

    @property
    def is_known(self) -> bool:
        return self.least > 0 or self.most == 0


def _use_of(rate: float, ceiling: Ceiling) -> Use:
    return Use(rate / ceiling.high, rate / ceiling.low if ceiling.low else math.inf)


def _memory_use(point: Mapping[Any, Any], ceilings: Mapping[str, Ceiling]) -> Use:
    if MEMORY in ceilings and pd.notna(point[MEMORY]):
        return _use_of(point[MEMORY], ceilings[MEMORY])
    return Use() if pd.isna(share := point["memory_share"]) else Use(share, share)


def needed_precisions(point: Mapping[Any, Any]) -> list[str]:
    """Those in which it does more than a negligible part of its operations, the most first."""
    rates = {name: point[name] for name in OPERATIONS if point[name] > 0}
    names = [name for name in rates if rates[name] >= _NEGLIGIBLE * sum(rates.values())]
    return sorted(names, key=rates.__getitem__, reverse=True)


def _any_precision(ceilings: Mapping[str, Ceiling]) -> Ceiling | None:
    known = [ceilings[name] for name in ("fp64", "fp32") if name in ceilings]
    if not known:
        return None
    return Ceiling(min(one.low for one in known), max(one.high for one in known), known[0].origin)


def _compute_use(point: Mapping[Any, Any], ceilings: Mapping[str, Ceiling]) -> Use:
    by_precision = {**ceilings, ANY_PRECISION: _any_precision(ceilings)}
    uses = [
        _use_of(point[name], ceiling) if (ceiling := by_precision.get(name)) else Use()
        for name in needed_precisions(point)
    ]
    # A GPU has units for each precision, and a CPU shares its own among them.
    combine = max if point["device"] == Device.GPU else math.fsum
    least, most = (combine([0.0, *(use[end] for use in uses)]) for end in (0, 1))
    counted = [name for name in OPERATIONS if pd.notna(point[name])]
    sees_all = point["kind"] == OPERATOR or ANY_PRECISION in counted or len(counted) > 1
    is_blind = not sees_all and least < _NEGLIGIBLE
    if is_blind or point["is_partial"] or point["uses_tensor_cores"]:
        most = math.inf
    if math.isinf(most) and pd.notna(busiest := point["multiprocessor_share"]):
        most = max(least, busiest)
        if busiest >= point["memory_system_share"] + _MIN_LEAD_OVER_CACHES:
            least = most
    return Use(least, most)


def classify(memory: Use, compute: Use) -> Bound | None:
    bound, own, other = (Bound.MEMORY, memory, compute)
    if compute.least > memory.least:
        bound, own, other = (Bound.COMPUTE, compute, memory)
    if own.least > ABOVE_ROOF:
        return Bound.ABOVE
    if own.least >= _AT_ROOF or own.least >= max(NEAR_ROOF, other.most):
        return bound
    return Bound.NEITHER if max(memory.most, compute.most) < NEAR_ROOF else None


def _lacking_ceilings(point: Mapping[Any, Any], ceilings: Mapping[str, Ceiling]) -> list[str]:
    has_memory = MEMORY in ceilings or pd.notna(point["memory_share"])
    return ([] if has_memory else [MEMORY]) + [
        "fp64 or fp32" if name == ANY_PRECISION else name
        for name in needed_precisions(point)
        if not (_any_precision(ceilings) if name == ANY_PRECISION else name in ceilings)
    ]


def _why_unknown(point: Mapping[Any, Any], ceilings: Mapping[str, Ceiling], memory: Use) -> str:
    has_operations = any(pd.notna(point[name]) for name in OPERATIONS)
    prefix = "gpu-" if point["device"] == Device.GPU else ""
    lacking = [prefix + name for name in _lacking_ceilings(point, ceilings)]
    is_range = any(one.low < one.high for one in ceilings.values())
    reasons = (
        (pd.isna(point[MEMORY]) and not memory.is_known, "its memory traffic was not counted"),
        (not has_operations, "its operations were not counted"),
        (point["uses_tensor_cores"], "its work on tensor cores was not counted"),
        (lacking, f"there is no ceiling for {' and '.join(lacking)}"),
        (point["is_partial"], "only some of its operations were counted"),
        (is_range and pd.isna(point["threads"]), "the number of its threads is not known"),
        (point[ANY_PRECISION] > 0, "the precision of its operations is not known"),
        (is_range, "the ceilings depend on where its threads ran"),
    )
    return next((text for holds, text in reasons if holds), "other precisions were not counted")


def _judge(point: Mapping[Any, Any], ceilings: Mapping[str, Ceiling]) -> dict[str, Any]:
    memory, compute = _memory_use(point, ceilings), _compute_use(point, ceilings)
    bound, reason = classify(memory, compute), None
    if bound is None:
        reason = _why_unknown(point, ceilings, memory)
    elif point["kind"] == OPERATOR and bound == Bound.NEITHER:
        bound, reason = None, "its memory traffic may be above the least that its shapes need"
    elif point["kind"] == OPERATOR and bound == Bound.ABOVE and compute.least <= ABOVE_ROOF:
        bound, reason = None, "its operands must come from a cache"
        memory = Use()
    is_placed = bound or max(memory.most, compute.most) < math.inf
    efficiency = max(memory.least, compute.least)
    return {
        "memory_utilisation": memory.least if memory.is_known else math.nan,
        "compute_utilisation": compute.least if compute.is_known else math.nan,
        "roof_efficiency": efficiency if is_placed and efficiency else math.nan,
        "bound": bound and bound.value,
        "unknown_because": reason,
        "lacks_ceiling": bool(_lacking_ceilings(point, ceilings)),
        "most_efficiency": max(memory.most, compute.most),
    }


@cached_per_run
def judged_points(analysis: RunAnalysis) -> pd.DataFrame:
    """`measured_points` with the columns of the table `roofline`, and each one's `ceilings`."""
    points = measured_points(analysis)
    records = points.to_dict("records")
    ceilings = [ceilings_of(analysis, point) for point in records]
    flops = points[OPERATIONS].sum(axis=1, min_count=1)
    precisions = (
        [name for name in needed_precisions(one) if name != ANY_PRECISION] for one in records
    )
    return points.assign(
        time_s=points["seconds"],
        flops_per_s=flops,
        bytes_per_s=points[MEMORY],
        flops_per_byte=flops / points[MEMORY].where(points[MEMORY] > 0),
        precision=pd.Series([", ".join(names) or None for names in precisions], dtype="str"),
        bytes_derived=(points["kind"] == OPERATOR) & points[MEMORY].notna(),
        ceilings=pd.Series(ceilings, dtype=object),
    ).join(pd.DataFrame(list(map(_judge, records, ceilings))))


def roofline_table(analysis: RunAnalysis) -> pd.DataFrame:
    columns = (
        *("name", "kind", "device", "calls", "threads", "time_s", "time_share", "precision"),
        *("flops_per_s", "bytes_per_s", "bytes_derived", "flops_per_byte"),
        *("memory_utilisation", "compute_utilisation", "roof_efficiency", "bound"),
        "unknown_because",
    )
    table = judged_points(analysis)[list(columns)]
    counts = {name: table[name].where(table[name] < 2**53).round() for name in ("calls", "threads")}
    return table.assign(**{name: values.astype("Int64") for name, values in counts.items()})


def ceilings_table(analysis: RunAnalysis) -> pd.DataFrame:
    """For each device, the ceilings of its longest point that has any."""
    points = judged_points(analysis)
    points = points[points["ceilings"].map(bool)].drop_duplicates("device")
    rows = [
        {
            "device": point["device"],
            "resource": resource,
            "bytes_per_s": ceiling.high if resource == MEMORY else math.nan,
            "flops_per_s": math.nan if resource == MEMORY else ceiling.high,
            "origin": ceiling.origin.value,
            "threads": point["threads"]
            if ceiling.origin == CeilingOrigin.MEASUREMENT
            else math.nan,
        }
        for point in points.to_dict("records")
        for resource, ceiling in point["ceilings"].items()
    ]
    return pd.DataFrame(rows)
