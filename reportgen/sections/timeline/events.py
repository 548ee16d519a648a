"""All of a run that has a time, as the viewer reads it (see static/js/timeline/types.d.ts)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis.core.call_tree import OPS
from reportgen.analysis.core.scheduling import Columns, scheduling, wakeups
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.model.columns import Array, column, order_by
from reportgen.model.operations import MPI_OPS, WAITING_OPS, Op
from reportgen.model.profile import stored_metrics, unit_divisor
from reportgen.model.schema import NONE, NS_PER_S
from reportgen.model.trees import renumber, subtree_sums
from reportgen.sections.colours import OPERATION_COLOURS, PALETTE, Colours, tint
from reportgen.sections.timeline.counters import counter_readings
from reportgen.sections.timeline.ranks import rank_header
from reportgen.units import compact, shorten

_MAX_LABEL_LENGTH = 90
FLOW_KINDS = ["launch", "sync", "flow", "queue"]
_COMMUNICATING_OPS = MPI_OPS | {Op.COMMUNICATION, Op.COMMUNICATION_KERNEL}
# Dark text must stand on a box in both themes.
_BOX_TINT = 0.4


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

    def changed(self, note: str, **tables: Columns) -> "TimelineEvents":
        return replace(self, tables=self.tables | tables, notes=(*self.notes, note))


def take_rows(table: Columns, rows: Array) -> Columns:
    # numpy would search a mask again for each column.
    rows = np.flatnonzero(rows) if rows.dtype == bool else rows
    return {name: values[rows] for name, values in table.items()}


def in_track_order(table: Columns) -> Columns:
    return take_rows(table, order_by(table["track"], table["start"]))


def _samples(analysis: RunAnalysis) -> Columns:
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


def collect_events(analysis: RunAnalysis) -> TimelineEvents:
    run = analysis.run
    spans, marks, flows = run["spans"], run["marks"], run["flows"]
    mark_names, distinct = pd.factorize(column(marks, "name"))
    readings, counters = counter_readings(analysis)
    schedule = scheduling(analysis)
    order = np.argsort(column(flows, "source"), kind="stable")
    kinds = flows["kind"].combine_chunks().dictionary_encode()
    kind = np.array([FLOW_KINDS.index(k) for k in kinds.dictionary.to_pylist()], np.int8)[
        kinds.indices.to_numpy()
    ]
    tables = {
        "spans": {name: column(spans, name) for name in ("track", "start", "duration", "args")}
        | {"unfinished": column(spans, "unfinished", False), "name": run.span_functions},
        "samples": _samples(analysis),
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
        "flows": take_rows(
            {"source": column(flows, "source"), "target": column(flows, "target"), "kind": kind},
            order,
        ),
    }
    parallel = frames = None
    if len(run["wakeups"]):
        # They are looked up by time alone, so all stand on one track.
        tables["wakeups"] = {"track": np.zeros(len(run["wakeups"]), np.int8)} | wakeups(analysis)
    if len(run["presents"]):
        from reportgen.sections.timeline.frames import frame_events

        tables["frames"], frames = frame_events(run)
    if analysis.has_mpi or analysis.has_openmp:
        from reportgen.sections.timeline.parallel import parallel_events
        from reportgen.sections.timeline.phases import span_ops

        further, parallel = parallel_events(analysis)
        tables |= further | {"spans": tables["spans"] | {"op": span_ops(analysis)}}
    if len(run["span_values"]):
        from reportgen.sections.timeline.parallel import span_counts

        tables["counts"] = span_counts(analysis)
    if first := run.extent[0] if run.extent else 0:
        tables = {
            key: t | {"start": t["start"] - first} if "start" in t else t
            for key, t in tables.items()
        }
    names = distinct.tolist()
    return TimelineEvents(analysis, tables, names, counters, schedule.is_estimate, parallel, frames)


def _referenced_mask(count: int, *references: Array) -> Array:
    used = np.zeros(count + 1, bool)
    for rows in references:
        used[rows] = True
    return used[:-1]


def _tracks(events: TimelineEvents) -> dict[str, Any]:
    """The run's tracks, then one for each series of frames."""
    analysis, tracks = events.analysis, events.analysis.tracks
    about: dict[int, list[str]] = {}
    for fact in analysis.run["facts"].to_pylist():
        about.setdefault(fact["track"], []).append(f"{fact['key']}: {fact['value']}")
    result = {
        name: tracks[name].fillna("").tolist()
        for name in ("parent", "kind", "label", "name", "ident")
    }
    result["about"] = [", ".join(about.get(track, ())) for track in range(len(tracks))]
    for series in events.frames["series"] if events.frames else ():
        label = f"frames: {shorten(series['name'], _MAX_LABEL_LENGTH)}".removesuffix(": ")
        track = {"kind": "frames", "label": label, "ident": "", "about": ""} | series
        for name, values in result.items():
            values.append(track[name])
    return result


