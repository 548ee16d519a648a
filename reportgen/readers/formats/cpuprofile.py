"""V8's CPU profile, from `node --cpu-prof` or a browser's developer tools."""

from typing import Any, NamedTuple

import numpy as np

from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array
from reportgen.model.numbers import as_whole_number
from reportgen.model.schema import FactGroup
from reportgen.readers.common.javascript_samples import (
    MAX_US,
    NS_PER_US,
    CallTreeNode,
    NodeTree,
    SampleColumns,
    parse_hermes_location,
    store_samples,
    time_metric,
    time_to_next,
)
from reportgen.readers.common.json_document import as_dict, dicts_in, read_json_object
from reportgen.readers.common.weights import store_weights
from reportgen.readers.source import Source

Json = dict[str, Any]


class V8Profile(NamedTuple):
    """One thread's samples in the order of time, which is nanoseconds."""

    nodes: dict[int, CallTreeNode]
    ids: Array
    times: Array
    # 0 where a sample states none.
    lines: Array
    start: int
    end: int | None

    @property
    def extent(self) -> tuple[int, int]:
        last = int(self.times[-1])
        return min(self.start, int(self.times[0])), max(self.end or last, last)

    def samples(
        self, track: int, builder: RunBuilder, kept: Array | slice = slice(None)
    ) -> SampleColumns:
        weight = time_to_next(self.times, self.end)
        columns = (values[kept] for values in (self.ids, self.times, weight, self.lines))
        return NodeTree(self.nodes, builder).samples(track, time_metric(builder), *columns)


def read(source: Source, builder: RunBuilder) -> None:
    document = read_json_object(source, builder)
    # The inspector's protocol wraps it.
    document = as_dict(document.get("profile")) or document
    track = builder.anonymous_thread()
    builder.fact(FactGroup.SESSION, "Producer", "V8 CPU profiler")
    if not document.get("samples"):
        _store_hit_counts(_listed_nodes(document), track, builder)
        return
    profile = parse_profile(document, builder)
    if profile is None or profile.end is None:
        raise source.error("its samples, times, start or end are missing or no numbers")
    builder.extent = profile.extent
    store_samples(builder, [profile.samples(track, builder)])


def _store_hit_counts(listed: dict[int, Json], track: int, builder: RunBuilder) -> None:
    metric, hits = builder.metric("samples", "count", sampled=True), dict[Any, float]()
    for id, stack in NodeTree(_parse_nodes(listed), builder).stacks.items():
        if count := _as_whole_number(listed[id].get("hitCount")):
            hits[track, stack, metric] = hits.get((track, stack, metric), 0) + count
    store_weights(builder, hits)


def _as_whole_number(value: object) -> int | None:
    return as_whole_number(value, 0, 2**31)


def _listed_nodes(document: Json) -> dict[int, Json]:
    """By id, with their children's ids. The oldest files nest them instead."""
    if "nodes" in document:
        found = dicts_in(document["nodes"])
        return {
            number: node
            for node in found
            if (number := _as_whole_number(node.get("id"))) is not None
        }
    nodes, pending = {}, [as_dict(document.get("head"))]
    while pending:
        node = pending.pop()
        pending += (children := dicts_in(node.get("children")))
        frame = node | {"lineNumber": (_as_whole_number(node.get("lineNumber")) or 0) - 1}
        links = [child.get("id", -id(child)) for child in children]
        number = node.get("id", -id(node))
        if type(number) is int:
            nodes[number] = node | {"callFrame": frame, "children": links}
    return nodes


def _parse_nodes(listed: dict[int, Json]) -> dict[int, CallTreeNode]:
    parents = {id: _as_whole_number(node.get("parent")) for id, node in listed.items()}
    for id, node in listed.items():
        if isinstance(children := node.get("children"), list):
            numbers = (as_whole_number(child, -(2**63)) for child in children)
            parents |= {child: id for child in numbers if child is not None and child != id}
    return {id: _parse_node(node, parents[id]) for id, node in listed.items()}


def _parse_node(node: Json, parent: int | None) -> CallTreeNode:
    frame = as_dict(node.get("callFrame"))
    name, url = (str(frame.get(key) or "") for key in ("functionName", "url"))
    if (place := parse_hermes_location(name)) and place[1] == url:
        return CallTreeNode(place[0], parent, url, line=place[2])
    ticks = {
        line: count
        for tick in dicts_in(node.get("positionTicks"))
        if (line := _as_whole_number(tick.get("line")))
        and (count := _as_whole_number(tick.get("ticks")))
    }
    line = _as_whole_number(frame.get("lineNumber"))
    return CallTreeNode(name, parent, url, None if line is None else line + 1, ticks=ticks)


def parse_profile(document: Json, builder: RunBuilder) -> V8Profile | None:
    """None if it has no samples, or its samples and times are no numbers."""
    try:
        ids = np.array(document["samples"], np.int64)
        lines = np.array(document.get("lines") or np.zeros_like(ids), np.int32)
        bounds = np.array([document["startTime"], document.get("endTime", np.nan)], float)
        if "timeDeltas" in document:
            times = bounds[0] + np.cumsum(np.array(document["timeDeltas"], float))
        else:
            bounds *= 1e6
            stamps = document.get("timestamps") or np.linspace(bounds[0], bounds[1], len(ids))
            times = np.array(stamps, float)
        count = min(len(ids), len(times))
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
    start, end = bounds.tolist()
    if not (count and ids.ndim == times.ndim == 1):
        return None
    if abs(end) >= MAX_US or not (np.abs(np.append(times, start)) < MAX_US).all():
        return None
    builder.skipped("Samples without a time were skipped.", abs(len(ids) - len(times)), len(ids))
    order = np.argsort(times[:count], kind="stable")
    return V8Profile(
        _parse_nodes(_listed_nodes(document)),
        ids[order],
        times[order].round().astype(np.int64) * NS_PER_US,
        np.maximum(lines[order], 0) if lines.shape == ids.shape else np.zeros(count, np.int32),
        round(start) * NS_PER_US,
        None if np.isnan(end) else round(end) * NS_PER_US,
    )
