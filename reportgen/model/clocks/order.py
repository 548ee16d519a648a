"""What MPI guarantees about the order of events on different processes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from reportgen.model.columns import Array, column, follow
from reportgen.model.messages import match_messages
from reportgen.model.nesting import span_bounds
from reportgen.model.run import Run
from reportgen.model.schema import NONE, Collective
from reportgen.model.sync_points import (
    ALL_TO_ALL,
    ALL_TO_ONE,
    ONE_TO_ALL,
    calls_named,
    collective_parts,
    latest_row_per_group,
    surplus_of_sends,
)

# From the process tracks and times of events to their corrected times.
Clock = Callable[[Array, Array], Array]


@dataclass(frozen=True)
class ClockEvents:
    group: Array
    process: Array
    time: Array

    def only(self, rows: Array) -> ClockEvents:
        return ClockEvents(self.group[rows], self.process[rows], self.time[rows])


@dataclass(frozen=True)
class CausalOrder:
    """No event of `after` precedes an event of `before` in its group."""

    before: ClockEvents
    after: ClockEvents
    # By group: whether all its members leave at about the same time, as from a barrier.
    exits_together: Array

    def on(self, clock: Clock) -> CausalOrder:
        before, after = (
            replace(events, time=clock(events.process, events.time))
            for events in (self.before, self.after)
        )
        return CausalOrder(before, after, self.exits_together)

    def shifted(self, shifts: Array) -> CausalOrder:
        return self.on(lambda process, time: time + shifts[process])

    def causes(self) -> Array:
        """For each event of `after`, the latest of `before` in its group."""
        latest = latest_row_per_group(self.before.group, self.before.time, len(self.exits_together))
        causes: Array = latest[self.after.group]
        return causes

    def violations(self) -> Array:
        """By how much each event of `after` comes too early, or 0."""
        early: Array = np.maximum(self.before.time[self.causes()] - self.after.time, 0)
        return early


def guaranteed_order(run: Run, process_of: Array) -> CausalOrder:
    messages, collectives = run["messages"], run["collectives"]
    end, unfinished = span_bounds(run["spans"])[1], column(run["spans"], "unfinished", False)

    send, receive = match_messages(messages)
    # Where sends are missing, a receive may have been paired with a later one than its own.
    sure = surplus_of_sends(messages)[receive] >= 0
    sure &= (column(messages, "done") != NONE)[receive] | (column(messages, "span") == NONE)[
        receive
    ]
    send, receive = send[sure], receive[sure]

    parts, done = collective_parts(run), column(collectives, "done")
    # A member that gets no data from another need not wait for it.
    varying = calls_named(run, r"i?(?:\w+[vw]|reduce_scatter)")
    fixed = ~follow(column(collectives, "span"), varying, False)
    fixed &= (column(collectives, "sent", 1) > 0) | (column(collectives, "received", 1) > 0)
    everyone = parts.is_of(Collective.BARRIER) | (parts.is_of(*ALL_TO_ALL) & fixed)
    spreads, collects = parts.is_of(*ONE_TO_ALL) & fixed, parts.is_of(*ALL_TO_ONE) & fixed
    enters = everyone | collects | (spreads & parts.is_root)
    leaves = (everyone | spreads | (collects & parts.is_root)) & ~follow(done, unfinished, True)
    together = np.zeros(len(send) + len(done), bool)
    together[len(send) + parts.instance[everyone & (done == column(collectives, "span"))]] = True

    def events(ends: Array, members: Array, times: Array) -> ClockEvents:
        group = np.append(np.arange(len(ends)), len(ends) + parts.instance[members])
        track = np.append(column(messages, "track")[ends], column(collectives, "track")[members])
        time = np.append(column(messages, "time")[ends], times[members])
        process = follow(track, process_of)
        return ClockEvents(group, process, time).only(process != NONE)

    before = events(send, enters, column(collectives, "time"))
    after = events(receive, leaves, follow(done, end))
    has_cause = np.bincount(before.group, minlength=len(together)) > 0
    return CausalOrder(before, after.only(has_cause[after.group]), together)