def viewer_data(
    events: TimelineEvents, colours: Colours
) -> tuple[dict[str, Any], dict[str, Columns]]:
    """A header and the tables, with only the names, arguments and stacks that they refer to."""
    analysis, tables = events.analysis, dict(events.tables)
    run, tree = analysis.run, analysis.tree
    spans, samples, marks = tables["spans"], tables["samples"], tables["marks"]
    nodes = (
        subtree_sums(
            tree.parent, _referenced_mask(len(tree.parent), samples["node"]).astype(np.int64)
        )
        > 0
    )
    functions = _referenced_mask(len(analysis.functions), spans["name"], tree.function[nodes])
    arguments = _referenced_mask(len(run["arguments"]), spans["args"], marks["args"])
    mark_names = _referenced_mask(len(events.mark_names), marks["name"])
    tables["spans"] = spans | {
        "name": renumber(spans["name"], functions),
        "args": renumber(spans["args"], arguments),
    }
    tables["marks"] = marks | {
        "name": renumber(marks["name"], mark_names) + int(functions.sum()),
        "args": renumber(marks["args"], arguments),
    }
    tables["samples"] = {name: values for name, values in samples.items() if name != "name"} | {
        "node": renumber(samples["node"], nodes)
    }
    ops = list(OPS)
    tables["nodes"] = {
        "parent": renumber(tree.parent, nodes)[nodes],
        "name": renumber(tree.function[nodes], functions),
        "op": tree.op[nodes],
    }

    about = analysis.functions[functions]
    extra = [name for name, used in zip(events.mark_names, mark_names, strict=True) if used]
    names = about["name"].tolist() + extra
    first = run.origin_ns + (run.extent[0] if run.extent else 0)
    header = {
        "name": run.name,
        "length": run.extent[1] - run.extent[0] if run.extent else 0,
        "wallClock": divmod(first, 10**9) if run.wall_clock else None,
        "tracks": _tracks(events),
        "names": {
            "name": names,
            "label": [
                label if (label := compact(name, _MAX_LABEL_LENGTH)) != name else ""
                for name in names
            ],
            "module": about["module"].tolist() + [""] * len(extra),
            "op": [ops.index(op) for op in (*about["op"], *[Op.ANNOTATION] * len(extra))],
            "colour": [tint(colours.function(name), _BOX_TINT) for name in names],
            "function": about.index.tolist() + [NONE] * len(extra),
        },
        "ops": [
            {
                "name": op,
                "colour": tint(OPERATION_COLOURS[op], _BOX_TINT),
                "waits": op in WAITING_OPS,
                "communicates": op in _COMMUNICATING_OPS,
            }
            for op in ops
        ],
        "arguments": run["arguments"]["json"].filter(arguments).to_pylist(),
        "metrics": [{"name": m.name, "unit": m.unit} for m in stored_metrics(run)],
        "counters": events.counters,
        "parallel": events.parallel,
        "frames": events.frames,
        "ranks": rank_header(analysis),
        "rowColours": [tint(colour, _BOX_TINT) for colour in PALETTE],
        "flowKinds": FLOW_KINDS,
        "offCpuIsEstimate": events.off_cpu_is_estimate,
        "isCoarse": bool(run.parts)
        or any(len(tables[name]["start"]) < len(run[name]) for name in ("spans", "samples")),
    }
    return header, tables
