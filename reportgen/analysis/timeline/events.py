"""All of a run that has a time, as tables of columns (see static/js/timeline/types.d.ts)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis.core.scheduling import scheduling, wakeups
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.timeline.blocks import block_edges, folded_blocks, with_device_time
from reportgen.analysis.timeline.counters import counter_readings
from reportgen.model.columns import Columns, column, in_track_order, not_null, take_rows
from reportgen.model.profile import stored_metrics, unit_divisor
from reportgen.model.schema import NONE, NS_PER_S

# The model's kinds, then those that join the calls of MPI messages.
FLOW_KINDS = ["launch", "sync", "flow", "queue", "message", "request"]


@dataclass(frozen=True)
class TimelineEvents:
    """Tables of columns. Those with a `track` are sorted by it and by `start`.

    Times count from the run's first timestamp. A `name` is a function of the run, and for a mark a
    row of `mark_names`. Tables with a `span` are sorted by that.
    """

    analysis: RunAnalysis
    tables: dict[str, Columns]
    mark_names: list[str]
    counters: list[dict[str, Any]]
    off_cpu_is_estimate: bool
    # What the tables of an MPI or OpenMP run refer to.
    parallel: dict[str, Any] | None = None
    # What the table of frames refers to.
    frames: dict[str, Any] | None = None
    # What was coarsened, in sentences.
    notes: tuple[str, ...] = ()

    @property
    def count(self) -> int:
        return sum(len(table["start"]) for table in self.tables.values() if "start" in table)

    def with_tables(self, note: str, **tables: Columns) -> "TimelineEvents":
        return replace(self, tables=self.tables | tables, notes=(*self.notes, note))


def _sample_periods(analysis: RunAnalysis) -> Columns:
    """A sample of the primary metric lasts for its period, up to the moment when it was taken."""
    samples, tree = analysis.run["samples"], analysis.tree
    time, node = column(samples, "time", NONE), tree.node_of_stack[column(samples, "stack")]
    divisors = np.array([unit_divisor(metric) for metric in stored_metrics(analysis.run)])
    weight = column(samples, "weight") / divisors[column(samples, "metric")]
    period = np.zeros(len(time))
    if analysis.primary and analysis.primary.sampled and analysis.seconds_per_unit:
        period = (
            weight * analysis.seconds_per_unit * NS_PER_S * analysis.sample_rows(analysis.primary)
        )
    table = {name: column(samples, name, NONE) for name in ("track", "metric", "core")}
    table |= {
        "start": time,
        "duration": np.rint(np.minimum(period, 2.0**62)).astype(np.int64),
        "weight": weight,
        "node": node,
        "name": tree.function[node],
    }
    table = in_track_order(take_rows(table, np.flatnonzero(time != NONE)))
    # Periods must not reach back past the thread's previous one, nor past the start of the run.
    time, lasts = table["start"], np.flatnonzero(table["duration"])
    earliest = np.full(len(time), analysis.run.extent[0] if analysis.run.extent else 0)
    follows = table["track"][lasts[1:]] == table["track"][lasts[:-1]]
    earliest[lasts[1:][follows]] = time[lasts[:-1][follows]]
    table["duration"] = np.minimum(table["duration"], time - earliest)
    table["start"] = time - table["duration"]
    return in_track_order(table)


def _flows(analysis: RunAnalysis) -> Columns:
    flows = analysis.run["flows"]
    kinds = flows["kind"].combine_chunks().dictionary_encode()
    known = np.array([FLOW_KINDS.index(kind) for kind in kinds.dictionary.to_pylist()], np.int8)
    table = {side: column(flows, side) for side in ("source", "target")}
    table["kind"] = known[kinds.indices.to_numpy()]
    if len(messages := analysis.run["messages"]):
        send, receive = analysis.matched_messages
        span, done = column(messages, "span"), column(messages, "done")
        # A non-blocking end has a second call, which leads to the other end too.
        split = (span[send] != done[send]) | (span[receive] != done[receive])
        for kind, source, target in (
            ("message", span[send], done[receive]),
            ("request", done[send[split]], span[receive[split]]),
        ):
            links = {"source": source, "target": target}
            links["kind"] = np.full(len(source), FLOW_KINDS.index(kind), np.int8)
            links = take_rows(links, (source != NONE) & (target != NONE) & (source != target))
            table = {name: np.append(values, links[name]) for name, values in table.items()}
    return take_rows(table, np.argsort(table["source"], kind="stable"))


def collect_events(analysis: RunAnalysis) -> TimelineEvents:
    run = analysis.run
    spans, marks = run["spans"], run["marks"]
    mark_names, distinct = pd.factorize(column(marks, "name"))
    readings, counters = counter_readings(analysis)
    schedule = scheduling(analysis)
    tables = {
        "spans": {name: column(spans, name) for name in ("track", "start", "duration", "args")}
        | {"unfinished": column(spans, "unfinished", False), "name": run.span_functions},
        "samples": _sample_periods(analysis),
        "marks": in_track_order(
            {
                "track": column(marks, "track"),
                "start": column(marks, "time"),
                "name": mark_names,
                "args": column(marks, "args"),
            }
        ),
        "running": take_rows(schedule.running, schedule.running["core"] != NONE),
        "offCpu": schedule.off_cpu,
        "readings": in_track_order(readings),
        "flows": _flows(analysis),
    }
    for name, key in (("correlations", "correlation"), ("transfers", "bytes")):
        if spans[key].null_count < len(spans):
            rows = np.flatnonzero(not_null(spans, key))
            tables[name] = {"span": rows, key: column(spans, key, 0)[rows]}
    parallel = frames = None
    if len(run["wakeups"]):
        # They are looked up by time alone, so all stand on one track.
        tables["wakeups"] = {"track": np.zeros(len(run["wakeups"]), np.int8)} | wakeups(analysis)
    if len(run["presents"]):
        from reportgen.analysis.timeline.frames import frame_events

        tables["frames"], frames = frame_events(run)
    if analysis.has_mpi or analysis.has_openmp:
        from reportgen.analysis.timeline.parallel import parallel_events
        from reportgen.analysis.timeline.phases import span_ops

        further, parallel = parallel_events(analysis)
        tables |= further | {"spans": tables["spans"] | {"op": span_ops(analysis)}}
    if len(run["span_values"]):
        from reportgen.analysis.timeline.parallel import span_counts

        tables["counts"] = span_counts(analysis)
    if first := run.extent[0] if run.extent else 0:
        tables = {
            key: t | {"start": t["start"] - first} if "start" in t else t
            for key, t in tables.items()
        }
    if run.parts and (blocks := folded_blocks(run)):
        tables["blocks"] = with_device_time(analysis, tables["spans"], blocks, block_edges(run))
    names = distinct.tolist()
    return TimelineEvents(analysis, tables, names, counters, schedule.is_estimate, parallel, frames)
