"""Fills the model from a Gecko or a processed profile."""

import json
from collections.abc import Iterator
from math import isnan
from typing import Any

import numpy as np

from reportgen.model.builder import RunBuilder
from reportgen.model.numbers import as_whole_number
from reportgen.model.schema import FactGroup, Level, TrackKind
from reportgen.readers.common.json_document import as_dict, as_list, dicts_in, read_json_object
from reportgen.readers.common.text import replace_lone_surrogates
from reportgen.readers.formats.firefox.markers import ALLOCATIONS, Markers
from reportgen.readers.formats.firefox.samples import NS_PER_CPU_UNIT, Samples
from reportgen.readers.formats.firefox.stacks import (
    FrameMaker,
    StackTable,
    gecko_places,
    processed_places,
    strings_of,
)
from reportgen.readers.formats.firefox.symbols import AddressSpace, Symbols
from reportgen.readers.formats.firefox.tables import (
    MAX_MS,
    NS_PER_MS,
    Json,
    as_number,
    as_numbers,
    as_text,
    column_of,
    item_at,
    times_of,
    without_url_secrets,
)
from reportgen.readers.source import Source

_FACTS = {"product": "Product", "oscpu": "Operating system", "CPUName": "CPU"}
# By category: the unit, the factor that leads to it, and whether the sum of the readings only
# grows. Energy is stated in picowatt-hours.
_COUNTERS = {
    "Memory": ("bytes", 1.0, False),
    "Bandwidth": ("bytes", 1.0, True),
    "power": ("J", 3.6e-9, True),
}
_MAX_INTERVAL_MS = 3.6e6
# In milliseconds since 1970. Converters write 0 or the time since boot.
_MIN_DATE, _MAX_DATE = 1e12, 4e12


def read(source: Source, builder: RunBuilder) -> None:
    document = read_json_object(source, builder)
    # Recordings of the old developer tools wrap it.
    document = as_dict(document.get("profile")) or document
    if not isinstance(document.get("meta"), dict) or not isinstance(document.get("threads"), list):
        raise source.error("has no `meta` or no list of `threads`")
    reader = _Reader(document["meta"], Symbols(source, builder), builder)
    if "preprocessedProfileVersion" in document["meta"]:
        reader.add_processed(document)
    else:
        reader.add_gecko(document)
    reader.finish()


def _gecko_processes(root: Json, builder: RunBuilder) -> Iterator[Json]:
    """Each is a whole profile. The oldest files have them as text among the threads."""
    pending = [root]
    while pending:
        yield (profile := pending.pop())
        children = as_list(profile.get("processes"))
        children = children + [one for one in as_list(profile.get("threads")) if type(one) is str]
        for child in reversed(children):
            try:
                text = isinstance(child, str) and replace_lone_surrogates(child)
                pending.append(as_dict(json.loads(text) if text else child))
            except (ValueError, RecursionError):
                builder.incomplete("Processes whose profile is not valid JSON were skipped.")


def _ident(value: object, otherwise: str) -> str:
    return str(value) if type(value) in (int, str) else otherwise


