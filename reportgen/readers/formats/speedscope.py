"""speedscope's JSON: sampled stacks, or events that open and close frames."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, TypeGuard

from reportgen.model.builder import Memo, RunBuilder
from reportgen.model.runtimes import pseudo_frames
from reportgen.model.runtimes.pseudo_frames import Owners, TrackName
from reportgen.model.schema import NONE, FactGroup, Level, TrackKind
from reportgen.model.symbols import demangle, module_label
from reportgen.readers.common.json_document import as_dict, as_list, dicts_in, read_json_object
from reportgen.readers.common.weights import store_weights, stored_unit
from reportgen.readers.source import Source

_PY_SPY_THREAD = re.compile(r'(?:Process (\d+) )?Thread (\w+) "(.*)"')
_UNKNOWN = re.compile(r"0x[0-9a-f]+|\[unknown\]|\?!\?")
_MAX_NS = 2**61
_MAX_HEADINGS = 8


def read(source: Source, builder: RunBuilder) -> None:
    document = read_json_object(source, builder)
    frames = as_dict(document.get("shared")).get("frames")
    if not isinstance(frames, list):
        raise source.error("has no list of frames under `shared`")
    reader = _SpeedscopeReader(frames, str(document.get("exporter") or ""), builder)
    for number, profile in enumerate(dicts_in(document.get("profiles"))):
        reader.add(number, profile)
    reader.finish()


def _is_amount(value: object, scale: float) -> TypeGuard[float]:
    return isinstance(value, int | float) and abs(value) < _MAX_NS / scale


class _SpeedscopeReader:
    def __init__(self, frames: list[Any], exporter: str, builder: RunBuilder) -> None:
        self._entries, self._builder, self._exporter = frames, builder, exporter
        # By index, the entries that are no functions.
        self._processes: dict[object, TrackName] = {}
        self._threads: dict[object, TrackName] = {}
        self._pseudo_frames: set[object] = set()
        self._find_pseudo_frames()
        self._tracks = Memo(self._track)
        self._frames = Memo(self._frame)
        self._stacks = Memo(self._stack)
        self._weights: dict[tuple[int, int, int], float] = defaultdict(float)
        self._calls: dict[tuple[int, int, int], float] = defaultdict(float)
        # Track, start, duration, frame and whether it never closed.
        self._spans: list[list[Any]] = []

    def _find_pseudo_frames(self) -> None:
        groups = []
        for index, entry in enumerate(map(as_dict, self._entries)):
            name = str(entry.get("name") or "")
            if pseudo_frames.is_marker(name):
                self._pseudo_frames.add(index)
            elif entry.get("file"):
                continue
            elif process := pseudo_frames.parse_process(name):
                self._processes[index] = process
            elif thread := pseudo_frames.parse_thread(name):
                self._threads[index] = thread
            elif pseudo_frames.is_group(name):
                groups.append(index)
        self._pseudo_frames.update(
            self._processes, self._threads, groups if self._processes else ()
        )

    def _owners(self, indexes: Iterable[object]) -> Owners:
        """Those that these frames name. A subprocess comes after its parents."""
        process = thread = None
        for index in filter(self._pseudo_frames.__contains__, indexes):
            process, thread = self._processes.get(index, process), self._threads.get(index, thread)
        return process, thread

    def _track(self, key: tuple[Owners, Owners]) -> int:
        """From what a stack's frames name, or else its profile."""
        (process, thread), (stated_process, stated_thread) = key
        pid, command = process or stated_process or (None, "")
        tid, name = thread or stated_thread or (None, "")
        parent = self._builder.track(TrackKind.PROCESS, pid, command)
        return self._builder.track(TrackKind.THREAD, tid, name, parent)

    def _frame(self, key: tuple[object, bool]) -> int:
        """A sampled frame's line is the one that ran, and an evented one's the function's first."""
        index, is_sampled = key
        builder = self._builder
        if not (type(index) is int and 0 <= index < len(self._entries)):
            builder.repaired("Frames that the file does not define are shown as unknown.")
            return builder.frame(builder.function("[unknown]", unresolved=True))
        entry = as_dict(self._entries[index])
        name, file = demangle(str(entry.get("name") or "[unnamed]")), str(entry.get("file") or "")
        line = entry.get("line")
        line = line if type(line) is int and 0 < line < 2**31 else None
        first, unresolved = None if is_sampled else line, bool(_UNKNOWN.fullmatch(name))
        function = builder.function(name, module_label(file), file, first, unresolved=unresolved)
        return builder.frame(function, file or None, line if is_sampled else None)

    def _stack(self, indexes: tuple[object, ...]) -> tuple[Owners, int]:
        builder, hidden = self._builder, self._pseudo_frames
        frames = [self._frames[index, True] for index in indexes if index not in hidden]
        stack = builder.stack(frames or [builder.frame(builder.function("[no stack]"))])
        return self._owners(indexes), stack

    def add(self, number: int, profile: dict[str, Any]) -> None:
        name = str(profile.get("name") or "")
        stated: Owners = None, pseudo_frames.parse_thread(name) or TrackName(str(number + 1), name)
        if match := _PY_SPY_THREAD.fullmatch(name):
            stated = TrackName(match[1], "") if match[1] else None, TrackName(match[2], match[3])
        unit, scale = stored_unit(str(profile.get("unit")))
        if profile.get("type") == "sampled":
            self._add_samples(stated, profile, unit, scale)
        elif profile.get("type") != "evented":
            self._builder.repaired("Profiles that are neither sampled nor evented were skipped.")
        elif unit == "ns" and not self._exporter.startswith("pyinstrument"):
            self._add_spans(self._track_of_events(stated, profile), profile, scale)
        else:
            self._add_paths(self._track_of_events(stated, profile), profile, unit, scale)

    def _track_of_events(self, stated: Owners, profile: dict[str, Any]) -> int:
        """Frames that name a process open first."""
        firsts = (
            one.get("frame") for one in dicts_in(as_list(profile.get("events"))[:_MAX_HEADINGS])
        )
        process, _ = self._owners(index for index in firsts if type(index) is int)
        return self._tracks[(process, None), stated]

    def _add_samples(
        self, stated: Owners, profile: dict[str, Any], unit: str, scale: float
    ) -> None:
        builder = self._builder
        samples, weights = as_list(profile.get("samples")), as_list(profile.get("weights"))
        count = builder.metric("samples", "count", sampled=True)
        # The file does not say whether its time is that of the CPU.
        name = {"ns": "sampled time", "bytes": "bytes"}.get(unit, "weight")
        weighted = unit != "count" or any(weight != 1 for weight in weights)
        metric = builder.metric(name, unit, sampled=unit != "ns") if weighted else None
        skipped = abs(len(samples) - len(weights))
        for indexes, weight in zip(samples, weights, strict=False):
            is_stack = isinstance(indexes, list) and {*map(type, indexes)} <= {int}
            if not (is_stack and _is_amount(weight, scale) and weight >= 0):
                skipped += 1
                continue
            owners, stack = self._stacks[tuple(indexes)]
            track = self._tracks[owners, stated]
            self._weights[track, stack, count] += 1
            if metric is not None:
                self._weights[track, stack, metric] += weight * scale
        builder.skipped("Samples without a stack or a weight were skipped.", skipped, len(samples))

    def _steps(self, profile: dict[str, Any], scale: float) -> Iterator[tuple[float, int, bool]]:
        """Well nested: a time, the frame that opens or NONE, and whether a closing is made up."""
        listed = as_list(profile.get("events"))
        events = [
            (one["at"] * scale, one["type"] == "O", one["frame"])
            for one in dicts_in(listed)
            if _is_amount(one.get("at"), scale)
            and one.get("type") in ("O", "C")
            and type(one.get("frame")) is int
        ]
        events.sort(key=lambda event: event[0])
        skipped = len(listed) - len(events)
        events = [event for event in events if event[2] not in self._pseudo_frames]
        open_frames: list[int] = []
        times_open: dict[int, int] = defaultdict(int)
        for time, opens, index in events:
            if opens:
                open_frames.append(index)
                times_open[index] += 1
                yield time, self._frames[index, False], False
                continue
            skipped += not times_open[index]
            closed = None
            while times_open[index] and closed != index:
                times_open[closed := open_frames.pop()] -= 1
                yield time, NONE, False
        self._builder.repaired("Events that are malformed or close nothing were skipped.", skipped)
        self._builder.repaired("Frames that never close end with their profile.", len(open_frames))
        end = profile.get("endValue")
        for _ in open_frames:
            yield max(events[-1][0], end * scale if _is_amount(end, scale) else 0), NONE, True

    def _add_spans(self, track: int, profile: dict[str, Any], scale: float) -> None:
        open_spans = []
        for time, frame, is_guess in self._steps(profile, scale):
            if frame != NONE:
                self._spans.append([track, round(time), 0, frame, False])
                open_spans.append(self._spans[-1])
            else:
                span = open_spans.pop()
                span[2], span[4] = round(time) - span[1], is_guess

    def _add_paths(self, track: int, profile: dict[str, Any], unit: str, scale: float) -> None:
        """For events whose order is no timeline."""
        builder = self._builder
        name = {"ns": "time", "bytes": "bytes"}.get(unit, "weight")
        metric = builder.metric(name, unit, sampled=False)
        stacks, last = [NONE], 0.0
        for time, frame, _ in self._steps(profile, scale):
            if len(stacks) > 1:
                self._weights[track, stacks[-1], metric] += time - last
            last = time
            if frame == NONE:
                stacks.pop()
            else:
                stacks.append(builder.stack([frame], stacks[-1]))
                self._calls[track, stacks[-1], metric] += 1
        if unit == "ns":
            if _is_amount(profile.get("endValue"), scale):
                length = round(profile["endValue"] * scale)
                builder.stated_elapsed_ns = max(builder.stated_elapsed_ns or 0, length) or None
            message = (
                "pyinstrument samples, and merges equal call paths. So there is no timeline, and "
                "calls count the paths to a function, not its real calls."
            )
            builder.note(Level.INFO, message)

    def finish(self) -> None:
        builder = self._builder
        if self._exporter:
            builder.fact(FactGroup.SESSION, "Producer", self._exporter)
        if "TraceEvent" in self._exporter and self._spans:
            message = (
                "dotnet-trace samples, and joins equal stacks into spans. So calls count such "
                "stretches, not real calls, and time in native code is that of the calling method."
            )
            builder.note(Level.INFO, message)
        store_weights(builder, self._weights, self._calls)
        if self._spans:
            track, start, duration, frame, unfinished = zip(*self._spans, strict=True)
            builder.extent = (min(start), max(span[1] + span[2] for span in self._spans))
            builder.set_spans(
                track=track, start=start, duration=duration, frame=frame, unfinished=unfinished
            )
