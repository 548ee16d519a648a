"""pprof's profile.proto. Sample types become metrics or memory, and labels threads."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from google.protobuf.message import DecodeError

from reportgen.errors import InputError
from reportgen.limits import check_depth
from reportgen.model.builder import Memo, RunBuilder
from reportgen.model.columns import Array
from reportgen.model.schema import NS_PER_S, FactGroup, Level, RunState, TrackKind
from reportgen.model.symbols import demangle, module_label, unknown_symbol
from reportgen.readers.common.protobuf import Message, message_classes
from reportgen.readers.common.text import decode
from reportgen.readers.common.weights import stored_unit
from reportgen.readers.source import Source

# Names, units and files are positions in `strings`. Labels stay bytes, so that equal ones are
# parsed once. A sample's locations start at the leaf, a location's lines at the innermost function.
_CLASSES = message_classes(
    {
        "Profile": """sample_types=1:*ValueType samples=2:*Sample mappings=3:*Mapping
            locations=4:*Location functions=5:*Function strings=6:*bytes drop_frames=7:int64
            keep_frames=8:int64 time_ns=9:int64 duration_ns=10:int64 period_type=11:ValueType
            period=12:int64 comments=13:*uint64 default_type=14:int64""",
        "ValueType": "type=1 unit=2",
        "Sample": "locations=1:*uint64 values=2:*int64 labels=3:*bytes",
        "Label": "key=1 text=2 number=3",
        "Mapping": "id=1 start=2 offset=4 file=5",
        "Location": "id=1 mapping=2 address=3 lines=4:*Line",
        "Line": "function=1 line=2:int64",
        "Function": "id=1 name=2 symbol=3 file=4 line=5",
    }
)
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


def parse_profile(data: bytes) -> Message:
    """Raises DecodeError."""
    return _CLASSES["Profile"].FromString(data)


def _index_by_id(entries: Iterable[Message], builder: RunBuilder) -> dict[int, Message]:
    found: dict[int, Message] = {}
    for entry in entries:
        if not entry.id or found.setdefault(entry.id, entry) != entry:
            builder.repaired(
                "Functions, locations or mappings without an id of their own were skipped."
            )
    return found


def _valid_line(number: int) -> int | None:
    return number if 0 < number < 2**31 else None


class ProfileResolver:
    def __init__(self, profile: Message, builder: RunBuilder) -> None:
        self._profile, self._builder = profile, builder
        self._strings: list[bytes] = list(profile.strings)
        self.mappings = _index_by_id(profile.mappings, builder)
        self._locations = _index_by_id(profile.locations, builder)
        self._functions = _index_by_id(profile.functions, builder)
        self.text = Memo(self._text)
        self.track = Memo(self._track)
        self.stack = Memo(self._stack)
        self._frames = Memo(self._frames_at)
        self._dropped_functions = self._find_dropped_functions()
        self._dropped_frames: set[int] = set()

    def _name(self, function: Message) -> str:
        return self.text[function.name or function.symbol]

    def _find_dropped_functions(self) -> set[int]:
        """The ids of the functions that `drop_frames` matches and `keep_frames` does not."""
        profile = self._profile
        drop, keep = (
            self.text[max(0, number)] for number in (profile.drop_frames, profile.keep_frames)
        )
        if not drop:
            return set()
        names = (demangle(self._name(one)).removeprefix(".") for one in self._functions.values())
        bare = pa.array([_BARE_NAME.findall(name)[0] or None for name in names], pa.string())
        try:
            # Arrow's engine is RE2: it has Go's syntax, and no pattern can make it hang.
            dropped, kept = (pc.match_substring_regex(bare, f"^({one})$") for one in (drop, keep))
        except pa.ArrowInvalid:
            self._builder.repaired("All frames are kept, since `drop_frames` is no valid pattern.")
            return set()
        flags = pc.and_not(dropped, kept).to_pylist()
        return {id for id, flag in zip(self._functions, flags, strict=True) if flag}

    def _prune_frames(self, frames: list[int]) -> list[int]:
        """The frames above the first dropped one. As in pprof, dropped roots do not count."""
        has_kept = False
        for depth, frame in enumerate(frames):
            if frame not in self._dropped_frames:
                has_kept = True
            elif has_kept:
                return frames[:depth]
        return frames

    def _text(self, number: int) -> str:
        if number >= len(self._strings):
            self._builder.repaired("Names that the string table lacks are left empty.")
            return ""
        return decode(self._strings[number], self._builder)

    def _track(self, labels: tuple[bytes, ...]) -> int:
        values = {
            self.text[label.key]: self.text[label.text]
            or (str(label.number) if label.HasField("number") else "")
            for label in map(_CLASSES["Label"].FromString, labels)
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
        builder = self._builder
        if (location := self._locations.get(id)) is None:
            builder.repaired("Locations that the file does not define are shown as unknown.")
            location = _CLASSES["Location"]()
        mapping = self.mappings.get(location.mapping) or _CLASSES["Mapping"]()
        binary = self.text[mapping.file]
        # From the place in memory to the place in the binary.
        shift = mapping.start - mapping.offset
        address = (location.address - shift) % 2**64 if location.address else None
        frames: list[int] = []
        for place in reversed(location.lines):
            number, line = place.function, place.line
            if (entry := self._functions.get(number)) is None:
                builder.repaired("Functions that the file does not define are shown as unknown.")
                frames.append(self._unknown_frame(binary, address))
            elif name := self._name(entry):
                file = self.text[entry.file]
                path, first = binary or file, _valid_line(entry.line)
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
    def unusable(cause: str) -> InputError:
        return source.error(f"not a usable pprof profile: {source.damage or cause}")

    try:
        profile = parse_profile(source.whole(source.chunks()))
        if not (profile.sample_types and profile.strings):
            raise unusable("it has no sample types or no names")
        places = ProfileResolver(profile, builder)
        _store_samples(profile, places, builder)
    except DecodeError as error:
        # The names come last, so a part of a profile is of no use.
        raise unusable("it is cut off or damaged") from error
    _store_settings(profile, places, builder)


def _sample_values(profile: Message, builder: RunBuilder) -> tuple[list[Message], Array]:
    width = len(profile.sample_types)
    samples = [sample for sample in profile.samples if len(sample.values) == width]
    message = "Samples without a value for each sample type were skipped."
    builder.incomplete(message, len(profile.samples) - len(samples))
    values = np.array([sample.values[:] for sample in samples], float).reshape(-1, width)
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


def _store_samples(profile: Message, places: ProfileResolver, builder: RunBuilder) -> None:
    samples, values = _sample_values(profile, builder)
    track = np.array([places.track[tuple(sample.labels)] for sample in samples], np.int32)
    stack = np.array([places.stack[tuple(sample.locations[:])] for sample in samples], np.int32)
    names = [places.text[entry.type] or "value" for entry in profile.sample_types]
    units = [stored_unit(places.text[entry.unit]) for entry in profile.sample_types]
    values = (values * [scale for _, scale in units]).T
    columns = _memory_columns(names, [unit for unit, _ in units])
    memory = {
        column: values[own].sum(axis=0).clip(max=_MAX_VALUE).astype(np.int64)
        for column, own in columns.items()
    }
    others = set(range(len(names))).difference(*columns.values())
    # The default comes first. Unless the file names one, it is the last type.
    default = places.text[max(0, profile.default_type)]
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


def _store_settings(profile: Message, places: ProfileResolver, builder: RunBuilder) -> None:
    if profile.duration_ns > 0:
        builder.stated_elapsed_ns = profile.duration_ns
    if profile.time_ns > 0:
        date = datetime.fromtimestamp(profile.time_ns / NS_PER_S, UTC)
        builder.fact(FactGroup.SESSION, "Recorded", f"{date:%Y-%m-%d %H:%M:%S} UTC")
    if (period := profile.period) > 0:
        what, unit = places.text[profile.period_type.type], places.text[profile.period_type.unit]
        every = f"every {period:,} {'events' if unit in ('', 'count') else unit}"
        builder.fact(FactGroup.LAUNCH, f"Sampling of {what or 'events'}", every)
    if comments := [places.text[number] for number in profile.comments]:
        builder.fact(FactGroup.SESSION, "Comment", "; ".join(comments)[:2000])
    main = next(iter(places.mappings.values()), _CLASSES["Mapping"]())
    if program := places.text[main.file]:
        builder.fact(FactGroup.LAUNCH, "Program", program)
