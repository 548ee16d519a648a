"""Metrics: hardware counters as values of spans, and all others as counters over time."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.model.columns import Array, follow, group_slices
from reportgen.model.schema import NONE, Level
from reportgen.readers.formats.otf2.definitions import MetricMember
from reportgen.readers.formats.otf2.events import EventRows, concat_rows
from reportgen.readers.formats.otf2.records import EventType
from reportgen.readers.formats.otf2.trace import Otf2Trace

_UNSIGNED, _DOUBLE = 4, 10
_ON_EVERY_CALL = 0
_SINCE_START, _ABSOLUTE = 0, 1
_PREFIXES = {"n": 1e-9, "u": 1e-6, "µ": 1e-6, "m": 1e-3, "": 1.0, "k": 1e3, "M": 1e6, "G": 1e9}
_BYTES = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "ki": 2**10, "mi": 2**20, "gi": 2**30}
_BASE_UNITS = {"j": "J", "joule": "J", "w": "W", "watt": "W", "hz": "Hz"}
_BASE_UNITS |= {"s": "s", "sec": "s", "second": "s"}
# PAPI's components state no unit through Score-P's plugins. These are the ones they document.
_UNITS_BY_NAME = {
    r"rapl:::\w*ENERGY(?!_CNT)": "nJ",
    r"(?:rocm_smi:::\w*energy_count|hwmon\d+:energy\d+_input|powercap:::ENERGY_UJ)": "uJ",
    r"(?:rocm_smi:::\w*power|hwmon\d+:power\d+_(?:input|average))": "uW",
    r"nvml:::.*:power$": "mW",
    r"hwmon\d+:freq\d+_input": "Hz",
}


def base_unit(unit: str) -> tuple[str, float]:
    """The unit without its prefix, and the factor that converts to it."""
    if size := re.fullmatch(r"(?i:([kmg]i?|))(?:B|[Bb]ytes?)(/s(?:ec)?|)", unit):
        return "bytes" + size[2][:2], _BYTES[size[1].lower()]
    for prefix, factor in _PREFIXES.items():
        name = unit.removeprefix(prefix).lower()
        base = _BASE_UNITS.get(name) or _BASE_UNITS.get(name.removesuffix("s"))
        if base and unit.startswith(prefix):
            return base, factor
    return ("" if unit == "#" else unit), 1.0


def scale_factor(base: int, exponent: int) -> float:
    """OTF2 scales by a power of 2 or of 10."""
    return float((10.0 if base else 2.0) ** min(max(exponent, -100), 100))


class _MetricSeries(NamedTuple):
    member: MetricMember
    name: str
    unit: str
    factor: float
    # Where a counter is shown. It is None for one that is read at every enter and leave.
    track: int | None


def _scope_track(trace: Otf2Trace, metric: int, location: int) -> int:
    layout, track = trace.layout, NONE
    if instance := trace.definitions.metric_instances.get(metric):
        track = layout.track_of_scope(instance.scope_kind, instance.scope)
    return int(layout.track[location]) if track == NONE else track


def _describe_series(
    trace: Otf2Trace, metric: int, slot: int, location: int
) -> _MetricSeries | None:
    definitions = trace.definitions
    instance = definitions.metric_instances.get(metric)
    group = definitions.metric_classes.get(instance.metric_class if instance else metric)
    member = group and slot < len(group.members) and definitions.members.get(group.members[slot])
    if not (group and member):
        return None
    name, unit = definitions.text(member.name), definitions.text(member.unit).strip()
    if unit in ("", "#"):
        unit = next((u for rule, u in _UNITS_BY_NAME.items() if re.search(rule, name)), "")
        message = "Counters without a unit got the one that PAPI documents for their name."
        trace.builder.note(Level.INFO, message, bool(unit))
    unit, factor = base_unit(unit)
    per_call = not instance and group.occurrence == _ON_EVERY_CALL and member.mode == _SINCE_START
    per_call &= not trace.layout.is_metric[location] and unit in ("", "s", "bytes")
    track = None if per_call else _scope_track(trace, metric, location)
    return _MetricSeries(
        member, name, unit, factor * scale_factor(member.base, member.exponent), track
    )


def _values_as_float(rows: EventRows) -> Array:
    raw = rows["value"]
    whole = np.where(rows["type"] == _UNSIGNED, raw.view(np.uint64), raw.astype(np.float64))
    return np.where(rows["type"] == _DOUBLE, raw.view(np.float64), whole)


def _counter_deltas(trace: Otf2Trace, series: _MetricSeries, rows: EventRows) -> EventRows:
    """What the counter gained between two readings belongs to the call that was running."""
    with np.errstate(all="ignore"):
        exact = np.diff(rows["value"]).astype(np.float64)
        gain = np.where(rows["type"][1:] == _DOUBLE, np.diff(_values_as_float(rows)), exact)
        gain *= series.factor * (1e9 if series.unit == "s" else 1)
    unit = {"s": "ns", "bytes": "bytes"}.get(series.unit, "count")
    metric = trace.builder.metric(series.name, unit, sampled=False)
    call = trace.calls.around(rows)[1:]
    is_valid = np.isfinite(gain) & (gain >= 0)
    message = "A hardware counter fell between two readings; that interval counts as nothing."
    trace.builder.note(Level.WARNING, message, (~is_valid).sum())
    return (
        EventRows({"call": call, "gain": gain})
        .having(metric=metric)
        .take(is_valid & (call != NONE))
    )


def _readings(series: _MetricSeries, rows: EventRows) -> tuple[EventRows, bool]:
    """The values, and whether they are a running total."""
    mode = series.member.mode
    with np.errstate(all="ignore"):
        values = _values_as_float(rows) * series.factor
    rows = EventRows({"time": rows["time"], "value": values}).take(np.isfinite(values))
    if mode & 0xF == _ABSOLUTE or series.unit in ("W", "Hz", "bytes/s"):
        return rows, False
    if mode != _SINCE_START:
        return rows.having(value=rows["value"].cumsum()), True
    # Plugins call every value accumulated, also loads and temperatures. A total seldom falls.
    steps = np.diff(rows["value"])
    return rows, series.unit == "J" or (steps < 0).sum() * 20 < (steps > 0).sum()


def write_metrics(trace: Otf2Trace, row_of: Array) -> None:
    rows = trace.events[EventType.METRIC]
    rows = rows.take(rows["count"] > 0)
    metric = pd.factorize(rows["metric"])[0]
    key = ((metric * 256 + rows["slot"]) << 24) + rows["location"]
    order = np.argsort(key, kind="stable")
    gains, readings = [], []
    labels: list[_MetricSeries] = []
    for _, part in group_slices(key[order]):
        own = rows.take(order[part])
        series = _describe_series(
            trace, *(int(own[name][0]) for name in ("metric", "slot", "location"))
        )
        if series is None:
            trace.builder.repaired(
                "Values of metrics that are not defined were left out.", len(own)
            )
        elif series.track is None:
            gains.append(_counter_deltas(trace, series, own))
        else:
            values, is_total = _readings(series, own)
            readings.append(values.having(track=series.track, total=is_total, label=len(labels)))
            labels.append(series)
    if gains:
        _write_counter_deltas(trace, concat_rows(gains), row_of)
    if readings:
        _write_counters(trace, concat_rows(readings), labels)


def _write_counter_deltas(trace: Otf2Trace, gains: EventRows, row_of: Array) -> None:
    key = gains["metric"] * len(row_of) + follow(gains["call"], row_of)
    present = np.flatnonzero(np.bincount(key))
    metric, span = np.divmod(present, max(1, len(row_of)))
    total = np.bincount(key, gains["gain"])[present]
    trace.builder.set_table("span_values", span=span, metric=metric, self=total)


def _write_counters(trace: Otf2Trace, readings: EventRows, labels: list[_MetricSeries]) -> None:
    # Several series of one name on one track, such as each device's memory, get numbers.
    keys = pd.Series([f"{series.track} {series.name}" for series in labels])
    ordinal = keys.groupby(keys).cumcount().astype(str).where(keys.duplicated(keep=False), "value")
    texts = {
        "name": [series.name for series in labels],
        "series": ordinal.tolist(),
        "unit": [series.unit or None for series in labels],
    }
    trace.builder.set_table(
        "counters",
        track=readings["track"],
        time=readings["time"],
        value=readings["value"],
        cumulative=np.ascontiguousarray(readings["total"]),
        **{name: pa.array(v, pa.string()).take(readings["label"]) for name, v in texts.items()},
    )
