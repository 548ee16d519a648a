"""Local corrections, for clocks that no offset and rate can reconcile."""

import numpy as np

from reportgen.model.clocks.order import CausalOrder, Clock
from reportgen.model.columns import Array, group_slices

# After a shift a clock runs this much slower until it is back where it was.
_DECAY_RATE = 0.01
_MAX_ROUNDS = 500
_MAX_VISITS = 100_000_000
_MIN_ROUNDS = 10


def locally_corrected_clock(order: CausalOrder, greatest_ns: int) -> Clock:
    """Moves each event that comes too early forward, and with it those that follow closely.

    An event that needs more than `greatest_ns` is left: its partner is wrong, not its clock.
    """
    process = np.append(order.before.process, order.after.process)
    time = np.append(order.before.time, order.after.time)
    by_time = np.lexsort((time, process))
    is_new = np.append(True, (np.diff(time[by_time]) != 0) | (np.diff(process[by_time]) != 0))
    knot_of = np.empty(len(time), np.int64)
    knot_of[by_time] = np.cumsum(is_new) - 1
    knots, owners = time[by_time][is_new], dict(group_slices(process[by_time][is_new]))
    before, after = np.split(knot_of, [len(order.before.time)])
    faded = (knots * _DECAY_RATE).astype(np.int64)

    shift = best = np.zeros(len(knots), np.int64)
    min_early = len(after) + 1
    for _ in range(int(np.clip(_MAX_VISITS // len(time), _MIN_ROUNDS, _MAX_ROUNDS))):
        ready = np.full(len(order.exits_together), np.iinfo(np.int64).min)
        np.maximum.at(ready, order.before.group, order.before.time + shift[before])
        needed = ready[order.after.group] - order.after.time
        early = needed > shift[after]
        if early.sum() < min_early:
            min_early, best = int(early.sum()), shift
        if not (early := early & (needed <= greatest_ns)).any():
            break
        shift = shift.copy()
        np.maximum.at(shift, after[early], needed[early])
        for own in owners.values():
            shift[own] = np.maximum.accumulate(shift[own] + faded[own]) - faded[own]

    def clock(processes: Array, times: Array) -> Array:
        result, grouped = times.copy(), np.argsort(processes, kind="stable")
        for owner, part in group_slices(processes[grouped]):
            if (own := owners.get(owner)) and best[own].any():
                rows = grouped[part]
                result[rows] += np.rint(np.interp(times[rows], knots[own], best[own])).astype(int)
        return result

    return clock
