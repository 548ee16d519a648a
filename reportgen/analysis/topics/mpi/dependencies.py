"""Which MPI calls cannot return before which others have begun."""

from dataclasses import dataclass

import numpy as np

from reportgen.analysis.run_analysis import FINALIZE, INIT, RunAnalysis, cached_per_run
from reportgen.model.columns import Array, column, follow
from reportgen.model.messages import is_kind
from reportgen.model.nesting import span_at, span_bounds
from reportgen.model.run import Run
from reportgen.model.schema import NONE, Collective, MeasureKind, MessageKind
from reportgen.model.sync_points import (
    ALL_TO_ALL,
    ALL_TO_ONE,
    ONE_TO_ALL,
    calls_named,
    collective_parts,
    latest_row_per_group,
    surplus_of_sends,
)

WAIT_KINDS = (
    MeasureKind.LATE_SENDER,
    MeasureKind.LATE_RECEIVER,
    MeasureKind.WAIT_AT_BARRIER,
    MeasureKind.WAIT_AT_NXN,
    MeasureKind.LATE_BROADCAST,
    MeasureKind.EARLY_REDUCE,
)
# Waiting that is none of the six states, such as in MPI_Finalize. It still steers the path.
UNCLASSIFIED_WAIT = len(WAIT_KINDS)


@dataclass(frozen=True)
class Dependencies:
    """A gate opens when the last of its `opener` calls begins; each `waiter` call needs one."""

    opener: Array
    opener_gate: Array
    waiter: Array
    waiter_gate: Array
    # By waiter: a position in WAIT_KINDS or UNNAMED, and whether a partner went unrecorded.
    kind: Array
    inferred: Array
    # By gate: the opener that begins last.
    last: Array


class _DependencyBuilder:
    def __init__(self, run: Run) -> None:
        self.start, self.end = span_bounds(run["spans"])
        self._count = 0
        none = np.empty(0, np.int64)
        self._parts: list[tuple[Array, ...]] = [(*[none] * 5, np.empty(0, bool))]

    def add(
        self,
        kind: MeasureKind | None,
        openers: tuple[Array, Array],
        waiters: tuple[Array, Array],
        inferred: Array | bool = False,
    ) -> None:
        """Openers and waiters are spans, with gates that are numbered from 0 in each call."""
        (opener, opener_gate), (waiter, waiter_gate) = openers, waiters
        count = int(max(opener_gate.max(initial=NONE), waiter_gate.max(initial=NONE))) + 1
        opener, opener_gate = opener[opener != NONE], opener_gate[opener != NONE]
        known = (waiter != NONE) & (np.bincount(opener_gate, minlength=count) > 0)[waiter_gate]
        self._parts.append(
            (
                opener,
                opener_gate + self._count,
                waiter[known],
                waiter_gate[known] + self._count,
                np.full(known.sum(), WAIT_KINDS.index(kind) if kind else UNCLASSIFIED_WAIT),
                np.broadcast_to(inferred, len(known))[known],
            )
        )
        self._count += count

    def add_pairs(self, kind: MeasureKind, opener: Array, waiter: Array, *, inferred: bool) -> None:
        gate = np.arange(len(opener))
        self.add(kind, (opener, gate), (waiter, gate), inferred)

    def finish(self) -> Dependencies:
        opener, gate, waiter, needed, kind, inferred = map(
            np.concatenate, zip(*self._parts, strict=True)
        )
        last = follow(latest_row_per_group(gate, self.start[opener], self._count), opener)
        return Dependencies(opener, gate, waiter, needed, kind, inferred, last)


@cached_per_run
def dependencies(analysis: RunAnalysis) -> Dependencies:
    run = analysis.run
    gates = _DependencyBuilder(run)
    if len(run["messages"]):
        _add_messages(analysis, gates)
    if len(run["collectives"]):
        _add_collectives(run, gates)
    if len(run["messages"]) or len(run["collectives"]):
        for name in (INIT, FINALIZE):
            calls = np.flatnonzero(calls_named(run, name))
            everyone = (calls, np.zeros(len(calls), np.int64))
            gates.add(None, everyone, everyone)
    return gates.finish()


@cached_per_run
def track_ranks(analysis: RunAnalysis) -> Array:
    ranks: Array = analysis.tracks["rank"].to_numpy(np.int64, na_value=NONE)
    return ranks


def _completing_calls(run: Run, table: str) -> Array:
    """The call in which each operation may wait. One that only starts or tests it does not."""
    done = column(run[table], "done")
    return np.where(follow(done, calls_named(run, r"i\w+|test\w*|start\w*"), False), NONE, done)


