"""Keeping a part of a run: a stretch of time, or some kinds of event."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from reportgen.errors import InputError
from reportgen.model.applied_options import OptionSource
from reportgen.model.columns import (
    Array,
    column,
    follow,
    not_null,
    null_where,
    table_of_rows,
    with_columns,
)
from reportgen.model.event_counts import clip_counts_to_window
from reportgen.model.file_io import clip_file_io_to_window, has_only_file_records
from reportgen.model.nesting import nest, span_bounds
from reportgen.model.openmp_constructs import construct_of
from reportgen.model.operations import MPI_OPS, OPENMP_OPS, Op
from reportgen.model.run import Run
from reportgen.model.schema import (
    NONE,
    NS_PER_S,
    TABLES,
    EventKind,
    FactGroup,
    Level,
    TrackKind,
    referenced_table,
)
from reportgen.model.thread_lifetimes import stated_with_lifetimes
from reportgen.model.trees import renumber
from reportgen.model.unrecorded import UNRECORDED, format_ops
from reportgen.units import NS_PER_OPTION_UNIT, seconds, split_quantity


@dataclass(frozen=True)
class Window:
    """Two bounds from a run's start, each a number and a unit, or % of the run's length."""

    text: str
    start: tuple[float, str]
    end: tuple[float, str]

    @classmethod
    def parse(cls, text: str) -> Window:
        units = {"%", *NS_PER_OPTION_UNIT}
        with suppress(ValueError):
            first, last = (part.strip() for part in text.split(":"))
            start, end = split_quantity(first or "0%"), split_quantity(last or "100%")
            start = (0.0, "s") if start == (0, "") else start
            if start[1] in units and end[1] in units:
                return cls(text, start, end)
        raise InputError(f"--window {text}: write START:END with units, such as 30%:60% or 1.5s:2s")

    def within(self, extent: tuple[int, int]) -> tuple[int, int]:
        first, last = extent
        scale = {**NS_PER_OPTION_UNIT, "%": (last - first) / 100}
        start, end = (first + round(value * scale[unit]) for value, unit in (self.start, self.end))
        return start, min(end, last)


def parse_kinds(kinds: Iterable[str]) -> frozenset[str]:
    chosen = frozenset(kind.strip().lower() for kind in kinds) - {""}
    unknown = sorted(chosen - set(EventKind))
    if unknown or not chosen:
        named = f"unknown kind {unknown[0]!r}" if unknown else "no kind given"
        raise InputError(f"--include: {named}; choose from {', '.join(EventKind)}")
    return chosen


def keep_window(run: Run, window: Window) -> Run:
    """The part of a run inside a window. Spans that cross an edge are cut there."""
    if run.extent is None or has_only_file_records(run):
        message = (
            "The input has no timestamps, so --window could not be applied: all of it is shown."
        )
        return run.with_diagnostic(Level.WARNING, OptionSource.WINDOW, message)
    low, high = window.within(run.extent)
    if low >= high:
        length = seconds(run.elapsed_s)
        raise InputError(f"{run.name}: --window {window.text} holds none of the run's {length}")
    # Adjacent windows share no event, and the run's last instant belongs to the last one.
    limit = high + (high == run.extent[1])

    def inside(time: Array) -> Array:
        result: Array = (time >= low) & (time < limit)
        return result

    def clip(start: Array, end: Array) -> tuple[Array, ...]:
        keep = np.where(start == end, inside(start), (start < high) & (end > low))
        return (
            np.clip(start, low, high),
            np.clip(end, low, high),
            keep,
            (start < low) | (end > high),
        )

    if any(len(run[name]) for name, table in TABLES.items() if table.kind == EventKind.MEMORY):
        from reportgen.model.memory_changes import clip_memory_to_window

        run = clip_memory_to_window(run, low, limit)
    if len(run["counts"]):
        run = clip_counts_to_window(run, low, high)
    run = clip_file_io_to_window(run, low, high)
    crossing = 0
    if run.parts:
        from reportgen.model.reduction.rewriting import clip_folded

        run, crossing = clip_folded(run, clip)
    spans = run["spans"]
    start, end, keep, cut = clip(*span_bounds(spans))
    whole = np.maximum(column(spans, "duration"), 1)
    cpu_time = null_where(column(spans, "cpu_time", 0), cut | ~not_null(spans, "cpu_time"))
    spans = with_columns(spans, start=start, duration=end - start, cpu_time=cpu_time)
    tables = {
        name: run[name].filter(inside(column(run[name], "time", low)))
        for name, table in TABLES.items()
        if table.is_filtered_by_time
    }
    tables |= _clip_regions(run, low, high)
    tables["stated"] = stated_with_lifetimes(run, (low, high))
    counted = run["span_values"]
    part = np.where(cut, (end - start) / whole, 1)[column(counted, "span")]
    tables["span_values"] = with_columns(counted, self=column(counted, "self") * part)
    # Switches outside the window move to its edges, so that stretches across an edge remain.
    switches = run["switches"]
    tables["switches"] = with_columns(switches, time=np.clip(column(switches, "time"), low, high))
    run = _keep_spans(replace(run, extent=(low, high)).with_tables(spans=spans, **tables), keep)
    shown = f"{seconds(low / NS_PER_S)} to {seconds(high / NS_PER_S)}"
    run = run.with_diagnostic(
        Level.INFO, OptionSource.WINDOW, f"Only {shown} of the recording is shown."
    )
    if crossing := crossing + int((cut & keep).sum()):
        message = "Spans that cross an edge of the window count with their part inside it."
        if len(counted):
            message += " Their counters are estimated in proportion to it."
        run = run.with_diagnostic(Level.INFO, OptionSource.WINDOW, message, crossing)
    if len(run["profile"]) or run["samples"]["time"].null_count:
        message = "Merged inputs without timestamps are shown whole."
        run = run.with_diagnostic(Level.WARNING, OptionSource.WINDOW, message)
    return run


def _clip_regions(run: Run, low: int, high: int) -> dict[str, pa.Table]:
    def clip(table: pa.Table) -> pa.Table:
        start, end = (np.clip(times, low, high) for times in span_bounds(table))
        return with_columns(table, start=start, duration=end - start)

    start, end = span_bounds(run["regions"])
    keep = (start < high) & (end > low)
    region = renumber(column(run["teams"], "region"), keep)
    return {
        "regions": clip(run["regions"]).filter(keep),
        "teams": with_columns(clip(run["teams"]), region=region).filter(region != NONE),
    }


def keep_kinds(run: Run, kinds: Collection[str]) -> Run:
    """The run with only some kinds of event."""
    ops = column(run["functions"], "op")
    wanted = np.full(len(ops), EventKind.HOST in kinds)
    wanted[np.isin(ops, list(MPI_OPS))] = EventKind.MPI in kinds
    wanted[np.isin(ops, list(OPENMP_OPS))] = EventKind.OPENMP in kinds
    names, modules = (run["functions"][name].to_pylist() for name in ("name", "module"))
    wanted[[one is not None for one in map(construct_of, names, modules)]] = (
        EventKind.OPENMP in kinds
    )
    if run.parts:
        from reportgen.model.reduction.rewriting import filter_folded

        run = filter_folded(run, wanted, keeps_device_work=EventKind.DEVICE in kinds)
    sampled = column(run["metrics"], "sampled")

    def keep_values(table: pa.Table, function: Array) -> pa.Table:
        is_sampled = follow(column(table, "metric"), sampled, False)
        return table.filter(np.where(is_sampled, EventKind.SAMPLES in kinds, wanted[function]))

    tables = {
        name: run[name][:0]
        for name, table in TABLES.items()
        if table.kind and table.kind not in kinds
    }
    tables["stated"] = stated_with_lifetimes(run)
    if not {EventKind.HOST, EventKind.SAMPLES} & set(kinds):
        fact = (NONE, FactGroup.SESSION, UNRECORDED, format_ops([Op.COMPUTE]))
        tables["facts"] = pa.concat_tables([run["facts"], table_of_rows("facts", [fact])])
    measures = run["measures"]
    tables["measures"] = measures.filter(wanted[run.stack_functions[column(measures, "stack")]])
    tables["profile"] = keep_values(
        run["profile"], run.stack_functions[column(run["profile"], "stack")]
    )
    tables["totals"] = keep_values(run["totals"], column(run["totals"], "function"))
    on_device = run.ancestor(TrackKind.DEVICE)[column(run["spans"], "track")] != NONE
    keep = np.where(on_device, EventKind.DEVICE in kinds, wanted[run.span_functions])
    message = (
        f"Only these kinds of event are shown: {', '.join(k for k in EventKind if k in kinds)}."
    )
    run = _keep_spans(run.with_tables(**tables), keep)
    return run.with_diagnostic(Level.INFO, OptionSource.INCLUDE, message)


def _keep_spans(run: Run, keep: Array) -> Run:
    spans = run["spans"]
    spans = with_columns(spans, parent=renumber(column(spans, "parent"), keep)).filter(keep)
    # Cutting can change the order of spans; the marker column carries each one's old number.
    spans = spans.append_column("old", pa.array(np.flatnonzero(keep)))
    spans, stacks = nest(spans, run["stacks"], run.tracks_of(TrackKind.THREAD))
    position = np.full(len(keep), NONE, np.int32)
    position[column(spans, "old")] = np.arange(len(spans))
    tables = {"spans": spans.drop_columns("old"), "stacks": stacks}
    for name, table in TABLES.items():
        links = [field.name for field in table.schema if referenced_table(field) == "spans"]
        if links and name != "spans":
            rows = {link: follow(column(run[name], link), position) for link in links}
            tables[name] = with_columns(run[name], **rows)
            if table.is_dropped_with_spans:
                tables[name] = tables[name].filter(np.min(list(rows.values()), axis=0) != NONE)
    return run.with_tables(**tables)
