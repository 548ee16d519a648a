"""Enters and leaves that do not nest, rewritten so that they do.

Untied tasks cause this: one may be suspended inside a call, and go on later or on another thread.
EZTrace's OMPT module and a measurement that is switched off leave records out.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np

from reportgen.readers.formats.otf2.events import EventRows

TaskId = tuple[int, int, int] | None


class _CallRecord(NamedTuple):
    position: int
    time: int
    region: int
    opens: bool
    # The later part of a call, after its task was suspended.
    resumed: bool = False


class NestingRepairer:
    """Works on one location."""

    def __init__(self) -> None:
        self.unpaired = 0
        self._records: list[_CallRecord] = []
        self._stack: list[tuple[int, TaskId]] = []
        self._open = Counter[tuple[int, TaskId]]()
        self._task: TaskId = None
        self._suspended: dict[TaskId, list[int]] = {}
        # The last switch: how many records came before it, its position and its time.
        self._switch = (0, 0, 0)

    def rewrite(self, calls: EventRows, switches: EventRows) -> EventRows:
        def tuples(rows: EventRows, *names: str) -> list[tuple[int, ...]]:
            return list(zip(*(rows[n].tolist() for n in ("position", "time", *names)), strict=True))

        events = tuples(calls, "region", "opens")
        events += tuples(switches, "communicator", "creator", "generation")
        for position, time, *fields in sorted(events):
            if len(fields) == 3:
                # Generation 0 is the thread's own, implicit task.
                task = (fields[0], fields[1], fields[2]) if fields[2] else None
                self._switch_to(task, position, time)
            elif fields[1]:
                self._push(_CallRecord(position, time, fields[0], True))
            else:
                self._leave(fields[0], position, time)
        values = np.array(self._records, np.int64).reshape(-1, len(_CallRecord._fields)).T
        columns = dict(zip(_CallRecord._fields, values, strict=True))
        columns |= {name: columns[name].astype(bool) for name in ("opens", "resumed")}
        return EventRows(columns).having(location=calls["location"][0])

    def _push(self, record: _CallRecord) -> None:
        self._records.append(record)
        self._stack.append((record.region, self._task))
        self._open[self._stack[-1]] += 1

    def _pop(self, position: int, time: int) -> tuple[int, TaskId]:
        call = self._stack.pop()
        self._open[call] -= 1
        self._records.append(_CallRecord(position, time, call[0], False))
        return call

    def _switch_to(self, task: TaskId, position: int, time: int) -> None:
        # A task that is still on the stack goes on where it is; what began since then pauses.
        if task is None or any(owner == task for _, owner in self._stack):
            while self._stack and self._stack[-1][1] != task:
                region, owner = self._pop(position, time)
                self._suspended.setdefault(owner, []).append(region)
        self._task = task
        self._switch = (len(self._records), position, time)
        for region in reversed(self._suspended.pop(task, [])):
            self._push(_CallRecord(position, time, region, True, resumed=True))

    def _leave(self, region: int, position: int, time: int) -> None:
        if self._open[region, self._task]:
            while self._pop(position, time) != (region, self._task):
                self.unpaired += 1
        elif self._task and not (self._stack and self._stack[-1][1] == self._task):
            # The call began on another thread, and has run here since the switch.
            index, since_position, since = self._switch
            self._records.insert(
                index, _CallRecord(since_position, since, region, True, resumed=True)
            )
            self._records.append(_CallRecord(position, time, region, False))
        else:
            self.unpaired += 1
