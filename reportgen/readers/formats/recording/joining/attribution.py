"""The sampled path of each moment that the trace leaves open, and each traced span's caller."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from reportgen.model.columns import Array, column, follow, joint_key
from reportgen.model.intervals import find_containing
from reportgen.model.operations import Op
from reportgen.model.schema import NONE
from reportgen.readers.formats.recording.joining.borrowing import (
    borrow_labels,
    length_class,
    nearest_known,
    position_in_loop,
)
from reportgen.readers.formats.recording.joining.sampled_paths import Place, SampledPaths
from reportgen.readers.formats.recording.joining.timeline import TraceTimeline

_BLOCKED, _FORK, _JOIN = "[blocked]", "[fork and join]", "[waiting for the join]"


@dataclass(frozen=True)
class PlacedSamples:
    """Those of all ranks, sorted on the trace's axis."""

    time: Array
    place: Array
    path: Array
    forked_from: Array
    region: Array
    is_missed: Array
    # The starts and ends of the stretches in which a thread had given up its CPU.
    blocked: tuple[Array, Array]
    # True for a copy, which stands at another time.
    is_borrowed: Array

    def take(self, rows: Array) -> "PlacedSamples":
        columns = (self.time, self.place, self.path, self.forked_from, self.region, self.is_missed)
        time, place, path, forker, region, is_missed = (one[rows] for one in columns)
        return PlacedSamples(
            time, place, path, forker, region, is_missed, self.blocked, self.is_borrowed[rows]
        )


@dataclass(frozen=True)
class Pieces:
    """They fill the stretches in which the program's own code runs. Sorted, on the axis."""

    start: Array
    end: Array
    span: Array
    # Below the span. NONE where nothing is known.
    path: Array


def _by_pairs(combine: Callable[[int, int], int], one: Array, other: Array) -> Array:
    """Calls `combine` once for each distinct pair."""
    _, firsts, which = np.unique(joint_key(one, other), return_index=True, return_inverse=True)
    pairs = zip(one[firsts].tolist(), other[firsts].tolist(), strict=True)
    result: Array = np.array([combine(*pair) for pair in pairs], np.int64)[which]
    return result


def _neighbours(values: Array, track: Array, step: int) -> Array:
    """The value so many rows further on the same track, or NONE."""
    return np.where(np.roll(track, -step) == track, np.roll(values, -step), NONE)


def _labels(count: int, rows: Array, values: Array) -> Array:
    result = np.full(count, NONE, np.int64)
    result[rows[rows != NONE]] = values[rows != NONE]
    return result


