"""The run's call paths by function, with their values on each thread."""

from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np
import pandas as pd

from reportgen.model.columns import (
    Array,
    Columns,
    column,
    constant,
    distinct_with_inverse,
    group_slices,
)
from reportgen.model.operations import ENCLOSING_OPS, MPI_OPS, WAITING_OPS, Op
from reportgen.model.profile import SAMPLES, Metric, is_waiting_time, reduce_profile, unit_divisor
from reportgen.model.run import Run
from reportgen.model.runtimes import RuntimeRole, role_of
from reportgen.model.schema import NONE
from reportgen.model.trees import (
    depth_first,
    depths,
    distinct_paths,
    levels,
    outermost_nodes,
    subtree_sums,
)

_MAX_BITS = 64
OPS = tuple(Op)
_POSITIONS = {op: position for position, op in enumerate(OPS)}


@dataclass(frozen=True)
class CallTree:
    """Nodes are numbered level by level, so a parent comes before its children."""

    parent: Array
    function: Array
    # A node's operation class: its function's, or that of the operation it is part of.
    # Each is a position in OPS.
    op: Array
    node_of_stack: Array
    # Per metric: `self`, `total` and `calls` by `track` and `node`, for callers too.
    values: dict[Metric, pd.DataFrame]
    _sums: dict[tuple[Metric, str], Array] = field(default_factory=dict, init=False)

    @cached_property
    def _walk(self) -> tuple[Array, Array]:
        return depth_first(self.parent, self.levels)

    def outermost(self, label: Array) -> Array:
        """True for the nodes whose label is not also that of a caller."""
        if label.min(initial=0) < 0 or (highest := int(label.max(initial=0))) >= _MAX_BITS:
            return outermost_nodes(self.parent, label, lambda: self._walk)
        # A bit for each of few labels needs no sorting.
        own = (one := np.min_scalar_type(1 << highest).type(1)) << label.astype(one.dtype)
        above = np.zeros_like(own)
        for nodes in self.levels[1:]:
            above[nodes] = above[callers := self.parent[nodes]] | own[callers]
        result: Array = (above & own) == 0
        return result

    @cached_property
    def is_outermost(self) -> Array:
        """True where a node's function is not also among its callers."""
        return self.outermost(self.function)

    @cached_property
    def levels(self) -> list[Array]:
        return levels(self.parent)

    def with_callees(self, marked: Array) -> Array:
        """True for the marked nodes, and for all below them."""
        inside = marked.copy()
        for nodes in self.levels[1:]:
            inside[nodes] |= inside[self.parent[nodes]]
        return inside

    def subtree_sums(self, values: Array) -> Array:
        """Each node's value with those of all below it."""
        return subtree_sums(self.parent, values, self.levels)

    def is_of(self, *ops: Op) -> Array:
        """True for the nodes of these operation classes."""
        return _is_of(self.op, *ops)

    def summed(self, metric: Metric, name: str) -> Array:
        """One value for each node, over all threads. It is read-only."""
        if (metric, name) not in self._sums:
            node, values = (self.values[metric][key].to_numpy() for key in ("node", name))
            # One thread has a row for each node.
            if len(node) != len(self.parent) or not (node[1:] > node[:-1]).all():
                values = np.bincount(node, values, len(self.parent))
                values.flags.writeable = False
            self._sums[metric, name] = values
        return self._sums[metric, name]


def build_call_tree(run: Run) -> CallTree:
    paths = distinct_paths(column(run["stacks"], "parent"), run.stack_functions)
    depth = depths(paths.parent)
    is_sampled = run.sampled_functions[paths.label]
    values = {}
    for metric, rows in reduce_profile(run).items():
        rows["node"] = paths.of_item[rows.pop("stack")]
        totals = _with_totals(rows, paths.parent, depth, unit_divisor(metric))
        calls = _known_calls(rows, totals, is_sampled)
        values[metric] = pd.DataFrame(totals | {"calls": calls}, copy=False)
    roles = _NodeRoles(run, paths.label)
    op = _inherited_ops(paths.parent, run.function_ops[paths.label], roles)
    times = [metric for metric in values if metric.unit == "s"]
    if times and all(map(is_waiting_time, times)):
        _mark_all_as_waiting(op, values[times[0]])
    elif list(values) == [SAMPLES] or not all(metric.sampled for metric in times):
        _mark_wall_clock_waits(op, paths.parent, roles)
    if values:
        _mark_off_cpu_stacks(op, paths.parent, roles, next(iter(values.values())))
    return CallTree(paths.parent, paths.label, op, paths.of_item, values)


