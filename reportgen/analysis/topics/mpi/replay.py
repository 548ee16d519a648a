"""MPI replay: how long a run would take on an ideal network that costs nothing."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.mpi.dependencies import dependencies
from reportgen.analysis.topics.mpi.waits import (
    blocking_calls,
    has_traced_waits,
    is_blocking_dependency,
    mpi_spans,
    time_covered,
    track_extents,
)
from reportgen.model.columns import Array, column, follow, group_slices, order_with_rare_ties
from reportgen.model.nesting import span_bounds

# A round of numpy calls costs as much as this many single steps.
_STEPS_PER_ROUND = 64
_FREE_ROUNDS = 20

# Each step depends on the one before, so the replay is a loop that must stay short.
MAX_STEPS = 3_000_000
# With more of the ranks' time in calls whose partners are unknown, the result would be a guess.
_MAX_UNMATCHED = 0.02


class _ReplaySteps(NamedTuple):
    # The track's useful time before the step.
    useful: Array
    gate: Array
    is_wait: Array


class _Replay:
    def __init__(self, track: Array, steps: _ReplaySteps) -> None:
        self.steps = steps
        # By gate: how many have yet to open it, and when the last so far did.
        self.missing = np.bincount(steps.gate[~steps.is_wait])
        self.opens_at = np.zeros(len(self.missing), np.int64)
        # By track: its next step, its end, and its waiting so far.
        bounds = [(own.start, own.stop, 0) for _, own in group_slices(track)]
        self.next, self.stop, self.delay = np.array(bounds, np.int64).reshape(-1, 3).T.copy()

    def advance_vectorised(self) -> None:
        """Advance all tracks one step at a time in numpy, while enough of them can move."""
        useful, gate, is_wait = self.steps
        active, credit = np.arange(len(self.next)), _FREE_ROUNDS * _STEPS_PER_ROUND
        while len(active) >= _STEPS_PER_ROUND and credit > 0:
            step = self.next[active]
            key, work, waits, delay = gate[step], useful[step], is_wait[step], self.delay[active]
            opens = ~waits
            np.maximum.at(self.opens_at, key[opens], (work + delay)[opens])
            np.subtract.at(self.missing, key[opens], 1)
            passes = waits & (self.missing[key] == 0)
            self.delay[active] = np.maximum(delay, (self.opens_at[key] - work) * passes)
            self.next[active] = step = step + (moves := opens | passes)
            active = active[step < self.stop[active]]
            credit += int(np.count_nonzero(moves)) - _STEPS_PER_ROUND

    def finish_sequentially(self) -> bool:
        """Replay the remaining steps track by track. Return False on deadlock."""
        running = np.flatnonzero(self.next < self.stop).tolist()
        if not running:
            return True
        missing, opens_at = self.missing.tolist(), self.opens_at.tolist()
        nexts, stops, delays = self.next.tolist(), self.stop.tolist(), self.delay.data
        work, gates, waits = (values.data for values in self.steps)
        blocked: dict[int, list[int]] = {}
        while running:
            delay = delays[own := running.pop()]
            for step in range(nexts[own], stops[own]):
                key = gates[step]
                if not waits[step]:
                    if (time := work[step] + delay) > opens_at[key]:
                        opens_at[key] = time
                    missing[key] -= 1
                    if not missing[key] and key in blocked:
                        running += blocked.pop(key)
                elif missing[key]:
                    blocked.setdefault(key, []).append(own)
                    nexts[own] = step
                    break
                elif (wait := opens_at[key] - work[step]) > delay:
                    delay = wait
            delays[own] = delay
        return not blocked


def replay_delays(
    track: Array, useful: Array, gate: Array, is_wait: Array, tracks: int
) -> Array | None:
    """Return each track's waiting, for steps sorted by track and time. None on deadlock."""
    play = _Replay(track, _ReplaySteps(useful, gate, is_wait))
    play.advance_vectorised()
    if not play.finish_sequentially():
        return None
    delays = np.zeros(tracks, np.int64)
    delays[track[play.stop - 1]] = play.delay
    return delays


def ideal_time_ns(analysis: RunAnalysis, start_ns: int, end_ns: int) -> float | None:
    """The length of a window if MPI calls took no time beyond waiting for their partners."""
    if end_ns <= start_ns or not has_traced_waits(analysis) or analysis.main_threads.empty:
        return None
    spans, needs = analysis.run["spans"], dependencies(analysis)
    threads = analysis.main_threads.to_numpy()
    track, (start, end) = column(spans, "track"), span_bounds(spans)
    calls = blocking_calls(analysis)
    alone = calls["span"][~calls["matched"]]
    unmatched = (end[alone].clip(start_ns, end_ns) - start[alone].clip(start_ns, end_ns)).sum()
    if unmatched > _MAX_UNMATCHED * (end_ns - start_ns) * len(threads):
        return None

    waits = is_blocking_dependency(analysis) & (end[needs.waiter] > start_ns)
    waits &= start[needs.last[needs.waiter_gate]] <= end_ns
    is_needed = np.bincount(needs.waiter_gate[waits], minlength=len(needs.last)) > 0
    opens = is_needed[needs.opener_gate]
    span = np.append(needs.opener[opens], needs.waiter[waits])
    if len(span) > MAX_STEPS:
        return None
    gate = np.append(needs.opener_gate[opens], needs.waiter_gate[waits])
    is_wait = np.arange(len(span)) >= opens.sum()
    on, began, ended = track.take(span), start.take(span), end.take(span)
    time = np.where(is_wait, ended, began)
    # The sort is stable, so among equals those that open come first.
    order = order_with_rare_ties(on, time, began + ended)
    on, time, gate, is_wait = on[order], time[order], gate[order], is_wait[order]

    is_mpi = mpi_spans(analysis)
    outermost = np.flatnonzero(is_mpi & ~follow(column(spans, "parent"), is_mpi, False))
    columns = {"track": track, "start": start, "end": end}
    mpi = pd.DataFrame({name: one.take(outermost) for name, one in columns.items()}, copy=False)

    def useful_until(tracks: Array, times: Array) -> Array:
        times = np.clip(times, start_ns, end_ns)
        in_mpi = time_covered(mpi, tracks, start_ns, times)
        useful: Array = times - start_ns - in_mpi
        return useful

    delays = replay_delays(on, useful_until(on, time), gate, is_wait, len(analysis.tracks))
    if delays is None:
        return None
    finish = useful_until(threads, track_extents(analysis)[1][threads]) + delays[threads]
    return float(min(finish.max(), end_ns - start_ns))
