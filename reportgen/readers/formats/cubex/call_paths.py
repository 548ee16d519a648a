"""Metric values by call node and location, and the model's stacks for those nodes.

Score-P records an OpenMP task twice: as a stub under the barrier or taskwait that ran it, and with
its callees under an artificial TASKS node. Only the stubs count, and they adopt the callees.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from reportgen.model.builder import Memo, RunBuilder
from reportgen.model.columns import Array
from reportgen.model.operations import Op
from reportgen.model.schema import NONE, Level
from reportgen.model.symbols import demangle, module_label
from reportgen.readers.common.aggregate_profiles import own_code_op
from reportgen.readers.formats.cubex.anchor import CallNodes, CubeRegion

# A difference below this part of a value is what rounding left of nothing.
_ROUNDING = 1e-11

_OWN_CODE = ("compiler", "user")
_DEVICES = ("cuda", "hip", "opencl")


@dataclass(frozen=True)
class MetricValues:
    # Sorted, each with a row of `matrix`.
    nodes: Array
    matrix: Array

    def at(self, nodes: Array) -> Array:
        rows = np.zeros((len(nodes), self.matrix.shape[1]))
        known = np.isin(nodes, self.nodes)
        rows[known] = self.matrix[np.searchsorted(self.nodes, nodes[known])]
        return rows

    def scaled(self, factor: float) -> "MetricValues":
        return MetricValues(self.nodes, self.matrix * factor)


def sum_values(parts: Iterable[MetricValues]) -> MetricValues:
    """The parts' nodes may repeat and be in any order."""
    parts = list(parts)
    nodes = np.unique(np.concatenate([part.nodes for part in parts]))
    matrix = np.zeros((len(nodes), parts[0].matrix.shape[1]))
    for part in parts:
        for row, values in zip(np.searchsorted(nodes, part.nodes), part.matrix, strict=True):
            matrix[row] += values
    return MetricValues(nodes, matrix)


def subtract_values(whole: MetricValues, part: MetricValues) -> MetricValues:
    rest = sum_values([whole, part.scaled(-1)])
    rest.matrix[np.abs(rest.matrix) < _ROUNDING * np.abs(whole.at(rest.nodes))] = 0
    return rest


def without_callees(inclusive: MetricValues, parent: Array) -> MetricValues:
    above = parent[inclusive.nodes]
    return subtract_values(
        inclusive, MetricValues(above[above != NONE], inclusive.matrix[above != NONE])
    )


def _region_op(region: CubeRegion) -> Op | None:
    if region.paradigm in _OWN_CODE:
        return own_code_op(region.name)
    if region.paradigm != "mpi" and region.role.startswith("file io"):
        return Op.IO
    if region.paradigm in _DEVICES and region.role in ("function", "kernel"):
        return Op.KERNEL
    return None


def _region_frame(builder: RunBuilder, region: CubeRegion) -> int:
    name = demangle(region.name)
    if name.startswith("MPI_") and region.paradigm not in _OWN_CODE:
        # One function, whether the wrapper or the sampler saw it.
        return builder.frame(builder.function(name, "MPI"))
    module = module_label(region.file)
    return builder.frame(
        builder.function(name, module, region.file, region.line, op=_region_op(region))
    )


@dataclass(frozen=True)
class _TaskGraft:
    stub: int
    # The task's node under TASKS and those below it, and the nodes that they become.
    originals: Array
    copies: Array
    # By location: the stub's part of the task's time.
    share: Array


class CubeCallPaths:
    """Adopted callees get node numbers after the file's own."""

    def __init__(self, nodes: CallNodes, time: MetricValues | None, builder: RunBuilder) -> None:
        self._nodes, self._builder = nodes, builder
        self._frames = Memo[CubeRegion, int](lambda region: _region_frame(builder, region))
        self._stacks: list[int] = []
        self._adoptions: list[_TaskGraft] = []
        # The wrapper below a sampled function of the same name counts the calls of both.
        self._uncounted: list[int] = []
        tasks: list[int] = []
        repeated: set[int] = set()
        for node, (region, parent) in enumerate(
            zip(nodes.regions, nodes.parent.tolist(), strict=True)
        ):
            if region.holds_tasks:
                tasks += nodes.children[node]
                repeated |= {node, *nodes.below(node)}
            self._stacks.append(NONE if node in repeated else self._stack(region, parent))
        if time:
            for task in tasks:
                self._graft_task(task, time)
        self.stack = np.array(self._stacks, np.int32)

    def _stack(self, region: CubeRegion, parent: int) -> int:
        frame = self._frames[region]
        if parent == NONE:
            return self._builder.stack([frame])
        caller = self._nodes.regions[parent]
        if caller.name == region.name and caller.paradigm == "sampling" != region.paradigm:
            self._uncounted.append(parent)
            return self._stacks[parent]
        return self._builder.stack([frame], self._stacks[parent])

    def _graft_task(self, task: int, time: MetricValues) -> None:
        nodes, stacks = self._nodes, self._stacks
        stubs = [
            node
            for node, region in enumerate(nodes.regions)
            if region is nodes.regions[task] and stacks[node] != NONE
        ]
        times = np.maximum(time.at(np.array(stubs, np.int64)), 0)
        shares = times / np.maximum(times.sum(axis=0), 1e-300)
        for stub, share in zip(stubs, shares, strict=True):
            copies = {task: stub}
            for node in nodes.below(task):
                above = stacks[copies[int(nodes.parent[node])]]
                copies[node] = len(stacks)
                stacks.append(self._builder.stack([self._frames[nodes.regions[node]]], above))
            pairs = np.array(list(copies.items()))
            self._adoptions.append(_TaskGraft(stub, pairs[:, 0], pairs[:, 1], share))
        if len(stubs) > 1 and nodes.children[task]:
            message = (
                "Functions that run in OpenMP tasks are spread over the places that ran those "
                "tasks, in proportion to time. Their sums are exact."
            )
            self._builder.note(Level.INFO, message)

    def costs(self, values: MetricValues) -> MetricValues:
        """Self values, where a stub hands the cost of the task's callees down to them."""
        parts = [values]
        for adoption in self._adoptions:
            stub = np.array([adoption.stub])
            below = values.at(adoption.originals[1:]) * adoption.share
            handed = np.minimum(below.sum(axis=0, keepdims=True), values.at(stub))
            parts += [MetricValues(adoption.copies[1:], below), MetricValues(stub, -handed)]
        return self._counted(parts)

    def calls(self, visits: MetricValues) -> MetricValues:
        """A stub's own visits count each time that a task was resumed."""
        replaced = np.array([a.stub for a in self._adoptions] + self._uncounted, np.int64)
        parts = [visits, MetricValues(replaced, -visits.at(replaced))]
        parts += [MetricValues(a.copies, visits.at(a.originals) * a.share) for a in self._adoptions]
        return self._counted(parts)

    def _counted(self, parts: list[MetricValues]) -> MetricValues:
        values = sum_values(parts)
        kept = self.stack[values.nodes] != NONE
        return MetricValues(values.nodes[kept], values.matrix[kept])