@cache
def _op_mask(*ops: Op) -> Array:
    return np.array([one in ops for one in OPS])


def _is_of(op: Array, *ops: Op) -> Array:
    result: Array = _op_mask(*ops)[op]
    return result


class _NodeRoles:
    """What the nodes' functions mean for the code below them, beyond their operation class."""

    def __init__(self, run: Run, function: Array) -> None:
        functions, self._function = run["functions"], function
        self._known = np.flatnonzero(run.functions_of(Op.WAIT, Op.LOCK, Op.IO, Op.SYSTEM))
        texts = (functions[key].take(self._known).to_pylist() for key in ("name", "module", "path"))
        self._roles = list(map(role_of, *texts))
        self._count = len(functions)
        self.is_unresolved: Array = column(functions, "unresolved").astype(bool)[function]
        self.is_io: Array = run.functions_of(Op.IO)[function]

    def is_any(self, *roles: RuntimeRole) -> Array:
        """True for the nodes of functions with one of these roles."""
        chosen = np.zeros(self._count, bool)
        chosen[self._known] = [role in roles for role in self._roles]
        result: Array = chosen[self._function]
        return result


def _inherited_ops(parent: Array, op: Array, roles: _NodeRoles) -> Array:
    encloses, is_mpi = _op_mask(*ENCLOSING_OPS), _op_mask(*MPI_OPS)
    is_wait, is_system = _op_mask(Op.WAIT, Op.IDLE), _op_mask(Op.SYSTEM)
    is_plain = _op_mask(Op.COMPUTE, Op.SYSTEM)
    is_helper = is_plain | _op_mask(Op.WAIT, Op.IO)
    blocks = roles.is_any(RuntimeRole.WAIT, RuntimeRole.LOCK, RuntimeRole.IDLE_WORKER)
    interrupts = roles.is_any(RuntimeRole.INTERRUPT)
    for nodes in levels(parent)[1:]:
        own, above, is_blocked = op[nodes], op[parent[nodes]], blocks[parent[nodes]]
        # Kernel code below `write` is I/O; below plain code it is the operating system's.
        inherits = (is_plain[own] & encloses[above]) | (is_system[own] & ~is_plain[above])
        # A wait's helpers are part of it, and so is the sleep of a lock or of the idle loop.
        inherits |= is_helper[own] & is_blocked
        inherits |= is_wait[own] & (above == _POSITIONS[Op.IDLE])
        inherits |= is_plain[own] & roles.is_unresolved[nodes] & is_wait[above]
        inherits &= ~(interrupts[nodes] & is_wait[above])
        # Whatever MPI does inside a call, such as locking or polling, is that call's time.
        inherits |= is_mpi[above] & ~is_mpi[own]
        op[nodes] = np.where(inherits, above, own)
        blocks[nodes] |= inherits & is_blocked
    return op


def _mark_all_as_waiting(op: Array, rows: pd.DataFrame) -> None:
    """A block or mutex profile holds nothing but waits, whatever their functions are called."""
    nodes = rows["node"].to_numpy()[rows["self"] > 0]
    op[nodes[~_is_of(op[nodes], *WAITING_OPS)]] = _POSITIONS[Op.WAIT]


def _mark_off_cpu_stacks(op: Array, parent: Array, roles: _NodeRoles, rows: pd.DataFrame) -> None:
    """Where most stacks end in the scheduler, they are of threads that it put to sleep."""
    sleeps = roles.is_any(RuntimeRole.SCHEDULER)
    if not sleeps.any():
        return
    for nodes in levels(parent)[1:]:
        sleeps[nodes] |= sleeps[parent[nodes]]
    if 2 * rows["self"][sleeps[rows["node"]]].sum() > rows["self"].sum():
        op[sleeps & _is_of(op, Op.COMPUTE, Op.SYSTEM, Op.IO, Op.MEMORY)] = _POSITIONS[Op.WAIT]


