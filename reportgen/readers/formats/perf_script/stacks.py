"""From the frame lines of a sample to a stack of the model."""

from collections.abc import Sequence
from typing import cast

from msgspec.structs import replace

from reportgen.model.builder import Memo, RunBuilder
from reportgen.model.schema import NONE
from reportgen.model.symbols import demangle, module_label, unknown_symbol
from reportgen.readers.common.text import decode
from reportgen.readers.formats.perf_script.lines import PerfFrame, parse_frame, with_source_line

_UNKNOWN = (b"[unknown]", b"")
_CACHE_BYTES = 64 << 20


class PerfStacks:
    """Samples differ mostly in their leaf address, so the text of the callers is cached apart."""

    def __init__(self, builder: RunBuilder) -> None:
        self._builder = builder
        self._parsed = Memo(parse_frame)
        self._frames = Memo(self._new_frame)
        self._functions = Memo(self._new_function)
        self._whole_frames: dict[bytes, int] = {}
        self._callers = {b"": NONE}
        self._cached_bytes = 0
        self.has_callers = False
        self._unnamed_frames: set[int] = set()
        # By frame: how far it lies from its symbol.
        self.offsets: dict[int, int] = {}

    def of_samples(self, leaves: Sequence[bytes], callers: Sequence[bytes]) -> list[int] | None:
        """From each one's first line and its others. None if any holds something but frames."""
        known = zip(
            map(self._callers.get, callers), map(self._whole_frames.get, leaves), strict=True
        )
        below, stacks = self._builder.stack_below, []
        for number, (above, leaf) in enumerate(known):
            if above is not None and leaf is not None:
                stacks.append(below[above, leaf])
            elif (stack := self._of_text(leaves[number], callers[number])) is not None:
                stacks.append(stack)
            else:
                return None
        return stacks

    def _of_text(self, line: bytes, callers: bytes) -> int | None:
        if (frame := self._parsed[line]) is None:
            return None
        # Only a leaf that is complete in itself can be added to known callers.
        if frame.inlined or callers.startswith(b" "):
            return self._of_lines(line + b"\n" + callers if callers else line)
        if (above := self._of_lines(callers)) is None:
            return None
        self.has_callers |= bool(callers)
        leaf = self._whole_frames[line] = self._frames[frame]
        return self._builder.stack([leaf], above)

    def of_frames(self, frames: Sequence[PerfFrame]) -> int:
        """The stack of frames given innermost first."""
        self.has_callers |= len(frames) > 1
        ids = []
        outer = None
        for frame in reversed(frames):
            if frame.inlined and outer and outer.address == frame.address:
                frame = replace(frame, module=outer.module)
            ids.append(self._frames[frame])
            outer = frame
        return self._builder.stack(
            ids or [self._builder.frame(self._builder.function("[no stack]"))]
        )

    def unnamed_stacks(self) -> list[int]:
        """The stacks in which no frame has a symbol."""
        unnamed = {NONE}
        # A stack is numbered after its parent.
        for (parent, frame), stack in self._builder.stack_below.items():
            if parent in unnamed and frame in self._unnamed_frames:
                unnamed.add(stack)
        return list(unnamed - {NONE})

    def _of_lines(self, text: bytes) -> int | None:
        if (stack := self._callers.get(text)) is not None:
            return stack
        lines = text.split(b"\n")
        if None not in (known := [*map(self._whole_frames.get, reversed(lines))]):
            self.has_callers |= len(lines) > 1
            stack = self._builder.stack(cast(list[int], known))
        elif (stack := self._of_new_lines(lines)) is None:
            return None
        self._cached_bytes += len(text)
        if self._cached_bytes > _CACHE_BYTES:
            self._callers = {b"": NONE}
            self._cached_bytes = 0
        self._callers[text] = stack
        return stack

    def _of_new_lines(self, lines: Sequence[bytes]) -> int | None:
        frames: list[PerfFrame] = []
        for line in lines:
            if line.startswith(b"\t"):
                frame = self._parsed[line]
            else:
                frame = with_source_line(frames.pop(), line) if frames else None
            if frame is None:
                return None
            frames.append(frame)
        stack = self.of_frames(frames)
        if len(frames) == len(lines):
            pairs = zip(lines, frames, strict=True)
            self._whole_frames |= {
                line: self._frames[one] for line, one in pairs if not one.inlined
            }
        return stack

    def _new_frame(self, frame: PerfFrame) -> int:
        address = frame.address if frame.symbol in _UNKNOWN else None
        function = self._functions[frame.symbol, frame.module, address]
        file = decode(frame.file, self._builder) if frame.file else None
        number = self._builder.frame(function, file, frame.line, frame.address, frame.inlined)
        if frame.symbol in _UNKNOWN:
            self._unnamed_frames.add(number)
        if frame.offset is not None and address is None:
            self.offsets[number] = frame.offset
        return number

    def _new_function(self, key: tuple[bytes, bytes, int | None]) -> int:
        symbol, binary, address = key
        path = "" if binary in _UNKNOWN else decode(binary, self._builder)
        module = module_label(path)
        if symbol in _UNKNOWN:
            return self._builder.function(
                unknown_symbol(module, address), module, path, unresolved=True
            )
        return self._builder.function(demangle(decode(symbol, self._builder)), module, path)
