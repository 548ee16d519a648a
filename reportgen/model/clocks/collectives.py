"""Clock correction for GPU jobs, given that the members of a collective end together."""

import numpy as np

from reportgen.model.ccl.calls import CollectiveCalls, find_collective_calls
from reportgen.model.ccl.matching import SLACK_NS, match_collective_calls
from reportgen.model.clocks import SOURCE, LinearClock, describe_correction
from reportgen.model.clocks.offsets import estimate_offsets, estimate_rates
from reportgen.model.clocks.order import CausalOrder, ClockEvents
from reportgen.model.clocks.retime import apply_clock
from reportgen.model.columns import Array, follow
from reportgen.model.run import Run
from reportgen.model.schema import NONE, Level, TrackKind

_MIN_INSTANCES, _MIN_FOR_DRIFT = 3, 8
# A correction must bring the ends this many times closer, or they were not apart by a clock.
_MIN_IMPROVEMENT = 4
# The share of calls that may still end before a partner begins.
_MAX_EARLY_SHARE = 0.1
# On one clock, members end closer together than this even if some must wait for a core.
_SCHEDULING_NS = 10_000_000


def _collective_order(
    calls: CollectiveCalls, rows: Array, instance: Array, clock: Array
) -> CausalOrder:
    before, after = (
        ClockEvents(instance, clock, times[rows]) for times in (calls.start, calls.end)
    )
    return CausalOrder(before, after, np.ones(int(instance.max()) + 1, bool))


def _is_order_violated(order: CausalOrder) -> bool:
    return bool((order.violations() > SLACK_NS).mean() > _MAX_EARLY_SHARE)


def _end_time_spread(order: CausalOrder) -> float:
    """The usual distance of a clock's ends from their instance's first, for the worst clock."""
    ends = order.after
    first = np.full(len(order.exits_together), np.iinfo(np.int64).max)
    np.minimum.at(first, ends.group, ends.time)
    distance = ends.time - first[ends.group]
    ranked = np.lexsort((distance, ends.process))
    _, begins, counts = np.unique(ends.process[ranked], return_index=True, return_counts=True)
    return float(distance[ranked[begins + counts // 2]].max())


def _are_identified(calls: CollectiveCalls, rows: Array) -> bool:
    """Whether more than a kernel's name says that these calls belong together."""
    kinds = (calls.kinds[kind] for kind in np.unique(calls.kind[rows]))
    return all(kind.group or kind.bytes is not None for kind in kinds)


def _clock_owners(run: Run, calls: CollectiveCalls, rows: Array, instance: Array) -> Array | None:
    """For each track, the first process that reads the same clock. None if the pairs are wrong."""
    own, host = np.arange(len(run["tracks"])), run.ancestor(TrackKind.HOST)
    processes = np.flatnonzero(run.tracks_of(TrackKind.PROCESS) & (host != NONE))
    _, firsts, inverse = np.unique(host[processes], return_index=True, return_inverse=True)
    shared = own.copy()
    shared[processes] = processes[firsts][inverse]
    clock = shared[calls.process[rows]]
    on_host = np.unique(instance * len(own) + clock, return_inverse=True)[1]
    within_hosts = _collective_order(calls, rows, on_host, calls.process[rows])
    if not _is_order_violated(within_hosts) and _end_time_spread(within_hosts) < _SCHEDULING_NS:
        return shared
    # Either hosts share a name, or calls that only look alike belong to different groups.
    return own if _are_identified(calls, rows) else None


def _fit_clock(order: CausalOrder, count: int) -> LinearClock:
    """Constant offsets keep every duration exact, so a drift must fit far better."""
    involved = np.unique(order.after.process)

    def with_offsets(rates: Array) -> LinearClock:
        offsets = estimate_offsets(order.on(LinearClock(np.zeros(count, np.int64), rates)), count)
        # The clocks that most agree on stay as they are, and else the first one.
        middle = np.sort(offsets[involved])[len(involved) // 2] if len(involved) > 2 else 0
        offsets[involved] -= middle
        return LinearClock(offsets, rates)

    constant = with_offsets(np.zeros(count))
    left = _end_time_spread(order.on(constant))
    if left <= SLACK_NS or len(order.exits_together) < _MIN_FOR_DRIFT:
        return constant
    drifting = with_offsets(estimate_rates(order, count))
    return drifting if _MIN_IMPROVEMENT * _end_time_spread(order.on(drifting)) < left else constant


def align_by_collectives(run: Run) -> Run:
    """Corrects the clocks if an offset or drift explains why collectives end apart."""
    calls = find_collective_calls(run)
    channels = match_collective_calls(calls, trusts_clocks=False)
    firsts = np.cumsum([0, *(one.shape[1] for one in channels)])
    if firsts[-1] < _MIN_INSTANCES or (calls.process == NONE).any():
        return run
    rows = np.concatenate([one.ravel() for one in channels])
    instance = np.concatenate(
        [firsts[number] + np.indices(one.shape)[1].ravel() for number, one in enumerate(channels)]
    )
    if (owner := _clock_owners(run, calls, rows, instance)) is None:
        return run
    order = _collective_order(calls, rows, instance, owner[calls.process[rows]])
    if len(np.unique(order.after.process)) < 2 or (apart := _end_time_spread(order)) <= SLACK_NS:
        return run
    clock = _fit_clock(order, len(owner))
    corrected = order.on(clock)
    is_needed = _is_order_violated(order) and _are_identified(calls, rows)
    if _is_order_violated(corrected) or not (
        is_needed or _MIN_IMPROVEMENT * _end_time_spread(corrected) < apart
    ):
        return run
    message = describe_correction(
        run, order, corrected, bool(clock.rates.any()), "the ends of collectives"
    )
    run = apply_clock(run, clock, follow(run.ancestor(TrackKind.PROCESS), owner))
    return run.with_diagnostic(Level.INFO, SOURCE, message, int(firsts[-1]))