class _Reader:
    def __init__(self, meta: Json, symbols: Symbols, builder: RunBuilder) -> None:
        self._meta, self._builder = meta, builder
        self._categories = [
            as_text(as_dict(c).get("name")) for c in as_list(meta.get("categories"))
        ]
        interval = as_number(meta.get("interval"), _MAX_INTERVAL_MS)
        self._interval_ms = interval if interval > 0 else 0
        self._cpu_unit = as_text(as_dict(meta.get("sampleUnits")).get("threadCPUDelta"))
        self._samples = Samples(builder, self._interval_ms * NS_PER_MS, self._cpu_unit)
        self._markers = Markers(builder)
        is_browser = bool(meta.get("toolkit") or meta.get("updateChannel"))
        self._frames = FrameMaker(builder, symbols, is_browser)
        self._readings: list[tuple[Any, ...]] = []

    def add_processed(self, profile: Json) -> None:
        shared, threads = as_dict(profile.get("shared")), dicts_in(profile.get("threads"))

        def stack_table(holder: Json) -> StackTable:
            strings = strings_of(holder) or strings_of(shared)
            libraries = as_list(holder.get("libs") or profile.get("libs"))
            places = processed_places(holder, strings, libraries, shared.get("sources"))
            return StackTable(holder, places, self._categories, self._frames, self._builder)

        common = stack_table(shared)
        for number, thread in enumerate(threads):
            stacks = stack_table(thread) if "stackTable" in thread else common
            track = self._thread_track(thread, "1", number)
            self._samples.add(thread.get("samples"), track, stacks, 0)
            strings = strings_of(thread) or strings_of(shared)
            self._markers.add(thread.get("markers"), track, strings, self._meta, 0)
            for key, metric in ALLOCATIONS.values():
                rows = column_of(thread.get(key), "stack")
                sizes = column_of(thread.get(key), "weight", len(rows))
                self._add_allocations(metric, track, stacks, list(zip(rows, sizes, strict=True)))
        for counter in dicts_in(profile.get("counters")):
            owner = item_at(threads, counter.get("mainThreadIndex")) or counter
            self._add_counter(counter, self._process_track(owner, "1"), 0)

    def add_gecko(self, root: Json) -> None:
        named_libraries: dict[str, Json] = {}
        for position, profile in enumerate(_gecko_processes(root, self._builder), 1):
            meta, threads = as_dict(profile.get("meta")), dicts_in(profile.get("threads"))
            # Each process counts from its own start.
            offset = as_number(meta.get("startTime")) - as_number(self._meta.get("startTime"))
            offset = offset if abs(offset) < MAX_MS else 0
            space = AddressSpace(profile.get("libs"), named_libraries)
            for number, thread in enumerate(threads):
                places = gecko_places(thread, space)
                stacks = StackTable(thread, places, self._categories, self._frames, self._builder)
                track = self._thread_track(thread, str(position), number)
                self._samples.add(thread.get("samples"), track, stacks, offset)
                self._markers.add(thread.get("markers"), track, strings_of(thread), meta, offset)
                self._add_allocation_markers(thread.get("markers"), track, stacks)
            for counter in dicts_in(profile.get("counters")):
                process = self._process_track(threads[0] if threads else {}, str(position))
                self._add_counter(counter, process, offset)

    def _process_track(self, thread: Json, otherwise: str) -> int:
        name = without_url_secrets(as_text(thread.get("processName")))
        return self._builder.track(TrackKind.PROCESS, _ident(thread.get("pid"), otherwise), name)

    def _thread_track(self, thread: Json, pid: str, number: int) -> int:
        name, process = as_text(thread.get("name")), self._process_track(thread, pid)
        tid = _ident(thread.get("tid"), f"#{number + 1}")
        return self._builder.track(TrackKind.THREAD, tid, without_url_secrets(name), process)

    def _add_allocation_markers(self, markers: object, track: int, stacks: StackTable) -> None:
        payloads = dicts_in(column_of(markers, "data"))
        for kind, (_, metric) in ALLOCATIONS.items():
            own = [data for data in payloads if data.get("type") == kind]
            tables = (as_dict(data.get("stack")).get("samples") for data in own)
            rows = (item_at(column_of(table, "stack"), 0) for table in tables)
            sizes = (data.get("size") for data in own)
            self._add_allocations(metric, track, stacks, list(zip(rows, sizes, strict=True)))

    def _add_allocations(
        self, metric: str, track: int, stacks: StackTable, rows: list[tuple[Any, Any]]
    ) -> None:
        """Each row has a stack and a size, which is negative for a release."""
        found = [(stacks.stack_at(row), size) for row, size in rows if as_number(size) > 0]
        kept = [(stacks.allocation_site(stack), size) for stack, size in found if stack]
        self._builder.repaired(
            "Allocations of unknown stacks were skipped.", len(found) - len(kept)
        )
        if kept:
            ids, sizes = map(list, zip(*kept, strict=True))
            self._samples.add_weights(metric, "bytes", track, ids, sizes)
            message = (
                "Allocations are a sample at a rate that the file does not state. Compare their "
                "shares; the program allocated more bytes than these."
            )
            self._builder.note(Level.INFO, message, len(kept))

    def _add_counter(self, counter: Json, process: int, offset_ms: float) -> None:
        """A reading is the change since the last one."""
        name, category = as_text(counter.get("name")) or "counter", as_text(counter.get("category"))
        unit, factor, grows = _COUNTERS.get(category, ("", 1.0, False))
        if name == "processCPU":
            if self._cpu_unit not in NS_PER_CPU_UNIT:
                return
            unit, factor, grows = "s", 1e-9, True
        groups = counter.get("sampleGroups") or counter.get("sample_groups") or counter
        for group in dicts_in(groups if isinstance(groups, list) else [groups]):
            changes = as_numbers(column_of(group.get("samples"), "count"))
            times = (times_of(group.get("samples"), len(changes)) + offset_ms) * NS_PER_MS
            kept = np.flatnonzero(~np.isnan(times + changes))
            kept = kept[np.argsort(times[kept], kind="stable")]
            message = "Readings of counters without a time or a value were skipped."
            self._builder.repaired(message, len(changes) - len(kept))
            values = np.cumsum(changes[kept]) * factor
            self._readings += [
                (process, round(time), name, "", value, unit, grows)
                for time, value in zip(times[kept].tolist(), values.tolist(), strict=True)
            ]

    def finish(self) -> None:
        builder, meta = self._builder, self._meta
        builder.set_rows("counters", self._readings)
        times = self._markers.store(self._samples.store()) + [row[1] for row in self._readings]
        if times:
            builder.extent = min(times), max(times)
            start = as_number(meta.get("startTime"), _MAX_DATE)
            if not isnan(start) and start > _MIN_DATE:
                builder.epoch_offset_ns = round(start * NS_PER_MS)
        for key, label in _FACTS.items():
            if value := as_text(meta.get(key)):
                builder.fact(FactGroup.SESSION, label, without_url_secrets(value))
        if cpus := as_whole_number(meta.get("logicalCPUs"), 1, 2**20):
            builder.fact(FactGroup.SESSION, "Logical CPUs", cpus)
        if self._interval_ms:
            builder.fact(FactGroup.SESSION, "Sampling interval", f"{self._interval_ms:g} ms")
        if self._frames.has_unresolved and meta.get("symbolicated") is not True:
            message = (
                "Some native code has addresses for names. Record with samply's "
                "--unstable-presymbolicate and keep its .syms.json beside the profile, or open "
                "the profile in the Firefox Profiler and save it from there."
            )
            builder.note(Level.INFO, message)
