"""V8's CPU profile, from `node --cpu-prof` or a browser's developer tools."""

from typing import Any
from urllib.parse import unquote

import numpy as np

from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array, group_slices
from reportgen.model.operations import Op
from reportgen.model.schema import NONE, FactGroup, Level
from reportgen.model.symbols import module_label
from reportgen.readers.json_document import json_object, mapping, objects
from reportgen.readers.source import Source
from reportgen.readers.weights import store_weights

_STATES = {"(idle)": Op.IDLE, "(garbage collector)": Op.MEMORY, "(program)": Op.COMPUTE}
_NS_PER_US = 1000
_LARGEST_US = 2**62 // _NS_PER_US // 2

Node = dict[str, Any]


def read(source: Source, builder: RunBuilder) -> None:
    document = json_object(source, builder)
    # The inspector's protocol wraps it.
    document = mapping(document.get("profile")) or document
    tree = _Tree(_nodes(document), builder)
    track = builder.anonymous_thread()
    builder.fact(FactGroup.SESSION, "Producer", "V8 CPU profiler")
    if not document.get("samples"):
        metric = builder.metric("samples", "count", sampled=True)
        hits = {(track, tree.stacks[id], metric): count for id, count in tree.hits().items()}
        store_weights(builder, hits)
        return
    ids, times, (start, end) = _samples(document, source, builder)
    known = np.isin(ids, list(tree.stacks))
    builder.repaired("Samples of nodes that the file lacks were skipped.", (~known).sum())
    # A sample stands for the time until the next one.
    gaps = np.diff(times)
    rest = max(end - times[-1], 0)
    weight = np.append(gaps, min(np.median(gaps), rest) if len(gaps) else rest)[known]
    builder.extent = (min(start, int(times[0])), max(end, int(times[-1])))
    builder.set_table(
        "samples",
        track=np.full(len(weight), track, np.int32),
        time=times[known],
        stack=tree.sampled(ids[known]),
        metric=np.full(len(weight), builder.metric("cpu", "ns", sampled=True), np.int32),
        weight=weight.astype(float),
    )


def _whole(value: object, limit: int = 2**31) -> int | None:
    return value if type(value) is int and 0 <= value < limit else None


def _nodes(document: dict[str, Any]) -> dict[int, Node]:
    """By id, with their children's ids. The oldest files nest them instead."""
    if "nodes" in document:
        found = objects(document["nodes"])
        return {node["id"]: node for node in found if _whole(node.get("id")) is not None}
    nodes, pending = {}, [mapping(document.get("head"))]
    while pending:
        node = pending.pop()
        pending += (children := objects(node.get("children")))
        frame = node | {"lineNumber": (_whole(node.get("lineNumber")) or 0) - 1}
        links = [child.get("id", -id(child)) for child in children]
        number = node.get("id", -id(node))
        if type(number) is int:
            nodes[number] = node | {"callFrame": frame, "children": links}
    return nodes


def _samples(
    document: dict[str, Any], source: Source, builder: RunBuilder
) -> tuple[Array, Array, tuple[int, int]]:
    """Node ids and times, in the order of time, and the stated start and end."""
    try:
        ids = np.array(document["samples"], np.int64)
        start, end = (float(document[key]) for key in ("startTime", "endTime"))
        if "timeDeltas" in document:
            times = start + np.cumsum(np.array(document["timeDeltas"], float))
        else:
            start, end = start * 1e6, end * 1e6
            stamps = document.get("timestamps") or np.linspace(start, end, len(ids))
            times = np.array(stamps, float)
        count = min(len(ids), len(times))
        if not (count and ids.ndim == times.ndim == 1):
            raise ValueError
        if not (np.abs([start, end, *times]) < _LARGEST_US).all():
            raise ValueError
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise source.error("its samples, times, start or end are missing or no numbers") from error
    builder.repaired("Samples without a time were skipped.", abs(len(ids) - len(times)))
    order = np.argsort(times[:count], kind="stable")
    bounds = (round(start) * _NS_PER_US, round(end) * _NS_PER_US)
    return ids[order], times[order].round().astype(np.int64) * _NS_PER_US, bounds


class _Tree:
    def __init__(self, nodes: dict[int, Node], builder: RunBuilder) -> None:
        self._nodes, self._builder = nodes, builder
        self.stacks: dict[int, int] = {}
        # The caller's stack, the function and its file.
        self._places: dict[int, tuple[int, int, str]] = {}
        children: dict[int, list[int]] = {id: [] for id in nodes}
        for id, node in nodes.items():
            listed = node.get("children") if isinstance(node.get("children"), list) else ()
            children[id] += [one for one in listed or () if type(one) is int and one in nodes]
            if _whole(node.get("parent")) in nodes:
                children[node["parent"]].append(id)
        below = {child for own in children.values() for child in own}
        pending = [(id, NONE) for id in nodes if id not in below]
        while pending:
            id, above = pending.pop()
            if id not in self.stacks:
                is_root = self._add(id, above) == "(root)"
                pending += [
                    (child, above if is_root else self.stacks[id]) for child in children[id]
                ]

    def _add(self, id: int, above: int) -> str:
        builder, frame = self._builder, mapping(self._nodes[id].get("callFrame"))
        url, line = str(frame.get("url") or ""), _whole(frame.get("lineNumber"))
        file = unquote(url.removeprefix("file://")) if url.startswith("file://") else url
        module, first = module_label(file.partition("?")[0]), None if line is None else line + 1
        place = f" {module}:{first}" if module and first else ""
        name = str(frame.get("functionName") or f"(anonymous{place})")
        # A script's own `read` or `sleep` is not the system call.
        op = _STATES.get(name, Op.COMPUTE if file else None)
        function = builder.function(name, module, file, first, op=op)
        self._places[id] = above, function, file
        self.stacks[id] = builder.stack([builder.frame(function)], above)
        return name

    def hits(self) -> dict[int, int]:
        counts = {id: _whole(self._nodes[id].get("hitCount")) for id in self.stacks}
        return {id: count for id, count in counts.items() if count}

    def sampled(self, ids: Array) -> Array:
        """Each sample's stack. Those of a node are dealt to its lines, as its ticks are."""
        builder, stacks = self._builder, np.empty(len(ids), np.int32)
        order, dealt = np.argsort(ids, kind="stable"), False
        for id, part in group_slices(ids[order]):
            above, function, file = self._places[id]
            ticks = {
                builder.stack([builder.frame(function, file, tick["line"])], above): tick["ticks"]
                for tick in objects(self._nodes[id].get("positionTicks"))
                if file and _whole(tick.get("line")) and _whole(tick.get("ticks"))
            } or {self.stacks[id]: 1}
            ends, count = np.cumsum(list(ticks.values())), part.stop - part.start
            line = np.searchsorted(ends, (np.arange(count) + 0.5) / count * ends[-1])
            stacks[order[part]] = np.array(list(ticks))[line]
            dealt |= len(ticks) > 1
        if dealt:
            message = "Lines are known for the whole run only; in a part of it they are estimates."
            builder.note(Level.INFO, message)
        return stacks
