"""Fills the model from the chunks of a flight recording."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np

from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array
from reportgen.model.profile import SAMPLES
from reportgen.model.schema import NS_PER_S, FactGroup, Level, TrackKind
from reportgen.model.schema.jvm import (
    HEAP_AFTER_COLLECTION,
    HEAP_COUNTER,
    HEAP_USED,
    LOAD_COUNTER,
    LOAD_SYSTEM,
    LOAD_USER,
)
from reportgen.model.symbols import module_label
from reportgen.readers.common.memory import MAX_BLOCK_BYTES
from reportgen.readers.formats.jfr import binary, printed
from reportgen.readers.formats.jfr.events import MAX_VALUE, Chunk, Events, Thread, take_events
from reportgen.readers.formats.jfr.names import StackResolver, class_label
from reportgen.readers.formats.jfr.stalls import WAIT_KINDS, Stalls
from reportgen.readers.source import Source
from reportgen.units import seconds, shorten

# The names that the JVM gives a recording, and the folder of its chunks.
_PID_IN_PATH = re.compile(r"hotspot-pid-(\d+)-|(?:\d+_){6}(\d+)/[\d_]+\.jfr$")
_VERSION = re.compile(r"\((\d[\w.+-]*)\)")
_TIMESPAN = re.compile(r"(\d{1,12}) ?(ns|us|ms|s)?")
_NS_PER_UNIT = {None: 1, "ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9}
_EXECUTION, _MONITOR = "jdk.ExecutionSample", "jdk.JavaMonitorEnter"
_TLAB_EVENTS = ("jdk.ObjectAllocationInNewTLAB", "jdk.ObjectAllocationOutsideTLAB")
_CPU_SERIES = {"jvmUser": LOAD_USER, "jvmSystem": LOAD_SYSTEM, "machineTotal": "Machine"}
_MAX_CPUS = 1 << 20
# async-profiler's events that count CPU time, and its intervals where the user gave none.
_CPU_CLOCKS = ("cpu", "itimer", "ctimer", "cpu-clock")
_CPU_INTERVAL_NS, _WALL_INTERVAL_NS = 10**7, 5 * 10**7
# Only its samples of wall-clock time have a state of their own.
_NO_STATE = "STATE_DEFAULT"


@dataclass
class _Jvm:
    process: int
    # By the name of an event, or "" for async-profiler's own, and by that of the setting.
    settings: dict[tuple[str, str], str] = field(default_factory=dict)
    seen: set[str] = field(default_factory=set)
    cpus: int | None = None
    max_heap_bytes: int | None = None
    # The Java ids of the threads whose next allocation sample covers recorded time alone.
    fresh_threads: set[int] = field(default_factory=set)

    def records(self, *types: str) -> bool:
        return any(t in self.seen or self.settings.get((t, "enabled")) == "true" for t in types)

    def timespan(self, type: str, name: str) -> int | None:
        """A setting in nanoseconds."""
        match = _TIMESPAN.fullmatch(self.settings.get((type, name), ""))
        return min(int(match[1]) * _NS_PER_UNIT[match[2]], MAX_VALUE) if match else None


def _last(events: dict[str, Events], type: str, name: str) -> Any:
    if type not in events:
        return None
    values = events[type][name]
    return values[-1].item() if isinstance(values, np.ndarray) else values.map()[-1]


def _thread_column(events: Events) -> Any:
    return events.get("sampledThread") or events["eventThread"]


def _without_recorder(events: Events, chunk: Chunk) -> Events:
    """What the recorder itself allocates or waits for is no part of the program."""
    is_own = events["eventThread"].map(lambda one: bool(one and one.name.startswith("JFR ")), bool)
    # It starts on the main thread.
    is_own |= events["stackTrace"].map(
        lambda one: (
            bool(one and one.frames)
            and chunk.frames[one.frames[-1]].class_name.startswith("jdk/jfr/internal/")
        ),
        bool,
    )
    return take_events(events, ~is_own)


class _Reader:
    def __init__(self, source: Source, builder: RunBuilder) -> None:
        self._builder = builder
        found = _PID_IN_PATH.search(source.path.as_posix())
        self._pid: str | None = found and (found[1] or found[2])
        self._jvms: dict[int, _Jvm] = {}
        self._stacks, self._stalls = StackResolver(builder), Stalls(builder)
        self._parts: dict[str, list[dict[str, Array]]] = {}
        self._times: list[int] = []

    def add_chunk(self, chunk: Chunk) -> None:
        events = chunk.events
        self._enter_jvm(chunk)
        self._stacks.enter(chunk)
        self._times += chunk.bounds
        for type, own in events.items():
            if type != "jdk.ActiveSetting":
                ends = own["startTime"] + own.get("duration", 0)
                # Without a header, nothing says that a wait began before the recording.
                self._times += [int((ends if chunk.bounds else own["startTime"]).min())]
                self._times += [int(ends.max())]
        self._add_samples(events)
        self._add_allocations(chunk)
        self._add_counters(events)
        for type in (one for one in WAIT_KINDS if one in events):
            own = _without_recorder(events[type], chunk)
            self._stalls.add_waits(type, own, **self._places(own))
        if collections := events.get("jdk.GarbageCollection"):
            self._stalls.add_collections(collections, self._jvm.process)
        if pauses := events.get("jdk.GCPhasePause"):
            self._stalls.add_pauses(pauses, self._jvm.process)
        if "jdk.DataLoss" in events:
            self._builder.incomplete(
                "The JVM dropped events that it could not write in time.",
                len(events["jdk.DataLoss"]["startTime"]),
            )

    def _enter_jvm(self, chunk: Chunk) -> None:
        """Files of several JVMs may have been joined. A chunk that names none is of the last."""
        builder, events, about = self._builder, chunk.events, "jdk.JVMInformation"
        self._pid = str(_last(events, about, "pid") or "") or self._pid
        # The main class or the jar. Further arguments may hold secrets.
        program = next(iter((_last(events, about, "javaArguments") or "").split()), "")
        process = builder.track(TrackKind.PROCESS, self._pid, shorten(module_label(program), 80))
        jvm = self._jvm = self._jvms.setdefault(process, _Jvm(process))
        if version := _VERSION.search(_last(events, about, "jvmVersion") or ""):
            builder.fact(FactGroup.SESSION, "Java version", version[1])
        if 0 < (cpus := _last(events, "jdk.CPUInformation", "hwThreads") or 0) < _MAX_CPUS:
            builder.fact(FactGroup.SESSION, "Logical CPUs", cpus)
            jvm.cpus = cpus
        if (
            0
            < (cpus := _last(events, "jdk.ContainerConfiguration", "effectiveCpuCount") or 0)
            < _MAX_CPUS
        ):
            jvm.cpus = cpus
        jvm.max_heap_bytes = (
            _last(events, "jdk.GCHeapConfiguration", "maxSize") or jvm.max_heap_bytes
        )
        jvm.seen.update(events)
        if own := events.get("jdk.ActiveSetting"):
            columns = own["id"].tolist(), own["name"].map(), own["value"].map()
            for id, name, value in zip(*columns, strict=True):
                is_general = name in ("event", "interval", "wall", "lock")
                jvm.settings["" if is_general else chunk.type_names.get(id, ""), name] = value or ""

    def _track(self, thread: Thread | None) -> int:
        # There may be millions of virtual threads.
        name, os_id, java_id, is_virtual = thread or Thread("", 0, 0, False)
        ident = "virtual threads" if is_virtual else os_id or java_id or None
        return self._builder.track(
            TrackKind.THREAD, ident, "" if is_virtual else name, self._jvm.process
        )

    def _places(self, events: Events) -> dict[str, Array]:
        track = _thread_column(events).map(self._track, np.int32)
        return {"track": track, "stack": self._stacks.resolve(events["stackTrace"])}

    def _add_rows(self, table: str, time: Array, **columns: Any) -> None:
        whole = {
            name: np.full(len(time), value, object if isinstance(value, str) else None)
            if np.isscalar(value)
            else value
            for name, value in columns.items()
        }
        self._parts.setdefault(table, []).append({"time": time, **whole})

    def _add_sample_rows(self, events: Events, name: str, unit: str, weight: Any) -> None:
        builder = self._builder
        if not len(events["startTime"]):
            return
        metric = builder.metric(name, unit, sampled=name != "wall")
        self._add_rows(
            "samples",
            events["startTime"],
            metric=metric,
            weight=weight * 1.0,
            **self._places(events),
        )
        builder.note(
            Level.WARNING,
            "Stacks that were cut at the recording's depth lack their outermost callers, whose "
            "totals are too low. Raise it with -XX:FlightRecorderOptions=stackdepth=1024.",
            events["stackTrace"].map(lambda stack: bool(stack and stack.is_truncated), bool).sum(),
        )

    def _add_samples(self, events: dict[str, Events]) -> None:
        """Of several kinds of samples, which count the same time, only the most telling."""
        jvm = self._jvm
        if "jdk.CPUTimeSample" in jvm.seen:
            if timed := events.get("jdk.CPUTimeSample"):
                self._add_sample_rows(timed, "cpu", "ns", timed["samplingPeriod"])
        elif ("", "event") in jvm.settings or ("", "wall") in jvm.settings:
            self._add_async_profiler_samples(events)
        else:
            if _EXECUTION in events:
                self._add_sample_rows(events[_EXECUTION], SAMPLES.name, "count", 1)
            if native := events.get("jdk.NativeMethodSample"):
                self._add_rows("native_samples", native["startTime"], **self._places(native))

    def _add_async_profiler_samples(self, events: dict[str, Events]) -> None:
        jvm, samples = self._jvm, events.get(_EXECUTION)
        event, interval = jvm.settings.get(("", "event")) or "wall", jvm.timespan("", "interval")
        batches = events.get("profiler.WallClockSample")
        if event == "wall":
            interval = jvm.timespan("", "wall") or interval or _WALL_INTERVAL_NS
            if samples:
                self._add_sample_rows(samples, "wall", "ns", interval)
            if batches:
                self._add_sample_rows(batches, "wall", "ns", batches["samples"] * float(interval))
            return
        left_out = len(batches["startTime"]) if batches else 0
        if samples and jvm.timespan("", "wall") is not None:
            is_own = samples["state"].map(lambda state: state in (_NO_STATE, None), bool)
            samples, left_out = take_events(samples, is_own), left_out + int((~is_own).sum())
        message = (
            "Wall-clock samples are left out, since the file has samples of another event too."
        )
        self._builder.note(Level.INFO, message, left_out)
        if samples and event in _CPU_CLOCKS:
            self._add_sample_rows(samples, "cpu", "ns", interval or _CPU_INTERVAL_NS)
        elif samples:
            self._add_sample_rows(samples, shorten(event, 80), "count", interval or 1)

    def _add_allocations(self, chunk: Chunk) -> None:
        """Both kinds of events estimate the same bytes. Those of buffers miss none."""
        events = chunk.events
        buffers = [
            _without_recorder(events[type], chunk) for type in _TLAB_EVENTS if type in events
        ]
        sized = [
            (one, np.maximum(one["allocationSize"], one.get("tlabSize", 0))) for one in buffers
        ]
        if starts := events.get("jdk.ThreadStart"):
            # The main thread's start is reported late, and without a parent.
            for thread, parent in zip(
                starts["thread"].map(), starts["parentThread"].map(), strict=True
            ):
                if isinstance(thread, Thread) and parent:
                    self._jvm.fresh_threads.add(thread.java_id)
        if not sized and (samples := events.get("jdk.ObjectAllocationSample")):
            samples = _without_recorder(
                take_events(samples, self._covers_recorded_time(samples)), chunk
            )
            sized = [(samples, samples["weight"])]
        for own, size in sized:
            columns = {"class": own["objectClass"].map(class_label), **self._places(own)}
            size = size.clip(max=MAX_BLOCK_BYTES)
            self._add_rows(
                "object_samples", own["startTime"], kind="heap", total_bytes=size, **columns
            )

    def _covers_recorded_time(self, samples: Events) -> Array:
        """A sample weighs all that its thread allocated since the last, or else since its start."""
        fresh = self._jvm.fresh_threads
        ids = samples["eventThread"].map(lambda one: one.java_id if one else 0, np.int64)
        is_virtual = samples["eventThread"].map(lambda one: bool(one and one.is_virtual), bool)
        order = np.argsort(samples["startTime"], kind="stable")
        firsts = order[np.unique(ids[order], return_index=True)[1]]
        keep = np.ones(len(ids), bool)
        keep[firsts] = [id in fresh for id in ids[firsts].tolist()] | is_virtual[firsts]
        fresh.update(ids[firsts].tolist())
        self._builder.note(
            Level.INFO,
            "The first allocation sample of each thread that was running already is left out: "
            "it stands for what the thread allocated before the recording.",
            (~keep).sum(),
        )
        return keep

    def _add_counters(self, events: dict[str, Events]) -> None:
        def add(own: Events, name: str, series: str, key: str, unit: str) -> None:
            columns = {"name": name, "series": series, "unit": unit, "value": own[key] * 1.0}
            track = self._jvm.process
            self._add_rows("counters", own["startTime"], track=track, cumulative=False, **columns)

        if heap := events.get("jdk.GCHeapSummary"):
            after = take_events(heap, heap["when"].map() == "After GC")
            add(heap, HEAP_COUNTER, HEAP_USED, "heapUsed", "bytes")
            add(after, HEAP_COUNTER, HEAP_AFTER_COLLECTION, "heapUsed", "bytes")
        if load := events.get("jdk.CPULoad"):
            # The first reading has nothing to be compared with, and says 0.
            load = take_events(load, load["machineTotal"] > 0)
            for key, series in _CPU_SERIES.items():
                add(load, LOAD_COUNTER, series, key, "share")

    def finish(self) -> None:
        builder = self._builder
        if not self._times:
            return
        builder.epoch_offset_ns, builder.extent = 0, (min(self._times), max(self._times))
        date = datetime.fromtimestamp(builder.extent[0] / NS_PER_S, UTC)
        builder.fact(FactGroup.SESSION, "Recorded", f"{date:%Y-%m-%d %H:%M:%S} UTC")
        for table, parts in self._parts.items():
            columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
            # Threads write their events in batches.
            order = np.argsort(columns["time"], kind="stable")
            builder.set_table(table, **{name: values[order] for name, values in columns.items()})
        self._stalls.store(builder.extent[0])
        builder.set_rows("virtual_machines", map(self._describe, self._jvms.values()))
        if any(len(part["time"]) for part in self._parts.get("object_samples", ())):
            builder.note(Level.INFO, "Allocated bytes are estimates from sampled allocations.")

    def _describe(self, jvm: _Jvm) -> tuple[Any, ...]:
        if jvm.records(_EXECUTION) and (period := jvm.timespan(_EXECUTION, "period")):
            every = f"every {seconds(period / NS_PER_S)}"
            self._builder.fact(FactGroup.LAUNCH, "Sampling of threads", every)
        threshold = jvm.timespan(_MONITOR, "threshold") or jvm.timespan("", "lock") or 0
        pauses = jvm.records("jdk.GarbageCollection", "jdk.GCPhasePause")
        locks = threshold if jvm.records(_MONITOR) else None
        return jvm.process, jvm.cpus, jvm.max_heap_bytes, pauses, locks


def read(source: Source, builder: RunBuilder) -> None:
    reader, layout = (
        _Reader(source, builder),
        binary if source.head[:4] == binary.MAGIC else printed,
    )
    for chunk in layout.read_chunks(source, builder):
        reader.add_chunk(chunk)
    reader.finish()
