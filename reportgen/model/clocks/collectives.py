"""The clocks of a GPU job, brought into line: the members of a collective end together."""

import numpy as np

from reportgen.model.ccl.calls import Calls, library_calls
from reportgen.model.ccl.matching import SLACK_NS, matched_calls
from reportgen.model.clocks import SOURCE, Linear, describe
from reportgen.model.clocks.offsets import likely_offsets, likely_rates
from reportgen.model.clocks.order import Events, Order
from reportgen.model.clocks.retime import retimed
from reportgen.model.columns import Array, follow
from reportgen.model.run import Run
from reportgen.model.schema import NONE, Level, TrackKind

_FEWEST_INSTANCES, _FEWEST_FOR_DRIFT = 3, 8
# A correction must bring the ends this many times closer, or they were not apart by a clock.
_CLOSER = 4
# The share of calls that may still end before a partner begins.
_STILL_EARLY = 0.1
# On one clock, members end closer together than this even if some must wait for a core.
_SCHEDULING_NS = 10_000_000


def _order(calls: Calls, rows: Array, instance: Array, clock: Array) -> Order:
    before, after = (Events(instance, clock, times[rows]) for times in (calls.start, calls.end))
    return Order(before, after, np.ones(int(instance.max()) + 1, bool))


def _is_broken(order: Order) -> bool:
    return bool((order.too_early() > SLACK_NS).mean() > _STILL_EARLY)


def _apart(order: Order) -> float:
    """The usual distance of a clock's ends from their instance's first, for the worst clock."""
    ends = order.after
    first = np.full(len(order.together), np.iinfo(np.int64).max)
    np.minimum.at(first, ends.group, ends.time)
    distance = ends.time - first[ends.group]
    ranked = np.lexsort((distance, ends.process))
    _, begins, counts = np.unique(ends.process[ranked], return_index=True, return_counts=True)
    return float(distance[ranked[begins + counts // 2]].max())


def _are_told_apart(calls: Calls, rows: Array) -> bool:
    """Whether more than a kernel's name says that these calls belong together."""
    kinds = (calls.kinds[kind] for kind in np.unique(calls.kind[rows]))
    return all(kind.group or kind.bytes is not None for kind in kinds)


def _clock_owners(run: Run, calls: Calls, rows: Array, instance: Array) -> Array | None:
    """For each track, the first process that reads the same clock. None if the pairs are wrong."""
    own, host = np.arange(len(run["tracks"])), run.ancestor(TrackKind.HOST)
    processes = np.flatnonzero(run.tracks_of(TrackKind.PROCESS) & (host != NONE))
    _, firsts, inverse = np.unique(host[processes], return_index=True, return_inverse=True)
    shared = own.copy()
    shared[processes] = processes[firsts][inverse]
    clock = shared[calls.process[rows]]
    on_host = np.unique(instance * len(own) + clock, return_inverse=True)[1]
    within_hosts = _order(calls, rows, on_host, calls.process[rows])
    if not _is_broken(within_hosts) and _apart(within_hosts) < _SCHEDULING_NS:
        return shared
    # Either hosts share a name, or calls that only look alike belong to different groups.
    return own if _are_told_apart(calls, rows) else None


def _best_clock(order: Order, count: int) -> Linear:
    """Constant offsets keep every duration exact, so a drift must fit far better."""
    involved = np.unique(order.after.process)

    def with_offsets(rates: Array) -> Linear:
        offsets = likely_offsets(order.on(Linear(np.zeros(count, np.int64), rates)), count)
        # The clocks that most agree on stay as they are, and else the first one.
        middle = np.sort(offsets[involved])[len(involved) // 2] if len(involved) > 2 else 0
        offsets[involved] -= middle
        return Linear(offsets, rates)

    constant = with_offsets(np.zeros(count))
    left = _apart(order.on(constant))
    if left <= SLACK_NS or len(order.together) < _FEWEST_FOR_DRIFT:
        return constant
    drifting = with_offsets(likely_rates(order, count))
    return drifting if _CLOSER * _apart(order.on(drifting)) < left else constant


def align_by_collectives(run: Run) -> Run:
    """The run as it is, unless the ends of its collectives are apart in the way of a clock."""
    calls = library_calls(run)
    channels = matched_calls(calls, trusts_clocks=False)
    firsts = np.cumsum([0, *(one.shape[1] for one in channels)])
    if firsts[-1] < _FEWEST_INSTANCES or (calls.process == NONE).any():
        return run
    rows = np.concatenate([one.ravel() for one in channels])
    instance = np.concatenate(
        [firsts[number] + np.indices(one.shape)[1].ravel() for number, one in enumerate(channels)]
    )
    if (owner := _clock_owners(run, calls, rows, instance)) is None:
        return run
    order = _order(calls, rows, instance, owner[calls.process[rows]])
    if len(np.unique(order.after.process)) < 2 or (apart := _apart(order)) <= SLACK_NS:
        return run
    clock = _best_clock(order, len(owner))
    corrected = order.on(clock)
    is_needed = _is_broken(order) and _are_told_apart(calls, rows)
    if _is_broken(corrected) or not (is_needed or _CLOSER * _apart(corrected) < apart):
        return run
    message = describe(run, order, corrected, bool(clock.rates.any()), "the ends of collectives")
    run = retimed(run, clock, follow(run.ancestor(TrackKind.PROCESS), owner))
    return run.with_diagnostic(Level.INFO, SOURCE, message, int(firsts[-1]))
