"""HPCToolkit databases of format 4: meta.db, profile.db and the optional trace.db."""

import math
import re
import struct
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reportgen.errors import InputError
from reportgen.limits import LimitError
from reportgen.model.builder import Interner, Memo, RunBuilder
from reportgen.model.columns import Array, follow, group_slices
from reportgen.model.schema import NONE, FactGroup, TrackKind
from reportgen.model.symbols import demangle, module_label, unknown_symbol
from reportgen.readers.common.aggregate_profiles import (
    MAX_VALUE,
    TableAccumulator,
    as_input_errors,
    companion_source,
    process_track,
    set_elapsed,
    zero_implausible,
)
from reportgen.readers.common.weights import stored_unit
from reportgen.readers.source import Source

_MAJOR_VERSION = 4


_GENERAL, _ID_NAMES, _METRICS, _CONTEXTS = range(4)
_INCLUSIVE_SCOPE = 2
_HAS_FUNCTION, _HAS_SOURCE, _HAS_POINT = 1, 2, 4
_ENCLOSED, _INLINED = 0, 2
_FUNCTION, _LOOP = 0, 1
_UNKNOWN = re.compile(r"<unknown procedure>(?: (0x[0-9a-f]{1,16}))?")


_VALUE = np.dtype([("metric", "<u2"), ("value", "<f8")])
_INDEX = np.dtype([("context", "<u4"), ("start", "<u8")])
_IS_SUMMARY = 1
# A difference below this part of a value is what rounding left of nothing.
_ROUNDING = 1e-11


_SAMPLE = np.dtype([("time", "<u8"), ("context", "<u4")])

# The events whose samples hpcrun traces.
_TRACED = re.compile(r"(?:CPU|REAL)TIME|WALLCLOCK|.*(?:cycles|TOT_CYC|-clock)", re.IGNORECASE)


class DatabaseFile:
    """One file of a database: little-endian records, and pointers that are offsets."""

    def __init__(self, source: Source, kind: bytes) -> None:
        self._content = content = source.whole(source.chunks())
        if not content.startswith(b"HPCTOOLKIT" + kind) or len(content) < 16:
            raise source.error("does not start as this file of an HPCToolkit database does")
        if content[14] != _MAJOR_VERSION:
            raise source.error(f"has format version {content[14]}; only version 4 is read")

    def __len__(self) -> int:
        return len(self._content)

    def at(self, offset: int, layout: str) -> tuple[Any, ...]:
        if offset + struct.calcsize(f"<{layout}") > len(self):
            raise ValueError("it is cut off, or a pointer leads outside it")
        return struct.unpack_from(f"<{layout}", self._content, offset)

    def section(self, number: int) -> int:
        return int(self.at(24 + 16 * number, "Q")[0])

    def text(self, offset: int) -> str:
        if not offset:
            return ""
        end = self._content.find(b"\0", offset)
        if end < 0:
            raise ValueError("it is cut off, or a name lies outside it")
        return self._content[offset:end].decode(errors="replace")

    def records(self, start: int, count: int, stride: int) -> range:
        """The offsets of an array's records, whose size the file states."""
        if count and (stride < 8 or start + count * stride > len(self)):
            raise ValueError("it is cut off, or an array lies outside it")
        return range(start, start + count * stride, stride or 1)

    def array(self, start: int, count: int, dtype: np.dtype[Any]) -> Array:
        self.records(start, count, dtype.itemsize)
        return np.frombuffer(self._content, dtype, count, start if count else 0)


def database_title(meta: DatabaseFile) -> str:
    return meta.text(meta.at(meta.section(_GENERAL), "Q")[0])


def identifier_names(meta: DatabaseFile) -> list[str]:
    start, count = meta.at(meta.section(_ID_NAMES), "QB")
    return [meta.text(name) for name in meta.at(start, f"{count}Q")]


def inclusive_metrics(meta: DatabaseFile) -> dict[int, str]:
    """By the id under which a thread's profile stores a metric's inclusive values."""
    start, count, stride, scope_stride = meta.at(meta.section(_METRICS), "QIBB")
    found = {}
    for offset in meta.records(start, count, stride):
        name, instances, _, scopes = meta.at(offset, "QQQH")
        for instance in meta.records(instances, scopes, scope_stride):
            scope, ident = meta.at(instance, "QH")
            if meta.at(scope, "QB")[1] == _INCLUSIVE_SCOPE:
                found[ident] = meta.text(name)
    return found


@dataclass(frozen=True)
class _CodeLocation:
    """Where a context is: loops and lines move it inside a function, and calls add a frame."""

    callers: int
    function: int
    # The same for all places of one chain of calls.
    call_path: int
    file: str | None = None
    line: int | None = None
    inlined: bool = False
    in_loop: bool = False


