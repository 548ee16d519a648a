"""The keys and signals that start, stop or interrupt a recording."""

import os
import select
import signal
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from reportgen.record.settings import KEY_TRIGGER, RecordSettings

INTERRUPT = "interrupt"
_INTERRUPTING = ("SIGINT", "SIGTERM", "SIGHUP")


class Triggers:
    def __init__(self, settings: RecordSettings) -> None:
        self._own = {settings.start_on, settings.stop_on}
        self._listens = KEY_TRIGGER in self._own
        self._seen = deque[str]()

    def _on_signal(self, number: int, _frame: object) -> None:
        name = signal.Signals(number).name
        self._seen.append(name if name in self._own else INTERRUPT)

    @contextmanager
    def installed(self) -> Iterator[None]:
        # Under nohup a hang-up is meant to pass.
        usual = [n for n in _INTERRUPTING if signal.getsignal(signal.Signals[n]) != signal.SIG_IGN]
        numbers = [
            signal.Signals[name] for name in {*usual, *self._own} if name and name != KEY_TRIGGER
        ]
        before = {number: signal.signal(number, self._on_signal) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    @property
    def is_interrupted(self) -> bool:
        """Whether an interruption has come, and was not yet taken by `next`."""
        return INTERRUPT in self._seen

    def next(self, wait: float) -> str | None:
        """Returns KEY_TRIGGER for Enter, a signal's name or INTERRUPT."""
        if self._seen:
            return self._seen.popleft()
        if not self._listens:
            time.sleep(wait)
        elif select.select([0], [], [], wait)[0]:
            typed = os.read(0, 1024)
            self._listens = bool(typed)
            self._seen += [KEY_TRIGGER] * typed.count(b"\n")
        return self._seen.popleft() if self._seen else None
