"""Forests stored as an array of parents, worked on a level at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.limits import check_depth
from reportgen.model.columns import Array, distinct_with_inverse, follow, group_starts, row_blocks
from reportgen.model.schema import NONE


def depths(parent: Array) -> Array:
    """Each node's distance from its root, by pointer doubling."""
    # NONE leads to a further, last node, which adds nothing and leads to itself.
    above = np.append(parent, np.array(NONE, parent.dtype))
    depth: Array = (above != NONE).astype(np.int32)
    for block in row_blocks(len(parent)):
        while (hop := above[block].astype(np.intp)).max() != NONE:
            depth[block] += depth[hop]
            above[block] = above[hop]
    return depth[:-1]


def levels(parent: Array) -> list[Array]:
    """The nodes of each depth in their given order, roots first."""
    depth = depths(parent)
    # numpy sorts short integers by radix, several times faster.
    order = np.argsort(
        depth := depth.astype(np.min_scalar_type(depth.max(initial=0))), kind="stable"
    )
    return np.split(order, group_starts(np.sort(depth, kind="stable"))[1:]) if len(order) else []


@dataclass(frozen=True)
class DistinctPaths:
    """Distinct label paths, numbered level by level with siblings together."""

    of_item: Array
    parent: Array
    label: Array


def distinct_paths(parent: Array, label: Array, source: str | None = None) -> DistinctPaths:
    """Merge the nodes that the same sequence of labels leads to.

    A reader names its `source`, which is refused if the forest is too deep.
    """
    by_depth = levels(parent)
    if source is not None:
        check_depth(len(by_depth), source)
    of_item = np.empty(len(parent), np.int32)
    radix = int(label.max(initial=0)) + 1
    keys = [np.empty(0, np.int64)]
    count = 0
    for depth, items in enumerate(by_depth):
        above = of_item[parent[items]].astype(np.int64) if depth else np.int64(NONE)
        key = above * radix + label[items]
        # A reader's paths repeat, which suits a hash table. Those of a tree seldom do.
        if source is None:
            distinct, inverse = distinct_with_inverse(key)
        else:
            inverse, distinct = pd.factorize(key, sort=True)
        of_item[items] = inverse + count
        count += len(distinct)
        keys.append(distinct)
    parents, labels = np.divmod(np.concatenate(keys), radix)
    return DistinctPaths(of_item, parents.astype(np.int32), labels.astype(np.int32))


def subtree_sums(parent: Array, values: Array, by_depth: Sequence[Array] = ()) -> Array:
    """`by_depth` is the result of `levels`, where that is at hand."""
    sums = values.copy()
    for nodes in reversed((by_depth or levels(parent))[1:]):
        np.add.at(sums, parent[nodes], sums[nodes])
    return sums


def sibling_offsets(
    parent: Array, size: Array, gap: int = 0, by_depth: Sequence[Array] = ()
) -> Array:
    """Where each node starts if children lie side by side, `gap` after their parent's start."""
    start = np.zeros_like(size)
    for depth, level in enumerate(by_depth or levels(parent)):
        nodes = level[np.argsort(parent[level], kind="stable")]
        above = parent[nodes]
        before = np.cumsum(size[nodes]) - size[nodes]
        start[nodes] = before - before[np.searchsorted(above, above)]
        if depth:
            start[nodes] += start[above] + gap
    return start


def depth_first(parent: Array, by_depth: Sequence[Array] = ()) -> tuple[Array, Array]:
    """Each node's position in a depth-first walk, and the size of its subtree."""
    by_depth = by_depth or levels(parent)
    size = subtree_sums(parent, np.ones(len(parent), np.int32), by_depth)
    return sibling_offsets(parent, size, 1, by_depth), size


def outermost_nodes(
    parent: Array, label: Array, walk: Callable[[], tuple[Array, Array]] | None = None
) -> Array:
    """True for the nodes whose label is on none of their ancestors. `walk` is `depth_first`."""
    # A label that occurs once cannot.
    result, nodes = (
        np.ones(len(parent), bool),
        np.flatnonzero((np.bincount(label - NONE) > 1)[label - NONE]),
    )
    if not len(nodes):
        return result
    position, size = walk() if walk else depth_first(parent)
    # Each label has a range of its own.
    first = label[nodes].astype(np.int64)
    first *= len(parent)
    first += position[nodes]
    nodes = nodes[np.argsort(first)]
    first.sort()
    covered_until = first + size[nodes]
    np.maximum.accumulate(covered_until, out=covered_until)
    result[nodes[1:]] = first[1:] >= covered_until[:-1]
    return result


def roots_of(parent: Array) -> Array:
    root = np.arange(len(parent))
    for nodes in levels(parent)[1:]:
        root[nodes] = root[parent[nodes]]
    return root


def kept_rows(keep: Array) -> Array:
    """Each row's number among those that remain, or NONE."""
    numbers: Array = np.cumsum(keep, dtype=np.int32)
    numbers *= keep
    numbers -= 1
    return numbers


def renumber(references: Array, keep: Array) -> Array:
    """References into a table of which only the rows in `keep` remain."""
    return follow(references, kept_rows(keep))
