"""A run's events as the viewer reads them (see static/js/timeline/types.d.ts)."""

from typing import Any

import numpy as np

from reportgen.analysis.core.call_tree import OPS
from reportgen.analysis.timeline.events import FLOW_KINDS, TimelineEvents
from reportgen.model.columns import Array, Columns, take_rows
from reportgen.model.operations import MPI_OPS, WAITING_OPS, Op
from reportgen.model.profile import stored_metrics
from reportgen.model.schema import NONE
from reportgen.model.trees import renumber
from reportgen.sections.colours import FRAME_COLOURS, OPERATION_COLOURS, PALETTE, Colours, tint
from reportgen.sections.timeline.ranks import rank_header
from reportgen.units import compact, shorten

_MAX_LABEL_LENGTH = 90
_COMMUNICATING_OPS = MPI_OPS | {Op.COMMUNICATION, Op.COMMUNICATION_KERNEL}
# Dark text must stand on a box in both themes.
_BOX_TINT = 0.4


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
        label = (
            f"frames: {shorten(series['name'], _MAX_LABEL_LENGTH)}" if series["name"] else "frames"
        )
        track = {"kind": "frames", "label": label, "ident": "", "about": ""} | series
        for name, values in result.items():
            values.append(track[name])
    return result


def _packed_correlations(table: Columns, flows: Columns, span_count: int) -> Columns:
    """Without the ids that launches pass on, and in halves, since JavaScript has only 53 bits."""
    ident = np.full(span_count, NONE, np.int64)
    ident[table["span"]] = table["correlation"]
    launches = take_rows(flows, flows["kind"] == FLOW_KINDS.index("launch"))
    source, target = launches["source"], launches["target"]
    ident[target[ident[source] == ident[target]]] = NONE
    span = np.flatnonzero(ident != NONE)
    return {"span": span, "ident": ident[span] & 0xFFFF_FFFF, "high": ident[span] >> 32}


def viewer_data(
    events: TimelineEvents, colours: Colours
) -> tuple[dict[str, Any], dict[str, Columns]]:
    """A header and the tables, with only the names, arguments and stacks that they refer to."""
    analysis, tables = events.analysis, dict(events.tables)
    run, tree = analysis.run, analysis.tree
    spans, samples, marks = tables["spans"], tables["samples"], tables["marks"]
    nodes = (
        tree.subtree_sums(_referenced_mask(len(tree.parent), samples["node"]).astype(np.int64)) > 0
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
    if ids := tables.get("correlations"):
        tables["correlations"] = _packed_correlations(ids, tables["flows"], len(spans["start"]))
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
        "name": run.title,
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
        "frames": events.frames and events.frames | {"colours": FRAME_COLOURS},
        "ranks": rank_header(analysis),
        "rowColours": [tint(colour, _BOX_TINT) for colour in PALETTE],
        "flowKinds": FLOW_KINDS,
        "offCpuIsEstimate": events.off_cpu_is_estimate,
        "isCoarse": bool(run.parts)
        or any(len(tables[name]["start"]) < len(run[name]) for name in ("spans", "samples")),
    }
    return header, tables