@dataclass(frozen=True)
class _Context:
    ident: int
    children: range
    relation: int
    kind: int
    function: int
    file: int
    line: int
    module: int
    address: int | None
    end: int


def _parse_context(meta: DatabaseFile, offset: int) -> _Context:
    size, children, ident, flags, relation, kind, count = meta.at(offset, "QQIBBBB")
    words = iter(meta.at(offset + 32, f"{count}Q"))
    function = next(words, 0) if flags & _HAS_FUNCTION else 0
    file, line = (next(words, 0), next(words, 0) & 0xFFFFFFFF) if flags & _HAS_SOURCE else (0, 0)
    module, address = (next(words, 0), next(words, 0)) if flags & _HAS_POINT else (0, None)
    below, end = range(children, children + size), offset + 32 + 8 * count
    return _Context(ident, below, relation, kind, function, file, line, module, address, end)


class Contexts:
    """The context tree of meta.db as stacks, in rows where parents precede children."""

    def __init__(self, meta: DatabaseFile, builder: RunBuilder) -> None:
        self._meta, self._builder = meta, builder
        self._paths = Memo[int, str](lambda at: meta.text(meta.at(at + 8, "Q")[0]) if at else "")
        self._functions = Memo[int, int](self._function)
        self._call_paths = Interner[tuple[int, int]]()
        start, count, stride = meta.at(meta.section(_CONTEXTS), "QHB")
        entries = [meta.at(offset, "QQIHxxQ") for offset in meta.records(start, count, stride)]
        contexts: list[_Context] = []
        idents, parents = [entry[2] for entry in entries], [NONE] * len(entries)
        below = [range(children, children + size) for size, children, *_ in entries]
        for parent, children in enumerate(below):
            offset = children.start
            while offset < children.stop:
                if 32 * len(below) > len(meta):
                    raise ValueError("its tree of contexts has a cycle")
                contexts.append(context := _parse_context(meta, offset))
                idents.append(context.ident)
                parents.append(parent)
                below.append(context.children)
                offset = context.end
        self._has_loops = any(context.kind == _LOOP for context in contexts)

        places = [
            self._enter_call(NONE, NONE, builder.function(f"<{meta.text(e[4])}>")) for e in entries
        ]
        stacks = list(map(self._stack, places))
        for context, parent in zip(contexts, parents[len(entries) :], strict=True):
            places.append(self._enter_context(places[parent], stacks[parent], context))
            stacks.append(self._stack(places[-1]))
        self.parent, self.stack = np.array(parents, np.int64), np.array(stacks, np.int32)
        self.call_path = np.array([place.call_path for place in places], np.int64)
        self._idents = np.array(idents, np.int64)
        self._order = np.argsort(self._idents)

    def rows_of(self, idents: Array) -> Array:
        """NONE for an id that is not in the tree."""
        ordered = np.append(self._idents[self._order], -1)
        position = np.searchsorted(ordered[:-1], idents)
        return np.where(ordered[position] == idents, np.append(self._order, NONE)[position], NONE)

    def _stack(self, place: _CodeLocation) -> int:
        in_loop = place.in_loop if self._has_loops else None
        frame = self._builder.frame(
            place.function, place.file, place.line, inlined=place.inlined, in_loop=in_loop
        )
        return self._builder.stack([frame], place.callers)

    def _enter_call(self, callers: int, call_path: int, function: int) -> _CodeLocation:
        return _CodeLocation(callers, function, self._call_paths[call_path, function])

    def _enter_context(self, place: _CodeLocation, stack: int, context: _Context) -> _CodeLocation:
        if context.relation != _ENCLOSED or context.kind == _FUNCTION:
            function = (
                self._functions[context.function]
                if context.function
                else self._unknown(self._paths[context.module or context.file], context.address)
            )
            inlined = context.relation == _INLINED
            called = self._enter_call(stack, place.call_path, function)
            place = replace(called, inlined=inlined, in_loop=inlined and place.in_loop)
        if context.line:
            place = replace(
                place, file=_original_path(self._paths[context.file]), line=context.line
            )
        return replace(place, in_loop=True) if context.kind == _LOOP else place

    def _unknown(self, binary: str, address: int | None) -> int:
        module = module_label(binary)
        return self._builder.function(
            unknown_symbol(module, address), module, binary, unresolved=True
        )

    def _function(self, offset: int) -> int:
        text, module, address, file, line = self._meta.at(offset, "QQQQI")
        binary = self._paths[module] or _original_path(self._paths[file])
        label = module_label(binary)
        name = re.sub(r" \[[^\[\]]*\.so\b[^\[\]]*\]$", "", self._meta.text(text))
        name = name.removesuffix(f" [{label}]")
        if (unknown := _UNKNOWN.fullmatch(name)) or not name:
            return self._unknown(
                binary, int(unknown[1], 16) if unknown and unknown[1] else address or None
            )
        return self._builder.function(demangle(name), label, binary, line or None)


