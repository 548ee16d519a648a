"""A folder of TAU profiles as one run, with the bytes that its user events count."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np

from reportgen.errors import InputError
from reportgen.limits import LimitError
from reportgen.model.builder import RunBuilder
from reportgen.model.operations import Op
from reportgen.model.schema import FactGroup, Level, MeasureKind, TrackKind
from reportgen.model.thread_lifetimes import CUT_OFF
from reportgen.readers.common.aggregate_profiles import (
    TableAccumulator,
    companion_source,
    process_track,
    set_elapsed,
)
from reportgen.readers.companions import TAU_PROFILE
from reportgen.readers.formats.tau.call_paths import PathCost, PathQuality, Timers
from reportgen.readers.formats.tau.profile import (
    TauProfile,
    is_throttled,
    is_time,
    parse,
    path_of,
    split_name,
    timer_frame,
    timer_function,
)
from reportgen.readers.grouping import printable
from reportgen.readers.source import Source

_COLLECTIVES = {
    "broadcast": "bcast",
    "reduce": "reduce",
    "all-reduce": "allreduce",
    "reduce-scatter": "reduce_scatter",
    "scan": "scan",
    "gather": "gatherv?",
    "all-gather": "allgatherv?",
    "scatter": "scatterv?",
    "all-to-all": "alltoall[vw]?",
}
# Each event's measure, and the functions that can trigger it.
_EVENTS = {
    **{
        f"Message size for {event}": (MeasureKind.BYTES_SENT, f"MPI_{calls}")
        for event, calls in _COLLECTIVES.items()
    },
    "Message size sent to all nodes": (MeasureKind.BYTES_SENT, r"MPI_(?:I?[bsr]?send|Sendrecv\w*)"),
    "Message size received from all nodes": (MeasureKind.BYTES_RECEIVED, r"MPI_(?:I?|Send)recv\w*"),
    "MPI-IO Bytes Read": (MeasureKind.BYTES_READ, r"MPI_File_i?read\w*"),
    "MPI-IO Bytes Written": (MeasureKind.BYTES_WRITTEN, r"MPI_File_i?write\w*"),
    "Bytes Read": (MeasureKind.BYTES_READ, r"[pf]?readv?(?:64)?"),
    "Bytes Written": (MeasureKind.BYTES_WRITTEN, r"[pf]?writev?(?:64)?"),
}

IDLE = "[idle]"
_NS_PER_US = 1000
_NOT_WALL_CLOCK = ("CPU_TIME", "P_VIRTUAL_TIME", "TAUGPU_TIME")
_FACTS = {
    "Command Line": (FactGroup.LAUNCH, "Command"),
    "CWD": (FactGroup.LAUNCH, "Working directory"),
    "Local Time": (FactGroup.SESSION, "Recorded"),
    "CPU Type": (FactGroup.SESSION, "Processor"),
    "Memory Size": (FactGroup.SESSION, "Memory"),
    "OS Machine": (FactGroup.SESSION, "Architecture"),
    "OS Release": (FactGroup.SESSION, "Kernel"),
}
_SETTINGS = ("OMP_", "TAU_CALLPATH", "TAU_SAMPLING", "TAU_THROTTLE", "TAU_COMPENSATE")
_PATH_NOTES = {
    PathQuality.FLAT: (
        "TAU recorded no call paths, so the call tree shows functions directly below the root, or "
        "by estimate below an OpenMP region. Self, total and calls of functions are exact. Set "
        "TAU_CALLPATH=1 for call paths."
    ),
    PathQuality.ESTIMATED: (
        "TAU kept only the inner part of call paths, so their outer part is estimated. Self, total "
        "and calls of functions are exact. Set TAU_CALLPATH_DEPTH=100 for whole paths."
    ),
}

# Node, context and thread.
ThreadId = tuple[int, ...]
# By timer: its function, self, total and calls.
Totals = dict[str, tuple[int, float, float, float]]


def byte_measures(
    events: dict[str, float], costs: list[PathCost], builder: RunBuilder
) -> Iterator[tuple[int, MeasureKind, float]]:
    """Stack, kind and bytes."""
    for event, (kind, functions) in _EVENTS.items():
        # `event : a => b` is the part of an event that happened in timer b.
        within: dict[str, float] = {}
        for name, value in events.items():
            if name.startswith(f"{event} : "):
                timer = path_of(name.removeprefix(f"{event} : "))[-1]
                within[timer] = within.get(timer, 0) + value
        parts = [(value, [c for c in costs if c.timer == timer]) for timer, value in within.items()]
        if not parts and event in events:
            triggers = re.compile(functions, re.IGNORECASE).fullmatch
            parts = [(events[event], [c for c in costs if triggers(split_name(c.timer)[0])])]
        for value, places in parts:
            if value > 0 and (calls := sum(place.calls for place in places)):
                yield from ((place.stack, kind, value * place.calls / calls) for place in places)
                if len(places) > 1:
                    message = (
                        "TAU counts bytes by kind of operation. Where several calls or call paths "
                        "share a kind, their bytes are estimated from their numbers of calls."
                    )
                    builder.note(Level.INFO, message)


def _files_by_thread(source: Source) -> dict[ThreadId, list[Source]]:
    files: dict[ThreadId, dict[str, Source]] = {}
    for file in (source, *(companion_source(source, path) for path in source.companions)):
        named = TAU_PROFILE.fullmatch(file.path.name)
        place = tuple(map(int, named.groups())) if named else (0, 0, 0)
        # A file counts once, though its compressed copy lies beside it.
        files.setdefault(place, {}).setdefault(file.path.absolute().parent.name, file)
    return {place: list(files[place].values()) for place in sorted(files)}


def _calls_mpi(profile: TauProfile) -> bool:
    return any(path[-1].startswith(("MPI_Init", "shmem_init")) for path in profile.timers) or any(
        "MPI" in timer.groups.split("|") for timer in profile.timers.values()
    )


class _ProfileWriter:
    def __init__(self, builder: RunBuilder) -> None:
        self._builder = builder
        self._frame_of = cache(partial(timer_frame, builder))
        self._function_of = cache(partial(timer_function, builder))
        self._profile, self._totals = TableAccumulator("profile"), TableAccumulator("totals")
        self._measures: list[tuple[int, int, str, float]] = []
        self._qualities: set[PathQuality] = set()
        self._throttled: set[str] = set()
        self._wall_clock: str | None = None
        self._elapsed_ns = 0.0

    def _metric(self, name: str) -> tuple[int, int]:
        """The metric, and what turns the file's values into its unit."""
        if not is_time(name):
            return self._builder.metric(name, "count", sampled=False), 1
        if name.upper() not in _NOT_WALL_CLOCK:
            self._wall_clock = self._wall_clock or name
        label = "time" if name == self._wall_clock else name
        return self._builder.metric(label, "ns", sampled=False), _NS_PER_US

    def add_thread(self, track: int, profiles: list[TauProfile], *, is_worker: bool) -> None:
        for position, profile in enumerate(profiles):
            metric, scale = self._metric(profile.metric)
            timers = Timers(profile.timers, self._frame_of, self._builder)
            costs, quality = timers.costs()
            self._qualities.add(quality)
            self._throttled |= set(filter(is_throttled, timers.flat))
            if not position:
                found = byte_measures(profile.events, costs, self._builder)
                self._measures += [(track, *row) for row in found]
            totals = {
                name: (self._function_of(name, timer.groups), timer.own, timer.total, timer.calls)
                for name, timer in timers.flat.items()
            }
            if timers.root:
                root = timers.flat[timers.root]
                if profile.lacks_timers:
                    lost = max(root.total - sum(cost.own for cost in costs), 0)
                    costs.append(self._below_root(timers, CUT_OFF, Op.COMPUTE, lost, totals))
                if is_worker and any(_is_openmp(n, t.groups) for n, t in timers.flat.items()):
                    # Between parallel regions a worker runs none of the program's code.
                    costs = [replace(c, own=0) if c.timer == timers.root else c for c in costs]
                    totals[timers.root] = (totals[timers.root][0], 0, root.total, root.calls)
                    costs.append(self._below_root(timers, IDLE, Op.IDLE, root.own, totals))
            self._add_costs(track, metric, costs, scale)
            if totals:
                function, own, total, calls = map(np.array, zip(*totals.values(), strict=True))
                self._totals.add(track, function, metric, own * scale, total * scale, calls)
            if profile.metric == self._wall_clock:
                self._add_wall_clock(track, timers, costs)

    def _below_root(
        self, timers: Timers, name: str, op: Op, own: float, totals: Totals
    ) -> PathCost:
        builder = self._builder
        function = builder.function(name, op=op)
        totals[name] = (function, own, own, 0)
        stack = builder.stack([timers.frame(timers.root or ""), builder.frame(function)])
        return PathCost(stack, name, own, 0)

    def _add_costs(self, track: int, metric: int, costs: list[PathCost], scale: float) -> None:
        own, calls = np.array([(c.own, c.calls) for c in costs], float).reshape(-1, 2).T
        self._profile.add(track, [cost.stack for cost in costs], metric, own * scale, calls)

    def _add_wall_clock(self, track: int, timers: Timers, costs: list[PathCost]) -> None:
        root = timers.flat.get(timers.root or "")
        whole = root.total if root else sum(cost.own for cost in costs)
        self._elapsed_ns = max(self._elapsed_ns, whole * _NS_PER_US)
        if sampled := [replace(cost, calls=math.nan) for cost in timers.sampled()]:
            metric = self._builder.metric("sampled time", "ns", sampled=True)
            self._add_costs(track, metric, sampled, _NS_PER_US)

    def store(self) -> None:
        builder = self._builder
        self._profile.store(builder)
        builder.set_rows("measures", self._measures)
        set_elapsed(builder, self._elapsed_ns)
        for quality, message in _PATH_NOTES.items():
            builder.note(Level.INFO, message, quality in self._qualities)
        if self._qualities - {PathQuality.EXACT}:
            self._totals.store(builder)
        message = (
            "TAU stopped timing short, frequent functions. Their later calls are not counted, and "
            "their time is their callers'."
        )
        builder.note(Level.INFO, message, len(self._throttled))


