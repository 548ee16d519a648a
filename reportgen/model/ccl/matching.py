"""Which calls of different members are the same collective. Nothing records that."""

from functools import reduce

import numpy as np

from reportgen.model.builder import Interner
from reportgen.model.ccl.calls import CollectiveCalls
from reportgen.model.ccl.kinds import SYNCHRONISING
from reportgen.model.columns import Array, group_slices
from reportgen.model.schema import NONE

# What is left of the clocks' disagreement after their correction.
SLACK_NS = 100_000


def _channels(calls: CollectiveCalls) -> Array:
    """A number for each call, equal for like calls. NONE where members do not synchronise."""
    channels = Interner[object]()
    numbers = [
        # Each member of an alltoall may send another amount.
        channels[kind._replace(bytes=None) if kind.operation == "alltoall" else kind]
        if kind.operation in SYNCHRONISING and kind.group_size != 1
        else NONE
        for kind in calls.kinds
    ]
    channel: Array = np.array(numbers, np.int64)[calls.kind]
    # A job may use Gloo beside NCCL.
    return np.where(channel == NONE, NONE, 2 * channel + (calls.member == calls.process))


def _nearest_index(times: Array, to: Array) -> Array:
    """For each of `to`, the position of the nearest of the times."""
    order = np.argsort(times, kind="stable")
    ordered = times[order]
    nearest: Array = order[np.searchsorted((ordered[:-1] + ordered[1:]) // 2, to)]
    return nearest


def _match_by_end_time(calls: CollectiveCalls, members: list[Array]) -> Array:
    """Matches calls whose ends are mutually nearest, for recordings that cover other calls."""
    ends = calls.end[min(members, key=len)]
    partners = np.array([rows[_nearest_index(calls.end[rows], ends)] for rows in members])
    is_mutual = _nearest_index(ends, calls.end[partners]) == np.arange(len(ends))
    matched: Array = partners[:, is_mutual.all(axis=0)]
    return matched


def _match_by_order(calls: CollectiveCalls, members: list[Array]) -> Array | None:
    """Members make their calls in the same order, so equally many pair up without any clock."""
    steps = reduce(np.intersect1d, (calls.step[rows] for rows in members))
    if len(steps := steps[steps != NONE]):
        # Recordings may begin at different steps, or lose calls in some.
        ordered = [np.sort(calls.step[rows]) for rows in members]
        counts = [own.searchsorted(steps, "right") - own.searchsorted(steps) for own in ordered]
        whole = steps[np.ptp(counts, axis=0) == 0]
        members = [rows[np.isin(calls.step[rows], whole)] for rows in members]
    return np.array(members) if len(set(map(len, members))) == 1 and len(members[0]) else None


def are_simultaneous(calls: CollectiveCalls, matched: Array) -> Array:
    """By instance: whether all members had begun when the first one ended."""
    result: Array = calls.start[matched].max(axis=0) <= calls.end[matched].min(axis=0) + SLACK_NS
    return result


def match_collective_calls(calls: CollectiveCalls, *, trusts_clocks: bool) -> list[Array]:
    """For each channel, rows of `calls`: a line for each member and a column for each instance."""
    channel = _channels(calls)
    order = np.argsort(channel, kind="stable")
    found = []
    for key, part in group_slices(channel[order]):
        rows = order[part]
        members = [rows[own] for _, own in group_slices(calls.member[rows])]
        if key == NONE or len(members) < 2:
            continue
        in_order = _match_by_order(calls, members)
        if not trusts_clocks:
            found += [] if in_order is None else [in_order]
            continue
        options = [_match_by_end_time(calls, members)] if in_order is None else [in_order]
        min_calls = min(map(len, members))
        if in_order is not None and are_simultaneous(calls, in_order).sum() < min_calls:
            options.append(_match_by_end_time(calls, members))
        best = max((one[:, are_simultaneous(calls, one)] for one in options), key=np.size)
        # A few calls of unrelated groups overlap by chance.
        if 2 * best.shape[1] >= min_calls:
            found.append(best)
    return found