def _add_messages(analysis: RunAnalysis, gates: _DependencyBuilder) -> None:
    run = analysis.run
    messages, track = run["messages"], column(run["spans"], "track")
    span, done = column(messages, "span"), _completing_calls(run, "messages")
    send, receive = analysis.matched_messages

    unrecorded = calls_named(run, r"irecv|sendrecv\w*")
    unrecorded[span[receive][span[receive] != NONE]] = False
    if unrecorded.any():
        # Receives that left no record took some of a channel's messages, so its order is lost.
        doubtful = np.isin(
            column(messages, "rank", NONE)[receive], track_ranks(analysis)[track[unrecorded]]
        )
        doubtful &= surplus_of_sends(messages)[receive] > 0
        send, receive = send[~doubtful], receive[~doubtful]

    gates.add_pairs(MeasureKind.LATE_SENDER, span[send], done[receive], inferred=False)
    gates.add_pairs(MeasureKind.LATE_RECEIVER, span[receive], done[send], inferred=False)

    lone = is_kind(messages, MessageKind.SEND) & (span != NONE)
    lone[send] = False
    blind = calls_named(run, r"wait\w*|m?recv|sendrecv\w*")
    known = np.concatenate([done[receive], done[send], column(run["collectives"], "done")])
    blind[known[known != NONE]] = False
    _infer_senders(analysis, gates, np.flatnonzero(lone), blind)
    _infer_probes(run, gates, span[send], span[receive])


def _infer_senders(
    analysis: RunAnalysis, gates: _DependencyBuilder, sends: Array, blind: Array
) -> None:
    """A message without a recorded receive is taken to be awaited by the call it was sent in."""
    if not len(sends) or not blind.any():
        return
    messages = analysis.run["messages"]
    span = column(messages, "span")[sends]
    thread = analysis.main_threads.reindex(column(messages, "peer", NONE)[sends], fill_value=NONE)
    # Just before the send, since a call that begins at the same instant has not waited for it.
    call = span_at(analysis.run["spans"], thread.to_numpy(), gates.start[span] - 1)
    found = follow(call, blind, False) & (gates.start[span] <= gates.end[call])
    gates.add_pairs(MeasureKind.LATE_SENDER, span[found], call[found], inferred=True)


def _infer_probes(run: Run, gates: _DependencyBuilder, sends: Array, receives: Array) -> None:
    """A blocking probe is taken to have waited for the next message that its thread receives."""
    probes = np.flatnonzero(calls_named(run, "m?probe"))
    if not len(probes):
        return
    order = np.argsort(receives)
    following = np.searchsorted(receives[order], probes)
    send, receive = (np.append(ends[order], NONE)[following] for ends in (sends, receives))
    track = column(run["spans"], "track")
    found = (follow(receive, track) == track[probes]) & (gates.start[send] <= gates.end[probes])
    gates.add_pairs(MeasureKind.LATE_SENDER, send[found], probes[found], inferred=True)


def _add_collectives(run: Run, gates: _DependencyBuilder) -> None:
    parts = collective_parts(run)
    span, done = column(run["collectives"], "span"), _completing_calls(run, "collectives")
    instance, root = parts.instance, parts.is_root
    # A member whose partners are all missing tells nothing.
    usable = (np.bincount(instance)[instance] > 1) | parts.is_complete

    def add(kind: MeasureKind | None, opens: Array, waits: Array, partial: Array) -> None:
        waits = waits & usable
        openers, waiters = (span[opens], instance[opens]), (done[waits], instance[waits])
        gates.add(kind, openers, waiters, partial[waits])

    partial = ~parts.is_complete
    barrier, all_to_all = parts.is_of(Collective.BARRIER), parts.is_of(*ALL_TO_ALL)
    add(MeasureKind.WAIT_AT_BARRIER, barrier, barrier, partial)
    add(MeasureKind.WAIT_AT_NXN, all_to_all, all_to_all, partial)
    spreads = parts.is_of(*ONE_TO_ALL)
    add(MeasureKind.LATE_BROADCAST, spreads & root, spreads, np.zeros(len(span), bool))

    collects = parts.is_of(*ALL_TO_ONE)
    givers = np.flatnonzero(collects & ~root & (span != NONE))
    earliest = latest_row_per_group(instance[givers], -gates.start[span[givers]], len(span))
    first = np.zeros(len(span), bool)
    first[givers[earliest[earliest != NONE]]] = True
    add(MeasureKind.EARLY_REDUCE, first, collects & root, partial)
    # The state ends with the first contribution, but the root stays until the last.
    others = parts.is_of(Collective.SCAN, Collective.OTHER)
    add(None, collects | others, (collects & root) | others, partial)
