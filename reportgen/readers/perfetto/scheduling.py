"""Which thread ran on which core, and who woke it."""

from array import array
from collections.abc import Callable

import numpy as np
import pandas as pd

from reportgen.model.columns import Array, group_slices
from reportgen.model.schema import NONE
from reportgen.readers.perfetto.recording import LATEST, Recording
from reportgen.readers.perfetto.schema import Message, text

_IDLE, _UNKNOWN = 0, -1


class Scheduling:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        # Four numbers each: time, core, the thread that starts or wakes, and the other thread.
        self._switches, self._wakings, self._delayed = array("q"), array("q"), array("q")

    def add_switch(self, switch: Message, time: int, core: int) -> None:
        self._switches.extend((time, core, switch.next, switch.previous))
        self._recording.thread_names[None, switch.next] = text(switch.next_name)
        self._recording.thread_names[None, switch.previous] = text(switch.previous_name)

    def add_wakeup(self, wakeup: Message, time: int, waker: int, *, is_delayed: bool) -> None:
        (self._delayed if is_delayed else self._wakings).extend((time, 0, wakeup.tid, waker))
        self._recording.thread_names.setdefault((None, wakeup.tid), text(wakeup.name))

    def add_compact(self, compact: Message, core: int, offset: int) -> None:
        """Columns of differences in time. The other thread is the one that ran on the core."""
        names = [text(name) for name in compact.names]
        for rows, kind in ((self._switches, "switch"), (self._wakings, "waking")):
            steps, tids, indices = (
                list(getattr(compact, f"{kind}_{part}")) for part in ("times", "tids", "names")
            )
            fits = min(steps, default=0) >= 0 and abs(offset) + sum(steps) < LATEST
            if len(steps) != len(tids) or not fits:
                self._recording.builder.repaired("Damaged scheduling records were skipped.")
                continue
            block = np.full((len(tids), 4), _UNKNOWN, np.int64)
            block[:, 0], block[:, 1], block[:, 2] = np.cumsum(steps) + offset, core, tids
            rows.frombytes(block.tobytes())
            for tid, index in dict(zip(tids, indices, strict=False)).items():
                if index < len(names):
                    self._recording.thread_names[None, tid] = names[index]

    def store(self, track_of: Callable[[int], int]) -> Array:
        """Returns the times of all that was stored."""
        time, core, started, stopped = _columns(self._switches)
        before = np.where(np.diff(core, prepend=NONE) == 0, np.roll(started, 1), _UNKNOWN)
        stopped = np.where(stopped == _UNKNOWN, before, stopped)
        # sched_wakeup repeats sched_waking, often from another core; only that knows the waker.
        wakings = self._wakings if len(self._wakings) >= len(self._delayed) / 2 else self._delayed
        woken_at, woken_on, woken, waker = _columns(wakings)
        cores = dict(group_slices(core))
        for number, part in group_slices(woken_on):
            if own := cores.get(number):
                running = np.append(stopped[own][0], started[own])
                found = running[np.searchsorted(time[own], woken_at[part], "right")]
                waker[part] = np.where(waker[part] == _UNKNOWN, found, waker[part])

        def tracks(tids: Array) -> Array:
            codes, distinct = pd.factorize(tids, sort=True)
            known = [track_of(tid) if tid > _IDLE else NONE for tid in distinct.tolist()]
            return np.array(known, np.int32)[codes]

        track = tracks(np.concatenate([stopped, started]))
        times, is_start = np.tile(time, 2), np.repeat([False, True], len(time))
        order = np.lexsort((is_start, times))
        order = order[track[order] != NONE]
        builder = self._recording.builder
        builder.set_table(
            "switches",
            track=track[order],
            time=times[order],
            core=np.tile(core, 2)[order].astype(np.int32),
            running=is_start[order],
        )
        order = np.argsort(woken_at, kind="stable")
        order = order[woken[order] > _IDLE]
        builder.set_table(
            "wakeups", track=tracks(woken[order]), time=woken_at[order], waker=tracks(waker[order])
        )
        return np.concatenate([time, woken_at])


def _columns(rows: "array[int]") -> Array:
    """By core and time."""
    table = np.frombuffer(rows, np.int64).reshape(-1, 4)
    return table[np.lexsort((table[:, 0], table[:, 1]))].T
