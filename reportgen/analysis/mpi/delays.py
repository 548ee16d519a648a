"""Plays steps that open gates or wait at them, to learn how long each track waits."""

from typing import NamedTuple

import numpy as np

from reportgen.model.columns import Array, group_slices

# A round of numpy calls costs as much as this many single steps.
_STEPS_OF_A_ROUND = 64
_FREE_ROUNDS = 20


class _Steps(NamedTuple):
    # The track's useful time before the step.
    useful: Array
    gate: Array
    is_wait: Array


class _Play:
    def __init__(self, track: Array, steps: _Steps) -> None:
        self.steps = steps
        # By gate: how many have yet to open it, and when the last so far did.
        self.missing = np.bincount(steps.gate[~steps.is_wait])
        self.opens_at = np.zeros(len(self.missing), np.int64)
        # By track: its next step, its end, and its waiting so far.
        bounds = [(own.start, own.stop, 0) for _, own in group_slices(track)]
        self.next, self.stop, self.delay = np.array(bounds, np.int64).reshape(-1, 3).T.copy()

    def advance_together(self) -> None:
        """All tracks take a step at once, for as long as enough of them can."""
        useful, gate, is_wait = self.steps
        active, credit = np.arange(len(self.next)), _FREE_ROUNDS * _STEPS_OF_A_ROUND
        while len(active) >= _STEPS_OF_A_ROUND and credit > 0:
            step = self.next[active]
            key, work, waits, delay = gate[step], useful[step], is_wait[step], self.delay[active]
            opens = ~waits
            np.maximum.at(self.opens_at, key[opens], (work + delay)[opens])
            np.subtract.at(self.missing, key[opens], 1)
            passes = waits & (self.missing[key] == 0)
            self.delay[active] = np.maximum(delay, (self.opens_at[key] - work) * passes)
            self.next[active] = step = step + (moves := opens | passes)
            active = active[step < self.stop[active]]
            credit += int(np.count_nonzero(moves)) - _STEPS_OF_A_ROUND

    def finish_in_turn(self) -> bool:
        """False if the steps wait for each other in a circle."""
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


def total_delays(
    track: Array, useful: Array, gate: Array, is_wait: Array, tracks: int
) -> Array | None:
    """By track, for steps in the order of track and time. None if they wait in a circle."""
    play = _Play(track, _Steps(useful, gate, is_wait))
    play.advance_together()
    if not play.finish_in_turn():
        return None
    delays = np.zeros(tracks, np.int64)
    delays[track[play.stop - 1]] = play.delay
    return delays
