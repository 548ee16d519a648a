"""The short cuts for long columns give what the plain ways give."""

import base64
import pickle
import zlib

import numpy as np
import pyarrow as pa
import pytest

from reportgen.analysis.core.call_tree import CallTree
from reportgen.model import columns
from reportgen.model.columns import (
    distinct_with_inverse,
    first_rows,
    join_tables,
    joint_key,
    largest_rows,
    make_table,
    order_with_rare_ties,
    sum_groups,
)
from reportgen.model.intervals import time_per_bin
from reportgen.model.nesting import exclusive_ends, find_parents, span_order
from reportgen.model.schema import SCHEMAS, referenced_table
from reportgen.model.trees import depths
from reportgen.render.packing import pack


@pytest.fixture
def rng(monkeypatch):
    monkeypatch.setattr(columns, "_BLOCK_ROWS", 7)
    return np.random.default_rng(3)


def test_parents_and_depths_reach_across_blocks(rng):
    track, start, length = (rng.integers(0, high, 300) for high in (3, 200, 60))
    order = span_order(track, start, length + 1)
    track, start, end = track[order], start[order], (start + length + 1)[order]
    parent, depth = [], []
    for i in range(len(track)):
        parent.append(
            max((j for j in range(i) if track[j] == track[i] and end[j] >= end[i]), default=-1)
        )
        depth.append(depth[parent[i]] + 1 if parent[i] >= 0 else 0)

    found = find_parents(track, start, end)

    assert found.tolist() == parent
    assert depths(found).tolist() == depth


def test_each_span_of_an_overlapping_chain_yields_to_the_next(rng):
    start = np.arange(30) * 10
    until = exclusive_ends(np.zeros(30, int), np.full(30, -1), start, start + 15)
    assert until.tolist() == [*start[1:], 305]


@pytest.mark.parametrize(
    "edges", [[10, 30, 50, 70, 90], [10, 11, 11, 12, 80, 90], [0.5, 33.5, 66.5]]
)
def test_time_per_bin_is_the_sum_of_overlaps(rng, edges):
    edges, start = np.array(edges), rng.integers(0, 100, 200)
    end, weight = start + rng.integers(0, 30, 200), rng.integers(1, 4, 200)
    overlap = np.minimum(end[:, None], edges[1:]) - np.maximum(start[:, None], edges[:-1])
    assert time_per_bin(start, end, edges, weight).tolist() == (weight @ overlap.clip(0)).tolist()


@pytest.mark.parametrize("values", [[-1, 0, 5], [-(2**62), 7, 2**62]])
def test_joint_keys_are_equal_where_all_keys_are(rng, values):
    keys = rng.choice(values, (4, 100))
    joint = joint_key(*keys)
    assert ((joint == joint[:, None]) == (keys.T[:, None] == keys.T).all(axis=2)).all()


def test_sorting_ties_apart_gives_the_stable_order(rng):
    keys = rng.integers(0, 5, (3, 200))
    assert order_with_rare_ties(*keys).tolist() == np.lexsort(keys[::-1]).tolist()


def test_noise_among_repeats_is_unpacked_as_it_was(rng):
    noise, text = rng.bytes(700_000), b"again and " * 30_000
    pieces = [text, noise, b"", text, noise[:100], noise + text]

    packed = base64.b64decode(pack(pieces))

    assert zlib.decompress(packed) == b"".join(pieces)
    assert len(packed) < 2 * len(noise) + len(text) + 20_000


@pytest.mark.parametrize("width", [1, 50, 10**12])
def test_distinct_keys_and_first_rows(rng, width):
    keys = rng.integers(-1, width, 200)
    found, place = distinct_with_inverse(keys)
    assert found.tolist() == sorted(set(keys.tolist()))
    assert (found[place] == keys).all()
    seen = list(dict.fromkeys(keys.tolist()))
    group = np.array([seen.index(key) for key in keys])
    assert first_rows(group).tolist() == [keys.tolist().index(key) for key in seen]


@pytest.mark.parametrize("count", [0, 1, 30, 500])
def test_the_largest_rows_are_the_first_of_the_stable_order(rng, count):
    values = rng.choice([-1, 0, 0.5, 3, np.nan], 200)
    known = [row for row in range(200) if not np.isnan(values[row])]
    assert largest_rows(values, count).tolist() == sorted(known, key=lambda n: -values[n])[:count]


def test_large_whole_numbers_add_up_exactly():
    sums = sum_groups(np.array([1, 1, 0]), np.array([2**60, 1, 5]), 3)
    assert sums.tolist() == [5, 2**60 + 1, 0]


@pytest.mark.parametrize("name", SCHEMAS)
def test_long_absent_columns_are_ordinary_nulls(rng, name):
    first, *others = SCHEMAS[name]
    part = make_table(name, {first.name: pa.nulls(21, first.type)})
    for table in (part, join_tables([part, part]), pickle.loads(pickle.dumps(part))):
        table.validate(full=True)
        for field in others:
            absent = -1 if referenced_table(field) else None
            assert table[field.name].to_pylist() == [absent] * len(table)


@pytest.mark.parametrize("labels", [1, 8, 9, 64, 65, 1000])
def test_outermost_nodes_have_no_caller_with_their_label(rng, labels):
    parent = np.array([rng.integers(max(-1, node - 6), node) for node in range(300)])
    label = np.append(rng.integers(0, labels, 297), [labels - 1] * 3)
    above = {-1: set()}
    for node in range(300):
        above[node] = above[parent[node]] | {label[node]}
    tree = CallTree(parent, label, label, label, {})
    assert tree.is_outermost.tolist() == [label[n] not in above[parent[n]] for n in range(300)]
