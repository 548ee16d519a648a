"""Nesting, intervals and trees against naive oracles, on seeded random input."""

import random
from collections import Counter

import numpy as np
import pytest

from reportgen.model import trees
from reportgen.model.builder import RunBuilder
from reportgen.model.intervals import time_per_bin, union
from reportgen.model.nesting import self_and_overlap, span_at
from reportgen.model.schema import NONE, TrackKind
from reportgen.model.validate import ModelError

SEEDS = range(150)
TICKS = 24


def random_intervals(rng, most=14):
    starts = [rng.randrange(TICKS // 2) for _ in range(rng.randrange(1, most))]
    return [(start, start + rng.choice([0, 1, 2, 3, 5, 8, 12])) for start in starts]


def nested_spans(rng):
    """The stored table, and its rows as (track, start, end)."""
    builder = RunBuilder("test")
    tracks = [builder.track(TrackKind.THREAD, tid) for tid in range(2)]
    start, end = np.array(random_intervals(rng)).T
    spans = builder.set_spans(
        track=[rng.choice(tracks) for _ in start],
        start=start,
        duration=end - start,
        frame=[builder.frame(builder.function("f"))] * len(start),
    )
    return spans, [(s["track"], s["start"], s["start"] + s["duration"]) for s in spans.to_pylist()]


@pytest.mark.slow
def test_a_parent_is_the_last_span_that_contains_its_child():
    for seed in SEEDS:
        spans, rows = nested_spans(random.Random(seed))
        expected = [
            max(
                (n for n, (t, _, e) in enumerate(rows[:i]) if t == track and start < e >= end),
                default=NONE,
            )
            for i, (track, start, end) in enumerate(rows)
        ]
        assert spans["parent"].to_pylist() == expected, seed


@pytest.mark.slow
def test_each_tick_is_self_time_of_the_last_span_to_start():
    for seed in SEEDS:
        spans, rows = nested_spans(random.Random(seed))
        owner = {(t, tick): n for n, (t, s, e) in enumerate(rows) for tick in range(s, e)}
        ticks = Counter(owner.values())
        assert self_and_overlap(spans)[0].tolist() == [ticks[n] for n in range(len(rows))], seed


@pytest.mark.slow
def test_the_span_at_a_point_is_the_last_one_around_it():
    for seed in SEEDS:
        spans, rows = nested_spans(random.Random(seed))
        expected = [
            max((n for n, (t, s, e) in enumerate(rows) if t == 1 and s <= tick <= e), default=NONE)
            for tick in range(TICKS)
        ]
        assert span_at(spans, np.ones(TICKS, int), np.arange(TICKS)).tolist() == expected, seed


def test_a_union_covers_the_same_ticks_once():
    for seed in SEEDS:
        intervals = random_intervals(random.Random(seed))
        ticks = sorted({tick for start, end in intervals for tick in range(start, end)})
        start, end = np.array(intervals).T
        assert [t for s, e in zip(*union(start, end), strict=True) for t in range(s, e)] == ticks
        assert -np.subtract(*union(start, end)).sum() == len(ticks)


def test_binning_adds_up_weighted_ticks():
    for seed in SEEDS:
        rng = random.Random(seed)
        intervals = random_intervals(rng)
        weights = [rng.randrange(4) for _ in intervals]
        edges = sorted(rng.sample(range(TICKS), 4))
        expected = [
            sum(
                weight * max(0, min(end, edges[n + 1]) - max(start, edges[n]))
                for (start, end), weight in zip(intervals, weights, strict=True)
            )
            for n in range(3)
        ]
        found = time_per_bin(*np.array(intervals).T, np.array(edges), np.array(weights))
        assert found.tolist() == pytest.approx(expected), seed


def test_tree_functions_agree_with_walking_up():
    for seed in SEEDS:
        rng = random.Random(seed)
        parent = np.array([rng.randrange(-1, n) for n in range(rng.randrange(1, 25))], np.int32)
        label = np.array([rng.randrange(3) for _ in parent], np.int32)
        chains = []
        for node, above in enumerate(parent):
            chains.append([*(chains[above] if above != NONE else []), node])
        paths = [tuple(label[chain]) for chain in chains]

        assert trees.depths(parent).tolist() == [len(chain) - 1 for chain in chains]
        assert trees.roots_of(parent).tolist() == [chain[0] for chain in chains]
        assert trees.outermost_nodes(parent, label).tolist() == [p[-1] not in p[:-1] for p in paths]
        assert trees.subtree_sums(parent, label).tolist() == [
            sum(label[chain[-1]] for chain in chains if node in chain)
            for node in range(len(parent))
        ]
        merged = trees.distinct_paths(parent, label)
        rebuilt = []
        for above, last in zip(merged.parent, merged.label, strict=True):
            rebuilt.append((*(rebuilt[above] if above != NONE else ()), last))
        assert [rebuilt[number] for number in merged.of_item] == paths
        assert len(rebuilt) == len(set(paths))


def test_a_reference_outside_its_table_is_refused():
    builder = RunBuilder("test")
    builder.set_table("marks", track=[3], time=[0], name=["m"])
    with pytest.raises(ModelError, match=r"marks\.track"):
        builder.finish("test", "test")