def _original_path(path: str) -> str:
    """A source file that was copied into the database keeps its whole path below `src`."""
    return path[3:] if path.startswith("src/") else path


@dataclass(frozen=True)
class ThreadProfile:
    # Its position in the file, by which a trace refers to it.
    number: int
    offset: int
    # Logical ids by kind, such as RANK and THREAD.
    identity: dict[str, int]


def thread_profiles(database: DatabaseFile, kinds: list[str]) -> list[ThreadProfile]:
    start, count, stride = database.at(database.section(0), "QIB")
    profiles = []
    for number, offset in enumerate(database.records(start, count, stride)):
        identifiers, flags = database.at(offset + 32, "QI")
        if number and not flags & _IS_SUMMARY:
            (length,) = database.at(identifiers, "H")
            pairs = (
                database.at(at, "BxxxI") for at in database.records(identifiers + 8, length, 16)
            )
            identity = {kinds[kind]: value % 2**31 for kind, value in pairs}
            profiles.append(ThreadProfile(number, offset, identity))
    return sorted(profiles, key=_profile_order)


def _profile_order(profile: ThreadProfile) -> tuple[int, bool, int]:
    return profile.identity.get("RANK", 0), is_device(profile), profile.identity.get("THREAD", 0)


def is_device(profile: ThreadProfile) -> bool:
    return any(kind.startswith("GPU") for kind in profile.identity)


def thread_track(profile: ThreadProfile, builder: RunBuilder) -> int:
    identity = profile.identity
    host, rank = f"node {identity['NODE']}" if "NODE" in identity else "", identity.get("RANK")
    process = process_track(builder, host, rank or 0, rank)
    if not is_device(profile):
        return builder.track(TrackKind.THREAD, identity.get("THREAD", 0), parent=process)
    name = "GPU " + ", ".join(
        f"{kind[3:].lower()} {value}" for kind, value in identity.items() if kind.startswith("GPU")
    )
    return builder.track(TrackKind.THREAD, name, name, process)


def self_values(
    database: DatabaseFile,
    profile: ThreadProfile,
    contexts: Contexts,
    scales: dict[int, float],
    builder: RunBuilder,
) -> dict[int, tuple[Array, Array]]:
    """By inclusive metric: rows of contexts, and their values without those of their children."""
    count, values_at, indexed, index_at = database.at(profile.offset, "QQIxxxxQ")
    values, index = (
        database.array(values_at, count, _VALUE),
        database.array(index_at, indexed, _INDEX),
    )
    lengths: Array = np.diff(index["start"].astype(np.int64), append=count)
    if (lengths < 0).any() or (lengths > count).any() or lengths.sum() != count:
        raise ValueError("its index does not fit its values")
    rows = np.repeat(contexts.rows_of(index["context"]), lengths)
    found = {}
    for metric in scales.keys() & set(np.unique(values["metric"]).tolist()):
        chosen = (values["metric"] == metric) & (rows != NONE)
        with np.errstate(all="ignore"):
            row, total = (
                rows[chosen],
                zero_implausible(builder, values["value"][chosen] * scales[metric]),
            )
        parent = contexts.parent[row]
        distinct, inverse = np.unique(np.append(row, parent), return_inverse=True)
        own = np.bincount(inverse, np.append(total, -total), len(distinct))
        whole = np.bincount(inverse[: len(row)], total, len(distinct))
        kept = (distinct != NONE) & (own > _ROUNDING * np.abs(whole))
        found[metric] = distinct[kept], own[kept]
    return found


def parse_traces(database: DatabaseFile, builder: RunBuilder) -> dict[int, Array]:
    """By the number of the thread's profile. Context 0 means that the thread did not run."""
    start, count, stride = database.at(database.section(0), "QIB")
    found = {}
    for offset in database.records(start, count, stride):
        profile, first, end = database.at(offset, "IxxxxQQ")
        length = max(min(end, len(database)) - first, 0) // _SAMPLE.itemsize
        samples = database.array(first, length, _SAMPLE)
        sound = (samples["time"] > 0) & (samples["time"] < MAX_VALUE)
        if end > len(database) or not sound.all():
            builder.incomplete("trace.db is cut off or damaged, so the timeline lacks samples.")
        found[profile] = samples[sound]
    return found


