"""Correction of rank clocks that disagree, from MPI messages and collectives."""

from dataclasses import dataclass

import numpy as np

from reportgen.model.clocks.local_correction import locally_corrected_clock
from reportgen.model.clocks.offsets import (
    MAX_DRIFT,
    estimate_offsets,
    estimate_rates,
    solve_offsets,
)
from reportgen.model.clocks.order import CausalOrder, Clock, guaranteed_order
from reportgen.model.clocks.retime import apply_clock
from reportgen.model.columns import Array, column, follow
from reportgen.model.run import Run
from reportgen.model.schema import NONE, NS_PER_S, Level, TrackKind
from reportgen.model.sync_points import OWN_CLOCKS, latest_row_per_group
from reportgen.units import seconds

__all__ = ["SOURCE", "LinearClock", "correct_clocks", "describe_correction"]

SOURCE = "clocks"
# Exits from a barrier that lie further apart than this many times its length, and than a slice of
# the scheduler, were read from different clocks.
_MAX_BARRIER_LENGTHS, _SCHEDULER_SLICE_NS = 10, 5_000_000


@dataclass(frozen=True)
class LinearClock:
    offsets: Array
    rates: Array

    def __call__(self, process: Array, time: Array) -> Array:
        moved: Array = time + follow(process, self.offsets, 0)
        if self.rates.any():
            moved += np.rint(time * follow(process, self.rates, 0)).astype(np.int64)
        return moved


def correct_clocks(run: Run) -> Run:
    """The run with no message received before it is sent, and no barrier left too early."""
    process_of = run.ancestor(TrackKind.PROCESS)
    order = guaranteed_order(run, process_of)
    early, count = order.violations(), len(process_of)
    apart = _count_offset_clocks(run, order, count)
    if not early.any() and not apart:
        return run
    linear = _fit_linear_clock(order, count, are_apart=apart > 0)
    clock: Clock = linear
    steady = order.on(linear)
    if is_uneven := bool(steady.violations().any()):
        length = int(steady.after.time.max() - steady.before.time.min())
        local = locally_corrected_clock(steady, round(MAX_DRIFT * length))

        def linear_then_local(process: Array, time: Array) -> Array:
            return local(process, linear(process, time))

        clock = linear_then_local
    corrected = order.on(clock)
    remaining = corrected.violations()
    if not remaining.any() or np.count_nonzero(remaining) < np.count_nonzero(early):
        drifts = is_uneven or bool(linear.rates.any())
        message = describe_correction(run, order, corrected, drifts, "collectives and messages")
        run = apply_clock(run, clock, process_of)
        run = run.with_diagnostic(
            Level.INFO, SOURCE, message, int(np.count_nonzero(early)) or apart
        )
        early = remaining
    if early.any():
        message = (
            "Messages still arrive before they are sent, or ranks leave a collective before "
            f"their partners enter, by up to {seconds(early.max() / NS_PER_S)}. No correction of "
            "the clocks was found for these, so the wait states around them are unreliable."
        )
        run = run.with_diagnostic(Level.WARNING, SOURCE, message, int(np.count_nonzero(early)))
    return run


def _count_offset_clocks(run: Run, order: CausalOrder, count: int) -> int:
    """How many clocks are off although no order is broken, as where receives left no record."""
    facts = zip(*(run["facts"][name].to_pylist() for name in ("key", "value")), strict=True)
    if OWN_CLOCKS not in facts or not order.exits_together.any() or not len(order.after.time):
        return 0
    limit = max(_MAX_BARRIER_LENGTHS * _barrier_length(order), _SCHEDULER_SLICE_NS)
    return int((np.abs(estimate_offsets(order, count)) > limit).sum())


def _fit_linear_clock(order: CausalOrder, count: int, *, are_apart: bool) -> LinearClock:
    """Constant offsets if any suffice, since they keep every duration exact."""
    unmoved, steady = np.zeros(count, np.int64), np.zeros(count)
    involved = np.isin(np.arange(count), np.union1d(order.before.process, order.after.process))

    def centred(offsets: Array) -> Array:
        """The clocks that most processes agree on stay as they are."""
        return np.where(involved, offsets - np.sort(offsets[involved])[involved.sum() // 2], 0)

    def error(clock: LinearClock) -> float:
        return float(order.on(clock).violations().sum(dtype=float))

    # Ranks leave a barrier up to its own length apart, so it cannot refine a smaller error.
    is_slight = not are_apart and order.violations().max() < _barrier_length(order)
    likely = unmoved if is_slight else estimate_offsets(order, count)
    constant = LinearClock(centred(solve_offsets(order, likely)), steady)
    if not error(constant):
        return constant
    options = [LinearClock(unmoved, steady), LinearClock(centred(likely), steady), constant]
    if (rates := estimate_rates(order, count)).any():
        level = order.on(LinearClock(unmoved, rates))
        likely = estimate_offsets(level, count)
        options += [LinearClock(centred(o), rates) for o in (likely, solve_offsets(level, likely))]
    return min(options, key=error)


def _barrier_length(order: CausalOrder) -> float:
    """About how long the last to enter stays in a barrier, which needs no common clock."""
    enters, exits = (e.only(order.exits_together[e.group]) for e in (order.before, order.after))
    radix = int(max(enters.process.max(initial=0), exits.process.max(initial=0))) + 1
    keys = (events.group * radix + events.process for events in (enters, exits))
    _, entered, left = np.intersect1d(*keys, return_indices=True)
    stay = exits.time[left] - enters.time[entered]
    shortest = latest_row_per_group(exits.group[left], -stay, len(order.exits_together))
    return float(np.median(stay[shortest[shortest != NONE]])) if len(stay) else 0


def describe_correction(
    run: Run, order: CausalOrder, corrected: CausalOrder, drifts: bool, evidence: str
) -> str:
    process = np.append(order.before.process, order.after.process)
    moved = np.append(corrected.before.time, corrected.after.time)
    moved -= np.append(order.before.time, order.after.time)
    rank = column(run["tracks"], "rank", NONE)[process]
    lowest, highest = int(moved.argmin()), int(moved.argmax())
    size = seconds((moved[highest] - moved[lowest]) / NS_PER_S)
    if rank[lowest] != rank[highest] and NONE not in rank[[lowest, highest]]:
        size += f" (rank {rank[lowest]} ahead of rank {rank[highest]})"
    how = (
        "They also drift, so the correction varies over time and changes durations slightly."
        if drifts
        else "Each rank is shifted by a constant, so all durations are as recorded."
    )
    return f"Rank clocks disagreed by up to {size} and were corrected from {evidence}. {how}"
