"""pprof's profile.proto. Sample types become metrics or memory, and labels threads."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.limits import check_depth
from reportgen.model.builder import Memo, RunBuilder
from reportgen.model.columns import Array
from reportgen.model.schema import NS_PER_S, FactGroup, Level, RunState, TrackKind
from reportgen.model.symbols import demangle, module_label, unknown_symbol
from reportgen.readers.common.protobuf import (
    WireError,
    as_message,
    read_fields,
    read_repeated,
    read_scalars,
    to_signed,
)
from reportgen.readers.common.text import decode
from reportgen.readers.common.weights import stored_unit
from reportgen.readers.source import Source

# Field numbers of the messages that are kept as dicts.
TYPE, UNIT = 1, 2
MAPPING_START, MAPPING_OFFSET, MAPPING_FILE = 2, 4, 5
FUNCTION_NAME, FUNCTION_SYMBOL, FUNCTION_FILE, FUNCTION_LINE = 2, 3, 4, 5
LABEL_KEY, LABEL_TEXT, LABEL_NUMBER = 1, 2, 3
DROP_FRAMES, KEEP_FRAMES, TIME, DURATION, PERIOD, DEFAULT_TYPE = 7, 8, 9, 10, 12, 14

_Entry = TypeVar("_Entry")


_THREAD_IDS = ("tid", "thread id", "thread_id", "thread.id")
_THREAD_NAMES = ("thread", "thread name", "thread_name", "thread.name", "thread_comm")
# A name without its parameters, which is what pprof matches patterns against.
_BARE_NAME = re.compile(r"(?:\(anonymous namespace\)|operator\(\)|[^(])*")

# The sample types of memory, as Go, JFR's converters, Pyroscope and Datadog's profilers name them.
# Node.js and the C++ allocators state only what is in use, as "space" and "objects".
_AMOUNT = r"(?:_(?:space|size|bytes|objects|samples|count))?"
_MEMORY = {
    "total": re.compile(rf"m?alloc(?:ations?|ated|_in_new_tlab|_outside_tlab|_sample)?{_AMOUNT}"),
    "unreleased": re.compile(rf"(?:(?:heap_)?(?:inuse|live)|heap|retained){_AMOUNT}|space|objects"),
}
_ON_CPU = re.compile(r"cpu.*|task-clock.*")
_MAX_VALUE = 2.0**62


class PprofSample(NamedTuple):
    # The leaf first.
    locations: tuple[int, ...]
    values: list[int]
    labels: tuple[bytes, ...]


class PprofLocation(NamedTuple):
    mapping: int
    address: int
    # Function and line, the innermost inlined one first.
    lines: list[tuple[int, int]]


@dataclass
class PprofProfile:
    sample_types: list[dict[int, int]] = field(default_factory=list)
    samples: list[PprofSample] = field(default_factory=list)
    mappings: dict[int, dict[int, int]] = field(default_factory=dict)
    locations: dict[int, PprofLocation] = field(default_factory=dict)
    functions: dict[int, dict[int, int]] = field(default_factory=dict)
    strings: list[bytes] = field(default_factory=list)
    period_type: dict[int, int] = field(default_factory=dict)
    comments: list[int] = field(default_factory=list)
    settings: dict[int, int] = field(default_factory=dict)
    # Mappings, locations and functions whose id is 0 or not their own.
    bad_ids: int = 0

    def define(self, table: dict[int, _Entry], id: int, entry: _Entry) -> None:
        if not id or table.setdefault(id, entry) != entry:
            self.bad_ids += 1


def _parse_sample(data: bytes) -> PprofSample:
    locations: list[int] = []
    values: list[int] = []
    labels = []
    for key, value in read_fields(data):
        if key == 1:
            locations += read_repeated(value)
        elif key == 2:
            values += map(to_signed, read_repeated(value))
        elif key == 3:
            labels.append(as_message(value))
    return PprofSample(tuple(locations), values, tuple(labels))


def _parse_location(data: bytes) -> tuple[int, PprofLocation]:
    own: dict[int, int] = {}
    lines = []
    for key, value in read_fields(data):
        if isinstance(value, int):
            own[key] = value
        elif key == 4:
            line = read_scalars(value)
            lines.append((line.get(1, 0), to_signed(line.get(2, 0))))
    return own.get(1, 0), PprofLocation(own.get(2, 0), own.get(3, 0), lines)


def parse_profile(data: bytes) -> PprofProfile:
    """Raises WireError."""
    profile = PprofProfile()
    for key, value in read_fields(data):
        if key == 1:
            profile.sample_types.append(read_scalars(value))
        elif key == 2:
            profile.samples.append(_parse_sample(as_message(value)))
        elif key in (3, 5):
            entry = read_scalars(value)
            table = profile.mappings if key == 3 else profile.functions
            profile.define(table, entry.get(1, 0), entry)
        elif key == 4:
            profile.define(profile.locations, *_parse_location(as_message(value)))
        elif key == 6:
            profile.strings.append(as_message(value))
        elif key == 11:
            profile.period_type = read_scalars(value)
        elif key == 13:
            profile.comments += read_repeated(value)
        elif isinstance(value, int):
            profile.settings[key] = to_signed(value)
    return profile


def _valid_line(number: int) -> int | None:
    return number if 0 < number < 2**31 else None


class ProfileResolver:
    def __init__(self, profile: PprofProfile, builder: RunBuilder) -> None:
        self._profile, self._builder = profile, builder
        self.text = Memo(self._text)
        self.track = Memo(self._track)
        self.stack = Memo(self._stack)
        self._frames = Memo(self._frames_at)
        self._dropped_functions = self._find_dropped_functions()
        self._dropped_frames: set[int] = set()

    def _name(self, function: dict[int, int]) -> str:
        return self.text[function.get(FUNCTION_NAME) or function.get(FUNCTION_SYMBOL)]

    def _find_dropped_functions(self) -> set[int]:
        """The ids of the functions that `drop_frames` matches and `keep_frames` does not."""
        profile = self._profile
        drop, keep = (
            self.text[max(0, profile.settings.get(key, 0))] for key in (DROP_FRAMES, KEEP_FRAMES)
        )
        if not drop:
            return set()
        names = (demangle(self._name(one)).removeprefix(".") for one in profile.functions.values())
        bare = pa.array([_BARE_NAME.findall(name)[0] or None for name in names], pa.string())
        try:
            # Arrow's engine is RE2: it has Go's syntax, and no pattern can make it hang.
            dropped, kept = (pc.match_substring_regex(bare, f"^({one})$") for one in (drop, keep))
        except pa.ArrowInvalid:
            self._builder.repaired("The pattern of frames to drop is invalid, so all are kept.")
            return set()
        flags = pc.and_not(dropped, kept).to_pylist()
        return {id for id, flag in zip(profile.functions, flags, strict=True) if flag}

    def _prune_frames(self, frames: list[int]) -> list[int]:
        """The frames above the first dropped one. As in pprof, dropped roots do not count."""
        has_kept = False
        for depth, frame in enumerate(frames):
            if frame not in self._dropped_frames:
                has_kept = True
            elif has_kept:
                return frames[:depth]
        return frames

    def _text(self, number: int | None) -> str:
        if (number or 0) >= len(self._profile.strings):
            self._builder.repaired("Names that the string table lacks are left empty.")
            return ""
        return decode(self._profile.strings[number or 0], self._builder)

    def _track(self, labels: tuple[bytes, ...]) -> int:
        values = {
            self.text[label.get(LABEL_KEY)]: self.text[label.get(LABEL_TEXT)]
            or str(label.get(LABEL_NUMBER, ""))
            for label in map(read_scalars, labels)
        }
        tid = next((values[key] for key in _THREAD_IDS if key in values), None)
        name = next((values[key] for key in _THREAD_NAMES if key in values), "")
        process = self._builder.track(TrackKind.PROCESS, values.get("pid"))
        return self._builder.track(TrackKind.THREAD, tid or name or None, name, process)

    def _stack(self, locations: tuple[int, ...]) -> int:
        builder = self._builder
        # Inlining lets a few bytes stand for many frames.
        check_depth(sum(map(len, map(self._frames.__getitem__, locations[::-1]))), builder.source)
        frames = [frame for id in reversed(locations) for frame in self._frames[id]]
        if self._dropped_frames:
            frames = self._prune_frames(frames)
        return builder.stack(frames or [builder.frame(builder.function("[no stack]"))])

    def _frames_at(self, id: int) -> list[int]:
        """The outermost first."""
        profile, builder = self._profile, self._builder
        if (location := profile.locations.get(id)) is None:
            builder.repaired("Locations that the file does not define are shown as unknown.")
            location = PprofLocation(0, 0, [])
        mapping = profile.mappings.get(location.mapping, {})
        binary = self.text[mapping.get(MAPPING_FILE)]
        # From the place in memory to the place in the binary.
        shift = mapping.get(MAPPING_START, 0) - mapping.get(MAPPING_OFFSET, 0)
        address = (location.address - shift) % 2**64 if location.address else None
        frames: list[int] = []
        for number, line in reversed(location.lines):
            if (entry := profile.functions.get(number)) is None:
                builder.repaired("Functions that the file does not define are shown as unknown.")
                frames.append(self._unknown_frame(binary, address))
            elif name := self._name(entry):
                file = self.text[entry.get(FUNCTION_FILE)]
                path, first = binary or file, _valid_line(entry.get(FUNCTION_LINE, 0))
                function = builder.function(demangle(name), module_label(path), path, first)
                inlined = bool(frames)
                frames.append(
                    builder.frame(function, file or None, _valid_line(line), address, inlined)
                )
                if number in self._dropped_functions:
                    self._dropped_frames.add(frames[-1])
        return frames or [self._unknown_frame(binary, address)]

    def _unknown_frame(self, binary: str, address: int | None) -> int:
        builder, module = self._builder, module_label(binary)
        unknown = builder.function(unknown_symbol(module, address), module, binary, unresolved=True)
        return builder.frame(unknown, address=address)


def read(source: Source, builder: RunBuilder) -> None:
    try:
        profile = parse_profile(source.whole(source.chunks()))
        if not (profile.sample_types and profile.strings):
            raise WireError("it has no sample types or no names")
        message = "Functions, locations or mappings without an id of their own were skipped."
        builder.repaired(message, profile.bad_ids)
        places = ProfileResolver(profile, builder)
        _store_samples(profile, places, builder)
    except WireError as error:
        # The names come last, so a part of a profile is of no use.
        raise source.error(f"not a usable pprof profile: {source.damage or error}") from error
    _store_settings(profile, places, builder)


def _sample_values(profile: PprofProfile, builder: RunBuilder) -> tuple[list[PprofSample], Array]:
    width = len(profile.sample_types)
    samples = [sample for sample in profile.samples if len(sample.values) == width]
    message = "Samples without a value for each sample type were skipped."
    builder.incomplete(message, len(profile.samples) - len(samples))
    values = np.array([sample.values for sample in samples], float).reshape(-1, width)
    message = (
        "Negative values, as in a difference of two profiles, count as 0. "
        "Pass both profiles to `reportgen compare` instead."
    )
    negative = (values < 0).any(axis=1).sum()
    builder.note(Level.WARNING, message, negative, state=RunState.INCOMPLETE)
    return samples, values.clip(0, _MAX_VALUE)


def _memory_columns(names: list[str], units: list[str]) -> dict[str, list[int]]:
    """For each column of memory, the positions of the sample types that add up to it."""
    columns: dict[str, list[int]] = {}
    for position, (name, unit) in enumerate(zip(names, units, strict=True)):
        spelling = name.lower().replace("-", "_")
        is_size = unit == "bytes" or spelling.endswith(("space", "size", "bytes"))
        for kind, pattern in _MEMORY.items():
            if unit != "ns" and pattern.fullmatch(spelling):
                own = columns.setdefault(f"{kind}_{'bytes' if is_size else 'count'}", [])
                # The JVM allocates in or outside a TLAB. Other types estimate the same total again.
                if not own or ("tlab" in name and "tlab" in names[own[0]]):
                    own.append(position)
    return columns


def _store_samples(profile: PprofProfile, places: ProfileResolver, builder: RunBuilder) -> None:
    samples, values = _sample_values(profile, builder)
    track = np.array([places.track[sample.labels] for sample in samples], np.int32)
    stack = np.array([places.stack[sample.locations] for sample in samples], np.int32)
    names = [places.text[entry.get(TYPE)] or "value" for entry in profile.sample_types]
    units = [stored_unit(places.text[entry.get(UNIT)]) for entry in profile.sample_types]
    values = (values * [scale for _, scale in units]).T
    columns = _memory_columns(names, [unit for unit, _ in units])
    memory = {
        column: values[own].sum(axis=0).clip(max=_MAX_VALUE).astype(np.int64)
        for column, own in columns.items()
    }
    others = set(range(len(names))).difference(*columns.values())
    # The default comes first. Unless the file names one, it is the last type.
    default = places.text[max(0, profile.settings.get(DEFAULT_TYPE, 0))]
    weights = {}
    for position in sorted(others, key=lambda position: (names[position] != default, -position)):
        name, unit = names[position], units[position][0]
        name = "samples" if name == "sample" else name
        sampled = unit != "ns" or bool(_ON_CPU.fullmatch(name))
        weights[builder.metric(name, unit, sampled=sampled)] = values[position]
    if weights:
        builder.set_table(
            "profile",
            track=np.tile(track, len(weights)),
            stack=np.tile(stack, len(weights)),
            metric=np.repeat(list(weights), len(samples)),
            self=np.concatenate(list(weights.values())),
        )
    if memory:
        builder.set_table(
            "holdings", track=track, stack=stack, kind=["heap"] * len(samples), **memory
        )
        message = (
            "Memory values are estimates from sampled allocations. Unreleased memory is what was "
            "in use when the profile was taken, and need not be a leak."
        )
        builder.note(Level.INFO, message)


def _store_settings(profile: PprofProfile, places: ProfileResolver, builder: RunBuilder) -> None:
    settings = profile.settings
    if settings.get(DURATION, 0) > 0:
        builder.stated_elapsed_ns = settings[DURATION]
    if settings.get(TIME, 0) > 0:
        date = datetime.fromtimestamp(settings[TIME] / NS_PER_S, UTC)
        builder.fact(FactGroup.SESSION, "Recorded", f"{date:%Y-%m-%d %H:%M:%S} UTC")
    if (period := settings.get(PERIOD, 0)) > 0:
        what, unit = (places.text[profile.period_type.get(key)] for key in (TYPE, UNIT))
        every = f"every {period:,} {'events' if unit in ('', 'count') else unit}"
        builder.fact(FactGroup.LAUNCH, f"Sampling of {what or 'events'}", every)
    if comments := [places.text[number] for number in profile.comments]:
        builder.fact(FactGroup.SESSION, "Comment", "; ".join(comments)[:2000])
    main = next(iter(profile.mappings.values()), {})
    if program := places.text[main.get(MAPPING_FILE)]:
        builder.fact(FactGroup.LAUNCH, "Program", program)
