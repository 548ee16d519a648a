"""Stack samples in a trace: V8's profiles, and samples that refer to `stackFrames`."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from reportgen.model.builder import Interner, RunBuilder
from reportgen.model.columns import Array
from reportgen.model.numbers import as_whole_number
from reportgen.model.schema import Level
from reportgen.model.symbols import demangle, module_label
from reportgen.readers.common.javascript_samples import (
    NS_PER_US,
    CallTreeNode,
    NodeTree,
    SampleColumns,
    parse_hermes_location,
    store_samples,
    time_metric,
    time_to_next,
)
from reportgen.readers.common.json_document import as_dict, as_list, dicts_in
from reportgen.readers.formats.chrome.events import (
    MISSING,
    PidTid,
    TraceEvents,
    id_text,
    to_nanoseconds,
)
from reportgen.readers.formats.chrome.tracks import ChromeTracks
from reportgen.readers.formats.cpuprofile import Json, V8Profile, parse_profile

# A thread that is not sampled for this many usual pauses did not run.
_MAX_PAUSE = 10
_MAX_START_DELAY_US = 100_000


@dataclass
class _ChunkedProfile:
    """A profile that arrives in chunks. Their nodes and time deltas continue each other."""

    row: PidTid
    document: Json = field(default_factory=dict)

    def add(self, data: Json) -> None:
        profile = as_dict(data.get("cpuProfile"))
        samples, lines = as_list(profile.get("samples")), as_list(data.get("lines"))
        parts = {
            "nodes": as_list(profile.get("nodes")),
            "samples": samples,
            "timeDeltas": as_list(data.get("timeDeltas")),
            "lines": lines if len(lines) == len(samples) else [0] * len(samples),
        }
        for key, values in parts.items():
            self.document.setdefault(key, []).extend(values)


class TraceSamples:
    def __init__(self, events: TraceEvents, header: Json, builder: RunBuilder) -> None:
        """Takes the events that carry samples, which hides them from later steps."""
        self._events, self._header, self._builder = events, header, builder
        self._profiles: list[tuple[PidTid, V8Profile]] = []
        for row, document in [*self._streamed(), *self._embedded()]:
            if profile := parse_profile(document, builder):
                self._profiles.append((row, profile))
            elif document.get("samples"):
                builder.incomplete("CPU profiles whose samples are no numbers were skipped.")
        self._single = [*dicts_in(header.get("samples")), *self._sample_events()]
        if self._single and not events.duration[spans := events.having("X")].any():
            # Hermes gives each thread an empty span, without which viewers show no samples.
            events.time[spans] = MISSING

    def _named(self, phases: str, *names: str) -> Array:
        events = self._events
        event = events.having(*phases)
        is_named = np.array([kind.name in names for kind in events.kinds], bool)
        named: Array = event[is_named[events.kind[event]]]
        return named

    def _streamed(self) -> Iterator[tuple[PidTid, Json]]:
        """Chunks come from the sampler's thread; only `Profile` names the sampled one."""
        events, streams = self._events, list[_ChunkedProfile]()
        latest: dict[tuple[PidTid | str, int], _ChunkedProfile] = {}
        event = self._named("P", "Profile", "ProfileChunk")
        is_chunk = ~np.isin(event, self._named("P", "Profile"))
        order = np.lexsort((is_chunk, events.time[event]))
        for position, chunk in zip(event[order].tolist(), is_chunk[order].tolist(), strict=True):
            row, ident = events.rows[events.row[position]], int(events.ident[position])
            if not chunk:
                streams.append(_ChunkedProfile(row, {"startTime": self._start_us(position)}))
                latest[row, ident] = latest[row.pid, ident] = streams[-1]
            elif stream := latest.get((row, ident)) or latest.get((row.pid, ident)):
                stream.add(as_dict(events.args_of(position).get("data")))
            else:
                self._builder.incomplete(
                    "Chunks of a CPU profile whose start is lost were skipped."
                )
        events.time[event] = MISSING
        return ((stream.row, stream.document) for stream in streams)

    def _start_us(self, position: int) -> float:
        """A profile's `startTime`, unless that is on another clock than the trace."""
        written = int(self._events.time[position]) / NS_PER_US
        stated = as_whole_number(
            as_dict(self._events.args_of(position).get("data")).get("startTime")
        )
        return stated if stated and 0 <= written - stated < _MAX_START_DELAY_US else written

    def _embedded(self) -> Iterator[tuple[PidTid, Json]]:
        events = self._events
        for position in self._named("XIiP", "CpuProfile").tolist():
            if document := as_dict(as_dict(events.args_of(position).get("data")).get("cpuProfile")):
                events.time[position] = MISSING
                yield events.rows[events.row[position]], document

    def _sample_events(self) -> Iterator[Json]:
        """`P` events in the form of the top-level `samples`."""
        events = self._events
        event = events.having("P")
        for position in event.tolist():
            if fields := events.sample_fields.get(position):
                name = events.kinds[events.kind[position]].name
                yield fields | events.rows[events.row[position]]._asdict() | {"name": name}
            else:
                self._builder.note(Level.INFO, "Sample events without a stack were left out.")
        events.time[event] = MISSING

    def write(self, layout: ChromeTracks) -> tuple[int, int] | None:
        """Stores the samples, and returns the time that they cover."""
        parts = [*self._of_profiles(layout), *self._of_single_samples(layout)]
        if not (parts := [part for part in parts if len(part.time)]):
            return None
        store_samples(self._builder, parts)
        times = [time for _, profile in self._profiles for time in profile.extent]
        times += [int(time) for part in parts for time in part.time[[0, -1]]]
        return min(times), max(times)

    def _of_profiles(self, layout: ChromeTracks) -> Iterator[SampleColumns]:
        """Where two profilers sample a thread at once, the one that ran longer counts."""
        covered: dict[PidTid, list[Array]] = {}
        for row, profile in sorted(self._profiles, key=lambda one: -np.ptp(one[1].times)):
            kept = np.ones(len(profile.times), bool)
            for first, last in covered.setdefault(row, []):
                kept &= (profile.times < first) | (profile.times > last)
            covered[row].append(profile.times[[0, -1]])
            message = "Samples of a second profiler on the same thread were left out."
            self._builder.note(Level.INFO, message, (~kept).sum())
            if kept.any():
                yield profile.samples(layout.thread(row), self._builder, kept)

    def _of_single_samples(self, layout: ChromeTracks) -> Iterator[SampleColumns]:
        """A weight other than 1 is a count of the event that the sample is named after."""
        samples, builder = self._single, self._builder
        if not samples:
            return
        tree, ids = self._tree()
        times = to_nanoseconds([_as_scalar(sample.get("ts")) for sample in samples])
        untimed = (times == MISSING).sum()
        builder.skipped("Samples without a time were skipped.", untimed, len(times))
        weights = np.array(
            [as_whole_number(sample.get("weight")) or 1 for sample in samples], float
        )
        are_counts = bool((weights != 1).any())
        pids = {row.tid: row.pid for row in self._events.rows}
        groups: dict[tuple[PidTid, str], list[int]] = {}
        for index in np.argsort(times, kind="stable")[untimed:].tolist():
            sample, tid = samples[index], id_text(samples[index].get("tid"))
            row = PidTid(id_text(sample.get("pid", pids.get(tid))), tid)
            counted = str(sample.get("name") or "period") if are_counts else ""
            groups.setdefault((row, counted), []).append(index)
        for (row, counted), own in groups.items():
            if counted:
                metric, weight = builder.metric(counted, "count", sampled=True), weights[own]
            else:
                metric, weight = time_metric(builder), time_to_next(times[own], None)
                weight[weight > _MAX_PAUSE * np.median(weight)] = np.median(weight)
            no_lines = np.zeros(len(own), np.int32)
            yield tree.samples(layout.thread(row), metric, ids[own], times[own], weight, no_lines)

    def _tree(self) -> tuple[NodeTree, Array]:
        """The tree of `stackFrames` and of stacks that samples spell out, and each one's node."""
        numbers, nodes = Interner[object](), dict[int, CallTreeNode]()
        for key, frame in as_dict(self._header.get("stackFrames")).items():
            parent = numbers[id_text(as_dict(frame).get("parent"))]
            nodes[numbers[key]] = _frame_node(as_dict(frame), parent)
        ids = []
        for sample in self._single:
            node = numbers[id_text(sample.get("sf"))]
            for name in map(id_text, as_list(sample.get("stack")) if node not in nodes else ()):
                parent, node = node, numbers[node, name]
                nodes[node] = CallTreeNode(name, parent)
            ids.append(node)
        return NodeTree(nodes, self._builder), np.array(ids, np.int64)


def _as_scalar(value: object) -> int | float | str | None:
    return value if isinstance(value, int | float | str) else None


def _frame_node(frame: Json, parent: int) -> CallTreeNode:
    name, module = id_text(frame.get("name")), module_label(id_text(frame.get("category")))
    if place := parse_hermes_location(name):
        first = as_whole_number(frame.get("funcLine"), 1, 2**31)
        return CallTreeNode(place[0], parent, place[1], first, line=place[2])
    if not name and (address := as_whole_number(frame.get("funcVirtAddr"))) is not None:
        name = f"(anonymous at {address})"
    return CallTreeNode(demangle(name), parent, module=module)