class Attribution:
    def __init__(
        self, timeline: TraceTimeline, samples: PlacedSamples, paths: SampledPaths
    ) -> None:
        self._timeline, self._samples, self._paths = timeline, samples, paths
        stretches = timeline.stretches
        self._stretch = find_containing(stretches.start, stretches.end, samples.time)
        # The few that contradict the trace were taken at the edge of a stretch.
        traced = follow(self._stretch, stretches.place, Place.BEFORE_OR_AFTER)
        self._agrees = (self._stretch != NONE) & (traced == samples.place)
        self._span = np.where(self._agrees, follow(self._stretch, stretches.span), NONE)
        # By instance: the function that the compiler made of the region, and what forked it.
        self.region, self._forked_from = self._name_regions()
        # By span: the path between it and the span above.
        self.caller = self._find_callers()
        self.borrowed_ns = 0

    def _name_regions(self) -> tuple[Array, Array]:
        timeline, samples, regions = self._timeline, self._samples, self._timeline.trace["regions"]
        instance = np.where(samples.region == NONE, NONE, follow(self._span, timeline.instance))
        # A region that is only estimated may hold samples of others on its workers.
        is_own = timeline.track_and_time(samples.time)[0] == follow(
            instance, column(regions, "track")
        )
        last = np.argsort(is_own, kind="stable")
        function = _labels(len(regions), instance[last], samples.region[last])
        is_estimate = samples.is_missed & ~is_own & (instance != NONE)
        self._agrees &= ~is_estimate | (samples.region == follow(instance, function))
        forker = _labels(
            len(regions), np.where(samples.forked_from == NONE, NONE, instance), samples.forked_from
        )
        track = column(regions, "track")
        start = timeline.at(track, column(regions, "start"))
        rows = np.argsort(start, kind="stable")
        rows = rows[column(regions, "level", 0)[rows] == 0]
        if not len(rows):
            return function, forker
        track, calls = track[rows], np.flatnonzero(timeline.is_call & timeline.is_outermost)
        # Between the same two calls, a program mostly runs the same regions in the same order.
        gap = np.searchsorted(timeline.start[calls], start[rows])
        around = [np.r_[NONE, timeline.place[calls], NONE][gap + side] for side in (0, 1)]
        group, number = joint_key(track, gap), np.arange(len(rows))
        position = [number - np.searchsorted(group, group, side) for side in ("left", "right")]
        length = length_class(column(regions, "duration")[rows])
        nearby = [_neighbours(length, track, step) // 2 for step in (-1, 1)]
        likenesses = [
            joint_key(*around, *position),
            joint_key(*around, position[0]),
            position_in_loop(track, function[rows]),
            joint_key(length, *nearby),
            length,
        ]
        any_kind = np.zeros(len(rows), np.int64)
        function[rows] = borrow_labels(function[rows], any_kind, likenesses)
        forker[rows] = borrow_labels(forker[rows], function[rows], [*likenesses, any_kind])
        return function, np.where(function == NONE, NONE, forker)

    def _find_callers(self) -> Array:
        timeline = self._timeline
        caller = _labels(len(timeline.start), self._span, self._samples.path)
        caller[~timeline.is_call] = NONE
        calls = np.flatnonzero(timeline.is_call)
        if len(calls):
            track, name = timeline.track[calls], timeline.place[calls]
            near, far = ([_neighbours(name, track, s * n) for s in (-1, 1)] for n in (1, 2))
            kind = joint_key(name, follow(timeline.instance[calls], self.region))
            likenesses = [
                joint_key(*near, *far),
                joint_key(*near),
                position_in_loop(track, caller[calls]),
            ]
            caller[calls] = borrow_labels(caller[calls], kind, likenesses)
        forks = timeline.is_outermost & ~timeline.is_call
        caller[forks] = follow(timeline.instance[forks], self._forked_from)
        return caller

    def _borrow_paths(self, sampled: Array) -> Array:
        """By stretch, for those without a sample: that of one between the same two events."""
        timeline, stretches = self._timeline, self._timeline.stretches
        span, track = stretches.span, timeline.track[stretches.span]
        region = follow(timeline.instance[span], self.region)
        # A fork is told by the region that follows, and a join by the one before.
        bodies = np.where(stretches.place == Place.REGION, region, NONE)
        for step in (-1, 1):
            bodies = np.where(
                stretches.is_forking, np.maximum(bodies, _neighbours(bodies, track, step)), bodies
            )
        event = joint_key(stretches.place, self.caller[span], bodies)
        around = joint_key(*(_neighbours(event, track, step) for step in (-1, 1)))
        around[stretches.place == Place.REGION] = NONE
        length = length_class(stretches.end - stretches.start)
        kind = joint_key(stretches.place, region, around)
        for likeness in (joint_key(track, length), length, length // 3):
            donor = follow(nearest_known(sampled != NONE, joint_key(kind, likeness)), sampled)
            sampled = np.where(sampled == NONE, donor, sampled)
        donor = follow(nearest_known(sampled != NONE, kind), sampled)
        return np.where((sampled == NONE) & (stretches.place == Place.REGION), donor, sampled)

    def _blocked_path(self, before: int, after: int) -> int:
        """No sample says where, unless one beside it is in a call that blocks."""
        paths = self._paths
        blocking = (one for one in (before, after) if one != NONE and paths.may_block[one])
        found = next(blocking, None)
        if found is not None:
            return found
        return paths.below_named(paths.common_caller(before, after), _BLOCKED, Op.WAIT)

    def _blocked_beside(self, path: int) -> int:
        """With a sample on one side only, its function may have returned before the block."""
        return self._blocked_path(path, self._paths.outermost_caller(path))

    def _forking_paths(self, stretch: Array) -> Array:
        timeline, span = self._timeline, self._timeline.stretches.span
        before, after = span[stretch - 1], span[np.minimum(stretch + 1, len(span) - 1)]
        joins = timeline.instance[before] != NONE

        def below(caller: int, is_join: int) -> int:
            name, op = (_JOIN, Op.BARRIER) if is_join else (_FORK, Op.OPENMP)
            return self._paths.below_named(caller, name, op)

        instance = timeline.instance[np.where(joins, before, after)]
        return _by_pairs(below, follow(instance, self._forked_from), joins.astype(np.int64))

    def cut_pieces(self) -> Pieces:
        """Each moment goes to the nearest sample in its stretch."""
        stretches, samples = self._timeline.stretches, self._samples
        is_open = np.isin(stretches.place, (Place.SERIAL, Place.REGION))
        rows = np.flatnonzero(self._agrees & follow(self._stretch, is_open, False))
        time, own, path = samples.time[rows], self._stretch[rows], samples.path[rows]
        halves = ((time[:-1] + time[1:]) // 2)[own[:-1] == own[1:]]
        cuts = np.unique(np.concatenate([stretches.start, stretches.end, halves, *samples.blocked]))
        stretch = find_containing(stretches.start, stretches.end, cuts[:-1])
        kept = np.flatnonzero(follow(stretch, is_open | stretches.is_forking, False))
        start, end, stretch = cuts[kept], cuts[kept + 1], stretch[kept]

        middle = (start + end) // 2
        after = np.searchsorted(time, middle)
        sides = [after - 1, np.where(after < len(time), after, NONE)]
        before, after = (np.where(follow(side, own) == stretch, side, NONE) for side in sides)
        is_later = follow(after, time) - middle < middle - follow(before, time)
        nearest = np.where((before == NONE) | ((after != NONE) & is_later), after, before)
        borrowed = self._borrow_paths(_labels(len(is_open), own, path))[stretch]
        found = np.where(nearest == NONE, borrowed, follow(nearest, path))

        is_forking = stretches.is_forking[stretch]
        is_blocked = (find_containing(*samples.blocked, start) != NONE) & ~is_forking
        is_between = (before != NONE) & (after != NONE)
        between, at_edge = is_blocked & is_between, is_blocked & ~is_between
        beside = (follow(side[between], path) for side in (before, after))
        found[between] = _by_pairs(self._blocked_path, *beside)
        found[at_edge] = [*map(cache(self._blocked_beside), found[at_edge].tolist())]
        found[is_forking] = self._forking_paths(stretch[is_forking])
        self.borrowed_ns = int((end - start)[(nearest == NONE) & ~is_forking & ~is_blocked].sum())
        return Pieces(start, end, stretches.span[stretch], found)

    def common_callers(self, one: Array, other: Array) -> Array:
        return _by_pairs(self._paths.common_caller, one, other)
