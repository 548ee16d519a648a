"""From the launch to the last process's end."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from signal import Signals

from reportgen.readers.recording.manifest import Ending
from reportgen.record.job import Job
from reportgen.record.machine import Launch
from reportgen.record.processes import STAT, ProcessTree
from reportgen.record.settings import KEY
from reportgen.record.tools import Tool
from reportgen.record.triggers import INTERRUPT, Triggers
from reportgen.record.usage import PATTERNS, Usage

_TICK_S = 0.05
_SHORTEST_INTERVAL_S, _LONGEST_INTERVAL_S = 0.1, 2.0
_READINGS = 300
# Reading /proc may take this share of the time.
_OWN_SHARE = 0.02
# After the request to end, the seconds before each further step. The last one is long because it
# hits the profiler, which may be writing.
_STEPS_S = (10, 5, 900)


class Watch:
    def __init__(
        self, job: Job, tool: Tool, triggers: Triggers, say: Callable[[str], None]
    ) -> None:
        self._job, self._tool, self._triggers, self._say = job, tool, triggers, say
        self._machine, self._settings = job.place.machine, job.settings
        ticks, page = (
            job.place.run("getconf", name)[1].strip() for name in ("CLK_TCK", "PAGESIZE")
        )
        self.usage = Usage(
            int(ticks) if ticks.isdecimal() else 100, int(page) if page.isdecimal() else 4096
        )
        self.ended: Ending | None = None
        self.start_ns = self.end_ns = 0
        self.collecting_since: float | None = None
        self.strays = 0
        self._is_released = not job.settings.start_on
        self._deadlines: list[float] = []
        self._echoed = [0, 0]

    def run(self, launch: Launch) -> int:
        """Returns the exit status of what was launched."""
        self.start_ns, self._launched = self._machine.now_ns(), time.monotonic()
        self._tree = ProcessTree(self._machine.start(launch), self._tool.processes)
        self.collecting_since = None if self._settings.starts_late else self._launched
        due = 0.0
        try:
            while (status := self._machine.poll()) is None:
                if time.monotonic() >= due:
                    due = self._measure()
                self._echo(launch)
                self._react(self._triggers.next(_TICK_S))
            self.end_ns = self._machine.now_ns()
            self._look()
            self.strays = len(self._tree.program)
        finally:
            self._machine.send(self._tree.alive, Signals.SIGTERM)
            self._machine.end_all()
            self._look()
            self._machine.send(self._tree.alive, Signals.SIGKILL)
        while self._echo(launch):
            pass
        return status

    def _look(self) -> None:
        self._tree.update(self._machine.read([STAT]))

    def _measure(self) -> float:
        """Returns when to do it again."""
        before, cost = time.monotonic(), time.process_time()
        files = self._machine.read(PATTERNS)
        self._tree.update(files)
        self.usage.add(self._machine.now_ns(), files, self._tree)
        limit = self._settings.size_limit
        if limit and self._machine.size(self._job.data) >= limit:
            self._end("size limit")
        interval = max(
            (before - self._launched) / _READINGS, (time.process_time() - cost) / _OWN_SHARE
        )
        return before + min(max(interval, _SHORTEST_INTERVAL_S), _LONGEST_INTERVAL_S)

    def _echo(self, launch: Launch) -> bool:
        """Shows the program's new output, if there is any."""
        before = sum(self._echoed)
        streams = ((launch.stdout, sys.stdout), (launch.stderr, sys.stderr))
        for number, (path, stream) in enumerate(() if self._settings.quiet else streams):
            text = self._machine.tail(path, self._echoed[number])
            self._echoed[number] += len(text)
            # A reader that has gone must not cost the recording.
            with suppress(OSError):
                stream.buffer.write(text)
                stream.flush()
        return sum(self._echoed) > before

    def _react(self, trigger: str | None) -> None:
        settings, now = self._settings, time.monotonic()
        if self.ended:
            if self._deadlines and (trigger == INTERRUPT or now >= self._deadlines[0]):
                self._insist()
        elif trigger == INTERRUPT:
            self._end("interrupted")
        elif trigger and trigger == settings.start_on and not self._is_released:
            self._is_released = True
        elif trigger and trigger == settings.stop_on:
            self._end("key" if trigger == KEY else "signal")
        elif self.collecting_since is None:
            if self._is_released and now >= self._launched + (settings.delay or 0):
                self._begin()
        elif settings.duration and now >= self.collecting_since + settings.duration:
            self._end("time up")

    def _begin(self) -> None:
        self._look()
        if self._tool.begin(self._job, self._tree):
            self.collecting_since = time.monotonic()
            self._say("Collecting.")

    def _end(self, why: Ending) -> None:
        if self.ended:
            return
        self.ended = why
        self._say(f"Stopping: {why}.")
        self._look()
        self._tool.end(self._job, self._tree)
        self._deadlines = [time.monotonic() + sum(_STEPS_S[: n + 1]) for n in range(len(_STEPS_S))]

    def _insist(self) -> None:
        del self._deadlines[0]
        self._look()
        tree = self._tree
        # Without /proc, only the whole group can be told.
        program = tree.program if tree.members else [-tree.root]
        if not self._deadlines:
            self._machine.send([-tree.root, *tree.alive], Signals.SIGKILL)
        else:
            self._machine.send(program, Signals.SIGTERM if self._deadlines[1:] else Signals.SIGKILL)