def _mark_wall_clock_waits(op: Array, parent: Array, roles: _NodeRoles) -> None:
    """Unless only running threads were sampled, receivers wait and a pool's workers are idle."""
    idles = roles.is_any(RuntimeRole.IDLE_WORKER, RuntimeRole.SELF_IDLE_WORKER)
    receives = roles.is_any(RuntimeRole.RECEIVE)
    if not (idles.any() or receives.any()):
        return
    is_wait = _is_of(op, Op.WAIT, Op.LOCK)
    # A worker's loop may also run tasks, whose waits are no idleness.
    encloses = roles.is_any(RuntimeRole.IDLE_WORKER)
    # Only the way into the kernel: samples with kernel frames are of a thread that runs.
    is_on_the_way = roles.is_any(RuntimeRole.SYSTEM_CALL) | roles.is_unresolved | roles.is_io
    for nodes in levels(parent)[1:]:
        encloses[nodes] |= encloses[parent[nodes]] & is_wait[nodes]
        receives[nodes] |= receives[parent[nodes]] & is_on_the_way[nodes]
    op[receives & _is_of(op, Op.IO, Op.COMPUTE)] = _POSITIONS[Op.WAIT]
    op[(idles | encloses) & is_wait] = _POSITIONS[Op.IDLE]


def _with_totals(rows: Columns, parent: Array, depth: Array, divisor: float) -> Columns:
    """Add a row for each caller on each thread, and totals, working up from the deepest level."""
    radix, node = len(parent), rows["node"]
    order = np.argsort(depth[node], kind="stable")
    at_depth = {level: order[part] for level, part in group_slices(depth[node][order])}
    names = ["self", "overlap", *([] if np.isnan(rows["calls"]).any() else ["calls"])]

    parts = []
    carried_key: Array = np.empty(0, np.int64)
    carried: Array = np.empty(0)
    for level in range(max(at_depth), -1, -1):
        here = at_depth.get(level, order[:0])
        keys, inverse = distinct_with_inverse(
            np.append(rows["track"][here].astype(np.int64) * radix + node[here], carried_key)
        )
        own, above = inverse[: len(here)], inverse[len(here) :]
        sums: Columns = {
            name: np.bincount(own, np.nan_to_num(rows[name][here], copy=False), len(keys))
            for name in names
        }
        carried = sums["self"] + np.bincount(above, carried, len(keys))
        sums["total"] = (carried + sums.pop("overlap")) / divisor
        sums["self"] = sums["self"] / divisor
        track, nodes = (part.astype(np.int32) for part in np.divmod(keys, radix))
        parts.append({"track": track, "node": nodes, "self": sums.pop("self")} | sums)
        carried_key = keys - nodes + parent[nodes]
    return {name: np.concatenate([one.pop(name) for one in parts[::-1]]) for name in [*parts[0]]}


def _known_calls(rows: Columns, totals: Columns, is_sampled: Array) -> Array:
    """A path that is known only as a caller was not counted, and spans of samples are no calls."""
    if "calls" not in totals:
        return constant(np.nan, len(totals["node"]))
    is_counted = (np.bincount(rows["node"], minlength=len(is_sampled)) > 0) & ~is_sampled
    return np.where(is_counted[totals["node"]], totals.pop("calls"), np.nan)


def invert_tree(
    caller: Array, callee: Array, own: Array, smallest: float
) -> tuple[Array, Array, Array]:
    """Parent, function and value of the tree that leads from self values up through callers."""
    # Most paths are of functions that are too small even as a whole.
    node = np.flatnonzero((own > 0) & (np.bincount(callee, own.clip(0)) >= smallest)[callee])
    value, above = own[node], np.full(len(node), NONE, np.int64)
    radix = int(callee.max(initial=0)) + 1
    keys, sums, count = [above[:0]], [value[:0]], 0
    while len(node):
        paths, inverse = distinct_with_inverse(above * radix + callee[node])
        total = np.bincount(inverse, value)
        large = total >= smallest
        keys.append(paths[large])
        sums.append(total[large])
        above = (np.cumsum(large) - 1 + count)[inverse]
        count += int(large.sum())
        goes_on = large[inverse] & (caller[node] != NONE)
        node, value, above = caller[node][goes_on], value[goes_on], above[goes_on]
    parent, function = np.divmod(np.concatenate(keys), radix)
    return parent, function, np.concatenate(sums)