def distribute_over_samples(sampled: Array, paths: Array, values: Array) -> tuple[Array, Array]:
    """For each sample the value that it is a part of, or NONE; and that part.

    The trace and the profile hold the same samples, so moving a value to its samples keeps every
    sum and counts nothing twice. `sampled` and `paths` are call paths. A trace knows no lines, so a
    path's samples are dealt out to its values in proportion to them.
    """
    chosen = np.full(len(sampled), NONE)
    by_path = np.argsort(paths, kind="stable")
    places = {path: by_path[part] for path, part in group_slices(paths[by_path])}
    order = np.argsort(sampled, kind="stable")
    for path, part in group_slices(sampled[order]):
        if path in places:
            count, edges = part.stop - part.start, np.cumsum(values[places[path]])
            middles = (np.arange(count) + 0.5) / count * edges[-1]
            # Shuffled, so that no line seems to run before another.
            dealt = np.random.default_rng(path).permutation(np.searchsorted(edges, middles))
            chosen[order[part]] = places[path][dealt]
    counts = np.bincount(chosen[chosen != NONE], minlength=len(values))
    return chosen, follow(chosen, values / np.maximum(counts, 1), 0)


def _metric_unit(name: str) -> tuple[str, float]:
    stated = re.search(r"\((\w+)\)$", name)
    unit = stated[1] if stated else ""
    return stored_unit("bytes" if unit in ("B", "b") else unit)


def _read_trace_file(source: Source, builder: RunBuilder) -> dict[int, Array]:
    file = companion_source(source, source.path.with_name("trace.db"))
    if not file.path.is_file():
        return {}
    try:
        with as_input_errors(file, "the file"):
            return parse_traces(DatabaseFile(file, b"trce"), builder)
    except LimitError:
        raise
    except InputError:
        builder.incomplete("trace.db is damaged and was left out, so there is no timeline.")
        return {}


def read(source: Source, builder: RunBuilder) -> None:
    about = DatabaseFile(source, b"meta")
    with as_input_errors(source, "the file"):
        kinds, names = identifier_names(about), inclusive_metrics(about)
        contexts = Contexts(about, builder)
        builder.fact(FactGroup.SESSION, "Producer", "HPCToolkit")
        builder.fact(FactGroup.SESSION, "Database", database_title(about))
    file = companion_source(source, source.path.with_name("profile.db"))
    if not file.path.is_file():
        raise source.error("profile.db, which holds the values, is not beside it")
    database = DatabaseFile(file, b"prof")
    with as_input_errors(file, "the list of profiles"):
        threads = thread_profiles(database, kinds)
    traced_threads = _read_trace_file(source, builder)
    scales = {ident: _metric_unit(name)[1] for ident, name in names.items()}
    traced = next((ident for ident, name in names.items() if _TRACED.match(name)), None)
    metrics = {
        i: builder.metric(name, _metric_unit(name)[0], sampled=True) for i, name in names.items()
    }

    profile, samples, longest = TableAccumulator("profile"), TableAccumulator("samples"), 0.0
    for thread in threads:
        try:
            values = self_values(database, thread, contexts, scales, builder)
        except ValueError:
            builder.incomplete("Threads whose profiles are cut off or damaged were left out.")
            traced_threads.pop(thread.number, None)
            continue
        track = thread_track(thread, builder)
        for ident, (rows, own) in values.items():
            if names[ident].startswith("REALTIME"):
                longest = max(longest, own.sum())
            stack, untimed = contexts.stack[rows], np.ones(len(rows), bool)
            if ident == traced and thread.number in traced_threads:
                trace = traced_threads[thread.number]
                sampled = contexts.rows_of(trace["context"])
                time, sampled = trace["time"][sampled != NONE], sampled[sampled != NONE]
                path = contexts.call_path
                chosen, weight = distribute_over_samples(path[sampled], path[rows], own)
                untimed[chosen[chosen != NONE]] = False
                at = np.where(chosen == NONE, contexts.stack[sampled], follow(chosen, stack))
                samples.add(track, time.astype(np.int64), at, metrics[ident], weight)
            profile.add(track, stack[untimed], metrics[ident], own[untimed], math.nan)
    profile.store(builder)
    samples.store(builder)

    ranks = [thread.identity["RANK"] for thread in threads if "RANK" in thread.identity]
    builder.world_size = max(ranks) + 1 if ranks else None
    times = [trace["time"] for trace in traced_threads.values() if len(trace)]
    if times:
        builder.extent = int(min(t.min() for t in times)), int(max(t.max() for t in times))
        builder.epoch_offset_ns = 0
    else:
        set_elapsed(builder, longest)
