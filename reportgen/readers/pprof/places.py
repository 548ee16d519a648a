"""A profile's locations as frames, and its labels as threads."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from reportgen.limits import check_depth
from reportgen.model.builder import Memo, RunBuilder
from reportgen.model.schema import TrackKind
from reportgen.model.symbols import demangle, module_label, unknown_symbol
from reportgen.readers.pprof import message as proto
from reportgen.readers.protobuf import scalars
from reportgen.readers.text import decode

_THREAD_IDS = ("tid", "thread id", "thread_id", "thread.id")
_THREAD_NAMES = ("thread", "thread name", "thread_name", "thread.name", "thread_comm")
# A name without its parameters, which is what pprof matches patterns against.
_BARE_NAME = re.compile(r"(?:\(anonymous namespace\)|operator\(\)|[^(])*")


def _line(number: int) -> int | None:
    return number if 0 < number < 2**31 else None


class Places:
    def __init__(self, profile: proto.Profile, builder: RunBuilder) -> None:
        self._profile, self._builder = profile, builder
        self.text = Memo(self._text)
        self.track = Memo(self._track)
        self.stack = Memo(self._stack)
        self._frames = Memo(self._frames_at)
        self._dropped_functions = self._find_dropped_functions()
        self._dropped_frames: set[int] = set()

    def _name(self, function: dict[int, int]) -> str:
        return self.text[function.get(proto.FUNCTION_NAME) or function.get(proto.FUNCTION_SYMBOL)]

    def _find_dropped_functions(self) -> set[int]:
        """The ids of the functions that `drop_frames` matches and `keep_frames` does not."""
        profile = self._profile
        drop, keep = (
            self.text[max(0, profile.settings.get(key, 0))]
            for key in (proto.DROP_FRAMES, proto.KEEP_FRAMES)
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

    def _pruned(self, frames: list[int]) -> list[int]:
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
            self.text[label.get(proto.LABEL_KEY)]: self.text[label.get(proto.LABEL_TEXT)]
            or str(label.get(proto.LABEL_NUMBER, ""))
            for label in map(scalars, labels)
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
            frames = self._pruned(frames)
        return builder.stack(frames or [builder.frame(builder.function("[no stack]"))])

    def _frames_at(self, id: int) -> list[int]:
        """The outermost first."""
        profile, builder = self._profile, self._builder
        if (location := profile.locations.get(id)) is None:
            builder.repaired("Locations that the file does not define are shown as unknown.")
            location = proto.Location(0, 0, [])
        mapping = profile.mappings.get(location.mapping, {})
        binary = self.text[mapping.get(proto.MAPPING_FILE)]
        # From the place in memory to the place in the binary.
        shift = mapping.get(proto.MAPPING_START, 0) - mapping.get(proto.MAPPING_OFFSET, 0)
        address = (location.address - shift) % 2**64 if location.address else None
        frames: list[int] = []
        for number, line in reversed(location.lines):
            if (entry := profile.functions.get(number)) is None:
                builder.repaired("Functions that the file does not define are shown as unknown.")
                frames.append(self._unknown_frame(binary, address))
            elif name := self._name(entry):
                file = self.text[entry.get(proto.FUNCTION_FILE)]
                path, first = binary or file, _line(entry.get(proto.FUNCTION_LINE, 0))
                function = builder.function(demangle(name), module_label(path), path, first)
                inlined = bool(frames)
                frames.append(builder.frame(function, file or None, _line(line), address, inlined))
                if number in self._dropped_functions:
                    self._dropped_frames.add(frames[-1])
        return frames or [self._unknown_frame(binary, address)]

    def _unknown_frame(self, binary: str, address: int | None) -> int:
        builder, module = self._builder, module_label(binary)
        unknown = builder.function(unknown_symbol(module, address), module, binary, unresolved=True)
        return builder.frame(unknown, address=address)
