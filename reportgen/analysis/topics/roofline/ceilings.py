"""The ceilings that hold for a point. Where it is not known which does, they are a range."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.model.schema import TrackKind
from reportgen.model.schema.roofline import MEMORY, PRECISIONS, CeilingOrigin


class Ceiling(NamedTuple):
    low: float
    high: float
    origin: CeilingOrigin


def _letters(processor: str) -> str:
    return re.sub(r"[\W_]", "", processor).lower()


@cached_per_run
def _given_ceilings(analysis: RunAnalysis) -> pd.DataFrame:
    rows: pd.DataFrame = analysis.run["ceilings"].to_pandas()
    return rows[rows["value"].between(1, 1e30)]


@cached_per_run
def is_measured_elsewhere(analysis: RunAnalysis) -> bool:
    """Whether the measurement is of another kind of processor, or of one of several nodes."""
    measured = set(map(_letters, _given_ceilings(analysis)["processor"].dropna())) - {""}
    facts = analysis.run["facts"].to_pylist() if measured else ()
    stated = {_letters(fact["value"]) for fact in facts if fact["key"] == "Processor"} - {""}
    has_nodes = analysis.run.tracks_of(TrackKind.HOST).sum() > 1
    return len(measured | stated) > 1 or bool(measured and has_nodes)


@cached_per_run
def _measurements(analysis: RunAnalysis) -> dict[tuple[str, str], dict[int, tuple[float, float]]]:
    """By device and resource, and then by threads: the worst and the best placement's value."""
    rows = _given_ceilings(analysis)
    rows = rows[(rows["origin"] == CeilingOrigin.MEASUREMENT) & (rows["threads"] >= 1)]
    found: dict[tuple[str, str], dict[int, tuple[float, float]]] = {}
    for row in () if is_measured_elsewhere(analysis) else rows.to_dict("records"):
        own, threads = found.setdefault((row["device"], row["resource"]), {}), int(row["threads"])
        values = (*own.get(threads, ()), row["value"])
        own[threads] = (min(values), max(values))
    return found


@cached_per_run
def _configured(analysis: RunAnalysis) -> dict[tuple[str, str], float]:
    rows = _given_ceilings(analysis).to_dict("records")
    return {
        (row["device"], row["resource"]): row["value"]
        for row in rows
        if row["origin"] == CeilingOrigin.CONFIGURATION
    }


def has_measurements(analysis: RunAnalysis, device: str) -> bool:
    return any(own == device for own, _ in _measurements(analysis))


def range_at(
    measured: Mapping[int, tuple[float, float]], threads: float
) -> tuple[float, float] | None:
    """Each further thread adds no more than the one before, which bounds the values in between."""
    if pd.isna(threads):
        # Anything from one thread to the whole machine.
        return measured[1][0] if 1 in measured else 0, max(high for _, high in measured.values())
    if threads in measured:
        return measured[int(threads)]
    fewer = max((count for count in measured if count < threads), default=None)
    more = min((count for count in measured if count > threads), default=None)
    if more is None:
        return None
    if fewer is None:
        return measured[more][0] * threads / more, measured[more][1]
    (low, high), (next_low, next_high) = measured[fewer], measured[more]
    chord = low + (next_low - low) * (threads - fewer) / (more - fewer)
    return chord, max(chord, min(max(high, next_high), high * threads / fewer))


def ceilings_of(analysis: RunAnalysis, point: Mapping[Any, Any]) -> dict[str, Ceiling]:
    """By resource. The configuration wins over the input, and that over a measurement."""
    found = {}
    for resource in (MEMORY, *PRECISIONS):
        key, stated = (point["device"], resource), point.get(f"peak_{resource}", 0)
        measured = _measurements(analysis).get(key)
        if value := _configured(analysis).get(key):
            found[resource] = Ceiling(value, value, CeilingOrigin.CONFIGURATION)
        elif stated > 0:
            found[resource] = Ceiling(stated, stated, CeilingOrigin.INPUT)
        elif measured and (ends := range_at(measured, round(point["threads"], 0))):
            found[resource] = Ceiling(*ends, CeilingOrigin.MEASUREMENT)
    return found
