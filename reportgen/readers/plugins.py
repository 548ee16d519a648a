"""The readers of other packages, and the small interface through which they fill a run."""

import math
from collections.abc import Callable, Sequence
from operator import index
from typing import Literal

from reportgen.entry_points import Plugin
from reportgen.errors import InputError
from reportgen.model.builder import RunBuilder
from reportgen.model.schema import NS_PER_S, FactGroup, Level, TrackKind
from reportgen.readers.grouping import printable
from reportgen.readers.source import Source

Ident = str | int | None


class Recording:
    """What a file recorded. Threads and processes are told apart by any id."""

    def __init__(self, builder: RunBuilder) -> None:
        self._builder = builder
        self._spans: list[tuple[int, int, int, int]] = []
        self._values: dict[tuple[int, int, int], float] = {}

    def _track(self, process: Ident, thread: Ident, rank: int | None) -> int:
        ident = rank if process is None else process
        parent = self._builder.track(
            TrackKind.PROCESS, ident, rank=None if rank is None else index(rank)
        )
        return self._builder.track(TrackKind.THREAD, thread, parent=parent)

    def _frame(self, name: str, module: str) -> int:
        return self._builder.frame(
            self._builder.function(printable(str(name)), printable(str(module)))
        )

    def span(
        self,
        name: str,
        start_ns: int,
        duration_ns: int,
        *,
        module: str = "",
        process: Ident = None,
        thread: Ident = None,
        rank: int | None = None,
    ) -> None:
        """An interval on a thread. Spans may come in any order, and nest by their times."""
        if duration_ns < 0:
            raise ValueError(f"the span {name} ends before it starts")
        track, frame = self._track(process, thread, rank), self._frame(name, module)
        self._spans.append((track, index(start_ns), index(duration_ns), frame))

    def stack(
        self,
        functions: Sequence[str],
        value: float,
        *,
        metric: Literal["time", "samples"] = "time",
        process: Ident = None,
        thread: Ident = None,
        rank: int | None = None,
    ) -> None:
        """Add seconds or samples to the last function of a call path, which begins outermost."""
        if metric not in ("time", "samples"):
            raise ValueError(f"{metric!r} is no metric; choose from time, samples")
        if isinstance(functions, str) or not functions or not 0 <= value < math.inf:
            raise ValueError("a stack needs a list of functions, and a value of 0 or more")
        is_time = metric == "time"
        key = (
            self._track(process, thread, rank),
            self._builder.stack([self._frame(name, "") for name in functions]),
            self._builder.metric(metric, "ns" if is_time else "count", sampled=not is_time),
        )
        self._values[key] = self._values.get(key, 0) + (value * NS_PER_S if is_time else value)

    def fact(self, key: str, value: object) -> None:
        """Something about the run, for "Run information"."""
        self._builder.fact(FactGroup.SESSION, str(key), value)

    def note(self, message: str) -> None:
        """Count a guess or an omission."""
        self._builder.note(Level.INFO, str(message))

    def repaired(self, message: str) -> None:
        """Count damage in the input, which --strict refuses."""
        self._builder.repaired(str(message))

    def _finish(self) -> None:
        if self._values:
            rows = [(*key, value, None) for key, value in self._values.items()]
            self._builder.set_rows("profile", rows)
        if self._spans:
            track, start, duration, frame = map(list, zip(*self._spans, strict=True))
            self._builder.extent = min(start), max(at + length for _, at, length, _ in self._spans)
            self._builder.set_spans(track=track, start=start, duration=duration, frame=frame)


class Reader:
    """`recognises` should decide from `source.head`; `read` fills the recording."""

    def __init__(
        self, recognises: Callable[[Source], bool], read: Callable[[Source, Recording], None]
    ) -> None:
        self.recognises, self.read = recognises, read


def recognises(plugin: Plugin, reader: Reader, source: Source) -> bool:
    with plugin.catch_failures():
        return bool(reader.recognises(source))
    return False


def read(plugin: Plugin, reader: Reader, source: Source, builder: RunBuilder) -> None:
    try:
        reader.read(source, recording := Recording(builder))
        recording._finish()
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise source.error(plugin.failure(error)) from error
