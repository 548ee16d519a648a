"""Samples that refer to the nodes of a call tree, as V8 and Hermes write them."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array, group_slices
from reportgen.model.operations import Op, classify_by_role
from reportgen.model.profile import SCRIPT_TIME
from reportgen.model.schema import NONE, Level
from reportgen.model.symbols import module_label

# Hermes samples its root while no script runs.
_ROOTS = {"(root)": "(root)", "[root]": "(idle)"}
_HERMES_PLACE = re.compile(r"([^(]*)\((.+):(\d{1,9}):\d{1,9}\)")
_HERMES_COLLECTION = re.compile(r"\[GC\b.*\]")
NS_PER_US = 1000
MAX_US = 2**62 // NS_PER_US // 2


class CallTreeNode(NamedTuple):
    name: str
    parent: int | None
    url: str = ""
    first_line: int | None = None
    # For a function without a file.
    module: str = ""
    # The line that ran, where each has a node of its own.
    line: int | None = None
    # Samples by line, over the whole profile.
    ticks: Mapping[int, int] = {}


class SampleColumns(NamedTuple):
    """Columns of the model's table."""

    track: Array
    time: Array
    stack: Array
    metric: Array
    weight: Array


def parse_hermes_location(name: str) -> tuple[str, str, int] | None:
    """The function, file and line in `render(app.js:12:5)`."""
    match = _HERMES_PLACE.fullmatch(name) if len(name) < 2000 else None
    return (match[1], match[2], int(match[3])) if match else None


def time_metric(builder: RunBuilder) -> int:
    return builder.metric(SCRIPT_TIME.name, "ns", sampled=True)


def time_to_next(times: Array, end: int | None) -> Array:
    """What each of these sorted samples stands for. The last gets the usual pause, up to `end`."""
    gaps = np.diff(times)
    limits = [np.median(gaps)] if len(gaps) else []
    if end is not None:
        limits.append(max(end - times[-1], 0))
    return np.append(gaps, min(limits, default=0)).astype(float)


def store_samples(builder: RunBuilder, parts: Sequence[SampleColumns]) -> None:
    columns = map(np.concatenate, zip(*parts, strict=True))
    builder.set_table("samples", **dict(zip(SampleColumns._fields, columns, strict=True)))


class NodeTree:
    """The model's stack for each node. Nodes in a cycle get none."""

    def __init__(self, nodes: Mapping[int, CallTreeNode], builder: RunBuilder) -> None:
        self._nodes, self._builder = nodes, builder
        self.stacks: dict[int, int] = {}
        self._has_distributed = False
        # The caller's stack, the function and its file.
        self._places: dict[int, tuple[int, int, str]] = {}
        children: dict[int | None, list[int]] = {}
        for id, node in nodes.items():
            children.setdefault(node.parent if node.parent in nodes else None, []).append(id)
        pending = [(id, NONE) for id in children.get(None, ())]
        while pending:
            id, above = pending.pop()
            self._add(id, above)
            below = above if nodes[id].name in _ROOTS else self.stacks[id]
            pending += [(child, below) for child in children.get(id, ())]

    def _add(self, id: int, above: int) -> None:
        builder, node = self._builder, self._nodes[id]
        # A blob's URL is new in every run, which would keep its functions from being compared.
        url, first = "blob:" if node.url.startswith("blob:") else node.url, node.first_line
        file = unquote(url.removeprefix("file://")) if url.startswith("file://") else url
        module = module_label(file.partition("?")[0]) or node.module
        place = f" {module}:{first}" if module and first else ""
        name = _ROOTS.get(node.name) or node.name or f"(anonymous{place})"
        # A script's own `read` or `sleep` is not the system call.
        is_script = file or module == "JavaScript"
        op = classify_by_role(name, module, file or module) or (Op.COMPUTE if is_script else None)
        if _HERMES_COLLECTION.fullmatch(name):
            op = Op.MEMORY
        function = builder.function(name, module, file, first, op=op)
        self._places[id] = above, function, file
        self.stacks[id] = self._stack_at(id, node.line)

    def _stack_at(self, id: int, line: int | None) -> int:
        builder, (above, function, file) = self._builder, self._places[id]
        frame = builder.frame(function, file, line) if file and line else builder.frame(function)
        return builder.stack([frame], above)

    def samples(
        self, track: int, metric: int, ids: Array, times: Array, weight: Array, lines: Array
    ) -> SampleColumns:
        """One thread's samples of known nodes. A line is 0 where the sample states none."""
        known = np.isin(ids, list(self.stacks))
        message = "Samples of nodes that the file lacks were skipped."
        self._builder.skipped(message, (~known).sum(), len(ids))
        track_column, metric_column = (np.full(known.sum(), n, np.int32) for n in (track, metric))
        stacks = self._sampled_stacks(ids[known], lines[known])
        return SampleColumns(track_column, times[known], stacks, metric_column, weight[known])

    def _sampled_stacks(self, ids: Array, lines: Array) -> Array:
        stacks, order = np.empty(len(ids), np.int32), np.argsort(ids, kind="stable")
        for id, part in group_slices(ids[order]):
            own = lines[order[part]]
            distinct, which = np.unique(
                own if own.any() else self._distribute_lines(id, len(own)), return_inverse=True
            )
            at = [self._stack_at(id, n) if n else self.stacks[id] for n in distinct.tolist()]
            stacks[order[part]] = np.array(at)[which]
        return stacks

    def _distribute_lines(self, id: int, count: int) -> Array:
        """A line for each of a node's samples, in proportion to its ticks."""
        node = self._nodes[id]
        ticks = node.ticks if node.url and node.ticks else {0: 1}
        if len(ticks) > 1:
            message = "Lines are known for the whole run only; in a part of it they are estimates."
            self._builder.note(Level.INFO, message, not self._has_distributed)
            self._has_distributed = True
        ends = np.cumsum(list(ticks.values()))
        which = np.searchsorted(ends, (np.arange(count) + 0.5) / count * ends[-1])
        lines: Array = np.array(list(ticks))[which]
        return lines