def _is_openmp(timer: str, groups: str) -> bool:
    return "OPENMP" in groups.upper() or timer.startswith("OpenMP_")


def _parse_profiles(files: list[Source], builder: RunBuilder, *, alone: bool) -> list[TauProfile]:
    profiles = []
    for file in files:
        try:
            profiles.append(parse(file, builder))
        except InputError as error:
            if alone or isinstance(error, LimitError):
                raise
            builder.incomplete(
                f"{printable(file.path.name)} is empty or no TAU profile, and was left out."
            )
    return sorted(
        profiles, key=lambda profile: (profile.metric != "TIME", not is_time(profile.metric))
    )


def read(source: Source, builder: RunBuilder) -> None:
    files, reading = _files_by_thread(source), _ProfileWriter(builder)
    has_ranks = any(node > 0 for node, *_ in files)
    processes: dict[ThreadId, int] = {}
    for (node, context, thread), sources in files.items():
        if not (profiles := _parse_profiles(sources, builder, alone=not source.companions)):
            continue
        if not processes:
            has_ranks |= _calls_mpi(profiles[0])
            _add_facts(profiles[0].metadata(), builder)
        if (node, context) not in processes:
            host = profiles[0].metadata().get("Hostname", "")
            rank = node if has_ranks and node >= 0 and not context else None
            ident = f"{node}.{context}" if context else node
            processes[node, context] = process_track(builder, host, ident, rank)
        track = builder.track(TrackKind.THREAD, thread, parent=processes[node, context])
        reading.add_thread(track, profiles, is_worker=thread > 0)
    reading.store()
    if has_ranks:
        builder.world_size = size = max(0, *(node for node, *_ in files)) + 1
        missing = size - len({node for node, _ in processes if node >= 0})
        builder.incomplete("The profiles of some ranks are missing, so sums are partial.", missing)


def _add_facts(metadata: dict[str, str], builder: RunBuilder) -> None:
    builder.fact(FactGroup.SESSION, "Producer", f"TAU {metadata.get('TAU Version', '')}".strip())
    for key, value in metadata.items():
        if key in _FACTS and value:
            builder.fact(*_FACTS[key], value)
        elif key.startswith(_SETTINGS) and value:
            builder.fact(FactGroup.ENVIRONMENT, key, value)
