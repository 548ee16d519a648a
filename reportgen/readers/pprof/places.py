"""A profile's locations as frames, and its labels as threads."""

from reportgen.limits import check_depth
from reportgen.model.builder import Memo, RunBuilder
from reportgen.model.schema import TrackKind
from reportgen.model.symbols import demangle, module_label, unknown_symbol
from reportgen.readers.pprof import message as proto
from reportgen.readers.protobuf import scalars
from reportgen.readers.text import decode

_THREAD_IDS = ("tid", "thread id", "thread_id", "thread.id")
_THREAD_NAMES = ("thread", "thread name", "thread_name", "thread.name", "thread_comm")


def _line(number: int) -> int | None:
    return number if 0 < number < 2**31 else None


class Places:
    def __init__(self, profile: proto.Profile, builder: RunBuilder) -> None:
        self._profile, self._builder = profile, builder
        self.text = Memo(self._text)
        self.track = Memo(self._track)
        self.stack = Memo(self._stack)
        self._frames = Memo(self._frames_at)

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
            entry = profile.functions.get(number, {})
            name = self.text[entry.get(proto.FUNCTION_NAME) or entry.get(proto.FUNCTION_SYMBOL)]
            if name:
                file = self.text[entry.get(proto.FUNCTION_FILE)]
                path, first = binary or file, _line(entry.get(proto.FUNCTION_LINE, 0))
                function = builder.function(demangle(name), module_label(path), path, first)
                inlined = bool(frames)
                frames.append(builder.frame(function, file or None, _line(line), address, inlined))
        if frames:
            return frames
        module = module_label(binary)
        unknown = builder.function(unknown_symbol(module, address), module, binary, unresolved=True)
        return [builder.frame(unknown, address=address)]
